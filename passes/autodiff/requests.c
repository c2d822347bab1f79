// sd-fwd and sd-bwd: give each request a body, inner derivatives first.
#include "passes/autodiff/autodiff.h"

enum { MAX_ORDER = 64 };

FunctionFacts *function_facts(Autodiff *autodiff, Function *function) {
    while (LEN(autodiff->facts) <= function->id)
        arrput(autodiff->facts, NEW(FunctionFacts));
    return autodiff->facts[function->id];
}

static void require_derivative(Loc loc, const Function *function, Mode mode) {
    if (has_derivative_in(function, mode))
        return;
    report_error(loc.line ? loc : function->loc, "the %s derivative of '%s' is needed, but it has none",
                 mode == MODE_FWD ? "forward" : "reverse", function_source_name(function));
    report_note(function->loc, "mark it [Differentiable], or give it a [%sDerivative]",
                mode == MODE_FWD ? "Forward" : "Backward");
    stop_if_errors();
}

static void pin_callee(Autodiff *autodiff, Function *function) {
    FunctionFacts *facts = function_facts(autodiff, function);
    if (!facts->is_pinned && is_transformable(function))
        pin_decisions(function, NULL);
    facts->is_pinned = true;
}

Function *derivative_of_call(Derivation *d, Value *call, Mode mode) {
    Function *callee = call->callee;
    if (callee->rules[mode])
        return callee->rules[mode];
    require_derivative(call->loc.line ? call->loc : d->primal->loc, callee, mode);
    if (mode == MODE_BWD && (function_effects(callee) & WORLD_EFFECTS))
        fail(call->loc, "calls nest too deeply in branches and loops to differentiate '%s', which has side effects",
             function_source_name(callee));
    FunctionFacts *facts = function_facts(d->autodiff, callee);
    if (!facts->derivatives[mode]) {
        if (mode == MODE_BWD) // its derivative runs it again
            pin_callee(d->autodiff, callee);
        facts->derivatives[mode] = request_derivative(callee, mode);
        FunctionFacts *derived = function_facts(d->autodiff, facts->derivatives[mode]);
        derived->has_doubtful_seeds = true;
        derived->is_differentiated_again = facts->is_differentiated_again;
        derived->size = 3 * facts->size;
        derived->copy_count = facts->copy_count;
        arrput(d->autodiff->pending, facts->derivatives[mode]);
    }
    return facts->derivatives[mode];
}

static void call_rule(Function *request, Function *rule) {
    Builder b = builder_at_end(request->body, request->loc);
    build_return(&b, build_call(&b, rule, function_params(request)));
}

static void resolve(Autodiff *autodiff, Function *request) {
    FunctionFacts *facts = function_facts(autodiff, request);
    if (facts->is_being_resolved || autodiff->depth == MAX_ORDER)
        fail(request->loc, "the derivative of '%s' needs itself, or derivatives nest deeper than the limit of %d",
             function_source_name(request->primal), MAX_ORDER);
    facts->is_being_resolved = true;
    autodiff->depth++;
    Derivation d = {autodiff, request, request->primal, request->mode, .params = NULL};
    for (int step = 0; step < MAX_ORDER && d.primal->substitute && !d.primal->rules[d.mode]; step++)
        d.primal = d.primal->substitute;
    if (is_request(d.primal) || (d.primal->flags & (FUNCTION_UNPLANNED | FUNCTION_PLANNED)))
        resolve_completely(autodiff, d.primal);
    require_derivative(request->loc, d.primal, d.mode);
    if (d.primal->rules[d.mode]) {
        call_rule(request, d.primal->rules[d.mode]);
    } else {
        prepare_body(&d);
        (d.mode == MODE_FWD ? differentiate_forward : differentiate_reverse)(&d);
    }
    request->primal = NULL;
    request->mode = MODE_FWD;
    request->effects_known = false;
    facts->size = block_size(request->body);
    autodiff->depth--;
    facts->is_being_resolved = false;
}

void resolve_completely(Autodiff *autodiff, Function *request) {
    if (is_request(request))
        resolve(autodiff, request);
    FOR_INSTS_DEEP (inst, request->body)
        if (inst->op == OP_CALL && (inst->flags & (VALUE_TANGENT | VALUE_ADJOINT)) && !is_transformable(inst->callee))
            resolve_completely(autodiff, inst->callee);
    module_forget_effects(autodiff->module);
    if (request->flags & FUNCTION_UNPLANNED)
        plan_function(request, autodiff->planning);
    if (request->flags & FUNCTION_PLANNED)
        tape_function(request);
}

// ---- Which derivatives are differentiated again ----

enum { SEEN_IN_FWD = 1 << MODE_FWD, SEEN_IN_BWD = 1 << MODE_BWD, SEEN_TWICE = 1 << MODE_COUNT };

