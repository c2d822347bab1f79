// The kernels that measure.py times. with_warp.py has the same ones.
[shader("compute")]
[numthreads(64, 1, 1)]
void saxpy(uint3 id: SV_DispatchThreadID, uniform float a, uniform StructuredBuffer<float> x,
           uniform RWStructuredBuffer<float> y)
{
    y[id.x] += a * x[id.x];
}

[shader("compute")]
[numthreads(64, 1, 1)]
void pull(uint3 id: SV_DispatchThreadID, uniform StructuredBuffer<float3> x, uniform StructuredBuffer<int2> ends,
          uniform float rest, uniform RWStructuredBuffer<float3> force)
{
    float3 total = 0;
    for (int k = 0; k < 4; k++)
    {
        int2 spring = ends[id.x * 4 + k];
        float3 d = x[spring.y] - x[spring.x];
        float stretched = length(d) + 1e-6;
        total += d / stretched * tanh(stretched - rest);
    }
    force[id.x] = total;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void advance(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<float3> x, uniform RWStructuredBuffer<float3> v,
             uniform StructuredBuffer<float3> force, uniform float dt)
{
    v[id.x] = v[id.x] * exp(-dt) + force[id.x] * dt;
    x[id.x] += v[id.x] * dt;
}
