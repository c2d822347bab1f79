// What the checkpoint planner and the tape pass must agree on: which primal values can be worked out again in the
// reverse sweep, and from what.
#ifndef SD_PASSES_AUTODIFF_PLAN_RETRACE_H
#define SD_PASSES_AUTODIFF_PLAN_RETRACE_H

#include "ir/analysis/origins.h"
#include "passes/autodiff/autodiff.h"

// Where a numbered function writes memory.
typedef struct {
    uint32_t size;   // of a table by id
    Value ***writes; // by the id of a variable or a pointer parameter: the instructions that write it, in order
    Function *function;
    Access *primal_writes, *sweep_writes; // outside the function: one of them for each origin
    bool assumes_no_overlap;              // of parameters, unless the host has said that they do
    uint32_t *marks;
} Memory;

Memory find_memory(Function *function);
void free_memory(Memory *memory);
Value *enclosing_loop(Value *value); // NULL outside all loops
// Whether a variable still holds, in the reverse sweep, what it held whenever `inst` ran.
bool outlasts(const Memory *memory, Value *root, Value *inst);
// Whether running an instruction without regions again, in the reverse sweep, gives the same value and does no harm.
bool can_recompute(Memory *memory, Value *inst);

// Whether the least change in a float can change its result by a step. At a kink, either side's slope is right.
bool is_decision(const Value *inst);
// Visits the floats that a value is made from, and the writes of the variables that it reads. Integers and truths come
// from decisions of their own.
void visit_float_inputs(const Memory *memory, Value *value, void (*visit)(void *data, Value *input), void *data);

// The part of a loop that running it again needs, without its effects on the world.
typedef struct {
    uint32_t stamp;    // in Memory.marks, of its instructions, parameters and results; valid until the next slice
    Value **inputs;    // the values from before the loop that it uses
    Value **variables; // those from before the loop that it reads and that have changed since: it needs copies
    Value **members;
    Value *obstacle; // an instruction that it needs and that cannot run again, or NULL
} Slice;

typedef enum {
    SLICE_FOR_TAPES,  // to the loop's own end, writing its tapes
    SLICE_FOR_REFILL, // for a given range of iterations, writing its tapes
    SLICE_FOR_RESULTS,
} SliceGoal;

// A slice that goes to the loop's end also gives `result`, which may be NULL, and those that the plan works out again.
Slice slice_loop(Memory *memory, Value *loop, SliceGoal goal, Value *result);
static inline bool in_slice(const Memory *memory, const Slice *slice, const Value *value) {
    return value->id && memory->marks[value->id] == slice->stamp;
}
void free_slice(Slice *slice);
// The load, just before a loop, of a variable that the loop needs a copy of; NULL if the planner has made none.
Value *find_snapshot(Value *loop, Value *variable);
uint64_t bytes_of(Type *type);

#endif
