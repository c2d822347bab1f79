// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 7 checks
#include "Inputs/expect.h"

typealias Constant = no_diff float;
[Differentiable] float scaled(Constant factor, float x) { return factor * x; }

DifferentialPair<float> steep(DifferentialPair<float> x) { return diffPair(x.p, 9 * x.d); }
[ForwardDerivative(steep)] float declaredOnly(float x);

interface IField { [Differentiable] float at(float x); }
struct Parabola : IField { float k; [Differentiable] float at(float x) { return k * x * x; } }
[Differentiable] float sample(IField field, float x) { return field.at(x); }
[Differentiable] float sampleKnown(float x) { return sample(Parabola(2), x); }

void checks() {
    var a = diffPair(float3(1, 2, 3)), b = diffPair(float3(4, 1, 6));
    bwd_diff(dot)(a, b, 1.0);
    EXPECT(a.d.z * 10 + b.d.y, 62);
    bwd_diff(max)(a, b, float3(1));
    EXPECT(a.d.y * 10 + b.d.y, 10);
    EXPECT(fwd_diff(sqrt)(diffPair(float2x2(4), float2x2(1))).d[1][0], 0.25);
    var x = diffPair(3.0);
    bwd_diff(scaled)(2.0, x, 1.0);
    EXPECT(x.d, 2);
    EXPECT(fwd_diff(declaredOnly)(diffPair(1.0, 1.0)).d, 9);
    bwd_diff(sampleKnown)(x, 1.0);
    EXPECT(x.d, 12);
    bwd_diff(sample)(Parabola(1), x, 1.0);
    EXPECT(x.d, 6);
}
