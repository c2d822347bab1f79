// A training step calls a function for its loss, and then the reverse derivative, which runs the function again. This
// pass pairs such calls. Both then go to a copy of the function with a `kept` parameter for each output, and share the
// variables for those. If the derivative comes first, the plain call goes at once; if not, primal_once.c removes it.
#include "passes/autodiff/autodiff.h"

enum { MAX_CANDIDATES = 64 }; // calls of each kind in one function; this keeps the search linear

static bool is_reverse_call(const Value *inst) {
    return inst->op == OP_CALL && is_request(inst->callee) && inst->callee->mode == MODE_BWD;
}

// Under a substitute, a derivative's primal is another computation.
static bool reaches_substitute(Function *function) {
    Function **reached = NULL;
    bool *is_reached = NEW_SCRATCH(bool, LEN(function->module->functions)), found = false;
    arrput(reached, function);
    FOR_EACH (callee, reached) {
        found |= callee->substitute || is_request(callee);
        FOR_INSTS_DEEP (inst, callee->body) {
            if (inst->op == OP_CALL && !is_reached[inst->callee->id]) {
                is_reached[inst->callee->id] = true;
                arrput(reached, inst->callee);
            }
        }
    }
    arrfree(reached);
    scratch_free(is_reached);
    return found;
}

// Whether one run of it can stand for two.
static bool can_share(Function *primal) {
    if (!is_transformable(primal) || has_custom_rule(primal) || !(primal->flags & FUNCTION_BWD))
        return false;
    FOR_EACH (param, function_params(primal))
        if (is_local_pointer(param) && (param->flags & (VALUE_OUT | VALUE_KEPT)) != VALUE_OUT)
            return false;
    bool has_side_effects = function_effects(primal) & (EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT);
    return !has_side_effects && !gives_pointer_differential(primal) && !reaches_substitute(primal);
}

// ---- Finding pairs ----

// The front end reaches a request through a function that takes Slang's pairs apart. Gives its primal, or NULL.
static Function *primal_behind(Value *call) {
    if (is_reverse_call(call))
        return call->callee->primal;
    if (call->callee->flags & FUNCTION_INLINE)
        FOR_INSTS (inst, call->callee->body)
            if (is_reverse_call(inst))
                return inst->callee->primal;
    return NULL;
}

static bool is_called(Function *caller, const Function *callee) {
    FOR_INSTS_DEEP (inst, caller->body)
        if (inst->op == OP_CALL && inst->callee == callee)
            return true;
    return false;
}

static bool is_listed(Value *call, void *calls) {
    FOR_EACH_OF (listed, (Value **)calls)
        if (listed == call)
            return true;
    return false;
}

// Brings the requests that might be paired into the caller, and makes equal arguments one value.
static bool expose_requests(Function *caller) {
    Value **calls = NULL;
    uint32_t candidates = 0;
    FOR_INSTS_DEEP (inst, caller->body) {
        Function *primal = inst->op == OP_CALL ? primal_behind(inst) : NULL;
        if (primal && candidates++ < MAX_CANDIDATES && is_called(caller, primal) && can_share(primal))
            arrput(calls, inst);
    }
    if (!calls)
        return false;
    inline_calls(caller, is_listed, calls);
    tidy_function(caller);
    arrfree(calls);
    return true;
}

static Value *undetached(Value *value) {
    while (stops_derivative(value))
        value = value->operands[0];
    return value;
}

// Where a reverse call has its operand for a parameter of the primal.
static uint32_t reverse_position(Function *primal, uint32_t index) {
    uint32_t position = index;
    for (uint32_t i = 0; i < index; i++)
        position += (function_params(primal)[i]->flags & VALUE_DIFF) != 0;
    return position;
}

static bool have_same_inputs(Value *plain, Value *reverse) {
    FOR_EACH (param, function_params(plain->callee)) {
        Value *input = reverse->operands[reverse_position(plain->callee, param_index)];
        if (!is_local_pointer(param) && undetached(input) != undetached(plain->operands[param_index]))
            return false;
    }
    return true;
}

static bool may_change_memory(Value *inst) { return effects_of(inst) & (EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT); }

// Tapes are filled early only for a derivative that is sure to follow.
static bool can_pair(Value *plain, Value *reverse) {
    if (plain->op != OP_CALL || plain->callee != reverse->callee->primal || !have_same_inputs(plain, reverse))
        return false;
    if ((plain->flags ^ reverse->flags) & VALUE_PRECISE)
        return false;
    bool reads_changing_memory = function_effects(plain->callee) & EFFECT_READS_OUTSIDE;
    if (reverse->id < plain->id)
        return !reads_changing_memory;
    if (plain->block != reverse->block)
        return false;
    for (Value *between = plain->next; reads_changing_memory && between != reverse; between = between->next)
        if (may_change_memory(between))
            return false;
    return true;
}

