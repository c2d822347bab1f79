// Lanes that load and store side by side, at a stride, or anywhere.
// RUN: bash %S/Inputs/agree.sh --groups 2,1,1 %s
// RUN: bash %S/Inputs/agree.sh --groups 3,2,1 --entry ragged %s
// RUN: sdc %s -target c -entry interleaved -o - | FileCheck %s

//TEST_INPUT: set records = ubuffer(data=[1.5 2.5 3.5 4 5.5 6.5 7.5 8 9.5 10.5 11.5 12], stride=16)
//TEST_INPUT: set bytes = ubuffer(data=[10 20 30 40 50 60 70 80], stride=4)
//TEST_INPUT: set totals = out ubuffer(data=[0], count=4, stride=4)
//TEST_INPUT: set sum = out ubuffer(data=[0], count=1, stride=4)
//TEST_INPUT: set output = out ubuffer(data=[0], count=640, stride=4)
struct Record
{
    float3 position;
    int tag;
}

struct Mixed
{
    double wide[40];
    bool flags[40];
    uint16_t narrow;
}

StructuredBuffer<Record> records;
ByteAddressBuffer bytes;
RWStructuredBuffer<Atomic<int>> totals;
RWStructuredBuffer<Atomic<float>> sum;
RWStructuredBuffer<float> output;

static const int2 TABLE[5] = { int2(1, 2), int2(3, 5), int2(8, 13), int2(21, 34), int2(55, 89) };

[numthreads(32, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID)
{
    uint t = id.x;
    Record record = records[t % 3];
    if (t > 0)
        output[t - 1] = record.position[t % 2] + record.tag;
    output[64 + 3 * t + 1] = bytes.Load(t % 8 * 4) + TABLE[t % 5].y;
    output[256 + (t * 7) % 64] = records[t / 16].position.z;

    Mixed mixed = {};
    mixed.narrow = uint16_t(t * 3000);
    for (uint i = 0; i < t % 40; i++)
    {
        mixed.wide[i] = 0.25 * i + t;
        mixed.flags[(i * 3) % 40] = i % 2 == 0;
    }
    Mixed copy = mixed;
    mixed.wide[5] = -1;
    output[320 + t] = float(copy.wide[t % 7] + mixed.wide[5]) + (copy.flags[t % 9] ? copy.narrow : 0);
    output[384 + t] = float((int64_t(t) << 33) / 3 % 1001) + countbits(t);

    totals[t % 4].add(t);
    if (t % 3 == 1)
        sum[0].add(0.5 * t);
}

// Groups of 6 threads fill no vector, so a vector takes threads from several.
[numthreads(3, 2, 1)]
void ragged(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID, uint index : SV_GroupIndex)
{
    output[id.y * 9 + id.x] = 100 * group.x + 10 * group.y + index;
}

// The index is provably consecutive across lanes, and the loop's counter is the same in all.
// CHECK-LABEL: void interleaved_0(
// CHECK-NOT: {{sd_(any|read|write|gather|scatter)\(}}
// CHECK: sd_store_i32(
// CHECK-NOT: {{sd_(any|read|write|gather|scatter)\(}}
[numthreads(64, 1, 1)]
void interleaved(uint3 id : SV_DispatchThreadID)
{
    for (uint k = 0; k < records[0].tag; k++)
        output[(id.x / 64 * 5 + k) * 64 + id.x % 64] += records[k].position.x;
}
