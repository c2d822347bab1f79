// Ray queries. SPIR-V and HLSL use the device's own. The interpreter tries each triangle of a list in turn: there an
// acceleration structure is three vertices for each opaque triangle of a single instance, which is not transformed.

typealias RAY_FLAG = uint;
typealias RAYQUERY_FLAG = uint;
typealias COMMITTED_STATUS = uint;
typealias CANDIDATE_TYPE = uint;
static const uint RAY_FLAG_NONE = 0x0;
static const uint RAY_FLAG_FORCE_OPAQUE = 0x1;
static const uint RAY_FLAG_FORCE_NON_OPAQUE = 0x2;
static const uint RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH = 0x4;
static const uint RAY_FLAG_SKIP_CLOSEST_HIT_SHADER = 0x8;
static const uint RAY_FLAG_CULL_BACK_FACING_TRIANGLES = 0x10;
static const uint RAY_FLAG_CULL_FRONT_FACING_TRIANGLES = 0x20;
static const uint RAY_FLAG_CULL_OPAQUE = 0x40;
static const uint RAY_FLAG_CULL_NON_OPAQUE = 0x80;
static const uint RAY_FLAG_SKIP_TRIANGLES = 0x100;
static const uint RAY_FLAG_SKIP_PROCEDURAL_PRIMITIVES = 0x200;
static const uint RAY_FLAG_FORCE_OMM_2_STATE = 0x400;
static const uint RAYQUERY_FLAG_NONE = 0;
static const uint COMMITTED_NOTHING = 0;
static const uint COMMITTED_TRIANGLE_HIT = 1;
static const uint COMMITTED_PROCEDURAL_PRIMITIVE_HIT = 2;
static const uint CANDIDATE_NON_OPAQUE_TRIANGLE = 0;
static const uint CANDIDATE_PROCEDURAL_PRIMITIVE = 1;
static const uint HIT_KIND_TRIANGLE_FRONT_FACE = 254;
static const uint HIT_KIND_TRIANGLE_BACK_FACE = 255;

struct RayDesc {
    float3 Origin;
    float TMin;
    float3 Direction;
    float TMax;
}

__handle struct RaytracingAccelerationStructure<__Vertex = float3> {}

extension RaytracingAccelerationStructure {
    __init(uint64_t address) { this = __sceneAt<This>(address); }
}

T __sceneAt<T>(uint64_t address) {
    __target_switch {
    case spirv: break;
    default: __unsupported("an acceleration structure that is made from an address");
    }
    __intrinsic_asm "OpConvertUToAccelerationStructureKHR";
}

// ---- In the interpreter ----

// The list may come as one row of vertices, or as a row for each triangle.
float3 __vertexOf(RaytracingAccelerationStructure scene, uint index) {
    let width = __textureSize<2>(scene, 0).x;
    return __loadTexel<float3>(scene, uint2(index % width, index / width), 0);
}

struct __ListedHit {
    uint status;
    float t;
    float2 barycentrics;
    uint primitive;
    bool isFrontFace;
}

struct __ListedSearch {
    RaytracingAccelerationStructure scene;
    RayDesc ray;
    uint flags, next, count;
    __ListedHit hits[2]; // the candidate, and the one committed

    __init(RaytracingAccelerationStructure scene, uint flags, uint mask, RayDesc ray) {
        this.scene = scene;
        this.flags = flags;
        this.ray = ray;
        let culling = flags & RAY_FLAG_FORCE_NON_OPAQUE ? RAY_FLAG_CULL_NON_OPAQUE : RAY_FLAG_CULL_OPAQUE;
        let seesNothing = (mask & 0xff) == 0 || (flags & (RAY_FLAG_SKIP_TRIANGLES | culling)) != 0;
        let size = __textureSize<2>(scene, 0);
        count = seesNothing ? 0 : size.x * size.y / 3;
        hits[1].t = ray.TMax;
    }

    float3[3] vertices(uint primitive) {
        return { __vertexOf(scene, 3 * primitive), __vertexOf(scene, 3 * primitive + 1), __vertexOf(scene, 3 * primitive + 2) };
    }