static Value *find_partner(Value *reverse) {
    FOR_INSTS_DEEP (inst, reverse->block)
        if (can_pair(inst, reverse))
            return inst;
    return NULL;
}

// ---- Pairing ----

static void keep_output(Function *function, Value *output) {
    Value *kept = block_add_param(function->body, type_pointer(SPACE_LOCAL, output->type), "kept");
    kept->flags = VALUE_OUT | VALUE_KEPT;
    Builder b = builder_before(function->body->last);
    build_store(&b, kept, build1(&b, OP_DROP, output));
}

// Its new parameters are for the `out` parameters in order, and then for the result.
static Function *copy_that_keeps(Function *primal) {
    Function *copy = clone_function(primal, format("%s.keeping", primal->name));
    set_attribute_text(&copy->attributes, ATTR_NAME, function_source_name(primal));
    Value *final = copy->body->last;
    Builder b = builder_before(final);
    FOR_EACH (param, function_params(primal))
        if (is_local_pointer(param))
            keep_output(copy, build_load(&b, function_params(copy)[param_index]));
    if (final->operand_count)
        keep_output(copy, final->operands[0]);
    return copy;
}

// What the derivative's primal half needs is all declared by `start`, so that it can move there.
static void redirect_reverse(Value *reverse, Value *first, Function *keeping, Value **kept, Builder *start) {
    Function *primal = reverse->callee->primal;
    FOR_EACH (param, function_params(primal)) {
        Value **operand = &reverse->operands[reverse_position(primal, param_index)];
        if (is_local_pointer(param))
            *operand = build_var(start, param->type->element, param->name);
        else if (first != reverse)
            *operand = first->operands[param_index];
    }
    uint32_t seed_position = reverse_position(primal, LEN(function_params(primal)));
    Value *seed = seed_position < reverse->operand_count ? reverse->operands[--reverse->operand_count] : NULL;
    FOR_EACH (variable, kept)
        value_add_operand(reverse, variable);
    if (seed)
        value_add_operand(reverse, seed);
    reverse->callee = request_derivative(keeping, MODE_BWD);
}

static void read_kept_outputs(Value *plain, Value **kept) {
    Builder b = builder_before(plain);
    FOR_EACH (param, function_params(plain->callee))
        if (is_local_pointer(param))
            build_store(&b, plain->operands[param_index], build_load(&b, *kept++));
    if (plain->type == T_VOID)
        inst_remove(plain);
    else
        replace_keeping_name(plain, build_load(&b, *kept));
}

static void pair(Value *plain, Value *reverse) {
    Function *keeping = copy_that_keeps(plain->callee);
    Value *first = plain->id < reverse->id ? plain : reverse, **kept = NULL;
    Builder start = builder_before(first);
    FOR_EACH (param, function_params(keeping))
        if (param->flags & VALUE_KEPT)
            arrput(kept, build_var(&start, param->type->element, NULL));
    redirect_reverse(reverse, first, keeping, kept, &start);
    if (first == plain) {
        Value *call = build_exact(&start, OP_CALL, plain->type, plain->operand_count, plain->operands);
        call->callee = keeping;
        call->flags = plain->flags;
        FOR_EACH (variable, kept)
            value_add_operand(call, variable);
    }
    read_kept_outputs(plain, kept);
    arrfree(kept);
}

static void pair_calls_in(Function *caller) {
    Value **reverse_calls = NULL;
    function_number(caller);
    FOR_INSTS_DEEP (inst, caller->body)
        if (is_reverse_call(inst) && LEN(reverse_calls) < MAX_CANDIDATES && can_share(inst->callee->primal))
            arrput(reverse_calls, inst);
    FOR_EACH (reverse, reverse_calls) {
        Value *plain = find_partner(reverse);
        if (plain)
            pair(plain, reverse);
        function_resolve(caller);
    }
    arrfree(reverse_calls);
    module_number(caller->module);
}

void pass_pair_calls(Module *module) {
    if (!(module_features(module) & FEATURE_BWD_REQUESTS))
        return;
    module_number(module);
    for (uint32_t i = 0, count = LEN(module->functions); i < count; i++) {
        Function *caller = module->functions[i];
        if (is_transformable(caller) && !may_be_differentiated(caller) && expose_requests(caller))
            pair_calls_in(caller);
    }
    module_remove_unused(module);
}
