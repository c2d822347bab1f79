// RUN: sd-run %s | FileCheck %s
// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.3 %t.spv
// RUN: spirv-dis %t.spv | FileCheck %s --check-prefix=SPIRV
// RUN: sdc %s -target wgsl -o - | grep '@workgroup_size(4, 1, 1)'
// RUN: %status 1 sdc %s -DWHOLE -target spirv -o %t.spv 2>&1 | grep "so it can only be indexed"
// REQUIRES: spirv-val
// SPIRV: OpExecutionModeId {{.*}} LocalSizeId [[WIDTH:%[0-9]+]]
// SPIRV: OpDecorate [[WIDTH]] SpecId 3
// SPIRV: [[COUNT:%[0-9]+]] = OpSpecConstantOp %uint IAdd
// SPIRV: OpTypeArray %uint [[COUNT]]
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "../core/Inputs/expect.slang"

[vk::constant_id(3)] const int WIDTH = 4;
static const int BOTH = 2 * WIDTH;
groupshared uint staged[BOTH + 1];

[numthreads(WIDTH, 1, 1)]
void computeMain(uint id : SV_DispatchThreadID) {
    staged[id] = id;
    uint own[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        own[i] = 10 * i;
    staged[id + WIDTH] = own[id];
    GroupMemoryBarrierWithGroupSync();
    EXPECT(staged[BOTH - 1 - id] == 10 * (3 - id));
#ifdef WHOLE
    EXPECT(staged.getCount() == 9);
#endif
}
