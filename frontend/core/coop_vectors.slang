// Cooperative vectors: long vectors of one thread. coop_products.slang multiplies them by matrices in memory.

enum MemoryScope { CrossDevice, Device, Workgroup, Subgroup, Invocation, QueueFamily, ShaderCall }

struct CoopVec<T : __BuiltinArithmeticType, let N : int> : IArray<T>, IArithmetic {
    T __lanes[N];

    __init() {}
    __init(T value) { fill(value); }
    __init(int value) { fill(T(value)); }
    __implicit_conversion(900) __init<U : __BuiltinArithmeticType>(CoopVec<U, N> other) { copyFrom(other); }
    __init<U : __BuiltinArithmeticType, each V : __BuiltinArithmeticType>(U first, expand each V others) {
        static_assert(countof(V) == 0 || countof(V) + 1 == N, "a CoopVec is made from one value, or one for each element");
        fill(T(first));
        int next = 1;
        expand __lanes[next++] = T(each others);
    }
    static This replicate(T value) { return This(value); }

    int getCount() { return N; }
    __subscript(int index) -> T {
        [ForceInline] get { return __lanes[index]; }
        [ForceInline] set { __lanes[index] = newValue; }
    }

    [mutating] void fill(T value) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            __lanes[i] = value;
    }
    [mutating] void copyFrom<U : __BuiltinArithmeticType>(CoopVec<U, N> other) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            __lanes[i] = T(other.__lanes[i]);
    }

    [ForceInline] half2 __pair(int first) { return half2(half(__lanes[first]), half(__lanes[first + 1])); }
    [ForceInline] [mutating] void __setPair(int first, half2 pair) {
        __lanes[first] = T(pair.x);
        __lanes[first + 1] = T(pair.y);
    }
    [ForceInline] static int __pairedCount() { return __isHalf<T>() ? N / 2 * 2 : 0; }

    This add(This other) {
        [ForceUnroll] for (int i = 0; i < __pairedCount(); i += 2)
            other.__setPair(i, __sumOfPairs(__pair(i), other.__pair(i)));
        [ForceUnroll] for (int i = __pairedCount(); i < N; i++)
            other.__lanes[i] = __lanes[i] + other.__lanes[i];
        return other;
    }
    This sub(This other) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            other.__lanes[i] = __lanes[i] - other.__lanes[i];
        return other;
    }
    This mul(This other) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            other.__lanes[i] = __lanes[i] * other.__lanes[i];
        return other;
    }
    This div(This other) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            other.__lanes[i] = __lanes[i] / other.__lanes[i];
        return other;
    }
    This mod(This other) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            other.__lanes[i] = __lanes[i] % other.__lanes[i];
        return other;
    }
    This neg() { return mul(This(-1)); }

    // Vectors are ordered by their first elements that differ.
    int __compare(This other) {
        int order = 0;
        [ForceUnroll] for (int i = N - 1; i >= 0; i--)
            order = __lanes[i] == other.__lanes[i] ? order : __lanes[i] < other.__lanes[i] ? -1 : 1;
        return order;
    }
    bool equals(This other) { return __compare(other) == 0; }
    bool lessThan(This other) { return __compare(other) < 0; }
    bool lessThanOrEquals(This other) { return __compare(other) <= 0; }

    // Offsets count bytes.
    static This load<B : __Bytes>(B memory, int offset = 0) {
        This loaded;
        [ForceUnroll] for (int i = 0; i < N; i++)
            loaded.__lanes[i] = memory.__read<T>(offset + i * sizeof(T));
        return loaded;
    }
    static This load<let M : int>(__constref T[M] data, int offset = 0) { return loadAny(data, offset); }
    static This loadAny<U, let M : int>(__constref U[M] data, int offset = 0) {
        This loaded;
        [ForceUnroll] for (int i = 0; i < N; i++) {
            let at = uint(offset + i * sizeof(T));
            loaded.__lanes[i] = __partOf<T>(data[at / sizeof(U)], at);
        }
        return loaded;
    }
    void store<B : __WritableBytes>(B memory, int offset = 0) {
        [ForceUnroll] for (int i = 0; i < N; i++)
            memory.__write<T>(offset + i * sizeof(T), __lanes[i]);
    }
    void store<let M : int>(__ref T[M] data, int offset = 0) { storeAny(data, offset); }
    void storeAny<U, let M : int>(__ref U[M] data, int offset = 0) {
        [ForceUnroll] for (int i = 0; i < N; i++) {
            let at = uint(offset + i * sizeof(T));
            __setPartOf(data[at / sizeof(U)], at, __lanes[i]);
        }
    }
}

