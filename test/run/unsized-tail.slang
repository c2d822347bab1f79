// An array with no size at the end of a uniform, or of what a buffer or a pointer holds, has room under sd-run.
// RUN: sd-run --set 'list.items[3]=7' %s | FileCheck %s
//TEST_INPUT: set records = ubuffer(data=[5], stride=4)
//TEST_INPUT: set pointed = ubuffer(data=[30], stride=4)
//TEST_INPUT: set output = out ubuffer(data=[0], stride=4)
struct List { int count; int items[]; }
uniform List list;
StructuredBuffer<List> records;
uniform List *pointed;
RWStructuredBuffer<int> output;

[numthreads(1, 1, 1)]
void computeMain() { output[0] = list.items[3] + list.items[15] + records[0].count + pointed.count; }
// CHECK: {{^42$}}
