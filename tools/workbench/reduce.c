// Delta debugging: each step tries all its opportunities at once, then halves, quarters and so on, until no step helps.
#include "tools/workbench/reduce.h"

#include "ir/formats.h"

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
    Text result;
} Attempt;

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

static void make_candidate(void *data) {
    Attempt *attempt = data;
    Module *module = module_read("<candidate>", attempt->text, strlen(attempt->text));
    attempt->step->apply(module, &attempt->selection);
    FOR_EACH (function, module->functions)
        function_resolve(function);
    module_forget_effects(module);
    module_verify(module);
    module_write(&attempt->result, module, FORMAT_TEXT);
    // What the verifier takes for granted, such as that a callee is still in the module, the reader checks.
    module_read("<candidate>", attempt->result, arrlenu(attempt->result));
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

// Returns whether the candidate has become the best. Each is made in a context of its own, so that memory stays flat.
static bool try_step(Reducer *reducer, const ShrinkStep *step, Selection *selection) {
    Attempt attempt = {reducer->best, step, *selection, NULL};
    Context *context = context_create();
    bool better = context_run(context, make_candidate, &attempt) && is_interesting(reducer, attempt.result, step);
    if (better) {
        arrfree(reducer->best);
        text_append(&reducer->best, attempt.result);
    }
    context_destroy(context);
    *selection = attempt.selection;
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
