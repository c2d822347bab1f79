// How a gradient is fitted to its machine.
// RUN: sdc %s -entry stencil -target cuda --check-each --report -o %t.cu 2>&1 | FileCheck %s --check-prefix=GPU
// RUN: sdc %s -entry stencil -target c --report -o %t.c 2>&1 | FileCheck %s --check-prefix=CPU
// RUN: sdc %s -entry stencil -target c --print-pipeline | sh | cmp - %t.c
// RUN: sdc %s -entry nested --stop-after tape --check-each | grep -c ' loop ' | grep -x 3
// RUN: sdc %s -entry quotients --stop-after opt | FileCheck %s --check-prefix=CLOSE
// RUN: sdc %s -entry quotients -target cuda | grep -c '= sd_close_div(' | grep -x 1
// RUN: sdc %s -entry quotients -target cuda -fp-mode precise | not grep sd_close
// RUN: sd-gradcheck %s --set n=37 --func stepped
RWStructuredBuffer<float> values;

// A GPU stores the state of a counted loop once in a block of iterations, and a processor has the cache for all of it.
// GPU: it is in a block of iterations
// CPU-NOT: it is in a block of iterations
[Differentiable] float stepped(float x, int n)
{
    float4 v = x * float4(1, 2, 3, 4);
    for (int i = 0; i < n; i++) v += 0.001 * v.yzwx * (1 - v) * (v.zwxy - 0.5) * (v.wxyz + 0.5);
    return v.x;
}

[numthreads(1, 1, 1)] void stencil()
{
    var x = diffPair(values[0]);
    bwd_diff(stepped)(x, int(values[1]) % 64, 1);
    values[0] = x.d;
}

// The inner loop runs again once, for its tapes and both its results.
[Differentiable] float rounds(float x)
{
    float sum = 0;
    [loop] for (int i = 0; i < 100; i++)
    {
        float2 p = float2(x, i);
        [loop] for (int j = 0; j < 5; j++) p = p.yx * p * 0.01 + x;
        sum += p.x * p.y;
    }
    return sum;
}

[numthreads(1, 1, 1)] void nested()
{
    var x = diffPair(values[0]);
    bwd_diff(rounds)(x, 1);
    values[0] = x.d;
}

// Only the quotient that leads to nothing but slopes may be approximate.
// CLOSE-DAG: div 3.0, {{[^ ]*}} [approximate]
// CLOSE-DAG: div 5.0, {{[^ ]*}} !
// CLOSE-DAG: div 7.0, {{[^ ]*}} !
[Differentiable] float three(float x) { return sin(3 / x) + floor(5 / x) * x + acos(7 / x); }

[numthreads(1, 1, 1)] void quotients()
{
    var x = diffPair(values[0]);
    bwd_diff(three)(x, 1);
    values[0] = x.d;
}
