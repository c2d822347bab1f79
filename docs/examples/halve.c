// A pass in one file: turns each division by 2 into a multiplication by 0.5.
#include "passes/registry.h"

static void halve(Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op != OP_DIV || !type_is_float(inst->type) || !constant_equals(inst->operands[1], 2))
            continue;
        if (!may_rewrite(inst, "halve"))
            continue;
        inst->op = OP_MUL;
        inst->operands[1] = constant_float(inst->type, 0.5);
    }
}

const Pass sd_plugin_pass = {
    .name = "halve",
    .summary = "Multiplies by 0.5 rather than dividing by 2",
    .takes = FEATURE_REQUESTS,
    .run_on_function = halve,
    .after = "lower",
};
