#include "tools/fuzz/pass_check.h"

#include "ir/forms/formats.h"
#include "tools/workbench/check/reduce.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

// A pass takes about a millisecond on these programs. The limits are on processor time, which other work on the
// machine does not use up; the one on real time is for a pass that waits.
enum { PASS_MILLISECONDS = 3000, HANGING_CANDIDATE_MILLISECONDS = 100, WAITING_SECONDS = 120 };
enum { CANDIDATE_STEPS = 2000000 };

typedef struct {
    const PassCheck *check;
    const char *text;
    uint32_t milliseconds; // for one pass
    Finding *finding;      // shared with the parent, and always what is to be said if the process ends now
    Checker *checker;
    Module *module;
} Examination;

static Module *load_text(const char *text) {
    // A pass must keep what any program gives, and may change which way a tie falls.
    FrontendOptions options = {.row_major = true, .allow_lost_derivatives = true};
    arrput(options.defines, "UNTIED");
    arrput(options.inputs, ((SourceInput){"random.slang", text, strlen(text)}));
    return load_module(&options);
}

// ---- In the child ----

static void limit_time(uint32_t milliseconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000}}, NULL);
}

static void describe(Finding *finding, FindingKind kind, const char *description) {
    finding->kind = kind;
    (void)snprintf(finding->description, sizeof finding->description, "%s", description);
}

_Noreturn static void conclude(Finding *finding, FindingKind kind, const char *description) {
    describe(finding, kind, description);
    _exit(0);
}

static void before_pass(const Pass *pass, Module *module, void *data) {
    (void)module;
    Examination *examination = data;
    (void)snprintf(examination->finding->pass, sizeof examination->finding->pass, "%s", pass_text(pass));
    describe(examination->finding, FINDING_CRASH, "crashed, or ended the process");
    limit_time(examination->milliseconds);
}

static void verify(void *module) {
    module_forget_effects(module);
    module_verify(module);
}

static void after_pass(const Pass *pass, Module *module, void *data) {
    (void)pass;
    Examination *examination = data;
    Finding *finding = examination->finding;
    const char *flaw = attempt(verify, module);
    limit_time(0);
    if (flaw)
        conclude(finding, FINDING_INVALID_IR, format("left invalid IR: %s", flaw));
    Fault fault = checker_advance(examination->checker, module);
    finding->fault = fault.kind;
    if (fault.kind)
        conclude(finding, FINDING_FAULT, format("changed the program's results: %s", fault.description));
    finding->passes_before++;
}

static void start_checking(void *data) {
    Examination *examination = data;
    examination->module = load_text(examination->text);
    examination->checker = checker_start(examination->module, examination->check->options);
}

static void run_checked_passes(void *data) {
    Examination *examination = data;
    Driver driver = examination->check->driver;
    driver.before = before_pass;
    driver.after = after_pass;
    driver.data = examination;
    run_pass_list(&driver, examination->module, examination->check->passes);
}

static void examine(void *data) {
    Examination *examination = data;
    const char *message = attempt(start_checking, examination);
    if (message)
        conclude(examination->finding, FINDING_UNCHECKED, message);
    message = attempt(run_checked_passes, examination);
    if (message)
        conclude(examination->finding, FINDING_REFUSAL, format("refused the program: %s", message));
    conclude(examination->finding, FINDING_NONE, "");
}

// ---- In the parent ----

static Finding examine_apart(const PassCheck *check, const char *text, uint32_t milliseconds) {
    Finding *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        fail(NO_LOC, "cannot share memory: %s", strerror(errno));
    *shared = (Finding){FINDING_CRASH, .pass = "parse"};
    fflush(NULL);
    pid_t child = fork();
    if (child < 0)
        fail(NO_LOC, "cannot start a process: %s", strerror(errno));
    if (!child) {
        alarm(WAITING_SECONDS);
        context_run(context_current(), examine, &(Examination){check, text, milliseconds, .finding = shared});
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    Finding finding = *shared;
    munmap(shared, sizeof *shared);
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGPROF || WTERMSIG(status) == SIGALRM))
        describe(&finding, FINDING_HANG, "does not end");
    else if (WIFSIGNALED(status))
        describe(&finding, FINDING_CRASH, format("crashed: %s", strsignal(WTERMSIG(status))));
    return finding;
}

Finding check_passes(const PassCheck *check, const char *text) { return examine_apart(check, text, PASS_MILLISECONDS); }

// ---- Reducing ----

typedef struct {
    const PassCheck *check;
    const char *text;
    uint32_t passes_left;
    Text input;
} Replay;

static void stop_at_guilty_pass(const Pass *pass, Module *module, void *data) {
    (void)pass;
    Replay *replay = data;
    if (replay->passes_left--)
        return;
    module_write(&replay->input, module, FORMAT_TEXT);
    fail(NO_LOC, "far enough");
}

static void replay_passes(void *data) {
    Replay *replay = data;
    Driver driver = replay->check->driver;
    driver.before = stop_at_guilty_pass;
    driver.data = replay;
    run_pass_list(&driver, load_text(replay->text), replay->check->passes);
}

typedef struct {
    PassCheck check; // with the guilty pass alone
    Finding finding; // on the smallest input so far
} Shrinking;

static Verdict fails_alike(const char *candidate, const char *step, void *data) {
    (void)step;
    Shrinking *shrinking = data;
    const Finding *wanted = &shrinking->finding;
    // Every step in reducing a hang uses up the limit.
    uint32_t milliseconds = wanted->kind == FINDING_HANG ? HANGING_CANDIDATE_MILLISECONDS : PASS_MILLISECONDS;
    Finding finding = examine_apart(&shrinking->check, candidate, milliseconds);
    if (finding.kind != wanted->kind || finding.fault != wanted->fault || finding.passes_before ||
        !equal(finding.pass, wanted->pass))
        return VERDICT_DULL;
    shrinking->finding = finding;
    return VERDICT_INTERESTING;
}

static Text explain(const PassCheck *check, const char *text, const Finding *finding) {
    if (finding->kind != FINDING_FAULT)
        return NULL;
    Checker *checker = checker_start(load_text(text), check->options);
    const Pass *pass = check->passes[0];
    Text notes = find_guilty_rewrite(checker, pass, &check->driver.options), value = NULL;
    FOR_EACH (trial, checker->trials)
        if (!value)
            value = find_first_changed_value(checker, pass, &check->driver.options, trial);
    text_append(&notes, value ? value : "");
    return notes;
}

Reduction reduce_finding(const PassCheck *check, const char *text, const Finding *finding) {
    Replay replay = {check, text, finding->passes_before, NULL};
    Shrinking shrinking = {*check, *finding};
    shrinking.check.passes = NULL;
    if (!parse_passes(check->driver.plugins, finding->pass, &shrinking.check.passes))
        attempt(replay_passes, &replay);
    Reduction reduction = {.finding = *finding};
    if (!replay.input) { // the front end's own fault
        text_append(&reduction.text, text);
        reduction.first_lines = count_lines(text);
        return reduction;
    }
    // Many candidates loop for ever, so they get little time unless the program itself needs more.
    shrinking.check.options.dispatch.interp.max_steps = CANDIDATE_STEPS;
    if (fails_alike(replay.input, NULL, &shrinking) != VERDICT_INTERESTING)
        shrinking.check.options = check->options;
    reduction.text = reduce(replay.input, (Oracle){fails_alike, &shrinking});
    reduction.first_lines = count_lines(replay.input);
    reduction.finding = shrinking.finding;
    reduction.notes = explain(&shrinking.check, reduction.text, &reduction.finding);
    return reduction;
}
