// For work on each of many functions, at the cost of what that function reaches rather than of the whole module.
#ifndef SD_TOOLS_DRIVER_PARTS_H
#define SD_TOOLS_DRIVER_PARTS_H

#include "ir/ir.h"

// `part` shares its functions and globals with the whole module: write it or copy it, but do not change it.
typedef void PartVisitor(Module *part, Function *root, void *data);

// Visits each of `roots`, an stb_ds array, with the part of their module that it reaches. There it is the only kernel
// or export, as `role` says; afterwards the module's own kernels and exports are no longer marked.
void visit_each_alone(Function **roots, uint32_t role, PartVisitor *visit, void *data);

#endif
