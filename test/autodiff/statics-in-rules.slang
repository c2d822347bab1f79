// A rule finds a static as its call did, though the primal has changed it since.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-run --device cpu %s | FileCheck %s
// CHECK: {{^}}6.0
//TEST_INPUT: set slopes = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<float> slopes;
static float gain;

[BackwardDerivative(scaleBack)] float scale(float x) { return gain * x; }
void scaleBack(inout DifferentialPair<float> x, float seed) { x = diffPair(x.p, gain * seed); }

[Differentiable] float twice(float x) {
    gain = 2;
    x = scale(x);
    gain = 3;
    return scale(x);
}

[numthreads(1, 1, 1)]
void computeMain() {
    var x = diffPair(1.0);
    bwd_diff(twice)(x, 1);
    slopes[0] = x.d;
}
