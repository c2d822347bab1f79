// Each pass is compared with the one before it, in single precision and with uninitialised memory poisoned. A number
// that differs is then put to more runs, since neither rounding nor undefined behaviour is the pass's fault.
#include "tools/workbench/check/checker.h"

#include "ir/forms/formats.h"
#include "tools/driver/driver.h"
#include "tools/driver/parts.h"

#include <math.h>

// Another order of rounding is taken to move a number at most this much more than single precision does.
static const double ROUNDING_SPREAD = 16;
// A pass may make a kernel this many times slower, and add these steps, before the kernel is taken not to end.
enum { PATIENCE = 200, EXTRA_STEPS = 2000000 };
enum { MAX_POISONED_SCALARS = 4096, POISON_INTEGER = 0x5a5a5a5a };

// ---- Running ----

static Module *read_version(const Version *version) {
    return module_read("<copy>", version->bytes, arrlenu(version->bytes));
}

Module *checker_module(const Checker *checker) { return read_version(&checker->accepted); }

static Version version_of(Module *module) {
    Version version = {0};
    module_write(&version.bytes, module, FORMAT_BINARY);
    return version;
}

static void keep_kernel(Module *part, Function *kernel, void *data) {
    Version *version = data;
    Function *copy = module_find_function(module_copy(part), kernel->name);
    arrput(version->kernels, copy);
}

static Value *poison_constant(Type *type) {
    if (type_is_float(type))
        return constant_float(type, NAN);
    if (!type_is_aggregate(type) || type_leaf_count(type) > MAX_POISONED_SCALARS)
        return type_is_scalar(type) ? constant_int(type, POISON_INTEGER) : constant_zero(type);
    Value **members = NEW_ARRAY(Value *, type_member_count(type));
    for (uint32_t i = 0; i < type_member_count(type); i++)
        members[i] = i && type->kind != TYPE_STRUCT ? members[0] : poison_constant(type_member(type, i));
    return constant_aggregate(type, members);
}

// Making derivatives turns variables into values, and one that is read before it is written into a zero.
static void poison_variables(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op != OP_VAR)
                continue;
            Value *poison = poison_constant(inst->type->element);
            Builder b = builder_after(inst);
            if (!is_zero(poison))
                build_store(&b, inst, poison);
        }
}

static Function **kernels_of(const Module *module) {
    Function **kernels = NULL;
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_ENTRY)
            arrput(kernels, function);
    return kernels;
}

static void find_kernels(void *data) {
    Version *version = data;
    Module *module = read_version(version);
    if (module_features(module) & FEATURE_REQUESTS) {
        if (!version->is_unpoisoned)
            poison_variables(module);
        run_passes(NULL, module, "fwd,bwd");
    }
    Function **kernels = kernels_of(module);
    version->kernels = LEN(kernels) == 1 ? kernels : NULL;
    if (!version->kernels)
        visit_each_alone(kernels, FUNCTION_ENTRY, keep_kernel, version);
}

static Function *find_kernel(const Version *version, const char *name) {
    FOR_EACH (kernel, version->kernels)
        if (equal(kernel->name, name))
            return kernel;
    return NULL;
}

static Kernel kernel_with_inputs(const Checker *checker, const Version *version, Trial trial, bool *is_random) {
    Kernel kernel = kernel_create(find_kernel(version, trial.kernel)->module, trial.kernel);
    *is_random = fill_at_random(&kernel, checker->options.seed, trial.is_varied);
    if (checker->options.give_inputs)
        checker->options.give_inputs(&kernel, version->kernels, checker->options.data);
    return kernel;
}

Kernel checker_kernel(const Checker *checker, Module *module, Trial trial) {
    Version version = version_of(module);
    find_kernels(&version);
    if (!find_kernel(&version, trial.kernel))
        fail(NO_LOC, "the kernel '%s' is gone", trial.kernel);
    return kernel_with_inputs(checker, &version, trial, &(bool){0});
}

static Results run_trial(const Checker *checker, const Version *version, uint32_t index, InterpOptions how) {
    Trial trial = checker->trials[index];
    if (!find_kernel(version, trial.kernel))
        return (Results){.failure = "the kernel is gone"};
    Kernel kernel = kernel_with_inputs(checker, version, trial, &(bool){0});
    Dispatch dispatch = checker->options.dispatch;
    how.max_steps = MIN(checker->accepted.results[index].steps * PATIENCE + EXTRA_STEPS, 2 * dispatch.interp.max_steps);
    dispatch.interp = how;
    Results results = run_for_results(&kernel, dispatch, version->legalization);
    FOR_EACH (binding, kernel.bindings)
        arrfree(binding->bytes);
    return results;
}

static void free_version(Version *version) {
    for (uint32_t i = 0; i < LEN(version->results); i++)
        free_results(&version->results[i]);
    arrfree(version->bytes);
}

