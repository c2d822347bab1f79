// A barrier orders the device's memory only once the kernel may have touched some that it can write.
// RUN: sdc %s -target spirv -o %t.spv && spirv-dis %t.spv | FileCheck %s

StructuredBuffer<float> source;
RWStructuredBuffer<float> result;
groupshared float tile[64];

[shader("compute")] [numthreads(64, 1, 1)]
void computeMain(uint t : SV_GroupIndex) {
    tile[t] = source[t];
    // CHECK: OpControlBarrier %uint_2 %uint_2 %uint_264
    GroupMemoryBarrierWithGroupSync();
    [loop] for (uint i = 0; i < uint(source[0]); i++) {
        // The store of the iteration before comes first.
        // CHECK: OpControlBarrier %uint_2 %uint_2 %uint_2376
        GroupMemoryBarrierWithGroupSync();
        result[t + i] = tile[t ^ 1];
    }
    // CHECK: OpControlBarrier %uint_2 %uint_2 %uint_2376
    GroupMemoryBarrierWithGroupSync();
    result[t] += result[t ^ 2];
}
