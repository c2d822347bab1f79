// Products of cooperative vectors with matrices in memory, and sums of their outer products.

enum CoopVecComponentType {
    FloatE4M3, FloatE5M2, Float16, Float32, Float64, SignedInt8, SignedInt16, SignedInt32, SignedInt64, SignedInt8Packed,
    UnsignedInt8, UnsignedInt16, UnsignedInt32, UnsignedInt64, UnsignedInt8Packed
}

// Where no driver defines the two optimal layouts, they are rows with nothing between them.
enum CoopVecMatrixLayout { RowMajor, ColumnMajor, InferencingOptimal, TrainingOptimal }

// ---- Numbers whose type is given by a value, which inlining makes a constant ----

[ForceInline] uint __sizeOf(CoopVecComponentType type) {
    switch (type) {
    case CoopVecComponentType.Float16: case CoopVecComponentType.SignedInt16: case CoopVecComponentType.UnsignedInt16:
        return 2;
    case CoopVecComponentType.Float32: case CoopVecComponentType.SignedInt32: case CoopVecComponentType.UnsignedInt32:
        return 4;
    case CoopVecComponentType.Float64: case CoopVecComponentType.SignedInt64: case CoopVecComponentType.UnsignedInt64:
        return 8;
    default: return 1;
    }
}

[ForceInline] T __readNumber<T : __BuiltinArithmeticType, B : __Bytes>(B memory, uint offset, CoopVecComponentType type) {
    switch (type) {
    case CoopVecComponentType.FloatE4M3: return T(memory.__read<FloatE4M3>(offset));
    case CoopVecComponentType.FloatE5M2: return T(memory.__read<FloatE5M2>(offset));
    case CoopVecComponentType.Float16: return T(memory.__read<half>(offset));
    case CoopVecComponentType.Float32: return T(memory.__read<float>(offset));
    case CoopVecComponentType.Float64: return T(memory.__read<double>(offset));
    case CoopVecComponentType.SignedInt8: return T(memory.__read<int8_t>(offset));
    case CoopVecComponentType.SignedInt16: return T(memory.__read<int16_t>(offset));
    case CoopVecComponentType.SignedInt32: return T(memory.__read<int>(offset));
    case CoopVecComponentType.SignedInt64: return T(memory.__read<int64_t>(offset));
    case CoopVecComponentType.UnsignedInt8: return T(memory.__read<uint8_t>(offset));
    case CoopVecComponentType.UnsignedInt16: return T(memory.__read<uint16_t>(offset));
    case CoopVecComponentType.UnsignedInt32: return T(memory.__read<uint>(offset));
    case CoopVecComponentType.UnsignedInt64: return T(memory.__read<uint64_t>(offset));
    default: return T(0);
    }
}

[ForceInline] void __addNumber<T : __BuiltinArithmeticType, B : __WritableBytes>(B memory, uint offset, CoopVecComponentType type, T value) {
    if (type == CoopVecComponentType.Float16)
        memory.__addAt(offset, 0, half(value));
    else if (type == CoopVecComponentType.Float32)
        memory.__addAt(offset, 0, float(value));
    else
        __unsupported("accumulating in a matrix of other numbers than Float16 and Float32");
}

// An input as the product is to see it. Rounding to an 8-bit float passes the derivative straight through.
[ForceInline] T __interpreted<T : __BuiltinArithmeticType, U : __BuiltinArithmeticType>(U x, CoopVecComponentType type) {
    switch (type) {
    case CoopVecComponentType.Float16: return T(half(x));
    case CoopVecComponentType.FloatE4M3: return T(FloatE4M3(detach(x))) + T(x - detach(x));
    case CoopVecComponentType.FloatE5M2: return T(FloatE5M2(detach(x))) + T(x - detach(x));
    case CoopVecComponentType.SignedInt8: return T(clamp(round(float(x)), -128, 127));
    case CoopVecComponentType.UnsignedInt8: return T(clamp(round(float(x)), 0, 255));
    default: return T(x);
    }
}

// ---- Matrices in memory ----

struct __StoredMatrix<B : __Bytes> {
    B memory;
    uint offset, stride;
    CoopVecComponentType type;
    CoopVecMatrixLayout layout;
    bool transpose;

