// Many terms for each lane, at addresses that neighbouring lanes may share. The lanes of a team pass their terms
// through shared memory, so that its k-th lane gets term k of them all. That lane adds up each run of equal addresses,
// and one atomic of the wave then adds all the terms of a run, which lie side by side in memory.
#include "passes/simt/sums/sums.h"

enum {
    MIN_TERMS = 8, // which is also the smallest team
    MOST_ROWS = 8,
    LEAST_ROWS = 4,
    FEW_RUNS = 16, // in a wave: wide atomics add so few in less time
};

// Terms that are added together. A row of shared memory holds those of one lane of each team, and then their keys: one
// for each family.
typedef struct {
    const Term *terms;
    uint32_t count, team, keyed_level, families;
} Round;

// ---- Choosing ----

// The one step of the address that is not constant, or -1.
static int32_t find_keyed_level(const Term *term) {
    int32_t found = -1;
    for (uint32_t level = 0; level < term->depth; level++) {
        const Form *form = term->steps[level].form;
        if (form && (found >= 0 || kind_bits(form->type->kind) != 32))
            return -1;
        found = form ? (int32_t)level : found;
    }
    return found;
}

static bool can_pass(const Site *s, const Term *term, const Term *first) {
    return term->value->type == T_F32 && same_shape(term, first) && find_keyed_level(term) >= 0 &&
           find_keyed_level(term) == find_keyed_level(first) && term->steps[0].type->space != SPACE_SHARED &&
           is_same_in(s->uniformity, term->root, SAME_IN_GROUP);
}

static bool starts_family(const Round *round, uint32_t index) {
    return !index || !same_family(&round->terms[index - 1], &round->terms[index]);
}

static Round *plan_rounds(const Site *s, const Term *terms) {
    FOR_EACH (term, terms)
        if (!can_pass(s, &term, terms))
            return NULL;
    Round *rounds = NULL;
    for (uint32_t first = 0; first < LEN(terms); first += TILE_LANES) {
        Round round = {terms + first, MIN(LEN(terms) - first, TILE_LANES), MIN_TERMS, find_keyed_level(terms), 0};
        while (round.team < round.count)
            round.team *= 2;
        for (uint32_t i = 0; i < round.count; i++)
            round.families += starts_family(&round, i);
        arrput(rounds, round);
    }
    return rounds;
}

// Makes sure that each wave has rows that are long enough, if there is room.
static bool make_rows(SharedRows *rows, const SumModel *model, const Round *rounds) {
    uint32_t row_quads = 0;
    FOR_EACH (round, rounds) // an odd number, so that lanes that write meet different banks
        row_quads = MAX(row_quads, divide_up(TILE_LANES + TILE_LANES / round.team * round.families, QUAD) | 1);
    if (row_quads <= rows->row_quads)
        return true;
    uint32_t room = free_shared_bytes(rows->kernel, model) / QUAD_BYTES;
    uint32_t waves = room ? expected_threads(rows->kernel) / TILE_LANES : 0;
    uint32_t count = (uint64_t)waves * MOST_ROWS * row_quads <= room ? MOST_ROWS : LEAST_ROWS;
    if (!waves || (uint64_t)waves * count * row_quads > room)
        return false;
    Type *type = type_array(type_vector(T_U32, QUAD), waves * count * row_quads);
    rows->quads = module_add_global(rows->kernel->module, "terms", SPACE_SHARED, type)->address;
    rows->count = count;
    rows->row_quads = row_quads;
    return true;
}

// ---- Building ----

// What a lane does in a round.
typedef struct {
    Value *first_lane, *slot; // of its team, and its own place there
    Value *first_key;         // of its team, in a row
    Value *key;               // of the term that it adds up
    Value *constants[MAX_STEPS];
} Duty;

