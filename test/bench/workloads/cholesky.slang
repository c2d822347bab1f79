// The negative log-likelihood of 8 samples under a Gaussian process; gradients of their positions and values.
// Shape: three nested loops with triangular bounds, across calls, that fill a two-dimensional array.
static const int N = 8;

StructuredBuffer<float> positions;
StructuredBuffer<float> values;
StructuredBuffer<float> dSurprise;
RWStructuredBuffer<float> surprise;
RWStructuredBuffer<float> dPositions;
RWStructuredBuffer<float> dValues;

// Per-thread records are interleaved in groups of 64 threads so that accesses coalesce.
uint slot(uint thread, uint width, uint field) { return (thread / 64 * width + field) * 64 + thread % 64; }

float[N] loadSamples(StructuredBuffer<float> source, uint t)
{
    float samples[N];
    for (int i = 0; i < N; i++)
        samples[i] = source[slot(t, N, i)];
    return samples;
}

[Differentiable]
float covariance(float gap) { return 1.0 / (1.0 + gap * gap); }

[Differentiable]
float rowProduct(float a[N], float b[N], int length)
{
    float sum = 0.0;
    [MaxIters(N)]
    for (int k = 0; k < length; k++)
        sum += a[k] * b[k];
    return sum;
}

[Differentiable]
float[N] factorRow(float x[N], float factor[N][N], int row)
{
    float entries[N] = {};
    [MaxIters(N)]
    for (int column = 0; column < row; column++)
    {
        float rest = covariance(x[row] - x[column]) - rowProduct(entries, factor[column], column);
        entries[column] = rest / factor[column][column];
    }
    entries[row] = sqrt(1.5 - rowProduct(entries, entries, row));
    return entries;
}

[Differentiable]
float negativeLogLikelihood(float x[N], float y[N])
{
    float factor[N][N] = {};
    float total = 0.0;
    [MaxIters(N)]
    for (int row = 0; row < N; row++)
    {
        let entries = factorRow(x, factor, row);
        factor[row] = entries;
        y[row] = (y[row] - rowProduct(entries, y, row)) / entries[row];
        total += 0.5 * y[row] * y[row] + log(entries[row]);
    }
    return total;
}

[shader("compute")]
[numthreads(64, 1, 1)]
void forward(uint3 id : SV_DispatchThreadID)
{
    surprise[id.x] = negativeLogLikelihood(loadSamples(positions, id.x), loadSamples(values, id.x));
}

[shader("compute")]
[numthreads(64, 1, 1)]
void backward(uint3 id : SV_DispatchThreadID)
{
    var x = diffPair(loadSamples(positions, id.x));
    var y = diffPair(loadSamples(values, id.x));
    bwd_diff(negativeLogLikelihood)(x, y, dSurprise[id.x]);
    for (int i = 0; i < N; i++)
    {
        dPositions[slot(id.x, N, i)] = x.d[i];
        dValues[slot(id.x, N, i)] = y.d[i];
    }
}