    // Solves origin + t * direction = a + u * (b - a) + v * (c - a) by Cramer's rule.
    [mutating] bool meets(uint primitive) {
        let corners = vertices(primitive);
        let first = corners[1] - corners[0], second = corners[2] - corners[0], offset = ray.Origin - corners[0];
        let normal = cross(first, second), across = cross(offset, ray.Direction);
        let facing = -dot(normal, ray.Direction);
        let t = dot(normal, offset) / facing;
        let uv = float2(dot(second, across), -dot(first, across)) / facing;
        hits[0] = { COMMITTED_TRIANGLE_HIT, t, uv, primitive, facing > 0 };
        if (flags & (facing > 0 ? RAY_FLAG_CULL_FRONT_FACING_TRIANGLES : RAY_FLAG_CULL_BACK_FACING_TRIANGLES))
            return false;
        return uv.x >= 0 && uv.y >= 0 && uv.x + uv.y <= 1 && t > ray.TMin && t < hits[1].t;
    }

    [mutating] void commit() {
        hits[1] = hits[0];
        if (flags & RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH)
            next = count;
    }

    [mutating] bool proceed() {
        while (next < count) {
            if (!meets(next++))
                continue;
            if (flags & RAY_FLAG_FORCE_NON_OPAQUE)
                return true;
            commit();
        }
        return false;
    }
}

// ---- On a device ----

__handle struct __DeviceQuery {}
__op(ray_query) __DeviceQuery __newDeviceQuery();

// What a query says of one hit: `which` is 0 for the candidate, and 1 for the one committed.
struct __QueriedHit<let which : int> {
    __DeviceQuery device;
    __ListedSearch listed;

    uint getStatus() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetIntersectionTypeKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateType()", device;
            __intrinsic_asm "$0.CommittedStatus()", device;
        default: return listed.hits[which].status & which;
        }
    }

    float getT() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float = OpRayQueryGetIntersectionTKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateTriangleRayT()", device;
            __intrinsic_asm "$0.CommittedRayT()", device;
        default: return listed.hits[which].t;
        }
    }

    uint getPrimitive() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetIntersectionPrimitiveIndexKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidatePrimitiveIndex()", device;
            __intrinsic_asm "$0.CommittedPrimitiveIndex()", device;
        default: return listed.hits[which].primitive;
        }
    }

    uint getGeometry() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetIntersectionGeometryIndexKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateGeometryIndex()", device;
            __intrinsic_asm "$0.CommittedGeometryIndex()", device;
        default: return 0;
        }
    }

    uint getInstance() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetIntersectionInstanceIdKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateInstanceIndex()", device;
            __intrinsic_asm "$0.CommittedInstanceIndex()", device;
        default: return 0;
        }
    }

    uint getCustomIndex() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetIntersectionInstanceCustomIndexKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateInstanceID()", device;
            __intrinsic_asm "$0.CommittedInstanceID()", device;
        default: return 0;
        }
    }

    uint getRecordOffset() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateInstanceContributionToHitGroupIndex()", device;
            __intrinsic_asm "$0.CommittedInstanceContributionToHitGroupIndex()", device;
        default: return 0;
        }
    }

    float2 getBarycentrics() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float2 = OpRayQueryGetIntersectionBarycentricsKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateTriangleBarycentrics()", device;
            __intrinsic_asm "$0.CommittedTriangleBarycentrics()", device;
        default: return listed.hits[which].barycentrics;
        }
    }

    bool getFrontFace() {
        __target_switch {
        case spirv: return spirv_asm { result:$$bool = OpRayQueryGetIntersectionFrontFaceKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateTriangleFrontFace()", device;
            __intrinsic_asm "$0.CommittedTriangleFrontFace()", device;
        default: return listed.hits[which].isFrontFace;
        }
    }

    float3 getOrigin() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float3 = OpRayQueryGetIntersectionObjectRayOriginKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateObjectRayOrigin()", device;
            __intrinsic_asm "$0.CommittedObjectRayOrigin()", device;
        default: return listed.ray.Origin;
        }
    }

    float3 getDirection() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float3 = OpRayQueryGetIntersectionObjectRayDirectionKHR $device $which };
        case hlsl:
            if (which == 0)
                __intrinsic_asm "$0.CandidateObjectRayDirection()", device;
            __intrinsic_asm "$0.CommittedObjectRayDirection()", device;
        default: return listed.ray.Direction;
        }
    }

    float4x3 getObjectToWorld() {
        __target_switch {
        case spirv:
            return spirv_asm {
                %type = OpTypeMatrix $$float3 4;
                %whole:%type = OpRayQueryGetIntersectionObjectToWorldKHR $device $which;
                %x:$$float3 = OpCompositeExtract %whole 0;
                %y:$$float3 = OpCompositeExtract %whole 1;
                %z:$$float3 = OpCompositeExtract %whole 2;
                %w:$$float3 = OpCompositeExtract %whole 3;
                result:$$float4x3 = OpCompositeConstruct %x %y %z %w
            };
        case hlsl: return { hlslObjectToWorld(0), hlslObjectToWorld(1), hlslObjectToWorld(2), hlslObjectToWorld(3) };
        default: return { 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0 };
        }
    }

    float3 hlslObjectToWorld(int row) {
        if (which == 0)
            __intrinsic_asm "$0.CandidateObjectToWorld4x3()[$1]", device, row;
        __intrinsic_asm "$0.CommittedObjectToWorld4x3()[$1]", device, row;
    }

    float4x3 getWorldToObject() {
        __target_switch {
        case spirv:
            return spirv_asm {
                %type = OpTypeMatrix $$float3 4;
                %whole:%type = OpRayQueryGetIntersectionWorldToObjectKHR $device $which;
                %x:$$float3 = OpCompositeExtract %whole 0;
                %y:$$float3 = OpCompositeExtract %whole 1;
                %z:$$float3 = OpCompositeExtract %whole 2;
                %w:$$float3 = OpCompositeExtract %whole 3;
                result:$$float4x3 = OpCompositeConstruct %x %y %z %w
            };
        case hlsl: return { hlslWorldToObject(0), hlslWorldToObject(1), hlslWorldToObject(2), hlslWorldToObject(3) };
        default: return { 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0 };
        }
    }

    float3 hlslWorldToObject(int row) {
        if (which == 0)
            __intrinsic_asm "$0.CandidateWorldToObject4x3()[$1]", device, row;
        __intrinsic_asm "$0.CommittedWorldToObject4x3()[$1]", device, row;
    }

    float3[3] getVertices() {
        __target_switch {
        case spirv: __unsupported("fetching a hit's vertices");
        case hlsl: __unsupported("fetching a hit's vertices");
        default: break;
        }
        return listed.vertices(listed.hits[which].primitive);
    }
}