// ---- Choosing the trials ----

static bool overruns_a_variable(const Results *results) {
    FOR_EACH (overrun, results->overruns) {
        Value *accessed = overrun.inst->operands[0];
        if (overrun.inst->op == OP_EXTRACT || overrun.inst->op == OP_INSERT || is_local_pointer(accessed))
            return true;
    }
    return false;
}

// Returns NULL, or why the trial cannot serve.
static const char *add_trial(Checker *checker, Trial trial, bool *is_random) {
    Kernel kernel = kernel_with_inputs(checker, &checker->accepted, trial, is_random);
    Dispatch dispatch = checker->options.dispatch;
    dispatch.interp.poison = true;
    Results results = run_for_results(&kernel, dispatch, NULL);
    if (results.failure)
        return results.failure;
    if (*is_random && overruns_a_variable(&results))
        return "random inputs take it out of the bounds of a local array; give it inputs with --set";
    arrput(checker->trials, trial);
    arrput(checker->accepted.results, results);
    return NULL;
}

static bool has_outputs(const Checker *checker) {
    FOR_EACH (results, checker->accepted.results)
        FOR_EACH (series, results.series)
            if (LEN(series.numbers))
                return true;
    return false;
}

Checker *checker_start(Module *module, CheckOptions options) {
    Checker *checker = NEW(Checker);
    *checker = (Checker){options, NULL, version_of(module)};
    find_kernels(&checker->accepted);
    const char **reasons = NULL;
    FOR_EACH (kernel, checker->accepted.kernels) {
        bool is_random = false;
        const char *reason = add_trial(checker, (Trial){kernel->name, false}, &is_random);
        if (is_random && !add_trial(checker, (Trial){kernel->name, true}, &is_random))
            reason = NULL;
        if (reason)
            arrput(reasons, format("--check-each cannot run '%s': %s", kernel->name, reason));
    }
    if (reasons && !checker->trials)
        fail(NO_LOC, "%s", reasons[0]);
    if (!has_outputs(checker))
        fail(NO_LOC, "--check-each has nothing to compare: no kernel prints or has a buffer that it can write");
    FOR_EACH (reason, reasons)
        report_warning(NO_LOC, "%s", reason);
    return checker;
}

// ---- Comparing ----

// A run in double precision, and two more in which every operation rounds up in one and down in the other.
typedef struct {
    Results nearest, uneven[2];
} WideRuns;

typedef struct {
    const Results *before;
    Results unpoisoned;
    WideRuns wide_before, wide_after;
} SecondOpinion;

static WideRuns run_wide(const Checker *checker, const Version *version, uint32_t trial_index) {
    InterpOptions how = {.wide = true, .poison = true};
    WideRuns runs = {.nearest = run_trial(checker, version, trial_index, how)};
    for (uint32_t i = 0; i < 2; i++) {
        how.uneven_rounding = 2 + i;
        runs.uneven[i] = run_trial(checker, version, trial_index, how);
    }
    return runs;
}

static void free_wide_runs(WideRuns *runs) {
    free_results(&runs->nearest);
    for (uint32_t i = 0; i < 2; i++)
        free_results(&runs->uneven[i]);
}

// This shows the error of terms that cancel, as in (1 + tiny) - 1, where both precisions agree on a wrong 0.
static double rounding_of_doubles(const WideRuns *runs, ResultPlace place) {
    double nearest = number_value(*number_at(&runs->nearest, place)), largest = 0;
    for (uint32_t i = 0; i < 2; i++) {
        const Number *uneven = number_at(&runs->uneven[i], place);
        if (uneven && kind_is_float(uneven->kind) && isfinite(number_value(*uneven)))
            largest = fmax(largest, fabs(number_value(*uneven) - nearest));
    }
    return largest;
}

static bool is_excused(const SecondOpinion *runs, ResultPlace place, double tolerance) {
    const Number *before = number_at(runs->before, place), *unpoisoned = number_at(&runs->unpoisoned, place);
    if (before && unpoisoned && !numbers_agree(*before, *unpoisoned, 0))
        return true; // it came from memory that was never written
    const Number *exact = number_at(&runs->wide_before.nearest, place);
    const Number *exact_after = number_at(&runs->wide_after.nearest, place);
    if (!exact && !exact_after)
        return !runs->wide_before.nearest.failure && !runs->wide_after.nearest.failure;
    if (!exact || !exact_after || !before)
        return false;
    if (numbers_agree(*exact, *exact_after, tolerance))
        return true;
    if (!kind_is_float(before->kind) || !kind_is_float(exact->kind) || !kind_is_float(exact_after->kind))
        return before->bits != exact->bits;
    if (!isfinite(number_value(*before)) || !isfinite(number_value(*exact)))
        return !numbers_agree(*before, *exact, tolerance);
    double rounding = fabs(number_value(*before) - number_value(*exact));
    rounding += rounding_of_doubles(&runs->wide_before, place) + rounding_of_doubles(&runs->wide_after, place);
    return fabs(number_value(*exact_after) - number_value(*exact)) <= ROUNDING_SPREAD * rounding;
}

