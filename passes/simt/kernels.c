// What the passes that run threads on a processor know of a kernel, and the forms that they keep of it.
#include "passes/registry.h"
#include "passes/simt/simt.h"

// Output would come in another order; and what the user's own code does is anyone's guess.
const char *why_in_order(const Value *inst) {
    if (inst->op == OP_PRINT)
        return "it prints";
    return inst->op == OP_TARGET_CODE ? "it has code for the target" : NULL;
}

static KernelSummary summarise(Function *function, const KernelSummary *callees) {
    KernelSummary summary = {0};
    FOR_INSTS_DEEP (inst, function->body) {
        KernelSummary own = {.cooperates = op_info[inst->op].effects & EFFECT_CONVERGENT,
                             .obstacle = why_in_order(inst),
                             .inlined_size = 1};
        if (inst->op == OP_CALL)
            own = callees[inst->callee->id];
        summary.cooperates |= own.cooperates || op_info[inst->op].shape == SHAPE_LANE;
        summary.obstacle = summary.obstacle ? summary.obstacle : own.obstacle;
        summary.needs_flattening |= inst->op == OP_CALL || inst->op == OP_SWITCH;
        summary.inlined_size = MIN(summary.inlined_size + own.inlined_size, UINT32_MAX);
    }
    return summary;
}

KernelSummary *prepare_kernels(Module *module, const PassOptions *options) {
    if (module_target(module) != TARGET_C) {
        strip_derivatives(module);
        legalize(module, TARGET_C, options->legalize);
    }
    KernelSummary *summaries = NEW_SCRATCH(KernelSummary, LEN(module->functions) + 1);
    FOR_EACH_OF (function, module_call_order(module)) {
        summaries[function->id] = summarise(function, summaries);
        bool is_export = (function->flags & (FUNCTION_EXPORT | FUNCTION_ENTRY)) == FUNCTION_EXPORT;
        if (is_export && summaries[function->id].cooperates)
            fail(function->loc, "in C, only a kernel and what it calls can use barriers or wave operations");
    }
    return summaries;
}

Block *new_kernel_body(Function *kernel) {
    Block *body = NEW(Block);
    FOR_EACH (param, function_params(kernel)) {
        Value *copy = block_add_param(body, param->type, param->name);
        copy->flags = param->flags;
        copy->loc = param->loc;
    }
    return body;
}

void keep_scalar_form(Function *kernel, const char *suffix) {
    Function *form = module_add_function(kernel->module, format("%s.%s", kernel->name, suffix), kernel->result);
    form->body = kernel->body;
    form->loc = kernel->loc;
    set_attribute_text(&form->attributes, ATTR_SCALAR_FORM_OF, kernel->name);
    if (has_attribute(kernel->attributes, ATTR_LOCKSTEP))
        set_attribute_flag(&form->attributes, ATTR_LOCKSTEP);
}
