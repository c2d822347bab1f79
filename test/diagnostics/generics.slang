// RUN: %status 1 sd-parse %s 2>&1 | FileCheck %s --implicit-check-not=error:

interface IShape { float area(); void scale(inout float factor); }
interface IBox<T> {}
struct Plain {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Missing' does not conform to 'IShape': it needs 'void IShape.scale(inout float)'
struct Missing : IShape { float area() { return 0; } }
struct WrongResult : IShape {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'WrongResult.area' returns 'Plain', but 'IShape.area' must return 'float'
    Plain area() { return {}; }
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'factor' is not passed as in
    void scale(float factor) {}
}
interface ISized { static const int size; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Varying' does not conform to 'ISized': it needs 'static const int size'
struct Varying : ISized { static int size = 1; }
interface IExact { associatedtype A where A == int; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Inexact' does not conform to 'IExact': it needs 'This.A', which is 'float', to be 'int'
struct Inexact : IExact { typealias A = float; }
interface IDefault { int f() { return 1; } }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'f' replaces a default of 'IDefault', so it needs 'override'
struct Quiet : IDefault { int f() { return 2; } }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: this constraint names 'B', which is declared after it
void early<A : IBox<B>, B>() {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Plain' is not an interface
void byStruct<T : Plain>() {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'IShape' is an interface, which no type can be equal to
void equalled<T>() where T == IShape {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'U' must come before the packs
void misplaced<each T, U>() {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the default 'Plain' does not conform to 'IShape'
struct Fallback<T : IShape = Plain> {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a variable cannot be a pack
struct Stores<each T> { T values; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: an extension of every type needs a constraint on 'T'
extension<T> T {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'T' has no member 'area'
float unconstrained<T>(T x) { return x.area(); }
void needsShape<T : IShape>(T x) {}
T fromNothing<T>() { return T(); }
void onlyInts<each T>(expand each T x) where T == int {}

void uses() {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot call 'needsShape' with (Plain): 'Plain' does not conform to 'IShape'
    needsShape(Plain());
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot call 'fromNothing' with (): nothing says what 'T' is
    fromNothing();
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot call 'onlyInts' with (int, Plain)
    onlyInts(1, Plain());
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Tuple' is generic; give its arguments
    Tuple bare;
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: this test can never succeed
    bool never = Plain() is float;
}
