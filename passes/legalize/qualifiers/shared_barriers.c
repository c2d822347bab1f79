// A barrier orders all memory, and on some GPUs it then waits for the whole device's. Until a kernel has touched memory
// that it can write outside the group, only shared memory needs that order.
#include "passes/legalize/steps.h"

static bool touches_device(Value *inst) {
    if (is_control(inst) || inst->op == OP_BARRIER || inst->op == OP_WAVE_BARRIER)
        return false;
    Type *place = op_has(inst->op, TRAIT_ACCESSES) ? inst->operands[0]->type : T_VOID;
    if (place->kind == TYPE_POINTER && place->space <= SPACE_SHARED)
        return false;
    return effects_of(inst) & (EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE);
}

static bool ends_narrowing(Value *inst) {
    if (inst->op == OP_LOOP) // what it touches comes before the barriers of its next iteration
        FOR_INSTS_DEEP (inner, loop_body(inst))
            if (touches_device(inner))
                return true;
    return touches_device(inst);
}

void narrow_barriers(Legalizer *l) {
    if (l->target != TARGET_SPIRV || !l->has_op[OP_BARRIER] || l->calls_entry)
        return;
    FOR_EACH (function, l->module->functions) {
        if (!(function->flags & FUNCTION_ENTRY))
            continue;
        FOR_INSTS_DEEP (inst, function->body) {
            if (ends_narrowing(inst))
                break;
            if (inst->op == OP_BARRIER)
                inst->flags |= VALUE_SHARED;
        }
    }
}
