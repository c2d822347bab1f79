// The state that the tape pass shares between lowering the sweep (tape.c) and running loops again (replay.c).
#ifndef SD_PASSES_AUTODIFF_TAPE_TAPE_H
#define SD_PASSES_AUTODIFF_TAPE_TAPE_H

#include "passes/autodiff/plan/retrace.h"

typedef struct {
    Value *iteration; // in the code now being written: the primal, a copy, or the sweep
    Value *sweep;     // the loop that retraces it, while that is being lowered
    TripCount trips;
} LoopState;

typedef struct {
    Value *copy;
    Block *block;
} Recalled;

typedef struct {
    Value *original, *copy;
} OpenBranch;

typedef struct {
    Function *function;
    Memory memory;
    // By id:
    LoopState **loops;
    Value **tapes;             // of a stored value; for a loop, of its trip count
    Recalled *recalled;        // the latest copy of a value in the sweep
    OpenBranch *open_branches; // those being recalled, innermost last
    Value *overflowed;         // a variable, if some loop can outrun its tapes and cannot be replayed
} Taper;

LoopState *loop_state(Taper *t, Value *loop);
// The value, as it was in the current iterations, at `b` in the sweep. For a loop: its trip count, with its tapes
// filled.
Value *recall(Taper *t, Builder *b, Value *value);
// Writes `copy` to the tape of `value`, if the run of `root` (NULL for the primal) is the one that fills it.
void record(Taper *t, Builder *b, Value *value, Value *copy, const Value *root);
// Runs the loop again, for one of its results or else for its tapes. Gives that result, or the trip count.
Value *rerun_loop(Taper *t, Builder *b, Value *loop, Value *result);
// Makes the sweep of a loop refill the tapes whenever it steps back past what they hold.
void add_refill(Taper *t, Builder *before_sweep, Builder *body, Value *loop, Value *count);

// Moves straight-line primal code down to where it is first used.
void delay_primal(Function *function);

#endif
