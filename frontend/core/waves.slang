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
    for (;;)
        if (WaveIsFirstLane() | all(WaveReadLaneFirst(value) == value))
            return WaveActiveBallot(true);
}
uint4 WaveMatch<T : __BuiltinType, let N : int>(no_diff vector<T, N> value) {
    for (;;)
        if (WaveIsFirstLane() | all(WaveReadLaneFirst(value) == value))
            return WaveActiveBallot(true);
}
uint4 WaveMatch<T : __BuiltinType, let R : int, let C : int>(no_diff matrix<T, R, C> value) {
    for (;;)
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

// ---- The same within a partition of the wave ----

// Names a partition by its lowest lane. A mask converts to it, so that the mask is not taken lane by lane.
struct __Partition {
    uint firstLane;

    __implicit_conversion(100) __init(uint4 mask) {
        let lowest = firstbitlow(mask) | uint4(0, 32, 64, 96);
        firstLane = min(min(lowest.x, lowest.y), min(lowest.z, lowest.w));
    }

    // The functions below loop until this holds: each round serves one partition.
    bool isNext() { return WaveReadLaneFirst(firstLane) == firstLane; }
}

uint WaveMultiPrefixCountBits(bool condition, uint4 mask) {
    return _WaveCountBits(WaveActiveBallot(condition) & mask & WaveGetLaneLtMask());
}

[__elementwise] T WaveMultiSum<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveSum(value);
}
[__elementwise] T WaveMultiPrefixExclusiveSum<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixSum(value);
}
[__elementwise] T WaveMultiPrefixInclusiveSum<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveSum(value, lanes) + value;
}
[__elementwise] T WaveMultiPrefixSum<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveSum(value, lanes);
}

[__elementwise] T WaveMultiProduct<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveProduct(value);
}
[__elementwise] T WaveMultiPrefixExclusiveProduct<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixProduct(value);
}
[__elementwise] T WaveMultiPrefixInclusiveProduct<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveProduct(value, lanes) * value;
}
[__elementwise] T WaveMultiPrefixProduct<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveProduct(value, lanes);
}

[__elementwise] T WaveMultiMin<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveMin(value);
}
[__elementwise] T WaveMultiPrefixExclusiveMin<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixMin(value);
}
[__elementwise] T WaveMultiPrefixInclusiveMin<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    return min(WaveMultiPrefixExclusiveMin(value, lanes), value);
}

[__elementwise] T WaveMultiMax<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveMax(value);
}
[__elementwise] T WaveMultiPrefixExclusiveMax<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixMax(value);
}
[__elementwise] T WaveMultiPrefixInclusiveMax<T : __BuiltinArithmeticType>(T value, __Partition lanes) {
    return max(WaveMultiPrefixExclusiveMax(value, lanes), value);
}

[__elementwise] T WaveMultiBitAnd<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveBitAnd(value);
}
[__elementwise] T WaveMultiPrefixExclusiveBitAnd<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixBitAnd(value);
}
[__elementwise] T WaveMultiPrefixInclusiveBitAnd<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveBitAnd(value, lanes) & value;
}
[__elementwise] T WaveMultiPrefixBitAnd<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveBitAnd(value, lanes);
}

[__elementwise] T WaveMultiBitOr<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveBitOr(value);
}
[__elementwise] T WaveMultiPrefixExclusiveBitOr<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixBitOr(value);
}
[__elementwise] T WaveMultiPrefixInclusiveBitOr<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveBitOr(value, lanes) | value;
}
[__elementwise] T WaveMultiPrefixBitOr<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveBitOr(value, lanes);
}

[__elementwise] T WaveMultiBitXor<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WaveActiveBitXor(value);
}
[__elementwise] T WaveMultiPrefixExclusiveBitXor<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    for (;;) if (lanes.isNext()) return WavePrefixBitXor(value);
}
[__elementwise] T WaveMultiPrefixInclusiveBitXor<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveBitXor(value, lanes) ^ value;
}
[__elementwise] T WaveMultiPrefixBitXor<T : __BuiltinLogicalType>(T value, __Partition lanes) {
    return WaveMultiPrefixExclusiveBitXor(value, lanes);
}
