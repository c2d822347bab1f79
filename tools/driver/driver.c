#include "tools/driver/driver.h"

#include "ir/forms/formats.h"

#include <errno.h>

// ---- Loading ----

static SourceInput read_input(SourceInput input) {
    if (input.text)
        return input;
    Text contents = NULL;
    if (!read_file(input.path, &contents))
        fail(NO_LOC, "cannot read '%s': %s", input.path, strerror(errno));
    return (SourceInput){equal(input.path, "-") ? "<stdin>" : input.path, contents ? contents : "", arrlenu(contents)};
}

bool has_source_name(const Function *function, const char *name) {
    const char *in_source = attribute_text(function->attributes, ATTR_NAME);
    return equal(function->name, name) || (in_source && equal(in_source, name));
}

// Leaves the named kernels as the only ones.
static void select_entries(Module *module, const char **names) {
    Function **chosen = NULL;
    FOR_EACH (name, names) {
        FOR_EACH (function, module->functions)
            if (function->flags & FUNCTION_ENTRY && has_source_name(function, name) && LEN(chosen) == name_index)
                arrput(chosen, function);
        if (LEN(chosen) == name_index)
            fail(NO_LOC, "the module has no entry point named '%s'", name);
    }
    FOR_EACH (function, module->functions)
        function->flags &= ~FUNCTION_ENTRY;
    FOR_EACH (function, chosen)
        function->flags |= FUNCTION_ENTRY;
}

Module *load_module(const FrontendOptions *options) {
    FrontendOptions loaded = *options;
    loaded.inputs = NULL;
    FOR_EACH (given, options->inputs) {
        SourceInput input = read_input(given);
        arrput(loaded.inputs, input);
        options->inputs[given_index] = input;
        if (options->files_read && !given.text && !equal(given.path, "-"))
            arrput(*options->files_read, given.path);
        // Otherwise a tool that failed would look like an empty program to the next one in the pipe.
        if (!input.size && equal(given.path, "-"))
            fail(NO_LOC, "standard input is empty");
        if (!looks_like_ir(input.text, input.size))
            continue;
        if (LEN(options->inputs) > 1)
            fail(NO_LOC, "'%s' is IR, which must be the only input", input.path);
        Module *module = module_read(input.path, input.text, input.size);
        if (options->entries)
            select_entries(module, options->entries);
        return module;
    }
    Module *module = compile_slang(&loaded);
    set_attribute_flag(&module->attributes, ATTR_PARSED);
    return module;
}

void strip_function_locations(Function *function) {
    function->loc = NO_LOC;
    FOR_EACH (param, function_params(function))
        param->loc = NO_LOC;
    FOR_INSTS_DEEP (inst, function->body)
        inst->loc = NO_LOC;
}

void strip_locations(Module *module) {
    FOR_EACH (global, module->globals)
        global->loc = NO_LOC;
    FOR_EACH (function, module->functions)
        strip_function_locations(function);
}

Module *module_copy(Module *module) {
    Text bytes = NULL;
    module_write(&bytes, module, FORMAT_BINARY);
    return module_read("<copy>", bytes, arrlenu(bytes));
}

// ---- Running passes ----

static const Driver default_driver;

const Pass *find_pass(const Driver *driver, const char *name) {
    return pass_named(driver ? driver->plugins : NULL, name);
}

static void invoke(const Driver *driver, Module *module, const Pass *pass) {
    if (driver->before)
        driver->before(pass, module, driver->data);
    if (pass->steps)
        run_pass_list(driver, module, pass_steps(pass, driver->plugins, &driver->options));
    else
        apply_pass(pass, module, &driver->options);
    if (driver->after)
        driver->after(pass, module, driver->data);
}

static void refuse_requests(Module *module, uint32_t features) {
    FOR_EACH (function, module->functions) {
        bool forward = function->mode == MODE_FWD;
        if (!is_request(function) || !(features & (forward ? FEATURE_FWD_REQUESTS : FEATURE_BWD_REQUESTS)))
            continue;
        report_error(function->loc.line ? function->loc : function->primal->loc,
                     "the %s derivative of '%s' has been requested but not made", forward ? "forward" : "reverse",
                     function->primal->name);
        report_note(NO_LOC, "run %s first", forward ? "sd-fwd" : "sd-bwd");
        features &= ~(forward ? FEATURE_FWD_REQUESTS : FEATURE_BWD_REQUESTS);
    }
    stop_if_errors();
}