static Duty build_duty(Site *s, const Round *round) {
    Builder *b = &s->b;
    Duty duty = {.first_lane = build2(b, OP_AND, build_lane(s), constant_u32(TILE_LANES - round->team))};
    duty.slot = build2(b, OP_SUB, build_lane(s), duty.first_lane);
    Value *team = build2(b, OP_DIV, duty.first_lane, constant_u32(round->team));
    duty.first_key = build_moved(b, constant_u32(TILE_LANES), team, (int32_t)round->families);
    int32_t numbers[TILE_LANES], family = -1;
    for (uint32_t i = 0; i < round->count; i++) {
        family += starts_family(round, i);
        numbers[i] = family;
    }
    Value *slot = build2(b, OP_MIN, duty.slot, constant_u32(round->count - 1));
    duty.key = build2(b, OP_ADD, duty.first_key, build_lookup(b, numbers, round->count, slot));
    for (uint32_t level = 0; level < round->terms->depth; level++) {
        for (uint32_t i = 0; i < round->count; i++)
            numbers[i] = round->terms[i].steps[level].constant;
        duty.constants[level] = build_lookup(b, numbers, round->count, slot);
    }
    return duty;
}

static Value *build_quad(Site *s, Value *row, Value *word) {
    Value *quad = build2(&s->b, OP_ADD, row, build2(&s->b, OP_DIV, word, constant_u32(QUAD)));
    return build2(&s->b, OP_ADDRESS, s->rows->quads, quad);
}

static Value *build_word(Site *s, Value *row, Value *word) {
    return build2(&s->b, OP_ADDRESS, build_quad(s, row, word), build2(&s->b, OP_REM, word, constant_u32(QUAD)));
}

static void write_row(Site *s, const Round *round, const Duty *duty, Value *row) {
    Builder *b = &s->b;
    Value *own_part = build2(b, OP_ADD, row, build2(b, OP_DIV, duty->first_lane, constant_u32(QUAD)));
    for (uint32_t first = 0; first < round->count; first += QUAD) {
        Value *lanes[QUAD];
        for (uint32_t i = 0; i < QUAD; i++) {
            Value *value = round->terms[MIN(first + i, round->count - 1)].value;
            lanes[i] = build(b, OP_BITCAST, T_U32, 1, &value);
        }
        Value *quad = build_construct(b, type_vector(T_U32, QUAD), lanes);
        build_store(b, build_quad(s, own_part, constant_u32(first)), quad);
    }
    for (uint32_t i = 0, family = 0; i < round->count; i++) {
        if (!starts_family(round, i))
            continue;
        const Step *step = &round->terms[i].steps[round->keyed_level];
        Value *key = build2(b, OP_SUB, build_convert(b, T_U32, step->index), constant_u32((uint32_t)step->constant));
        build_store(b, build_word(s, row, build2(b, OP_ADD, duty->first_key, constant_u32(family++))), key);
    }
}

static void add_total(Site *s, const Round *round, const Duty *duty, Value *row, Value *total) {
    Builder *b = &s->b;
    const Term *term = round->terms;
    Value *pointer = term->root;
    for (uint32_t level = 0; level < term->depth; level++) {
        const Step *step = &term->steps[level];
        Value *index = duty->constants[level];
        if (level == round->keyed_level)
            index = build2(b, OP_ADD, index, build_load(b, build_word(s, row, duty->key)));
        index = step->is_field ? step->index : build_convert(b, step->form ? step->form->type : T_I32, index);
        pointer = build_step_into(b, step, pointer, index);
    }
    add_term(b, term, pointer, total);
}

// Goes on with a total over the rows, and adds it to memory at each whose bit is set in `ends`.
static Value *sum_rows(Site *s, const Round *round, const Duty *duty, Value *first_row, Value *ends, Value *total) {
    Builder *b = &s->b;
    Value *rows[MOST_ROWS], *values[MOST_ROWS];
    for (uint32_t i = 0; i < s->rows->count; i++) {
        rows[i] = build2(b, OP_ADD, first_row, constant_u32(i * s->rows->row_quads));
        Value *bits = build_load(b, build_word(s, rows[i], build_lane(s)));
        values[i] = build(b, OP_BITCAST, T_F32, 1, &bits);
    }
    for (uint32_t i = 0; i < s->rows->count; i++) {
        total = build2(b, OP_ADD, total, values[i]);
        Arms arms = build_arms(b, build_is_nonzero(b, build2(b, OP_AND, ends, constant_u32(1U << i))));
        Site end = site_at(s, arms.then);
        add_total(&end, round, duty, rows[i], total);
        total = add_branch_result(arms.branch, constant_zero(T_F32), total);
    }
    return total;
}

