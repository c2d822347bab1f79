// Moves straight-line primal code down to where it is first used. What only the reverse sweep needs then runs beside
// its adjoint, instead of holding registers from the start.
#include "passes/autodiff/tape/tape.h"
#include <stdlib.h>

static bool can_wait(Value *inst) {
    return !(inst->flags & VALUE_ADJOINT) && inst->op != OP_VAR && !is_control(inst) && !is_terminator(inst) &&
           depends_only_on_operands(inst);
}

static void wake_operands(Value *inst, bool *is_waiting, Value ***woken) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        if (is_waiting[inst->operands[i]->id])
            arrput(*woken, inst->operands[i]);
        is_waiting[inst->operands[i]->id] = false;
    }
}

static int by_id(const void *a, const void *b) { return (int)((*(Value *const *)a)->id - (*(Value *const *)b)->id); }

void delay_primal(Function *function) {
    remove_dead_code(function);
    bool *is_waiting = NEW_SCRATCH(bool, function_number(function));
    Value **woken = NULL;
    FOR_INSTS (user, function->body) {
        if (can_wait(user)) {
            is_waiting[user->id] = true;
            continue;
        }
        wake_operands(user, is_waiting, &woken);
        FOR_REGIONS (region, user)
            FOR_INSTS_DEEP (inner, region)
                wake_operands(inner, is_waiting, &woken);
        FOR_EACH (value, woken)
            wake_operands(value, is_waiting, &woken);
        if (woken)
            qsort(woken, LEN(woken), sizeof(Value *), by_id);
        FOR_EACH (earlier, woken)
            inst_move(earlier, function->body, user);
        arrfree(woken);
    }
    scratch_free(is_waiting);
}
