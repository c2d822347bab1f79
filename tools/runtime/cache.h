// Compiled kernels on disk, shared among processes. A cache that cannot be read or written is only slow.
#ifndef SD_TOOLS_RUNTIME_CACHE_H
#define SD_TOOLS_RUNTIME_CACHE_H

#include "ir/context.h"

// `recipe` is all that the code depends on: the source, the compiler and its flags.
bool cache_find(Text recipe, Text *code);
void cache_store(Text recipe, Text code);

#endif
