// The block of global parameters that C and CUDA kernels take, in which resources are addresses.
#ifndef SD_TOOLS_RUNTIME_PARAMETER_BLOCK_H
#define SD_TOOLS_RUNTIME_PARAMETER_BLOCK_H

#include "tools/runtime/backend.h"

// Where a binding's value or handle goes.
typedef struct {
    char *to;
    uint64_t stride; // of a buffer's elements; 0 if its handle has no count
} BlockPlace;

typedef struct {
    Text bytes;
    Binding **bindings;
    BlockPlace *places; // for each binding
} ParameterBlock;

// For a kernel whose own parameters have been through parameters_to_uniforms(). Call it before the module is
// legalised, which may change its types.
ParameterBlock parameter_block_create(Binding **bindings, LayoutRules rules);
// Takes a span for each binding. A constant buffer stays in its binding's bytes.
void parameter_block_fill(const ParameterBlock *block, const Span *spans);

#endif
