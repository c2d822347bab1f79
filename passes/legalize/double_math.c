// The transcendental functions on `f64`, which shading languages have only for `f32`. Each reduces its argument and
// sums a Taylor series.
#include "passes/legalize/steps.h"

#include <math.h>

// The function being written.
typedef struct {
    DoubleMath *math;
    Builder b;
} Body;

#define T_F64 type_scalar(TYPE_F64)

static Value *number(double value) { return constant_float(T_F64, value); }
static Value *op1(Body *f, Op op, Value *x) {
    return is_transcendental(op) ? build_double_math(f->math, &f->b, op, x, NULL) : build1(&f->b, op, x);
}
static Value *op2(Body *f, Op op, Value *x, Value *y) { return build2(&f->b, op, x, y); }
static Value *times(Body *f, Value *x, double factor) { return op2(f, OP_MUL, x, number(factor)); }
static Value *plus(Body *f, Value *x, double term) { return op2(f, OP_ADD, x, number(term)); }
static Value *square(Body *f, Value *x) { return op2(f, OP_MUL, x, x); }
// `x` compared with a bound ? `yes` : `no`
static Value *when(Body *f, Value *x, Op comparison, double bound, Value *yes, Value *no) {
    return build3(&f->b, OP_SELECT, op2(f, comparison, x, number(bound)), yes, no);
}
static Value *with_sign(Body *f, Value *magnitude, Value *x) {
    return when(f, x, OP_LT, 0, op1(f, OP_NEG, magnitude), magnitude);
}

// The sum over k < `terms` of x^k / d(first + k * step), where d is the factorial or the identity.
static Value *series(Body *f, Value *x, int first, int step, int terms, bool factorial) {
    Value *sum = NULL;
    for (int k = terms - 1; k >= 0; k--) {
        double divisor = first + k * step;
        if (factorial) {
            divisor = 1;
            for (int i = 2; i <= first + k * step; i++)
                divisor *= i;
        }
        sum = sum ? plus(f, op2(f, OP_MUL, sum, x), 1 / divisor) : number(1 / divisor);
    }
    return sum;
}

// `x - k * (high + low)`, where `high` has few enough bits for its product to be exact. The fused form keeps a
// driver from adding the two constants first.
static Value *reduce(Body *f, Value *x, Value *k, double high, double low) {
    return build3(&f->b, OP_FMA, k, number(-low), build3(&f->b, OP_FMA, k, number(-high), x));
}

// ---- Exponentials and logarithms ----

static const double LN2_HIGH = 0x1.62e42fee00000p-1, LN2_LOW = 0x1.a39ef35793c76p-33;

static Value *power_of_two(Body *f, Value *whole) {
    Value *biased = build_convert(&f->b, T_U64, build_convert(&f->b, T_U32, plus(f, whole, 1023)));
    return build_bitcast(&f->b, T_F64, op2(f, OP_SHL, biased, constant_int(T_U64, 52)));
}

static Value *exponential(Body *f, Op op, Value *x) {
    double limit = op == OP_EXP ? 800 : 1100;
    Value *bounded = op2(f, OP_MIN, op2(f, OP_MAX, x, number(-limit)), number(limit));
    Value *k = op1(f, OP_ROUND, op == OP_EXP ? times(f, bounded, M_LOG2E) : bounded);
    Value *rest = op == OP_EXP ? reduce(f, bounded, k, LN2_HIGH, LN2_LOW) : times(f, op2(f, OP_SUB, bounded, k), M_LN2);
    // In two factors, since 2^k alone may be out of range.
    Value *half = op1(f, OP_FLOOR, times(f, k, 0.5));
    Value *result = series(f, rest, 0, 1, 14, true);
    result = op2(f, OP_MUL, result, power_of_two(f, half));
    result = op2(f, OP_MUL, result, power_of_two(f, op2(f, OP_SUB, k, half)));
    return build3(&f->b, OP_SELECT, op1(f, OP_IS_NAN, x), x, result);
}

static Value *small_atanh(Body *f, Value *x) { return op2(f, OP_MUL, x, series(f, square(f, x), 1, 2, 12, false)); }