    [ForceInline] bool isOptimal() { return layout >= CoopVecMatrixLayout.InferencingOptimal; }
    [ForceInline] bool isByRows() { return (layout != CoopVecMatrixLayout.ColumnMajor) != transpose; }
    [ForceInline] This transposed() { return { memory, offset, stride, type, layout, !transpose }; }
    [ForceInline] uint strideFor(uint rows, uint columns) {
        return isOptimal() ? (isByRows() ? columns : rows) * __sizeOf(type) : stride;
    }
    [ForceInline] uint offsetOf(uint row, uint column, uint rows, uint columns) {
        let major = isByRows() ? row : column, minor = isByRows() ? column : row;
        return offset + major * strideFor(rows, columns) + minor * __sizeOf(type);
    }

    // A host of Vulkan or Direct3D has its driver make such a matrix, and only the driver can read it.
    [ForceInline] void requireKnownLayout() {
        __target_switch {
        case spirv:
        case hlsl:
            if (isOptimal())
                __unsupported("an optimal matrix layout here; use RowMajor or ColumnMajor");
            break;
        default: break;
        }
    }
}

// ---- SPIR-V's extension, for a program that asks for it or has a matrix that only the driver can read ----

[__builtin(has_capability, "spvCooperativeVectorNV")] bool __wantsCooperativeVectors();

[ForceInline] bool __isNarrowFloat(CoopVecComponentType type) { return type <= CoopVecComponentType.Float16; }

[ForceInline] uint __spirvComponentType(CoopVecComponentType type) {
    switch (type) {
    case CoopVecComponentType.FloatE4M3: return 1000491002;
    case CoopVecComponentType.FloatE5M2: return 1000491003;
    case CoopVecComponentType.Float16: return 0;
    default: return 1; // Float32
    }
}

[ForceInline] half[M] __multiplyByDriver<let M : int, let K : int, B>(
    half[K] x, uint inputType, B memory, uint offset, uint matrixType, uint rows, uint columns, CoopVecMatrixLayout layout,
    bool transpose, uint stride) {
    __intrinsic_asm "OpCooperativeVectorMatrixMulNV";
}

[ForceInline] void __outerProductByDriver<T, let M : int, let N : int, B>(
    B memory, uint offset, T[M] a, T[N] b, CoopVecMatrixLayout layout, uint type) {
    __intrinsic_asm "OpCooperativeVectorOuterProductAccumulateNV";
}

[ForceInline] T[M] __productByDriver<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    T[K] x, __StoredMatrix<B> matrix, CoopVecComponentType inputType) {
    // Vulkan transposes only the optimal layouts.
    let plainLayout = matrix.isByRows() ? CoopVecMatrixLayout.RowMajor : CoopVecMatrixLayout.ColumnMajor;
    CoopVec<T, K> input;
    input.__lanes = x;
    CoopVec<half, M> y;
    y.__lanes = __multiplyByDriver<M>(CoopVec<half, K>(input).__lanes, __spirvComponentType(inputType), matrix.memory, matrix.offset,
                                      __spirvComponentType(matrix.type), M, K, matrix.isOptimal() ? matrix.layout : plainLayout,
                                      matrix.isOptimal() && matrix.transpose, matrix.stride);
    return CoopVec<T, M>(y).__lanes;
}

// ---- Products ----

// S is the type of the sums. Only the first `columns` of the input count.
[ForceInline] T[M] __productInLoops<S : __BuiltinArithmeticType, let M : int, T : __BuiltinArithmeticType, let K : int, B : __Bytes>(
    T[K] x, __StoredMatrix<B> matrix, int columns) {
    matrix.requireKnownLayout();
    T y[M];
    for (int row = 0; row < M; row++) {
        S sum = S(0);
        for (int column = 0; column < K; column++)
            if (column < columns)
                sum += __readNumber<S>(matrix.memory, matrix.offsetOf(row, column, M, columns), matrix.type) * S(x[column]);
        y[row] = T(sum);
    }
    return y;
}

[ForceInline] T[M] __plainProduct<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    T[K] x, __StoredMatrix<B> matrix, CoopVecComponentType inputType) {
    if (__isHalf<T>())
        return __productInLoops<float, M>(x, matrix, K);
    else
        return __productInLoops<T, M>(x, matrix, K);
}

