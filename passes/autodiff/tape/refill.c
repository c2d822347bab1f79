// Refills the tapes of a loop that has outrun them, by binomial checkpointing (Griewank, 1992).
//
// A tape holds one chunk of iterations. The sweep keeps a stack of the loop's states at the starts of earlier chunks.
// To fill the tape it goes forward from the top one, and pushes others on its way. With s slots, and no chunk run more
// than r times, that serves C(s + r, s) chunks, which is the most that any schedule can.
#include "passes/autodiff/tape/tape.h"

enum { CHECKPOINT_BYTES = 16384, MIN_SLOTS = 4, MAX_SLOTS = 16 };

typedef struct {
    Replay replay;
    uint32_t capacity, slot_count, carried_count;
    // Variables:
    Value **state;      // the carried values, then the slice's own variables
    Value **slots;      // an array for each of those
    Value *slot_chunks; // the chunk that each slot's state starts
    Value *top;         // the last slot in use
    Value *chunk;       // that `state` starts
} Refill;

static Value *with_number(Builder *b, Op op, Value *x, uint32_t number) {
    return build2(b, op, x, constant_int(x->type, number));
}

// ---- The stack ----

static uint32_t count_slots(const Refill *f) {
    uint64_t bytes = 1, most = loop_state(f->replay.t, f->replay.loop)->trips.most;
    FOR_EACH (part, f->state)
        bytes += bytes_of(part->type->element);
    uint64_t fitting = MIN(MAX(CHECKPOINT_BYTES / bytes, MIN_SLOTS), MAX_SLOTS);
    return (uint32_t)(most ? MIN(fitting, most / f->capacity + 1) : fitting);
}

// Leaves the loop's initial state in `state`.
static void declare_stack(Refill *f, Builder *before_sweep, Builder *b) {
    Value **initial = initial_values(&f->replay);
    f->carried_count = LEN(initial);
    FOR_EACH (value, initial) {
        arrput(f->state, build_var(b, value->type, value->name));
        build_store(b, arrlast(f->state), value);
    }
    arrfree(initial);
    FOR_EACH (variable, f->replay.slice.variables)
        arrput(f->state, cloner_lookup(&f->replay.cloner, variable));
    f->slot_count = count_slots(f);
    FOR_EACH (part, f->state)
        arrput(f->slots, build_var(before_sweep, type_array(part->type->element, f->slot_count), "checkpoints"));
    f->slot_chunks = build_var(before_sweep, type_array(T_I32, f->slot_count), "checkpoint_chunks");
    f->top = build_var(before_sweep, T_I32, "top_checkpoint");
    build_store(before_sweep, f->top, constant_int(T_I32, -1));
    f->chunk = build_var(b, T_I32, "chunk");
    build_store(b, f->chunk, constant_index(0));
}

static Value *move_top(Refill *f, Builder *b, Op direction) {
    Value *top = with_number(b, direction, build_load(b, f->top), 1);
    build_store(b, f->top, top);
    return top;
}

static void push_state(Refill *f, Builder *b) {
    Value *top = move_top(f, b, OP_ADD);
    FOR_EACH (part, f->state)
        build_store(b, build2(b, OP_ADDRESS, f->slots[part_index], top), build_load(b, part));
    build_store(b, build2(b, OP_ADDRESS, f->slot_chunks, top), build_load(b, f->chunk));
}

static Value *top_entry(Refill *f, Builder *b, Value *array) {
    return build_load(b, build2(b, OP_ADDRESS, array, build_load(b, f->top)));
}

// The sweep asks for the chunks in turn, so at most one checkpoint is used up each time.
static void restore_state(Refill *f, Builder *b, Value *wanted_chunk) {
    Builder used_up = begin_conditional(b, build2(b, OP_GT, top_entry(f, b, f->slot_chunks), wanted_chunk));
    move_top(f, &used_up, OP_SUB);
    FOR_EACH (part, f->state)
        build_store(b, part, top_entry(f, b, f->slots[part_index]));
    build_store(b, f->chunk, top_entry(f, b, f->slot_chunks));
}

// ---- The schedule ----

// Without the flag `tape`, or a profile would count its iterations as replayed steps.
static Value *begin_schedule_loop(Builder *b) {
    Value *loop = build_control(b, OP_LOOP, 0, NULL);
    loop->flags &= ~(uint32_t)VALUE_TAPE;
    return loop;
}

