// To add a pass, declare it in passes.h and give it a row here.
#include "passes/registry.h"

static void checkpoint(Module *module, const PassOptions *options) {
    plan_checkpoints(module, options->policy ? options->policy : &default_checkpoint_policy,
                     options->checkpoint_report);
}

static void legalize_for_target(Module *module, const PassOptions *options) {
    strip_derivatives(module);
    legalize(module, options->target, options->legalize);
}

enum { CORE = FEATURE_REQUESTS };

const Pass builtin_passes[] = {
    {"lower", "Turns high IR into core IR: SSA values and single-exit regions", CORE | FEATURE_EARLY_EXITS,
     .run = pass_lower},
    {"unroll", "Unrolls the loops that ask for it, and small ones", CORE, .run = pass_unroll},
    {"inline", "Replaces calls by their bodies", CORE, .run = pass_inline},
    {"fwd", "Resolves the requests for forward derivatives", CORE, .run = pass_forward},
    {"bwd", "Resolves the requests for reverse derivatives", CORE, .run = pass_reverse},
    {"checkpoint", "Decides which values a reverse sweep stores, recomputes or replays",
     CORE | FEATURE_UNPLANNED | FEATURE_PLANNED, .run_with_options = checkpoint},
    {"tape", "Turns checkpoint plans into plain arrays and loops", CORE | FEATURE_PLANNED, .run = pass_tape},
    {"opt", "Runs the default clean-up", CORE, .run = pass_optimize},
    {"legalize", "Rewrites a module into what one target can express", 0, .run_with_options = legalize_for_target},

    {"promote", "Turns variables into SSA values", CORE, .run_on_function = promote_variables},
    {"simplify", "Folds, numbers values, flattens branches and hoists", CORE, .run_on_function = simplify_function},
    {"fold", "Folds constants and identities, and merges equal values", CORE, .run_on_function = fold_values},
    {"flatten", "Folds, and turns short branches into selects", CORE, .run_on_function = flatten_branches},
    {"hoist", "Folds, and moves invariants out of loops", CORE, .run_on_function = hoist_from_loops},
    {"sink", "Moves values into the branch that uses them", CORE, .run_on_function = sink_instructions},
    {"dce", "Removes dead code", CORE, .run_on_function = remove_dead_code},
    {"memory", "Removes copies of arrays and dead stores", CORE, .run_on_function = optimize_memory},
    {"scalarize", "Splits vectors and small aggregates into scalars", CORE, .run_on_function = scalarize_function},
    {"prune", "Removes what no entry point or export reaches", TAKES_ANYTHING, .run = module_remove_unused},
    {"strip-derivatives", "Removes custom rules and `detach` once no request remains", CORE,
     .run = pass_strip_derivatives},
    {0},
};
