// A sheet of unit masses, each tied to its eight neighbours, that hangs from its first row.
// This form has no rule and no annotation: sd-grad differentiates the whole kernel.
static const float DT = 0.01;
static const float DAMPING = 0.995;
static const float3 GRAVITY = float3(0.0, 0.0, -1.0);

StructuredBuffer<float> stiffness;
StructuredBuffer<float3> target;
RWStructuredBuffer<float3> position; // the offset from rest, at every step
RWStructuredBuffer<float3> velocity; // at every step
RWStructuredBuffer<float> loss;

struct Particle
{
    float3 position;
    float3 velocity;
}

float3 loadPosition(int count, int step, int i)
{
    return position[step * count + i];
}

float3 loadVelocity(int count, int step, int i)
{
    return velocity[step * count + i];
}

float loadStiffness()
{
    return stiffness[0];
}

Particle advance(int side, int step, int i)
{
    int count = side * side, x = i % side, y = i / side;
    float3 here = loadPosition(count, step, i);
    float3 pull = float3(0.0);
    for (int n = 0; n < 9; n++)
    {
        int dx = n % 3 - 1, dy = n / 3 - 1;
        if (n != 4 && x + dx >= 0 && x + dx < side && y + dy >= 0 && y + dy < side)
        {
            float3 rest = float3(float(dx), float(dy), 0.0);
            float3 d = loadPosition(count, step, i + dy * side + dx) - here + rest;
            pull += d * (1.0 - length(rest) / length(d));
        }
    }
    float3 v = DAMPING * loadVelocity(count, step, i) + DT * (loadStiffness() * pull + GRAVITY);
    if (y == 0)
        v = float3(0.0);
    return { here + DT * v, v };
}

[shader("compute")]
[numthreads(128, 1, 1)]
void forward(uint3 id : SV_DispatchThreadID, uniform int side, uniform int step)
{
    Particle next = advance(side, step, int(id.x));
    position[(step + 1) * side * side + id.x] = next.position;
    velocity[(step + 1) * side * side + id.x] = next.velocity;
}

[shader("compute")]
[numthreads(128, 1, 1)]
void score(uint3 id : SV_DispatchThreadID, uniform int side, uniform int step)
{
    float3 error = position[step * side * side + id.x] - target[id.x];
    InterlockedAdd(loss[0], dot(error, error));
}
