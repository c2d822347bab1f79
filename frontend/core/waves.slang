// Operations across the lanes of a wave.

// ---- Lanes ----

__op(lane_index) uint WaveGetLaneIndex();
__op(lane_count) uint WaveGetLaneCount();
bool WaveIsFirstLane() { return WaveReadLaneFirst(WaveGetLaneIndex()) == WaveGetLaneIndex(); }

uint WaveGetNumWaves() {
    let size = cudaBlockDim();
    return (size.x * size.y * size.z + WaveGetLaneCount() - 1) / WaveGetLaneCount();
}

uint WaveGetWaveIndex() {
    let size = cudaBlockDim();
    let thread = cudaThreadIdx();
    return ((thread.z * size.y + thread.y) * size.x + thread.x) / WaveGetLaneCount();
}

uint4 __lanesBelow(uint lane) {
    let counts = uint4(clamp(int4(int(lane)) - int4(0, 32, 64, 96), int4(0), int4(32)));
    return select(counts == uint4(32), uint4(~0u), (uint4(1) << counts) - uint4(1));
}
uint4 WaveGetLaneLtMask() { return __lanesBelow(WaveGetLaneIndex()); }
uint4 WaveGetLaneLeMask() { return __lanesBelow(WaveGetLaneIndex() + 1); }
uint4 WaveGetLaneEqMask() { return WaveGetLaneLeMask() ^ WaveGetLaneLtMask(); }
uint4 WaveGetLaneGeMask() { return __lanesBelow(WaveGetLaneCount()) ^ WaveGetLaneLtMask(); }
uint4 WaveGetLaneGtMask() { return __lanesBelow(WaveGetLaneCount()) ^ WaveGetLaneLeMask(); }

// ---- Votes ----

__op(wave_ballot) uint4 WaveActiveBallot(bool condition);
__op(wave_and) bool WaveActiveAllTrue(bool condition);
__op(wave_or) bool WaveActiveAnyTrue(bool condition);
uint4 WaveGetActiveMulti() { return WaveActiveBallot(true); }
uint4 WaveGetConvergedMulti() { return WaveActiveBallot(true); }
uint WaveGetActiveMask() { return WaveActiveBallot(true).x; }
uint WaveGetConvergedMask() { return WaveActiveBallot(true).x; }
uint _WaveCountBits(uint4 mask) { return dot(countbits(mask), uint4(1)); }
uint WaveActiveCountBits(bool condition) { return _WaveCountBits(WaveActiveBallot(condition)); }
uint WavePrefixCountBits(bool condition) { return _WaveCountBits(WaveActiveBallot(condition) & WaveGetLaneLtMask()); }

bool WaveActiveAllEqual<T : __BuiltinType>(no_diff T value) {
    return WaveActiveAllTrue(all(WaveReadLaneFirst(value) == value));
}
bool WaveActiveAllEqual<T : __BuiltinType, let N : int>(no_diff vector<T, N> value) {
    return WaveActiveAllTrue(all(WaveReadLaneFirst(value) == value));
}
bool WaveActiveAllEqual<T : __BuiltinType, let R : int, let C : int>(no_diff matrix<T, R, C> value) {
    return WaveActiveAllTrue(all(WaveReadLaneFirst(value) == value));
}

// The lanes that hold the same value. Each round retires the first lane and those like it.
uint4 WaveMatch<T : __BuiltinType>(no_diff T value) {
    [MaxIters(128)] for (;;)
        if (WaveIsFirstLane() | all(WaveReadLaneFirst(value) == value))
            return WaveActiveBallot(true);
}
uint4 WaveMatch<T : __BuiltinType, let N : int>(no_diff vector<T, N> value) {
    [MaxIters(128)] for (;;)
        if (WaveIsFirstLane() | all(WaveReadLaneFirst(value) == value))
            return WaveActiveBallot(true);
}
uint4 WaveMatch<T : __BuiltinType, let R : int, let C : int>(no_diff matrix<T, R, C> value) {
    [MaxIters(128)] for (;;)
        if (WaveIsFirstLane() | all(WaveReadLaneFirst(value) == value))
            return WaveActiveBallot(true);
}

