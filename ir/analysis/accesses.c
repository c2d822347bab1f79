#include "ir/analysis/accesses.h"

static void add_root(AccessTable *table, Value *pointer) {
    table->index[pointer->id] = LEN(table->roots);
    arrput(table->roots, ((Accesses){.root = pointer, .first_use = UINT32_MAX}));
}

static void add_access(Accesses *accesses, Value *inst) {
    bool is_plain = inst->op == OP_LOAD || inst->op == OP_STORE;
    accesses->first_use = MIN(accesses->first_use, inst->id);
    accesses->escapes |= !is_plain;
    arrput(accesses->all, inst);
    if (inst->op != OP_STORE)
        arrput(accesses->reads, inst);
    if (inst->op != OP_LOAD && (inst->op != OP_CALL || effects_of(inst) & EFFECT_WRITES_LOCAL))
        arrput(accesses->writes, inst);
}

bool find_accesses(Function *function, AccessTable *table) {
    *table = (AccessTable){.size = function_number(function)};
    table->index = NEW_SCRATCH(uint32_t, table->size);
    arrput(table->roots, (Accesses){0});
    FOR_EACH (param, function_params(function))
        if (is_local_pointer(param))
            add_root(table, param);
    bool indexes_values = false;
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op == OP_VAR) {
            add_root(table, inst);
        } else if (inst->op == OP_ADDRESS) {
            table->index[inst->id] = table->index[inst->operands[0]->id];
            Accesses *accesses = &table->roots[table->index[inst->id]];
            accesses->first_use = MIN(accesses->first_use, inst->id);
        } else if (inst->op == OP_EXTRACT) {
            indexes_values |= inst->operands[0]->type->kind == TYPE_ARRAY || !is_constant(inst->operands[1]);
        } else if (op_info[inst->op].shape != SHAPE_SAME) {
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (accesses_of(table, inst->operands[i]))
                    add_access(accesses_of(table, inst->operands[i]), inst);
        }
    }
    if (LEN(table->roots) > 1 || indexes_values)
        return true;
    free_accesses(table);
    return false;
}

void free_accesses(AccessTable *table) {
    FOR_EACH (root, table->roots) {
        arrfree(root.all);
        arrfree(root.reads);
        arrfree(root.writes);
    }
    arrfree(table->roots);
    scratch_free(table->index);
}

static uint32_t count_up_to(Value **list, uint32_t position) {
    uint32_t low = 0, high = LEN(list);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (list[middle]->id > position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

Value *first_after(Value **list, uint32_t position) {
    uint32_t count = count_up_to(list, position);
    return count < LEN(list) ? list[count] : NULL;
}

Value *last_before(Value **list, uint32_t position) {
    uint32_t count = count_up_to(list, position - 1);
    return count ? list[count - 1] : NULL;
}

uint32_t reach(Value *from, Value *to) {
    uint32_t last = to->id - 1;
    for (Block *block = to->block; block != from->block; block = block_parent(block))
        if (block->owner->op == OP_LOOP)
            last = block->last->id;
    return last;
}

bool is_unchanged(const AccessTable *table, Value *pointer, Value *from, Value *to) {
    Accesses *accesses = accesses_of(table, pointer);
    if (!accesses)
        return is_immutable(pointer);
    Value *write = first_after(accesses->writes, from->id);
    return !write || write->id > reach(from, to);
}

bool is_private_to_iteration(Value *pointer, Value *loop, Value **list) {
    enum { MAX_ACCESSES = 16 };
    Block *body = loop_body(loop);
    if (pointer->op != OP_ADDRESS || block_contains(body, value_block(pointer->operands[0])))
        return false;
    uint32_t first = count_up_to(list, loop->id), end = count_up_to(list, body->last->id);
    if (end - first > MAX_ACCESSES)
        return false;
    for (uint32_t i = first; i < end; i++)
        if (list[i]->op == OP_CALL || list[i]->operands[0] != pointer)
            return false;
    Value *index = pointer->operands[1];
    Induction induction;
    return index->op == OP_PARAM && index->block == body && loop_induction(loop, index->index, &induction) &&
           is_constant(induction.step) && !is_zero(induction.step);
}
