// Halves are added and compared in pairs, under rules of their own, which must agree with those of scalars.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// RUN: sdc %s -target cuda -o - | grep max.f16x2
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"
//TEST_INPUT: set numbers = ubuffer(data=[1.0 2.0 3.0 -1.0 0.5], stride=4)
StructuredBuffer<float> numbers;

[Differentiable]
half paired(half s, no_diff CoopVec<half, 5> floor) {
    let x = coopVecLoad<5>(numbers);
    let scaled = CoopVec<half, 5>(x) * (s * s);
    let y = max(scaled + CoopVec<half, 5>(s), floor) + max(floor, scaled);
    return y[0] + 2 * y[1] + 3 * y[2] + 4 * y[3] + 5 * y[4];
}

[Differentiable]
half scalar(half s, no_diff CoopVec<half, 5> floor) {
    half sum = 0;
    [ForceUnroll] for (int i = 0; i < 5; i++) {
        let scaled = half(numbers[i]) * (s * s);
        sum += half(i + 1) * (max(scaled + s, floor[i]) + max(floor[i], scaled));
    }
    return sum;
}

[Differentiable]
half slope(half s, no_diff CoopVec<half, 5> floor) { return fwd_diff(paired)(diffPair(s, 1.0h), floor).d; }
[Differentiable]
half scalarSlope(half s, no_diff CoopVec<half, 5> floor) { return fwd_diff(scalar)(diffPair(s, 1.0h), floor).d; }

[numthreads(1, 1, 1)]
void computeMain() {
    let floor = CoopVec<half, 5>(2, 2, 8, asfloat16(uint16_t(0x7e00)), 0); // two ties, a winner, a NaN and a loser
    let s = half(numbers[0]);
    EXPECT(paired(s, floor) == scalar(s, floor) && slope(s, floor) == scalarSlope(s, floor));
    var first = diffPair(s), second = diffPair(s), wanted = diffPair(s);
    bwd_diff(paired)(first, floor, 1);
    EXPECT(first.d == scalarSlope(s, floor));
    bwd_diff(slope)(second, floor, 1);
    bwd_diff(scalarSlope)(wanted, floor, 1);
    EXPECT(second.d == wanted.d && wanted.d != 0);
}
