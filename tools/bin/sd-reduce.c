#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for nftw()
#include "tools/cli/cli.h"
#include "tools/workbench/check/reduce.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    const char *script, *candidate_path;
    bool quiet;
    time_t timeout_seconds;
    sigset_t awaited; // blocked, so that only the wait for a test receives them
    uint32_t tests;
} Session;

// A candidate that loops for ever must not hold up the rest: by default it gets this many times the first test's time.
enum { PATIENCE = 10, LONGEST_TEST_SECONDS = 24 * 60 * 60 };
enum { MAX_OPEN_DIRECTORIES = 16 };

// The script runs in a process group of its own, so that a timeout ends all that it has started.
static pid_t start_script(const Session *session, bool show_output) {
    bool is_file = access(session->script, F_OK) == 0;
    const char *file = strchr(session->script, '/') ? session->script : format("./%s", session->script);
    const char *command = !is_file                  ? format("%s \"$1\"", session->script)
                          : access(file, X_OK) == 0 ? "\"$0\" \"$1\""
                                                    : "sh \"$0\" \"$1\"";
    const char *arguments[] = {"sh", "-c", command, is_file ? file : "sh", session->candidate_path, NULL};

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!show_output)
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

    pid_t child;
    int error = posix_spawn(&child, "/bin/sh", &files, &attributes, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    if (error)
        fail(NO_LOC, "cannot start the test: %s", strerror(error));
    return child;
}

static Verdict run_script(Session *session, const char *candidate, bool show_output) {
    FILE *file = fopen(session->candidate_path, "w");
    bool written = file && fputs(candidate, file) != EOF;
    if (!file || fclose(file) != 0 || !written)
        fail(NO_LOC, "cannot write '%s': %s", session->candidate_path, strerror(errno));
    session->tests++;
    pid_t child = start_script(session, show_output);
    int received, status = -1;
    do // the signal may be a stale one, from another child
        received = sigtimedwait(&session->awaited, NULL, &(struct timespec){.tv_sec = session->timeout_seconds});
    while (received == SIGCHLD && waitpid(child, &status, WNOHANG) == 0);
    if (received != SIGCHLD) {
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    if (received == SIGINT || received == SIGTERM)
        return VERDICT_STOP;
    return status == 0 ? VERDICT_INTERESTING : VERDICT_DULL;
}

static Verdict test(const char *candidate, const char *step, void *data) {
    Session *session = data;
    Verdict verdict = run_script(session, candidate, false);
    if (verdict == VERDICT_INTERESTING && !session->quiet)
        fprintf(stderr, "%6u lines after %5u tests: %-32s%c", count_lines(candidate), session->tests, step,
                isatty(STDERR_FILENO) ? '\r' : '\n');
    return verdict;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    remove(path);
    return 0;
}

static void remove_directory(void *path) { nftw(path, remove_entry, MAX_OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS); }

// The tests get the directory as their TMPDIR, so that what their crashes leave goes with it.
static const char *make_candidate_path(void) {
    Text directory = NULL;
    text_printf(&directory, "%s/sd-reduce-XXXXXX", temporary_directory());
    if (!mkdtemp(directory))
        fail(NO_LOC, "cannot make a temporary directory: %s", strerror(errno));
    context_defer(remove_directory, directory);
    setenv("TMPDIR", directory, true);
    return format("%s/candidate.sdir", directory);
}

static int shrink(int argc, char **argv) {
    Command command = {
        "--test SCRIPT [FILE]",
        "Shrinks IR, keeping it valid, while `SCRIPT CANDIDATE` exits 0. If interrupted, writes the best so far.",
        .most_operands = 1};
    Session session = {.timeout_seconds = LONGEST_TEST_SECONDS};
    const char *output = NULL, *timeout = NULL;
    ADD_OPTIONS(&command,
                {"test", 't', "SCRIPT", "a program, or the start of a shell command", .value = &session.script},
                {"timeout", 0, "SECONDS", "for one test; by default ten times the first", .value = &timeout},
                {"quiet", 'q', NULL, "show no progress", .flag = &session.quiet});
    add_output_option(&command, &output);
    const char **paths = parse_command_line(&command, argc, argv);
    if (!session.script)
        usage_error("--test is required");
    if (timeout)
        session.timeout_seconds = (time_t)option_number("--timeout", timeout, 1, LONGEST_TEST_SECONDS);

    Text original = NULL;
    module_write(&original, load_operands(paths, &(FrontendOptions){0}), FORMAT_TEXT);
    sigemptyset(&session.awaited);
    sigaddset(&session.awaited, SIGCHLD);
    sigaddset(&session.awaited, SIGINT);
    sigaddset(&session.awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &session.awaited, NULL);
    session.candidate_path = make_candidate_path();

    time_t start = time(NULL);
    if (run_script(&session, original, true) != VERDICT_INTERESTING)
        fail(NO_LOC, "the test does not exit 0 on the input, so there is nothing to reduce");
    if (!timeout)
        session.timeout_seconds = MAX(PATIENCE * (time(NULL) - start), 2);
    Text reduced = reduce(original, (Oracle){test, &session});
    if (!session.quiet)
        fprintf(stderr, "%6u lines after %5u tests: from %-32u\n", count_lines(reduced), session.tests,
                count_lines(original));
    write_output(output, reduced);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, shrink); }
