// RUN: %status 1 sdc %s -target spirv -o %t.spv 2>&1 | FileCheck %s
// CHECK: error: this spirv_asm must give 'f32'; put its result in a variable of its own type
RWStructuredBuffer<float> output;

[numthreads(1, 1, 1)]
void computeMain(uint i : SV_GroupIndex) { output[0] = spirv_asm { result:$$uint = OpNot $i }; }
