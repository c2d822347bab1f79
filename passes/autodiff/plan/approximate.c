// A reverse derivative runs its primal mostly for the sake of slopes, which are inexact anyway. A correctly rounded
// division or square root takes a GPU three times as long as a close one, so those that lead only to slopes get the
// flag `approximate`. What leads to a decision, an output, a call or the edge of a function's domain stays exact.
#include "ir/analysis/signs.h"
#include "passes/autodiff/plan/planner.h"

typedef struct {
    Memory memory;
    bool *is_exact; // by id
    Value **pending;
} Search;

static void keep_exact(void *search, Value *value) {
    Search *s = search;
    if (value->id && !s->is_exact[value->id]) {
        s->is_exact[value->id] = true;
        arrput(s->pending, value);
    }
}

static bool may_leave_domain(const Value *inst) {
    switch (inst->op) {
    case OP_SQRT:
    case OP_RSQRT:
    case OP_LOG:
    case OP_LOG2: return known_sign(inst->operands[0]) != SIGN_POSITIVE;
    case OP_POW:
    case OP_ASIN:
    case OP_ACOS:
    case OP_ACOSH:
    case OP_ATANH: return true;
    default: return false;
    }
}

static bool needs_exact_inputs(Value *inst) {
    if (inst->op == OP_STORE && is_local_pointer(inst->operands[0]))
        return pointer_root(inst->operands[0])->flags & VALUE_KEPT;
    bool has_effects = !is_control(inst) && (effects_of(inst) & (EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT));
    return has_effects || inst->op == OP_CALL || is_precise(inst) || is_decision(inst) || may_leave_domain(inst);
}

static bool is_arithmetic(const Value *inst) {
    return has_partials(inst->op) || op_info[inst->op].shape == SHAPE_COMPARE || inst->op == OP_SELECT;
}

static void find_exact_values(Search *s, Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        if (!(inst->flags & VALUE_ADJOINT) && needs_exact_inputs(inst))
            visit_float_inputs(&s->memory, inst, keep_exact, s);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i]->op == OP_SAVED && !is_arithmetic(inst)) // it may go to a custom rule
                keep_exact(s, inst->operands[i]);
    }
    while (LEN(s->pending))
        visit_float_inputs(&s->memory, arrpop(s->pending), keep_exact, s);
}

static bool is_dear(const Value *inst) {
    return (inst->op == OP_DIV || inst->op == OP_SQRT) && inst->type == T_F32 && !is_precise(inst);
}

void allow_approximations(Function *function) {
    Value **dear = NULL;
    FOR_INSTS_DEEP (inst, function->body)
        if (is_dear(inst))
            arrput(dear, inst);
    if (!dear)
        return;
    Search s = {find_memory(function), .pending = NULL};
    s.is_exact = NEW_SCRATCH(bool, s.memory.size);
    find_exact_values(&s, function);
    FOR_EACH (inst, dear)
        if (!s.is_exact[inst->id])
            inst->flags |= VALUE_APPROXIMATE;
    arrfree(dear);
    arrfree(s.pending);
    scratch_free(s.is_exact);
    free_memory(&s.memory);
}
