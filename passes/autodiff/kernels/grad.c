// The steps of sd-grad, and the pass that pins a kernel's decisions so that it and its gradient take the same ones.
#include "passes/autodiff/kernels/kernels.h"

static Function *chosen_kernel(Module *module, const PassOptions *options) {
    const char *name = pass_option(options, "entry");
    Function *chosen = NULL;
    FOR_EACH (function, module->functions) {
        if (!(function->flags & FUNCTION_ENTRY))
            continue;
        if (name && !equal(function->name, name) && !equal(function_source_name(function), name))
            continue;
        if (chosen)
            fail(NO_LOC, "the module has more than one kernel; name one with --entry");
        chosen = function;
    }
    if (!chosen && name)
        fail(NO_LOC, "the module has no entry point named '%s'", name);
    if (!chosen)
        fail(NO_LOC, "the module has no kernel");
    return chosen;
}

// ---- Pinning ----

static bool has_no_rule(Value *call, void *size) {
    enum { MAX_SIZE = 2000000 };
    if (call_is_differentiable(call) && has_custom_rule(call->callee))
        return false;
    *(uint64_t *)size += block_size(call->callee->body);
    if (*(uint64_t *)size > MAX_SIZE)
        fail(call->loc, "differentiating this kernel needs its calls inlined, past the limit of %d instructions",
             MAX_SIZE);
    return true;
}

static void pin_kernel(Function *kernel) {
    uint64_t size = 0;
    inline_calls(kernel, has_no_rule, &size);
    function_resolve(kernel);
    make_statics_local(kernel);
    tidy_function(kernel);
    pin_decisions(kernel, NULL);
}

void pass_pin(Module *module) {
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_ENTRY)
            pin_kernel(function);
    module_remove_unused(module);
}

// ---- Differentiating ----

static Function *copy_kernel(Function *kernel, Mode mode) {
    const char *name = format("%s_%s", function_source_name(kernel), mode_name(mode));
    if (module_find_function(kernel->module, name))
        fail(kernel->loc, "the module already has a function named '%s'", name);
    Function *copy = clone_function(kernel, name);
    copy->flags |= FUNCTION_ENTRY;
    copy->attributes = kernel->attributes;
    set_attribute_text(&copy->attributes, ATTR_NAME, NULL);
    set_attribute_text(&copy->attributes, ATTR_AUTO_PYBIND, NULL);
    FOR_EACH (attributes, kernel->param_attributes)
        arrput(copy->param_attributes, attributes);
    return copy;
}

static void mark_varied_parts(KernelGradient *g, const char **wrt) {
    for (uint32_t i = 0; i < LEN(g->parts); i++) {
        Part *part = &g->parts[i];
        if (part_at(g, part->path) != part)
            continue;
        FOR_EACH (name, wrt)
            part->is_varied |= path_is_within(part->path, name);
        FOR_EACH (path, g->varied)
            part->is_varied |= path_is_within(path, part->path);
        if (part->is_varied)
            shadow_parameter(g, part);
    }
}

static bool has_bytes_among(const Part *parts, const char **wrt) {
    FOR_EACH (part, parts) {
        Type *type = part.shadow_type->kind == TYPE_ARRAY ? part.shadow_type->element : part.shadow_type;
        bool is_bytes = type->kind == TYPE_POINTER || (type->kind == TYPE_BUFFER && type->element == T_VOID);
        FOR_EACH (name, wrt)
            if (is_bytes && path_is_within(part.path, name))
                return true;
    }
    return false;
}

static void follow_derivatives(KernelGradient *g, const char **wrt) {
    KernelFlow flow = find_kernel_flow(g->kernel, g->d->mode, wrt, g->rules_scatter);
    g->varied = flow.varied_memory;
    FOR_EACH (sample, flow.varied_samples)
        replace_sample_by_loads(sample);
    if (flow.varied_samples)
        function_resolve(g->kernel);
    mark_varied_parts(g, wrt);
}

static void differentiate_kernel(Derivation *d, const char **wrt, bool rules_scatter) {
    Function *kernel = d->function;
    KernelGradient g = {d, kernel, find_parts(kernel, wrt), .rules_scatter = rules_scatter};
    d->varies_bytes = has_bytes_among(g.parts, wrt);
    flatten_calls(d);
    let_derivatives_through(kernel);
    kernel->flags |= FUNCTION_FWD | FUNCTION_BWD;
    make_statics_local(kernel);
    tidy_function(kernel);
    access_raw_bytes_as_floats(kernel);
    split_accesses(kernel);
    tidy_function(kernel);
    follow_derivatives(&g, wrt);
    refuse_varied_old_values(&g);
    if (d->mode == MODE_BWD)
        remove_bookkeeping(&g);
    shape_body(d);
    attach_shadows(&g);
    if (d->mode == MODE_FWD) {
        differentiate_forward(d);
    } else {
        plan_undoing(&g);
        differentiate_reverse(d);
        remove_unread_writes(&g);
    }
    kernel->flags &= ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD);
}

// What is kept for the sweep would be sized by the constants' defaults, whatever the host chose.
static void refuse_specialised_sizes(Module *module, Function *kernel) {
    bool has_one = has_attribute(kernel->attributes, ATTR_SPECIALISED_SIZE);
    FOR_EACH (global, module->globals)
        has_one |= has_attribute(global->attributes, ATTR_SPECIALISED_SIZE);
    if (has_one)
        fail(kernel->loc, "cannot differentiate a kernel where a specialisation constant sizes the group or an array");
}

void pass_grad(Module *module, const PassOptions *options) {
    Function *primal = chosen_kernel(module, options);
    const char **wrt = pass_list(options, "wrt");
    for (uint32_t i = 0; i < LEN(wrt); i++)
        wrt[i] = path_of_name(primal, wrt[i]);
    if (!wrt)
        fail(NO_LOC, "name the parameters to differentiate with respect to, with --wrt");
    if (has_attribute(module->attributes, ATTR_STRIPPED) || has_attribute(module->attributes, ATTR_TARGET))
        fail(NO_LOC, "this module has lost its rules and its `detach`; run sd-grad before sd-opt and sd-legalize");
    refuse_specialised_sizes(module, primal);
    Mode mode = pass_flag(options, "forward") ? MODE_FWD : MODE_BWD;
    if (mode == MODE_FWD && pass_flag(options, "with-sums"))
        fail(NO_LOC, "--with-sums is for the reverse kernel; the forward one always does what the kernel does");
    pin_kernel(primal);
    Function *kernel = copy_kernel(primal, mode);
    if (mode == MODE_BWD)
        set_attribute_number(&kernel->attributes, ATTR_MAX_ITERS, pass_number(options, "max-iters", 0));

    Planning planning = planning_for(options);
    Autodiff autodiff = begin_autodiff(module, &planning, kernel, mode);
    Derivation d = {&autodiff, kernel, primal, mode, .is_kernel = true, .keeps_sums = pass_flag(options, "with-sums")};
    differentiate_kernel(&d, wrt, pass_flag(options, "scatters"));
    if (pass_flag(options, "alone"))
        primal->flags &= ~(uint32_t)FUNCTION_ENTRY;
    end_autodiff(&autodiff);
}
