// -fvk-use-scalar-layout packs every kind of parameter, but for a buffer that names its own layout.
// RUN: sdc %s -target spirv -fvk-use-scalar-layout -o %t.spv -reflection-json %t.json
// RUN: sdc %s -target spirv -force-glsl-scalar-layout --print-pipeline | bash | cmp - %t.spv
// RUN: spirv-val --target-env vulkan1.2 --uniform-buffer-standard-layout %t.spv
// RUN: sdc %s -target spirv-asm -fvk-use-scalar-layout | FileCheck %s
// RUN: jq -c '[.. | objects | select(.name == "last") | .binding.offset] | unique' %t.json | FileCheck %s --check-prefix=JSON
// RUN: sdc %s -target wgsl -o %t.wgsl && sdc %s -target wgsl -fvk-use-scalar-layout | diff - %t.wgsl
// REQUIRES: jq, spirv-val
// JSON: [16]

struct Constants { float a; float3 b; float last; }
struct Block { float a; StructuredBuffer<float3> points; float3 b; float last; }
struct Named { float a; float3 b; }

uniform float a;
uniform float3 b;
uniform float last;
ConstantBuffer<Constants> constants;
ParameterBlock<Block> block;
RWStructuredBuffer<Named, Std430DataLayout> named;

// CHECK-DAG: OpMemberDecorate %GlobalParams_stored 2 Offset 16
// CHECK-DAG: OpMemberDecorate %EntryPointParams_stored 2 Offset 16
// CHECK-DAG: OpMemberDecorate %Constants_stored 2 Offset 16
// CHECK-DAG: OpMemberDecorate %Block_stored{{(_1)?}} 2 Offset 16
// CHECK-DAG: OpDecorate %_runtimearr{{.*}} ArrayStride 12
// CHECK-DAG: OpMemberDecorate %Named 1 Offset 16

[numthreads(1, 1, 1)]
void computeMain(uniform float x, uniform float3 y, uniform float z)
{
    named[0].b = (last + z + constants.last + block.last) * block.points[1] + b + y;
}
