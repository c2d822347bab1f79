// RUN: sd-run %s | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "../core/Inputs/expect.slang"
//TEST_INPUT: set values = ubuffer(data=[2.0 3.0 5.0], stride=4)
//TEST_INPUT: set slopes = ubuffer(data=[0 0 0], stride=4)

uniform float* values;
uniform float* slopes;

extension Ptr<float> : IDifferentiablePtrType { typealias Differential = Ptr<float>; }

[BackwardDerivative(addTo)] [ForwardDerivative(readBoth)]
float read(float* at) { return *at; }
void addTo(DifferentialPtrPair<float*> at, float slope) { *at.d += slope; }
DifferentialPair<float> readBoth(DifferentialPtrPair<float*> at) { return diffPair(*at.p, *at.d); }

// The differential moves with the pointer.
[Differentiable]
float product(float* first, int count) {
    float result = 1;
    [MaxIters(3)]
    for (int i = 0; i < count; i++)
        result *= read(first + i);
    return result;
}

[numthreads(1, 1, 1)]
void computeMain() {
    let pair = DifferentialPtrPair<float*>(values, slopes);
    bwd_diff(product)(pair, 3, 1);
    EXPECT(slopes[0] == 15 && slopes[1] == 10 && slopes[2] == 6);
    EXPECT(fwd_diff(product)(pair, 2).d == 15 * 3 + 10 * 2);
    EXPECT(values != nullptr && values != slopes && uint64_t(values + 1) - uint64_t(values) == 4);
}
