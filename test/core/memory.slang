// RUN: sd-run %s | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

struct Pair { float x; int y; }

//TEST_INPUT: set pairs = ubuffer(data=[1.5 2 3.5 4], stride=8)
StructuredBuffer<Pair> pairs;
//TEST_INPUT: set bytes = ubuffer(data=[0 0 0 0 0 0 0 0], stride=4)
RWByteAddressBuffer bytes;
//TEST_INPUT: set counters = ubuffer(data=[0 0], stride=4)
RWStructuredBuffer<Atomic<int>> counters;
//TEST_INPUT: set sums = ubuffer(data=[0.0], stride=4)
RWStructuredBuffer<float> sums;
//TEST_INPUT: set halves = ubuffer(data=[0], stride=4)
uniform half2* halves;
groupshared uint lanes;
groupshared int signedLeast;

int secondY(IArray<Pair> items) { return items[1].y + items.getCount(); }
void setFirst<A : IRWArray<float>>(inout A items, float value) { items[0] = value; }

[numthreads(8, 1, 1)]
void computeMain(uint thread : SV_GroupIndex) {
    if (thread == 0)
        lanes = 0;
    GroupMemoryBarrierWithGroupSync();
    InterlockedOr(lanes, 1 << thread);
    InterlockedAdd(sums[0], 0.25);
    counters[0] += 2;
    counters[1].max(int(thread), MemoryOrder.SeqCst);
    bytes.InterlockedAddF32(28, 1.0);
    AllMemoryBarrierWithGroupSync();
    if (thread != 0)
        return;

    EXPECT(lanes == 0xff && sums[0] == 2 && bytes.Load<float>(28) == 8);
    EXPECT(counters[0]++ == 16 && --counters[0] == 16);
    EXPECT(counters[1].compareExchange(7, 3) == 7 && counters[1].load() == 3);
    uint original;
    InterlockedCompareExchange(lanes, 1, 2, original);
    EXPECT(original == 0xff && lanes == 0xff);

    uint count, stride;
    pairs.GetDimensions(count, stride);
    EXPECT(count == 2 && stride == 8 && pairs.Load(1).y == 4);
    var alias = sums;
    setFirst(alias, 5);
    EXPECT(secondY(pairs) == 6 && sums[0] == 5);
    bytes.Store(4, pairs[1]);
    bytes.Store2(12, uint2(5, 6));
    bytes.InterlockedMax(12, 9, original);
    bytes.GetDimensions(count);
    EXPECT(bytes.Load4(4) == uint4(asuint(3.5), 4, 9, 6));
    EXPECT(original == 5 && count == 32);
    EXPECT(__atomic_add(lanes, 1u) == 0xff && asDynamicUniform(lanes) == 0x100);

    // The target's type decides how values compare.
    signedLeast = -1;
    InterlockedMin(signedLeast, 5u, original);
    EXPECT(signedLeast == -1 && original == ~0u);
    InterlockedAnd(lanes, {});
    InterlockedMax(lanes, -1);
    InterlockedAdd(signedLeast, count);
    InterlockedCompareStore(signedLeast, 31u, 2.5);
    EXPECT(lanes == ~0u && signedLeast == 2);

    EXPECT((counters[0] -= count) == -16 && (counters[0] &= 0x30u) == 0x30);

    bytes.StoreByteOffset(0, half2(1, 2));
    EXPECT(bit_cast<half2>(bytes._NvInterlockedAddFp16x2(0, bit_cast<uint>(half2(3, 4)))) == half2(1, 2));
    EXPECT(bytes.LoadByteOffset<half2>(0) == half2(4, 6));
    half2 before;
    InterlockedAddF16x2(halves, half2(1, 2), before);
    InterlockedAddF16Emulated((half*)halves + 1, 4, before.x);
    EXPECT(before == half2(2, 0) && *halves == half2(1, 6));

    EXPECT(__default<Pair>().y == 0 && __arithmetic_cast<int>(2.5) == 2 && __int_cast<uint8_t>(257) == 1);
}
