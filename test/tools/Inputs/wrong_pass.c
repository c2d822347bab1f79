// Swaps the operands of each subtraction or, with -DINVALID, gives it one of another type.
#include "passes/registry.h"

static void swap(Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op != OP_SUB || !type_is_float(inst->type))
            continue;
        Value *first = inst->operands[0];
        inst->operands[0] = inst->operands[1];
        inst->operands[1] = first;
#ifdef INVALID
        inst->operands[1] = constant_bool(true);
#endif
    }
}

const Pass sd_plugin_pass = {"swap", "Is wrong", FEATURE_REQUESTS, .run_on_function = swap, .after = "lower"};
