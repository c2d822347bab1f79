// The blocks of parameters that C and CUDA kernels take, in which resources are addresses.
#ifndef SD_TOOLS_RUNTIME_PARAMETER_BLOCK_H
#define SD_TOOLS_RUNTIME_PARAMETER_BLOCK_H

#include "ir/interp/bindings.h"

// In both, `addresses` says for each binding where the device has its bytes.

// Writes the handle of each resource that lies in a value or a constant buffer into the bytes of that.
void write_inner_handles(Binding **bindings, const uint64_t *addresses);
// The uniform globals, or else the entry point's parameters, laid out as a struct. The caller frees it.
Text pack_parameter_block(Binding **bindings, const uint64_t *addresses, bool globals);

#endif
