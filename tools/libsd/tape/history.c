// Saves what a step is about to overwrite, if an earlier step needs it.
//
// At first each step is an epoch of its own. Over budget, neighbouring epochs are joined, which keeps only the oldest
// copy of each byte; the sweep then runs such an epoch's steps again, with a history of their own.
#include "tools/libsd/tape/tape.h"

enum {
    FIXED_SHARE = 8, // up to this part of the budget, only what the backward kernels read is saved
    LEAST_TO_JOIN = 4,
};

static void drop(SdTape *tape, History *history, Saved saved) {
    history->bytes -= saved.home.size;
    tape->saved_bytes -= saved.home.size;
    give_room_back(tape, saved.copy);
}

void forget_saved(SdTape *tape, History *history, uint32_t first) {
    while (LEN(history->saved) > first)
        drop(tape, history, arrpop(history->saved));
}

void forget_history(SdTape *tape, History *history) {
    forget_saved(tape, history, 0);
    arrfree(history->saved);
    arrfree(history->epochs);
    delete_pieces(&history->segments);
}

void begin_epoch(History *history, uint32_t index) {
    arrput(history->epochs, ((Epoch){index, LEN(history->saved)}));
    history->stamp++;
}

// ---- The tape's own epochs, whose number of steps is not known ----

// Marks the view in the list, and says whether all of it was marked before.
static bool was_covered(SdTape *tape, Pieces *covered, SdView view) {
    bool was = true;
    FOR_SEGMENTS (segment, segments_covering(tape, covered, view)) {
        was &= segment->was_saved;
        segment->was_saved = true;
    }
    return was;
}

static void join_epochs(SdTape *tape, History *history) {
    uint32_t count = LEN(history->epochs), kept_epochs = history->fixed_epochs;
    uint32_t kept = history->epochs[kept_epochs].first_saved;
    for (uint32_t i = history->fixed_epochs; i < count; i += 2) {
        Epoch first = history->epochs[i];
        uint32_t end = end_of_saved(history, MIN(i + 1, count - 1));
        history->epochs[kept_epochs++] = (Epoch){first.first_step, kept};
        Pieces covered = {0};
        for (uint32_t j = first.first_saved; j < end; j++) {
            Saved saved = history->saved[j];
            if (was_covered(tape, &covered, saved.home))
                drop(tape, history, saved);
            else
                history->saved[kept++] = saved;
        }
        delete_pieces(&covered);
    }
    arrsetlen(history->epochs, kept_epochs);
    arrsetlen(history->saved, kept);
    history->stride *= 2;
}

static bool should_join(const History *history) {
    uint32_t count = LEN(history->epochs) - history->fixed_epochs;
    uint64_t bytes = history->bytes - history->fixed_bytes;
    if (!history->can_replay || count < LEAST_TO_JOIN || bytes <= 2 * history->distinct_bytes)
        return false;
    uint64_t room = history->budget - MIN(history->fixed_bytes, history->budget);
    if (history->stride > 1) // running an epoch again needs the other half
        room /= 2;
    return bytes + history->distinct_bytes > room;
}

void make_way_for_step(SdTape *tape, uint32_t index) {
    History *history = &tape->history;
    if (history->epochs && index - arrlast(history->epochs).first_step < history->stride)
        return;
    if (!history->can_replay && (tape->options.gives_tangents || history->bytes >= history->budget / FIXED_SHARE)) {
        history->can_replay = true;
        history->fixed_epochs = LEN(history->epochs);
        history->fixed_bytes = history->bytes;
        history->stride = 1;
    }
    while (should_join(history))
        join_epochs(tape, history);
    begin_epoch(history, index);
}

// ---- Epochs of steps that are run again ----

// The most steps that can be swept with room for some states, if none is to run more often than `runs`. With one state
// spent on a first epoch, that epoch has a run less and the rest have as many: so it is a sum of binomial coefficients.
static double most_steps(uint64_t states, uint32_t runs) {
    double sum = 0, term = 1;
    for (uint32_t k = 0; k <= runs && k <= states; k++) {
        sum += term;
        term *= (double)(states - k) / (k + 1);
    }
    return sum;
}

uint32_t epoch_length(uint32_t steps, uint64_t states) {
    uint32_t runs = 1;
    while (runs <= states && most_steps(states, runs) < steps)
        runs++;
    if (runs > states) // the budget gives way, or the time would grow with the square of the steps
        return steps / 2;
    return (uint32_t)MAX(steps - most_steps(states - 1, runs), 1);
}

// ---- Steps ----

// What the step must find as it is now, when it is differentiated or run again.
static SdView needed_by(const History *history, const Step *step, uint32_t index) {
    const Use *use = &step->uses[index];
    if (is_value(step, index))
        return (SdView){0};
    if (step->derivative && !has_early_slopes(step) && step->derivative->roles[index].is_needed)
        return step->kernel->study->has_rules ? use->argument.view : use->footprint.reads;
    return history->can_replay && !step->cannot_repeat ? use->footprint.reads : (SdView){0};
}

static SdView copy_of(SdTape *tape, SdView home, Sweep *sweep) {
    SdView copy = sweep ? (SdView){0} : take_carried_copy(tape, home);
    if (copy.size)
        return copy;
    copy = take_room(tape, home.size);
    if (sweep)
        copy_bytes(tape, copy, locate_view(sweep, home));
    else
        copy_soon(tape, copy, home);
    return copy;
}

static void save(SdTape *tape, History *history, SdView home, Sweep *sweep) {
    if (!home.size)
        return;
    Saved saved = {home, copy_of(tape, home, sweep)};
    arrput(history->saved, saved);
    history->bytes += home.size;
    tape->saved_bytes += home.size;
    tape->statistics.most_saved_bytes = MAX(tape->statistics.most_saved_bytes, tape->saved_bytes);
}

static void save_needed(SdTape *tape, History *history, SdView written, Sweep *sweep) {
    SdView stretch = view_between(written, written.start, written.start);
    FOR_SEGMENTS (segment, segments_covering(tape, &history->segments, written)) {
        bool must_save = segment->is_needed && segment->saved_in != history->stamp;
        segment->is_needed = false;
        if (!must_save) {
            save(tape, history, stretch, sweep);
            stretch = view_between(written, view_end(segment->piece.view), view_end(segment->piece.view));
            continue;
        }
        stretch.size += segment->piece.view.size;
        segment->saved_in = history->stamp;
        if (history->can_replay && !segment->was_saved) {
            segment->was_saved = true;
            history->distinct_bytes += segment->piece.view.size;
        }
    }
    save(tape, history, stretch, sweep);
}

void remember_step(SdTape *tape, History *history, uint32_t index, Sweep *sweep) {
    const Step *step = &tape->steps[index];
    for (uint32_t i = 0; i < step->use_count; i++)
        FOR_SEGMENTS (segment, segments_covering(tape, &history->segments, needed_by(history, step, i)))
            segment->is_needed = true;
    for (uint32_t i = 0; i < step->use_count; i++)
        if (step->uses[i].footprint.writes.size)
            save_needed(tape, history, step->uses[i].footprint.writes, sweep);
}
