// Where a split kernel keeps aggregates. A leaf is a scalar, a pointer or a resource; a variable of the kernel becomes
// one array for each type of leaf in it, so that an index into the variable is arithmetic on an index into those.
#ifndef SD_PASSES_SIMT_SPLIT_MEMORY_H
#define SD_PASSES_SIMT_SPLIT_MEMORY_H

#include "ir/builder.h"

typedef struct ColumnCache ColumnCache;

// The leaves of one type, in order, from `offset` on in an array variable or a constant table.
typedef struct {
    Type *leaf;
    Value *array, *offset;
} Column;

// What stands for a pointer to a `type`, which is in one of three places.
typedef struct {
    Type *type;
    Column *columns;    // in the thread's own variables, or in tables
    Value *pointer;     // in memory that keeps its layout
    Value *value;       // in a parameter of the kernel, which is only read
    ColumnCache *cache; // with `columns`
} SplitPointer;

// A large value stays in memory, where any other is split into its leaves.
bool is_large(Type *type);

ColumnCache *column_cache_new(void);
SplitPointer new_split_variable(ColumnCache *cache, Builder *b, Type *type, const char *name);
SplitPointer split_table(ColumnCache *cache, Value *constant); // only to be read
SplitPointer split_member(Builder *b, SplitPointer at, Value *index);
Value *leaf_pointer(Builder *b, SplitPointer at);

// These two append to an stb_ds array.
void split_value(Builder *b, Value *value, Value ***leaves);
void load_leaves(Builder *b, SplitPointer at, Value ***leaves);
// These two move `next` past the leaves that they take.
Value *join_leaves(Builder *b, Type *type, Value ***next);
void store_leaves(Builder *b, SplitPointer at, Value ***next);

Value *load_whole(Builder *b, SplitPointer at);
void copy_leaves(Builder *b, SplitPointer to, SplitPointer from);
// Roughly the instructions that copy_leaves() takes for a large value; 0 for any other.
uint32_t copying_cost(Type *type);

#endif
