// An array that one loop fills and others read goes on a tape once, and gives the sweep what the loop stored in it.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// CHECK: type: int32_t
// CHECK-COUNT-7: {{^1$}}
//
// Each step stores its two layers of 40 floats, and two floats more.
// RUN: sd-fwd %s | sd-prepare | sd-bwd | sd-checkpoint --report 2>&1 >/dev/null | FileCheck %s --check-prefix=PLAN
// PLAN: loop in 'layers.bwd': 328 bytes x 3 iterations
//TEST_INPUT: set input = ubuffer(data=[0.3 40.0], stride=4)
//TEST_INPUT: set output = out ubuffer(data=[0], count=7, stride=4)
#include "../agreement.slangh"

#define AGREE(f) EXPECT(f, fwd_diff(f)(diffPair(input[0], 1.0)).d)
static const int N = 40;
#define EACH(i) [loop] for (int i = 0; i < N; i++)
#define STEPS [loop] for (int step = 0; step < 3; step++)
#define READ(a) { float sum = 0; EACH(i) sum += a[i] * x; x = sin(0.05 * sum); }

[Differentiable] float layers(float x)
{
    STEPS
    {
        float a[N], b[N];
        EACH(o) a[o] = tanh(x + 0.01 * o);
        EACH(o)
        {
            float sum = 0;
            EACH(i) sum += a[i] * x * 0.002 * (i + o);
            b[o] = tanh(sum);
        }
        READ(b)
    }
    return x;
}

// The elements that the loop skips keep what an earlier step left.
[Differentiable] float sometimes(float x)
{
    float a[N] = {};
    STEPS
    {
        EACH(o) if ((o + step) % 3 != 0) a[o] = exp(-x * o * 0.1);
        READ(a)
    }
    return x;
}

// The value is worked out, and used, whether or not it is stored.
[Differentiable] float unstored(float x)
{
    float a[N] = {};
    STEPS
    {
        float total = 0;
        EACH(o)
        {
            float e = exp(-x * o * 0.1);
            total += e;
            if (o % 2 == 0)
                a[o] = e;
        }
        READ(a)
        x += 0.01 * total;
    }
    return x;
}

[Differentiable] float overwritten(float x)
{
    STEPS
    {
        float a[N];
        EACH(o) a[o] = exp(-x * o * 0.1);
        READ(a)
        a[step] = x;
        READ(a)
    }
    return x;
}

[Differentiable] float shifted(float x)
{
    float a[N] = {};
    STEPS
    {
        EACH(o) a[o] = tanh(x + 0.5 * a[(o + 1) % N] + 0.25 * a[(o + N - 1) % N]);
        READ(a)
    }
    return x;
}

// The count is not known, so the loop stands under a branch.
[Differentiable] float counted(float x)
{
    float a[N] = {};
    STEPS
    {
        [MaxIters(N)] for (int o = int(input[1]) - 1 - 25 * step; o >= 0; o--)
            a[o] = exp(-x * o * 0.1);
        READ(a)
        READ(a)
    }
    return x;
}

// More steps than the tape holds.
[Differentiable] float replayed(float x)
{
    float total = 0;
    [MaxIters(2)] for (int step = 0; step < int(input[1]) / 8; step++)
    {
        float a[N];
        EACH(o) a[o] = tanh(x + 0.01 * o);
        READ(a)
        total += x;
    }
    return total;
}

[numthreads(1, 1, 1)] void computeMain()
{
    AGREE(layers)
    AGREE(sometimes)
    AGREE(unstored)
    AGREE(overwritten)
    AGREE(shifted)
    AGREE(counted)
    AGREE(replayed)
}
