// The bits of numbers: reinterpreting, counting and packing them.

// ---- The same bits as another type ----

[__elementwise] __op(bitcast) float asfloat(int x);
[__elementwise] __op(bitcast) float asfloat(uint x);
[__elementwise] float asfloat(float x) { return x; }
[__elementwise] __op(bitcast) int asint(float x);
[__elementwise] __op(bitcast) int asint(uint x);
[__elementwise] int asint(int x) { return x; }
[__elementwise] __op(bitcast) uint asuint(float x);
[__elementwise] __op(bitcast) uint asuint(int x);
[__elementwise] uint asuint(uint x) { return x; }

[__elementwise] __op(bitcast) half asfloat16(int16_t x);
[__elementwise] __op(bitcast) half asfloat16(uint16_t x);
[__elementwise] half asfloat16(half x) { return x; }
[__elementwise] __op(bitcast) int16_t asint16(half x);
[__elementwise] __op(bitcast) int16_t asint16(uint16_t x);
[__elementwise] int16_t asint16(int16_t x) { return x; }
[__elementwise] __op(bitcast) uint16_t asuint16(half x);
[__elementwise] __op(bitcast) uint16_t asuint16(int16_t x);
[__elementwise] uint16_t asuint16(uint16_t x) { return x; }

__op(bitcast) int16_t __floatAsInt(half x);
__op(bitcast) int __floatAsInt(float x);
__op(bitcast) int64_t __floatAsInt(double x);

[__elementwise] double asdouble(uint low, uint high) { return bit_cast<double>(uint64_t(high) << 32 | uint64_t(low)); }

[__elementwise] void asuint(no_diff double x, out uint low, out uint high) {
    let bits = bit_cast<uint64_t>(x);
    low = uint(bits);
    high = uint(bits >> 32);
}

// ---- Counting and fields ----

__op(popcount) T __countOnes<T : __BuiltinIntegerType>(T x);
__op(clz) T __countLeadingZeros<T : __BuiltinIntegerType>(T x);

[__elementwise] __op(bit_reverse) T reversebits<T : __BuiltinIntegerType>(T x);
[__elementwise] uint countbits<T : __BuiltinIntegerType>(T x) { return uint(__countOnes(x)); }

// The highest bit that differs from the sign; all ones if there is none.
[__elementwise] uint firstbithigh<T : __BuiltinIntegerType>(T x) {
    return uint(sizeof(T) * 8 - 1) - uint(__countLeadingZeros(x < T(0) ? ~x : x));
}

[__elementwise] uint firstbitlow<T : __BuiltinIntegerType>(T x) {
    return x == T(0) ? ~0u : uint(__countLeadingZeros(reversebits(x)));
}

// The field of a signed type is sign-extended.
[__elementwise] T bitfieldExtract<T : __BuiltinIntegerType>(T x, uint offset, uint count) {
    let unused = uint(sizeof(T) * 8) - count;
    return count == 0 ? T(0) : (x << T(unused - offset)) >> T(unused);
}

[__elementwise] T bitfieldInsert<T : __BuiltinIntegerType>(T base, T field, uint offset, uint count) {
    let mask = count == 0 ? T(0) : ((T(2) << T(count - 1)) - T(1)) << T(offset);
    return (base & ~mask) | ((field << T(offset)) & mask);
}

// ---- Half precision, in 32-bit arithmetic, so that a target needs no 16-bit types ----

[__elementwise] float f16tof32(uint bits) {
    let magnitude = bits & 0x7fff;
    let bias = magnitude >= 0x7c00 ? 0x70000000u : 0x38000000u;
    let subnormal = asuint(float(magnitude) * 0x1p-24);
    return asfloat((bits & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : (magnitude << 13) + bias));
}
[__elementwise] float f16tof32(half x) { return float(x); }

// Rounds to nearest, ties to even.
[__elementwise] uint f32tof16(no_diff float x) {
    let magnitude = asuint(x) & 0x7fffffff;
    let subnormal = asuint(abs(x) + 0.5) - asuint(0.5); // the last place of 0.5 is the least half
    let normal = (magnitude - 0x38000000 + 0xfff + (magnitude >> 13 & 1)) >> 13;
    let finite = magnitude < 0x38800000 ? subnormal : min(normal, 0x7c00u);
    return (asuint(x) >> 16 & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00u : finite);
}
[__elementwise] half f32tof16_(float x) { return half(x); }

// ---- Packing, with the first element in the lowest bits ----

