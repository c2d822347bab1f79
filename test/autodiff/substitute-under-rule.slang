// The body of a function with a rule is not differentiated, so what it calls is not replaced by a substitute.
// RUN: sd-run %s | FileCheck %s
// CHECK: {{^4.0*$}}
//TEST_INPUT: set result = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<float> result;

[Differentiable] float tenfold(float x) { return 10 * x; }
[PrimalSubstitute(tenfold)] float twice(float x) { return 2 * x; }

[BackwardDerivative(passOn)] float ruled(float x) { return twice(x); }
void passOn(inout DifferentialPair<float> x, float seed) { x = diffPair(x.p, seed); }

[Differentiable] float square(float x) { return ruled(x) * ruled(x); }

[numthreads(1, 1, 1)]
void computeMain() {
    var x = diffPair(1.0);
    bwd_diff(square)(x, 1);
    result[0] = x.d;
}