static Value *logarithm(Body *f, Op op, Value *x) {
    Builder *b = &f->b;
    Value *normal = when(f, x, OP_LT, 0x1p-1000, times(f, x, 0x1p100), x);
    // Scaled by the root of 2, so that the mantissa comes out between its inverse and it.
    Value *bits = build_bitcast(b, T_U64, times(f, normal, M_SQRT1_2));
    Value *field = build_convert(b, T_U32, op2(f, OP_SHR, bits, constant_int(T_U64, 52)));
    Value *exponent = plus(f, build_convert(b, T_F64, field), -1022);
    Value *mantissa = times(f, op2(f, OP_MUL, normal, power_of_two(f, op2(f, OP_SUB, number(2), exponent))), 0.25);
    Value *below = plus(f, mantissa, -1);
    Value *rest = times(f, small_atanh(f, op2(f, OP_DIV, below, plus(f, mantissa, 1))), 2);
    exponent = when(f, x, OP_LT, 0x1p-1000, plus(f, exponent, -100), exponent);
    Value *whole = op == OP_LOG ? times(f, exponent, M_LN2) : exponent;
    Value *result = op2(f, OP_ADD, whole, op == OP_LOG ? rest : times(f, rest, M_LOG2E));
    result = when(f, x, OP_EQ, INFINITY, x, result);
    return when(f, x, OP_GT, 0, result, when(f, x, OP_EQ, 0, number(-INFINITY), number(NAN)));
}

static Value *hyperbolic(Body *f, Op op, Value *x) {
    Value *size = op1(f, OP_ABS, x);
    if (op == OP_TANH) {
        Value *sinh = op1(f, OP_SINH, size);
        return with_sign(f, when(f, size, OP_GT, 20, number(1), op2(f, OP_DIV, sinh, op1(f, OP_COSH, size))), x);
    }
    Value *up = op1(f, OP_EXP, size);
    Value *result = times(f, op2(f, op == OP_SINH ? OP_SUB : OP_ADD, up, op2(f, OP_DIV, number(1), up)), 0.5);
    if (op == OP_COSH)
        return result;
    Value *near_zero = op2(f, OP_MUL, size, series(f, square(f, size), 1, 2, 10, true));
    return with_sign(f, when(f, size, OP_LT, 1, near_zero, result), x);
}

static Value *inverse_hyperbolic(Body *f, Op op, Value *x) {
    Value *size = op == OP_ACOSH ? x : op1(f, OP_ABS, x);
    if (op == OP_ATANH) {
        Value *above = plus(f, size, 1);
        Value *far = times(f, op1(f, OP_LOG, op2(f, OP_DIV, above, op2(f, OP_SUB, number(1), size))), 0.5);
        return with_sign(f, when(f, size, OP_LT, 0.2, small_atanh(f, size), far), x);
    }
    Value *root = op1(f, OP_SQRT, plus(f, square(f, size), op == OP_ASINH ? 1 : -1));
    Value *huge = plus(f, op1(f, OP_LOG, size), M_LN2);
    Value *result = when(f, size, OP_GT, 1e9, huge, op1(f, OP_LOG, op2(f, OP_ADD, size, root)));
    if (op == OP_ACOSH)
        return result;
    return with_sign(f, when(f, size, OP_LT, 0.2, small_atanh(f, op2(f, OP_DIV, size, root)), result), x);
}

// ---- Trigonometry ----

static Value *sine_or_cosine(Body *f, Op op, Value *x) {
    Value *k = op1(f, OP_ROUND, times(f, x, M_2_PI));
    Value *rest = reduce(f, x, k, 0x1.921fb54400000p+0, 0x1.0b4611a626331p-34);
    Value *minus_square = op1(f, OP_NEG, square(f, rest));
    Value *sine = op2(f, OP_MUL, rest, series(f, minus_square, 1, 2, 9, true));
    Value *cosine = series(f, minus_square, 0, 2, 10, true);
    Value *quarters = op == OP_SIN ? k : plus(f, k, 1);
    quarters = op2(f, OP_SUB, quarters, times(f, op1(f, OP_FLOOR, times(f, quarters, 0.25)), 4));
    Value *result = when(f, op1(f, OP_ABS, plus(f, quarters, -2)), OP_EQ, 1, cosine, sine);
    return when(f, quarters, OP_GE, 2, op1(f, OP_NEG, result), result);
}

