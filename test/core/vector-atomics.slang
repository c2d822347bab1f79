// RUN: sd-run %s | FileCheck %s
// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// REQUIRES: spirv-val
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"
//TEST_INPUT: set sums = ubuffer(data=[0 0 0 0], stride=16)
//TEST_INPUT: set pairs = ubuffer(data=[0], stride=4)

RWStructuredBuffer<float4> sums;
RWStructuredBuffer<Atomic<half2>> pairs;
groupshared uint count;

void addTwice<T : IArithmeticAtomicable>(__ref T target, T value) {
    InterlockedAdd(target, value);
    __atomic_add(target, value, MemoryOrder.AcquireRelease);
}

[numthreads(4, 1, 1)]
void computeMain(uint index : SV_GroupIndex) {
    if (index == 0)
        __atomic_store(count, 0u, MemoryOrder.Release);
    GroupMemoryBarrierWithGroupSync();
    addTwice(sums[0], float4(1, 2, 3, index));
    pairs[0].add(half2(1, -2));
    __atomic_increment(count);
    __atomic_or(count, 0x100u, MemoryOrder.Relaxed);
    AllMemoryBarrierWithGroupSync();
    EXPECT(sums[0] == float4(8, 16, 24, 12));
    EXPECT(pairs[0].load() == half2(4, -8));
    EXPECT(__atomic_load(count, MemoryOrder.Acquire) == 0x104);
}
