// The pass: gives each kernel a body with wide vectors, or says why it has none.
#include "passes/simt/vectorize/vectorizer.h"

static Block *vectorized_body(Vectorizer *v, Function *kernel) {
    Block *body = new_kernel_body(kernel);
    v->copies = cloner_new();
    v->b = builder_at_end(body, kernel->loc);
    v->mask = all_lanes();
    v->uses = count_uses(kernel, v->uniformity.id_count);
    v->declared_under = NEW_SCRATCH(Value *, v->uniformity.id_count);
    v->is_in_run = NEW_SCRATCH(bool, v->uniformity.id_count);
    v->ending_runs = NEW_SCRATCH(Run *, v->uniformity.id_count);
    FOR_EACH (param, function_params(kernel))
        cloner_map(&v->copies, param, body->params[param_index]);
    vectorize_contents(v, kernel->body);
    clone_inst(&v->copies, &v->b, kernel->body->last);
    scratch_free(v->uses);
    scratch_free(v->declared_under);
    scratch_free(v->is_in_run);
    scratch_free(v->ending_runs);
    return body;
}

// Lock step gains nothing for a kernel that has a form which runs a thread at a time.
static void stay_scalar(Function *kernel, Function *scalar_form, const char *obstacle) {
    set_attribute_text(&kernel->attributes, ATTR_STAYS_SCALAR, obstacle);
    if (!scalar_form || has_attribute(scalar_form->attributes, ATTR_LOCKSTEP))
        return;
    Block *in_lockstep = kernel->body;
    kernel->body = scalar_form->body;
    scalar_form->body = in_lockstep;
    scalar_form->attributes = NULL;
    set_attribute_text(&kernel->attributes, ATTR_LOCKSTEP, NULL);
}

// Returns whether it could.
static bool vectorize_kernel(Function *kernel, Function *scalar_form) {
    Vectorizer v = {.uniformity = find_uniformity(kernel, (WaveModel){WIDE_LANES, .shares_counters = true})};
    const char *obstacle = obstacle_to_vectors(&v, kernel);
    if (obstacle) {
        stay_scalar(kernel, scalar_form, obstacle);
    } else {
        Block *body = vectorized_body(&v, kernel);
        if (!scalar_form)
            keep_scalar_form(kernel, "scalar");
        kernel->body = body;
        set_attribute_flag(&kernel->attributes, ATTR_VECTORIZED);
        remove_dead_code(kernel);
    }
    free_uniformity(&v.uniformity);
    return !obstacle;
}

void pass_vectorize(Module *module, const PassOptions *options) {
    run_kernels_in_lockstep(module, options, true);
    Function **scalar_forms = module_scalar_forms(module);
    bool all_vectorized = true;
    for (uint32_t i = 0, count = LEN(module->functions); i < count; i++)
        if (is_open_kernel(module->functions[i]))
            all_vectorized &= vectorize_kernel(module->functions[i], scalar_forms[i]);
    scratch_free(scalar_forms);
    if (!all_vectorized)
        module_remove_unused(module);
}
