// Programs that would otherwise compile to something that their authors did not mean.
// RUN: %status 1 sd-parse %s 2>&1 | FileCheck %s --implicit-check-not=error:

interface IEqual { bool equals(This other); }
struct Plain {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Plain' does not conform to 'IEqual'
export struct Linked : IEqual = Plain;
interface IHolder { associatedtype Held; }
interface IIntHolder : IHolder { __constraint Held == int; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Other' does not conform to 'IIntHolder': it needs 'This.Held', which is 'float', to be 'int'
struct Other : IIntHolder { typealias Held = float; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the host sets a specialisation constant, so it cannot be 'static'
[SpecializationConstant] static const int fixed = 1;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a specialisation constant must be a scalar, not 'float3'
[vk::constant_id(0)] const float3 wide = 1;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a bit field cannot be 'static'
struct Bits { static int a : 3; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'uint' cannot be a base of 'Twice'
enum Twice : int, uint { A }
Texture2D fine : register(ps_5_0, T3, space1);
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a register is b, t, u or s and a number
Texture2D noNumber : register(t);
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a register is b, t, u or s and a number
Texture2D noSpace : register(t0, set1);
struct Packs<each A, each B> {}
void packs<each A, each B>(expand each A a, expand each B b) {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: cannot specialise 'Packs': its packs must be given equally many arguments each
typealias Uneven = Packs<int, int, int>;
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'packs' does not take 3 arguments
void uneven() { packs(1, 2, 3); }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: '__first' takes a pack that is not empty
void nothing() { let first = __first(makeTuple()); }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a matrix type cannot fix its layout
typealias ByRows = matrix<float, 2, 2, 1>;
interface IStill { void keep(); }
struct Moves : IStill {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: 'Moves' does not conform to 'IStill': it needs 'void IStill.keep()'
    [mutating] void keep() {}
}
