// The rows of a dense layer (rows.c) as a matrix product over the whole group. The loop only keeps its scales. After
// it, the threads write their scales and columns to shared memory, a slice of the group at a time, and each thread sums
// a few 4 x 4 blocks of the product over all of them. The group then adds to each weight once.
#include "passes/simt/layers/products.h"

enum {
    STEPS_AT_ONCE = 4,
    MAX_BIAS_PARTS = 4, // each adds to the same biases
};

// ---- In the loop ----

// The scale of a row that the thread has skipped. Added to anything it changes nothing, and no other scale has its
// bits.
static Value *skipped_scale(void) { return constant_bits(T_F32, 1U << 31); }

static void keep_scales(Product *p) {
    Block *body = loop_body(p->loop);
    Builder before = builder_before(p->last), end = builder_before(body->last);
    p->scales = build_var(&before, type_array(T_F32, p->rows.count), "scales");
    if (p->last != p->loop || !loop_trip_count(p->loop).exact)
        for (uint32_t row = 0; row < p->rows.count; row++)
            build_store(&before, build_address(&before, p->scales, row), skipped_scale());

    Value *scale = p->row.first.scale, *zero = constant_zero(T_F32);
    bool is_guarded = scale_hides(p->row.first) || p->row.first.region != body;
    Value *if_zero = is_guarded ? skipped_scale() : zero;
    if (p->row.first.region == body || !skips_only_zeros(p)) {
        Value *is_reached = lift_to(body, p->row.first.region, constant_bool(!scale_hides(p->row.first)));
        if_zero = build3(&end, OP_SELECT, is_reached, zero, skipped_scale());
        scale = lift_to(body, p->row.first.region, scale);
    }
    Value *row = loop_add_carried(p->loop, constant_u32(0));
    value_add_operand(body->last, build2(&end, OP_ADD, row, constant_u32(1)));
    Value *kept = build3(&end, OP_SELECT, build_is_nonzero(&end, scale), scale, if_zero);
    build_store(&end, build2(&end, OP_ADDRESS, p->scales, row), kept);

    if (column_hides(p->row.first)) {
        value_add_operand(body->last, build3(&end, OP_FMA, kept, zero, loop_add_carried(p->loop, zero)));
        p->scale_check = lift_to(p->last->block, p->loop->block, arrlast(p->loop->control->results));
    }

    Builder after = builder_after(p->loop);
    FOR_EACH (term, p->row.terms)
        arrput(p->column_values, lift_to(p->last->block, p->loop->block, build_column(&after, body, term.value)));
    FOR_EACH (sum, p->row.sums)
        inst_remove(sum);
    if (p->bias_sum)
        inst_remove(p->bias_sum);
}

// ---- After it ----

// Where a place is in the first iteration, and how many floats on from there.
typedef struct {
    const Term *term;
    Value *root, *index, *floats;
} Origin;

static Origin build_origin(Builder *b, const Product *p, const Place *place) {
    const Step *step = place->term.steps;
    Value *index = constant_u32((uint32_t)step->constant);
    for (uint32_t i = 0; i < MAX_SYMBOLS && step->form->symbols[i]; i++) {
        Value *symbol = step->form->symbols[i];
        if (symbol->op == OP_PARAM && symbol->block->owner == p->loop)
            symbol = p->loop->operands[symbol->index];
        symbol = build_convert(b, T_U32, rebuild_outside(b, region_around(p), symbol));
        index = build_moved(b, index, symbol, (int32_t)step->form->factors[i]);
    }
    Value *lane = constant_u32(place->term.depth > 1 ? (uint32_t)step[1].constant : 0);
    return (Origin){&place->term, rebuild_outside(b, region_around(p), place->term.root), index, lane};
}

static Origin move_origin(Builder *b, Origin origin, Value *count, int32_t stride) {
    origin.floats = build_moved(b, origin.floats, count, stride);
    return origin;
}

static void add_at(Builder *b, Origin origin, Value *value) {
    const Step *step = origin.term->steps;
    uint32_t width = floats_in_element(origin.term);
    Value *elements = build2(b, OP_SHR, build_convert(b, T_I32, origin.floats), constant_index(__builtin_ctz(width)));
    Value *index = build2(b, OP_ADD, origin.index, build_convert(b, T_U32, elements));
    Value *pointer = build_step_into(b, step, origin.root, build_convert(b, step->form->type, index));
    if (origin.term->depth > 1)
        pointer = build_step_into(b, step + 1, pointer, build2(b, OP_AND, origin.floats, constant_u32(width - 1)));
    add_term(b, origin.term, pointer, value);
}

