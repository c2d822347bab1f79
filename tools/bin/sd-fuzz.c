// sd-fuzz: looks for faults in passes, autodiff and devices with seeded random programs.
#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/cli.h"
#include "tools/fuzz/pass_check.h"
#include "tools/fuzz/random_program.h"
#include "tools/workbench/check/reduce.h"

enum { SECONDS_FOR_ONE = 120, SECONDS_FOR_A_CANDIDATE = 10, MAX_STEPS = 50000000 };

typedef struct {
    PassCheck passes;
    const char **plugin_paths, **pass_options, *output;
    const Device **devices;
    bool checks_passes, checks_derivatives, writes_kernels, keep_going, stop;

    uint64_t seed;
    Outcome outcome; // that a reduction keeps
    uint64_t loose, refused, unchecked;
} Fuzzer;

static const char *generate(const Fuzzer *fuzzer) {
    return fuzzer->writes_kernels ? generate_kernel(fuzzer->seed) : generate_program(fuzzer->seed);
}

// ---- Derivatives and devices ----

// In a process of its own, so that a crash is one more finding.
static Outcome judge_apart(const Fuzzer *fuzzer, const char *source, bool quiet) {
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        fail(NO_LOC, "cannot start a process: %s", strerror(errno));
    if (!child) {
        alarm(quiet ? SECONDS_FOR_A_CANDIDATE : SECONDS_FOR_ONE);
        const char *message = NULL;
        Outcome outcome =
            (fuzzer->writes_kernels ? judge_kernel : judge_program)(source, fuzzer->seed, fuzzer->devices, &message);
        if (message && !quiet)
            printf("seed %" PRIu64 ": %s", fuzzer->seed, message);
        fflush(NULL);
        context_destroy(context_current()); // so that devices remove their files
        _exit((int)outcome);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && !quiet)
        printf("seed %" PRIu64 ": %s\n", fuzzer->seed, strsignal(WTERMSIG(status)));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_BAD_INPUT && !quiet)
        printf("seed %" PRIu64 ": the check itself failed\n", fuzzer->seed);
    return WIFEXITED(status) ? (Outcome)WEXITSTATUS(status) : OUTCOME_CRASH;
}

static bool fails_alike(const char *source, void *data) {
    const Fuzzer *fuzzer = data;
    return judge_apart(fuzzer, source, true) == fuzzer->outcome;
}

static void show_reduced(const Fuzzer *fuzzer, const char *text, uint32_t first_lines) {
    bool is_printed = is_standard_output(fuzzer->output);
    printf("\nReduced from %u lines to %u%s\n", first_lines, count_lines(text),
           is_printed ? ":\n" : format(", in %s.", fuzzer->output));
    Text bytes = NULL;
    text_append(&bytes, text);
    write_output(fuzzer->output, bytes);
    putchar('\n');
}

static bool has_right_derivatives(Fuzzer *fuzzer, const char *source) {
    fuzzer->outcome = judge_apart(fuzzer, source, false);
    fuzzer->loose += fuzzer->outcome == OUTCOME_AGREES_LOOSELY;
    fuzzer->refused += fuzzer->outcome == OUTCOME_RIGHTLY_REFUSED;
    if (is_good_outcome(fuzzer->outcome))
        return true;
    if (!fuzzer->keep_going && !fuzzer->stop) {
        const char *reduced = reduce_program(source, fails_alike, fuzzer);
        show_reduced(fuzzer, reduced, count_lines(source));
        judge_apart(fuzzer, reduced, false);
    }
    return false;
}

// ---- Passes ----

static void print_command_to_repeat(const Fuzzer *fuzzer, const Finding *finding) {
    printf("To repeat it: sd-opt");
    FOR_EACH (path, fuzzer->plugin_paths)
        printf(" --load %s", shell_quote(path));
    FOR_EACH (option, fuzzer->pass_options)
        printf(" --option %s", shell_quote(option));
    printf(" -p %s --check-each %s\n", shell_quote(finding->pass),
           is_standard_output(fuzzer->output) ? "FILE" : shell_quote(fuzzer->output));
}

static bool survives_passes(Fuzzer *fuzzer, const char *source) {
    Finding finding = check_passes(&fuzzer->passes, source);
    fuzzer->unchecked += finding.kind == FINDING_UNCHECKED;
    if (finding.kind == FINDING_UNCHECKED)
        printf("seed %" PRIu64 " is left out: %s\n", fuzzer->seed, finding.description);
    if (finding.kind == FINDING_NONE || finding.kind == FINDING_UNCHECKED)
        return true;
    printf("seed %" PRIu64 ": the pass '%s' %s\n", fuzzer->seed, finding.pass, finding.description);
    if (fuzzer->keep_going || fuzzer->stop)
        return false;
    Reduction reduction = reduce_finding(&fuzzer->passes, source, &finding);
    show_reduced(fuzzer, reduction.text, reduction.first_lines);
    printf("On that, '%s' %s\n", finding.pass, reduction.finding.description);
    print_coloured(stdout, reduction.notes, colour_diff);
    print_command_to_repeat(fuzzer, &finding);
    return false;
}

// ---- The command line ----

typedef struct {
    const char *seed, *count, *only, **lists, **device_names;
    bool print;
} Words;

