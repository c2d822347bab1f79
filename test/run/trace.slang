// RUN: sd-run --trace --set start=4 %s 2>&1 | FileCheck %s
// RUN: %status 1 sd-run --stop-at-nan --set start=1 %s 2>&1 | FileCheck %s --check-prefix=NAN
// RUN: sd-run --stop-at-nan --set start=4 %s

uniform float start;

[numthreads(1, 1, 1)]
void computeMain()
{
    // CHECK: trace.slang:[[@LINE+1]]: shifted = (1.0, 2.0)
    float2 shifted = float2(start - 3.0, 2.0);
    // CHECK: trace.slang:[[@LINE+2]]: root = 1.0
    // NAN: trace.slang:[[@LINE+1]]:{{[0-9]+}}: error: the first NaN:
    float root = sqrt(shifted.x);
    printf("%f\n", root);
}
