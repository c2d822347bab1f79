// Makes the whole group meet after an instruction that only some of its threads reach, so that a barrier may stand
// there. The branches around it are cut at that point. A loop around it goes on until all threads of the group have
// left.
#include "passes/simt/layers/layers.h"

static bool is_apart(const Uniformity *uniformity, const Block *region) {
    return region->owner && region_spread(uniformity, region) > SAME_IN_GROUP;
}

Value *outermost_apart(const Uniformity *uniformity, Value *inst) {
    while (is_apart(uniformity, inst->block))
        inst = inst->block->owner;
    return inst;
}

bool can_meet_after(const Uniformity *uniformity, Value *inst) {
    enum { MAX_LEVELS = COMFORTABLE_DEPTH / 4 };
    uint32_t levels = 0;
    for (Block *region = inst->block; is_apart(uniformity, region); region = block_parent(region)) {
        Value *owner = region->owner;
        if ((owner->op != OP_IF && owner->op != OP_LOOP) || effects_of(owner) & EFFECT_CONVERGENT)
            return false;
        if (!can_cut(region) || ++levels > MAX_LEVELS)
            return false;
    }
    return true;
}

// The loop runs for whole waves. Each wave that would go on writes the number of the iteration to shared memory, and
// all go on if any has.
static void vote_in_group(Function *kernel, Value *loop) {
    Value *ballot = module_add_global(kernel->module, "going_on", SPACE_SHARED, T_U32)->address;
    Builder before = builder_before(loop);
    Value *is_first = build2(&before, OP_EQ, build_group_position(&before).thread, constant_u32(0));
    Builder first = build_arms(&before, is_first).then;
    build_store(&first, ballot, constant_u32(0));
    build_barrier(&before);

    Value *next = loop_body(loop)->last;
    Builder end = builder_before(next);
    Value *iteration = build2(&end, OP_ADD, loop_add_carried(loop, constant_u32(0)), constant_u32(1));
    value_add_operand(next, iteration);
    Value *leads = build2(&end, OP_EQ, build_exact(&end, OP_LANE_INDEX, T_U32, 0, NULL), constant_u32(0));
    Builder votes = build_arms(&end, build2(&end, OP_AND, leads, next->operands[0])).then;
    build2(&votes, OP_ATOMIC_MAX, ballot, iteration);
    build_barrier(&end);
    next->operands[0] = build2(&end, OP_EQ, build_load(&end, ballot), iteration);
    build_barrier(&end);
}

static Value *outermost_loop_apart(const Uniformity *uniformity, Value *inst) {
    Value *loop = NULL;
    for (Block *region = inst->block; is_apart(uniformity, region); region = block_parent(region))
        if (region->owner->op == OP_LOOP)
            loop = region->owner;
    return loop;
}

static void run_for_whole_group(Function *kernel, const Uniformity *uniformity, Value *loop) {
    uint32_t entry = loop->operand_count;
    bool is_exact = loop_trip_count(loop).exact;
    if (is_exact)
        run_for_all_threads(loop);
    else
        run_for_whole_wave(loop, shared_counter(uniformity, loop));
    while (is_apart(uniformity, loop->block))
        lift_loop(loop, entry);
    if (!is_exact)
        vote_in_group(kernel, loop);
}

void meet_after(Function *kernel, Value *inst) {
    Uniformity uniformity = mark_common_sums(kernel);
    for (Value *loop; (loop = outermost_loop_apart(&uniformity, inst));) {
        run_for_whole_group(kernel, &uniformity, loop);
        free_uniformity(&uniformity);
        uniformity = mark_common_sums(kernel);
    }
    while (is_apart(&uniformity, inst->block))
        inst = cut_after(inst);
    free_uniformity(&uniformity);
    module_forget_effects(kernel->module);
}
