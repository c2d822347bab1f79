// Derivative requests and their signatures. D is a parameter's or the result's differential type.
//
//   f                     forward                          reverse
//   x: T                  x                                x
//   x: T [diff]           x, dx: D                         x, dx: ptr<D>  (receives the gradient)
//   x: ptr<T> [diff]      x, dx: ptr<D>                    x, dx: ptr<D>  (the seed goes in, the gradient comes out)
//   -> R [diff_result]    last: ptr<D>; returns R          last: D  (the seed); returns nothing
//
// A parameter of a DIFF_POINTER type is passed in reverse as it is forward, and such a result has no seed.
// The reverse function may overwrite what a primal pointer parameter addresses. In a `kept` one it leaves the primal's
// output; two calls that are given one variable for it must be of one primal, on the same inputs.
#ifndef SD_IR_DERIVATIVE_H
#define SD_IR_DERIVATIVE_H

#include "ir/builder.h"

// A function with the derived signature, no body, and not yet a request.
Function *declare_derivative(Function *primal, Mode mode, const char *name);
// A new request, which sd-fwd or sd-bwd will give a body.
Function *request_derivative(Function *primal, Mode mode);
bool has_derivative_signature(Function *function, Function *primal, Mode mode);
// The type that a parameter carries: what a local pointer addresses, otherwise its own.
Type *carried_type(Value *param);
bool has_custom_rule(const Function *function); // or a substitute
bool is_users_rule(Function *rule);             // or substitute; it may be NULL
// Whether a derivative may run other code for this call, with other results. The core library's substitutes agree.
bool calls_users_substitute(const Value *inst);
bool has_derivative_in(const Function *function, Mode mode);
bool gives_pointer_differential(const Function *function);
// Whether derivatives flow through a call. If not, its result has none, nor what it works out from value arguments.
bool call_is_differentiable(const Value *call);
// Whether no `dzero` or `dadd` of the user's takes part, at any depth, in a type's differential.
bool has_plain_arithmetic(Type *primal);
// The zero of a type's differential, and the sum of two, by the user's `dzero` and `dadd` where there are any.
Value *build_zero_differential(Builder *b, Type *primal);
Value *build_differential_sum(Builder *b, Type *primal, Value *x, Value *y);
// Adds a differential to the one that `sum` points at.
void build_accumulate(Builder *b, Type *primal, Value *sum, Value *addend);
const char *mode_name(Mode mode); // "fwd" or "bwd"

#endif
