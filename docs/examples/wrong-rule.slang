[Differentiable]
float softplus(float x) { return log(1.0 + exp(x)); }

[Differentiable] [BackwardDerivative(cubeBackward)]
float cube(float x) { return x * x * x; }

// Wrong on purpose: the slope is 3 x^2.
void cubeBackward(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, 2.0 * x.p * x.p * d); }
