// Resources that are chosen by a number: handles into the descriptor heap, and bindings of no fixed type.

enum DescriptorKind {
    Unknown, Texture, CombinedTextureSampler, ConstantBuffer, StorageBuffer, Buffer = StorageBuffer, Sampler,
    AccelerationStructure, UniformTexelBuffer, StorageTexelBuffer
}
enum DescriptorAccess { Unknown = -1, Read, ReadWrite, Write, RasterizerOrdered, Feedback }
enum BindlessDescriptorOptions { None, VkMutable }

interface IOpaqueDescriptor {
    static const DescriptorKind kind;
    static const DescriptorAccess descriptorAccess;
}

extension<T : IOpaqueDescriptor> T {
    typealias Handle = DescriptorHandle<T>;
    __implicit_conversion(100) __init(DescriptorHandle<T> handle) { this = getDescriptorFromHandle(handle); }
    __implicit_conversion(100) __init(UntypedResourceHandle handle) { this = T(DescriptorHandle<T>(handle)); }
    __implicit_conversion(100) __init(UntypedSamplerHandle handle) { this = T(DescriptorHandle<T>(handle)); }
    [__builtin(retype_resource)] __implicit_conversion(100) __init<let K : __DynamicResourceKind>(__DynamicResource<K> resource);
}

// The checker looks through a handle for members and subscripts, as it does through a pointer.
struct DescriptorHandle<T : IOpaqueDescriptor> : IComparable {
    uint2 __bits;

    __init(uint2 bits) { __bits = bits; }
    __init(uint64_t bits) { __bits = uint2(uint(bits), uint(bits >> 32)); }
    __implicit_conversion(100) __init(UntypedResourceHandle handle) { __bits = uint2(handle.index, 0); }
    __implicit_conversion(100) __init(UntypedSamplerHandle handle) { __bits = uint2(handle.index, 0); }
    property uint64_t __word { get { return uint64_t(__bits.y) << 32 | __bits.x; } }
    bool equals(This other) { return all(__bits == other.__bits); }
    bool lessThan(This other) { return __bits.x < other.__bits.x; }
    bool lessThanOrEquals(This other) { return __bits.x <= other.__bits.x; }
}

// An element of the array of all T that lies at this binding of the heap's descriptor set.
[__builtin(heap_element)] T __heapElement<T, let binding : int>(uint index);

// A module may export a function that takes this one's place.
extern T getDescriptorFromHandle<T : IOpaqueDescriptor>(DescriptorHandle<T> handle) {
    return defaultGetDescriptorFromHandle(handle);
}

T defaultGetDescriptorFromHandle<T : IOpaqueDescriptor>(
    DescriptorHandle<T> handle, BindlessDescriptorOptions options = BindlessDescriptorOptions.VkMutable) {
    let index = handle.__bits.x;
    __target_switch {
    case spirv:
        if (T.kind == DescriptorKind.AccelerationStructure)
            return __sceneAt<T>(handle.__word);
        break;
    case hlsl: break;
    default: __unsupported("descriptor handles");
    }
    if (T.kind == DescriptorKind.Sampler)
        return __heapElement<T, 0>(index);
    else if (T.kind == DescriptorKind.CombinedTextureSampler)
        return __heapElement<T, 1>(index);
    else if (options == BindlessDescriptorOptions.VkMutable)
        return __heapElement<T, 2>(index);
    static const int byKind = T.kind == DescriptorKind.Texture ? (T.descriptorAccess == DescriptorAccess.Read ? 2 : 3)
                            : T.kind == DescriptorKind.UniformTexelBuffer ? 4
                            : T.kind == DescriptorKind.StorageTexelBuffer ? 5
                            : T.kind == DescriptorKind.ConstantBuffer ? 6 : 7;
    return __heapElement<T, byKind>(index);
}

// ---- As HLSL names the heaps ----

struct UntypedResourceHandle { uint index; }
struct UntypedSamplerHandle { uint index; }
struct __ResourceHeap { __subscript(uint index) -> UntypedResourceHandle { get { return { index }; } } }
struct __SamplerHeap { __subscript(uint index) -> UntypedSamplerHandle { get { return { index }; } } }
static const __ResourceHeap ResourceDescriptorHeap = {};
static const __SamplerHeap SamplerDescriptorHeap = {};

// ---- Bindings that hold resources of several types ----

enum __DynamicResourceKind { General, Sampler }

__handle struct __DynamicResource<let kind : __DynamicResourceKind = __DynamicResourceKind.General> {
    [__builtin(retype_resource)] T as<T : IOpaqueDescriptor>();
    [__builtin(retype_resource)] T asOpaqueDescriptor<T : IOpaqueDescriptor>();
}

// ---- What each resource is ----

interface __Descriptor<let K : DescriptorKind, let A : DescriptorAccess = DescriptorAccess.Read> {}

extension<let K : DescriptorKind, let A : DescriptorAccess, T : __Descriptor<K, A>> T : IOpaqueDescriptor {
    static const DescriptorKind kind = K;
    static const DescriptorAccess descriptorAccess = A;
}

extension SamplerState : __Descriptor<DescriptorKind.Sampler> {}
extension SamplerComparisonState : __Descriptor<DescriptorKind.Sampler> {}
extension RaytracingAccelerationStructure : __Descriptor<DescriptorKind.AccelerationStructure> {}
extension<T, L> ConstantBuffer<T, L> : __Descriptor<DescriptorKind.ConstantBuffer> {}
extension<T, L> StructuredBuffer<T, L> : __Descriptor<DescriptorKind.StorageBuffer> {}
extension<T, L> RWStructuredBuffer<T, L> : __Descriptor<DescriptorKind.StorageBuffer, DescriptorAccess.ReadWrite> {}
extension ByteAddressBuffer : __Descriptor<DescriptorKind.StorageBuffer> {}
extension RWByteAddressBuffer : __Descriptor<DescriptorKind.StorageBuffer, DescriptorAccess.ReadWrite> {}
extension<T> Buffer<T> : __Descriptor<DescriptorKind.UniformTexelBuffer> {}
extension<T> RWBuffer<T> : __Descriptor<DescriptorKind.StorageTexelBuffer, DescriptorAccess.ReadWrite> {}
extension<T> Texture1D<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T> Texture2D<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T> Texture3D<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T> Texture1DArray<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T> Texture2DArray<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T> TextureCube<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T> TextureCubeArray<T> : __Descriptor<DescriptorKind.Texture> {}
extension<T, let S : int> Texture2DMS<T, S> : __Descriptor<DescriptorKind.Texture> {}
extension<T, let S : int> Texture2DMSArray<T, S> : __Descriptor<DescriptorKind.Texture> {}
extension<T> Sampler1D<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> Sampler2D<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> Sampler3D<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> Sampler1DArray<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> Sampler2DArray<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> SamplerCube<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> SamplerCubeArray<T> : __Descriptor<DescriptorKind.CombinedTextureSampler> {}
extension<T> RWTexture1D<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.ReadWrite> {}
extension<T> RWTexture2D<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.ReadWrite> {}
extension<T> RWTexture3D<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.ReadWrite> {}
extension<T> RWTexture1DArray<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.ReadWrite> {}
extension<T> RWTexture2DArray<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.ReadWrite> {}
extension<T> WTexture1D<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.Write> {}
extension<T> WTexture2D<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.Write> {}
extension<T> WTexture3D<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.Write> {}
extension<T> WTexture1DArray<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.Write> {}
extension<T> WTexture2DArray<T> : __Descriptor<DescriptorKind.Texture, DescriptorAccess.Write> {}
