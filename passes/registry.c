// The table that passes.def describes.
#include "passes/registry.h"

#define OPTIMIZATION TAKES_CORE, .is_optimization = true

const Pass builtin_passes[] = {
#define MODULE_PASS(function, ...) {__VA_ARGS__, .run = function},
#define FUNCTION_PASS(function, ...) {__VA_ARGS__, .run_on_function = function},
#define PASS_WITH_OPTIONS(function, ...) {__VA_ARGS__, .run_with_options = function},
#include "passes/passes.def"
    {0},
};

const Pass *pass_named(const Pass **plugins, const char *name) {
    FOR_EACH (plugin, plugins)
        if (equal(plugin->name, name))
            return plugin;
    for (const Pass *pass = builtin_passes; pass->name; pass++)
        if (equal(pass->name, name))
            return pass;
    return NULL;
}

void apply_pass(const Pass *pass, Module *module, const PassOptions *options) {
    // A pass sees only what IR text holds, so that it does the same in sdc as in a pipe.
    module_forget_effects(module);
    module_forget_names(module);
    if (options && (pass->is_optimization || pass->is_plugin))
        set_rewrite_gate(options->gate);
    if (pass->run) {
        pass->run(module);
    } else if (pass->run_with_options) {
        PassOptions own = options ? *options : (PassOptions){0};
        own.running = pass;
        pass->run_with_options(module, &own);
    } else {
        FOR_EACH (function, module->functions)
            if (!is_request(function))
                pass->run_on_function(function);
    }
    if (options)
        set_rewrite_gate(NULL);
    stop_if_errors();
    set_attribute_text(&module->attributes, ATTR_PARSED, NULL);
    if (pass->is_plugin)
        module->is_lowered = false; // it may have added early exits
}

PassOptions options_of_pass(const PassOptions *options, const char *name) {
    PassOptions own = *options;
    if (!own.running || !equal(own.running->name, name))
        own.running = pass_named(NULL, name);
    return own;
}

void pass_legalize(Module *module, const PassOptions *options) {
    strip_derivatives(module);
    LegalizeOptions own = options->legalize;
    own.is_summed = pass_flag(options, "summed");
    legalize(module, options->target, own);
}

void pass_unroll(Module *module) { apply_pass(pass_named(NULL, "unroll"), module, NULL); }
void pass_prune(Module *module) { module_remove_unused(module); }
