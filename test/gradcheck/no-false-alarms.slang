// What differences alone would get wrong: kinks, detached values, rounding, and inputs outside the domain.
// RUN: sd-gradcheck %s | FileCheck %s
// RUN: sd-gradcheck %s -O0 | FileCheck %s
// RUN: sd-parse %s | sd-gradcheck --func detached | FileCheck %s --check-prefix=IR
// IR: ok detached

// RUN: sd-gradcheck %s --func corners --set x=0 --set y=1 --set z=0 -n1 | FileCheck %s --check-prefix=KINK
// KINK: ok corners ({{.*}}): 1 slopes agree at 1 input, 2 at kinks

StructuredBuffer<float> weights;
RWStructuredBuffer<float> scratch;

float plain(float x) { return x * x; }

// CHECK-DAG: ok half_of
[Differentiable] float half_of(float x, no_diff float y) { return x * y; }

// CHECK-DAG: ok detached
[Differentiable] float detached(float x) { return x * detach(x) + x * no_diff plain(x) + half_of(x, x); }

// CHECK-DAG: ok corners
[Differentiable] float corners(float x, float y, float z) { return floor(x) + max(x, 0.0) + y * y + length(float2(z, 0.0)); }

// CHECK-DAG: ok cancels
[Differentiable] float cancels(float x) { return (x + 1048576.0) * x - 1048576.0 * x; }

// CHECK-DAG: ok steep
[Differentiable] float steep(float x) { return sin(3000.0 * x) + log(x); }

// CHECK-DAG: ok reads
[Differentiable] float reads(int i, float x)
{
    float before = scratch[i];
    scratch[i] = detach(x);
    return x * weights[i] * before * scratch[i];
}

// CHECK-DAG: ok sometimes
[Differentiable] bool sometimes(float x, out float y) { if (x < 0.5) return false; y = x * x; return true; }

// CHECK-DAG: inconclusive nowhere ({{.*}}): it is not finite at any input tried
[Differentiable] float nowhere(float x) { return sqrt(x - 100.0); }

// CHECK-DAG: skipped counts ({{.*}}): no output has a derivative
[Differentiable] int counts(float x) { return int(x); }

[numthreads(1, 1, 1)]
void computeMain() { scratch[0] = detached(1.0); }
