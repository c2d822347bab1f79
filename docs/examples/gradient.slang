// x to the power n, by a loop with no bound. At x = 2 and n = 5 its slope is 5 * 2^4 = 80.
[Differentiable]
float power(float x, int n)
{
    float product = 1.0;
    for (int i = 0; i < n; i++)
        product *= x;
    return product;
}

//TEST_INPUT: set input = ubuffer(data=[2.0 5.0], stride=4)
StructuredBuffer<float> input;

[numthreads(1, 1, 1)]
void computeMain()
{
    var x = diffPair(input[0]);
    bwd_diff(power)(x, int(input[1]), 1.0);
    printf("slope at %g: %g\n", x.p, x.d);
}
