// An extension makes buffers and pointers differentiable pointer types, and stored IR keeps that.
// RUN: sd-parse %s | sd-lower | sd-bwd | sd-run | FileCheck %s
//TEST_INPUT: set gradients = out ubuffer(data=[0 0 0 0], stride=4)
//TEST_INPUT: set weights = ubuffer(data=[2.0 3.0], stride=4)
//TEST_INPUT: set values = ubuffer(data=[5.0 7.0], stride=4)
//TEST_INPUT: set slopes = ubuffer(data=[0 0], stride=4)
StructuredBuffer<float> weights;
RWStructuredBuffer<float> gradients;
uniform float *values, *slopes;

extension StructuredBuffer<float> : IDifferentiablePtrType { typealias Differential = RWStructuredBuffer<float>; }
extension RWStructuredBuffer<float> : IDifferentiablePtrType { typealias Differential = RWStructuredBuffer<float>; }
extension Ptr<float> : IDifferentiablePtrType { typealias Differential = Ptr<float>; }

[BackwardDerivative(atBack)] float at(StructuredBuffer<float> b, int i) { return b[i]; }
void atBack(DifferentialPtrPair<StructuredBuffer<float>> b, int i, float seed) { b.d[i] += seed; }
[BackwardDerivative(firstBack)] float first(float *p) { return *p; }
void firstBack(DifferentialPtrPair<float *> p, float seed) { *p.d += seed; }
[Differentiable] float f(StructuredBuffer<float> b, float *p) { return at(b, 0) * at(b, 1) + first(p) * first(p + 1); }

[numthreads(1, 1, 1)]
void computeMain() {
    bwd_diff(f)(DifferentialPtrPair<StructuredBuffer<float>>(weights, gradients),
                DifferentialPtrPair<float *>(values, slopes), 1);
    gradients[2] = slopes[0];
    gradients[3] = slopes[1];
}
// CHECK: type: float
// CHECK-NEXT: 3.0
// CHECK-NEXT: 2.0
// CHECK-NEXT: 7.0
// CHECK-NEXT: 5.0
