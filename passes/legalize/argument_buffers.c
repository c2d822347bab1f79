// In Metal a parameter block is an argument buffer, which holds its resources. parameters.c has given each a global
// all the same, so that the steps between need know only one kind of resource. This loads them from the buffer instead.
#include "passes/legalize/steps.h"

// `index` is that in the flat array of all the arrays that the path goes through; NULL if there are none.
static Value *build_pointer(Builder *b, const ArgumentPath *path, Value *index) {
    const ArgumentPath *parent = path->parent;
    if (!parent)
        return index ? build2(b, OP_ADDRESS, path->buffer->address, index) : path->buffer->address;
    if (parent->type->kind == TYPE_STRUCT)
        return build_address(b, build_pointer(b, parent, index), path->field);
    if (parent->type->kind == TYPE_BUFFER)
        return build2(b, OP_ELEMENT, build_load(b, build_pointer(b, parent, index)), constant_index(0));
    if (!parent->in_array)
        return build2(b, OP_ADDRESS, build_pointer(b, parent, NULL), index);
    Value *count = constant_int(index->type, parent->type->count);
    Value *array = build_pointer(b, parent, build2(b, OP_DIV, index, count));
    return build2(b, OP_ADDRESS, array, build2(b, OP_REM, index, count));
}

static Value *load_argument(void *data, Builder *b, Value *inst) {
    Legalizer *l = data;
    Global *global = resource_global(inst);
    const ArgumentPath *path = global ? hmget(l->arguments, global) : NULL;
    if (!path)
        return NULL;
    return build_load(b, build_pointer(b, path, path->in_array ? inst->operands[0]->operands[1] : NULL));
}

void load_from_argument_buffers(Legalizer *l) {
    Module *module = l->module;
    FOR_EACH (function, module->functions) {
        rewrite_function(function, load_argument, l);
        remove_dead_code(function);
    }
    Global **others = NULL;
    FOR_EACH (global, module->globals)
        if (!hmget(l->arguments, global))
            arrput(others, global);
    module->globals = others;
    module_forget_names(module);
    hmfree(l->arguments);
}
