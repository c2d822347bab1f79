// Derivatives through interface values, also of the second order.
// Each namespace has an `f`, whose two derivatives must equal a given slope or a central difference.
// RUN: sd-run %s | FileCheck %s
//TEST_INPUT: set input = ubuffer(data=[1.5 2.0 3.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=7, stride=4)
#include "agreement.slangh"

namespace arrays {
interface I : IDifferentiable {
    [Differentiable] float m(float x);
    [mutating] [Differentiable] void s(float x);
    [Differentiable] This tw();
};
struct A : I {
    float a;
    [Differentiable] float m(float x) { return a * x; }
    [mutating] [Differentiable] void s(float x) { a *= x; }
    [Differentiable] A tw() { return { 2 * a }; }
};
struct B : I {
    float2 b;
    int n;
    [Differentiable] float m(float x) { return b.x * b.y + x * n; }
    [mutating] [Differentiable] void s(float x) { b += x; }
    [Differentiable] B tw() { return { b * b, n }; }
};
[Differentiable] I mk(int k, float x) {
    if (k == 0) {
        A a = { x };
        return a;
    }
    B b = { float2(x, x * x), 2 };
    return b;
}
[Differentiable] float f(float x) {
    I v[2] = { mk(0, x), mk(1, x) };
    float r = 0;
    [MaxIters(2)] for (int i = 0; i < int(input[1]); i++) {
        v[i].s(x);
        r += v[i].tw().m(x);
    }
    return r;
}
}

namespace fields {
interface I : IDifferentiable {
    [Differentiable] float m(float x);
};
struct A : I {
    float a;
    [Differentiable] float m(float x) { return a * x; }
};
struct B : I {
    float b;
    int n;
    [Differentiable] float m(float x) { return b * b * x; }
};
struct H : IDifferentiable {
    I i;
    float k;
};
[Differentiable] void mk(int k, float x, out I r) {
    if (k == 0)
        r = A(x);
    else
        r = B(x, 1);
}
[Differentiable] float g(H h) { return h.i.m(h.k); }
[Differentiable] float f(float x) {
    H h;
    mk(int(input[1]), x, h.i);
    h.k = x;
    return g(h);
}
}

namespace associated {
interface IP : IDifferentiable {
    [Differentiable] float v();
};
interface I {
    associatedtype P : IP;
    [Differentiable] P mk(float x);
    [Differentiable] float use(P p);
};
struct PA : IP {
    float a;
    [Differentiable] float v() { return a; }
};
struct PB : IP {
    float2 a;
    int n;
    [Differentiable] float v() { return a.x * a.y; }
};
struct A : I {
    typealias P = PA;
    [Differentiable] P mk(float x) { return { x * x }; }
    [Differentiable] float use(P p) { return p.a * 3; }
};
struct B : I {
    typealias P = PB;
    [Differentiable] P mk(float x) { return { float2(x, x * x), 1 }; }
    [Differentiable] float use(P p) { return p.a.y; }
};
I get(int k) {
    if (k == 0)
        return A();
    return B();
}
[Differentiable] float f(float x) {
    let i = get(int(input[1]));
    var p = i.mk(x);
    for (int k = 0; k < 2; k++)
        p = i.mk(i.use(p) * 0.5);
    return i.use(p) * p.v();
}
}

namespace genericMethods {
interface I {
    [Differentiable] T m<T : IFloat>(T x);
    [Differentiable] float n<let N : int>(float x[N]);
};
struct A : I {
    [Differentiable] T m<T : IFloat>(T x) { return x * x; }
    [Differentiable] float n<let N : int>(float x[N]) { return x[0]; }
};
struct B : I {
    [Differentiable] T m<T : IFloat>(T x) { return x * x * x; }
    [Differentiable] float n<let N : int>(float x[N]) { return x[N - 1]; }
};
I get(int k) {
    if (k == 0)
        return A();
    return B();
}
[Differentiable] float f(float x) {
    let i = get(int(input[1]));
    float a[2] = { x, x * x };
    return i.m(float2(x)).y * i.n(a);
}
}

namespace casts {
interface J : IDifferentiable {
    [Differentiable] float m();
};
interface I : J {
    [Differentiable] float n();
};
struct A : I {
    float a;
    [Differentiable] float m() { return a * a; }
    [Differentiable] float n() { return a; }
};
struct B : I {
    float b;
    int k;
    [Differentiable] float m() { return b * b * b; }
    [Differentiable] float n() { return b; }
};
[Differentiable] float g(J j) { return j.m(); }
[Differentiable] float h<T : J>(T t) { return t.m(); }
[Differentiable] float f(float x) {
    I i = input[1] > 0 ? (I)B(x, 1) : (I)A(x);
    float r = g(i) * i.n() + h(i);
    if (i is B)
        r *= (i as B).value.b;
    return r;
}
}

namespace optionals {
interface I : IDifferentiable {
    [Differentiable] float m();
};
struct A : I {
    float a;
    [Differentiable] float m() { return a * a; }
};
struct B : I {
    float a;
    int n;
    [Differentiable] float m() { return a * a * a; }
};
[Differentiable] Optional<I> mk(float x) {
    if (x > 2)
        return none;
    if (x > 1)
        return B(x, 1);
    return A(x);
}
[Differentiable] float f(float x) {
    if (let i = mk(x))
        return i.m();
    return 0;
}
}

namespace secondOrder {
interface I : IDifferentiable {
    [Differentiable] float m(float x);
};
struct A : I {
    float a;
    [Differentiable] float m(float x) { return a * x * x; }
};
struct B : I {
    float a;
    int n;
    [Differentiable] float m(float x) { return a * a * x * x * x; }
};
[Differentiable] float g(float x) {
    I i = A(x);
    if (input[1] > 0)
        i = B(x, 1);
    return i.m(x);
}
[Differentiable] float f(float x) {
    var p = diffPair(x);
    bwd_diff(g)(p, 1.0);
    return p.d + fwd_diff(g)(diffPair(x, 1.0)).d;
}
}

[numthreads(1, 1, 1)]
void computeMain()
{
    // CHECK: type: int32_t
    EXPECT(arrays::f, SLOPE(arrays::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(fields::f, SLOPE(fields::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(associated::f, SLOPE(associated::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(genericMethods::f, SLOPE(genericMethods::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(casts::f, SLOPE(casts::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(optionals::f, SLOPE(optionals::f)); // CHECK-NEXT: {{^}}1{{$}}
    EXPECT(secondOrder::f, SLOPE(secondOrder::f)); // CHECK-NEXT: {{^}}1{{$}}
}
