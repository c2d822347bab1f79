// RUN: sdc %s -entry scale -specialize int -specialize 3 -target hlsl -profile cs_5_0 | FileCheck %s --check-prefix ELEVEN
// ELEVEN-NOT: {{space|ConstantBuffer}}
// ELEVEN: cbuffer {{.*}} : register(b0) {
// ELEVEN-NOT: {{space|ConstantBuffer}}
// ELEVEN: * 3

// RUN: sdc %s -entry scale -specialize int -specialize 3 -target hlsl -profile cs_5_1 | FileCheck %s --check-prefix TWELVE
// TWELVE-DAG: ConstantBuffer<{{.*}} : register(b0, space1)
// TWELVE-DAG: StructuredBuffer<float> {{.*}} : register(t0, space1)

// RUN: not sdc %s -entry sum -target hlsl -profile cs_5_0 2>&1 | FileCheck %s --check-prefix WAVE
// WAVE: a wave operation needs a later shader model than 5.0
// RUN: not sdc %s -specialize int -entry scale -target hlsl 2>&1 | FileCheck %s --check-prefix ORDER
// ORDER: -specialize must follow the -entry that it is for

struct Block { float factor; StructuredBuffer<float> values; }
ParameterBlock<Block> block;
RWStructuredBuffer<float> results;

[numthreads(1, 1, 1)]
void scale<T : __BuiltinIntegerType, int N>() { results[sizeof(T)] = (block.factor + block.values[0]) * N; }

[numthreads(32, 1, 1)]
void sum(uint i : SV_GroupIndex) { results[i] = WaveActiveSum(results[i]); }
