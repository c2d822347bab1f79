// Wave operations. The adjoint of each runs in the same lanes as it did.
#include "passes/autodiff/rules/rules.h"

static Value *wave_sum(Builder *b, Value *x) { return build1(b, OP_WAVE_SUM, x); }
static Value *lane_index(Builder *b) { return build_exact(b, OP_LANE_INDEX, T_U32, 0, NULL); }

static Value *or_zero(Builder *b, Value *condition, Value *x) {
    return build3(b, OP_SELECT, condition, x, constant_zero(x->type));
}

// The same op on the tangent, for one that is linear in its first operand.
static Value *linear_forward(const Forward *f, Builder *b, Value *inst) {
    Value *operands[] = {tangent_or_zero(f, b, inst->operands[0]), inst->operands[inst->operand_count - 1]};
    Value *tangent = build_exact(b, inst->op, inst->type, inst->operand_count, operands);
    tangent->flags |= inst->flags & VALUE_PREFIX;
    return tangent;
}

// For each lane, the sum of `terms` over the lanes whose `key` stands in a relation to that lane's index.
static Value *sum_for_each_lane(Builder *b, Op relation, Value *key, Value *terms) {
    Value *own = lane_index(b), *lane_count = build_exact(b, OP_LANE_COUNT, T_U32, 0, NULL);
    Value *loop = build_control(b, OP_LOOP, 0, NULL);
    Value *lane = loop_add_carried(loop, constant_zero(T_U32)),
          *found = loop_add_carried(loop, constant_zero(terms->type));
    Builder body = builder_in(b, loop, 0);
    Value *sum = wave_sum(&body, or_zero(&body, build2(&body, relation, key, lane), terms));
    found = build3(&body, OP_SELECT, build2(&body, OP_EQ, own, lane), sum, found);
    lane = build2(&body, OP_ADD, lane, constant_bits(T_U32, 1));
    build_next(&body, build2(&body, OP_LT, lane, lane_count), 2, (Value *[]){lane, found});
    return loop->control->results[1];
}

// Subtracting a prefix sum from the total would cancel digits.
static Value *sum_of_higher_lanes(Builder *b, Value *terms) {
    return sum_for_each_lane(b, OP_GT, lane_index(b), terms);
}

static void wave_sum_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Builder *b = &r->b;
    if (inst->flags & VALUE_PREFIX)
        add_adjoint(r, inst->operands[0], sum_of_higher_lanes(b, adjoint));
    else
        add_adjoint(r, inst->operands[0], wave_sum(b, adjoint));
}

const Rule wave_sum_rule = {linear_forward, wave_sum_reverse};

static void add_to_lane(Reverse *r, Value *inst, Value *lane, Value *adjoint) {
    Value *is_source = build2(&r->b, OP_EQ, lane_index(&r->b), lane);
    add_adjoint(r, inst->operands[0], or_zero(&r->b, is_source, wave_sum(&r->b, adjoint)));
}

static void wave_first_reverse(Reverse *r, Value *inst, Value *adjoint) {
    add_to_lane(r, inst, build1(&r->b, OP_WAVE_FIRST, lane_index(&r->b)), adjoint);
}

const Rule wave_first_rule = {linear_forward, wave_first_reverse};

// Whether each lane reads the one that reads it, as in a butterfly.
static bool is_exchange(Value *lane) {
    if (lane->op == OP_CONVERT)
        return is_exchange(lane->operands[0]);
    if (lane->op != OP_XOR || !is_constant(lane->operands[1]))
        return false;
    Value *own = lane->operands[0];
    return (own->op == OP_CONVERT ? own->operands[0] : own)->op == OP_LANE_INDEX;
}

static void wave_read_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Builder *b = &r->b;
    Value *lane = build_convert(b, T_U32, saved(b, inst->operands[1]));
    if (is_constant(lane))
        add_to_lane(r, inst, lane, adjoint);
    else if (is_exchange(inst->operands[1]))
        add_adjoint(r, inst->operands[0], build2(b, OP_WAVE_READ, adjoint, lane));
    else
        add_adjoint(r, inst->operands[0], sum_for_each_lane(b, OP_EQ, lane, adjoint));
}

const Rule wave_read_rule = {linear_forward, wave_read_reverse};

// ---- Reductions with a slope for each lane ----

static Value *count_lanes(Builder *b, Value *condition, Type *type) {
    return wave_sum(b, or_zero(b, condition, constant_float(type, 1)));
}

// The lanes that tie share it.
static Value *extreme_slope(Builder *b, Op op, Value *x) {
    Value *wins = build2(b, OP_EQ, x, build1(b, op, x));
    return or_zero(b, wins, build2(b, OP_DIV, constant_float(x->type, 1), count_lanes(b, wins, x->type)));
}

