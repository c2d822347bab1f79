// Writes the elementwise ops that a target lacks, or defines otherwise, in terms of those that it has.
#include "ir/eval/eval.h"
#include "passes/legalize/steps.h"

#include <math.h>

typedef struct {
    Legalizer *l;
    DoubleMath doubles;
} Expander;

// Returns NULL to leave this instruction as it is.
typedef Value *Expansion(Expander *e, Builder *b, Value *inst);

static Value *choose(Builder *b, Value *condition, Value *x, Value *y) { return build3(b, OP_SELECT, condition, x, y); }

static Value *expand_mulz(Expander *e, Builder *b, Value *inst) {
    (void)e;
    Value *x = inst->operands[0], *zero = constant_zero(inst->type);
    Value *product = build2(b, OP_MUL, x, inst->operands[1]);
    return choose(b, build2(b, OP_EQ, x, zero), zero, product);
}

// `x + mulz(y, z)` becomes a multiply-add that is skipped where y is zero, which is one instruction on a GPU.
static Value *add_product_unless_zero(void *has_changed, Builder *b, Value *inst) {
    if (inst->op != OP_ADD || is_precise(inst))
        return NULL;
    int side = inst->operands[1]->op == OP_MULZ;
    Value *product = inst->operands[side], *other = inst->operands[!side];
    if (product->op != OP_MULZ || is_precise(product))
        return NULL;
    *(bool *)has_changed = true;
    Value *sum = build2(b, OP_ADD, other, build2(b, OP_MUL, product->operands[0], product->operands[1]));
    return choose(b, build2(b, OP_EQ, product->operands[0], constant_zero(inst->type)), other, sum);
}

static Value *expand_recip(Expander *e, Builder *b, Value *inst) {
    bool is_native = e->l->target == TARGET_CUDA && type_lane(inst->type) == T_F32 && !is_precise(inst);
    return is_native ? NULL : build2(b, OP_DIV, constant_float(inst->type, 1), inst->operands[0]);
}

static Value *expand_nonzero(Expander *e, Builder *b, Value *inst) {
    (void)e;
    return build2(b, OP_NE, inst->operands[0], constant_zero(inst->operands[0]->type));
}

static Value *expand_clamp(Expander *e, Builder *b, Value *inst) {
    (void)e;
    return build2(b, OP_MIN, build2(b, OP_MAX, inst->operands[0], inst->operands[1]), inst->operands[2]);
}

static Value *mask_shift_count(Expander *e, Builder *b, Value *inst) {
    (void)e;
    Value *mask = constant_int(inst->type, kind_bits(type_lane(inst->type)->kind) - 1), *count = inst->operands[1];
    if (count->op != OP_AND || count->operands[1] != mask)
        inst->operands[1] = build2(b, OP_AND, count, mask);
    return NULL;
}

// ---- Floats ----

static Value *expand_double(Expander *e, Builder *b, Value *inst) {
    if (type_lane(inst->type)->kind != TYPE_F64 || lacks(e->l, HAS_DOUBLE))
        return NULL;
    return build_double_math(&e->doubles, b, inst->op, inst->operands[0],
                             inst->operand_count > 1 ? inst->operands[1] : NULL);
}

// The lane of a scalar or a vector, if a driver can see that it is 0 or -0; otherwise NULL.
static Value *zero_lane(Value *x, uint32_t lane) {
    if (x->type->kind == TYPE_VECTOR)
        x = is_constant(x) ? constant_member(x, lane) : x->op == OP_CONSTRUCT ? x->operands[lane] : x;
    return is_constant(x) && scalar_to_double(x->type->kind, x->bits) == 0 ? x : NULL;
}

static Value *divide_lane(Builder *b, Op op, Value *x, Value *y) {
    if (!zero_lane(y, 0))
        return build2(b, op, x, y);
    if (op == OP_REM)
        return constant_float(x->type, NAN);
    return build2(b, OP_MUL, x, constant_float(x->type, y->bits ? -INFINITY : INFINITY));
}

// Drivers take a constant divisor of zero for undefined. A product with infinity has exactly the quotient's value.
static Value *expand_division_by_zero(Expander *e, Builder *b, Value *inst) {
    (void)e;
    Value *x = inst->operands[0], *y = inst->operands[1], *lanes[4];
    bool by_zero = false;
    for (uint32_t lane = 0; type_is_float(y->type) && lane < type_lane_count(y->type); lane++)
        by_zero |= zero_lane(y, lane) != NULL;
    if (!by_zero)
        return NULL;
    if (y->type->kind != TYPE_VECTOR)
        return divide_lane(b, inst->op, x, y);
    for (uint32_t lane = 0; lane < y->type->count; lane++) {
        Value *dividend = build_extract(b, x, lane);
        lanes[lane] = divide_lane(b, inst->op, dividend, build_extract(b, y, lane));
    }
    return build_construct(b, inst->type, lanes);
}

