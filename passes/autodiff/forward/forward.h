// The state of one forward transform. forward.c walks the function, and the rules are in passes/autodiff/rules.
#ifndef SD_PASSES_AUTODIFF_FORWARD_FORWARD_H
#define SD_PASSES_AUTODIFF_FORWARD_FORWARD_H

#include "passes/autodiff/autodiff.h"

typedef struct {
    Derivation *d;
    uint32_t size;
    // By id:
    bool *active;
    Infinities *infinities;
    Value **tangents; // NULL is zero. Of a pointer: the pointer into the shadow
} Forward;

static inline bool has_tangent(const Forward *f, const Value *value) {
    return value->id && value->id < f->size && f->active[value->id];
}

static inline Value *tangent_of(const Forward *f, const Value *value) {
    return has_tangent(f, value) ? f->tangents[value->id] : NULL;
}

static inline Value *tangent_or_zero(const Forward *f, Builder *b, Value *value) {
    Value *tangent = tangent_of(f, value);
    return tangent ? tangent : build_zero_differential(b, value->type);
}

#endif
