// A checkpoint policy that keeps the tapes of each loop within a number of bytes, and replays the loop to refill them.
#include "passes/registry.h"

static uint32_t budget;

static void configure(const PassOptions *options) { budget = pass_number(options, "bytes", 256); }

static uint32_t capacity(const LoopTapes *tapes, uint32_t proposed) { return MIN(proposed, budget / tapes->bytes); }

const CheckpointPolicy sd_plugin_policy = {
    .capacity = capacity,
    .options = PASS_OPTIONS({"bytes", "N", "the most that the tapes of one loop may take"}),
    .configure = configure,
};
