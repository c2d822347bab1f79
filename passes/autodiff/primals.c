// sd-prepare: the choices that come before a reverse derivative, as passes that a user can see and replace. Each
// request gets a flattened copy of its primal, whose small loops are then unrolled and whose long ones are cut into
// blocks.
//
// A derivative that arises only within sd-bwd, of a large callee or of a higher order, gets the same steps there.
#include "passes/autodiff/autodiff.h"
#include "passes/registry.h"

enum { UNROLL_BUDGET = 1024 };

static bool can_prepare(Autodiff *autodiff, Function *request) {
    if (!is_request(request) || request->mode != MODE_BWD || function_facts(autodiff, request)->is_differentiated_again)
        return false;
    Function *primal = request->primal;
    bool has_own_body = is_transformable(primal) && !primal->rules[MODE_BWD] && !primal->substitute;
    return has_own_body && (primal->flags & FUNCTION_BWD) && !(primal->flags & FUNCTION_PREPARED);
}

static void flatten_request(Autodiff *autodiff, Function *request) {
    Function *primal = request->primal;
    Function *copy = module_add_function(autodiff->module, format("%s.prepared", primal->name), primal->result);
    copy->flags = FUNCTION_FWD | FUNCTION_BWD | FUNCTION_PREPARED | (primal->flags & FUNCTION_DIFF_RESULT);
    copy->loc = primal->loc;
    set_attribute_text(&copy->attributes, ATTR_NAME, function_source_name(primal));
    FOR_EACH (param, function_params(primal))
        block_add_param(copy->body, param->type, param->name)->flags = param->flags;
    flatten_primal(&(Derivation){autodiff, copy, primal, MODE_BWD, .params = NULL}, function_params(copy));
    request->primal = copy;
}

void pass_flatten_primals(Module *module, const PassOptions *options) {
    if (!(module_features(module) & FEATURE_BWD_REQUESTS))
        return;
    Planning planning = planning_for(options);
    Autodiff autodiff = begin_autodiff(module, &planning, NULL, MODE_BWD);
    for (uint32_t i = 0, count = LEN(module->functions); i < count; i++)
        if (can_prepare(&autodiff, module->functions[i]))
            flatten_request(&autodiff, module->functions[i]);
    end_autodiff(&autodiff);
}

// Arrays with constant indices become values, which the planner can recompute.
static void unroll_primal(Function *function, uint32_t budget) {
    if (unroll_loops(function, budget))
        tidy_function(function);
}

static void scalarize_primal(Function *function) {
    scalarize_function(function);
    simplify_function(function);
    FOR_INSTS_DEEP (inst, function->body)
        inst->flags &= ~(uint32_t)(VALUE_ADJOINT | VALUE_TAPE); // an earlier sweep is now primal code
}

void pass_unroll_primals(Module *module, const PassOptions *options) {
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_PREPARED)
            unroll_primal(function, pass_number(options, "budget", UNROLL_BUDGET));
}

void pass_scalarize_primals(Module *module) {
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_PREPARED)
            scalarize_primal(function);
}

void pass_block_loops(Module *module, const PassOptions *options) {
    Planning planning = planning_for(options);
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_PREPARED)
            block_long_loops(function, &planning);
}

void shape_body(Derivation *d) {
    if (d->mode == MODE_FWD)
        return function_resolve(d->function);
    unroll_primal(d->function, UNROLL_BUDGET);
    scalarize_primal(d->function);
    block_long_loops(d->function, d->autodiff->planning);
}
