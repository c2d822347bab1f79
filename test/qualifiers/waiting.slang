// A loop that only waits for another thread has no effect of its own, and still stays.
// RUN: sd-opt %s | FileCheck %s
// CHECK: loop
// CHECK: load
// CHECK: next
globallycoherent RWStructuredBuffer<uint> flags;
RWStructuredBuffer<float> result;

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() {
    while (flags[0] == 0) {}
    result[0] = 1;
}
