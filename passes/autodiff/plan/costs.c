// The default checkpoint policy, in units of one addition on a GPU, and what users put in its place.
#include "passes/autodiff/plan/machine.h"
#include "passes/autodiff/plan/retrace.h"
#include "passes/registry.h"

enum { MAX_COST = 1 << 24, MAX_SUMMARY_DEPTH = 4 };

// What is stored only once stays in a register.
static uint32_t store_cost(Value *value, uint64_t iterations) {
    uint64_t words = (bytes_of(value->type) + 3) / 4;
    return (uint32_t)MIN(words * (iterations <= 1 ? 1 : FAR_WORD_COST), MAX_COST);
}

static uint64_t cost_at_depth(Value *inst, uint32_t depth);

// A callee's summary: its instructions, with a guess for each loop.
static uint64_t region_cost(Block *region, uint32_t depth) {
    enum { GUESSED_TRIPS = 16 };
    uint64_t cost = 0;
    FOR_INSTS (inst, region) {
        cost += cost_at_depth(inst, depth);
        FOR_REGIONS (inner, inst)
            cost += region_cost(inner, depth) * (inst->op == OP_LOOP ? GUESSED_TRIPS : 1);
        if (cost >= MAX_COST)
            return MAX_COST;
    }
    return cost;
}

static uint64_t cost_at_depth(Value *inst, uint32_t depth) {
    uint64_t cost = op_info[inst->op].cost;
    switch (inst->op) {
    case OP_CALL: return depth < MAX_SUMMARY_DEPTH ? 1 + region_cost(inst->callee->body, depth + 1) : MAX_COST;
    case OP_LOAD: return cost * (type_contains(inst->type, TYPE_ARRAY) ? 1 : type_leaf_count(inst->type));
    default: return cost * type_lane_count(inst->type);
    }
}

static uint32_t recompute_cost(Value *inst) { return (uint32_t)MIN(cost_at_depth(inst, 0), MAX_COST); }

const CheckpointPolicy default_checkpoint_policy = {.store_cost = store_cost, .recompute_cost = recompute_cost};

Planning planning_for(const PassOptions *options) {
    PassOptions of_prepare = options_of_pass(options, "prepare"),
                of_checkpoint = options_of_pass(options, "checkpoint");
    const char *machine = pass_option(&of_checkpoint, "machine");
    bool is_for_cpu = machine ? equal(machine, "cpu") : options->target == TARGET_C;
    Planning planning = {.machine = is_for_cpu ? &cpu_machine : &gpu_machine,
                         .store_scale = pass_real(&of_checkpoint, "store-cost", 1),
                         .block_size = pass_number(&of_prepare, "block", 0),
                         .capacity = pass_number(&of_checkpoint, "capacity", 0),
                         .never_replay = pass_flag(&of_checkpoint, "no-replay"),
                         .report = options->checkpoint_report};
    if (options->policy)
        planning.policy = *options->policy;
    if (!planning.policy.store_cost)
        planning.policy.store_cost = store_cost;
    if (!planning.policy.recompute_cost)
        planning.policy.recompute_cost = recompute_cost;
    return planning;
}
