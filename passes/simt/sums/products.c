// The gradient of a dense layer. A loop over rows adds `scale * x[k]` to addresses that the wave shares, where the
// x[k] differ among lanes and stay the same in the loop: over the wave, that is a matrix product. Before the loop the
// lanes transpose x, so that lane k has x[k] of them all. A row then takes one exchange for each lane's scale, and one
// multiply-add for each term.
#include "passes/simt/sums/sums.h"

enum {
    MIN_COLUMNS = TILE_LANES / 2, // with fewer, a reduction of the terms takes less
    MAX_COLUMNS = 4 * TILE_LANES, // of one loop: each takes a register
    MIN_ROWS = 4,                 // to pay for the transposition
    CHAINS = 2,                   // of multiply-adds that do not wait for one another
};

// A term as `scale * column`, or zero in the lanes that do not reach the product.
typedef struct {
    Value *product, *scale, *column;
} Factors;

// The terms that have one scale.
typedef struct {
    Factors first;
    Value **sums;
    Term *terms; // the value of each is its column, as it is known in the loop
} Row;

static bool is_written_in(Block *region, Value *variable) {
    FOR_INSTS_DEEP (inst, region)
        for (uint32_t i = 0; i < inst->operand_count && inst->op != OP_LOAD && inst->op != OP_ADDRESS; i++)
            if (is_local_pointer(inst->operands[i]) && pointer_root(inst->operands[i]) == variable)
                return true;
    return false;
}

static bool is_column(Block *body, Value *value) {
    if (!is_inside(body, value))
        return is_local_value(value);
    if (value->op == OP_EXTRACT && is_constant(value->operands[1]))
        return is_column(body, value->operands[0]);
    if (value->op != OP_LOAD || !is_local_pointer(value->operands[0]))
        return false;
    Value *pointer = value->operands[0];
    while (pointer->op == OP_ADDRESS && is_constant(pointer->operands[1]))
        pointer = pointer->operands[0];
    return pointer->op == OP_VAR && !is_inside(body, pointer) && !is_written_in(body, pointer);
}

static Value *build_column(Builder *b, Block *body, Value *column) {
    if (!is_inside(body, column))
        return column;
    if (column->op == OP_EXTRACT)
        return build2(b, OP_EXTRACT, build_column(b, body, column->operands[0]), column->operands[1]);
    return build_load(b, rebuild_outside(b, body, column->operands[0]));
}

static bool find_factors(Block *body, Value *value, Factors *factors) {
    while (value->op == OP_RESULT && value->owner->op == OP_IF && is_inside(body, value)) {
        Block **arms = value->owner->control->regions;
        int arm = is_zero(*region_yield(arms[0], value->index));
        Value *yielded = *region_yield(arms[arm], value->index);
        if (!is_zero(*region_yield(arms[!arm], value->index)) || !is_inside(arms[arm], yielded))
            return false;
        value = yielded;
    }
    if ((value->op != OP_MUL && value->op != OP_MULZ) || value->flags & VALUE_PRECISE || !is_inside(body, value))
        return false;
    int scale = value->op == OP_MUL && !is_column(body, value->operands[1]);
    *factors = (Factors){value, value->operands[scale], value->operands[!scale]};
    return is_column(body, factors->column);
}

static bool same_scale(Factors a, Factors b) {
    return a.scale == b.scale && a.product->op == b.product->op && a.product->block == b.product->block;
}

static Row *find_rows(const Site *s, FormTable *forms, Block *body) {
    Row *rows = NULL;
    FOR_INSTS (sum, body) {
        if (ends_sums(sum) || (is_control(sum) && effects_of(sum) & EFFECT_CONVERGENT))
            return NULL;
        if (!is_movable_sum(sum) || !(sum->flags & VALUE_COMMON))
            continue;
        Term *terms = NULL;
        add_terms(forms, &terms, sum);
        Factors first = {0}, factors = {0};
        bool fits = terms && is_same_in(s->uniformity, terms->root, SAME_IN_GROUP);
        FOR_EACH (term, terms) {
            fits = fits && find_factors(body, term.value, &factors);
            first = term_index ? first : factors;
            fits = fits && same_scale(first, factors);
            terms[term_index].value = factors.column;
        }
        uint32_t row = 0;
        while (fits && row < LEN(rows) && !same_scale(rows[row].first, first))
            row++;
        if (fits && row == LEN(rows))
            arrput(rows, (Row){.first = first});
        FOR_EACH (term, fits ? terms : NULL)
            arrput(rows[row].terms, term);
        if (fits)
            arrput(rows[row].sums, sum);
        arrfree(terms);
    }
    return rows;
}

// A value of `region` as the loop's body sees it: zero in the lanes that do not get there.
static Value *lift_to(Block *body, Block *region, Value *value) {
    for (; region != body; region = block_parent(region)) {
        Value *zero = constant_zero(value->type), *branch = region->owner;
        bool is_first = region == branch->control->regions[0];
        value = is_first ? add_branch_result(branch, value, zero) : add_branch_result(branch, zero, value);
    }
    return value;
}

// ---- Before the loop ----

typedef struct {
    Value **columns;
    Value *is_fast;
    Value **transposed; // if so: for each tile of columns, this lane's column in each lane
    Value *list;        // if not: a variable with the columns
} Operand;

static Operand prepare_operand(const Site *outer, Value *loop, Value **columns) {
    Site s = site_at(outer, builder_before(loop));
    Type *type = columns[0]->type;
    Value *zero = constant_zero(type), *check = zero;
    FOR_EACH (column, columns)
        check = build3(&s.b, OP_FMA, column, zero, check);
    // A lane that skips a row has a scale of zero, which would not hide a column that is not finite.
    Value *is_fast = build1(&s.b, OP_WAVE_AND, build2(&s.b, OP_EQ, check, zero));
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
        build_transpose(&fast, tile, TILE_LANES);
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
    for (uint32_t lane = 0; lane < TILE_LANES; lane++)
        scales[lane] = build_exchange(s, scale, constant_u32(lane));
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

void add_matrix_products(const Site *s, FormTable *forms, Value *loop) {
    Block *body = loop_body(loop);
    uint32_t most_rows = loop_trip_count(loop).most, column_count = 0;
    if (!is_same_in(s->uniformity, body->last->operands[0], SAME_IN_WAVE) || (most_rows && most_rows < MIN_ROWS))
        return;
    Operand *operands = NULL;
    FOR_EACH_OF (row, find_rows(s, forms, body)) {
        if (LEN(row.terms) < MIN_COLUMNS || column_count + LEN(row.terms) > MAX_COLUMNS)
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
        Value *scale = lift_to(body, product->block, row.first.scale);
        Value *is_reached = product->op == OP_MULZ ? build_is_nonzero(&end.b, scale)
                                                   : lift_to(body, product->block, constant_bool(true));
        add_row(&end, row.terms, &operands[index], scale, is_reached);
        FOR_EACH (sum, row.sums)
            inst_remove(sum);
    }
}
