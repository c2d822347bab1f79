// A million steps differentiate within the interpreter's limits: by its own history, and by replay from checkpoints.
// RUN: sd-run %s --set steps=1000000 | FileCheck %s
// RUN: sd-run %s --set steps=1000000 -O | FileCheck %s
// CHECK: forward [[SLOPE:0\.[0-9]+]], reverse [[SLOPE]]

uniform int steps;

[Differentiable]
double decay(double x, int count)
{
    for (int i = 0; i < count; i++)
        x -= 1e-6 * x * x;
    return x;
}

[numthreads(1, 1, 1)]
void computeMain()
{
    var x = diffPair(1.0l);
    bwd_diff(decay)(x, steps, 1.0l);
    printf("forward %.8f, reverse %.8f\n", fwd_diff(decay)(diffPair(1.0l, 1.0l), steps).d, x.d);
}
