// Products on CUDA's tensor cores, for a warp whose 32 threads each hold one vector of halves.
//
// The instructions work on blocks of 8 by 8 halves: thread 4 * g + t holds a word with columns 2t and 2t + 1 of row g.
// The four threads of a quad trade words until each holds a quarter of all four vectors. Then word `slot` of their
// vector j is a block: its rows are the eight quads, and its columns are eight of the vector's elements. Which eight
// is free, as long as the matrix is read in the same order; __pairAt chooses so that memory is read in long runs.

// ---- The instructions. The default cases define them, and let the interpreter test the rest ----

int __cudaArchitecture() {
    __target_switch {
    case cuda: __intrinsic_asm "[] {\n#ifdef __CUDA_ARCH__\nreturn __CUDA_ARCH__;\n#else\nreturn 0;\n#endif\n}()";
    default: return 0;
    }
}

uint __wordOfNeighbour(uint word, uint flipped) {
    __target_switch {
    case cuda: __intrinsic_asm "__shfl_xor_sync(~0u, $0, $1)";
    default: return WaveReadLaneAt(word, WaveGetLaneIndex() ^ flipped);
    }
}

float __blockElement(uint block, uint row, uint column) {
    return f16tof32(WaveReadLaneAt(block, 4 * row + column / 2) >> (column % 2 * 16));
}

uint __transposedBlock(uint block) {
    __target_switch {
    case cuda:
        __intrinsic_asm "[](uint b) {\n#if __CUDA_ARCH__ >= 800\n"
            "asm volatile(\"movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;\" : \"+r\"(b));\n#endif\nreturn b; }($0)";
    default:
        let g = WaveGetLaneIndex() / 4, t = WaveGetLaneIndex() % 4;
        return __packHalves(__blockElement(block, 2 * t, g), __blockElement(block, 2 * t + 1, g));
    }
}

// Adds A times the transpose of B to `sum`. A is the blocks (a.x a.z) over (a.y a.w), and B is (b.x b.y).
float4 __multiplyBlocks(uint4 a, uint2 b, float4 sum) {
    __target_switch {
    case cuda:
        __intrinsic_asm "[]($T0 a, $T1 b, $T2 d) {\n#if __CUDA_ARCH__ >= 800\n"
            "asm volatile(\"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};\" "
            ": \"+f\"(d.x), \"+f\"(d.y), \"+f\"(d.z), \"+f\"(d.w) "
            ": \"r\"(a.x), \"r\"(a.y), \"r\"(a.z), \"r\"(a.w), \"r\"(b.x), \"r\"(b.y));\n#endif\nreturn d; }($0, $1, $2)";
    default:
        let g = WaveGetLaneIndex() / 4, t = WaveGetLaneIndex() % 4;
        for (int i = 0; i < 4; i++)
            for (int k = 0; k < 16; k++)
                sum[i] += __blockElement(a[i / 2 + k / 8 * 2], g, k % 8) * __blockElement(b[k / 8], 2 * t + i % 2, k % 8);
        return sum;
    }
}

void __addFourFloatsAtOnce(uint64_t address, float4 terms) {
    __intrinsic_asm "[](uint64_t p, $T1 v) {\n#if __CUDA_ARCH__ >= 900\n"
        "asm volatile(\"red.global.add.v4.f32 [%0], {%1,%2,%3,%4};\" :: \"l\"(p), \"f\"(v.x), \"f\"(v.y), \"f\"(v.z), \"f\"(v.w));"
        "\n#endif\n}($0, $1)";
}

void __addFourHalvesAtOnce(uint64_t address, uint low, uint high) {
    __intrinsic_asm "[](uint64_t p, uint a, uint b) {\n#if __CUDA_ARCH__ >= 900\n"
        "asm volatile(\"red.global.add.noftz.v2.f16x2 [%0], {%1,%2};\" :: \"l\"(p), \"r\"(a), \"r\"(b));\n#endif\n}($0, $1, $2)";
}

// ---- Between threads' vectors and blocks ----

uint __packHalves<T : __BuiltinArithmeticType>(T low, T high) { return bit_cast<uint>(half2(half(low), half(high))); }

// Which pair of a vector's elements thread t of a quad holds in a slot. Slots come in twos, for 16 elements.
uint __pairAt(uint t, uint slot) { return slot / 2 * 8 + t * 2 + slot % 2; }

