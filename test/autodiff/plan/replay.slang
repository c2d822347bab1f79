// Loops with no bound, or too small a one, are replayed from checkpoints. Each line is the number of trip counts, up
// to 150, at which reverse mode disagrees with forward mode.
// RUN: sd-parse %s | sd-fwd | sd-bwd | sd-tape | sd-run | FileCheck %s
// RUN: sd-run -O2 %s | FileCheck %s
// RUN: sd-run --device cpu %s | FileCheck %s
//TEST_INPUT: set output = out ubuffer(data=[0], count=6, stride=4)
RWStructuredBuffer<int> output;

[Differentiable] double step(double x, double k, int i) { return x + 0.01 * k * sin(x + i); }

[Differentiable] double tooSmall(double k, int n)
{
    double x = k;
    [MaxIters(3)] for (int i = 0; i < n; i++) x = step(x, k, i);
    return x;
}

[Differentiable] double oneSlot(double k, int n)
{
    double x = k;
    [MaxIters(1)] while (n-- > 0) x = step(x, k, n);
    return x;
}

[Differentiable] double inPlace(double k, int n)
{
    double a[5] = { k, 1, 2, k * k, 3 };
    [MaxIters(2)] for (int i = 0; i < n; i++) a[i % 5] = step(a[(i * 3 + 1) % 5], a[i % 5], i);
    return a[0] + a[1] * a[2] + a[3] * a[4];
}

[Differentiable] double nested(double k, int n)
{
    double x = k;
    [MaxIters(2)] for (int i = 0; i < n; i += 4)
    {
        [MaxIters(2)] for (int j = 0; j < i % 7; j++) x = step(x, k, j);
        if (x > 100) break;
        x *= 0.99;
    }
    return x;
}

[Differentiable] double largeState(double k, int n)
{
    double a[600];
    for (int i = 0; i < 7; i++) a[i] = k + i;
    [MaxIters(2)] for (int i = 0; i < n; i++) a[i % 7] = step(a[(i + 6) % 7], k, i);
    return a[(n - 1) % 7];
}

static int calls = 0;
[Differentiable] double counted(double k, int n)
{
    double x = k;
    [MaxIters(4)] for (int i = 0; i < n; i++) { x = step(x, k, i); calls++; }
    return x;
}

#define DISAGREES(f) { var k = diffPair(0.75l); bwd_diff(f)(k, n, 1.0l); \
                       output[row++] += abs(k.d - fwd_diff(f)(diffPair(0.75l, 1.0l), n).d) < 1e-9 ? 0 : 1; }

[numthreads(1, 1, 1)]
void computeMain()
{
    for (int n = 1; n <= 150; n += 1 + n / 20)
    {
        int row = 0;
        DISAGREES(tooSmall) DISAGREES(oneSlot) DISAGREES(inPlace) DISAGREES(nested) DISAGREES(largeState)
    }
    var k = diffPair(0.75l);
    bwd_diff(counted)(k, 100, 1.0l);
    output[5] = calls;
}
// CHECK: type: int32_t
// CHECK-COUNT-5: {{^0$}}
// A side effect runs once, however often its loop is replayed.
// CHECK-NEXT: {{^100$}}
