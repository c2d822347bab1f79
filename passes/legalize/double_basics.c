// Rounding, roots and remainders on `f64`. HLSL takes these functions for a `double`, but works them out in `float`.
#include "passes/legalize/steps.h"

#include <math.h>

#define T_F64 type_scalar(TYPE_F64)

static Value *number(double value) { return constant_float(T_F64, value); }
static Value *times(Builder *b, Value *x, double factor) { return build2(b, OP_MUL, x, number(factor)); }
static Value *choose(Builder *b, Value *condition, Value *x, Value *y) { return build3(b, OP_SELECT, condition, x, y); }
static Value *is(Builder *b, Value *x, Op comparison, double bound) { return build2(b, comparison, x, number(bound)); }

static Value *with_sign_of(Builder *b, Value *magnitude, Value *x) {
    return choose(b, is(b, x, OP_EQ, 0), x, choose(b, is(b, x, OP_LT, 0), build1(b, OP_NEG, magnitude), magnitude));
}

// From 2^52 on a double has no fraction, so adding that rounds to the nearest whole number.
static Value *nearest_whole(Builder *b, Value *size) {
    Value *rounded = build2(b, OP_SUB, build2(b, OP_ADD, size, number(0x1p52)), number(0x1p52));
    return choose(b, is(b, size, OP_LT, 0x1p52), rounded, size);
}

static Value *whole_part(Builder *b, Value *size) {
    Value *nearest = nearest_whole(b, size);
    return choose(b, build2(b, OP_GT, nearest, size), build2(b, OP_SUB, nearest, number(1)), nearest);
}

static Value *rounding(Builder *b, Op op, Value *x) {
    Value *size = build1(b, OP_ABS, x);
    Value *whole = with_sign_of(b, op == OP_ROUND ? nearest_whole(b, size) : whole_part(b, size), x);
    if (op == OP_FLOOR)
        return choose(b, build2(b, OP_GT, whole, x), build2(b, OP_SUB, whole, number(1)), whole);
    if (op == OP_CEIL)
        return choose(b, build2(b, OP_LT, whole, x), build2(b, OP_ADD, whole, number(1)), whole);
    return whole;
}

// Scales the argument into the range of a float, starts from the float's root, and refines that by Newton's method.
static Value *square_root(Builder *b, Value *x) {
    static const int exponents[] = {512, 512, 256, 128, 64};
    Value *scaled = x, *scale = number(1);
    for (size_t i = 0; i < COUNT_OF(exponents); i++) {
        double large = ldexp(1, exponents[i]), root = ldexp(1, exponents[i] / 2);
        Value *is_large = is(b, scaled, OP_GT, large), *is_small = is(b, scaled, OP_LT, 1 / large);
        Value *step = choose(b, is_large, number(1 / large), choose(b, is_small, number(large), number(1)));
        Value *undo = choose(b, is_large, number(root), choose(b, is_small, number(1 / root), number(1)));
        scaled = build2(b, OP_MUL, scaled, step);
        scale = build2(b, OP_MUL, scale, undo);
    }
    Value *inverse = build_convert(b, T_F64, build1(b, OP_RSQRT, build_convert(b, T_F32, scaled)));
    Value *root = build2(b, OP_MUL, scaled, inverse), *half_inverse = times(b, inverse, 0.5);
    for (int step = 0; step < 3; step++) {
        Value *residue = build3(b, OP_FMA, build1(b, OP_NEG, root), root, scaled);
        root = build3(b, OP_FMA, residue, half_inverse, root);
    }
    root = choose(b, is(b, x, OP_LT, 0), number(NAN), build2(b, OP_MUL, root, scale));
    return choose(b, build2(b, OP_OR, is(b, x, OP_EQ, 0), is(b, x, OP_EQ, INFINITY)), x, root);
}

static const double DIGIT = 0x1p32;

// The greatest `unit` times a power of DIGIT that is at most `size`; or `unit`.
static Value *greatest_multiple(Builder *b, Value *size, Value *unit) {
    Value *loop = build_control(b, OP_LOOP, 0, NULL), *multiple = loop_add_carried(loop, unit);
    Builder body = builder_in(b, loop, 0);
    Value *larger = times(&body, multiple, DIGIT), *fits = build2(&body, OP_LE, larger, size);
    Value *next = choose(&body, fits, larger, multiple);
    build_next(&body, fits, 1, &next);
    return loop->control->results[0];
}

// Long division, of which each step is exact.
static Value *remainder_of(Builder *b, Value *x, Value *y) {
    Value *size = build1(b, OP_ABS, x), *unit = build1(b, OP_ABS, y);
    Value *is_defined = build2(b, OP_AND, is(b, size, OP_LT, INFINITY), is(b, unit, OP_GT, 0));
    Value *divides = build2(b, OP_AND, is_defined, build2(b, OP_GE, size, unit));
    size = choose(b, divides, size, number(1));
    unit = choose(b, divides, unit, number(1));
    Value *first_multiple = greatest_multiple(b, size, unit);

    Value *loop = build_control(b, OP_LOOP, 0, NULL);
    Value *rest = loop_add_carried(loop, size), *multiple = loop_add_carried(loop, first_multiple);
    Builder body = builder_in(b, loop, 0);
    Value *count = whole_part(&body, build2(&body, OP_DIV, rest, multiple));
    rest = build3(&body, OP_FMA, build1(&body, OP_NEG, count), multiple, rest);
    rest = choose(&body, is(&body, rest, OP_LT, 0), build2(&body, OP_ADD, rest, multiple), rest);
    Value *next[] = {rest, times(&body, multiple, 1 / DIGIT)};
    build_next(&body, build2(&body, OP_GT, multiple, unit), 2, next);

    Value *result = choose(b, divides, with_sign_of(b, loop->control->results[0], x), x);
    return choose(b, is_defined, result, number(NAN));
}

static Value *define(Builder *b, Op op, Value *x, Value *y) {
    switch (op) {
    case OP_SQRT: return square_root(b, x);
    case OP_RSQRT: return build2(b, OP_DIV, number(1), square_root(b, x));
    case OP_REM: return remainder_of(b, x, y);
    default: return rounding(b, op, x);
    }
}

static Value *expand(void *data, Builder *b, Value *inst) {
    Op op = inst->op;
    bool is_narrowed = op_has(op, TRAIT_FLAT) || op == OP_SQRT || op == OP_RSQRT || op == OP_REM;
    if (!is_narrowed || type_lane(inst->type) != T_F64)
        return NULL;
    return build_double_math(data, b, op, inst->operands[0], op == OP_REM ? inst->operands[1] : NULL);
}

void expand_double_basics(Legalizer *l) {
    DoubleMath math = {.module = l->module, .define = define};
    if (l->target == TARGET_HLSL)
        rewrite_module(l->module, expand, &math);
}
