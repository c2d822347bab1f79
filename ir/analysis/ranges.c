#include "ir/analysis/ranges.h"

#include "ir/analysis/loops.h"

enum { MAX_DEPTH = 32 };

static Range search(RangeTable *table, Value *value, uint32_t depth);

static Range range_of_type(const Type *type) {
    if (type == T_I32)
        return (Range){INT32_MIN, INT32_MAX};
    return type == T_U32 ? (Range){0, UINT32_MAX} : (Range){INT64_MIN, INT64_MAX};
}

static Range join(Range a, Range b) { return (Range){MIN(a.low, b.low), MAX(a.high, b.high)}; }

static Range scale(Range range, int64_t factor) {
    return (Range){MIN(range.low * factor, range.high * factor), MAX(range.low * factor, range.high * factor)};
}

// As if the op did not wrap.
static Range range_of_binary(const Value *inst, Range x, Range y) {
    Range unknown = range_of_type(inst->type);
    bool are_natural = x.low >= 0 && y.low >= 0;
    switch (inst->op) {
    case OP_ADD: return (Range){x.low + y.low, x.high + y.high};
    case OP_SUB: return (Range){x.low - y.high, x.high - y.low};
    case OP_MUL: return MIN(x.high, y.high) <= INT32_MAX ? join(scale(x, y.low), scale(x, y.high)) : unknown;
    case OP_MIN: return (Range){MIN(x.low, y.low), MIN(x.high, y.high)};
    case OP_MAX: return (Range){MAX(x.low, y.low), MAX(x.high, y.high)};
    case OP_DIV: return are_natural && y.low > 0 ? (Range){x.low / y.high, x.high / y.low} : unknown;
    case OP_REM: return are_natural && y.low > 0 ? (Range){0, MIN(x.high, y.high - 1)} : unknown;
    case OP_SHR: return are_natural && y.high < 32 ? (Range){x.low >> y.high, x.high >> y.low} : unknown;
    case OP_AND: return y.low >= 0 ? (Range){0, y.high} : unknown;
    default: return unknown;
    }
}

static Range range_of_counter(RangeTable *table, Value *param, uint32_t depth) {
    Value *loop = param->block->owner;
    Induction induction;
    if (!loop || loop->op != OP_LOOP || !loop_induction(loop, param->index, &induction) || !is_constant(induction.step))
        return range_of_type(param->type);
    uint32_t trips = loop_trip_count(loop).most;
    if (!trips || trips > INT32_MAX)
        return range_of_type(param->type);
    Range first = search(table, loop->operands[param->index], depth);
    int64_t step = (int32_t)induction.step->bits, span = (induction.down ? -step : step) * (trips - 1);
    return (Range){first.low + MIN(span, 0), first.high + MAX(span, 0)};
}

static Range work_out(RangeTable *table, Value *value, uint32_t depth) {
    Value **operands = value->operands;
    if (value->op == OP_PARAM)
        return range_of_counter(table, value, depth);
    if (value->op == OP_CONVERT)
        return search(table, operands[0], depth);
    if (value->op == OP_SELECT)
        return join(search(table, operands[1], depth), search(table, operands[2], depth));
    if (op_info[value->op].shape == SHAPE_SAME && value->operand_count == 2)
        return range_of_binary(value, search(table, operands[0], depth), search(table, operands[1], depth));
    return range_of_type(value->type);
}

static Range search(RangeTable *table, Value *value, uint32_t depth) {
    value = value_resolve(value);
    Range all = range_of_type(value->type);
    if ((value->type != T_I32 && value->type != T_U32) || depth == MAX_DEPTH)
        return all;
    if (is_constant(value)) {
        int64_t number = value->type == T_I32 ? (int32_t)value->bits : (int64_t)(uint32_t)value->bits;
        return (Range){number, number};
    }
    if (hmgeti(table->known, value) >= 0)
        return hmget(table->known, value);
    Range range = work_out(table, value, depth + 1);
    bool may_wrap = range.low < all.low || range.high > all.high;
    range = may_wrap ? all : range;
    hmput(table->known, value, range);
    return range;
}

Range known_range(RangeTable *table, Value *value) { return search(table, value, 0); }
