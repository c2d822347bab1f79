// Structured and byte-address buffers.

__op(length) uint __bufferLength<B>(B buffer);

__buffer(readonly) struct StructuredBuffer<T, L = DefaultDataLayout> : IArray<T> {
    __subscript(uint index) -> T { __op(element) ref; }
    __subscript(int index) -> T { __op(element) ref; }
    T Load(int index) { return this[index]; }
    T Load(int index, out uint status) { return __needsStatus<T>(status); }
    int getCount() { return int(__bufferLength(this)); }
    void GetDimensions(out uint count, out uint stride) {
        count = __bufferLength(this);
        stride = uint(sizeof(T[2], L) - sizeof(T, L));
    }
}

__buffer(storage) struct RWStructuredBuffer<T, L = DefaultDataLayout> : IRWArray<T> {
    __subscript(uint index) -> T { __op(element) ref; }
    __subscript(int index) -> T { __op(element) ref; }
    T Load(int index) { return this[index]; }
    T Load(int index, out uint status) { return __needsStatus<T>(status); }
    int getCount() { return int(__bufferLength(this)); }
    void GetDimensions(out uint count, out uint stride) {
        count = __bufferLength(this);
        stride = uint(sizeof(T[2], L) - sizeof(T, L));
    }
}

// The counter is a buffer of its own, bound after the elements.
struct AppendStructuredBuffer<T, L = DefaultDataLayout> {
    RWStructuredBuffer<T, L> elements;
    RWStructuredBuffer<Atomic<int>> counter;

    void Append(T value) { elements[counter[0].increment()] = value; }
    void GetDimensions(out uint count, out uint stride) {
        elements.GetDimensions(count, stride);
        count = uint(counter[0].load());
    }
}

struct ConsumeStructuredBuffer<T, L = DefaultDataLayout> {
    RWStructuredBuffer<T, L> elements;
    RWStructuredBuffer<Atomic<int>> counter;

    // Gives zeros once the buffer is empty.
    T Consume() {
        let index = counter[0].decrement() - 1;
        return index >= 0 ? elements[index] : __default<T>();
    }
    void GetDimensions(out uint count, out uint stride) {
        elements.GetDimensions(count, stride);
        count = uint(counter[0].load());
    }
}

// ---- Bytes ----

__buffer(readonly) struct ByteAddressBuffer {
    void GetDimensions(out uint size) { size = __bufferLength(this); }
    T Load<T>(uint offset) { return __loadBytes<T, This>(this, offset); }
    uint Load(uint offset) { return Load<uint>(offset); }
    uint2 Load2(uint offset) { return Load<uint2>(offset); }
    uint3 Load3(uint offset) { return Load<uint3>(offset); }
    uint4 Load4(uint offset) { return Load<uint4>(offset); }
    T LoadByteOffset<T>(int offset) { return Load<T>(offset); }
    T LoadAligned<T>(uint offset, uint alignment = 0) { return Load<T>(offset); }
    uint2 Load2Aligned(uint offset, uint alignment = 0) { return Load2(offset); }
    uint3 Load3Aligned(uint offset, uint alignment = 0) { return Load3(offset); }
    uint4 Load4Aligned(uint offset, uint alignment = 0) { return Load4(offset); }
}

__buffer(storage) struct RWByteAddressBuffer {
    void GetDimensions(out uint size) { size = __bufferLength(this); }
    T Load<T>(uint offset) { return __loadBytes<T, This>(this, offset); }
    uint Load(uint offset) { return Load<uint>(offset); }
    uint2 Load2(uint offset) { return Load<uint2>(offset); }
    uint3 Load3(uint offset) { return Load<uint3>(offset); }
    uint4 Load4(uint offset) { return Load<uint4>(offset); }
    void Store<T>(uint offset, T value, uint alignment = 0) { __storeBytes<T, This>(this, offset, value); }
    void Store2(uint offset, uint2 value, uint alignment = 0) { Store(offset, value); }
    void Store3(uint offset, uint3 value, uint alignment = 0) { Store(offset, value); }
    void Store4(uint offset, uint4 value, uint alignment = 0) { Store(offset, value); }
}

extension RWByteAddressBuffer {
    T LoadByteOffset<T>(int offset) { return Load<T>(offset); }
    void StoreByteOffset<T>(int offset, T value) { Store(offset, value); }
    T LoadAligned<T>(uint offset, uint alignment = 0) { return Load<T>(offset); }
    uint2 Load2Aligned(uint offset, uint alignment = 0) { return Load2(offset); }
    uint3 Load3Aligned(uint offset, uint alignment = 0) { return Load3(offset); }
    uint4 Load4Aligned(uint offset, uint alignment = 0) { return Load4(offset); }
    void StoreAligned<T>(uint offset, T value, uint alignment = 0) { Store(offset, value); }
    void Store2Aligned(uint offset, uint2 value, uint alignment = 0) { Store(offset, value); }
    void Store3Aligned(uint offset, uint3 value, uint alignment = 0) { Store(offset, value); }
    void Store4Aligned(uint offset, uint4 value, uint alignment = 0) { Store(offset, value); }
}

