// Textures: loads, stores and sampling at an explicit level. An array's layer is its last coordinate.

__op(texture_load) T __loadTexel<T, H, C>(H texture, C position, int level);
__op(texture_store) void __storeTexel<H, C, T>(H texture, C position, T value);
__op(texture_sample) T __sampleTexel<T, H, C>(H texture, SamplerState sampler, C position, float level);
__op(texture_size) S __textureSize<S, H>(H texture, int level);

__handle struct SamplerState {}

// ---- Read-only. `Load` takes the level after the coordinates. ----

__handle struct Texture1D<T = float4> {
    __subscript(uint position) -> T { get { return __loadTexel<T>(this, int(position), 0); } }
    T Load(int2 position) { return __loadTexel<T>(this, position.x, position.y); }
    T SampleLevel(SamplerState sampler, no_diff float position, no_diff float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width) {
        width = U(__textureSize<uint>(this, 0));
    }
}

__handle struct Texture2D<T = float4> {
    __subscript(uint2 position) -> T { get { return __loadTexel<T>(this, int2(position), 0); } }
    T Load(int3 position) { return __loadTexel<T>(this, position.xy, position.z); }
    T SampleLevel(SamplerState sampler, no_diff float2 position, no_diff float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        height = U(size.y);
    }
}

__handle struct Texture3D<T = float4> {
    __subscript(uint3 position) -> T { get { return __loadTexel<T>(this, int3(position), 0); } }
    T Load(int4 position) { return __loadTexel<T>(this, position.xyz, position.w); }
    T SampleLevel(SamplerState sampler, no_diff float3 position, no_diff float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U depth) {
        let size = __textureSize<uint3>(this, 0);
        width = U(size.x);
        height = U(size.y);
        depth = U(size.z);
    }
}

__handle struct Texture1DArray<T = float4> {
    __subscript(uint2 position) -> T { get { return __loadTexel<T>(this, int2(position), 0); } }
    T Load(int3 position) { return __loadTexel<T>(this, position.xy, position.z); }
    T SampleLevel(SamplerState sampler, no_diff float2 position, no_diff float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U layers) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        layers = U(size.y);
    }
}

__handle struct Texture2DArray<T = float4> {
    __subscript(uint3 position) -> T { get { return __loadTexel<T>(this, int3(position), 0); } }
    T Load(int4 position) { return __loadTexel<T>(this, position.xyz, position.w); }
    T SampleLevel(SamplerState sampler, no_diff float3 position, no_diff float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U layers) {
        let size = __textureSize<uint3>(this, 0);
        width = U(size.x);
        height = U(size.y);
        layers = U(size.z);
    }
}

__handle struct TextureCube<T = float4> {
    T SampleLevel(SamplerState sampler, no_diff float3 position, no_diff float level) {
        return __sampleTexel<T>(this, sampler, position, level);
    }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        height = U(size.y);
    }
}

__handle struct Buffer<T = float4> {
    __subscript(uint position) -> T { get { return Load(int(position)); } }
    T Load(int position) { return __loadTexel<T>(this, position, 0); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width) {
        width = U(__textureSize<uint>(this, 0));
    }
}

// ---- Writable ----

__handle struct RWTexture1D<T = float4> {
    __subscript(uint position) -> T {
        get { return Load(int(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    T Load(int position) { return __loadTexel<T>(this, position, 0); }
    void Store(uint position, T value) { __storeTexel(this, int(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width) {
        width = U(__textureSize<uint>(this, 0));
    }
}

__handle struct RWTexture2D<T = float4> {
    __subscript(uint2 position) -> T {
        get { return Load(int2(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    T Load(int2 position) { return __loadTexel<T>(this, position, 0); }
    void Store(uint2 position, T value) { __storeTexel(this, int2(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        height = U(size.y);
    }
}

__handle struct RWTexture3D<T = float4> {
    __subscript(uint3 position) -> T {
        get { return Load(int3(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    T Load(int3 position) { return __loadTexel<T>(this, position, 0); }
    void Store(uint3 position, T value) { __storeTexel(this, int3(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U depth) {
        let size = __textureSize<uint3>(this, 0);
        width = U(size.x);
        height = U(size.y);
        depth = U(size.z);
    }
}

__handle struct RWTexture1DArray<T = float4> {
    __subscript(uint2 position) -> T {
        get { return Load(int2(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    T Load(int2 position) { return __loadTexel<T>(this, position, 0); }
    void Store(uint2 position, T value) { __storeTexel(this, int2(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U layers) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        layers = U(size.y);
    }
}

__handle struct RWTexture2DArray<T = float4> {
    __subscript(uint3 position) -> T {
        get { return Load(int3(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    T Load(int3 position) { return __loadTexel<T>(this, position, 0); }
    void Store(uint3 position, T value) { __storeTexel(this, int3(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U layers) {
        let size = __textureSize<uint3>(this, 0);
        width = U(size.x);
        height = U(size.y);
        layers = U(size.z);
    }
}

__handle struct RWBuffer<T = float4> {
    __subscript(uint position) -> T {
        get { return Load(int(position)); }
        [nonmutating] set { Store(position, newValue); }
    }
    T Load(int position) { return __loadTexel<T>(this, position, 0); }
    void Store(uint position, T value) { __storeTexel(this, int(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width) {
        width = U(__textureSize<uint>(this, 0));
    }
}

// ---- Write-only ----

__handle struct WTexture1D<T = float4> {
    __subscript(uint position) -> T { [nonmutating] set { Store(position, newValue); } }
    void Store(uint position, T value) { __storeTexel(this, int(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width) {
        width = U(__textureSize<uint>(this, 0));
    }
}

__handle struct WTexture2D<T = float4> {
    __subscript(uint2 position) -> T { [nonmutating] set { Store(position, newValue); } }
    void Store(uint2 position, T value) { __storeTexel(this, int2(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        height = U(size.y);
    }
}

__handle struct WTexture3D<T = float4> {
    __subscript(uint3 position) -> T { [nonmutating] set { Store(position, newValue); } }
    void Store(uint3 position, T value) { __storeTexel(this, int3(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U depth) {
        let size = __textureSize<uint3>(this, 0);
        width = U(size.x);
        height = U(size.y);
        depth = U(size.z);
    }
}

__handle struct WTexture1DArray<T = float4> {
    __subscript(uint2 position) -> T { [nonmutating] set { Store(position, newValue); } }
    void Store(uint2 position, T value) { __storeTexel(this, int2(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U layers) {
        let size = __textureSize<uint2>(this, 0);
        width = U(size.x);
        layers = U(size.y);
    }
}

__handle struct WTexture2DArray<T = float4> {
    __subscript(uint3 position) -> T { [nonmutating] set { Store(position, newValue); } }
    void Store(uint3 position, T value) { __storeTexel(this, int3(position), value); }
    void GetDimensions<U : __BuiltinArithmeticType>(out U width, out U height, out U layers) {
        let size = __textureSize<uint3>(this, 0);
        width = U(size.x);
        height = U(size.y);
        layers = U(size.z);
    }
}
