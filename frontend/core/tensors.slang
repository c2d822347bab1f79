// PyTorch's tensors, with the fields and the layout that slangc gives them on CUDA.

struct TensorView<T> {
    uint8_t* data;
    uint strides[5]; // in bytes
    uint sizes[5];
    uint dimensionCount;

    __implicit_conversion(300) __init(TorchTensor<T> tensor) { this = tensor.getView(); }

    uint dims() { return dimensionCount; }
    uint size(uint dimension) { return sizes[dimension]; }
    uint stride(uint dimension) { return strides[dimension]; }

    T* data_ptr() { return (T*)data; }
    T* data_ptr_at(uint i) { return (T*)(data + uint64_t(strides[0]) * i); }
    T* data_ptr_at<let N : int>(vector<uint, N> index) {
        uint8_t* element = data;
        [ForceUnroll] for (int i = 0; i < N; i++)
            element = element + uint64_t(strides[i]) * index[i];
        return (T*)element;
    }

    __subscript(uint i) -> T { ref { return *data_ptr_at(i); } }
    __subscript(uint2 index) -> T { ref { return *data_ptr_at(index); } }
    __subscript(uint i, uint j) -> T { ref { return *data_ptr_at(uint2(i, j)); } }
    __subscript(uint3 index) -> T { ref { return *data_ptr_at(index); } }
    __subscript(uint i, uint j, uint k) -> T { ref { return *data_ptr_at(uint3(i, j, k)); } }
    __subscript(uint4 index) -> T { ref { return *data_ptr_at(index); } }
    __subscript(uint i, uint j, uint k, uint l) -> T { ref { return *data_ptr_at(uint4(i, j, k, l)); } }
    __subscript(uint i, uint j, uint k, uint l, uint m) -> T {
        ref { return *(T*)((uint8_t*)data_ptr_at(uint4(i, j, k, l)) + uint64_t(strides[4]) * m); }
    }

    T load<let N : int>(vector<uint, N> index) { return *data_ptr_at(index); }
    T load(uint i) { return this[i]; }
    T load(uint i, uint j) { return this[i, j]; }
    T load(uint i, uint j, uint k) { return this[i, j, k]; }
    T load(uint i, uint j, uint k, uint l) { return this[i, j, k, l]; }
    T load(uint i, uint j, uint k, uint l, uint m) { return this[i, j, k, l, m]; }
    void store<let N : int>(vector<uint, N> index, T value) { *data_ptr_at(index) = value; }
    void store(uint i, T value) { this[i] = value; }
    void store(uint i, uint j, T value) { this[i, j] = value; }
    void store(uint i, uint j, uint k, T value) { this[i, j, k] = value; }
    void store(uint i, uint j, uint k, uint l, T value) { this[i, j, k, l] = value; }
    void store(uint i, uint j, uint k, uint l, uint m, T value) { this[i, j, k, l, m] = value; }
}

extension<T> TensorView<T> {
    void InterlockedExchange(uint i, T value, out T original) { original = __atomic_exchange(this[i], value); }
    void InterlockedExchange<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_exchange(*data_ptr_at(index), value);
    }
    void InterlockedAdd(uint i, T value, out T original) { original = __atomic_add(this[i], value); }
    void InterlockedAdd<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_add(*data_ptr_at(index), value);
    }
    void InterlockedMin(uint i, T value, out T original) { original = __atomic_min(this[i], value); }
    void InterlockedMin<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_min(*data_ptr_at(index), value);
    }
    void InterlockedMax(uint i, T value, out T original) { original = __atomic_max(this[i], value); }
    void InterlockedMax<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_max(*data_ptr_at(index), value);
    }
    void InterlockedAnd(uint i, T value, out T original) { original = __atomic_and(this[i], value); }
    void InterlockedAnd<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_and(*data_ptr_at(index), value);
    }
    void InterlockedOr(uint i, T value, out T original) { original = __atomic_or(this[i], value); }
    void InterlockedOr<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_or(*data_ptr_at(index), value);
    }
    void InterlockedXor(uint i, T value, out T original) { original = __atomic_xor(this[i], value); }
    void InterlockedXor<let N : int>(vector<uint, N> index, T value, out T original) {
        original = __atomic_xor(*data_ptr_at(index), value);
    }
    void InterlockedCompareExchange(uint i, T expected, T value) { __atomic_compare_exchange(this[i], expected, value); }
    void InterlockedCompareExchange<let N : int>(vector<uint, N> index, T expected, T value) {
        __atomic_compare_exchange(*data_ptr_at(index), expected, value);
    }
}

