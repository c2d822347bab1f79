// The two blocks of parameters that C and CUDA kernels take, in which resources are addresses.
#ifndef SD_TOOLS_RUNTIME_PARAMETER_BLOCK_H
#define SD_TOOLS_RUNTIME_PARAMETER_BLOCK_H

#include "tools/runtime/backend.h"

typedef struct {
    char *to;
    uint64_t stride; // of a buffer's elements; 0 if its handle has no count
} HandlePlace;

typedef struct {
    // The uniform globals and the entry point's parameters, each laid out as a struct.
    Text globals, entry;
    Binding **bindings;
    HandlePlace *handles; // for each binding
} ParameterBlocks;

// Call before the module is legalised, which may change its types.
ParameterBlocks parameter_blocks_create(Binding **bindings, LayoutRules rules);
// Takes a span for each binding. A constant buffer stays in its binding's bytes.
void parameter_blocks_fill(const ParameterBlocks *blocks, const Span *spans);

#endif
