// The bindings, sets and offsets that a host written for slangc expects.
// RUN: sd-emit-spirv --validate -S %s | FileCheck %s
// RUN: sd-emit-spirv --validate --spirv-version 1.3 -g %s > /dev/null
// RUN: sd-legalize --target hlsl %s | FileCheck %s --check-prefix=HLSL
// RUN: sdc %s -target spirv -o %t.spv -reflection-json - | tr -d ' \n' | FileCheck %s --check-prefix=JSON
// RUN: sdc %s -target cuda -o %t.cu -reflection-json - | tr -d ' \n' | FileCheck %s --check-prefix=CUDA

// CHECK: OpEntryPoint GLCompute %shade "main"
// CHECK: OpExecutionMode %shade LocalSize 8 4 1

struct Material
{
    float3 colour;
    Texture2D<float4> map;
    float weights[2];
}
struct Frame
{
    uint number;
    float2 jitter;
}

RWStructuredBuffer<float> image;
// CHECK-DAG: OpDecorate %image Binding 1
// HLSL:      global @image: {{.*}} [register="u0", space="0"
// JSON:      {"name":"image","binding":{"kind":"descriptorTableSlot","index":1},"type":{"kind":"resource","baseShape":"structuredBuffer","access":"readWrite"
// CUDA:      {"name":"image","binding":{"kind":"uniform","offset":0,"size":16,
uniform float exposure;
uniform Material ground;
// CHECK-DAG: OpDecorate %globalParams Binding 0
// CHECK-DAG: OpMemberDecorate %GlobalParams_std140 1 Offset 16
// CHECK-DAG: OpDecorate %ground_map Binding 4
// HLSL:      global @ground_map: {{.*}} [register="t0", space="0"
// JSON:      {"name":"ground","bindings":[{"kind":"descriptorTableSlot","index":4},{"kind":"uniform","offset":16,"size":48,
// CUDA:      {"name":"ground","binding":{"kind":"uniform","offset":24,"size":32,
[[vk::binding(2)]] StructuredBuffer<float> pinned;
[[vk::binding(3)]] StructuredBuffer<float> unused;
// CHECK-DAG: OpDecorate %pinned Binding 2
// CHECK-DAG: OpDecorate %pinned NonWritable
ParameterBlock<Material> wall;
// CHECK-DAG: OpDecorate %wall DescriptorSet 1
// CHECK-DAG: OpDecorate %wall Binding 0
// CHECK-DAG: OpDecorate %wall_map DescriptorSet 1
// CHECK-DAG: OpDecorate %wall_map Binding 1
// HLSL:      global @wall_map: {{.*}} [register="t3", space="0"
// JSON:      {"name":"wall","binding":{"kind":"subElementRegisterSpace","index":1},"type":{"kind":"parameterBlock"
StructuredBuffer<float> layers[3];
// CHECK-DAG: OpDecorate %layers Binding 5
// CHECK-DAG: OpDecorate {{.*}} NonUniform
[[vk::push_constant]] ConstantBuffer<Frame> frame;
// CHECK-DAG: OpMemberDecorate %Frame 1 Offset 8
[vk::constant_id(7)] const int samples = 4;
// CHECK-DAG: OpDecorate %samples SpecId 7

[shader("compute")]
[numthreads(8, 4, 1)]
void shade(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<float> depth)
// CHECK-DAG: OpDecorate %depth Binding 6
// CHECK-DAG: %frame = OpVariable {{.*}} PushConstant
// CHECK-DAG: %samples = OpSpecConstant %int 4
// JSON:      "entryPoints":[{"name":"shade","stage":"compute"
// JSON-SAME: "threadGroupSize":[8,4,1]
{
    image[id.x] = exposure * ground.map[id.xy].x * ground.weights[1] + pinned[0] + wall.map[id.xy].y * wall.colour.x;
    depth[id.x] = layers[id.y][0] + frame.jitter.x * samples;
}
