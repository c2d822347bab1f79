// The questions that the flow analysis answers.
#include "ir/analysis/origins.h"
#include "ir/flow/frame.h"

static Flow begin_flow(Module *module) {
    module_number(module);
    module_forget_effects(module);
    Flow flow = {.rules_are_sources = true, .is_reached = NEW_ARRAY(bool, LEN(module->functions))};
    for (int i = 0; i < FIRST_NAMED_ROOT; i++)
        arrput(flow.roots, ((Root){"", SPACE_DEVICE, .has_initial = true}));
    return flow;
}

static void end_flow(Flow *flow, Module *module) {
    arrfree(flow->roots);
    arrfree(flow->requests);
    hmfree(flow->roots_by_path);
    hmfree(flow->outcomes);
    hmfree(flow->varied_samples);
    hmfree(flow->explanations);
    module_forget_effects(module);
}

// Gives each differentiable parameter a derivative. Without `names_sources`, many functions' uses of a callee are one.
static Use differentiated_use(Flow *flow, Function *function, Mode mode, bool names_sources) {
    InternSet *trees = &flow->trees;
    const Marks **arguments = NEW_ARRAY(const Marks *, LEN(function_params(function)));
    FOR_EACH (param, function_params(function)) {
        if (param->flags & VALUE_OUT)
            continue;
        arguments[param_index] = describe_input(flow, carried_type(param), param->name ? param->name : "");
        if (!(param->flags & VALUE_DIFF))
            continue;
        const Marks *live =
            marks_leaf(trees, MARK_LIVE, names_sources ? parameter_source(flow, function, param) : NULL, NULL);
        arguments[param_index] =
            marks_join(trees, arguments[param_index], marks_spread(trees, carried_type(param), live, false));
    }
    return (Use){function, marks_of_members(trees, LEN(function_params(function)), arguments), .mode = (uint16_t)mode};
}

// The parts of a value that have a place in its differential.
static const Marks *differentiable_part(Flow *flow, Type *type, const Marks *marks) {
    if (!has_mark(marks, DERIVATIVE_MARKS) || type_is_scalar(type) || is_opaque_pointer(type))
        return marks;
    const Marks **members = NEW_ARRAY(const Marks *, marks->count);
    for (uint32_t i = 0; i < marks->count; i++)
        if (type->kind != TYPE_STRUCT || type->fields[i].differential >= 0)
            members[i] = differentiable_part(flow, type_member(type, i), marks->members[i]);
    return marks_of_members(&flow->trees, marks->count, members);
}

// What a derivative of the function gives: a member for each pointer parameter, the result, and its rules' inputs.
static const Marks *outputs_of(Flow *flow, Function *function, Outcome outcome, bool with_plain_parameters) {
    const Marks **outputs = NULL;
    FOR_EACH (param, function_params(function)) {
        const Marks *output = marks_member(outcome.arguments, param_index);
        if (param->flags & VALUE_DIFF)
            arrput(outputs, differentiable_part(flow, carried_type(param), output));
        else if (with_plain_parameters)
            arrput(outputs, output);
    }
    if (function->flags & FUNCTION_DIFF_RESULT)
        arrput(outputs, differentiable_part(flow, function->result, outcome.result));
    arrput(outputs, marks_member(outcome.memory, ROOT_RULE_INPUTS));
    const Marks *all = marks_of_members(&flow->trees, LEN(outputs), outputs);
    arrfree(outputs);
    return all;
}

// ---- What requests are given ----

static bool may_be_given_aliases(Module *module) {
    FOR_EACH (global, module->globals)
        if (global->address->type->space == SPACE_PRIVATE && holds_resources(global->address->type->element))
            return true;
    FOR_EACH (function, module->functions)
        FOR_EACH (param, is_request(function) ? function_params(function) : NULL)
            if (holds_resources(carried_type(param)))
                return true;
    return false;
}

