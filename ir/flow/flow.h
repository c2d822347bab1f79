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

// The paths of the parameters and globals that hold a derivative by `wrt` at some time in a kernel, as an stb_ds array.
// A path is a name, with ".field" for each step into a struct. Fails if the kernel would lose a derivative.
const char **find_varied_memory(Function *kernel, Mode mode, const char **wrt);
// Whether `path` is `whole` or a part of it.
bool path_is_within(const char *path, const char *whole);

#endif