// ---- Reading other lanes ----

[__elementwise] __op(wave_first) T WaveReadLaneFirst<T : __BuiltinType>(T value);
__op(wave_read) T __readLane<T : __BuiltinType>(T value, uint lane);
[__elementwise] T WaveReadLaneAt<T : __BuiltinType>(T value, int lane) { return __readLane(value, uint(lane)); }
[__elementwise] T WaveBroadcastLaneAt<T : __BuiltinType>(T value, int lane) { return __readLane(value, uint(lane)); }
[__elementwise] T WaveShuffle<T : __BuiltinType>(T value, int lane) { return __readLane(value, uint(lane)); }
[__elementwise] T WaveRotate<T : __BuiltinType>(T value, uint delta) {
    return WaveClusteredRotate(value, delta, WaveGetLaneCount());
}

[__elementwise] T WaveClusteredRotate<T : __BuiltinType>(T value, uint delta, uint clusterSize) {
    let lane = WaveGetLaneIndex();
    return __readLane(value, (lane & ~(clusterSize - 1)) | ((lane + delta) & (clusterSize - 1)));
}

[__elementwise] T QuadReadAcrossX<T : __BuiltinType>(T value) { return __readLane(value, WaveGetLaneIndex() ^ 1); }
[__elementwise] T QuadReadAcrossY<T : __BuiltinType>(T value) { return __readLane(value, WaveGetLaneIndex() ^ 2); }
[__elementwise] T QuadReadAcrossDiagonal<T : __BuiltinType>(T value) {
    return __readLane(value, WaveGetLaneIndex() ^ 3);
}
[__elementwise] T QuadReadLaneAt<T : __BuiltinType>(T value, uint lane) {
    return __readLane(value, (WaveGetLaneIndex() & ~3u) | lane);
}

bool QuadAny(bool condition) {
    let lane = WaveGetLaneIndex();
    return ((WaveActiveBallot(condition)[lane / 32] >> (lane & 28)) & 15) != 0;
}
bool QuadAll(bool condition) { return !QuadAny(!condition); }

// ---- Reductions and scans ----

[__elementwise] __op(wave_sum) T WaveActiveSum<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_product) T WaveActiveProduct<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_min) T WaveActiveMin<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_max) T WaveActiveMax<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_and) T WaveActiveBitAnd<T : __BuiltinLogicalType>(T value);
[__elementwise] __op(wave_or) T WaveActiveBitOr<T : __BuiltinLogicalType>(T value);
[__elementwise] __op(wave_xor) T WaveActiveBitXor<T : __BuiltinLogicalType>(T value);
[__elementwise] __op(wave_sum, prefix) T WavePrefixSum<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_product, prefix) T WavePrefixProduct<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_min, prefix) T WavePrefixMin<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_max, prefix) T WavePrefixMax<T : __BuiltinArithmeticType>(T value);
[__elementwise] __op(wave_and, prefix) T WavePrefixBitAnd<T : __BuiltinLogicalType>(T value);
[__elementwise] __op(wave_or, prefix) T WavePrefixBitOr<T : __BuiltinLogicalType>(T value);
[__elementwise] __op(wave_xor, prefix) T WavePrefixBitXor<T : __BuiltinLogicalType>(T value);

// ---- The same within the partitions of a wave that masks give ----

// The functions below loop until this holds, so each round serves one partition. No wave has more than 128.
bool __isServed(uint4 mask) { return all(WaveReadLaneFirst(mask) == mask); }

uint WaveMultiPrefixCountBits(bool condition, uint4 mask) {
    return _WaveCountBits(WaveActiveBallot(condition) & mask & WaveGetLaneLtMask());
}

