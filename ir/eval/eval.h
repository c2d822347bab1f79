// The meaning of scalar arithmetic, shared by the constant folder and the interpreter.
//
// A scalar is 64 bits: 0 or 1 for bool, an integer extended by its sign, or a float's own bits, zero-extended.
#ifndef SD_IR_EVAL_EVAL_H
#define SD_IR_EVAL_EVAL_H

#include "ir/ir.h"

// For pure ops of SHAPE_SAME and SHAPE_COMPARE; `kind` is the operands'. Unused operands are ignored.
// Integer division by zero gives 0.
uint64_t eval_op(Op op, TypeKind kind, uint64_t x, uint64_t y, uint64_t z);
// A float that is out of an integer's range saturates, and a NaN gives 0.
uint64_t eval_convert(TypeKind to, TypeKind from, uint64_t x);
// Puts the low bits of `x` in the form above: the meaning of `bitcast`.
uint64_t scalar_normalise(TypeKind kind, uint64_t x);
double scalar_to_double(TypeKind kind, uint64_t x);
uint64_t scalar_from_double(TypeKind kind, double number);
// The shortest decimal that reads back to the same finite float; it has a '.' or an exponent.
const char *float_to_text(TypeKind kind, uint64_t x);

#endif
