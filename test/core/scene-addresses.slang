// RUN: sdc %s -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: spirv-dis %t.spv | FileCheck %s
// RUN: sdc %s -O0 -target spirv -o %t.spv && spirv-val --target-env vulkan1.2 %t.spv
// RUN: %status 1 sdc %s -DCHOSEN -target spirv -o %t.spv 2>&1 | grep "choosing among, scenes that are made from addresses"
// RUN: %status 1 sdc %s -target hlsl -o - 2>&1 | grep "an acceleration structure that is made from an address"
// REQUIRES: spirv-val
// CHECK-COUNT-2: OpConvertUToAccelerationStructureKHR
uniform uint64_t address;
uniform RaytracingAccelerationStructure.Handle handle;
RWStructuredBuffer<float> distances;

float distanceIn(RaytracingAccelerationStructure scene) {
    RayQuery<RAY_FLAG_FORCE_OPAQUE> query;
    query.TraceRayInline(scene, RAY_FLAG_NONE, 0xff, { float3(0), 0, float3(0, 0, 1), 10 });
    query.Proceed();
    return query.CommittedRayT();
}

[numthreads(1, 1, 1)]
void computeMain() {
    var scene = RaytracingAccelerationStructure(address);
#ifdef CHOSEN
    if (distances[0] > 0)
        scene = handle;
#endif
    distances[0] = distanceIn(scene) + distanceIn(handle);
}
