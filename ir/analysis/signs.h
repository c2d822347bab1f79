// The sign of a float, where the way that it is computed shows it. Rounding cannot change such a sign.
#ifndef SD_IR_ANALYSIS_SIGNS_H
#define SD_IR_ANALYSIS_SIGNS_H

#include "ir/ir.h"

// Either includes zero. The product of two is the sign of a product.
typedef enum { SIGN_NEGATIVE = -1, SIGN_UNKNOWN = 0, SIGN_POSITIVE = 1 } Sign;

// Looks at a few dozen instructions at most.
Sign known_sign(const Value *value);

#endif
