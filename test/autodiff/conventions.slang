// The conventions for parameters, rules and points where there is no derivative.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-parse %s | sd-fwd | sd-bwd | sd-tape | sd-run | FileCheck %s
// RUN: sd-run -O2 %s | FileCheck %s
//TEST_INPUT: set input = ubuffer(data=[0.0 2.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=16, stride=4)
StructuredBuffer<float> input;
RWStructuredBuffer<float> output;
static int next = 0;
void put(float value) { output[next++] = value; }

[Differentiable] void square(inout float x) { x *= x; }

[BackwardDerivative(rudeBack)] float rude(float x) { return x; }
void rudeBack(inout DifferentialPair<float> x, float d) { x = diffPair(99.0, x.d + d); }
[Differentiable] float twiceRude(float x) { return rude(x) * rude(x); }

float coarse(float x) { return x; }
[PrimalSubstituteOf(coarse)] [Differentiable] float fine(float x) { return x * x * x; }
[Differentiable] float usesCoarse(float x) { return coarse(x) * x; }

// A differential with a part that no field maps to: only the rules and dadd know of it.
struct Tally : IDifferentiable { typealias Differential = Tally; no_diff int count; float sum;
    static Tally dzero() { return { 0, 0 }; }
    static Tally dadd(Tally a, Tally b) { return { a.count + b.count, a.sum + b.sum }; } }
struct Token : IDifferentiable { typealias Differential = Tally; int id; }
[BackwardDerivative(openBack)] Token open(int id) { return { id }; }
void openBack(int id, Tally d) { put(d.count); put(d.sum); }
[BackwardDerivative(readBack)] float read(Token t) { return t.id; }
void readBack(inout DifferentialPair<Token> t, float d) { t = diffPair(t.p, Tally(1, d)); }
[Differentiable] float readThrice(int n) { let t = open(5); float s = 0; for (int i = 0; i < n; i++) s += i * read(t); return s; }

[numthreads(1, 1, 1)]
void computeMain()
{
    float zero = input[0], two = input[1];
    // CHECK: type: float
    var p = diffPair(two, 5.0), q = diffPair(two, 5.0), r = diffPair(two + 1);
    bwd_diff(square)(p);
    put(p.p); // CHECK-NEXT: {{^}}2.000000
    put(p.d); // CHECK-NEXT: {{^}}20.000000
    bwd_diff(twiceRude)(p, 1.0);
    put(p.p); // CHECK-NEXT: {{^}}2.000000
    put(p.d); // CHECK-NEXT: {{^}}4.000000
    bwd_diff(min)(p, q, 1.0);
    put(p.d); // CHECK-NEXT: {{^}}0.500000
    bwd_diff(clamp)(p, q, r, 1.0);
    put(p.d); // CHECK-NEXT: {{^}}1.000000
    put(q.d); // CHECK-NEXT: {{^}}0.000000
    put(fwd_diff(abs)(diffPair(zero, 1.0)).d);  // CHECK-NEXT: {{^}}0.000000
    put(fwd_diff(sqrt)(diffPair(zero, 1.0)).d); // CHECK-NEXT: {{^}}1581.13
    put(fwd_diff(length)(diffPair(float2(zero), float2(1.0))).d); // CHECK-NEXT: {{^}}0.000000
    put(usesCoarse(two));                            // CHECK-NEXT: {{^}}4.000000
    put(fwd_diff(usesCoarse)(diffPair(two, 1.0)).p); // CHECK-NEXT: {{^}}16.000000
    bwd_diff(usesCoarse)(p, 1.0);
    put(p.d); // CHECK-NEXT: {{^}}32.000000
    bwd_diff(readThrice)(int(two) + 1, 1.0);
    // CHECK-NEXT: {{^}}3.000000
    // CHECK-NEXT: {{^}}3.000000
}
