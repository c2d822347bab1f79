// The module `glsl`: GLSL's common types and functions. Only a module that imports it sees these names, and they
// cannot see each other. As in slangc, a GLSL column is a Slang row, so `a * b` is `mul(b, a)`.

// ---- Types ----

typealias vec2 = vector<float, 2>; typealias vec3 = vector<float, 3>; typealias vec4 = vector<float, 4>;
typealias dvec2 = vector<double, 2>; typealias dvec3 = vector<double, 3>; typealias dvec4 = vector<double, 4>;
typealias ivec2 = vector<int, 2>; typealias ivec3 = vector<int, 3>; typealias ivec4 = vector<int, 4>;
typealias uvec2 = vector<uint, 2>; typealias uvec3 = vector<uint, 3>; typealias uvec4 = vector<uint, 4>;
typealias bvec2 = vector<bool, 2>; typealias bvec3 = vector<bool, 3>; typealias bvec4 = vector<bool, 4>;
typealias f16vec2 = vector<half, 2>; typealias f16vec3 = vector<half, 3>; typealias f16vec4 = vector<half, 4>;
typealias f32vec2 = vector<float, 2>; typealias f32vec3 = vector<float, 3>; typealias f32vec4 = vector<float, 4>;
typealias f64vec2 = vector<double, 2>; typealias f64vec3 = vector<double, 3>; typealias f64vec4 = vector<double, 4>;
typealias i8vec2 = vector<int8_t, 2>; typealias i8vec3 = vector<int8_t, 3>; typealias i8vec4 = vector<int8_t, 4>;
typealias i16vec2 = vector<int16_t, 2>; typealias i16vec3 = vector<int16_t, 3>; typealias i16vec4 = vector<int16_t, 4>;
typealias i32vec2 = vector<int, 2>; typealias i32vec3 = vector<int, 3>; typealias i32vec4 = vector<int, 4>;
typealias i64vec2 = vector<int64_t, 2>; typealias i64vec3 = vector<int64_t, 3>; typealias i64vec4 = vector<int64_t, 4>;
typealias u8vec2 = vector<uint8_t, 2>; typealias u8vec3 = vector<uint8_t, 3>; typealias u8vec4 = vector<uint8_t, 4>;
typealias u16vec2 = vector<uint16_t, 2>; typealias u16vec3 = vector<uint16_t, 3>; typealias u16vec4 = vector<uint16_t, 4>;
typealias u32vec2 = vector<uint, 2>; typealias u32vec3 = vector<uint, 3>; typealias u32vec4 = vector<uint, 4>;
typealias u64vec2 = vector<uint64_t, 2>; typealias u64vec3 = vector<uint64_t, 3>; typealias u64vec4 = vector<uint64_t, 4>;

typealias mat2 = float2x2; typealias mat3 = float3x3; typealias mat4 = float4x4;
typealias mat2x2 = float2x2; typealias mat2x3 = float2x3; typealias mat2x4 = float2x4;
typealias mat3x2 = float3x2; typealias mat3x3 = float3x3; typealias mat3x4 = float3x4;
typealias mat4x2 = float4x2; typealias mat4x3 = float4x3; typealias mat4x4 = float4x4;
typealias dmat2 = double2x2; typealias dmat3 = double3x3; typealias dmat4 = double4x4;
typealias dmat2x2 = double2x2; typealias dmat2x3 = double2x3; typealias dmat2x4 = double2x4;
typealias dmat3x2 = double3x2; typealias dmat3x3 = double3x3; typealias dmat3x4 = double3x4;
typealias dmat4x2 = double4x2; typealias dmat4x3 = double4x3; typealias dmat4x4 = double4x4;
typealias f16mat2 = half2x2; typealias f16mat3 = half3x3; typealias f16mat4 = half4x4;
typealias f16mat2x2 = half2x2; typealias f16mat2x3 = half2x3; typealias f16mat2x4 = half2x4;
typealias f16mat3x2 = half3x2; typealias f16mat3x3 = half3x3; typealias f16mat3x4 = half3x4;
typealias f16mat4x2 = half4x2; typealias f16mat4x3 = half4x3; typealias f16mat4x4 = half4x4;

