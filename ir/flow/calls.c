// What a call does to derivatives, which depends on whether its callee is differentiable, plain, or has a rule.
#include "ir/flow/frame.h"

// ---- Running a body, once for each use ----

static Outcome remember_outcome(Flow *flow, Use use) {
    flow->depth++;
    Outcome outcome = walk_function(flow, use);
    flow->depth--;
    if (!flow->postponed.function)
        hmput(flow->outcomes, use, outcome);
    return outcome;
}

// A chain of calls may be too long for the stack. So a use that lies too deep is done first, and its callers again.
static Outcome remember_deepest_first(Flow *flow, Use use) {
    Use *waiting = NULL;
    Outcome outcome = {0};
    arrput(waiting, use);
    while (LEN(waiting)) {
        outcome = remember_outcome(flow, arrlast(waiting));
        if (flow->postponed.function)
            arrput(waiting, flow->postponed);
        else
            (void)arrpop(waiting);
        flow->postponed.function = NULL;
    }
    arrfree(waiting);
    return outcome;
}

static Outcome run_body(Flow *flow, Use use) {
    enum { MAX_DEPTH = 64 };
    ptrdiff_t known = hmgeti(flow->outcomes, use);
    if (known >= 0)
        return flow->outcomes[known].value;
    if (flow->depth == MAX_DEPTH && !flow->postponed.function)
        flow->postponed = use;
    if (flow->postponed.function)
        return (Outcome){.memory = use.memory};
    flow->is_reached[use.function->id] = true;
    return flow->depth ? remember_outcome(flow, use) : remember_deepest_first(flow, use);
}

// ---- Inputs and outputs ----

static const Marks *summarise_inputs(Flow *flow, Use use, DiffKind kind) {
    const Marks *summary = NULL;
    FOR_EACH (param, function_params(use.function)) {
        if (!(param->flags & VALUE_DIFF) || (param->flags & VALUE_OUT) || type_diff_kind(carried_type(param)) != kind)
            continue;
        const Marks *argument = marks_member(use.arguments, param_index);
        summary = marks_join(&flow->trees, summary, marks_summary(&flow->trees, argument, DERIVATIVE_MARKS));
    }
    return summary;
}

static const Marks *summarise_outputs(Flow *flow, Outcome outcome, uint32_t wanted) {
    return marks_join(&flow->trees, marks_summary(&flow->trees, outcome.result, wanted),
                      marks_summary(&flow->trees, outcome.arguments, wanted));
}

static void add_to_outputs(Flow *flow, Function *function, Outcome *outcome, const Marks *leaf) {
    InternSet *trees = &flow->trees;
    if (function->flags & FUNCTION_DIFF_RESULT)
        outcome->result = marks_join(trees, outcome->result, marks_spread(trees, function->result, leaf, false));
    FOR_EACH (param, function_params(function)) {
        if (!is_local_pointer(param) || !(param->flags & VALUE_DIFF))
            continue;
        const Marks *added = marks_spread(trees, param->type->element, leaf, false);
        added = marks_join(trees, marks_member(outcome->arguments, param_index), added);
        outcome->arguments = marks_with_member(trees, outcome->arguments, param_index, added);
    }
}

static void add_rule_input(Flow *flow, const Marks **memory, const Marks *leaf) {
    const Marks *inputs = marks_join(&flow->trees, marks_member(*memory, ROOT_RULE_INPUTS), leaf);
    *memory = marks_with_member(&flow->trees, *memory, ROOT_RULE_INPUTS, inputs);
}

// ---- Rules ----

static bool has_derivative_parameter(Function *function, bool by_pointer) {
    FOR_EACH (param, function_params(function))
        if ((param->flags & VALUE_DIFF) && (by_pointer ? is_local_pointer(param) : !(param->flags & VALUE_OUT)))
            return true;
    return false;
}

static Effects rule_effects(Function *function, Mode mode) {
    return function->rules[mode] ? function_effects(function->rules[mode]) : 0;
}