// ---- Tensors with derivatives ----

// Where a tensor's derivatives live. The `Once` forms serve elements that one thread touches once.
interface IDiffTensorWrapper {
    U load_forward<U : __BuiltinFloatingPointType>(uint index);
    U load_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index);
    void load_backward<U : __BuiltinFloatingPointType>(uint index, U derivative);
    void load_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative);
    void store_forward<U : __BuiltinFloatingPointType>(uint index, U derivative);
    void store_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative);
    U store_backward<U : __BuiltinFloatingPointType>(uint index);
    U store_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index);
    U loadOnce_forward<U : __BuiltinFloatingPointType>(uint index);
    U loadOnce_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index);
    void loadOnce_backward<U : __BuiltinFloatingPointType>(uint index, U derivative);
    void loadOnce_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative);
    void storeOnce_forward<U : __BuiltinFloatingPointType>(uint index, U derivative);
    void storeOnce_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative);
    U storeOnce_backward<U : __BuiltinFloatingPointType>(uint index);
    U storeOnce_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index);
}

struct AtomicAdd<T : __BuiltinFloatingPointType = float> : IDiffTensorWrapper {
    TensorView<T> diff;

    U load_forward<U : __BuiltinFloatingPointType>(uint index) {
        return __realCast<U>(diff.load(index));
    }
    U load_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index) {
        return __realCast<U>(diff.load(index));
    }
    void load_backward<U : __BuiltinFloatingPointType>(uint index, U derivative) {
        __atomic_add(*diff.data_ptr_at(index), __realCast<T>(derivative));
    }
    void load_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative) {
        __atomic_add(*diff.data_ptr_at(index), __realCast<T>(derivative));
    }
    void store_forward<U : __BuiltinFloatingPointType>(uint index, U derivative) {
        diff.store(index, __realCast<T>(derivative));
    }
    void store_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative) {
        diff.store(index, __realCast<T>(derivative));
    }
    U store_backward<U : __BuiltinFloatingPointType>(uint index) {
        return __realCast<U>(__atomic_exchange(*diff.data_ptr_at(index), T(0)));
    }
    U store_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index) {
        return __realCast<U>(__atomic_exchange(*diff.data_ptr_at(index), T(0)));
    }
    U loadOnce_forward<U : __BuiltinFloatingPointType>(uint index) {
        return __realCast<U>(diff.load(index));
    }
    U loadOnce_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index) {
        return __realCast<U>(diff.load(index));
    }
    void loadOnce_backward<U : __BuiltinFloatingPointType>(uint index, U derivative) {
        diff.store(index, __realCast<T>(derivative));
    }
    void loadOnce_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative) {
        diff.store(index, __realCast<T>(derivative));
    }
    void storeOnce_forward<U : __BuiltinFloatingPointType>(uint index, U derivative) {
        diff.store(index, __realCast<T>(derivative));
    }
    void storeOnce_forward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index, U derivative) {
        diff.store(index, __realCast<T>(derivative));
    }
    U storeOnce_backward<U : __BuiltinFloatingPointType>(uint index) {
        return __realCast<U>(diff.load(index));
    }
    U storeOnce_backward<U : __BuiltinFloatingPointType, let N : int>(vector<uint, N> index) {
        return __realCast<U>(diff.load(index));
    }
}

struct DiffTensorView<T : __BuiltinFloatingPointType = float, A : IDiffTensorWrapper = AtomicAdd<T>> {
    TensorView<T> primal;
    A diff;

