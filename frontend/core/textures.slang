// Textures: loads, stores and sampling. Each kind takes its methods from the interfaces here.
// N counts the coordinates, of which an array's layer is the last.

__op(texture_load) T __loadTexel<T, H, C>(H texture, C position, int level);
__op(texture_store) void __storeTexel<H, C, T>(H texture, C position, T value);
__op(texture_sample) T __sampleTexel<T, H, S, C>(H texture, S sampler, no_diff C position, no_diff float level);
__op(texture_filter, "level") T __filterAtLevel<T, H, S, C, O, A>(
    H texture, S sampler, no_diff C position, O offset, no_diff A level, no_diff A unused);
__op(texture_filter, "gradients") T __filterByGradients<T, H, S, C, O, A>(
    H texture, S sampler, no_diff C position, O offset, no_diff A dx, no_diff A dy);
__op(texture_filter, "quad") T __filterByQuad<T, H, S, C, O, A>(
    H texture, S sampler, no_diff C position, O offset, no_diff A bias, no_diff A leastLevel);
__op(texture_filter, "compare") T __filterComparing<T, H, S, C, O, A>(
    H texture, S sampler, no_diff C position, O offset, no_diff A level, no_diff A reference);
__op(texture_size) vector<uint, N> __textureSize<let N : int, H>(H texture, int level);

uint __levelCount<let N : int, H>(H texture) {
    uint extent = 0, count = 1;
    __target_switch {
    case spirv: return spirv_asm { OpCapability ImageQuery; result:$$uint = OpImageQueryLevels $texture };
    case wgsl: __intrinsic_asm "textureNumLevels($0)";
    case metal: __intrinsic_asm "$0.get_num_mip_levels()";
    case hlsl: __askHlslForLevels<N>(texture, extent, count);
    default: break;
    }
    return count;
}

void __askHlslForLevels<let N : int, H>(H texture, inout uint extent, inout uint count) {
    if (N == 1)
        __intrinsic_asm "$0.GetDimensions(0, $*1, $*2)";
    else if (N == 2)
        __intrinsic_asm "$0.GetDimensions(0, $*1, $*1, $*2)";
    else
        __intrinsic_asm "$0.GetDimensions(0, $*1, $*1, $*1, $*2)";
}

// ---- Sizes ----

interface __Extent1 {
    void GetDimensions<U : __BuiltinArithmeticType>(out U width) { width = U(__textureSize<1>(this, 0).x); }
}

interface __Levels1 : __Extent1 {
    void GetDimensions<U : __BuiltinArithmeticType>(uint level, out U width, out U levels) {
        width = U(__textureSize<1>(this, int(level)).x);
        levels = U(__levelCount<1>(this));
    }
}

interface __Extent2 {
    void __extent<U : __BuiltinArithmeticType>(uint level, out U width, out U height) {
        let size = __textureSize<2>(this, int(level));
        width = U(size.x);
        height = U(size.y);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height) { __extent(0, width, height); }
}

interface __Levels2 : __Extent2 {
    void GetDimensions<U : __BuiltinArithmeticType>(uint level, out U width, out U height, out U levels) {
        __extent(level, width, height);
        levels = U(__levelCount<2>(this));
    }
}

interface __Extent3 {
    void __extent<U : __BuiltinArithmeticType>(uint level, out U width, out U height, out U depth) {
        let size = __textureSize<3>(this, int(level));
        width = U(size.x);
        height = U(size.y);
        depth = U(size.z);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U depth) {
        __extent(0, width, height, depth);
    }
}

interface __Levels3 : __Extent3 {
    void GetDimensions<U : __BuiltinArithmeticType>(uint level, out U width, out U height, out U depth, out U levels) {
        __extent(level, width, height, depth);
        levels = U(__levelCount<3>(this));
    }
}

// ---- Texels ----

// `texture.mips[level][position]`.
struct __MipLevel<T, let N : int, H> {
    H texture;
    int level;
    __subscript(vector<uint, N> position) -> T {
        get { return __loadTexel<T>(texture, vector<int, N>(position), level); }
    }
}

