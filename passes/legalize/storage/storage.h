// Storage types: stand-ins that a target's compiler lays out where the host expects the real type to lie.
#ifndef SD_PASSES_LEGALIZE_STORAGE_STORAGE_H
#define SD_PASSES_LEGALIZE_STORAGE_STORAGE_H

#include "passes/legalize/steps.h"

// How some memory holds its values. It has no padding, so that it can be a key.
typedef struct {
    uint8_t wanted, native; // LayoutRules: the host's, and the target compiler's
    bool column_major;
    bool as_bits;   // floats are unsigned integers, for atomics that the target has only on those
    bool atomic;    // every 32-bit scalar is declared atomic
    bool scalars;   // vectors are arrays, whose alignment is always low enough
    bool is_boxed;  // the value is an element of an array or a buffer, so it is padded to its stride
    bool in_struct; // and it must be a struct
} Memory;

typedef struct Stored Stored;
struct Stored {
    Type *logical;
    Type *type;       // NULL if nothing of it is stored
    Stored **members; // a struct's fields; otherwise one: the element, the lane, or a matrix's row or column
    uint32_t *fields; // for each field of the logical struct, that of `type`
    Stored *boxed;    // if `type` is a struct round the value, what its first field holds
    Memory contents;  // of a buffer that lies in an argument buffer
    bool transposed;  // a matrix that is stored by columns
    bool fits;        // false if the native rules cannot reach the wanted offsets
};

typedef struct {
    Type *type;
    Memory memory;
} StoredKey;

typedef struct {
    Legalizer *l;
    Loc loc; // of the parameter or the access whose type is being stored
    struct {
        StoredKey key;
        Stored *value;
    } * known;
} StorageTypes;

// `attributes` are those of the global, and may be NULL.
Memory memory_under(const Legalizer *l, LayoutRules wanted, Attribute *attributes);
Memory buffer_memory(const Legalizer *l, Type *buffer, Attribute *attributes); // of its elements

Stored *storage_type(StorageTypes *types, Type *type, Memory memory);
// A buffer, or an array of them, over the storage type of its elements.
Type *stored_buffer(StorageTypes *types, Type *type, Memory memory);

#endif
