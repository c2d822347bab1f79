#include "tools/cli/sdc_options.h"

static void append_shell_word(Text *command, const char *word) { text_printf(command, " %s", shell_quote(word)); }

static void append_flag(Text *command, const char *flag, bool given) {
    if (given)
        append_shell_word(command, flag);
}

static void append_option(Text *command, const char *option, const char *argument) {
    if (!argument)
        return;
    append_shell_word(command, option);
    append_shell_word(command, argument);
}

static void append_each(Text *command, const char *option, const char **arguments) {
    FOR_EACH (argument, arguments)
        append_option(command, option, argument);
}

static void append_legalize_options(Text *command, const SdcOptions *options) {
    const LegalizeOptions *legalize = &options->inspector.driver.options.legalize;
    append_flag(command, "--checked", legalize->checked);
    append_flag(command, "--portable-atomics", legalize->portable_atomics);
}

Text emitter_command(const SdcOptions *options, const Job *job) {
    const EmitOptions *emit = &options->emit;
    Text command = NULL;
    text_printf(&command, "sd-emit-%s", target_info[job->target].name);
    if (job->target == TARGET_SPIRV) {
        append_flag(&command, "-S", job->assembly);
        append_flag(&command, "-g", emit->debug_lines);
        append_flag(&command, "--keep-entry-names", emit->keep_entry_names);
        if (emit->spirv_version)
            text_printf(&command, " --spirv-version 1.%u", emit->spirv_version >> 8 & 0xff);
    } else {
        append_flag(&command, "--no-line-directives", emit->omit_line_directives);
        append_flag(&command, "--scalar", emit->scalar && job->target == TARGET_C);
    }
    append_option(&command, "-o", is_standard_output(job->output) ? NULL : job->output);
    return command;
}

static void append_pair(Text *command, const char *option, const char *pair) {
    if (!pair)
        return;
    append_option(command, option, intern_span(pair, strcspn(pair, " ")));
    append_shell_word(command, strchr(pair, ' ') + 1);
}

static void append_host_options(Text *command, const HostOptions *host) {
    append_flag(command, "--fvk-use-scalar-layout", host->scalar_layout);
    append_flag(command, "--fvk-use-c-layout", host->c_layout);
    append_flag(command, "--fvk-use-dx-layout", host->dx_layout);
    for (RegisterClass letter = 0; letter < REGISTER_CLASS_COUNT; letter++)
        FOR_EACH (shift, host->shifts[letter])
            append_pair(command, format("--fvk-%c-shift", "btus"[letter]), shift);
    append_pair(command, "--fvk-bind-globals", host->globals_binding);
    append_option(command, "--bindless-space-index", host->heap_set);
    append_each(command, "--profile", host->profiles);
}

// Standard input cannot be looked at, since the pipe has yet to read it.
static bool may_have_test_types(const char **paths) {
    FOR_EACH (path, paths) {
        Text source = NULL;
        if (equal(path, "-") || (read_file(path, &source) && source && strstr(source, "type_conformance")))
            return true;
    }
    return false;
}

static Text parser_command(const SdcOptions *options, const Job *job) {
    const FrontendOptions *frontend = &options->frontend;
    Text command = NULL;
    text_append(&command, "sd-parse");
    append_each(&command, "--entry", job->entries);
    append_each(&command, "-D", frontend->defines);
    append_each(&command, "-I", frontend->include_paths);
    append_each(&command, "--conformance", frontend->conformances);
    append_flag(&command, "--matrix-layout-row-major", frontend->row_major);
    append_option(&command, "--fp-mode", frontend->fp_mode);
    append_flag(&command, "--skip-other-stages", job->target == TARGET_COUNT);
    append_flag(&command, "--skip-test-types", may_have_test_types(options->paths));
    append_flag(&command, "--allow-lost-derivatives", frontend->allow_lost_derivatives);
    append_flag(&command, "--zero-initialize", frontend->zero_initialize);
    append_option(&command, "--std", frontend->version);
    append_flag(&command, "--unscoped-enum", frontend->unscoped_enums);
    append_flag(&command, "--allow-glsl", frontend->allow_glsl);
    append_host_options(&command, &frontend->host);
    bool looks_like_option = false;
    FOR_EACH (path, options->paths)
        looks_like_option |= path[0] == '-' && path[1];
    append_flag(&command, "--", looks_like_option);
    FOR_EACH (path, options->paths)
        append_shell_word(&command, path);
    return command;
}

