// Float sums wait in a table of the call's own, unless the program could tell. All terms are whole, so sums are exact.
// RUN: bash %S/Inputs/agree.sh --groups 5,1,1 %s
// RUN: bash %S/Inputs/agree.sh --groups 2,1,1 --entry watched %s
// RUN: sdc %s -target c -entry computeMain -o - | FileCheck %s

//TEST_INPUT: set totals = out ubuffer(data=[0], count=302, stride=4)
RWStructuredBuffer<float> totals;
groupshared float shared[40];

void add(uint first, uint count, float term)
{
    [ForceUnroll]
    for (uint k = 0; k < count; k++)
        InterlockedAdd(totals[first + k], term + k);
}

// CHECK-LABEL: void computeMain_0(
// CHECK-DAG:   sd_scatter_add3_by3({{.*}}context->sums)
// CHECK-DAG:   sd_scatter_add4_anywhere({{.*}}context->sums)
// CHECK-DAG:   sd_scatter_add2_by0({{.*}}context->sums)
[numthreads(16, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID)
{
    add(3 * id + 1, 3, id);
    if (id % 3 != 1)
    {
        add(id * id % 37, 4, 1);
        add(250, 2, id % 2);
    }
    if (id > 0)
        add(id - 1, 1, 2);
    if (id < 9)
        add(id * id + 236, 4, 5); // partly past the end
}

// A thread sees its own sums at once, and those of its group after a barrier.
[numthreads(32, 1, 1)]
void watched(uint id : SV_DispatchThreadID, uint index : SV_GroupIndex, uint group : SV_GroupID)
{
    shared[index] = 0;
    GroupMemoryBarrierWithGroupSync();
    for (uint round = 0; round < 3; round++)
    {
        add(8 * group + index % 4, 2, index);
        InterlockedAdd(shared[index], 1.0);
        InterlockedAdd(shared[index * index % 32], 2.0);
        AllMemoryBarrierWithGroupSync();
        totals[100 + id] += totals[8 * group + index % 5] + shared[31 - index];
        AllMemoryBarrierWithGroupSync();
    }
    add(200 + id, 1, 7);
    totals[200 + id] *= 2;
}
