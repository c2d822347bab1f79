// sd-tape: carries out a checkpoint plan. Stored values go to arrays indexed by iteration, `reverse` becomes a loop
// that counts down, and `saved` becomes a load from a tape or a copy of the instruction.
#include "passes/autodiff/tape/tape.h"
#include <math.h>

// Up to this bound, a sweep that uses buffers counts down from the bound and skips what did not run, so that
// neighbouring threads are at the same iteration and their accesses coalesce.
enum { MAX_ALIGNED_TRIPS = 256, PLAN_FLAGS = VALUE_STORED | VALUE_REPLAY | VALUE_RERUN };

LoopState *loop_state(Taper *t, Value *loop) {
    if (!t->loops[loop->id])
        t->loops[loop->id] = NEW(LoopState);
    return t->loops[loop->id];
}

static bool may_outrun_tapes(Taper *t, Value *loop) {
    uint32_t most = loop_state(t, loop)->trips.most, capacity = loop->control->capacity;
    return capacity && (!most || most > capacity);
}

// ---- Tapes ----

// The loops whose iterations index a tape go out to the first that is run again, whose run fills it.
static Value *outer_dimension(Value *loop) { return loop->flags & VALUE_RERUN ? NULL : enclosing_loop(loop); }

// The arm of a wide `switch` that holds the value, unless a loop lies between; or NULL.
static Block *wide_arm_of(Value *value) {
    enum { LEAST_ARMS = 8 }; // fewer are better off with tapes that have their values' names
    for (Block *block = value_block(value); block->owner && is_branch(block->owner); block = block_parent(block))
        if (block->owner->control->region_count >= LEAST_ARMS)
            return block;
    return NULL;
}

// Only one arm runs, so the nth tape of a type is the same for all. Otherwise each arm would have to yield a value for
// every other's tapes.
static Value **shared_tape(Taper *t, Block *arm, Type *type) {
    TapeKey in_arm = {arm, type, .number = 0};
    uintptr_t number = hmget(t->tapes_in_arms, in_arm);
    hmput(t->tapes_in_arms, in_arm, number + 1);
    TapeKey in_switch = {arm->owner, type, number};
    if (hmgeti(t->shared_tapes, in_switch) < 0)
        hmput(t->shared_tapes, in_switch, NULL);
    return &hmgetp(t->shared_tapes, in_switch)->value;
}

static Value *tape_of(Taper *t, Value *value) {
    if (!t->tapes[value->id]) {
        Type *type = value->op == OP_LOOP ? T_I32 : value->type;
        for (Value *loop = enclosing_loop(value); loop; loop = outer_dimension(loop)) {
            if (!loop->control->capacity)
                fail(loop->loc, "the checkpoint plan stores values in this loop, but gives it no capacity");
            type = type_array(type, loop->control->capacity);
        }
        if (type_is_local_pointer(value->type) || type_leaf_count(type) > MAX_ARRAY_COUNT)
            fail(value_definer(value)->loc, "a tape cannot hold addresses, or more than the limit of %d scalars",
                 MAX_ARRAY_COUNT);
        Value *source = value->op == OP_PARAM ? enclosing_loop(value) : value_definer(value);
        const char *name = value->name ? value->name : op_info[source->op].name;
        Builder start = {t->function->body, t->function->body->first, source->loc, VALUE_TAPE};
        Block *arm = wide_arm_of(value);
        Value **tape = arm ? shared_tape(t, arm, type) : &t->tapes[value->id];
        if (!*tape)
            *tape = build_var(&start, type, format("%s_tape", arm ? "case" : name));
        t->tapes[value->id] = *tape;
    }
    return t->tapes[value->id];
}

static Value *tape_entry(Taper *t, Builder *b, Value *tape, Value *loop) {
    if (!loop)
        return tape;
    Value *row = tape_entry(t, b, tape, outer_dimension(loop)), *index = loop_state(t, loop)->iteration;
    if (!index)
        fail(loop->loc, "the checkpoint plan reads this loop's tapes outside its sweep");
    if (may_outrun_tapes(t, loop))
        index = build2(b, OP_REM, build_convert(b, T_U32, index), constant_bits(T_U32, loop->control->capacity));
    return build2(b, OP_ADDRESS, row, index);
}

void record(Taper *t, Builder *b, Value *value, Value *copy, const Value *root) {
    Value *filler = enclosing_loop(value);
    while (filler && !(filler->flags & VALUE_RERUN))
        filler = enclosing_loop(filler);
    Builder taping = {b->block, b->before, b->loc, VALUE_TAPE};
    if (filler == root)
        build_store(&taping, tape_entry(t, &taping, tape_of(t, value), enclosing_loop(value)), copy);
}

// ---- Recalling values ----

