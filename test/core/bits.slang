// RUN: sd-run %s | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

[numthreads(1, 1, 1)]
void computeMain() {
    EXPECT(asuint(float2(1, -2)) == uint2(0x3f800000, 0xc0000000));
    EXPECT(asfloat16(asuint16(1.5h)) == 1.5h);
    uint low, high;
    asuint(1.5l, low, high);
    EXPECT(high == 0x3ff80000 && asdouble(low, high) == 1.5l);

    EXPECT(countbits(int16_t(-1)) == 16);
    EXPECT(firstbithigh(int4(0, -1, -5, 256)) == uint4(~0u, ~0u, 2, 8));
    EXPECT(firstbithigh(1ull << 63) == 63);
    EXPECT(firstbitlow(uint2(0, 40)) == uint2(~0u, 3));
    EXPECT(reversebits(1u) == 0x80000000);
    EXPECT(bitfieldExtract(0xf0, 4, 4) == -1);
    EXPECT(bitfieldExtract(uint2(0xabc, 0xdef), 4, 8) == uint2(0xab, 0xde));
    EXPECT(bitfieldExtract(5u, 0, 32) == 5 && bitfieldExtract(5u, 1, 0) == 0);
    EXPECT(bitfieldInsert(0xffffu, 0x12u, 4, 4) == 0xff2f && bitfieldInsert(1u, 6u, 0, 32) == 6);

    // The 32-bit conversions agree with the 16-bit type on every half, and halfway to the next.
    for (uint bits = 0; bits < 0x7c00; bits += 7) {
        let x = f16tof32(bits);
        EXPECT(x == float(asfloat16(uint16_t(bits))) && f32tof16(-x) == (bits | 0x8000));
        EXPECT(f32tof16((x + f16tof32(bits + 1)) / 2) == bits + (bits & 1));
    }
    EXPECT(f32tof16(float2(65520, 1e30)) == 0x7c00);
    EXPECT(isinf(f16tof32(0x7c00u)) && isnan(f16tof32(f32tof16(asfloat(0x7f800001)))));

    EXPECT(pack_clamp_s8(int4(-200, -1, 1, 200)) == 0x7f01ff80);
    EXPECT(unpack_s8s32(0x7f01ff80) == int4(-128, -1, 1, 127));
    EXPECT(packUnorm4x8(float4(0, 1, 2, 0.2)) == 0x33ffff00);
    EXPECT(unpackSnorm2x16ToFloat(packSnorm2x16(float2(-3, 1))) == float2(-1, 1));
    EXPECT(unpackHalf2x16ToFloat(packHalf2x16(float2(0.5, -3))) == float2(0.5, -3));
    EXPECT(dot4add_i8packed(0xff020304, 0x01010101, 10) == 18);
    EXPECT(msad4(0x00000105, uint2(0x04030201, 0x08070605), uint4(10)) == uint4(15, 15, 15, 15));
}