struct __MipLevels<T, let N : int, H> {
    H texture;
    __subscript(uint level) -> __MipLevel<T, N, H> { get { return { texture, int(level) }; } }
}

interface __Fetched<T, let N : int, let AXES : int = N> {
    property __MipLevels<T, N, This> mips { get { return { this }; } }
    __subscript(vector<uint, N> position) -> T { get { return __loadTexel<T>(this, vector<int, N>(position), 0); } }

    // The level follows the coordinates.
    T Load(vector<int, N + 1> location, vector<int, AXES> offset = 0) {
        vector<int, N> position = {};
        [ForceUnroll] for (int i = 0; i < N; i++)
            position[i] = location[i];
        [ForceUnroll] for (int i = 0; i < AXES; i++)
            position[i] += offset[i];
        return __loadTexel<T>(this, position, location[N]);
    }
    T Load(vector<int, N + 1> location, vector<int, AXES> offset, out uint status) { return __needsStatus<T>(status); }
}

// The forms that sd lacks, declared so that only reaching them is an error.
interface __Filtered<T> {
    float SampleCmpBias<each A>(no_diff expand each A arguments) { return __needsOtherSampling<float>(); }
    float SampleCmpGrad<each A>(no_diff expand each A arguments) { return __needsOtherSampling<float>(); }
}

T __needsOtherSampling<T>() {
    __unsupported("clamping a level of detail, or comparing with a bias, with gradients, or with an offset and no level");
    return {};
}

T __needsStatus<T>(out uint status) {
    __unsupported("asking whether a tiled resource is mapped");
    status = 0;
    return {};
}

bool CheckAccessFullyMapped(uint status) { return __needsStatus<bool>(status); }

float __compareByQuad<H, S, C>(H texture, S sampler, no_diff C position, no_diff float reference) {
    __target_switch {
    case hlsl: __intrinsic_asm "$0.SampleCmp($1, $2, $3)";
    case spirv:
        return spirv_asm { result:$$float = OpImageSampleDrefImplicitLod __sampledImage($texture $sampler) $position $reference };
    default: __unsupported("comparison sampling"); return 0;
    }
}

// The level that the quad would sample: as the sampler clamps it, and before.
float2 __levelsOfDetail<H, S, C>(H texture, S sampler, no_diff C position) {
    __target_switch {
    case hlsl: __intrinsic_asm "float2($0.CalculateLevelOfDetail($1, $2), $0.CalculateLevelOfDetailUnclamped($1, $2))";
    case spirv:
        return spirv_asm { OpCapability ImageQuery; result:$$float2 = OpImageQueryLod __sampledImage($texture $sampler) $position };
    default: __unsupported("asking for a level of detail"); return 0;
    }
}

