// The transforms. Each takes and leaves a valid module; passes/registry.c names them for the tools.
// The functions that take one Function are the steps that other passes use as housekeeping. They need core IR with
// no reverse sweep in it, leave no replacement pending, and keep what autodiff would compute.
#ifndef SD_PASSES_PASSES_H
#define SD_PASSES_PASSES_H

#include "ir/analysis/loops.h"
#include "ir/builder.h"

// High IR to core IR: removes early exits, then promotes variables.
void pass_lower(Module *module);
void pass_inline(Module *module);
void pass_unroll(Module *module);
// Turns `accumulate` into sums that targets have.
void pass_accumulate(Module *module);
// The default clean-up.
void pass_optimize(Module *module);

// Turns variables into SSA values, but for arrays that are indexed at run time and what a call is pointed at.
void promote_variables(Function *function);
// Folding, value numbering, branch flattening, hoisting and dead code, to a near fixed point.
void simplify_function(Function *function);
// Its parts: folding and value numbering alone, and with one rewrite.
void fold_values(Function *function);
void flatten_branches(Function *function);
void hoist_from_loops(Function *function);
void remove_dead_code(Function *function);
// Moves what only one arm of an `if` uses into that arm.
void sink_instructions(Function *function);
// Reads array elements from the variable that an array value was loaded from, and removes copies and dead stores.
void optimize_memory(Function *function);
// promote_variables(), simplify_function() and optimize_memory(), in turn.
void tidy_function(Function *function);
// Splits arithmetic on vectors into scalars, and likewise the small aggregates that `if`, `loop` and `select` pass.
void scalarize_function(Function *function);
// Replaces the calls that `wanted` picks by their bodies, and asks again about the calls in those.
void inline_calls(Function *function, bool (*wanted)(Value *call, void *data), void *data);
// Unrolls the loops that ask for it, and those worth it whose copies take at most `budget` instructions.
// Returns whether it changed anything.
bool unroll_loops(Function *function, uint32_t budget);
// Gives a loop `factor` copies of its body; `factor` divides its exact trip count.
void unroll_loop_by(Value *loop, uint32_t factor);

// ---- Autodiff (passes/autodiff) ----

void pass_forward(Module *module);
void pass_reverse(Module *module);
void pass_checkpoint(Module *module);
void pass_tape(Module *module);
// If no request remains, removes what only autodiff reads: rules, substitutes, `detach`, `dzero` and `dadd`.
void pass_strip_derivatives(Module *module);
// The same, for a pass that removes unused functions itself. Returns false if a request remains.
bool strip_derivatives(Module *module);

#endif
