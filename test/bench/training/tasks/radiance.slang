// A 16-32-32-2 perceptron gives the density and the brightness at each sample of a ray.
// Shape: dense layers in plain loops, inside a loop that each ray leaves at a time of its own.
static const int WAVES = 16;
static const int WIDTH = 32;
static const int MOST_SAMPLES = 16;
static const int LAYER2 = WIDTH * (WAVES + 1);
static const int LAYER3 = LAYER2 + WIDTH * (WIDTH + 1);

StructuredBuffer<float> weights;
StructuredBuffer<float2> rays; // the phase of the first sample, and the step from one to the next
StructuredBuffer<int> samples; // on each ray
StructuredBuffer<float> target;
RWStructuredBuffer<float> dWeights;
RWStructuredBuffer<float> loss;

[PreferRecompute]
[BackwardDerivative(addToWeight)]
float loadWeight(int i)
{
    return weights[i];
}

void addToWeight(int i, float d)
{
    InterlockedAdd(dWeights[i], d);
}

[Differentiable]
float[M] dense<let N : int, let M : int>(int layer, float x[N])
{
    float y[M];
    [MaxIters(M)]
    for (int o = 0; o < M; o++)
    {
        float sum = loadWeight(layer + M * N + o);
        [MaxIters(N)]
        for (int i = 0; i < N; i++)
            sum += loadWeight(layer + o * N + i) * x[i];
        y[o] = tanh(sum);
    }
    return y;
}

[Differentiable]
float shade(no_diff float2 ray, int count)
{
    float brightness = 0.0, transmittance = 1.0;
    [MaxIters(MOST_SAMPLES)]
    for (int s = 0; s < count; s++)
    {
        float features[WAVES];
        [MaxIters(WAVES)]
        for (int k = 0; k < WAVES; k++)
            features[k] = sin(float(k + 1) * (ray.x + ray.y * float(s)));
        let y = dense<WIDTH, 2>(LAYER3, dense<WIDTH, WIDTH>(LAYER2, dense<WAVES, WIDTH>(0, features)));
        float alpha = 0.1 * (1.0 + y[0]);
        brightness += y[1] * alpha * transmittance;
        transmittance *= 1.0 - alpha;
    }
    return brightness;
}

[shader("compute")]
[numthreads(128, 1, 1)]
void train(uint3 id : SV_DispatchThreadID)
{
    float error = shade(rays[id.x], samples[id.x]) - target[id.x];
    bwd_diff(shade)(rays[id.x], samples[id.x], 2.0 * error);
    InterlockedAdd(loss[0], error * error);
}
