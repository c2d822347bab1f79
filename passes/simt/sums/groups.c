// Sums that all the threads of a short kernel add to, such as the gradient of a uniform. Atomics on one address take
// turns, so even one for each wave would outlast the kernel. Each thread keeps its total to the end, and the group adds
// those up through shared memory.
#include "passes/simt/sums/sums.h"

enum {
    // In instructions. A GPU issues about this many, over all its processors, while one address takes an atomic.
    MAX_KERNEL_COST = 4096,
    UNKNOWN_TRIPS = 16,
    MAX_STAGED_BYTES = 128, // for each thread: a line of the cache
    ASSUMED_THREADS = 256,  // of a CUDA kernel whose host chooses
    SHARED_ALIGNMENT = 32,
};

// ---- What the passes on groups share ----

uint32_t expected_threads(const Function *kernel) {
    uint32_t size[3];
    entry_group_size(kernel, size);
    uint64_t threads = (uint64_t)size[0] * size[1] * size[2];
    bool host_chooses = threads == 1 && has_attribute(kernel->attributes, ATTR_CUDA_KERNEL);
    return host_chooses ? ASSUMED_THREADS : (uint32_t)MIN(threads, UINT32_MAX);
}

static bool uses_global(Function *function, const Global *global) {
    FOR_INSTS_DEEP (inst, function->body)
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i] == global->address)
                return true;
    return false;
}

uint32_t free_shared_bytes(Function *function, const SumModel *model) {
    Module *module = function->module;
    if (!(function->flags & FUNCTION_ENTRY) || has_attribute(function->attributes, ATTR_SPECIALISED_SIZE))
        return 0;
    FOR_EACH (other, module->functions)
        FOR_INSTS_DEEP (inst, other->body)
            if ((inst->op == OP_CALL && inst->callee == function) || may_do_anything(inst))
                return 0;
    // The user's own code may declare shared memory too.
    if (has_attribute(module->attributes, ATTR_PRELUDE) &&
        strstr(attribute_text(module->attributes, ATTR_PRELUDE), "shared"))
        return 0;
    uint64_t taken = 0;
    FOR_EACH (global, module->globals) {
        bool is_used = false;
        FOR_EACH (other, global->address->type->space == SPACE_SHARED ? module->functions : NULL)
            if (other == function || !(other->flags & FUNCTION_ENTRY))
                is_used = is_used || uses_global(other, global);
        if (is_used)
            taken += layout_stride((Layout){LAYOUT_STD430, false}, global->address->type->element) + SHARED_ALIGNMENT;
    }
    return (uint32_t)(model->shared_bytes - MIN(taken, model->shared_bytes));
}

GroupPosition build_group_position(Builder *b) {
    Value *id = build_exact(b, OP_THREAD_ID, type_vector(T_U32, 3), 0, NULL);
    Value *size = build_exact(b, OP_GROUP_SIZE, id->type, 0, NULL);
    GroupPosition at = {constant_u32(0), constant_u32(1)};
    for (uint32_t axis = 0; axis < 3; axis++) {
        at.thread = build2(b, OP_ADD, at.thread, build2(b, OP_MUL, build_extract(b, id, axis), at.count));
        at.count = build2(b, OP_MUL, at.count, build_extract(b, size, axis));
    }
    return at;
}

// ---- The pass ----

static uint64_t cost_of(Block *region) {
    uint64_t cost = 0;
    FOR_INSTS (inst, region) {
        TripCount trips = inst->op == OP_LOOP ? loop_trip_count(inst) : (TripCount){1, true};
        cost += inst->op == OP_CALL ? block_size(inst->callee->body) : op_info[inst->op].cost;
        FOR_REGIONS (inner, inst)
            cost += cost_of(inner) * (trips.most ? trips.most : UNKNOWN_TRIPS);
    }
    return MIN(cost, UINT32_MAX);
}

// The movable sums that no barrier follows, into memory outside the group, at an address that the group shares.
static Value **find_group_sums(Function *kernel) {
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = TILE_LANES});
    Value **sums = NULL;
    FOR_INSTS (outermost, kernel->body) {
        bool has_end = false;
        for (Value *inst = outermost; inst != outermost->next; inst = inst_next_deep(inst, kernel->body)) {
            has_end |= ends_sums(inst);
            if (!is_movable_sum(inst) || inst->operands[0]->type->space == SPACE_SHARED)
                continue;
            Block *region = inst == outermost ? NULL : inst->block;
            while (region && region->owner != outermost)
                region = block_parent(region);
            if (is_same_in(&uniformity, inst->operands[0], SAME_IN_GROUP) &&
                (!region || can_rebuild_outside(region, inst->operands[0])))
                arrput(sums, inst);
        }
        if (has_end)
            arrfree(sums);
    }
    free_uniformity(&uniformity);
    return sums;
}