[__returnsRef] __op(byte_element) T __scalarAt<T>(RWByteAddressBuffer buffer, uint offset);

// Atomics.
extension RWByteAddressBuffer {
    uint InterlockedExchange(uint at, uint value) { return __atomic_exchange(__scalarAt<uint>(this, at), value); }
    void InterlockedExchange(uint at, uint value, out uint original) { original = InterlockedExchange(at, value); }
    uint InterlockedAdd(uint at, uint value) { return __atomic_add(__scalarAt<uint>(this, at), value); }
    void InterlockedAdd(uint at, uint value, out uint original) { original = InterlockedAdd(at, value); }
    uint InterlockedMin(uint at, uint value) { return __atomic_min(__scalarAt<uint>(this, at), value); }
    void InterlockedMin(uint at, uint value, out uint original) { original = InterlockedMin(at, value); }
    uint InterlockedMax(uint at, uint value) { return __atomic_max(__scalarAt<uint>(this, at), value); }
    void InterlockedMax(uint at, uint value, out uint original) { original = InterlockedMax(at, value); }
    uint InterlockedAnd(uint at, uint value) { return __atomic_and(__scalarAt<uint>(this, at), value); }
    void InterlockedAnd(uint at, uint value, out uint original) { original = InterlockedAnd(at, value); }
    uint InterlockedOr(uint at, uint value) { return __atomic_or(__scalarAt<uint>(this, at), value); }
    void InterlockedOr(uint at, uint value, out uint original) { original = InterlockedOr(at, value); }
    uint InterlockedXor(uint at, uint value) { return __atomic_xor(__scalarAt<uint>(this, at), value); }
    void InterlockedXor(uint at, uint value, out uint original) { original = InterlockedXor(at, value); }
    void InterlockedCompareExchange(uint at, uint expected, uint value, out uint original) {
        original = __atomic_compare_exchange(__scalarAt<uint>(this, at), expected, value);
    }
    void InterlockedCompareStore(uint at, uint expected, uint value) {
        __atomic_compare_exchange(__scalarAt<uint>(this, at), expected, value);
    }

    half InterlockedAddF16(uint at, half value) { return __atomic_add(__scalarAt<half>(this, at), value); }
    void InterlockedAddF16(uint at, half value, out half original) { original = InterlockedAddF16(at, value); }
    half InterlockedAddF16Emulated(uint at, half value) { return __atomic_add(__scalarAt<half>(this, at), value); }
    void InterlockedAddF16Emulated(uint at, half value, out half original) {
        original = InterlockedAddF16Emulated(at, value);
    }
    uint _NvInterlockedAddFp16x2(uint at, uint packed) {
        let value = bit_cast<half2>(packed);
        return bit_cast<uint>(half2(InterlockedAddF16(at, value.x), InterlockedAddF16(at + 2, value.y)));
    }
    float InterlockedAddF32(uint at, float value) { return __atomic_add(__scalarAt<float>(this, at), value); }
    void InterlockedAddF32(uint at, float value, out float original) { original = InterlockedAddF32(at, value); }
    double InterlockedAddF64(uint at, double value) { return __atomic_add(__scalarAt<double>(this, at), value); }
    void InterlockedAddF64(uint at, double value, out double original) { original = InterlockedAddF64(at, value); }
    int64_t InterlockedAddI64(uint at, int64_t value) { return __atomic_add(__scalarAt<int64_t>(this, at), value); }
    void InterlockedAddI64(uint at, int64_t value, out int64_t original) { original = InterlockedAddI64(at, value); }
    float InterlockedExchangeFloat(uint at, float value) {
        return __atomic_exchange(__scalarAt<float>(this, at), value);
    }
    void InterlockedExchangeFloat(uint at, float value, out float original) {
        original = InterlockedExchangeFloat(at, value);
    }
    void InterlockedCompareExchangeFloatBitwise(uint at, float expected, float value, out float original) {
        original = __atomic_compare_exchange(__scalarAt<float>(this, at), expected, value);
    }
    void InterlockedCompareStoreFloatBitwise(uint at, float expected, float value) {
        __atomic_compare_exchange(__scalarAt<float>(this, at), expected, value);
    }

