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

typedef struct {
    Fault fault;   // that it is inlined for; LEGAL if it stays
    uint64_t size; // with what is inlined into it
} Callee;

typedef struct {
    Callee *callees; // by id
    Fault least;     // that a call is inlined for now
} Inlining;

static bool is_inlined_now(Value *call, void *data) {
    const Inlining *inlining = data;
    return inlining->callees[call->callee->id].fault >= inlining->least;
}

static uint64_t size_once_inlined(const Inlining *inlining, Function *function) {
    uint64_t size = 0;
    FOR_INSTS_DEEP (inst, function->body) {
        const Callee *callee = inst->op == OP_CALL ? &inlining->callees[inst->callee->id] : NULL;
        size += callee && callee->fault != LEGAL ? callee->size : 1;
    }
    return MIN(size, LARGEST_INLINED_FOR_RESOURCES);
}

static void inline_into(Inlining *inlining, Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_CALL && is_inlined_now(inst, inlining)) {
            inline_calls(function, is_inlined_now, inlining);
            promote_variables(function);
            simplify_function(function);
            return;
        }
}

// No target lets a kernel be called, so its callers get a copy. From host code, such a call is a launch.
static void copy_called_entries(Legalizer *l) {
    Module *module = l->module;
    struct {
        Function *key, *value;
    } *copies = NULL;
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            if (inst->op != OP_CALL || !(inst->callee->flags & FUNCTION_ENTRY) ||
                (has_attribute(function->attributes, ATTR_TORCH_ENTRY) && !lacks(l, HAS_RESOURCE_VALUES)))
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
    if (l->calls_entry)
        copy_called_entries(l);
    bool any = false;
    FOR_EACH (function, module->functions)
        any |= !(function->flags & FUNCTION_ENTRY) && signature_fault(l, function) != LEGAL;
    if (!any)
        return;

    Function **order = module_call_order(module);
    Inlining inlining = {.callees = NEW_SCRATCH(Callee, LEN(module->functions))};
    FOR_EACH (function, order) {
        Fault fault = signature_fault(l, function);
        uint64_t size = size_once_inlined(&inlining, function);
        bool stays = fault == LEGAL || (fault == PASSES_RESOURCE && size == LARGEST_INLINED_FOR_RESOURCES);
        // A chain of functions that hand a resource on is inlined once, from its top, rather than at each link.
        bool is_link = !stays && fault == PASSES_RESOURCE && !(function->flags & FUNCTION_ENTRY);
        inlining.least = is_link ? PASSES_POINTER : PASSES_RESOURCE;
        inline_into(&inlining, function);
        inlining.callees[function->id] = (Callee){stays ? LEGAL : fault, size};
        if (fault != LEGAL) // nothing outside could call it either
            function->flags &= ~(uint32_t)FUNCTION_EXPORT;
    }
    scratch_free(inlining.callees);
    module_forget_effects(module);
    module_remove_unused(module);
}
