// Brings the lanes of a wave together at their sums, which are reduced fastest when all lanes take part.
//
// A sum leaves the branches around it, and has a zero term in the lanes that did not take them. A loop that lanes leave
// at different times goes on until all have, with its body under a branch. One that they start at different counts, as
// a reverse sweep does, counts for the whole wave, and each lane joins in at its own start.
#include "passes/simt/sums/sums.h"

enum {
    MAX_FEW_SCALARS = 8,                  // so few leave any branch, to join the sums around it
    MAX_WAITING_SCALARS = 2 * TILE_LANES, // each takes a register until its branch ends
    MAX_DEPTH = COMFORTABLE_DEPTH,
};

typedef struct {
    Uniformity uniformity;
    // The loops that now run for the whole wave, each with the operand that says whether a lane enters it.
    struct {
        Value *key;
        uint32_t value;
    } * whole_loops;
    bool changed;
} Converger;

static bool holds_handle(Type *type) {
    return type_contains(type, TYPE_BUFFER) || type_contains(type, TYPE_HANDLE) ||
           (type->kind == TYPE_POINTER && type->space != SPACE_DEVICE);
}

// ---- Cutting an arm into pieces ----

// The arm is moved, an instruction at a time, into a row of new branches on the same condition. Sums and loops go
// between them.
typedef struct {
    Converger *c;
    Value *branch;
    int arm;
    Value *piece; // the open one, or NULL
    Value **waiting;
    uint32_t waiting_scalars;
    struct {
        Block *key;
        bool value;
    } * closed; // the arms of the finished pieces
    struct {
        Value *key, *value;
    } * exported;
} Cutter;

static bool is_index_arithmetic(const Value *value) {
    bool is_linear = value->op == OP_ADD || value->op == OP_SUB || value->op == OP_MUL || value->op == OP_SHL ||
                     value->op == OP_CONVERT;
    return is_linear && type_is_int(value->type) && type_is_int(value->operands[0]->type);
}

// What an earlier choice on the same condition has given, if that can be worked out in all lanes.
static Value *through_twin(Cutter *k, Builder *b, Value *value) {
    if (value->op == OP_SELECT && value->operands[0] == k->branch->operands[0] && type_is_int(value->type))
        return value->operands[1 + k->arm];
    Value *twin = value->op == OP_RESULT ? value->owner : NULL;
    if (!twin || twin->op != OP_IF || twin->operands[0] != k->branch->operands[0] || !type_is_int(value->type))
        return value;
    if (hmgeti(k->closed, twin->block) >= 0)
        return value;
    Block *region = twin->control->regions[k->arm];
    Value *yielded = *region_yield(region, value->index);
    return can_rebuild_outside(region, yielded) ? rebuild_outside(b, region, yielded) : value;
}

// The value, for use after the finished pieces. Addresses are worked out again, so that their form stays plain to see.
static Value *export(Cutter *k, Builder *b, Value *value) {
    if (!is_local_value(value) || hmgeti(k->closed, value_block(value)) < 0)
        return value;
    if (hmgeti(k->exported, value) >= 0)
        return hmget(k->exported, value);
    Value *piece = value_block(value)->owner, *outside = value;
    bool is_address = value->type->kind == TYPE_POINTER || holds_handle(value->type) || is_index_arithmetic(value);
    if (value->op == OP_VAR) {
        inst_move(value, piece->block, piece);
    } else if (is_address && can_repeat(value)) {
        outside = value_new(value->op, value->type, value->operand_count, value->operands);
        outside->loc = value->loc;
        for (uint32_t i = 0; i < value->operand_count; i++)
            outside->operands[i] = export(k, b, through_twin(k, b, value->operands[i]));
        inst_insert(b->block, b->before, outside);
    } else {
        Value *zero = constant_zero(value->type);
        outside = k->arm ? add_branch_result(piece, zero, value) : add_branch_result(piece, value, zero);
        outside->name = value->name;
    }
    hmput(k->exported, value, outside);
    return outside;
}

static void export_operands(Cutter *k, Value *inst, Value *before) {
    Builder b = builder_before(before);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        inst->operands[i] = export(k, &b, inst->operands[i]);
    FOR_REGIONS (region, inst)
        FOR_INSTS (inner, region)
            export_operands(k, inner, before);
}

static Value *build_arm_condition(const Cutter *k, Builder *b) {
    return k->arm ? build1(b, OP_NOT, k->branch->operands[0]) : k->branch->operands[0];
}

static void close_piece(Cutter *k) {
    if (k->piece)
        hmput(k->closed, k->piece->control->regions[k->arm], true);
    k->piece = NULL;
    FOR_EACH (sum, k->waiting) {
        Builder b = builder_before(k->branch);
        Value *term = sum->operands[1], *zero = constant_zero(term->type);
        bool is_zero_outside = is_local_value(term) && hmgeti(k->closed, value_block(term)) >= 0;
        export_operands(k, sum, k->branch);
        if (!is_zero_outside)
            sum->operands[1] = build3(&b, OP_SELECT, build_arm_condition(k, &b), term, zero);
        inst_insert(b.block, b.before, sum);
    }
    arrfree(k->waiting);
    k->waiting_scalars = 0;
}