// ---- What the operators `*`, `==` and `!=` become ----

matrix<T, R, C> __product<T : __BuiltinFloatingPointType, let R : int, let N : int, let C : int>(matrix<T, N, C> x, matrix<T, R, N> y) {
    return mul(y, x);
}
vector<T, C> __product<T : __BuiltinFloatingPointType, let R : int, let C : int>(matrix<T, R, C> x, vector<T, R> y) { return mul(y, x); }
vector<T, R> __product<T : __BuiltinFloatingPointType, let R : int, let C : int>(vector<T, C> x, matrix<T, R, C> y) { return mul(y, x); }
bool __allEqual<T : __BuiltinType, let N : int>(no_diff vector<T, N> x, no_diff vector<T, N> y) { return all(x == y); }
bool __anyDifferent<T : __BuiltinType, let N : int>(no_diff vector<T, N> x, no_diff vector<T, N> y) { return any(x != y); }

// ---- Mathematics ----

[__elementwise] T mix<T : __BuiltinFloatingPointType>(T x, T y, T s) { return lerp(x, y, s); }
T mix<T : __BuiltinType>(T x, T y, bool takesSecond) { return takesSecond ? y : x; }
vector<T, N> mix<T : __BuiltinType, let N : int>(vector<T, N> x, vector<T, N> y, vector<bool, N> takesSecond) {
    return select(takesSecond, y, x);
}
[__elementwise] T mod<T : __BuiltinFloatingPointType>(T x, T y) { return x - y * floor(x / y); }
[__elementwise] __op(rsqrt) T inversesqrt<T : __BuiltinFloatingPointType>(T x);
[__elementwise] __op(atan2) T atan<T : __BuiltinFloatingPointType>(T y, T x);
[__elementwise] __op(round) T roundEven<T : __BuiltinFloatingPointType>(T x);
[__elementwise] T dFdx<T : __BuiltinFloatingPointType>(no_diff T x) { return ddx(x); }
[__elementwise] T dFdy<T : __BuiltinFloatingPointType>(no_diff T x) { return ddy(x); }

[__elementwise] bool lessThan<T : __BuiltinArithmeticType>(no_diff T x, no_diff T y) { return x < y; }
[__elementwise] bool lessThanEqual<T : __BuiltinArithmeticType>(no_diff T x, no_diff T y) { return x <= y; }
[__elementwise] bool greaterThan<T : __BuiltinArithmeticType>(no_diff T x, no_diff T y) { return x > y; }
[__elementwise] bool greaterThanEqual<T : __BuiltinArithmeticType>(no_diff T x, no_diff T y) { return x >= y; }
[__elementwise] bool equal<T : __BuiltinType>(no_diff T x, no_diff T y) { return x == y; }
[__elementwise] bool notEqual<T : __BuiltinType>(no_diff T x, no_diff T y) { return x != y; }
[__elementwise] bool not(bool x) { return !x; }

matrix<T, R, C> matrixCompMult<T : __BuiltinFloatingPointType, let R : int, let C : int>(matrix<T, R, C> x, matrix<T, R, C> y) { return x * y; }

matrix<T, R, C> outerProduct<T : __BuiltinFloatingPointType, let C : int, let R : int>(vector<T, C> column, vector<T, R> row) {
    matrix<T, R, C> product;
    [ForceUnroll] for (int i = 0; i < R; i++)
        product[i] = column * row[i];
    return product;
}