// AXES counts the coordinates without the layer.
interface __Sampled<T, let N : int, let AXES : int = N> : __Filtered<T> {
    [__no_derivative]
    T SampleLevel(SamplerState sampler, vector<float, N> position, float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    [__no_derivative]
    T SampleLevel(SamplerState sampler, vector<float, N> position, float level, vector<int, AXES> offset) {
        return __filterAtLevel<T>(this, sampler, position, offset, level, 0.0);
    }
    [__no_derivative]
    T SampleLevelZero(SamplerState sampler, vector<float, N> position) {
        return SampleLevel(sampler, position, 0);
    }
    [__no_derivative]
    T SampleLevelZero(SamplerState sampler, vector<float, N> position, vector<int, AXES> offset) {
        return SampleLevel(sampler, position, 0, offset);
    }
    [__no_derivative]
    T SampleGrad(SamplerState sampler, vector<float, N> position, vector<float, AXES> dx, vector<float, AXES> dy,
                 vector<int, AXES> offset = 0) {
        return __filterByGradients<T>(this, sampler, position, offset, dx, dy);
    }
    [__no_derivative]
    T Sample(SamplerState sampler, vector<float, N> position, vector<int, AXES> offset = 0, float leastLevel = 0) {
        return __filterByQuad<T>(this, sampler, position, offset, 0.0, leastLevel);
    }
    [__no_derivative]
    T SampleBias(SamplerState sampler, vector<float, N> position, float bias, vector<int, AXES> offset = 0) {
        return __filterByQuad<T>(this, sampler, position, offset, bias, 0.0);
    }
    [__no_derivative]
    float SampleCmpLevel(SamplerComparisonState sampler, vector<float, N> position, float reference, float level,
                         vector<int, AXES> offset = 0) {
        return __filterComparing<float>(this, sampler, position, offset, level, reference);
    }
    [__no_derivative]
    float SampleCmpLevelZero(SamplerComparisonState sampler, vector<float, N> position, float reference,
                             vector<int, AXES> offset = 0) {
        return SampleCmpLevel(sampler, position, reference, 0, offset);
    }
    [__no_derivative]
    float SampleCmp(SamplerComparisonState sampler, vector<float, N> position, float reference) {
        return __compareByQuad(this, sampler, position, reference);
    }
    [__no_derivative]
    float CalculateLevelOfDetail(SamplerState sampler, vector<float, AXES> position) {
        return __levelsOfDetail(this, sampler, position).x;
    }
    [__no_derivative]
    float CalculateLevelOfDetailUnclamped(SamplerState sampler, vector<float, AXES> position) {
        return __levelsOfDetail(this, sampler, position).y;
    }

    // More forms that are errors once they are reached.
    float SampleCmp<each A>(SamplerComparisonState sampler, no_diff vector<float, N> position, no_diff float reference, vector<int, AXES> offset, no_diff expand each A rest) {
        return __needsOtherSampling<float>();
    }
    T Sample(SamplerState sampler, no_diff vector<float, N> position, vector<int, AXES> offset, no_diff float leastLevel, out uint status) {
        return __needsStatus<T>(status);
    }
    T SampleLevel(SamplerState sampler, no_diff vector<float, N> position, no_diff float level, vector<int, AXES> offset, out uint status) {
        return __needsStatus<T>(status);
    }
    T SampleBias<each A>(SamplerState sampler, no_diff vector<float, N> position, no_diff float bias, vector<int, AXES> offset, no_diff float leastLevel, expand each A status) {
        return __needsOtherSampling<T>();
    }
    T SampleGrad<each A>(SamplerState sampler, no_diff vector<float, N> position, no_diff vector<float, AXES> dx, no_diff vector<float, AXES> dy,
                         vector<int, AXES> offset, no_diff float leastLevel, expand each A status) {
        return __needsOtherSampling<T>();
    }
    float SampleCmpLevelZero(SamplerComparisonState sampler, no_diff vector<float, N> position, no_diff float reference, vector<int, AXES> offset, out uint status) {
        return __needsStatus<float>(status);
    }
}

// A texture that has its own sampler.
interface __Combined<T, let N : int, let AXES : int = N> : __Filtered<T> {
    [__no_derivative]
    T SampleLevel(vector<float, N> position, float level) {
        return __sampleTexel<T>(this, this, position, level);
    }
    [__no_derivative]
    T SampleLevel(vector<float, N> position, float level, vector<int, AXES> offset) {
        return __filterAtLevel<T>(this, this, position, offset, level, 0.0);
    }
    [__no_derivative]
    T SampleLevelZero(vector<float, N> position) {
        return SampleLevel(position, 0);
    }
    [__no_derivative]
    T SampleLevelZero(vector<float, N> position, vector<int, AXES> offset) {
        return SampleLevel(position, 0, offset);
    }
    [__no_derivative]
    T SampleGrad(vector<float, N> position, vector<float, AXES> dx, vector<float, AXES> dy,
                 vector<int, AXES> offset = 0) {
        return __filterByGradients<T>(this, this, position, offset, dx, dy);
    }
    [__no_derivative]
    T Sample(vector<float, N> position, vector<int, AXES> offset = 0, float leastLevel = 0) {
        return __filterByQuad<T>(this, this, position, offset, 0.0, leastLevel);
    }
    [__no_derivative]
    T SampleBias(vector<float, N> position, float bias, vector<int, AXES> offset = 0) {
        return __filterByQuad<T>(this, this, position, offset, bias, 0.0);
    }
    [__no_derivative]
    float SampleCmpLevel(vector<float, N> position, float reference, float level,
                         vector<int, AXES> offset = 0) {
        return __filterComparing<float>(this, this, position, offset, level, reference);
    }
    [__no_derivative]
    float SampleCmpLevelZero(vector<float, N> position, float reference,
                             vector<int, AXES> offset = 0) {
        return SampleCmpLevel(position, reference, 0, offset);
    }
    [__no_derivative]
    float SampleCmp(vector<float, N> position, float reference) {
        return __compareByQuad(this, this, position, reference);
    }
    [__no_derivative]
    float CalculateLevelOfDetail(vector<float, AXES> position) {
        return __levelsOfDetail(this, this, position).x;
    }
    [__no_derivative]
    float CalculateLevelOfDetailUnclamped(vector<float, AXES> position) {
        return __levelsOfDetail(this, this, position).y;
    }

