// Synthesised and custom differential types, and the containers of the core library.
// Each namespace has an `f`, whose two derivatives must equal a given slope or a central difference.
// RUN: sd-run %s | FileCheck %s
//TEST_INPUT: set input = ubuffer(data=[1.5 2.0 3.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=15, stride=4)
#include "agreement.slangh"

namespace nested {
struct A : IDifferentiable {
    float a[2];
    int n;
    no_diff float k;
};
struct B<T : IDifferentiable, let N : int> : IDifferentiable {
    T t[N];
    uint u;
};
[Differentiable] float f(float x) {
    B<A, 2> b = {};
    b.t[1].a[1] = x * x;
    b.t[0].a[0] = x;
    b.u = 1;
    B<A, 2> c[2] = { b, b };
    return c[b.u].t[b.u].a[1] * c[0].t[0].a[0];
}
}

namespace derived {
struct A : IDifferentiable {
    float a;
    int n;
};
struct B : A {
    float b;
};
[Differentiable] float g(A a) { return a.a * a.a; }
[Differentiable] float h(B b) { return g(b) * b.b; }
[Differentiable] float f(float x) {
    B b;
    b.a = x;
    b.n = 1;
    b.b = x;
    return h(b);
}
}

namespace byExtension {
struct A {
    float a;
    int n;
};
extension A : IDifferentiable {};
[Differentiable] float g(A a) { return a.a * a.a; }
[Differentiable] float f(float x) {
    A a = { x, 1 };
    return g(a);
}
}

namespace associated {
interface I {
    associatedtype P : IDifferentiable;
    [Differentiable] static P mk(float x);
    [Differentiable] static float ev(P p);
};
struct A : I {
    struct P : IDifferentiable {
        float a;
        int b;
    } [Differentiable] static P mk(float x) {
        return { x * x, 2 };
    }
    [Differentiable] static float ev(P p) { return p.a * p.b; }
};
struct W<T : I> : IDifferentiable {
    T.P p;
    float s;
};
[Differentiable] float g<T : I>(float x) {
    W<T> w = { T.mk(x), x };
    return T.ev(w.p) * w.s;
}
[Differentiable] float f(float x) { return g<A>(x); }
}

namespace renamedFields {
struct DA : IDifferentiable {
    float z;
    float da;
    float db;
};
struct A : IDifferentiable {
    typealias Differential = DA;
    [DerivativeMember(DA.db)] float b;
    [DerivativeMember(Differential.da)] float a;
};
[Differentiable] float g(A a) { return a.a * a.a * a.b; }
[Differentiable] float f(float x) {
    A a = { x, 2 * x };
    return g(a);
}
}

namespace scalarDifferential {
struct A : IDifferentiable {
    typealias Differential = float;
    no_diff float a;
    static float dzero() { return 0; }
    static float dadd(float a, float b) { return a + b; }
};
[ForwardDerivative(mf)] [BackwardDerivative(mb)] A mk(float x) { return { x }; }
DifferentialPair<A> mf(Pair x) { return diffPair(mk(x.p), x.d); }
void mb(inout Pair x, float d) { x = diffPair(x.p, d); }
[ForwardDerivative(gf)] [BackwardDerivative(gw)] float g(A a) { return a.a; }
Pair gf(DifferentialPair<A> a) { return diffPair(a.p.a, a.d); }
void gw(inout DifferentialPair<A> a, float d) { a = diffPair(a.p, d); }
[Differentiable] float f(float x) {
    A a[2] = { mk(x), mk(x * x) };
    float s = 1;
    for (int i = 0; i < 2; i++)
        s *= g(a[i]) * g(a[0]);
    return s;
}
}

namespace constructors {
struct A : IDifferentiable {
    float a, b;
    [Differentiable] __init(float x) {
        a = x;
        b = a * x;
    }
    [Differentiable] __init() {
        a = 1;
        b = 2;
    }
    [Differentiable] __init(float x, float y) { this = A(x * y); }
};
[Differentiable] float f(float x) {
    A a = { x };
    A z;
    A c = A(x, x);
    return a.b * c.b * z.b;
}
}

