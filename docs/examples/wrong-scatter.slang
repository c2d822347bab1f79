// Fits a table to targets, with a hand-written rule that adds each load's gradient to a buffer.
StructuredBuffer<float> table, targets;
RWStructuredBuffer<float> dTable, loss;
static const uint SIZE = 64;

[BackwardDerivative(lookUpBackward)]
float lookUp(uint i) { return table[i % SIZE]; }

// The fault: the load wraps round, but the rule clamps.
void lookUpBackward(uint i, float d) { InterlockedAdd(dTable[min(i, SIZE - 1)], d); }

[BackwardDifferentiable]
float squaredError(uint i)
{
    float error = 0.5 * (lookUp(i) + lookUp(i + 1)) - no_diff targets[i];
    return error * error;
}

[numthreads(SIZE, 1, 1)]
void train(uint3 id : SV_DispatchThreadID)
{
    InterlockedAdd(loss[0], squaredError(id.x));
    bwd_diff(squaredError)(id.x, 1.0);
}
