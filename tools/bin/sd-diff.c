#include "tools/cli/cli.h"
#include "tools/workbench/diff/diff.h"

enum { EXIT_SAME, EXIT_DIFFERENT, EXIT_TROUBLE };

static int verdict = EXIT_TROUBLE;

static Snapshot read_snapshot(const char *path) {
    FrontendOptions options = {0};
    arrput(options.inputs, (SourceInput){.path = path});
    return snapshot_module(path, load_module(&options));
}

static int compare(int argc, char **argv) {
    Command command = {"A B",
                       "Compares two modules, ignoring value names, source locations and the order of functions.",
                       "0 if they are the same, 1 if they differ and 2 for trouble",
                       2,
                       2,
                       NULL,
                       false};
    const char *context = NULL;
    bool brief = false;
    ADD_OPTIONS(&command, {"unified", 'U', "N", "show N lines of context rather than 3", .value = &context},
                {"brief", 'q', NULL, "say only whether they differ", .flag = &brief});
    const char **paths = parse_command_line(&command, argc, argv);
    uint32_t lines = context ? option_number("--unified", context, 0, INT32_MAX) : DIFF_DEFAULT_CONTEXT;

    Snapshot before = read_snapshot(paths[0]), after = read_snapshot(paths[1]);
    Text diff = diff_snapshots(before, after, lines);
    if (diff && brief)
        printf("Modules %s and %s differ\n", paths[0], paths[1]);
    else
        print_coloured(stdout, diff, colour_diff);
    if (fflush(stdout) == 0 && !ferror(stdout))
        verdict = diff ? EXIT_DIFFERENT : EXIT_SAME;
    return EXIT_SAME;
}

int main(int argc, char **argv) { return tool_main(argc, argv, compare) == EXIT_SAME ? verdict : EXIT_TROUBLE; }
