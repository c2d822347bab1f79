// Copies instructions and functions, folding what becomes constant.
#include "ir/builder.h"

Cloner cloner_new(void) { return (Cloner){context_next_stamp()}; }

void cloner_map(const Cloner *cloner, Value *original, Value *copy) {
    original->copy = copy;
    original->copy_stamp = cloner->stamp;
}

Value *cloner_lookup(const Cloner *cloner, Value *original) {
    original = value_resolve(original);
    return original->copy_stamp == cloner->stamp ? value_resolve(original->copy) : original;
}

static void copy_params(const Cloner *cloner, Block *copy, const Block *original) {
    FOR_EACH (param, original->params) {
        Value *twin = block_add_param(copy, param->type, NULL);
        twin->name = param->name;
        twin->flags = param->flags;
        twin->loc = param->loc;
        cloner_map(cloner, param, twin);
    }
}

static void copy_region(const Cloner *cloner, Builder b, Block *original) {
    copy_params(cloner, b.block, original);
    for (Value *inst = original->first; inst; inst = inst->next)
        clone_inst(cloner, &b, inst);
}

static void copy_control(const Cloner *cloner, const Builder *b, Value *copy, const Control *original) {
    copy->control->max_iters = original->max_iters;
    copy->control->capacity = original->capacity;
    if (original->loop)
        copy->control->loop = cloner_lookup(cloner, original->loop);
    for (uint32_t i = 0; i < original->region_count; i++) {
        if (i == copy->control->region_count)
            control_add_region(copy);
        copy->control->regions[i]->label_count = original->regions[i]->label_count;
        copy_region(cloner, builder_in(b, copy, i), original->regions[i]);
    }
    FOR_EACH (result, original->results) {
        Value *twin = control_add_result(copy, result->type);
        twin->name = result->name;
        twin->flags = result->flags;
        cloner_map(cloner, result, twin);
    }
}

// Copies only the region that an `if` takes, if that is known and runs to its end.
static bool clone_taken_region(const Cloner *cloner, Builder *b, Value *branch) {
    Value *condition = cloner_lookup(cloner, branch->operands[0]);
    Block *taken = is_constant(condition) ? taken_region(branch, condition) : NULL;
    if (!taken || taken->last->op != OP_YIELD)
        return false;
    clone_contents(cloner, b, taken);
    FOR_EACH (result, branch->control->results)
        cloner_map(cloner, result, cloner_lookup(cloner, *region_yield(taken, result_index)));
    return true;
}

Value *clone_inst(const Cloner *cloner, Builder *b, Value *inst) {
    enum { FEW = 8 };
    prefetch_ahead(inst, 1);
    if (is_branch(inst) && inst->op != OP_DISPATCH && clone_taken_region(cloner, b, inst))
        return NULL;
    Value *few[FEW], **operands = inst->operand_count <= FEW ? few : NEW_SCRATCH(Value *, inst->operand_count);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = cloner_lookup(cloner, inst->operands[i]);
    Builder at = *b;
    at.flags |= inst->flags & (VALUE_PRECISE | VALUE_TANGENT | VALUE_ADJOINT | VALUE_TAPE);
    if (inst->loc.line)
        at.loc = inst->loc;
    Value *copy = fold(&at, inst->op, inst->type, inst->operand_count, operands);
    if (copy) {
        cloner_map(cloner, inst, copy);
    } else {
        copy = build_exact(&at, inst->op, inst->type, inst->operand_count, operands);
        copy->flags |= inst->flags;
        copy->name = inst->name;
        cloner_map(cloner, inst, copy);
        if (is_control(inst))
            copy_control(cloner, b, copy, inst->control);
        else if (inst->op == OP_BREAK)
            copy->target = cloner_lookup(cloner, inst->target);
        else
            copy->bits = inst->bits; // the callee or the text
    }
    if (operands != few)
        scratch_free(operands);
    return copy;
}

void clone_contents(const Cloner *cloner, Builder *b, Block *region) {
    for (Value *inst = region->first; inst != region->last; inst = inst->next)
        clone_inst(cloner, b, inst);
}

Function *clone_function(Function *function, const char *name) {
    Function *copy = module_add_function(function->module, name, function->result);
    copy->flags = function->flags & ~(uint32_t)(FUNCTION_ENTRY | FUNCTION_EXPORT);
    copy->loc = function->loc;
    Cloner cloner = cloner_new();
    copy_region(&cloner, builder_at_end(copy->body, NO_LOC), function->body);
    return copy;
}
