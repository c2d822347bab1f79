// RUN: sd-run %s | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

groupshared int posted[4];

[numthreads(4, 1, 1)]
void computeMain(uint lane : SV_GroupIndex) {
    let i = int(lane);
    EXPECT(WaveGetLaneIndex() == lane && WaveIsFirstLane() == (i == 0));
    EXPECT(WaveGetWaveIndex() == 0 && WaveGetNumWaves() == 1);
    EXPECT(WaveActiveSum(int2(i, 1)) == int2(6, 4));
    EXPECT(WavePrefixProduct(2.0) == float(1 << i));
    EXPECT(WavePrefixCountBits(i != 1) == uint4(0, 1, 1, 2)[i]);
    EXPECT(WaveReadLaneAt(float2(i, -i), 2) == float2(2, -2));
    EXPECT(QuadReadAcrossY(i) == (i ^ 2) && QuadAny(i == 3) && !QuadAll(i == 3));
    EXPECT(WaveClusteredRotate(i, 1, 2) == (i ^ 1));
    EXPECT(WaveActiveAllEqual(uint2(1, 2)) && !WaveActiveAllEqual(int2(1, i)));
    EXPECT(WaveGetLaneLeMask() == uint4((2u << lane) - 1, 0, 0, 0));
    if (i > 1)
        EXPECT(WaveGetActiveMask() == 12 && WaveReadLaneFirst(i) == 2);

    posted[i] = i;
    GroupMemoryBarrierWithWaveSync();
    EXPECT(WaveMaskSum(15, posted[3 - i]) == 6 && posted[3 - i] == 3 - i);

    let partition = WaveMatch(i % 2);
    EXPECT(partition == uint4(5u << (lane % 2), 0, 0, 0));
    EXPECT(WaveMultiSum(int2(i, 1), partition) == int2(2 + i % 2 * 2, 2));
    EXPECT(WaveMultiPrefixInclusiveMax(i, partition) == i);
    EXPECT(WaveMultiPrefixCountBits(true, partition) == lane / 2);

    EXPECT(WaveMaskMatch(15, i / 2) == 3u << (lane & 2) && WaveMaskMatch(15, int2(1, i)) == 1u << lane);
    EXPECT(WaveMaskAllEqual(partition.x, i % 2) && !WaveMaskAllEqual(partition.x, int2(1, i)));
    EXPECT(WaveMaskPrefixCountBits(partition.x, true) == lane / 2);
    EXPECT(WaveMaskPrefixBitOr(15, 1 << i) == (1 << i) - 1 && WaveMaskPrefixBitAnd(15, ~(1 << i)) == -(1 << i));
    EXPECT(WaveMaskPrefixBitXor(15, uint2(1, 0)) == uint2(lane % 2, 0));
    EXPECT(WaveMaskPrefixMin(15, -i) == (i == 0 ? int.maxValue : 1 - i));
    EXPECT(WaveMaskPrefixMax(15, i) == (i == 0 ? int.minValue : i - 1));
    posted[i] = 2 * i;
    GroupMemoryBarrierWithWaveMaskSync(15);
    EXPECT(posted[3 - i] == 6 - 2 * i);
}
