// Where derivatives go: data flow through values, calls and all memory, on high or core IR.
//
// One analysis serves two questions. For `fwd_diff` and `bwd_diff`, it finds the derivatives that Slang's rules drop on
// their way to an output. For the gradient of a kernel, where memory keeps derivatives too, it finds which memory does.
#ifndef SD_IR_FLOW_FLOW_H
#define SD_IR_FLOW_FLOW_H

#include "ir/ir.h"

// Reports an error for each request that would lose a derivative, and a warning if a reverse one has none to give.
// Those of `declared`, an stb_ds array, that no request reaches are held only to what Slang forbids in their own
// bodies.
void check_for_lost_derivatives(Module *module, Function **declared);

// Both lists are stb_ds arrays.
typedef struct {
    // The memory that the kernel writes derivatives to. A path is a name, with ".field" for each step into a struct.
    const char **varied_memory;
    Value **varied_samples; // the samples that have one
} KernelFlow;

// Fails if the kernel would lose a derivative by one of the paths in `wrt`. With `rules_scatter`, a rule that uses
// memory answers for the derivatives of what its function reads, though it cannot reach their shadows.
KernelFlow find_kernel_flow(Function *kernel, Mode mode, const char **wrt, bool rules_scatter);
// Whether `path` is `whole` or a part of it.
bool path_is_within(const char *path, const char *whole);

#endif
