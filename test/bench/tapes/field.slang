// A neural image: a pyramid of feature grids, read bilinearly, feeds a 32-64-64-3 perceptron.
static const int LEVELS = 8; // level l has (COARSEST << l)^2 texels of four features
static const int COARSEST = 8;
static const int INPUTS = 4 * LEVELS;
static const int HIDDEN = 64;
static const int OUTPUTS = 3;

// Each layer is its matrix, row by row, and then its biases.
static const int LAYER1 = 0;
static const int LAYER2 = LAYER1 + HIDDEN * (INPUTS + 1);
static const int LAYER3 = LAYER2 + HIDDEN * (HIDDEN + 1);

StructuredBuffer<float4> grid;
StructuredBuffer<float> weights;
StructuredBuffer<float2> uv;
StructuredBuffer<float3> target;
RWStructuredBuffer<float> loss;

float[INPUTS] encode(float2 position)
{
    float features[INPUTS];
    int first = 0;
    for (int level = 0; level < LEVELS; level++)
    {
        int side = COARSEST << level;
        float2 p = position * float(side - 1);
        int2 cell = int2(p);
        float2 f = p - float2(cell);
        int i = first + cell.y * side + cell.x;
        float4 value = lerp(lerp(grid[i], grid[i + 1], f.x),
                            lerp(grid[i + side], grid[i + side + 1], f.x), f.y);
        for (int k = 0; k < 4; k++)
            features[4 * level + k] = value[k];
        first += side * side;
    }
    return features;
}

float[M] dense<let N : int, let M : int>(int layer, float x[N], bool activate)
{
    float y[M];
    for (int o = 0; o < M; o++)
    {
        float sum = weights[layer + M * N + o];
        for (int i = 0; i < N; i++)
            sum += weights[layer + o * N + i] * x[i];
        y[o] = activate ? max(sum, 0.0) : sum;
    }
    return y;
}

float3 predict(float2 position)
{
    let h1 = dense<INPUTS, HIDDEN>(LAYER1, encode(position), true);
    let h2 = dense<HIDDEN, HIDDEN>(LAYER2, h1, true);
    let y = dense<HIDDEN, OUTPUTS>(LAYER3, h2, false);
    return float3(y[0], y[1], y[2]);
}

[shader("compute")]
[numthreads(128, 1, 1)]
void score(uint3 id : SV_DispatchThreadID)
{
    float3 error = predict(uv[id.x]) - target[id.x];
    float sum = WaveActiveSum(dot(error, error));
    if (WaveIsFirstLane())
        InterlockedAdd(loss[0], sum);
}
