// Names from other stages, for files that kernels share with them. Each is an error only once a kernel reaches it.

T __needsFragments<T>() {
    __unsupported("the operations of fragment shaders");
    return {};
}

T __needsRayStages<T>() {
    __unsupported("the stages of a ray-tracing pipeline; a kernel can use RayQuery");
    return {};
}

T __needsGeometryStages<T>() {
    __unsupported("the operations of geometry, tessellation and mesh shaders");
    return {};
}

// ---- Fragments ----

void __discard() { __unsupported("'discard' and 'clip', which belong to fragment shaders"); }
void clip<T>(no_diff T x) { __discard(); }
bool IsHelperLane() { return false; }
uint GetRenderTargetSampleCount() { return __needsFragments<uint>(); }
float2 GetRenderTargetSamplePosition(int index) { return __needsFragments<float2>(); }
T EvaluateAttributeAtCentroid<T>(no_diff T x) { return __needsFragments<T>(); }
T EvaluateAttributeAtSample<T>(no_diff T x, uint index) { return __needsFragments<T>(); }
T EvaluateAttributeSnapped<T>(no_diff T x, int2 offset) { return __needsFragments<T>(); }
T GetAttributeAtVertex<T>(no_diff T x, uint vertex) { return __needsFragments<T>(); }
void beginInvocationInterlock() { __needsFragments<int>(); }
void endInvocationInterlock() { __needsFragments<int>(); }

__handle struct SubpassInput<T = float4> { T SubpassLoad() { return __needsFragments<T>(); } }
__handle struct SubpassInputMS<T = float4> { T SubpassLoad(int index) { return __needsFragments<T>(); } }

struct SAMPLER_FEEDBACK_MIN_MIP {}
struct SAMPLER_FEEDBACK_MIP_REGION_USED {}

interface __Feedback {
    void __refuse() { __unsupported("sampler feedback"); }
    void WriteSamplerFeedback<each A>(no_diff expand each A arguments) { __refuse(); }
    void WriteSamplerFeedbackBias<each A>(no_diff expand each A arguments) { __refuse(); }
    void WriteSamplerFeedbackGrad<each A>(no_diff expand each A arguments) { __refuse(); }
    void WriteSamplerFeedbackLevel<each A>(no_diff expand each A arguments) { __refuse(); }
}

// Each takes the slot of a writable texture.
struct FeedbackTexture2D<T> : __Feedback { RWTexture2D<uint> __texels; }
struct FeedbackTexture2DArray<T> : __Feedback { RWTexture2DArray<uint> __texels; }

// Their order is among fragments, so to a kernel they are the plain resources.
typealias RasterizerOrderedBuffer<T = float4> = RWBuffer<T>;
typealias RasterizerOrderedByteAddressBuffer = RWByteAddressBuffer;
typealias RasterizerOrderedStructuredBuffer<T, L = DefaultDataLayout> = RWStructuredBuffer<T, L>;
typealias RasterizerOrderedTexture1D<T = float4> = RWTexture1D<T>;
typealias RasterizerOrderedTexture2D<T = float4> = RWTexture2D<T>;
typealias RasterizerOrderedTexture3D<T = float4> = RWTexture3D<T>;
typealias RasterizerOrderedTexture1DArray<T = float4> = RWTexture1DArray<T>;
typealias RasterizerOrderedTexture2DArray<T = float4> = RWTexture2DArray<T>;

// ---- Geometry, tessellation and meshes ----

interface __Stream<T> {
    void Append(T vertex) { __needsGeometryStages<int>(); }
    void RestartStrip() { __needsGeometryStages<int>(); }
}

struct PointStream<T> : __Stream<T> {}
struct LineStream<T> : __Stream<T> {}
struct TriangleStream<T> : __Stream<T> {}
typealias InputPatch<T, let N : int> = T[N];
typealias OutputPatch<T, let N : int> = T[N];

struct __MeshOutput<T, let N : uint> {
    __subscript(uint index) -> T {
        get { return __needsGeometryStages<T>(); }
        [nonmutating] set { __needsGeometryStages<int>(); }
    }
}

typealias OutputVertices<T, let N : uint> = __MeshOutput<T, N>;
typealias OutputIndices<T, let N : uint> = __MeshOutput<T, N>;
typealias OutputPrimitives<T, let N : uint> = __MeshOutput<T, N>;
void SetMeshOutputCounts(uint vertices, uint primitives) { __needsGeometryStages<int>(); }
void DispatchMesh<P>(uint x, uint y, uint z, P payload) { __needsGeometryStages<int>(); }

// ---- Ray-tracing pipelines ----

struct BuiltInTriangleIntersectionAttributes { float2 barycentrics; }

