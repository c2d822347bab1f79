// Makes one `if` of two that follow each other and have the same condition, as the copies of an unrolled loop do.
#include "passes/rewrite.h"

static bool uses_result_of(const Value *inst, const Value *branch) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = value_resolve(inst->operands[i]);
        if (operand->op == OP_RESULT && operand->owner == branch)
            return true;
    }
    return false;
}

static bool can_wait(const Value *inst) {
    return inst->op == OP_ACCUMULATE && !(inst->flags & (VALUE_ORDERED | VALUE_MERGED));
}

// The next `if` on the same condition, if all that lies between could as well come before both or after both.
static Value *find_twin(Value *branch) {
    Value *inst = branch->next;
    bool has_sum = false;
    for (; can_wait(inst) || (depends_only_on_operands(inst) && !uses_result_of(inst, branch)); inst = inst->next)
        has_sum |= can_wait(inst);
    bool is_twin = inst->op == OP_IF && value_resolve(inst->operands[0]) == value_resolve(branch->operands[0]);
    return is_twin && !(has_sum && effects_of(inst) & EFFECT_CONVERGENT) ? inst : NULL;
}

static void append_arm(Value *branch, Block *arm, Block *later) {
    FOR_INSTS_DEEP (inst, later) {
        resolve_operands(inst);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i]->op == OP_RESULT && inst->operands[i]->owner == branch)
                inst->operands[i] = *region_yield(arm, inst->operands[i]->index);
    }
    move_contents_before(later, arm->last);
    for (uint32_t i = 0; i < later->last->operand_count; i++)
        value_add_operand(arm->last, later->last->operands[i]);
}

static void fuse(Value *branch, Value *twin) {
    for (Value *end = twin->next; branch->next != twin;)
        inst_move(branch->next, branch->block, can_wait(branch->next) ? end : branch);
    for (int arm = 0; arm < 2; arm++)
        append_arm(branch, branch->control->regions[arm], twin->control->regions[arm]);
    FOR_EACH (result, twin->control->results) {
        Value *fused = control_add_result(branch, result->type);
        fused->name = result->name;
        value_replace(result, fused);
    }
    inst_remove(twin);
}

static void fuse_in_region(Block *region) {
    for (Value *inst = region->first; inst; inst = inst->next) {
        for (Value *twin; inst->op == OP_IF && (twin = find_twin(inst));)
            fuse(inst, twin);
        FOR_REGIONS (inner, inst)
            fuse_in_region(inner);
    }
}

void fuse_branches(Function *function) {
    fuse_in_region(function->body);
    function_resolve(function);
}
