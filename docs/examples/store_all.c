// A checkpoint policy under which a tape costs nothing, so that a reverse sweep recomputes as little as it can.
#include "passes/registry.h"

static uint32_t store_cost(Value *value, uint64_t iterations) {
    (void)value;
    (void)iterations;
    return 0;
}

const CheckpointPolicy sd_plugin_policy = {.store_cost = store_cost};
