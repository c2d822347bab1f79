// RUN: %status 1 sd-parse %s 2>&1 | FileCheck %s --implicit-check-not=error:

// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: there is already a parameter 'a'
void repeated(int a, int a) {}
void defined<T>(T x) {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'defined' is already defined with these parameters
void defined<U>(U x) {}
int declared(int x);
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'declared' is already declared with these parameters and another result
float declared(int x);
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: this parameter needs a default value
void gap(int a = 1, int b) {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: an 'out' or 'inout' parameter cannot have a default value
void output(out int a = 1) { a = 2; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: an interface can require a 'static const' or a property
interface IFields { int field; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: an interface cannot define a type
interface ITypes { struct Inner {} }
struct Empty {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: an extension cannot add a field
extension Empty { int added; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'associatedtype' belongs in an interface
associatedtype Loose;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'private' is for the members of a struct
private int hidden() { return 1; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a 'static const' needs a value
static const int valueless;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a 'groupshared' variable cannot have an initial value
groupshared int preset = 1;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'f' is marked 'override', but no interface
struct Overrider { override void f() {} }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the new value must have type 'int'
struct Setter { property int p { set(float x) {} } }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'items' has no fixed size, so it must be the last field
struct Open { int items[]; int count; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'exposed' is public, so 'Empty' must be too
public Empty exposed();
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'x' cannot be public, since 'Inside' is not
struct Inside { public int x; }
struct Handles { RWStructuredBuffer<int> buffer; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the elements of a buffer cannot hold resources
StructuredBuffer<Handles> nested;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: '__BuiltinIntegerType' is sealed
struct Number : __BuiltinIntegerType {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: [Differentiable] is for a function
[Differentiable] struct Marked {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: [ForwardDerivative] takes 1 argument, not 0
[ForwardDerivative] float bare(float x) { return x; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: [shader] takes the name of a stage
[shader("computer")] void staged() {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a count in [numthreads] must be from 1
[numthreads(0, 1, 1)] void idle() {}
[__AttributeUsage(_AttributeTargets.Var)] struct RangeAttribute { float most; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: [Range] is for a variable or a parameter
[Range(1.0)] void ranged() {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expected 'float', but this is 'String'
[Range("all")] uniform float gain;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the value of 'itself' depends on itself
static const int itself = itself + 1;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: an array's size divides by zero
static int halves[4 / 0];