static Value *recall_induction(Taper *t, Builder *b, Value *param) {
    Value *loop = param->block->owner;
    Induction induction;
    if (!loop_induction(loop, param->index, &induction) || !loop_state(t, loop)->iteration)
        fail(loop->loc, "the checkpoint plan does not store a value that this loop carries");
    Value *first = recall(t, b, loop->operands[param->index]), *step = recall(t, b, induction.step);
    Value *distance = build2(b, OP_MUL, build_convert(b, param->type, loop_state(t, loop)->iteration), step);
    return build2(b, induction.down ? OP_SUB : OP_ADD, first, distance);
}

Value *remember(Taper *t, const Builder *b, const Value *value, Value *copy) {
    t->recalled[value->id] = (Recalled){copy, b->block};
    return copy;
}

// One copy of a branch gives all the results of it that the plan works out again.
static Value *recall_branch_result(Taper *t, Builder *b, Value *wanted) {
    Value *original = wanted->owner, **results = NULL;
    Value *branch = build_branch_like(b, original, recall(t, b, original->operands[0]));
    FOR_EACH (result, original->control->results)
        if (result == wanted || (result->flags & VALUE_RERUN))
            arrput(results, result);
    arrput(t->open_branches, ((OpenBranch){original, branch}));
    for (uint32_t i = 0; i < original->control->region_count; i++) {
        Builder arm = builder_in(b, branch, i);
        Value **values = NULL;
        FOR_EACH (result, results) {
            Value *value = recall(t, &arm, *region_yield(original->control->regions[i], result->index));
            arrput(values, value);
        }
        build_yield(&arm, LEN(values), values);
        arrfree(values);
    }
    (void)arrpop(t->open_branches);
    FOR_EACH (result, results)
        remember(t, b, result, control_add_result(branch, result->type));
    arrfree(results);
    return t->recalled[wanted->id].copy;
}

static Value *recall_inst(Taper *t, Builder *b, Value *inst) {
    if (!can_recompute(&t->memory, inst))
        fail(inst->loc, "the checkpoint plan does not store this value, which cannot be worked out again");
    Value **operands = NEW_SCRATCH(Value *, inst->operand_count);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = recall(t, b, inst->operands[i]);
    Cloner cloner = cloner_new();
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (is_local_value(inst->operands[i]))
            cloner_map(&cloner, inst->operands[i], operands[i]);
    scratch_free(operands);
    return clone_inst(&cloner, b, inst);
}

// One run gives all that the sweep wants of a loop; but tapes that a copy of a branch filled would be filled again.
static Value *recall_by_rerun(Taper *t, Builder *b, Value *value) {
    Value *loop = value_definer(value);
    if (value != loop && !(value->flags & VALUE_RERUN))
        fail(loop->loc, "the checkpoint plan neither stores this loop's result nor works it out again");
    rerun_loop(t, b, loop, value == loop || ((loop->flags & VALUE_RERUN) && !LEN(t->open_branches)));
    return t->recalled[value->id].copy;
}

static Value *work_out(Taper *t, Builder *b, Value *value) {
    if (value->flags & VALUE_STORED) {
        b->flags = VALUE_TAPE;
        return build_load(b, tape_entry(t, b, tape_of(t, value), enclosing_loop(value)));
    }
    if (value->op == OP_LOOP && loop_state(t, value)->trips.exact && !(value->flags & VALUE_RERUN))
        return constant_index(loop_state(t, value)->trips.most);
    if (value_definer(value)->op == OP_LOOP)
        return recall_by_rerun(t, b, value);
    if (value->op == OP_PARAM)
        return recall_induction(t, b, value);
    if (value->op == OP_RESULT)
        return recall_branch_result(t, b, value);
    return recall_inst(t, b, value);
}

// A value is recalled once for all that comes after it: before the sweeps of later loops and the copies of later
// branches.
static Builder widest_position(Taper *t, const Builder *b, Value *value) {
    Value *loop = enclosing_loop(value), *own_sweep = loop ? loop_state(t, loop)->sweep : NULL;
    Builder at = {b->block, b->before, b->loc, 0};
    uint32_t open = LEN(t->open_branches);
    for (Value *owner = b->block->owner; owner && owner != own_sweep; owner = owner->block->owner) {
        bool is_copy = false;
        for (uint32_t i = is_branch(owner) && !owner->id ? open : 0; i-- && !is_copy;) {
            is_copy = t->open_branches[i].copy == owner;
            if (is_copy && value->id > t->open_branches[i].original->id)
                return at; // it is inside that branch
        }
        if (is_copy || !is_branch(owner))
            at = (Builder){owner->block, owner, b->loc, 0};
    }
    return at;
}

