// The adjoint of a call that was not inlined: a call of its rule or its own derivative, as ir/derivative.h describes.
#include "ir/analysis/origins.h"
#include "passes/autodiff/reverse/reverse.h"

static Value *variable_holding(Reverse *r, Type *type, Value *value) {
    Value *variable = build_var(&r->b, type, NULL);
    if (value)
        build_store(&r->b, variable, value);
    return variable;
}

// Whether a test holds for any float in a small value, or NULL if that is too much to ask.
static Value *holds_for_any(Builder *b, Op test, Value *value) {
    enum { MAX_TESTED = 32 };
    Value *any = type_leaf_count(value->type) <= MAX_TESTED ? constant_bool(false) : NULL;
    if (kind_is_float(value->type->kind))
        return test == OP_NE ? build2(b, OP_NE, value, constant_zero(value->type)) : build1(b, test, value);
    for (uint32_t i = 0; any && type_is_aggregate(value->type) && i < type_member_count(value->type); i++)
        any = build2(b, OP_OR, any, holds_for_any(b, test, build_extract(b, value, i)));
    return any;
}

// Drops the NaNs that a rule gives for a result that was not used. Other gradients stay, with their own derivatives.
static Value *unless_unused(Reverse *r, Value *is_used, Value *gradient, Type *primal) {
    Value *is_nan = is_used ? holds_for_any(&r->b, OP_IS_NAN, gradient) : NULL;
    if (!is_used || (!is_nan && !r->is_final))
        return gradient;
    Value *is_kept = is_nan ? build2(&r->b, OP_OR, is_used, build1(&r->b, OP_NOT, is_nan)) : is_used;
    return build3(&r->b, OP_SELECT, is_kept, gradient, adjoint_or_zero(r, NULL, primal));
}

static Value *primal_argument(Reverse *r, Value *call, Value *param) {
    Value *argument = call->operands[param->index];
    if (!is_local_pointer(param))
        return saved(&r->b, argument);
    Builder before = builder_before(call);
    return variable_holding(r, param->type->element,
                            param->flags & VALUE_OUT ? NULL : saved(&r->b, build_load(&before, argument)));
}

static Value *derivative_argument(Reverse *r, Value *argument) {
    Type *type = carried_type(argument);
    if (type_diff_kind(type) == DIFF_POINTER) {
        Value *differential = is_local_pointer(argument) ? NULL : hmget(r->d->pointer_differentials, argument);
        if (!differential && type_is_reference(type))
            fail(r->b.loc,
                 "this call's rule needs the differential of a %s that has none; pass it in a "
                 "DifferentialPtrPair, or write 'no_diff' before the call",
                 type_name(type));
        differential = differential ? saved(&r->b, differential) : adjoint_or_zero(r, NULL, type);
        return is_local_pointer(argument) ? variable_holding(r, differential->type, differential) : differential;
    }
    if (!is_local_pointer(argument))
        return variable_holding(r, type_differential(type), NULL);
    Value *seed = adjoint_or_zero(r, is_active(r, argument) ? take_from_memory(r, argument) : NULL, type);
    return variable_holding(r, seed->type, build1(&r->b, OP_GRADIENT, seed));
}

// ---- Statics that a rule reads ----

static Value **statics_used(Function *function, Value *inst, Effects effects) {
    Access *accesses = effects_of(inst) & effects ? find_accesses_outside(function, inst, effects) : NULL;
    Value **statics = NULL;
    FOR_EACH (access, accesses)
        if (access.spaces == 1U << SPACE_PRIVATE && access.origin.parameter)
            arrput(statics, access.origin.parameter);
    arrfree(accesses);
    return statics;
}

static bool is_among(Value **values, uint32_t count, const Value *value) {
    for (uint32_t i = 0; i < count; i++)
        if (values[i] == value)
            return true;
    return false;
}

static bool is_written_by_primal(Function *function, const Value *variable) {
    bool is_written = false;
    FOR_INSTS_DEEP (inst, function->body) {
        Value **written = is_control(inst) ? NULL : statics_used(function, inst, EFFECT_WRITES_OUTSIDE);
        is_written |= is_among(written, LEN(written), variable);
        arrfree(written);
    }
    return is_written;
}

// A static that a function and its rule both read is an argument in all but name, so the rule must find it as the call
// did. One that the rule writes is the user's own way of keeping state for the sweep.
static void rewind_statics(Reverse *r, Value *call, Value *rule_call) {
    Function *function = r->d->function;
    Value **read = statics_used(function, rule_call, EFFECT_READS_OUTSIDE);
    Value **inputs = read ? statics_used(function, call, EFFECT_READS_OUTSIDE) : NULL;
    Value **written = inputs ? statics_used(function, rule_call, EFFECT_WRITES_OUTSIDE) : NULL;
    FOR_EACH (variable, read) {
        if (is_among(read, variable_index, variable) || !is_among(inputs, LEN(inputs), variable) ||
            is_among(written, LEN(written), variable) || !is_written_by_primal(function, variable))
            continue;
        Builder before_call = builder_before(call), before_rule = {rule_call->block, rule_call, r->b.loc, r->b.flags};
        Value *latest = build_load(&before_rule, variable);
        build_store(&before_rule, variable, saved(&before_rule, build_load(&before_call, variable)));
        build_store(&r->b, variable, latest);
    }
    arrfree(read);
    arrfree(inputs);
    arrfree(written);
}

// ---- The call ----

void reverse_call(Reverse *r, Value *call) {
    Builder *b = &r->b;
    Function *callee = call->callee, *derivative = is_active(r, call) ? derivative_of_call(r->d, call, MODE_BWD) : NULL;
    Value **arguments = NULL, *is_used = NULL;
    Entry *gradients = NULL;
    bool has_other_outputs = false;
    FOR_EACH (param, function_params(callee)) {
        Value *argument = call->operands[param_index];
        bool is_passed = derivative && (param->flags & VALUE_DIFF);
        if (!is_passed && is_local_pointer(param) && is_active(r, argument) &&
            (function_effects(callee) & EFFECT_WRITES_LOCAL))
            take_from_memory(r, argument);
        if (derivative)
            arrput(arguments, primal_argument(r, call, param));
        if (!is_passed)
            continue;
        arrput(arguments, derivative_argument(r, argument));
        has_other_outputs |= is_local_pointer(param);
        if (is_active(r, argument) && !(param->flags & VALUE_OUT))
            arrput(gradients, ((Entry){argument, arrlast(arguments)}));
    }
    if (!derivative)
        return;
    if (LEN(arguments) < LEN(function_params(derivative))) {
        Value *seed = adjoint_or_zero(r, take_adjoint(r, call), call->type);
        arrput(arguments, build1(b, OP_GRADIENT, seed));
        if (!has_other_outputs && !r->placements[call->id].is_sure &&
            !(function_effects(derivative) & EFFECT_READS_OUTSIDE))
            is_used = holds_for_any(b, OP_NE, seed);
    }
    rewind_statics(r, call, build_call(b, derivative, arguments));
    FOR_EACH (gradient, gradients) {
        Value *adjoint = build_load(b, gradient.adjoint);
        if (is_local_pointer(gradient.primal))
            build_store(b, shadow_of(r, gradient.primal), adjoint);
        else
            add_adjoint(r, gradient.primal, unless_unused(r, is_used, adjoint, gradient.primal->type));
    }
    arrfree(arguments);
    arrfree(gradients);
}