    uint64_t InterlockedExchangeU64(uint at, uint64_t value) {
        return __atomic_exchange(__scalarAt<uint64_t>(this, at), value);
    }
    void InterlockedExchangeU64(uint at, uint64_t value, out uint64_t original) {
        original = InterlockedExchangeU64(at, value);
    }
    uint64_t InterlockedAddU64(uint at, uint64_t value) { return __atomic_add(__scalarAt<uint64_t>(this, at), value); }
    void InterlockedAddU64(uint at, uint64_t value, out uint64_t original) { original = InterlockedAddU64(at, value); }
    uint64_t InterlockedMinU64(uint at, uint64_t value) { return __atomic_min(__scalarAt<uint64_t>(this, at), value); }
    void InterlockedMinU64(uint at, uint64_t value, out uint64_t original) { original = InterlockedMinU64(at, value); }
    uint64_t InterlockedMaxU64(uint at, uint64_t value) { return __atomic_max(__scalarAt<uint64_t>(this, at), value); }
    void InterlockedMaxU64(uint at, uint64_t value, out uint64_t original) { original = InterlockedMaxU64(at, value); }
    uint64_t InterlockedAndU64(uint at, uint64_t value) { return __atomic_and(__scalarAt<uint64_t>(this, at), value); }
    void InterlockedAndU64(uint at, uint64_t value, out uint64_t original) { original = InterlockedAndU64(at, value); }
    uint64_t InterlockedOrU64(uint at, uint64_t value) { return __atomic_or(__scalarAt<uint64_t>(this, at), value); }
    void InterlockedOrU64(uint at, uint64_t value, out uint64_t original) { original = InterlockedOrU64(at, value); }
    uint64_t InterlockedXorU64(uint at, uint64_t value) { return __atomic_xor(__scalarAt<uint64_t>(this, at), value); }
    void InterlockedXorU64(uint at, uint64_t value, out uint64_t original) { original = InterlockedXorU64(at, value); }
    void InterlockedCompareExchangeU64(uint at, uint64_t expected, uint64_t value, out uint64_t original) {
        original = __atomic_compare_exchange(__scalarAt<uint64_t>(this, at), expected, value);
    }
    void InterlockedCompareStoreU64(uint at, uint64_t expected, uint64_t value) {
        __atomic_compare_exchange(__scalarAt<uint64_t>(this, at), expected, value);
    }

    T InterlockedExchange64<T>(uint at, T value) { return __atomic_exchange(__scalarAt<T>(this, at), value); }
    void InterlockedExchange64<T>(uint at, T value, out T original) {
        original = InterlockedExchange64(at, value);
    }
    T InterlockedAdd64<T>(uint at, T value) { return __atomic_add(__scalarAt<T>(this, at), value); }
    void InterlockedAdd64<T>(uint at, T value, out T original) {
        original = InterlockedAdd64(at, value);
    }
    T InterlockedMin64<T>(uint at, T value) { return __atomic_min(__scalarAt<T>(this, at), value); }
    void InterlockedMin64<T>(uint at, T value, out T original) {
        original = InterlockedMin64(at, value);
    }
    T InterlockedMax64<T>(uint at, T value) { return __atomic_max(__scalarAt<T>(this, at), value); }
    void InterlockedMax64<T>(uint at, T value, out T original) {
        original = InterlockedMax64(at, value);
    }
    T InterlockedAnd64<T>(uint at, T value) { return __atomic_and(__scalarAt<T>(this, at), value); }
    void InterlockedAnd64<T>(uint at, T value, out T original) {
        original = InterlockedAnd64(at, value);
    }
    T InterlockedOr64<T>(uint at, T value) { return __atomic_or(__scalarAt<T>(this, at), value); }
    void InterlockedOr64<T>(uint at, T value, out T original) {
        original = InterlockedOr64(at, value);
    }
    T InterlockedXor64<T>(uint at, T value) { return __atomic_xor(__scalarAt<T>(this, at), value); }
    void InterlockedXor64<T>(uint at, T value, out T original) {
        original = InterlockedXor64(at, value);
    }
    void InterlockedCompareExchange64<T>(uint at, T expected, T value, out T original) {
        original = __atomic_compare_exchange(__scalarAt<T>(this, at), expected, value);
    }
    void InterlockedCompareStore64<T>(uint at, T expected, T value) {
        __atomic_compare_exchange(__scalarAt<T>(this, at), expected, value);
    }
}

// ---- Hints, which the compiler does not need ----

T NonUniformResourceIndex<T>(T index) { return index; }
T asDynamicUniform<T>(T value) { return value; }
T nonuniform<T>(T value) { return value; }
T loadAligned<let alignment : int, T>(T* pointer) { return *pointer; }
void storeAligned<let alignment : int, T>(T* pointer, T value) { *pointer = value; }

// ---- Names from slangc's own library that programs use ----

uint2 __structuredBufferGetDimensions<T, L>(StructuredBuffer<T, L> buffer) {
    uint2 dimensions;
    buffer.GetDimensions(dimensions.x, dimensions.y);
    return dimensions;
}
uint2 __structuredBufferGetDimensions<T, L>(RWStructuredBuffer<T, L> buffer) {
    uint2 dimensions;
    buffer.GetDimensions(dimensions.x, dimensions.y);
    return dimensions;
}