static Value *arctangent(Body *f, Value *x) {
    Value *size = op1(f, OP_ABS, x);
    Value *t = when(f, size, OP_GT, 1, op2(f, OP_DIV, number(1), size), size);
    for (int halving = 0; halving < 2; halving++)
        t = op2(f, OP_DIV, t, plus(f, op1(f, OP_SQRT, plus(f, square(f, t), 1)), 1));
    Value *angle = times(f, op2(f, OP_MUL, t, series(f, op1(f, OP_NEG, square(f, t)), 1, 2, 12, false)), 4);
    return with_sign(f, when(f, size, OP_GT, 1, op2(f, OP_SUB, number(M_PI_2), angle), angle), x);
}

static Value *angle_of(Body *f, Value *y, Value *x) {
    Value *height = op1(f, OP_ABS, y);
    Value *acute = op1(f, OP_ATAN, op2(f, OP_DIV, height, op1(f, OP_ABS, x)));
    acute = when(f, y, OP_EQ, 0, number(0), acute);
    return with_sign(f, when(f, x, OP_LT, 0, op2(f, OP_SUB, number(M_PI), acute), acute), y);
}

static Value *inverse_sine_or_cosine(Body *f, Op op, Value *x) {
    Value *above = plus(f, x, 1);
    Value *other = op1(f, OP_SQRT, op2(f, OP_MUL, above, op2(f, OP_SUB, number(1), x)));
    return build_double_math(f->math, &f->b, OP_ATAN2, op == OP_ASIN ? x : other, op == OP_ASIN ? other : x);
}

// ---- The functions ----

bool is_transcendental(Op op) { return op_has(op, TRAIT_TRANSCENDENTAL); }

static Value *define(Body *f, Op op, Value *x, Value *y) {
    switch (op) {
    case OP_EXP:
    case OP_EXP2: return exponential(f, op, x);
    case OP_LOG:
    case OP_LOG2: return logarithm(f, op, x);
    case OP_POW: return when(f, x, OP_EQ, 1, x, op1(f, OP_EXP2, op2(f, OP_MUL, y, op1(f, OP_LOG2, x))));
    case OP_SIN:
    case OP_COS: return sine_or_cosine(f, op, x);
    case OP_TAN: {
        Value *sine = op1(f, OP_SIN, x);
        return op2(f, OP_DIV, sine, op1(f, OP_COS, x));
    }
    case OP_ASIN:
    case OP_ACOS: return inverse_sine_or_cosine(f, op, x);
    case OP_ATAN: return arctangent(f, x);
    case OP_ATAN2: return angle_of(f, x, y);
    case OP_SINH:
    case OP_COSH:
    case OP_TANH: return hyperbolic(f, op, x);
    case OP_ASINH:
    case OP_ACOSH:
    case OP_ATANH: return inverse_hyperbolic(f, op, x);
    default: fail(NO_LOC, "this target has no '%s' for `double`, and sd has no expansion of it", op_info[op].name);
    }
}

static Function *function_for(DoubleMath *math, Op op) {
    if (math->functions[op])
        return math->functions[op];
    Function *function = module_add_function(math->module, format("%s_double", op_info[op].name), T_F64);
    Value *x = block_add_param(function->body, T_F64, intern("x"));
    Value *y = op_info[op].operand_count == 2 ? block_add_param(function->body, T_F64, intern("y")) : NULL;
    Body body = {math, builder_at_end(function->body, NO_LOC)};
    body.b.flags = VALUE_PRECISE; // the order of the steps keeps the digits, and precise callers need it fixed
    build_return(&body.b, math->define ? math->define(&body.b, op, x, y) : define(&body, op, x, y));
    return math->functions[op] = function;
}

Value *build_double_math(DoubleMath *math, Builder *b, Op op, Value *x, Value *y) {
    if (x->type->kind != TYPE_VECTOR)
        return build_call(b, function_for(math, op), (Value *[]){x, y});
    Value *lanes[4];
    for (uint32_t i = 0; i < x->type->count; i++) {
        Value *lane = build_extract(b, x, i);
        lanes[i] = build_double_math(math, b, op, lane, y ? build_extract(b, y, i) : NULL);
    }
    return build_construct(b, x->type, lanes);
}
