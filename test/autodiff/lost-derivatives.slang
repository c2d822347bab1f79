// Where a derivative would be dropped: errors, warnings, and what must stay quiet.
// RUN: not sd-parse %s 2>&1 | grep -E ': (error|warning): ' | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
RWStructuredBuffer<float> buffer;
RWByteAddressBuffer bytes;
float plain(float x) { return x; }
void plainOut(float x, out float y) { y = x; }
[ForwardDifferentiable] float forwardOnly(float x) { return x; }
[Differentiable] void square(inout float x) { x *= x; }
[Differentiable] T same<T>(T x) { return x; }
[BackwardDerivative(loadBack)] float load(int i) { return buffer[i]; }
void loadBack(int i, float d) { buffer[i + 1] += d; }
struct Plain { float value; }
interface IShape { [Differentiable] float area(); }
struct Disc : IShape, IDifferentiable {
    float radius;
    [Differentiable] float area() { return radius * radius; }
}

[Differentiable] float overwrittenInArm(float x) {
    float y = x;
    if (x > 0) { y = 1; return plain(y); }
    return y;
}
[Differentiable] float armReturns(float x) {
    float y = 1;
    if (x > 0) { y = x; return y; }
    return plain(y);
}
[Differentiable] float bothArms(float x) {
    float y = x;
    if (x > 0) y = 1; else y = 2;
    return plain(y);
}
[Differentiable] float overwrittenInLoop(float x) {
    float sum = 0;
    for (int i = 0; i < 2; i++) { float y = x; sum += y; y = 1; sum += plain(y); }
    return sum;
}

[Differentiable] float oneArm(float x) {
    float y = x;
    if (x > 0) y = 1;
    return plain(y); // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost in this call: 'plain'
}
[Differentiable] float leavesEarly(float x) {
    float y = 0;
    for (int i = 0; i < 2; i++) { y = x; if (x > i) break; y = 1; }
    return plain(y); // CHECK: :[[@LINE]]:{{.*}} error:
}
[Differentiable] float laterCase(float x, int n) {
    float y = x;
    switch (n) {
    case 0: y = 1; break;
    case 1: return plain(y); // CHECK: :[[@LINE]]:{{.*}} error:
    }
    return 0;
}
[Differentiable] void aroundInnerLoops(float x) {
    for (int i = 0; i < 2; i++) {
        float a = 0, b = 0, c = 0;
        for (int j = 0; j < 2; j++)
            for (int k = 0; k < 2; k++) {
                buffer[k] = a; // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost here
                a = b; b = c; c = x;
            }
    }
}
[Differentiable] float needsReverse(float x) {
    return forwardOnly(x); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}not differentiable in reverse mode
}
[Differentiable] void inMemory() {
    square(buffer[0]); // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}what is passed for 'x'
}

struct Slot : IDifferentiablePtrType { typealias Differential = Slot; int index; }
Slot following(Slot slot) { return { slot.index + 1 }; }
[Differentiable] Slot losesPointer(Slot slot) {
    Slot guessed = { slot.index }; // CHECK: :[[@LINE]]:{{.*}} warning: the differential of this pointer
    slot.index++;                  // CHECK: :[[@LINE]]:{{.*}} warning: the differential of this pointer
    return following(slot);        // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}'following'
}

[Differentiable] float silentInSlang(float x) {
    Plain p = { x };              // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}'Plain' is not IDifferentiable
    let t = makeTuple(x, 1);      // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}'Tuple<float, int>'
    let f = (float y) => x * y;   // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}lambda
    IShape shape = Disc(x);       // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}'IShape'
    float y = same(x);            // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}'same' takes 'x' as a 'T'
    buffer[2] = load(0);          // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}what is assigned to
    bytes.Store(0, x);            // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}a buffer does not keep one
    plainOut(x, y);               // CHECK: :[[@LINE]]:{{.*}} warning: {{.*}}'plainOut'
    Plain quiet = { detach(x) };
    return y + no_diff same(x);
}