static bool rule_uses_memory(Function *function) {
    Effects effects = rule_effects(function, MODE_FWD) | rule_effects(function, MODE_BWD);
    return effects & (EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE);
}

// Whether its results have derivatives even if its arguments have none, as a load with a rule has.
static bool is_source(Flow *flow, Function *function) {
    if (!flow->rules_are_sources || (!function->rules[MODE_FWD] && !function->rules[MODE_BWD]))
        return false;
    FOR_EACH (param, function_params(function))
        if ((param->flags & VALUE_DIFF) && type_diff_kind(carried_type(param)) == DIFF_POINTER)
            return false;
    if (!has_derivative_parameter(function, false))
        return true;
    if (function->rules[MODE_BWD])
        return rule_effects(function, MODE_BWD) & EFFECT_WRITES_OUTSIDE;
    return rule_effects(function, MODE_FWD) & EFFECT_READS_OUTSIDE;
}

// Whether its arguments' derivatives leave by its rule, as those of a store with a rule do.
static bool is_sink(Function *function) {
    if (!function->rules[MODE_FWD] && !function->rules[MODE_BWD])
        return false;
    bool has_outputs = (function->flags & FUNCTION_DIFF_RESULT) || has_derivative_parameter(function, true);
    return !has_outputs || (function_effects(function) & EFFECT_WRITES_OUTSIDE);
}

static bool is_differentiable_rule(Function *rule) {
    FOR_INSTS_DEEP (inst, rule->body)
        if (inst->op == OP_CALL && (inst->callee->flags & FUNCTION_NO_DERIVATIVE))
            return false;
    return true;
}

// In a derivative of a derivative, the inner mode's rule is code that the outer mode differentiates.
static const Marks *lost_in_inner_rule(Flow *flow, Use use, Mode mode, const Marks *inputs) {
    InternSet *trees = &flow->trees;
    Function *function = use.function, *rule = function->rules[mode];
    if (mode == MODE_FWD && is_source(flow, function) && !is_differentiable_rule(rule))
        return marks_leaf(trees, MARK_LOST, rule_source(flow, function), drop_in_plain_rule(flow, function));
    if (!has_mark(inputs, MARK_LIVE))
        return NULL;
    Use inner = {rule, NULL, use.memory, .setting = IN_DIFFERENTIATED, .mode = use.mode};
    FOR_EACH (param, function_params(rule))
        if ((param->flags & VALUE_DIFF) && !(param->flags & VALUE_OUT))
            inner.arguments = marks_with_member(trees, inner.arguments, param_index,
                                                marks_spread(trees, carried_type(param), inputs, false));
    return summarise_outputs(flow, run_body(flow, inner), MARK_LOST);
}

static const Marks *without_live(Flow *flow, Function *function, const Marks *output, bool is_differentiable) {
    if (is_differentiable || !has_mark(output, MARK_LIVE))
        return marks_change(&flow->trees, output, MARK_LIVE, 0, NULL);
    return marks_change(&flow->trees, output, MARK_LIVE, MARK_LOST, drop_beside_rule(flow, function));
}

// The rule answers for the differentiable arguments and outputs. The body still shows what becomes of the others.
static Outcome follow_rule(Flow *flow, Use use) {
    InternSet *trees = &flow->trees;
    Function *function = use.function;
    const Marks *values = summarise_inputs(flow, use, DIFF_VALUE),
                *pointers = summarise_inputs(flow, use, DIFF_POINTER);
    const Marks *inputs = marks_join(trees, values, pointers);
    if (is_source(flow, function))
        inputs = marks_join(trees, inputs, marks_leaf(trees, MARK_LIVE, rule_source(flow, function), NULL));
    Use body = use;
    body.setting = rule_uses_memory(function) ? IN_MEMORY_RULED : IN_PURE_RULED;
    body.inner_modes = 0;
    Outcome outcome = run_body(flow, body);
    outcome.result = without_live(flow, function, outcome.result, function->flags & FUNCTION_DIFF_RESULT);
    FOR_EACH (param, function_params(function)) {
        const Marks *output = marks_member(outcome.arguments, param_index);
        bool is_only_read = !(function_effects(function) & EFFECT_WRITES_LOCAL);
        if (!is_only_read)
            output = without_live(flow, function, output, param->flags & VALUE_DIFF);
        outcome.arguments = marks_with_member(trees, outcome.arguments, param_index, output);
    }
    add_to_outputs(flow, function, &outcome, inputs);
    if (is_sink(function))
        add_rule_input(flow, &outcome.memory, inputs);
    if (rule_uses_memory(function))
        add_rule_input(flow, &outcome.memory, marks_summary(trees, inputs, MARK_LIVE));
    return outcome;
}

