// Threads take turns at atomics: each sees the others' sums, and one may spin until a later one writes.
// RUN: sd-run %s | FileCheck %s --match-full-lines

//TEST_INPUT: set output = out ubuffer(count=3, stride=4)
RWStructuredBuffer<uint> output;
groupshared uint total, ready;

[numthreads(40, 1, 1)]
void computeMain(uint3 id : SV_GroupThreadID)
{
    InterlockedAdd(total, 1u);
    uint seen = 0;
    if (id.x == 0)
    {
        output[0] = total; // CHECK: 40
        while (seen == 0)
            InterlockedOr(ready, 0u, seen);
        output[1] = seen; // CHECK-NEXT: 7
    }
    if (id.x == 39)
        InterlockedOr(ready, 7u);
    uint lanes = WaveActiveSum(1u);
    if (id.x == 0)
        output[2] = lanes; // CHECK-NEXT: 32
}
