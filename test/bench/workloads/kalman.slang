// The likelihood of 40 measurements under a Kalman filter with three states; gradients of its model.
// Shape: a time loop that carries a vector and a matrix, with divisions and a logarithm.
static const int STEPS = 40;
static const int INPUTS = 10;

StructuredBuffer<float> inputs;
StructuredBuffer<float> data;
StructuredBuffer<float> dLoss;
RWStructuredBuffer<float> losses;
RWStructuredBuffer<float> dInputs;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint t, uint width, uint k) { return (t / 64 * width + k) * 64 + t % 64; }

[Differentiable]
float loss(float x[INPUTS])
{
    float3x3 move = float3x3(x[0], 0.2 * x[1], 0.0, 0.0, x[2], 0.2 * x[3], 0.0, 0.0, x[4]);
    float3x3 noise = float3x3(x[5], 0.0, 0.0, 0.0, x[6], 0.0, 0.0, 0.0, x[7]) * 0.1;
    float3 sense = float3(1.0, x[8], 0.1), mean = float3(0.0);
    float3x3 cover = float3x3(1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0);
    float total = 0.0;
    [MaxIters(STEPS)]
    for (int n = 0; n < STEPS; n++)
    {
        mean = mul(move, mean);
        cover = mul(mul(move, cover), transpose(move)) + noise;
        float3 seen = mul(cover, sense);
        float spread = dot(sense, seen) + x[9], miss = data[n] - dot(sense, mean);
        float3 gain = seen / spread;
        mean += gain * miss;
        cover += float3x3(-gain.x * seen, -gain.y * seen, -gain.z * seen);
        total += log(spread) + miss * miss / spread;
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
