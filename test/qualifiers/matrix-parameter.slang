// RUN: not sdc %s -target cuda 2>&1 | FileCheck %s
// RUN: not sdc %s -target c 2>&1 | FileCheck %s
// CHECK: does not support 'column_major' in the kernel's parameter 'view'
// RUN: sdc %s -target spirv -o %t.spv
// RUN: sd-run %s --device cpu --set y=0 --set view=0,1,2,3,4,5 > %t.cpu
// RUN: sd-run %s --set y=0 --set view=0,1,2,3,4,5 | diff - %t.cpu

RWStructuredBuffer<float> y;

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain(uniform column_major float2x3 view) { y[0] = view[0][1]; }
