// What the passes of this folder share.
#ifndef SD_PASSES_HOST_RETYPE_H
#define SD_PASSES_HOST_RETYPE_H

#include "passes/host/host.h"
#include "passes/legalize/steps.h"

// Maps the types of all globals and values, and looks inside constant buffers. `replace` returns NULL for a type that
// only changes with its members. Returns whether it replaced any.
bool retype_module(Module *module, Type *(*replace)(TypeMap *map, Type *type));

#endif
