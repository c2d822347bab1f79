// Random contents for parameters, uniforms and buffers.
#include "ir/eval/eval.h"
#include "tools/gradcheck/subject.h"

enum { BUFFER_SCALARS = 4096, INTEGER_LIMIT = 4, TEXTURE_EDGE = 16 };

Leaf *numbers_in(const Binding *binding, uint64_t *stride) {
    Leaf *scalars = binding_scalars(binding);
    *stride = binding_stride(binding);
    if (binding->element->kind == TYPE_VOID) {
        scalars[0].type = T_F32;
        *stride = sizeof(float);
    }
    return scalars;
}

// Positive floats are the domain of many functions.
static uint64_t draw_scalar(Random *random, TypeKind kind, bool positive) {
    if (!kind_is_float(kind))
        return random_below(random, kind == TYPE_BOOL ? 2 : INTEGER_LIMIT);
    return scalar_from_double(kind, positive ? random_between(random, 0.05, 1) : random_between(random, -2, 2));
}

void draw_binding(Binding *binding, Random *random, bool positive, uint64_t elements) {
    uint64_t stride = 0, count = 1;
    Leaf *scalars = numbers_in(binding, &stride);
    if (binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS && scalars) {
        count = elements ? elements : BUFFER_SCALARS / LEN(scalars) + INTEGER_LIMIT;
        if (binding->kind == BINDING_TEXTURE)
            count = (uint64_t)TEXTURE_EDGE * TEXTURE_EDGE * TEXTURE_EDGE;
        binding_resize(binding, count * stride);
        binding->extent[0] = binding->extent[1] = binding->extent[2] = TEXTURE_EDGE;
    }
    for (uint64_t i = 0; i < count; i++)
        FOR_EACH (leaf, scalars)
            leaf_write(binding->layout, leaf.type, binding->bytes + i * stride + leaf.offset,
                       draw_scalar(random, leaf.type->kind, positive));
    arrfree(scalars);
}