extension<T : __BuiltinFloatingPointType, let N : int> CoopVec<T, N> : IDifferentiableArithmetic {
    typealias Differential = CoopVec<T, N>;
}

CoopVec<T, N> coopVecLoad<let N : int, T : __BuiltinArithmeticType, B : __Bytes>(B memory, int offset = 0) {
    return CoopVec<T, N>.load(memory, offset);
}
CoopVec<T, N> coopVecLoad<let N : int, T : __BuiltinArithmeticType>(StructuredBuffer<T> memory, int offset = 0) {
    return CoopVec<T, N>.load(memory, offset);
}
CoopVec<T, N> coopVecLoad<let N : int, T : __BuiltinArithmeticType>(RWStructuredBuffer<T> memory, int offset = 0) {
    return CoopVec<T, N>.load(memory, offset);
}
CoopVec<T, N> coopVecLoad<let N : int, T : __BuiltinArithmeticType>(T* memory, int offset = 0) {
    return CoopVec<T, N>.load(memory, offset);
}
CoopVec<T, N> coopVecLoadGroupshared<let N : int, T : __BuiltinArithmeticType, let M : int>(__constref T[M] data, int offset = 0) {
    return CoopVec<T, N>.load(data, offset);
}

// ---- Halves in pairs: what comes between a network's layers leaves them in the words that the tensor cores take ----

uint __sumOfWords(uint a, uint b) {
    __intrinsic_asm "[](uint a, uint b) { asm(\"add.f16x2 %0, %0, %1;\" : \"+r\"(a) : \"r\"(b)); return a; }($0, $1)";
}

uint __maxOfWords(uint a, uint b) {
    __intrinsic_asm "[](uint a, uint b) {\n#if __CUDA_ARCH__ >= 800\nasm(\"max.f16x2 %0, %0, %1;\" : \"+r\"(a) : \"r\"(b));\n#else\n"
        "uint loses, isNumber;\nasm(\"set.ltu.u32.f16x2 %0, %2, %3; set.eq.u32.f16x2 %1, %3, %3;\" "
        ": \"=&r\"(loses), \"=r\"(isNumber) : \"r\"(a), \"r\"(b));\na ^= (a ^ b) & loses & isNumber;\n#endif\nreturn a; }($0, $1)";
}

uint __halvedWord(uint a) {
    __intrinsic_asm "[](uint a) { asm(\"mul.f16x2 %0, %0, %1;\" : \"+r\"(a) : \"r\"(0x38003800)); return a; }($0)";
}

// All the bits of each half that is equal.
uint __equalInWords(uint a, uint b) {
    __intrinsic_asm "[](uint a, uint b) { asm(\"set.eq.u32.f16x2 %0, %0, %1;\" : \"+r\"(a) : \"r\"(b)); return a; }($0, $1)";
}

[ForceInline] [ForwardDerivative(__sumOfPairsTangent)] [BackwardDerivative(__sumOfPairsAdjoint)]
half2 __sumOfPairs(half2 a, half2 b) {
    __target_switch {
    case cuda: return bit_cast<half2>(__sumOfWords(bit_cast<uint>(a), bit_cast<uint>(b)));
    default: return a + b;
    }
}
[ForceInline] DifferentialPair<half2> __sumOfPairsTangent(DifferentialPair<half2> a, DifferentialPair<half2> b) {
    return diffPair(__sumOfPairs(a.p, b.p), a.d + b.d);
}
[ForceInline] void __sumOfPairsAdjoint(inout DifferentialPair<half2> a, inout DifferentialPair<half2> b, half2 seed) {
    a = diffPair(a.p, seed);
    b = diffPair(b.p, seed);
}

[ForceInline] [ForwardDerivative(__maxOfPairsTangent)] [BackwardDerivative(__maxOfPairsAdjoint)]
half2 __maxOfPairs(half2 a, half2 b) {
    __target_switch {
    case cuda: return bit_cast<half2>(__maxOfWords(bit_cast<uint>(a), bit_cast<uint>(b)));
    default: return max(a, b);
    }
}
[ForceInline] DifferentialPair<half2> __maxOfPairsTangent(DifferentialPair<half2> a, DifferentialPair<half2> b) {
    return diffPair(__maxOfPairs(a.p, b.p), __shareOfMax(a.p, b.p, a.d) + __shareOfMax(b.p, a.p, b.d));
}
[ForceInline] void __maxOfPairsAdjoint(inout DifferentialPair<half2> a, inout DifferentialPair<half2> b, half2 seed) {
    a = diffPair(a.p, __shareOfMax(a.p, b.p, seed));
    b = diffPair(b.p, __shareOfMax(b.p, a.p, seed));
}

