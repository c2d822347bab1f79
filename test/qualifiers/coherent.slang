// Memory that is coherent or volatile has the target's word for that, or else is accessed atomically.
// RUN: sd-run %s | FileCheck %s
// RUN: %S/../source/Inputs/on-dialects.sh %s
// RUN: sd-emit-spirv --validate -S %s | FileCheck %s --check-prefix=SPIRV
// RUN: sdc %s -target hlsl | FileCheck %s --check-prefix=HLSL
// RUN: sdc %s -target cuda | FileCheck %s --check-prefix=CUDA
// RUN: sdc %s -target wgsl | FileCheck %s --check-prefix=WGSL
// RUN: not sdc %s -DPOINTER -target cuda 2>&1 | FileCheck %s --check-prefix=POINTER
// RUN: not sdc %s -DTEXTURE -target wgsl 2>&1 | FileCheck %s --check-prefix=TEXTURE

//TEST_INPUT: set parts = ubuffer(data=[0], count=8, stride=4)
//TEST_INPUT: set state = { ubuffer(data=[5]) }
//TEST_INPUT: set plain = out ubuffer(data=[0], count=1, stride=4)
globallycoherent RWStructuredBuffer<float2> parts;
struct State { coherent RWStructuredBuffer<uint> flags; }
uniform State state;
RWStructuredBuffer<float> plain;
volatile groupshared float staged[4];

// SPIRV-DAG: OpDecorate %parts Coherent
// SPIRV-DAG: OpDecorate %state_flags Coherent
// SPIRV-DAG: OpLoad %float %{{.*}} Volatile
// HLSL: globallycoherent RWStructuredBuffer<float2> parts_0
// HLSL-NEXT: globallycoherent RWStructuredBuffer<uint> state_flags_0
// HLSL-NEXT: {{^}}RWStructuredBuffer<float> plain_0
// CUDA: atomicExch(&staged_0[
// CUDA: *(volatile float*)&SLANG_globalParams.parts_0.data[
// WGSL: state_flags_0: array<atomic<u32>>
// WGSL-NEXT: plain_0: array<f32>

float second(RWStructuredBuffer<float2> buffer, uint index) { return buffer[index].y; }

#ifdef POINTER
// POINTER: error: a pointer cannot be volatile or coherent
uniform volatile float *address;
#endif
#ifdef TEXTURE
globallycoherent RWTexture2D<float> image;
#endif

[shader("compute")] [numthreads(4, 1, 1)]
void computeMain(uint id : SV_GroupThreadID) {
    staged[id] = id;
    parts[id] = float2(0, 10 * id);
#ifdef TEXTURE
    // TEXTURE: error: the target 'wgsl' does not support coherent or volatile textures
    image[uint2(id, 0)] = 1;
#endif
    AllMemoryBarrierWithGroupSync();
    // CHECK: 28.000000
    if (id == 0)
        plain[0] = staged[3] + second(parts, 2) + state.flags[0];
}