[__NonCopyableType]
struct RayQuery<let fixedFlags : uint = RAY_FLAG_NONE> {
    __DeviceQuery __device;
    __ListedSearch __listed;

    __init() { __device = __newDeviceQuery(); }
    __QueriedHit<which> __hit<let which : int>() { return { __device, __listed }; }

    [__no_derivative] [__ref]
    void TraceRayInline(RaytracingAccelerationStructure scene, uint flags, uint mask, RayDesc ray) {
        flags |= fixedFlags;
        __target_switch {
        case spirv:
            spirv_asm { OpRayQueryInitializeKHR $__device $scene $flags $mask $ray.Origin $ray.TMin $ray.Direction $ray.TMax };
            break;
        case hlsl:
            __intrinsic_asm "{ RayDesc sd_ray = { $4, $5, $6, $7 }; $0.TraceRayInline($1, $2, $3, sd_ray); }",
                __device, scene, flags, mask, ray.Origin, ray.TMin, ray.Direction, ray.TMax;
        default: __listed = __ListedSearch(scene, flags, mask, ray);
        }
    }

    [__no_derivative] [__ref] bool Proceed() {
        __target_switch {
        case spirv: return spirv_asm { result:$$bool = OpRayQueryProceedKHR $__device };
        case hlsl: __intrinsic_asm "$0.Proceed()", __device;
        default: return __listed.proceed();
        }
    }

    [__no_derivative] [__ref] void Abort() {
        __target_switch {
        case spirv: spirv_asm { OpRayQueryTerminateKHR $__device }; break;
        case hlsl: __intrinsic_asm "$0.Abort()", __device;
        default: __listed.next = __listed.count;
        }
    }

