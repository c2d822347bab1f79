// A kernel's parameters take bindings and layouts as globals do.
// RUN: sdc %s -target spirv -o %t.spv -reflection-json %t.json
// RUN: jq -c '.entryPoints[0].parameters[] | [.name, .binding]' %t.json | FileCheck %s
// REQUIRES: jq

// CHECK: ["output",{"kind":"descriptorTableSlot","space":2,"index":5}]
// CHECK: ["block",{"kind":"subElementRegisterSpace","index":1}]
// CHECK: ["input",{"kind":"descriptorTableSlot","index":0}]
// CHECK: ["turn",{"kind":"uniform","offset":0,"size":32

struct Block { float scale; }

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID, [[vk::binding(5, 2)]] RWStructuredBuffer<float> output,
                 ParameterBlock<Block> block, StructuredBuffer<float> input, uniform row_major float2x3 turn) {
    output[id.x] = input[0] * block.scale + turn[0][1];
}
