// -fp-mode precise holds for all arithmetic, a derivative's too.
// RUN: sdc %s -target cuda -fp-mode precise -line-directive-mode none | FileCheck %s --implicit-check-not=" * x_0" --implicit-check-not=__fdividef
// RUN: sdc %s -target cuda -fp-mode fast | not grep _rn
// RUN: sdc %s -target metal -floating-point-mode precise -o %t.metal
// RUN: sh -c "$(sdc %s -target metal -fp-mode precise --print-pipeline)" | cmp - %t.metal
// RUN: %status 2 sdc %s -target cuda -fp-mode exact

[Differentiable] float f(float x) { return x * x / (x + 0) + log(x); }

// CHECK: __fadd_rn({{.*}}, 0.0f)
// CHECK: __fdiv_rn(
[CudaKernel] void slope(float x, float *result) {
    var pair = diffPair(x);
    bwd_diff(f)(pair, 1);
    *result = pair.d;
}
