// RUN: python3 -c "import numpy; numpy.save('%t.npy', numpy.arange(8, dtype='f4').reshape(2, 4))"
// RUN: python3 -c "import numpy; numpy.save('%t.counts.npy', numpy.zeros((2, 2), 'u4'))"
// RUN: sd-run %s -DATOMICS -DQUADS --load image=%t.npy --load samples=%t.npy --load counts=%t.counts.npy | FileCheck %s
// RUN: sdc %s -DATOMICS -DQUADS -DSHADOWS -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: spirv-dis %t.spv | FileCheck %s --check-prefix=SPIRV
// RUN: sdc %s -DATOMICS -DQUADS -DSHADOWS -target hlsl -o - | FileCheck %s --check-prefix=HLSL
// RUN: sdc %s -target wgsl -o - | FileCheck %s --check-prefix=WGSL
// RUN: sdc %s -target metal -o - | FileCheck %s --check-prefix=METAL
// RUN: %status 1 sdc %s -DVARYING -target spirv -o %t.spv 2>&1 | grep "offset that is not a constant"
// REQUIRES: spirv-val
// SPIRV: DerivativeGroupQuads
// SPIRV: R32ui
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

Texture2D<float> image;
Texture2DMS<float> samples;
SamplerState smooth;
#ifdef ATOMICS
RWTexture2D<uint> counts;
#endif
#ifdef SHADOWS
SamplerComparisonState nearer;
#endif

[numthreads(2, 2, 1)]
void computeMain(uint index : SV_GroupIndex) {
    let first = float2(0.125, 0.25);
    // HLSL: image_0.SampleLevel(smooth_0, {{.*}}, int2(2, 1))
    // WGSL: textureSampleLevel(image_0, smooth_0, {{.*}}(2i, 1i))
    // METAL: .sample({{.*}}, level(0.0f), int2(2, 1))
    NEAR(image.SampleLevel(smooth, first, 0, int2(2, 1)), 6.0);
    // HLSL: image_0.SampleGrad(
    // WGSL: textureSampleGrad(
    // METAL: gradient2d(
    NEAR(image.SampleGrad(smooth, first + float2(0.125, 0), float2(0.1, 0), float2(0, 0.1), int2(1, 0)), 1.5);
    uint width, height, count;
    samples.GetDimensions(width, height, count);
    // WGSL: textureLoad(samples_0,
    EXPECT(samples.Load(int2(1, 1), 0) == 5 && width == 4 && height == 2 && count == 1);
#ifdef QUADS
    NEAR(image.Sample(smooth, first, int2(1, 0)) + image.SampleBias(smooth, first, 1, int2(0, 1)), 5.0);
#endif
#ifdef SHADOWS
    // HLSL: SampleCmpLevelZero(nearer_0
    EXPECT(image.SampleCmpLevelZero(nearer, first, 0.5) + ddx_fine(float(index)) > 0);
    EXPECT(image.GatherCmp(nearer, first, 0.5, int2(1, 0)) > 0);
#endif
#ifdef ATOMICS
    // HLSL: InterlockedAdd(counts_0[
    uint before;
    InterlockedAdd(counts[uint2(1, 0)], 2, before);
    InterlockedMax(counts[uint2(0, 1)], index);
    InterlockedCompareStore(counts[uint2(1, 1)], 0, 9);
    AllMemoryBarrierWithGroupSync();
    EXPECT(before < 8 && counts[uint2(1, 0)] == 8 && counts[uint2(0, 1)] == 3 && counts[uint2(1, 1)] == 9);
#endif
#ifdef VARYING
    NEAR(image.SampleLevel(smooth, first, 0, int2(index, 0)), 0.0);
#endif
}
