// Decides `target_is` and drops the arms for other targets, with all that only they reach. Being the first walk, it
// also notes which ops the module has.
#include "passes/legalize/steps.h"

typedef struct {
    Legalizer *l;
    bool decided;
} Resolver;

static Value *resolve(void *data, Builder *b, Value *inst) {
    (void)b;
    Resolver *resolver = data;
    Legalizer *l = resolver->l;
    l->has_op[inst->op] = true;
    l->has_atomics |= is_atomic(inst);
    l->has_precise |= (inst->flags & VALUE_PRECISE) != 0;
    l->calls_entry |= inst->op == OP_CALL && inst->callee->flags & FUNCTION_ENTRY;
    if (stops_derivative(inst))
        return inst->operands[0];
    if (inst->op == OP_TRAP && lacks(l, HAS_TRAP))
        inst_remove(inst);
    if (inst->op != OP_TARGET_IS)
        return NULL;
    resolver->decided = true;
    return constant_bool(equal(inst->text, target_info[l->target].switch_name) ||
                         equal(inst->text, target_info[l->target].name));
}

void resolve_target_switches(Legalizer *l) {
    FOR_EACH (function, l->target == TARGET_TORCH || l->target == TARGET_C ? NULL : l->module->functions)
        if (has_attribute(function->attributes, ATTR_TORCH_ENTRY)) // host code, which no device has
            function->flags &= ~(uint32_t)(FUNCTION_ENTRY | FUNCTION_EXPORT);
    module_remove_unused(l->module);
    bool any = false;
    FOR_EACH (function, l->module->functions) {
        Resolver resolver = {l, false};
        rewrite_function(function, resolve, &resolver);
        if (resolver.decided)
            simplify_function(function);
        any |= resolver.decided;
    }
    module_forget_effects(l->module);
    if (any)
        module_remove_unused(l->module);
}
