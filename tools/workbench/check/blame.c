// Narrows a pass's fault down: to one rewrite, and to the first value that it changes.
#include "ir/eval/eval.h"
#include "ir/forms/formats.h"
#include "tools/driver/driver.h"
#include "tools/workbench/check/checker.h"
#include "tools/workbench/diff/diff.h"

#include <inttypes.h>

enum { MAX_DIFF_LINES = 40, MAX_OBSERVED_NUMBERS = 1 << 21 };

const char *describe_rewrite(Value *inst, const char *what) {
    const char *subject =
        inst->op == OP_CALL ? format("the call of @%s", inst->callee->name) : format("`%s`", op_info[inst->op].name);
    const char *name = inst->name ? format(" '%s'", inst->name) : "";
    Loc loc = inst->loc;
    const char *place = loc.line ? format(" at %s:%u:%u", source_path(loc.file), loc.line, (unsigned)loc.column) : "";
    return format("%s %s%s%s", what, subject, name, place);
}

// ---- The guilty rewrite ----

typedef struct {
    Module *module;
    const Pass *pass;
    PassOptions options;
    RewriteGate gate;
    const char *last_rewrite;
    bool is_valid;
} Rerun;

static void note_last_rewrite(Value *inst, const char *what, uint64_t number, void *data) {
    Rerun *rerun = data;
    if (number == rerun->gate.limit)
        rerun->last_rewrite = describe_rewrite(inst, what);
}

static void apply_and_verify(void *data) {
    Rerun *rerun = data;
    rerun->options.gate = &rerun->gate;
    rerun->options.checkpoint_report = NULL;
    apply_pass(rerun->pass, rerun->module, &rerun->options);
    module_forget_effects(rerun->module);
    module_verify(rerun->module);
}

static Rerun rerun_pass(Module *module, const Pass *pass, const PassOptions *options, uint64_t limit) {
    Rerun rerun = {module, pass, *options, {.limit = limit, .watch = note_last_rewrite, .data = &rerun}, NULL, false};
    rerun.is_valid = !attempt(apply_and_verify, &rerun);
    set_rewrite_gate(NULL);
    return rerun;
}

static bool is_sound(Checker *checker, const Rerun *rerun) {
    return rerun->is_valid && !checker_compare(checker, rerun->module, NULL).kind;
}

static void append_first_lines(Text *out, const char *text) {
    FOR_EACH_OF (line, split_text(text ? text : "", '\n'))
        if (line_index <= MAX_DIFF_LINES)
            text_printf(out, "%s\n", line_index < MAX_DIFF_LINES ? line : "...");
}

Text find_guilty_rewrite(Checker *checker, const Pass *pass, const PassOptions *options) {
    Rerun good = rerun_pass(checker_module(checker), pass, options, 0);
    if (!good.gate.count || !is_sound(checker, &good))
        return NULL;
    uint64_t count = rerun_pass(checker_module(checker), pass, options, UINT64_MAX).gate.count;
    Rerun bad = rerun_pass(checker_module(checker), pass, options, count);
    while (bad.gate.limit - good.gate.limit > 1) {
        Rerun middle = rerun_pass(checker_module(checker), pass, options, (good.gate.limit + bad.gate.limit) / 2);
        *(is_sound(checker, &middle) ? &good : &bad) = middle;
    }
    Text out = NULL;
    uint64_t number = bad.gate.limit;
    text_printf(&out, "note: the fault comes with its rewrite %" PRIu64 " of %" PRIu64 ": %s\n", number, count,
                bad.last_rewrite);
    append_first_lines(&out, diff_snapshots(snapshot_module("before that rewrite", good.module),
                                            snapshot_module("after it", bad.module), 1));
    return out;
}

// ---- The first changed value ----
//
// Each instruction gets a location of its own, which passes hand on to what they make of it. An instruction has
// changed if it has both lost a number and gained one: a pass that moves it, or splits it into several, does only one.

typedef struct {
    const char *function, *text;
    Loc loc;
} Origin;

typedef struct {
    uint64_t source; // the origin, whether it is a derivative, and the thread
    double number;
} Sighting;

typedef struct {
    uint16_t file;
    Sighting *sightings; // in the order of the run
    struct {
        uint64_t key;
        double *value;
    } * by_source;
} Watch;

static Origin *number_origins(Module *module, uint16_t file) {
    Origin *origins = NULL;
    arrput(origins, (Origin){0});
    FOR_EACH (function, module->functions) {
        const char **labels = value_labels(function, (PrintOptions){0});
        FOR_INSTS_DEEP (inst, function->body) {
            if (is_terminator(inst))
                continue;
            const char *op = op_info[inst->op].name, *label = labels[inst->id];
            arrput(origins, ((Origin){function->name, label ? format("%s = %s", label, op) : op, inst->loc}));
            inst->loc = (Loc){LEN(origins) - 1, 1, file};
        }
        scratch_free(labels);
    }
    return origins;
}

