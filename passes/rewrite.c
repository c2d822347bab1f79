#include "passes/rewrite.h"

void transform_functions(Module *module, void (*step)(Function *function)) {
    module_forget_effects(module);
    Function **order = module_call_order(module);
    FOR_EACH (function, order)
        if (is_transformable(function))
            step(function);
    module_forget_effects(module);
}

bool depends_only_on_operands(Value *inst) {
    switch (inst->op) {
    case OP_VAR:
    case OP_STORE: return false;
    case OP_CALL:
    case OP_LOAD: return !(effects_of(inst) & ~EFFECT_READS_CONSTANT);
    default: return !op_info[inst->op].effects && !is_control(inst) && !is_terminator(inst);
    }
}

void inst_move(Value *inst, Block *block, Value *before) {
    inst_remove(inst);
    inst_insert(block, before, inst);
}

void move_contents_before(Block *region, Value *inst) {
    while (region->first != region->last)
        inst_move(region->first, inst->block, inst);
}

void replace_with_arm(Value *branch, Block *arm) {
    move_contents_before(arm, branch);
    FOR_EACH (result, branch->control->results)
        if (!result->replacement)
            value_replace(result, *region_yield(arm, result->index));
    inst_remove(branch);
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
