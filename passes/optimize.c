// The default clean-up.
#include "passes/rewrite.h"

// In instructions, for all copies of a loop's body.
enum { UNROLL_BUDGET = 2048 };

static void tidy(Function *function) {
    promote_variables(function);
    simplify_function(function);
    optimize_memory(function);
}

static void optimize_function(Function *function) {
    tidy(function);
    if (unroll_loops(function, UNROLL_BUDGET))
        tidy(function);
    promote_variables(function);
    simplify_function(function);
    sink_instructions(function);
}

void pass_optimize(Module *module) {
    pass_strip_derivatives(module);
    inline_worthwhile_calls(module);
    transform_functions(module, optimize_function);
    module_remove_unused(module);
}
