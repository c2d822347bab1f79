// A `__target_switch` with no case for the target is an error where it is reached, not a no-op.
// RUN: sdc %s -target cuda -o %t.cu
// RUN: %status 1 sdc %s -target spirv -o %t.spv 2>&1 | FileCheck %s
// RUN: %status 1 sd-run %s 2>&1 | FileCheck %s --check-prefix=INTERP
//TEST_INPUT: set output = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<int> output;

// CHECK: :[[@LINE+2]]:{{[0-9]+}}: error: this __target_switch has no case for the target 'spirv'
// INTERP: :[[@LINE+1]]:{{[0-9]+}}: error:
int answer() { __target_switch { case cuda: return 42; } }

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() { output[0] = answer(); }