[ForceInline] T[M] __fastProduct<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    T[K] x, __StoredMatrix<B> matrix, CoopVecComponentType inputType) {
    __target_switch {
    case spirv:
        if ((__wantsCooperativeVectors() || matrix.isOptimal()) && __isNarrowFloat(matrix.type) && __isNarrowFloat(inputType))
            return __productByDriver<M>(x, matrix, inputType);
        break;
    case cuda:
        if (matrix.type == CoopVecComponentType.Float16 && inputType == CoopVecComponentType.Float16)
            return __productOnCuda<M>(x, matrix);
        break;
    default: break;
    }
    return __plainProduct<M>(x, matrix, inputType);
}

// Numbers in a buffer may have derivatives of their own, which only the loops show.
[ForceInline] [PrimalSubstitute(__plainProduct)]
T[M] __productWithNumbers<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    T[K] x, __StoredMatrix<B> matrix, CoopVecComponentType inputType) {
    return __fastProduct<M>(x, matrix, inputType);
}

// Bytes have none, so the derivatives are products too. sd-grad takes the substitute where they do have some.
[ForceInline] [ForwardDerivative(__productTangent)] [BackwardDerivative(__productAdjoint)] [PrimalSubstitute(__plainProduct)]
T[M] __productWithBytes<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    T[K] x, __StoredMatrix<B> matrix, CoopVecComponentType inputType) {
    return __fastProduct<M>(x, matrix, inputType);
}

// Derivatives are rounded to no fewer than 16 bits.
[ForceInline] CoopVecComponentType __derivativeType(CoopVecComponentType type) { return __sizeOf(type) == 1 ? CoopVecComponentType.Float16 : type; }

[ForceInline] DifferentialPair<T[M]> __productTangent<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    DifferentialPair<T[K]> x, __StoredMatrix<B> matrix, CoopVecComponentType inputType) {
    return diffPair(__productWithBytes<M>(x.p, matrix, inputType), __productWithBytes<M>(x.d, matrix, __derivativeType(inputType)));
}

[ForceInline] void __productAdjoint<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(
    inout DifferentialPair<T[K]> x, __StoredMatrix<B> matrix, CoopVecComponentType inputType, T[M] seed) {
    x = diffPair(x.p, __productWithBytes<K>(seed, matrix.transposed(), __derivativeType(inputType)));
}

[ForceInline] CoopVec<T, M> __product<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType, B : __Bytes>(
    CoopVec<U, K> input, CoopVecComponentType inputType, int columns, __StoredMatrix<B> matrix)
    where optional T : __BuiltinFloatingPointType {
    CoopVec<T, M> y;
    if (inputType == CoopVecComponentType.SignedInt8Packed || inputType == CoopVecComponentType.UnsignedInt8Packed) {
        T bytes[4 * K];
        for (int i = 0; i < 4 * K; i++) {
            let top = uint(input[i / 4]) << (24 - i % 4 * 8);
            bytes[i] = inputType == CoopVecComponentType.SignedInt8Packed ? T(int(top) >> 24) : T(top >> 24);
        }
        y.__lanes = __productInLoops<T, M>(bytes, matrix, columns);
        return y;
    }
    T x[K];
    [ForceUnroll] for (int i = 0; i < K; i++)
        x[i] = __interpreted<T>(input.__lanes[i], inputType);
    if (T is __BuiltinFloatingPointType) {
        if (B.__holdsNumbers)
            y.__lanes = __productWithNumbers<M>(x, matrix, inputType);
        else
            y.__lanes = __productWithBytes<M>(x, matrix, inputType);
    } else {
        y.__lanes = __productInLoops<T, M>(x, matrix, K);
    }
    return y;
}

[ForceInline] CoopVec<T, M> __withBias<T : __BuiltinArithmeticType, let M : int, B : __Bytes>(
    CoopVec<T, M> y, B memory, int offset, CoopVecComponentType type) {
    CoopVec<T, M> bias;
    [ForceUnroll] for (int i = 0; i < M; i++)
        bias.__lanes[i] = __readNumber<T>(memory, offset + i * __sizeOf(type), type);
    return y.add(bias);
}

// ---- The functions that programs call. A pointer comes with no offset ----

