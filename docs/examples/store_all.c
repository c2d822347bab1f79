// A checkpoint policy under which a tape costs nothing, so that a reverse sweep recomputes as little as it can.
#include "passes/registry.h"

static uint32_t store_cost(Value *value, uint64_t iterations) {
    (void)value;
    (void)iterations;
    return 0;
}

static uint32_t one_iteration(Value *loop, uint32_t trips, uint32_t proposed) {
    (void)loop;
    (void)trips;
    (void)proposed;
    return 1;
}

static bool has_no_bound(const LoopTapes *tapes) { return !tapes->most_trips; }

const CheckpointPolicy sd_plugin_policy = {
    .store_cost = store_cost, .block_size = one_iteration, .may_replay = has_no_bound};