// The element that a row of a block stands for, once its columns have become rows.
uint __elementAt(uint row, uint slot) { return 2 * __pairAt(row / 2, slot) + row % 2; }

// Word i of the quad's thread t becomes word t of its thread i.
[ForceInline] uint4 __tradeInQuad(uint4 words) {
    [ForceUnroll] for (uint bit = 1; bit <= 2; bit++) {
        let isUpper = (WaveGetLaneIndex() & bit) != 0;
        [ForceUnroll] for (uint pair = 0; pair < 2; pair++) {
            let lower = pair * (3 - bit), upper = lower + bit;
            let received = __wordOfNeighbour(select(isUpper, words[lower], words[upper]), bit);
            words[lower] = select(isUpper, received, words[lower]);
            words[upper] = select(isUpper, words[upper], received);
        }
    }
    return words;
}

[ForceInline] T __elementOrZero<T : __BuiltinArithmeticType, let N : int>(T[N] x, uint index) {
    return index < N ? x[min(index, N - 1)] : T(0);
}

// The blocks of one slot, for the four vectors of each quad.
[ForceInline] uint4 __blocksOf<T : __BuiltinArithmeticType, let N : int>(T[N] x, uint slot) {
    uint4 words;
    [ForceUnroll] for (uint t = 0; t < 4; t++)
        words[t] = __packHalves(__elementOrZero(x, 2 * __pairAt(t, slot)), __elementOrZero(x, 2 * __pairAt(t, slot) + 1));
    return __tradeInQuad(words);
}

[ForceInline] uint4 __transposedBlocks(uint4 blocks) {
    return uint4(__transposedBlock(blocks.x), __transposedBlock(blocks.y), __transposedBlock(blocks.z), __transposedBlock(blocks.w));
}

// `sums[v / 2]` holds a pair of the elements of vector v. Gives them back to the vector's thread.
[ForceInline] void __takeSums<T : __BuiltinArithmeticType, let N : int>(inout T[N] y, uint slot, float4 sums[2]) {
    vector<T, 4> even, odd;
    if (__isHalf<T>()) {
        let words = __tradeInQuad(uint4(__packHalves(sums[0].x, sums[0].y), __packHalves(sums[0].z, sums[0].w),
                                        __packHalves(sums[1].x, sums[1].y), __packHalves(sums[1].z, sums[1].w)));
        [ForceUnroll] for (int t = 0; t < 4; t++) {
            even[t] = T(bit_cast<half2>(words[t]).x);
            odd[t] = T(bit_cast<half2>(words[t]).y);
        }
    } else {
        even = vector<T, 4>(asfloat(__tradeInQuad(asuint(float4(sums[0].xz, sums[1].xz)))));
        odd = vector<T, 4>(asfloat(__tradeInQuad(asuint(float4(sums[0].yw, sums[1].yw)))));
    }
    [ForceUnroll] for (uint t = 0; t < 4; t++) {
        let first = 2 * __pairAt(t, slot);
        if (first < N)
            y[min(first, N - 1)] = even[t];
        if (first + 1 < N)
            y[min(first + 1, N - 1)] = odd[t];
    }
}

// ---- Matrices ----

// Rows in device memory. Unless COLUMNS is a multiple of 4 they are touched a number at a time, and need no alignment.
struct __WarpMatrix<let ROWS : int, let COLUMNS : int> {
    uint64_t address;
    uint stride;

    [ForceInline] uint rowAt(uint slot) { return __elementAt(WaveGetLaneIndex() / 4, slot); }
    [ForceInline] uint columnAt(uint tile) { return 16 * tile + WaveGetLaneIndex() % 4 * 4; }
    [ForceInline] bool has(uint row, uint column) {
        return (ROWS % 16 == 0 || row < ROWS) && (COLUMNS % 16 == 0 || column < COLUMNS);
    }

    // The two blocks that have the rows of one slot, and the columns of slots 2 * tile and 2 * tile + 1.
    [ForceInline] uint2 blocksAt(uint slot, uint tile) {
        let row = rowAt(slot), column = columnAt(tile);
        let first = address + row * stride + 2 * column;
        if (COLUMNS % 4 == 0)
            return has(row, column) ? *(uint2*)first : uint2(0);
        half4 four;
        [ForceUnroll] for (int i = 0; i < 4; i++)
            four[i] = has(row, column + i) ? ((half*)first)[i] : 0;
        return bit_cast<uint2>(four);
    }

