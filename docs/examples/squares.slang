StructuredBuffer<float> x;
RWStructuredBuffer<float> total;

[shader("compute")]
[numthreads(4, 1, 1)]
void addSquares(uint3 id: SV_DispatchThreadID)
{
    InterlockedAdd(total[0], x[id.x] * x[id.x]);
}
