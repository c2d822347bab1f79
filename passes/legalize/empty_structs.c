// Gives each empty struct a field, since most targets have no such type.
#include "passes/legalize/steps.h"

static Value *construct_as_zero(void *data, Builder *b, Value *inst) {
    (void)data, (void)b;
    return inst->op == OP_CONSTRUCT && !inst->operand_count ? constant_zero(inst->type) : NULL;
}

void fill_empty_structs(Legalizer *l) {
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
