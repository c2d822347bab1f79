// The state of sd-checkpoint for one function.
#ifndef SD_PASSES_AUTODIFF_PLAN_PLANNER_H
#define SD_PASSES_AUTODIFF_PLAN_PLANNER_H

#include "passes/autodiff/plan/machine.h"
#include "passes/autodiff/plan/min_cut.h"
#include "passes/autodiff/plan/retrace.h"

// Past this, a loop that can be replayed keeps only part of its iterations. NVIDIA's Vulkan driver allows a thread
// 16 KiB in all, and the checkpoints need room too.
enum { MAX_TAPE_BYTES = 12 << 10 };

typedef struct {
    Value **needed;      // of the values whose innermost loop this is, and of the loops directly in it
    uint64_t tape_bytes; // for each iteration
    uint64_t trips;      // a guess
    bool is_retraced, is_live;
    PlannedLoop *record; // for the report
} Scope;

typedef struct {
    Function *function;
    const Planning *planning;
    Memory memory;
    uint64_t planned_bytes; // on the tapes of the loops that have their plans
    // By id:
    Scope **scopes; // of a loop; 0 is the function's
    bool *is_needed;
    bool *runs_twice;
    uint32_t *chain_lengths;
    bool *is_candidate;
    uint32_t *candidate_indices; // among those of its loop
} Planner;

// A value, or a loop's tapes and trip count, as a choice.
typedef struct {
    Value *value;
    Value **inputs;
    int64_t store_cost, recompute_cost;
    int64_t rerun_cost;    // of running its loop again, which is paid once for all that the run gives
    bool is_better_stored; // whatever recomputing it would cost
} Candidate;

static inline Scope *scope_of(Planner *p, Value *loop) {
    Scope **scope = &p->scopes[loop ? loop->id : 0];
    return *scope ? *scope : (*scope = NEW(Scope));
}

static inline bool is_at_hand(Value *value) {
    return !is_local_value(value) || value->op == OP_VAR || (!value_block(value)->owner && value->op != OP_LOOP);
}

static inline uint64_t stored_bytes(Planner *p, Value *value) {
    return value->op == OP_LOOP ? sizeof(int32_t) + scope_of(p, value)->tape_bytes * value->control->capacity
                                : bytes_of(value->type);
}

// What running a loop again needs: for its tapes, or for one of its results.
static inline Slice slice_to_rerun(Planner *p, Value *value) {
    return slice_loop(&p->memory, value_definer(value), value->op == OP_LOOP ? SLICE_FOR_TAPES : SLICE_FOR_RESULTS,
                      value);
}

// ---- candidates.c ----

Candidate make_candidate(Planner *p, Value *value);

// ---- filled_arrays.c and read_arrays.c ----

// An array is worth a place on a tape as a whole if the sweep wants each element this often.
enum { MIN_READS_PER_ELEMENT = 2 };

// Replaces a load of part of a variable by that part of `whole`, which is a load of all of it.
void read_from_whole(Value *load, Value *whole);
void load_filled_arrays_whole(Function *function);
void load_read_arrays_whole(Function *function);

// ---- needs.c ----

// Each loop gets a load of the variables that running it again would need copies of. Unused ones are removed later.
void add_snapshots(Function *function);
void need_value(Planner *p, Value *value);
// Finds what the sweep asks for; and the loops that must run anyway, since recomputing costs nothing in the others.
void find_needed_values(Planner *p);

// ---- checkpoint.c and capacity.c ----

// What running a slice of the loop again needs from before the loop.
void add_slice_inputs(Value *loop, const Slice *slice, Value ***inputs);
uint64_t expected_trips(const Value *loop, TripCount trips);
void note_runs_twice(Planner *p, const Slice *slice);
void size_tapes(Planner *p, Value *loop, TripCount trips);

// ---- approximate.c ----

void allow_approximations(Function *function);

// ---- blocks.c ----

typedef struct {
    uint32_t iterations; // that share one stored state
    const char *reason;  // if that is 1
} Blocks;
Blocks choose_blocks(Value *loop, const Planning *planning);

// ---- report.c ----

void report_stored(Planner *p, Value *loop, const Candidate *candidate);
void report_recomputed(Planner *p, Value *loop, const Candidate *candidate);
void report_not_done(Planner *p, Value *loop, const char *note);
void report_loop(Planner *p, Value *loop);

#endif