    [ForceInline] void addBlocks<E : __BuiltinFloatingPointType>(uint slot, uint tile, float4 terms) {
        let row = rowAt(slot), column = columnAt(tile);
        let first = address + row * stride + sizeof(E) * column;
        if (COLUMNS % 4 != 0 || __cudaArchitecture() < 900) {
            [ForceUnroll] for (int i = 0; i < 4; i++)
                if (has(row, column + i))
                    __atomic_add(((E*)first)[i], E(terms[i]));
        } else if (has(row, column)) {
            if (__isHalf<E>())
                __addFourHalvesAtOnce(first, __packHalves(terms.x, terms.y), __packHalves(terms.z, terms.w));
            else
                __addFourFloatsAtOnce(first, terms);
        }
    }
}

// `matrix` is M by K or, if `isTransposed`, K by M.
[ForceInline] T[M] __warpProduct<let M : int, let isTransposed : bool, T : __BuiltinArithmeticType, let K : int, let R : int, let C : int>(
    T[K] x, __WarpMatrix<R, C> matrix) {
    static const int STEPS = (K + 15) / 16;
    uint4 inputs[2 * STEPS];
    [ForceUnroll] for (int slot = 0; slot < 2 * STEPS; slot++)
        inputs[slot] = __blocksOf(x, slot);
    T y[M];
    [ForceUnroll] for (int tile = 0; tile < (M + 15) / 16; tile++) {
        float4 sums[2][2] = {}; // for each of the tile's slots, and each two of the four vectors
        [ForceUnroll] for (int step = 0; step < STEPS; step++) {
            uint4 weights;
            if (isTransposed)
                weights = __transposedBlocks(uint4(matrix.blocksAt(2 * step, tile), matrix.blocksAt(2 * step + 1, tile))).xzyw;
            else
                weights = uint4(matrix.blocksAt(2 * tile, step), matrix.blocksAt(2 * tile + 1, step));
            let first = uint4(inputs[2 * step].xy, inputs[2 * step + 1].xy);
            let second = uint4(inputs[2 * step].zw, inputs[2 * step + 1].zw);
            sums[0] = { __multiplyBlocks(first, weights.xy, sums[0][0]), __multiplyBlocks(second, weights.xy, sums[0][1]) };
            sums[1] = { __multiplyBlocks(first, weights.zw, sums[1][0]), __multiplyBlocks(second, weights.zw, sums[1][1]) };
        }
        __takeSums(y, 2 * tile, sums[0]);
        __takeSums(y, 2 * tile + 1, sums[1]);
    }
    return y;
}

// Adds the 32 threads' products of `a` with the transpose of `b` to a matrix of E.
[ForceInline] void __warpOuterProduct<E : __BuiltinFloatingPointType, T : __BuiltinArithmeticType, let M : int, let N : int>(
    T[M] a, T[N] b, __WarpMatrix<M, N> matrix) {
    static const int TILES = (N + 15) / 16;
    uint4 columns[2 * TILES];
    [ForceUnroll] for (int slot = 0; slot < 2 * TILES; slot++)
        columns[slot] = __transposedBlocks(__blocksOf(b, slot));
    [ForceUnroll] for (int slot = 0; slot < (M + 15) / 16 * 2; slot += 2) {
        let upper = __transposedBlocks(__blocksOf(a, slot)), lower = __transposedBlocks(__blocksOf(a, slot + 1));
        let first = uint4(upper.x, lower.x, upper.y, lower.y), second = uint4(upper.z, lower.z, upper.w, lower.w);
        [ForceUnroll] for (int tile = 0; tile < TILES; tile++) {
            let left = __multiplyBlocks(second, columns[2 * tile].zw, __multiplyBlocks(first, columns[2 * tile].xy, 0));
            let right = __multiplyBlocks(second, columns[2 * tile + 1].zw, __multiplyBlocks(first, columns[2 * tile + 1].xy, 0));
            matrix.addBlocks<E>(slot, tile, float4(left.xy, right.xy));
            matrix.addBlocks<E>(slot + 1, tile, float4(left.zw, right.zw));
        }
    }
}

// ---- The choice at run time. The loops stay out of line, so that their arrays need no memory on the usual path ----

