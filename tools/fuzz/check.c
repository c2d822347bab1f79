// What must hold for a random program. The oracle is its unplanned reverse form, run in double precision.
#include <math.h>

#include "ir/eval/eval.h"
#include "tools/driver/driver.h"
#include "tools/fuzz/random_program.h"
#include "tools/gradcheck/gradcheck.h"

enum { MAX_STEPS = 50000000 };
// Of the largest result of a thread. Passes fold constants as floats; devices have their own sines and fused sums.
static const double STAGE_TOLERANCE = 2e-5, DEVICE_TOLERANCE = 2e-3;
// Another order of rounding is taken to move the results at most this much more than the oracle's own does.
static const double ROUNDING_SPREAD = 200;

typedef struct {
    double numbers[THREADS][RESULTS];
} Results;

typedef struct {
    const char *source;
    uint64_t seed;
    const Device **devices;
    Module *high, *unplanned;
    Results oracle;
    bool loose;
    const char *stage;
    Outcome outcome; // if it fails now
} Trial;

static Results run(Module *module, const Device *device, bool wide) {
    Kernel kernel = kernel_create(module, NULL);
    Dispatch dispatch = {.groups = {1, 1, 1}, .interp = {.max_steps = MAX_STEPS, .wide = wide, .poison = true}};
    kernel_run(&kernel, device, &dispatch);
    if (device == &interp_device)
        interp_destroy(dispatch.compiled);
    Results results;
    const Binding *binding = kernel_binding(&kernel, "results");
    for (size_t i = 0; i < (size_t)THREADS * RESULTS; i++)
        results.numbers[i / RESULTS][i % RESULTS] =
            scalar_to_double(TYPE_F32, leaf_read(binding->layout, T_F32, binding->bytes + i * sizeof(float)));
    return results;
}

static double largest(const double *numbers) {
    double most = 1;
    for (int i = 0; i < RESULTS; i++)
        most = fmax(most, fabs(numbers[i]));
    return most;
}

// Infinite if a number is not finite.
static double distance(const double *a, const double *b, int *where) {
    double most = 0;
    for (int i = 0; i < RESULTS; i++) {
        double apart = isfinite(a[i] - b[i]) ? fabs(a[i] - b[i]) : INFINITY;
        *where = apart > most ? i : *where;
        most = fmax(most, apart);
    }
    return most;
}

// How far the thread's results move when the oracle is computed in floats.
static double rounding_of(Trial *trial, int thread) {
    int where = 0;
    return distance(run(trial->unplanned, &interp_device, false).numbers[thread], trial->oracle.numbers[thread],
                    &where);
}

static void compare(Trial *trial, const Results *results, double tolerance, Outcome outcome) {
    for (int thread = 0; thread < THREADS; thread++) {
        const double *expected = trial->oracle.numbers[thread], *found = results->numbers[thread];
        int where = 0;
        double apart = distance(found, expected, &where);
        if (apart <= tolerance * largest(expected))
            continue;
        trial->outcome = outcome;
        if (apart > ROUNDING_SPREAD * rounding_of(trial, thread))
            fail(NO_LOC, "results[%d] is %.7g, but unplanned it is %.7g", thread * RESULTS + where, found[where],
                 expected[where]);
        trial->loose = true;
    }
}

static void check_stage(Trial *trial, Module *module, const char *passes) {
    trial->stage = format("%s,%s", trial->stage, passes);
    trial->outcome = OUTCOME_REFUSED;
    run_passes(NULL, module, passes);
    module_verify(module);
    Results results = run(module, &interp_device, true);
    compare(trial, &results, STAGE_TOLERANCE, OUTCOME_STAGES_DIFFER);
}

// Each thread's value three ways, and its slope along one direction two ways.
static void check_modes(Trial *trial) {
    Results swapped = trial->oracle;
    for (int thread = 0; thread < THREADS; thread++) {
        double *numbers = swapped.numbers[thread];
        trial->outcome = OUTCOME_MODES_DIFFER;
        for (int i = 0; i < RESULTS; i++)
            if (isnan(numbers[i]) && isfinite(numbers[2] + numbers[3] + numbers[4]))
                fail(NO_LOC, "results[%d] is a NaN, although the function is finite", thread * RESULTS + i);
        numbers[1] = numbers[0];
        memcpy(numbers + 5, numbers + 2, 3 * sizeof(double));
    }
    compare(trial, &swapped, STAGE_TOLERANCE, OUTCOME_MODES_DIFFER);
}

