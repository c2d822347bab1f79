// Which parameter or global a handle or a pointer leads into, and which of those may be the same memory.
#ifndef SD_IR_ANALYSIS_ORIGINS_H
#define SD_IR_ANALYSIS_ORIGINS_H

#include "ir/ir.h"

typedef struct {
    Value *parameter; // a global's address or a parameter of the entry point; NULL if it is not known
    const char *path; // its name, with ".field" for each step into a struct that holds resources
    Attribute *attributes;
} Origin;

// Whether a type is or has a buffer, a texture, a sampler or a pointer.
bool holds_resources(const Type *type);
// `function` holds the value. A choice between two resources has no one origin.
Origin origin_of(Function *function, Value *value);

// A load, a store, an atomic or an op on a texture; or anything else that touches memory outside the function.
typedef struct {
    Value *inst;
    Origin origin;
    uint32_t spaces; // a bit for each Space that it may touch. Textures and device pointers count as buffers
    uint32_t field;  // in a buffer of structs: one more than the only field that it touches; else 0
} Access;

Access describe_access(Function *function, Value *inst);
// The instructions with one of these effects in `inst`, which has no regions, or in what it calls: an stb_ds array.
Access *find_accesses_outside(Function *function, Value *inst, Effects effects);

typedef enum {
    OVERLAP_NEVER,
    OVERLAP_IF_BOUND_SO, // only if the host binds the same memory to two parameters
    OVERLAP_POSSIBLE,
} Overlap;
Overlap overlap_of(const Access *a, const Access *b);

#endif
