// An atomic sum becomes `accumulate` only if nothing can tell, and is `ordered` if the thread may read it back.
// RUN: sd-opt %s -p opt,raise-sums | FileCheck %s

RWStructuredBuffer<float> sums;
RWStructuredBuffer<float> other;
RWStructuredBuffer<uint> done;
groupshared float tile[4];

// CHECK-LABEL: func @unobserved(
// CHECK:       accumulate %{{[0-9]+}}, 1.0 !
[shader("compute")] [numthreads(64, 1, 1)]
void unobserved(uint id : SV_DispatchThreadID) {
    other[id] = 0.0;
    InterlockedAdd(sums[0], 1.0);
}

// The host may bind one buffer to both.
// CHECK-LABEL: func @readBack(
// CHECK:       accumulate %{{[0-9]+}}, 1.0 [ordered]
[shader("compute")] [numthreads(64, 1, 1)]
void readBack(uint id : SV_DispatchThreadID) {
    InterlockedAdd(sums[id], 1.0);
    done[id] = uint(other[id]);
}

// CHECK-LABEL: func @readInNextIteration(
// CHECK:       accumulate {{.*}} [ordered]
[shader("compute")] [numthreads(1, 1, 1)]
void readInNextIteration(uniform int count) {
    for (int i = 0; i < count; i++)
        InterlockedAdd(sums[0], other[0]);
}

// CHECK-LABEL: func @readAfterBarrier(
// CHECK:       accumulate %{{[0-9]+}}, 1.0 !
[shader("compute")] [numthreads(64, 1, 1)]
void readAfterBarrier(uint id : SV_DispatchThreadID) {
    InterlockedAdd(tile[id % 4], 1.0);
    GroupMemoryBarrierWithGroupSync();
    other[id] = tile[0];
}

// CHECK-LABEL: func @published(
// CHECK-NOT:   accumulate
// CHECK:       fence
[shader("compute")] [numthreads(64, 1, 1)]
void published() {
    InterlockedAdd(sums[0], 1.0);
    GroupMemoryBarrierWithGroupSync();
    DeviceMemoryBarrier();
    InterlockedAdd(done[0], 1u);
}

// CHECK-LABEL: func @oldValue(
// CHECK-NOT:   accumulate
// CHECK:       return
[shader("compute")] [numthreads(64, 1, 1)]
void oldValue(uint id : SV_DispatchThreadID) {
    float old;
    InterlockedAdd(sums[0], 1.0);
    InterlockedAdd(sums[0], 2.0, old);
    other[id] = old;
}
