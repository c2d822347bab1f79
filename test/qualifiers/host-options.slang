// The options by which a host says where its bindings and its data lie.

// RUN: sdc %s -entry bound -target spirv-asm -fvk-t-shift 10 all -fvk-u-shift 20 all -fvk-u-shift 50 1 \
// RUN:   -fvk-s-shift 30 all -fvk-b-shift 40 all | FileCheck %s --check-prefix SHIFTED
// SHIFTED-DAG: OpDecorate %image Binding 11
// SHIFTED-DAG: OpDecorate %filter Binding 33
// SHIFTED-DAG: OpDecorate %first Binding 10
// SHIFTED-DAG: OpDecorate %second Binding 12
// SHIFTED-DAG: OpDecorate %results Binding 52
// SHIFTED-DAG: OpDecorate %results DescriptorSet 1
// SHIFTED-DAG: OpDecorate %constants Binding 40
// SHIFTED-DAG: OpDecorate %pinned Binding 7
// SHIFTED-DAG: OpDecorate %{{.*}} Binding 41

// RUN: sdc %s -entry bound -target spirv-asm -fvk-s-shift 30 0 -fvk-bind-globals 5 3 | FileCheck %s --check-prefix GLOBALS
// GLOBALS-DAG: OpDecorate %[[LOOSE:.*]] DescriptorSet 3
// GLOBALS-DAG: OpDecorate %[[LOOSE]] Binding 5

// RUN: sdc %s -entry bound -target spirv-asm -fvk-s-shift 30 0 -fvk-use-dx-layout | FileCheck %s --check-prefix DX
// DX-DAG: OpMemberDecorate %Constants{{.*}} 1 Offset 4
// DX-DAG: OpMemberDecorate %Constants{{.*}} Offset 16
// DX-DAG: OpMemberDecorate %Constants{{.*}} Offset 48
// RUN: sdc %s -entry bound -target spirv-asm -fvk-s-shift 30 0 -fvk-use-c-layout | FileCheck %s --check-prefix C
// C-DAG: OpMemberDecorate %Constants{{.*}} 2 Offset 12
// C-DAG: OpMemberDecorate %Constants{{.*}} 3 Offset 20

// RUN: not sdc %s -target spirv -fvk-t-shift 10 any 2>&1 | FileCheck %s --check-prefix BAD-SHIFT
// BAD-SHIFT: expected a binding and a set or 'all', not '10 any'
// RUN: not sdc %s -target spirv -fvk-t-shift 10 2>&1 | FileCheck %s --check-prefix SHORT
// SHORT: needs two arguments
// RUN: not sdc %s -target hlsl -profile ps_5_0 2>&1 | FileCheck %s --check-prefix STAGE
// STAGE: the profile 'ps_5_0' is for a stage other than compute

struct Constants { float a; float2 b; float c[2]; float4 d; }
uniform float loose;
Texture2D<float> image : register(t1);
SamplerState filter : register(s3);
RWStructuredBuffer<float> results : register(u2, space1);
StructuredBuffer<float> first, second;
[[vk::binding(7)]] StructuredBuffer<float> pinned;
ConstantBuffer<Constants> constants : register(b0);

[shader("compute")] [numthreads(1, 1, 1)]
void bound() {
    results[0] = loose + image.SampleLevel(filter, constants.b, 0) + first[0] + second[0] + pinned[0] + constants.d.x;
}