void housekeep(const Driver *driver, Module *module, uint32_t takes) {
    driver = driver ? driver : &default_driver;
    uint32_t features = module_features(module), unwanted = features & ~takes;
    if (unwanted & FEATURE_REQUESTS)
        refuse_requests(module, unwanted);
    if (unwanted && features & FEATURE_EARLY_EXITS && features & (FEATURE_UNPLANNED | FEATURE_PLANNED))
        fail(NO_LOC, "a module with reverse sweeps cannot also have early exits");
    if (unwanted & FEATURE_DISPATCH)
        invoke(driver, module, find_pass(driver, "dispatch"));
    if (unwanted & FEATURE_EARLY_EXITS)
        invoke(driver, module, find_pass(driver, "lower"));
    // `tape` takes only planned functions, so removing the plans first needs one for each.
    if (unwanted & FEATURE_UNPLANNED || (unwanted & FEATURE_PLANNED && features & FEATURE_UNPLANNED))
        invoke(driver, module, find_pass(driver, "checkpoint"));
    if (unwanted & (FEATURE_UNPLANNED | FEATURE_PLANNED) && !(takes & FEATURE_PLANNED))
        invoke(driver, module, find_pass(driver, "tape"));
}

void run_pass(const Driver *driver, Module *module, const Pass *pass) {
    housekeep(driver, module, pass->takes);
    invoke(driver ? driver : &default_driver, module, pass);
}

void run_pass_list(const Driver *driver, Module *module, const Pass **passes) {
    FOR_EACH (pass, passes)
        run_pass(driver, module, pass);
}

static const Pass **listed_passes(const Driver *driver, const char *list) {
    const Pass **passes = NULL;
    const char *fault = parse_passes(driver ? driver->plugins : NULL, list, &passes);
    if (fault)
        fail(NO_LOC, "%s", fault);
    return passes;
}

void run_passes(const Driver *driver, Module *module, const char *list) {
    run_pass_list(driver, module, listed_passes(driver, list));
}

// ---- The whole way ----

const Pass **expand_passes(const Driver *driver, const Pass **passes) {
    const Pass **expanded = NULL;
    FOR_EACH (pass, passes)
        if (pass->steps)
            FOR_EACH_OF (step, pass_steps(pass, driver->plugins, &driver->options))
                arrput(expanded, step);
        else
            arrput(expanded, pass);
    return expanded;
}

static const char *stage_before(const Pass *plugin) { return plugin->after ? plugin->after : "opt"; }

static void add_plugins_after(const Pass ***pipeline, const Pass **plugins, const char *stage) {
    FOR_EACH (plugin, plugins)
        if (equal(stage_before(plugin), stage))
            arrput(*pipeline, plugin);
}

// The plug-ins that take the place of no pass that would run anyway.
static const Pass **joining_plugins(const Driver *driver, const Pass **stages) {
    const Pass **joining = NULL;
    FOR_EACH (plugin, driver->plugins) {
        if (equal(plugin->name, "legalize") || has_pass_named(expand_passes(driver, stages), plugin->name))
            continue;
        if (!equal(stage_before(plugin), "parse") && !has_pass_named(stages, stage_before(plugin)))
            fail(NO_LOC, "the pass '%s' is to follow '%s', which is none of the stages: parse,%s", plugin->name,
                 plugin->after, standard_stages);
        arrput(joining, plugin);
    }
    return joining;
}

const Pass **standard_pipeline(const Driver *driver, bool optimize) {
    driver = driver ? driver : &default_driver;
    const Pass **stages = listed_passes(driver, standard_stages), **pipeline = NULL;
    const Pass **joining = joining_plugins(driver, stages);
    PassOptions of_grad = options_of_pass(&driver->options, "grad");
    bool wants_gradient = pass_option(&of_grad, "wrt") != NULL;
    add_plugins_after(&pipeline, joining, "parse");
    FOR_EACH (stage, stages) {
        if (equal(stage->name, "fwd") && wants_gradient)
            arrput(pipeline, find_pass(driver, "grad"));
        if (optimize || !equal(stage->name, "opt"))
            arrput(pipeline, stage);
        add_plugins_after(&pipeline, joining, stage->name);
    }
    return pipeline;
}

const Pass **passes_before(const Driver *driver, const char *name) {
    const Pass **earlier = NULL;
    FOR_EACH_OF (pass, expand_passes(driver, standard_pipeline(driver, true))) {
        if (equal(pass->name, name))
            return earlier;
        arrput(earlier, pass);
    }
    return NULL;
}

void run_standard_pipeline(const Driver *driver, Module *module) {
    run_pass_list(driver, module, standard_pipeline(driver, true));
}

void emit_module(const Driver *driver, Text *out, Module *module, const EmitOptions *options) {
    Target target = (driver ? driver : &default_driver)->options.target;
    if (module_target(module) != target)
        run_pass(driver, module, find_pass(driver, "legalize"));
    if (target == TARGET_C)
        run_passes(driver, module, options->scalar ? scalar_c_stages : c_stages);
    housekeep(driver, module, 0);
    module_forget_effects(module);
    module_forget_names(module);
    if (target == TARGET_SPIRV)
        emit_spirv(out, module, options);
    else if (target == TARGET_TORCH)
        emit_torch_binding(out, module, options);
    else
        emit_source(out, module, options);
    stop_if_errors();
}