    __init(TensorView<T> primal, A diff) {
        this.primal = primal;
        this.diff = diff;
    }
    __init(TensorView<T> primal) {
        this.primal = primal;
        this.diff = {};
    }

    uint dims() { return primal.dims(); }
    uint size(uint dimension) { return primal.size(dimension); }
    uint stride(uint dimension) { return primal.stride(dimension); }

    [ForwardDerivative(__load_forward)] [BackwardDerivative(__load_backward)]
    T load(uint index) { return primal.load(index); }
    DifferentialPair<T> __load_forward(uint index) {
        return diffPair(primal.load(index), diff.load_forward<T>(index));
    }
    void __load_backward(uint index, T seed) { diff.load_backward(index, seed); }

    [ForwardDerivative(__store_forward)] [BackwardDerivative(__store_backward)]
    void store(uint index, T value) { primal.store(index, value); }
    void __store_forward(uint index, DifferentialPair<T> value) {
        primal.store(index, value.p);
        diff.store_forward(index, value.d);
    }
    void __store_backward(uint index, inout DifferentialPair<T> value) {
        value = diffPair(value.p, diff.store_backward<T>(index));
    }

    [ForwardDerivative(__load_forward)] [BackwardDerivative(__load_backward)]
    T load<let N : int>(vector<uint, N> index) { return primal.load(index); }
    DifferentialPair<T> __load_forward<let N : int>(vector<uint, N> index) {
        return diffPair(primal.load(index), diff.load_forward<T>(index));
    }
    void __load_backward<let N : int>(vector<uint, N> index, T seed) { diff.load_backward(index, seed); }

    [ForwardDerivative(__store_forward)] [BackwardDerivative(__store_backward)]
    void store<let N : int>(vector<uint, N> index, T value) { primal.store(index, value); }
    void __store_forward<let N : int>(vector<uint, N> index, DifferentialPair<T> value) {
        primal.store(index, value.p);
        diff.store_forward(index, value.d);
    }
    void __store_backward<let N : int>(vector<uint, N> index, inout DifferentialPair<T> value) {
        value = diffPair(value.p, diff.store_backward<T>(index));
    }

    [ForwardDerivative(__loadOnce_forward)] [BackwardDerivative(__loadOnce_backward)]
    T loadOnce(uint index) { return primal.load(index); }
    DifferentialPair<T> __loadOnce_forward(uint index) {
        return diffPair(primal.load(index), diff.loadOnce_forward<T>(index));
    }
    void __loadOnce_backward(uint index, T seed) { diff.loadOnce_backward(index, seed); }

    [ForwardDerivative(__storeOnce_forward)] [BackwardDerivative(__storeOnce_backward)]
    void storeOnce(uint index, T value) { primal.store(index, value); }
    void __storeOnce_forward(uint index, DifferentialPair<T> value) {
        primal.store(index, value.p);
        diff.storeOnce_forward(index, value.d);
    }
    void __storeOnce_backward(uint index, inout DifferentialPair<T> value) {
        value = diffPair(value.p, diff.storeOnce_backward<T>(index));
    }

    [ForwardDerivative(__loadOnce_forward)] [BackwardDerivative(__loadOnce_backward)]
    T loadOnce<let N : int>(vector<uint, N> index) { return primal.load(index); }
    DifferentialPair<T> __loadOnce_forward<let N : int>(vector<uint, N> index) {
        return diffPair(primal.load(index), diff.loadOnce_forward<T>(index));
    }
    void __loadOnce_backward<let N : int>(vector<uint, N> index, T seed) { diff.loadOnce_backward(index, seed); }

    [ForwardDerivative(__storeOnce_forward)] [BackwardDerivative(__storeOnce_backward)]
    void storeOnce<let N : int>(vector<uint, N> index, T value) { primal.store(index, value); }
    void __storeOnce_forward<let N : int>(vector<uint, N> index, DifferentialPair<T> value) {
        primal.store(index, value.p);
        diff.storeOnce_forward(index, value.d);
    }
    void __storeOnce_backward<let N : int>(vector<uint, N> index, inout DifferentialPair<T> value) {
        value = diffPair(value.p, diff.storeOnce_backward<T>(index));
    }

