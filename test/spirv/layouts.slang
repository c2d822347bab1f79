// A buffer's own layout, and a parameter block inside another.
// RUN: sd-emit-spirv --validate -S %s | FileCheck %s
struct Flagged
{
    bool a, b;
    float x;
}
struct Inner
{
    StructuredBuffer<float, Std140DataLayout> padded;
}
struct Outer
{
    float scale;
    ParameterBlock<Inner> inner;
}

RWStructuredBuffer<float3, ScalarDataLayout> packed;
// CHECK-DAG: OpDecorate %_runtimearr__arr_float_uint_3 ArrayStride 12
StructuredBuffer<Flagged, CDataLayout> bytes;
// CHECK-DAG: OpMemberDecorate %Flagged_stored 1 Offset 1
ParameterBlock<Outer> outer;
// CHECK-DAG: OpDecorate %_runtimearr_Element_std140 ArrayStride 16
// CHECK-DAG: OpDecorate %outer_inner_padded DescriptorSet 2

[shader("compute")]
[numthreads(1, 1, 1)]
void main()
{
    packed[1] = bytes[0].b ? outer.scale : outer.inner.padded[1];
}
