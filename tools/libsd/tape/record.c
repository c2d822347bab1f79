// Runs a launch or a copy, and notes what the sweep will need of it.
#include "tools/libsd/tape/tape.h"

// ---- Any step ----

const char *describe_use(const SdTape *tape, uint32_t step_number, uint32_t use) {
    if (!step_number)
        return format("the tape's input %u", use + 1);
    const Step *step = &tape->steps[step_number - 1];
    if (step->kind == STEP_LAUNCH)
        return format("'%s' of %s() at step %u", step->kernel->parameters[use].name, step->kernel->name, step_number);
    return format("the %s of the assignment at step %u", use == USE_TO ? "target" : "source", step_number);
}

void fail_without_derivative(const SdTape *tape, uint32_t index, const char *why) {
    fail(NO_LOC, "a derivative is needed of %s() at step %u, which has none:\n%s", tape->steps[index].kernel->name,
         index + 1, why);
}

// A launch may omit what its results do not depend on. A rule or a `detach` can still make its derivative depend on it.
const char *missing_argument(const Step *step, const Derivative *derivative) {
    for (uint32_t i = 0; i < step->use_count; i++)
        if (derivative->kernel->parameters[i].required && step->uses[i].argument.view.place == SD_NOWHERE)
            return step->kernel->parameters[i].name;
    return NULL;
}

// The first varied segment that the view overlaps, or NULL.
static const Segment *find_varied(SdTape *tape, SdView view) {
    FOR_SEGMENTS (segment, segments_overlapping(&tape->history.segments, view))
        if (segment->is_varied)
            return segment;
    return NULL;
}

// All that the step or its derivative may read.
static SdView seen_by(const Step *step, uint32_t index) {
    bool rule_may_read = step->derivative && step->kernel->study->has_rules && step->derivative->roles[index].is_needed;
    return rule_may_read && !is_value(step, index) ? step->uses[index].argument.view
                                                   : step->uses[index].footprint.reads;
}

static void check_unchanged(SdTape *tape, SdView view) {
    if (view.place == SD_ON_DEVICE && !has_device_fingerprints(tape))
        return;
    Run run = segments_covering(tape, &tape->history.segments, view);
    FOR_SEGMENTS (segment, run) {
        if (segment->checked_at != LEN(tape->steps))
            check_segment(tape, segment);
        segment->checked_at = LEN(tape->steps);
    }
    join_segments(tape, run);
}

static void check_footprints(SdTape *tape, const Step *step) {
    for (uint32_t i = 0; i < step->use_count; i++) {
        check_unchanged(tape, seen_by(step, i));
        check_unchanged(tape, step->uses[i].footprint.writes);
    }
    for (uint32_t i = 0; i < step->use_count; i++)
        FOR_SEGMENTS (segment, segments_covering(tape, &tape->history.segments, step->uses[i].footprint.writes)) {
            if (segment->is_unproven)
                check_segment(tape, segment);
            segment->watched = UNWATCHED;
        }
}

static void before_step(SdTape *tape, const Step *step) {
    if (!tape->options.trusts_host)
        check_footprints(tape, step);
    remember_step(tape, &tape->history, LEN(tape->steps) - 1, NULL);
    for (uint32_t i = 0; LEN(tape->carried) && i < step->use_count; i++)
        forget_carried_copies(tape, step->uses[i].footprint.writes);
    // What the step leaves as it is can be measured afterwards, in one launch with its results.
    for (uint32_t i = 0; tape->watch && i < step->use_count; i++)
        if (is_value(step, i) ? is_being_filled(tape, tape->arguments[i].view)
                              : is_being_measured(tape, step->uses[i].footprint.writes))
            finish_measuring(tape);
}

static void watch_use(SdTape *tape, SdView view, uint32_t use, bool is_written) {
    if (!view.size)
        return;
    History *history = &tape->history;
    Run run = segments_covering(tape, &history->segments, view);
    join_segments(tape, run);
    FOR_SEGMENTS (segment, run) {
        segment->step = LEN(tape->steps);
        segment->use = use;
        // When the step is run again, what the host did to its results will not be.
        if (segment->is_varied || segment->is_needed || (is_written && history->can_replay))
            start_watching(tape, segment);
    }
}

