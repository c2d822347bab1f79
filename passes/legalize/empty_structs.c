// Gives each empty struct a field, since most targets have no such type.
#include "passes/legalize/steps.h"

static Value *construct_as_zero(void *data, Builder *b, Value *inst) {
    (void)data, (void)b;
    return inst->op == OP_CONSTRUCT && !inst->operand_count ? constant_zero(inst->type) : NULL;
}

static bool is_empty(Type *type) { return !type_has_data(type) && !type_has_resource(type); }

static Value *load_as_zero(void *data, Builder *b, Value *inst) {
    (void)data, (void)b;
    return inst->op == OP_LOAD && is_empty(inst->type) ? constant_zero(inst->type) : NULL;
}

// The host leaves no room for these in the block of global parameters, so they must not get a field.
static void remove_empty_uniforms(Module *module) {
    uint32_t kept = 0;
    FOR_EACH (global, module->globals)
        if (global->address->type->space != SPACE_UNIFORM || !is_empty(global_type(global)))
            module->globals[kept++] = global;
    if (kept == LEN(module->globals))
        return;
    arrsetlen(module->globals, kept);
    rewrite_module(module, load_as_zero, NULL);
    FOR_EACH (function, module->functions)
        remove_dead_code(function);
}

void fill_empty_structs(Legalizer *l) {
    remove_empty_uniforms(l->module);
    bool any = false;
    Type **structs = module_structs(l->module);
    FOR_EACH (type, structs)
        if (!LEN(type->fields)) {
            type_add_field(type, "_unused", T_BOOL);
            any = true;
        }
    if (any)
        rewrite_module(l->module, construct_as_zero, NULL);
}
