// How a tool starts and ends.
#include "tools/cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

static struct {
    const char *name;
    Context *context;
    int argc;
    char **argv;
    int (*body)(int argc, char **argv);
    int status;
} tool;

const char *tool_name(void) { return tool.name; }

void flush_diagnostics(void) { print_coloured(stderr, context_take_diagnostics(tool.context), colour_diagnostics); }

static int finish(int status) {
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno != EPIPE)
            fprintf(stderr, "%s: error: cannot write standard output: %s\n", tool.name, strerror(errno));
        status = MAX(status, EXIT_BAD_INPUT);
    }
    return status;
}

void tool_exit(int status) {
    flush_diagnostics();
    exit(finish(status));
}

void usage_error(const char *pattern, ...) {
    Text message = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&message, pattern, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: error: %s\nTry '%s --help'.\n", tool.name, message, tool.name);
    tool_exit(EXIT_WRONG_CALL);
}

static void run_body(void *unused) {
    (void)unused;
    tool.status = tool.body(tool.argc, tool.argv);
}

static void report(void *unused) {
    (void)unused;
    flush_diagnostics();
}

// Unlike SIG_IGN, a handler is not handed on to the programs that a tool starts.
static void let_write_fail(int signal_number) { (void)signal_number; }

int tool_main(int argc, char **argv, int (*body)(int argc, char **argv)) {
    const char *slash = strrchr(argv[0], '/');
    tool.name = slash ? slash + 1 : argv[0];
    tool.context = context_create();
    tool.argc = argc;
    tool.argv = argv;
    tool.body = body;
    signal(SIGPIPE, let_write_fail);
    signal(SIGXFSZ, let_write_fail);

    bool succeeded = context_run(tool.context, run_body, NULL);
    int status = finish(succeeded ? tool.status : EXIT_BAD_INPUT);
    context_run(tool.context, report, NULL);
    context_destroy(tool.context);
    return status;
}
