// The cost of an entropic transport plan between two sets of six points, by 11 Sinkhorn rounds.
// Shape: an iteration that carries two short arrays past a fixed matrix, with a prime trip count.
static const int POINTS = 6;
static const int ROUNDS = 11;
static const int INPUTS = 4 * POINTS;

StructuredBuffer<float> inputs;
StructuredBuffer<float> dLoss;
RWStructuredBuffer<float> losses;
RWStructuredBuffer<float> dInputs;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint t, uint width, uint k) { return (t / 64 * width + k) * 64 + t % 64; }

[Differentiable]
float loss(float x[INPUTS])
{
    float kernel[POINTS][POINTS], u[POINTS], v[POINTS];
    [MaxIters(POINTS)]
    for (int i = 0; i < POINTS; i++)
    {
        v[i] = 1.0;
        u[i] = 1.0;
        [MaxIters(POINTS)]
        for (int j = 0; j < POINTS; j++)
        {
            float2 d = float2(x[4 * i] - x[4 * j + 2], x[4 * i + 1] - x[4 * j + 3]);
            kernel[i][j] = exp(-2.0 * dot(d, d));
        }
    }
    [MaxIters(ROUNDS)]
    for (int n = 0; n < ROUNDS; n++)
    {
        [MaxIters(POINTS)]
        for (int i = 0; i < POINTS; i++)
        {
            float sum = 0.0;
            [MaxIters(POINTS)]
            for (int j = 0; j < POINTS; j++)
                sum += kernel[i][j] * v[j];
            u[i] = 1.0 / sum;
        }
        [MaxIters(POINTS)]
        for (int j = 0; j < POINTS; j++)
        {
            float sum = 0.0;
            [MaxIters(POINTS)]
            for (int i = 0; i < POINTS; i++)
                sum += kernel[i][j] * u[i];
            v[j] = 1.0 / sum;
        }
    }
    float total = 0.0;
    [MaxIters(POINTS)]
    for (int i = 0; i < POINTS; i++)
        total += log(u[i]) + log(v[i]);
    return total;
}

float[INPUTS] loadInputs(uint t)
{
    float x[INPUTS];
    for (int i = 0; i < INPUTS; i++)
        x[i] = inputs[slot(t, INPUTS, i)];
    return x;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void forward(uint3 id : SV_DispatchThreadID)
{
    losses[id.x] = loss(loadInputs(id.x));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void backward(uint3 id : SV_DispatchThreadID)
{
    var x = diffPair(loadInputs(id.x));
    bwd_diff(loss)(x, dLoss[id.x]);
    for (int i = 0; i < INPUTS; i++)
        dInputs[slot(id.x, INPUTS, i)] = x.d[i];
}