// ---- Other callees ----

// It gives no derivative, and takes none by value. What it leaves alone in a variable keeps its derivative.
static Outcome follow_plain(Flow *flow, Use use, Value *call, Function *caller) {
    InternSet *trees = &flow->trees;
    Function *function = use.function;
    bool is_live = has_mark(use.arguments, MARK_LIVE) || is_source(flow, function);
    const Drop *drop = is_live ? drop_in_call(flow, use, call, caller) : NULL;
    FOR_EACH (param, function_params(function)) {
        const Marks *argument = marks_member(use.arguments, param_index);
        if (!is_local_pointer(param) || has_custom_rule(function))
            argument = marks_change(trees, argument, MARK_LIVE, MARK_LOST, drop);
        use.arguments = marks_with_member(trees, use.arguments, param_index, argument);
    }
    use.setting = IN_PLAIN;
    Outcome outcome = run_body(flow, use);
    outcome.result = marks_change(trees, outcome.result, MARK_LIVE, MARK_LOST, drop);
    if (has_custom_rule(function)) {
        const Marks *values = summarise_inputs(flow, use, DIFF_VALUE);
        add_to_outputs(flow, function, &outcome, marks_join(trees, values, summarise_inputs(flow, use, DIFF_POINTER)));
        if (is_sink(function))
            add_rule_input(flow, &outcome.memory, values);
    }
    if (is_source(flow, function))
        add_to_outputs(flow, function, &outcome, marks_leaf(trees, MARK_LOST, rule_source(flow, function), drop));
    return outcome;
}

// Each output of a derivative may depend on each of its inputs, and on all that the primal's outputs do.
static Outcome follow_request(Flow *flow, Use use, Value *call, Function *caller) {
    InternSet *trees = &flow->trees;
    Function *request = use.function;
    Use primal = {request->primal,  NULL,
                  use.memory,       .setting = use.setting,
                  .mode = use.mode, .inner_modes = (uint16_t)(use.inner_modes | 1 << request->mode)};
    const Marks *reaching = marks_summary(trees, use.arguments, MARK_LIVE);
    Outcome outcome = {0};
    uint32_t *positions = NULL, position = 0;
    FOR_EACH (param, function_params(request->primal)) {
        arrput(positions, position);
        primal.arguments =
            marks_with_member(trees, primal.arguments, param_index, marks_member(use.arguments, position++));
        if (param->flags & VALUE_DIFF)
            reaching =
                marks_join(trees, reaching, marks_summary(trees, marks_member(use.arguments, position++), MARK_LOST));
    }
    reaching = marks_join(trees, reaching, marks_summary(trees, marks_member(use.arguments, position), MARK_LOST));
    if (flow->collects_requests)
        arrput(flow->requests, ((Use){request, primal.arguments, primal.memory, .mode = (uint16_t)request->mode}));
    Outcome inner = follow_call(flow, primal, call, caller);
    FOR_EACH (place, positions)
        outcome.arguments =
            marks_with_member(trees, outcome.arguments, place, marks_member(inner.arguments, place_index));
    arrfree(positions);
    outcome.result = request->mode == MODE_FWD ? inner.result : NULL;
    outcome.memory = inner.memory;
    add_to_outputs(flow, request, &outcome,
                   marks_join(trees, reaching, summarise_outputs(flow, inner, DERIVATIVE_MARKS)));
    return outcome;
}