static void after_step(SdTape *tape, Step *step) {
    if (step->cannot_repeat && tape->history.can_replay)
        step->results = NEW_ARRAY(SdView, step->use_count);
    for (uint32_t i = 0; i < step->use_count; i++) {
        SdView writes = step->uses[i].footprint.writes;
        watch_use(tape, seen_by(step, i), i, false);
        watch_use(tape, writes, i, true);
        if (step->results && writes.size) {
            step->results[i] = take_room(tape, writes.size);
            copy_bytes(tape, step->results[i], writes);
        }
    }
    finish_measuring(tape);
    tape->statistics.steps++;
}

static void set_varied(SdTape *tape, SdView view, bool is_varied, SdScalar scalar) {
    FOR_SEGMENTS (segment, segments_covering(tape, &tape->history.segments, view)) {
        segment->is_varied = is_varied;
        segment->scalar = scalar;
    }
}

static Step *add_step(SdTape *tape, StepKind kind, uint32_t use_count) {
    arrput(tape->steps, ((Step){kind, .use_count = use_count, .uses = NEW_ARRAY(Use, use_count)}));
    make_way_for_step(tape, LEN(tape->steps) - 1);
    return &arrlast(tape->steps);
}

// ---- Launches ----

static void retain_module(SdTape *tape, SdModule *module) {
    FOR_EACH (retained, tape->modules)
        if (retained == module)
            return;
    sd_module_retain(module);
    arrput(tape->modules, module);
}

// Leaves the arguments in `tape->arguments`. A value that stays on the device has its room, and is not yet there.
static void note_arguments(SdTape *tape, Step *step, const SdArgument *given) {
    const SdKernel *kernel = step->kernel;
    arrsetlen(tape->arguments, step->use_count);
    arrsetlen(tape->footprints, step->use_count);
    for (uint32_t i = 0; i < step->use_count; i++) {
        SdView view = given[i].view;
        tape->arguments[i] = given[i];
        if (is_value(step, i) && view.place != SD_NOWHERE) {
            bool stays = view.place == SD_ON_DEVICE && takes_floats(kernel->study, i); // fetching it would wait
            tape->arguments[i].view = stays ? take_room(tape, view.size) : sd_host_view(allocate(view.size), view.size);
            if (!stays)
                copy_bytes(tape, tape->arguments[i].view, view);
        }
    }
    measure_footprints(kernel->study->footprints, kernel, step->groups, tape->arguments, tape->footprints);
    for (uint32_t i = 0; i < step->use_count; i++) {
        Use *use = &step->uses[i];
        *use = (Use){tape->arguments[i], .footprint = tape->footprints[i]};
        if (!is_value(step, i))
            take_note_of(tape, given[i].view, kernel->demands[i].alignment);
        else if (find_varied(tape, given[i].view))
            take_note_of(tape, use->footprint.reads = given[i].view, 1);
    }
}

// The launch reads a value where it was given, if it can, and then need not wait for the tape's copy.
static void copy_values_on_device(SdTape *tape, const Step *step, const SdArgument *given) {
    for (uint32_t i = 0; i < step->use_count; i++) {
        SdView copy = step->uses[i].argument.view;
        if (!is_value(step, i) || copy.place != SD_ON_DEVICE)
            continue;
        bool reads_original = value_stays_on_device(step->kernel, given, i);
        if (reads_original)
            tape->arguments[i] = given[i];
        if (!reads_original || !carry_value(tape, step, copy, given[i].view))
            copy_soon(tape, copy, given[i].view);
    }
}

static void merge_groups(Binds *binds, uint32_t count, uint32_t a, uint32_t b) {
    uint32_t kept = MIN(binds[a].overlap_group, binds[b].overlap_group);
    uint32_t lost = MAX(binds[a].overlap_group, binds[b].overlap_group);
    for (uint32_t i = 0; i < count; i++)
        if (binds[i].overlap_group == lost)
            binds[i].overlap_group = kept;
}

