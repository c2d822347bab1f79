#include "ir/derivative.h"

const char *mode_name(Mode mode) { return mode == MODE_FWD ? "fwd" : "bwd"; }

Type *carried_type(Value *param) { return type_is_local_pointer(param->type) ? param->type->element : param->type; }

bool has_custom_rule(const Function *function) {
    return function->rules[MODE_FWD] || function->rules[MODE_BWD] || function->substitute;
}

// A rule calls what was written through adaptors, which have no location if its function is the core library's.
bool is_users_rule(Function *rule) {
    if (!rule || rule->loc.line)
        return rule != NULL;
    FOR_INSTS_DEEP (inst, rule->body)
        if (inst->op == OP_CALL && is_users_rule(inst->callee))
            return true;
    return false;
}

bool calls_users_substitute(const Value *inst) {
    return inst->op == OP_CALL && call_is_differentiable(inst) && is_users_rule(inst->callee->substitute);
}

bool has_derivative_in(const Function *function, Mode mode) {
    return function->rules[mode] || function->substitute ||
           (function->flags & (mode == MODE_FWD ? FUNCTION_FWD : FUNCTION_BWD));
}

bool gives_pointer_differential(const Function *function) {
    bool gives = (function->flags & FUNCTION_DIFF_RESULT) && type_diff_kind(function->result) == DIFF_POINTER;
    FOR_EACH (param, function_params(function))
        gives |= (param->flags & VALUE_DIFF) && is_local_pointer(param) &&
                 type_diff_kind(param->type->element) == DIFF_POINTER;
    return gives;
}

bool call_is_differentiable(const Value *call) {
    const Function *callee = call->callee;
    return !(call->flags & (VALUE_NO_DIFF | VALUE_PLAIN)) &&
           ((callee->flags & (FUNCTION_FWD | FUNCTION_BWD | FUNCTION_NO_DERIVATIVE)) || has_custom_rule(callee));
}

static void add_param(Block *signature, Type *type, const char *name, bool differentiable, bool out) {
    Value *param = block_add_param(signature, type, name);
    if (differentiable && type_diff_kind(carried_type(param)))
        param->flags |= VALUE_DIFF;
    if (out)
        param->flags |= VALUE_OUT;
}

static void derive_params(Block *signature, Function *primal, Mode mode) {
    FOR_EACH (param, function_params(primal)) {
        add_param(signature, param->type, param->name, param->flags & VALUE_DIFF, param->flags & VALUE_OUT);
        arrlast(signature->params)->flags |= param->flags & VALUE_KEPT;
        if (!(param->flags & VALUE_DIFF))
            continue;
        Type *differential = type_differential(carried_type(param));
        bool by_pointer = type_is_local_pointer(param->type);
        bool as_forward = mode == MODE_FWD || type_diff_kind(carried_type(param)) == DIFF_POINTER;
        add_param(signature, by_pointer || !as_forward ? type_pointer(SPACE_LOCAL, differential) : differential,
                  param->name ? format("d_%s", param->name) : NULL, true,
                  as_forward ? param->flags & VALUE_OUT : !by_pointer);
    }
    if (!(primal->flags & FUNCTION_DIFF_RESULT))
        return;
    Type *differential = type_differential(primal->result);
    if (mode == MODE_FWD)
        add_param(signature, type_pointer(SPACE_LOCAL, differential), "d_result", true, true);
    else if (type_diff_kind(primal->result) == DIFF_VALUE)
        add_param(signature, differential, "seed", true, false);
}

static Type *derived_result(Function *primal, Mode mode) { return mode == MODE_FWD ? primal->result : T_VOID; }

Function *declare_derivative(Function *primal, Mode mode, const char *name) {
    Function *derived = module_add_function(primal->module, name, derived_result(primal, mode));
    derived->loc = primal->loc;
    derived->flags = FUNCTION_FWD | FUNCTION_BWD | (mode == MODE_FWD ? primal->flags & FUNCTION_DIFF_RESULT : 0);
    derive_params(derived->body, primal, mode);
    return derived;
}

Function *request_derivative(Function *primal, Mode mode) {
    Function *request = declare_derivative(primal, mode, format("%s.%s", primal->name, mode_name(mode)));
    request->primal = primal;
    request->mode = mode;
    return request;
}

bool has_derivative_signature(Function *function, Function *primal, Mode mode) {
    Block expected = {0};
    derive_params(&expected, primal, mode);
    bool same =
        function->result == derived_result(primal, mode) && LEN(expected.params) == LEN(function_params(function));
    for (uint32_t i = 0; same && i < LEN(expected.params); i++)
        same = expected.params[i]->type == function_params(function)[i]->type;
    arrfree(expected.params);
    return same;
}
