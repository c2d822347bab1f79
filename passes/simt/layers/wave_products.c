// The rows of a dense layer (rows.c) as a product over one wave, for loops that a whole group does not run together.
// Before the loop the lanes transpose the columns, so that lane k has x[k] of them all. A row then takes one exchange
// for each lane's scale, and one multiply-add for each term.
#include "passes/simt/layers/layers.h"

enum {
    MIN_COLUMNS = TILE_LANES / 2, // with fewer, a reduction of the terms takes less
    MAX_COLUMNS = 4 * TILE_LANES, // of one loop: each takes a register
    MIN_ROWS = 4,                 // to pay for the transposition
    CHAINS = 2,                   // of multiply-adds that do not wait for one another
};

// ---- Before the loop ----

typedef struct {
    Value **columns;
    Value *is_fast;
    Value **transposed; // if so: for each tile of columns, this lane's column in each lane
    Value *list;        // if not: a variable with the columns
} Operand;

// Exchanges `values[i]` of lane j with `values[j]` of lane i.
static void build_transpose(Site *s, Value **values) {
    Builder *b = &s->b;
    for (uint32_t bit = 1; bit < TILE_LANES; bit *= 2) {
        Value *is_upper = build_is_nonzero(b, build2(b, OP_AND, build_lane(s), constant_u32(bit)));
        Value *partner = build2(b, OP_XOR, build_lane(s), constant_u32(bit));
        for (uint32_t i = 0; i < TILE_LANES; i++)
            if (!(i & bit))
                build_swap(s, &values[i], &values[i + bit], is_upper, partner);
    }
}

static Operand prepare_operand(const Site *outer, Value *loop, Value **columns) {
    Site s = site_at(outer, builder_before(loop));
    Type *type = columns[0]->type;
    Value *zero = constant_zero(type);
    // A lane that skips a row has a scale of zero, which would not hide a column that is not finite.
    Value *is_fast = build1(&s.b, OP_WAVE_AND, build_are_finite(&s.b, columns));
    is_fast = build2(&s.b, OP_AND, is_fast, build_is_whole(&s));
    if (!s.model->wave_is_tile) {
        Value *lanes = build_exact(&s.b, OP_LANE_COUNT, T_U32, 0, NULL);
        is_fast = build2(&s.b, OP_AND, is_fast, build2(&s.b, OP_EQ, lanes, constant_u32(TILE_LANES)));
    }
    Operand operand = {columns, is_fast, .list = build_var(&s.b, type_array(type, LEN(columns)), "columns")};
    Arms arms = build_arms(&s.b, is_fast);
    Site fast = site_at(outer, arms.then);
    for (uint32_t first = 0; first < LEN(columns); first += TILE_LANES) {
        Value *tile[TILE_LANES];
        for (uint32_t i = 0; i < TILE_LANES; i++)
            tile[i] = first + i < LEN(columns) ? columns[first + i] : zero;
        build_transpose(&fast, tile);
        for (uint32_t i = 0; i < TILE_LANES; i++)
            arrput(operand.transposed, add_branch_result(arms.branch, tile[i], zero));
    }
    FOR_EACH (column, columns)
        build_store(&arms.otherwise, build_address(&arms.otherwise, operand.list, column_index), column);
    return operand;
}

// ---- In the loop ----

static void add_row_as_product(Site *s, const Term *terms, const Operand *operand, const Key *keys, Value *scale) {
    Builder *b = &s->b;
    Value *scales[TILE_LANES];
    // The wave was seen to be whole before the loop. Under CUDA, the flag makes its lanes meet again.
    Builder together = {b->block, b->before, b->loc, VALUE_WHOLE_WAVE};
    for (uint32_t lane = 0; lane < TILE_LANES; lane++)
        scales[lane] = build2(&together, OP_WAVE_READ, scale, constant_u32(lane));
    Value **totals = NULL;
    for (uint32_t first = 0; first < LEN(terms); first += TILE_LANES) {
        Value *chains[CHAINS], **tile = operand->transposed + first;
        for (uint32_t lane = 0; lane < TILE_LANES; lane++) {
            Value **chain = &chains[lane % CHAINS];
            *chain = lane < CHAINS ? build2(b, OP_MUL, scales[lane], tile[lane])
                                   : build3(b, OP_FMA, scales[lane], tile[lane], *chain);
        }
        arrput(totals, build2(b, OP_ADD, chains[0], chains[1]));
    }
    FOR_EACH (total, totals) {
        uint32_t first = total_index * TILE_LANES;
        add_to_slot(s, terms + first, MIN(LEN(terms) - first, TILE_LANES), keys, build_lane(s), total);
    }
    arrfree(totals);
}

