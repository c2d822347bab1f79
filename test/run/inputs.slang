// The spellings of TEST_INPUT, and what is printed for each type of buffer.
// RUN: sd-run %s | FileCheck %s --match-full-lines
// RUN: sd-run --hex %s | FileCheck %s --match-full-lines --check-prefix=HEX

struct Pair { float a; int b; }
struct Holder { int scale; StructuredBuffer<int> values; }

//TEST_INPUT:cbuffer(data=[1.5 0 0 0  2.0 3.0 4.0]):name settings
cbuffer settings { float gain; float3 offset; }
//TEST_INPUT: set holder = { 3, ubuffer(data=[0x10, -2], stride=4) };
uniform Holder holder;

//TEST_INPUT:ubuffer(data=[0 0 1e2], stride=4):out,name=floats
RWStructuredBuffer<float> floats;
// CHECK:      type: float
// CHECK-NEXT: 1.500000
// CHECK-NEXT: 4.000000
// CHECK-NEXT: 100.000000
// HEX:      3FC00000
// HEX-NEXT: 40800000

//TEST_INPUT: set ints = out ubuffer(data=[7], count=3, stride=4)
RWStructuredBuffer<int> ints;
// CHECK-NEXT: type: int32_t
// CHECK-NEXT: 7
// CHECK-NEXT: 48
// CHECK-NEXT: -6

//TEST_INPUT: ubuffer(count=1, stride=8):out, name=pairs
RWStructuredBuffer<Pair> pairs;
// CHECK-NEXT: 40000000
// CHECK-NEXT: FF

//TEST_INPUT: set small = out ubuffer(data=[0])
RWStructuredBuffer<int16_t> small;
// CHECK-NEXT: type: int16_t
// CHECK-NEXT: 0
// CHECK-NEXT: -3

[numthreads(1, 1, 1)]
void computeMain()
{
    floats[0] = gain;
    floats[1] = offset.z;
    ints[1] = holder.scale * holder.values[0];
    ints[2] = holder.scale * holder.values[1];
    pairs[0] = { offset.x, 255 };
    small[1] = int16_t(-3);
}
