// Counts the uses of values, and removes those that have none. The passes that do this are in another layer.
#include "emit/cpu/cpu.h"

uint32_t *count_uses(Function *function, uint32_t id_count) {
    uint32_t *uses = NEW_SCRATCH(uint32_t, id_count);
    FOR_INSTS_DEEP (inst, function->body)
        for (uint32_t i = 0; i < inst->operand_count; i++)
            uses[inst->operands[i]->id]++;
    return uses;
}

static void drop_unused_results(Value *branch, uint32_t *uses) {
    Value **results = branch->control->results;
    uint32_t kept = 0;
    FOR_EACH (result, results) {
        FOR_REGIONS (region, branch) {
            Value *yielded = region->last->operands[result_index];
            region->last->operands[kept] = yielded;
            uses[yielded->id] -= !uses[result->id];
        }
        result->index = kept;
        results[kept] = result;
        kept += uses[result->id] > 0;
    }
    FOR_REGIONS (region, branch)
        region->last->operand_count = kept;
    if (results)
        arrsetlen(branch->control->results, kept);
}

static void drop_unused_in(Block *block, uint32_t *uses) {
    FOR_INSTS_REVERSED (inst, block) {
        if (inst->op == OP_IF)
            drop_unused_results(inst, uses);
        FOR_REGIONS (region, inst)
            drop_unused_in(region, uses);
        if (inst->type == T_VOID || uses[inst->id] || effects_of(inst) & EFFECT_WRITES_OUTSIDE)
            continue;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            uses[inst->operands[i]->id]--;
        inst_remove(inst);
    }
}

void drop_unused_values(Function *function) {
    uint32_t *uses = count_uses(function, function_number(function));
    drop_unused_in(function->body, uses);
    scratch_free(uses);
}