Value *recall(Taper *t, Builder *b, Value *value) {
    Block *body = t->function->body;
    if (value->op == OP_VAR && value->block != body)
        inst_move(value, body, body->first); // its contents start unspecified wherever it is declared
    if (!is_local_value(value) || (value_block(value) == body && value->op != OP_LOOP))
        return value;
    Builder at = widest_position(t, b, value);
    Recalled known = t->recalled[value->id];
    return known.copy && block_contains(known.block, at.block) ? known.copy
                                                               : remember(t, &at, value, work_out(t, &at, value));
}

// ---- The sweep ----

static Value *not_a_number(Type *type) {
    if (!type_is_aggregate(type))
        return type_is_float(type) ? constant_float(type, NAN) : constant_zero(type);
    Value **members = NEW_ARRAY(Value *, type_member_count(type));
    for (uint32_t i = 0; i < type_member_count(type); i++)
        members[i] = i && type->kind != TYPE_STRUCT ? members[0] : not_a_number(type_member(type, i));
    return constant_aggregate(type, members);
}

static void lower_sweeps(Taper *t, Block *region);

// Moves a loop's body under `if (condition)`; otherwise the carried values stay as they are.
static void make_conditional(Value *loop, Value *condition, uint32_t carried_count) {
    Block *body = loop_body(loop);
    Value *final = body->last;
    Builder b = {body, final, loop->loc, VALUE_TAPE};
    Value *branch = build_if(&b, condition);
    for (Value *inst = condition->next, *next; inst != branch; inst = next) {
        next = inst->next;
        inst_move(inst, branch->control->regions[0], NULL);
    }
    for (int i = 0; i < 2; i++) {
        Builder arm = builder_in(&b, branch, i);
        build_yield(&arm, carried_count, i ? body->params : final->operands);
    }
    for (uint32_t i = 0; i < carried_count; i++)
        final->operands[i] = control_add_result(branch, body->params[i]->type);
}

static bool has_wave_ops(Value *sweep) {
    FOR_INSTS_DEEP (inst, loop_body(sweep))
        if (!is_control(inst) && inst->op != OP_BARRIER && (effects_of(inst) & EFFECT_CONVERGENT))
            return true;
    return false;
}

// What a sweep counts down from if its lanes are to be at the same iteration, or NULL. Wave operations need that.
static Value *count_for_all_lanes(const LoopState *state, Builder *b, Value *sweep, Value *count) {
    if (state->trips.exact)
        return NULL;
    Effects effects = effects_of(sweep->control->loop) | effects_of(sweep);
    bool uses_buffers = effects & ~(Effects)(EFFECT_READS_LOCAL | EFFECT_WRITES_LOCAL);
    if (uses_buffers && state->trips.most && state->trips.most <= MAX_ALIGNED_TRIPS)
        return constant_index(state->trips.most);
    return (effects & EFFECT_CONVERGENT) && has_wave_ops(sweep) ? build1(b, OP_WAVE_MAX, count) : NULL;
}

static void lower_sweep(Taper *t, Value *sweep) {
    Value *loop = sweep->control->loop;
    LoopState *state = loop_state(t, loop);
    Builder before = {sweep->block, sweep, sweep->loc, VALUE_TAPE};
    Value *count = recall(t, &before, loop);
    if (state->trips.exact)
        count = constant_index(state->trips.most);
    Value *aligned_count = count_for_all_lanes(state, &before, sweep, count);
    bool is_aligned = aligned_count != NULL;
    uint32_t carried_count = sweep->operand_count;
    Block *body = loop_body(sweep);
    Value *first = build2(&before, OP_SUB, is_aligned ? aligned_count : count, constant_index(1));
    Value *iteration = loop_add_carried(sweep, first);
    iteration->name = intern("iteration");
    Block *work = body;
    if (is_aligned) {
        Builder start = {body, body->first, sweep->loc, VALUE_TAPE};
        make_conditional(sweep, build_exact(&start, OP_LT, T_BOOL, 2, (Value *[]){iteration, count}), carried_count);
        work = body->last->previous->control->regions[0];
    }
    LoopState outer = *state;
    state->iteration = iteration;
    state->sweep = sweep;
    if (loop->flags & VALUE_REPLAY)
        add_refill(t, &before, &(Builder){work, work->first, sweep->loc, VALUE_TAPE}, loop, count);
    lower_sweeps(t, body);
    *state = outer;
    Value *final = body->last;
    Builder end = builder_before(final);
    end.loc = sweep->loc;
    value_add_operand(final, build2(&end, OP_SUB, iteration, constant_index(1)));
    build_next(&end, build2(&end, OP_GT, iteration, constant_index(0)), final->operand_count, final->operands);
    inst_remove(final);
    sweep->op = OP_LOOP;
    sweep->control->loop = NULL;
    sweep->control->max_iters = loop->control->max_iters;
}

