// What several back ends ask of a module.
#ifndef SD_EMIT_SUPPORT_H
#define SD_EMIT_SUPPORT_H

#include "ir/builder.h"
#include "ir/target/target.h"

// What the source calls a function or a struct.
const char *source_name(Attribute *attributes, const char *symbol);

// The globals that a function or anything that it calls refers to: an stb_ds hash map.
typedef struct {
    Global *key;
    bool value;
} GlobalSet;
GlobalSet *globals_used_by(Function *function);

// Whether the first operand is a pointer that the instruction reads or writes through.
static inline bool accesses_memory(const Value *inst) {
    return inst->op == OP_LOAD || inst->op == OP_STORE || op_info[inst->op].shape == SHAPE_ATOMIC;
}

// Laying out a struct takes time for each field, which is too much for each access.
typedef struct {
    uint64_t stride;
    uint64_t *offsets; // of a struct's fields
    uint32_t leaf_count;
} TypeLayout;

typedef struct {
    Layout layout;
    struct {
        Type *key;
        TypeLayout value;
    } * known;
} TypeLayouts;

TypeLayout type_layout(TypeLayouts *layouts, Type *type);

#endif
