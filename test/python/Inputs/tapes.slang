#define KERNEL(size) [shader("compute")] [numthreads(size, 1, 1)]
#define THREAD uint i: SV_DispatchThreadID
#define In uniform StructuredBuffer
#define Out uniform RWStructuredBuffer

KERNEL(4) void square(THREAD, Out<float> x) { x[i] *= x[i]; }
KERNEL(4) void multiply(THREAD, In<float> a, In<float> b, Out<float> y) { y[i] = a[i] * b[i]; }
KERNEL(4) void drift(THREAD, In<float> v, Out<float> x) { x[i] += 0.5 * v[i]; }
KERNEL(4) void total(THREAD, In<float> x, Out<float> sum) { InterlockedAdd(sum[0], x[i]); }
KERNEL(4) void sway(THREAD, Out<float> x, uniform float k) { x[i] += 0.001 * sin(k * x[i]); }
KERNEL(4) void halve(THREAD, In<half> x, Out<half> y, uniform uint n) { if (i < n) y[i] = x[i] * x[i]; }
KERNEL(4) void erase(THREAD, Out<uint> bits) { bits[i] = 0; }

struct Clock { int t; }
KERNEL(4) void advanceBy(THREAD, Out<float> rows, uniform ConstantBuffer<Clock> clock)
{
    rows[4 * (clock.t + 1) + i] = sin(rows[4 * clock.t + i]);
}

KERNEL(4) void advance(THREAD, Out<float> rows, uniform int t)
{
    rows[4 * (t + 1) + i] = sin(rows[4 * t + i]) + 0.1 * rows[4 * t + (i + 1) % 4];
}

// Its result depends on the order of its threads, and on how often it has run.
KERNEL(4) void deal(THREAD, Out<uint> counter, Out<uint> order)
{
    uint ticket;
    InterlockedAdd(counter[0], 1, ticket);
    order[ticket % 4] = i;
}

KERNEL(4) void permute(THREAD, In<uint> order, In<float> x, Out<float> y) { y[i] = (1 + 0.1 * i) * sin(x[order[i]]); }

// The old value of an atomic has no derivative.
KERNEL(4) void running(THREAD, In<float> x, Out<float> sum, Out<float> before)
{
    float old;
    InterlockedAdd(sum[0], x[i], old);
    before[i] = old;
}

// A loop that updates a buffer in place cannot be replayed, and this one has no bound.
KERNEL(4) void relax(THREAD, Out<float> x, uniform int turns)
{
    for (int turn = 0; turn < turns; turn++)
    {
        x[i] -= 0.001 * x[i] * x[i];
        AllMemoryBarrierWithGroupSync();
    }
}

struct Lens { float gain; int kind; float2 shift; float2x2 turn; }
struct Layer { StructuredBuffer<float> weights; float bias; }
struct Particle { float2 position; int age; float mass; }
ConstantBuffer<Lens> lens;
uniform Layer layers[2];
uniform column_major float2x2 skew;

KERNEL(1) void project(Out<float2> p) { p[0] = mul(skew, lens.gain * mul(lens.turn, p[0]) + lens.shift * lens.kind); }
KERNEL(1) void stack(Out<float> x) { for (int l = 0; l < 2; l++) x[0] = layers[l].weights[0] * x[0] + layers[l].bias; }
KERNEL(1) void weigh(In<Particle> particles, Out<float2> y) { y[0] = particles[0].position * particles[0].mass; }

KERNEL(1) void columns(THREAD, uniform TensorView<float> source, uniform TensorView<float> target)
{
    target[i] = source[i] * source[i];
}

KERNEL(1) void chase(In<Ptr<float>> pointers, Out<float> y) { y[0] = *pointers[0]; }

KERNEL(1) void cubes(THREAD, uniform DiffTensorView source, uniform DiffTensorView target)
{
    target[i] = source[i] * source[i] * source[i];
}

[BackwardDerivative(fetchBackward)] float fetch(RWStructuredBuffer<float> x, RWStructuredBuffer<float> own, uint i) { return x[i]; }
void fetchBackward(RWStructuredBuffer<float> x, RWStructuredBuffer<float> own, uint i, float seed) { own[i] += seed; }
KERNEL(4) void scatter(THREAD, Out<float> x, Out<float> own, Out<float> y) { y[i] = fetch(x, own, i); }