    __subscript(uint index) -> T {
        get { return load(index); }
        [nonmutating] set { store(index, newValue); }
    }
    __subscript(uint2 index) -> T {
        get { return load(index); }
        [nonmutating] set { store(index, newValue); }
    }
    __subscript(uint i, uint j) -> T {
        get { return load(uint2(i, j)); }
        [nonmutating] set { store(uint2(i, j), newValue); }
    }
    __subscript(uint3 index) -> T {
        get { return load(index); }
        [nonmutating] set { store(index, newValue); }
    }
    __subscript(uint i, uint j, uint k) -> T {
        get { return load(uint3(i, j, k)); }
        [nonmutating] set { store(uint3(i, j, k), newValue); }
    }
    __subscript(uint4 index) -> T {
        get { return load(index); }
        [nonmutating] set { store(index, newValue); }
    }
    __subscript(uint i, uint j, uint k, uint l) -> T {
        get { return load(uint4(i, j, k, l)); }
        [nonmutating] set { store(uint4(i, j, k, l), newValue); }
    }
}

// ---- Tensors on the host, in a [TorchEntryPoint]. The torch binding defines the functions that these call. ----

uint __tensorDims(uint64_t handle) { __intrinsic_asm "sd_tensor_dims($0)"; }
uint __tensorSize(uint64_t handle, uint dimension) { __intrinsic_asm "sd_tensor_size($0, $1)"; }
uint __tensorStride(uint64_t handle, uint dimension) { __intrinsic_asm "sd_tensor_stride($0, $1)"; }
uint64_t __tensorData(uint64_t handle) { __intrinsic_asm "sd_tensor_data($0)"; }
void __tensorFill<T>(uint64_t handle, T value) { __intrinsic_asm "sd_tensor_fill($0, $1)"; }
// `element` only carries its type.
uint64_t __tensorAllocate<T>(T element, uint rank, uint i, uint j, uint k, uint l, uint m) {
    __intrinsic_asm "sd_tensor_alloc<$T0>($1, $2, $3, $4, $5, $6)";
}
uint64_t __tensorEmptyLike<T>(T element, uint64_t handle) { __intrinsic_asm "sd_tensor_empty_like<$T0>($1)"; }
TensorView<T> __tensorView<T>(T element, uint64_t handle) { __intrinsic_asm "sd_tensor_view<$TR, $T0>($1)"; }

struct TorchTensor<T> {
    uint64_t handle;

    uint dims() { return __tensorDims(handle); }
    uint size(uint dimension) { return __tensorSize(handle, dimension); }
    uint stride(uint dimension) { return __tensorStride(handle, dimension); }
    T* data_ptr() { return (T*)__tensorData(handle); }
    TensorView<T> getView() { return __tensorView(__default<T>(), handle); }
    void fillValue(T value) { __tensorFill(handle, value); }
    void fillZero() { fillValue(__default<T>()); }

    static This alloc(uint i) { return { __tensorAllocate(__default<T>(), 1, i, 0, 0, 0, 0) }; }
    static This alloc(uint i, uint j) { return { __tensorAllocate(__default<T>(), 2, i, j, 0, 0, 0) }; }
    static This alloc(uint i, uint j, uint k) { return { __tensorAllocate(__default<T>(), 3, i, j, k, 0, 0) }; }
    static This alloc(uint i, uint j, uint k, uint l) { return { __tensorAllocate(__default<T>(), 4, i, j, k, l, 0) }; }
    static This alloc(uint i, uint j, uint k, uint l, uint m) {
        return { __tensorAllocate(__default<T>(), 5, i, j, k, l, m) };
    }
    static This emptyLike(This other) { return { __tensorEmptyLike(__default<T>(), other.handle) }; }
    static This zerosLike(This other) {
        let tensor = emptyLike(other);
        tensor.fillZero();
        return tensor;
    }
}

void syncTorchCudaStream() { __intrinsic_asm "sd_synchronize()"; }
