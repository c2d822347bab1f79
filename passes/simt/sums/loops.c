// Sums in loops. One whose address stays the same is kept in a register and added once, after the loop. A loop that
// adds one term at a time to addresses that the wave shares is unrolled, so that many are reduced together.
#include "passes/simt/sums/sums.h"

enum {
    MAX_CARRIED_SCALARS = 64, // a quarter of a thread's registers
    MAX_BATCH_TRIPS = 4 * TILE_LANES,
    MAX_UNROLLED_SIZE = 4096,
};

// ---- Registers ----

typedef struct {
    Value *pointer, *variable;
} Carried;

static Value *start_sum(const SumModel *model, Value *loop, Value *sum) {
    Builder before = builder_before(loop), after = builder_after(loop);
    Value *variable = build_var(&before, sum->operands[1]->type, "sum");
    build_store(&before, variable, constant_zero(sum->operands[1]->type));
    after.loc = sum->loc;
    after.flags = sum->flags;
    Value *pointer = rebuild_outside(&after, loop_body(loop), sum->operands[0]);
    Value *total = build_load(&after, variable);
    // If no iteration has added anything, the address may not exist.
    if (model->is_processor) {
        Value *is_live = constant_bool(false);
        for (uint32_t lane = 0; lane < type_lane_count(total->type); lane++) {
            Value *term = type_is_scalar(total->type) ? total : build_extract(&after, total, lane);
            is_live = build2(&after, OP_OR, is_live, build_is_nonzero(&after, term));
        }
        after = build_arms(&after, is_live).then;
    }
    build2(&after, OP_ACCUMULATE, pointer, total);
    return variable;
}

static bool carry_sums(const SumModel *model, Value *loop) {
    Block *body = loop_body(loop);
    Value **sums = NULL;
    FOR_INSTS_DEEP (inst, body)
        if (is_movable_sum(inst) && can_rebuild_outside(body, inst->operands[0]))
            arrput(sums, inst);
    Carried *carried = NULL;
    uint32_t scalars = 0;
    FOR_EACH (sum, sums && !holds_end_of_sums(body) ? sums : NULL) {
        Value *variable = NULL;
        FOR_EACH (earlier, carried)
            if (earlier.pointer == sum->operands[0])
                variable = earlier.variable;
        if (!variable) {
            if (scalars >= MAX_CARRIED_SCALARS)
                continue;
            scalars += type_lane_count(sum->operands[1]->type);
            variable = start_sum(model, loop, sum);
            arrput(carried, ((Carried){sum->operands[0], variable}));
        }
        Builder b = builder_before(sum);
        build_store(&b, variable, build2(&b, OP_ADD, build_load(&b, variable), sum->operands[1]));
        inst_remove(sum);
    }
    arrfree(sums);
    arrfree(carried);
    return scalars > 0;
}

// Outer loops go first, so that a sum leaves as many as it can.
static bool carry_in_region(const SumModel *model, Block *region) {
    bool changed = false;
    FOR_INSTS (inst, region) {
        if (inst->op == OP_LOOP)
            changed |= carry_sums(model, inst);
        FOR_REGIONS (inner, inst)
            changed |= carry_in_region(model, inner);
    }
    return changed;
}

// ---- Batches ----

// The scalars that an iteration adds at common addresses, or 0 if the loop is not an innermost one.
static uint32_t common_scalars(const Uniformity *uniformity, Value *loop) {
    uint32_t count = 0;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP || ends_sums(inst))
            return 0;
        if (is_movable_sum(inst) && is_same_in(uniformity, inst->operands[0], SAME_IN_WAVE))
            count += type_lane_count(inst->operands[1]->type);
    }
    return count;
}

// A reduction takes five exchanges for one term, and about one for each term of a full batch.
static uint32_t unrolling_factor(const Uniformity *uniformity, Value *loop) {
    uint32_t scalars = loop->flags & VALUE_KEEP_LOOP ? 0 : common_scalars(uniformity, loop);
    if (!scalars || scalars >= TILE_LANES / 2)
        return 1;
    TripCount trips = loop_trip_count(loop);
    uint32_t fitting = MAX_UNROLLED_SIZE / block_size(loop_body(loop));
    if (!trips.exact)
        return 1;
    // Without the loop, its terms may turn out to be a row of a matrix product.
    if (trips.most * scalars <= MAX_BATCH_TRIPS && trips.most <= fitting)
        return trips.most;
    uint32_t factor = MIN(TILE_LANES / scalars, fitting);
    while (factor > 1 && trips.most % factor)
        factor--;
    return MAX(factor, 1);
}

static bool unroll_for_batches(Function *function) {
    Uniformity uniformity = find_uniformity(function, (WaveModel){.wave_size = TILE_LANES, .shares_counters = true});
    Value **loops = NULL;
    uint32_t *factors = NULL;
    FOR_INSTS_DEEP (inst, function->body) {
        uint32_t factor = inst->op == OP_LOOP ? unrolling_factor(&uniformity, inst) : 1;
        if (factor > 1) {
            arrput(loops, inst);
            arrput(factors, factor);
        }
    }
    free_uniformity(&uniformity);
    FOR_EACH (loop, loops) {
        if (factors[loop_index] == loop_trip_count(loop).most)
            loop->flags |= VALUE_FORCE_UNROLL;
        else
            unroll_loop_by(loop, factors[loop_index]);
    }
    bool changed = loops != NULL;
    if (changed) {
        unroll_loops(function, 0);
        tidy_function(function);
        fuse_branches(function);
    }
    arrfree(loops);
    arrfree(factors);
    return changed;
}

static bool sum_in_loops(Function *function, const SumModel *model) {
    bool changed = carry_in_region(model, function->body);
    if (changed)
        tidy_function(function);
    return (model->shared_bytes && unroll_for_batches(function)) || changed;
}

void pass_sum_in_loops(Module *module, const PassOptions *options) { transform_sums(module, options, sum_in_loops); }
