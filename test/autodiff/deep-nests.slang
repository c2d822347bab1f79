// A nest of more than eight loops is cut into functions. The derivatives of all orders stay right.
// RUN: sd-run %s | FileCheck %s
// RUN: sd-run -O2 %s | FileCheck %s
// RUN: sd-run --device cpu %s | FileCheck %s
// RUN: sd-parse %s | sd-bwd | FileCheck %s --check-prefix=CUT
//TEST_INPUT: set input = ubuffer(data=[0.75 1.0])
//TEST_INPUT: set output = out ubuffer(data=[0], count=6, stride=4)
#include "agreement.slangh"

#define ONCE(i) for (int i = 0; i < int(no_diff input[1]); i++)
#define TWICE(i) [MaxIters(1)] for (int i = 0; i <= int(no_diff input[1]); i++)
#define NEST(body) TWICE(a) ONCE(b) ONCE(c) ONCE(d) TWICE(e) ONCE(f) ONCE(g) ONCE(h) TWICE(j) ONCE(k) ONCE(l) ONCE(m) \
    ONCE(n) body

[Differentiable] float scalars(float x)
{
    float y = x, z = 1.0;
    NEST({ y = sin(y) * x + z; z += 0.1 * y; })
    NEST({ if (j > a) break; z = 0.9 * z + cos(y); })
    return y + z;
}

[Differentiable] float inPlace(float x)
{
    float cells[3] = { x, 1.0, 0.5 };
    NEST({ cells[a + e] += 0.2 * sin(cells[j]) * x; })
    return cells[0] * cells[1] + cells[2];
}

void rule(inout Pair x, float seed) { x = diffPair(x.p, 2.0 * seed * x.p); }
[Differentiable] [BackwardDerivative(rule)] float square(float x) { return x * x; }

[Differentiable] float withRule(float x)
{
    float y = x;
    NEST({ y += 0.01 * square(y); })
    return y;
}

// A nest that writes a buffer stays whole, so that it writes once.
[Differentiable] float counted(float x)
{
    float y = x;
    NEST({ y *= 1.1; output[5]++; })
    return y;
}

[Differentiable] float slope(float x) { var p = diffPair(x); bwd_diff(inPlace)(p, 1.0); return p.d; }

[numthreads(1, 1, 1)]
void computeMain()
{
    EXPECT(scalars, SLOPE(scalars))
    EXPECT(inPlace, SLOPE(inPlace))
    EXPECT(withRule, SLOPE(withRule))
    EXPECT(slope, SLOPE(slope))
    var x = diffPair(1.0);
    bwd_diff(counted)(x, 1.0);
    output[4] = int(isNear(x.d, pow(1.1, 8.0)));
}
// CHECK-COUNT-5: {{^1$}}
// CHECK-NEXT: {{^8$}}
// CUT-NOT: @counted.nest
// CUT: func @scalars.nest
// CUT-NOT: @counted.nest
