// A million steps differentiate in fixed memory: y(t) = y0 exp(kt), whose slope by k at t = 1 is exp(k).
// RUN: sd-run --device cpu %s | FileCheck %s
// RUN: sd-parse %s | sd-bwd | sd-checkpoint --report -o /dev/null 2>&1 | FileCheck %s --check-prefix=PLAN
//TEST_INPUT: set steps = ubuffer(data=[1000000])
//TEST_INPUT: set output = out ubuffer(data=[0 0], stride=4)
StructuredBuffer<int> steps;
RWStructuredBuffer<double> output;

[Differentiable] double grow(double k, int n)
{
    double y = 1;
    // PLAN: million-steps.slang:[[@LINE+2]]:{{[0-9]+}}: stores 'y', 8 bytes an iteration: it is carried
    // PLAN: million-steps.slang:[[@LINE+1]]:{{[0-9]+}}: loop in 'grow.bwd': 8 bytes x 128 iterations = 1024 bytes; more iterations are replayed
    for (int i = 0; i < n; i++)
        y += k * y / n;
    return y;
}

[numthreads(1, 1, 1)]
void computeMain()
{
    var k = diffPair(1.0l);
    bwd_diff(grow)(k, steps[0], 1.0l);
    output[0] = k.d; // CHECK: 2.71827
}
