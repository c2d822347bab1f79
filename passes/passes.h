// The transforms. Each takes and leaves a valid module; passes/passes.def lists them.
// The functions that take one Function are the steps that other passes use as housekeeping. They need core IR with
// no reverse sweep in it, leave no replacement pending, and keep what autodiff would compute.
#ifndef SD_PASSES_PASSES_H
#define SD_PASSES_PASSES_H

#include "ir/analysis/loops.h"
#include "ir/builder.h"
#include "passes/options.h"
#include "passes/rewrite_gate.h"

#define MODULE_PASS(function, ...) void function(Module *module);
#define FUNCTION_PASS(function_name, ...) void function_name(Function *function);
#define PASS_WITH_OPTIONS(function, ...) void function(Module *module, const PassOptions *options);
#include "passes/passes.def"
#undef MODULE_PASS
#undef FUNCTION_PASS
#undef PASS_WITH_OPTIONS

// `unroll` with its default options.
void pass_unroll(Module *module);
// promote_variables(), simplify_function() and optimize_memory(), in turn.
void tidy_function(Function *function);
// Replaces the calls that `wanted` picks by their bodies, and asks again about the calls in those.
void inline_calls(Function *function, bool (*wanted)(Value *call, void *data), void *data);
// Unrolls the loops that ask for it, and those worth it whose copies take at most `budget` instructions.
// Returns whether it changed anything.
bool unroll_loops(Function *function, uint32_t budget);
// Gives the first `count` iterations of a loop to a copy before it, which is returned. It runs a known number more.
Value *split_off_iterations(Value *loop, uint32_t count);
// Gives a loop `factor` copies of its body. Unless that divides an exact trip count, each lies in an `if` in the last.
void unroll_loop_by(Value *loop, uint32_t factor);
// Removes what only autodiff reads, as the pass `strip-derivatives` does, but leaves unused functions. Returns false,
// and does nothing, if a request remains.
bool strip_derivatives(Module *module);

#endif
