// A matrix in a structured buffer has a gradient of its own.
// RUN: sd-gradcheck %s -e multiply --wrt weights,inputs | FileCheck %s
// CHECK: ok multiply

// A warp is asked whether it is whole, and has one matrix, only if that cannot be known.
// RUN: sdc %s -target cuda -entry whole -o - | FileCheck %s --check-prefix=KNOWN --implicit-check-not=__activemask
// RUN: sdc %s -target cuda -entry parted -o - | grep __ballot_sync
// RUN: sdc %s -target cuda -entry small -o - | grep __ballot_sync
// RUN: sdc %s -target cuda -entry various -o - | grep __all_sync
// KNOWN: mma.sync

// SPIR-V uses the extension only on request.
// RUN: sdc %s -target spirv -entry whole -capability spvCooperativeVectorNV -o - | grep -a SPV_NV_cooperative_vector
// RUN: sdc %s -target spirv -entry whole -o - | not grep -a SPV_NV_cooperative_vector
StructuredBuffer<float> weights, inputs;
RWStructuredBuffer<float> outputs;
ByteAddressBuffer halves;

[shader("compute")] [numthreads(1, 1, 1)]
void multiply() {
    let type = CoopVecComponentType.Float32;
    let y = coopVecMatMul<float, 2>(coopVecLoad<3>(inputs), type, weights, 0, type, CoopVecMatrixLayout.RowMajor, false, 12);
    outputs[0] = y[0] * y[1];
}

[ForceInline] void layer(uint thread, uint offset) {
    let type = CoopVecComponentType.Float16;
    let x = CoopVec<half, 16>(half(inputs[thread]));
    outputs[thread] = coopVecMatMul<half, 16>(x, type, halves, offset, type, CoopVecMatrixLayout.RowMajor, false, 32)[5];
}

[shader("compute")] [numthreads(64, 1, 1)]
void whole(uint thread : SV_DispatchThreadID, uint group : SV_GroupID) { layer(thread, 512 * group); }

[shader("compute")] [numthreads(64, 1, 1)]
void parted(uint thread : SV_DispatchThreadID) {
    if (inputs[thread] > 0)
        layer(thread, 0);
}

[shader("compute")] [numthreads(48, 1, 1)]
void small(uint thread : SV_DispatchThreadID) { layer(thread, 0); }

[shader("compute")] [numthreads(64, 1, 1)]
void various(uint thread : SV_DispatchThreadID) { layer(thread, 512 * thread); }
