// RUN: sd-lower %s | %golden %S/Inputs/loop.lower.sdir
// RUN: sd-lower %s | sd-bwd | sd-checkpoint | %golden %S/Inputs/loop.checkpoint.sdir
// RUN: sd-lower %s | sd-bwd | sd-opt | %golden %S/Inputs/loop.opt.sdir
// RUN: for stage in lower checkpoint opt; do sd-run %S/Inputs/loop.$stage.sdir | FileCheck %s || exit 1; done

// From 1.5, the third square is past 10: the slope of x^8 is 8 * 1.5^7.
// CHECK: 136.687500
[Differentiable]
float squareUntilLarge(float x)
{
    for (int i = 0; i < 100; i++)
    {
        if (x > 10.0)
            break;
        x *= x;
    }
    return x;
}

//TEST_INPUT: set values = out ubuffer(data=[1.5], stride=4)
RWStructuredBuffer<float> values;

[numthreads(1, 1, 1)]
void computeMain()
{
    var x = diffPair(values[0]);
    bwd_diff(squareUntilLarge)(x, 1.0);
    values[0] = x.d;
}
