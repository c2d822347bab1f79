// Prints a group function with its thread loops spread over vector lanes, in the terms of ../lanes.inc.
//
// A varying value is a vector. Any other is a scalar, which for a stepping value is that of lane 0. Code that only
// some lanes reach runs under a mask, and never with no lane active, so its scalar parts need no care.
#ifndef SD_EMIT_CPU_SIMD_SIMD_H
#define SD_EMIT_CPU_SIMD_SIMD_H

#include "emit/cpu/cpu.h"

typedef struct {
    Emitter *e;
    const GroupCode *code;
    const Variations *variations;
    TypeLayouts layouts;
    const char *mask; // NULL for all lanes
    // By id:
    const char **texts; // a pointer's has 0 for each index that is not uniform
    uint32_t *uses;
    const char **declared_under; // the mask where a variable was declared
    bool *is_thread_loop;
} Writer;

static inline bool varies(Writer *w, Value *value) { return lane_variation(w->variations, value).varying; }
static inline bool same_in_lanes(Writer *w, Value *value) { return is_uniform(w->variations, value); }
static inline const char *active_mask(Writer *w) { return w->mask ? w->mask : "SD_ALL"; }
static inline bool takes_a_word(Type *scalar) { return scalar == T_BOOL || kind_bits(scalar->kind) == 32; }

// ---- values.c ----

const char *helper_suffix(Type *type); // as in `sd_splat_f32`
const char *lanes_type(Type *type);    // such as `sd_f32s`
const char *scalar_form(Writer *w, Value *value);
const char *vector_form(Writer *w, Value *value);
const char *form_for(Writer *w, Value *holder, Value *value); // the one of those two that `holder` has
// `inside` in the lanes of `mask`, which is NULL for all, and `outside` in the rest.
const char *blend_text(Type *type, const char *mask, const char *inside, const char *outside);

// These two declare a variable and give its name. The second's is of the same form as `like`, and zero by default.
const char *new_vector(Writer *w, Type *type, const char *wanted, const char *initial);
const char *new_variable_like(Writer *w, Value *like, const char *initial);
void define_value(Writer *w, Value *value, const char *initial);

// For what has no vector instruction: a loop over the active lanes, whose counter `lane` the operands use.
const char *lane_of(Writer *w, Value *value);
void write_by_lane(Writer *w, Value *inst, const char *const *operands);

// ---- arithmetic.c ----

void write_vector_arithmetic(Writer *w, Value *inst);

// ---- memory.c ----

void write_vector_variable(Writer *w, Value *inst);
const char *pointer_step_text(Writer *w, Value *step);
void check_buffer_size(Writer *w, Value *buffer);
void write_vector_load(Writer *w, Value *inst);
void write_vector_store(Writer *w, Value *inst);
void write_vector_atomic(Writer *w, Value *inst);

#endif
