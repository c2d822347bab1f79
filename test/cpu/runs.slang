// Floats that lie side by side in each lane are loaded and stored together, wherever the lanes are.
// RUN: bash %S/Inputs/agree.sh --groups 2,1,1 %s
// RUN: sd-opt %s | sd-opt -p vectorize | FileCheck %s

//TEST_INPUT: set points = ubuffer(data=[1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21], count=120, stride=4)
//TEST_INPUT: set colours = ubuffer(data=[0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5 8.5 9.5 10.5 11.5], count=160, stride=4)
//TEST_INPUT: set records = ubuffer(data=[1.0 2.0 3 4.0 5.0 6.0 7 8.0], stride=16)
//TEST_INPUT: set moved = out ubuffer(data=[0], count=120, stride=4)
//TEST_INPUT: set mixed = out ubuffer(data=[0], count=160, stride=4)
//TEST_INPUT: set flat = out ubuffer(data=[0], count=200, stride=4)
//TEST_INPUT: set counts = out ubuffer(data=[0], count=80, stride=4)
struct Record
{
    float a, b;
    int tag;
    float c;
}

StructuredBuffer<int3> points;
StructuredBuffer<float4> colours;
StructuredBuffer<Record> records;
RWStructuredBuffer<float3> moved;
RWStructuredBuffer<float4> mixed;
RWStructuredBuffer<float> flat;
RWStructuredBuffer<int> counts;

// CHECK-LABEL: func @computeMain()
// CHECK-DAG:   gather {{.*}} : array<4, f32xN>
// CHECK-DAG:   gather {{.*}} : array<3, f32xN>
// CHECK-DAG:   gather {{.*}} : array<2, f32xN>
// CHECK-DAG:   construct {{.*}} : array<3, f32xN>
[numthreads(20, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID)
{
    float4 far = colours[id * 7 % 3];
    Record record = records[id % 2];
    if (id % 5 != 0)
        mixed[39 - id] = far * record.a + record.b * record.tag + record.c;
    moved[id] = float3(points[id]) + float3(colours[id].x, 1, colours[id].z);
    flat[5 * id] = far.x;
    flat[5 * id + 1] = far.y;
    flat[5 * id + 2] = flat[5 * id] + flat[5 * id + 1];
    counts[2 * id + 1] = id;
}

// Lanes are neighbours here, and the first of them is before the buffer's start.
// RUN: bash %S/Inputs/agree.sh --groups 2,1,1 --entry neighbours %s
[numthreads(16, 1, 1)]
void neighbours(uint id : SV_DispatchThreadID)
{
    if (id > 0 && id % 7 != 0)
    {
        moved[id - 1] = colours[id - 1].yzw + points[id - 1].z;
        mixed[id].xy = colours[id + 1].zw;
        counts[2 * id] = points[id].y;
    }
}
