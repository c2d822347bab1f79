// Takes an arm of a branch apart, so that what lies between the pieces is reached by the threads of both arms. And
// makes a loop go on until all the lanes of a wave have left it.
#include "passes/simt/sums/sums.h"

enum { MAX_WAITING_SCALARS = 2 * TILE_LANES }; // each takes a register until its piece ends

// ---- Cutting an arm into pieces ----

// The arm is moved, an instruction at a time, into a row of new branches on the same condition. Sums and loops go
// between them.
typedef struct {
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

static void move_loop_out(Cutter *k, Value *loop, uint32_t entry) {
    close_piece(k);
    export_operands(k, loop, k->branch);
    Builder b = builder_before(k->branch);
    Value **enters = &loop->operands[entry];
    *enters = build2(&b, OP_AND, *enters, build_arm_condition(k, &b));
    inst_move(loop, b.block, b.before);
}

bool can_cut(Block *arm) {
    FOR_INSTS (inst, arm) {
        if (holds_handle(inst->type) && inst->op != OP_VAR && !can_repeat(inst))
            return false;
        FOR_EACH (result, is_control(inst) ? inst->control->results : NULL)
            if (holds_handle(result->type))
                return false;
    }
    return true;
}

static Cutter start_cut(Block *region) {
    return (Cutter){.branch = region->owner, .arm = region != region->owner->control->regions[0]};
}

// What has not been moved stays in the old branch.
static void finish_cut(Cutter *k) {
    close_piece(k);
    FOR_INSTS (inst, k->branch->control->regions[k->arm])
        export_operands(k, inst, k->branch);
    hmfree(k->closed);
    hmfree(k->exported);
}

Value *cut_after(Value *inst) {
    Block *region = inst->block;
    Cutter k = start_cut(region);
    while (inst->block == region)
        move_into_piece(&k, region->first);
    finish_cut(&k);
    return inst->block->owner;
}

void lift_loop(Value *loop, uint32_t entry) {
    Cutter k = start_cut(loop->block);
    while (loop->previous)
        move_into_piece(&k, loop->block->first);
    move_loop_out(&k, loop, entry);
    finish_cut(&k);
}

bool lift_sums(Block *region, WholeLoop **whole_loops) {
    Value *last = NULL;
    FOR_INSTS (inst, region)
        if (is_movable_sum(inst) || hmgeti(*whole_loops, inst) >= 0)
            last = inst;
    if (!last || !can_cut(region))
        return false;
    Cutter k = start_cut(region);
    for (Value *inst = NULL; inst != last;) {
        inst = region->first;
        if (is_movable_sum(inst)) {
            if (k.waiting_scalars > MAX_WAITING_SCALARS)
                close_piece(&k);
            inst_remove(inst);
            arrput(k.waiting, inst);
            k.waiting_scalars += type_lane_count(inst->operands[1]->type);
        } else if (hmgeti(*whole_loops, inst) >= 0) {
            move_loop_out(&k, inst, hmget(*whole_loops, inst));
        } else {
            move_into_piece(&k, inst);
        }
    }
    finish_cut(&k);
    return true;
}

// ---- Loops ----

// Moves the rest of a body under a branch. Where that is not taken, the first `count` carried values stay as they are.
static Arms guard_body(Builder *b, Value *condition, uint32_t count) {
    Value *next = b->block->last;
    Arms arms = build_arms(b, condition);
    while (arms.branch->next != next)
        inst_move(arms.branch->next, arms.then.block, arms.then.before);
    for (uint32_t i = 0; i < count; i++)
        next->operands[i + 1] = add_branch_result(arms.branch, next->operands[i + 1], b->block->params[i]);
    return arms;
}

void run_for_all_threads(Value *loop) {
    Block *body = loop_body(loop);
    uint32_t trips = loop_trip_count(loop).most, carried_count = loop->operand_count;
    int32_t *steps = NEW_ARRAY(int32_t, carried_count);
    FOR_EACH (param, body->params)
        is_counter(param, &steps[param_index]);
    Builder b = builder_before(body->first);
    Value *enters = loop_add_carried(loop, constant_bool(true));
    value_add_operand(body->last, enters);
    guard_body(&b, enters, carried_count);
    b = builder_before(body->last);
    for (uint32_t i = 0; i < carried_count; i++)
        if (steps[i])
            *region_yield(body, i) = build2(&b, OP_ADD, body->params[i], constant_int(body->params[i]->type, steps[i]));
    count_iterations(loop, trips);
}

Block *run_for_whole_wave(Value *loop, Value *counter) {
    Block *body = loop_body(loop);
    Value *first = body->first, *next = body->last;
    uint32_t carried_count = loop->operand_count;
    Builder before = builder_before(loop), b = {body, first, loop->loc, 0};
    Value *is_running = loop_add_carried(loop, constant_bool(true)), *runs = is_running, *following = NULL;
    if (counter) {
        int step = unit_step(counter);
        Value *start = build1(&before, step < 0 ? OP_WAVE_MAX : OP_WAVE_MIN, loop->operands[counter->index]);
        Value *common = loop_add_carried(loop, start);
        following = build2(&b, OP_ADD, common, constant_int(common->type, step));
        runs = build2(&b, OP_AND, is_running, build2(&b, OP_EQ, common, counter));
    }
    Arms arms = guard_body(&b, runs, carried_count);
    Value *goes_on = add_branch_result(arms.branch, next->operands[0], is_running);
    b = builder_before(next);
    next->operands[0] = build1(&b, OP_WAVE_OR, goes_on);
    value_add_operand(next, goes_on);
    if (following)
        value_add_operand(next, following);
    loop->control->max_iters = 0;
    return arms.then.block;
}
