// Brings the lanes of a wave together at their sums, which are reduced fastest when all lanes take part.
//
// A sum leaves the branches around it, and has a zero term in the lanes that did not take them. A loop that lanes leave
// at different times goes on until all have, with its body under a branch. One that they start at different counts, as
// a reverse sweep does, counts for the whole wave, and each lane joins in at its own start.
#include "passes/simt/sums/sums.h"

enum {
    MAX_FEW_SCALARS = 8, // so few leave any branch, to join the sums around it
    MAX_DEPTH = COMFORTABLE_DEPTH,
};

typedef struct {
    Uniformity uniformity;
    WholeLoop *whole_loops;
    bool changed;
} Converger;

typedef struct {
    uint32_t scalars;
    bool has_common, has_loop, has_wave_ops;
} Contents;

static Contents contents_of(Value *control) {
    Contents contents = {.has_wave_ops = effects_of(control) & EFFECT_CONVERGENT};
    FOR_REGIONS (region, control)
        FOR_INSTS_DEEP (inst, region) {
            contents.has_loop |= inst->op == OP_LOOP;
            if (!is_movable_sum(inst))
                continue;
            contents.scalars += type_lane_count(inst->operands[1]->type);
            contents.has_common |= (inst->flags & VALUE_COMMON) != 0;
        }
    return contents;
}

// A test of the thread's number against a bound parts the lanes of only one wave.
static bool parts_most_waves(const Converger *c, Value *condition) {
    if (is_same_in(&c->uniformity, condition, SAME_IN_WAVE))
        return false;
    if (condition->op == OP_AND || condition->op == OP_OR || condition->op == OP_NOT)
        return parts_most_waves(c, condition->operands[0]) ||
               (condition->operand_count > 1 && parts_most_waves(c, condition->operands[1]));
    bool compares = op_info[condition->op].shape == SHAPE_COMPARE && condition->operand_count == 2;
    return !compares || !is_same_in(&c->uniformity, condition->operands[0], STEPS_IN_WAVE) ||
           !is_same_in(&c->uniformity, condition->operands[1], STEPS_IN_WAVE);
}

// `is_pulled` says that the common sums of the region are to leave it. All is decided on the way down, before the
// values that it depends on change.
static void converge_region(Converger *c, Block *region, bool is_pulled, uint32_t depth);

static void converge_branch(Converger *c, Value *branch, Contents contents, bool is_pulled, uint32_t depth) {
    Value *condition = branch->operands[0];
    bool has_few = !contents.has_loop && contents.scalars <= MAX_FEW_SCALARS;
    bool lifts_few = has_few && !is_same_in(&c->uniformity, condition, SAME_IN_WAVE);
    bool lifts_common = contents.has_common && (is_pulled || parts_most_waves(c, condition));
    FOR_REGIONS (arm, branch)
        converge_region(c, arm, lifts_common, depth + 1);
    for (int arm = 0; arm < 2 && (lifts_few || lifts_common); arm++)
        if (!is_for_one_lane(&c->uniformity, branch->control->regions[arm]))
            c->changed |= lift_sums(branch->control->regions[arm], &c->whole_loops);
}

static void converge_loop(Converger *c, Value *loop, Contents contents, bool is_pulled, uint32_t depth) {
    Value *counter = shared_counter(&c->uniformity, loop);
    bool parts = counter || !is_same_in(&c->uniformity, loop_body(loop)->last->operands[0], SAME_IN_WAVE);
    bool lifts = contents.has_common && (is_pulled || parts);
    converge_region(c, loop_body(loop), lifts, depth + 2);
    if (!lifts)
        return;
    hmput(c->whole_loops, loop, loop->operand_count);
    lift_sums(run_for_whole_wave(loop, counter), &c->whole_loops);
    c->changed = true;
}

static void converge_region(Converger *c, Block *region, bool is_pulled, uint32_t depth) {
    // Backwards, so that a condition has not yet been replaced when it is looked at.
    FOR_INSTS_REVERSED (inst, region) {
        Contents contents = is_control(inst) && depth < MAX_DEPTH ? contents_of(inst) : (Contents){0};
        if (!contents.scalars)
            continue;
        if (inst->op == OP_IF && !contents.has_wave_ops)
            converge_branch(c, inst, contents, is_pulled, depth);
        else if (inst->op == OP_LOOP && !contents.has_wave_ops)
            converge_loop(c, inst, contents, is_pulled, depth);
        else
            FOR_REGIONS (inner, inst)
                converge_region(c, inner, false, depth + 1);
    }
}

Uniformity mark_common_sums(Function *function) {
    Uniformity uniformity = find_uniformity(function, (WaveModel){.wave_size = TILE_LANES, .shares_counters = true});
    FOR_INSTS_DEEP (inst, function->body)
        if (is_open_sum(inst) && is_same_in(&uniformity, inst->operands[0], SAME_IN_WAVE) &&
            !is_for_one_lane(&uniformity, inst->block))
            inst->flags |= VALUE_COMMON;
    return uniformity;
}

static bool converge_sums(Function *function, const SumModel *model) {
    if (!model->has_waves)
        return false;
    Converger c = {.uniformity = mark_common_sums(function)};
    converge_region(&c, function->body, false, 0);
    free_uniformity(&c.uniformity);
    hmfree(c.whole_loops);
    return c.changed;
}

void pass_converge_sums(Module *module, const PassOptions *options) { transform_sums(module, options, converge_sums); }
