// Branches and loops under masks.
#include "passes/simt/vectorize/vectorizer.h"

static Value *build_any(Vectorizer *v, Value *mask) { return build1(&v->b, OP_ANY_LANE, mask); }

// ---- Branches ----

// One that all lanes take together.
static void copy_branch(Vectorizer *v, Value *branch) {
    Builder outer = v->b;
    Value *copy = build_if(&outer, copy_of(v, branch->operands[0]));
    Value **results = branch->control->results, **yielded = NEW_ARRAY(Value *, LEN(results));
    for (uint32_t i = 0; i < 2; i++) {
        Block *region = branch->control->regions[i];
        v->b = builder_in(&outer, copy, i);
        vectorize_contents(v, region);
        FOR_EACH (result, results)
            yielded[result_index] = copy_for(v, result, *region_yield(region, result_index));
        build_yield(&v->b, LEN(results), yielded);
    }
    v->b = outer;
    FOR_EACH (result, results)
        set_copy(v, result, control_add_result(copy, type_of_copy(v, result)));
}

// Whether a region does no harm, and costs less than a test, when no lane is active. A bounds check guards such a one.
static bool may_run_idle(const Vectorizer *v, Block *region) {
    enum { MOST_COST = 12 };
    uint32_t cost = 0;
    for (Value *inst = region->first; inst != region->last; inst = inst->next) {
        bool heeds_mask = (inst->op == OP_LOAD || inst->op == OP_STORE || inst->op == OP_ACCUMULATE) &&
                          varies(v, inst->operands[0]) && !is_local_pointer(inst->operands[0]);
        cost += op_info[inst->op].cost;
        if (cost > MOST_COST || (!heeds_mask && !may_speculate(inst)))
            return false;
    }
    return true;
}

// Runs a region in the lanes of the present mask, and puts what it yields into those lanes of `values`. They are NULL
// while no lane has any.
static void run_arm(Vectorizer *v, Block *region, Value **values) {
    Value **results = region->owner->control->results, **before = NEW_ARRAY(Value *, LEN(results));
    Builder outer = v->b;
    Value *guard = may_run_idle(v, region) ? NULL : build_if(&outer, build_any(v, v->mask));
    if (guard)
        v->b = builder_in(&outer, guard, 0);
    vectorize_contents(v, region);
    for (uint32_t i = 0; i < LEN(results); i++) {
        Value *old = values[i], *yielded = wide_copy_of(v, *region_yield(region, i));
        before[i] = old ? old : constant_zero(yielded->type);
        values[i] = old ? build_blend(&v->b, v->mask, yielded, old) : yielded;
    }
    if (guard) {
        build_yield(&v->b, LEN(results), values);
        v->b = builder_in(&outer, guard, 1);
        build_yield(&v->b, LEN(results), before);
        for (uint32_t i = 0; i < LEN(results); i++)
            values[i] = control_add_result(guard, before[i]->type);
    }
    v->b = outer;
}

static bool only_yields(const Block *region) { return region->first == region->last; }

static void run_both_arms(Vectorizer *v, Value *branch) {
    Block **regions = branch->control->regions;
    Value **results = branch->control->results, **values = NEW_ARRAY(Value *, LEN(results));
    Value *outer_mask = v->mask, *condition = wide_copy_of(v, branch->operands[0]);
    // The first to run needs no blend, so that is a region that does nothing else.
    uint32_t first = only_yields(regions[1]);
    for (uint32_t turn = 0; turn < 2; turn++) {
        uint32_t i = turn ^ first;
        v->mask = build2(&v->b, OP_AND, outer_mask, i == 0 ? condition : build1(&v->b, OP_NOT, condition));
        run_arm(v, regions[i], values);
    }
    v->mask = outer_mask;
    FOR_EACH (result, results)
        set_copy(v, result, values[result_index]);
}

// ---- Loops ----

// A loop that is being built.
typedef struct {
    Builder outer;
    Value *loop;
    Value **next; // by the index of a parameter
} OpenLoop;

static OpenLoop open_loop(Vectorizer *v) {
    OpenLoop open = {v->b, build_control(&v->b, OP_LOOP, 0, NULL), NULL};
    v->b = builder_in(&open.outer, open.loop, 0);
    return open;
}

