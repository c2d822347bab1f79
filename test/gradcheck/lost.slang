// Differences stop only where the user has asked them to, so a derivative that the compiler drops does not pass.
// RUN: %status 1 sd-gradcheck %s | FileCheck %s --check-prefixes=CHECK,REFUSED
// RUN: %status 1 sd-gradcheck %s --allow-lost-derivatives | FileCheck %s --check-prefixes=CHECK,WRONG
// RUN: sd-parse %s | %status 1 sd-gradcheck | FileCheck %s --check-prefixes=CHECK,WRONG

struct Plain { float value; }
struct Mixed : IDifferentiable { float kept; no_diff float fixed; }
static float remembered;
groupshared float tile[2];
RWStructuredBuffer<float> cells;

Plain wrap(float x) { Plain p = { x * x }; return p; }
float square(float x) { return x * x; }
void twice(inout float x) { x *= 2.0; }
[TreatAsDifferentiable] float treated(float x) { return x * x; }
[BackwardDerivative(scaledBackward)] float scaled(float x, no_diff float by) { return x * by; }
void scaledBackward(inout DifferentialPair<float> x, float by, float d) { x = diffPair(x.p, by * d); }

// CHECK-LABEL: ok meant
[Differentiable] float meant(float x)
{
    Mixed m = { x, x };
    float y = x;
    no_diff twice(y);
    remembered = detach(x);
    return x * (m.kept + m.fixed + y + remembered + treated(x) + no_diff square(x));
}

// CHECK-LABEL: ok besideRule
[BackwardDifferentiable] float besideRule(float x) { return scaled(x, x); }

// CHECK-LABEL: ok steers
[Differentiable] float steers(float x) { cells[0] = x; return wrap(x).value > 0.25 ? x : x * x; }

// REFUSED:      error inStatic ({{.*}}): it loses a derivative
// WRONG:        wrong inStatic
// CHECK:        lost.slang:[[@LINE+2]]:{{.*}} a derivative is lost here: the static variable 'remembered' keeps none
// CHECK-NEXT:   it comes from the parameter 'x'
[Differentiable] float inStatic(float x) { remembered = x; return x * remembered; }

// REFUSED: error inShared
// WRONG:   wrong inShared
[Differentiable] float inShared(float x) { tile[1] = x; return x * tile[1]; }

// REFUSED: error inBuffer
// WRONG:   wrong inBuffer
[Differentiable] float inBuffer(float x) { cells[1] = x; return x * cells[1]; }

// REFUSED: error inPlainStruct
// WRONG:   wrong inPlainStruct
[Differentiable] float inPlainStruct(float x) { return x * wrap(x).value; }

// The compiler takes integers to have no derivative, but the differences still see one.
// CHECK: wrong throughBits
[Differentiable] float throughBits(float x) { return x + asfloat(asuint(x) & 0x7fffffff); }
