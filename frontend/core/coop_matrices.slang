// Cooperative matrices, whose elements are shared out among the threads of a wave.
//
// A matrix is cut into blocks of 8 by 8, row by row, and their pairs of elements are dealt to the threads in turn. In a
// wave of 32, that is how CUDA's tensor cores hold them. Only the start of a thread's array is used.

// The checker finds all of the core library in this namespace.
namespace linalg {}

enum CoopMatMatrixUse { MatrixA, MatrixB, MatrixAccumulator }
enum CoopMatMatrixLayout { RowMajor, ColumnMajor }

struct CoopMat<T : ICoopElement, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse> : IArray<T> {
    T __share[M * N];

    __init() {}
    __init(T value) { fill(value); }
    __init(int value) { fill(__slang_noop_cast<T>(value)); }
    __init<U : ICoopElement, let R1 : CoopMatMatrixUse>(CoopMat<U, S, M, N, R1> other) { copyFrom(other); }

    static int GetRowCount() { return M; }
    static int GetColumnCount() { return N; }
    [ForceInline] static uint GetLength() {
        static_assert(S == MemoryScope.Subgroup, "a CoopMat must have the scope Subgroup");
        static_assert(M % 8 == 0 && N % 8 == 0, "the sizes of a CoopMat must be multiples of 8");
        return 2 * ((M * N / 2 + WaveGetLaneCount() - 1) / WaveGetLaneCount());
    }
    int getCount() { return GetLength(); }
    __subscript(int index) -> T {
        [ForceInline] get { return __share[index]; }
        [ForceInline] set { __share[index] = newValue; }
    }

    // The row and column of a thread's element. In a wide wave, the row may be past the last.
    [ForceInline] static uint2 __positionOf(uint index, uint thread = WaveGetLaneIndex()) {
        let pair = index / 2 * WaveGetLaneCount() + thread, block = pair / 32;
        return uint2(block / (N / 8) * 8 + pair % 32 / 4, block % (N / 8) * 8 + pair % 4 * 2 + index % 2);
    }

    // Every thread gets the whole matrix.
    [__no_derivative] Array<E[N], M> __gathered<E : __BuiltinArithmeticType>() {
        E whole[M][N];
        for (uint i = 0; i < GetLength(); i++)
            for (uint thread = 0; thread < WaveGetLaneCount(); thread++) {
                let at = __positionOf(i, thread);
                let element = WaveReadLaneAt(__slang_noop_cast<E>(__share[i]), thread);
                if (at.x < M)
                    whole[at.x][at.y] = element;
            }
        return whole;
    }

