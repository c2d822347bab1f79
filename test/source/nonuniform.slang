// Direct3D is told of each index among resources that may differ between threads, whether or not the source says so.
// RUN: sdc %s -target hlsl | FileCheck %s
StructuredBuffer<float> tables[4];
RWStructuredBuffer<float> y;

[shader("compute")] [numthreads(64, 1, 1)]
void computeMain(uint thread : SV_GroupThreadID, uint group : SV_GroupID) {
    // CHECK: tables_0[NonUniformResourceIndex(
    y[thread] = tables[thread & 3][0];
    // CHECK: tables_0[(int)group_id.x
    y[thread + 64] = tables[group][0];
}
