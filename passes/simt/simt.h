// How a processor runs a kernel's threads: three passes on a module that is legal for C.
//
//   split-kernels  inlines a kernel and splits its aggregates, so that each scalar can vary over threads in its own way
//   lockstep       makes one thread run a whole group, in a loop between each barrier or wave operation and the next
//   vectorize      runs the iterations of those loops in the lanes of wide vectors
//
// Each runs the ones before it where they have not run, and leaves alone a kernel that it has already seen. A kernel
// stays the entry point throughout. One form of it without wide vectors stays beside it, as `scalar_form_of`.
#ifndef SD_PASSES_SIMT_SIMT_H
#define SD_PASSES_SIMT_SIMT_H

#include "ir/analysis/uniformity.h"
#include "ir/target/target.h"
#include "passes/passes.h"

enum { WAVE_SIZE = 32 };

// ---- kernels.c ----

// Of a function and all that it calls.
typedef struct {
    bool cooperates;       // has barriers or wave operations, so its threads cannot run one after another
    bool needs_flattening; // it has calls or switches
    const char *obstacle;  // to vectors, among its instructions
    uint64_t inlined_size;
} KernelSummary;

// Why the threads that run an instruction must do so one after another, or NULL.
const char *why_in_order(const Value *inst);
// Legalises the module for C if need be. Gives a scratch table by function id.
KernelSummary *prepare_kernels(Module *module, const PassOptions *options);
// Those that no pass here has finished with.
static inline bool is_open_kernel(const Function *function) {
    return function->flags & FUNCTION_ENTRY && !has_attribute(function->attributes, ATTR_VECTORIZED) &&
           !has_attribute(function->attributes, ATTR_STAYS_SCALAR);
}
// A body with the kernel's parameters, and nothing else yet.
Block *new_kernel_body(Function *kernel);
// Moves the kernel's body to a new function, which is its scalar form.
void keep_scalar_form(Function *kernel, const char *suffix);

// ---- split_kernels.c ----

// Takes only the kernels that cooperate unless `all`. Returns whether that may have left functions unused.
bool split_kernels(Module *module, const KernelSummary *summaries, bool all);

// ---- lockstep.c and stages.c ----

void run_kernels_in_lockstep(Module *module, const PassOptions *options, bool all);

// A loop with the flag `threads`.
CountedLoop thread_loop_begin(Builder *b, Value *count);
// Gives a split kernel a body that runs `threads` threads. `thread` is the instruction that stands for the number of
// each in the present body, which has no other way to tell them apart.
void cut_into_stages(Function *kernel, Value *thread, uint32_t threads);

#endif
