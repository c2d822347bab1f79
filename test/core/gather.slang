// RUN: python3 -c "import numpy; numpy.save('%t.npy', numpy.arange(12, dtype='f4').reshape(2, 3, 2))"
// RUN: python3 -c "import numpy; numpy.save('%t.layers.npy', numpy.arange(8, dtype='f4').reshape(2, 2, 2))"
// RUN: sd-run %s --load image=%t.npy --load combined=%t.npy --load layers=%t.layers.npy | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

Texture2D<float2> image;
Sampler2D<float2> combined;
Texture2DArray<float> layers;
SamplerState clamped;

bool near(float4 a, float4 b) { return all(abs(a - b) < 1e-4); }

[numthreads(1, 1, 1)]
void computeMain() {
    // Anticlockwise from the lower left.
    EXPECT(near(image.Gather(clamped, float2(0.3, 0.5)), float4(6, 8, 2, 0)));
    EXPECT(near(image.GatherGreen(clamped, float2(0.3, 0.5), int2(1, 0)), float4(9, 11, 5, 3)));
    EXPECT(near(image.GatherRed(clamped, float2(0.99, 0.01)), float4(4, 4, 4, 4)));
    EXPECT(near(image.GatherRed(clamped, float2(0.3, 0.5), int2(0), int2(1, 0), int2(2, 1), int2(0, 1)), float4(0, 2, 10, 6)));
    EXPECT(near(combined.GatherGreen(float2(0.3, 0.5)), float4(7, 9, 3, 1)));
    EXPECT(near(layers.Gather(clamped, float3(0.5, 0.5, 1)), float4(6, 7, 5, 4)));
    EXPECT(image.mips[0][uint2(2, 1)] == float2(10, 11) && combined.SampleLevelZero(float2(0)) == float2(0, 1));
}
