// The last step of every way to add: the atomics themselves. Memory takes them a sector of 32 bytes at a time, so
// scalars that follow one another should go out in one instruction. That is a wide atomic where the target has one and
// the address is likely to be aligned. Elsewhere four lanes add one another's runs, a scalar each.
#include "passes/simt/sums/sums.h"

enum { QUAD = 4 };

static void build_merged(Builder *b, const Term *term, Value *address, Value *value) {
    Builder at = {b->block, b->before, term->loc, VALUE_MERGED | (term->flags & VALUE_ADJOINT)};
    build2(&at, OP_ACCUMULATE, address, value);
}

void add_term(Builder *b, const Term *term, Value *address, Value *value) {
    if (is_zero(value))
        return;
    Arms arms = build_arms(b, build_is_nonzero(b, value));
    build_merged(&arms.then, term, address, value);
}

// Whether a run would be aligned if its buffer is.
static bool starts_aligned(const Term *term, uint32_t width) {
    const Step *last = &term->steps[term->depth - 1];
    if (term->value->type != T_F32 || last->type->space == SPACE_SHARED || term->steps[0].op == OP_BYTE_ELEMENT)
        return false;
    if (term->depth == 2)
        return term->steps[0].type->element == type_vector(T_F32, width) && !last->form;
    for (uint32_t i = 0; last->form && i < MAX_SYMBOLS; i++)
        if (last->form->factors[i] % width)
            return false;
    return term->depth == 1 && last->op != OP_ADDRESS && last->constant % (int32_t)width == 0;
}

// How many of the terms, from the first, one atomic of a lane can add.
static uint32_t atomic_width(const Site *s, const Term *terms, uint32_t count) {
    uint32_t length = s->model->has_wide_atomics ? run_length(terms, MIN(count, QUAD)) : 1;
    for (uint32_t width = QUAD; width > 1; width /= 2)
        if (length >= width && starts_aligned(terms, width))
            return width;
    return 1;
}

void add_directly(Site *s, const Term *terms, uint32_t count, Value *adds) {
    Builder b = adds ? build_arms(&s->b, adds).then : s->b;
    for (uint32_t i = 0, width = 1; i < count; i += width) {
        width = atomic_width(s, terms + i, count - i);
        Value *address = build_term_address(&b, &terms[i], NULL, NULL), *lanes[QUAD];
        for (uint32_t lane = 0; lane < width; lane++)
            lanes[lane] = terms[i + lane].value;
        if (width == 1)
            add_term(&b, &terms[i], address, lanes[0]);
        else
            build_merged(&b, &terms[i], address, build_construct(&b, type_vector(T_F32, width), lanes));
    }
}

// The lanes of a quad trade their runs, so that each has one scalar of every run.
static void add_across_quad(Site *s, const Term *run, uint32_t length, Value *adds) {
    Builder *b = &s->b;
    uint32_t size = length == 2 ? 2 : QUAD;
    Value *values[QUAD], *zero = constant_zero(run->value->type);
    for (uint32_t i = 0; i < size; i++) {
        values[i] = i < length ? run[i].value : zero;
        if (adds)
            values[i] = build3(b, OP_SELECT, adds, values[i], zero);
    }
    build_transpose(s, values, size);
    Value *place = build2(b, OP_AND, build_lane(s), constant_u32(size - 1));
    Value *first_lane = build2(b, OP_SUB, build_lane(s), place);
    Key *keys = find_keys(s->uniformity, run, 1), *owners[QUAD];
    for (uint32_t i = 0; i < size; i++)
        owners[i] = read_keys(s, keys, build2(b, OP_ADD, first_lane, constant_u32(i)));
    for (uint32_t i = 0; i < size; i++) {
        add_term(b, run, build_term_address(b, run, owners[i], place), values[i]);
        arrfree(owners[i]);
    }
    arrfree(keys);
}

static Value *build_quads_are_whole(Site *s) {
    Builder *b = &s->b;
    if (s->model->wave_is_tile)
        return build_is_whole(s);
    Value *active = build1(b, OP_WAVE_SUM, constant_u32(1));
    Value *lanes = build_exact(b, OP_LANE_COUNT, T_U32, 0, NULL);
    return build2(b, OP_EQ, active, build2(b, OP_MAX, lanes, constant_u32(QUAD)));
}

// How many of the terms, from the first, are best added across a quad; 0 if the first is not.
static uint32_t shared_run_length(const Site *s, const Term *terms, uint32_t count) {
    uint32_t length = run_length(terms, MIN(count, QUAD));
    // A thread that reads its own sum back must be the one that adds it.
    for (uint32_t i = 0; i < length; i++)
        if (terms[i].flags & VALUE_ORDERED)
            return 0;
    if (length == 1 || terms->steps[0].type->space == SPACE_SHARED || atomic_width(s, terms, length) > 1)
        return 0;
    return is_same_in(s->uniformity, terms->root, SAME_IN_GROUP) ? length : 0;
}

void add_in_runs(Site *s, const Term *terms, uint32_t count, Value *adds) {
    Term *own = NULL, *shared = NULL;
    uint32_t *lengths = NULL;
    for (uint32_t i = 0, length = 0; i < count; i += length) {
        length = shared_run_length(s, terms + i, count - i);
        Term **list = length ? &shared : &own;
        if (length)
            arrput(lengths, length);
        else
            length = atomic_width(s, terms + i, count - i);
        for (uint32_t j = 0; j < length; j++)
            arrput(*list, terms[i + j]);
    }
    add_directly(s, own, LEN(own), adds);
    if (shared) {
        Arms arms = build_arms(&s->b, build_quads_are_whole(s));
        Site whole = site_at(s, arms.then), partial = site_at(s, arms.otherwise);
        const Term *run = shared;
        FOR_EACH (length, lengths) {
            add_across_quad(&whole, run, length, adds);
            run += length;
        }
        add_directly(&partial, shared, LEN(shared), adds);
    }
    arrfree(own);
    arrfree(shared);
    arrfree(lengths);
}
