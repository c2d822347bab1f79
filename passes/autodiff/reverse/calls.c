// The adjoint of a call that was not inlined: a call of its rule or its own derivative, as ir/derivative.h describes.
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
    build_call(b, derivative, arguments);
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
