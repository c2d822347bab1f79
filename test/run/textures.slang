// Each device binds all shapes of texture alike.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: python3 -c "import numpy as n; n.save('line', [5, 6, 7]); n.save('layers', n.arange(12).reshape(2, 2, 3)); \
// RUN:   n.save('volume', n.arange(16).reshape(2, 2, 2, 2)); n.save('image', n.ones((2, 2, 4)))"
// RUN: %S/../legalize/Inputs/on-devices.sh %s --print image --print counts --set counts=1,2 \
// RUN:   --load line=line.npy --load layers=layers.npy --load volume=volume.npy --load image=image.npy
// CHECK:          type: float
// CHECK-COUNT-12: 1.000000
// CHECK-NEXT:     8.000000
// CHECK-NEXT:     11.000000
// CHECK-NEXT:     8.000000
// CHECK-NEXT:     0.000000
// CHECK-NEXT:     type: uint32_t
// CHECK-NEXT:     1
// CHECK-NEXT:     42
Texture1D<int> line;
Texture2DArray<float> layers;
Texture3D<float2> volume;
Texture2D<float> empty;
SamplerState smooth;
RWTexture2D<float4> image;
RWTexture1D<uint> counts;

[numthreads(1, 1, 1)]
void computeMain()
{
    image[uint2(1, 1)] = float4(line.Load(int2(2, 0)) + image[uint2(0, 1)].w, layers.Load(int4(2, 1, 1, 0)),
                                volume.SampleLevel(smooth, float3(0.5), 0).y, empty.Load(int3(0)));
    counts[1] = counts[1] + 40;
}
