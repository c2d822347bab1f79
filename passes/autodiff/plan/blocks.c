// A long loop that carries much is checkpointed in blocks of iterations, which the sweep recomputes in registers.
#include "passes/autodiff/plan/planner.h"

enum {
    MIN_BLOCKED_TAPE_SCALARS = 1024,
    MAX_BLOCK_SIZE = 1200, // in instructions
    MAX_BLOCK_ITERATIONS = 8,
    MIN_BLOCK_ITERATIONS = 3,
    MAX_REQUESTED_BLOCK_SIZE = 1 << 17,
};

static const char *obstacle_to_blocks(Value *loop) {
    if (loop->flags & VALUE_KEEP_LOOP)
        return "it asks not to be unrolled";
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP)
            return "it has an inner loop";
        if (inst->flags & VALUE_PREFER_STORE)
            return "[PreferCheckpoint] asks for values in it to be stored";
        if (!is_control(inst) && (effects_of(inst) & ~(Effects)EFFECT_READS_CONSTANT))
            return "it uses memory that changes, or has a side effect";
    }
    return loop_trip_count(loop).exact ? NULL : "its trip count is not a constant";
}

static uint32_t fitting_divisor(uint32_t trips, uint32_t most) {
    uint32_t divisor = MAX(MIN(most, trips), 1);
    while (trips % divisor)
        divisor--;
    return divisor;
}

static Blocks default_blocks(Value *loop, uint32_t trips, uint32_t size) {
    uint32_t carried = 0;
    FOR_EACH (param, loop_body(loop)->params)
        carried += type_is_float(param->type);
    if (carried <= 1 || (uint64_t)trips * carried < MIN_BLOCKED_TAPE_SCALARS)
        return (Blocks){1, "the state that it stores is small"};
    if (size * MIN_BLOCK_ITERATIONS > MAX_BLOCK_SIZE)
        return (Blocks){1, "its body is too large to copy"};
    uint32_t iterations = fitting_divisor(trips, MIN(MAX_BLOCK_ITERATIONS, MAX_BLOCK_SIZE / size));
    if (iterations < MIN_BLOCK_ITERATIONS)
        return (Blocks){1, "no small number divides its trip count"};
    return (Blocks){iterations, NULL};
}

Blocks choose_blocks(Value *loop, const Planning *planning) {
    const char *obstacle = obstacle_to_blocks(loop);
    if (obstacle)
        return (Blocks){1, obstacle};
    uint32_t trips = loop_trip_count(loop).most, size = block_size(loop_body(loop));
    Blocks blocks = default_blocks(loop, trips, size);
    uint32_t wanted = planning->block_size;
    if (!wanted && planning->policy.block_size)
        wanted = planning->policy.block_size(loop, trips, blocks.iterations);
    else if (!wanted)
        return blocks;
    return (Blocks){fitting_divisor(trips, MIN(wanted, MAX_REQUESTED_BLOCK_SIZE / size)), "the policy says so"};
}

void block_long_loop(Value *loop, const Planning *planning) {
    uint32_t iterations = choose_blocks(loop, planning).iterations;
    if (iterations == 1)
        return;
    unroll_loop_by(loop, iterations);
    FOR_INSTS_DEEP (inst, loop_body(loop))
        if (!is_terminator(inst))
            inst->flags |= VALUE_PREFER_RECOMPUTE;
}
