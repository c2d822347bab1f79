// RUN: sd-run %s -DBLOCKS | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sdc %s -target cuda -o - | grep mma.sync
// REQUIRES: spirv-val
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"
//TEST_INPUT: set left = ubuffer(data=[0], count=128, stride=4)
//TEST_INPUT: set result = ubuffer(data=[0], count=256, stride=4)
using namespace linalg;

RWStructuredBuffer<half> left;
RWStructuredBuffer<float> result;
groupshared half right[16 * 8];

typealias A = CoopMat<half, MemoryScope.Subgroup, 16, 16, CoopMatMatrixUse.MatrixA>;
typealias B = linalg.CoopMat<half, MemoryScope.Subgroup, 16, 8, CoopMatMatrixUse.MatrixB>;
typealias C = CoopMat<float, MemoryScope.Subgroup, 16, 8, CoopMatMatrixUse.MatrixAccumulator>;
static const CoopMatMatrixLayout BY_ROWS = CoopMatMatrixLayout.RowMajor;

float a(int row, int k) { return (row * 3 + k) % 5 - 2; }
float b(int k, int column) { return (k + column * column) % 3; }

[Differentiable]
C affine(A x, B y) { return coopMatMulAdd<float, false>(x, y, C(1.0)) * 2.0; }

// Stores a matrix, and compares it with what `wanted` gives for each row and column.
void check<let M : int, let N : int, let R : CoopMatMatrixUse, T : __BuiltinFloatingPointType, F : IFunc<float, int, int>>(
    int thread, CoopMat<T, MemoryScope.Subgroup, M, N, R> actual, F wanted) {
    CoopMat<float, MemoryScope.Subgroup, M, N, R>(actual).Store<BY_ROWS>(result, 0, N);
    AllMemoryBarrierWithGroupSync();
    for (int i = thread; i < M * N; i += 32)
        EXPECT(result[i] == wanted(i / N, i % N));
    AllMemoryBarrierWithGroupSync();
}

float product(int row, int column) {
    float sum = 0;
    for (int k = 0; k < 16; k++)
        sum += a(row, k) * b(k, column);
    return sum;
}

float rowSumOfB(int row, int k) {
    float sum = 0;
    for (int column = 0; column < 8; column++)
        sum += b(k, column);
    return sum;
}

[numthreads(32, 1, 1)]
void computeMain(uint thread : SV_GroupIndex) {
    for (int i = thread; i < 256; i += 32)
        left[i] = half(a(i / 16, i % 16));
    for (int i = thread; i < 128; i += 32)
        right[i] = half(b(i % 16, i / 16));
    AllMemoryBarrierWithGroupSync();
    let x = A.Load<BY_ROWS>(left, 0, 16);
    let y = B.Load<CoopMatMatrixLayout.ColumnMajor>(right, 0, 16);
    EXPECT(WaveActiveSum(x.GetLength()) == 256);

    check(thread, affine(x, y), (int row, int column) => 2 * product(row, column) + 2);
    check(thread, x.Transpose(), (int row, int column) => a(column, row));
    check(thread, fwd_diff(affine)(diffPair(x, x), diffPair(y, y)).d, (int row, int column) => 4 * product(row, column));
    var dx = diffPair(x), dy = diffPair(y);
    bwd_diff(affine)(dx, dy, C(0.5));
    check(thread, dx.d, rowSumOfB);
#ifdef BLOCKS
    check(thread, __tileProductOfBlocks<float>(x, y), product);
#endif
}
