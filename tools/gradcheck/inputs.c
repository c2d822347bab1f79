// Random contents for parameters, uniforms and buffers.
#include "ir/eval/eval.h"
#include "ir/target/bindings.h"
#include "tools/gradcheck/subject.h"

enum { BUFFER_SCALARS = 4096, INTEGER_LIMIT = 4, TEXTURE_EDGE = 16 };

// ---- Raw bytes ----

// The struct that has a resource as its field, or NULL.
static Type *holder_of(const Binding *binding) {
    Type *holder = NULL, *type = binding->parent ? binding->parent->element : NULL;
    if (!type)
        return NULL;
    FOR_EACH_OF (step, split_text(binding->name + strlen(binding->parent->name), '.')) {
        while (type->kind == TYPE_ARRAY)
            type = type->element;
        holder = type;
        FOR_EACH (field, holder->fields)
            if (field.name == intern_span(step, strcspn(step, "[")))
                type = field.type;
    }
    return holder;
}

// The scalar that a `TensorView` holds, if this is the data of one; otherwise NULL.
static Type *tensor_scalar(const Binding *binding) {
    static const struct {
        const char *name;
        TypeKind kind;
    } tensors[] = {{"TensorView<float", TYPE_F32}, {"TensorView<double", TYPE_F64}, {"TensorView<half", TYPE_F16},
                   {"TensorView<int64", TYPE_I64}, {"TensorView<int>", TYPE_I32},   {"TensorView<uint>", TYPE_U32}};
    Type *holder = binding->kind == BINDING_POINTER ? holder_of(binding) : NULL;
    const char *name = holder ? attribute_text(holder->attributes, ATTR_NAME) : NULL;
    for (size_t i = 0; name && i < COUNT_OF(tensors); i++)
        if (strncmp(name, tensors[i].name, strlen(tensors[i].name)) == 0)
            return type_scalar(tensors[i].kind);
    return NULL;
}

bool holds_raw_bytes(const Binding *binding) {
    return (binding->element->kind == TYPE_VOID && binding->kind != BINDING_TEXTURE) || tensor_scalar(binding);
}

Leaf *numbers_in(const Binding *binding, uint64_t *stride) {
    *stride = binding_stride(binding);
    if (!holds_raw_bytes(binding))
        return binding->element->kind == TYPE_VOID ? NULL : layout_leaves(binding->layout, binding->element);
    Type *scalar = tensor_scalar(binding) ? tensor_scalar(binding) : T_F32;
    *stride = layout_stride(binding->layout, scalar);
    return layout_leaves(binding->layout, scalar);
}

void describe_tensor(const Kernel *kernel, const Binding *binding) {
    Type *scalar = tensor_scalar(binding);
    if (!scalar)
        return;
    const char *name = intern_span(binding->name, strrchr(binding->name, '.') - binding->name);
    uint64_t stride = layout_stride(binding->layout, scalar);
    assign_from_text(kernel, format("%s.strides=%u,0,0,0,0", name, (uint32_t)stride));
    assign_from_text(kernel, format("%s.sizes=%u,1,1,1,1", name, (uint32_t)(LEN(binding->bytes) / stride)));
    assign_from_text(kernel, format("%s.dimensionCount=1", name));
}

// ---- Drawing ----

// Positive floats are the domain of many functions.
static uint64_t draw_scalar(Random *random, TypeKind kind, bool positive) {
    if (!kind_is_float(kind))
        return random_below(random, kind == TYPE_BOOL ? 2 : INTEGER_LIMIT);
    return scalar_from_double(kind, positive ? random_between(random, 0.05, 1) : random_between(random, -2, 2));
}

void draw_binding(Binding *binding, Random *random, bool positive, uint64_t elements) {
    uint64_t stride = 0, count = 1;
    Leaf *leaves = numbers_in(binding, &stride);
    if (binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS && leaves) {
        count = elements ? elements : BUFFER_SCALARS / LEN(leaves) + INTEGER_LIMIT;
        if (binding->kind == BINDING_TEXTURE) {
            HandleShape shape = handle_shape(binding->type);
            count = 1;
            for (uint32_t axis = 0; axis < COUNT_OF(binding->extent); axis++) {
                binding->extent[axis] = axis < shape.dimensions + (shape.array || shape.cube) ? TEXTURE_EDGE : 1;
                count *= binding->extent[axis];
            }
        }
        binding_resize(binding, count * stride);
    }
    for (uint64_t i = 0; i < count; i++)
        FOR_EACH (leaf, leaves)
            if (type_is_scalar(leaf.type))
                leaf_write(binding->layout, leaf.type, binding->bytes + i * stride + leaf.offset,
                           draw_scalar(random, leaf.type->kind, positive));
    arrfree(leaves);
}

void draw_indices(Binding *binding, Random *random) {
    uint64_t stride = 0;
    Leaf *leaves = numbers_in(binding, &stride);
    bool is_buffer = binding->kind == BINDING_BUFFER || binding->kind == BINDING_POINTER;
    if (is_buffer && LEN(leaves) == 1 && kind_is_int(leaves->type->kind)) {
        for (uint32_t i = 0; i < LEN(binding->bytes) / stride; i++) {
            char *other = binding->bytes + random_below(random, i + 1) * stride;
            memmove(binding->bytes + i * stride, other, stride);
            leaf_write(binding->layout, leaves->type, other, i);
        }
    }
    arrfree(leaves);
}
