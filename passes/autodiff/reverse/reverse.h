// The state of one reverse sweep. reverse.c walks the primal, adjoints.c keeps the sums, calls.c does calls.
#ifndef SD_PASSES_AUTODIFF_REVERSE_REVERSE_H
#define SD_PASSES_AUTODIFF_REVERSE_REVERSE_H

#include "passes/autodiff/autodiff.h"

typedef struct {
    Value *primal, *adjoint;
} Entry;

typedef struct {
    Derivation *d;
    bool *active;
    // By id:
    Placement *placements;
    Infinities *infinities;
    Value **adjoints; // of a scalar: its value so far; of anything else: its shadow
    Value **anchors;  // of a terminator: where the mirror of its region declares shadows
    uint32_t *stamps;
    bool *is_touched;  // its shadow may no longer be zero on this path
    uint32_t *touched; // the ids for which that is so, in order
    Entry *trail;      // the earlier adjoints of the scalars that have changed, so that a branch can be undone
    Builder b;
    bool is_final;         // will not be differentiated again, so work may be skipped when an adjoint is zero
    bool seed_may_be_zero; // because of a path not taken, and no branch has tested it
} Reverse;

static inline bool is_active(const Reverse *r, const Value *value) {
    return is_local_value(value) && r->active[value->id];
}

// ---- adjoints.c ----

void set_adjoint(Reverse *r, Value *scalar, Value *adjoint);
// A part of a variable, or of an aggregate value, has its adjoint in the same part of that one's shadow.
bool shares_shadow(const Value *value);
Value *shadow_of(Reverse *r, Value *value);
// The first part of an adjoint need not be added to a zero, member by member, unless a loop gives it many times.
void add_to_shadow(Reverse *r, Value *value, Value *part);
void add_adjoint(Reverse *r, Value *value, Value *adjoint);
// The finished adjoint of a value, or NULL for zero.
Value *take_adjoint(Reverse *r, Value *value);
Value *adjoint_or_zero(Reverse *r, Value *adjoint, Type *primal);
// What was written through a pointer takes its adjoint, and what was there before has none.
Value *take_from_memory(Reverse *r, Value *pointer);
typedef void ArmBody(Reverse *r, Value *inst, uint32_t arm, Value **seeds);
// Fills the arms of a new branch, whose results are the adjoints that any of them changes.
void fill_adjoint_branch(Reverse *r, Value *branch, ArmBody *fill, Value *inst, Value **seeds);

// ---- calls.c ----

void reverse_call(Reverse *r, Value *call);

#endif
