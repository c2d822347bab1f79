// Front-to-back blending of 2D Gaussians from a sorted list for each 16 x 16 tile.
static const int TILE = 16;
static const float MIN_ALPHA = 1.0 / 255.0;
static const float MAX_ALPHA = 0.99;
static const float MIN_TRANSMITTANCE = 1e-4;

StructuredBuffer<float2> means;
StructuredBuffer<float3> conics;
StructuredBuffer<float3> colors;
StructuredBuffer<float> opacities;
StructuredBuffer<int> starts; // where each tile's list begins, and where the last one ends
StructuredBuffer<int> lists;
StructuredBuffer<float3> target; // tile by tile
RWStructuredBuffer<float> loss;

struct Gaussian
{
    float2 mean;
    float3 conic;
    float3 color;
    float opacity;
}

Gaussian loadGaussian(int i)
{
    return { means[i], conics[i], colors[i], opacities[i] };
}

float3 blend(int begin, int count, float2 pixel)
{
    float3 color = float3(0.0);
    float transmittance = 1.0;
    for (int i = 0; i < count; i++)
    {
        Gaussian g = loadGaussian(lists[begin + i]);
        float2 d = pixel - g.mean;
        float power = 0.5 * (g.conic.x * d.x * d.x + g.conic.z * d.y * d.y) + g.conic.y * d.x * d.y;
        float alpha = min(MAX_ALPHA, g.opacity * exp(-power));
        if (alpha < MIN_ALPHA)
            continue;
        color += g.color * (alpha * transmittance);
        transmittance *= 1.0 - alpha;
        if (transmittance < MIN_TRANSMITTANCE)
            break;
    }
    return color;
}

[shader("compute")]
[numthreads(TILE * TILE, 1, 1)]
void score(uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID, uniform int tilesAcross)
{
    int tile = int(group.x), t = int(thread.x), begin = starts[tile], count = starts[tile + 1] - begin;
    float2 pixel = float2(int2(tile % tilesAcross, tile / tilesAcross) * TILE + int2(t % TILE, t / TILE)) + 0.5;
    float3 error = blend(begin, count, pixel) - target[tile * TILE * TILE + t];
    float sum = WaveActiveSum(dot(error, error));
    if (WaveIsFirstLane())
        InterlockedAdd(loss[0], sum);
}
