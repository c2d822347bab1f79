// Instructions in their regions.
#include "ir/ir.h"

#define X(id, name) name,
const char *const value_flag_names[VALUE_FLAG_COUNT] = {VALUE_FLAG_LIST(X)};
const char *const function_flag_names[FUNCTION_FLAG_COUNT] = {FUNCTION_FLAG_LIST(X)};
#undef X

static Value **inline_operands(Value *value) { return (Value **)(value + 1); }

Value *value_new(Op op, Type *type, uint32_t operand_count, Value *const *operands) {
    Value *value = allocate(sizeof(Value) + operand_count * sizeof(Value *));
    value->op = op;
    value->type = type;
    value->operand_count = operand_count;
    value->operands = inline_operands(value);
    for (uint32_t i = 0; i < operand_count; i++)
        value->operands[i] = operands[i];
    if (!is_control(value))
        return value;
    value->control = NEW(Control);
    control_add_region(value);
    if (op == OP_IF)
        control_add_region(value);
    return value;
}

Block *control_add_region(Value *inst) {
    Control *control = inst->control;
    uint32_t count = control->region_count++;
    // The list has room up to the next power of two, and for the NULL that ends it.
    if (count != 1 && (count & (count - 1)) == 0) {
        Block **regions = NEW_ARRAY(Block *, MAX(2 * count, 2) + 1);
        for (uint32_t i = 0; i < count; i++)
            regions[i] = control->regions[i];
        control->regions = regions;
    }
    Block *region = control->regions[count] = NEW(Block);
    region->owner = inst;
    if (count)
        control->regions[count - 1]->next_region = region;
    return region;
}

void value_add_operand(Value *inst, Value *operand) {
    uint32_t count = inst->operand_count;
    // A list that has moved out of the instruction has room up to the next power of two.
    if (inst->operands == inline_operands(inst) || (count & (count - 1)) == 0) {
        Value **operands = NEW_ARRAY(Value *, (size_t)2 << (31 - __builtin_clz(count | 1)));
        inst->operands = memcpy(operands, inst->operands, count * sizeof(Value *));
    }
    inst->operands[inst->operand_count++] = operand;
}

void value_replace(Value *old, Value *replacement) {
    if (old == replacement)
        return;
    old->replacement = replacement;
    if (op_info[old->op].shape != SHAPE_LEAF && old->block)
        inst_remove(old);
}

void inst_insert(Block *block, Value *before, Value *inst) {
    inst->block = block;
    inst->next = before;
    inst->previous = before ? before->previous : block->last;
    *(inst->previous ? &inst->previous->next : &block->first) = inst;
    *(before ? &before->previous : &block->last) = inst;
}

void inst_remove(Value *inst) {
    *(inst->previous ? &inst->previous->next : &inst->block->first) = inst->next;
    *(inst->next ? &inst->next->previous : &inst->block->last) = inst->previous;
    inst->block = NULL;
}

Value *inst_next_deep(Value *inst, const Block *root) {
    FOR_REGIONS (region, inst)
        if (region->first)
            return region->first;
    while (!inst->next) {
        if (inst->block == root)
            return NULL;
        for (Block *region = inst->block->next_region; region; region = region->next_region)
            if (region->first)
                return region->first;
        inst = inst->block->owner;
    }
    return inst->next;
}

Value *block_add_param(Block *block, Type *type, const char *name) {
    Value *param = value_new(OP_PARAM, type, 0, NULL);
    param->block = block;
    param->index = LEN(block->params);
    param->name = name ? intern(name) : NULL;
    arrput(block->params, param);
    return param;
}

Value *control_add_result(Value *control, Type *type) {
    Value *result = value_new(OP_RESULT, type, 0, NULL);
    result->owner = control;
    result->index = LEN(control->control->results);
    arrput(control->control->results, result);
    return result;
}

Block *taken_region(const Value *branch, const Value *selector) {
    if (branch->op == OP_IF)
        return branch->control->regions[!selector->bits];
    Block *otherwise = NULL;
    Value **label = branch->operands + 1;
    FOR_REGIONS (region, branch) {
        for (uint32_t i = 0; i < region->label_count; i++)
            if ((*label++)->bits == selector->bits)
                return region;
        if (!region->label_count)
            otherwise = region;
    }
    return otherwise;
}

Value **region_yield(Block *region, uint32_t index) {
    return &region->last->operands[index + (region->last->op == OP_NEXT)];
}

bool block_contains(const Block *outer, const Block *inner) {
    while (inner && inner != outer)
        inner = block_parent(inner);
    return inner != NULL;
}

Value *pointer_root(Value *pointer) {
    pointer = value_resolve(pointer);
    while (pointer->op == OP_ADDRESS || pointer->op == OP_OFFSET)
        pointer = value_resolve(pointer->operands[0]);
    return pointer;
}

uint32_t block_size(const Block *block) {
    uint32_t size = 0;
    FOR_INSTS_DEEP (inst, block)
        size++;
    return size;
}

static uint32_t number_block(Block *block, uint32_t id) {
    FOR_EACH (param, block->params)
        param->id = id++;
    FOR_INSTS (inst, block) {
        inst->id = id++;
        if (!is_control(inst))
            continue;
        FOR_REGIONS (region, inst)
            id = number_block(region, id);
        FOR_EACH (result, inst->control->results)
            result->id = id++;
    }
    return id;
}

uint32_t function_number(Function *function) { return number_block(function->body, 1); }

uint32_t *count_uses(Function *function, uint32_t id_count) {
    uint32_t *uses = NEW_SCRATCH(uint32_t, id_count);
    FOR_INSTS_DEEP (inst, function->body)
        for (uint32_t i = 0; i < inst->operand_count; i++)
            uses[inst->operands[i]->id]++;
    return uses;
}

void function_resolve(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        resolve_operands(inst);
}

void inst_move(Value *inst, Block *block, Value *before) {
    inst_remove(inst);
    inst_insert(block, before, inst);
}

Value *ancestor_in(Block *block, Value *inst) {
    while (inst->block != block)
        inst = inst->block->owner;
    return inst;
}

uint32_t last_id_within(Value *inst) {
    uint32_t last = inst->id;
    FOR_REGIONS (region, inst)
        last = region->last->id;
    return last;
}