typedef struct {
    Value *pointer; // known at the end of the kernel
    Value *total;   // a variable
    Value *staged;  // a shared array with an element for each thread
    Loc loc;
} GroupSum;

static GroupSum keep_in_thread(Function *kernel, Value *sum, uint32_t threads) {
    Type *type = sum->operands[1]->type;
    Builder start = {kernel->body, kernel->body->first, sum->loc, 0},
            end = {kernel->body, kernel->body->last, sum->loc, 0};
    GroupSum kept = {sum->operands[0], build_var(&start, type, "sum"), .loc = sum->loc};
    build_store(&start, kept.total, constant_zero(type));
    kept.staged = module_add_global(kernel->module, "sums", SPACE_SHARED, type_array(type, threads))->address;

    Block *region = sum->block;
    while (region->owner && block_parent(region) != kernel->body)
        region = block_parent(region);
    if (region->owner)
        kept.pointer = rebuild_outside(&end, region, kept.pointer);

    Builder b = builder_before(sum);
    build_store(&b, kept.total, build2(&b, OP_ADD, build_load(&b, kept.total), sum->operands[1]));
    inst_remove(sum);
    return kept;
}

// Each of the first `adders` threads sums a share of the staged totals.
static void add_up_group(Function *kernel, const GroupSum *sums, uint32_t threads, uint32_t adders) {
    Builder b = {kernel->body, kernel->body->last, sums[0].loc, 0};
    GroupPosition at = build_group_position(&b);
    Value *thread = at.thread, *count = at.count;
    Arms fits = build_arms(&b, build2(&b, OP_LT, thread, constant_u32(threads)));
    FOR_EACH (sum, sums)
        build_store(&fits.then, build2(&fits.then, OP_ADDRESS, sum.staged, thread), build_load(&fits.then, sum.total));
    build_barrier(&b);

    Value *is_adder = build2(&b, OP_LT, thread, constant_u32(adders));
    Value *is_left_out = build2(&b, OP_GE, thread, constant_u32(threads));
    Arms adds = build_arms(&b, build2(&b, OP_OR, is_adder, is_left_out));
    Value *staged_count = build2(&adds.then, OP_MIN, count, constant_u32(threads));
    CountedLoop shares = counted_loop_begin(&adds.then, constant_u32((threads - 1) / adders));
    Builder *body = &shares.body;
    Value *distance = build2(body, OP_MUL, build2(body, OP_ADD, shares.index, constant_u32(1)), constant_u32(adders));
    Value *other = build2(body, OP_ADD, thread, distance);
    Arms exists = build_arms(body, build2(body, OP_LT, other, staged_count));
    FOR_EACH (sum, sums) {
        Builder *then = &exists.then;
        Value *share = build_load(then, build2(then, OP_ADDRESS, sum.staged, other));
        build_store(then, sum.total, build2(then, OP_ADD, build_load(then, sum.total), share));
    }
    counted_loop_end(&shares);
    FOR_EACH (sum, sums) {
        adds.then.loc = sum.loc;
        adds.then.flags = VALUE_ORDERED; // so that no later pass takes it for another sum of the whole group
        build2(&adds.then, OP_ACCUMULATE, sum.pointer, build_load(&adds.then, sum.total));
    }
}

static bool sum_in_groups(Function *kernel, const SumModel *model) {
    if (!model->shared_bytes || !(kernel->flags & FUNCTION_ENTRY))
        return false;
    uint64_t threads = expected_threads(kernel);
    uint32_t adders = model->has_waves ? TILE_LANES : 1;
    // Halving the atomics would not pay for the barrier.
    if (threads <= 2 * (uint64_t)adders || cost_of(kernel->body) > MAX_KERNEL_COST)
        return false;

    Value **found = find_group_sums(kernel);
    uint64_t bytes = 0;
    FOR_EACH (sum, found) {
        Type *type = sum->operands[1]->type;
        uint32_t lanes = type_lane_count(type) == 3 ? 4 : type_lane_count(type);
        bytes += threads * lanes * kind_bits(type_lane(type)->kind) / 8;
    }
    // Many sums lie in many lines of the cache, whose atomics do not wait for one another.
    bool is_worth = found && bytes <= threads * MAX_STAGED_BYTES &&
                    bytes + LEN(found) * SHARED_ALIGNMENT <= free_shared_bytes(kernel, model);
    if (is_worth) {
        GroupSum *sums = NULL;
        FOR_EACH (sum, found)
            arrput(sums, keep_in_thread(kernel, sum, (uint32_t)threads));
        add_up_group(kernel, sums, (uint32_t)threads, adders);
        promote_variables(kernel);
        arrfree(sums);
    }
    arrfree(found);
    return is_worth;
}

void pass_sum_in_groups(Module *module, const PassOptions *options) { transform_sums(module, options, sum_in_groups); }
