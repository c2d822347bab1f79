// Where a flat kernel keeps aggregates. A leaf is a scalar, a pointer or a resource; a variable of the kernel becomes
// one array for each type of leaf in it, so that an index into the variable is arithmetic on an index into those.
#ifndef SD_EMIT_CPU_PLACES_H
#define SD_EMIT_CPU_PLACES_H

#include "ir/builder.h"

typedef struct PlaceCache PlaceCache;

// The leaves of one type, in order, from `offset` on in an array variable or a constant table.
typedef struct {
    Type *leaf;
    Value *array, *offset;
} Column;

// Somewhere that a value lies: the thread's own variables, or what `pointer` addresses.
typedef struct {
    Type *type;
    Column *columns;
    Value *pointer;
    PlaceCache *cache; // with `columns`
} Place;

// A large value stays in a place, where any other is split into its leaves.
bool is_large(Type *type);

PlaceCache *place_cache_new(void);
Place new_place(PlaceCache *cache, Builder *b, Type *type, const char *name);
Place table_place(PlaceCache *cache, Value *constant); // only to be read
Place place_member(Builder *b, Place place, Value *index);
Value *leaf_pointer(Builder *b, Place place);

// These two append to an stb_ds array.
void split_value(Builder *b, Value *value, Value ***leaves);
void load_leaves(Builder *b, Place place, Value ***leaves);
// These two move `next` past the leaves that they take.
Value *join_leaves(Builder *b, Type *type, Value ***next);
void store_leaves(Builder *b, Place place, Value ***next);

Value *load_whole(Builder *b, Place place);
void copy_place(Builder *b, Place to, Place from);
// Roughly the instructions that copy_place() takes for a large value; 0 for any other.
uint32_t copying_cost(Type *type);

#endif
