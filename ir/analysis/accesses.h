// Where a function reads and writes its local memory. Positions are the ids of function_number().
#ifndef SD_IR_ANALYSIS_ACCESSES_H
#define SD_IR_ANALYSIS_ACCESSES_H

#include "ir/analysis/loops.h"

// For a variable or a pointer parameter; all lists are in program order.
typedef struct {
    Value *root;
    Value **all, **reads, **writes;
    uint32_t first_use; // by an access or an `address`
    bool escapes;       // something other than `load` and `store` is given a pointer into it
} Accesses;

typedef struct {
    uint32_t size;   // of a table by id
    uint32_t *index; // by the id of a pointer: where its root is in `roots`, or 0
    Accesses *roots; // the first is empty
} AccessTable;

// Numbers the function. Returns false, and leaves nothing to free, if it has no local memory and no array values.
bool find_accesses(Function *function, AccessTable *table);
void free_accesses(AccessTable *table);
// NULL unless it is a local pointer that was there when the table was made.
static inline Accesses *accesses_of(const AccessTable *table, const Value *pointer) {
    return table->index[pointer->id] ? &table->roots[table->index[pointer->id]] : NULL;
}
// The nearest of a list on either side of a position, or NULL.
Value *first_after(Value **list, uint32_t position);
Value *last_before(Value **list, uint32_t position);
// The last position that may run between `from` and a later instruction that it dominates.
uint32_t reach(Value *from, Value *to);
// Whether what `pointer` addresses is the same at `to` as just after `from`, which dominates it.
bool is_unchanged(const AccessTable *table, Value *pointer, Value *from, Value *to);
// Whether `pointer` addresses another element in each iteration of `loop`, and the accesses of `list` within the loop
// all go through it.
bool is_private_to_iteration(Value *pointer, Value *loop, Value **list);
static inline bool is_immutable(const Value *pointer) {
    return pointer->type->space == SPACE_UNIFORM || pointer->type->space == SPACE_READONLY;
}

// The steps of optimize_memory(). Each returns whether it changed anything.
bool forward_memory(Function *function, const AccessTable *table);
bool merge_copies(Function *function, const AccessTable *table);
bool remove_dead_stores(const AccessTable *table);

#endif
