// RUN: sd-run %s | FileCheck %s
// CHECK: at 1.0, 2.5, -3.0 in 4, 5

[numthreads(1, 1, 1)]
void computeMain() { printf("at %.1v3f in %v2u\n", float3(1, 2.5, -3), uint2(4, 5)); }
