// RUN: %status 1 sd-parse %s 2>&1 | FileCheck %s
// CHECK: :[[@LINE+1]]:{{.*}}error: this is not a backward derivative of 'square'
[BackwardDerivative(truncating)] float square(float x) { return x * x; }
void truncating(inout DifferentialPair<float> x, int seed) { x = diffPair(x.p, 2 * x.p * seed); }