    [mutating] void fill(T value) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            __share[i] = value;
    }
    [mutating] void clear() { fill(__slang_noop_cast<T>(0)); }
    [mutating] void copyFrom<U : ICoopElement, let R1 : CoopMatMatrixUse>(CoopMat<U, S, M, N, R1> other) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            __share[i] = __slang_noop_cast<T>(other.__share[i]);
    }
    CoopMat<T, S, M, N, R1> convertUse<let R1 : CoopMatMatrixUse>() { return CoopMat<T, S, M, N, R1>(this); }

    This MapElement<F : IFunc<T, uint, uint, T>>(F map) {
        This mapped;
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            mapped.__share[i] = map(__positionOf(i).x, __positionOf(i).y, __share[i]);
        return mapped;
    }

    // `first` and `stride` count the elements that the memory is declared with: in a byte-address buffer, those of the matrix.
    [ForceInline] static uint __offsetOf<let order : CoopMatMatrixLayout>(uint2 at, uint unit, uint first, uint stride) {
        let position = order == CoopMatMatrixLayout.RowMajor ? at : at.yx;
        return (first + position.x * stride) * unit + position.y * sizeof(T);
    }
    static This Load<let order : CoopMatMatrixLayout, B : __Bytes>(B memory, uint first, uint stride) {
        This loaded;
        for (uint i = 0; i < GetLength(); i++)
            if (__positionOf(i).x < M)
                loaded.__share[i] = memory.__read<T>(__offsetOf<order>(__positionOf(i), B.__unit<T>(), first, stride));
        return loaded;
    }
    static This Load<let order : CoopMatMatrixLayout, U, let V : int>(__constref U[V] data, uint first, uint stride) {
        This loaded;
        for (uint i = 0; i < GetLength(); i++) {
            let at = __offsetOf<order>(__positionOf(i), sizeof(U), first, stride);
            if (__positionOf(i).x < M)
                loaded.__share[i] = __partOf<T>(data[at / sizeof(U)], at);
        }
        return loaded;
    }
    void Store<let order : CoopMatMatrixLayout, B : __WritableBytes>(B memory, uint first, uint stride) {
        for (uint i = 0; i < GetLength(); i++)
            if (__positionOf(i).x < M)
                memory.__write<T>(__offsetOf<order>(__positionOf(i), __ownElements<T>(B.__unit<T>()), first, stride), __share[i]);
    }
    void Store<let order : CoopMatMatrixLayout, U, let V : int>(__ref U[V] data, uint first, uint stride) {
        for (uint i = 0; i < GetLength(); i++) {
            let at = __offsetOf<order>(__positionOf(i), __ownElements<T>(sizeof(U)), first, stride);
            if (__positionOf(i).x < M)
                __setPartOf(data[at / sizeof(U)], at, __share[i]);
        }
    }
}

// Threads would overwrite each other's parts of a larger element.
[ForceInline] uint __ownElements<T>(uint unit) {
    if (unit != sizeof(T))
        __unsupported("storing a CoopMat in memory of larger elements than its own");
    return unit;
}

CoopMat<T, S, M, N, R> coopMatLoad<T : ICoopElement, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse, let order : CoopMatMatrixLayout, B : __Bytes>(
    B memory, uint first, uint stride) {
    return CoopMat<T, S, M, N, R>.Load<order>(memory, first, stride);
}
CoopMat<T, S, M, N, R> coopMatLoad<T : ICoopElement, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse, let order : CoopMatMatrixLayout, U, let V : int>(
    __constref U[V] data, uint first, uint stride) {
    return CoopMat<T, S, M, N, R>.Load<order>(data, first, stride);
}

// ---- Arithmetic ----

extension<T : __BuiltinArithmeticType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse> CoopMat<T, S, M, N, R> : IArithmetic {
    This add(This other) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            other.__share[i] = __share[i] + other.__share[i];
        return other;
    }
    This sub(This other) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            other.__share[i] = __share[i] - other.__share[i];
        return other;
    }
    This mul(This other) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            other.__share[i] = __share[i] * other.__share[i];
        return other;
    }
    This div(This other) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            other.__share[i] = __share[i] / other.__share[i];
        return other;
    }
    This mod(This other) {
        [MaxIters(M * N)] for (int i = 0; i < GetLength(); i++)
            other.__share[i] = __share[i] % other.__share[i];
        return other;
    }
    This neg() { return mul(This(-1)); }

    // A thread compares its own elements, and orders by the first that differ.
    int __compare(This other) {
        for (int i = 0; i < GetLength(); i++)
            if (__share[i] != other.__share[i])
                return __share[i] < other.__share[i] ? -1 : 1;
        return 0;
    }
    bool equals(This other) { return __compare(other) == 0; }
    bool lessThan(This other) { return __compare(other) < 0; }
    bool lessThanOrEquals(This other) { return __compare(other) <= 0; }

    CoopMat<T, S, N, M, CoopMatMatrixUse.MatrixB> Transpose() where optional T : __BuiltinFloatingPointType {
        if (T is __BuiltinFloatingPointType)
            return __transposeFloats<CoopMatMatrixUse.MatrixB>(this);
        else
            return __transposeTile<CoopMatMatrixUse.MatrixB>(this);
    }
}

extension<T : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse> CoopMat<T, S, M, N, R> : IDifferentiable {
    typealias Differential = CoopMat<T, S, M, N, R>;
}

