// RUN: sd-parse %s | FileCheck %s
// RUN: sdc %s -DCOMBINED -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sdc %s -target hlsl -o - | FileCheck %s --check-prefix=HLSL
// RUN: %status 1 sdc %s -DIMPLICIT -target wgsl -o %t.wgsl 2>&1 | FileCheck %s --check-prefix=IMPLICIT
// REQUIRES: spirv-val

Texture1D<float> line;
Texture2D image;
Texture2DArray<int2> layers;
TextureCube<float3> sky;
#ifdef COMBINED
SamplerCubeArray skies;
#endif
SamplerState smooth;
RWTexture3D<float> volume;
WTexture2D<float4> target;

// CHECK-DAG: texture_size {{.*}} : u32x2
// CHECK-DAG: texture_load
// CHECK-DAG: texture_sample
// CHECK-DAG: texture_store
// HLSL: GetDimensions(0,
[shader("compute")] [numthreads(1, 1, 1)]
void computeMain(int3 thread : SV_DispatchThreadID) {
    uint width, height, levels;
    image.GetDimensions(1, width, height, levels);
    float3 extent;
    volume.GetDimensions(extent.x, extent.y, extent.z);
    volume[thread] += line[thread.x] + line.Load(int2(1, 0)) + layers.Load(int4(thread, levels)).y;
    let colour = image.SampleLevel(smooth, float2(thread.xy) / float2(width, height), 0) + image.Load(thread, int2(1, 0));
    target.Store(thread.xy, colour + float4(sky.SampleLevel(smooth, extent, 1), image[thread.xy].w));
    target.Store(uint2(0), image.mips[levels - 1][thread.xy]);
#ifdef COMBINED
    target.Store(uint2(1), skies.SampleLevel(colour, 0));
#endif
#ifdef IMPLICIT
    // IMPLICIT: :[[@LINE+1]]:{{.*}}use SampleLevel
    target.Store(uint2(0), image.Sample(smooth, float2(0)));
#endif
}
