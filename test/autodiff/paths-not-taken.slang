// A value that is not finite contributes nothing if the path that would use it is not taken.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-parse %s | sd-fwd | sd-bwd | sd-tape | sd-run | FileCheck %s
// RUN: sd-run -O2 %s | FileCheck %s
//TEST_INPUT: set input = ubuffer(data=[-1.0 0.0 4.0 3.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=13, stride=4)
StructuredBuffer<float> input;
RWStructuredBuffer<float> output;

[Differentiable] float hoisted(float x) { float root = sqrt(x); if (x > 0) return root; return 2 * x; }
[Differentiable] float selected(float x) { return select(x != 0, 1 / x, 3 * x); }
[Differentiable] float byLane(float2 v) { let r = select(v > 0, log(v), v); return r.x + r.y; }
[Differentiable] float unusedLane(float2 v) { return sqrt(v).y; }
[Differentiable] float loser(float x) { return max(sqrt(x), 5 - x); }

[Differentiable] float lastIteration(float x, int n)
{
    float sum = 0;
    for (int i = 0; i < n; i++) { sum += x; x = sqrt(x - 3); } // the last x is NaN, and unused
    return sum;
}

[Differentiable] float unreadElement(float x, int pick)
{
    float values[3];
    for (int i = 0; i < pick + 2; i++)
        values[i] = log(x - 3 * i);
    return values[pick - 1];
}

[BackwardDerivative(rootBack)] float root(float x) { return sqrt(x); }
void rootBack(inout DifferentialPair<float> x, float d) { x = diffPair(x.p, d * 0.5 / sqrt(x.p)); }
[Differentiable] float throughRule(float x) { float r = root(x); return x > 0 ? r : 7 * x; }

[Differentiable] float maskedData(float x) { float t = x * (1 / (no_diff input[1])); return isinf(t) ? x : t; }

[Differentiable] float roots(float x, int n) { float u = x; for (int i = 0; i < n; i++) u = sqrt(u); return x > 0 ? u : x * x; }
[Differentiable] float slopeOfRoots(float x, int n) { return fwd_diff(roots)(diffPair(x, 1.0), n).d; }

#define SLOPE(f, x, ...) { var p = diffPair(x); bwd_diff(f)(p, __VA_ARGS__); output[next++] = dot(p.d, 1.0); }

[numthreads(1, 1, 1)]
void computeMain()
{
    int next = 0;
    // CHECK: type: float
    SLOPE(hoisted, input[0], 1.0)                       // CHECK-NEXT: {{^}}2.000000
    SLOPE(selected, input[1], 1.0)                      // CHECK-NEXT: {{^}}3.000000
    SLOPE(byLane, float2(input[1], input[2]), 1.0)      // CHECK-NEXT: {{^}}1.250000
    SLOPE(unusedLane, float2(input[0], input[2]), 1.0)  // CHECK-NEXT: {{^}}0.250000
    SLOPE(loser, input[0], 1.0)                         // CHECK-NEXT: {{^}}-1.000000
    SLOPE(lastIteration, input[2], 2, 1.0)              // CHECK-NEXT: {{^}}1.500000
    SLOPE(unreadElement, input[3], int(input[1]) + 1, 3.0) // CHECK-NEXT: {{^}}1.000000
    SLOPE(throughRule, input[0], 1.0)                   // CHECK-NEXT: {{^}}7.000000
    SLOPE(maskedData, input[2], 1.0)                    // CHECK-NEXT: {{^}}1.000000
    SLOPE(slopeOfRoots, input[0], int(input[3]), 1.0)   // CHECK-NEXT: {{^}}2.000000
    output[next++] = fwd_diff(loser)(diffPair(input[0], 1.0)).d;    // CHECK-NEXT: {{^}}-1.000000
    output[next++] = fwd_diff(selected)(diffPair(input[1], 1.0)).d; // CHECK-NEXT: {{^}}3.000000
    output[next++] = fwd_diff(pow)(diffPair(input[0] * 2, 1.0), diffPair(3.0, 0.0)).d; // CHECK-NEXT: {{^}}12.000000
}