namespace accessors {
struct A : IDifferentiable {
    float2 v[2];
    __subscript(int i, int j)->float {
        [Differentiable] get { return v[i][j]; }
        [Differentiable] set { v[i][j] = newValue; }
    }
    property float2 q {
        [Differentiable] get { return v[0]; }
        [Differentiable] set { v[0] = newValue; }
    }
};
[Differentiable] void sq(inout float x) { x *= x; }
[Differentiable] float f(float x) {
    A a = {};
    a[1, 1] = x;
    a[1, 1] *= x;
    sq(a[1, 1]);
    a.q.y = x;
    a.q.yx += x;
    return a[1, 1] * a.q.y;
}
}

namespace tuples {
[Differentiable] Tuple<float, float2> g(float x) { return makeTuple(x * x, float2(x, 2 * x)); }
[Differentiable] float f(float x) {
    var t = g(x);
    t._0 *= x;
    let u = t._1_0;
    return u._0.y * u._1;
}
}

namespace optionals {
[Differentiable] Optional<float> g(float x) {
    if (x > 0)
        return x * x;
    return none;
}
struct S : IDifferentiable {
    Optional<float2> o;
    int n;
};
[Differentiable] float f(float x) {
    S s = { float2(x), 1 };
    if (let v = g(x))
        return v * s.o.value.y + (g(-x).hasValue ? 1 : 0);
    return 0;
}
}

namespace conditionals {
struct S<let b : bool> : IDifferentiable {
    Conditional<float, b> c;
    float k;
};
[Differentiable] float g<let b : bool>(S<b> s) {
    if (let v = s.c.get())
        return v * s.k;
    return s.k;
}
[Differentiable] float f(float x) {
    S<true> a;
    a.c = x;
    a.k = x;
    S<false> b;
    b.k = x;
    return g(a) * g(b);
}
}

namespace packs {
[Differentiable] void acc<T : IFloat>(inout float s, T t) { s *= t.toFloat(); }
[Differentiable] float g<each T : IFloat>(expand each T a) {
    float s = 1;
    expand acc(s, each a);
    return s;
}
[Differentiable] float f(float x) { return g(x, x * x, 2.0) * g(); }
}

namespace anyArray {
[Differentiable] float g<A : IArray<float>>(A a) where A : IDifferentiable {
    float s = 1;
    [MaxIters(4)] for (int i = 0; i < a.getCount(); i++) s *= a[i];
    return s;
}
[Differentiable] float f(float x) {
    float a[2] = { x, x };
    return g(a) + g(float2(x, 3));
}
}

namespace deferred {
[Differentiable] float f(float x) {
    float y = x;
    {
        defer y *= y;
        for (int i = 0; i < 3; i++) {
            defer y += x;
            if (i == 1)
                continue;
            y *= 0.5;
        }
    }
    return y;
}
}

namespace matrices {
[Differentiable] float f(float x) {
    row_major float2x3 a = float2x3(x, 1, 2, 3, x * x, 5);
    column_major float3x2 b = transpose(a);
    a._m00_m12 = a._22_11;
    a[1].zx = a[0].xy * x;
    return determinant(mul(a, b)) * 0.01 + float2x2(a)[1][1];
}
}

[numthreads(1, 1, 1)]
void computeMain()
{
    // CHECK: type: int32_t
    EXPECT(nested::f, SLOPE(nested::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(derived::f, SLOPE(derived::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(byExtension::f, SLOPE(byExtension::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(associated::f, SLOPE(associated::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(renamedFields::f, SLOPE(renamedFields::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(scalarDifferential::f, SLOPE(scalarDifferential::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(constructors::f, SLOPE(constructors::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(accessors::f, SLOPE(accessors::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(tuples::f, SLOPE(tuples::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(optionals::f, SLOPE(optionals::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(conditionals::f, SLOPE(conditionals::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(packs::f, SLOPE(packs::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(anyArray::f, SLOPE(anyArray::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(deferred::f, SLOPE(deferred::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(matrices::f, SLOPE(matrices::f)); // CHECK-NEXT: {{^}}1{{$}}
}