CoopMat<T, S, M, N, R> operator*<T : __BuiltinArithmeticType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(CoopMat<T, S, M, N, R> x, T factor) {
    return x.mul(CoopMat<T, S, M, N, R>(factor));
}
CoopMat<T, S, M, N, R> operator*<T : __BuiltinArithmeticType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(T factor, CoopMat<T, S, M, N, R> x) {
    return x * factor;
}

// ---- Transposes ----

CoopMat<T, S, N, M, R1> __transposeTile<let R1 : CoopMatMatrixUse, T : __BuiltinArithmeticType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(CoopMat<T, S, M, N, R> x) {
    let whole = x.__gathered<T>();
    CoopMat<T, S, N, M, R1> turned;
    for (uint i = 0; i < turned.GetLength(); i++) {
        let at = turned.__positionOf(i);
        turned.__share[i] = whole[at.y][min(at.x, N - 1)];
    }
    return turned;
}

[ForwardDerivative(__transposeTangent)] [BackwardDerivative(__transposeAdjoint)]
CoopMat<T, S, N, M, R1> __transposeFloats<let R1 : CoopMatMatrixUse, T : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(CoopMat<T, S, M, N, R> x) {
    return __transposeTile<R1>(x);
}

DifferentialPair<CoopMat<T, S, N, M, R1>> __transposeTangent<let R1 : CoopMatMatrixUse, T : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(
    DifferentialPair<CoopMat<T, S, M, N, R>> x) {
    return diffPair(__transposeFloats<R1>(x.p), __transposeFloats<R1>(x.d));
}

void __transposeAdjoint<let R1 : CoopMatMatrixUse, T : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(
    inout DifferentialPair<CoopMat<T, S, M, N, R>> x, CoopMat<T, S, N, M, R1> seed) {
    x = diffPair(x.p, __transposeFloats<R>(seed));
}

// ---- Products ----

// E is the type of the sums.
CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> __tileProductInLoops<T : ICoopElement, E : __BuiltinArithmeticType, U : ICoopElement, V : ICoopElement, let S : MemoryScope, let M : int, let K : int, let N : int>(
    CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA> a, CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB> b) {
    let left = a.__gathered<E>();
    let right = b.__gathered<E>();
    CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> product;
    for (uint i = 0; i < product.GetLength(); i++) {
        let at = product.__positionOf(i);
        E sum = E(0);
        for (int k = 0; k < K; k++)
            sum += left[min(at.x, M - 1)][k] * right[k][at.y];
        product.__share[i] = __slang_noop_cast<T>(sum);
    }
    return product;
}

[ForceInline] uint __blockOf<T : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let N : int, let R : CoopMatMatrixUse>(CoopMat<T, S, M, N, R> x, int row, int column) {
    let block = row * (N / 8) + column;
    return __packHalves(x.__share[2 * block], x.__share[2 * block + 1]);
}

// For halves, in a wave of 32, with M and K multiples of 16.
[ForceInline] CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> __tileProductOfBlocks<T : __BuiltinFloatingPointType, U : __BuiltinFloatingPointType, V : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let K : int, let N : int>(
    CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA> a, CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB> b) {
    CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> product;
    [ForceUnroll] for (int row = 0; row < M / 16 * 2; row += 2)
        [ForceUnroll] for (int column = 0; column < N / 8; column++) {
            float4 sum = 0;
            [ForceUnroll] for (int k = 0; k < K / 16 * 2; k += 2) {
                let left = uint4(__blockOf(a, row, k), __blockOf(a, row + 1, k), __blockOf(a, row, k + 1), __blockOf(a, row + 1, k + 1));
                let right = uint2(__transposedBlock(__blockOf(b, k, column)), __transposedBlock(__blockOf(b, k + 1, column)));
                sum = __multiplyBlocks(left, right, sum);
            }
            [ForceUnroll] for (int i = 0; i < 4; i++)
                product.__share[2 * ((row + i / 2) * (N / 8) + column) + i % 2] = T(sum[i]);
        }
    return product;
}

