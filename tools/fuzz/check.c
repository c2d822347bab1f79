// What must hold for a random program. The oracle is its unplanned reverse form, run in double precision.
//
// A program with ties may rightly decide them either way. Its primal code notes each decision in the buffer `trail`,
// and its oracle is the same program with REPLAY defined, which takes the decisions from there.
#include <math.h>

#include "ir/eval/eval.h"
#include "tools/driver/driver.h"
#include "tools/driver/random.h"
#include "tools/fuzz/grammar.h"
#include "tools/fuzz/random_program.h"
#include "tools/gradcheck/gradcheck.h"

enum { MAX_STEPS = 50000000, ROUNDINGS_TRIED = 12, BUFFER_ELEMENTS = 8, STAGES_ONCE_IN = 5 };
enum { WORDS_FOR_A_CALL = 32, TRAIL_WORDS = THREADS * 3 * WORDS_FOR_A_CALL };
// Of the largest result of a thread. Passes fold constants as floats; devices have their own sines and fused sums.
static const double STAGE_TOLERANCE = 2e-5, FLOAT_TOLERANCE = 2e-4, DEVICE_TOLERANCE = 2e-3;
// Another order of rounding is taken to move the results at most this much more than the oracle's own does.
static const double ROUNDING_SPREAD = 200;

typedef struct {
    double numbers[THREADS][RESULTS];
    uint32_t trail[TRAIL_WORDS];
} Results;

typedef struct {
    const char *source;
    uint64_t seed;
    const Device **devices;
    bool has_ties;
    Module *oracle_module;
    Results oracle;
    bool loose;
    const char *stage;
    Outcome outcome; // if it fails now
} Trial;

static const InterpOptions IN_DOUBLES = {.wide = true};

static void overlap_mirror(const Kernel *kernel) {
    Binding *mirror = binding_find(kernel->bindings, "mirror"), *cells = kernel_binding(kernel, "cells");
    if (!mirror)
        return;
    cells->borrowed = cells->bytes;
    cells->borrowed_size = LEN(cells->bytes);
    mirror->borrowed = cells->borrowed + sizeof(float);
    mirror->borrowed_size = cells->borrowed_size - sizeof(float);
}

// `decisions` is the trail to replay, or NULL.
static Results run(Module *module, const Device *device, InterpOptions options, const uint32_t *decisions) {
    Results results = {0};
    Kernel kernel = kernel_create(module, NULL);
    overlap_mirror(&kernel);
    Binding *trail = binding_find(kernel.bindings, "trail");
    if (trail)
        binding_resize(trail, sizeof results.trail);
    if (trail && decisions)
        memcpy(trail->bytes, decisions, sizeof results.trail);

    options.max_steps = MAX_STEPS;
    options.poison = true;
    Dispatch dispatch = {.groups = {1, 1, 1}, .interp = options};
    kernel_run(&kernel, device, &dispatch);
    if (device == &interp_device)
        interp_destroy(dispatch.compiled);

    const Binding *binding = kernel_binding(&kernel, "results");
    for (size_t i = 0; i < (size_t)THREADS * RESULTS; i++)
        results.numbers[i / RESULTS][i % RESULTS] =
            scalar_to_double(TYPE_F32, leaf_read(binding->layout, T_F32, binding->bytes + i * sizeof(float)));
    if (trail)
        memcpy(results.trail, trail->bytes, sizeof results.trail);
    return results;
}

// ---- Comparing results ----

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

// How far the thread's results move when the oracle is computed in floats, rounded in several ways.
static double rounding_of(Trial *trial, int thread) {
    double most = 0;
    for (uint64_t way = 0; way < ROUNDINGS_TRIED; way++) {
        InterpOptions options = {.uneven_rounding = way};
        Results rounded = run(trial->oracle_module, &interp_device, options, trial->oracle.trail);
        int where = 0;
        most = fmax(most, distance(rounded.numbers[thread], trial->oracle.numbers[thread], &where));
    }
    return most;
}

