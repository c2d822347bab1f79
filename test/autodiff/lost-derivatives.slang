// Each way to drop a derivative on its way to an output is an error, at the place that drops it.
// RUN: %status 1 sd-parse %s 2>&1 | grep -E ': (error|warning): ' | sort -t: -k2n \
// RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: sd-parse --allow-lost-derivatives %s | FileCheck %s --check-prefix=ALLOWED
// ALLOWED: func @computeMain
RWStructuredBuffer<float> buffer, gradients;
RWByteAddressBuffer bytes;
DiffTensorView tensor;
Texture2D image;
SamplerState filter;
static float kept;
groupshared float tile[64];

float plain(float x) { return x; }
void plainOut(float x, out float y) { y = x; }
[ForwardDifferentiable] float forwardOnly(float x) { return x; }
[BackwardDerivative(loadBack)] float load(int i) { return buffer[i]; }
void loadBack(int i, float d) { gradients[i] += d; }
struct Plain { float value; }
struct Pair<T> : IDifferentiable { T a, b; }
interface IShape { [Differentiable] float area(); }
struct Disc : IShape, IDifferentiable {
    float radius;
    [Differentiable] float area() { return radius * radius; }
}

[Differentiable] float oneArm(float x) {
    float y = x;
    if (x > 0) y = 1;
    return plain(y); // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost here: 'plain' is not differentiable
}
[Differentiable] float leavesEarly(float x) {
    float y = 0;
    for (int i = 0; i < 2; i++) { y = x; if (x > i) break; y = 1; }
    return plain(y); // CHECK: :[[@LINE]]:{{.*}} error:
}
[Differentiable] float aroundLoops(float x) {
    float a = 0, b = 0, c = 0, sum = 0;
    for (int j = 0; j < 2; j++)
        for (int k = 0; k < 2; k++) {
            sum += buffer[k];
            buffer[k] = a; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}the buffer 'buffer' keeps none
            a = b; b = c; c = x;
        }
    return sum;
}
[Differentiable] float needsReverse(float x) {
    return forwardOnly(x); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}not differentiable in reverse mode
}
[Differentiable] float byOutput(float x) {
    float y;
    plainOut(x, y); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}'plainOut'
    return y;
}
[Differentiable] float inStruct(float x) {
    Plain p;
    p.value = x; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}'Plain' is not IDifferentiable
    return p.value;
}
[Differentiable] float inGenericField(float x) {
    Pair<float> p;
    p.a = x; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}the field 'a' of 'Pair<float>'
    return p.a;
}
[Differentiable] float inTuple(float x) {
    return makeTuple(x, 1)._0; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}a type that is not IDifferentiable
}
[Differentiable] float inLambda(float x) {
    let f = (float y) => x * y; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}lambda
    return f(2);
}
[Differentiable] float inInterface(float x) {
    IShape shape = Disc(x);
    return shape.area(); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}'Disc.area' keeps none in its parameter 'this'
}
[Differentiable] T same<T>(T x) { return x; } // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}parameter 'x'
[Differentiable] float unconstrained(float x) { return same(x); }
[Differentiable] float inStatic(float x) {
    kept = x; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}the static variable 'kept'
    return plain(kept);
}
[Differentiable] float inShared(float x) {
    tile[int(x)] = x; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}the groupshared variable 'tile'
    GroupMemoryBarrierWithGroupSync();
    return tile[40];
}
[Differentiable] float inBytes(float x) {
    bytes.Store(0, x); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}the buffer 'bytes'
    return bytes.Load<float>(0);
}
float weight(int i) { return load(i); } // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}'load' is called from 'weight'
[Differentiable] float behindHelper(float x) { return weight(0) * x; }
void put(float x) { tensor[1] = x; }
[Differentiable] float storedBehindHelper(float x) {
    put(tensor[0]); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}'put' is not differentiable
    return x;
}
[Differentiable] float resized(float x) {
    return reinterpret<float2>(reinterpret<double>(float2(x, x))).y; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}another size
}
[Differentiable] float sampled(float x) {
    return image.SampleLevel(filter, x, 0).x; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}SampleLevel' is not differentiable
}

struct Slot : IDifferentiablePtrType { typealias Differential = Slot; int index; }
[BackwardDerivative(peekBack)] float peek(Slot slot) { return buffer[slot.index]; }
void peekBack(DifferentialPtrPair<Slot> slot, float d) { gradients[slot.d.index] += d; }
[Differentiable] float moved(Slot slot) {
    slot.index++; // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}the differential of this 'Slot' does not follow it
    return peek(slot);
}

// CHECK: :[[@LINE+1]]:{{.*}} warning: 'bwd_diff' has nothing to differentiate in 'onlyWrites'
[Differentiable] void onlyWrites(float x) { gradients[0] = x; }

[numthreads(1, 1, 1)]
void computeMain() {
    var x = diffPair(buffer[0]);
    bwd_diff(oneArm)(x, 1);
    bwd_diff(leavesEarly)(x, 1);
    bwd_diff(aroundLoops)(x, 1);
    bwd_diff(needsReverse)(x, 1);
    bwd_diff(byOutput)(x, 1);
    bwd_diff(inStruct)(x, 1);
    bwd_diff(inGenericField)(x, 1);
    bwd_diff(inTuple)(x, 1);
    bwd_diff(inLambda)(x, 1);
    bwd_diff(inInterface)(x, 1);
    bwd_diff(unconstrained)(x, 1);
    bwd_diff(inStatic)(x, 1);
    bwd_diff(inShared)(x, 1);
    bwd_diff(inBytes)(x, 1);
    bwd_diff(behindHelper)(x, 1);
    bwd_diff(storedBehindHelper)(x, 1);
    bwd_diff(resized)(x, 1);
    bwd_diff(sampled)(x, 1);
    bwd_diff(moved)(DifferentialPtrPair<Slot>({ 0 }, { 1 }), 1);
    bwd_diff(onlyWrites)(x);
}