// Returns the parameter, which keeps its value until it is given a next one.
static Value *carry(OpenLoop *open, Value *initial, const char *name) {
    Value *param = loop_add_carried(open->loop, initial);
    param->name = name ? intern(name) : NULL;
    arrput(open->next, param);
    return param;
}

static void close_loop(Vectorizer *v, OpenLoop *open, Value *again) {
    build_next(&v->b, again, LEN(open->next), open->next);
    arrfree(open->next);
    v->b = open->outer;
}

static Value *result_for(const OpenLoop *open, const Value *param) {
    return open->loop->control->results[param->index];
}

static Value **first_values(Vectorizer *v, Value *loop) {
    Value **values = NEW_ARRAY(Value *, loop->operand_count);
    FOR_EACH (param, loop_body(loop)->params)
        values[param_index] = copy_for(v, param, loop->operands[param_index]);
    return values;
}

// Opens a loop whose first parameters are the copies of those of `loop`.
static OpenLoop open_copy(Vectorizer *v, Value *loop, Value **initial) {
    OpenLoop open = open_loop(v);
    FOR_EACH (param, loop_body(loop)->params)
        cloner_map(&v->copies, param, carry(&open, initial[param_index], param->name));
    return open;
}

// Varying parameters keep their values outside `mask`.
static void run_iteration(Vectorizer *v, OpenLoop *open, Block *body, Value *mask) {
    vectorize_contents(v, body);
    FOR_EACH (param, body->params) {
        Value *next = copy_for(v, param, *region_yield(body, param_index));
        open->next[param_index] = varies(v, param) ? build_blend(&v->b, mask, next, copy_of(v, param)) : next;
    }
}

// One that all lanes leave together.
static void copy_loop(Vectorizer *v, Value *loop) {
    Block *body = loop_body(loop);
    OpenLoop open = open_copy(v, loop, first_values(v, loop));
    run_iteration(v, &open, body, all_lanes());
    close_loop(v, &open, copy_of(v, body->last->operands[0]));
    FOR_EACH (result, loop->control->results) {
        Value *last = open.loop->control->results[result_index];
        if (varies(v, result) && !is_wide(last)) { // where the analysis gave up
            cloner_map(&v->copies, body->params[result_index], last);
            last = wide_copy_of(v, body->params[result_index]);
        }
        set_copy(v, result, last);
    }
}

// Goes on while any lane does.
static void run_until_all_leave(Vectorizer *v, Value *loop) {
    Block *body = loop_body(loop);
    Value *outer_mask = v->mask, **holders = NEW_ARRAY(Value *, loop->operand_count);
    OpenLoop open = open_copy(v, loop, first_values(v, loop));
    Value *active = v->mask = carry(&open, outer_mask, "active");
    run_iteration(v, &open, body, active);
    FOR_EACH (param, body->params) {
        holders[param_index] = copy_of(v, param);
        if (varies(v, param))
            continue;
        // Each lane leaves with the scalar as it is then.
        Value *kept = holders[param_index] = carry(&open, constant_zero(type_wide(param->type)), param->name);
        open.next[kept->index] = build_blend(&v->b, active, wide_copy_of(v, *region_yield(body, param_index)), kept);
    }
    Value *staying = build2(&v->b, OP_AND, active, wide_copy_of(v, body->last->operands[0]));
    open.next[active->index] = staying;
    close_loop(v, &open, build_any(v, staying));
    v->mask = outer_mask;
    FOR_EACH (result, loop->control->results)
        set_copy(v, result, result_for(&open, holders[result_index]));
}

// The start that a counter which goes in the direction of `step` comes to first, among the lanes of `mask`.
static Value *earliest_start(Builder *b, Value *starts, int step, Value *mask) {
    Value *keys = build_convert(b, type_wide(T_I32), starts);
    keys = step > 0 ? build1(b, OP_NOT, keys) : keys;
    Value *best = build1(b, OP_MAX_LANE, build_blend(b, mask, keys, constant_int(keys->type, INT32_MIN)));
    return build_convert(b, starts->type->element, step > 0 ? build1(b, OP_NOT, best) : best);
}

