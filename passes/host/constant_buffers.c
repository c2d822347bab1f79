// Constant buffers as plain values, which a device can pass with the launch itself.
#include "passes/host/retype.h"

static Type *contents_type(TypeMap *map, Type *type) {
    return type_is_constant_buffer(type) ? map_type(map, type->element) : NULL;
}

static Value *address_contents(void *data, Builder *b, Value *inst) {
    (void)data;
    if (inst->op == OP_ADDRESS) // its operand may now be a variable
        inst->type = implied_type(OP_ADDRESS, 2, inst->operands);
    if (inst->op != OP_ELEMENT || inst->type->space != SPACE_UNIFORM)
        return NULL;
    Value *contents = inst->operands[0];
    if (contents->op == OP_LOAD && contents->operands[0]->type->space == SPACE_UNIFORM)
        return contents->operands[0];
    Value *copy = build_var(b, contents->type, contents->name);
    build_store(b, copy, contents);
    return copy;
}

void pass_inline_constant_buffers(Module *module) {
    if (!retype_module(module, contents_type))
        return;
    rewrite_module(module, address_contents, NULL);
    FOR_EACH (function, module->functions)
        if (!is_request(function))
            tidy_function(function);
}