// The transpose of the cofactors, over the determinant. A cofactor is the determinant with a unit row in its place.
matrix<T, N, N> inverse<T : __BuiltinFloatingPointType, let N : int>(matrix<T, N, N> m) {
    matrix<T, N, N> adjugate;
    [ForceUnroll] for (int row = 0; row < N; row++)
        [ForceUnroll] for (int column = 0; column < N; column++) {
            var replaced = m;
            replaced[row] = vector<T, N>(T(0));
            replaced[row][column] = T(1);
            adjugate[column][row] = determinant(replaced);
        }
    return adjugate / determinant(m);
}

// ---- Bits ----

[__elementwise] __op(bitcast) int floatBitsToInt(float x);
[__elementwise] __op(bitcast) uint floatBitsToUint(float x);
[__elementwise] __op(bitcast) float intBitsToFloat(int x);
[__elementwise] __op(bitcast) float uintBitsToFloat(uint x);
[__elementwise] __op(bit_reverse) T bitfieldReverse<T : __BuiltinIntegerType>(T x);
[__elementwise] int bitCount<T : __BuiltinIntegerType>(T x) { return int(countbits(x)); }
[__elementwise] int findLSB<T : __BuiltinIntegerType>(T x) { return int(firstbitlow(x)); }
[__elementwise] int findMSB<T : __BuiltinIntegerType>(T x) { return int(firstbithigh(x)); }

[__elementwise] uint uaddCarry(uint x, uint y, out uint carry) {
    carry = uint(x + y < x);
    return x + y;
}
[__elementwise] uint usubBorrow(uint x, uint y, out uint borrow) {
    borrow = uint(x < y);
    return x - y;
}
[__elementwise] void umulExtended(uint x, uint y, out uint high, out uint low) {
    high = uint(uint64_t(x) * uint64_t(y) >> 32);
    low = x * y;
}
[__elementwise] void imulExtended(int x, int y, out int high, out int low) {
    high = int(int64_t(x) * int64_t(y) >> 32);
    low = x * y;
}

float2 unpackHalf2x16(uint bits) { return unpackHalf2x16ToFloat(bits); }
float2 unpackUnorm2x16(uint bits) { return unpackUnorm2x16ToFloat(bits); }
float2 unpackSnorm2x16(uint bits) { return unpackSnorm2x16ToFloat(bits); }
float4 unpackUnorm4x8(uint bits) { return unpackUnorm4x8ToFloat(bits); }
float4 unpackSnorm4x8(uint bits) { return unpackSnorm4x8ToFloat(bits); }
double packDouble2x32(uint2 words) { return asdouble(words.x, words.y); }
uint2 unpackDouble2x32(no_diff double x) { return reinterpret<uint2>(x); }

// ---- Threads and memory ----

property uint3 gl_LocalInvocationID { get { return cudaThreadIdx(); } }
property uint3 gl_WorkGroupID { get { return cudaBlockIdx(); } }
property uint3 gl_WorkGroupSize { get { return cudaBlockDim(); } }
property uint3 gl_NumWorkGroups { get { return WorkgroupCount(); } }
property uint3 gl_GlobalInvocationID { get { return cudaBlockIdx() * cudaBlockDim() + cudaThreadIdx(); } }
property uint gl_LocalInvocationIndex {
    get { return (cudaThreadIdx().z * cudaBlockDim().y + cudaThreadIdx().y) * cudaBlockDim().x + cudaThreadIdx().x; }
}

__op(barrier) void barrier();
__op(fence) void memoryBarrier();
__op(fence) void memoryBarrierBuffer();
__op(fence) void memoryBarrierImage();
__op(fence) void memoryBarrierShared();
__op(fence) void groupMemoryBarrier();
__op(fence) void subgroupMemoryBarrier();
__op(fence) void subgroupMemoryBarrierBuffer();
__op(fence) void subgroupMemoryBarrierImage();
__op(fence) void subgroupMemoryBarrierShared();

