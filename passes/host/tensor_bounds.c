// Bounds checks for tensor views, whose elements are reached through a plain pointer. As with a buffer, a read outside
// gives 0 and such a write is dropped. An index that is too large for its axis may still name another element.
#include "passes/host/retype.h"

enum { TENSOR_DATA, TENSOR_STRIDES, TENSOR_SIZES };

bool type_is_tensor_view(const Type *type) {
    const char *name = type->kind == TYPE_STRUCT ? attribute_text(type->attributes, ATTR_NAME) : NULL;
    return name && strncmp(name, "TensorView<", strlen("TensorView<")) == 0 && LEN(type->fields) == 4 &&
           type->fields[TENSOR_DATA].type->kind == TYPE_POINTER;
}

// The view that a pointer was worked out from, or a pointer to that view; NULL if that is not plain to see.
static Value *view_behind(Value *pointer, Value **data) {
    while (pointer->op == OP_ADDRESS || pointer->op == OP_OFFSET ||
           (pointer->op == OP_BITCAST && pointer->operands[0]->type->kind == TYPE_POINTER))
        pointer = pointer->operands[0];
    *data = pointer;
    if (pointer->op == OP_EXTRACT && type_is_tensor_view(pointer->operands[0]->type))
        return pointer->operands[0];
    Value *field = pointer->op == OP_LOAD ? pointer->operands[0] : NULL;
    if (field && field->op == OP_ADDRESS && type_is_tensor_view(field->operands[0]->type->element))
        return field->operands[0];
    return NULL;
}

static Value *axis_number(Builder *b, Value *view, uint32_t field, uint32_t axis) {
    if (view->type->kind == TYPE_POINTER)
        return build_load(b, build_address(b, build_address(b, view, field), axis));
    return build_extract(b, build_extract(b, view, field), axis);
}

// The axes past its rank have a stride of zero, and an empty tensor has a null pointer.
static Value *is_inside(Builder *b, Value *view, Value *data, Value *pointer) {
    Type *type = view->type->kind == TYPE_POINTER ? view->type->element : view->type;
    Value *last = constant_zero(T_U64);
    for (uint32_t axis = 0; axis < type->fields[TENSOR_SIZES].type->count; axis++) {
        Value *steps = build2(b, OP_SUB, axis_number(b, view, TENSOR_SIZES, axis), constant_int(T_U32, 1));
        Value *reach = build2(b, OP_MUL, steps, axis_number(b, view, TENSOR_STRIDES, axis));
        last = build2(b, OP_ADD, last, build_convert(b, T_U64, reach));
    }
    Value *start = build_bitcast(b, T_U64, data);
    Value *offset = build2(b, OP_SUB, build_bitcast(b, T_U64, pointer), start);
    return build2(b, OP_AND, build2(b, OP_NE, start, constant_zero(T_U64)), build2(b, OP_LE, offset, last));
}

static Value *check_access(void *changed, Builder *b, Value *inst) {
    if (!is_access(inst) || inst->operands[0]->type->space != SPACE_DEVICE)
        return NULL;
    Value *data = NULL, *view = view_behind(inst->operands[0], &data);
    if (!view)
        return NULL;
    *(bool *)changed = true;
    return guard_access(b, inst, is_inside(b, view, data, inst->operands[0]));
}

void pass_check_tensor_bounds(Module *module) {
    FOR_EACH (function, module->functions) {
        bool changed = false;
        rewrite_function(function, check_access, &changed);
        if (changed)
            simplify_function(function);
    }
}
