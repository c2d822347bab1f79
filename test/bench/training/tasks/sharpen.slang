// An image and a 5 x 5 filter, learnt together.
// Shape: a short kernel in which every thread adds to every tap of the filter, and to the pixels around it.
StructuredBuffer<float> image;
StructuredBuffer<float> taps;
StructuredBuffer<float> target;
RWStructuredBuffer<float> dImage;
RWStructuredBuffer<float> dTaps;
RWStructuredBuffer<float> loss;

[BackwardDerivative(addToPixel)]
float loadPixel(int i)
{
    return image[i];
}

void addToPixel(int i, float d)
{
    InterlockedAdd(dImage[i], d);
}

[BackwardDerivative(addToTap)]
float loadTap(int i)
{
    return taps[i];
}

void addToTap(int i, float d)
{
    InterlockedAdd(dTaps[i], d);
}

[Differentiable]
float filtered(int side, int i)
{
    int x = i % side, y = i / side;
    float sum = 0.0;
    [MaxIters(5)]
    for (int dy = -2; dy <= 2; dy++)
    {
        [MaxIters(5)]
        for (int dx = -2; dx <= 2; dx++)
            if (x + dx >= 0 && x + dx < side && y + dy >= 0 && y + dy < side)
                sum += loadTap((dy + 2) * 5 + dx + 2) * loadPixel(i + dy * side + dx);
    }
    return tanh(sum);
}

[shader("compute")]
[numthreads(128, 1, 1)]
void train(uint3 id : SV_DispatchThreadID, uniform int side)
{
    float error = filtered(side, int(id.x)) - target[id.x];
    bwd_diff(filtered)(side, int(id.x), 2.0 * error);
    InterlockedAdd(loss[0], error * error);
}
