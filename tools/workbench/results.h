// What a program computes, for finding the pass that changes it.
#ifndef SD_TOOLS_WORKBENCH_RESULTS_H
#define SD_TOOLS_WORKBENCH_RESULTS_H

#include "passes/registry.h"

typedef struct {
    bool ran;
    const char *text; // what sd-run would print for each kernel or, if one did not run, why
} Results;

// Interprets a copy of the module, in which the built-in passes resolve any derivative requests. Unless
// `legalization` is NULL, the copy is legalised as that says.
Results program_results(Module *module, const PassOptions *legalization);
// Describes the first difference beyond rounding, or returns NULL.
const char *results_difference(const char *before, const char *after);

#endif