// A handle in an argument or a static may lead where another does. Running the kernels shows where.
static void collect_requests(Flow *flow, Module *module) {
    flow->collects_requests = true;
    FOR_EACH (kernel, module->functions) {
        if (!(kernel->flags & FUNCTION_ENTRY) || is_request(kernel))
            continue;
        Use use = differentiated_use(flow, kernel, MODE_BWD, false);
        use.arguments = marks_change(&flow->trees, use.arguments, DERIVATIVE_MARKS, 0, NULL);
        use.setting = IN_MEMORY_RULED;
        follow_call(flow, use, NULL, NULL);
    }
    flow->collects_requests = false;
    hmfree(flow->outcomes);
    memset(flow->is_reached, 0, LEN(module->functions));
}

// ---- The checks ----

// `given` is one of the calls of the request, or is empty.
static const Marks *check_use(Flow *flow, Function *request, Use given) {
    Function *primal = request->primal;
    Use use = differentiated_use(flow, primal, request->mode, true);
    use.arguments = marks_join(&flow->trees, use.arguments, given.arguments);
    use.memory = given.memory;
    const Marks *outputs = outputs_of(flow, primal, follow_call(flow, use, NULL, NULL), false);
    report_drops(flow, outputs, primal, NULL);
    return outputs;
}

static void check_request(Flow *flow, Function *request) {
    Function *primal = request->primal;
    const Marks *outputs = NULL;
    bool is_called = false;
    FOR_EACH (given, flow->requests) {
        if (given.function == request)
            outputs = marks_join(&flow->trees, outputs, check_use(flow, request, given));
        is_called |= given.function == request;
    }
    if (!is_called)
        outputs = check_use(flow, request, (Use){0});
    if (request->mode == MODE_BWD && !has_mark(outputs, DERIVATIVE_MARKS) && primal->loc.line) {
        report_warning(primal->loc,
                       "'bwd_diff' has nothing to differentiate in '%s': no output depends on a "
                       "differentiable parameter or a rule",
                       function_source_name(primal));
        report_note(NO_LOC, "for the gradient of what a kernel writes to buffers, use sd-grad");
    }
}

static void check_declared(Flow *flow, Function *function) {
    Mode mode = (function->flags & FUNCTION_BWD) && !function->rules[MODE_BWD] ? MODE_BWD : MODE_FWD;
    if (function->rules[mode] || function->substitute)
        return;
    Outcome outcome = follow_call(flow, differentiated_use(flow, function, mode, false), NULL, NULL);
    report_drops(flow, outputs_of(flow, function, outcome, true), function, function);
}

void check_for_lost_derivatives(Module *module, Function **declared) {
    Flow flow = begin_flow(module);
    if (may_be_given_aliases(module))
        collect_requests(&flow, module);
    FOR_EACH (function, module->functions) {
        // The forward derivative that a binding offers is left out if it cannot be made.
        bool is_optional = has_attribute(function->attributes, ATTR_OPTIONAL);
        if (is_request(function) && !is_optional)
            check_request(&flow, function);
    }
    Function **unreached = NULL;
    FOR_EACH (function, declared)
        if (function->id < LEN(module->functions) && module->functions[function->id] == function &&
            !flow.is_reached[function->id])
            arrput(unreached, function);
    flow.rules_are_sources = false;
    hmfree(flow.outcomes);
    FOR_EACH (function, unreached)
        check_declared(&flow, function);
    arrfree(unreached);
    end_flow(&flow, module);
}

KernelFlow find_kernel_flow(Function *kernel, Mode mode, const char **wrt, bool rules_scatter) {
    Flow flow = begin_flow(kernel->module);
    flow.memory_keeps_derivatives = true;
    flow.rules_miss_shadows = !rules_scatter;
    flow.wrt = wrt;
    Outcome outcome = follow_call(&flow, differentiated_use(&flow, kernel, mode, false), NULL, NULL);
    KernelFlow found = {0};
    FOR_INSTS_DEEP (inst, kernel->body)
        if (op_has(inst->op, TRAIT_TEXTURE) && hmget(flow.varied_samples, inst))
            arrput(found.varied_samples, inst);
    FOR_EACH (root, flow.roots) {
        if (root.space != SPACE_PRIVATE && root.space != SPACE_SHARED)
            report_drops(&flow, marks_member(outcome.memory, root_index), kernel, NULL);
        if (root.is_varied)
            arrput(found.varied_memory, root.path);
    }
    end_flow(&flow, kernel->module);
    stop_if_errors();
    return found;
}
