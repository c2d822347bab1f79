// Constant folding and local identities. None changes a derivative, and none changes a value, but for the sign of a
// zero in an `x + 0` or a `0 - x` that is not precise.
#include "ir/builder.h"
#include "ir/eval/eval.h"
#include <math.h>

enum { MAX_LANES = 4, MAX_INSERT_CHAIN = 64, MAX_FOLDED_MEMBERS = 16 };

static Value *operand(const Value *inst, uint32_t index) { return value_resolve(inst->operands[index]); }

static bool all_constant(uint32_t count, Value *const *operands) {
    for (uint32_t i = 0; i < count; i++)
        if (!is_constant(operands[i]))
            return false;
    return true;
}

static uint64_t lane_bits(const Value *constant, uint32_t lane) {
    return constant->operand_count ? constant->operands[lane]->bits : constant->bits;
}

static Value *evaluate(Op op, Type *type, uint32_t count, Value *const *operands) {
    Type *from = type_lane(operands[0]->type), *to = type_lane(type);
    if (!type_is_scalar(to) || (!type_is_scalar(from) && op != OP_EQ && op != OP_NE))
        return NULL;
    Value *lanes[MAX_LANES];
    uint32_t different_lanes = type->kind == TYPE_VECTOR ? type->count : 1;
    for (uint32_t lane = 0; lane < different_lanes; lane++) {
        uint64_t in[3] = {0};
        for (uint32_t i = 0; i < count; i++)
            in[i] = lane_bits(operands[i], lane);
        lanes[lane] = constant_bits(to, op == OP_BITCAST   ? in[0]
                                        : op == OP_CONVERT ? eval_convert(to->kind, from->kind, in[0])
                                                           : eval_op(op, from->kind, in[0], in[1], in[2]));
    }
    return type->kind == TYPE_VECTOR ? constant_aggregate(type, lanes) : constant_splat(type, lanes[0]);
}

static bool is_all_ones(Value *x) { return is_constant(x) && x == constant_int(x->type, -1); }
static bool is_negation_of(Value *x, Value *y) { return x->op == OP_NOT && operand(x, 0) == y; }

static bool is_finite_constant(Value *x) {
    return is_constant(x) && type_is_scalar(x->type) && isfinite(scalar_to_double(x->type->kind, x->bits));
}

static Value *fold_sum(Builder *b, Op op, Value *x, Value *y) {
    bool keeps_zeros = (b->flags & VALUE_PRECISE) && type_is_float(x->type);
    if (constant_equals(y, 0) && !keeps_zeros)
        return x;
    if (constant_equals(x, 0) && !keeps_zeros)
        return op == OP_ADD ? y : build1(b, OP_NEG, y);
    if (y->op == OP_NEG)
        return build2(b, op == OP_ADD ? OP_SUB : OP_ADD, x, operand(y, 0));
    if (op == OP_ADD && x->op == OP_NEG)
        return build2(b, OP_SUB, y, operand(x, 0));
    if (!type_is_int(x->type))
        return NULL;
    if (op == OP_SUB && x == y)
        return constant_zero(x->type);
    if (op == OP_ADD && is_constant(x))
        return build2(b, OP_ADD, y, x);
    if (is_constant(y) && x->op == OP_ADD && is_constant(operand(x, 1)))
        return build2(b, OP_ADD, operand(x, 0), build2(b, op, operand(x, 1), y));
    if (is_constant(y) && x->op == OP_SUB && is_constant(operand(x, 1)))
        return build2(b, OP_SUB, operand(x, 0), build2(b, op == OP_ADD ? OP_SUB : OP_ADD, operand(x, 1), y));
    return NULL;
}

static Value *fold_product(Builder *b, Value *x, Value *y) {
    if (is_constant(x)) {
        Value *constant = x;
        x = y;
        y = constant;
    }
    if (constant_equals(y, 1))
        return x;
    if (constant_equals(y, -1))
        return build1(b, OP_NEG, x);
    return type_is_int(x->type) && is_zero(y) ? y : NULL;
}

static Value *fold_logic(Op op, Value *x, Value *y) {
    if (is_constant(x))
        return fold_logic(op, y, x);
    if (is_zero(y))
        return op == OP_AND ? y : x;
    if (op == OP_XOR)
        return x == y ? constant_zero(x->type) : NULL;
    if (is_all_ones(y))
        return op == OP_AND ? x : y;
    if (is_negation_of(x, y) || is_negation_of(y, x))
        return constant_int(x->type, op == OP_AND ? 0 : -1);
    return x == y ? x : NULL;
}

static Value *fold_comparison(Builder *b, Op op, Type *type, Value *x, Value *y) {
    if (x == y && !type_is_float(x->type))
        return constant_int(type, op == OP_EQ || op == OP_LE || op == OP_GE);
    if (x->type->kind == TYPE_BOOL && is_constant(y))
        return (op == OP_EQ) == (y->bits != 0) ? x : build1(b, OP_NOT, x);
    return NULL;
}