    // More forms that are errors once they are reached.
    float SampleCmp<each A>(no_diff vector<float, N> position, no_diff float reference, vector<int, AXES> offset, no_diff expand each A rest) {
        return __needsOtherSampling<float>();
    }
    T Sample(no_diff vector<float, N> position, vector<int, AXES> offset, no_diff float leastLevel, out uint status) {
        return __needsStatus<T>(status);
    }
    T SampleLevel(no_diff vector<float, N> position, no_diff float level, vector<int, AXES> offset, out uint status) {
        return __needsStatus<T>(status);
    }
    T SampleBias<each A>(no_diff vector<float, N> position, no_diff float bias, vector<int, AXES> offset, no_diff float leastLevel, expand each A status) {
        return __needsOtherSampling<T>();
    }
    T SampleGrad<each A>(no_diff vector<float, N> position, no_diff vector<float, AXES> dx, no_diff vector<float, AXES> dy,
                         vector<int, AXES> offset, no_diff float leastLevel, expand each A status) {
        return __needsOtherSampling<T>();
    }
    float SampleCmpLevelZero(no_diff vector<float, N> position, no_diff float reference, vector<int, AXES> offset, out uint status) {
        return __needsStatus<float>(status);
    }
}

interface __Multisampled<T, let N : int> {
    T Load(vector<int, N> position, int index, int2 offset = 0) {
        position[0] += offset.x;
        position[1] += offset.y;
        return __loadTexel<T>(this, position, index);
    }
    __subscript(vector<uint, N> position, int index = 0) -> T { get { return Load(vector<int, N>(position), index); } }

    T Load(vector<int, N> position, int index, int2 offset, out uint status) { return __needsStatus<T>(status); }

    float2 GetSamplePosition(int index) {
        __target_switch {
        case hlsl: __intrinsic_asm "$0.GetSamplePosition($1)";
        default: __unsupported("asking for the position of a sample"); return 0;
        }
    }

