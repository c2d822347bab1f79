// An epidemic model stepped 150 times by the Runge-Kutta rule, against reported cases; gradients of its rates.
// Shape: a long loop with a small state and a body of middling size.
static const int STEPS = 150;
static const int INPUTS = 6;

StructuredBuffer<float> inputs;
StructuredBuffer<float> data;
StructuredBuffer<float> dLoss;
RWStructuredBuffer<float> losses;
RWStructuredBuffer<float> dInputs;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint t, uint width, uint k) { return (t / 64 * width + k) * 64 + t % 64; }

[Differentiable]
float4 flow(float4 s, float4 rate)
{
    float infected = rate.x * s.x * s.z, incubated = rate.y * s.y, healed = 0.3 * rate.z * s.z;
    float waned = 0.05 * rate.w * s.w;
    return float4(waned - infected, infected - incubated, incubated - healed, healed - waned);
}

[Differentiable]
float loss(float x[INPUTS])
{
    float4 rate = float4(x[0], x[1], x[2], x[3]), s = float4(0.9, 0.1 * x[4], 0.1 * x[5], 0.0);
    float total = 0.0;
    [MaxIters(STEPS)]
    for (int n = 0; n < STEPS; n++)
    {
        float4 k1 = flow(s, rate), k2 = flow(s + 0.1 * k1, rate), k3 = flow(s + 0.1 * k2, rate);
        s += (0.2 / 6.0) * (k1 + 2.0 * (k2 + k3) + flow(s + 0.2 * k3, rate));
        total += (s.z - data[n]) * (s.z - data[n]);
    }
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
