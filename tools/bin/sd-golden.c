// sd-golden: compares IR with a golden file or with the FileCheck lines of a test, and records them.
#include "tools/cli/cli.h"
#include "tools/workbench/diff/check_lines.h"
#include "tools/workbench/diff/diff.h"

#include <errno.h>
#include <fnmatch.h>
#include <unistd.h>

enum { EXIT_SAME, EXIT_DIFFERENT, EXIT_TROUBLE };

typedef struct {
    const char *path, *prefix;
    bool update;
    Text ir; // without locations
    Text diff;
} Golden;

static int verdict = EXIT_TROUBLE;

static Text read_whole(const char *path) {
    Text text = NULL;
    if (!read_file(path, &text))
        fail(NO_LOC, "cannot read '%s': %s", path, strerror(errno));
    text_append(&text, "");
    return text;
}

static Snapshot snapshot_text(const char *title, const char *text, size_t size) {
    if (!looks_like_ir(text, size))
        fail(NO_LOC, "'%s' is not IR; for the FileCheck lines of a test, give --filecheck", title);
    return snapshot_module(title, module_read(title, text, size));
}

static void compare_with_file(Golden *golden) {
    Text stored = read_whole(golden->path);
    golden->diff = diff_snapshots(snapshot_text(golden->path, stored, arrlenu(stored)),
                                  snapshot_text("now", golden->ir, arrlenu(golden->ir)), DIFF_DEFAULT_CONTEXT);
}

static int record(const Golden *golden, Text contents) {
    write_output(golden->path, contents);
    printf("updated %s\n", golden->path);
    return EXIT_SAME;
}

static int check_file(Golden *golden) {
    bool exists = access(golden->path, F_OK) == 0;
    if (!exists && !golden->update)
        fail(NO_LOC, "there is no golden file '%s'; --update records it", golden->path);
    if (exists)
        compare_with_file(golden);
    if (exists && !golden->diff)
        return EXIT_SAME;
    if (golden->update)
        return record(golden, golden->ir);
    print_coloured(stdout, golden->diff, colour_diff);
    return EXIT_DIFFERENT;
}

static int check_lines(const Golden *golden) {
    CheckStyle style = {fnmatch("*.sdir", golden->path, 0) == 0 ? ";" : "//",
                        *golden->prefix ? golden->prefix : "CHECK"};
    Text test = read_whole(golden->path), fresh = with_check_lines(test, check_lines_for(golden->ir, style), style);
    if (equal(test, fresh))
        return EXIT_SAME;
    if (golden->update)
        return record(golden, fresh);
    printf("the %s lines of %s are out of date; --update rewrites them\n", style.prefix, golden->path);
    return EXIT_DIFFERENT;
}

static int run(int argc, char **argv) {
    Command command = {"GOLDEN [FILE]",
                       "Compares IR with a golden file or with a test's FileCheck lines, or records them.",
                       "0 if they agree or were recorded, 1 if they differ and 2 for trouble", .least_operands = 1,
                       .most_operands = 2};
    Golden golden = {0};
    ADD_OPTIONS(&command, {"update", 'u', NULL, "write GOLDEN if it differs or is missing", .flag = &golden.update},
                {"filecheck", 0, "[=PREFIX]", "GOLDEN is a test with CHECK lines", .value = &golden.prefix});
    const char **paths = parse_command_line(&command, argc, argv);
    golden.path = paths[0];
    if (is_standard_output(golden.path))
        usage_error("GOLDEN must be a file");
    arrdel(paths, 0);
    Module *module = load_operands(LEN(paths) ? paths : NULL, &(FrontendOptions){0});
    print_module(&golden.ir, module, (PrintOptions){.omit_locations = true});
    verdict = golden.prefix ? check_lines(&golden) : check_file(&golden);
    return EXIT_SAME;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run) == EXIT_SAME ? verdict : EXIT_TROUBLE; }
