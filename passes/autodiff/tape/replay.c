// Runs a primal loop again in the reverse sweep: whole, or a stretch of it.
#include "passes/autodiff/tape/tape.h"

static bool is_wanted(const Replay *r, const Value *value) { return in_slice(&r->t->memory, &r->slice, value); }

Builder begin_conditional(Builder *b, Value *condition) {
    Value *branch = build_if(b, condition);
    for (int i = 0; i < 2; i++) {
        Builder arm = builder_in(b, branch, i);
        build_yield(&arm, 0, NULL);
    }
    return (Builder){branch->control->regions[0], branch->control->regions[0]->last, b->loc, b->flags};
}

static void record_copy(Replay *r, Builder *b, Value *value, Value *copy) {
    if (is_zero(r->records) || !(value->flags & VALUE_STORED))
        return;
    Builder recording = is_constant(r->records) ? *b : begin_conditional(b, r->records);
    record(r->t, &recording, value, copy, r->root);
}

// Maps an address from before the loop, which may now lead into a copy.
static void copy_address(Replay *r, Builder *b, Value *pointer) {
    if (pointer->op != OP_ADDRESS || pointer->id > r->loop->id || cloner_lookup(&r->cloner, pointer) != pointer)
        return;
    copy_address(r, b, pointer->operands[0]);
    clone_inst(&r->cloner, b, pointer);
}

Replay begin_replay(Taper *t, Builder *b, Value *loop, SliceGoal goal) {
    Replay r = {t, loop, loop, constant_bool(goal != SLICE_FOR_RESULTS), slice_loop(&t->memory, loop, goal, NULL), {0}};
    while (r.root && !(r.root->flags & VALUE_RERUN))
        r.root = enclosing_loop((Value *)r.root);
    if (r.slice.obstacle)
        fail(r.slice.obstacle->loc, "the checkpoint plan runs this again, which is not safe");
    Value **recalled = NULL;
    FOR_EACH (input, r.slice.inputs)
        arrput(recalled, recall(t, b, input));
    FOR_EACH (variable, r.slice.variables) {
        Value *snapshot = find_snapshot(loop, variable);
        if (!snapshot)
            fail(loop->loc, "the checkpoint plan runs this loop again, but does not load its variables first");
        Value *contents = recall(t, b, snapshot);
        arrput(recalled, build_var(b, contents->type, variable->name));
        build_store(b, arrlast(recalled), contents);
    }
    // Only now, since recalling may have sliced and cloned other loops.
    free_slice(&r.slice);
    r.slice = slice_loop(&t->memory, loop, goal, NULL);
    r.cloner = cloner_new();
    FOR_EACH (member, r.slice.members)
        if (member->op == OP_VAR && member->id < loop->id)
            recall(t, b, member);
    FOR_EACH (input, r.slice.inputs)
        cloner_map(&r.cloner, input, recalled[input_index]);
    FOR_EACH (variable, r.slice.variables)
        cloner_map(&r.cloner, variable, recalled[LEN(r.slice.inputs) + variable_index]);
    FOR_EACH (member, r.slice.members)
        copy_address(&r, b, member);
    arrfree(recalled);
    return r;
}

static void copy_contents(Replay *r, Builder *b, Block *region);

static Value *begin_loop_copy(Replay *r, Builder *b, Value *loop, Value *first_iteration) {
    Value *copy = build_control(b, OP_LOOP, 0, NULL);
    copy->flags |= VALUE_TAPE; // which tells a profile that its iterations are replayed
    copy->control->max_iters = loop->control->max_iters;
    loop_add_carried(copy, first_iteration);
    FOR_EACH (param, loop_body(loop)->params) {
        if (!is_wanted(r, param))
            continue;
        Value *twin = loop_add_carried(copy, cloner_lookup(&r->cloner, loop->operands[param_index]));
        twin->name = param->name;
        cloner_map(&r->cloner, param, twin);
        cloner_map(&r->cloner, loop->control->results[param_index], arrlast(copy->control->results));
    }
    return copy;
}