static bool is_never_negative(Builder *b, Value *x) {
    switch (x->op) {
    case OP_ABS:
    case OP_EXP:
    case OP_EXP2:
    case OP_SQRT: return true;
    case OP_MAX: return is_constant(x->operands[1]) && is_never_negative(b, x->operands[1]);
    case OP_MIN:
        return x->operands[0]->op == OP_MAX && is_constant(x->operands[1]) && is_never_negative(b, x->operands[1]) &&
               is_never_negative(b, x->operands[0]);
    default: return is_constant(x) && is_zero(build2(b, OP_LT, x, constant_zero(x->type)));
    }
}

// GPUs compute exp2(y * log2(x)), which says nothing for x < 0, or for 0 to a power <= 0.
static Value *expand_pow(Expander *e, Builder *b, Value *inst) {
    Type *type = inst->type;
    Value *x = inst->operands[0], *y = inst->operands[1], *zero = constant_zero(type), *one = constant_float(type, 1);
    bool may_be_negative = !is_never_negative(b, x);
    Value *base = may_be_negative ? build1(b, OP_ABS, x) : x;
    bool is_double = type_lane(type)->kind == TYPE_F64 && !lacks(e->l, HAS_DOUBLE);
    Value *power = is_double ? build_double_math(&e->doubles, b, OP_POW, base, y) : build2(b, OP_POW, base, y);
    Value *negative_power = build2(b, OP_LT, y, zero);
    if (!is_zero(negative_power))
        power = choose(b, build2(b, OP_AND, negative_power, build2(b, OP_EQ, x, zero)), constant_float(type, INFINITY),
                       power);
    if (may_be_negative) {
        Value *half = build2(b, OP_MUL, y, constant_float(type, 0.5));
        Value *is_even = build2(b, OP_EQ, build1(b, OP_TRUNC, half), half);
        Value *is_whole = build2(b, OP_EQ, build1(b, OP_TRUNC, y), y);
        Value *if_odd = choose(b, is_whole, build1(b, OP_NEG, power), constant_float(type, NAN));
        power = choose(b, build2(b, OP_LT, x, zero), choose(b, is_even, power, if_odd), power);
    }
    return choose(b, build2(b, OP_EQ, y, zero), one, power);
}

// Shading languages leave the angle of the origin undefined.
static Value *expand_atan2(Expander *e, Builder *b, Value *inst) {
    if (type_lane(inst->type)->kind == TYPE_F64)
        return expand_double(e, b, inst);
    Value *y = inst->operands[0], *x = inst->operands[1], *zero = constant_zero(inst->type);
    Value *on_axis = build2(b, OP_EQ, y, zero);
    Value *at_origin = build2(b, OP_AND, on_axis, build2(b, OP_EQ, x, zero));
    return build2(b, OP_ATAN2, y, choose(b, at_origin, constant_float(inst->type, 1), x));
}

// Drivers' own are right to only three or four digits.
static Value *expand_inverse_sine_or_cosine(Expander *e, Builder *b, Value *inst) {
    if (type_lane(inst->type)->kind == TYPE_F64)
        return expand_double(e, b, inst);
    Value *x = inst->operands[0], *one = constant_float(inst->type, 1), *above = build2(b, OP_ADD, one, x);
    Value *other = build1(b, OP_SQRT, build2(b, OP_MUL, above, build2(b, OP_SUB, one, x)));
    Value *angle = inst->op == OP_ASIN ? build2(b, OP_ATAN2, x, other) : build2(b, OP_ATAN2, other, x);
    return choose(b, build2(b, OP_LE, build1(b, OP_ABS, x), one), angle, constant_float(inst->type, NAN));
}

// Not every target has integers as narrow as `f16`.
static Value *widened(Builder *b, Value *x) {
    return type_lane(x->type)->kind == TYPE_F16 ? build_convert(b, with_lanes(x->type, T_F32), x) : x;
}

static Value *sign_bit(Type *bits) {
    return constant_int(bits, (int64_t)(1ull << (kind_bits(type_lane(bits)->kind) - 1)));
}

static Value *magnitude_bits(Builder *b, Value *x) {
    Type *bits = unsigned_like(x->type);
    return build2(b, OP_AND, build_bitcast(b, bits, x), build1(b, OP_NOT, sign_bit(bits)));
}

static Value *with_sign_of(Builder *b, Value *x, Value *y) {
    Value *magnitude = magnitude_bits(b, widened(b, x));
    y = widened(b, y);
    Value *sign = build2(b, OP_AND, build_bitcast(b, magnitude->type, y), sign_bit(magnitude->type));
    return build_convert(b, x->type, build_bitcast(b, y->type, build2(b, OP_OR, magnitude, sign)));
}

