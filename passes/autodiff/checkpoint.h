// The choices of sd-checkpoint, open to experiment.
#ifndef SD_PASSES_AUTODIFF_CHECKPOINT_H
#define SD_PASSES_AUTODIFF_CHECKPOINT_H

#include "ir/ir.h"

// Costs for one iteration of a loop, in units of one addition. The planner finds the cheapest sound plan.
typedef struct {
    // Of writing `value` to a tape of `iterations` entries and reading it back.
    uint32_t (*store_cost)(Value *value, uint64_t iterations);
    // Of running an instruction a second time; its operands are costed apart.
    uint32_t (*recompute_cost)(Value *inst);
} CheckpointPolicy;

extern const CheckpointPolicy default_checkpoint_policy;

// Plans every unplanned function. `report`, unless NULL, receives what is stored, by source line, and why.
void plan_checkpoints(Module *module, const CheckpointPolicy *policy, Text *report);

#endif
