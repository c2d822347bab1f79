// A Metal kernel takes only the resources, and declares only the shared memory, that it reaches.
// RUN: sdc %s -target metal | FileCheck %s

RWStructuredBuffer<float> left, right;
groupshared float tile[64];

[noinline] void publish(uint i) { right[i] = tile[63 - i]; }

[numthreads(64, 1, 1)] void plain(uint i : SV_GroupIndex) { left[i] = 1; }
// CHECK-LABEL: void plain(
// CHECK:       left_0 {{..}}buffer(0)]]{{$}}
// CHECK-NOT:   threadgroup array
// CHECK:       {{^}}}

[numthreads(64, 1, 1)] void tiled(uint i : SV_GroupIndex)
{
    tile[i] = i;
    GroupMemoryBarrierWithGroupSync();
    publish(i);
}
// CHECK-LABEL: void tiled(
// CHECK-NOT:   left_0
// CHECK:       right_0 {{..}}buffer(1)]]
// CHECK:       threadgroup array<float, 64> tile_0;
