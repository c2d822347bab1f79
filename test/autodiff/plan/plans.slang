// What the checkpoint planner stores, and that each plan gives the right gradient.
// RUN: sd-parse %s | sd-bwd | sd-checkpoint --report -o /dev/null 2>&1 | grep -v "note:\|^total" | FileCheck %s
// RUN: sd-gradcheck %s | FileCheck %s --check-prefix=GRADIENTS
// GRADIENTS-COUNT-9: {{^}}ok
StructuredBuffer<float> data;
RWStructuredBuffer<float> output;

// Neither a linear sum, nor a counter, nor read-only data goes on a tape.
// CHECK: loop in 'linear.bwd': nothing is stored
[Differentiable] float linear(float x)
{
    float sum = 0;
    for (int i = 3; i < 600; i += 3) sum += sin(x * no_diff data[i % 8]);
    return sum;
}

// What is carried is stored, and the rest is worked out from it.
// CHECK-NEXT: stores 'y', 4 bytes an iteration: it is carried
// CHECK-NEXT: loop in 'carried.bwd': 4 bytes x 40 iterations = 160 bytes{{$}}
[Differentiable] float carried(float x)
{
    float y = x;
    for (int i = 0; i < 40; i++) y += 0.01 * (y * x + 1) * (x - y);
    return y;
}

[Differentiable] [PreferCheckpoint] float cheap(float y) { return y * 0.5 + 1; }
// CHECK: stores {{.*}}: [PreferCheckpoint] asks for it
// CHECK: loop in 'kept.bwd'
[Differentiable] float kept(float x)
{
    float sum = 0;
    for (int i = 0; i < 40; i++) sum += x * cheap(x + i);
    return sum;
}

[Differentiable] [PreferRecompute] float costly(float y) { return 0.01 * (atan2(sin(y), cos(y) + 2) + log(y * y + 1)); }
// CHECK-NEXT: stores 'y', 4 bytes an iteration
// CHECK-NEXT: loop in 'dropped.bwd': 4 bytes x 40 iterations
[Differentiable] float dropped(float x)
{
    float y = x;
    for (int i = 0; i < 40; i++) y += costly(y) * x;
    return y;
}

// A long loop keeps its state once for each block of iterations.
// CHECK: loop in 'blocked.bwd': 16 bytes x 64 iterations
[Differentiable] float blocked(float x)
{
    float4 v = x * float4(1, 2, 3, 4);
    for (int i = 0; i < 512; i++) v += 0.0001 * v.yzwx * v;
    return v.x;
}

// An update in place stores single elements, not the array.
// CHECK: stores {{.*}}, 4 bytes an iteration: the memory that it is read from changes
// CHECK: loop in 'inPlace.bwd': 4 bytes x 199 iterations
[Differentiable] float inPlace(float x)
{
    float a[200];
    a[0] = x;
    for (int i = 1; i < 200; i++) a[i] = sin(a[i - 1]);
    return a[199];
}

#define SLOPE(f) { var p = diffPair(output[0]); bwd_diff(f)(p, 1.0); output[1] += p.d; }
[numthreads(1, 1, 1)]
void computeMain() { SLOPE(linear) SLOPE(carried) SLOPE(kept) SLOPE(dropped) SLOPE(blocked) SLOPE(inPlace) SLOPE(prime) }

// Iterations that do not fill a block stay in a loop of their own.
// CHECK: loop in 'prime.bwd': 16 bytes x 63 iterations
// CHECK: loop in 'prime.bwd': 16 bytes x 5 iterations
[Differentiable] float prime(float x)
{
    float4 v = x * float4(1, 2, 3, 4);
    for (int i = 0; i < 509; i++) v += 0.0001 * v.yzwx * v;
    return v.x;
}
