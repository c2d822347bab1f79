// Where no derivative exists, or differences cannot reach, both modes keep the conventions.
// RUN: sd-run %s --set zero=0 | FileCheck %s --match-full-lines
// RUN: sd-run %s --set zero=0 -O | FileCheck %s --match-full-lines

uniform float zero;

#define FUNCTION(NAME, BODY) [Differentiable] float NAME(float x, float y) { return BODY; }
#define SHOW(NAME, X, Y) \
    { \
        var x = diffPair(zero + X), y = diffPair(zero + Y); \
        float byX = fwd_diff(NAME)(diffPair(x.p, 1.0), diffPair(y.p, 0.0)).d; \
        float byY = fwd_diff(NAME)(diffPair(x.p, 0.0), diffPair(y.p, 1.0)).d; \
        bwd_diff(NAME)(x, y, 1.0); \
        printf("%.5g %.5g, %.5g %.5g\n", byX + zero, byY + zero, x.d + zero, y.d + zero); \
    }

FUNCTION(least, min(x, y))
FUNCTION(most, max(x, y))
FUNCTION(magnitude, abs(x))
FUNCTION(atLeast, clamp(x, y, 9.0))
FUNCTION(atMost, clamp(x, -9.0, y))
FUNCTION(root, sqrt(x))
FUNCTION(norm, length(float2(x, y)))
FUNCTION(signedAs, copysign(x, y))
FUNCTION(power, pow(x, y))

[numthreads(1, 1, 1)]
void computeMain()
{
    SHOW(least, 2.0, 2.0)     // CHECK:      0.5 0.5, 0.5 0.5
    SHOW(most, 2.0, 2.0)      // CHECK-NEXT: 0.5 0.5, 0.5 0.5
    SHOW(magnitude, 0.0, 0.0) // CHECK-NEXT: 0 0, 0 0
    SHOW(atLeast, 2.0, 2.0)   // CHECK-NEXT: 1 0, 1 0
    SHOW(atMost, 2.0, 2.0)    // CHECK-NEXT: 1 0, 1 0
    SHOW(root, 0.0, 0.0)      // CHECK-NEXT: 1581.1 0, 1581.1 0
    SHOW(norm, 0.0, 0.0)      // CHECK-NEXT: 0 0, 0 0
    SHOW(signedAs, 0.0, 1.0)  // CHECK-NEXT: 0 0, 0 0
    SHOW(signedAs, 1.0, 0.0)  // CHECK-NEXT: 0 0, 0 0
    SHOW(power, 0.0, 2.0)     // CHECK-NEXT: 0 0, 0 0
    SHOW(power, 0.0, 1.0)     // CHECK-NEXT: 1 0, 1 0
}