T WaveMultiSum<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveSum(x);
}
vector<T, N> WaveMultiSum<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveSum(x);
}
T WaveMultiPrefixExclusiveSum<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixSum(x);
}
vector<T, N> WaveMultiPrefixExclusiveSum<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixSum(x);
}
T WaveMultiPrefixInclusiveSum<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveSum(x, mask) + x;
}
vector<T, N> WaveMultiPrefixInclusiveSum<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveSum(x, mask) + x;
}
T WaveMultiPrefixSum<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveSum(x, mask);
}
vector<T, N> WaveMultiPrefixSum<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveSum(x, mask);
}

T WaveMultiProduct<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveProduct(x);
}
vector<T, N> WaveMultiProduct<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveProduct(x);
}
T WaveMultiPrefixExclusiveProduct<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixProduct(x);
}
vector<T, N> WaveMultiPrefixExclusiveProduct<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixProduct(x);
}
T WaveMultiPrefixInclusiveProduct<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveProduct(x, mask) * x;
}
vector<T, N> WaveMultiPrefixInclusiveProduct<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveProduct(x, mask) * x;
}
T WaveMultiPrefixProduct<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveProduct(x, mask);
}
vector<T, N> WaveMultiPrefixProduct<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveProduct(x, mask);
}

T WaveMultiMin<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveMin(x);
}
vector<T, N> WaveMultiMin<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveMin(x);
}
T WaveMultiPrefixExclusiveMin<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixMin(x);
}
vector<T, N> WaveMultiPrefixExclusiveMin<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixMin(x);
}
T WaveMultiPrefixInclusiveMin<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    return min(WaveMultiPrefixExclusiveMin(x, mask), x);
}
vector<T, N> WaveMultiPrefixInclusiveMin<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    return min(WaveMultiPrefixExclusiveMin(x, mask), x);
}

T WaveMultiMax<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveMax(x);
}
vector<T, N> WaveMultiMax<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveMax(x);
}
T WaveMultiPrefixExclusiveMax<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixMax(x);
}
vector<T, N> WaveMultiPrefixExclusiveMax<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixMax(x);
}
T WaveMultiPrefixInclusiveMax<T : __BuiltinArithmeticType>(T x, uint4 mask) {
    return max(WaveMultiPrefixExclusiveMax(x, mask), x);
}
vector<T, N> WaveMultiPrefixInclusiveMax<T : __BuiltinArithmeticType, let N : int>(vector<T, N> x, uint4 mask) {
    return max(WaveMultiPrefixExclusiveMax(x, mask), x);
}

T WaveMultiBitAnd<T : __BuiltinLogicalType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveBitAnd(x);
}
vector<T, N> WaveMultiBitAnd<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveBitAnd(x);
}
T WaveMultiPrefixExclusiveBitAnd<T : __BuiltinLogicalType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixBitAnd(x);
}
vector<T, N> WaveMultiPrefixExclusiveBitAnd<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixBitAnd(x);
}
T WaveMultiPrefixInclusiveBitAnd<T : __BuiltinLogicalType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitAnd(x, mask) & x;
}
vector<T, N> WaveMultiPrefixInclusiveBitAnd<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitAnd(x, mask) & x;
}
T WaveMultiPrefixBitAnd<T : __BuiltinLogicalType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitAnd(x, mask);
}
vector<T, N> WaveMultiPrefixBitAnd<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitAnd(x, mask);
}

T WaveMultiBitOr<T : __BuiltinLogicalType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveBitOr(x);
}
vector<T, N> WaveMultiBitOr<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveBitOr(x);
}
T WaveMultiPrefixExclusiveBitOr<T : __BuiltinLogicalType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixBitOr(x);
}
vector<T, N> WaveMultiPrefixExclusiveBitOr<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixBitOr(x);
}
T WaveMultiPrefixInclusiveBitOr<T : __BuiltinLogicalType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitOr(x, mask) | x;
}
vector<T, N> WaveMultiPrefixInclusiveBitOr<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitOr(x, mask) | x;
}
T WaveMultiPrefixBitOr<T : __BuiltinLogicalType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitOr(x, mask);
}
vector<T, N> WaveMultiPrefixBitOr<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitOr(x, mask);
}

