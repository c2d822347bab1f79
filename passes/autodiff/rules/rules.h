// The derivative of each op without regions, in both modes. table.c says which rule an op has.
#ifndef SD_PASSES_AUTODIFF_RULES_RULES_H
#define SD_PASSES_AUTODIFF_RULES_RULES_H

#include "passes/autodiff/forward/forward.h"
#include "passes/autodiff/reverse/reverse.h"

// Each is called only for an active instruction.
typedef struct {
    // Builds the tangent at `b`, which is just after the instruction. NULL is zero.
    Value *(*forward)(const Forward *f, Builder *b, Value *inst);
    // Hands the result's adjoint on to the operands. It is NULL for an instruction without a result.
    void (*reverse)(Reverse *r, Value *inst, Value *adjoint);
} Rule;

// Fails, with the instruction's line, if it has no derivative.
const Rule *rule_for(Derivation *d, Value *inst);

// lanewise.c
extern const Rule lanewise_rule, convert_rule;
// aggregates.c
extern const Rule construct_rule, extract_rule, insert_rule, select_rule;
// memory.c: the first four for variables, the others for memory that has a shadow outside the function.
extern const Rule var_rule, address_rule, load_rule, store_rule;
extern const Rule offset_rule, read_rule, write_rule, sum_rule, barrier_rule;
// waves.c
extern const Rule wave_sum_rule, wave_first_rule, wave_read_rule, wave_extreme_rule, wave_product_rule;

#endif
