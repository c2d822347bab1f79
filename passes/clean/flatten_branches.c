// Turns a short `if` into `select`s, and takes from any `if` the results that do not need it.
#include "passes/rewrite.h"

enum {
    MAX_FLATTENED_COST = 8,      // of both arms and the selects, in additions
    MAX_FLATTENED_SKIP_COST = 3, // an `if` on `nonzero` is there to save work
    MAX_FLATTENED_LENGTH = 24,   // of an arm, counting what costs nothing
    TOO_COSTLY = 1000,
};

static uint32_t speculation_cost(const Simplifier *s, Value *inst) {
    if (is_control(inst) || !may_speculate(inst))
        return TOO_COSTLY;
    switch (inst->op) {
    case OP_CONSTRUCT:
    case OP_DETACH:
    case OP_DROP:
    case OP_BITCAST: return 0;
    case OP_EXTRACT: return is_constant(inst->operands[1]) ? 0 : TOO_COSTLY;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MULZ:
    case OP_FMA:
    case OP_CLAMP:
    case OP_MIN:
    case OP_MAX:
        // The adjoint of arithmetic that has left its `if` would need a guard against infinities.
        if (type_is_float(inst->type) && may_be_differentiated(s->function))
            return TOO_COSTLY;
        // fall through
    case OP_NEG:
    case OP_ABS:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_NOT:
    case OP_SHL:
    case OP_SHR:
    case OP_CONVERT:
    case OP_SELECT: return type_lane_count(inst->type);
    default: return op_info[inst->op].shape == SHAPE_COMPARE ? type_lane_count(inst->type) : TOO_COSTLY;
    }
}

static uint32_t select_cost(Type *type) { return type_is_scalar(type_lane(type)) ? type_lane_count(type) : TOO_COSTLY; }

static bool is_short(const Simplifier *s, Value *branch) {
    uint32_t limit = branch->operands[0]->op == OP_NONZERO ? MAX_FLATTENED_SKIP_COST : MAX_FLATTENED_COST;
    uint32_t cost = 0;
    FOR_EACH (result, branch->control->results)
        if (!result->replacement && (cost += select_cost(result->type)) > limit)
            return false;
    FOR_REGIONS (arm, branch) {
        uint32_t length = 0;
        for (Value *inst = arm->first; inst != arm->last; inst = inst->next)
            if ((cost += speculation_cost(s, inst)) > limit || ++length > MAX_FLATTENED_LENGTH)
                return false;
    }
    return true;
}

// Replaces the results for which both arms yield something from outside the `if`.
static void select_results(Value *branch) {
    Block **arms = branch->control->regions;
    Builder b = {branch->block, branch, branch->loc, branch->flags};
    FOR_EACH (result, branch->control->results) {
        Value *if_true = value_resolve(*region_yield(arms[0], result->index));
        Value *if_false = value_resolve(*region_yield(arms[1], result->index));
        if (result->replacement || value_block(if_true) == arms[0] || value_block(if_false) == arms[1])
            continue;
        if (if_true == if_false) {
            value_replace(result, if_true);
        } else if (select_cost(result->type) != TOO_COSTLY) {
            Value *operands[] = {branch->operands[0], if_true, if_false};
            Value *choice = build_exact(&b, OP_SELECT, result->type, 3, operands);
            choice->name = result->name;
            value_replace(result, choice);
        }
    }
}

void replace_with_selects(Value *branch) {
    FOR_REGIONS (arm, branch)
        move_contents_before(arm, branch);
    select_results(branch);
    inst_remove(branch);
}

void flatten_branch(Simplifier *simplifier, Value *branch) {
    if (LEN(branch->control->results) && may_rewrite(branch, "select the results of"))
        select_results(branch);
    if (!is_short(simplifier, branch) || !may_rewrite(branch, "flatten"))
        return;
    replace_with_selects(branch);
}