static CountedLoop begin_rolled_loop(Builder *b, uint32_t count) {
    CountedLoop loop = counted_loop_begin(b, constant_u32(count));
    loop.loop->flags |= VALUE_KEEP_LOOP;
    return loop;
}

// For a thread that cannot take part.
static void add_alone(Builder *b, const Product *p) {
    Value *columns = build_var(b, type_array(T_F32, p->columns.count), "columns");
    FOR_EACH (column, p->column_values)
        build_store(b, build_address(b, columns, column_index), column);
    CountedLoop rows = begin_rolled_loop(b, p->rows.count);
    Value *scale = build_load(&rows.body, build2(&rows.body, OP_ADDRESS, p->scales, rows.index));
    Value *bits = build(&rows.body, OP_BITCAST, T_U32, 1, &scale);
    Builder row = build_arms(&rows.body, build2(&rows.body, OP_NE, bits, constant_u32(skipped_scale()->bits))).then;
    if (p->bias_sum)
        add_at(&row, move_origin(&row, build_origin(&row, p, &p->biases), rows.index, p->biases.row_stride), scale);
    Origin first = move_origin(&row, build_origin(&row, p, &p->weights), rows.index, p->rows.stride);
    CountedLoop across = begin_rolled_loop(&row, p->columns.count);
    Builder *body = &across.body;
    Value *column = build_load(body, build2(body, OP_ADDRESS, columns, across.index));
    Value *term = build2(body, p->scale_check ? OP_MULZ : OP_MUL, column, scale);
    add_at(body, move_origin(body, first, across.index, p->columns.stride), term);
    counted_loop_end(&across);
    counted_loop_end(&rows);
}

static Value *build_tile_quad(Builder *b, const Multiplier *m, Value *start, Value *quad) {
    return build2(b, OP_ADDRESS, m->tile, build2(b, OP_ADD, start, quad));
}

// Member `lane * quads + quad` of a side goes to that lane of that quad, so that threads with neighbouring quads end up
// with neighbouring weights.
static void write_vectors(Builder *b, const Multiplier *m, const Product *p, Value *start, Value *takes_part) {
    Arms arms = build_arms(b, takes_part);
    Type *type = type_vector(T_F32, QUAD);
    for (uint32_t quad = 0; quad < p->rows.quads + p->columns.quads; quad++) {
        const Side *side = quad < p->rows.quads ? &p->rows : &p->columns;
        Value *lanes[QUAD];
        for (uint32_t lane = 0; lane < QUAD; lane++) {
            uint32_t member = lane * side->quads + quad - side->first_quad;
            if (member >= side->count)
                lanes[lane] = constant_zero(T_F32);
            else if (side == &p->rows)
                lanes[lane] = build_load(&arms.then, build_address(&arms.then, p->scales, member));
            else
                lanes[lane] = p->column_values[member];
        }
        Value *place = build_tile_quad(&arms.then, m, start, constant_u32(quad));
        build_store(&arms.then, place, build_construct(&arms.then, type, lanes));
    }
    CountedLoop quads = begin_rolled_loop(&arms.otherwise, p->rows.quads + p->columns.quads);
    build_store(&quads.body, build_tile_quad(&quads.body, m, start, quads.index), constant_zero(type));
    counted_loop_end(&quads);
}

// What one thread sums: a quad of the inner side times some of the outer, and a quad of the scales alone. A small
// product is summed in several parts, each over some of the threads of a slice.
typedef struct {
    uint32_t block_count, bands, parts;
    Value *inner_quad, *first_outer_quad, *part, *has_work;
    Value *sums[MAX_BLOCKS][QUAD][QUAD], *bias_sums; // variables
} Share;

static Value *build_zeroed(Builder *b, Type *type) {
    Value *variable = build_var(b, type, NULL);
    build_store(b, variable, constant_zero(type));
    return variable;
}

