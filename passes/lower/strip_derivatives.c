// Removes what only autodiff reads, once no request remains.
#include "ir/derivative.h"
#include "passes/rewrite.h"

// Returns whether the function had a rule or a `detach`.
static bool strip_function(Function *function) {
    bool changes_derivatives = has_custom_rule(function);
    function->rules[MODE_FWD] = function->rules[MODE_BWD] = function->substitute = NULL;
    function->flags &= ~(uint32_t)(FUNCTION_FWD | FUNCTION_BWD | FUNCTION_NO_DERIVATIVE);
    bool has_replacements = false;
    for (Value *inst = function->body->first, *next; inst && prefetch_ahead(inst, 1); inst = next) {
        next = inst_next_deep(inst, function->body);
        if (has_replacements)
            resolve_operands(inst);
        changes_derivatives |= inst->op == OP_DETACH || (inst->op == OP_CALL && (inst->flags & VALUE_NO_DIFF));
        inst->flags &= ~(uint32_t)(VALUE_NO_DIFF | VALUE_PLAIN);
        if (stops_derivative(inst)) {
            value_replace(inst, inst->operands[0]);
            has_replacements = true;
        }
    }
    return changes_derivatives;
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
        if (strip_function(function))
            set_attribute_flag(&module->attributes, ATTR_STRIPPED);
    module_forget_effects(module);
    return true;
}

void pass_strip_derivatives(Module *module) {
    if (strip_derivatives(module))
        module_remove_unused(module);
}
