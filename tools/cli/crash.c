// When a pass crashes: names it, and leaves the IR that it was given.
//
// Keeping a copy before each pass would slow every compilation. Passes are deterministic, so the handler instead loads
// the input again in a fresh context and repeats the passes that went well.
#include "ir/target/bindings.h"
#include "tools/cli/inspector.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction earlier_actions[COUNT_OF(fatal_signals)];
static const Inspector *watched;

static const char *command_to_repeat(const Inspector *inspector, const char *path) {
    const PassOptions *options = &inspector->driver.options;
    Text command = NULL;
    text_append(&command, "sd-opt");
    FOR_EACH (plugin, inspector->plugin_paths)
        text_printf(&command, " --load %s", shell_quote(plugin));
    FOR_EACH (argument, options->arguments)
        text_printf(&command, " --option %s",
                    shell_quote(format("%s.%s=%s", argument.pass, argument.name, argument.value)));
    if (equal(inspector->running->name, "legalize"))
        text_printf(&command, " --target %s%s%s", target_info[options->target].name,
                    options->legalize.checked ? " --checked" : "",
                    options->legalize.portable_atomics ? " --portable-atomics" : "");
    text_printf(&command, " -p %s %s", shell_quote(pass_text(inspector->running)), shell_quote(path));
    return command;
}

static void leave_input_of_pass(void *unused) {
    (void)unused;
    FrontendOptions frontend = watched->frontend;
    frontend.files_read = NULL;
    Module *module = load_module(&frontend);
    apply_host_options(module, &frontend.host);
    PassOptions options = watched->driver.options;
    options.checkpoint_report = NULL;
    if (options.gate)
        *options.gate = (RewriteGate){.limit = options.gate->limit};
    FOR_EACH (pass, watched->finished)
        if (!pass->steps)
            apply_pass(pass, module, &options);
    set_attribute_text(&module->attributes, ATTR_PARSED, NULL);

    Text text = NULL, path = NULL;
    module_write(&text, module, FORMAT_TEXT);
    text_printf(&path, "%s/sd-crash-XXXXXX.sdir", temporary_directory());
    int file = mkstemps(path, strlen(".sdir"));
    if (file < 0)
        return;
    close(file);
    write_output(path, text);
    fprintf(stderr, "note: the IR that it was given is in %s\nnote: to repeat the crash: %s\n", path,
            command_to_repeat(watched, path));
}

// Then hands the signal on to whatever had it before, so that the process still dies of it.
static void report_crash(int signal_number) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &earlier_actions[i], NULL);
    if (watched->running) {
        fprintf(stderr, "error: the pass '%s' crashed: %s\n", watched->running->name, strsignal(signal_number));
        set_rewrite_gate(NULL);
        context_run(context_create(), leave_input_of_pass, NULL);
    }
    raise(signal_number);
}

void watch_for_crashes(const Inspector *inspector) {
    // Its own stack, since the fault may be that the other is full. Pages that are never touched cost nothing.
    static char stack[16 << 20];
    watched = inspector;
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &earlier_actions[i]);
}