// The lanes of a team take turns to write the rows. `ends` has a bit for the last lane of each run.
static void add_round(Site *s, const Round *round, Value *first_row, Value *ends) {
    Builder *b = &s->b;
    Duty duty = build_duty(s, round);
    ends = build2(b, OP_OR, build2(b, OP_SHR, ends, duty.first_lane), constant_u32(1U << (round->team - 1)));
    if (round->count < round->team)
        ends = build3(b, OP_SELECT, build2(b, OP_LT, duty.slot, constant_u32(round->count)), ends, constant_u32(0));
    Value *count = constant_u32(s->rows->count), *own_turn = build2(b, OP_DIV, duty.slot, count);
    Value *own_row = build_moved(b, first_row, build2(b, OP_REM, duty.slot, count), (int32_t)s->rows->row_quads);

    CountedLoop turns = counted_loop_begin(b, constant_u32(round->team / s->rows->count));
    turns.loop->flags |= VALUE_KEEP_LOOP;
    Site turn = site_at(s, turns.body);
    b = &turn.b;
    Site writes = site_at(s, build_arms(b, build2(b, OP_EQ, own_turn, turns.index)).then);
    write_row(&writes, round, &duty, own_row);
    build_exact(b, OP_WAVE_BARRIER, T_VOID, 0, NULL);
    ends = build2(b, OP_SHR, ends, build2(b, OP_MUL, turns.index, count));
    Value *total = sum_rows(&turn, round, &duty, first_row, ends, loop_add_carried(turns.loop, constant_zero(T_F32)));
    build_exact(b, OP_WAVE_BARRIER, T_VOID, 0, NULL);
    counted_loop_end(&turns);
    value_add_operand(loop_body(turns.loop)->last, total);
}

bool add_transposed(Site *s, const Term *terms, Value *live, Value *joined) {
    bool may_pay = s->model->wave_is_tile && LEN(terms) >= MIN_TERMS && !fills_wide_atomics(s, terms, LEN(terms));
    Round *rounds = may_pay ? plan_rounds(s, terms) : NULL;
    if (!rounds || !make_rows(s->rows, s->model, rounds)) {
        arrfree(rounds);
        return false;
    }

    // A wave finds its rows by its first thread. No other wave has those if its threads follow one another.
    Builder *b = &s->b;
    Value *thread = build_group_position(b).thread, *first_thread = build2(b, OP_SUB, thread, build_lane(s));
    Value *is_in_order = build2(b, OP_EQ, first_thread, build2(b, OP_WAVE_READ, thread, constant_u32(0)));
    Value *has_rows = build2(b, OP_LT, thread, constant_u32(expected_threads(s->rows->kernel)));
    Value *ready = build_tile_ballot(s, build2(b, OP_AND, is_in_order, has_rows));
    Value *suits = build2(b, OP_EQ, ready, constant_u32(UINT32_MAX));
    Value *ends = build2(b, OP_AND, live, build1(b, OP_NOT, build2(b, OP_SHR, joined, constant_u32(1))));
    if (s->model->has_wide_atomics) {
        Value *runs = build1(b, OP_POPCOUNT, ends);
        suits = build2(b, OP_AND, suits, build2(b, OP_GT, runs, constant_u32(FEW_RUNS)));
    }
    Arms arms = build_arms(b, suits);
    s->b = arms.otherwise;

    Site whole = site_at(s, build_arms(&arms.then, build_is_nonzero(&arms.then, live)).then);
    Value *wave = build2(&whole.b, OP_DIV, first_thread, constant_u32(TILE_LANES));
    Value *first_row = build2(&whole.b, OP_MUL, wave, constant_u32(s->rows->count * s->rows->row_quads));
    FOR_EACH (round, rounds)
        add_round(&whole, &round, first_row, ends);
    arrfree(rounds);
    return true;
}