// The results of these do not depend on all that their derivatives do.
[BackwardDerivative(throughBackward)] float through(float hard, float soft) { return hard; }
void throughBackward(inout DifferentialPair<float> hard, inout DifferentialPair<float> soft, float seed)
{
    soft = diffPair(soft.p, seed * hard.p);
    hard = diffPair(hard.p, 0);
}
KERNEL(4) void straight(THREAD, In<float> hard, In<float> soft, Out<float> y) { y[i] = through(hard[i], soft[i]); }
KERNEL(4) void freeze(THREAD, In<int> mask, Out<float> x)
{
    float value = x[i];
    x[i] = select(mask[i] != 0, detach(value), value);
}
[BackwardDerivative(dampBackward)] float damp(float x, no_diff float by) { return x; }
void dampBackward(inout DifferentialPair<float> x, float by, float seed) { x = diffPair(x.p, seed * by); }
KERNEL(4) void damped(THREAD, Out<float> x, In<float> rates, uniform int first, uniform float gain)
{
    x[i] = damp(x[i], gain * rates[first + i]);
}
KERNEL(64) void frozenScore(THREAD, In<int> mask, In<float> w, Out<float> loss, uniform int count)
{
    for (int k = 0; k < 100000 && k < count; k++)
    {
        float value = w[k];
        InterlockedAdd(loss[0], select(mask[k] != 0, detach(value), value));
    }
}

// The derivatives of these run other code than they do.
StructuredBuffer<float> table;
float nextInTable(uint i) { return table[i + 4]; }
[PrimalSubstitute(nextInTable)] float inTable(uint i) { return table[i]; }
[PrimalSubstitute(inTable)] float baked(uint i) { return 1; }
KERNEL(4) void lookUp(THREAD, Out<float> y) { y[i] *= inTable(i); }
KERNEL(4) void lookUpBaked(THREAD, Out<float> y) { y[i] *= baked(i); }

void spread(RWStructuredBuffer<float> y, float x) { y[0] = 0.25 * x; y[1] = 0.75 * x; }
[PrimalSubstitute(spread)] void put(RWStructuredBuffer<float> y, float x) { y[0] = x; }
KERNEL(1) void deposit(In<float> x, Out<float> y) { put(y, x[0]); }

[PrimalSubstitute(unrounded)] float rounded(float x) { return round(x); }
float unrounded(float x) { return x; }
KERNEL(4) void quantise(THREAD, Out<float> x) { x[i] = rounded(x[i]); }

// A tape would find the slopes of these at once, if nothing spoke against it.
#define SCORE(name, Loss, place, term) KERNEL(64) void name(In<float> w, uniform Loss loss, uniform int count) \
    { for (int k = 0; k < 100000 && k < count; k++) InterlockedAdd(loss[place], term(w[k])); }
[PrimalSubstituteOf(trunc)] float untruncated(float x) { return x; }
[BackwardDerivativeOf(floor)]
void clipped(inout DifferentialPair<float> x, float seed) { x = diffPair(x.p, min(seed, 1)); }
SCORE(roundedScore, RWStructuredBuffer<float>, 0, rounded)
SCORE(truncatedScore, RWStructuredBuffer<float>, 0, trunc)
SCORE(clippedScore, RWStructuredBuffer<float>, 0, floor)
SCORE(separateScores, RWStructuredBuffer<float>, k, float)
SCORE(separateTensorScores, TensorView<float>, k, float)
SCORE(tensorScore, TensorView<float>, 0, sin)

// Enough work for a tape to find its slopes at once. The loop is replayed, and must still add each term only once.
KERNEL(64) void score(THREAD, In<float> w, Out<float> loss, uniform int turns)
{
    float x = w[i % 4];
    for (int turn = 0; turn < 100000 && turn < turns; turn++)
    {
        x = x * w[4];
        InterlockedAdd(loss[0], x * x);
    }
}
