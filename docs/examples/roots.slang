uniform float shift;
RWStructuredBuffer<float> values;

[numthreads(1, 1, 1)]
void computeMain(uint3 id : SV_DispatchThreadID)
{
    float shifted = values[id.x] - shift;
    values[id.x] = sqrt(shifted);
}
