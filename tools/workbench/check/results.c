#include "tools/workbench/check/results.h"

#include "ir/eval/eval.h"
#include "tools/driver/support.h"

#include <math.h>

static const double HALF_TOLERANCE = 4e-3, SMALLEST_COMPARED = 1e-35;

// ---- Running ----

typedef struct {
    Kernel *kernel;
    Dispatch dispatch;
    const PassOptions *legalization;
    Results results;
    struct {
        uint64_t key;
    } * seen_overruns;
} Run;

static void note_print(const char *pattern, uint32_t count, const TypeKind *kinds, const Slot *values, void *data) {
    Series *printed = &((Run *)data)->results.series[0];
    arrput(printed->numbers, ((Number){stbds_hash_string((char *)pattern, 0), TYPE_VOID}));
    for (uint32_t i = 0; i < count; i++)
        arrput(printed->numbers, ((Number){values[i], kinds[i]}));
}

static void note_overrun(const Overrun *overrun, void *data) {
    Run *run = data;
    uint64_t key = overrun_key(overrun);
    if (LEN(run->results.overruns) == MAX_OVERRUNS || hmgeti(run->seen_overruns, key) >= 0)
        return;
    hmputs(run->seen_overruns, (__typeof__(*run->seen_overruns)){key});
    arrput(run->results.overruns, *overrun);
}

// A word of a byte-address buffer is taken for a float if it would be one of a usual size.
static Number *words_of(const Binding *binding) {
    Number *numbers = NULL;
    for (size_t offset = 0; offset + sizeof(uint32_t) <= LEN(binding->bytes); offset += sizeof(uint32_t)) {
        uint64_t bits = leaf_read(binding->layout, T_U32, binding->bytes + offset);
        double size = fabs(scalar_to_double(TYPE_F32, bits));
        arrput(numbers, ((Number){bits, size > 1e-20 && size < 1e20 ? TYPE_F32 : TYPE_U32}));
    }
    return numbers;
}

static Number *scalars_of(const Binding *binding) {
    if (binding->element->kind == TYPE_VOID)
        return words_of(binding);
    Number *numbers = NULL;
    Leaf *leaves = binding_scalars(binding);
    uint64_t stride = binding_stride(binding), count = binding_count(binding);
    for (uint64_t i = 0; i < count; i++)
        FOR_EACH (leaf, leaves) {
            uint64_t bits = leaf_read(binding->layout, leaf.type, binding->bytes + i * stride + leaf.offset);
            arrput(numbers, ((Number){bits, leaf.type->kind}));
        }
    arrfree(leaves);
    return numbers;
}

static void run_kernel(void *data) {
    Run *run = data;
    if (run->legalization)
        kernel_run_legalized(run->kernel, &run->dispatch, run->legalization->target, run->legalization->legalize);
    else
        kernel_run(run->kernel, &interp_device, &run->dispatch);
    run->results.steps = interp_steps(run->dispatch.compiled);
    interp_destroy(run->dispatch.compiled);
    FOR_EACH (binding, run->kernel->bindings)
        if (binding_is_writable(binding))
            arrput(run->results.series, ((Series){binding->name, binding->element, scalars_of(binding)}));
}

Results run_for_results(Kernel *kernel, Dispatch dispatch, const PassOptions *legalization) {
    Run run = {kernel, dispatch, legalization, .seen_overruns = NULL};
    run.dispatch.interp.quiet = true;
    run.dispatch.interp.on_print = note_print;
    run.dispatch.interp.on_overrun = note_overrun;
    run.dispatch.interp.observer_data = &run;
    arrput(run.results.series, (Series){0});
    run.results.failure = attempt(run_kernel, &run);
    run.results.printed = run.dispatch.printed ? run.dispatch.printed : "";
    hmfree(run.seen_overruns);
    return run.results;
}

void free_results(Results *results) {
    FOR_EACH (series, results->series)
        arrfree(series.numbers);
    arrfree(results->series);
    arrfree(results->overruns);
}

// ---- Comparing ----

const Number *number_at(const Results *results, ResultPlace place) {
    if (place.series >= LEN(results->series) || place.index >= LEN(results->series[place.series].numbers))
        return NULL;
    return &results->series[place.series].numbers[place.index];
}

double number_value(Number number) { return scalar_to_double(number.kind, number.bits); }

bool numbers_agree(Number a, Number b, double tolerance) {
    if (!kind_is_float(a.kind) || !kind_is_float(b.kind))
        return a.bits == b.bits;
    double x = number_value(a), y = number_value(b);
    if (!isfinite(x) || !isfinite(y))
        return x == y || (isnan(x) && isnan(y));
    if (a.kind == TYPE_F16)
        tolerance = fmax(tolerance, HALF_TOLERANCE);
    return fabs(x - y) <= tolerance * fmax(fabs(x), fabs(y)) + SMALLEST_COMPARED;
}

ResultPlace *differing_places(const Results *before, const Results *after, double tolerance) {
    ResultPlace *places = NULL;
    // Legalisation may spell the same output with other patterns and types.
    bool prints_alike = equal(before->printed, after->printed);
    FOR_EACH (series, before->series) {
        bool only_floats = !series.name && prints_alike;
        for (ResultPlace place = {series_index, 0};; place.index++) {
            const Number *old = number_at(before, place), *new = number_at(after, place);
            if (!old || !new) {
                if ((old || new) && !only_floats)
                    arrput(places, place);
                break;
            }
            bool counts = !only_floats || (kind_is_float(old->kind) && kind_is_float(new->kind));
            if (counts && !numbers_agree(*old, *new, tolerance))
                arrput(places, place);
        }
    }
    return places;
}

static const char *number_text(const Number *number) {
    if (!number)
        return "missing";
    Text text = NULL;
    print_slots(&text, type_scalar(number->kind), &number->bits, false);
    return text;
}

static const char *place_text(const Results *results, ResultPlace place) {
    const Series *series = &results->series[place.series];
    if (!series->name) {
        uint32_t prints = 0;
        for (uint32_t i = 0; i <= place.index && i < LEN(series->numbers); i++)
            prints += series->numbers[i].kind == TYPE_VOID;
        return format("a value of its print number %u", MAX(prints, 1));
    }
    if (series->element->kind == TYPE_VOID)
        return format("word %u of '%s'", place.index, series->name);
    uint32_t each = (uint32_t)MAX(host_leaf_count(series->element), 1);
    return format("%s[%u]%s", series->name, place.index / each, leaf_path(series->element, place.index % each));
}

const char *describe_difference(const Results *before, const Results *after, ResultPlace place) {
    const Number *old = number_at(before, place), *new = number_at(after, place);
    if (place.series == 0 && (!old || !new || old->kind == TYPE_VOID || new->kind == TYPE_VOID))
        return "it prints other lines";
    return format("%s was %s and is now %s", place_text(before, place), number_text(old), number_text(new));
}