// As for scalars: all of the seed if `own` wins, and half of it at a tie.
[ForceInline] [ForwardDerivative(__shareOfMaxTangent)] [BackwardDerivative(__shareOfMaxAdjoint)]
half2 __shareOfMax(no_diff half2 own, no_diff half2 other, half2 seed) {
    __target_switch {
    case cuda:
        let a = bit_cast<uint>(own), b = bit_cast<uint>(other), whole = bit_cast<uint>(seed);
        let isTie = __equalInWords(a, b);
        return bit_cast<half2>((whole & ~isTie | __halvedWord(whole) & isTie) & __equalInWords(a, __maxOfWords(a, b)));
    default: return select(own == max(own, other), select(own == other, seed * 0.5h, seed), half2(0));
    }
}
[ForceInline] DifferentialPair<half2> __shareOfMaxTangent(half2 own, half2 other, DifferentialPair<half2> seed) {
    return diffPair(__shareOfMax(own, other, seed.p), __shareOfMax(own, other, seed.d));
}
[ForceInline] void __shareOfMaxAdjoint(half2 own, half2 other, inout DifferentialPair<half2> seed, half2 outer) {
    seed = diffPair(seed.p, __shareOfMax(own, other, outer));
}

// ---- On each element ----

CoopVec<T, N> operator*<T : __BuiltinArithmeticType, let N : int>(CoopVec<T, N> x, T factor) { return x.mul(CoopVec<T, N>(factor)); }
CoopVec<T, N> operator*<T : __BuiltinArithmeticType, let N : int>(T factor, CoopVec<T, N> x) { return x.mul(CoopVec<T, N>(factor)); }
CoopVec<T, N> min<T : __BuiltinArithmeticType, let N : int>(CoopVec<T, N> x, CoopVec<T, N> y) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = min(x.__lanes[i], y.__lanes[i]);
    return x;
}
CoopVec<T, N> max<T : __BuiltinArithmeticType, let N : int>(CoopVec<T, N> x, CoopVec<T, N> y) {
    [ForceUnroll] for (int i = 0; i < x.__pairedCount(); i += 2)
        x.__setPair(i, __maxOfPairs(x.__pair(i), y.__pair(i)));
    [ForceUnroll] for (int i = x.__pairedCount(); i < N; i++)
        x.__lanes[i] = max(x.__lanes[i], y.__lanes[i]);
    return x;
}
CoopVec<T, N> clamp<T : __BuiltinArithmeticType, let N : int>(CoopVec<T, N> x, CoopVec<T, N> low, CoopVec<T, N> high) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = clamp(x.__lanes[i], low.__lanes[i], high.__lanes[i]);
    return x;
}
CoopVec<T, N> step<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> edge, CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        edge.__lanes[i] = step(edge.__lanes[i], x.__lanes[i]);
    return edge;
}
CoopVec<T, N> fma<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x, CoopVec<T, N> y, CoopVec<T, N> z) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = fma(x.__lanes[i], y.__lanes[i], z.__lanes[i]);
    return x;
}
CoopVec<T, N> exp<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = exp(x.__lanes[i]);
    return x;
}
CoopVec<T, N> exp2<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = exp2(x.__lanes[i]);
    return x;
}
CoopVec<T, N> log<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = log(x.__lanes[i]);
    return x;
}
CoopVec<T, N> log2<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = log2(x.__lanes[i]);
    return x;
}
CoopVec<T, N> sin<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = sin(x.__lanes[i]);
    return x;
}
CoopVec<T, N> cos<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = cos(x.__lanes[i]);
    return x;
}
CoopVec<T, N> tanh<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = tanh(x.__lanes[i]);
    return x;
}
CoopVec<T, N> atan<T : __BuiltinFloatingPointType, let N : int>(CoopVec<T, N> x) {
    [ForceUnroll] for (int i = 0; i < N; i++)
        x.__lanes[i] = atan(x.__lanes[i]);
    return x;
}

// ---- Memory that is addressed in bytes, whatever it is declared to hold ----

