// A uniform that is read from a buffer, for a value that only the device has.
#include "passes/host/retype.h"

static Value *first_element(Builder *b, Value *buffer) { return build2(b, OP_ELEMENT, buffer, constant_index(0)); }

static Value *use_buffer(void *data, Builder *b, Value *inst) {
    Value *address = data;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (inst->operands[i] == address)
            inst->operands[i] = first_element(b, build_load(b, address));
    if (inst->op == OP_ADDRESS)
        inst->type = implied_type(OP_ADDRESS, 2, inst->operands);
    return NULL;
}

void move_global_to_buffer(Module *module, Global *global) {
    set_global_type(global, type_buffer(SPACE_READONLY, global_type(global)));
    rewrite_module(module, use_buffer, global->address);
}

void move_parameter_to_buffer(Function *entry, uint32_t index) {
    Value *value = function_params(entry)[index];
    Value *buffer = block_add_param(entry->body, type_buffer(SPACE_READONLY, value->type), value->name);
    entry->body->params[index] = arrpop(entry->body->params);
    buffer->index = index;
    Builder b = {entry->body, entry->body->first, entry->loc, 0};
    value_replace(value, build_load(&b, first_element(&b, buffer)));
    function_resolve(entry);
}
