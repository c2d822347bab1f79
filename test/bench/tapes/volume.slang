// Emission-absorption ray marching through a grid of colour and density, read trilinearly.
static const int SIDE = 128;
static const int STEPS = 128;

StructuredBuffer<float4> grid;
StructuredBuffer<float3> origins; // in voxels; every sample lies inside the grid
StructuredBuffer<float3> strides; // from one sample to the next
StructuredBuffer<float3> target;
RWStructuredBuffer<float> loss;

float4 bilinear(int i, float2 f)
{
    return lerp(lerp(grid[i], grid[i + 1], f.x),
                lerp(grid[i + SIDE], grid[i + SIDE + 1], f.x), f.y);
}

float4 trilinear(float3 p)
{
    int3 cell = int3(p);
    float3 f = p - float3(cell);
    int i = (cell.z * SIDE + cell.y) * SIDE + cell.x;
    return lerp(bilinear(i, f.xy), bilinear(i + SIDE * SIDE, f.xy), f.z);
}

float3 march(float3 origin, float3 stride)
{
    float3 color = float3(0.0);
    float transmittance = 1.0;
    float distance = length(stride);
    for (int i = 0; i < STEPS; i++)
    {
        float4 voxel = trilinear(origin + stride * float(i));
        float kept = exp(-voxel.w * distance);
        color += voxel.xyz * (transmittance * (1.0 - kept));
        transmittance *= kept;
    }
    return color;
}

[shader("compute")]
[numthreads(128, 1, 1)]
void score(uint3 id : SV_DispatchThreadID)
{
    float3 error = march(origins[id.x], strides[id.x]) - target[id.x];
    float sum = WaveActiveSum(dot(error, error));
    if (WaveIsFirstLane())
        InterlockedAdd(loss[0], sum);
}