[ForceInline] bool __suitsTensorCores<B : __Bytes>(__StoredMatrix<B> matrix, uint rows, uint columns) {
    let stride = matrix.strideFor(rows, columns), rowLength = matrix.isByRows() ? columns : rows;
    let lowBits = matrix.memory.__lowBitsOfAddress() | matrix.offset | stride;
    let isAligned = rowLength % 4 != 0 || lowBits % (4 * __sizeOf(matrix.type)) == 0;
    let isShared = WaveGetActiveMask() == ~0u && WaveActiveAllEqual(matrix.memory.__cudaAddress()) &&
                   WaveActiveAllEqual(matrix.offset) && WaveActiveAllEqual(stride);
    return isShared && isAligned && __cudaArchitecture() >= 800;
}

[noinline] T[M] __productAlone<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(T[K] x, __StoredMatrix<B> matrix) {
    T y[M];
    [loop] for (int row = 0; row < M; row++) {
        float sum = 0;
        [loop] for (int column = 0; column < K; column++)
            sum += float(matrix.memory.__read<half>(matrix.offsetOf(row, column, M, K))) * float(x[column]);
        y[row] = T(sum);
    }
    return y;
}

// Halves pass through a branch two to a word. Apart, they would take twice the registers, and instructions to part them.
struct __Packed<T : __BuiltinArithmeticType, let N : int> {
    uint words[(N + 1) / 2];
    T others[N];

    [ForceInline] __init(T[N] x) {
        this.others = x;
        [ForceUnroll] for (int i = 0; i < (N + 1) / 2; i++)
            words[i] = __packHalves(x[2 * i], __elementOrZero(x, 2 * i + 1));
    }
    [ForceInline] T[N] unpack() {
        var x = others;
        [ForceUnroll] for (int i = 0; i < N && __isHalf<T>(); i++)
            x[i] = T(bit_cast<half2>(words[i / 2])[i % 2]);
        return x;
    }
}

[ForceInline] T[M] __productOnCuda<let M : int, T : __BuiltinFloatingPointType, let K : int, B : __Bytes>(T[K] x, __StoredMatrix<B> matrix) {
    let address = matrix.memory.__cudaAddress() + matrix.offset;
    let stride = matrix.strideFor(M, K);
    __Packed<T, M> y;
    if (!__suitsTensorCores(matrix, M, K))
        y = __Packed<T, M>(__productAlone<M>(x, matrix));
    else if (matrix.isByRows())
        y = __Packed<T, M>(__warpProduct<M, false>(x, __WarpMatrix<M, K>(address, stride)));
    else
        y = __Packed<T, M>(__warpProduct<M, true>(x, __WarpMatrix<K, M>(address, stride)));
    return y.unpack();
}

[noinline] void __outerProductAlone<E : __BuiltinFloatingPointType, T : __BuiltinArithmeticType, let M : int, let N : int>(
    T[M] a, T[N] b, __WarpMatrix<M, N> matrix) {
    [loop] for (int row = 0; row < M; row++)
        [loop] for (int column = 0; column < N; column++)
            __atomic_add(((E*)(matrix.address + row * matrix.stride))[column], E(float(a[row]) * float(b[column])));
}

[ForceInline] void __outerProductByRows<E : __BuiltinFloatingPointType, T : __BuiltinArithmeticType, let M : int, let N : int>(
    T[M] a, T[N] b, uint64_t address, uint stride, bool isFast) {
    let matrix = __WarpMatrix<M, N>(address, stride);
    if (isFast)
        __warpOuterProduct<E>(a, b, matrix);
    else
        __outerProductAlone<E>(a, b, matrix);
}

[ForceInline] void __outerProductOnCuda<T : __BuiltinArithmeticType, let M : int, let N : int, B : __WritableBytes>(
    T[M] a, T[N] b, __StoredMatrix<B> matrix) {
    let address = matrix.memory.__cudaAddress() + matrix.offset;
    let stride = matrix.strideFor(M, N);
    let isHalf = matrix.type == CoopVecComponentType.Float16, isFast = __suitsTensorCores(matrix, M, N);
    if (!isHalf && matrix.type != CoopVecComponentType.Float32)
        __outerProductInLoops(a, b, matrix);
    else if (isHalf && matrix.isByRows())
        __outerProductByRows<half>(a, b, address, stride, isFast);
    else if (isHalf)
        __outerProductByRows<half>(b, a, address, stride, isFast);
    else if (matrix.isByRows())
        __outerProductByRows<float>(a, b, address, stride, isFast);
    else
        __outerProductByRows<float>(b, a, address, stride, isFast);
}
