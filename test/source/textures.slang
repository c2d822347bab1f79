// Every kind of texture access compiles. Only the HLSL route and Vulkan can bind textures to run them.
// REQUIRES: nvcc, glslangValidator
// RUN: sdc %s -target cuda | python3 %S/Inputs/nvrtc.py
// RUN: sdc %s -target hlsl -o %t.hlsl && glslangValidator -D -S comp -e computeMain -V %t.hlsl -o %t.spv
// RUN: sdc %s -target metal | FileCheck %s --check-prefix=METAL
// RUN: sdc %s -target wgsl | FileCheck %s --check-prefix=WGSL
// RUN: not sdc %s -target c 2>&1 | FileCheck %s --check-prefix=C

// METAL: texture2d_array<float, access::sample> layers_0 {{\[\[}}texture(2)]]
// METAL: .sample(context.smooth_0, {{.*}}, level(0.5f))
// WGSL:  var image_0: texture_storage_2d<rg32float, read_write>;
// WGSL:  textureSampleLevel(layers_0, smooth_0, {{.*}}.xy, u32(round({{.*}}.z)), 1.0f)
// C:     error: the target 'c' does not support textures

Texture1D<int> row;
Texture2D<float4> flat;
Texture2DArray<float2> layers;
Texture3D<uint4> volume;
TextureCube<float3> cube;
RWTexture2D<float2> image;
RWTexture3D<float> density;
SamplerState smooth;

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID) {
    float3 at = float3(id) * 0.25;
    uint width, height, count;
    layers.GetDimensions(width, height, count);
    image.GetDimensions(width, height);
    float2 sum = flat.SampleLevel(smooth, at.xy, 0.5).xy + layers.SampleLevel(smooth, at, 1).xy;
    sum += cube.SampleLevel(smooth, at, 0).xz + layers.Load(int4(id, 1)) + flat[id.xy].zw;
    sum += row.Load(int2(id.x, 0)) + volume[id].y + width + count + image[id.yx];
    image[id.xy] = sum;
    density[id] = sum.x;
}
