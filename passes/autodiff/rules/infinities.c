// Finds where a value may overflow and a later op still gives a finite result, as in 1 / (1 + exp(x)).
// The derivative there is a zero times an infinity, and the rules make it zero.
#include "ir/analysis/signs.h"
#include "passes/autodiff/autodiff.h"

// From operands of a modest size. A quotient is infinite only at a pole, where there is no derivative to get right.
static bool overflows(const Value *inst) {
    switch (inst->op) {
    case OP_EXP:
    case OP_EXP2: return known_sign(inst->operands[0]) != SIGN_NEGATIVE;
    case OP_SINH:
    case OP_COSH: return true;
    case OP_POW: return !is_constant(inst->operands[1]);
    default: return false;
    }
}

bool absorbs_infinity(const Value *inst, uint32_t operand) {
    switch (inst->op) {
    case OP_DIV: return operand == 1;
    case OP_RECIP:
    case OP_RSQRT:
    case OP_EXP:
    case OP_EXP2:
    case OP_POW:
    case OP_TANH:
    case OP_ATAN: return true;
    default: return false;
    }
}

static bool hands_on_infinity(const Value *inst, uint32_t operand) {
    bool moves_values = inst->op == OP_CONSTRUCT || inst->op == OP_INSERT || op_has(inst->op, TRAIT_CHOOSES);
    bool is_bounded = inst->op == OP_SIN || inst->op == OP_COS || inst->op == OP_CLAMP;
    return (moves_values || has_partials(inst->op)) && !is_bounded && !absorbs_infinity(inst, operand);
}

static void visit_forward(Infinities *all, Value *inst) {
    Infinities *own = &all[inst->id];
    own->may_be_infinite = overflows(inst);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        own->may_be_infinite |= all[inst->operands[i]->id].may_be_infinite && hands_on_infinity(inst, i);
    Value *owner = is_terminator(inst) ? inst->block->owner : NULL;
    FOR_EACH (result, owner ? owner->control->results : NULL)
        all[result->id].may_be_infinite |= all[(*region_yield(inst->block, result_index))->id].may_be_infinite;
}

static void visit_backward(Infinities *all, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (absorbs_infinity(inst, i) || (all[inst->id].may_be_absorbed && hands_on_infinity(inst, i)))
            all[inst->operands[i]->id].may_be_absorbed = true;
    Value *owner = is_terminator(inst) ? inst->block->owner : NULL;
    FOR_EACH (result, owner ? owner->control->results : NULL)
        all[(*region_yield(inst->block, result_index))->id].may_be_absorbed |= all[result->id].may_be_absorbed;
}

Infinities *find_infinities(Function *function, uint32_t size) {
    Infinities *all = NEW_SCRATCH(Infinities, size);
    Value **insts = NULL;
    FOR_INSTS_DEEP (inst, function->body) {
        visit_forward(all, inst);
        arrput(insts, inst);
    }
    while (LEN(insts))
        visit_backward(all, arrpop(insts));
    arrfree(insts);
    return all;
}
