// RUN: python3 -c "import numpy; numpy.save('%t.npy', numpy.arange(12, dtype='f4').reshape(2, 3, 2))"
// RUN: sd-run %s --load image=%t.npy | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

Texture2D<float2> image;
SamplerState clamped;

bool near(float4 a, float4 b) { return all(abs(a - b) < 1e-4); }

[numthreads(1, 1, 1)]
void computeMain() {
    // Anticlockwise from the lower left.
    EXPECT(near(image.Gather(clamped, float2(0.3, 0.5)), float4(6, 8, 2, 0)));
    EXPECT(near(image.GatherGreen(clamped, float2(0.3, 0.5), int2(1, 0)), float4(9, 11, 5, 3)));
    EXPECT(near(image.GatherRed(clamped, float2(0.99, 0.01)), float4(4, 4, 4, 4)));
}
