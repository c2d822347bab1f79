// Compares Jacobians, entry by entry, and tells a fault from a kink and from rounding.
#include <float.h>
#include <math.h>

#include "tools/driver/random.h"
#include "tools/gradcheck/harness.h"

// A larger Jacobian has this many of its rows and of its columns checked at each input.
enum { MAX_SIDE = 128, ATTEMPTS_PER_SAMPLE = 8, MAX_ABANDONED = 16, STEP_COUNT = 7 };
static const double FIRST_STEP = 1e-6, LARGEST_STEP = 1e-3, STEP_RATIO = 0.17, SMALL_INPUT = 1e-2;
// An estimate of an error is trusted within this factor.
static const double SAFETY = 10;

typedef struct {
    double slope, error;
    double bend; // half the difference between the slopes on the two sides
} Estimate;

// Central differences of every output along one input.
typedef struct {
    Estimate *estimates;
    bool crossed; // a branch or a piecewise op went another way
} Differences;

typedef struct {
    Harness *harness;
    Gradcheck *check;
    double tolerance, floor;
    Function *reference, *derivatives[MODE_COUNT];
    uint64_t seed, decisions;
    uint32_t *rows, *columns;   // the outputs and the inputs to check
    double *values;             // of each output
    double *slopes[MODE_COUNT]; // by row, then column
    double *ahead, *behind, *baseline;
    Differences quick, ladder[STEP_COUNT], best, retry;
} Checker;

static bool agree(const Checker *c, double a, double b, double slack) {
    return isfinite(a) && isfinite(b) && fabs(a - b) <= c->tolerance * fmax(fabs(a), fabs(b)) + slack;
}

// ---- Differences ----

static void take_differences(Checker *c, uint32_t input, double step, Differences *differences) {
    double x = harness_input(c->harness, input);
    step = (x + step) - x;
    differences->crossed = harness_call(c->harness, input, step, c->ahead) != c->decisions;
    differences->crossed |= harness_call(c->harness, input, -step, c->behind) != c->decisions;
    FOR_EACH (row, c->rows) {
        double ahead = c->ahead[row], behind = c->behind[row];
        differences->estimates[row_index] = (Estimate){
            .slope = (ahead - behind) / (2 * step),
            .error = DBL_EPSILON * fmax(fabs(ahead), fabs(behind)) / step,
            .bend = fabs(ahead - 2 * c->values[row] + behind) / (2 * step),
        };
    }
}

// Tries ever smaller steps, and takes for each output the one that best agrees with its neighbours.
static void refine_differences(Checker *c, uint32_t input, double scale, Differences *best) {
    for (int i = 0; i < STEP_COUNT; i++)
        take_differences(c, input, scale * LARGEST_STEP * pow(STEP_RATIO, i), &c->ladder[i]);
    best->crossed = c->ladder[STEP_COUNT - 3].crossed;
    for (uint32_t row = 0; row < LEN(c->rows); row++) {
        best->estimates[row] = (Estimate){NAN, INFINITY, 0};
        for (int i = 1; i + 1 < STEP_COUNT; i++) {
            Estimate estimate = c->ladder[i].estimates[row];
            double larger = c->ladder[i - 1].estimates[row].slope, smaller = c->ladder[i + 1].estimates[row].slope;
            // Truncation falls with the square of the step.
            estimate.error += fabs(estimate.slope - larger) * STEP_RATIO + fabs(estimate.slope - smaller);
            bool smooth = !c->ladder[i - 1].crossed && !c->ladder[i].crossed && !c->ladder[i + 1].crossed;
            if (smooth && estimate.error < best->estimates[row].error)
                best->estimates[row] = estimate;
        }
        // A bend that does not shrink with the step is a corner that no branch shows, as in sqrt(x * x).
        double first = c->ladder[0].estimates[row].bend, later = c->ladder[2].estimates[row].bend;
        best->estimates[row].bend = later > first / 2 && later > SAFETY * c->ladder[2].estimates[row].error ? later : 0;
    }
}

static bool is_sharp(const Checker *c, Estimate estimate) {
    return estimate.error <= c->tolerance * fabs(estimate.slope) + c->floor;
}

static double scale_of(double x) { return x == 0 ? 1 : fabs(x); }

// Steps in proportion to a tiny input may be lost in rounding; then larger ones decide, if they fit the first.
static void find_best_differences(Checker *c, uint32_t input) {
    double scale = scale_of(harness_input(c->harness, input));
    refine_differences(c, input, scale, &c->best);
    if (scale >= SMALL_INPUT)
        return;
    refine_differences(c, input, 1, &c->retry);
    for (uint32_t row = 0; row < LEN(c->rows); row++) {
        Estimate *small = &c->best.estimates[row], large = c->retry.estimates[row];
        if (!is_sharp(c, *small) && is_sharp(c, large) && fabs(large.slope - small->slope) <= SAFETY * small->error)
            *small = large;
    }
}

