// RUN: %status 1 sdc %s -target spirv -o %t.spv 2>&1 | FileCheck %s
[shader("compute")] [numthreads(1, 1, 1)] void fill() {}
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: two kernels are named 'fill'
[shader("compute")] [numthreads(1, 1, 1)] void fill(uint thread : SV_GroupIndex) {}
