// An image and a 5 x 5 filter, learnt together.
// This form has no rule and no annotation: sd-grad differentiates the whole kernel.
StructuredBuffer<float> image;
StructuredBuffer<float> taps;
StructuredBuffer<float> target;
RWStructuredBuffer<float> loss;

float loadPixel(int i)
{
    return image[i];
}

float loadTap(int i)
{
    return taps[i];
}

float filtered(int side, int i)
{
    int x = i % side, y = i / side;
    float sum = 0.0;
    for (int dy = -2; dy <= 2; dy++)
    {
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
    InterlockedAdd(loss[0], error * error);
}