    [__no_derivative] [__ref] void CommitNonOpaqueTriangleHit() {
        __target_switch {
        case spirv: spirv_asm { OpRayQueryConfirmIntersectionKHR $__device }; break;
        case hlsl: __intrinsic_asm "$0.CommitNonOpaqueTriangleHit()", __device;
        default: __listed.commit();
        }
    }

    [__no_derivative] [__ref] void CommitProceduralPrimitiveHit(float t) {
        __target_switch {
        case spirv: spirv_asm { OpRayQueryGenerateIntersectionKHR $__device $t }; break;
        case hlsl: __intrinsic_asm "$0.CommitProceduralPrimitiveHit($1)", __device, t;
        default: break; // a list has none
        }
    }

    [__no_derivative] bool CandidateProceduralPrimitiveNonOpaque() {
        __target_switch {
        case spirv: return spirv_asm { %opaque:$$bool = OpRayQueryGetIntersectionCandidateAABBOpaqueKHR $__device; result:$$bool = OpLogicalNot %opaque };
        case hlsl: __intrinsic_asm "$0.CandidateProceduralPrimitiveNonOpaque()", __device;
        default: return false;
        }
    }

    [__no_derivative] uint RayFlags() {
        __target_switch {
        case spirv: return spirv_asm { result:$$uint = OpRayQueryGetRayFlagsKHR $__device };
        case hlsl: __intrinsic_asm "$0.RayFlags()", __device;
        default: return __listed.flags;
        }
    }

    [__no_derivative] float RayTMin() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float = OpRayQueryGetRayTMinKHR $__device };
        case hlsl: __intrinsic_asm "$0.RayTMin()", __device;
        default: return __listed.ray.TMin;
        }
    }

    [__no_derivative] float3 WorldRayOrigin() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float3 = OpRayQueryGetWorldRayOriginKHR $__device };
        case hlsl: __intrinsic_asm "$0.WorldRayOrigin()", __device;
        default: return __listed.ray.Origin;
        }
    }

    [__no_derivative] float3 WorldRayDirection() {
        __target_switch {
        case spirv: return spirv_asm { result:$$float3 = OpRayQueryGetWorldRayDirectionKHR $__device };
        case hlsl: __intrinsic_asm "$0.WorldRayDirection()", __device;
        default: return __listed.ray.Direction;
        }
    }

    [__no_derivative] uint CandidateType() { return __hit<0>().getStatus(); }
    [__no_derivative] uint CommittedStatus() { return __hit<1>().getStatus(); }
    [__no_derivative] float CandidateTriangleRayT() { return __hit<0>().getT(); }
    [__no_derivative] float CommittedRayT() { return __hit<1>().getT(); }
    [__no_derivative] uint CandidatePrimitiveIndex() { return __hit<0>().getPrimitive(); }
    [__no_derivative] uint CommittedPrimitiveIndex() { return __hit<1>().getPrimitive(); }
    [__no_derivative] uint CandidateGeometryIndex() { return __hit<0>().getGeometry(); }
    [__no_derivative] uint CommittedGeometryIndex() { return __hit<1>().getGeometry(); }
    [__no_derivative] uint CandidateInstanceIndex() { return __hit<0>().getInstance(); }
    [__no_derivative] uint CommittedInstanceIndex() { return __hit<1>().getInstance(); }
    [__no_derivative] uint CandidateInstanceID() { return __hit<0>().getCustomIndex(); }
    [__no_derivative] uint CommittedInstanceID() { return __hit<1>().getCustomIndex(); }
    [__no_derivative] uint CandidateInstanceContributionToHitGroupIndex() { return __hit<0>().getRecordOffset(); }
    [__no_derivative] uint CommittedInstanceContributionToHitGroupIndex() { return __hit<1>().getRecordOffset(); }
    [__no_derivative] float2 CandidateTriangleBarycentrics() { return __hit<0>().getBarycentrics(); }
    [__no_derivative] float2 CommittedTriangleBarycentrics() { return __hit<1>().getBarycentrics(); }
    [__no_derivative] bool CandidateTriangleFrontFace() { return __hit<0>().getFrontFace(); }
    [__no_derivative] bool CommittedTriangleFrontFace() { return __hit<1>().getFrontFace(); }
    [__no_derivative] float3 CandidateObjectRayOrigin() { return __hit<0>().getOrigin(); }
    [__no_derivative] float3 CommittedObjectRayOrigin() { return __hit<1>().getOrigin(); }
    [__no_derivative] float3 CandidateObjectRayDirection() { return __hit<0>().getDirection(); }
    [__no_derivative] float3 CommittedObjectRayDirection() { return __hit<1>().getDirection(); }
    [__no_derivative] float4x3 CandidateObjectToWorld4x3() { return __hit<0>().getObjectToWorld(); }
    [__no_derivative] float3x4 CandidateObjectToWorld3x4() { return transpose(CandidateObjectToWorld4x3()); }
    [__no_derivative] float4x3 CommittedObjectToWorld4x3() { return __hit<1>().getObjectToWorld(); }
    [__no_derivative] float3x4 CommittedObjectToWorld3x4() { return transpose(CommittedObjectToWorld4x3()); }
    [__no_derivative] float4x3 CandidateWorldToObject4x3() { return __hit<0>().getWorldToObject(); }
    [__no_derivative] float3x4 CandidateWorldToObject3x4() { return transpose(CandidateWorldToObject4x3()); }
    [__no_derivative] float4x3 CommittedWorldToObject4x3() { return __hit<1>().getWorldToObject(); }
    [__no_derivative] float3x4 CommittedWorldToObject3x4() { return transpose(CommittedWorldToObject4x3()); }
    [__no_derivative] float3[3] CandidateGetIntersectionTriangleVertexPositions() { return __hit<0>().getVertices(); }
    [__no_derivative] float3[3] CommittedGetIntersectionTriangleVertexPositions() { return __hit<1>().getVertices(); }
}