// The E that lies at a byte offset of an array, within the element `whole`.
E __partOf<E, W>(W whole, uint offset) {
    static_assert(sizeof(W) % sizeof(E) == 0, "the memory's elements are smaller than the numbers that are read from it");
    if (__type_equals<E, W>())
        return __slang_noop_cast<E>(whole);
    else
        return reinterpret<E[(sizeof(W) + sizeof(E) - 1) / sizeof(E)]>(whole)[offset % sizeof(W) / sizeof(E)];
}

void __setPartOf<E, W>(__ref W whole, uint offset, E part) {
    static_assert(sizeof(W) % sizeof(E) == 0, "the memory's elements are smaller than the numbers that are written to it");
    if (__type_equals<E, W>()) {
        whole = __slang_noop_cast<W>(part);
    } else {
        var parts = reinterpret<E[(sizeof(W) + sizeof(E) - 1) / sizeof(E)]>(whole);
        parts[offset % sizeof(W) / sizeof(E)] = part;
        whole = reinterpret<W>(parts);
    }
}

interface __Bytes {
    static const bool __holdsNumbers; // so that a kernel's gradient may be taken with respect to it
    E __read<E>(uint offset);
    static uint __unit<E>() { return sizeof(E); } // the size of its own elements, if it has any
    uint64_t __cudaAddress() { __intrinsic_asm "(uint64_t)$0.data"; }
    uint __lowBitsOfAddress() { return 0; } // a buffer must start at a multiple of 16 bytes
}

interface __WritableBytes : __Bytes {
    void __write<E>(uint offset, E value);
    void __addAt<E : __BuiltinArithmeticType>(uint offset, uint index, E value); // to element `index` of the array there
}

__op(accumulate) void __accumulate<T>(__ref T target, T value);

E __readElements<E, T, B : IArray<T>>(B buffer, uint offset) {
    if (sizeof(T) >= sizeof(E)) {
        return __partOf<E>(buffer[offset / sizeof(T)], offset);
    } else {
        T parts[(sizeof(E) + sizeof(T) - 1) / sizeof(T)];
        [ForceUnroll] for (int i = 0; i < parts.getCount(); i++)
            parts[i] = buffer[offset / sizeof(T) + i];
        return reinterpret<E>(parts);
    }
}

extension ByteAddressBuffer : __Bytes {
    static const bool __holdsNumbers = false;
    E __read<E>(uint offset) { return Load<E>(offset); }
}

extension RWByteAddressBuffer : __WritableBytes {
    static const bool __holdsNumbers = false;
    E __read<E>(uint offset) { return Load<E>(offset); }
    void __write<E>(uint offset, E value) { Store<E>(offset, value); }
    void __addAt<E : __BuiltinArithmeticType>(uint offset, uint index, E value) {
        __accumulate(__scalarAt<E>(this, offset + index * sizeof(E)), value);
    }
}

extension<T, L> StructuredBuffer<T, L> : __Bytes {
    static const bool __holdsNumbers = true;
    E __read<E>(uint offset) { return __readElements<E, T>(this, offset); }
    static uint __unit<E>() { return sizeof(T); }
}

extension<T, L> RWStructuredBuffer<T, L> : __WritableBytes {
    static const bool __holdsNumbers = true;
    E __read<E>(uint offset) { return __readElements<E, T>(this, offset); }
    static uint __unit<E>() { return sizeof(T); }
    void __write<E>(uint offset, E value) { __setPartOf(this[offset / sizeof(T)], offset, value); }
    void __addAt<E : __BuiltinArithmeticType>(uint offset, uint index, E value) {
        if (__type_equals<E, T>())
            __accumulate(this[offset / sizeof(T) + index], __slang_noop_cast<T>(value));
        else
            __unsupported("accumulating in a structured buffer of another type than the sums");
    }
}

extension<T, let access : Access, L> Ptr<T, access, AddressSpace.Device, L> : __WritableBytes {
    static const bool __holdsNumbers = false;
    uint64_t __cudaAddress() { return uint64_t(this); }
    uint __lowBitsOfAddress() { return uint(uint64_t(this)); }
    static uint __unit<E>() { return sizeof(T); }
    E __read<E>(uint offset) { return *(E*)(uint64_t(this) + offset); }
    void __write<E>(uint offset, E value) { *(E*)(uint64_t(this) + offset) = value; }
    void __addAt<E : __BuiltinArithmeticType>(uint offset, uint index, E value) { __accumulate(((E*)(uint64_t(this) + offset))[index], value); }
}
