// Removes what only autodiff reads, once no request remains.
#include "passes/rewrite.h"

static void strip_function(Function *function) {
    function->rules[MODE_FWD] = function->rules[MODE_BWD] = function->substitute = NULL;
    function->flags &= ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD | FUNCTION_NO_DERIVATIVE);
    bool has_replacements = false;
    for (Value *inst = function->body->first, *next; inst && prefetch_ahead(inst, 1); inst = next) {
        next = inst_next_deep(inst, function->body);
        if (has_replacements)
            resolve_operands(inst);
        if (inst->op == OP_DETACH) {
            value_replace(inst, inst->operands[0]);
            has_replacements = true;
        }
    }
}

bool strip_derivatives(Module *module) {
    FOR_EACH (function, module->functions)
        if (is_request(function))
            return false;
    Type **structs = any_struct_has_functions() ? module_structs(module) : NULL;
    FOR_EACH (type, structs)
        type->zero = type->add = NULL;
    arrfree(structs);
    FOR_EACH (function, module->functions)
        strip_function(function);
    module_forget_effects(module);
    return true;
}

void pass_strip_derivatives(Module *module) {
    if (strip_derivatives(module))
        module_remove_unused(module);
}