static Value *expand_copysign(Expander *e, Builder *b, Value *inst) {
    (void)e;
    return with_sign_of(b, inst->operands[0], inst->operands[1]);
}

static Value *expand_is_nan(Expander *e, Builder *b, Value *inst) {
    (void)e;
    Value *x = widened(b, inst->operands[0]);
    return build2(b, OP_GT, magnitude_bits(b, x), magnitude_bits(b, constant_float(x->type, INFINITY)));
}

// Whether clamps to constants keep `x` from `least` up to `limit`, and from being a NaN.
static bool is_clamped_within(Value *x, double least, double limit) {
    if (x->op != OP_MIN || x->operands[0]->op != OP_MAX || !type_is_scalar(x->type))
        return false;
    Value *low = x->operands[0]->operands[1], *high = x->operands[1];
    if (!is_constant(low) || !is_constant(high))
        return false;
    double from = scalar_to_double(x->type->kind, low->bits), to = scalar_to_double(x->type->kind, high->bits);
    return least <= from && from <= to && to < limit;
}

// Shading languages leave undefined what a float becomes that the integer cannot hold.
static Value *saturate_conversion(Builder *b, Type *type, Value *x) {
    x = widened(b, x);
    TypeKind kind = type_lane(type)->kind;
    uint32_t exponent = kind_bits(kind) - kind_is_signed(kind);
    double limit = ldexp(1, (int)exponent);
    if (is_clamped_within(x, kind_is_signed(kind) ? -limit : 0, limit))
        return build_convert(b, type, x);
    Value *zero = constant_zero(x->type), *bound = constant_float(x->type, limit);
    Value *greatest = constant_int(type, (int64_t)(UINT64_MAX >> (64 - exponent)));
    if (!kind_is_signed(kind)) {
        Value *whole = build_convert(b, type, build2(b, OP_MAX, x, zero));
        return choose(b, build2(b, OP_GE, x, bound), greatest, whole);
    }
    Value *beyond = choose(b, build2(b, OP_LT, x, zero), build1(b, OP_NOT, greatest), constant_zero(type));
    beyond = choose(b, build2(b, OP_GT, x, zero), greatest, beyond);
    Value *fits = build2(b, OP_LT, build1(b, OP_ABS, x), bound);
    return choose(b, fits, build_convert(b, type, x), beyond);
}

static Value *expand_conversion(Expander *e, Builder *b, Value *inst) {
    Value *x = inst->operands[0];
    if (type_is_float(x->type) && type_is_int(inst->type))
        return saturate_conversion(b, inst->type, x);
    if (e->l->target == TARGET_WGSL && type_is_bool(x->type) &&
        type_lane(inst->type)->kind == TYPE_F16) // wgpu fails on it
        return choose(b, x, constant_float(inst->type, 1), constant_zero(inst->type));
    return NULL;
}

// HLSL has it only for `double`. WGSL may fuse one and not another.
static Value *expand_fma(Expander *e, Builder *b, Value *inst) {
    if (e->l->target == TARGET_HLSL ? type_lane(inst->type)->kind == TYPE_F64 : !is_precise(inst))
        return NULL;
    return build2(b, OP_ADD, build2(b, OP_MUL, inst->operands[0], inst->operands[1]), inst->operands[2]);
}

static Value *expand_inverse_hyperbolic(Expander *e, Builder *b, Value *inst) {
    if (type_lane(inst->type)->kind == TYPE_F64)
        return expand_double(e, b, inst);
    Value *x = inst->operands[0], *one = constant_float(inst->type, 1);
    if (inst->op == OP_ATANH) {
        Value *above = build2(b, OP_ADD, one, x);
        Value *ratio = build2(b, OP_DIV, above, build2(b, OP_SUB, one, x));
        return build2(b, OP_MUL, build1(b, OP_LOG, ratio), constant_float(inst->type, 0.5));
    }
    Value *root = build1(b, OP_SQRT, build2(b, inst->op == OP_ASINH ? OP_ADD : OP_SUB, build2(b, OP_MUL, x, x), one));
    if (inst->op == OP_ACOSH)
        return build1(b, OP_LOG, build2(b, OP_ADD, x, root));
    return with_sign_of(b, build1(b, OP_LOG, build2(b, OP_ADD, build1(b, OP_ABS, x), root)), x);
}

// ---- Bits ----

static Value *count_word(Expander *e, Builder *b, Op op, Value *word) {
    if (op != OP_CLZ || e->l->target != TARGET_HLSL)
        return build1(b, op, word);
    for (int distance = 1; distance < 32; distance *= 2)
        word = build2(b, OP_OR, word, build2(b, OP_SHR, word, constant_int(word->type, distance)));
    return build1(b, OP_POPCOUNT, build1(b, OP_NOT, word));
}

