// Barriers and waves under conditions that WGSL's compiler cannot see through.
// RUN: sd-run %s | FileCheck %s --match-full-lines
// RUN: %S/../source/Inputs/on-dialects.sh %s
// RUN: sdc %s -target wgsl | FileCheck %s --check-prefix WGSL
// RUN: not sdc %s -target wgsl -DSOME_THREADS 2>&1 | FileCheck %s --check-prefix SOME

// WGSL-COUNT-2: workgroupUniformLoad
// WGSL-NOT: workgroupUniformLoad
// SOME: does not support a memory barrier that only some threads of a group reach

//TEST_INPUT: set counts = out ubuffer(data=[3 0 0 0], stride=4)
RWStructuredBuffer<int> counts;
groupshared int left;
groupshared float total;

[shader("compute")] [numthreads(4, 1, 1)]
void computeMain(uint thread : SV_GroupIndex) {
    if (thread == 0) {
        left = counts[0];
        total = 0;
    }
    GroupMemoryBarrierWithGroupSync();
    while (left > 0) {
        InterlockedAdd(total, 1.0);
        GroupMemoryBarrierWithGroupSync();
        if (thread == 0)
            left--;
        GroupMemoryBarrierWithGroupSync();
    }
#ifdef SOME_THREADS
    if (thread == 1)
        DeviceMemoryBarrier();
#endif
    counts[thread] = int(total);
}
// CHECK-COUNT-4: 12
