// RUN: sd-parse %s | not sd-grad --wrt x 2>&1 | FileCheck %s
// CHECK: error: cannot differentiate a kernel where a specialisation constant sizes the group or an array
[SpecializationConstant] const int SIZE = 4;
StructuredBuffer<float> x;
RWStructuredBuffer<float> y;

[numthreads(SIZE, 1, 1)]
void computeMain(uint i : SV_DispatchThreadID) { y[i] = x[i] * x[i]; }