// ---- Derivatives ----

// Not 1, so that a rule that forgets its seed is caught.
static double seed_for(uint32_t index) { return index % 2 ? -0.75 : 1.5; }

static double *entry(const Checker *c, Mode mode, uint32_t row, uint32_t column) {
    return &c->slopes[mode][(size_t)row * LEN(c->columns) + column];
}

// A custom rule may take derivatives from a buffer. What it gives for a seed of zero is not a slope.
static double without_baseline(const Checker *c, double number, uint32_t index) {
    return c->harness->has_buffers && isfinite(c->baseline[index]) ? number - c->baseline[index] : number;
}

static void disagree(Checker *c, Disagreement disagreement, uint32_t output) {
    disagreement.output = coordinate_name(c->harness, c->harness->outputs[output]);
    disagreement.seed = c->seed;
    disagreement.arguments = harness_arguments(c->harness);
    c->check->verdict = VERDICT_WRONG;
    c->check->disagreement = disagreement;
}

static void run_forward(Checker *c) {
    harness_forward(c->harness, 0, 0, c->behind, c->baseline);
    FOR_EACH (row, c->rows) {
        if (agree(c, c->behind[row], c->values[row], c->floor))
            continue;
        disagree(c, (Disagreement){.slopes = {c->behind[row]}, .expected = c->values[row], .wrong = {true}}, row);
        return;
    }
    FOR_EACH (column, c->columns) {
        harness_forward(c->harness, column, seed_for(column), c->behind, c->ahead);
        FOR_EACH (row, c->rows)
            *entry(c, MODE_FWD, row_index, column_index) = without_baseline(c, c->ahead[row], row) / seed_for(column);
    }
}

static void run_reverse(Checker *c) {
    if (c->harness->has_buffers)
        harness_reverse(c->harness, 0, 0, c->baseline);
    FOR_EACH (row, c->rows) {
        harness_reverse(c->harness, row, seed_for(row), c->ahead);
        FOR_EACH (column, c->columns)
            *entry(c, MODE_BWD, row_index, column_index) =
                without_baseline(c, c->ahead[column], column) / seed_for(row);
    }
}

// ---- Comparing ----

// Rounding in the largest slope of an output spills into the others.
static double row_floor(const Checker *c, uint32_t row) {
    Mode mode = c->derivatives[MODE_BWD] ? MODE_BWD : MODE_FWD;
    double largest = 0;
    for (uint32_t column = 0; column < LEN(c->columns); column++)
        if (isfinite(*entry(c, mode, row, column)))
            largest = fmax(largest, fabs(*entry(c, mode, row, column)));
    return c->floor * fmax(1, largest);
}

static bool column_agrees(const Checker *c, uint32_t column, const double *floors) {
    for (uint32_t row = 0; row < LEN(c->rows); row++) {
        Estimate estimate = c->quick.estimates[row];
        for (Mode mode = 0; mode < MODE_COUNT; mode++)
            if (c->derivatives[mode] && !agree(c, *entry(c, mode, row, column), estimate.slope, floors[row]))
                return false;
        if (!is_sharp(c, estimate) || estimate.bend > sqrt(c->tolerance) * (fabs(estimate.slope) + 1))
            return false;
    }
    return !c->quick.crossed;
}

static void judge_entry(Checker *c, uint32_t row, uint32_t column, double floor) {
    Estimate estimate = c->best.estimates[row];
    bool kink = c->best.crossed || estimate.bend > floor + c->tolerance * fabs(estimate.slope);
    bool usable = !kink && isfinite(estimate.error);
    Disagreement found = {.expected = usable ? estimate.slope : NAN};
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        double slope = found.slopes[mode] = c->derivatives[mode] ? *entry(c, mode, row, column) : NAN;
        found.wrong[mode] = c->derivatives[mode] && usable && (isfinite(slope) || is_sharp(c, estimate)) &&
                            !agree(c, slope, estimate.slope, floor + SAFETY * estimate.error);
    }
    double forward = found.slopes[MODE_FWD], reverse = found.slopes[MODE_BWD];
    bool modes_differ = isfinite(forward) && isfinite(reverse) && !agree(c, forward, reverse, floor);
    if (found.wrong[MODE_FWD] || found.wrong[MODE_BWD] || modes_differ) {
        found.input = coordinate_name(c->harness, c->harness->inputs[c->columns[column]]);
        disagree(c, found, c->rows[row]);
    } else if (kink) {
        c->check->kinks++;
    } else if (usable && is_sharp(c, estimate)) {
        c->check->agreed++;
    } else {
        c->check->undecided++;
    }
}

