// Finds where a parameter lies among the bindings of a kernel.
#include "ir/target/bindings.h"
#include "passes/host/host.h"
#include "tools/runtime/parameters.h"

// A member of a value or of a constant buffer, or a resource with its own binding.
typedef struct {
    uint32_t binding;
    const char *name;
    Type *type;
    Layout layout;
    uint64_t offset;
} Cursor;

static Cursor at_binding(Binding **bindings, uint32_t index) {
    Binding *binding = bindings[index];
    Type *type = binding->kind == BINDING_CONSTANTS ? binding->element : binding->type;
    return (Cursor){index, binding->name, type, binding->layout, 0};
}

static Cursor at_root(Binding **bindings, uint32_t root) {
    uint32_t index = 0;
    while (bindings[index]->parent || root--)
        index++;
    return at_binding(bindings, index);
}

static Cursor at_member(Binding **bindings, Cursor at, uint32_t index) {
    if (at.type->kind == TYPE_STRUCT) {
        at.offset += layout_field_offset(at.layout, at.type, index);
        at.layout = layout_with_attributes(at.layout, at.type->fields[index].attributes);
        at.name = format("%s.%s", at.name, at.type->fields[index].name);
    } else {
        at.offset += index * layout_stride(at.layout, at.type->element);
        at.name = format("%s[%u]", at.name, index);
    }
    at.type = type_member(at.type, index);
    if (!type_is_resource(at.type) && at.type->kind != TYPE_POINTER)
        return at;
    for (uint32_t child = at.binding + 1; child < LEN(bindings); child++)
        if (bindings[child]->name == at.name)
            return at_binding(bindings, child);
    fail(NO_LOC, "a host cannot set '%s', which is a %s", at.name, type_name(at.type));
}

static void add_scalars(Scalars *scalars, Binding **bindings, Cursor at) {
    scalars->binding = bindings[at.binding];
    Leaf *leaves = layout_leaves(at.layout, at.type);
    FOR_EACH (leaf, leaves) {
        arrput(scalars->offsets, at.offset + leaf.offset);
        scalars->size = layout_extent((Layout){LAYOUT_C, false}, leaf.type).size;
    }
    arrfree(leaves);
}

Site find_site(Binding **bindings, const HostParameter *parameter) {
    Cursor at = at_root(bindings, parameter->root);
    FOR_EACH (step, parameter->path)
        at = at_member(bindings, at, step);
    Site site = {.resource = -1};
    if (parameter->is_tensor) {
        for (uint32_t field = 1; field < LEN(at.type->fields); field++)
            add_scalars(&site.scalars, bindings, at_member(bindings, at, field));
        at = at_member(bindings, at, 0);
    } else if (parameter->type->kind == TYPE_HANDLE && at.type->kind == TYPE_STRUCT) {
        add_scalars(&site.scalars, bindings, at_member(bindings, at, TEXTURE_SIZE));
        at = at_member(bindings, at, TEXTURE_TEXELS);
    } else if (!type_is_resource(parameter->type) && parameter->type->kind != TYPE_POINTER) {
        add_scalars(&site.scalars, bindings, at);
        return site;
    }
    if (at.type->kind == TYPE_STRUCT) {
        add_scalars(&site.range, bindings, at_member(bindings, at, VIEW_FIRST));
        add_scalars(&site.range, bindings, at_member(bindings, at, VIEW_COUNT));
        at = at_member(bindings, at, VIEW_BUFFER);
    }
    site.resource = (int32_t)at.binding;
    return site;
}

// Where a `bool` takes four bytes, the other three stay zero.
void scalars_write(const Scalars *scalars, const void *from) {
    FOR_EACH (offset, scalars->offsets)
        memcpy(scalars->binding->bytes + offset, (const char *)from + offset_index * scalars->size, scalars->size);
}

void scalars_read(const Scalars *scalars, void *to) {
    FOR_EACH (offset, scalars->offsets)
        memcpy((char *)to + offset_index * scalars->size, scalars->binding->bytes + offset, scalars->size);
}