// Fills in `tape->binds`, and returns whether any float is varied.
static bool find_binds(SdTape *tape, Step *step) {
    const Study *study = step->kernel->study;
    const HostParameter *parameters = study->parameters;
    arrsetlen(tape->binds, step->use_count);
    Binds *binds = tape->binds;
    bool any = false;
    for (uint32_t i = 0; i < step->use_count; i++) {
        Footprint footprint = step->uses[i].footprint;
        bool overwrites_varied = find_varied(tape, footprint.writes);
        binds[i] = (Binds){i, takes_floats(study, i) && (overwrites_varied || find_varied(tape, footprint.reads))};
        any |= binds[i].is_varied;
    }
    for (uint32_t i = 0; any && i < step->use_count; i++)
        for (uint32_t j = 0; j < i; j++) {
            if (!views_overlap(step->uses[i].argument.view, step->uses[j].argument.view))
                continue;
            merge_groups(binds, step->use_count, i, j);
            // The launch may make the memory varied through one of them, and read it through the other.
            if (parameters[i].written || parameters[j].written) {
                binds[i].is_varied = takes_floats(study, i);
                binds[j].is_varied = takes_floats(study, j);
            }
        }
    return any;
}

static void mark_results(SdTape *tape, Step *step) {
    const Study *study = step->kernel->study;
    bool is_opaque = step->failure;
    for (uint32_t i = 0; i < step->use_count; i++) {
        bool has_shadow = step->derivative && step->derivative->roles[i].shadow >= 0;
        if (has_shadow || (is_opaque && takes_floats(study, i)))
            set_varied(tape, step->uses[i].footprint.writes, true, study->floats[i]);
    }
    for (uint32_t i = 0; i < step->use_count; i++)
        if (!takes_floats(study, i) && find_varied(tape, step->uses[i].footprint.writes))
            step->failure = step->reinterprets =
                format("it writes '%s', a %s, over floats that have derivatives", step->kernel->parameters[i].name,
                       step->kernel->parameters[i].type);
}

void record_launch(SdTape *tape, SdKernel *kernel, const uint32_t groups[3], const SdArgument *arguments) {
    const Study *study = study_kernel(kernel);
    if (study->obstacle)
        fail(NO_LOC, "a tape cannot follow %s(): %s", kernel->name, study->obstacle);
    retain_module(tape, kernel->module);
    Step *step = add_step(tape, STEP_LAUNCH, kernel->parameter_count);
    step->kernel = step->forward = kernel;
    step->cannot_repeat = study->depends_on_order;
    memcpy(step->groups, groups, sizeof step->groups);
    note_arguments(tape, step, arguments);
    if (find_binds(tape, step)) {
        // A launch that has no derivative matters only if the gradient comes to pass through it.
        const Derivative *derivative = choose_early_slopes(tape, step);
        if (!derivative)
            derivative = find_derivative(kernel, tape->binds, BACKWARD);
        step->binds = derivative->binds;
        step->failure = derivative->failure;
        if (!step->failure) {
            step->derivative = derivative;
            step->forward = pinned_kernel(kernel, false);
        }
    }
    copy_values_on_device(tape, step, arguments);
    before_step(tape, step);
    if (has_early_slopes(step))
        launch_with_slopes(tape, step);
    else
        launch_carrying(tape, step);
    mark_results(tape, step);
    after_step(tape, step);
}

// ---- Copies ----

void record_copy(SdTape *tape, SdView to, SdView from) {
    const Segment *varied = find_varied(tape, from);
    Step *step = add_step(tape, varied ? STEP_COPY : STEP_CLEAR, varied ? 2 : 1);
    step->uses[USE_TO] = (Use){{.view = to}, .footprint.writes = to};
    take_note_of(tape, to, 1);
    if (varied) {
        step->scalar = varied->scalar;
        FOR_SEGMENTS (segment, segments_overlapping(&tape->history.segments, from))
            if (segment->is_varied && segment->scalar != step->scalar)
                step->scalar = SD_MIXED;
        step->uses[USE_FROM] = (Use){{.view = from}, .footprint.reads = from};
        take_note_of(tape, from, 1);
    }
    step->cannot_repeat = !varied && from.place != SD_NOWHERE; // the source may soon be gone
    before_step(tape, step);
    if (from.place == SD_NOWHERE)
        clear_bytes(tape, to);
    else
        copy_bytes(tape, to, from);
    set_varied(tape, to, step->kind == STEP_COPY, step->scalar);
    after_step(tape, step);
}