static void lower_sweeps(Taper *t, Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        Builder b = builder_before(inst);
        if (inst->op == OP_SAVED)
            value_replace(inst, recall(t, &b, inst->operands[0]));
        else if (inst->op == OP_GRADIENT && t->overflowed)
            value_replace(inst, build3(&b, OP_SELECT, build_load(&b, t->overflowed), not_a_number(inst->type),
                                       inst->operands[0]));
        else if (inst->op == OP_GRADIENT)
            value_replace(inst, inst->operands[0]);
        else if (inst->op == OP_REVERSE)
            lower_sweep(t, inst);
        else
            FOR_REGIONS (inner, inst)
                lower_sweeps(t, inner);
    }
}

// ---- The primal ----

static void check_for_overflow(Taper *t, Builder *b, Value *loop, Value *count) {
    uint32_t capacity = loop->control->capacity;
    Value *branch = build_if(b, build2(b, OP_GT, count, constant_index(capacity)));
    Builder arm = builder_in(b, branch, 0), otherwise = builder_in(b, branch, 1);
    build_store(&arm, t->overflowed, constant_bool(true));
    build_text(
        &arm, OP_TRAP, T_VOID,
        format("a loop that cannot be replayed ran past its bound of %u iterations; raise its [MaxIters]", capacity), 0,
        NULL);
    build_yield(&arm, 0, NULL);
    build_yield(&otherwise, 0, NULL);
}

static void record_stored(Taper *t, Builder *b, Value **values) {
    FOR_EACH (value, values)
        if (value->flags & VALUE_STORED)
            record(t, b, value, value, NULL);
}

static void record_primal(Taper *t, Block *region);

static void record_loop(Taper *t, Value *loop, Builder *after) {
    Block *body = loop_body(loop);
    Value *iteration = loop_state(t, loop)->iteration = loop_add_carried(loop, constant_index(0));
    Value *count = arrlast(loop->control->results);
    Builder end = {body, body->last, loop->loc, VALUE_TAPE};
    value_add_operand(body->last, build2(&end, OP_ADD, iteration, constant_index(1)));
    record_stored(t, &(Builder){body, body->first, loop->loc, 0}, body->params);
    record_primal(t, body);
    record(t, after, loop, count, NULL);
    if (may_outrun_tapes(t, loop) && !(loop->flags & VALUE_REPLAY))
        check_for_overflow(t, after, loop, count);
}

static void record_primal(Taper *t, Block *region) {
    FOR_INSTS (inst, region) {
        if (!inst->id) // a copy in the sweep
            continue;
        Builder after = {region, inst->next, inst->loc, VALUE_TAPE};
        if (inst->op == OP_LOOP && (inst->flags & VALUE_STORED))
            record_loop(t, inst, &after);
        else if (is_branch(inst))
            FOR_REGIONS (inner, inst)
                record_primal(t, inner);
        else if (inst->flags & VALUE_STORED)
            record(t, &after, inst, inst, NULL);
        if (is_control(inst))
            record_stored(t, &after, inst->control->results);
    }
}

static void clear_plan(Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        resolve_operands(inst);
        inst->flags &= ~(uint32_t)PLAN_FLAGS;
        if (!is_control(inst))
            continue;
        inst->control->capacity = 0;
        FOR_EACH (result, inst->control->results)
            result->flags &= ~(uint32_t)PLAN_FLAGS;
        FOR_EACH (param, inst->control->regions[0]->params)
            param->flags &= ~(uint32_t)PLAN_FLAGS;
    }
    function->flags &= ~(uint32_t)FUNCTION_PLANNED;
}

void tape_function(Function *function) {
    Taper t = {function, find_memory(function), .overflowed = NULL};
    t.loops = NEW_SCRATCH(LoopState *, t.memory.size);
    t.tapes = NEW_SCRATCH(Value *, t.memory.size);
    t.recalled = NEW_SCRATCH(Recalled, t.memory.size);
    bool may_overflow = false;
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op != OP_LOOP)
            continue;
        loop_state(&t, inst)->trips = loop_trip_count(inst);
        may_overflow |= may_outrun_tapes(&t, inst) && !(inst->flags & VALUE_REPLAY);
    }
    if (may_overflow) {
        Builder start = {function->body, function->body->first, function->loc, VALUE_TAPE};
        t.overflowed = build_var(&start, T_BOOL, "overflowed");
        build_store(&start, t.overflowed, constant_bool(false));
    }
    // The sweep first, since it copies primal loops and those should not have their tape writes yet.
    lower_sweeps(&t, function->body);
    record_primal(&t, function->body);
    clear_plan(function);
    delay_primal(function);
    free_memory(&t.memory);
    hmfree(t.tapes_in_arms);
    hmfree(t.shared_tapes);
    void *tables[] = {t.loops, t.tapes, t.recalled};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        scratch_free(tables[i]);
}

void pass_tape(Module *module) {
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_PLANNED)
            tape_function(function);
}
