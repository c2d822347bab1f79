// A record's parts are read before any is written, and three floats go out in two atomics.
// RUN: sdc %s -target cuda --check-each | FileCheck %s
// RUN: sd-opt %s -p opt,sums -t cuda | sd-run --groups 1 | diff - <(sd-run %s)
// CHECK: = {{.*}}state{{.*}}[
// CHECK-NOT: state{{.*}}] =
// CHECK: = {{.*}}state{{.*}}[
// CHECK-NOT: state{{.*}}] =
// CHECK: = {{.*}}state{{.*}}[
// CHECK: state{{.*}}] =
// CHECK: sd_atomic_add_three(&
//TEST_INPUT: set state = out ubuffer(data=[1.0 2.0 3.0 4.0 5.0 6.0], stride=4)
//TEST_INPUT: set sums = out ubuffer(data=[0], count=6, stride=4)
RWStructuredBuffer<float> state, sums;

[numthreads(2, 1, 1)] void computeMain(uint i : SV_DispatchThreadID)
{
    float3 taken;
    for (int k = 0; k < 3; k++)
    {
        taken[k] = state[3 * i + k];
        state[3 * i + k] = k;
    }
    for (int k = 0; k < 3; k++)
        InterlockedAdd(sums[3 * i + k], taken[k]);
}