static Share plan_share(Builder *b, const Multiplier *m, const Product *p, Value *thread) {
    Value *across = constant_u32(inner_side(p)->quads);
    Share share = {.block_count = blocks_per_thread(m, p), .inner_quad = build2(b, OP_REM, thread, across)};
    share.bands = divide_up(outer_side(p)->quads, share.block_count);
    uint32_t workers = inner_side(p)->quads * share.bands;
    share.parts = slice_of(m, p) / STEPS_AT_ONCE;
    while (share.parts * workers > m->threads)
        share.parts /= 2;
    share.first_outer_quad = build2(b, OP_REM, build2(b, OP_DIV, thread, across), constant_u32(share.bands));
    share.part = share.parts > 1 ? build2(b, OP_DIV, thread, constant_u32(workers)) : constant_u32(0);
    share.part = build2(b, OP_MIN, share.part, constant_u32(share.parts - 1));
    bool all_work = share.parts * workers == m->threads;
    share.has_work = all_work ? constant_bool(true) : build2(b, OP_LT, thread, constant_u32(share.parts * workers));
    for (uint32_t i = 0; i < share.block_count * QUAD * QUAD; i++)
        share.sums[i / QUAD / QUAD][i / QUAD % QUAD][i % QUAD] = build_zeroed(b, T_F32);
    share.bias_sums = build_zeroed(b, type_vector(T_F32, QUAD));
    return share;
}

static Value *build_outer_quad(Builder *b, const Share *share, uint32_t block) {
    return build2(b, OP_ADD, share->first_outer_quad, constant_u32(block * share->bands));
}

static Value *load_quad(Builder *b, const Multiplier *m, const Side *side, Value *start, Value *quad) {
    return build_load(b, build_tile_quad(b, m, build2(b, OP_ADD, start, constant_u32(side->first_quad)), quad));
}

static void multiply_step(Builder *b, const Multiplier *m, const Product *p, const Share *share, Value *start) {
    Value *inner = load_quad(b, m, inner_side(p), start, share->inner_quad);
    for (uint32_t block = 0; block < share->block_count; block++) {
        Value *quad = build2(b, OP_MIN, build_outer_quad(b, share, block), constant_u32(outer_side(p)->quads - 1));
        Value *outer = load_quad(b, m, outer_side(p), start, quad);
        for (uint32_t i = 0; i < QUAD * QUAD; i++) {
            Value *sum = share->sums[block][i / QUAD][i % QUAD];
            Value *x = build_extract(b, outer, i / QUAD), *y = build_extract(b, inner, i % QUAD);
            build_store(b, sum, build3(b, OP_FMA, x, y, build_load(b, sum)));
        }
    }
}

// The threads that share the sum of one quad of scales.
static uint32_t bias_parts(const Multiplier *m, const Product *p) {
    return MAX_BIAS_PARTS * p->rows.quads <= m->threads ? MAX_BIAS_PARTS : 1;
}

static void multiply_slice(Builder *b, const Multiplier *m, const Product *p, const Share *share, Value *thread) {
    Builder works = build_arms(b, share->has_work).then;
    uint32_t rounds = slice_of(m, p) / STEPS_AT_ONCE / share->parts;
    CountedLoop steps = begin_rolled_loop(&works, rounds);
    Builder *body = &steps.body;
    Value *round = build2(body, OP_ADD, build2(body, OP_MUL, share->part, constant_u32(rounds)), steps.index);
    Value *first = build2(body, OP_MUL, round, constant_u32(STEPS_AT_ONCE * quads_per_thread(p)));
    for (uint32_t i = 0; i < STEPS_AT_ONCE; i++)
        multiply_step(body, m, p, share, build2(body, OP_ADD, first, constant_u32(i * quads_per_thread(p))));
    counted_loop_end(&steps);
    if (!p->bias_sum)
        return;
    Value *quads = constant_u32(p->rows.quads), *part = build2(b, OP_DIV, thread, quads);
    Builder has_biases = build_arms(b, build2(b, OP_LT, part, constant_u32(bias_parts(m, p)))).then;
    steps = counted_loop_begin(&has_biases, constant_u32(slice_of(m, p) / bias_parts(m, p)));
    Value *step = build2(body, OP_ADD, build2(body, OP_MUL, steps.index, constant_u32(bias_parts(m, p))), part);
    Value *start = build2(body, OP_MUL, step, constant_u32(quads_per_thread(p)));
    Value *scales = load_quad(body, m, &p->rows, start, build2(body, OP_REM, thread, quads));
    build_store(body, share->bias_sums, build2(body, OP_ADD, build_load(body, share->bias_sums), scales));
    counted_loop_end(&steps);
}

