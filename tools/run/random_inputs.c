// Seeded inputs for a kernel that was given none. Integers are small, since most are indices and counts.
#include "ir/eval/eval.h"
#include "tools/driver/random.h"
#include "tools/run/run.h"

enum { BUFFER_ELEMENTS = 4096, MAX_BUFFER_SCALARS = 1 << 15, TEXTURE_SIDE = 8 };

static uint64_t random_scalar(Random *random, TypeKind kind, bool is_varied, bool is_uniform) {
    if (kind_is_float(kind))
        return scalar_from_double(kind, random_between(random, is_varied ? -1 : 0.1, 1));
    if (kind == TYPE_BOOL)
        return random_below(random, 2);
    uint32_t limit = is_varied ? 16 : 4;
    // A count of 0 would leave nothing to run.
    return is_uniform ? 2 + random_below(random, limit - 2) : random_below(random, limit);
}

static void give_room(Binding *binding, uint32_t scalars_in_element) {
    uint64_t count = MAX(MIN(BUFFER_ELEMENTS, MAX_BUFFER_SCALARS / scalars_in_element), 1);
    if (binding->kind == BINDING_TEXTURE) {
        count = (uint64_t)TEXTURE_SIDE * TEXTURE_SIDE * TEXTURE_SIDE;
        binding->extent[0] = binding->extent[1] = binding->extent[2] = TEXTURE_SIDE;
    }
    binding_resize(binding, count * binding_stride(binding));
}

// Nothing says what its words are, so they are floats in one kind of input and integers in the other.
static void fill_bytes(Binding *binding, Random *random, bool is_varied) {
    Type *word = is_varied ? T_U32 : T_F32;
    binding_resize(binding, BUFFER_ELEMENTS * sizeof(uint32_t));
    for (size_t offset = 0; offset < LEN(binding->bytes); offset += sizeof(uint32_t))
        leaf_write(binding->layout, word, binding->bytes + offset, random_scalar(random, word->kind, is_varied, false));
}

static void fill_elements(Binding *binding, Random *random, bool is_varied, bool is_uniform) {
    Leaf *scalars = binding_scalars(binding);
    if (scalars && !is_uniform)
        give_room(binding, LEN(scalars));
    uint64_t stride = binding_stride(binding), count = binding_count(binding);
    for (uint64_t i = 0; i < count; i++)
        FOR_EACH (leaf, scalars)
            leaf_write(binding->layout, leaf.type, binding->bytes + i * stride + leaf.offset,
                       random_scalar(random, leaf.type->kind, is_varied, is_uniform));
    arrfree(scalars);
}

static bool wants_numbers(const Kernel *kernel, const Binding *binding, bool is_uniform) {
    if (!is_uniform)
        return !LEN(binding->bytes) && (binding->kind != BINDING_TEXTURE || binding->element->kind != TYPE_VOID);
    bool has_default = binding->global && has_attribute(binding->global->attributes, ATTR_DEFAULT);
    return !has_default && !has_attribute(kernel->entry->module->attributes, ATTR_TEST_INPUT);
}

bool fill_at_random(Kernel *kernel, uint64_t seed, bool is_varied) {
    bool has_filled = false;
    FOR_EACH (binding, kernel->bindings) {
        bool is_uniform = binding->kind == BINDING_VALUE || binding->kind == BINDING_CONSTANTS;
        if (!wants_numbers(kernel, binding, is_uniform))
            continue;
        // By name, so that a binding's numbers do not depend on which others there are.
        Random random = {stbds_hash_string((char *)binding->name, seed)};
        if (binding->element->kind == TYPE_VOID)
            fill_bytes(binding, &random, is_varied);
        else
            fill_elements(binding, &random, is_varied, is_uniform);
        has_filled = true;
    }
    return has_filled;
}
