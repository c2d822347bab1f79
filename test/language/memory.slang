// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 7 checks
#include "Inputs/expect.h"

//TEST_INPUT: set counters = ubuffer(data=[10 0], stride=4)
//TEST_INPUT: set bytes = ubuffer(data=[1 2 3 4], stride=4)
//TEST_INPUT: set numbers = ubuffer(data=[1.0 2.0], stride=4)
struct Counter {
    Atomic<int> count;
    property int value { [constref] get { return count.load(); } }
}
struct Columns { column_major int2x2 m; }
struct Spaced { int a; float3 b; }

RWStructuredBuffer<Counter> counters;
RWByteAddressBuffer bytes;
RWStructuredBuffer<float> numbers;
groupshared int tile[4];

void addTo(__ref int target) { InterlockedAdd(target, 2); }
void fill(groupshared int cells[4]) { cells[2] = 9; }
float total(IArray<float> array) { return array[0] + array[1]; }
void setFirst<A : IRWArray<float>>(A array) { array[0] = 5; }

void checks() {
    counters[0].count += 2;
    counters[1].count = 4;
    EXPECT(counters[0].value + counters[1].value, 16);
    tile[1] = 1;
    addTo(tile[1 + zero]);
    fill(tile);
    let pointer = &tile[1];
    EXPECT(*pointer + pointer[1], 12);
    EXPECT(bytes.Load<int2x2>(0)[0][1], 2);
    EXPECT(bytes.Load<Columns>(0).m[0][1], 3);
    setFirst(numbers);
    EXPECT(total(numbers), 7);
    LayoutPtr<Spaced, Std430DataLayout> spaced = nullptr;
    EXPECT(uint64_t(&spaced[1 + zero].b), 48);
    Spaced* natural = nullptr;
    EXPECT(uint64_t(&natural[1 + zero].b), 20);
}
