// RUN: sd-run %s | FileCheck %s
// RUN: sd-run %s --device cpu | FileCheck %s
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "Inputs/expect.slang"

[numthreads(1, 1, 1)]
void computeMain() {
    EXPECT(sizeof(BFloat16) == 2 && sizeof(FloatE4M3) == 1 && sizeof(FloatE5M2) == 1);
    // Ties go to the even neighbour.
    EXPECT(float(BFloat16(1.00390625)) == 1 && float(BFloat16(1.01171875)) == 1.015625);
    EXPECT(bit_cast<uint16_t>(BFloat16(-2)) == 0xc000 && isnan(float(BFloat16(asfloat(0x7f800001)))));
    EXPECT(half(BFloat16(FloatE5M2(0.5))) == 0.5h);

    // Every code but the NaNs and infinities comes back, and what is too large saturates.
    for (uint code = 0; code < 256; code++) {
        let wide = float(bit_cast<FloatE4M3>(uint8_t(code))), wider = float(bit_cast<FloatE5M2>(uint8_t(code)));
        EXPECT((code & 0x7f) == 0x7f ? isnan(wide) : bit_cast<uint8_t>(FloatE4M3(wide)) == code);
        EXPECT((code & 0x7f) >= 0x7c ? !isfinite(wider) : bit_cast<uint8_t>(FloatE5M2(wider)) == code);
    }
    EXPECT(float(FloatE4M3(1e6)) == 448 && float(FloatE5M2(-1e6)) == -57344);
    EXPECT(float(FloatE4M3(0.002)) == 0.001953125 && float(FloatE4M3(1.0625)) == 1);
}
