// Custom derivatives and differential types that do not fit.
// RUN: not sd-parse %s 2>&1 | grep ': error: ' | sort -t: -k2n | FileCheck %s --implicit-check-not=error:
typealias Pair = DifferentialPair<float>;

[BackwardDerivative(onlyOut)] float a(float x) { return x; } // CHECK: :[[@LINE]]:{{.*}} error: this is not a backward
void onlyOut(out Pair x, float d) { x = diffPair(0.0, d); }
[BackwardDerivative(extra)] float b(float x) { return x; } // CHECK: :[[@LINE]]:{{.*}} error: this is not a backward
void extra(inout Pair x, float d, int more = 1) {}
[ForwardDerivative(noPair)] float c(float x) { return x; }
float noPair(Pair x) { return x.d; } // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}it returns another type
[ForwardDerivative(first)] float d(float x) { return x; }
Pair first(Pair x) { return x; }
[ForwardDerivativeOf(d)] Pair second(Pair x) { return x; } // CHECK: :[[@LINE]]:{{.*}} error: 'd' already has

struct Scale : IDifferentiable {
    float factor;
    [ForwardDerivative(dropsThis)] float apply(float x) { return factor * x; } // CHECK: :[[@LINE]]:{{.*}} error: this is not
    Pair dropsThis(Pair x) { return diffPair(factor * x.p, factor * x.d); }
}
struct Free { [ForwardDerivative(first)] float apply(float x) { return x; } } // CHECK: :[[@LINE]]:{{.*}} error: this is not
struct Other { Pair rule(Pair x) { return x; } }
struct Foreign { [ForwardDerivative(Other.rule)] float apply(float x) { return x; } } // CHECK: :[[@LINE]]:{{.*}} error: this is not

interface IBoth { [Differentiable] float apply(float x); }
struct Half : IBoth { [ForwardDifferentiable] float apply(float x) { return x; } } // CHECK: :[[@LINE]]:{{.*}} error: 'Half.apply' must be

struct Slope : IDifferentiable { float factor; }
struct Misplaced : IDifferentiable {
    typealias Differential = Slope;
    [DerivativeMember(Scale.factor)] float x; // CHECK: :[[@LINE]]:{{.*}} error: [DerivativeMember] must name a field of 'Slope'
    [DerivativeMember(Slope.factor)] int n;   // CHECK: :[[@LINE]]:{{.*}} error: 'n' has no derivative
}
struct WrongZero : IDifferentiable {
    float x;
    static float dzero() { return 0; } // CHECK: :[[@LINE]]:{{.*}} error: 'WrongZero.dzero' returns 'float'
}
struct Both : IDifferentiable, IDifferentiablePtrType { typealias Differential = Both; } // CHECK: :[[@LINE]]:{{.*}} error: 'Both' cannot be both
struct Box<T> { T item; } // CHECK: :[[@LINE]]:{{.*}} error: {{.*}}has no field 'item'
extension<T : IDifferentiable> Box<T> : IDifferentiable {}