static void compare_with_oracle(Trial *trial, const Results *results, double tolerance, Outcome outcome) {
    for (int thread = 0; thread < THREADS; thread++) {
        const double *expected = trial->oracle.numbers[thread], *found = results->numbers[thread];
        int where = 0;
        double apart = distance(found, expected, &where);
        if (apart <= tolerance * largest(expected))
            continue;
        trial->outcome = outcome;
        double rounding = rounding_of(trial, thread);
        bool is_chaotic = rounding >= largest(expected) / 2; // then no size of difference says anything
        if (!is_chaotic && apart > ROUNDING_SPREAD * rounding)
            fail(NO_LOC, "results[%d] is %.7g, but unplanned it is %.7g", thread * RESULTS + where, found[where],
                 expected[where]);
        trial->loose = true;
    }
}

static bool fills_its_trail(const Results *results) {
    for (int word = WORDS_FOR_A_CALL - 1; word < TRAIL_WORDS; word += WORDS_FOR_A_CALL)
        if (results->trail[word])
            return true;
    return false;
}

static void compare(Trial *trial, const Results *results, double tolerance, Outcome outcome) {
    if (fills_its_trail(results)) {
        trial->loose = true;
        return;
    }
    if (memcmp(results->trail, trial->oracle.trail, sizeof results->trail) != 0)
        trial->oracle = run(trial->oracle_module, &interp_device, IN_DOUBLES, results->trail);
    compare_with_oracle(trial, results, tolerance, outcome);
}

// ---- The checks ----

static void check_in_doubles(Trial *trial, Module *module) {
    module_verify(module);
    Results results = run(module, &interp_device, IN_DOUBLES, NULL);
    compare(trial, &results, STAGE_TOLERANCE, OUTCOME_STAGES_DIFFER);
}

static void check_stage(Trial *trial, Module *module, const char *passes) {
    trial->stage = format("%s,%s", trial->stage, passes);
    trial->outcome = OUTCOME_REFUSED;
    run_passes(NULL, module, passes);
    check_in_doubles(trial, module);
}

// What runs again must decide the same, although each copy of an instruction rounds in its own way.
static void check_uneven_rounding(Trial *trial, Module *module) {
    enum { WAYS_FOR_TIES = 3 };
    const char *stage = trial->stage;
    trial->stage = format("%s, rounded unevenly", stage);
    for (uint64_t way = 1; way <= (trial->has_ties ? WAYS_FOR_TIES : 1); way++) {
        trial->outcome = OUTCOME_REFUSED;
        Results results = run(module, &interp_device, (InterpOptions){.uneven_rounding = way}, NULL);
        compare(trial, &results, FLOAT_TOLERANCE, OUTCOME_DECISIONS_DIFFER);
    }
    trial->stage = stage;
}

// Each thread's value three ways, and its slope along one direction two ways.
static void check_modes(Trial *trial) {
    uint32_t decisions[TRAIL_WORDS]; // the same for each call
    for (int word = 0; word < TRAIL_WORDS; word++)
        decisions[word] = (uint32_t)random_bits(&(Random){trial->seed + word % WORDS_FOR_A_CALL});
    trial->oracle = run(trial->oracle_module, &interp_device, IN_DOUBLES, decisions);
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
    compare_with_oracle(trial, &swapped, STAGE_TOLERANCE, OUTCOME_MODES_DIFFER);
}

