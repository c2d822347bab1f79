#include "ir/analysis/ranges.h"

enum { LEAST_BITS = 8 }; // of an integer: a longer shift may be taken modulo its width

Range type_range(const Type *type) {
    Wide size = (Wide)1 << kind_bits(type->kind);
    return kind_is_signed(type->kind) ? (Range){-size / 2, size / 2 - 1} : (Range){0, size - 1};
}

bool range_fits(Range range, const Type *type) {
    Range all = type_range(type);
    return range.low >= all.low && range.high <= all.high;
}

static Wide constant_number(const Value *constant) {
    return kind_is_signed(constant->type->kind) ? (Wide)(int64_t)constant->bits : (Wide)constant->bits;
}

Wide signed_step(Induction induction) {
    uint32_t unused = 64 - kind_bits(induction.step->type->kind);
    Wide step = (int64_t)(induction.step->bits << unused) >> unused;
    return induction.down ? -step : step;
}

typedef struct {
    int depth;
    bool follows_products;
} Search;

static Range search(Value *value, Search s);

static Range counter_range(Value *param, Search s) {
    Value *loop = param->block->owner;
    LoopFacts facts;
    find_loop_facts(loop, &facts);
    Induction induction;
    if (!find_induction(&facts, param->index, &induction) || !is_constant(induction.step))
        return type_range(param->type);
    s.depth++;
    uint32_t trips = count_trips(&facts, (uint32_t)MAX(s.depth, 0)).most;
    if (!trips)
        return type_range(param->type);
    Range first = search(loop->operands[param->index], s);
    Wide travel = signed_step(induction) * (trips - 1);
    return (Range){first.low + MIN(travel, 0), first.high + MAX(travel, 0)};
}

static Range join(Range a, Range b) { return (Range){MIN(a.low, b.low), MAX(a.high, b.high)}; }

static Range scale(Range range, Wide factor) {
    return (Range){MIN(range.low * factor, range.high * factor), MAX(range.low * factor, range.high * factor)};
}

// As if the op did not wrap.
static Range binary_range(Op op, Range x, Range y, Range all) {
    bool are_natural = x.low >= 0 && y.low >= 0;
    switch (op) {
    case OP_ADD: return (Range){x.low + y.low, x.high + y.high};
    case OP_SUB: return (Range){x.low - y.high, x.high - y.low};
    case OP_MIN: return (Range){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_MAX: return (Range){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_AND: return y.low >= 0 ? (Range){0, y.high} : x.low >= 0 ? (Range){0, x.high} : all;
    case OP_REM: return y.low > 0 ? (Range){x.low < 0 ? 1 - y.high : 0, y.high - 1} : all;
    case OP_MUL: return all.high <= UINT32_MAX ? join(scale(x, y.low), scale(x, y.high)) : all;
    case OP_DIV: return are_natural && y.low > 0 ? (Range){x.low / y.high, x.high / y.low} : all;
    case OP_SHR: return are_natural && y.high < LEAST_BITS ? (Range){x.low >> y.high, x.high >> y.low} : all;
    default: return all;
    }
}

static Range search(Value *value, Search s) {
    if (is_constant(value))
        return (Range){constant_number(value), constant_number(value)};
    Range all = type_range(value->type), range = all;
    bool is_product = value->op == OP_MUL || value->op == OP_DIV || value->op == OP_SHR;
    if (s.depth++ >= MAX_SEARCH_DEPTH || (is_product && !s.follows_products))
        return all;
    Value **operands = value->operands;
    if (value->op == OP_PARAM && value->block->owner && value->block->owner->op == OP_LOOP) {
        range = counter_range(value, s);
    } else if (value->op == OP_CONVERT && kind_is_int(operands[0]->type->kind)) {
        range = search(operands[0], s);
    } else if (value->op == OP_CLAMP) {
        Range raised = binary_range(OP_MAX, all, search(operands[1], s), all);
        range = binary_range(OP_MIN, raised, search(operands[2], s), all);
    } else if (op_info[value->op].shape == SHAPE_SAME && value->operand_count == 2) {
        range = binary_range(value->op, search(operands[0], s), search(operands[1], s), all);
    }
    return range_fits(range, value->type) ? range : all;
}

// A range that rests on products is loose, and a loop would be unrolled for counts that it seldom reaches.
Range range_of_bound(Value *value, uint32_t depth) { return search(value, (Search){(int)depth, false}); }

// An index may have more arithmetic than a loop's bound does.
Range known_range(Value *value) { return search(value, (Search){-MAX_SEARCH_DEPTH, true}); }
