// Inlines the functions that take or give what the target cannot pass, so that each use of a pointer or a resource
// sees where it comes from.
#include "passes/legalize/steps.h"

// A larger function keeps its resource parameters, and they become selectors: inlining cannot grow without bound.
enum { LARGEST_INLINED_FOR_RESOURCES = 20000 };

typedef enum { LEGAL, PASSES_RESOURCE, PASSES_POINTER } Fault;

static Fault type_fault(Legalizer *l, Type *type, bool is_result) {
    if (type->kind == TYPE_POINTER) {
        bool passable = type->space == SPACE_DEVICE || (type->space == SPACE_LOCAL && !is_result) ||
                        (type->space == SPACE_SHARED && !lacks(l, HAS_SHARED_POINTERS));
        return passable ? type_fault(l, type->element, false) : PASSES_POINTER;
    }
    return lacks(l, HAS_RESOURCE_VALUES) && carries_resource(l, type) ? PASSES_RESOURCE : LEGAL;
}

static Fault signature_fault(Legalizer *l, Function *function) {
    Fault fault = type_fault(l, function->result, true);
    FOR_EACH (param, function_params(function)) {
        Fault own = type_fault(l, param->type, false);
        fault = MAX(fault, own);
    }
    return fault;
}

static bool is_marked(Value *call, void *marked) { return ((bool *)marked)[call->callee->id]; }

static bool calls_marked(Function *function, bool *marked) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_CALL && is_marked(inst, marked))
            return true;
    return false;
}

// No target lets a kernel be called, so its callers get a copy. From host code, such a call is a launch.
static void copy_called_entries(Module *module) {
    struct {
        Function *key, *value;
    } *copies = NULL;
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op != OP_CALL || !(inst->callee->flags & FUNCTION_ENTRY) ||
                attribute_get(function->attributes, "torch_entry"))
                continue;
            Function *copy = hmget(copies, inst->callee);
            if (!copy) {
                copy = clone_function(inst->callee, inst->callee->name);
                copy->attributes = NULL;
                hmput(copies, inst->callee, copy);
            }
            inst->callee = copy;
        }
    hmfree(copies);
}

void inline_illegal_signatures(Legalizer *l) {
    Module *module = l->module;
    copy_called_entries(module);
    bool any = false;
    FOR_EACH (function, module->functions)
        any |= !(function->flags & FUNCTION_ENTRY) && signature_fault(l, function) != LEGAL;
    if (!any)
        return;

    Function **order = module_call_order(module);
    module_number(module);
    bool *marked = NEW_SCRATCH(bool, LEN(module->functions));
    FOR_EACH (function, order) {
        if (calls_marked(function, marked)) {
            inline_calls(function, is_marked, marked);
            promote_variables(function);
            simplify_function(function);
        }
        Fault fault = signature_fault(l, function);
        marked[function->id] = fault == PASSES_POINTER ||
                               (fault == PASSES_RESOURCE && block_size(function->body) < LARGEST_INLINED_FOR_RESOURCES);
        if (fault != LEGAL) // nothing outside could call it either
            function->flags &= ~(uint32_t)FUNCTION_EXPORT;
    }
    scratch_free(marked);
    module_forget_effects(module);
    module_remove_unused(module);
}
