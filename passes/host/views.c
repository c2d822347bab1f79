// Buffers that may begin at any element of what is bound.
#include "passes/host/retype.h"

static Type *view_type(TypeMap *map, Type *type) {
    if (type->kind != TYPE_BUFFER || type->space == SPACE_UNIFORM)
        return NULL;
    Type *view = module_add_struct(map->module, "View");
    type_add_field(view, intern("buffer"), type);
    type_add_field(view, intern("first"), T_U32);
    type_add_field(view, intern("count"), T_U32);
    return view;
}

static Value *look_through_view(void *data, Builder *b, Value *inst) {
    (void)data;
    if (inst->op == OP_LENGTH)
        return build_extract(b, inst->operands[0], VIEW_COUNT);
    if (!is_buffer_element(inst) || inst->type->space == SPACE_UNIFORM)
        return NULL;
    // An index outside the view must be outside the buffer too, where the bounds checks see it.
    Value *view = inst->operands[0], *index = build_convert(b, T_U32, inst->operands[1]);
    Value *is_inside = build2(b, OP_LT, index, build_extract(b, view, VIEW_COUNT));
    Value *moved = build2(b, OP_ADD, index, build_extract(b, view, VIEW_FIRST));
    inst->operands[0] = build_extract(b, view, VIEW_BUFFER);
    inst->operands[1] = build3(b, OP_SELECT, is_inside, moved, constant_int(T_U32, UINT32_MAX));
    return NULL;
}

void pass_buffers_to_views(Module *module) {
    if (retype_module(module, view_type))
        rewrite_module(module, look_through_view, NULL);
}
