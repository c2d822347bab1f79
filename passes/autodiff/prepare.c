// Brings a request's primal into the form that is differentiated: one body, in SSA values, with few calls.
#include "passes/autodiff/autodiff.h"
#include "passes/host/host.h"

enum {
    SMALL_SIZE = 120,        // a callee of this many instructions is always inlined
    MAX_COPIED_SIZE = 20000, // and so is one whose copies together stay under this
    MAX_BODY_SIZE = 2000000,
};

static bool is_cheap_to_copy(const FunctionFacts *facts) {
    return facts->size <= SMALL_SIZE || facts->copy_count <= 1 || facts->size * facts->copy_count <= MAX_COPIED_SIZE;
}

// A function with one call is still copied many times if its caller is, or if many requests lead to it.
static void count_copies_in_requests(Autodiff *autodiff, Function **order) {
    uint64_t *copies = NEW_SCRATCH(uint64_t, LEN(order)), *requests = NEW_SCRATCH(uint64_t, LEN(order));
    FOR_EACH (function, order)
        if (is_request(function) && function->mode == MODE_BWD)
            requests[function->primal->id]++;
    for (uint32_t i = LEN(order); i--;) {
        uint32_t id = order[i]->id;
        FunctionFacts *facts = function_facts(autodiff, order[i]);
        facts->copy_count = (uint32_t)MIN(MAX(facts->copy_count, copies[id]), UINT32_MAX);
        uint64_t own = requests[id] + (is_cheap_to_copy(facts) ? MIN(copies[id], UINT32_MAX) : copies[id] > 0);
        if (own)
            FOR_INSTS_DEEP (inst, order[i]->body)
                if (inst->op == OP_CALL)
                    copies[inst->callee->id] += own;
    }
    scratch_free(copies);
    scratch_free(requests);
}

void measure_functions(Autodiff *autodiff) {
    Function **order = module_call_order(autodiff->module);
    FOR_EACH (function, order) {
        uint64_t size = 0;
        FOR_INSTS_DEEP (inst, function->body) {
            FunctionFacts *callee = inst->op == OP_CALL ? function_facts(autodiff, inst->callee) : NULL;
            size += callee ? callee->size + 1 : 1;
            if (callee)
                callee->copy_count++;
        }
        function_facts(autodiff, function)->size = MIN(size, UINT32_MAX);
    }
    count_copies_in_requests(autodiff, order);
    arrfree(order);
}

// Whether a call's derivative may run the callee a second time, in a function of its own.
static bool can_run_twice(Function *callee) {
    FOR_EACH (param, function_params(callee))
        if ((param->flags & VALUE_DIFF) && type_diff_kind(carried_type(param)) == DIFF_POINTER)
            return false;
    return type_diff_kind(callee->result) != DIFF_POINTER && !(function_effects(callee) & WORLD_EFFECTS);
}

typedef struct {
    Derivation *d;
    uint64_t size;
    bool is_again;
} Flattening;

// Only the body of a plain function shows which parts of a variable keep their derivatives.
static bool writes_part_of_derivative(Value *call) {
    if (call_is_differentiable(call) || (call->flags & VALUE_NO_DIFF))
        return false;
    FOR_EACH (param, function_params(call->callee))
        if (is_local_pointer(param) && type_diff_kind(param->type->element))
            return function_effects(call->callee) & EFFECT_WRITES_LOCAL;
    return false;
}

static bool is_worth_copying(Flattening *f, Value *call) {
    Function *callee = call->callee;
    const FunctionFacts *facts = function_facts(f->d->autodiff, callee);
    bool is_small = facts->size <= SMALL_SIZE || !callee->loc.line || (callee->flags & FUNCTION_INLINE);
    is_small |= writes_part_of_derivative(call) || f->d->is_kernel;
    if (facts->stays_a_call || (!is_small && f->d->mode == MODE_FWD))
        return false;

    uint32_t depth = 0; // each level of a branch hands on all that the levels within it keep for the sweep
    for (Block *block = call->block; block->owner; block = block_parent(block))
        depth++;
    if (!is_small && (!is_cheap_to_copy(facts) || depth > COMFORTABLE_DEPTH) && can_run_twice(callee))
        return false;
    f->size += block_size(callee->body);
    if (f->size > MAX_BODY_SIZE)
        fail(call->loc, "differentiating '%s' needs its calls inlined, past the limit of %d instructions",
             f->d->primal->name, MAX_BODY_SIZE);
    return true;
}

// The rules of a DiffTensorView do for `bwd_diff` what shadows do for a whole kernel.
static bool is_tensor_access(Function *callee) {
    if (callee->loc.line || !has_custom_rule(callee) || !function_params(callee))
        return false;
    Type *self = carried_type(function_params(callee)[0]);
    return self->kind == TYPE_STRUCT && self->fields && type_is_tensor_view(self->fields[0].type);
}

// Such a function of the core library has fast rules that take the bytes it reads as constants, and a substitute that
// shows the reads.
static bool has_rules_for_constant_bytes(const Function *callee) {
    return !callee->loc.line && callee->substitute && callee->rules[MODE_BWD];
}

static bool wants_substitute(const Derivation *d, const Function *callee) {
    return has_rules_for_constant_bytes(callee) ? d->varies_bytes : callee->substitute && !callee->rules[d->mode];
}

static void call_substitute(const Derivation *d, Value *call) {
    if (d->keeps_sums && calls_users_substitute(call))
        fail(call->loc, "--with-sums would make the sums with the substitute of '%s', which the kernel does not call",
             function_source_name(call->callee));
    call->callee = call->callee->substitute;
}

