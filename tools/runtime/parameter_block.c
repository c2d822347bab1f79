#include "tools/runtime/parameter_block.h"

enum { WIDEST_ALIGNMENT = 16 };

static uint64_t make_room(Text *block, Extent extent) {
    uint64_t offset = (LEN(*block) + extent.alignment - 1) / extent.alignment * extent.alignment;
    while (LEN(*block) < offset + extent.size)
        text_append_span(block, "", 1);
    return offset;
}

ParameterBlocks parameter_blocks_create(Binding **bindings, LayoutRules rules) {
    ParameterBlocks blocks = {.bindings = bindings};
    uint64_t *offsets = NEW_ARRAY(uint64_t, LEN(bindings)); // in its parent or its block
    FOR_EACH (binding, bindings) {
        Text *block = binding->global ? &blocks.globals : &blocks.entry;
        Extent extent = layout_extent((Layout){rules, binding->layout.column_major}, binding->type);
        offsets[binding_index] = binding->parent ? binding->offset : make_room(block, extent);
    }
    // A device may read a whole struct, with the padding at its end.
    make_room(&blocks.globals, (Extent){WIDEST_ALIGNMENT, 1});
    make_room(&blocks.entry, (Extent){WIDEST_ALIGNMENT, 1});
    FOR_EACH (binding, bindings) {
        char *holder = binding->global ? blocks.globals : blocks.entry;
        if (binding->parent)
            holder = binding->parent->bytes;
        HandlePlace place = {holder + offsets[binding_index], 0};
        if (binding->kind == BINDING_BUFFER)
            place.stride = MAX(binding_stride(binding), 1);
        arrput(blocks.handles, place);
    }
    return blocks;
}

void parameter_blocks_fill(const ParameterBlocks *blocks, const Span *spans) {
    // A binding comes before the resources in it, whose handles are among the bytes that it passes on.
    for (uint32_t i = LEN(blocks->bindings); i--;) {
        const Binding *binding = blocks->bindings[i];
        HandlePlace place = blocks->handles[i];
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
