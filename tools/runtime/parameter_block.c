#include "tools/runtime/parameter_block.h"

static void write_handle(char *to, const Binding *binding, uint64_t address) {
    uint64_t handle[2] = {address, binding->kind == BINDING_BUFFER ? binding_count(binding) : 0};
    memcpy(to, handle, binding->kind == BINDING_BUFFER ? sizeof handle : sizeof address);
}

void write_inner_handles(Binding **bindings, const uint64_t *addresses) {
    FOR_EACH (binding, bindings)
        if (binding->parent)
            write_handle(binding->parent->bytes + binding->offset, binding, addresses[binding_index]);
}

Text pack_parameter_block(Binding **bindings, const uint64_t *addresses, bool globals) {
    Text block = NULL;
    FOR_EACH (binding, bindings) {
        if (binding->parent || (binding->global != NULL) != globals)
            continue;
        Extent extent = layout_extent(binding->layout, binding->type);
        while (LEN(block) % extent.alignment)
            text_append_span(&block, "", 1);
        if (binding->kind == BINDING_VALUE) {
            text_append_span(&block, binding->bytes, extent.size);
        } else {
            char handle[2 * sizeof *addresses];
            write_handle(handle, binding, addresses[binding_index]);
            text_append_span(&block, handle, extent.size);
        }
    }
    return block;
}
