// Finds the rows (rows.c) whose weights are evenly spaced, in loops after which the whole group can meet.
#include "passes/simt/layers/products.h"

enum {
    MIN_COLUMNS = 8,
    MIN_WEIGHTS = 96, // with fewer, reducing the terms in waves takes less
    MAX_ROWS = 256,   // each keeps a scale in the thread's memory
    MIN_SLICE = 8,    // threads
};

Block *region_around(const Product *p) {
    Block *region = loop_body(p->loop);
    while (region->owner != p->last)
        region = block_parent(region);
    return region;
}

static bool is_known_after(const Multiplier *m, const Product *p, Value *value) {
    // The counters of the loops around it will be known once the group runs those together.
    Block *region = m->may_arrange ? loop_body(p->loop) : region_around(p);
    return is_same_in(&m->uniformity, value, SAME_IN_GROUP) && can_rebuild_outside(region, value);
}

static bool is_own_counter(const Product *p, Value *symbol, int32_t *step) {
    return symbol->op == OP_PARAM && symbol->block->owner == p->loop && is_counter(symbol, step);
}

static bool is_weight(const Term *term) {
    const Step *step = term->steps;
    if (!term->depth || !step->form || step->op == OP_BYTE_ELEMENT || step->type->space == SPACE_SHARED ||
        kind_bits(step->form->type->kind) != 32 || type_lane(step->type->element) != T_F32)
        return false;
    return term->depth == 1 || (term->depth == 2 && !step[1].form && floats_in_element(term) % 2 == 0);
}

static bool find_place(const Multiplier *m, const Product *p, const Term *term, Place *place) {
    const Step *step = term->steps;
    if (!is_weight(term))
        return false;
    uint32_t row_stride = 0;
    for (uint32_t i = 0; i < MAX_SYMBOLS && step->form->symbols[i]; i++) {
        Value *symbol = step->form->symbols[i];
        int32_t growth = 0;
        if (is_own_counter(p, symbol, &growth))
            symbol = p->loop->operands[symbol->index];
        if (!is_known_after(m, p, symbol))
            return false;
        row_stride += step->form->factors[i] * (uint32_t)growth;
    }
    *place = (Place){*term, (int32_t)(row_stride * floats_in_element(term))};
    return is_known_after(m, p, term->root);
}

static int compare_constants(const void *first, const void *second) {
    const Term *a = first, *b = second;
    return (float_offset(a) > float_offset(b)) - (float_offset(a) < float_offset(b));
}

// Sorts the terms. Returns the distance between their addresses, or 0 if they are not evenly spaced.
static int32_t column_stride(Term *terms) {
    FOR_EACH (term, terms)
        if (!is_weight(&term) || !same_family(&term, terms))
            return 0;
    qsort(terms, LEN(terms), sizeof *terms, compare_constants);
    int64_t stride = float_offset(&terms[1]) - float_offset(&terms[0]);
    FOR_EACH (term, terms)
        if (float_offset(&term) != float_offset(terms) + term_index * stride)
            return 0;
    return (int32_t)stride;
}

bool skips_only_zeros(const Product *p) {
    Value *scale = p->row.first.scale;
    for (Block *region = p->row.first.region; region->owner != p->loop; region = block_parent(region)) {
        Value *condition = region->owner->operands[0];
        if (condition->op != OP_NONZERO || condition->operands[0] != scale || !region->next_region)
            return false;
    }
    return true;
}

static void find_biases(Multiplier *m, Product *p) {
    FOR_INSTS (sum, loop_body(p->loop)) {
        if (!is_movable_sum(sum) || sum->operands[1] != p->row.first.scale || !skips_only_zeros(p) || p->bias_sum)
            continue;
        bool is_taken = false;
        FOR_EACH (earlier, m->products)
            is_taken |= earlier.bias_sum == sum;
        Term *terms = NULL;
        add_terms(&m->forms, &terms, sum);
        if (!is_taken && terms && find_place(m, p, terms, &p->biases))
            p->bias_sum = sum;
        arrfree(terms);
    }
}

// The instruction after which the whole group is together again. NULL if the loop may run more than once by then,
// unless that is about to change.
static Value *find_meeting(const Multiplier *m, Value *loop) {
    // Without waves, a target's own analysis must be able to see that the barriers are reached by all.
    bool only_at_top = !m->model->has_waves;
    bool will_meet = m->may_arrange && can_meet_after(&m->uniformity, loop);
    Value *last = loop;
    while (last->block->owner && (only_at_top || region_spread(&m->uniformity, last->block) > SAME_IN_GROUP)) {
        last = last->block->owner;
        if (last->op != OP_IF && !will_meet)
            return NULL;
    }
    FOR_REGIONS (region, last)
        if (holds_end_of_sums(region))
            return NULL;
    return last;
}

static void find_products(Multiplier *m, Value *loop) {
    uint32_t rows = loop_trip_count(loop).most;
    Value *last = rows > 1 && rows <= MAX_ROWS ? find_meeting(m, loop) : NULL;
    FOR_EACH_OF (row, last ? find_rows(&m->uniformity, &m->forms, loop_body(loop), true) : NULL) {
        Product p = {loop, last, .row = row};
        uint32_t columns = LEN(row.terms);
        bool is_large = columns >= MIN_COLUMNS && rows * columns >= MIN_WEIGHTS;
        int32_t stride = is_large ? column_stride(row.terms) : 0;
        if (!stride || !find_place(m, &p, row.terms, &p.weights))
            continue;
        p.rows = (Side){rows, p.weights.row_stride, 0, divide_up(rows, QUAD)};
        p.columns = (Side){columns, stride, p.rows.quads, divide_up(columns, QUAD)};
        find_biases(m, &p);
        if (blocks_per_thread(m, &p) <= MAX_BLOCKS && slice_of(m, &p) >= MIN_SLICE)
            arrput(m->products, p);
    }
}

Multiplier find_all_products(Function *kernel, const SumModel *model, bool may_arrange) {
    Multiplier m = {kernel,
                    model,
                    find_uniformity(kernel, (WaveModel){.wave_size = TILE_LANES}),
                    .threads = expected_threads(kernel),
                    .room = free_shared_bytes(kernel, model),
                    .may_arrange = may_arrange};
    if (has_unstaged_layer(kernel)) // stage-rows needs room too
        m.room -= MIN(m.room / 4, MAX_ROWS_BYTES);
    FOR_INSTS_DEEP (inst, kernel->body)
        if (inst->op == OP_LOOP && m.threads >= MAX_ROWS / QUAD)
            find_products(&m, inst);
    FOR_EACH (product, may_arrange ? m.products : NULL)
        if (product.last != product.loop && can_meet_after(&m.uniformity, product.loop))
            arrput(m.apart, product.loop);
    free_uniformity(&m.uniformity);
    hmfree(m.forms.forms);
    return m;
}
