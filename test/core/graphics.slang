// A kernel compiles beside code for other stages, and is refused only if it reaches that code.
// RUN: sdc %s -entry computeMain -target spirv -o %t.spv
// RUN: sdc %s -entry computeMain -target hlsl -o - | FileCheck %s --check-prefix=HLSL
// RUN: %status 1 sdc %s -entry computeMain -DREACH -target spirv -o %t.spv 2>&1 | FileCheck %s

Texture2D<float> depth;
SamplerComparisonState shadow;
RWStructuredBuffer<float> output;

void cut(float alpha) {
    // CHECK: :[[@LINE+1]]:{{.*}}error: the target 'spirv' does not support 'discard' and 'clip'
    if (alpha < 0.5) discard;
}

[shader("fragment")]
float4 shade(float2 uv : TEXCOORD) : SV_Target {
    cut(uv.x);
    return depth.SampleCmpLevelZero(shadow, uv, ddx_fine(uv.y));
}

[maxvertexcount(3)]
void spread(triangle float4 corners[3] : SV_Position, inout TriangleStream<float4> stream) { stream.Append(corners[0]); }

void mesh(out vertices float4 positions[3], out indices uint3 triangles[1]) { SetMeshOutputCounts(3, 1); }

float3 bounce(RaytracingAccelerationStructure scene, RayDesc ray) {
    float3 payload = WorldRayOrigin();
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, payload);
    return payload;
}

// HLSL: output_0[0{{u?}}] = 2
[shader("compute")] [numthreads(1, 1, 1)]
void computeMain() {
    RayDesc ray = { float3(0), 1, float3(1), 2 };
    output[0] = ray.TMax;
#ifdef REACH
    cut(output[1]);
#endif
}
