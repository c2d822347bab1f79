// Checks one function at several inputs.
#include <math.h>

#include "ir/derivative.h"
#include "tools/gradcheck/harness.h"

enum { MAX_ABANDONED = 16 };

typedef struct {
    Harness *harness;
    Comparison *comparison;
    Gradcheck *check;
    Function *reference, *derivatives[MODE_COUNT];
    uint64_t seed;
} Checker;

// A large Jacobian has only some of its rows and of its columns checked at each input.
static void choose(uint32_t **chosen, uint32_t count, Random *random) {
    arrfree(*chosen);
    for (uint32_t i = 0; i < count; i++)
        if (random_below(random, count - i) < MAX_SIDE - LEN(*chosen))
            arrput(*chosen, i);
}

static void record_disagreement(const Checker *c) {
    Disagreement found = c->comparison->disagreement;
    found.output = coordinate_name(c->harness, c->harness->outputs[c->comparison->wrong_output]);
    if (found.kind == WRONG_SLOPE)
        found.input = coordinate_name(c->harness, c->harness->inputs[c->comparison->wrong_input]);
    found.seed = c->seed;
    found.arguments = harness_arguments(c->harness);
    c->check->verdict = VERDICT_WRONG;
    c->check->disagreement = found;
}

static void compare_sample(void *data) {
    const Checker *c = data;
    Comparison *comparison = c->comparison;
    Random random = {c->seed};
    choose(&comparison->rows, LEN(c->harness->outputs), &random);
    for (uint32_t row = LEN(comparison->rows); row--;) // a path may leave an `out` parameter unwritten
        if (comparison->values[comparison->rows[row]] == STALE)
            arrdel(comparison->rows, row);
    choose(&comparison->columns, LEN(c->harness->inputs), &random);
    compare_jacobians(comparison);
    for (uint32_t column = 0; column < LEN(comparison->columns); column++) {
        c->check->tally.agreed += comparison->tallies[column].agreed;
        c->check->tally.kinks += comparison->tallies[column].kinks;
        c->check->tally.undecided += comparison->tallies[column].undecided;
    }
    if (comparison->disagrees)
        record_disagreement(c);
}

static void call_unmoved(void *data) { take_values(data); }

static bool values_are_finite(const Checker *c) {
    for (uint32_t i = 0; i < LEN(c->harness->outputs); i++)
        if (!isfinite(c->comparison->values[i]))
            return false;
    return true;
}

static void check_samples(Checker *c, const GradcheckOptions *options) {
    Gradcheck *check = c->check;
    const char *trouble = "it is not finite at any input tried; give one with --set";
    uint64_t attempts = (uint64_t)options->samples * ATTEMPTS_PER_SAMPLE;
    for (uint64_t i = 0, abandoned = 0; i < attempts && check->samples < options->samples; i++) {
        c->seed = options->seed + i;
        harness_draw_inputs(c->harness, c->seed);
        const char *failure = attempt(call_unmoved, c->comparison);
        if (failure) {
            trouble = failure;
            if (++abandoned == MAX_ABANDONED)
                break;
            harness_stop(c->harness);
            harness_start(c->harness, c->reference, c->derivatives);
        }
        if (failure || !values_are_finite(c))
            continue;
        check->samples++;
        check->reason = attempt(compare_sample, c);
        if (check->reason)
            check->verdict = VERDICT_ERROR;
        if (check->verdict != VERDICT_OK)
            return;
    }
    if (!check->tally.agreed) {
        check->verdict = VERDICT_INCONCLUSIVE;
        check->reason = check->samples ? "each input tried is at a kink, or its differences do not settle" : trouble;
    }
}

static void build_reference(void *data) {
    Checker *c = data;
    c->reference = make_reference(c->reference);
}

// Gives the reason if there is nothing to compare.
static const char *make_functions(Checker *c, Function *function, const GradcheckOptions *options) {
    c->reference = isolate_function(function, FUNCTION_EXPORT);
    Gradcheck *check = c->check;
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        const char *lost = has_derivative_in(function, mode) ? find_lost_derivatives(c->reference, mode) : NULL;
        if (lost)
            check->messages = lost;
        if (lost && options->refuses_lost)
            check->unavailable[mode] = first_error(lost);
    }
    make_derivatives(c->reference, options->optimize, c->derivatives, check->unavailable);
    if (!c->derivatives[MODE_FWD] && !c->derivatives[MODE_BWD])
        return check->messages && options->refuses_lost ? "it loses a derivative" : "neither derivative can be made";
    return attempt(build_reference, c);
}

Gradcheck check_gradient(Function *function, const GradcheckOptions *options) {
    Gradcheck check = {.function = function, .verdict = VERDICT_SKIPPED};
    Checker c = {.harness = harness_create(function, options), .check = &check};
    check.reason = c.harness->unsupported;
    if (!c.harness->inputs || !c.harness->outputs)
        check.reason = c.harness->inputs ? "no output has a derivative" : "no input has a derivative";
    if (check.reason)
        return check;

    check.verdict = VERDICT_ERROR;
    check.reason = make_functions(&c, function, options);
    if (check.reason)
        return check;

    check.verdict = VERDICT_OK;
    double factor = precision_factor(c.reference->module);
    harness_start(c.harness, c.reference, c.derivatives);
    c.comparison = comparison_create(harness_subject(c.harness), options->tolerance * factor, options->floor * factor);
    check_samples(&c, options);
    harness_stop(c.harness);
    return check;
}
