// What reflection says of kernels: where their parameters are, their system values, and which globals they use.
// RUN: sd-emit-spirv --validate -S %s --reflection-json %t.json | FileCheck %s
// RUN: jq -c '.entryPoints[] | .parameters[] | [.name, .semanticName, .binding, [.type.fields[]?.semanticName]]' \
// RUN:   %t.json | FileCheck %s --check-prefix=PARAMS
// RUN: jq -c '.entryPoints[] | [.bindings[].binding.used]' %t.json | FileCheck %s --check-prefix=USED
// REQUIRES: jq

struct Block { float scale; }
struct Position { uint3 group : SV_GroupID; int index : SV_GroupIndex; }

RWStructuredBuffer<float> output;
[[vk::binding(2)]] StructuredBuffer<float> table;
// USED:      [1,1]
// USED-NEXT: [1,0]
float look_up(uint i) { return table[i]; }

// With no explicit binding, a kernel's resources take one run of bindings, and are counted from its start.
[numthreads(1, 1, 1)]
void together(StructuredBuffer<float> a, uint2 id : SV_DispatchThreadID, StructuredBuffer<float> b)
{
    output[id.x] = a[0] + b[0] + look_up(id.y);
}
// CHECK-DAG: OpDecorate %a Binding 3
// CHECK-DAG: OpDecorate %b Binding 4
// PARAMS:      ["a",null,{"kind":"descriptorTableSlot","index":0},[]]
// PARAMS-NEXT: ["id","SV_DISPATCHTHREADID",null,[]]
// PARAMS-NEXT: ["b",null,{"kind":"descriptorTableSlot","index":1},[]]

// With one, each takes the lowest that is free, and reflection gives that.
[numthreads(1, 1, 1)]
void scattered([[vk::binding(5, 1)]] StructuredBuffer<float> pinned, ParameterBlock<Block> block,
               StructuredBuffer<float> c, Position at)
{
    output[at.index] = pinned[0] * block.scale + c[at.group.x];
}
// CHECK-DAG: OpDecorate %block DescriptorSet 2
// CHECK-DAG: OpDecorate %c Binding 1
// PARAMS-NEXT: ["pinned",null,{"kind":"descriptorTableSlot","space":1,"index":5},[]]
// PARAMS-NEXT: ["block",null,{"kind":"subElementRegisterSpace","index":2},[]]
// PARAMS-NEXT: ["c",null,{"kind":"descriptorTableSlot","index":1},[]]
// PARAMS-NEXT: ["at",null,null,["SV_GROUPID","SV_GROUPINDEX"]]
