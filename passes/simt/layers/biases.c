// A loop that adds a lone term at a common address in each iteration, as a dense layer does to its biases. All waves
// would queue at one line of the cache for each row. The thread keeps its terms instead, and adds them after the loop,
// where the wave reduces them together and adds a whole line at once.
#include "passes/simt/layers/layers.h"

enum { MIN_TRIPS = 8, MAX_TRIPS = 4 * TILE_LANES, MAX_KEPT_SUMS = 4 };

// The counter that is all that changes the address of a sum in the loop, or NULL.
static Value *find_counter(Block *body, Value *sum) {
    FOR_EACH (param, body->params) {
        int32_t step = 0;
        if (!is_counter(param, &step))
            continue;
        param->replacement = constant_zero(param->type);
        bool is_enough = can_rebuild_outside(body, sum->operands[0]);
        param->replacement = NULL;
        if (is_enough)
            return param;
    }
    return NULL;
}

static void add_after_loop(Value *loop, Value *sum, Value *counter, uint32_t trips) {
    Block *body = loop_body(loop);
    Builder before = builder_before(loop), inside = builder_before(sum), end = builder_before(body->last);
    Builder after = {loop->block, loop->next, sum->loc, sum->flags};
    Value *terms = build_var(&before, type_array(sum->operands[1]->type, trips), "terms");
    if (sum->block != body || !loop_trip_count(loop).exact)
        build_store(&before, terms, constant_zero(terms->type->element));
    Value *trip = loop_add_carried(loop, constant_u32(0));
    value_add_operand(body->last, build2(&end, OP_ADD, trip, constant_u32(1)));
    build_store(&inside, build2(&inside, OP_ADDRESS, terms, trip), sum->operands[1]);

    int32_t step = 0;
    is_counter(counter, &step);
    for (uint32_t i = 0; i < trips; i++) {
        Value *distance = constant_int(counter->type, (int64_t)step * i);
        counter->replacement = build2(&after, OP_ADD, loop->operands[counter->index], distance);
        Value *pointer = rebuild_outside(&after, body, sum->operands[0]);
        build2(&after, OP_ACCUMULATE, pointer, build_load(&after, build_address(&after, terms, i)));
    }
    counter->replacement = NULL;
    inst_remove(sum);
}

// Appends the scalar sums at common addresses that have no other of their family in an innermost loop.
static void find_lone_sums(const Uniformity *uniformity, FormTable *forms, Value *loop, Value ***lone) {
    Value **sums = NULL;
    Term *terms = NULL;
    bool is_innermost = true;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        is_innermost &= inst->op != OP_LOOP && !ends_sums(inst);
        if (!is_movable_sum(inst) || !type_is_scalar(inst->operands[1]->type) || is_zero(inst->operands[1]))
            continue;
        if (is_same_in(uniformity, inst->operands[0], SAME_IN_WAVE) && !is_for_one_lane(uniformity, inst->block)) {
            arrput(sums, inst);
            add_terms(forms, &terms, inst);
        }
    }
    uint32_t count = 0;
    FOR_EACH (sum, is_innermost ? sums : NULL) {
        uint32_t relatives = 0;
        FOR_EACH (term, terms)
            relatives += same_family(&term, &terms[sum_index]);
        if (relatives == 1 && count++ < MAX_KEPT_SUMS)
            arrput(*lone, sum);
    }
    arrfree(sums);
    arrfree(terms);
}

static bool sum_after_loops(Function *function, const SumModel *model) {
    if (!model->has_waves)
        return false;
    Uniformity uniformity = find_uniformity(function, (WaveModel){.wave_size = TILE_LANES});
    FormTable forms = {0};
    Value **sums = NULL;
    FOR_INSTS_DEEP (inst, function->body) {
        uint32_t trips = inst->op == OP_LOOP ? loop_trip_count(inst).most : 0;
        if (trips >= MIN_TRIPS && trips <= MAX_TRIPS)
            find_lone_sums(&uniformity, &forms, inst, &sums);
    }
    bool changed = false;
    FOR_EACH (sum, sums) {
        Block *body = sum->block;
        while (body->owner->op != OP_LOOP)
            body = block_parent(body);
        Value *counter = can_rebuild_outside(body, sum->operands[0]) ? NULL : find_counter(body, sum);
        if (counter)
            add_after_loop(body->owner, sum, counter, loop_trip_count(body->owner).most);
        changed |= counter != NULL;
    }
    arrfree(sums);
    hmfree(forms.forms);
    free_uniformity(&uniformity);
    return changed;
}

void pass_sum_after_loops(Module *module, const PassOptions *options) {
    transform_sums(module, options, sum_after_loops);
}