// The product of the other lanes, which a lane's zero must not hide.
static Value *product_slope(Builder *b, Value *x) {
    Value *zero = constant_zero(x->type), *one = constant_float(x->type, 1);
    Value *is_zero_here = build2(b, OP_EQ, x, zero), *factor = build3(b, OP_SELECT, is_zero_here, one, x);
    Value *own_zeros = or_zero(b, is_zero_here, one);
    Value *others_have_none = build2(b, OP_EQ, wave_sum(b, own_zeros), own_zeros);
    return or_zero(b, others_have_none, build2(b, OP_DIV, build1(b, OP_WAVE_PRODUCT, factor), factor));
}

static Value *lane_slope(Builder *b, Value *inst, Value *x) {
    if (inst->flags & VALUE_PREFIX)
        fail_no_derivative(inst);
    return inst->op == OP_WAVE_PRODUCT ? product_slope(b, x) : extreme_slope(b, inst->op, x);
}

static Value *reduction_forward(const Forward *f, Builder *b, Value *inst) {
    Value *slope = lane_slope(b, inst, inst->operands[0]);
    return wave_sum(b, build2(b, OP_MULZ, slope, tangent_or_zero(f, b, inst->operands[0])));
}

static void reduction_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Value *slope = lane_slope(&r->b, inst, saved(&r->b, inst->operands[0]));
    add_adjoint(r, inst->operands[0], build2(&r->b, OP_MULZ, slope, wave_sum(&r->b, adjoint)));
}

const Rule wave_extreme_rule = {reduction_forward, reduction_reverse};

// ---- Products ----

static Value *prefix(Builder *b, Op op, Value *x) {
    Value *result = build_exact(b, op, x->type, 1, &x);
    result->flags |= VALUE_PREFIX;
    return result;
}

// A prefix product, taken apart so that no slope divides by zero. The slope by a lower lane is one of the two products,
// divided by that lane's factor.
typedef struct {
    Value *is_zero, *factor; // of this lane; a zero's factor is 1
    Value *without_zeros;    // the product, if no lower lane is zero
    Value *but_for_one_zero; // the product of the rest, if exactly one is
} PrefixProduct;

static PrefixProduct take_apart_prefix_product(Builder *b, Value *x) {
    Value *zero = constant_zero(x->type), *one = constant_float(x->type, 1);
    PrefixProduct parts = {.is_zero = build2(b, OP_EQ, x, zero)};
    parts.factor = build3(b, OP_SELECT, parts.is_zero, one, x);
    Value *product = prefix(b, OP_WAVE_PRODUCT, parts.factor);
    Value *zeros = prefix(b, OP_WAVE_SUM, or_zero(b, parts.is_zero, one));
    parts.without_zeros = or_zero(b, build2(b, OP_EQ, zeros, zero), product);
    parts.but_for_one_zero = or_zero(b, build2(b, OP_EQ, zeros, one), product);
    return parts;
}

static Value *product_forward(const Forward *f, Builder *b, Value *inst) {
    if (!(inst->flags & VALUE_PREFIX))
        return reduction_forward(f, b, inst);
    PrefixProduct parts = take_apart_prefix_product(b, inst->operands[0]);
    Value *tangent = tangent_or_zero(f, b, inst->operands[0]);
    Value *of_all = prefix(b, OP_WAVE_SUM, build2(b, OP_DIV, tangent, parts.factor));
    Value *of_zeros = prefix(b, OP_WAVE_SUM, or_zero(b, parts.is_zero, tangent));
    Value *with_no_zero = build2(b, OP_MULZ, parts.without_zeros, of_all);
    return build2(b, OP_ADD, with_no_zero, build2(b, OP_MULZ, parts.but_for_one_zero, of_zeros));
}

static void product_reverse(Reverse *r, Value *inst, Value *adjoint) {
    if (!(inst->flags & VALUE_PREFIX))
        return reduction_reverse(r, inst, adjoint);
    Builder *b = &r->b;
    PrefixProduct parts = take_apart_prefix_product(b, saved(b, inst->operands[0]));
    Value *if_zero = sum_of_higher_lanes(b, build2(b, OP_MULZ, adjoint, parts.but_for_one_zero));
    Value *otherwise = sum_of_higher_lanes(b, build2(b, OP_MULZ, adjoint, parts.without_zeros));
    Value *sum = build3(b, OP_SELECT, parts.is_zero, if_zero, otherwise);
    add_adjoint(r, inst->operands[0], build2(b, OP_DIV, sum, parts.factor));
}

const Rule wave_product_rule = {product_forward, product_reverse};
