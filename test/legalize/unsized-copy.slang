// An array with no size can be indexed where it lies, but a copy of it has no elements.
// RUN: sdc %s -target c -entry inPlace -o %t.c
// RUN: %status 1 sdc %s -target c -entry copied -o %t.c 2>&1 | FileCheck %s
// RUN: %status 1 sdc %s -target cuda -entry copied -o %t.cu 2>&1 | FileCheck %s
struct List { uint count; float items[]; }
uniform List list;
RWStructuredBuffer<float> output;

// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: this indexes a copy of an array that has no size
[noinline] float second(List copy) { return copy.items[1]; }

[shader("compute")] [numthreads(16, 1, 1)] void inPlace(uint i : SV_DispatchThreadID) { output[i] = list.items[i]; }
[shader("compute")] [numthreads(16, 1, 1)] void copied(uint i : SV_DispatchThreadID) { output[i] = second(list); }
