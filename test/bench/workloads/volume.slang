// Marches a ray through a grid of densities and tints with trilinear filtering; gradients of the ray.
// Shape: loads at addresses that depend on the data, in a loop that ends once the ray is spent.
static const int SIDE = 16;
static const int MAX_SAMPLES = 40;
static const float STEP = 0.025;

StructuredBuffer<float> grid; // SIDE^3 x 2
StructuredBuffer<float> rays; // origin and direction
StructuredBuffer<float> dShade;
RWStructuredBuffer<float> shade;
RWStructuredBuffer<float> dRays;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint thread, uint width, uint field) { return (thread / 64 * width + field) * 64 + thread % 64; }

float3 loadTriple(uint t, uint first)
{
    return float3(rays[slot(t, 6, first)], rays[slot(t, 6, first + 1)], rays[slot(t, 6, first + 2)]);
}

float2 voxel(int3 cell)
{
    int3 wrapped = cell & (SIDE - 1);
    int index = (wrapped.z * SIDE + wrapped.y) * SIDE + wrapped.x;
    return float2(grid[2 * index], grid[2 * index + 1]);
}

// Smooth weights keep the gradient continuous from cell to cell.
[Differentiable]
float2 filtered(float3 point)
{
    float3 scaled = point * SIDE;
    float3 corner = no_diff floor(scaled);
    float3 f = scaled - corner;
    float3 w = f * f * (3.0 - 2.0 * f);
    float2 sum = float2(0.0);
    [ForceUnroll]
    for (int k = 0; k < 8; k++)
    {
        int3 side = int3(k & 1, k >> 1 & 1, k >> 2);
        float weight = (side.x == 1 ? w.x : 1.0 - w.x) * (side.y == 1 ? w.y : 1.0 - w.y) * (side.z == 1 ? w.z : 1.0 - w.z);
        sum += weight * no_diff voxel(int3(corner) + side);
    }
    return sum;
}

[Differentiable]
float march(float3 origin, float3 direction)
{
    float3 stride = STEP * normalize(direction);
    float light = 0.0;
    float remaining = 1.0;
    [MaxIters(MAX_SAMPLES)]
    for (int i = 0; i < MAX_SAMPLES; i++)
    {
        float2 medium = filtered(origin + float(i) * stride);
        float passed = exp(-20.0 * STEP * medium.x);
        light += remaining * (1.0 - passed) * medium.y;
        remaining *= passed;
        if (remaining < 1e-3)
            break;
    }
    return light;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void forward(uint3 id : SV_DispatchThreadID)
{
    shade[id.x] = march(loadTriple(id.x, 0), loadTriple(id.x, 3));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void backward(uint3 id : SV_DispatchThreadID)
{
    var origin = diffPair(loadTriple(id.x, 0));
    var direction = diffPair(loadTriple(id.x, 3));
    bwd_diff(march)(origin, direction, dShade[id.x]);
    [ForceUnroll]
    for (int k = 0; k < 3; k++)
    {
        dRays[slot(id.x, 6, k)] = origin.d[k];
        dRays[slot(id.x, 6, 3 + k)] = direction.d[k];
    }
}
