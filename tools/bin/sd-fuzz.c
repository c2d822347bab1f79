// sd-fuzz: checks autodiff, the passes and the devices on seeded random programs.
#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/cli/cli.h"
#include "tools/fuzz/random_program.h"

enum { SECONDS_FOR_ONE = 120, SECONDS_FOR_A_CANDIDATE = 10 };

typedef struct {
    uint64_t seed;
    const Device **devices;
    Outcome outcome; // that a reduction keeps
} Job;

// In a process of its own, so that a crash is one more finding. `source` is NULL for the seed's own program.
static Outcome check_apart(const Job *job, const char *source, bool quiet) {
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        fail(NO_LOC, "cannot start a process: %s", strerror(errno));
    if (!child) {
        alarm(quiet ? SECONDS_FOR_A_CANDIDATE : SECONDS_FOR_ONE);
        const char *message = NULL;
        Outcome outcome =
            judge_program(source ? source : generate_program(job->seed), job->seed, job->devices, &message);
        if (message && !quiet)
            printf("seed %" PRIu64 ": %s", job->seed, message);
        fflush(NULL);
        context_destroy(context_current()); // so that devices remove their files
        _exit((int)outcome);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && !quiet)
        printf("seed %" PRIu64 ": %s\n", job->seed, strsignal(WTERMSIG(status)));
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_BAD_INPUT && !quiet)
        printf("seed %" PRIu64 ": the check itself failed\n", job->seed);
    return WIFEXITED(status) ? (Outcome)WEXITSTATUS(status) : OUTCOME_CRASH;
}

static bool agrees(Outcome outcome) { return outcome == OUTCOME_AGREES || outcome == OUTCOME_AGREES_LOOSELY; }

static bool fails_alike(const char *source, void *data) {
    const Job *job = data;
    return check_apart(job, source, true) == job->outcome;
}

static int print_reduced(Job *job, const char *source) {
    job->outcome = check_apart(job, source, true);
    if (agrees(job->outcome))
        fail(NO_LOC, "the program does not fail");
    source = reduce_program(source, fails_alike, job);
    printf("%s/*\n", source);
    check_apart(job, source, false);
    puts("*/");
    return 0;
}

static int run(int argc, char **argv) {
    const char *seed = "1", *count_text = "1", **device_names = NULL;
    bool print = false, reduce = false, stop = false;
    Command command = {.operands = "[FILE]", .most_operands = 1};
    command.summary = "Checks autodiff, the passes and the devices on random programs, or on FILE, which is like one.";
    ADD_OPTIONS(&command, {"seed", 's', "N", "of the first program (1)", .value = &seed},
                {"count", 'n', "N", "how many programs (1)", .value = &count_text},
                {"device", 'd', "NAME", "compare this device with the interpreter too", .list = &device_names},
                {"stop", 0, NULL, "stop at the first failure", .flag = &stop},
                {"print", 0, NULL, "print the first program", .flag = &print},
                {"reduce", 0, NULL, "print a small program that fails as the first does", .flag = &reduce});
    const char **paths = parse_command_line(&command, argc, argv);
    Job job = {.seed = option_number("--seed", seed, 0, INT64_MAX / 2)};
    uint64_t count = option_number("--count", count_text, 1, UINT32_MAX), done = 0, failed = 0, loose = 0;
    FOR_EACH (name, device_names) {
        if (!device_named(name))
            usage_error("there is no device '%s'", name);
        arrput(job.devices, device_named(name));
    }
    Text file = NULL;
    if (paths && !read_file(paths[0], &file))
        fail(NO_LOC, "cannot read %s: %s", paths[0], strerror(errno));
    if (print)
        return fputs(generate_program(job.seed), stdout) < 0;
    if (reduce)
        return print_reduced(&job, file ? file : generate_program(job.seed));

    for (; done < count && !(stop && failed); done++, job.seed++) {
        Outcome outcome = check_apart(&job, file, false);
        failed += !agrees(outcome);
        loose += outcome == OUTCOME_AGREES_LOOSELY;
    }
    printf("%" PRIu64 " programs, %" PRIu64 " disagreements; %" PRIu64 " too ill-conditioned for one of the checks\n",
           done, failed, loose);
    return failed != 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run); }
