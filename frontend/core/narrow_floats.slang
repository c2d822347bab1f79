// Floats of 16 and 8 bits that are only stored and converted. They have no arithmetic, and no derivative.

interface ICoopElement {}
interface IFloatingPointCoopElement : ICoopElement {}

interface __NarrowFloat : IFloatingPointCoopElement {
    float __widen();
}

// Drops the low bits of a magnitude, rounding to nearest with ties to even.
uint __roundBits(uint bits, uint dropped) {
    return (bits + (1u << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

struct BFloat16 : __NarrowFloat {
    uint16_t __bits;

    [__no_derivative]
    __init<U : ICoopElement>(U value) {
        let wide = __slang_noop_cast<float>(value);
        let bits = asuint(wide);
        __bits = uint16_t(isnan(wide) ? bits >> 16 | 0x40 : __roundBits(bits, 16));
    }
    float __widen() { return asfloat(uint(__bits) << 16); }
}

// The byte for a float with so many bits of mantissa. A magnitude past the greatest finite code saturates.
uint8_t __narrowToByte(float value, uint mantissa, uint greatest) {
    let bias = (64u >> mantissa) - 1;
    let magnitude = abs(value);
    let leastNormal = asfloat((128 - bias) << 23);
    uint code = __roundBits(asuint(magnitude), 23 - mantissa) - ((127 - bias) << mantissa);
    if (magnitude < leastNormal)
        code = uint(round(magnitude / leastNormal * float(1 << mantissa)));
    code = isnan(value) ? 0x7f : min(code, greatest);
    return uint8_t(asuint(value) >> 24 & 0x80 | code);
}

struct FloatE4M3 : __NarrowFloat {
    uint8_t __bits;

    [__no_derivative]
    __init<U : ICoopElement>(U value) { __bits = __narrowToByte(__slang_noop_cast<float>(value), 3, 0x7e); }
    float __widen() {
        let bits = uint(__bits);
        if ((bits & 0x7f) == 0x7f)
            return asfloat(0x7fc00000);
        return f16tof32((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256; // the exponents' biases differ by 8
    }
}

struct FloatE5M2 : __NarrowFloat {
    uint8_t __bits;

    [__no_derivative]
    __init<U : ICoopElement>(U value) { __bits = __narrowToByte(__slang_noop_cast<float>(value), 2, 0x7b); }
    float __widen() { return f16tof32(uint(__bits) << 8); }
}
