// Runs a primal loop again in the reverse sweep: whole, or a stretch of it from a checkpoint.
//
// A tape holds one chunk of iterations. The state at the start of chunk c is kept in the slot numbered by c's trailing
// zeros, so the slots hold c's binary prefixes; stepping back through n chunks then replays about n log2(n) / 2.
#include "passes/autodiff/tape/tape.h"

enum { CHECKPOINT_BYTES = 8192 }; // a loop with more state than this allows gets fewer slots, and replays more

typedef struct {
    Taper *t;
    Value *loop;
    const Value *root; // as for record()
    bool records;
    Slice slice;
    Cloner cloner;
} Replay;

static bool is_wanted(const Replay *r, const Value *value) { return in_slice(&r->t->memory, &r->slice, value); }

static void record_copy(Replay *r, Builder *b, Value *value, Value *copy) {
    if (r->records && (value->flags & VALUE_STORED))
        record(r->t, b, value, copy, r->root);
}

// Maps an address from before the loop, which may now lead into a copy.
static void copy_address(Replay *r, Builder *b, Value *pointer) {
    if (pointer->op != OP_ADDRESS || pointer->id > r->loop->id || cloner_lookup(&r->cloner, pointer) != pointer)
        return;
    copy_address(r, b, pointer->operands[0]);
    clone_inst(&r->cloner, b, pointer);
}

// Recalls what the slice uses, and gives it variables of its own where the primal's have changed since.
static Replay begin_replay(Taper *t, Builder *b, Value *loop, SliceGoal goal, Value *result) {
    Replay r = {t, loop, loop, goal != SLICE_FOR_RESULT, slice_loop(&t->memory, loop, goal, result), {0}};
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
    r.slice = slice_loop(&t->memory, loop, goal, result);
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

Value *rerun_loop(Taper *t, Builder *b, Value *loop, Value *result) {
    Replay r = begin_replay(t, b, loop, result ? SLICE_FOR_RESULT : SLICE_FOR_TAPES, result);
    Value *copy = copy_loop(&r, b, loop);
    free_slice(&r.slice);
    return result ? cloner_lookup(&r.cloner, result) : copy->control->results[0];
}

// ---- Checkpoints ----

static Value *with_number(Builder *b, Op op, Value *x, uint32_t number) {
    return build2(b, op, x, constant_index(number));
}

// The trailing zeros of a chunk's number; those of 0, and any past the slots, give the last slot.
static Value *slot_of(Builder *b, Value *chunk, uint32_t slot_count) {
    Value *below = with_number(b, OP_SUB, chunk, 1);
    Value *zeros = build1(b, OP_POPCOUNT, build2(b, OP_AND, below, build1(b, OP_NOT, chunk)));
    return with_number(b, OP_MIN, zeros, slot_count - 1);
}

static uint32_t count_slots(const Replay *r, Value *const *state) {
    uint64_t bytes = 1, most = loop_state(r->t, r->loop)->trips.most;
    FOR_EACH (part, state)
        bytes += bytes_of(carried_type(part));
    uint64_t chunks = (most ? most : INT32_MAX) / r->loop->control->capacity + 1;
    return (uint32_t)MIN(65 - (uint64_t)__builtin_clzll(chunks), MAX(CHECKPOINT_BYTES / bytes, 4));
}

static Builder begin_conditional(Builder *b, Value *condition) {
    Value *branch = build_if(b, condition);
    for (int i = 0; i < 2; i++) {
        Builder arm = builder_in(b, branch, i);
        build_yield(&arm, 0, NULL);
    }
    return (Builder){branch->control->regions[0], branch->control->regions[0]->last, b->loc, b->flags};
}

// `state` has the carried values, then the variables.
static void save_state(Builder *b, Value *const *slots, Value *slot, Value *const *state) {
    FOR_EACH (part, state) {
        Value *contents = is_local_pointer(part) ? build_load(b, part) : part;
        build_store(b, build2(b, OP_ADDRESS, slots[part_index], slot), contents);
    }
}

static Value **state_of(Replay *r, Value *const *carried) {
    Value **state = NULL;
    FOR_EACH (param, loop_body(r->loop)->params)
        if (is_wanted(r, param))
            arrput(state, cloner_lookup(&r->cloner, carried[param_index]));
    FOR_EACH (variable, r->slice.variables)
        arrput(state, cloner_lookup(&r->cloner, variable));
    return state;
}

void add_refill(Taper *t, Builder *before_sweep, Builder *body, Value *loop, Value *count) {
    uint32_t capacity = loop->control->capacity;
    Value *iteration = loop_state(t, loop)->iteration, *following = with_number(body, OP_ADD, iteration, 1);
    Value *starts_chunk = with_number(body, OP_EQ, with_number(body, OP_REM, following, capacity), 0);
    Builder refill = begin_conditional(body, build2(body, OP_AND, starts_chunk, build2(body, OP_NE, following, count))),
            *b = &refill;
    Replay r = begin_replay(t, b, loop, SLICE_FOR_REFILL, NULL);
    Value **initial = state_of(&r, loop->operands), **slots = NULL;
    uint32_t slot_count = count_slots(&r, initial);
    FOR_EACH (part, initial)
        arrput(slots, build_var(before_sweep, type_array(carried_type(part), slot_count), "checkpoints"));
    Value *last_slot = constant_index(slot_count - 1);
    save_state(b, slots, last_slot, initial);

    // Start from the nearest checkpoint; the first time, the primal has left none but the initial state.
    Value *later_chunk = with_number(b, OP_DIV, following, capacity);
    Value *nearest = build2(b, OP_AND, later_chunk, with_number(b, OP_SUB, later_chunk, 1));
    Value *is_first = with_number(b, OP_LE, build2(b, OP_SUB, count, following), capacity);
    Value *slot = build3(b, OP_SELECT, is_first, last_slot, slot_of(b, nearest, slot_count));
    Value *from_start = build2(b, OP_EQ, slot, last_slot);
    Value *start = build3(b, OP_SELECT, from_start, constant_index(0), with_number(b, OP_MUL, nearest, capacity));
    Value **restored = NULL;
    FOR_EACH (part, initial) {
        arrput(restored, build_load(b, build2(b, OP_ADDRESS, slots[part_index], slot)));
        if (is_local_pointer(part))
            build_store(b, part, arrlast(restored));
    }
    Value *copy = begin_loop_copy(&r, b, loop, start);
    copy->control->max_iters = 0;
    for (uint32_t i = 1; i < copy->operand_count; i++)
        copy->operands[i] = restored[i - 1];

    Builder step = builder_in(b, copy, 0);
    Value *position = step.block->params[0], **current = state_of(&r, loop_body(loop)->params);
    Builder at_chunk =
        begin_conditional(&step, with_number(&step, OP_EQ, with_number(&step, OP_REM, position, capacity), 0));
    save_state(&at_chunk, slots, slot_of(&at_chunk, with_number(&at_chunk, OP_DIV, position, capacity), slot_count),
               current);
    finish_loop_copy(&r, &step, loop, iteration);
    free_slice(&r.slice);
    Value **lists[] = {initial, slots, restored, current};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        arrfree(lists[i]);
}
