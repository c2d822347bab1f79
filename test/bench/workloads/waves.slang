// A string of 12 masses with a cubic spring between them, for 61 steps; gradients of its first shape.
// Shape: a time loop that carries two arrays and does little arithmetic, with a prime trip count.
static const int MASSES = 12;
static const int STEPS = 61;
static const int INPUTS = MASSES + 2;

StructuredBuffer<float> inputs;
StructuredBuffer<float> dLoss;
RWStructuredBuffer<float> losses;
RWStructuredBuffer<float> dInputs;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint t, uint width, uint k) { return (t / 64 * width + k) * 64 + t % 64; }

[Differentiable]
float loss(float x[INPUTS])
{
    float u[MASSES], v[MASSES];
    [MaxIters(MASSES)]
    for (int i = 0; i < MASSES; i++)
    {
        u[i] = x[i];
        v[i] = 0.0;
    }
    [MaxIters(STEPS)]
    for (int n = 0; n < STEPS; n++)
    {
        [MaxIters(MASSES)]
        for (int i = 0; i + 1 < MASSES; i++)
        {
            float stretch = u[i + 1] - u[i], pull = 0.1 * stretch * (x[MASSES] + x[MASSES + 1] * stretch * stretch);
            v[i] += pull;
            v[i + 1] -= pull;
        }
        [MaxIters(MASSES)]
        for (int i = 0; i < MASSES; i++)
            u[i] += 0.1 * v[i];
    }
    float total = 0.0;
    [MaxIters(MASSES)]
    for (int i = 0; i < MASSES; i++)
        total += u[i] * u[i] * float(i);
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
