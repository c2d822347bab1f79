// Each kind of wrong custom rule is caught, with an input that reproduces it.
// RUN: %status 1 sd-gradcheck %s > %t
// RUN: FileCheck %s < %t
// RUN: %status 1 sh -c "$(grep -m1 -o 'sd-gradcheck .*--func scale .*' %t)" > %t.again
// RUN: diff <(grep -A3 '^wrong scale' %t) <(head -4 %t.again)

// RUN: %status 1 sd-gradcheck %s --json --func scale --func right --set s=2 > %t.json
// RUN: python3 -m json.tool --sort-keys %t.json | FileCheck %s --check-prefix=JSON
// JSON:      "s": "2.0"
// JSON:      "input": "ray.direction[1]",
// JSON-NEXT: "output": "result[1]",
// JSON:      "wrong": [
// JSON-NEXT: "reverse"
// JSON:      "verdict": "wrong"
// JSON:      "function": "right",
// JSON:      "verdict": "ok"

// RUN: %status 1 sd-gradcheck %s --func missing 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: error: there is no differentiable function 'missing'
// RUN: %status 1 sd-gradcheck %s --set q=1 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: 'q=1' names no parameter

// CHECK: ok right (
[ForwardDerivative(rightForward)] [BackwardDerivative(rightBackward)]
float right(float x) { return exp(2.0 * detach(x)); }
DifferentialPair<float> rightForward(DifferentialPair<float> x) { return diffPair(right(x.p), 2.0 * right(x.p) * x.d); }
void rightBackward(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, 2.0 * right(x.p) * d); }

struct Ray : IDifferentiable { float2 origin; int id; float2 direction; }

// CHECK:      wrong scale ({{.*}}rules.slang:[[@LINE+4]]): the slope of result[1] by ray.direction[1]
// CHECK-NEXT: forward [[SLOPE:[0-9.]+]]{{$}}
// CHECK-NEXT: reverse -[[SLOPE]] <- wrong, from the custom rule 'scaleBackward'
[Differentiable] [BackwardDerivative(scaleBackward)]
float2 scale(Ray ray, no_diff float s) { return ray.origin + s * ray.direction; }
void scaleBackward(inout DifferentialPair<Ray> ray, float s, float2 d)
{
    Ray.Differential gradient = { d, s * float2(d.x, -d.y) };
    ray = diffPair(ray.p, gradient);
}

// CHECK: wrong forgetsSeed
// CHECK: forward mode not checked
[BackwardDerivative(forgetsSeedBackward)]
float forgetsSeed(float x) { return x * x; }
void forgetsSeedBackward(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, 2.0 * x.p); }

// CHECK: wrong otherValue ({{.*}}): the value of result
[ForwardDerivative(otherValueForward)]
float otherValue(float x) { return x + 1.0; }
DifferentialPair<float> otherValueForward(DifferentialPair<float> x) { return x; }

// CHECK: wrong onlyWhenNegative
// CHECK: --set x=-
[ForwardDerivative(onlyWhenNegativeForward)]
float onlyWhenNegative(float x) { return x * abs(x); }
DifferentialPair<float> onlyWhenNegativeForward(DifferentialPair<float> x) { return diffPair(x.p * abs(x.p), 2.0 * x.p * x.d); }

// CHECK: wrong slightly
[ForwardDerivative(slightlyForward)]
float slightly(float x) { return sin(x); }
DifferentialPair<float> slightlyForward(DifferentialPair<float> x) { return diffPair(sin(x.p), 1.001 * cos(x.p) * x.d); }

// CHECK: wrong caller
[ForwardDifferentiable]
void caller(inout float x, out float y) { y = slightly(x); x *= 2.0; }