// The member of a side in one lane of a quad; `*exists` is left true only if there is one.
static Value *build_member(Builder *b, const Side *side, Value *quad, uint32_t lane, Value **exists) {
    Value *member = build2(b, OP_ADD, quad, constant_u32(lane * side->quads));
    if ((lane + 1) * side->quads > side->count)
        *exists = build2(b, OP_AND, *exists, build2(b, OP_LT, member, constant_u32(side->count)));
    return member;
}

static void add_share(Builder *b, const Product *p, const Share *share, Value *thread) {
    const Side *inner = inner_side(p), *outer = outer_side(p);
    Value *zero = constant_zero(T_F32);
    Origin weights = build_origin(b, p, &p->weights);
    for (uint32_t i = 0; i < share->block_count * QUAD * QUAD; i++) {
        uint32_t block = i / QUAD / QUAD, outer_lane = i / QUAD % QUAD, inner_lane = i % QUAD;
        Value *quad = build_outer_quad(b, share, block), *exists = constant_bool(true);
        if ((block + 1) * share->bands > outer->quads)
            exists = build2(b, OP_LT, quad, constant_u32(outer->quads));
        Origin at = move_origin(b, weights, build_member(b, outer, quad, outer_lane, &exists), outer->stride);
        at = move_origin(b, at, build_member(b, inner, share->inner_quad, inner_lane, &exists), inner->stride);
        add_at(b, at, build3(b, OP_SELECT, exists, build_load(b, share->sums[block][outer_lane][inner_lane]), zero));
    }
    for (uint32_t lane = 0; lane < QUAD && p->bias_sum; lane++) {
        Value *quad = build2(b, OP_REM, thread, constant_u32(p->rows.quads));
        Value *row = build2(b, OP_ADD, quad, constant_u32(lane * p->rows.quads));
        Origin at = move_origin(b, build_origin(b, p, &p->biases), row, p->biases.row_stride);
        add_at(b, at, build_extract(b, build_load(b, share->bias_sums), lane));
    }
}

static void build_product(const Multiplier *m, const Product *p, Value *before) {
    Builder b = {before->block, before, p->weights.term.loc, VALUE_ADJOINT};
    GroupPosition at = build_group_position(&b);
    Value *has_size = build2(&b, OP_EQ, at.count, constant_u32(m->threads));
    // A scale of zero for a skipped row would not hide a column that is not finite.
    Value *takes_part = build2(&b, OP_AND, has_size, build_are_finite(&b, p->column_values));
    if (p->scale_check)
        takes_part = build2(&b, OP_AND, takes_part, build1(&b, OP_NOT, build_is_nonzero(&b, p->scale_check)));
    Builder alone = build_arms(&b, build1(&b, OP_NOT, takes_part)).then;
    add_alone(&alone, p);

    b = build_arms(&b, has_size).then;
    Share share = plan_share(&b, m, p, at.thread);
    Value *slice = constant_u32(slice_of(m, p));
    Value *start = build2(&b, OP_MUL, build2(&b, OP_REM, at.thread, slice), constant_u32(quads_per_thread(p)));
    CountedLoop slices = begin_rolled_loop(&b, m->threads / slice_of(m, p));
    Builder *body = &slices.body;
    Builder writes = build_arms(body, build2(body, OP_EQ, build2(body, OP_DIV, at.thread, slice), slices.index)).then;
    write_vectors(&writes, m, p, start, takes_part);
    build_barrier(body);
    multiply_slice(body, m, p, &share, at.thread);
    build_barrier(body);
    counted_loop_end(&slices);
    add_share(&b, p, &share, at.thread);
}

static bool multiply_in_groups(Function *kernel, const SumModel *model) {
    if (!model->shared_bytes || !(kernel->flags & FUNCTION_ENTRY))
        return false;
    Multiplier m = find_all_products(kernel, model, model->has_waves);
    Value **apart = m.apart;
    FOR_EACH (loop, apart)
        meet_after(kernel, loop);
    if (apart)
        m = find_all_products(kernel, model, false);
    if (!m.products)
        return apart != NULL;

    uint32_t quads = 0;
    FOR_EACH (product, m.products)
        quads = MAX(quads, slice_of(&m, &product) * quads_per_thread(&product));
    m.tile = add_shared_quads(kernel->module, "factors", quads);
    FOR_EACH (product, m.products) {
        Value *following = product.last->next;
        keep_scales(&product);
        build_product(&m, &product, following);
    }
    arrfree(m.products);
    promote_variables(kernel);
    return true;
}

void pass_multiply_in_groups(Module *module, const PassOptions *options) {
    transform_sums(module, options, multiply_in_groups);
}