// The target alone decides the type of an atomic operation.
T atomicAdd<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_add(target, T(value)); }
T atomicMin<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_min(target, T(value)); }
T atomicMax<T : IArithmeticAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_max(target, T(value)); }
T atomicAnd<T : IBitAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_and(target, T(value)); }
T atomicOr<T : IBitAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_or(target, T(value)); }
T atomicXor<T : IBitAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_xor(target, T(value)); }
T atomicExchange<T : IAtomicable, U = T>(__ref T target, U value) where T(U) implicit { return __atomic_exchange(target, T(value)); }
T atomicCompSwap<T : IAtomicable, E = T, U = T>(__ref T target, E expected, U value) where T(E) implicit where T(U) implicit {
    return __atomic_compare_exchange(target, T(expected), T(value));
}

// ---- Subgroups ----

property uint gl_SubgroupSize { get { return WaveGetLaneCount(); } }
property uint gl_SubgroupInvocationID { get { return WaveGetLaneIndex(); } }
property uint gl_SubgroupID { get { return WaveGetWaveIndex(); } }
property uint gl_NumSubgroups { get { return WaveGetNumWaves(); } }
property uint4 gl_SubgroupEqMask { get { return WaveGetLaneEqMask(); } }
property uint4 gl_SubgroupLtMask { get { return WaveGetLaneLtMask(); } }
property uint4 gl_SubgroupLeMask { get { return WaveGetLaneLeMask(); } }
property uint4 gl_SubgroupGtMask { get { return WaveGetLaneGtMask(); } }
property uint4 gl_SubgroupGeMask { get { return WaveGetLaneGeMask(); } }

void subgroupBarrier() { AllMemoryBarrierWithWaveSync(); }
bool subgroupElect() { return WaveIsFirstLane(); }
bool subgroupAll(bool condition) { return WaveActiveAllTrue(condition); }
bool subgroupAny(bool condition) { return WaveActiveAnyTrue(condition); }
bool subgroupAllEqual<T : __BuiltinType>(no_diff T x) { return WaveActiveAllEqual(x); }
bool subgroupAllEqual<T : __BuiltinType, let N : int>(no_diff vector<T, N> x) { return WaveActiveAllEqual(x); }
uint4 subgroupBallot(bool condition) { return WaveActiveBallot(condition); }
bool subgroupInverseBallot(uint4 mask) { return any(mask & WaveGetLaneEqMask()); }
bool subgroupBallotBitExtract(uint4 mask, uint lane) { return (mask[lane / 32] >> lane % 32 & 1) != 0; }
uint subgroupBallotBitCount(uint4 mask) { return _WaveCountBits(mask & __lanesBelow(WaveGetLaneCount())); }
uint subgroupBallotInclusiveBitCount(uint4 mask) { return _WaveCountBits(mask & WaveGetLaneLeMask()); }
uint subgroupBallotExclusiveBitCount(uint4 mask) { return _WaveCountBits(mask & WaveGetLaneLtMask()); }

uint subgroupBallotFindLSB(uint4 mask) {
    let lanes = select(mask != 0u, firstbitlow(mask) + uint4(0, 32, 64, 96), uint4(~0u));
    return min(min(lanes.x, lanes.y), min(lanes.z, lanes.w));
}
uint subgroupBallotFindMSB(uint4 mask) {
    mask &= __lanesBelow(WaveGetLaneCount());
    let lanes = select(mask != 0u, firstbithigh(mask) + uint4(0, 32, 64, 96), uint4(0));
    return max(max(lanes.x, lanes.y), max(lanes.z, lanes.w));
}

