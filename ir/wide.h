// Wide vectors, which hold a value for each of the threads that a processor runs at once: what their ops share.
#ifndef SD_IR_WIDE_H
#define SD_IR_WIDE_H

#include "ir/ir.h"

static inline bool is_wide(const Value *value) { return value->type->kind == TYPE_WIDE; }
// Whether a type is wide, or leads to a wide one through arrays, pointers or buffers.
bool type_involves_wide(const Type *type);

// ---- `gather root, mask, path...` and `scatter root, mask, value, path...` ----

enum { ACCESS_ROOT, ACCESS_MASK, ACCESS_VALUE };
static inline uint32_t path_start(const Value *access) {
    return access->op == OP_GATHER ? ACCESS_VALUE : ACCESS_VALUE + 1;
}
// What is read or written: a wide vector, or a run, which is an array of `f32xN` for floats that lie side by side.
static inline Type *accessed_type(const Value *access) {
    return access->op == OP_GATHER ? access->type : access->operands[ACCESS_VALUE]->type;
}

enum { MAX_RUN = 4 };
static inline bool type_is_run(const Type *type) {
    return type->kind == TYPE_ARRAY && type->count > 1 && type->count <= MAX_RUN && type->element->kind == TYPE_WIDE &&
           type->element->element->kind == TYPE_F32;
}
static inline uint32_t accessed_count(const Value *access) {
    return type_is_run(accessed_type(access)) ? accessed_type(access)->count : 1;
}
static inline Type *accessed_scalar(const Value *access) {
    return type_is_run(accessed_type(access)) ? T_F32 : accessed_type(access)->element;
}

// What one index of a path does in each lane.
typedef struct {
    Op op; // `element`, `byte_element`, `offset`, `address`, or `extract` from a constant array
    Value *index;
    Type *from, *to; // what is pointed at before and after; `to` is NULL if the index does not fit
} PathStep;
// The first step of a path is the one that its root's type allows; the others are `address`.
Op first_step_from(const Type *root);
// The step for an operand of the access. `from` is the `to` of the step before, and NULL for the first.
PathStep path_step(const Value *access, uint32_t operand, Type *from);

// What is wrong with how an instruction of `function` uses wide vectors, or NULL. For the verifier.
const char *wide_fault(Function *function, Value *inst);

#endif
