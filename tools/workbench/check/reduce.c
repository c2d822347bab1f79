// Delta debugging: each step tries all its opportunities at once, then halves, quarters and so on, until no step helps.
#include "tools/workbench/check/reduce.h"

#include "ir/forms/formats.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    Oracle oracle;
    Text best;
    struct {
        size_t key;
    } * tried; // hashes
    bool stopped;
} Reducer;

typedef struct {
    const char *text;
    const ShrinkStep *step;
    Selection selection;
    FILE *to_parent;
} Attempt;

enum { STEP_SECONDS = 10 };

uint32_t count_lines(const char *text) {
    uint32_t lines = 0;
    for (; (text = strchr(text, '\n')); text++)
        lines++;
    return lines;
}

static bool is_smaller(const char *text, const char *than) {
    uint32_t lines = count_lines(text), limit = count_lines(than);
    return lines != limit ? lines < limit : strlen(text) < strlen(than);
}

// Sends how many opportunities the step has met and then, if it is valid, the candidate with its NUL.
static void send_candidate(void *data) {
    Attempt *attempt = data;
    Module *module = module_read("<candidate>", attempt->text, strlen(attempt->text));
    attempt->step->apply(module, &attempt->selection);
    fwrite(&attempt->selection.met, sizeof attempt->selection.met, 1, attempt->to_parent);
    fflush(attempt->to_parent);
    FOR_EACH (function, module->functions)
        function_resolve(function);
    module_forget_effects(module);
    module_verify(module);
    Text candidate = NULL;
    module_write(&candidate, module, FORMAT_TEXT);
    // What the verifier takes for granted, such as that a callee is still in the module, the reader checks.
    module_read("<candidate>", candidate, arrlenu(candidate));
    fwrite(candidate, arrlenu(candidate) + 1, 1, attempt->to_parent);
    fflush(attempt->to_parent);
}

// In a process of its own, because some steps run passes, and the fault being reduced may be a crash in one of those.
// Returns NULL if there is no valid candidate.
static Text make_candidate(const char *text, const ShrinkStep *step, Selection *selection) {
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        fail(NO_LOC, "cannot start a process: %s", strerror(errno));
    if (child == 0) {
        alarm(STEP_SECONDS);
        context_run(context_create(), send_candidate, &(Attempt){text, step, *selection, fdopen(ends[1], "w")});
        _exit(0);
    }
    close(ends[1]);
    Text candidate = NULL;
    char bytes[BUFSIZ];
    if (read(ends[0], &selection->met, sizeof selection->met) > 0)
        for (ssize_t size; (size = read(ends[0], bytes, sizeof bytes)) > 0;)
            text_append_span(&candidate, bytes, (size_t)size);
    close(ends[0]);
    waitpid(child, NULL, 0);
    if (candidate && arrlast(candidate) != 0)
        arrfree(candidate);
    return candidate;
}

static bool is_interesting(Reducer *reducer, const char *candidate, const ShrinkStep *step) {
    size_t hash = stbds_hash_string((char *)candidate, 0);
    if (!is_smaller(candidate, reducer->best) || hmgeti(reducer->tried, hash) >= 0)
        return false;
    hmputs(reducer->tried, (__typeof__(*reducer->tried)){hash});
    Verdict verdict = reducer->oracle.test(candidate, step->name, reducer->oracle.data);
    reducer->stopped = verdict == VERDICT_STOP;
    return verdict == VERDICT_INTERESTING;
}

// Returns whether the candidate has become the best.
static bool try_step(Reducer *reducer, const ShrinkStep *step, Selection *selection) {
    Text candidate = make_candidate(reducer->best, step, selection);
    bool better = candidate && is_interesting(reducer, candidate, step);
    if (better) {
        arrfree(reducer->best);
        text_append(&reducer->best, candidate);
    }
    arrfree(candidate);
    return better;
}

// Goes from the last opportunity to the first, so that uses go before their definitions and numbers stay put.
static bool sweep(Reducer *reducer, const ShrinkStep *step, uint32_t pieces, bool *can_divide) {
    Selection none = {0};
    bool shrank = try_step(reducer, step, &none);
    uint32_t size = (none.met + pieces - 1) / pieces;
    *can_divide |= size > 1;
    for (uint32_t end = none.met; end > 0 && !reducer->stopped; end -= MIN(size, end))
        shrank |= try_step(reducer, step, &(Selection){end - MIN(size, end), end, 0});
    return shrank;
}

Text reduce(const char *text, Oracle oracle) {
    Reducer reducer = {.oracle = oracle};
    text_append(&reducer.best, text);
    // All steps take large bites before any takes small ones.
    for (uint32_t pieces = 1; !reducer.stopped;) {
        bool shrank = false, can_divide = false;
        for (const ShrinkStep *step = shrink_steps; step->name && !reducer.stopped; step++)
            shrank |= sweep(&reducer, step, pieces, &can_divide);
        if (can_divide)
            pieces *= 2;
        else if (!shrank)
            break;
    }
    return reducer.best;
}