// Each lane joins in when the shared counter reaches its own start. Lanes that it never reaches get another round.
static void run_with_shared_counter(Vectorizer *v, Value *loop, Value *counter) {
    Block *body = loop_body(loop);
    Value *outer_mask = v->mask, **values = first_values(v, loop);
    Value *starts = values[counter->index] = wide_copy_of(v, loop->operands[counter->index]);
    OpenLoop rounds = open_loop(v);
    FOR_EACH (param, body->params)
        values[param_index] = carry(&rounds, values[param_index], param->name);
    Value *waiting = carry(&rounds, outer_mask, "waiting"), *last_counts = values[counter->index];
    values[counter->index] = earliest_start(&v->b, starts, unit_step(counter), waiting);

    OpenLoop round = open_copy(v, loop, values);
    Value *joined = carry(&round, constant_zero(waiting->type), "active");
    Value *starts_now = build2(&v->b, OP_EQ, starts, wide_copy_of(v, counter));
    v->mask = build2(&v->b, OP_OR, joined, build2(&v->b, OP_AND, waiting, starts_now));
    round.next[joined->index] = v->mask;
    run_iteration(v, &round, body, v->mask);
    close_loop(v, &round, copy_of(v, body->last->operands[0]));

    Value *done = result_for(&round, joined), *count = build1(&v->b, OP_SPLAT, result_for(&round, counter));
    FOR_EACH (param, body->params)
        rounds.next[param_index] = result_for(&round, param);
    rounds.next[counter->index] = build_blend(&v->b, done, count, last_counts);
    Value *left = rounds.next[waiting->index] = build2(&v->b, OP_AND, waiting, build1(&v->b, OP_NOT, done));
    close_loop(v, &rounds, build_any(v, left));
    v->mask = outer_mask;
    FOR_EACH (result, loop->control->results)
        set_copy(v, result, rounds.loop->control->results[result_index]);
}

static void spread_over_lanes(Vectorizer *v, Value *loop, Value *count) {
    Value *thread = loop_body(loop)->params[0];
    OpenLoop open = open_copy(v, loop, loop->operands);
    if (!is_constant(count) || count->bits % WIDE_LANES)
        v->mask = build2(&v->b, OP_LT, wide_copy_of(v, thread), wide_copy_of(v, count));
    vectorize_contents(v, loop_body(loop));
    v->mask = all_lanes();
    open.next[0] = build2(&v->b, OP_ADD, copy_of(v, thread), build_exact(&v->b, OP_VECTOR_WIDTH, T_U32, 0, NULL));
    close_loop(v, &open, build2(&v->b, OP_LT, open.next[0], copy_of(v, count)));
    cloner_map(&v->copies, loop->control->results[0], copy_of(v, count));
}

static void vectorize_loop(Vectorizer *v, Value *loop) {
    Value *count = thread_loop_count(loop), *counter = shared_counter(&v->uniformity, loop);
    if (count)
        spread_over_lanes(v, loop, count);
    else if (counter)
        run_with_shared_counter(v, loop, counter);
    else if (same_in_lanes(v, loop_body(loop)->last->operands[0]))
        copy_loop(v, loop);
    else
        run_until_all_leave(v, loop);
}

// ---- Instructions ----

static void vectorize_inst(Vectorizer *v, Value *inst) {
    v->b.loc = inst->loc;
    if (inst->op == OP_IF && same_in_lanes(v, inst->operands[0]))
        copy_branch(v, inst);
    else if (inst->op == OP_IF)
        run_both_arms(v, inst);
    else if (inst->op == OP_LOOP)
        vectorize_loop(v, inst);
    else if (inst->op == OP_VAR)
        vectorize_variable(v, inst);
    else if (!varies(v, inst) || !inst->operand_count)
        clone_inst(&v->copies, &v->b, inst);
    else if (op_has(inst->op, TRAIT_ACCESSES))
        vectorize_access(v, inst);
    else if (inst->op == OP_EXTRACT)
        vectorize_table_read(v, inst);
    else if (!is_pointer_step(inst) && inst->op != OP_CONSTRUCT) // what uses these takes their operands
        vectorize_lanewise(v, inst);
}

void vectorize_contents(Vectorizer *v, Block *region) {
    for (Value *inst = region->first; inst != region->last; inst = inst->next)
        vectorize_inst(v, inst);
}