// How many of `chunks` to pass, and at least one, with s `slots` for them. If r is the most repetitions that
// are too few, that is min(C(s + r, s), chunks - C(s - 1 + r, s - 1)). Floats keep the products from overflowing, and
// their rounding only moves a checkpoint.
static Value *chunks_to_pass(Builder *b, Value *chunks, Value *slots) {
    Value *needed = build_convert(b, T_F32, chunks), *s = build_convert(b, T_F32, slots);
    Value *loop = begin_schedule_loop(b);
    Value *r = loop_add_carried(loop, constant_float(T_F32, 0));
    Value *served = loop_add_carried(loop, constant_float(T_F32, 1));
    Builder body = builder_in(b, loop, 0);
    Value *next_r = with_number(&body, OP_ADD, r, 1);
    Value *next_served = build2(&body, OP_DIV, build2(&body, OP_MUL, served, build2(&body, OP_ADD, s, next_r)), next_r);
    Value *too_few = build2(&body, OP_LT, next_served, needed);
    Value *handed[] = {build3(&body, OP_SELECT, too_few, next_r, r),
                       build3(&body, OP_SELECT, too_few, next_served, served)};
    build_next(&body, too_few, COUNT_OF(handed), handed);

    r = loop->control->results[0];
    served = loop->control->results[1];
    Value *served_by_rest = build2(b, OP_DIV, build2(b, OP_MUL, served, s), build2(b, OP_ADD, s, r));
    Value *best = build1(b, OP_ROUND, build2(b, OP_MIN, served, build2(b, OP_SUB, needed, served_by_rest)));
    Value *passed = build3(b, OP_SELECT, with_number(b, OP_GT, slots, 1), build_convert(b, T_I32, best), chunks);
    return with_number(b, OP_MAX, build2(b, OP_MIN, passed, with_number(b, OP_SUB, chunks, 1)), 1);
}

static void run_until(Refill *f, Builder *b, Value *end_chunk) {
    Value *first = with_number(b, OP_MUL, build_load(b, f->chunk), f->capacity);
    Value *last = with_number(b, OP_SUB, with_number(b, OP_MUL, end_chunk, f->capacity), 1), **carried = NULL;
    for (uint32_t i = 0; i < f->carried_count; i++)
        arrput(carried, build_load(b, f->state[i]));
    Value **results = replay_stretch(&f->replay, b, first, last, carried);
    for (uint32_t i = 0; i < f->carried_count; i++)
        build_store(b, f->state[i], results[i]);
    build_store(b, f->chunk, end_chunk);
    arrfree(carried);
}

// Goes from checkpoint to checkpoint. The last stretch is the wanted chunk alone, and only that writes to the tapes.
static void run_through(Refill *f, Builder *b, Value *wanted_chunk) {
    Builder body = builder_in(b, begin_schedule_loop(b), 0);
    Value *chunk = build_load(&body, f->chunk);
    Value *chunks = with_number(&body, OP_ADD, build2(&body, OP_SUB, wanted_chunk, chunk), 1);
    Value *slots = build2(&body, OP_SUB, constant_index(f->slot_count), build_load(&body, f->top));
    Value *stop = build2(&body, OP_ADD, chunk, chunks_to_pass(&body, chunks, slots));
    f->replay.records = build2(&body, OP_EQ, chunk, wanted_chunk);
    run_until(f, &body, stop);
    Builder on_the_way = begin_conditional(&body, build2(&body, OP_LT, stop, wanted_chunk));
    push_state(f, &on_the_way);
    build_next(&body, build2(&body, OP_LE, stop, wanted_chunk), 0, NULL);
}

void add_refill(Taper *t, Builder *before_sweep, Builder *body, Value *loop, Value *count) {
    Refill f = {.capacity = loop->control->capacity};
    // The primal has left its last chunk on the tapes.
    Value *iteration = loop_state(t, loop)->iteration, *following = with_number(body, OP_ADD, iteration, 1);
    Value *place_on_tape = with_number(body, OP_REM, build_convert(body, T_U32, iteration), f.capacity);
    Value *ends_chunk = with_number(body, OP_EQ, place_on_tape, f.capacity - 1);
    Builder b = begin_conditional(body, build2(body, OP_AND, ends_chunk, build2(body, OP_NE, following, count)));
    f.replay = begin_replay(t, &b, loop, SLICE_FOR_REFILL);
    declare_stack(&f, before_sweep, &b);
    Builder first_time = begin_conditional(&b, with_number(&b, OP_LT, build_load(&b, f.top), 0));
    push_state(&f, &first_time);

    Value *wanted_chunk = with_number(&b, OP_DIV, iteration, f.capacity);
    restore_state(&f, &b, wanted_chunk);
    run_through(&f, &b, wanted_chunk);
    free_slice(&f.replay.slice);
    arrfree(f.state);
    arrfree(f.slots);
}
