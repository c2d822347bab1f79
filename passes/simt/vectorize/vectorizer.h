// Copies a lock-step kernel with its thread loops spread over the lanes of wide vectors.
//
// The copy of a varying value is a wide vector. That of any other is a scalar, which for a value that steps is that of
// lane 0. Code that only some lanes reach runs under a mask. It never runs with no lane active unless all of it heeds
// the mask, so its scalar parts need no care.
#ifndef SD_PASSES_SIMT_VECTORIZE_VECTORIZER_H
#define SD_PASSES_SIMT_VECTORIZE_VECTORIZER_H

#include "ir/wide.h"
#include "passes/simt/simt.h"

typedef struct {
    Uniformity uniformity;
    Cloner copies;
    Builder b;
    Value *mask; // true in all lanes if no branch or loop has narrowed it
    // By id:
    uint32_t *uses;
    Value **declared_under;   // the mask where a variable was declared
    bool *is_in_run;          // the access is made together with another
    struct Run **ending_runs; // the stores that this store is the last of
} Vectorizer;

static inline bool varies(const Vectorizer *v, const Value *value) {
    return variation_of(&v->uniformity, value).spread == VARIES;
}
static inline bool same_in_lanes(const Vectorizer *v, const Value *value) {
    return is_same_in(&v->uniformity, value, SAME_IN_WAVE);
}
static inline bool is_pointer_step(const Value *value) { return op_has(value->op, TRAIT_ADDRESSES); }
static inline Value *all_lanes(void) { return constant_int(type_wide(T_BOOL), 1); }

// ---- values.c ----

static inline Value *copy_of(const Vectorizer *v, Value *value) { return cloner_lookup(&v->copies, value); }
// The value in all lanes, whatever its copy is.
Value *wide_copy_of(Vectorizer *v, Value *value);
// The one of those two that the copy of `holder` can take.
Value *copy_for(Vectorizer *v, const Value *holder, Value *value);
Type *type_of_copy(const Vectorizer *v, const Value *value);
void set_copy(Vectorizer *v, Value *value, Value *copy);
Value *build_steps(Builder *b, Value *first, int32_t stride);
// `inside` in the lanes of `mask`, and `outside` in the rest.
Value *build_blend(Builder *b, Value *mask, Value *inside, Value *outside);
void vectorize_lanewise(Vectorizer *v, Value *inst);

// ---- runs.c ----

typedef struct Run {
    Value *accesses[MAX_RUN]; // NULL for a float that no load wants
    uint32_t length;
} Run;
// Takes a load or a store that varies. The run may be that access alone.
Run find_run(const Vectorizer *v, Value *first);

// ---- memory.c ----

void vectorize_variable(Vectorizer *v, Value *variable);
void vectorize_access(Vectorizer *v, Value *access); // a load, a store, a sum or an atomic
void vectorize_table_read(Vectorizer *v, Value *extract);

// ---- control.c ----

void vectorize_contents(Vectorizer *v, Block *region); // all but its terminator

// ---- limits.c ----

// Why the kernel has no vector form, or NULL.
const char *obstacle_to_vectors(const Vectorizer *v, Function *kernel);

#endif
