// A float divided by a constant zero is what it is with a zero that the driver cannot see.
// RUN: %S/Inputs/on-devices.sh %s --set x=2,-3,0
// CHECK: scalars inf -inf -inf 1
// CHECK: vectors inf -1.5 -inf 1.0
// CHECK: remainder 1
StructuredBuffer<float> x;

[numthreads(1, 1, 1)]
void computeMain()
{
    printf("scalars %f %f %f %d\n", x[0] / 0.0, x[1] / 0.0, x[0] / -0.0, int(isnan(x[2] / 0.0)));
    float2 fixed = float2(x[0], x[1]) / float2(0, 2), mixed = float2(x[1], x[0]) / float2(0, x[0]);
    printf("vectors %f %.1f %f %.1f\n", fixed.x, fixed.y, mixed.x, mixed.y);
    printf("remainder %d\n", int(isnan(x[0] % 0.0)));
}
