// Offsets, layouts and orders of matrices that the source declares. Each buffer holds the numbers of its words.
// RUN: sd-run %s | FileCheck %s --match-full-lines
// RUN: %S/../source/Inputs/on-dialects.sh %s

//TEST_INPUT: set placed = cbuffer(data=[0 1 2 3 4 5 6 7 8 9 10 11])
//TEST_INPUT: set Packed = cbuffer(data=[0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15])
//TEST_INPUT: set Tight = cbuffer(data=[0 1 2 3])
//TEST_INPUT: set spaced = ubuffer(data=[0 1 2 3 4 5 6 7])
//TEST_INPUT: set holder = { ubuffer(data=[0 1 2 3 4 5]), ubuffer(data=[0 1 2 3]) }
//TEST_INPUT: set byPragma = ubuffer(data=[0 1 2 3])
//TEST_INPUT: set camera = cbuffer(data=[0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15])
//TEST_INPUT: set pushed = cbuffer(data=[7])

struct Placed { int first; [[vk::offset(32)]] int2 origin; int last; [[vk::offset(8)]] int early; }
ConstantBuffer<Placed> placed;
cbuffer Packed {
    int2 high : packoffset(c1.z);
    int low : packoffset(c0.y);
    int list[2] : packoffset(c2);
}
layout(scalar) cbuffer Tight { int power; int3 colour; }
StructuredBuffer<int, Std140DataLayout> spaced;
struct Holder {
    StructuredBuffer<int3, ScalarDataLayout> triples;
    column_major StructuredBuffer<int2x2> matrices;
}
uniform Holder holder;
[[vk::push_constant]] int pushed;
typedef column_major int2x3 Columns;
typealias Renamed = Columns;
struct Camera { Renamed view; int focal; }
ConstantBuffer<Camera> camera;
#pragma pack_matrix(column_major)
StructuredBuffer<int2x2> byPragma;

//TEST_INPUT: set y = out ubuffer(data=[0], count=7, stride=4)
RWStructuredBuffer<int> y;

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() {
    // CHECK: 91002
    y[0] = placed.origin.y * 10000 + placed.last * 100 + placed.early;
    // CHECK-NEXT: 70112
    y[1] = high.y * 10000 + low * 100 + list[1];
    // CHECK-NEXT: 104
    y[2] = colour.x * 100 + spaced[1];
    // CHECK-NEXT: 3
    y[3] = holder.triples[1].x;
    // CHECK-NEXT: 2
    y[4] = byPragma[0][0][1];
    // CHECK-NEXT: 7
    y[5] = pushed;
    // CHECK-NEXT: 4
    y[6] = camera.view[0][1];
}
