// Bounds on a 32-bit integer, where constants, the counters of loops and the arithmetic on them show some.
#ifndef SD_IR_ANALYSIS_RANGES_H
#define SD_IR_ANALYSIS_RANGES_H

#include "ir/ir.h"

// Inclusive. Where nothing is known, it is all that the type can hold.
typedef struct {
    int64_t low, high;
} Range;

// What has been worked out so far. It starts as zeros.
typedef struct {
    struct {
        Value *key;
        Range value;
    } * known;
} RangeTable;

Range known_range(RangeTable *table, Value *value);
static inline void free_ranges(RangeTable *table) { hmfree(table->known); }

#endif
