// The interpreter follows the definitions of the tensor cores' instructions, so it can check how a warp shares the work.
// RUN: sd-run %s | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"
//TEST_INPUT: set weights = ubuffer(data=[0], count=360, stride=4)
//TEST_INPUT: set sums = ubuffer(data=[0], count=720, stride=4)

uniform half* weights;
uniform float* sums;

float weight(int row, int column) { return (row * 7 + column * 3) % 11 - 5; }
float input(int thread, int i) { return (thread * 5 + i * i) % 7 - 3; }

half[N] inputs<let N : int>(int thread) {
    half x[N];
    for (int i = 0; i < N; i++)
        x[i] = half(input(thread, i));
    return x;
}

void check<let M : int, let K : int>(int thread) {
    for (int i = thread; i < M * K; i += 32) {
        weights[i] = half(weight(i / K, i % K));
        sums[i] = 0;
    }
    AllMemoryBarrierWithGroupSync();
    let matrix = __WarpMatrix<M, K>(uint64_t(weights), 2 * K);
    let forward = __warpProduct<M, false>(inputs<K>(thread), matrix);
    let backward = __warpProduct<K, true>(inputs<M>(thread), matrix);
    __warpOuterProduct<float>(inputs<M>(thread), inputs<K>(thread + 1), __WarpMatrix<M, K>(uint64_t(sums), 4 * K));
    AllMemoryBarrierWithGroupSync();

    float wantedForward[M] = {}, wantedBackward[K] = {};
    for (int i = 0; i < M * K; i++) {
        wantedForward[i / K] += weight(i / K, i % K) * input(thread, i % K);
        wantedBackward[i % K] += weight(i / K, i % K) * input(thread, i / K);
    }
    for (int i = 0; i < M; i++)
        EXPECT(forward[i] == wantedForward[i]);
    for (int i = 0; i < K; i++)
        EXPECT(backward[i] == wantedBackward[i]);
    for (int i = thread; i < M * K; i += 32) {
        float wanted = 0;
        for (int other = 0; other < 32; other++)
            wanted += input(other, i / K) * input(other + 1, i % K);
        EXPECT(sums[i] == wanted);
    }
    AllMemoryBarrierWithGroupSync();
}

[numthreads(32, 1, 1)]
void computeMain(uint thread : SV_GroupIndex) {
    check<20, 32>(thread);
    check<3, 18>(thread);
}
