// Moves out of a loop what each iteration computes alike. A loop runs at least once, so this speculates nothing.
#include "passes/rewrite.h"

static bool is_invariant(Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (value_block(value_resolve(inst->operands[i])) == inst->block)
            return false;
    return depends_only_on_operands(inst);
}

void hoist_invariants(Value *loop) {
    FOR_INSTS (inst, loop_body(loop))
        if (is_invariant(inst) && may_rewrite(inst, "hoist"))
            inst_move(inst, loop->block, loop);
}
