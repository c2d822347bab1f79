// For targets without per-thread globals: they become the fields of a variable that each kernel hands down.
#include "passes/legalize/steps.h"

typedef struct {
    Type *type;
    bool *needs;   // by function id: it, or something that it calls, uses a private global
    Value *fields; // the pointer to them in the function being rewritten
} Statics;

static bool is_private(const Value *value) { return value->op == OP_GLOBAL && value->type->space == SPACE_PRIVATE; }
static bool keeps_signature(const Function *function) { return function->flags & (FUNCTION_ENTRY | FUNCTION_EXPORT); }

static bool needs_statics(const Statics *statics, Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op == OP_CALL && statics->needs[inst->callee->id])
            return true;
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (is_private(inst->operands[i]))
                return true;
    }
    return false;
}

static bool cannot_take_statics(Value *call, void *data) {
    return keeps_signature(call->callee) && ((Statics *)data)->needs[call->callee->id];
}

static Value *redirect(void *data, Builder *b, Value *inst) {
    Statics *statics = data;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (is_private(inst->operands[i]))
            inst->operands[i] = build_address(b, statics->fields, inst->operands[i]->index);
    if (inst->type->kind == TYPE_POINTER && inst->type->space == SPACE_PRIVATE)
        inst->type = type_pointer(SPACE_LOCAL, inst->type->element);
    if (inst->op == OP_CALL && statics->needs[inst->callee->id])
        value_add_operand(inst, statics->fields);
    return NULL;
}

void pass_private_globals_down(Legalizer *l) {
    Module *module = l->module;
    Statics statics = {0};
    Global **others = NULL;
    FOR_EACH (global, module->globals) {
        if (!is_private(global->address)) {
            arrput(others, global);
            continue;
        }
        statics.type = statics.type ? statics.type : module_add_struct(module, "Statics");
        global->address->index = type_add_field(statics.type, global->name, global_type(global));
    }
    if (!statics.type)
        return;

    Function **order = module_call_order(module);
    statics.needs = NEW_SCRATCH(bool, LEN(module->functions));
    FOR_EACH (function, order)
        if ((statics.needs[function->id] = needs_statics(&statics, function)))
            inline_calls(function, cannot_take_statics, &statics);
    FOR_EACH (function, order) {
        if (!statics.needs[function->id])
            continue;
        Builder top = {function->body, function->body->first, function->loc, 0};
        if (keeps_signature(function)) {
            statics.fields = build_var(&top, statics.type, intern("statics"));
        } else {
            statics.fields =
                block_add_param(function->body, type_pointer(SPACE_LOCAL, statics.type), intern("statics"));
            if (function->param_attributes)
                arrput(function->param_attributes, NULL);
        }
        rewrite_function(function, redirect, &statics);
    }
    scratch_free(statics.needs);
    module->globals = others;
}
