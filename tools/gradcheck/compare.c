#include "tools/gradcheck/compare.h"

#include <float.h>
#include <math.h>

static const double FIRST_STEP = 1e-6, LARGEST_STEP = 1e-3, STEP_RATIO = 0.17, SMALL_INPUT = 1e-2;
// An estimate of an error is trusted within this factor.
static const double SAFETY = 10;

static bool agree(const Comparison *c, double a, double b, double slack) {
    return isfinite(a) && isfinite(b) && fabs(a - b) <= c->tolerance * fmax(fabs(a), fabs(b)) + slack;
}

// ---- Differences ----

static void take_differences(Comparison *c, uint32_t input, double step, Differences *differences) {
    double x = c->subject.input(c->subject.data, input);
    step = (x + step) - x;
    differences->crossed = c->subject.call(c->subject.data, input, step, c->ahead) != c->decisions;
    differences->crossed |= c->subject.call(c->subject.data, input, -step, c->behind) != c->decisions;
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
static void refine_differences(Comparison *c, uint32_t input, double scale, Differences *best) {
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

static bool is_sharp(const Comparison *c, Estimate estimate) {
    return estimate.error <= c->tolerance * fabs(estimate.slope) + c->floor;
}

static double scale_of(double x) { return x == 0 ? 1 : fabs(x); }

// Steps in proportion to a tiny input may be lost in rounding; then larger ones decide, if they fit the first.
static void find_best_differences(Comparison *c, uint32_t input) {
    double scale = scale_of(c->subject.input(c->subject.data, input));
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

static double *entry(const Comparison *c, Mode mode, uint32_t row, uint32_t column) {
    return &c->slopes[mode][(size_t)row * LEN(c->columns) + column];
}

// A custom rule may take derivatives from a buffer. What it gives for a seed of zero is not a slope.
static double without_baseline(Comparison *c, double number, uint32_t index) {
    if (!c->subject.has_baseline || !isfinite(c->baseline[index]))
        return number;
    c->cancelled = fmax(c->cancelled, SAFETY * DBL_EPSILON * fabs(c->baseline[index]));
    return number - c->baseline[index];
}

static void disagree(Comparison *c, Disagreement disagreement, uint32_t output, uint32_t input) {
    c->disagrees = true;
    c->disagreement = disagreement;
    c->wrong_output = output;
    c->wrong_input = input;
}

static void run_forward(Comparison *c) {
    c->subject.forward(c->subject.data, 0, 0, c->behind, c->baseline);
    FOR_EACH (row, c->rows) {
        if (agree(c, c->behind[row], c->values[row], c->floor))
            continue;
        Disagreement found = {WRONG_VALUE, .slopes = {c->behind[row]}, .expected = c->values[row], .wrong = {true}};
        disagree(c, found, row, 0);
        return;
    }
    FOR_EACH (column, c->columns) {
        c->subject.forward(c->subject.data, column, seed_for(column), c->behind, c->ahead);
        FOR_EACH (row, c->rows)
            *entry(c, MODE_FWD, row_index, column_index) = without_baseline(c, c->ahead[row], row) / seed_for(column);
    }
}

static void run_reverse(Comparison *c) {
    if (c->subject.has_baseline)
        c->subject.reverse(c->subject.data, 0, 0, c->baseline);
    FOR_EACH (row, c->rows) {
        c->subject.reverse(c->subject.data, row, seed_for(row), c->ahead);
        FOR_EACH (column, c->columns)
            *entry(c, MODE_BWD, row_index, column_index) =
                without_baseline(c, c->ahead[column], column) / seed_for(row);
    }
}

// ---- Comparing ----

// Rounding in the largest slope of an output spills into the others.
static double row_floor(const Comparison *c, uint32_t row) {
    Mode mode = c->subject.has_mode[MODE_BWD] ? MODE_BWD : MODE_FWD;
    double largest = 0;
    for (uint32_t column = 0; column < LEN(c->columns); column++)
        if (isfinite(*entry(c, mode, row, column)))
            largest = fmax(largest, fabs(*entry(c, mode, row, column)));
    return c->floor * fmax(1, largest) + c->cancelled;
}

static bool column_agrees(const Comparison *c, uint32_t column, const double *floors) {
    for (uint32_t row = 0; row < LEN(c->rows); row++) {
        Estimate estimate = c->quick.estimates[row];
        for (Mode mode = 0; mode < MODE_COUNT; mode++)
            if (c->subject.has_mode[mode] && !agree(c, *entry(c, mode, row, column), estimate.slope, floors[row]))
                return false;
        if (!is_sharp(c, estimate) || estimate.bend > sqrt(c->tolerance) * (fabs(estimate.slope) + 1))
            return false;
    }
    return !c->quick.crossed;
}

// Whether a slope would move the output by more than its size over the least step, so that no step could show it.
static bool is_too_steep(const Comparison *c, uint32_t row, uint32_t column) {
    double scale = scale_of(c->subject.input(c->subject.data, c->columns[column]));
    double least_step = scale * LARGEST_STEP * pow(STEP_RATIO, STEP_COUNT - 1);
    Mode mode = c->subject.has_mode[MODE_BWD] ? MODE_BWD : MODE_FWD;
    return fabs(*entry(c, mode, row, column)) * least_step > 1 + fabs(c->values[c->rows[row]]);
}

static void judge_entry(Comparison *c, uint32_t row, uint32_t column, double floor) {
    Estimate estimate = c->best.estimates[row];
    bool kink = c->best.crossed || estimate.bend > floor + c->tolerance * fabs(estimate.slope);
    bool usable = !kink && isfinite(estimate.error) && (is_sharp(c, estimate) || !is_too_steep(c, row, column));
    Disagreement found = {WRONG_SLOPE, .expected = usable ? estimate.slope : NAN};
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        double slope = found.slopes[mode] = c->subject.has_mode[mode] ? *entry(c, mode, row, column) : NAN;
        found.wrong[mode] = c->subject.has_mode[mode] && usable && (isfinite(slope) || is_sharp(c, estimate)) &&
                            !agree(c, slope, estimate.slope, floor + SAFETY * estimate.error);
    }
    double forward = found.slopes[MODE_FWD], reverse = found.slopes[MODE_BWD];
    bool modes_differ = isfinite(forward) && isfinite(reverse) && !agree(c, forward, reverse, floor);
    if (found.wrong[MODE_FWD] || found.wrong[MODE_BWD] || modes_differ) {
        disagree(c, found, c->rows[row], c->columns[column]);
    } else if (kink) {
        c->tallies[column].kinks++;
    } else if (usable && is_sharp(c, estimate)) {
        c->tallies[column].agreed++;
    } else {
        c->tallies[column].undecided++;
    }
}

static void compare_modes(Comparison *c, uint32_t column, const double *floors) {
    for (uint32_t row = 0; row < LEN(c->rows); row++) {
        Disagreement found = {WRONG_SLOPE, .expected = NAN};
        for (Mode mode = 0; mode < MODE_COUNT; mode++)
            found.slopes[mode] = *entry(c, mode, row, column);
        if (agree(c, found.slopes[MODE_FWD], found.slopes[MODE_BWD], floors[row]))
            c->tallies[column].agreed++;
        else
            disagree(c, found, c->rows[row], c->columns[column]);
    }
}

void compare_jacobians(Comparison *c) {
    c->disagrees = false;
    c->cancelled = 0;
    memset(c->tallies, 0, sizeof c->tallies);
    if (c->subject.has_mode[MODE_FWD])
        run_forward(c);
    if (c->subject.has_mode[MODE_BWD])
        run_reverse(c);
    double floors[MAX_SIDE];
    for (uint32_t row = 0; row < LEN(c->rows); row++)
        floors[row] = row_floor(c, row);
    FOR_EACH (input, c->columns) {
        if (c->disagrees)
            return;
        if (c->subject.lacks_differences) {
            compare_modes(c, input_index, floors);
            continue;
        }
        take_differences(c, input, FIRST_STEP * scale_of(c->subject.input(c->subject.data, input)), &c->quick);
        if (column_agrees(c, input_index, floors)) {
            c->tallies[input_index].agreed += LEN(c->rows);
            continue;
        }
        find_best_differences(c, input);
        for (uint32_t row = 0; row < LEN(c->rows) && !c->disagrees; row++)
            judge_entry(c, row, input_index, floors[row]);
    }
}

void take_values(Comparison *c) { c->decisions = c->subject.call(c->subject.data, 0, 0, c->values); }

Comparison *comparison_create(Subject subject, double tolerance, double floor) {
    Comparison *c = NEW(Comparison);
    uint32_t outputs = subject.output_count, inputs = subject.input_count;
    c->subject = subject;
    c->tolerance = tolerance;
    c->floor = floor;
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
    return c;
}
