// Two triangles that face -z, at z = 2 and z = 1.
// RUN: python3 -c "import numpy; numpy.save('%t.npy', numpy.array([[[0,0,z],[0,2,z],[2,0,z]] for z in (2, 1)], 'f4'))"
// RUN: sd-run %s --load scene=%t.npy | FileCheck %s
// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sdc %s -O0 -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: sdc %s -target hlsl -o - | FileCheck %s --check-prefix=HLSL
// RUN: %status 1 sdc %s -target wgsl -o - 2>&1 | grep "does not support ray queries"
// REQUIRES: spirv-val
// HLSL: RaytracingAccelerationStructure scene_0 : register(t0);
// HLSL: static RayQuery<RAY_FLAG_NONE> query
// HLSL: .TraceRayInline(scene_0,
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

RaytracingAccelerationStructure scene;

RayDesc rayFrom(float3 origin, float direction) { return { origin, 0, float3(0, 0, direction), 10 }; }

uint status(RayDesc ray, uint flags, uint mask = 0xff) {
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(scene, flags, mask, ray);
    query.Proceed();
    return query.CommittedStatus();
}

struct Tracer {
    RayQuery<RAY_FLAG_FORCE_NON_OPAQUE> query;
    int candidates = 0;
}

void acceptOnly(inout Tracer tracer, uint primitive) {
    while (tracer.query.Proceed()) {
        tracer.candidates++;
        if (tracer.query.CandidateType() == CANDIDATE_NON_OPAQUE_TRIANGLE && tracer.query.CandidatePrimitiveIndex() == primitive)
            tracer.query.CommitNonOpaqueTriangleHit();
    }
}

float depthOfHit(float3 origin) {
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(scene, 0, 0xff, rayFrom(origin, 1));
    query.Proceed();
    return origin.z + query.CommittedRayT();
}

// The query finds the surface, and the distance to it is then worked out again with its derivative.
[Differentiable]
float brightness(float3 origin) {
    let distance = no_diff depthOfHit(origin) - origin.z;
    return 1 / (distance * distance);
}

[numthreads(1, 1, 1)]
void computeMain() {
    let ray = rayFrom(float3(0.5, 0.25, 0), 1);
    RayQuery<RAY_FLAG_FORCE_OPAQUE> nearest;
    Tracer tracer;
    nearest.TraceRayInline(scene, 0, 0xff, ray);
    tracer.query.TraceRayInline(scene, 0, 0xff, ray);
    EXPECT(!nearest.Proceed() && nearest.CommittedStatus() == COMMITTED_TRIANGLE_HIT);
    acceptOnly(tracer, 0);
    EXPECT(nearest.CommittedPrimitiveIndex() == 1 && nearest.CommittedRayT() == 1);
    EXPECT(nearest.CommittedTriangleBarycentrics() == float2(0.125, 0.25));
    EXPECT(nearest.CommittedTriangleFrontFace() && nearest.CommittedRayInstanceId() == 0);
    EXPECT(mul(nearest.CommittedObjectToWorld3x4(), float4(1, 2, 3, 1)) == float3(1, 2, 3));
    EXPECT(nearest.WorldRayOrigin() == ray.Origin && nearest.RayFlags() == RAY_FLAG_FORCE_OPAQUE);
    EXPECT(tracer.candidates == 2 && tracer.query.CommittedRayT() == 2);

    EXPECT(status(rayFrom(float3(1.5, 1.5, 0), 1), 0) == COMMITTED_NOTHING);
    EXPECT(status(ray, 0, 0) == COMMITTED_NOTHING && status(ray, RAY_FLAG_SKIP_TRIANGLES) == COMMITTED_NOTHING);
    EXPECT(status(ray, RAY_FLAG_CULL_BACK_FACING_TRIANGLES) == COMMITTED_TRIANGLE_HIT);
    EXPECT(status(rayFrom(float3(0.5, 0.25, 3), -1), RAY_FLAG_CULL_BACK_FACING_TRIANGLES) == COMMITTED_NOTHING);

    var origin = diffPair(float3(0.5, 0.25, -1));
    bwd_diff(brightness)(origin, 1);
    NEAR(origin.d, float3(0, 0, 0.25));
}
