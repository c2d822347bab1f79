// A derivative that is stored under one name and loaded under another is still followed.
// RUN: %status 1 sd-parse %s 2>&1 | grep -E ': (error|warning): ' | sort -t: -k2n \
// RUN:   | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
RWStructuredBuffer<float> buffer, other;
uniform float* address;
uniform uint64_t bits;
static RWStructuredBuffer<float> chosen;

[anyValueSize(8)] interface IShape : IDifferentiable { [Differentiable] float area(); }
struct Disc : IShape { float radius; [Differentiable] float area() { return radius * radius; } }
RWStructuredBuffer<IShape> shapes;

[Differentiable] float byArgument(float x, RWStructuredBuffer<float> same) {
    buffer[0] = x; // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost here
    return same[0];
}
[Differentiable] float apart(float x, RWStructuredBuffer<float> different) { buffer[1] = x; return x * different[1]; }
[Differentiable] float byStatic(float x) {
    buffer[2] = x; // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost here
    return chosen[2];
}
[Differentiable] float byBits(float x) {
    *address = x; // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost here
    return *(float*)bits;
}
[Differentiable] float overwritten(float x) { buffer[3] = x; buffer[3] = 2; return x * buffer[3]; }
[Differentiable] float inPayload(float x) {
    Disc disc = { x };
    shapes[0] = disc; // CHECK: :[[@LINE]]:{{.*}} error: a derivative is lost here: an interface value in memory
    return shapes[0].area();
}

[numthreads(1, 1, 1)]
void computeMain() {
    var x = diffPair(other[0]);
    chosen = buffer;
    bwd_diff(byArgument)(x, buffer, 1);
    bwd_diff(apart)(x, other, 1);
    bwd_diff(byStatic)(x, 1);
    bwd_diff(byBits)(x, 1);
    bwd_diff(overwritten)(x, 1);
    bwd_diff(inPayload)(x, 1);
}
