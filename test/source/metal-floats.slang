// Metal keeps infinities and NaNs only when it is asked to, and has no atomic<float> in threadgroup memory.
// RUN: %S/Inputs/on-dialects.sh %s
// RUN: sdc %s -target metal | FileCheck %s --implicit-check-not="threadgroup atomic<float>"
// CHECK: #pragma METAL fp math_mode(safe)
// CHECK: precise::tanh(

//TEST_INPUT: set y = out ubuffer(data=[100.0], stride=4)
RWStructuredBuffer<float> y;
groupshared Atomic<float> total;

[shader("compute")] [numthreads(8, 1, 1)]
void computeMain(uint id : SV_GroupThreadID) {
    if (id == 0)
        total.store(0);
    GroupMemoryBarrierWithGroupSync();
    total.add(tanh(y[0]) * id);
    GroupMemoryBarrierWithGroupSync();
    if (id == 0)
        y[0] = total.load();
}