static bool wants_inlining(Value *call, void *data) {
    Flattening *f = data;
    Function *callee = call->callee;
    if (f->d->is_kernel && is_tensor_access(callee))
        return true;
    if (call_is_differentiable(call) && wants_substitute(f->d, callee)) {
        call_substitute(f->d, call);
        f->is_again = true;
        return false;
    }
    bool is_opaque = callee->rules[f->d->mode] || !has_derivative_in(callee, f->d->mode);
    if (f->d->is_kernel) // in which only a rule hides a body
        is_opaque &= has_custom_rule(callee);
    return !(call_is_differentiable(call) && is_opaque) && is_worth_copying(f, call);
}

void flatten_calls(Derivation *d) {
    enum { MAX_ROUNDS = 100 };
    Flattening f = {d, 0, true};
    for (int round = 0; f.is_again; round++) {
        if (round == MAX_ROUNDS)
            fail(d->primal->loc, "the substitutes or derivatives that '%s' uses go round in a circle", d->primal->name);
        f.is_again = false;
        inline_calls(d->function, wants_inlining, &f);
        FOR_INSTS_DEEP (inst, d->function->body) {
            if (inst->op == OP_CALL && !is_transformable(inst->callee) && call_is_differentiable(inst)) {
                resolve_completely(d->autodiff, inst->callee);
                f.is_again = true;
            }
        }
    }
}

// A `detach` of a type with no derivative would only hide its members from the clean-up.
static void check_flattened(Derivation *d) {
    Value **idle = NULL;
    FOR_INSTS_DEEP (inst, d->function->body) {
        if (inst->op == OP_DETACH && !type_diff_kind(inst->type))
            arrput(idle, inst);
        if (inst->op == OP_CALL && is_transformable(inst->callee) && writes_part_of_derivative(inst))
            fail(inst->loc, "calls nest too deeply in branches and loops to differentiate '%s'",
                 function_source_name(d->primal));
    }
    FOR_EACH (inst, idle)
        value_replace(inst, inst->operands[0]);
    if (idle)
        function_resolve(d->function);
    arrfree(idle);
}

static bool wants_primal_inlined(Value *call, void *data) {
    Flattening *f = data;
    if (call->flags & VALUE_ADJOINT)
        return false;
    if (call_is_differentiable(call) && call->callee->substitute && !has_rules_for_constant_bytes(call->callee))
        call_substitute(f->d, call);
    if (has_custom_rule(call->callee))
        call->flags |= VALUE_PLAIN;
    return is_transformable(call->callee) && is_worth_copying(f, call);
}

void inline_primal_calls(Derivation *d) {
    d->function->flags &= ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD);
    inline_calls(d->function, wants_primal_inlined, &(Flattening){.d = d});
    d->function->flags |= FUNCTION_FWD | FUNCTION_BWD;
}

static bool is_first_call(Value *call, void *first) { return call == first; }

// What is passed for output is worked on in a variable, so that it can become SSA values.
static void copy_primal(Derivation *d, Value **own_params) {
    Builder b = builder_at_end(d->function->body, d->primal->loc);
    Value **arguments = NULL;
    FOR_EACH (own, own_params) {
        Value *argument = own;
        if (is_local_pointer(own) && !type_contains(own->type->element, TYPE_ARRAY)) {
            argument = build_var(&b, own->type->element, own->name);
            if (!(own->flags & VALUE_OUT))
                build_store(&b, argument, build_load(&b, own));
        }
        arrput(arguments, argument);
    }
    Value *result = build_call(&b, d->primal, arguments);
    FOR_EACH (own, own_params)
        if (arguments[own_index] != own)
            build_store(&b, own, build_load(&b, arguments[own_index]));
    build_return(&b, result);
    // Whatever its size and its rules for the other mode, this one call is inlined.
    inline_calls(d->function, is_first_call, result);
    arrfree(arguments);
}

void flatten_primal(Derivation *d, Value **own_params) {
    copy_primal(d, own_params);
    flatten_calls(d);
    check_flattened(d);
    tidy_function(d->function);
}

// Gives the request's parameters that stand for the primal's, and pairs them with their derivatives.
static Value **pair_parameters(Derivation *d) {
    Value **params = function_params(d->function), **own_params = NULL;
    uint32_t next = 0;
    FOR_EACH (param, function_params(d->primal)) {
        arrput(own_params, params[next++]);
        if (param->flags & VALUE_DIFF)
            arrput(d->params, ((ParamPair){arrlast(own_params), params[next++]}));
    }
    d->result_derivative = next < LEN(params) ? params[next] : NULL;
    return own_params;
}

// Its loops are as the passes of sd-prepare, or the user's own, have left them.
static void copy_prepared(Derivation *d, Value **own_params) {
    Cloner cloner = cloner_new();
    Builder b = builder_at_end(d->function->body, NO_LOC);
    FOR_EACH (param, function_params(d->primal))
        cloner_map(&cloner, param, own_params[param_index]);
    FOR_INSTS (inst, d->primal->body)
        clone_inst(&cloner, &b, inst);
    FOR_INSTS_DEEP (inst, d->function->body)
        inst->flags &= ~(uint32_t)(VALUE_ADJOINT | VALUE_TAPE); // an earlier sweep is now primal code
    scalarize_function(d->function);
    function_resolve(d->function);
}

void prepare_body(Derivation *d) {
    Value **own_params = pair_parameters(d);
    if (d->mode == MODE_BWD && (d->primal->flags & FUNCTION_PREPARED)) {
        copy_prepared(d, own_params);
    } else {
        flatten_primal(d, own_params);
        shape_body(d);
    }
    arrfree(own_params);
    if (d->mode == MODE_BWD)
        outline_deep_loops(d);
}
