// Particles drift through a field of velocities, read bilinearly, and should end at their targets.
// This form has no rule and no annotation: sd-grad differentiates the whole kernel.
static const int FIELD = 256;
static const int DRIFTS = 16;

StructuredBuffer<float2> flow;
StructuredBuffer<float2> origins; // in texels; no particle reaches the edge
StructuredBuffer<float2> target;
RWStructuredBuffer<float> loss;

float2 loadFlow(int i)
{
    return flow[i];
}

float2 drift(float2 origin)
{
    float2 p = origin;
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
    InterlockedAdd(loss[0], dot(error, error));
}
