// Decides how many iterations a loop's tapes hold, and whether the loop is replayed to refill them.
#include "passes/autodiff/plan/planner.h"

enum {
    DEFAULT_TAPE_BYTES = 1024, // for a loop with no bound
    DEFAULT_ITERATIONS = 16,   // for such a loop, if they take more: replay costs most where tapes are short
    ASSUMED_TAPE_BYTES = 4096, // for one that cannot be replayed either
    MIN_ASSUMED_BOUND = 32,
    MAX_UNREPLAYED_BYTES = 1 << 26,
};

// The proven bound or the user's, whichever serves better; 0 if there is neither.
static uint32_t bound_of(const LoopTapes *tapes) {
    uint32_t most = tapes->most_trips, hint = tapes->loop->control->max_iters;
    bool all_fit = most * tapes->bytes <= MAX_TAPE_BYTES;
    return most && (all_fit || !hint || most < hint) ? most : hint;
}

static uint32_t default_capacity(const LoopTapes *tapes) {
    uint32_t bound = bound_of(tapes);
    uint64_t guess = MIN(MAX(DEFAULT_TAPE_BYTES, DEFAULT_ITERATIONS * tapes->bytes), MAX_TAPE_BYTES / 2);
    uint64_t room = MAX((bound ? MAX_TAPE_BYTES : guess) / tapes->bytes, 2);
    if (bound && bound == tapes->most_trips && bound <= room)
        return bound;
    // A tape that may wrap round is indexed by a remainder, which is cheap for a power of two.
    uint32_t capacity = 1U << (63 - __builtin_clzll(room));
    while (bound && capacity / 2 >= bound)
        capacity /= 2;
    return bound > capacity && bound <= room ? bound : capacity;
}

static uint32_t wanted_capacity(const Planning *planning, const LoopTapes *tapes) {
    uint32_t capacity = default_capacity(tapes);
    if (planning->capacity)
        capacity = planning->capacity;
    else if (planning->policy.capacity)
        capacity = MAX(planning->policy.capacity(tapes, capacity), 1);
    return tapes->most_trips ? MIN(capacity, tapes->most_trips) : capacity;
}

static bool may_replay(const Planning *planning, const LoopTapes *tapes) {
    return !planning->never_replay && (!planning->policy.may_replay || planning->policy.may_replay(tapes));
}

static bool synchronises(const Value *obstacle) { return effects_of((Value *)obstacle) & EFFECT_CONVERGENT; }

// `obstacle` is NULL if it is the policy that forbids replay.
_Noreturn static void refuse_loop(Value *loop, const Value *obstacle, const char *problem) {
    report_error(loop->loc, "%s, and it cannot be replayed for the reverse sweep", problem);
    if (!obstacle)
        report_note(NO_LOC, "the checkpoint policy forbids that");
    else if (synchronises(obstacle))
        report_note(obstacle->loc, "it synchronises here");
    else
        report_note(obstacle->loc, "here it uses memory that is also written");
    report_note(NO_LOC, "give it a bound with [MaxIters(N)]");
    stop_if_errors();
    __builtin_unreachable();
}

static bool is_blocked_only_by_overlap(Planner *p, Value *loop) {
    p->memory.assumes_no_overlap = true;
    Slice slice = slice_loop(&p->memory, loop, SLICE_FOR_REFILL, NULL);
    p->memory.assumes_no_overlap = false;
    free_slice(&slice);
    return !slice.obstacle;
}

// For a loop that the user could not be expected to annotate; else 0. Running past it is an error at run time.
static uint32_t assumed_bound(Planner *p, const LoopTapes *tapes, const Value *obstacle) {
    uint32_t fitting = (uint32_t)MAX(ASSUMED_TAPE_BYTES / tapes->bytes, MIN_ASSUMED_BOUND);
    if (has_attribute(p->function->attributes, ATTR_MAX_ITERS)) {
        uint32_t given = (uint32_t)attribute_number(p->function->attributes, ATTR_MAX_ITERS, 0);
        return given ? given : fitting;
    }
    if (!is_blocked_only_by_overlap(p, tapes->loop))
        return 0;
    report_warning(tapes->loop->loc, "this loop has no bound and cannot be replayed, so it may run at most %u times",
                   fitting);
    report_note(obstacle->loc,
                "it reads a writable buffer, and the host may bind the same memory to one that is written");
    report_note(NO_LOC, "make that buffer read-only, or give the loop a bound with [MaxIters(N)]");
    return fitting;
}

static uint32_t unreplayed_capacity(Planner *p, const LoopTapes *tapes, const Value *obstacle) {
    uint32_t bound = bound_of(tapes);
    if (!bound && obstacle)
        bound = assumed_bound(p, tapes, obstacle);
    if (!bound)
        refuse_loop(tapes->loop, obstacle, "this loop has no bound");
    if (bound * tapes->bytes > MAX_UNREPLAYED_BYTES)
        refuse_loop(tapes->loop, obstacle, "this loop's tapes would take more than the limit of 64 MiB");
    const char *reason = "the policy says so";
    if (obstacle)
        reason = format("line %u %s", obstacle->loc.line,
                        synchronises(obstacle) ? "synchronises" : "uses memory that is also written");
    report_not_done(p, tapes->loop, format("it is not replayed, so its tapes hold its whole bound: %s", reason));
    return bound;
}

void size_tapes(Planner *p, Value *loop, TripCount trips) {
    LoopTapes tapes = {loop, scope_of(p, loop)->tape_bytes, trips.most};
    uint32_t capacity = wanted_capacity(p->planning, &tapes);
    if (capacity != trips.most) {
        Slice slice = slice_loop(&p->memory, loop, SLICE_FOR_REFILL, NULL);
        if (slice.obstacle || !may_replay(p->planning, &tapes)) {
            uint32_t bound = unreplayed_capacity(p, &tapes, slice.obstacle);
            capacity = MAX(capacity, bound);
        } else {
            loop->flags |= VALUE_REPLAY;
            note_runs_twice(p, &slice);
            Value **inputs = NULL;
            add_slice_inputs(loop, &slice, &inputs);
            FOR_EACH (input, inputs)
                need_value(p, input);
            arrfree(inputs);
        }
        free_slice(&slice);
    }
    loop->control->capacity = MIN(capacity, MAX_ARRAY_COUNT);
}
