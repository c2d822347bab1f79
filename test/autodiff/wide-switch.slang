// The arms of a wide `switch` share their tapes, in a loop too, so the code does not grow with the square of their number.
// RUN: sd-bwd %s | sd-checkpoint --store-cost 0 | sd-tape > %t.sdir
// RUN: grep -c '%case_tape.* = var' %t.sdir | grep -x '[1-9]'
// RUN: slope() { sd-run --set values=0.4 --print values "$@"; }
// RUN: sd-bwd %s | slope -O0 > %t.expected
// RUN: slope %t.sdir | diff - %t.expected
RWStructuredBuffer<float> values;
#define ARM(n) case n: x += 0.1 * sin(x * (n + 1.5)) * exp(cos(x + n)); break;

[Differentiable] float walk(float x) {
    [MaxIters(32)] [loop] for (int i = 0; i < 20; i++) {
        switch (i * 7 % 10) {
            ARM(0) ARM(1) ARM(2) ARM(3) ARM(4) ARM(5) ARM(6) ARM(7) ARM(8)
            default: x *= 0.9;
        }
    }
    return x;
}

[numthreads(1, 1, 1)]
void computeMain() {
    var x = diffPair(values[0]);
    bwd_diff(walk)(x, 1);
    values[0] = x.d;
}
