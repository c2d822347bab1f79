// RUN: sd-run --zero-initialize %s | FileCheck %s
// RUN: sd-run --zero-initialize --device cpu %s | FileCheck %s
// RUN: sdc %s -zero-initialize -target spirv --print-pipeline | grep -e 'sd-parse --zero-initialize'
//TEST_INPUT: set output = out ubuffer(data=[0 0], stride=4)
RWStructuredBuffer<int> output;

[numthreads(1, 1, 1)]
void computeMain()
{
    [loop] for (int round = 0; round < 2; round++) {
        int cells[200];
        cells[output[1] + 5] += 3;
        output[0] += cells[output[1] + 5];
    }
}
// CHECK: {{^6$}}
