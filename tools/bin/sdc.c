// The whole pipeline in one process.
#include "tools/cli/sdc_options.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>

static void append_make_word(Text *rule, const char *path) {
    for (; *path; path++) {
        if (strchr(" :#\\$", *path))
            text_append(rule, *path == '$' ? "$" : "\\");
        text_append_span(rule, path, 1);
    }
}

static void append_dependencies(Text *rule, const char *output, const char **paths) {
    struct {
        const char *key;
    } *seen = NULL;
    append_make_word(rule, output ? output : "-");
    text_append(rule, ":");
    FOR_EACH (path, paths) {
        char resolved[PATH_MAX];
        const char *absolute = intern(realpath(path, resolved) ? resolved : path);
        if (hmgeti(seen, absolute) >= 0)
            continue;
        hmputs(seen, (__typeof__(*seen)){absolute});
        text_append(rule, " ");
        append_make_word(rule, absolute);
    }
    text_append(rule, "\n");
}

// The disassembler would slow every start of sdc, so it stays in the emitter that lies beside it.
static void hand_to_emitter(const SdcOptions *options, const Job *job, Module *module) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        fail(NO_LOC, "cannot find sd-emit-spirv, which writes SPIR-V assembly");
    *strrchr(self, '/') = 0;
    Text command = NULL, ir = NULL;
    text_printf(&command, "%s/%s", shell_quote(self), emitter_command(options, job));
    module_write(&ir, module, FORMAT_BINARY);
    FILE *emitter = popen(command, "w");
    bool written = emitter && fwrite(ir, arrlenu(ir), 1, emitter) == 1;
    int status = emitter ? pclose(emitter) : -1;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_BAD_INPUT) // it has said why
        tool_exit(EXIT_BAD_INPUT);
    if (status != 0 || !written)
        fail(NO_LOC, "sd-emit-spirv failed");
}

static void refuse_warnings(void) {
    const char *warnings = context_take_diagnostics(context_current());
    print_coloured(stderr, warnings, colour_diagnostics);
    if (warnings && *warnings)
        fail(NO_LOC, "warnings are errors under -warnings-as-errors");
}

static void compile(SdcOptions *options, const Job *job, Output **outputs, Text *dependencies) {
    Inspector *inspector = &options->inspector;
    Driver *driver = &inspector->driver;
    const char **files_read = NULL;
    FrontendOptions frontend = options->frontend;
    frontend.entries = job->entries;
    frontend.only_checks = frontend.skips_other_stages = job->target == TARGET_COUNT;
    frontend.skips_test_types = true;
    frontend.files_read = &files_read;
    driver->options.target = job->target;
    inspector->output.path = job->output;

    Module *module = inspector_load(inspector, options->paths, &frontend);
    if (options->warnings_are_errors)
        refuse_warnings();
    inspector_check_input(inspector, module);
    if (options->depfile)
        append_dependencies(dependencies, job->output, files_read);
    run_pass_list(driver, module, standard_pipeline(driver, options->optimize));
    if (job->target == TARGET_COUNT)
        return;
    if (options->reflection) {
        Text reflection = NULL;
        emit_reflection(&reflection, module, job->target);
        add_output(outputs, options->reflection, reflection);
    } else {
        run_pass(driver, module, find_pass(driver, "sums"));
    }
    if (job->assembly) {
        run_pass(driver, module, find_pass(driver, "legalize"));
        hand_to_emitter(options, job, module);
    } else {
        add_output(outputs, job->output, inspector_emit(inspector, module, &options->emit));
    }
}

static int sdc(int argc, char **argv) {
    SdcOptions options = {0};
    parse_sdc_options(&options, argc, argv);
    if (!options.reflection)
        set_pass_option(&options.inspector.driver.options, "legalize", "summed", "");
    Output *outputs = NULL;
    Text dependencies = NULL;
    FOR_EACH (job, options.jobs)
        if (options.print_pipeline)
            puts(shell_pipeline(&options, &job));
        else
            compile(&options, &job, &outputs, &dependencies);
    if (options.print_pipeline)
        return 0;
    inspector_finish(&options.inspector);
    if (options.depfile)
        add_output(&outputs, options.depfile, dependencies);
    write_outputs(outputs);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, sdc); }