static bool has_rule_for(Function *function, Mode mode) {
    // A pointer's differential flows forward in both modes.
    return function->rules[mode] || (function->rules[MODE_FWD] && gives_pointer_differential(function));
}

static Outcome follow_differentiated(Flow *flow, Use use, Value *call, Function *caller) {
    enum { MAX_SUBSTITUTES = 64 };
    for (int step = 0; step < MAX_SUBSTITUTES && use.function->substitute && !use.function->rules[use.mode]; step++)
        use.function = use.function->substitute;
    Function *function = use.function;
    Outcome outcome;
    if (has_rule_for(function, use.mode))
        outcome = follow_rule(flow, use);
    else if (has_derivative_in(function, use.mode))
        outcome = run_body(flow, use);
    else
        outcome = follow_plain(flow, use, call, caller);
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        if (!(use.inner_modes >> mode & 1) || !function->rules[mode])
            continue;
        const Marks *inputs = marks_summary(&flow->trees, summarise_inputs(flow, use, DIFF_VALUE), MARK_LIVE);
        add_to_outputs(flow, function, &outcome, lost_in_inner_rule(flow, use, mode, inputs));
    }
    return outcome;
}

Outcome follow_call(Flow *flow, Use use, Value *call, Function *caller) {
    if (is_request(use.function))
        return follow_request(flow, use, call, caller);
    if (is_ruled(use.setting))
        return run_body(flow, use);
    if (use.setting == IN_PLAIN || (call && (call->flags & VALUE_PLAIN)))
        return follow_plain(flow, use, call, caller);
    return follow_differentiated(flow, use, call, caller);
}

// ---- At the call ----

static const Marks *placed_at_call(Frame *f, Value *call, const Marks *marks) {
    if (!has_mark(marks, MARK_LOST) || !call->loc.line || call->callee->loc.line || marks->drop->loc.line)
        return marks;
    return marks_change(f->trees, marks, MARK_LOST, MARK_LOST, drop_seen_from(f->flow, call, marks->drop));
}

const Marks *walk_call(Frame *f, Value *call) {
    bool is_detached = call->flags & VALUE_NO_DIFF;
    Use use = {call->callee,        NULL,
               f->state.memory,     .setting = f->use.setting,
               .mode = f->use.mode, .inner_modes = f->use.inner_modes};
    const Marks **arguments = NEW_SCRATCH(const Marks *, call->operand_count + 1);
    FOR_EACH (param, function_params(call->callee)) {
        Value *argument = call->operands[param_index];
        if (param_index < MAX_KNOWN_ARGUMENTS)
            use.known_arguments[param_index] = describe_known(f, argument);
        if (!is_local_pointer(argument))
            arguments[param_index] = marks_of(f, argument);
        else if (!(param->flags & VALUE_OUT))
            arguments[param_index] = read_memory(f, call, argument, argument->type->element);
    }
    use.arguments = marks_of_members(f->trees, call->operand_count, arguments);
    scratch_free((void *)arguments);
    Outcome outcome;
    if (is_detached) { // its body is followed only for where its pointers lead
        use.arguments = marks_change(f->trees, use.arguments, DERIVATIVE_MARKS, 0, NULL);
        use.setting = IN_MEMORY_RULED;
        outcome = follow_call(f->flow, use, call, f->use.function);
        outcome.result = marks_change(f->trees, outcome.result, DERIVATIVE_MARKS, 0, NULL);
        outcome.arguments = marks_change(f->trees, outcome.arguments, DERIVATIVE_MARKS, 0, NULL);
    } else {
        outcome = follow_call(f->flow, use, call, f->use.function);
    }
    f->state.memory = placed_at_call(f, call, outcome.memory);
    if (function_effects(call->callee) & EFFECT_WRITES_LOCAL)
        for (uint32_t i = 0; i < call->operand_count; i++)
            if (is_local_pointer(call->operands[i]))
                write_memory(f, call, call->operands[i], placed_at_call(f, call, marks_member(outcome.arguments, i)),
                             true);
    return placed_at_call(f, call, outcome.result);
}
