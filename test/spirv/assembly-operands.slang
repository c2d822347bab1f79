// A matrix reaches spirv_asm as a matrix, and a query of a combined sampler goes to its image.
// RUN: sd-emit-spirv --validate -S %s | FileCheck %s
Sampler2D<float4> picture;
RWStructuredBuffer<float> y;

// CHECK-DAG: SignedZeroInfNanPreserve 32
// CHECK-DAG: OpTranspose %mat2v3float
float2x3 flip(float3x2 a) { return spirv_asm { result:$$float2x3 = OpTranspose $a }; }

[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() {
    uint width, height, levels;
    // CHECK-DAG: OpImageQueryLevels
    picture.GetDimensions(0, width, height, levels);
    y[0] = flip(float3x2(y[1], y[2], y[3], y[4], y[5], y[6]))[1][2] + levels;
}
