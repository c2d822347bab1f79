// Several kernels keep their names, and each has its own push constants and group size.
// RUN: sd-emit-spirv --validate -S %s | FileCheck %s
// CHECK:     OpEntryPoint GLCompute %first "first"
// CHECK-NOT: %entryPointParams_1
// CHECK:     OpEntryPoint GLCompute %second "second" {{.*}}%entryPointParams_1
// CHECK:     OpExecutionMode %first LocalSize 4 1 1
// CHECK:     OpExecutionMode %second LocalSize 2 2 1
RWStructuredBuffer<float> result;

[noinline]
void put(uint index, float value) { result[index] = value * WorkgroupSize().x; }

[shader("compute")]
[numthreads(4, 1, 1)]
void first(uint index: SV_GroupIndex, uniform float a) { put(index, a); }

[shader("compute")]
[numthreads(2, 2, 1)]
void second(uint index: SV_GroupIndex, uniform float a, uniform float b) { put(index, a + b); }
