// A sheet of unit masses, each tied to its eight neighbours, that hangs from its first row.
static const float DT = 0.01;
static const float DAMPING = 0.995;
static const float3 GRAVITY = float3(0.0, 0.0, -1.0);

StructuredBuffer<float> stiffness;
StructuredBuffer<float3> target;
StructuredBuffer<float3> position; // the offset from rest
RWStructuredBuffer<float3> nextPosition;
RWStructuredBuffer<float3> velocity;
RWStructuredBuffer<float> loss;

[shader("compute")]
[numthreads(128, 1, 1)]
void advance(uint3 id : SV_DispatchThreadID, uniform int side)
{
    int i = int(id.x), x = i % side, y = i / side;
    float3 pull = float3(0.0);
    for (int n = 0; n < 9; n++)
    {
        int dx = n % 3 - 1, dy = n / 3 - 1;
        if (n != 4 && x + dx >= 0 && x + dx < side && y + dy >= 0 && y + dy < side)
        {
            float3 rest = float3(float(dx), float(dy), 0.0);
            float3 d = position[i + dy * side + dx] - position[i] + rest;
            pull += d * (1.0 - length(rest) / length(d));
        }
    }
    float3 v = DAMPING * velocity[i] + DT * (stiffness[0] * pull + GRAVITY);
    if (y == 0)
        v = float3(0.0);
    velocity[i] = v;
    nextPosition[i] = position[i] + DT * v;
}

[shader("compute")]
[numthreads(128, 1, 1)]
void score(uint3 id : SV_DispatchThreadID)
{
    float3 error = position[id.x] - target[id.x];
    float sum = WaveActiveSum(dot(error, error));
    if (WaveIsFirstLane())
        InterlockedAdd(loss[0], sum);
}
