// Moves x half way to its cosine, again and again, and takes the slope of where it ends.
[Differentiable]
float mean(float a, float b)
{
    return (a + b) / 2.0;
}

[Differentiable]
float settle(float x, int steps)
{
    [MaxIters(64)]
    for (int i = 0; i < steps; i++)
        x = mean(x, cos(x * x));
    return x;
}

//TEST_INPUT: set slope = out ubuffer(data=[0], stride=4)
RWStructuredBuffer<float> slope;

//TEST_INPUT: set input = ubuffer(data=[0.25 2.0], stride=4)
StructuredBuffer<float> input;

[numthreads(1, 1, 1)]
void computeMain()
{
    var x = diffPair(input[0]);
    bwd_diff(settle)(x, int(input[1]), 1.0);
    slope[0] = x.d;
}