T WaveMultiBitXor<T : __BuiltinLogicalType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveBitXor(x);
}
vector<T, N> WaveMultiBitXor<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WaveActiveBitXor(x);
}
T WaveMultiPrefixExclusiveBitXor<T : __BuiltinLogicalType>(T x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixBitXor(x);
}
vector<T, N> WaveMultiPrefixExclusiveBitXor<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    [MaxIters(128)] for (;;) if (__isServed(mask)) return WavePrefixBitXor(x);
}
T WaveMultiPrefixInclusiveBitXor<T : __BuiltinLogicalType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitXor(x, mask) ^ x;
}
vector<T, N> WaveMultiPrefixInclusiveBitXor<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitXor(x, mask) ^ x;
}
T WaveMultiPrefixBitXor<T : __BuiltinLogicalType>(T x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitXor(x, mask);
}
vector<T, N> WaveMultiPrefixBitXor<T : __BuiltinLogicalType, let N : int>(vector<T, N> x, uint4 mask) {
    return WaveMultiPrefixExclusiveBitXor(x, mask);
}

// A matrix is served a row at a time.
matrix<T, R, C> WaveMultiSum<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiSum(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveSum<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveSum(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveSum<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveSum(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixSum<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixSum(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiProduct<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiProduct(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveProduct<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveProduct(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveProduct<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveProduct(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixProduct<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixProduct(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiMin<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiMin(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveMin<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveMin(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveMin<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveMin(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiMax<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiMax(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveMax<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveMax(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveMax<T : __BuiltinArithmeticType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveMax(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiBitAnd<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiBitAnd(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveBitAnd<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveBitAnd(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveBitAnd<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveBitAnd(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixBitAnd<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixBitAnd(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiBitOr<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiBitOr(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveBitOr<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveBitOr(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveBitOr<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveBitOr(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixBitOr<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixBitOr(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiBitXor<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiBitXor(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixExclusiveBitXor<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixExclusiveBitXor(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixInclusiveBitXor<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixInclusiveBitXor(x[i], mask);
    return x;
}
matrix<T, R, C> WaveMultiPrefixBitXor<T : __BuiltinLogicalType, let R : int, let C : int>(matrix<T, R, C> x, uint4 mask) {
    [ForceUnroll] for (int i = 0; i < R; i++) x[i] = WaveMultiPrefixBitXor(x[i], mask);
    return x;
}

// ---- CUDA's style, in which a mask lists the lanes that take part ----

typealias WaveMask = uint;

uint4 __wideMask(WaveMask mask) { return uint4(mask, 0, 0, 0); }
WaveMask WaveMaskBallot(WaveMask mask, bool condition) { return WaveActiveBallot(condition).x & mask; }
bool WaveMaskAnyTrue(WaveMask mask, bool condition) { return WaveMaskBallot(mask, condition) != 0; }
bool WaveMaskAllTrue(WaveMask mask, bool condition) { return WaveMaskBallot(mask, !condition) == 0; }
uint WaveMaskCountBits(WaveMask mask, bool condition) { return countbits(WaveMaskBallot(mask, condition)); }
uint WaveMaskPrefixCountBits(WaveMask mask, bool condition) {
    return WaveMultiPrefixCountBits(condition, __wideMask(mask));
}
bool WaveMaskIsFirstLane(WaveMask mask) { return firstbitlow(mask) == WaveGetLaneIndex(); }

bool WaveMaskAllEqual<T : __BuiltinType>(WaveMask mask, no_diff T x) {
    return WaveMaskAllTrue(mask, WaveMaskReadLaneFirst(mask, x) == x);
}
bool WaveMaskAllEqual<T : __BuiltinType, let N : int>(WaveMask mask, no_diff vector<T, N> x) {
    return WaveMaskAllTrue(mask, all(WaveMaskReadLaneFirst(mask, x) == x));
}
WaveMask WaveMaskMatch<T : __BuiltinType>(WaveMask mask, no_diff T x) { return WaveMatch(x).x & mask; }
WaveMask WaveMaskMatch<T : __BuiltinType, let N : int>(WaveMask mask, no_diff vector<T, N> x) {
    return WaveMatch(x).x & mask;
}

[__elementwise] T WaveMaskReadLaneFirst<T : __BuiltinType>(WaveMask mask, T x) {
    return __readLane(x, firstbitlow(mask));
}
[__elementwise] T WaveMaskReadLaneAt<T : __BuiltinType>(WaveMask mask, T x, int lane) {
    return __readLane(x, uint(lane));
}
[__elementwise] T WaveMaskBroadcastLaneAt<T : __BuiltinType>(WaveMask mask, T x, int lane) {
    return __readLane(x, uint(lane));
}
[__elementwise] T WaveMaskShuffle<T : __BuiltinType>(WaveMask mask, T x, int lane) {
    return __readLane(x, uint(lane));
}
[__elementwise] T WaveMaskSum<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiSum(x, __wideMask(mask));
}
[__elementwise] T WaveMaskProduct<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiProduct(x, __wideMask(mask));
}
[__elementwise] T WaveMaskMin<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiMin(x, __wideMask(mask));
}
[__elementwise] T WaveMaskMax<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiMax(x, __wideMask(mask));
}
[__elementwise] T WaveMaskBitAnd<T : __BuiltinLogicalType>(WaveMask mask, T x) {
    return WaveMultiBitAnd(x, __wideMask(mask));
}
[__elementwise] T WaveMaskBitOr<T : __BuiltinLogicalType>(WaveMask mask, T x) {
    return WaveMultiBitOr(x, __wideMask(mask));
}
[__elementwise] T WaveMaskBitXor<T : __BuiltinLogicalType>(WaveMask mask, T x) {
    return WaveMultiBitXor(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixSum<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiPrefixSum(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixProduct<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiPrefixProduct(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixMin<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiPrefixExclusiveMin(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixMax<T : __BuiltinArithmeticType>(WaveMask mask, T x) {
    return WaveMultiPrefixExclusiveMax(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixBitAnd<T : __BuiltinLogicalType>(WaveMask mask, T x) {
    return WaveMultiPrefixExclusiveBitAnd(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixBitOr<T : __BuiltinLogicalType>(WaveMask mask, T x) {
    return WaveMultiPrefixExclusiveBitOr(x, __wideMask(mask));
}
[__elementwise] T WaveMaskPrefixBitXor<T : __BuiltinLogicalType>(WaveMask mask, T x) {
    return WaveMultiPrefixExclusiveBitXor(x, __wideMask(mask));
}

// A derivative passes through memory as its value does, so it needs the same barriers.
[ForwardDerivative(__waitForWave)] [BackwardDerivative(__waitForWave)]
void AllMemoryBarrierWithWaveSync() {
    __target_switch {
    case cuda: __intrinsic_asm "__syncwarp()";
    case metal: __intrinsic_asm "simdgroup_barrier(mem_flags::mem_device | mem_flags::mem_threadgroup)";
    case spirv: spirv_asm { OpControlBarrier Subgroup Subgroup AcquireRelease|UniformMemory|WorkgroupMemory };
    default:
        AllMemoryBarrier();
        if (WaveActiveAllTrue(true)) // a vote waits for the whole wave
            AllMemoryBarrier();
    }
}
void __waitForWave() { AllMemoryBarrierWithWaveSync(); }
void GroupMemoryBarrierWithWaveSync() { AllMemoryBarrierWithWaveSync(); }

[ForwardDerivative(__waitForLanes)] [BackwardDerivative(__waitForLanes)]
void AllMemoryBarrierWithWaveMaskSync(WaveMask mask) {
    __target_switch {
    case cuda: __intrinsic_asm "__syncwarp($0)";
    default: AllMemoryBarrierWithWaveSync();
    }
}
void __waitForLanes(WaveMask mask) { AllMemoryBarrierWithWaveMaskSync(mask); }
void GroupMemoryBarrierWithWaveMaskSync(WaveMask mask) { AllMemoryBarrierWithWaveMaskSync(mask); }
