// Every nesting of the two modes, through a loop and a branch. f(x) = x^4 at x = 2, and (x^2 / 4 - 1)^2 where its slope is 0.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-parse %s | sd-fwd | sd-bwd | sd-tape | sd-run | FileCheck %s
// RUN: sd-run -O2 %s | FileCheck %s
// RUN: sd-parse %s | sd-bwd | sd-fwd | sd-opt | sd-run | FileCheck %s
//TEST_INPUT: set input = ubuffer(data=[2.0 3.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=8, stride=4)
StructuredBuffer<float> input;
RWStructuredBuffer<float> output;

[Differentiable] float f(float x)
{
    float y = x;
    [MaxIters(2)] for (int i = 0; i < int(no_diff input[1]); i++)
        y = x > 0 ? y * x : y;
    return y;
}

// The adjoint of the product is zero here, but its derivative is not.
[Differentiable] float flat(float x) { float t = x * x; float u = select(x > 0, t, 0.0) / 4 - 1; return u * u; }

#define FWD(name, of) [Differentiable] float name(float x) { return fwd_diff(of)(diffPair(x, 1.0)).d; }
#define BWD(name, of) [Differentiable] float name(float x) { var p = diffPair(x); bwd_diff(of)(p, 1.0); return p.d; }
FWD(f_f, f) BWD(f_b, f)
FWD(f_ff, f_f) BWD(f_fb, f_f) FWD(f_bf, f_b) BWD(f_bb, f_b)
BWD(f_bbb, f_bb) FWD(f_fbf, f_fb)
BWD(flat_b, flat) FWD(flat_bf, flat_b) BWD(flat_bb, flat_b)

[numthreads(1, 1, 1)]
void computeMain()
{
    float x = input[0];
    float results[] = { f_ff(x), f_fb(x), f_bf(x), f_bb(x), f_bbb(x), f_fbf(x), flat_bf(x), flat_bb(x) };
    for (int i = 0; i < 8; i++)
        output[i] = results[i];
}
// CHECK-COUNT-6: {{^}}48.000000
// CHECK-COUNT-2: {{^}}2.000000
