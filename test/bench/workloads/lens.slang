// A ray through 12 spherical surfaces, each met by Newton's method; gradients of the ray and of the curvatures.
// Shape: a short loop with an inner loop that ends when it has converged.
static const int SURFACES = 12;
static const int INPUTS = 4 + SURFACES;

StructuredBuffer<float> inputs;
StructuredBuffer<float> dLoss;
RWStructuredBuffer<float> losses;
RWStructuredBuffer<float> dInputs;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint t, uint width, uint k) { return (t / 64 * width + k) * 64 + t % 64; }

[Differentiable]
float loss(float x[INPUTS])
{
    float3 p = float3(x[0], x[1], -1.0), d = normalize(float3(0.1 * x[2], 0.1 * x[3], 1.0));
    [MaxIters(SURFACES)]
    for (int s = 0; s < SURFACES; s++)
    {
        float curvature = 0.3 * x[4 + s], t = 0.0;
        float3 normal = float3(0.0, 0.0, 1.0);
        [MaxIters(8)]
        for (int n = 0; n < 8; n++)
        {
            float3 q = p + t * d;
            float root = sqrt(1.0 - curvature * curvature * dot(q.xy, q.xy));
            normal = float3(-curvature * q.xy / root, 1.0);
            float step = (curvature * dot(q.xy, q.xy) / (1.0 + root) - q.z) / dot(normal, d);
            t += step;
            if (abs(step) < 1e-4)
                break;
        }
        normal = normalize(normal);
        float ratio = s % 2 == 0 ? 1.0 / 1.5 : 1.5, cosine = dot(normal, d);
        p += t * d - float3(0.0, 0.0, 0.5);
        d = ratio * d + (sqrt(1.0 - ratio * ratio * (1.0 - cosine * cosine)) - ratio * cosine) * normal;
    }
    return dot(p.xy, p.xy);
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