static void compare_sample(void *data) {
    Checker *c = data;
    if (c->derivatives[MODE_FWD])
        run_forward(c);
    if (c->derivatives[MODE_BWD])
        run_reverse(c);
    double floors[MAX_SIDE];
    for (uint32_t row = 0; row < LEN(c->rows); row++)
        floors[row] = row_floor(c, row);
    FOR_EACH (input, c->columns) {
        if (c->check->verdict == VERDICT_WRONG)
            return;
        take_differences(c, input, FIRST_STEP * scale_of(harness_input(c->harness, input)), &c->quick);
        if (column_agrees(c, input_index, floors)) {
            c->check->agreed += LEN(c->rows);
            continue;
        }
        find_best_differences(c, input);
        for (uint32_t row = 0; row < LEN(c->rows) && c->check->verdict != VERDICT_WRONG; row++)
            judge_entry(c, row, input_index, floors[row]);
    }
}

// ---- Samples ----

static void choose(uint32_t **chosen, uint32_t count, Random *random) {
    arrfree(*chosen);
    for (uint32_t i = 0; i < count; i++)
        if (random_below(random, count - i) < MAX_SIDE - LEN(*chosen))
            arrput(*chosen, i);
}

static void call_unmoved(void *data) {
    Checker *c = data;
    c->decisions = harness_call(c->harness, 0, 0, c->values);
}

static void allocate_tables(Checker *c) {
    uint32_t outputs = LEN(c->harness->outputs), inputs = LEN(c->harness->inputs);
    c->values = NEW_ARRAY(double, outputs);
    c->ahead = NEW_ARRAY(double, MAX(outputs, inputs));
    c->behind = NEW_ARRAY(double, outputs);
    c->baseline = NEW_ARRAY(double, MAX(outputs, inputs));
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        c->slopes[mode] = NEW_ARRAY(double, MIN(outputs, MAX_SIDE) * MIN(inputs, MAX_SIDE));
    c->quick.estimates = NEW_ARRAY(Estimate, outputs);
    c->best.estimates = NEW_ARRAY(Estimate, outputs);
    c->retry.estimates = NEW_ARRAY(Estimate, outputs);
    for (int i = 0; i < STEP_COUNT; i++)
        c->ladder[i].estimates = NEW_ARRAY(Estimate, outputs);
}

static bool values_are_finite(const Checker *c) {
    for (uint32_t i = 0; i < LEN(c->harness->outputs); i++)
        if (!isfinite(c->values[i]))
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
        const char *failure = attempt(call_unmoved, c);
        if (failure) {
            trouble = failure;
            if (++abandoned == MAX_ABANDONED)
                break;
            harness_stop(c->harness);
            harness_start(c->harness, c->reference, c->derivatives);
        }
        if (failure || !values_are_finite(c))
            continue;
        Random random = {c->seed};
        choose(&c->rows, LEN(c->harness->outputs), &random);
        for (uint32_t row = LEN(c->rows); row--;) // a path may leave an `out` parameter unwritten
            if (c->values[c->rows[row]] == STALE)
                arrdel(c->rows, row);
        choose(&c->columns, LEN(c->harness->inputs), &random);
        check->samples++;
        check->reason = attempt(compare_sample, c);
        if (check->reason)
            check->verdict = VERDICT_ERROR;
        if (check->verdict != VERDICT_OK)
            return;
    }
    if (!check->agreed) {
        check->verdict = VERDICT_INCONCLUSIVE;
        check->reason = check->samples ? "each input tried is at a kink, or its differences do not settle" : trouble;
    }
}

static void build_reference(void *data) {
    Checker *c = data;
    c->reference = make_reference(c->reference);
}

// The compiler folds constants in their own precision.
static double precision_factor(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (type_lane(inst->type)->kind == TYPE_F16)
                return 100;
    return 1;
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
    c.reference = isolate_function(function);
    make_derivatives(c.reference, options->optimize, c.derivatives, check.unavailable);
    if (!c.derivatives[MODE_FWD] && !c.derivatives[MODE_BWD])
        check.reason = "neither derivative can be made";
    else
        check.reason = attempt(build_reference, &c);
    if (check.reason)
        return check;

    check.verdict = VERDICT_OK;
    c.tolerance = options->tolerance * precision_factor(c.reference->module);
    c.floor = options->floor * precision_factor(c.reference->module);
    allocate_tables(&c);
    harness_start(c.harness, c.reference, c.derivatives);
    check_samples(&c, options);
    harness_stop(c.harness);
    return check;
}