static const char **read_words(Fuzzer *fuzzer, Words *words, int argc, char **argv) {
    Command command = {
        "[FILE]", "Looks for faults in the passes with random programs, or with FILE, and reduces the first.",
        "0 if it finds no fault, 1 if it finds one or the input is bad, and 2 for a wrong call", .most_operands = 1};
    ADD_OPTIONS(
        &command, {"load", 0, "FILE.so", "add a plug-in's pass or checkpoint policy", .list = &fuzzer->plugin_paths},
        {"option", 0, "PASS.NAME[=VALUE]", "set an option in every run of a pass", .list = &fuzzer->pass_options},
        {"passes", 'p', "PASS,...", "run these rather than sdc's pipeline", .list = &words->lists},
        {"only", 0, "passes|derivatives", "make only one of the two checks", .value = &words->only},
        {"kernels", 0, NULL, "write kernels, and check what sd-grad makes of them", .flag = &fuzzer->writes_kernels},
        {"device", 'd', "NAME", "compare this device with the interpreter too", .list = &words->device_names},
        {"seed", 's', "N", "of the first program (1)", .value = &words->seed},
        {"count", 'n', "N", "how many programs (1000)", .value = &words->count},
        {"output", 'o', "FILE", "write the reduced program there", .value = &fuzzer->output},
        {"stop", 0, NULL, "stop at the first fault without reducing it", .flag = &fuzzer->stop},
        {"keep-going", 'k', NULL, "list every program that fails, and reduce none", .flag = &fuzzer->keep_going},
        {"print", 0, NULL, "only print the first program", .flag = &words->print});
    return parse_command_line(&command, argc, argv);
}

static void choose_checks(Fuzzer *fuzzer, const Words *words, bool has_file) {
    Driver *driver = &fuzzer->passes.driver;
    load_plugins(driver, fuzzer->plugin_paths);
    set_pass_options(driver, fuzzer->pass_options);
    const Pass **passes = words->lists ? option_passes(driver, words->lists) : standard_pipeline(driver, true);
    fuzzer->passes.passes = expand_passes(driver, passes);
    if (has_pass_named(fuzzer->passes.passes, "legalize"))
        usage_error("legalisation is checked with --device");
    fuzzer->passes.options = DEFAULT_CHECK_OPTIONS;
    fuzzer->passes.options.dispatch.interp.max_steps = MAX_STEPS;
    FOR_EACH (name, words->device_names) {
        if (!device_named(name))
            usage_error("there is no device '%s'", name);
        arrput(fuzzer->devices, device_named(name));
    }
    if (words->only && !equal(words->only, "passes") && !equal(words->only, "derivatives"))
        usage_error("--only takes passes or derivatives, not '%s'", words->only);
    // The check of derivatives knows only the built-in pipeline and the generator's kernel.
    bool is_custom = fuzzer->plugin_paths || fuzzer->pass_options || words->lists;
    fuzzer->checks_passes = !words->only || equal(words->only, "passes");
    fuzzer->checks_derivatives = words->only ? !fuzzer->checks_passes : !is_custom && !has_file;
    if (fuzzer->writes_kernels) {
        fuzzer->checks_passes = false;
        fuzzer->checks_derivatives = true;
    }
    if (is_custom && fuzzer->checks_derivatives)
        usage_error("--load, --option and --passes are for the check of passes");
    if (fuzzer->devices && !fuzzer->checks_derivatives)
        usage_error("--device is for the check of derivatives");
}

typedef struct {
    Fuzzer *fuzzer;
    const char *source; // NULL for the seed's own
    bool has_passed;
} Round;

static void try_program(void *data) {
    Round *round = data;
    Fuzzer *fuzzer = round->fuzzer;
    const char *source = round->source ? round->source : generate(fuzzer);
    round->has_passed = (!fuzzer->checks_passes || survives_passes(fuzzer, source)) &&
                        (!fuzzer->checks_derivatives || has_right_derivatives(fuzzer, source));
}

static int fuzz(int argc, char **argv) {
    Fuzzer fuzzer = {0};
    Words words = {.seed = "1", .count = "1000"};
    const char **paths = read_words(&fuzzer, &words, argc, argv);
    choose_checks(&fuzzer, &words, paths != NULL);
    fuzzer.seed = option_number("--seed", words.seed, 0, INT64_MAX / 2);
    uint64_t count = paths ? 1 : option_number("--count", words.count, 1, UINT32_MAX), done = 0, failed = 0;
    if (words.print)
        return fputs(generate(&fuzzer), stdout) < 0;
    Text file = NULL;
    if (paths && !read_file(paths[0], &file))
        fail(NO_LOC, "cannot read %s: %s", paths[0], strerror(errno));
    if (paths)
        text_append(&file, "");

    for (; done < count && (fuzzer.keep_going || !failed); done++, fuzzer.seed++) {
        Round round = {&fuzzer, file, false};
        // A context for each, so that a long run does not grow.
        Context *context = context_create();
        const char *trouble = attempt_in(context, try_program, &round);
        context_destroy(context);
        if (trouble)
            fail(NO_LOC, "%s", trouble);
        failed += !round.has_passed;
    }
    printf("%" PRIu64 " program%s, %" PRIu64 " with a fault", done, done == 1 ? "" : "s", failed);
    if (fuzzer.refused)
        printf("; %" PRIu64 " rightly refused", fuzzer.refused);
    if (fuzzer.loose)
        printf("; %" PRIu64 " too ill-conditioned for one of the checks", fuzzer.loose);
    putchar('\n');
    return failed || fuzzer.unchecked == done;
}

int main(int argc, char **argv) { return tool_main(argc, argv, fuzz); }
