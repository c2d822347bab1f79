// Runs folding with the rewrites of control ops, all together or one at a time.
#include "passes/rewrite.h"

// Each round enables less than the one before; a bound keeps the time linear.
enum { MAX_ROUNDS = 4 };

static void simplify_with(Function *function, ControlRewrite *rewrite) {
    Simplifier simplifier = {.function = function, .again = true};
    for (int round = 0; round < MAX_ROUNDS && simplifier.again; round++) {
        simplifier.again = false;
        fold_function(&simplifier, rewrite);
        simplify_loop_exits(&simplifier);
        remove_dead_code(function);
    }
}

static void flatten_rewrite(Simplifier *simplifier, Value *control) {
    if (control->op == OP_IF)
        flatten_branch(simplifier, control);
}

static void hoist_rewrite(Simplifier *simplifier, Value *control) {
    (void)simplifier;
    if (control->op == OP_LOOP)
        hoist_invariants(control);
}

static void every_rewrite(Simplifier *simplifier, Value *control) {
    if (control->op == OP_IF) {
        flatten_branch(simplifier, control);
    } else if (control->op == OP_LOOP) {
        hoist_invariants(control);
        if (may_rewrite(control, "simplify"))
            simplify_loop(simplifier, control);
    }
}

void simplify_function(Function *function) { simplify_with(function, every_rewrite); }
void fold_values(Function *function) { simplify_with(function, NULL); }
void flatten_branches(Function *function) { simplify_with(function, flatten_rewrite); }
void hoist_from_loops(Function *function) { simplify_with(function, hoist_rewrite); }

void tidy_function(Function *function) {
    promote_variables(function);
    simplify_function(function);
    optimize_memory(function);
}