static const char *first_difference(const Checker *checker, const Version *version, uint32_t trial_index) {
    const Results *before = &checker->accepted.results[trial_index], *after = &version->results[trial_index];
    ResultPlace *places = differing_places(before, after, checker->options.tolerance);
    if (!places)
        return NULL;
    Version poisoned = {.bytes = checker->accepted.bytes}, unpoisoned = {poisoned.bytes, .is_unpoisoned = true};
    find_kernels(&poisoned);
    find_kernels(&unpoisoned);
    SecondOpinion runs = {before, run_trial(checker, &unpoisoned, trial_index, (InterpOptions){0}),
                          run_wide(checker, &poisoned, trial_index), run_wide(checker, version, trial_index)};
    const char *difference = NULL;
    FOR_EACH (place, places)
        if (!difference && !is_excused(&runs, place, checker->options.tolerance))
            difference = describe_difference(before, after, place);
    free_results(&runs.unpoisoned);
    free_wide_runs(&runs.wide_before);
    free_wide_runs(&runs.wide_after);
    arrfree(places);
    return difference;
}

static const char *first_new_overrun(const Results *before, const Results *after) {
    struct {
        uint64_t key;
    } *known = NULL;
    FOR_EACH (overrun, before->overruns)
        hmputs(known, (__typeof__(*known)){overrun_key(&overrun)});
    const char *description = NULL;
    FOR_EACH (overrun, after->overruns) {
        uint64_t key = overrun_key(&overrun);
        if (description || hmgeti(known, key) >= 0)
            continue;
        Loc loc = overrun.inst->loc;
        description = format("it now %s out of bounds%s, at index %d of %u", overrun.is_read ? "reads" : "writes",
                             loc.line ? format(" on line %u", loc.line) : "", overrun.index, overrun.size);
    }
    hmfree(known);
    return description;
}

static Fault judge_trial(const Checker *checker, const Version *version, uint32_t index) {
    const Results *before = &checker->accepted.results[index], *after = &version->results[index];
    Trial trial = checker->trials[index];
    if (after->failure)
        return (Fault){FAULT_STOPS, format("it no longer runs: %s", after->failure), trial};
    // Legalisation counts in other units, and a full list may lack an overrun that was there.
    bool is_comparable = version->legalization ? !before->overruns : LEN(before->overruns) < MAX_OVERRUNS;
    const char *overrun = is_comparable ? first_new_overrun(before, after) : NULL;
    if (overrun)
        return (Fault){FAULT_OVERRUN, overrun, trial};
    const char *difference = first_difference(checker, version, index);
    return (Fault){difference ? FAULT_VALUE : FAULT_NONE, difference, trial};
}

static Fault judge(const Checker *checker, Version *version, Module *module) {
    // Copying takes longer than running, and is needed only to make derivatives or to part the kernels.
    version->kernels = kernels_of(module);
    bool runs_as_it_is = LEN(version->kernels) == 1 && !(module_features(module) & FEATURE_REQUESTS);
    const char *refusal = runs_as_it_is ? NULL : attempt(find_kernels, version);
    if (refusal)
        return (Fault){FAULT_STOPS, format("its derivatives can no longer be made: %s", refusal), checker->trials[0]};
    FOR_EACH (trial, checker->trials) {
        arrput(version->results, run_trial(checker, version, trial_index, (InterpOptions){.poison = true}));
        Fault fault = judge_trial(checker, version, trial_index);
        if (fault.kind && LEN(checker->accepted.kernels) > 1)
            fault.description = format("in '%s', %s", trial.kernel, fault.description);
        if (fault.kind)
            return fault;
    }
    return (Fault){.kind = FAULT_NONE};
}

Fault checker_compare(Checker *checker, Module *module, const PassOptions *legalization) {
    Version version = version_of(module);
    version.legalization = legalization;
    Fault fault = judge(checker, &version, module);
    free_version(&version);
    return fault;
}

Fault checker_advance(Checker *checker, Module *module) {
    Version version = version_of(module), *accepted = &checker->accepted;
    size_t size = arrlenu(version.bytes);
    bool is_unchanged = size == arrlenu(accepted->bytes) && memcmp(version.bytes, accepted->bytes, size) == 0;
    Fault fault = is_unchanged ? (Fault){.kind = FAULT_NONE} : judge(checker, &version, module);
    if (is_unchanged || fault.kind) {
        free_version(&version);
    } else {
        free_version(accepted);
        *accepted = version;
    }
    return fault;
}
