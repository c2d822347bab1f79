// Five bodies under softened gravity for 30 steps; gradients of their first positions and velocities.
// Shape: a time loop over a triangular nest that updates arrays of vectors in place.
static const int BODIES = 5;
static const int STEPS = 30;
static const int INPUTS = 6 * BODIES;

StructuredBuffer<float> inputs;
StructuredBuffer<float> dLoss;
RWStructuredBuffer<float> losses;
RWStructuredBuffer<float> dInputs;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint t, uint width, uint k) { return (t / 64 * width + k) * 64 + t % 64; }

[Differentiable]
float loss(float x[INPUTS])
{
    float3 p[BODIES], v[BODIES];
    [MaxIters(BODIES)]
    for (int i = 0; i < BODIES; i++)
    {
        p[i] = float3(x[6 * i], x[6 * i + 1], x[6 * i + 2]);
        v[i] = float3(x[6 * i + 3], x[6 * i + 4], x[6 * i + 5]);
    }
    [MaxIters(STEPS)]
    for (int n = 0; n < STEPS; n++)
    {
        [MaxIters(BODIES)]
        for (int i = 0; i < BODIES; i++)
        {
            [MaxIters(BODIES)]
            for (int j = i + 1; j < BODIES; j++)
            {
                float3 d = p[j] - p[i];
                float inverse = rsqrt(dot(d, d) + 0.3);
                float3 kick = d * (0.01 * inverse * inverse * inverse);
                v[i] += kick;
                v[j] -= kick;
            }
        }
        [MaxIters(BODIES)]
        for (int i = 0; i < BODIES; i++)
            p[i] += 0.01 * v[i];
    }
    float total = 0.0;
    [MaxIters(BODIES)]
    for (int i = 0; i < BODIES; i++)
        total += dot(p[i], p[i]);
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