static void add_row_by_terms(Site *s, const Term *terms, const Operand *operand, const Key *keys, Value *scale,
                             Value *takes_part) {
    Value *is_leader = build2(&s->b, OP_EQ, build_lane(s), build_leader(s, takes_part));
    Value *zero = constant_zero(scale->type);
    for (uint32_t first = 0; first < LEN(terms); first += TILE_LANES) {
        uint32_t count = MIN(LEN(terms) - first, TILE_LANES);
        CountedLoop loop = counted_loop_begin(&s->b, constant_u32(count));
        loop.loop->flags |= VALUE_KEEP_LOOP;
        Site body = site_at(s, loop.body);
        Builder *b = &body.b;
        Value *place = build2(b, OP_ADDRESS, operand->list, build2(b, OP_ADD, loop.index, constant_u32(first)));
        Value *term = build3(b, OP_SELECT, takes_part, build2(b, OP_MUL, scale, build_load(b, place)), zero);
        Value *total = build3(b, OP_SELECT, is_leader, build1(b, OP_WAVE_SUM, term), zero);
        add_to_slot(&body, terms + first, count, keys, loop.index, total);
        counted_loop_end(&loop);
    }
}

// The lanes are served a set of equal addresses at a time, so once if they agree as expected.
static void add_row(Site *s, const Term *terms, const Operand *operand, Value *scale, Value *is_reached) {
    Builder some = build_arms(&s->b, build1(&s->b, OP_WAVE_OR, is_reached)).then;
    Value *loop = build_control(&some, OP_LOOP, 0, NULL), *waits = loop_add_carried(loop, is_reached);
    loop->flags |= VALUE_KEEP_LOOP;
    Site body = site_at(s, builder_in(&some, loop, 0));
    Builder *b = &body.b;
    Key *keys = find_keys(s->uniformity, terms, LEN(terms));
    Key *leaders_keys = read_keys(&body, keys, build_leader(&body, waits));
    Value *takes_part = build2(b, OP_AND, waits, build_keys_match(&body, keys, leaders_keys, 0));
    scale = build3(b, OP_SELECT, takes_part, scale, constant_zero(scale->type));

    Arms arms = build_arms(b, operand->is_fast);
    Site fast = site_at(s, arms.then), slow = site_at(s, arms.otherwise);
    add_row_as_product(&fast, terms, operand, leaders_keys, scale);
    add_row_by_terms(&slow, terms, operand, leaders_keys, scale, takes_part);
    waits = build2(b, OP_AND, waits, build1(b, OP_NOT, takes_part));
    build_next(b, build1(b, OP_WAVE_OR, waits), 1, &waits);
    arrfree(keys);
    arrfree(leaders_keys);
}

static bool same_columns(Value **a, Value **b) { return LEN(a) == LEN(b) && !memcmp(a, b, LEN(a) * sizeof *a); }

void multiply_in_wave(const Site *s, FormTable *forms, Value *loop) {
    Block *body = loop_body(loop);
    uint32_t most_rows = loop_trip_count(loop).most, column_count = 0;
    if (!is_same_in(s->uniformity, body->last->operands[0], SAME_IN_WAVE) || (most_rows && most_rows < MIN_ROWS))
        return;
    Operand *operands = NULL;
    FOR_EACH_OF (row, find_rows(s->uniformity, forms, body, false)) {
        if (column_hides(row.first) || LEN(row.terms) < MIN_COLUMNS || column_count + LEN(row.terms) > MAX_COLUMNS)
            continue;
        Builder before = builder_before(loop);
        FOR_EACH (term, row.terms)
            row.terms[term_index].value = build_column(&before, body, term.value);
        sort_terms(&before, row.terms);
        Value **columns = NULL;
        FOR_EACH (term, row.terms)
            arrput(columns, term.value);
        uint32_t index = 0;
        while (index < LEN(operands) && !same_columns(operands[index].columns, columns))
            index++;
        if (index == LEN(operands)) {
            arrput(operands, prepare_operand(s, loop, columns));
            column_count += LEN(columns);
        }

        Site end = site_at(s, builder_after(arrlast(row.sums)));
        Value *product = row.first.product;
        Value *scale = lift_to(body, row.first.region, row.first.scale);
        Value *is_reached = product->op == OP_MULZ ? build_is_nonzero(&end.b, scale)
                                                   : lift_to(body, row.first.region, constant_bool(true));
        add_row(&end, row.terms, &operands[index], scale, is_reached);
        FOR_EACH (sum, row.sums)
            inst_remove(sum);
    }
}
