// Bounds on a scalar integer, where constants, the counters of loops and the arithmetic on them show some.
#ifndef SD_IR_ANALYSIS_RANGES_H
#define SD_IR_ANALYSIS_RANGES_H

#include "ir/analysis/loops.h"

typedef __int128 Wide;
// Inclusive. Where nothing is known, it is all that the type can hold.
typedef struct {
    Wide low, high;
} Range;

Range known_range(Value *value);

// For loops.c. The search has gone `depth` deep.
Range range_of_bound(Value *value, uint32_t depth);
Range type_range(const Type *type);
bool range_fits(Range range, const Type *type);
// A constant step as a signed number: adding the greatest unsigned number takes away 1.
Wide signed_step(Induction induction);

#endif
