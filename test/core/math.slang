// RUN: sd-run %s | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

T larger<T : IFloat>(T x, T y) { return max(x, y); }

[numthreads(1, 1, 1)]
void computeMain() {
    EXPECT(sign(float3(-2, 0, 3)) == int3(-1, 0, 1));
    EXPECT(clamp(int2(-5, 9), 0, 4) == int2(0, 4));
    EXPECT(saturate(float2x2(-1, 0.5, 2, 1)) == float2x2(0, 0.5, 1, 1));
    EXPECT(median3(7, 1, 4) == 4);
    EXPECT(larger(float2(1, 5), float2(3, 2)) == float2(3, 5));
    EXPECT(frac(-1.25) == 0.75);
    EXPECT(fmod(-5.5, 2.0) == -1.5);
    EXPECT(round(float2(2.5, 3.5)) == float2(2, 4));
    EXPECT(step(1.0, float3(0, 1, 2)) == float3(0, 1, 1));
    EXPECT(lerp(float2(0, 10), float2(4, 20), 0.25) == float2(1, 12.5));
    EXPECT(smoothstep(0.0, 4.0, 1.0) == 0.15625);
    EXPECT(log10(1000.0) == 3);
    EXPECT(abs(log10(1e300l) - 300) < 1e-12l);
    NEAR(exp10(2.0), 100.0);
    NEAR(degrees(radians(30.0)), 30.0);
    NEAR(sinpi(1000000.5), 1.0);
    EXPECT(ldexp(0x1p-100, 200) == 0x1p100);
    EXPECT(nextafter(1.0, 2.0) == 1 + 0x1p-23);
    EXPECT(isinf(float2(-1.#INF, 1)) == bool2(true, false));
    EXPECT(!isfinite(asfloat(0x7fc00000)));

    float2 whole, sine, cosine;
    EXPECT(modf(float2(2.5, -1.25), whole) == float2(0.5, -0.25));
    EXPECT(whole == float2(2, -1));
    sincos(float2(0, 1), sine, cosine);
    NEAR(sine / cosine, tan(float2(0, 1)));
    int3 exponent;
    EXPECT(frexp(float3(-8, 0, 0x1.fffffep20), exponent) == float3(-0.5, 0, 0x1.fffffep-1));
    EXPECT(exponent == int3(4, 0, 21));

    EXPECT(dot(int3(1, 2, 3), int3(4, 5, 6)) == 32);
    EXPECT(cross(float3(1, 2, 3), float3(4, 5, 6)) == float3(-3, 6, -3));
    EXPECT(distance(float2(1, 1), float2(4, 5)) == 5);
    NEAR(normalize(float2(3, 4)), float2(0.6, 0.8));
    EXPECT(reflect(float2(1, -1), float2(0, 1)) == float2(1, 1));
    NEAR(refract(float2(0.6, -0.8), float2(0, 1), 4.0 / 3), float2(0.8, -0.6));
    EXPECT(refract(float2(0.8, -0.6), float2(0, 1), 2.0) == float2(0));
    EXPECT(any(int2x2(0, 0, 3, 0)) && !all(float2(1, 0)));

    let m = float2x3(1, 2, 3, 4, 5, 6);
    EXPECT(mul(m, float3(1, 0, -1)) == float2(-2, -2));
    EXPECT(mul(float2(1, -1), m) == float3(-3, -3, -3));
    EXPECT(mul(m, transpose(m)) == float2x2(14, 32, 32, 77));
    EXPECT(determinant(float2x2(1, 2, 3, 4)) == -2);
    EXPECT(determinant(float3x3(2, 0, 1, 1, 3, 2, 1, 1, 4)) == 18);
    EXPECT(determinant(float4x4(1, 2, 3, 4, 5, 6, 7, 8, 2, 6, 4, 8, 3, 1, 1, 2)) == 72);
}
