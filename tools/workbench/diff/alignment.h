// Pairs the lines of two versions of a function, for diff.c.
#ifndef SD_TOOLS_WORKBENCH_DIFF_ALIGNMENT_H
#define SD_TOOLS_WORKBENCH_DIFF_ALIGNMENT_H

#include "ir/context.h"

enum { NO_PARTNER = UINT32_MAX };

// What alignment knows of a line of IR text.
typedef struct {
    uint64_t shape;   // a hash of the text with its labels blanked out
    uint32_t history; // a hash of the shape and of the operands' histories
    uint32_t partner; // the aligned line of the other side
} Fingerprint;

typedef struct {
    uint32_t start, end;
} Range;

// Pairs lines of equal shape, in order, preferring those of equal history. Both are stb_ds arrays.
void align_lines(Fingerprint *a, Fingerprint *b);

#endif
