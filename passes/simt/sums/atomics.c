// The last step of every way to add: the atomics themselves. They take about as long for four floats as for one, so a
// run goes out as one wide atomic where the target has that and the address is likely to be aligned.
#include "passes/simt/sums/sums.h"

enum { TRIPLE = 3 };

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

// Whether the term is a float of a buffer of floats, or of vectors of this width.
static bool may_be_wide(const Term *term, uint32_t width) {
    const Step *last = &term->steps[term->depth - 1];
    if (term->value->type != T_F32 || last->type->space == SPACE_SHARED || term->steps[0].op == OP_BYTE_ELEMENT)
        return false;
    if (term->depth == 2)
        return term->steps[0].type->element == type_vector(T_F32, width) && !last->form;
    return term->depth == 1 && last->op != OP_ADDRESS;
}

// Whether a run would be aligned if its buffer is.
static bool starts_aligned(const Term *term, uint32_t width) {
    const Step *last = &term->steps[term->depth - 1];
    for (uint32_t i = 0; last->form && i < MAX_SYMBOLS; i++)
        if (last->form->factors[i] % width)
            return false;
    return last->constant % (int32_t)width == 0;
}

// How many of the terms, from the first, one atomic of a lane can add.
static uint32_t atomic_width(const Site *s, const Term *terms, uint32_t count) {
    uint32_t length = s->model->has_wide_atomics ? run_length(terms, MIN(count, QUAD)) : 1;
    for (uint32_t width = QUAD; width > 1; width /= 2)
        if (length >= width && may_be_wide(terms, width) && starts_aligned(terms, width))
            return width;
    // Three floats hold an aligned pair wherever they start.
    return length >= TRIPLE && may_be_wide(terms, TRIPLE) ? TRIPLE : 1;
}

bool fills_wide_atomics(const Site *s, const Term *terms, uint32_t count) {
    for (uint32_t i = 0; i < count; i += QUAD)
        if (atomic_width(s, terms + i, count - i) != QUAD)
            return false;
    return true;
}

void add_directly(Site *s, const Term *terms, uint32_t count, Value *adds) {
    Builder b = adds ? build_arms(&s->b, adds).then : s->b;
    for (uint32_t i = 0, width = 1; i < count; i += width) {
        width = atomic_width(s, terms + i, count - i);
        Value *address = build_term_address(&b, &terms[i]), *lanes[QUAD];
        for (uint32_t lane = 0; lane < width; lane++)
            lanes[lane] = terms[i + lane].value;
        if (width == 1)
            add_term(&b, &terms[i], address, lanes[0]);
        else
            build_merged(&b, &terms[i], address, build_construct(&b, type_vector(T_F32, width), lanes));
    }
}
