// The choices that reverse mode makes between memory and work, open to experiment.
#ifndef SD_PASSES_AUTODIFF_CHECKPOINT_H
#define SD_PASSES_AUTODIFF_CHECKPOINT_H

#include "ir/ir.h"
#include "passes/options.h"

// What is known of a loop when its tapes are sized.
typedef struct {
    Value *loop;
    uint64_t bytes;      // that each iteration stores
    uint32_t most_trips; // a proven bound, or 0. The user's [MaxIters] is in loop->control->max_iters
} LoopTapes;

// A member that is NULL keeps its default. Whatever a policy answers, the gradient is right.
typedef struct {
    // Costs for one iteration of a loop, in units of one addition. The planner finds the cheapest sound plan.
    // Of writing `value` to a tape of `iterations` entries and reading it back:
    uint32_t (*store_cost)(Value *value, uint64_t iterations);
    // Of running an instruction a second time; its operands are costed apart:
    uint32_t (*recompute_cost)(Value *inst);

    // How many iterations share one stored state. Asked of a loop that has no inner loop or side effect, and runs
    // at most `trips` times; that is 0 if it has no bound.
    uint32_t (*block_size)(Value *loop, uint32_t trips, uint32_t proposed);
    // Whether the loop may run again to refill tapes that are too short. If not, its tapes hold its bound.
    bool (*may_replay)(const LoopTapes *tapes);
    // How many iterations the tapes hold. Fewer than the bound is honoured only if the loop can be replayed.
    uint32_t (*capacity)(const LoopTapes *tapes, uint32_t proposed);

    // A user sets these as `--option policy.NAME=VALUE`; `configure` reads them, once, before any pass runs.
    const PassOption *options;
    void (*configure)(const PassOptions *options);
} CheckpointPolicy;

extern const CheckpointPolicy default_checkpoint_policy; // has the two costs

// ---- What was decided ----

// The values that have one name in the source, or the unnamed ones of one op on one line.
typedef struct {
    const char *what, *why;
    Loc loc;
    uint32_t count;
    uint64_t bytes; // for each iteration: that they take, or would have taken
} PlannedValues;

typedef struct {
    const char *function;
    Loc loc;
    uint64_t bytes; // for each iteration
    uint32_t capacity;
    bool is_replayed;
    bool is_on_outer_tape; // so its bytes are part of those of the loop around it
    PlannedValues *stored, *recomputed;
    const char **notes; // what was not done, and why
} PlannedLoop;

typedef struct Machine Machine;

// How to plan: a policy, and the options of `checkpoint` and `prepare`, which override it.
typedef struct {
    CheckpointPolicy policy;
    const Machine *machine;
    double store_scale; // multiplies the costs of storing
    uint32_t block_size, capacity;
    bool never_replay;
    PlannedLoop ***report; // unless NULL, an stb_ds array that receives each loop
} Planning;

#endif
