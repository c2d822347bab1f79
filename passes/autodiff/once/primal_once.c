// Finishes what pair_calls.c began, once the derivative has its tapes. The derivative is inlined, and its first half,
// which runs the primal, fills the tapes and gives the kept outputs, takes the place of the plain call.
#include "passes/rewrite.h"

// The variable that a call is given for its last `kept` parameter, or NULL.
static Value *kept_variable(Value *inst) {
    Value *variable = NULL;
    if (inst->op == OP_CALL)
        FOR_EACH (param, function_params(inst->callee))
            if (param->flags & VALUE_KEPT)
                variable = inst->operands[param_index];
    return variable;
}

static Value *earlier_partner(Value *call, Value *variable) {
    for (Value *inst = call->previous; inst && inst != variable; inst = inst->previous)
        if (kept_variable(inst) == variable)
            return inst;
    return NULL;
}

static bool is_call_in_hand(Value *call, void *wanted) { return call == wanted; }

static bool is_kept_by(const Value *call, const Value *variable) {
    FOR_EACH (param, function_params(call->callee))
        if ((param->flags & VALUE_KEPT) && call->operands[param_index] == variable)
            return true;
    return false;
}

typedef struct {
    bool writes_kept;
    bool needs_later_value; // that the code between the calls makes: the seed, above all
} Uses;

static void note_uses(Uses *uses, Value *inst, const Value *plain) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        uses->needs_later_value |= operand->id > plain->id;
        if (is_local_pointer(operand) && (effects_of(inst) & EFFECT_WRITES_LOCAL))
            uses->writes_kept |= is_kept_by(plain, pointer_root(operand));
    }
    FOR_REGIONS (region, inst)
        FOR_INSTS (inner, region)
            note_uses(uses, inner, plain);
}

// Of the inlined instructions, which have no numbers: the last of the first half. NULL if a pass has mixed the halves.
static Value *end_of_primal(Value *first, const Value *plain) {
    Value *last = NULL;
    Uses uses = {0};
    for (Value *inst = first; !inst->id; inst = inst->next) {
        uses.writes_kept = false;
        note_uses(&uses, inst, plain);
        if (uses.writes_kept)
            last = uses.needs_later_value ? NULL : inst;
    }
    return last;
}

static void replace_plain_call(Function *function, Value *plain, Value *reverse) {
    Value *previous = reverse->previous;
    function_number(function);
    inline_calls(function, is_call_in_hand, reverse);
    Value *last = end_of_primal(previous->next, plain);
    if (!last)
        return;
    for (Value *inst = previous->next, *end = last->next, *next; inst != end; inst = next) {
        next = inst->next;
        inst_move(inst, plain->block, plain);
    }
    inst_remove(plain);
}

void run_primals_once(Function *function) {
    Value **calls = NULL;
    FOR_INSTS_DEEP (inst, function->body)
        if (kept_variable(inst) && is_transformable(inst->callee))
            arrput(calls, inst);
    FOR_EACH (call, calls) {
        Value *plain = earlier_partner(call, kept_variable(call));
        if (plain && may_rewrite(call, "share the primal of"))
            replace_plain_call(function, plain, call);
    }
    arrfree(calls);
}
