// Custom derivatives and substitutes in every position. Their slopes are wrong on purpose.
// Each namespace has an `f`, whose two derivatives must equal a given slope or a central difference.
// RUN: sd-run %s | FileCheck %s
//TEST_INPUT: set input = ubuffer(data=[1.5 2.0 3.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=14, stride=4)
#include "agreement.slangh"

namespace generic {
[ForwardDerivative(gf)] [BackwardDerivative(back)] T g<T : IFloat>(T x) { return x; }
DifferentialPair<T> gf<T : IFloat>(DifferentialPair<T> x) { return diffPair(x.p, T.dmul(7.0, x.d)); }
void back<T : IFloat>(inout DifferentialPair<T> x, T.Differential d) { x = diffPair(x.p, T.dmul(7.0, d)); }
[Differentiable] float f(float x) { return g(float2(x, 1)).x; }
}

namespace constructor {
struct S : IDifferentiable {
    float a;
    [ForwardDerivative(fw)] [BackwardDerivative(bw)] __init(float x) { a = x; }
    static DifferentialPair<S> fw(Pair x) {
        S.Differential d;
        d.a = 5 * x.d;
        return diffPair(S(x.p), d);
    }
    static void bw(inout Pair x, S.Differential d) { x = diffPair(x.p, 5 * d.a); }
};
[Differentiable] float f(float x) { return S(x).a; }
}

namespace getter {
struct S : IDifferentiable {
    float a;
    property float v {
        [ForwardDerivative(fw)] [BackwardDerivative(bw)] get { return a; }
    }
    static Pair fw(DifferentialPair<S> s) { return diffPair(s.p.a, 6 * s.d.a); }
    static void bw(inout DifferentialPair<S> s, float d) { s = diffPair(s.p, { 6 * d }); }
};
[Differentiable] float f(float x) {
    S s = { x };
    return s.v;
}
}

namespace addition {
struct S : IDifferentiable {
    float a;
};
[ForwardDerivative(fw)] [BackwardDerivative(bw)] S operator+(S a, S b) { return { a.a + b.a }; }
DifferentialPair<S> fw(DifferentialPair<S> a, DifferentialPair<S> b) {
    return diffPair(a.p + b.p, { a.d.a + 10 * b.d.a });
}
void bw(inout DifferentialPair<S> a, inout DifferentialPair<S> b, S d) {
    a = diffPair(a.p, d);
    b = diffPair(b.p, { 10 * d.a });
}
[Differentiable] float f(float x) {
    S s = { x };
    s += s;
    return s.a;
}
}

namespace directions {
[ForwardDerivative(fw)] [BackwardDerivative(bw)] void g(float x, no_diff float k, out float y, inout float z,
                                                        out int n, inout int m) {
    y = x;
    z *= 2;
    n = 1;
    m++;
}
void fw(Pair x, float k, out Pair y, inout Pair z, out int n, inout int m) {
    y = diffPair(x.p, x.d * k);
    z = diffPair(z.p * 2, z.d * 20);
    n = 1;
    m++;
}
void bw(inout Pair x, float k, float y, inout Pair z, int m) {
    x = diffPair(x.p, y * k);
    z = diffPair(z.p, z.d * 20);
}
[Differentiable] float f(float x) {
    float y, z = x;
    int n, m = 0;
    g(x, 3, y, z, n, m);
    return (y + z) * n * m;
}
}

namespace overloads {
float g(float x) { return x; }
float g(float2 x, float k = 2) { return x.x; }
[ForwardDerivativeOf(g)] Pair fw(Pair x) { return diffPair(x.p, 2 * x.d); }
[ForwardDerivativeOf(g)] Pair fw(DifferentialPair<float2> x, Pair k) {
    return diffPair(x.p.x, 5 * k.p * x.d.x);
}
[BackwardDerivativeOf(g)] void bw(inout Pair x, float d) { x = diffPair(x.p, 2 * d); }
[BackwardDerivativeOf(g)] void bw(inout DifferentialPair<float2> x, inout Pair k, float d) {
    x = diffPair(x.p, float2(5 * k.p * d, 0));
}
[Differentiable] float f(float x) { return g(x) + g(float2(x)); }
}

