// Finds the functions, structs and globals that two modules have under different names, for diff.c.
#ifndef SD_TOOLS_WORKBENCH_DIFF_RENAMES_H
#define SD_TOOLS_WORKBENCH_DIFF_RENAMES_H

#include "ir/context.h"

// Returns `before` with the names that `after` has, or NULL if nothing is renamed. Appends a line to `report` for
// each renaming that does not follow from another, as that of `f.bwd` follows from that of `f`.
Text apply_renames(const char *before, const char *after, Text *report);

#endif
