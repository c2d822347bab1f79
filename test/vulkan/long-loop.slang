// Lavapipe cuts long loops short, which must be an error rather than a wrong value.
// REQUIRES: vulkan
// RUN: sd-run --device vulkan %s --set steps=1000 | FileCheck %s --check-prefix=SHORT
// RUN: (sd-run --device vulkan %s --set steps=200000 || true) 2>&1 | FileCheck %s --check-prefix=LONG
// SHORT: {{^}}250{{$}}
// LONG:  {{^50000$|error: lavapipe stops a thread's loops}}
//TEST_INPUT: set result = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<int> result;

[numthreads(1, 1, 1)]
void computeMain(uniform int steps)
{
    int count = 0;
    for (int i = 0; i < steps; i++)
        count += (i & 3) == 1 ? 1 : 0;
    result[0] = count;
}
