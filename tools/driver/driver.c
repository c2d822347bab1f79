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
    return compile_slang(&loaded);
}

Module *module_copy(Module *module) {
    Text bytes = NULL;
    module_write(&bytes, module, FORMAT_BINARY);
    return module_read("<copy>", bytes, arrlenu(bytes));
}

// ---- Running passes ----

static const Driver default_driver;

static const Pass *find_builtin_pass(const char *name) {
    for (const Pass *pass = builtin_passes; pass->name; pass++)
        if (equal(pass->name, name))
            return pass;
    return NULL;
}

const Pass *find_pass(const Driver *driver, const char *name) {
    FOR_EACH (plugin, driver ? driver->plugins : NULL)
        if (equal(plugin->name, name))
            return plugin;
    return find_builtin_pass(name);
}

static void invoke(const Driver *driver, Module *module, const Pass *pass) {
    if (driver->before)
        driver->before(pass, module, driver->data);
    // A pass sees only what IR text holds, so that it does the same in sdc as in a pipe.
    module_forget_effects(module);
    module_forget_names(module);
    if (pass->run)
        pass->run(module);
    else if (pass->run_with_options)
        pass->run_with_options(module, &driver->options);
    else
        FOR_EACH (function, module->functions)
            if (!is_request(function))
                pass->run_on_function(function);
    stop_if_errors();
    module->is_lowered &= pass == find_builtin_pass(pass->name); // a plug-in may add early exits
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

void run_passes(const Driver *driver, Module *module, const char *names) {
    const char **listed = split_text(names, ',');
    FOR_EACH (name, listed) {
        const Pass *pass = find_pass(driver, name);
        if (!pass)
            fail(NO_LOC, "unknown pass '%s'", name);
        run_pass(driver, module, pass);
    }
}

// ---- The whole way ----

static const char *const stages[] = {"parse", "lower", "fwd", "bwd", "checkpoint", "tape", "opt"};

static size_t stage_before(const Pass *plugin) {
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        if (equal(plugin->after ? plugin->after : "opt", stages[i]))
            return i;
    fail(NO_LOC, "the pass '%s' is to follow '%s', which is not in the pipeline", plugin->name, plugin->after);
}

const Pass **standard_pipeline(const Driver *driver, bool optimize) {
    const Pass **pipeline = NULL;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (i > 0 && (optimize || !equal(stages[i], "opt")))
            arrput(pipeline, find_pass(driver, stages[i]));
        FOR_EACH (plugin, driver ? driver->plugins : NULL)
            if (!find_builtin_pass(plugin->name) && stage_before(plugin) == i)
                arrput(pipeline, plugin);
    }
    return pipeline;
}

void run_standard_pipeline(const Driver *driver, Module *module) {
    const Pass **pipeline = standard_pipeline(driver, true);
    FOR_EACH (pass, pipeline)
        run_pass(driver, module, pass);
}

void emit_module(const Driver *driver, Text *out, Module *module, const EmitOptions *options) {
    Target target = (driver ? driver : &default_driver)->options.target;
    if (module_target(module) != target)
        run_pass(driver, module, find_pass(driver, "legalize"));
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