[ForceInline] CoopVec<T, M> coopVecMatMulPacked<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType, B : __Bytes>(
    CoopVec<U, K> input, CoopVecComponentType inputType, int k, B matrix, int matrixOffset, CoopVecComponentType matrixType,
    CoopVecMatrixLayout layout, bool transpose, uint stride) {
    return __product<T, M>(input, inputType, k, __StoredMatrix<B>(matrix, matrixOffset, stride, matrixType, layout, transpose));
}
[ForceInline] CoopVec<T, M> coopVecMatMulPacked<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType>(
    CoopVec<U, K> input, CoopVecComponentType inputType, int k, void* matrix, CoopVecComponentType matrixType,
    CoopVecMatrixLayout layout, bool transpose, uint stride) {
    return __product<T, M>(input, inputType, k, __StoredMatrix<void*>(matrix, 0, stride, matrixType, layout, transpose));
}
[ForceInline] CoopVec<T, M> coopVecMatMul<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType, B : __Bytes>(
    CoopVec<U, K> input, CoopVecComponentType inputType, B matrix, int matrixOffset, CoopVecComponentType matrixType,
    CoopVecMatrixLayout layout, bool transpose, uint stride) {
    return __product<T, M>(input, inputType, K, __StoredMatrix<B>(matrix, matrixOffset, stride, matrixType, layout, transpose));
}
[ForceInline] CoopVec<T, M> coopVecMatMul<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType>(
    CoopVec<U, K> input, CoopVecComponentType inputType, void* matrix, CoopVecComponentType matrixType,
    CoopVecMatrixLayout layout, bool transpose, uint stride) {
    return __product<T, M>(input, inputType, K, __StoredMatrix<void*>(matrix, 0, stride, matrixType, layout, transpose));
}
[ForceInline] CoopVec<T, M> coopVecMatMulAddPacked<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType, B : __Bytes, C : __Bytes>(
    CoopVec<U, K> input, CoopVecComponentType inputType, int k, B matrix, int matrixOffset, CoopVecComponentType matrixType,
    C bias, int biasOffset, CoopVecComponentType biasType, CoopVecMatrixLayout layout, bool transpose, uint stride) {
    let y = __product<T, M>(input, inputType, k, __StoredMatrix<B>(matrix, matrixOffset, stride, matrixType, layout, transpose));
    return __withBias(y, bias, biasOffset, biasType);
}
[ForceInline] CoopVec<T, M> coopVecMatMulAddPacked<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType>(
    CoopVec<U, K> input, CoopVecComponentType inputType, int k, void* matrix, CoopVecComponentType matrixType,
    void* bias, CoopVecComponentType biasType, CoopVecMatrixLayout layout, bool transpose, uint stride) {
    let y = __product<T, M>(input, inputType, k, __StoredMatrix<void*>(matrix, 0, stride, matrixType, layout, transpose));
    return __withBias(y, bias, 0, biasType);
}
[ForceInline] CoopVec<T, M> coopVecMatMulAdd<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType, B : __Bytes, C : __Bytes>(
    CoopVec<U, K> input, CoopVecComponentType inputType, B matrix, int matrixOffset, CoopVecComponentType matrixType,
    C bias, int biasOffset, CoopVecComponentType biasType, CoopVecMatrixLayout layout, bool transpose, uint stride) {
    let y = __product<T, M>(input, inputType, K, __StoredMatrix<B>(matrix, matrixOffset, stride, matrixType, layout, transpose));
    return __withBias(y, bias, biasOffset, biasType);
}
[ForceInline] CoopVec<T, M> coopVecMatMulAdd<T : __BuiltinArithmeticType, let M : int, let K : int, U : __BuiltinArithmeticType>(
    CoopVec<U, K> input, CoopVecComponentType inputType, void* matrix, CoopVecComponentType matrixType,
    void* bias, CoopVecComponentType biasType, CoopVecMatrixLayout layout, bool transpose, uint stride) {
    let y = __product<T, M>(input, inputType, K, __StoredMatrix<void*>(matrix, 0, stride, matrixType, layout, transpose));
    return __withBias(y, bias, 0, biasType);
}

