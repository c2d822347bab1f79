// A thread that skips a row of a dense layer adds nothing to it, although its inputs are not finite. A NaN that is added
// reaches its own weights and no others. Groups of 32 multiply over the wave, and groups of 64 over the group.
// RUN: for threads in 32 64; do sd-run -DTHREADS=$threads %s > %t.wanted && FileCheck %s < %t.wanted && \
// RUN:   sd-parse -DTHREADS=$threads %s | sd-opt -p opt,sums -t cuda -o %t.sdir && grep -q 'columns' %t.sdir && \
// RUN:   sd-run %t.sdir | cmp - %t.wanted || exit 1; done

//TEST_INPUT: set data = ubuffer(data=[0.0 1.0], stride=4)
//TEST_INPUT: set sums = out ubuffer(data=[0], count=128, stride=4)
StructuredBuffer<float> data;
RWStructuredBuffer<float> sums;

// CHECK-NOT:      nan
// CHECK-COUNT-16: nan
// CHECK-NOT:      nan
// CHECK:          inf
// CHECK-NOT:      {{nan|inf}}
[shader("compute")] [numthreads(THREADS, 1, 1)]
void computeMain(uint t : SV_GroupIndex) {
    float x[16];
    [ForceUnroll] for (uint k = 0; k < 16; k++)
        x[k] = float(t + k + 1) / data[t == 3 && k == 5 ? 0 : 1];
    [loop] for (uint row = 0; row < 8; row++) {
        float scale = t == 9 && row == 2 ? data[0] / data[0] : float(row + 1);
        if (t % 29 != 3 || row == 6)
            [ForceUnroll] for (uint k = 0; k < 16; k++)
                InterlockedAdd(sums[row * 16 + k], scale * x[k]);
    }
}