void TraceRay<P>(RaytracingAccelerationStructure scene, uint flags, uint mask, uint recordOffset, uint recordStride,
                 uint missIndex, RayDesc ray, inout P payload) {
    __needsRayStages<int>();
}
void TraceMotionRay<P>(RaytracingAccelerationStructure scene, uint flags, uint mask, uint recordOffset,
                       uint recordStride, uint missIndex, RayDesc ray, float time, inout P payload) {
    __needsRayStages<int>();
}
void CallShader<P>(uint index, inout P payload) { __needsRayStages<int>(); }
bool ReportHit<A>(float t, uint kind, A attributes) { return __needsRayStages<bool>(); }
void IgnoreHit() { __needsRayStages<int>(); }
void AcceptHitAndEndSearch() { __needsRayStages<int>(); }
void ReorderThread<each A>(expand each A hints) { __needsRayStages<int>(); }
void MaybeReorderThread<each A>(expand each A hints) { __needsRayStages<int>(); }
float3 HitTriangleVertexPosition(uint vertex) { return __needsRayStages<float3>(); }
uint3 DispatchRaysIndex() { return __needsRayStages<uint3>(); }
uint3 DispatchRaysDimensions() { return __needsRayStages<uint3>(); }
float3 WorldRayOrigin() { return __needsRayStages<float3>(); }
float3 WorldRayDirection() { return __needsRayStages<float3>(); }
float3 ObjectRayOrigin() { return __needsRayStages<float3>(); }
float3 ObjectRayDirection() { return __needsRayStages<float3>(); }
float RayTMin() { return __needsRayStages<float>(); }
float RayTCurrent() { return __needsRayStages<float>(); }
float RayCurrentTime() { return __needsRayStages<float>(); }
uint RayFlags() { return __needsRayStages<uint>(); }
uint InstanceIndex() { return __needsRayStages<uint>(); }
uint InstanceID() { return __needsRayStages<uint>(); }
uint PrimitiveIndex() { return __needsRayStages<uint>(); }
uint GeometryIndex() { return __needsRayStages<uint>(); }
uint HitKind() { return __needsRayStages<uint>(); }
int GetClusterID() { return __needsRayStages<int>(); }
bool IsSphereHit() { return __needsRayStages<bool>(); }
bool IsLssHit() { return __needsRayStages<bool>(); }
float4 GetSpherePositionAndRadius() { return __needsRayStages<float4>(); }
float2x4 GetLssPositionsAndRadii() { return __needsRayStages<float2x4>(); }
float3x4 ObjectToWorld() { return __needsRayStages<float3x4>(); }
float3x4 WorldToObject() { return __needsRayStages<float3x4>(); }
float3x4 ObjectToWorld3x4() { return __needsRayStages<float3x4>(); }
float3x4 WorldToObject3x4() { return __needsRayStages<float3x4>(); }
float4x3 ObjectToWorld4x3() { return __needsRayStages<float4x3>(); }
float4x3 WorldToObject4x3() { return __needsRayStages<float4x3>(); }

struct HitObject {
    static HitObject TraceRay<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject TraceMotionRay<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject MakeHit<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject MakeMotionHit<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject MakeMiss<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject MakeMotionMiss<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject MakeNop<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static HitObject FromRayQuery<each A>(expand each A arguments) { return __needsRayStages<HitObject>(); }
    static void Invoke<each A>(expand each A arguments) { __needsRayStages<int>(); }
    A GetAttributes<A>() { return __needsRayStages<A>(); }
    void SetShaderTableIndex(uint index) { __needsRayStages<int>(); }
    uint LoadLocalRootTableConstant(uint offset) { return __needsRayStages<uint>(); }
    bool IsHit() { return __needsRayStages<bool>(); }
    bool IsMiss() { return __needsRayStages<bool>(); }
    bool IsNop() { return __needsRayStages<bool>(); }
    bool IsSphereHit() { return __needsRayStages<bool>(); }
    bool IsLssHit() { return __needsRayStages<bool>(); }
    RayDesc GetRayDesc() { return __needsRayStages<RayDesc>(); }
    uint GetShaderTableIndex() { return __needsRayStages<uint>(); }
    uint GetInstanceIndex() { return __needsRayStages<uint>(); }
    uint GetInstanceID() { return __needsRayStages<uint>(); }
    uint GetGeometryIndex() { return __needsRayStages<uint>(); }
    uint GetPrimitiveIndex() { return __needsRayStages<uint>(); }
    uint GetHitKind() { return __needsRayStages<uint>(); }
    uint GetRayFlags() { return __needsRayStages<uint>(); }
    int GetClusterID() { return __needsRayStages<int>(); }
    float GetRayTMin() { return __needsRayStages<float>(); }
    float GetRayTCurrent() { return __needsRayStages<float>(); }
    float GetCurrentTime() { return __needsRayStages<float>(); }
    float3 GetWorldRayOrigin() { return __needsRayStages<float3>(); }
    float3 GetWorldRayDirection() { return __needsRayStages<float3>(); }
    float3 GetObjectRayOrigin() { return __needsRayStages<float3>(); }
    float3 GetObjectRayDirection() { return __needsRayStages<float3>(); }
    float4x3 GetObjectToWorld() { return __needsRayStages<float4x3>(); }
    float4x3 GetWorldToObject() { return __needsRayStages<float4x3>(); }
    float4x3 GetObjectToWorld4x3() { return __needsRayStages<float4x3>(); }
    float4x3 GetWorldToObject4x3() { return __needsRayStages<float4x3>(); }
    float3x4 GetObjectToWorld3x4() { return __needsRayStages<float3x4>(); }
    float3x4 GetWorldToObject3x4() { return __needsRayStages<float3x4>(); }
    float4 GetSpherePositionAndRadius() { return __needsRayStages<float4>(); }
    float2x4 GetLssPositionsAndRadii() { return __needsRayStages<float2x4>(); }
}