uint __packHalves(uint2 x) { return (x.x & 0xffff) | x.y << 16; }
uint2 __unpackHalves(uint bits) { return uint2(bits & 0xffff, bits >> 16); }

uint pack_u8(uint4 x) { return (x.x & 0xff) | (x.y & 0xff) << 8 | (x.z & 0xff) << 16 | x.w << 24; }
uint pack_s8(int4 x) { return pack_u8(uint4(x)); }
uint pack_clamp_u8(int4 x) { return pack_s8(clamp(x, 0, 255)); }
uint pack_clamp_s8(int4 x) { return pack_s8(clamp(x, -128, 127)); }
uint4 unpack_u8u32(uint bits) { return (uint4(bits) >> uint4(0, 8, 16, 24)) & 0xffu; }
int4 unpack_s8s32(uint bits) { return int4(uint4(bits) << uint4(24, 16, 8, 0)) >> 24; }
uint16_t4 unpack_u8u16(uint bits) { return uint16_t4(unpack_u8u32(bits)); }
int16_t4 unpack_s8s16(uint bits) { return int16_t4(unpack_s8s32(bits)); }
typealias uint8_t4_packed = uint;
typealias int8_t4_packed = uint;

uint packUint4x8(uint4 x) { return pack_u8(x); }
uint packInt4x8(int4 x) { return pack_s8(x); }
uint packUint4x8Clamp(int4 x) { return pack_clamp_u8(x); }
uint packInt4x8Clamp(int4 x) { return pack_clamp_s8(x); }
uint4 unpackUint4x8ToUint32(uint bits) { return unpack_u8u32(bits); }
int4 unpackInt4x8ToInt32(uint bits) { return unpack_s8s32(bits); }
uint16_t4 unpackUint4x8ToUint16(uint bits) { return unpack_u8u16(bits); }
int16_t4 unpackInt4x8ToInt16(uint bits) { return unpack_s8s16(bits); }

uint packHalf2x16(no_diff float2 x) { return __packHalves(f32tof16(x)); }
uint packUnorm2x16(no_diff float2 x) { return __packHalves(uint2(round(saturate(x) * 65535.0))); }
uint packSnorm2x16(no_diff float2 x) { return __packHalves(uint2(int2(round(clamp(x, -1.0, 1.0) * 32767.0)))); }
uint packUnorm4x8(no_diff float4 x) { return pack_u8(uint4(round(saturate(x) * 255.0))); }
uint packSnorm4x8(no_diff float4 x) { return pack_s8(int4(round(clamp(x, -1.0, 1.0) * 127.0))); }

float2 unpackHalf2x16ToFloat(uint bits) { return f16tof32(__unpackHalves(bits)); }
float2 unpackUnorm2x16ToFloat(uint bits) { return float2(__unpackHalves(bits)) / 65535.0; }
float2 unpackSnorm2x16ToFloat(uint bits) { return max(float2(int2(uint2(bits << 16, bits)) >> 16) / 32767.0, -1.0); }
float4 unpackUnorm4x8ToFloat(uint bits) { return float4(unpack_u8u32(bits)) / 255.0; }
float4 unpackSnorm4x8ToFloat(uint bits) { return max(float4(unpack_s8s32(bits)) / 127.0, -1.0); }

half2 unpackHalf2x16ToHalf(uint bits) { return half2(unpackHalf2x16ToFloat(bits)); }
half2 unpackUnorm2x16ToHalf(uint bits) { return half2(unpackUnorm2x16ToFloat(bits)); }
half2 unpackSnorm2x16ToHalf(uint bits) { return half2(unpackSnorm2x16ToFloat(bits)); }
half4 unpackUnorm4x8ToHalf(uint bits) { return half4(unpackUnorm4x8ToFloat(bits)); }
half4 unpackSnorm4x8ToHalf(uint bits) { return half4(unpackSnorm4x8ToFloat(bits)); }

int4 D3DCOLORtoUBYTE4(no_diff float4 colour) { return int4(colour.zyxw * 255.001953); }

// For each of four alignments, adds the differences between the non-zero bytes of `reference` and those of `source`.
uint4 msad4(uint reference, uint2 source, uint4 sums) {
    let wanted = int4(unpack_u8u32(reference));
    [ForceUnroll] for (int i = 0; i < 4; i++) {
        let window = i == 0 ? source.x : source.x >> (8 * i) | source.y << (32 - 8 * i);
        sums[i] += uint(dot(abs(wanted - int4(unpack_u8u32(window))), int4(wanted != 0)));
    }
    return sums;
}
