// Makes each instruction that must be precise say so itself, and hides those from the compilers that cannot be told.
#include "passes/legalize/steps.h"

static void flag_function(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_CALL || op_has(inst->op, TRAIT_ROUNDS))
            inst->flags |= VALUE_PRECISE;
}

// A callee becomes precise for all its callers, which costs them speed at most.
void flag_precise_callees(Legalizer *l) {
    bool all_are_precise = has_attribute(l->module->attributes, ATTR_PRECISE);
    l->has_precise |= all_are_precise;
    if (!l->has_precise)
        return;
    Function **order = module_call_order(l->module);
    bool *is_wanted = NEW_SCRATCH(bool, LEN(l->module->functions));
    for (uint32_t i = LEN(order); i-- > 0;) {
        if (all_are_precise || is_wanted[order[i]->id])
            flag_function(order[i]);
        FOR_INSTS_DEEP (inst, order[i]->body)
            if (inst->op == OP_CALL && (inst->flags & VALUE_PRECISE))
                is_wanted[inst->callee->id] = true;
    }
    scratch_free(is_wanted);
    arrfree(order);
}

// ---- WGSL and Metal ----

// A dispatch that runs has at least one group, which no compiler of these languages knows.
static Value *build_unknown_zero(Function *function) {
    Builder b = builder_before(function->body->first);
    Value *groups = build_exact(&b, OP_GROUP_COUNT, type_vector(T_U32, 3), 0, NULL);
    Value *zero = build_convert(&b, T_U32, build2(&b, OP_EQ, build_extract(&b, groups, 0), constant_zero(T_U32)));
    zero->name = intern("unknownZero");
    return zero;
}

typedef struct {
    Function *function;
    Value *zero;
    struct {
        Value *key;
    } * hidden;
} Hider;

// The same number, by a way that no arithmetic can be fused or reordered across.
static Value *hide(Hider *hider, Builder *b, Value *value) {
    if (!type_is_float(value->type) || hmgeti(hider->hidden, value) >= 0)
        return value;
    if (!hider->zero)
        hider->zero = build_unknown_zero(hider->function);
    Type *floats = with_lanes(value->type, T_F32), *words = with_lanes(value->type, T_U32);
    Value *bits = build_bitcast(b, words, build_convert(b, floats, value));
    bits = build2(b, OP_XOR, bits, build_splat(b, words, hider->zero));
    Value *hidden = build_convert(b, value->type, build_bitcast(b, floats, bits));
    hmputs(hider->hidden, (__typeof__(*hider->hidden)){hidden});
    return hidden;
}

static Value *hide_instruction(void *data, Builder *b, Value *inst) {
    if (!is_precise(inst))
        return NULL;
    b->flags = 0;
    Value *operands[3];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = hide(data, b, inst->operands[i]);
    return hide(data, b, build_exact(b, inst->op, inst->type, inst->operand_count, operands));
}

void hide_precise_values(Legalizer *l) {
    if (!l->has_precise || !(l->target == TARGET_WGSL || l->target == TARGET_METAL))
        return;
    FOR_EACH (function, l->module->functions) {
        Hider hider = {.function = function};
        rewrite_function(function, hide_instruction, &hider);
        hmfree(hider.hidden);
    }
}
