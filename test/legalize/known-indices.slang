// An index into an array is clamped under --checked, unless it is known to be in range.
// RUN: sd-opt %s | sd-legalize --checked --target cuda | FileCheck %s
RWStructuredBuffer<float> out;
groupshared float tile[64];

// CHECK-LABEL: func @inside
// CHECK-NOT:   min
// CHECK:       return
[shader("compute")] [numthreads(64, 1, 1)] void inside(uint t : SV_GroupIndex)
{
    [loop] for (int i = 15; i >= 0; i--)
        out[t] += tile[4 * i + 3] + tile[(i + 48) >> 2] + tile[t % 32 * 2] + tile[t & 63] + tile[63 - i / 3];
}

// CHECK-LABEL:   func @beyond
// CHECK-COUNT-5: min
[shader("compute")] [numthreads(64, 1, 1)] void beyond(uint t : SV_GroupIndex, uniform int n)
{
    [loop] for (int i = 15; i >= 0; i--)
        out[t] += tile[4 * i + 4] + tile[i - 1] + tile[n % 32] + tile[uint(i - 1) / 2] + tile[(i * 0x10000000) >> 28];
}