namespace inExtension {
struct S<T : IFloat> {
    T k;
    float m(float x) { return x; }
};
extension<T : IFloat> S<T> {
    [ForwardDerivativeOf(m)] Pair fw(Pair x) { return diffPair(x.p, x.d * k.toFloat()); }
    [BackwardDerivativeOf(m)] void bw(inout Pair x, float d) { x = diffPair(x.p, d * k.toFloat()); }
};
[Differentiable] float f(float x) {
    S<float> s = { 4 };
    return s.m(x);
}
}

namespace mutatingMethod {
struct S : IDifferentiable {
    float a;
    [mutating] [ForwardDerivative(fw)] [BackwardDerivative(bw)] void sq() { a *= a; }
    static void fw(inout DifferentialPair<S> s) { s = diffPair(S(s.p.a * s.p.a), S(6 * s.d.a)); }
    static void bw(inout DifferentialPair<S> s) { s = diffPair(s.p, S(6 * s.d.a)); }
};
[Differentiable] float f(float x) {
    S s = { x };
    s.sq();
    return s.a;
}
}

namespace noDiffThis {
struct S : IDifferentiable {
    float a;
    [NoDiffThis] [ForwardDerivative(fw)] [BackwardDerivative(bw)] float m(float x) { return x * a; }
    [NoDiffThis] Pair fw(Pair x) { return diffPair(x.p * a, x.d * 4 * a); }
    [NoDiffThis] void bw(inout Pair x, float d) { x = diffPair(x.p, d * 4 * a); }
};
[Differentiable] float f(float x) {
    S s = { x };
    return s.m(x);
}
}

namespace genericMethod {
struct S<let A : int> {
    [ForwardDerivative(fw)] [BackwardDerivative(bw)] static float m<let B : int>(float x) { return x; }
    static Pair fw<let B : int>(Pair x) { return diffPair(x.p, x.d * A * B); }
    static void bw<let B : int>(inout Pair x, float d) { x = diffPair(x.p, d * A * B); }
};
[Differentiable] float f(float x) { return S<3>.m<4>(x); }
}

namespace throughInterface {
interface I {
    [Differentiable] float m(float x);
};
struct A : I {
    [ForwardDerivative(fw)] [BackwardDerivative(bw)] float m(float x) { return x; }
    Pair fw(Pair x) { return diffPair(x.p, 5 * x.d); }
    void bw(inout Pair x, float d) { x = diffPair(x.p, 5 * d); }
};
struct B : I {
    [Differentiable] float m(float x) { return x * x; }
};
[Differentiable] float g<T : I>(T t, float x) { return t.m(x); }
[Differentiable] float f(float x) {
    A a;
    B b;
    I i = a;
    if (input[1] > 0)
        i = b;
    return g(a, x) + i.m(x);
}
}

namespace oneInstance {
[Differentiable] float g<let N : int>(float x) { return x; }
[ForwardDerivativeOf(g<3>)] Pair fw(Pair x) { return diffPair(x.p, x.d * 3); }
[BackwardDerivativeOf(g<3>)] void bw(inout Pair x, float d) { x = diffPair(x.p, d * 3); }
[Differentiable] float f(float x) { return g<3>(x) + g<2>(x); }
}

namespace genericSubstitute {
[PrimalSubstitute(h)] T g<T : IFloat>(T x) { return x; }
[Differentiable] T h<T : IFloat>(T x) { return x * x * x; }
[Differentiable] float f(float x) { return g(x); }
}

namespace memberSubstitute {
struct S : IDifferentiable {
    float a;
    float g(float x) { return x; }
    [PrimalSubstituteOf(g)] [Differentiable] float h(float x) { return a * x * 1.5; }
};
[Differentiable] float f(float x) {
    S s = { x };
    return s.g(x);
}
}

[numthreads(1, 1, 1)]
void computeMain()
{
    // CHECK: type: int32_t
    EXPECT(generic::f, 7); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(constructor::f, 5); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(getter::f, 6); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(addition::f, 11); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(directions::f, 23); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(overloads::f, 12); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(inExtension::f, 4); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(mutatingMethod::f, 6); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(noDiffThis::f, 6); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(genericMethod::f, 12); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(throughInterface::f, 8); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(oneInstance::f, 4); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(genericSubstitute::f, 6.75); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(memberSubstitute::f, 4.5); // CHECK-NEXT: {{^}}1{{$}}
}