static Value *fold_select(Builder *b, Value *condition, Value *x, Value *y) {
    if (x == y || is_all_ones(condition))
        return x;
    if (is_zero(condition))
        return y;
    if (condition->op == OP_NOT)
        return build3(b, OP_SELECT, operand(condition, 0), y, x);
    if (x->op == OP_SELECT && operand(x, 0) == condition)
        return build3(b, OP_SELECT, condition, operand(x, 1), y);
    if (y->op == OP_SELECT && operand(y, 0) == condition)
        return build3(b, OP_SELECT, condition, x, operand(y, 2));
    if (condition->op == OP_NONZERO && operand(condition, 0) == x && is_zero(y))
        return x;
    if (x->type != condition->type)
        return NULL;
    if (is_all_ones(x) || x == condition)
        return build2(b, OP_OR, condition, y);
    if (is_zero(y) || y == condition)
        return build2(b, OP_AND, condition, x);
    if (is_zero(x))
        return build2(b, OP_AND, build1(b, OP_NOT, condition), y);
    return is_all_ones(y) ? build2(b, OP_OR, build1(b, OP_NOT, condition), x) : NULL;
}

// Whether taking a value apart and putting it together again keeps all of its derivative.
static bool rebuilds_exactly(Type *type) { return type->kind == TYPE_VECTOR || !type_has_custom_differential(type); }

static Value *fold_construct(Type *type, uint32_t count, Value *const *members) {
    if (all_constant(count, members))
        return constant_aggregate(type, members);
    Value *whole = members[0]->op == OP_EXTRACT ? operand(members[0], 0) : NULL;
    if (!whole || whole->type != type)
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        if (members[i]->op != OP_EXTRACT || operand(members[i], 0) != whole || !is_constant(operand(members[i], 1)) ||
            operand(members[i], 1)->bits != i)
            return NULL;
    return rebuilds_exactly(type) ? whole : NULL;
}

static bool is_index_in(const Value *index, const Type *aggregate) {
    return is_constant(index) && index->bits < type_member_count(aggregate);
}

static Value *fold_extract(Builder *b, Type *type, Value *aggregate, Value *index) {
    if (is_zero(aggregate))
        return constant_zero(type);
    if (!is_index_in(index, aggregate->type))
        return NULL;
    Value *source = aggregate;
    for (int step = 0; step < MAX_INSERT_CHAIN && source->op == OP_INSERT && is_constant(operand(source, 1)); step++) {
        if (operand(source, 1)->bits == index->bits)
            return operand(source, 2);
        source = operand(source, 0);
    }
    if (is_constant(source))
        return constant_member(source, (uint32_t)index->bits);
    if (source->op == OP_CONSTRUCT)
        return operand(source, (uint32_t)index->bits);
    return source == aggregate ? NULL : build_exact(b, OP_EXTRACT, type, 2, (Value *[]){source, index});
}

static Value *fold_insert(Builder *b, Value *aggregate, Value *index, Value *member) {
    Type *type = aggregate->type;
    uint32_t count = type_member_count(type);
    if (!is_index_in(index, type) || count > MAX_FOLDED_MEMBERS ||
        !(is_constant(aggregate) || aggregate->op == OP_CONSTRUCT))
        return NULL;
    Value *members[MAX_FOLDED_MEMBERS];
    for (uint32_t i = 0; i < count; i++)
        members[i] = i == index->bits ? member : build_extract(b, aggregate, i);
    return build_construct(b, type, members);
}

// The gradient of a kernel gives one to the floats of any struct.
static bool may_hold_derivative(Type *type) { return type_diff_kind(type) || type_contains(type, TYPE_STRUCT); }

Value *fold(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands) {
    if (op == OP_CONSTRUCT)
        return fold_construct(type, count, operands);
    if (!count || op_info[op].effects)
        return NULL;
    // The target's library may round otherwise than ours, and a copy that is not folded must give the same bits.
    if ((b->flags & VALUE_PRECISE) && (op_has(op, TRAIT_TRANSCENDENTAL) || op == OP_RSQRT))
        return NULL;
    Shape shape = op_info[op].shape;
    Value *x = operands[0], *y = operands[count > 1];
    if ((shape == SHAPE_SAME || shape == SHAPE_COMPARE || shape == SHAPE_CAST) && all_constant(count, operands))
        return evaluate(op, type, count, operands);
    switch (op) {
    case OP_ADD:
    case OP_SUB: return fold_sum(b, op, x, y);
    case OP_MUL: return fold_product(b, x, y);
    case OP_MULZ:
        if (constant_equals(x, 0))
            return x;
        return is_finite_constant(x) || is_finite_constant(y) ? build2(b, OP_MUL, x, y) : NULL;
    case OP_DIV: return constant_equals(y, 1) ? x : NULL;
    case OP_NEG:
    case OP_NOT: return x->op == op ? operand(x, 0) : NULL;
    case OP_SHL:
    case OP_SHR: return is_zero(y) ? x : NULL;
    case OP_AND:
    case OP_OR:
    case OP_XOR: return fold_logic(op, x, y);
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_GT:
    case OP_GE: return fold_comparison(b, op, type, x, y);
    case OP_CONVERT:
    case OP_BITCAST: return x->type == type ? x : NULL;
    case OP_SELECT: return fold_select(b, x, y, operands[2]);
    case OP_EXTRACT: return fold_extract(b, type, x, y);
    case OP_INSERT: return fold_insert(b, x, y, operands[2]);
    case OP_SPLAT: return is_constant(x) ? constant_splat(type, x) : NULL;
    case OP_GET_LANE: return is_constant(x) ? constant_bits(type, x->bits) : NULL;
    case OP_OFFSET: return is_zero(y) ? x : NULL;
    case OP_DETACH: return is_constant(x) || x->op == OP_DETACH || !may_hold_derivative(type) ? x : NULL;
    case OP_DROP: return is_constant(x) || x->op == OP_DETACH || x->op == OP_DROP || !type_diff_kind(type) ? x : NULL;
    case OP_SAVED: return is_local_value(x) ? NULL : x;
    default: return NULL;
    }
}
