#include "ir/eval/eval.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef union {
    float real;
    uint32_t bits;
} Single;

typedef union {
    double real;
    uint64_t bits;
} Double;

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7C00, HALF_NAN = 0x7E00, HALF_FRACTION_BITS = 10 };

static double half_to_double(uint64_t bits) {
    int exponent = (int)(bits >> HALF_FRACTION_BITS & 31);
    double fraction = (double)(bits & 1023);
    double magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                       : exponent == 0 ? ldexp(fraction, -24)
                                       : ldexp(fraction + 1024, exponent - 25);
    return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint64_t half_from_double(double number) {
    uint64_t sign = signbit(number) ? HALF_SIGN : 0;
    double magnitude = fabs(number);
    if (!(magnitude < 65520))
        return sign | (isnan(number) ? HALF_NAN : HALF_INFINITY);
    int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
    // The leading one, and any carry from rounding, add into the exponent field.
    uint64_t significand = (uint64_t)nearbyint(ldexp(magnitude, HALF_FRACTION_BITS - exponent));
    return sign | (((uint64_t)(exponent + 14) << HALF_FRACTION_BITS) + significand);
}

uint64_t scalar_normalise(TypeKind kind, uint64_t x) {
    uint32_t spare = 64 - kind_bits(kind);
    return kind_is_signed(kind) ? (uint64_t)((int64_t)(x << spare) >> spare) : x << spare >> spare;
}

double scalar_to_double(TypeKind kind, uint64_t x) {
    switch (kind) {
    case TYPE_F16: return half_to_double(x);
    case TYPE_F32: return (Single){.bits = (uint32_t)x}.real;
    case TYPE_F64: return (Double){.bits = x}.real;
    default: return kind_is_signed(kind) ? (double)(int64_t)x : (double)x;
    }
}

uint64_t scalar_from_double(TypeKind kind, double number) {
    switch (kind) {
    case TYPE_BOOL: return number != 0;
    case TYPE_F16: return half_from_double(number);
    case TYPE_F32: return (Single){.real = (float)number}.bits;
    case TYPE_F64: return (Double){.real = number}.bits;
    default: break;
    }
    if (isnan(number))
        return 0;
    int bits = (int)kind_bits(kind) - kind_is_signed(kind);
    uint64_t largest = UINT64_MAX >> (64 - bits);
    double limit = ldexp(1, bits);
    if (number >= limit)
        return largest;
    if (!kind_is_signed(kind))
        return number <= 0 ? 0 : (uint64_t)number;
    return number <= -limit ? ~largest : (uint64_t)(int64_t)number;
}

uint64_t eval_convert(TypeKind to, TypeKind from, uint64_t x) {
    if (to == TYPE_F32 && kind_is_int(from)) // directly, to round only once
        return (Single){.real = kind_is_signed(from) ? (float)(int64_t)x : (float)x}.bits;
    if (kind_is_float(to) || kind_is_float(from))
        return scalar_from_double(to, scalar_to_double(from, x));
    return to == TYPE_BOOL ? x != 0 : scalar_normalise(to, x);
}

// Narrower floats are computed in double and rounded, which is exact for arithmetic and the square root.
static double eval_real(FloatOp op, double x, double y, double z) {
    switch (op) {
    case FLOAT_OP_ADD: return x + y;
    case FLOAT_OP_SUB: return x - y;
    case FLOAT_OP_MUL: return x * y;
    case FLOAT_OP_DIV: return x / y;
    case FLOAT_OP_REM: return fmod(x, y);
    case FLOAT_OP_NEG: return -x;
    case FLOAT_OP_ABS: return fabs(x);
    case FLOAT_OP_MIN: return fmin(x, y);
    case FLOAT_OP_MAX: return fmax(x, y);
    case FLOAT_OP_CLAMP: return fmin(fmax(x, y), z);
    case FLOAT_OP_MULZ: return x == 0 ? 0 : x * y;
    case FLOAT_OP_FMA: return fma(x, y, z);
    case FLOAT_OP_COPYSIGN: return copysign(x, y);
    case FLOAT_OP_FLOOR: return floor(x);
    case FLOAT_OP_CEIL: return ceil(x);
    case FLOAT_OP_TRUNC: return trunc(x);
    case FLOAT_OP_ROUND: return nearbyint(x);
    case FLOAT_OP_SQRT: return sqrt(x);
    case FLOAT_OP_RECIP: return 1 / x;
    case FLOAT_OP_RSQRT: return 1 / sqrt(x);
    case FLOAT_OP_EXP: return exp(x);
    case FLOAT_OP_EXP2: return exp2(x);
    case FLOAT_OP_LOG: return log(x);
    case FLOAT_OP_LOG2: return log2(x);
    case FLOAT_OP_POW: return pow(x, y);
    case FLOAT_OP_SIN: return sin(x);
    case FLOAT_OP_COS: return cos(x);
    case FLOAT_OP_TAN: return tan(x);
    case FLOAT_OP_ASIN: return asin(x);
    case FLOAT_OP_ACOS: return acos(x);
    case FLOAT_OP_ATAN: return atan(x);
    case FLOAT_OP_ATAN2: return atan2(x, y);
    case FLOAT_OP_SINH: return sinh(x);
    case FLOAT_OP_COSH: return cosh(x);
    case FLOAT_OP_TANH: return tanh(x);
    case FLOAT_OP_ASINH: return asinh(x);
    case FLOAT_OP_ACOSH: return acosh(x);
    case FLOAT_OP_ATANH: return atanh(x);
    case FLOAT_OP_EQ: return x == y;
    case FLOAT_OP_NE: return x != y;
    case FLOAT_OP_LT: return x < y;
    case FLOAT_OP_LE: return x <= y;
    case FLOAT_OP_GT: return x > y;
    case FLOAT_OP_GE: return x >= y;
    case FLOAT_OP_IS_NAN: return isnan(x) != 0;
    case FLOAT_OP_NONZERO: return x != 0;
    }
    fail(NO_LOC, "internal error: '%s' does not apply to floats", op_info[op].name);
}

static uint64_t eval_float(Op op, TypeKind kind, double x, double y, double z) {
    double result = eval_real((FloatOp)op, x, y, z);
    return op_info[op].shape == SHAPE_COMPARE ? result != 0 : scalar_from_double(kind, result);
}

static bool less(TypeKind kind, uint64_t x, uint64_t y) {
    return kind_is_signed(kind) ? (int64_t)x < (int64_t)y : x < y;
}

static uint64_t divide(Op op, TypeKind kind, uint64_t x, uint64_t y) {
    if (y == 0)
        return 0;
    if (!kind_is_signed(kind))
        return op == OP_DIV ? x / y : x % y;
    if (y == UINT64_MAX) // the one quotient that can overflow
        return op == OP_DIV ? -x : 0;
    return (uint64_t)(op == OP_DIV ? (int64_t)x / (int64_t)y : (int64_t)x % (int64_t)y);
}

static uint64_t eval_integer(Op op, TypeKind kind, uint64_t x, uint64_t y, uint64_t z) {
    uint32_t width = kind_bits(kind);
    uint64_t raw = x << (64 - width) >> (64 - width);
    switch ((IntegerOp)op) {
    case INTEGER_OP_ADD: return x + y;
    case INTEGER_OP_SUB: return x - y;
    case INTEGER_OP_MUL: return x * y;
    case INTEGER_OP_DIV:
    case INTEGER_OP_REM: return divide(op, kind, x, y);
    case INTEGER_OP_NEG: return -x;
    case INTEGER_OP_ABS: return less(kind, x, 0) ? -x : x;
    case INTEGER_OP_MIN: return less(kind, y, x) ? y : x;
    case INTEGER_OP_MAX: return less(kind, x, y) ? y : x;
    case INTEGER_OP_CLAMP: return eval_integer(OP_MIN, kind, eval_integer(OP_MAX, kind, x, y, 0), z, 0);
    case INTEGER_OP_AND: return x & y;
    case INTEGER_OP_OR: return x | y;
    case INTEGER_OP_XOR: return x ^ y;
    case INTEGER_OP_NOT: return ~x;
    case INTEGER_OP_SHL: return x << (y & (width - 1));
    case INTEGER_OP_SHR:
        return kind_is_signed(kind) ? (uint64_t)((int64_t)x >> (y & (width - 1))) : x >> (y & (width - 1));
    case INTEGER_OP_POPCOUNT: return (uint64_t)__builtin_popcountll(raw);
    case INTEGER_OP_CLZ: return raw ? (uint32_t)__builtin_clzll(raw) - (64 - width) : width;
    case INTEGER_OP_BIT_REVERSE: {
        uint64_t reversed = 0;
        for (uint32_t bit = 0; bit < width; bit++)
            reversed = reversed << 1 | (raw >> bit & 1);
        return reversed;
    }
    case INTEGER_OP_EQ: return x == y;
    case INTEGER_OP_NE: return x != y;
    case INTEGER_OP_LT: return less(kind, x, y);
    case INTEGER_OP_LE: return !less(kind, y, x);
    case INTEGER_OP_GT: return less(kind, y, x);
    case INTEGER_OP_GE: return !less(kind, x, y);
    }
    fail(NO_LOC, "internal error: '%s' does not apply to integers", op_info[op].name);
}

uint64_t eval_op(Op op, TypeKind kind, uint64_t x, uint64_t y, uint64_t z) {
    if (kind_is_float(kind))
        return eval_float(op, kind, scalar_to_double(kind, x), scalar_to_double(kind, y), scalar_to_double(kind, z));
    return scalar_normalise(kind, eval_integer(op, kind, x, y, z));
}

const char *float_to_text(TypeKind kind, uint64_t x) {
    double number = scalar_to_double(kind, x);
    if (fabs(number) < 1e7 && number == trunc(number))
        return format("%.1f", number);
    char text[32];
    for (int digits = 1;; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, number);
        if (digits == 17 || scalar_from_double(kind, strtod(text, NULL)) == x)
            return strpbrk(text, ".e") ? intern(text) : format("%s.0", text);
    }
}
