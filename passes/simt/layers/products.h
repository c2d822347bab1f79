// The gradients of dense layers that are to become matrix products over the group.
#ifndef SD_PASSES_SIMT_LAYERS_PRODUCTS_H
#define SD_PASSES_SIMT_LAYERS_PRODUCTS_H

#include "passes/simt/layers/layers.h"

#include <stdlib.h>

enum {
    MAX_BLOCKS = 8, // of 4 x 4 weights, for one thread: each takes 16 registers
    MAX_SLICE = 64, // threads: more would save few barriers, and their shared memory would keep other groups out
};

// Weights lie in a buffer of floats, or of vectors of two or four.
static inline uint32_t floats_in_element(const Term *term) { return type_lane_count(term->steps->type->element); }
static inline int64_t float_offset(const Term *term) {
    return (int64_t)term->steps[0].constant * floats_in_element(term) + (term->depth > 1 ? term->steps[1].constant : 0);
}

// An index that grows by `row_stride` floats in each iteration of a loop.
typedef struct {
    Term term;
    int32_t row_stride;
} Place;

// One of the two factors: a vector in each thread.
typedef struct {
    uint32_t count;
    int32_t stride; // of the index, from one member to the next
    uint32_t first_quad, quads;
} Side;

typedef struct {
    Value *loop, *last; // the product follows `last`: the loop, or the outermost branch around it that parts the group
    Row row;
    Place weights, biases;
    Value *bias_sum; // the `accumulate` of the scale alone, or NULL
    Side rows, columns;
    // While it is built:
    Value *scales, **column_values;
    Value *scale_check; // if a column of zero hides its scale: zero unless a scale is not finite
} Product;

typedef struct {
    Function *kernel;
    const SumModel *model;
    Uniformity uniformity;
    FormTable forms;
    uint32_t threads, room;
    bool may_arrange; // that the group meets after a loop
    Product *products;
    Value **apart; // the loops of those after which it does not yet meet
    Value *tile;   // shared quads
} Multiplier;

// ---- How a product is shared out ----

static inline const Side *inner_side(const Product *p) {
    return llabs(p->rows.stride) < llabs(p->columns.stride) && p->rows.stride ? &p->rows : &p->columns;
}
static inline const Side *outer_side(const Product *p) { return inner_side(p) == &p->rows ? &p->columns : &p->rows; }
// An odd number, so that threads that write side by side meet different banks.
static inline uint32_t quads_per_thread(const Product *p) { return (p->rows.quads + p->columns.quads) | 1; }

static inline uint32_t blocks_per_thread(const Multiplier *m, const Product *p) {
    uint32_t bands = m->threads / inner_side(p)->quads;
    return bands ? divide_up(outer_side(p)->quads, bands) : UINT32_MAX;
}

// The most threads, a power of two, whose vectors fit in shared memory together.
static inline uint32_t slice_of(const Multiplier *m, const Product *p) {
    uint32_t slice = MIN(m->threads & -m->threads, MAX_SLICE);
    while (slice && slice * quads_per_thread(p) * QUAD_BYTES > m->room)
        slice /= 2;
    return slice;
}

// ---- products.c ----

// With `may_arrange`, the products are those that there would be if the group met after each loop of `apart`.
Multiplier find_all_products(Function *kernel, const SumModel *model, bool may_arrange);
// The region of `last` that holds the loop.
Block *region_around(const Product *p);
// Whether the product is skipped only where its scale is zero.
bool skips_only_zeros(const Product *p);

#endif
