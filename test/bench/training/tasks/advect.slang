// Particles drift through a field of velocities, read bilinearly, and should end at their targets.
// Shape: a loop in which each thread adds to texels that depend on its own path, in no order.
static const int FIELD = 256;
static const int DRIFTS = 16;

StructuredBuffer<float2> flow;
StructuredBuffer<float2> origins; // in texels; no particle reaches the edge
StructuredBuffer<float2> target;
RWStructuredBuffer<float> dFlow;
RWStructuredBuffer<float> loss;

[BackwardDerivative(addToFlow)]
float2 loadFlow(int i)
{
    return flow[i];
}

void addToFlow(int i, float2 d)
{
    InterlockedAdd(dFlow[2 * i], d.x);
    InterlockedAdd(dFlow[2 * i + 1], d.y);
}

[Differentiable]
float2 drift(no_diff float2 origin)
{
    float2 p = origin;
    [MaxIters(DRIFTS)]
    for (int step = 0; step < DRIFTS; step++)
    {
        int2 cell = int2(p);
        float2 f = p - float2(cell);
        int i = cell.y * FIELD + cell.x;
        p += lerp(lerp(loadFlow(i), loadFlow(i + 1), f.x), lerp(loadFlow(i + FIELD), loadFlow(i + FIELD + 1), f.x), f.y);
    }
    return p;
}

[shader("compute")]
[numthreads(128, 1, 1)]
void train(uint3 id : SV_DispatchThreadID)
{
    float2 error = drift(origins[id.x]) - target[id.x];
    bwd_diff(drift)(origins[id.x], 2.0 * error);
    InterlockedAdd(loss[0], dot(error, error));
}