[ForceInline] [ForwardDerivative(__tileProductTangent)] [BackwardDerivative(__tileProductAdjoint)]
CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> __tileProduct<T : __BuiltinFloatingPointType, U : __BuiltinFloatingPointType, V : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let K : int, let N : int>(
    CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA> a, CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB> b) {
    if (__isHalf<U>() && __isHalf<V>() && M % 16 == 0 && K % 16 == 0) {
        __target_switch {
        case cuda:
            if (__cudaArchitecture() >= 800)
                return __tileProductOfBlocks<T>(a, b);
            return __tileProductAlone<T>(a, b);
        default: break;
        }
    }
    if (__isHalf<T>())
        return __tileProductInLoops<T, float>(a, b);
    else
        return __tileProductInLoops<T, T>(a, b);
}

[noinline] CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> __tileProductAlone<T : __BuiltinFloatingPointType, U : __BuiltinFloatingPointType, V : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let K : int, let N : int>(
    CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA> a, CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB> b) {
    return __tileProductInLoops<T, float>(a, b);
}

DifferentialPair<CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator>> __tileProductTangent<T : __BuiltinFloatingPointType, U : __BuiltinFloatingPointType, V : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let K : int, let N : int>(
    DifferentialPair<CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA>> a, DifferentialPair<CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB>> b) {
    return diffPair(__tileProduct<T>(a.p, b.p), __tileProduct<T>(a.d, b.p) + __tileProduct<T>(a.p, b.d));
}

void __tileProductAdjoint<T : __BuiltinFloatingPointType, U : __BuiltinFloatingPointType, V : __BuiltinFloatingPointType, let S : MemoryScope, let M : int, let K : int, let N : int>(
    inout DifferentialPair<CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA>> a, inout DifferentialPair<CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB>> b,
    CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> seed) {
    let left = __tileProduct<U>(seed.convertUse<CoopMatMatrixUse.MatrixA>(), __transposeFloats<CoopMatMatrixUse.MatrixB>(b.p));
    let right = __tileProduct<V>(__transposeFloats<CoopMatMatrixUse.MatrixA>(a.p), seed.convertUse<CoopMatMatrixUse.MatrixB>());
    a = diffPair(a.p, left.convertUse<CoopMatMatrixUse.MatrixA>());
    b = diffPair(b.p, right.convertUse<CoopMatMatrixUse.MatrixB>());
}

CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator> coopMatMulAdd<T : __BuiltinArithmeticType, let saturates : bool, U : ICoopElement, V : ICoopElement, W : ICoopElement, let S : MemoryScope, let M : int, let K : int, let N : int>(
    CoopMat<U, S, M, K, CoopMatMatrixUse.MatrixA> a, CoopMat<V, S, K, N, CoopMatMatrixUse.MatrixB> b,
    CoopMat<W, S, M, N, CoopMatMatrixUse.MatrixAccumulator> c)
    where optional T : __BuiltinFloatingPointType
    where optional U : __BuiltinFloatingPointType
    where optional V : __BuiltinFloatingPointType {
    typealias Sum = CoopMat<T, S, M, N, CoopMatMatrixUse.MatrixAccumulator>;
    if (T is __BuiltinFloatingPointType && U is __BuiltinFloatingPointType && V is __BuiltinFloatingPointType) {
        return __tileProduct<T>(a, b) + Sum(c);
    } else if (saturates && __isInt<T>()) {
        var exact = __tileProductInLoops<int64_t, int64_t>(a, b) + CoopMat<int64_t, S, M, N, CoopMatMatrixUse.MatrixAccumulator>(c);
        for (uint i = 0; i < exact.GetLength(); i++)
            exact[i] = clamp(exact[i], int64_t(T.minValue), int64_t(T.maxValue));
        return Sum(exact);
    } else {
        return __tileProductInLoops<T, T>(a, b) + Sum(c);
    }
}