static void move_into_piece(Cutter *k, Value *inst) {
    Builder b = builder_before(k->branch);
    if (!k->piece)
        k->piece = build_arms(&b, k->branch->operands[0]).branch;
    export_operands(k, inst, k->piece);
    Block *region = k->piece->control->regions[k->arm];
    inst_move(inst, region, region->last);
}

static void move_loop_out(Cutter *k, Value *loop) {
    close_piece(k);
    export_operands(k, loop, k->branch);
    Builder b = builder_before(k->branch);
    Value **enters = &loop->operands[hmget(k->c->whole_loops, loop)];
    *enters = build2(&b, OP_AND, *enters, build_arm_condition(k, &b));
    inst_move(loop, b.block, b.before);
}

static bool can_cut(Block *arm) {
    FOR_INSTS (inst, arm) {
        if (holds_handle(inst->type) && inst->op != OP_VAR && !can_repeat(inst))
            return false;
        FOR_EACH (result, is_control(inst) ? inst->control->results : NULL)
            if (holds_handle(result->type))
                return false;
    }
    return true;
}

static void cut_arm(Converger *c, Value *branch, int arm) {
    Block *region = branch->control->regions[arm];
    Value *last = NULL;
    FOR_INSTS (inst, region)
        if (is_movable_sum(inst) || hmgeti(c->whole_loops, inst) >= 0)
            last = inst;
    if (!last || !can_cut(region))
        return;
    Cutter k = {.c = c, .branch = branch, .arm = arm};
    for (Value *inst = NULL; inst != last;) {
        inst = region->first;
        if (is_movable_sum(inst)) {
            if (k.waiting_scalars > MAX_WAITING_SCALARS)
                close_piece(&k);
            inst_remove(inst);
            arrput(k.waiting, inst);
            k.waiting_scalars += type_lane_count(inst->operands[1]->type);
        } else if (hmgeti(c->whole_loops, inst) >= 0) {
            move_loop_out(&k, inst);
        } else {
            move_into_piece(&k, inst);
        }
    }
    close_piece(&k);
    FOR_INSTS (inst, region)
        export_operands(&k, inst, branch);
    hmfree(k.closed);
    hmfree(k.exported);
    c->changed = true;
}

// ---- Loops ----

// Returns the branch that holds the old body. `counter`, unless NULL, is where lanes start at different counts.
static Value *run_for_whole_wave(Converger *c, Value *loop, Value *counter) {
    Block *body = loop_body(loop);
    Value *first = body->first, *next = body->last;
    uint32_t carried_count = loop->operand_count;
    Builder before = builder_before(loop), b = {body, first, loop->loc, 0};
    hmput(c->whole_loops, loop, carried_count);
    Value *is_running = loop_add_carried(loop, constant_bool(true)), *runs = is_running, *following = NULL;
    if (counter) {
        int step = unit_step(counter);
        Value *start = build1(&before, step < 0 ? OP_WAVE_MAX : OP_WAVE_MIN, loop->operands[counter->index]);
        Value *common = loop_add_carried(loop, start);
        following = build2(&b, OP_ADD, common, constant_int(common->type, step));
        runs = build2(&b, OP_AND, is_running, build2(&b, OP_EQ, common, counter));
    }
    Arms arms = build_arms(&b, runs);
    while (arms.branch->next != next)
        inst_move(arms.branch->next, arms.then.block, arms.then.before);
    for (uint32_t i = 0; i < carried_count; i++)
        next->operands[i + 1] = add_branch_result(arms.branch, next->operands[i + 1], body->params[i]);
    Value *goes_on = add_branch_result(arms.branch, next->operands[0], is_running);
    b = builder_before(next);
    next->operands[0] = build1(&b, OP_WAVE_OR, goes_on);
    value_add_operand(next, goes_on);
    if (following)
        value_add_operand(next, following);
    loop->control->max_iters = 0;
    c->changed = true;
    return arms.branch;
}

// ---- Choosing ----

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
            cut_arm(c, branch, arm);
}

static void converge_loop(Converger *c, Value *loop, Contents contents, bool is_pulled, uint32_t depth) {
    Value *counter = shared_counter(&c->uniformity, loop);
    bool parts = counter || !is_same_in(&c->uniformity, loop_body(loop)->last->operands[0], SAME_IN_WAVE);
    bool lifts = contents.has_common && (is_pulled || parts);
    converge_region(c, loop_body(loop), lifts, depth + 2);
    if (lifts)
        cut_arm(c, run_for_whole_wave(c, loop, counter), 0);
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

static bool converge_sums(Function *function, const SumModel *model) {
    if (!model->has_waves)
        return false;
    Converger c = {.uniformity =
                       find_uniformity(function, (WaveModel){.wave_size = TILE_LANES, .shares_counters = true})};
    FOR_INSTS_DEEP (inst, function->body)
        if (is_open_sum(inst) && is_same_in(&c.uniformity, inst->operands[0], SAME_IN_WAVE) &&
            !is_for_one_lane(&c.uniformity, inst->block))
            inst->flags |= VALUE_COMMON;
    converge_region(&c, function->body, false, 0);
    free_uniformity(&c.uniformity);
    hmfree(c.whole_loops);
    return c.changed;
}

void pass_converge_sums(Module *module, const PassOptions *options) { transform_sums(module, options, converge_sums); }
