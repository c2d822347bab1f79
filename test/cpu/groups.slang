// Barriers, shared memory and waves, under uniform and divergent control flow.
// RUN: bash %S/Inputs/agree.sh --groups 2,1,1 %s
// RUN: bash %S/Inputs/agree.sh --entry waves %s

//TEST_INPUT: set output = out ubuffer(data=[0], count=432, stride=4)
RWStructuredBuffer<int> output;
groupshared int partial[64];

int groupSum(uint index, int value)
{
    partial[index] = value;
    GroupMemoryBarrierWithGroupSync();
    for (uint width = 32; width > 0; width /= 2)
    {
        if (index < width)
            partial[index] += partial[index + width];
        GroupMemoryBarrierWithGroupSync();
    }
    int sum = partial[0];
    GroupMemoryBarrierWithGroupSync();
    return sum;
}

[numthreads(16, 4, 1)]
void computeMain(uint index : SV_GroupIndex, uint3 group : SV_GroupID)
{
    int own[4];
    for (int i = 0; i < 4; i++)
        own[(i + index) % 4] = groupSum(index, index * i + group.x);
    int rounds = 0;
    if (group.x == 1)
        while (groupSum(index, index > rounds * 9 ? 1 : 0) > 0)
            rounds++;
    output[group.x * 64 + index] = own[index % 3] + 100000 * rounds;
}

// The second wave is half full.
[numthreads(48, 1, 1)]
void waves(uint t : SV_GroupIndex)
{
    int value = t * 7 % 11 - 4;
    output[t] = WaveActiveSum(value) + 1000 * WaveGetLaneIndex();
    if (t % 3 == 0)
        output[48 + t] = WavePrefixSum(value);
    else
        output[48 + t] = WaveActiveMin(int2(value, t)).y + 100 * WaveActiveMax(value);
    output[96 + t] = WaveActiveBallot(value > 0).x;
    output[144 + t] = WaveReadLaneAt(value, t % 16 ^ 1);
    output[192 + t] = int(WaveActiveProduct(t % 8 == 0 ? 2.0 : 1.0)) + WaveActiveBitAnd(t | 8);

    // Lanes leave a value at a time, and meet again after the loop.
    int round = 0;
    for (;; round++)
        if (WaveReadLaneFirst(value) == value)
        {
            output[240 + t] = WaveActiveCountBits(true);
            break;
        }
    output[288 + t] = round + 100 * WaveActiveCountBits(true);
    if (t >= 40)
        return;
    output[336 + t] = WaveActiveAllTrue(t > 3) ? WaveGetLaneCount() : WaveActiveBitXor(t * t);
}