    uint __sampleCount() {
        uint extent = 0, count = 1;
        __target_switch {
        case spirv: return spirv_asm { OpCapability ImageQuery; result:$$uint = OpImageQuerySamples $this };
        case wgsl: __intrinsic_asm "textureNumSamples($0)";
        case metal: __intrinsic_asm "$0.get_num_samples()";
        case hlsl: __askHlslForSamples<N>(this, extent, count);
        default: break;
        }
        return count;
    }
}

void __askHlslForSamples<let N : int, H>(H texture, inout uint extent, inout uint count) {
    if (N == 2)
        __intrinsic_asm "$0.GetDimensions($*1, $*1, $*2)";
    else
        __intrinsic_asm "$0.GetDimensions($*1, $*1, $*1, $*2)";
}

interface __Stored<T, let N : int> {
    void Store(vector<uint, N> position, no_diff T value) { __storeTexel(this, vector<int, N>(position), value); }
}

interface __Updated<T, let N : int> : __Stored<T, N> {
    T Load(vector<int, N> position) { return __loadTexel<T>(this, position, 0); }
    T Load(vector<int, N> position, out uint status) { return __needsStatus<T>(status); }
    __subscript(vector<uint, N> position) -> T {
        get { return Load(vector<int, N>(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    float InterlockedAddF32(vector<uint, N> position, float value) {
        return __slang_noop_cast<float>(__atomic_add(this[position], __slang_noop_cast<T>(value)));
    }
    void InterlockedAddF32(vector<uint, N> position, float value, out float original) {
        original = InterlockedAddF32(position, value);
    }
}

// ---- The kinds ----

__handle struct SamplerState {}
__handle struct SamplerComparisonState {}

__handle struct Texture1D<T = float4> : __Levels1, __Fetched<T, 1>, __Sampled<T, 1> {}
__handle struct Texture2D<T = float4> : __Levels2, __Fetched<T, 2>, __Sampled<T, 2> {}
__handle struct Texture3D<T = float4> : __Levels3, __Fetched<T, 3>, __Sampled<T, 3> {}
__handle struct Texture1DArray<T = float4> : __Levels2, __Fetched<T, 2, 1>, __Sampled<T, 2, 1> {}
__handle struct Texture2DArray<T = float4> : __Levels3, __Fetched<T, 3, 2>, __Sampled<T, 3, 2> {}
__handle struct TextureCube<T = float4> : __Levels2, __Sampled<T, 3> {}
__handle struct TextureCubeArray<T = float4> : __Levels3, __Sampled<T, 4, 3> {}

__handle struct Texture2DMS<T = float4, let samples : int = 0> : __Extent2, __Multisampled<T, 2> {
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U count) {
        this.__extent(0, width, height);
        count = U(this.__sampleCount());
    }
}

__handle struct Texture2DMSArray<T = float4, let samples : int = 0> : __Extent3, __Multisampled<T, 3> {
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U layers, out U count) {
        this.__extent(0, width, height, layers);
        count = U(this.__sampleCount());
    }
}

interface __UpdatedSamples<T, let N : int> {
    T Load(vector<int, N> position, int index) {
        __target_switch {
        case spirv: return __loadTexel<T>(this, position, index);
        default: __unsupported("writable textures of several samples"); return {};
        }
    }
    void Store(vector<uint, N> position, int index, no_diff T value) { __unsupported("writing to one sample of a texture"); }
    __subscript(vector<uint, N> position, int index = 0) -> T {
        get { return Load(vector<int, N>(position), index); }
        [nonmutating] set { Store(position, index, newValue); }
    }
}

__handle struct RWTexture2DMS<T = float4, let samples : int = 0> : __Extent2, __UpdatedSamples<T, 2> {}
__handle struct RWTexture2DMSArray<T = float4, let samples : int = 0> : __Extent3, __UpdatedSamples<T, 3> {}

__handle struct Sampler1D<T = float4> : __Levels1, __Fetched<T, 1>, __Combined<T, 1> {}
__handle struct Sampler2D<T = float4> : __Levels2, __Fetched<T, 2>, __Combined<T, 2> {}
__handle struct Sampler3D<T = float4> : __Levels3, __Fetched<T, 3>, __Combined<T, 3> {}
__handle struct Sampler1DArray<T = float4> : __Levels2, __Fetched<T, 2, 1>, __Combined<T, 2, 1> {}
__handle struct Sampler2DArray<T = float4> : __Levels3, __Fetched<T, 3, 2>, __Combined<T, 3, 2> {}
__handle struct SamplerCube<T = float4> : __Levels2, __Combined<T, 3> {}
__handle struct SamplerCubeArray<T = float4> : __Levels3, __Combined<T, 4, 3> {}

__handle struct RWTexture1D<T = float4> : __Extent1, __Updated<T, 1> {}
__handle struct RWTexture2D<T = float4> : __Extent2, __Updated<T, 2> {}
__handle struct RWTexture3D<T = float4> : __Extent3, __Updated<T, 3> {}
__handle struct RWTexture1DArray<T = float4> : __Extent2, __Updated<T, 2> {}
__handle struct RWTexture2DArray<T = float4> : __Extent3, __Updated<T, 3> {}

__handle struct WTexture1D<T = float4> : __Extent1, __Stored<T, 1> {}
__handle struct WTexture2D<T = float4> : __Extent2, __Stored<T, 2> {}
__handle struct WTexture3D<T = float4> : __Extent3, __Stored<T, 3> {}
__handle struct WTexture1DArray<T = float4> : __Extent2, __Stored<T, 2> {}
__handle struct WTexture2DArray<T = float4> : __Extent3, __Stored<T, 3> {}

__handle struct RWBuffer<T = float4> : __Extent1, __Updated<T, 1> {}
__handle struct Buffer<T = float4> : __Extent1 {
    T Load(int position) { return __loadTexel<T>(this, position, 0); }
    T Load(int position, out uint status) { return __needsStatus<T>(status); }
    __subscript(uint position) -> T { get { return Load(int(position)); } }
}

// To a kernel, a depth texture is one of floats.
typealias DepthTexture1D = Texture1D<float>;
typealias DepthTexture2D = Texture2D<float>;
typealias DepthTexture1DArray = Texture1DArray<float>;
typealias DepthTexture2DArray = Texture2DArray<float>;
typealias DepthTextureCube = TextureCube<float>;
typealias DepthTextureCubeArray = TextureCubeArray<float>;
typealias DepthTexture2DMS = Texture2DMS<float>;
typealias DepthTexture2DMSArray = Texture2DMSArray<float>;
typealias Sampler1DShadow = Sampler1D<float>;
typealias Sampler2DShadow = Sampler2D<float>;
typealias Sampler1DArrayShadow = Sampler1DArray<float>;
typealias Sampler2DArrayShadow = Sampler2DArray<float>;
typealias SamplerCubeShadow = SamplerCube<float>;
typealias SamplerCubeArrayShadow = SamplerCubeArray<float>;

// ---- Gathering ----

// One of the four texels that bilinear filtering would blend. Sampling it at its centre keeps the sampler's addressing.
[ForceInline] vector<float, N> __centreOfGathered<H, let N : int>(H texture, vector<float, N> position, int2 offset, int i) {
    let extent = __textureSize<N>(texture, 0);
    let size = float2(extent[0], extent[1]);
    let first = floor(float2(position[0], position[1]) * size - 0.5) + 0.5 + float2(offset);
    let centre = (first + float2(i == 1 || i == 2, i < 2)) / size;
    position[0] = centre.x;
    position[1] = centre.y;
    return position;
}

vector<T.Element, 4> __gather<T : ITexelElement, let channel : int, H, S, let N : int>(
    H texture, S sampler, vector<float, N> position, int2 offset) {
    static_assert(channel < T.elementCount, "the texture has no such channel");
    vector<T.Element, 4> gathered = {};
    [ForceUnroll] for (int i = 0; i < 4; i++) {
        let texel = __sampleTexel<T>(texture, sampler, __centreOfGathered(texture, position, offset, i), 0);
        gathered[i] = reinterpret<T.Element[T.elementCount]>(texel)[channel];
    }
    return gathered;
}

float4 __gatherComparing<H, S, let N : int>(H texture, S sampler, vector<float, N> position, float reference, int2 offset) {
    float4 gathered = {};
    [ForceUnroll] for (int i = 0; i < 4; i++)
        gathered[i] = __filterComparing<float>(texture, sampler, __centreOfGathered(texture, position, offset, i), int2(0), 0.0, reference);
    return gathered;
}

// With an offset for each, every texel is the upper left one of its own four.
vector<T.Element, 4> __gatherApart<T : ITexelElement, let channel : int, H, S, let N : int>(
    H texture, S sampler, vector<float, N> position, int2 offsets[4]) {
    vector<T.Element, 4> gathered = {};
    [ForceUnroll] for (int i = 0; i < 4; i++)
        gathered[i] = __gather<T, channel>(texture, sampler, position, offsets[i]).w;
    return gathered;
}

interface __Gathered<T : ITexelElement, let N : int> {
    [__no_derivative] float4 GatherCmp(SamplerComparisonState sampler, vector<float, N> position, float reference, int2 offset = 0) {
        return __gatherComparing(this, sampler, position, reference, offset);
    }
    [__no_derivative] float4 GatherCmpRed(SamplerComparisonState sampler, vector<float, N> position, float reference, int2 offset = 0) {
        return __gatherComparing(this, sampler, position, reference, offset);
    }
    vector<T.Element, 4> Gather(SamplerState sampler, vector<float, N> position, int2 offset = 0) {
        return __gather<T, 0>(this, sampler, position, offset);
    }
    vector<T.Element, 4> Gather(SamplerState sampler, vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 0>(this, sampler, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherRed(SamplerState sampler, vector<float, N> position, int2 offset = 0) {
        return __gather<T, 0>(this, sampler, position, offset);
    }
    vector<T.Element, 4> GatherRed(SamplerState sampler, vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 0>(this, sampler, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherGreen(SamplerState sampler, vector<float, N> position, int2 offset = 0) {
        return __gather<T, 1>(this, sampler, position, offset);
    }
    vector<T.Element, 4> GatherGreen(SamplerState sampler, vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 1>(this, sampler, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherBlue(SamplerState sampler, vector<float, N> position, int2 offset = 0) {
        return __gather<T, 2>(this, sampler, position, offset);
    }
    vector<T.Element, 4> GatherBlue(SamplerState sampler, vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 2>(this, sampler, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherAlpha(SamplerState sampler, vector<float, N> position, int2 offset = 0) {
        return __gather<T, 3>(this, sampler, position, offset);
    }
    vector<T.Element, 4> GatherAlpha(SamplerState sampler, vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 3>(this, sampler, position, { first, second, third, fourth });
    }
}

interface __CombinedGathered<T : ITexelElement, let N : int> {
    [__no_derivative] float4 GatherCmp(vector<float, N> position, float reference, int2 offset = 0) {
        return __gatherComparing(this, this, position, reference, offset);
    }
    [__no_derivative] float4 GatherCmpRed(vector<float, N> position, float reference, int2 offset = 0) {
        return __gatherComparing(this, this, position, reference, offset);
    }
    vector<T.Element, 4> Gather(vector<float, N> position, int2 offset = 0) {
        return __gather<T, 0>(this, this, position, offset);
    }
    vector<T.Element, 4> Gather(vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 0>(this, this, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherRed(vector<float, N> position, int2 offset = 0) {
        return __gather<T, 0>(this, this, position, offset);
    }
    vector<T.Element, 4> GatherRed(vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 0>(this, this, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherGreen(vector<float, N> position, int2 offset = 0) {
        return __gather<T, 1>(this, this, position, offset);
    }
    vector<T.Element, 4> GatherGreen(vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 1>(this, this, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherBlue(vector<float, N> position, int2 offset = 0) {
        return __gather<T, 2>(this, this, position, offset);
    }
    vector<T.Element, 4> GatherBlue(vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 2>(this, this, position, { first, second, third, fourth });
    }
    vector<T.Element, 4> GatherAlpha(vector<float, N> position, int2 offset = 0) {
        return __gather<T, 3>(this, this, position, offset);
    }
    vector<T.Element, 4> GatherAlpha(vector<float, N> position, int2 first, int2 second, int2 third, int2 fourth) {
        return __gatherApart<T, 3>(this, this, position, { first, second, third, fourth });
    }
}

extension<T : ITexelElement> Texture2D<T> : __Gathered<T, 2> {}
extension<T : ITexelElement> Texture2DArray<T> : __Gathered<T, 3> {}
extension<T : ITexelElement> Sampler2D<T> : __CombinedGathered<T, 2> {}
extension<T : ITexelElement> Sampler2DArray<T> : __CombinedGathered<T, 3> {}

// The four texels may lie on different faces of a cube, so only the target's own instruction can find them.
vector<E, 4> __gatherFromCube<E, let channel : int, H, S, C>(H texture, S sampler, no_diff C direction) {
    if (sizeof(E) != 4)
        __unsupported("gathering from a cube whose channels are not 32 bits");
    __target_switch {
    case hlsl: return __askHlslToGather<E, channel>(texture, sampler, direction);
    case spirv:
        return spirv_asm { result:$$vector<E, 4> = OpImageGather __sampledImage($texture $sampler) $direction $channel };
    default: __unsupported("gathering from a cube"); return {};
    }
}

vector<E, 4> __askHlslToGather<E, let channel : int, H, S, C>(H texture, S sampler, no_diff C direction) {
    if (channel == 0)
        __intrinsic_asm "$0.GatherRed($1, $2)";
    else if (channel == 1)
        __intrinsic_asm "$0.GatherGreen($1, $2)";
    else if (channel == 2)
        __intrinsic_asm "$0.GatherBlue($1, $2)";
    else
        __intrinsic_asm "$0.GatherAlpha($1, $2)";
}

float4 __gatherComparingFromCube<H, S, C>(H texture, S sampler, no_diff C direction, no_diff float reference) {
    __target_switch {
    case hlsl: __intrinsic_asm "$0.GatherCmp($1, $2, $3)";
    case spirv: return spirv_asm { result:$$float4 = OpImageDrefGather __sampledImage($texture $sampler) $direction $reference };
    default: __unsupported("gathering from a cube"); return 0;
    }
}

interface __GatheredCube<T : ITexelElement, let N : int> {
    [__no_derivative] float4 GatherCmp(SamplerComparisonState sampler, vector<float, N> direction, float reference) {
        return __gatherComparingFromCube(this, sampler, direction, reference);
    }
    [__no_derivative] vector<T.Element, 4> Gather(SamplerState sampler, vector<float, N> direction) {
        return __gatherFromCube<T.Element, 0>(this, sampler, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherRed(SamplerState sampler, vector<float, N> direction) {
        return __gatherFromCube<T.Element, 0>(this, sampler, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherGreen(SamplerState sampler, vector<float, N> direction) {
        return __gatherFromCube<T.Element, 1>(this, sampler, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherBlue(SamplerState sampler, vector<float, N> direction) {
        return __gatherFromCube<T.Element, 2>(this, sampler, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherAlpha(SamplerState sampler, vector<float, N> direction) {
        return __gatherFromCube<T.Element, 3>(this, sampler, direction);
    }
}

interface __CombinedGatheredCube<T : ITexelElement, let N : int> {
    [__no_derivative] float4 GatherCmp(vector<float, N> direction, float reference) {
        return __gatherComparingFromCube(this, this, direction, reference);
    }
    [__no_derivative] vector<T.Element, 4> Gather(vector<float, N> direction) {
        return __gatherFromCube<T.Element, 0>(this, this, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherRed(vector<float, N> direction) {
        return __gatherFromCube<T.Element, 0>(this, this, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherGreen(vector<float, N> direction) {
        return __gatherFromCube<T.Element, 1>(this, this, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherBlue(vector<float, N> direction) {
        return __gatherFromCube<T.Element, 2>(this, this, direction);
    }
    [__no_derivative] vector<T.Element, 4> GatherAlpha(vector<float, N> direction) {
        return __gatherFromCube<T.Element, 3>(this, this, direction);
    }
}

extension<T : ITexelElement> TextureCube<T> : __GatheredCube<T, 3> {}
extension<T : ITexelElement> TextureCubeArray<T> : __GatheredCube<T, 4> {}
extension<T : ITexelElement> SamplerCube<T> : __CombinedGatheredCube<T, 3> {}
extension<T : ITexelElement> SamplerCubeArray<T> : __CombinedGatheredCube<T, 4> {}
