// A `switch` and an interface call stay what they are on the way to every target, and have derivatives.
// RUN: sd-parse %s | FileCheck %s --check-prefix=HIGH
// RUN: sd-parse %s | sd-cat -b | sd-cat --json | sd-run | FileCheck %s
// RUN: sd-opt --check-each -p dispatch,lower,fwd,bwd,opt,switches %s | sd-run | FileCheck %s
// RUN: sd-run -d cpu %s | FileCheck %s
// RUN: sdc %s -target spirv-asm -o - | FileCheck %s --check-prefix=SPIRV
// RUN: for target in c cuda hlsl metal wgsl; do sdc %s -target $target -o - | FileCheck %s --check-prefix=SOURCE; done
//TEST_INPUT: set results = out ubuffer(data=[0], count=7, stride=4)
RWStructuredBuffer<float> results;

// HIGH: union $IShape [interface] { tag: u32, as0: $Square
// HIGH: switch %{{.*}} case 0, 4 {
// HIGH: } default {
// HIGH: dispatch %this {{.*}}case $Square {
// HIGH: } case $Cube {
// SPIRV: OpSwitch {{.*}} 0 [[FIRST:%[0-9]+]] 4 [[FIRST]]
// SOURCE: switch (
// SOURCE: default:
interface IShape : IDifferentiable { [Differentiable] float measure(); }
struct Square : IShape { float side; [Differentiable] float measure() { return side * side; } }
struct Cube : IShape { float side; [Differentiable] float measure() { return side * side * side; } }

[Differentiable] float f(float x, int kind) {
    IShape shape = Square(x);
    for (int i = 0; i < kind + 1; i++) {
        switch (kind) {
        case 0:
        case 4: break;
        case 1: x *= 2; // falls through
        case 2: shape = Cube(x); break;
        default: return -x;
        case 5: x += x; continue;
        }
        break;
    }
    return kind == 5 ? x : shape.measure();
}

[numthreads(7, 1, 1)]
void computeMain(uint kind: SV_GroupIndex) {
    var x = diffPair(3.0);
    bwd_diff(f)(x, kind, 1);
    results[kind] = x.d == fwd_diff(f)(diffPair(3.0, 1.0), kind).d ? x.d : 0;
}
// CHECK: type: float
// CHECK-NEXT: {{^}}6.0
// CHECK-NEXT: {{^}}216.0
// CHECK-NEXT: {{^}}27.0
// CHECK-NEXT: {{^}}-1.0
// CHECK-NEXT: {{^}}6.0
// CHECK-NEXT: {{^}}64.0
// CHECK-NEXT: {{^}}-1.0