static void check_slopes(Trial *trial, Module *module) {
    GradcheckOptions options = DEFAULT_GRADCHECK_OPTIONS;
    options.seed = trial->seed;
    options.samples = 2;
    options.optimize = false;
    trial->stage = "central differences";
    Gradcheck check = check_gradient(module_find_function(module, "subject"), &options);
    trial->loose |= check.verdict == VERDICT_INCONCLUSIVE;
    if (check.verdict != VERDICT_WRONG && check.verdict != VERDICT_ERROR && !check.unavailable[0] &&
        !check.unavailable[1])
        return;
    Text text = NULL;
    print_gradcheck(&text, &check, "sd-gradcheck -O0 FILE", false);
    trial->outcome = check.verdict == VERDICT_WRONG ? OUTCOME_WRONG_SLOPE : OUTCOME_REFUSED;
    fail(NO_LOC, "%s", text);
}

static const char *some_optimization(uint64_t seed) {
    const char **names = NULL;
    for (const Pass *pass = builtin_passes; pass->name; pass++)
        if (pass->is_optimization)
            arrput(names, pass->name);
    return names[seed % LEN(names)];
}

static void check_devices(Trial *trial, Module *module) {
    FOR_EACH (device, trial->devices) {
        // WGSL has no doubles, and leaves open what an infinity compares as.
        if (device == &webgpu_device && (strstr(trial->source, "double") || strstr(trial->source, "min(1.0 /")))
            continue;
        trial->stage = device->name;
        trial->outcome = OUTCOME_REFUSED;
        Results results = run(module, device, false);
        compare(trial, &results, DEVICE_TOLERANCE, OUTCOME_DEVICE_DIFFERS);
    }
}

static void check_all(void *data) {
    Trial *trial = data;
    FrontendOptions options = {.row_major = true};
    arrput(options.inputs, ((SourceInput){"random.slang", trial->source, strlen(trial->source)}));
    Module *module = trial->high = compile_slang(&options);
    module_verify(module);
    check_slopes(trial, module);

    trial->stage = "fwd,bwd";
    trial->outcome = OUTCOME_REFUSED;
    trial->unplanned = module_copy(module);
    run_passes(NULL, trial->unplanned, "fwd,bwd");
    module_verify(trial->unplanned);
    trial->oracle = run(trial->unplanned, &interp_device, true);
    check_modes(trial);

    // One optimisation alone, after autodiff or before it.
    const char *optimization = some_optimization(trial->seed / 2);
    Module *staged = module_copy(trial->unplanned);
    check_stage(trial, staged, "checkpoint");
    check_stage(trial, staged, "tape");
    if (trial->seed % 2) {
        check_stage(trial, staged, optimization);
    } else {
        trial->stage = "lower";
        check_stage(trial, module_copy(module), format("%s,fwd,bwd", optimization));
    }

    trial->stage = "sdc's pipeline";
    trial->outcome = OUTCOME_REFUSED;
    run_standard_pipeline(NULL, module);
    module_verify(module);
    Results results = run(module, &interp_device, true);
    compare(trial, &results, STAGE_TOLERANCE, OUTCOME_STAGES_DIFFER);
    check_devices(trial, module);
}

Outcome judge_program(const char *source, uint64_t seed, const Device **devices_to_try, const char **message) {
    Trial trial = {
        .source = source, .seed = seed, .devices = devices_to_try, .stage = "parse", .outcome = OUTCOME_INVALID};
    if (context_run(context_current(), check_all, &trial))
        return trial.loose ? OUTCOME_AGREES_LOOSELY : OUTCOME_AGREES;
    const char *diagnostics = context_take_diagnostics(context_current()), *error = strstr(diagnostics, "error:");
    while (error > diagnostics && error[-1] != '\n')
        error--;
    *message = format("%s: %s", trial.stage, error ? error : diagnostics);
    return trial.outcome;
}
