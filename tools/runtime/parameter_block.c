#include "tools/runtime/parameter_block.h"

#include "ir/target/bindings.h"

enum { WIDEST_ALIGNMENT = 16 };

static uint64_t make_room(Text *block, Extent extent) {
    uint64_t offset = (LEN(*block) + extent.alignment - 1) / extent.alignment * extent.alignment;
    while (LEN(*block) < offset + extent.size)
        text_append_span(block, "", 1);
    return offset;
}

static bool is_left_out(const Binding *binding) { return binding->global && is_view(binding->global->attributes); }

ParameterBlock parameter_block_create(Binding **bindings, LayoutRules rules) {
    ParameterBlock block = {.bindings = bindings};
    uint64_t *offsets = NEW_ARRAY(uint64_t, LEN(bindings)); // in its parent or the block
    FOR_EACH (binding, bindings) {
        Extent extent = layout_extent((Layout){rules, binding->layout.column_major}, binding->type);
        if (binding->parent)
            offsets[binding_index] = binding->offset;
        else if (!is_left_out(binding))
            offsets[binding_index] = make_room(&block.bytes, extent);
    }
    // A device may read the whole struct, with the padding at its end.
    make_room(&block.bytes, (Extent){WIDEST_ALIGNMENT, 1});
    FOR_EACH (binding, bindings) {
        char *holder = binding->parent ? binding->parent->bytes : block.bytes;
        if (!binding->parent && is_left_out(binding))
            holder = allocate(MAX(LEN(binding->bytes), WIDEST_ALIGNMENT));
        BlockPlace place = {holder + offsets[binding_index], 0};
        if (binding->kind == BINDING_BUFFER)
            place.stride = MAX(binding_stride(binding), 1);
        arrput(block.places, place);
    }
    return block;
}

void parameter_block_fill(const ParameterBlock *block, const Span *spans) {
    // A binding comes before the resources in it, whose handles are among the bytes that it passes on.
    for (uint32_t i = LEN(block->bindings); i--;) {
        const Binding *binding = block->bindings[i];
        BlockPlace place = block->places[i];
        if (binding->kind == BINDING_VALUE) {
            if (LEN(binding->bytes))
                memcpy(place.to, binding->bytes, LEN(binding->bytes));
            continue;
        }
        uint64_t address = binding->kind == BINDING_CONSTANTS ? (uintptr_t)binding->bytes : spans[i].start;
        memcpy(place.to, &address, sizeof address);
        if (place.stride) {
            uint64_t count = spans[i].size / place.stride;
            memcpy(place.to + sizeof address, &count, sizeof count);
        }
    }
}
