// Shrinks a module for as long as it stays interesting.
#ifndef SD_TOOLS_WORKBENCH_CHECK_REDUCE_H
#define SD_TOOLS_WORKBENCH_CHECK_REDUCE_H

#include "ir/ir.h"

typedef enum { VERDICT_INTERESTING, VERDICT_DULL, VERDICT_STOP } Verdict;

typedef struct {
    // Sees only valid IR text, each smaller than the last that it found interesting.
    Verdict (*test)(const char *candidate, const char *step, void *data);
    void *data;
} Oracle;

// Returns the smallest interesting text that it finds. `text` is interesting.
Text reduce(const char *text, Oracle oracle);
uint32_t count_lines(const char *text);

// ---- The ways to shrink (shrink_steps.c) ----

// A step meets its opportunities in a fixed order, and takes those whose numbers are in a range.
typedef struct {
    uint32_t start, end, met;
} Selection;

typedef struct {
    const char *name;
    void (*apply)(Module *module, Selection *selection); // may leave the module invalid
} ShrinkStep;

extern const ShrinkStep shrink_steps[]; // ends with one that has no name

#endif
