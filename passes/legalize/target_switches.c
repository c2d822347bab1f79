// Decides `target_is` and drops the arms for other targets, with all that only they reach.
#include "passes/legalize/steps.h"

typedef struct {
    const Legalizer *l;
    bool decided;
} Resolver;

static Value *resolve(void *data, Builder *b, Value *inst) {
    (void)b;
    Resolver *resolver = data;
    const Legalizer *l = resolver->l;
    if (inst->op == OP_DETACH)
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