enum { ORIGIN_SHIFT = 32, TANGENT_BIT = 1U << 31, ADJOINT_BIT = 1 << 30, THREAD_MASK = (1 << 30) - 1 };

static const Slot *note_numbers(Watch *watch, uint64_t source, Type *type, const Slot *slots) {
    if (type_is_aggregate(type)) {
        for (uint32_t i = 0; i < host_member_count(type); i++)
            slots = note_numbers(watch, source, type_member(type, i), slots);
        return slots;
    }
    if (type_is_scalar(type) && LEN(watch->sightings) < MAX_OBSERVED_NUMBERS) {
        double number = scalar_to_double(type->kind, *slots), *numbers = hmget(watch->by_source, source);
        arrput(watch->sightings, ((Sighting){source, number}));
        arrput(numbers, number);
        hmput(watch->by_source, source, numbers);
    }
    return slots + 1;
}

static void observe(const Observation *observation, void *data) {
    Watch *watch = data;
    Value *inst = value_definer(observation->value);
    if (inst->op == OP_PARAM || !inst->loc.line || inst->loc.file != watch->file)
        return;
    const uint32_t *thread = observation->thread;
    uint64_t source = (uint64_t)inst->loc.line << ORIGIN_SHIFT;
    source |= (thread[0] + (thread[1] << 10) + (thread[2] << 20)) & THREAD_MASK;
    source |= (inst->flags & VALUE_TANGENT ? TANGENT_BIT : 0) | (inst->flags & VALUE_ADJOINT ? ADJOINT_BIT : 0);
    note_numbers(watch, source, observation->type, observation->slots);
}

typedef struct {
    const Checker *checker;
    Module *module;
    Trial trial;
    Watch *watch;
} WatchedRun;

static void run_watched(void *data) {
    WatchedRun *run = data;
    Kernel kernel = checker_kernel(run->checker, run->module, run->trial);
    Dispatch dispatch = run->checker->options.dispatch;
    dispatch.interp = (InterpOptions){dispatch.interp.max_steps, .poison = true, .quiet = true, .observe = observe,
                                      .observer_data = run->watch};
    kernel_run(&kernel, &interp_device, &dispatch);
    interp_destroy(dispatch.compiled);
}

// Looks first where the number would be if nothing had moved.
static bool holds_number(const double *numbers, uint32_t hint, double number, double tolerance) {
    Number wanted = {scalar_from_double(TYPE_F64, number), TYPE_F64};
    for (uint32_t i = 0; i < LEN(numbers); i++) {
        Number found = {scalar_from_double(TYPE_F64, numbers[(hint + i) % LEN(numbers)]), TYPE_F64};
        if (numbers_agree(wanted, found, tolerance))
            return true;
    }
    return false;
}

// The first of `numbers` that `others` lacks, or NULL.
static const double *first_missing(const double *numbers, const double *others, double tolerance) {
    FOR_EACH (number, numbers)
        if (!holds_number(others, number_index, number, tolerance))
            return &numbers[number_index];
    return NULL;
}

static Text describe_change(const Origin *origin, uint64_t source, double before, double after) {
    const char *role = "";
    if (source & (TANGENT_BIT | ADJOINT_BIT))
        role = source & ADJOINT_BIT ? "an adjoint of " : "a tangent of ";
    Text out = NULL;
    if (origin->loc.line)
        text_printf(&out, "%s:%u:%u: ", source_path(origin->loc.file), origin->loc.line, (unsigned)origin->loc.column);
    text_printf(&out, "note: the first value that differs is %s`%s` in @%s: it was %.7g and is now %.7g\n", role,
                origin->text, origin->function, before, after);
    return out;
}

Text find_first_changed_value(Checker *checker, const Pass *pass, const PassOptions *options, Trial trial) {
    uint16_t file = source_register("<origins>", NULL, 0);
    Module *module = checker_module(checker);
    Origin *origins = number_origins(module, file);
    Watch before = {.file = file}, after = {.file = file};
    attempt(run_watched, &(WatchedRun){checker, module, trial, &before});
    if (!rerun_pass(module, pass, options, UINT64_MAX).is_valid)
        return NULL;
    attempt(run_watched, &(WatchedRun){checker, module, trial, &after});

    struct {
        uint64_t key;
        uint32_t value;
    } *positions = NULL;
    double tolerance = checker->options.tolerance;
    FOR_EACH (sighting, before.sightings) {
        uint32_t position = hmget(positions, sighting.source);
        const double *later = hmget(after.by_source, sighting.source);
        if (!later || position == UINT32_MAX)
            continue;
        bool is_kept = holds_number(later, position, sighting.number, tolerance);
        hmput(positions, sighting.source, is_kept ? position + 1 : UINT32_MAX);
        const double *gained =
            is_kept ? NULL : first_missing(later, hmget(before.by_source, sighting.source), tolerance);
        if (gained)
            return describe_change(&origins[sighting.source >> ORIGIN_SHIFT], sighting.source, sighting.number,
                                   *gained);
    }
    return NULL;
}
