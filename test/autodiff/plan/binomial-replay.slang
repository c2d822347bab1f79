// With 2 KiB of state, four times the steps take well under six times the work, and give the same gradient as forward
// mode.
// REQUIRES: jq
// RUN: work() { sd-run %s --set steps=$1 --profile=json 2>&1 > %t.out | jq .total.operations; }
// RUN: few=$(work 200) && many=$(work 800) && test $((10 * many)) -lt $((50 * few))
// RUN: FileCheck %s < %t.out
// CHECK: 1.000000
//TEST_INPUT: set agrees = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<float> agrees;
uniform int steps;

[Differentiable] double diffuse(double k, int n)
{
    double u[256];
    for (int i = 0; i < 256; i++) u[i] = i % 7;
    for (int t = 0; t < n; t++)
    {
        double v[256];
        for (int i = 0; i < 256; i++) v[i] = u[i] + k * u[i] * (u[(i + 1) % 256] - u[i]);
        u = v;
    }
    return u[5];
}

[numthreads(1, 1, 1)] void computeMain()
{
    var k = diffPair(0.001l);
    bwd_diff(diffuse)(k, steps, 1);
    double expected = fwd_diff(diffuse)(diffPair(k.p, 1.0l), steps).d;
    agrees[0] = abs(k.d / expected - 1) < 1e-9 ? 1 : 0;
}
