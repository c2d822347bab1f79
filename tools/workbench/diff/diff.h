// Compares modules by structure: the names of values, source locations and the order of functions do not count.
#ifndef SD_TOOLS_WORKBENCH_DIFF_DIFF_H
#define SD_TOOLS_WORKBENCH_DIFF_DIFF_H

#include "ir/forms/formats.h"

enum { DIFF_DEFAULT_CONTEXT = 3 };

// What is compared: a module as it is now.
typedef struct {
    const char *title;
    Text text;
} Snapshot;
Snapshot snapshot_module(const char *title, Module *module);
Snapshot snapshot_with_places(const char *title, Module *module, PrintedPlace **places);

// A unified diff with `context` lines around each change, or NULL if there is no difference. Values have the labels
// of `after`; one that only `before` has is marked with a prime if its label is taken.
Text diff_snapshots(Snapshot before, Snapshot after, uint32_t context);

#endif
