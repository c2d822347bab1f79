// A loop that reads what it writes cannot be replayed: it needs a bound, and an overrun is loud.
// RUN: %status 1 sdc %s -DBOUND= -target spirv -o %t.spv 2>&1 | FileCheck %s --check-prefix=UNBOUNDED
// RUN: sd-run -O2 %s '-DBOUND=[MaxIters(3)]' | FileCheck %s --check-prefix=ENOUGH
// RUN: %status 1 sd-run -O2 %s '-DBOUND=[MaxIters(2)]' 2>&1 | FileCheck %s --check-prefix=TRAP
// Where the target cannot trap, every gradient is NaN.
// RUN: sd-parse %s '-DBOUND=[MaxIters(2)]' | sd-bwd | sd-tape | grep -v '^ *trap ' | sd-run | FileCheck %s --check-prefix=POISON
//TEST_INPUT: set state = ubuffer(data=[2.0 3.0])
//TEST_INPUT: set output = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<float> state;
RWStructuredBuffer<float> output;

[Differentiable] float scale(float x, int n)
{
    // UNBOUNDED: unreplayable.slang:[[@LINE+1]]:{{[0-9]+}}: error: this loop has no bound, and it cannot be replayed
    BOUND for (int i = 0; i < n; i++)
    {
        x *= no_diff state[0];
        state[0] += 1;
    }
    return x;
}

[numthreads(1, 1, 1)]
void computeMain()
{
    var x = diffPair(1.0);
    bwd_diff(scale)(x, int(state[1]), 1.0);
    output[0] = x.d;
}
// ENOUGH: 24.000000
// TRAP: error: {{.*}}ran past its bound of 2 iterations
// POISON: nan
