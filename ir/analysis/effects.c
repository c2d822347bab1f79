// What instructions and functions read, write and depend on.
#include "ir/derivative.h"

static const Effects LOCAL_EFFECTS = EFFECT_READS_LOCAL | EFFECT_WRITES_LOCAL;
static const Effects UNKNOWN_EFFECTS = EFFECT_READS_CONSTANT | EFFECT_READS_LOCAL | EFFECT_WRITES_LOCAL |
                                       EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT;

static Effects call_effects(Value *call) {
    Effects effects = function_effects(call->callee);
    if (!call_is_differentiable(call))
        return effects & ~(Effects)EFFECT_CUSTOM_RULE;
    return has_custom_rule(call->callee) ? effects | EFFECT_CUSTOM_RULE : effects;
}

static Effects own_effects(Value *inst) {
    switch (inst->op) {
    case OP_LOAD:
    case OP_GATHER:
        switch (inst->operands[0]->type->space) {
        case SPACE_LOCAL: return EFFECT_READS_LOCAL;
        case SPACE_UNIFORM:
        case SPACE_READONLY: return EFFECT_READS_CONSTANT;
        default: return EFFECT_READS_OUTSIDE;
        }
    case OP_STORE:
    case OP_SCATTER: return inst->operands[0]->type->space == SPACE_LOCAL ? EFFECT_WRITES_LOCAL : EFFECT_WRITES_OUTSIDE;
    case OP_CALL: return call_effects(inst);
    case OP_BREAK: return EFFECT_EXITS;
    case OP_RETURN: return inst->block && inst->block->owner ? EFFECT_EXITS : 0;
    case OP_TARGET_CODE: return UNKNOWN_EFFECTS;
    default: return op_info[inst->op].effects;
    }
}

Effects effects_of(Value *inst) {
    Effects effects = own_effects(inst);
    FOR_REGIONS (region, inst)
        FOR_INSTS_DEEP (inner, region)
            effects |= own_effects(inner);
    return effects;
}

static bool touches_parameter(Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (inst->operands[i]->type->kind == TYPE_POINTER && pointer_root(inst->operands[i])->op == OP_PARAM)
            return true;
    return false;
}

// All of its callees are known by now.
static void summarise(Function *function) {
    Effects effects = is_request(function) ? UNKNOWN_EFFECTS | EFFECT_CUSTOM_RULE : 0;
    FOR_INSTS_DEEP (inst, function->body) {
        Effects own = own_effects(inst);
        effects |= (own & LOCAL_EFFECTS) && !touches_parameter(inst) ? own & ~LOCAL_EFFECTS : own;
    }
    function->effects = effects & ~(Effects)EFFECT_EXITS;
}

Effects function_effects(Function *function) {
    if (function->effects_known)
        return function->effects;
    // Depth first with a stack of its own, since chains of calls may be very long.
    Function **stack = NULL;
    arrput(stack, function);
    while (LEN(stack)) {
        Function *top = arrlast(stack);
        if (top->effects_known) {
            summarise(arrpop(stack));
            continue;
        }
        top->effects_known = true;
        top->effects = UNKNOWN_EFFECTS;
        FOR_INSTS_DEEP (inst, top->body)
            if (inst->op == OP_CALL && !inst->callee->effects_known)
                arrput(stack, inst->callee);
    }
    arrfree(stack);
    return function->effects;
}

void module_forget_effects(Module *module) {
    FOR_EACH (function, module->functions)
        function->effects_known = false;
}

bool may_speculate(Value *inst) {
    switch (inst->op) {
    case OP_DIV:
    case OP_REM: {
        Value *divisor = value_resolve(inst->operands[1]);
        return type_is_float(inst->type) ||
               (is_constant(divisor) && type_is_scalar(divisor->type) && divisor->bits && divisor->bits != UINT64_MAX);
    }
    case OP_EXTRACT:
    case OP_INSERT: {
        Value *index = value_resolve(inst->operands[1]);
        return is_constant(index) && index->bits < type_member_count(inst->operands[0]->type);
    }
    case OP_LOAD:
        return value_resolve(inst->operands[0])->op == OP_GLOBAL && inst->operands[0]->type->space == SPACE_UNIFORM;
    case OP_VAR:
    case OP_CALL:
    case OP_SAVED: return false;
    default: return !is_control(inst) && !is_terminator(inst) && !own_effects(inst);
    }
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