typedef struct {
    Function *function;
    uint8_t how;
} Visit;

// Pushes what differentiating a function, once in a mode or twice, also differentiates.
static void visit_differentiated(Visit visit, Visit **stack) {
    Function *function = visit.function,
             *rule = visit.how == SEEN_TWICE ? NULL : function->rules[visit.how == SEEN_IN_BWD];
    if (rule)
        return;
    Function *others[] = {function->primal, function->rules[MODE_FWD], function->rules[MODE_BWD]};
    for (size_t i = 0; i < (visit.how == SEEN_TWICE ? COUNT_OF(others) : 1); i++)
        if (others[i])
            arrput(*stack, ((Visit){others[i], SEEN_TWICE}));
    if (function->substitute)
        arrput(*stack, ((Visit){function->substitute, visit.how}));
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_CALL && call_is_differentiable(inst))
            arrput(*stack, ((Visit){inst->callee, visit.how}));
}

static void find_higher_orders(Autodiff *autodiff, Function *kernel, Mode mode) {
    uint8_t *seen = NEW_SCRATCH(uint8_t, LEN(autodiff->module->functions));
    Visit *stack = NULL;
    if (kernel)
        arrput(stack, ((Visit){kernel, (uint8_t)(1 << mode)}));
    FOR_EACH (function, autodiff->module->functions)
        if (is_request(function))
            arrput(stack, ((Visit){function->primal, (uint8_t)(1 << function->mode)}));
    while (LEN(stack)) {
        Visit visit = arrpop(stack);
        if (seen[visit.function->id] & visit.how)
            continue;
        seen[visit.function->id] |= visit.how;
        // For a function that is not a request, this speaks of the derivatives that calls of it will need.
        function_facts(autodiff, visit.function)->is_differentiated_again |=
            is_request(visit.function) || visit.how == SEEN_TWICE;
        visit_differentiated(visit, &stack);
    }
    arrfree(stack);
    scratch_free(seen);
}

// ---- The passes ----

static bool has_forward_derivative(Function *function) {
    Function **pending = NULL;
    bool *seen = NEW_SCRATCH(bool, LEN(function->module->functions)), has_all = true;
    arrput(pending, function);
    FOR_EACH (callee, pending) {
        has_all &= has_derivative_in(callee, MODE_FWD);
        if (callee->rules[MODE_FWD])
            continue;
        FOR_INSTS_DEEP (inst, (callee->substitute ? callee->substitute : callee)->body) {
            if (inst->op == OP_CALL && call_is_differentiable(inst) && !seen[inst->callee->id]) {
                seen[inst->callee->id] = true;
                arrput(pending, inst->callee);
            }
        }
    }
    arrfree(pending);
    scratch_free(seen);
    return has_all;
}

// A kernel that only calls an optional request is left out if that cannot be met.
static void drop_unmet_kernels(Module *module) {
    FOR_EACH (function, module->functions) {
        Function *callee = (function->flags & FUNCTION_ENTRY) && function->body->first->op == OP_CALL
                               ? function->body->first->callee
                               : NULL;
        if (callee && is_request(callee) && has_attribute(callee->attributes, ATTR_OPTIONAL) &&
            !has_forward_derivative(callee->primal))
            function->flags &= ~(uint32_t)FUNCTION_ENTRY;
    }
    module_remove_unused(module);
}

Autodiff begin_autodiff(Module *module, const Planning *planning, Function *kernel, Mode mode) {
    module_number(module);
    Autodiff autodiff = {.module = module, .planning = planning};
    measure_functions(&autodiff);
    find_higher_orders(&autodiff, kernel, mode);
    return autodiff;
}

void end_autodiff(Autodiff *autodiff) {
    FOR_EACH (request, autodiff->pending)
        if (is_request(request))
            resolve(autodiff, request);
    module_forget_effects(autodiff->module);
    module_remove_unused(autodiff->module);
    Function **order = module_call_order(autodiff->module); // a rule may have led back to itself
    arrfree(order);
}

static void resolve_all(Module *module, Mode mode, const PassOptions *options) {
    if (!(module_features(module) & (mode == MODE_FWD ? FEATURE_FWD_REQUESTS : FEATURE_BWD_REQUESTS)))
        return;
    module_number(module);
    if (mode == MODE_FWD)
        drop_unmet_kernels(module);
    Planning planning = planning_for(options);
    Autodiff autodiff = begin_autodiff(module, &planning, NULL, mode);
    FOR_EACH (function, module->functions)
        if (is_request(function) && function->mode == mode)
            arrput(autodiff.pending, function);
    end_autodiff(&autodiff);
}

void pass_forward(Module *module, const PassOptions *options) { resolve_all(module, MODE_FWD, options); }
void pass_reverse(Module *module, const PassOptions *options) { resolve_all(module, MODE_BWD, options); }
