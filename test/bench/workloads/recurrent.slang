// A gated recurrent cell of 8 units with frozen weights, run over 24 inputs; gradients of the inputs.
// Shape: nested loops, of which the outer carries an array.
static const int UNITS = 8;
static const int LENGTH = 24;
static const int ROW = UNITS + 2; // a bias, the input's weight, then the state's

StructuredBuffer<float> weights; // 2 x UNITS x ROW
StructuredBuffer<float> signal;
StructuredBuffer<float> dSummary;
RWStructuredBuffer<float> summary;
RWStructuredBuffer<float> dSignal;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint thread, uint width, uint field) { return (thread / 64 * width + field) * 64 + thread % 64; }

float[LENGTH] loadSignal(uint t)
{
    float values[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        values[i] = signal[slot(t, LENGTH, i)];
    return values;
}

[Differentiable]
float drive(int row, float input, float state[UNITS])
{
    float total = weights[row * ROW] + weights[row * ROW + 1] * input;
    [ForceUnroll]
    for (int j = 0; j < UNITS; j++)
        total += weights[row * ROW + 2 + j] * state[j];
    return total;
}

[Differentiable]
float[UNITS] advance(float input, float state[UNITS])
{
    float updated[UNITS];
    [MaxIters(UNITS)]
    for (int u = 0; u < UNITS; u++)
    {
        float gate = 1.0 / (1.0 + exp(-drive(u, input, state)));
        updated[u] = lerp(state[u], tanh(drive(UNITS + u, input, state)), gate);
    }
    return updated;
}

[Differentiable]
float summarise(float inputs[LENGTH])
{
    float state[UNITS] = {};
    [MaxIters(LENGTH)]
    for (int i = 0; i < LENGTH; i++)
        state = advance(inputs[i], state);
    float energy = 0.0;
    [ForceUnroll]
    for (int u = 0; u < UNITS; u++)
        energy += state[u] * state[u];
    return energy;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void forward(uint3 id : SV_DispatchThreadID)
{
    summary[id.x] = summarise(loadSignal(id.x));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void backward(uint3 id : SV_DispatchThreadID)
{
    var inputs = diffPair(loadSignal(id.x));
    bwd_diff(summarise)(inputs, dSummary[id.x]);
    for (int i = 0; i < LENGTH; i++)
        dSignal[slot(id.x, LENGTH, i)] = inputs.d[i];
}