static const char *assignment(const char *name, const char *value) {
    return *value ? format("%s=%s", name, value) : name;
}

// The pass, its steps, and the planning of checkpoints if that may be its housekeeping or part of its work.
static const Pass **passes_run_by(const Driver *driver, const Pass *pass) {
    const Pass **passes = NULL;
    arrput(passes, pass);
    if (pass->steps)
        FOR_EACH_OF (step, pass_steps(pass, driver->plugins, &driver->options))
            arrput(passes, step);
    bool differentiates = equal(pass->name, "grad") || equal(pass->name, "fwd") || equal(pass->name, "bwd");
    if (differentiates)
        arrput(passes, find_pass(driver, "prepare"));
    if (pass->is_plugin || differentiates || equal(pass->name, "prepare"))
        arrput(passes, find_pass(driver, "checkpoint"));
    return passes;
}

static void append_filter(Text *line, const Inspector *inspector, Target target, const Pass *pass) {
    const Driver *driver = &inspector->driver;
    const Pass **involved = passes_run_by(driver, pass);
    bool needs_plugins = driver->options.policy && has_pass_named(involved, "checkpoint");
    FOR_EACH (other, involved)
        needs_plugins |= other->is_plugin;
    // With plug-ins, plain sd-opt would run them all.
    bool by_name = !pass->has_tool || (pass->steps && needs_plugins);

    text_printf(line, " | sd-%s", by_name ? "opt" : pass->name);
    if (needs_plugins)
        append_each(line, "--load", inspector->plugin_paths);
    append_option(line, "-p", by_name ? pass->name : NULL);
    if (target == TARGET_C && has_pass_named(involved, "checkpoint"))
        append_option(line, "--option", "checkpoint.machine=cpu");
    FOR_EACH (argument, driver->options.arguments) {
        bool is_own = !by_name && equal(argument.pass, pass->name);
        bool is_for_policy = needs_plugins && !find_pass(driver, argument.pass);
        if (is_own)
            append_shell_word(line, assignment(format("--%s", argument.name), argument.value));
        else if (is_for_policy || has_pass_named(involved, argument.pass))
            append_option(line, "--option", assignment(format("%s.%s", argument.pass, argument.name), argument.value));
    }
}

Text shell_pipeline(const SdcOptions *options, const Job *job) {
    Text line = parser_command(options, job);
    if (job->target == TARGET_COUNT) {
        text_append(&line, " > /dev/null");
        return line;
    }
    const Pass **passes = standard_pipeline(&options->inspector.driver, options->optimize);
    FOR_EACH (pass, passes)
        append_filter(&line, &options->inspector, job->target, pass);
    // Reflection describes the module before it is legalised, so then the emitter does both.
    if (!options->reflection) {
        append_filter(&line, &options->inspector, job->target, find_pass(&options->inspector.driver, "sums"));
        append_option(&line, "--target", target_info[job->target].name);
        append_filter(&line, &options->inspector, job->target, find_pass(&options->inspector.driver, "legalize"));
        append_option(&line, "--target", target_info[job->target].name);
        append_legalize_options(&line, options);
        if (job->target == TARGET_C) {
            text_append(&line, " | sd-opt");
            append_option(&line, "-p", options->emit.scalar ? scalar_c_stages : c_stages);
        }
    }
    text_printf(&line, " | %s", emitter_command(options, job));
    if (options->reflection) {
        append_legalize_options(&line, options);
        append_option(&line, "--reflection-json", options->reflection);
    }
    return line;
}
