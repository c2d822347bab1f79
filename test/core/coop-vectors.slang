// RUN: sd-run %s | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sdc %s -O0 -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sdc %s -target cuda -o - | grep mma.sync
// REQUIRES: spirv-val
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"
//TEST_INPUT: set numbers = ubuffer(data=[1.0 2.0 3.0 4.0 5.0 6.0 0.5 -0.5], stride=4)
//TEST_INPUT: set bytes = ubuffer(data=[1.0 2.0 3.0 4.0 5.0 6.0 0.5 -0.5], stride=4)
//TEST_INPUT: set halves = ubuffer(data=[0x40003c00 0x44004200 0x46004500], stride=4)
//TEST_INPUT: set small = ubuffer(data=[0x04fd0201 0x01010101], stride=4)
//TEST_INPUT: set sums = ubuffer(data=[0 0 0 0 0 0 0 0], stride=4)

// Each holds the rows (1 2 3) and (4 5 6); the first two then have biases.
StructuredBuffer<float> numbers;
ByteAddressBuffer bytes;
ByteAddressBuffer halves;
ByteAddressBuffer small;
RWByteAddressBuffer sums;
groupshared float staged[4];

typealias Type = CoopVecComponentType;
typealias Layout = CoopVecMatrixLayout;

[Differentiable]
float2 layers(float3 v) {
    let x = CoopVec<float, 3>(v.x, v.y, v.z);
    let a = coopVecMatMulAdd<float, 2>(x, Type.Float32, numbers, 0, Type.Float32, numbers, 24, Type.Float32, Layout.RowMajor, false, 12);
    let b = coopVecMatMul<float, 2>(x * x, Type.Float32, bytes, 0, Type.Float32, Layout.RowMajor, false, 12);
    let y = max(a, CoopVec<float, 2>(0)) + 0.5 * b;
    return float2(y[0], y[1]);
}

[numthreads(1, 1, 1)]
void computeMain() {
    var x = CoopVec<float, 3>.load(numbers);
    x[2] -= 1;
    EXPECT(x == CoopVec<float, 3>(1, 2, 2) && -x < x && exp(x - x)[1] == 1 && x.getCount() == 3);
    x.store(staged, 4);
    EXPECT(staged[3] == 2 && coopVecLoadGroupshared<2>(staged, 4)[1] == 2 && coopVecLoad<2, half>(halves, 4)[1] == 4);

    EXPECT(layers(float3(1, 0, -1)) == float2(2, 5));
    EXPECT(fwd_diff(layers)(diffPair(float3(1, 1, 2), float3(0, 0, 1))).d == float2(9, 18));
    var v = diffPair(float3(1, 1, 2));
    bwd_diff(layers)(v, float2(1, -1));
    EXPECT(v.d == float3(-6, -6, -9));

    let h = CoopVec<half, 2>(1, -1);
    let byColumns = coopVecMatMul<half, 3>(h, Type.Float16, halves, 0, Type.Float16, Layout.ColumnMajor, false, 6);
    let turned = coopVecMatMul<float, 3>(h, Type.Float16, halves, 0, Type.Float16, Layout.RowMajor, true, 6);
    EXPECT(byColumns == CoopVec<half, 3>(-3) && turned == CoopVec<float, 3>(-3));

    let packed = CoopVec<uint, 1>(0x02ff0101u);
    let whole = coopVecMatMulPacked<int, 2>(packed, Type.SignedInt8Packed, 4, small, 0, Type.SignedInt8, Layout.RowMajor, false, 4);
    EXPECT(whole == CoopVec<int, 2>(14, 3));

    coopVecOuterProductAccumulate(CoopVec<float, 2>(h), x, sums, 0, 12, Layout.RowMajor, Type.Float32);
    coopVecReduceSumAccumulate(x, sums, 20);
    AllMemoryBarrierWithGroupSync();
    EXPECT(sums.Load<float4>(0) == float4(1, 2, 2, -1) && sums.Load<float4>(16) == float4(-2, -1, 2, 2));
}