// The same under the names that GLSL gave them.
extension<let fixedFlags : uint> RayQuery<fixedFlags> {
    [__no_derivative] float2 CandidateRayBarycentrics() { return CandidateTriangleBarycentrics(); }
    [__no_derivative] bool CandidateRayFrontFace() { return CandidateTriangleFrontFace(); }
    [__no_derivative] int CandidateRayGeometryIndex() { return CandidateGeometryIndex(); }
    [__no_derivative] int CandidateRayInstanceCustomIndex() { return CandidateInstanceID(); }
    [__no_derivative] int CandidateRayInstanceId() { return CandidateInstanceIndex(); }
    [__no_derivative] int CandidateRayPrimitiveIndex() { return CandidatePrimitiveIndex(); }
    [__no_derivative] uint CandidateRayInstanceShaderBindingTableRecordOffset() { return CandidateInstanceContributionToHitGroupIndex(); }
    [__no_derivative] float3 CandidateRayObjectRayOrigin() { return CandidateObjectRayOrigin(); }
    [__no_derivative] float3 CandidateRayObjectRayDirection() { return CandidateObjectRayDirection(); }
    [__no_derivative] float4x3 CandidateRayObjectToWorld() { return CandidateObjectToWorld4x3(); }
    [__no_derivative] float4x3 CandidateRayWorldToObject() { return CandidateWorldToObject4x3(); }
    [__no_derivative] float2 CommittedRayBarycentrics() { return CommittedTriangleBarycentrics(); }
    [__no_derivative] bool CommittedRayFrontFace() { return CommittedTriangleFrontFace(); }
    [__no_derivative] int CommittedRayGeometryIndex() { return CommittedGeometryIndex(); }
    [__no_derivative] int CommittedRayInstanceCustomIndex() { return CommittedInstanceID(); }
    [__no_derivative] int CommittedRayInstanceId() { return CommittedInstanceIndex(); }
    [__no_derivative] int CommittedRayPrimitiveIndex() { return CommittedPrimitiveIndex(); }
    [__no_derivative] uint CommittedRayInstanceShaderBindingTableRecordOffset() { return CommittedInstanceContributionToHitGroupIndex(); }
    [__no_derivative] float3 CommittedRayObjectRayOrigin() { return CommittedObjectRayOrigin(); }
    [__no_derivative] float3 CommittedRayObjectRayDirection() { return CommittedObjectRayDirection(); }
    [__no_derivative] float4x3 CommittedRayObjectToWorld() { return CommittedObjectToWorld4x3(); }
    [__no_derivative] float4x3 CommittedRayWorldToObject() { return CommittedWorldToObject4x3(); }
}
