// What drops no derivative on the way to an output raises no alarm, and has the right slope at 3.
// RUN: sd-run %s 2>&1 | FileCheck %s --implicit-check-not=error --implicit-check-not=warning
//TEST_INPUT: set slopes = out ubuffer(data=[0], count=12, stride=4)
//TEST_INPUT: set log = ubuffer(data=[0 0 0], stride=4)
RWStructuredBuffer<float> slopes, log;
static float kept;
static no_diff float2 noted;
groupshared no_diff float tile[2];

float plain(float x) { return x; }
float stepped(float x) { return floor(x); }
float held(float x) { return detach(x); }
[TreatAsDifferentiable] float treated(float x) { return x; }
float gated(float x, bool uses) { return uses ? x : 2; }
void record(float x) { log[2] = x; }
struct Plain { float value; }
struct State : IDifferentiable {
    float v;
    int steps;
    no_diff float noted;
    [mutating] void tick() { steps++; }
}

// CHECK: type: float
[Differentiable] float steers(float x) { Plain p; p.value = x; if (plain(x) > 0 && p.value > 1) return x * x; return x; }
// CHECK-NEXT: {{^}}6.0
[Differentiable] float logged(float x) { log[0] = x; record(x * x); kept = x; return x * x + log[1]; }
// CHECK-NEXT: {{^}}6.0
[Differentiable] float overwritten(float x) { float y = plain(x); kept = x; kept = 2; y = x; return y * kept; }
// CHECK-NEXT: {{^}}2.0
[Differentiable] float otherMember(float x) { float a[2] = { plain(x), x }; float2 v = { x, plain(x) }; return a[1] * v.x; }
// CHECK-NEXT: {{^}}6.0
[Differentiable] float flatHelper(float x) { return x * stepped(x) + asfloat(asuint(x)) + int(plain(x)); }
// CHECK-NEXT: {{^}}3.0
[Differentiable] float meant(float x) { Plain p = { detach(x) }; return p.value * x + no_diff plain(x) + treated(x) + held(x); }
// CHECK-NEXT: {{^}}3.0
[Differentiable] float untouched(float x) { State s = { x * x, 0, x }; s.tick(); return s.v * x + s.noted; }
// CHECK-NEXT: {{^}}27.0
[Differentiable] float reinterpreted(float x) { State s = reinterpret<State>(float3(x * x, 0, x)); return s.v; }
// CHECK-NEXT: {{^}}6.0
[Differentiable] float staticConstant(float x) { static const float y = x * x; return y * x; }
// CHECK-NEXT: {{^}}27.0
[Differentiable] float switchedOff(float x) { return gated(x, false) * x; }
// CHECK-NEXT: {{^}}2.0
[Differentiable] float meantStatic(float x) { noted.x = x; noted.y = plain(x); return noted.x * noted.y * x; }
// CHECK-NEXT: {{^}}9.0
[Differentiable] float meantShared(float x) { tile[1] = x; return tile[1] * x; }
// CHECK-NEXT: {{^}}3.0

#define SLOPE(i, f) { var x = diffPair(3.0); bwd_diff(f)(x, 1); slopes[i] = x.d == fwd_diff(f)(diffPair(3.0, 1.0)).d ? x.d : -1; }
[numthreads(1, 1, 1)]
void computeMain() {
    SLOPE(0, steers)
    SLOPE(1, logged)
    SLOPE(2, overwritten)
    SLOPE(3, otherMember)
    SLOPE(4, flatHelper)
    SLOPE(5, meant)
    SLOPE(6, untouched)
    SLOPE(7, reinterpreted)
    SLOPE(8, staticConstant)
    SLOPE(9, switchedOff)
    SLOPE(10, meantStatic)
    SLOPE(11, meantShared)
}
