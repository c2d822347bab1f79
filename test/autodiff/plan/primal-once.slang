// A function that is called beside its reverse derivative runs once. Each kernel says how many loops that leaves, and
// gives the same numbers as it does unpaired.
// RUN: check() { sdc %s -entry $1 --stop-after opt --check-each > %t.sdir && grep -c ' loop ' %t.sdir | grep -x $2 && \
// RUN:   sd-run %t.sdir -e $1 | diff - <(sd-run %s -e $1); }
// RUN: check callFirst 2
// RUN: check derivativeFirst 2
// RUN: check outputs 2
// RUN: check otherArguments 3
// RUN: check memoryChanges 3
// RUN: check memoryStays 2
// RUN: check substituted 3
// RUN: check derivativeMayNotRun 3
// RUN: sd-run -O2 %s -e callFirst | FileCheck %s
// CHECK: 3.375000
// CHECK-NEXT: 45.562500
//TEST_INPUT: set results = out ubuffer(data=[1.5 3.0 0.5 0.0], stride=4)
RWStructuredBuffer<float> results;

[Differentiable] float power(float x, int n)
{
    float y = 1;
    for (int i = 0; i < 20 && i < n; i++) y *= x;
    return y;
}

[numthreads(1, 1, 1)] void callFirst()
{
    float x = results[0];
    int n = int(results[1]);
    float y = power(x, n);
    results[0] = y;
    var pair = diffPair(x);
    bwd_diff(power)(pair, n, 2 * y);
    results[1] = pair.d;
}

[numthreads(1, 1, 1)] void derivativeFirst()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    bwd_diff(power)(pair, n, 1);
    results[1] = pair.d;
    if (pair.d > 0) results[0] = power(pair.p, n);
}

[Differentiable] float[2] both(float x, int n, out float last)
{
    float y[2] = { 1, 2 };
    last = 0;
    for (int i = 0; i < 20 && i < n; i++) { last = y[0]; y[i % 2] *= x; }
    return y;
}

[numthreads(1, 1, 1)] void outputs()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    float last;
    float y[2] = both(pair.p, n, last);
    bwd_diff(both)(pair, n, last, { y[1], y[0] });
    results[0] = y[0] + y[1];
    results[1] = last;
    results[2] = pair.d;
}

[numthreads(1, 1, 1)] void otherArguments()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    results[0] = power(pair.p, n + 1);
    bwd_diff(power)(pair, n, 1);
    results[1] = pair.d;
}

[Differentiable] float scaled(float x, int n)
{
    float y = 1;
    for (int i = 0; i < 20 && i < n; i++) y *= x * results[2];
    return y;
}

[numthreads(1, 1, 1)] void memoryChanges()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    results[2] = scaled(pair.p, n);
    bwd_diff(scaled)(pair, n, 1);
    results[1] = pair.d;
}

[numthreads(1, 1, 1)] void memoryStays()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    float y = scaled(pair.p, n);
    bwd_diff(scaled)(pair, n, y);
    results[2] = y;
    results[1] = pair.d;
}

[Differentiable] float smooth(float x) { return 2 * x; }
[PrimalSubstitute(smooth)] float rough(float x) { return floor(x); }

[Differentiable] float roughPower(float x, int n)
{
    float y = 1;
    for (int i = 0; i < 20 && i < n; i++) y *= rough(x);
    return y;
}

[numthreads(1, 1, 1)] void substituted()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    results[0] = roughPower(pair.p, n);
    bwd_diff(roughPower)(pair, n, 1);
    results[1] = pair.d;
}

[numthreads(1, 1, 1)] void derivativeMayNotRun()
{
    var pair = diffPair(results[0]);
    int n = int(results[1]);
    results[0] = power(pair.p, n);
    if (n > 2) bwd_diff(power)(pair, n, 1);
    results[1] = pair.d;
}
