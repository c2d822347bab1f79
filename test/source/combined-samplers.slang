// A combined sampler becomes a texture and a sampler where the target has no such type. The slots are slangc's.
// RUN: sdc %s -target hlsl -reflection-json %t.json | FileCheck %s --check-prefix=HLSL
// RUN: jq -e '.parameters[2] | .type.combined and [.bindings[] | .kind, .index] == ["shaderResource", 1, "samplerState", 1]' %t.json
// RUN: sdc %s -target wgsl -O0 -reflection-json %t.json | FileCheck %s --check-prefix=WGSL
// RUN: jq -e '[.parameters[].binding.index] == [0, 1, 2, 1, 20, 4]' %t.json
// RUN: sdc %s -target metal -reflection-json %t.json | FileCheck %s --check-prefix=METAL
// RUN: jq -e '[.parameters[3].type.elementType.fields[].binding.offset] == [0, 16]' %t.json
// RUN: not sdc %s -DCOMPARES -target hlsl 2>&1 | grep "does not support comparing with a combined sampler"
// RUN: not sdc %s -DHANDLE -target hlsl 2>&1 | grep "does not support a handle to a combined sampler"
// RUN: not sdc %s -DSPACE=space1 -target hlsl 2>&1 | grep "must be in one space"
#ifndef SPACE
#define SPACE space0
#endif
Texture2D first;
SamplerState plain;
Sampler2D albedo;
struct Material { SamplerCube sky; Texture2D mask; };
ParameterBlock<Material> material;
[vk::binding(20)] Sampler3D<float> fog : register(t7) : register(s5, SPACE);
RWStructuredBuffer<float4> y;

// HLSL-DAG: Texture2D<float4> albedo_texture_0 : register(t1
// HLSL-DAG: SamplerState albedo_sampler_0 : register(s1
// HLSL-DAG: TextureCube<float4> material_sky_texture_0 : register(t2
// HLSL-DAG: Texture2D<float4> material_mask_0 : register(t3
// HLSL-DAG: Texture3D<float> fog_texture_0 : register(t7
// HLSL-DAG: SamplerState fog_sampler_0 : register(s5
// HLSL-DAG: albedo_texture_0.SampleLevel(albedo_sampler_0,
// HLSL-DAG: fog_texture_0.Load(

// WGSL-DAG: @binding(2) var albedo_texture_0
// WGSL-DAG: @binding(3) var albedo_sampler_0
// WGSL-DAG: @group(1) @binding(2) var material_mask_0
// WGSL-DAG: @binding(21) var fog_sampler_0

// METAL-DAG: albedo_texture{{.*}}texture(1)
// METAL-DAG: albedo_sampler{{.*}}sampler(1)

float4 tap(Sampler2D image, float2 at) { return image.SampleLevel(at, 0); }

[shader("compute")] [numthreads(1, 1, 1)] void shade() {
    y[0] = first.SampleLevel(plain, 0, 0) + tap(albedo, y[0].xy) + material.sky.SampleLevel(y[0].xyz, 0);
    y[1] = material.mask.Load(0) + fog.Load(0) + fog.SampleLevel(y[1].xyz, 0);
#ifdef COMPARES
    y[2] = albedo.SampleCmpLevelZero(0, 0.5);
#endif
#ifdef HANDLE
    y[2] = tap(DescriptorHandle<Sampler2D>(uint2(1, 2)), 0);
#endif
}
