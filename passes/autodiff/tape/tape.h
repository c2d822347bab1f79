// The state that the tape pass shares between lowering the sweep (tape.c), running loops again (replay.c) and
// refilling tapes from checkpoints (refill.c).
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
    const void *owner; // a `switch`, or an arm of one
    const Type *type;
    uintptr_t number;
} TapeKey;

typedef struct {
    Function *function;
    Memory memory;
    // By id:
    LoopState **loops;
    Value **tapes;             // of a stored value; for a loop, of its trip count
    Recalled *recalled;        // the latest copy of a value in the sweep
    OpenBranch *open_branches; // those being recalled, innermost last
    Value *overflowed;         // a variable, if some loop can outrun its tapes and cannot be replayed
    struct {
        TapeKey key;
        uintptr_t value;
    } * tapes_in_arms; // how many of a type each has
    struct {
        TapeKey key;
        Value *value;
    } * shared_tapes;
} Taper;

LoopState *loop_state(Taper *t, Value *loop);
// The value, as it was in the current iterations, at `b` in the sweep. For a loop: its trip count, with its tapes
// filled.
Value *recall(Taper *t, Builder *b, Value *value);
// Notes `copy` as what recall() gives from here on, and returns it.
Value *remember(Taper *t, const Builder *b, const Value *value, Value *copy);
// Writes `copy` to the tape of `value`, if the run of `root` (NULL for the primal) is the one that fills it.
void record(Taper *t, Builder *b, Value *value, Value *copy, const Value *root);

// Copies of one loop in the making.
typedef struct {
    Taper *t;
    Value *loop;
    const Value *root; // as for record()
    Value *records;    // whether a copy writes to the tapes
    Slice slice;       // the caller frees it
    Cloner cloner;
} Replay;

// Makes an `if`, and gives the place in its first arm.
Builder begin_conditional(Builder *b, Value *condition);
// Recalls what the slice uses, and gives it variables of its own where the primal's have changed since.
Replay begin_replay(Taper *t, Builder *b, Value *loop, SliceGoal goal);
// Of the values that the slice carries: an stb_ds array.
Value **initial_values(Replay *r);
// Runs the iterations from `first` to `last`, starting with those values as `carried`. Gives them as they end.
Value **replay_stretch(Replay *r, Builder *b, Value *first, Value *last, Value *const *carried);
// Runs the loop again, and remembers the results that the plan works out so; with the tapes, its trip count too.
void rerun_loop(Taper *t, Builder *b, Value *loop, bool fills_tapes);
// Makes the sweep of a loop refill the tapes whenever it steps back past what they hold.
void add_refill(Taper *t, Builder *before_sweep, Builder *body, Value *loop, Value *count);

// Moves straight-line primal code down to where it is first used.
void delay_primal(Function *function);

#endif
