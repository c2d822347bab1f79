// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv && spirv-dis %t.spv | FileCheck %s
// RUN: sdc %s -DOWN_HEAP -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv && spirv-dis %t.spv | FileCheck %s --check-prefix=OWN
// RUN: sdc %s -target hlsl -o - -reflection-json %t.json | FileCheck %s --check-prefix=HLSL
// RUN: jq -c '[.parameters[].name]' %t.json | grep -Fx '["materials","output"]'
// RUN: %status 1 sdc %s -target cuda -o - 2>&1 | grep "does not support descriptor handles"
// REQUIRES: spirv-val

// The heap takes the first free set: samplers at binding 0, and the rest at 2.
// CHECK-DAG: OpDecorate %Texture2D_view DescriptorSet 1
// CHECK-DAG: OpDecorate %Texture2D_view Binding 2
// CHECK-DAG: OpDecorate %SamplerState_view Binding 0
// CHECK-DAG: OpDecorate %RWStructuredBuffer_view Binding 2
// OWN-DAG: OpDecorate %Texture2D_view DescriptorSet 7
// OWN-DAG: OpDecorate %Texture2D_view Binding 3
// OWN-DAG: OpDecorate %SamplerState_view Binding 4
// HLSL: Texture2D<float4> found = ResourceDescriptorHeap[
// HLSL: SamplerState found = SamplerDescriptorHeap[

struct Tint { float4 colour; }

struct Material {
    Texture2D.Handle albedo;
    DescriptorHandle<SamplerState> smooth;
    RWStructuredBuffer<float>.Handle counts;
    ConstantBuffer<Tint>.Handle tint;
}

StructuredBuffer<Material> materials;
RWStructuredBuffer<float4> output;

#ifdef OWN_HEAP
[vk::binding(3, 7)] __DynamicResource<__DynamicResourceKind.General> resources[];
[vk::binding(4, 7)] __DynamicResource<__DynamicResourceKind.Sampler> samplers[];

export T getDescriptorFromHandle<T : IOpaqueDescriptor>(DescriptorHandle<T> handle) {
    if (T.kind == DescriptorKind.Sampler)
        return samplers[uint2(handle).x].asOpaqueDescriptor<T>();
    else
        return resources[uint2(handle).x].asOpaqueDescriptor<T>();
}
#endif

T corner<T : ITexelElement>(Texture2D<T> texture) { return texture[uint2(0)]; }

[numthreads(4, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID) {
    let material = materials[id];
    output[id] = material.albedo.SampleLevel(material.smooth, float2(0.5), 0) * material.tint.colour;
    material.counts[id] += 1;
    Texture2D named = ResourceDescriptorHeap[3];
    output[4] = corner(material.albedo) + named[uint2(1)] + (*Texture2D.Handle(uint2(id, 0))).Load(int3(0));
    output[5] = material.albedo == materials[0].albedo ? 1 : 0;
}
