// The default clean-up.
#include "passes/rewrite.h"

// In instructions, for all copies of a loop's body.
enum { UNROLL_BUDGET = 2048 };
enum { UNROLL_ROUNDS = 2 };

void tidy_function(Function *function) {
    promote_variables(function);
    simplify_function(function);
    optimize_memory(function);
}

static void optimize_function(Function *function) {
    tidy_function(function);
    // An array that unrolling has turned into values may hold the bounds of other loops.
    for (int round = 0; round < UNROLL_ROUNDS && unroll_loops(function, UNROLL_BUDGET); round++)
        tidy_function(function);
    promote_variables(function);
    simplify_function(function);
    sink_instructions(function);
}

void pass_optimize(Module *module) {
    strip_derivatives(module);
    inline_worthwhile_calls(module);
    transform_functions(module, optimize_function);
    module_remove_unused(module);
}