extension<T : __BuiltinArithmeticType, let N : int> CoopVec<T, N> {
    [ForceInline] [mutating] void matMulAccumPacked<U : __BuiltinArithmeticType, let K : int, B : __Bytes>(
        CoopVec<U, K> input, CoopVecComponentType inputType, int k, B matrix, int matrixOffset, CoopVecComponentType matrixType,
        CoopVecMatrixLayout layout, bool transpose, uint stride) {
        this = add(coopVecMatMulPacked<T, N>(input, inputType, k, matrix, matrixOffset, matrixType,
                                  layout, transpose, stride));
    }
    [ForceInline] [mutating] void matMulAccum<U : __BuiltinArithmeticType, let K : int, B : __Bytes>(
        CoopVec<U, K> input, CoopVecComponentType inputType, B matrix, int matrixOffset, CoopVecComponentType matrixType,
        CoopVecMatrixLayout layout, bool transpose, uint stride) {
        this = add(coopVecMatMul<T, N>(input, inputType, matrix, matrixOffset, matrixType,
                                  layout, transpose, stride));
    }
    [ForceInline] [mutating] void matMulAddAccumPacked<U : __BuiltinArithmeticType, let K : int, B : __Bytes, C : __Bytes>(
        CoopVec<U, K> input, CoopVecComponentType inputType, int k, B matrix, int matrixOffset, CoopVecComponentType matrixType,
        C bias, int biasOffset, CoopVecComponentType biasType, CoopVecMatrixLayout layout, bool transpose, uint stride) {
        this = add(coopVecMatMulAddPacked<T, N>(input, inputType, k, matrix, matrixOffset, matrixType,
                                  bias, biasOffset, biasType, layout, transpose, stride));
    }
    [ForceInline] [mutating] void matMulAddAccum<U : __BuiltinArithmeticType, let K : int, B : __Bytes, C : __Bytes>(
        CoopVec<U, K> input, CoopVecComponentType inputType, B matrix, int matrixOffset, CoopVecComponentType matrixType,
        C bias, int biasOffset, CoopVecComponentType biasType, CoopVecMatrixLayout layout, bool transpose, uint stride) {
        this = add(coopVecMatMulAdd<T, N>(input, inputType, matrix, matrixOffset, matrixType,
                                  bias, biasOffset, biasType, layout, transpose, stride));
    }
}

// ---- Sums that all threads add to ----

[ForceInline] void __outerProductInLoops<T : __BuiltinArithmeticType, let M : int, let N : int, B : __WritableBytes>(
    T[M] a, T[N] b, __StoredMatrix<B> matrix) {
    matrix.requireKnownLayout();
    for (int row = 0; row < M; row++)
        for (int column = 0; column < N; column++)
            __addNumber(matrix.memory, matrix.offsetOf(row, column, M, N), matrix.type, float(a[row]) * float(b[column]));
}

[ForceInline] [__no_derivative]
void coopVecOuterProductAccumulate<T : __BuiltinArithmeticType, let M : int, let N : int, B : __WritableBytes>(
    CoopVec<T, M> a, CoopVec<T, N> b, B memory, int offset, uint stride, CoopVecMatrixLayout layout, CoopVecComponentType type) {
    let matrix = __StoredMatrix<B>(memory, offset, stride, type, layout, false);
    __target_switch {
    case spirv:
        if (layout == CoopVecMatrixLayout.TrainingOptimal)
            return __outerProductByDriver(memory, offset, a.__lanes, b.__lanes, layout, __spirvComponentType(type));
        break;
    case cuda:
        if (__isHalf<T>())
            return __outerProductOnCuda(a.__lanes, b.__lanes, matrix);
        break;
    default: break;
    }
    __outerProductInLoops(a.__lanes, b.__lanes, matrix);
}

[ForceInline] [__no_derivative]
void coopVecOuterProductAccumulate<T : __BuiltinArithmeticType, let M : int, let N : int>(
    CoopVec<T, M> a, CoopVec<T, N> b, void* matrix, uint stride, CoopVecMatrixLayout layout, CoopVecComponentType type) {
    coopVecOuterProductAccumulate(a, b, matrix, 0, stride, layout, type);
}

[ForceInline] [__no_derivative]
void coopVecReduceSumAccumulate<T : __BuiltinArithmeticType, let N : int, B : __WritableBytes>(CoopVec<T, N> terms, B memory, int offset = 0) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        memory.__addAt(offset, i, terms.__lanes[i]);
}
