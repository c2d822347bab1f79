// Branches that are filled in any order, and copies of values in places where the originals are not known.
#include "passes/simt/sums/sums.h"

enum {
    MAX_REBUILT = 64, // instructions for one value
    MAX_JUMPS = 8,    // of different sizes, in a row of numbers
};

Arms build_arms(Builder *b, Value *condition) {
    Value *branch = build_if(b, condition);
    Builder arms[2];
    for (int i = 0; i < 2; i++) {
        arms[i] = builder_in(b, branch, i);
        build_yield(&arms[i], 0, NULL);
        arms[i].before = arms[i].block->last;
    }
    return (Arms){branch, arms[0], arms[1]};
}

Value *add_branch_result(Value *branch, Value *when_true, Value *when_false) {
    value_add_operand(branch->control->regions[0]->last, when_true);
    value_add_operand(branch->control->regions[1]->last, when_false);
    return control_add_result(branch, when_true->type);
}

Value *count_iterations(Value *loop, uint32_t count) {
    Value *iteration = loop_add_carried(loop, constant_u32(0)), *next = loop_body(loop)->last;
    Builder end = builder_before(next);
    Value *following = build2(&end, OP_ADD, iteration, constant_u32(1));
    value_add_operand(next, following);
    next->operands[0] = build2(&end, OP_LT, following, constant_u32(count));
    return iteration;
}

// The slots at which a row of numbers grows by one amount more than it does at its start.
typedef struct {
    uint32_t size, slots;
} Jump;

// A table would be read by one lane at a time, so a row with few sizes of jump is worked out by counting them.
Value *build_lookup(Builder *b, const int32_t *numbers, uint32_t count, Value *slot) {
    uint32_t stride = count > 1 ? (uint32_t)numbers[1] - (uint32_t)numbers[0] : 0, jump_count = 0;
    Jump jumps[TILE_LANES] = {0};
    Value *members[TILE_LANES];
    for (uint32_t i = 0; i < count; i++) {
        members[i] = constant_u32((uint32_t)numbers[i]);
        uint32_t size = i ? (uint32_t)numbers[i] - (uint32_t)numbers[i - 1] - stride : 0, index = 0;
        if (!size)
            continue;
        while (index < jump_count && jumps[index].size != size)
            index++;
        jumps[index] = (Jump){size, jumps[index].slots | 1U << i};
        jump_count = MAX(jump_count, index + 1);
    }
    if (jump_count > MAX_JUMPS)
        return build2(b, OP_EXTRACT, constant_aggregate(type_array(T_U32, count), members), slot);
    Value *number = build_moved(b, constant_u32((uint32_t)numbers[0]), slot, (int32_t)stride);
    for (uint32_t i = 0; i < jump_count; i++) {
        Value *later_slots = build2(b, OP_SUB, constant_u32(TILE_LANES - 1), slot);
        Value *passed = build2(b, OP_SHL, constant_u32(jumps[i].slots), later_slots);
        number = build_moved(b, number, build1(b, OP_POPCOUNT, passed), (int32_t)jumps[i].size);
    }
    return number;
}

bool holds_handle(Type *type) {
    return type_contains(type, TYPE_BUFFER) || type_contains(type, TYPE_HANDLE) ||
           (type->kind == TYPE_POINTER && type->space != SPACE_DEVICE);
}

bool may_do_anything(const Value *inst) {
    if (inst->op != OP_TARGET_CODE)
        return false;
    bool only_computes = type_is_scalar(type_lane(inst->type)) && inst->operand_count > 0;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        only_computes &= type_is_scalar(type_lane(inst->operands[i]->type));
    return !only_computes;
}

static bool is_fixed_uniform(Value *pointer) {
    if (pointer->type->space != SPACE_UNIFORM)
        return false;
    while (pointer->op == OP_ADDRESS && is_constant(pointer->operands[1]))
        pointer = pointer->operands[0];
    return pointer->op == OP_GLOBAL || pointer->op == OP_ELEMENT;
}

bool can_repeat(Value *inst) {
    if (op_info[inst->op].shape == SHAPE_LEAF)
        return false;
    // A second copy of arithmetic on floats might round differently, and so give another address.
    if (type_is_float(inst->type))
        return false;
    return may_speculate(inst) || (inst->op == OP_LOAD && is_fixed_uniform(inst->operands[0]));
}

static bool is_function_parameter(const Value *value) { return value->op == OP_PARAM && !value->block->owner; }

static bool can_rebuild(const Block *region, Value *value, int *budget) {
    value = value_resolve(value);
    if (!is_inside(region, value) || is_function_parameter(value))
        return true;
    if (--*budget < 0 || !can_repeat(value))
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!can_rebuild(region, value->operands[i], budget))
            return false;
    return true;
}

bool can_rebuild_outside(const Block *region, Value *value) { return can_rebuild(region, value, &(int){MAX_REBUILT}); }

Value *rebuild_outside(Builder *b, const Block *region, Value *value) {
    value = value_resolve(value);
    if (!is_inside(region, value) || is_function_parameter(value))
        return value;
    Value *copy = value_new(value->op, value->type, value->operand_count, value->operands);
    for (uint32_t i = 0; i < value->operand_count; i++)
        copy->operands[i] = rebuild_outside(b, region, value->operands[i]);
    copy->loc = value->loc;
    if (op_info[value->op].shape == SHAPE_TEXT)
        copy->text = value->text;
    inst_insert(b->block, b->before, copy);
    return copy;
}