static Value *count_double_word(Expander *e, Builder *b, Op op, Value *x) {
    Type *words = with_lanes(x->type, T_U32);
    Value *low = count_word(e, b, op, build_convert(b, words, x));
    Value *high = count_word(e, b, op, build_convert(b, words, build2(b, OP_SHR, x, constant_int(x->type, 32))));
    if (op == OP_BIT_REVERSE) {
        Value *upper = build2(b, OP_SHL, build_convert(b, x->type, low), constant_int(x->type, 32));
        return build2(b, OP_OR, upper, build_convert(b, x->type, high));
    }
    if (op == OP_CLZ)
        low = choose(b, build2(b, OP_EQ, high, constant_int(words, 32)), low, constant_zero(words));
    return build2(b, OP_ADD, high, low);
}

// GPUs count and reverse bits only in 32-bit words.
static Value *expand_bit_count(Expander *e, Builder *b, Value *inst) {
    uint32_t width = kind_bits(type_lane(inst->type)->kind);
    if (width == 32 && (inst->op != OP_CLZ || e->l->target != TARGET_HLSL))
        return NULL;
    Value *x = build_bitcast(b, unsigned_like(inst->type), inst->operands[0]);
    if (width == 64)
        return build_convert(b, inst->type, count_double_word(e, b, inst->op, x));
    Value *result = count_word(e, b, inst->op, build_convert(b, with_lanes(x->type, T_U32), x));
    if (inst->op != OP_POPCOUNT)
        result = build2(b, inst->op == OP_CLZ ? OP_SUB : OP_SHR, result, constant_int(result->type, 32 - width));
    return build_convert(b, inst->type, result);
}

// ---- The table ----

#define ON(target) (1u << TARGET_##target)
enum { SHADERS = ON(SPIRV) | ON(HLSL) | ON(METAL) | ON(WGSL), EVERYWHERE = (1 << TARGET_COUNT) - 1 };

static const struct {
    uint32_t targets;
    Expansion *expand;
} expansions[OP_COUNT] = {
    [OP_MULZ] = {EVERYWHERE & ~ON(C), expand_mulz},
    [OP_NONZERO] = {EVERYWHERE, expand_nonzero},
    [OP_RECIP] = {EVERYWHERE, expand_recip},
    [OP_CLAMP] = {EVERYWHERE, expand_clamp},
    [OP_SHL] = {EVERYWHERE, mask_shift_count},
    [OP_SHR] = {EVERYWHERE, mask_shift_count},
    [OP_DIV] = {SHADERS, expand_division_by_zero},
    [OP_REM] = {SHADERS, expand_division_by_zero},
    [OP_POW] = {SHADERS, expand_pow},
    [OP_ATAN2] = {SHADERS, expand_atan2},
    [OP_ASIN] = {SHADERS, expand_inverse_sine_or_cosine},
    [OP_ACOS] = {SHADERS, expand_inverse_sine_or_cosine},
    [OP_COPYSIGN] = {SHADERS, expand_copysign},
    [OP_POPCOUNT] = {SHADERS, expand_bit_count},
    [OP_CLZ] = {SHADERS, expand_bit_count},
    [OP_BIT_REVERSE] = {SHADERS, expand_bit_count},
    [OP_IS_NAN] = {ON(WGSL) | ON(METAL), expand_is_nan},
    [OP_CONVERT] = {ON(SPIRV) | ON(HLSL) | ON(WGSL), expand_conversion},
    [OP_FMA] = {ON(HLSL) | ON(WGSL), expand_fma},
    [OP_ASINH] = {ON(HLSL), expand_inverse_hyperbolic},
    [OP_ACOSH] = {ON(HLSL), expand_inverse_hyperbolic},
    [OP_ATANH] = {ON(HLSL), expand_inverse_hyperbolic},
};

static Value *expand(void *data, Builder *b, Value *inst) {
    Expander *e = data;
    uint32_t target = 1u << e->l->target;
    b->flags = inst->flags & VALUE_PRECISE;
    if (expansions[inst->op].targets & target)
        return expansions[inst->op].expand(e, b, inst);
    return (target & SHADERS) && is_transcendental(inst->op) ? expand_double(e, b, inst) : NULL;
}

void expand_ops(Legalizer *l) {
    FOR_EACH (function, l->target == TARGET_C ? NULL : l->module->functions) {
        bool has_changed = false;
        rewrite_function(function, add_product_unless_zero, &has_changed);
        if (has_changed)
            remove_dead_code(function);
    }
    Expander expander = {l, {.module = l->module}};
    rewrite_module(l->module, expand, &expander);
}