// The copy ends where the original does or, if it is given, after `last_iteration`.
static void finish_loop_copy(Replay *r, Builder *body, Value *loop, Value *last_iteration) {
    LoopState *state = loop_state(r->t, loop);
    Block *original = loop_body(loop);
    Value *outer_iteration = state->iteration, *iteration = state->iteration = body->block->params[0], **handed = NULL;
    FOR_EACH (param, original->params)
        if (is_wanted(r, param))
            record_copy(r, body, param, cloner_lookup(&r->cloner, param));
    copy_contents(r, body, original);
    arrput(handed, build2(body, OP_ADD, iteration, constant_index(1)));
    FOR_EACH (param, original->params)
        if (is_wanted(r, param))
            arrput(handed, cloner_lookup(&r->cloner, *region_yield(original, param_index)));
    Value *again = last_iteration ? build2(body, OP_LT, iteration, last_iteration)
                                  : cloner_lookup(&r->cloner, original->last->operands[0]);
    build_next(body, again, LEN(handed), handed);
    state->iteration = outer_iteration;
    arrfree(handed);
}

static Value *copy_loop(Replay *r, Builder *b, Value *loop) {
    Value *copy = begin_loop_copy(r, b, loop, constant_index(0));
    Builder body = builder_in(b, copy, 0);
    finish_loop_copy(r, &body, loop, NULL);
    return copy;
}

static void copy_branch(Replay *r, Builder *b, Value *branch) {
    Value *copy = build_branch_like(b, branch, cloner_lookup(&r->cloner, branch->operands[0]));
    for (uint32_t i = 0; i < branch->control->region_count; i++) {
        Builder arm = builder_in(b, copy, i);
        copy_contents(r, &arm, branch->control->regions[i]);
        build_yield(&arm, 0, NULL);
    }
    FOR_EACH (result, branch->control->results) {
        if (!is_wanted(r, result))
            continue;
        for (uint32_t i = 0; i < branch->control->region_count; i++)
            value_add_operand(copy->control->regions[i]->last,
                              cloner_lookup(&r->cloner, *region_yield(branch->control->regions[i], result_index)));
        cloner_map(&r->cloner, result, control_add_result(copy, result->type));
    }
}

static void copy_contents(Replay *r, Builder *b, Block *region) {
    FOR_INSTS (inst, region) {
        if (!is_wanted(r, inst))
            continue;
        if (is_branch(inst)) {
            copy_branch(r, b, inst);
        } else {
            Value *copy =
                inst->op == OP_LOOP ? copy_loop(r, b, inst)->control->results[0] : clone_inst(&r->cloner, b, inst);
            record_copy(r, b, inst, copy);
        }
        FOR_EACH (result, is_control(inst) ? inst->control->results : NULL)
            if (is_wanted(r, result))
                record_copy(r, b, result, cloner_lookup(&r->cloner, result));
    }
}

void rerun_loop(Taper *t, Builder *b, Value *loop, bool fills_tapes) {
    Replay r = begin_replay(t, b, loop, fills_tapes ? SLICE_FOR_TAPES : SLICE_FOR_RESULTS);
    Value *copy = copy_loop(&r, b, loop);
    free_slice(&r.slice);
    if (fills_tapes)
        remember(t, b, loop, copy->control->results[0]);
    FOR_EACH (result, loop->control->results)
        if (result->flags & VALUE_RERUN)
            remember(t, b, result, cloner_lookup(&r.cloner, result));
}

Value **initial_values(Replay *r) {
    Value **values = NULL;
    FOR_EACH (param, loop_body(r->loop)->params)
        if (is_wanted(r, param))
            arrput(values, cloner_lookup(&r->cloner, r->loop->operands[param_index]));
    return values;
}

Value **replay_stretch(Replay *r, Builder *b, Value *first, Value *last, Value *const *carried) {
    Value *copy = begin_loop_copy(r, b, r->loop, first);
    copy->control->max_iters = 0;
    for (uint32_t i = 1; i < copy->operand_count; i++)
        copy->operands[i] = carried[i - 1];
    Builder body = builder_in(b, copy, 0);
    finish_loop_copy(r, &body, r->loop, last);
    return copy->control->results + 1;
}
