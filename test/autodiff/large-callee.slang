// A large callee with many uses keeps a derivative of its own instead of being copied. Each level is the identity.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-parse %s | sd-fwd | sd-bwd | sd-tape | sd-run | FileCheck %s
// RUN: sd-run -O2 %s | FileCheck %s
// RUN: sd-parse %s | sd-bwd | FileCheck %s --check-prefix=IR
// IR: func @level{{[0-9]+}}.bwd
//TEST_INPUT: set output = out ubuffer(data=[3.0 0 0], stride=4)
RWStructuredBuffer<float> output;

[Differentiable] void level0(inout float x) { x = sqrt(x * x); }
#define LEVEL(outer, inner) [Differentiable] void outer(inout float x) { inner(x); inner(x); inner(x); inner(x); }
LEVEL(level1, level0) LEVEL(level2, level1) LEVEL(level3, level2) LEVEL(level4, level3) LEVEL(level5, level4)
LEVEL(level6, level5) LEVEL(level7, level6)
[Differentiable] float square(float x) { float y = x; level7(y); return y * x; }

[numthreads(1, 1, 1)]
void computeMain()
{
    var x = diffPair(output[0]);
    bwd_diff(square)(x, 1.0);
    output[1] = x.d;                                           // CHECK: {{^}}6.00
    output[2] = fwd_diff(square)(diffPair(output[0], 1.0)).d; // CHECK: {{^}}6.00
}