[__elementwise] T subgroupBroadcastFirst<T : __BuiltinType>(T x) { return WaveReadLaneFirst(x); }
[__elementwise] T subgroupBroadcast<T : __BuiltinType>(T x, uint lane) { return __readLane(x, lane); }
[__elementwise] T subgroupShuffle<T : __BuiltinType>(T x, uint lane) { return __readLane(x, lane); }
[__elementwise] T subgroupShuffleXor<T : __BuiltinType>(T x, uint mask) { return __readLane(x, WaveGetLaneIndex() ^ mask); }
[__elementwise] T subgroupShuffleUp<T : __BuiltinType>(T x, uint delta) { return __readLane(x, (WaveGetLaneIndex() - delta) % WaveGetLaneCount()); }
[__elementwise] T subgroupShuffleDown<T : __BuiltinType>(T x, uint delta) { return __readLane(x, (WaveGetLaneIndex() + delta) % WaveGetLaneCount()); }
[__elementwise] T subgroupQuadBroadcast<T : __BuiltinType>(T x, uint lane) { return QuadReadLaneAt(x, lane); }
[__elementwise] T subgroupQuadSwapHorizontal<T : __BuiltinType>(T x) { return QuadReadAcrossX(x); }
[__elementwise] T subgroupQuadSwapVertical<T : __BuiltinType>(T x) { return QuadReadAcrossY(x); }
[__elementwise] T subgroupQuadSwapDiagonal<T : __BuiltinType>(T x) { return QuadReadAcrossDiagonal(x); }

[__elementwise] T subgroupAdd<T : __BuiltinArithmeticType>(T x) { return WaveActiveSum(x); }
[__elementwise] T subgroupExclusiveAdd<T : __BuiltinArithmeticType>(T x) { return WavePrefixSum(x); }
[__elementwise] T subgroupInclusiveAdd<T : __BuiltinArithmeticType>(T x) { return WavePrefixSum(x) + x; }

[__elementwise] T subgroupMul<T : __BuiltinArithmeticType>(T x) { return WaveActiveProduct(x); }
[__elementwise] T subgroupExclusiveMul<T : __BuiltinArithmeticType>(T x) { return WavePrefixProduct(x); }
[__elementwise] T subgroupInclusiveMul<T : __BuiltinArithmeticType>(T x) { return WavePrefixProduct(x) * x; }

[__elementwise] T subgroupMin<T : __BuiltinArithmeticType>(T x) { return WaveActiveMin(x); }
[__elementwise] T subgroupExclusiveMin<T : __BuiltinArithmeticType>(T x) { return WavePrefixMin(x); }
[__elementwise] T subgroupInclusiveMin<T : __BuiltinArithmeticType>(T x) { return min(WavePrefixMin(x), x); }

[__elementwise] T subgroupMax<T : __BuiltinArithmeticType>(T x) { return WaveActiveMax(x); }
[__elementwise] T subgroupExclusiveMax<T : __BuiltinArithmeticType>(T x) { return WavePrefixMax(x); }
[__elementwise] T subgroupInclusiveMax<T : __BuiltinArithmeticType>(T x) { return max(WavePrefixMax(x), x); }

[__elementwise] T subgroupAnd<T : __BuiltinLogicalType>(T x) { return WaveActiveBitAnd(x); }
[__elementwise] T subgroupExclusiveAnd<T : __BuiltinLogicalType>(T x) { return WavePrefixBitAnd(x); }
[__elementwise] T subgroupInclusiveAnd<T : __BuiltinLogicalType>(T x) { return WavePrefixBitAnd(x) & x; }

[__elementwise] T subgroupOr<T : __BuiltinLogicalType>(T x) { return WaveActiveBitOr(x); }
[__elementwise] T subgroupExclusiveOr<T : __BuiltinLogicalType>(T x) { return WavePrefixBitOr(x); }
[__elementwise] T subgroupInclusiveOr<T : __BuiltinLogicalType>(T x) { return WavePrefixBitOr(x) | x; }

[__elementwise] T subgroupXor<T : __BuiltinLogicalType>(T x) { return WaveActiveBitXor(x); }
[__elementwise] T subgroupExclusiveXor<T : __BuiltinLogicalType>(T x) { return WavePrefixBitXor(x); }
[__elementwise] T subgroupInclusiveXor<T : __BuiltinLogicalType>(T x) { return WavePrefixBitXor(x) ^ x; }
