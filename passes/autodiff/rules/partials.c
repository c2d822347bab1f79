// The derivative of each elementwise op, written once for both modes.
#include "ir/eval/eval.h"
#include "passes/autodiff/autodiff.h"
#include <math.h>

static Value *primal(const Site *s, Value *value) { return s->primal ? s->primal(s->b, value) : value; }
static Value *number(const Site *s, double value) { return constant_float(s->inst->type, value); }

// The rules read better in these terms.
#define X primal(s, s->inst->operands[0])
#define Y primal(s, s->inst->operands[1])
#define Z primal(s, s->inst->operands[2])
#define RESULT primal(s, s->inst)
#define N(value) number(s, value)
#define UNARY(op, a) build1(s->b, OP_##op, a)
// C leaves the order of arguments open, and the output must not depend on the compiler that built sd.
#define BINARY(op, a, b_)                   \
    ({                                      \
        Value *left = (a), *right = (b_);   \
        build2(s->b, OP_##op, left, right); \
    })
#define CHOOSE(condition, a, b_)                           \
    ({                                                     \
        Value *test = (condition), *yes = (a), *no = (b_); \
        build3(s->b, OP_SELECT, test, yes, no);            \
    })

static Value *square(const Site *s, Value *x) { return build2(s->b, OP_MUL, x, x); }
static Value *reciprocal(const Site *s, Value *x) { return build1(s->b, OP_RECIP, x); }

// 1 - x * x, without the cancellation near 1.
static Value *one_minus_square(const Site *s, Value *x) {
    Value *below = build2(s->b, OP_SUB, N(1), x);
    return build2(s->b, OP_MUL, below, build2(s->b, OP_ADD, N(1), x));
}

static Value *sign_of(const Site *s, Value *x) {
    Value *negative = CHOOSE(build2(s->b, OP_LT, x, N(0)), N(-1), N(0));
    return build3(s->b, OP_SELECT, build2(s->b, OP_GT, x, N(0)), N(1), negative);
}

static Value *power_slope(const Site *s, uint32_t operand) {
    Value *x = X;
    if (operand == 1) { // it has none for a negative base, where only whole exponents have a value
        Value *logarithm = CHOOSE(build2(s->b, OP_GT, x, N(0)), UNARY(LOG, x), N(0));
        return build2(s->b, OP_MULZ, logarithm, RESULT);
    }
    Value *y = Y, *lowered = build2(s->b, OP_SUB, y, N(1));
    return build2(s->b, OP_MULZ, y, constant_equals(lowered, 1) ? x : build2(s->b, OP_POW, x, lowered));
}

// Scaled by the larger coordinate, so that the sum of squares neither overflows nor underflows.
static Value *angle_slope(const Site *s, uint32_t operand) {
    Value *y = X, *x = Y, *larger = BINARY(MAX, UNARY(ABS, x), UNARY(ABS, y));
    Value *u = build2(s->b, OP_DIV, x, larger), *v = build2(s->b, OP_DIV, y, larger);
    Value *norm = BINARY(ADD, square(s, u), square(s, v));
    Value *numerator = operand ? UNARY(NEG, v) : u;
    return build2(s->b, OP_DIV, numerator, build2(s->b, OP_MUL, norm, larger));
}

static bool is_square(const Value *inst) { return inst->op == OP_MUL && inst->operands[0] == inst->operands[1]; }

// The switch has no default, so a new op that has no slope fails the build.
static Value *slope(const Site *s, uint32_t operand) {
    static const double SQRT_SLOPE_AT_ZERO = 1581.1388300841897; // 0.5 / sqrt(1e-7), as in slangc
    switch ((FloatOp)s->inst->op) {
    case FLOAT_OP_MUL:
        if (is_square(s->inst)) {
            Value *x = X;
            return build2(s->b, OP_ADD, x, x);
        }
        return operand ? X : Y;
    case FLOAT_OP_FMA: return operand ? X : Y;
    case FLOAT_OP_DIV: {
        Value *inverse = reciprocal(s, Y);
        return operand ? UNARY(NEG, build2(s->b, OP_MUL, RESULT, inverse)) : inverse;
    }
    case FLOAT_OP_REM: { // from the remainder, since the rounded quotient may be one too many
        Value *multiple = BINARY(SUB, RESULT, X);
        return UNARY(ROUND, build2(s->b, OP_DIV, multiple, Y));
    }
    case FLOAT_OP_ABS: return sign_of(s, X);
    case FLOAT_OP_COPYSIGN: return BINARY(MUL, sign_of(s, X), sign_of(s, Y));
    case FLOAT_OP_SQRT: {
        Value *root = RESULT;
        return CHOOSE(build2(s->b, OP_EQ, root, N(0)), N(SQRT_SLOPE_AT_ZERO),
                      build2(s->b, OP_MUL, reciprocal(s, root), N(0.5)));
    }
    case FLOAT_OP_RECIP: return UNARY(NEG, square(s, RESULT));
    case FLOAT_OP_RSQRT: {
        Value *root = RESULT, *half = build2(s->b, OP_MUL, root, N(-0.5));
        return build2(s->b, OP_MUL, half, square(s, root));
    }
    case FLOAT_OP_EXP: return RESULT;
    case FLOAT_OP_EXP2: return BINARY(MUL, RESULT, N(M_LN2));
    case FLOAT_OP_LOG: return reciprocal(s, X);
    case FLOAT_OP_LOG2: return BINARY(MUL, reciprocal(s, X), N(M_LOG2E));
    case FLOAT_OP_POW: return power_slope(s, operand);
    case FLOAT_OP_SIN: return UNARY(COS, X);
    case FLOAT_OP_COS: return UNARY(NEG, UNARY(SIN, X));
    case FLOAT_OP_TAN: return BINARY(ADD, square(s, RESULT), N(1));
    case FLOAT_OP_ASIN: return UNARY(RSQRT, one_minus_square(s, X));
    case FLOAT_OP_ACOS: return UNARY(NEG, UNARY(RSQRT, one_minus_square(s, X)));
    case FLOAT_OP_ATAN: return reciprocal(s, BINARY(ADD, square(s, X), N(1)));
    case FLOAT_OP_ATAN2: return angle_slope(s, operand);
    case FLOAT_OP_SINH: return UNARY(COSH, X);
    case FLOAT_OP_COSH: return UNARY(SINH, X);
    case FLOAT_OP_TANH: return one_minus_square(s, RESULT);
    case FLOAT_OP_ASINH: return reciprocal(s, UNARY(COSH, RESULT));
    case FLOAT_OP_ACOSH: return reciprocal(s, UNARY(SINH, RESULT));
    case FLOAT_OP_ATANH: return reciprocal(s, one_minus_square(s, X));
    // apply_partial() needs no slope for these,
    case FLOAT_OP_ADD:
    case FLOAT_OP_SUB:
    case FLOAT_OP_NEG:
    case FLOAT_OP_MIN:
    case FLOAT_OP_MAX:
    case FLOAT_OP_CLAMP:
    case FLOAT_OP_MULZ:
    // and these are flat, or give no float.
    case FLOAT_OP_FLOOR:
    case FLOAT_OP_CEIL:
    case FLOAT_OP_TRUNC:
    case FLOAT_OP_ROUND:
    case FLOAT_OP_EQ:
    case FLOAT_OP_NE:
    case FLOAT_OP_LT:
    case FLOAT_OP_LE:
    case FLOAT_OP_GT:
    case FLOAT_OP_GE:
    case FLOAT_OP_IS_NAN:
    case FLOAT_OP_NONZERO: break;
    }
    fail_no_derivative(s->inst);
}

// All to the operand that wins, and half to each at a tie. A NaN loses.
static Value *share_of_extreme(const Site *s, uint32_t operand, Value *seed) {
    Value *own = operand ? Y : X, *other = operand ? X : Y;
    Value *share = CHOOSE(build2(s->b, OP_EQ, own, other), build2(s->b, OP_MUL, seed, N(0.5)), N(0));
    Value *wins = build2(s->b, s->inst->op == OP_MIN ? OP_LT : OP_GT, own, other);
    if (!is_constant(other))
        wins = build2(s->b, OP_OR, wins, UNARY(IS_NAN, other));
    return build3(s->b, OP_SELECT, wins, seed, share);
}

// At a bound, all goes to the value.
static Value *share_of_clamp(const Site *s, uint32_t operand, Value *seed) {
    Value *x = X, *low = Y, *is_within_low = build2(s->b, OP_GE, x, low);
    Value *is_above = BINARY(GT, build2(s->b, OP_MAX, x, low), Z);
    Value *below_high = CHOOSE(is_within_low, operand == 0 ? seed : N(0), operand == 1 ? seed : N(0));
    return build3(s->b, OP_SELECT, is_above, operand == 2 ? seed : N(0), below_high);
}

// Zero if the factor is; and likewise for a seed that may be.
static Value *product_or_zero(const Site *s, Value *factor, Value *seed) {
    Value *product = build2(s->b, OP_MULZ, factor, seed);
    if (!s->seed_may_be_zero)
        return product;
    return CHOOSE(build2(s->b, OP_EQ, factor, N(0)), product, build2(s->b, OP_MULZ, seed, factor));
}

bool has_partials(Op op) { return (op_info[op].shape == SHAPE_SAME && !op_info[op].effects) || op == OP_CONVERT; }

static bool is_finite_constant(const Value *value) {
    return is_constant(value) &&
           (!type_is_scalar(value->type) || isfinite(scalar_to_double(value->type->kind, value->bits)));
}

bool has_unbounded_partial(const Value *inst, uint32_t operand) {
    switch (inst->op) {
    case OP_MUL:
    case OP_MULZ:
    case OP_FMA: return operand < 2 && !is_finite_constant(inst->operands[!operand]);
    case OP_DIV: return operand || !is_finite_constant(inst->operands[1]) || is_zero(inst->operands[1]);
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_ABS:
    case OP_COPYSIGN:
    case OP_MIN:
    case OP_MAX:
    case OP_CLAMP:
    case OP_CONVERT: return false;
    default: return has_partials(inst->op);
    }
}

Value *apply_partial(const Site *s, uint32_t operand, Value *seed) {
    Op op = s->inst->op;
    if (operand && is_square(s->inst)) // the first operand's slope is that of both
        return NULL;
    if (op == OP_ADD || (op == OP_FMA && operand == 2) || ((op == OP_SUB || op == OP_REM) && operand == 0))
        return seed;
    switch (op) {
    case OP_SUB:
    case OP_NEG: return UNARY(NEG, seed);
    case OP_MIN:
    case OP_MAX: return share_of_extreme(s, operand, seed);
    case OP_CLAMP: return share_of_clamp(s, operand, seed);
    case OP_COPYSIGN: return operand ? NULL : build2(s->b, OP_MUL, seed, slope(s, 0));
    case OP_MULZ: return operand ? product_or_zero(s, X, seed) : build2(s->b, OP_MULZ, seed, Y);
    default: return build2(s->b, s->seed_may_be_zero ? OP_MULZ : OP_MUL, seed, slope(s, operand));
    }
}
