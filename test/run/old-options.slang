// Options that sd has no use for do not hide the name after them.
// RUN: sd-run %s | FileCheck %s
//TEST_INPUT:ubuffer(data=[1.5], stride=4):dxbinding(0),glbinding(0),name=given
//TEST_INPUT:ubuffer(data=[0], stride=4):dxbinding(1),out,name=copied
StructuredBuffer<float> given;
RWStructuredBuffer<float> copied;
[numthreads(1, 1, 1)] void computeMain() { copied[0] = given[0]; }
// CHECK: {{^}}1.500000
