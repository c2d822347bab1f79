#include "passes/rewrite.h"

void transform_functions(Module *module, void (*step)(Function *function)) {
    module_forget_effects(module);
    Function **order = module_call_order(module);
    FOR_EACH (function, order)
        if (is_transformable(function))
            step(function);
    module_forget_effects(module);
}

void move_contents_before(Block *region, Value *inst) {
    while (region->first != region->last)
        inst_move(region->first, inst->block, inst);
}

void replace_with_arm(Value *branch, Block *arm) {
    move_contents_before(arm, branch);
    FOR_EACH (result, branch->control->results)
        if (!result->replacement)
            value_replace(result, *region_yield(arm, result->index));
    inst_remove(branch);
}
