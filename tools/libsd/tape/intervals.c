// Arithmetic on intervals of 32-bit integers, which wrap.
#include "tools/libsd/tape/terms.h"

enum { BITS = 32 };

Interval exactly(Interval x, bool is_signed) {
    if (is_signed)
        return x.high <= INT32_MAX ? x : anything;
    if (x.high < 0)
        return (Interval){(uint32_t)x.low, (uint32_t)x.high};
    return x.low >= 0 && x.high <= UINT32_MAX ? x : (Interval){0, UINT32_MAX};
}

static Interval hull(int64_t a, int64_t b, int64_t c, int64_t d) {
    return (Interval){MIN(MIN(a, b), MIN(c, d)), MAX(MAX(a, b), MAX(c, d))};
}

static Interval product(Interval x, Interval y) {
    x = exactly(x, true);
    y = exactly(y, true);
    return hull(x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high);
}

static Interval choice(Interval condition, Interval x, Interval y) {
    if (is_false(condition))
        return y;
    return exactly(condition, false).low ? x : hull(x.low, x.high, y.low, y.high);
}

// Targets differ over a divisor of zero, so a divisor that may be zero gives anything.
static Interval remainder_of(Interval x, Interval y) {
    if (y.low <= 0)
        return anything;
    if (x.low >= 0 && y.low == y.high && x.low / y.low == x.high / y.low)
        return (Interval){x.low % y.low, x.high % y.low};
    return (Interval){x.low < 0 ? 1 - y.high : 0, y.high - 1};
}

static Interval masked(Interval x, Interval mask) {
    if (mask.low != mask.high || mask.low & (mask.low + 1))
        return (Interval){0, MIN(x.high, mask.high)};
    return remainder_of(x, only(mask.low + 1));
}

// The operands are the values themselves.
static Interval apply_exactly(Op op, Interval x, Interval y) {
    switch (op) {
    case OP_LT: return (Interval){x.high < y.low, x.low < y.high};
    case OP_LE: return (Interval){x.high <= y.low, x.low <= y.high};
    case OP_EQ: return (Interval){x.high <= y.low && y.high <= x.low, x.low <= y.high && y.low <= x.high};
    case OP_MIN: return (Interval){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_MAX: return (Interval){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_DIV: return y.low > 0 ? hull(x.low / y.low, x.low / y.high, x.high / y.low, x.high / y.high) : anything;
    case OP_REM: return remainder_of(x, y);
    case OP_SHR:
        return x.low >= 0 && y.low >= 0 && y.high < BITS ? (Interval){x.low >> y.high, x.high >> y.low} : anything;
    default: return anything;
    }
}

static Interval apply_to_bits(Op op, Interval x, Interval y) {
    if (op == OP_AND)
        return masked(x, y);
    return (Interval){MAX(x.low, y.low), MIN(x.high + y.high, UINT32_MAX)};
}

Interval interval_of(const Term *term, const Interval *of_terms) {
    Interval x = of_terms[term->left], y = of_terms[term->right];
    switch (term->op) {
    case OP_ADD: return wrapped((Interval){x.low + y.low, x.high + y.high});
    case OP_SUB: return wrapped((Interval){x.low - y.high, x.high - y.low});
    case OP_MUL: return wrapped(product(x, y));
    case OP_SELECT: return wrapped(choice(of_terms[term->condition], x, y));
    case OP_SHL:
        return y.low >= 0 && y.high < BITS - 1 ? wrapped(product(x, (Interval){1 << y.low, 1 << y.high})) : anything;
    case OP_AND:
    case OP_OR: return wrapped(apply_to_bits(term->op, exactly(x, false), exactly(y, false)));
    default: return wrapped(apply_exactly(term->op, exactly(x, term->is_signed), exactly(y, term->is_signed)));
    }
}