static void check_slopes(Trial *trial, Module *module) {
    GradcheckOptions options = DEFAULT_GRADCHECK_OPTIONS;
    options.seed = trial->seed;
    options.samples = 2;
    options.elements = BUFFER_ELEMENTS;
    options.optimize = false;
    trial->stage = "central differences";
    Gradcheck check = check_gradient(module_find_function(module, "subject"), &options);
    trial->loose |= check.verdict == VERDICT_INCONCLUSIVE;
    if (check.verdict != VERDICT_WRONG && check.verdict != VERDICT_ERROR && !check.unavailable[0] &&
        !check.unavailable[1])
        return;
    Text text = NULL;
    print_gradcheck(&text, &check, format("sd-gradcheck FILE -O0 -DREPLAY --elements %d", BUFFER_ELEMENTS), false);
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

// WGSL has no doubles, and leaves open what an infinity compares as.
bool suits_device(const char *source, const Device *device) {
    return device != &webgpu_device || (!strstr(source, "double") && !strstr(source, "min(1.0 /"));
}

static void check_devices(Trial *trial, Module *module) {
    FOR_EACH (device, trial->devices) {
        if (!suits_device(trial->source, device))
            continue;
        if (device != &interp_device && strstr(trial->source, "mirror")) // a Dispatch gives each buffer its own memory
            continue;
        trial->stage = device->name;
        trial->outcome = OUTCOME_REFUSED;
        Results results = run(module, device, (InterpOptions){0}, NULL);
        compare(trial, &results, DEVICE_TOLERANCE, OUTCOME_DEVICE_DIFFERS);
    }
}

Module *compile_random(const char *source, const char *define) {
    FrontendOptions options = {.row_major = true};
    arrput(options.inputs, ((SourceInput){"random.slang", source, strlen(source)}));
    if (define)
        arrput(options.defines, define);
    Module *module = compile_slang(&options);
    module_verify(module);
    return module;
}

static Module *unplanned_form(Trial *trial, Module *high) {
    trial->stage = "fwd,bwd";
    trial->outcome = OUTCOME_REFUSED;
    Module *module = module_copy(high);
    run_passes(NULL, module, "fwd,bwd");
    module_verify(module);
    return module;
}

static void check_stages(Trial *trial, Module *module) {
    Module *staged = trial->has_ties ? unplanned_form(trial, module) : module_copy(trial->oracle_module);
    check_stage(trial, staged, "checkpoint");
    check_stage(trial, staged, "tape");
    if (trial->has_ties)
        check_uneven_rounding(trial, staged);

    // One optimisation alone, after autodiff or before it.
    const char *optimization = some_optimization(trial->seed / STAGES_ONCE_IN / 2);
    if (trial->seed / STAGES_ONCE_IN % 2) {
        check_stage(trial, staged, optimization);
    } else {
        trial->stage = "lower";
        check_stage(trial, module_copy(module), format("%s,fwd,bwd", optimization));
    }
}

static void check_all(void *data) {
    Trial *trial = data;
    Module *module = compile_random(trial->source, NULL);
    Module *replaying = trial->has_ties ? compile_random(trial->source, "REPLAY") : module;
    check_slopes(trial, replaying);
    trial->oracle_module = unplanned_form(trial, replaying);
    check_modes(trial);

    if (trial->seed % STAGES_ONCE_IN == 0)
        check_stages(trial, module);

    trial->stage = "sdc's pipeline";
    trial->outcome = OUTCOME_REFUSED;
    run_standard_pipeline(NULL, module);
    check_in_doubles(trial, module);
    check_uneven_rounding(trial, module);
    check_devices(trial, module);
}

const char *describe_failure(const char *stage, const char *diagnostics) {
    const char *error = strstr(diagnostics, "error:");
    while (error > diagnostics && error[-1] != '\n')
        error--;
    return format("%s: %s", stage, error ? error : diagnostics);
}

Outcome judge_program(const char *source, uint64_t seed, const Device **devices_to_try, const char **message) {
    Trial trial = {
        .source = source, .seed = seed, .devices = devices_to_try, .stage = "parse", .outcome = OUTCOME_INVALID};
    trial.has_ties = strstr(source, "#ifdef REPLAY");
    if (context_run(context_current(), check_all, &trial))
        return trial.loose ? OUTCOME_AGREES_LOOSELY : OUTCOME_AGREES;
    const char *diagnostics = context_take_diagnostics(context_current());
    if (trial.outcome == OUTCOME_INVALID && strstr(first_error(diagnostics), "a derivative is lost")) {
        if (strstr(source, LOSS_MARK))
            return OUTCOME_RIGHTLY_REFUSED;
        trial.outcome = OUTCOME_FALSE_ALARM;
    }
    *message = describe_failure(trial.stage, diagnostics);
    return trial.outcome;
}
