#include "ir/target/layout.h"

#include "ir/target/bindings.h"

enum { STD140_ALIGNMENT = 16, POINTER_SIZE = 8 };

static uint64_t align_up(uint64_t offset, uint32_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}
static bool is_std(Layout layout) { return layout.rules >= LAYOUT_STD430; }
static bool is_metal(Layout layout) { return layout.rules >= LAYOUT_METAL; }
static bool is_d3d(Layout layout) { return layout.rules == LAYOUT_D3D_CONSTANT; }

static bool lacks_tail_padding(Layout layout) {
    return is_d3d(layout) || layout.rules == LAYOUT_NATURAL || layout.rules == LAYOUT_SCALAR;
}

static uint32_t container_alignment(Layout layout, uint32_t members) {
    return layout.rules == LAYOUT_STD140 || is_d3d(layout) ? MAX(members, STD140_ALIGNMENT) : members;
}

Layout layout_with_attributes(Layout layout, Attribute *attributes) {
    const char *order = attribute_text(attributes, ATTR_MATRIX_LAYOUT);
    if (order)
        layout.column_major = equal(order, "column");
    return layout;
}

LayoutRules layout_declared_rules(LayoutRules otherwise, Attribute *attributes) {
    const char *declared = attribute_text(attributes, ATTR_DATA_LAYOUT);
    if (!declared)
        return otherwise;
    if (strncmp(declared, "Std", 3) == 0)
        return equal(declared, "Std140DataLayout") ? LAYOUT_STD140 : LAYOUT_STD430;
    if (equal(declared, "D3DConstantDataLayout"))
        return LAYOUT_D3D_CONSTANT;
    return equal(declared, "CDataLayout") ? LAYOUT_C : LAYOUT_SCALAR;
}

Type *layout_matrix_storage(Layout layout, Type *matrix) {
    if (!layout.column_major)
        return type_array(matrix->element, matrix->count);
    return type_array(type_vector(type_lane(matrix->element), matrix->count), type_lane_count(matrix->element));
}

uint64_t layout_declared_offset(Layout layout, const Field *field) {
    bool is_vulkan = layout.rules == LAYOUT_SCALAR || layout.rules == LAYOUT_STD430 || layout.rules == LAYOUT_STD140;
    if (!field->attributes || !(is_vulkan || is_d3d(layout)))
        return NO_DECLARED_OFFSET;
    uint64_t packed = attribute_number(field->attributes, ATTR_PACK_OFFSET, NO_DECLARED_OFFSET);
    return is_vulkan ? attribute_number(field->attributes, ATTR_OFFSET, packed) : packed;
}

// Lays out the fields before `stop`; the size is where that one, or the end of them all, lies. `offsets` may be NULL.
static Extent place_fields(Layout layout, Type *structure, uint32_t stop, uint64_t **offsets) {
    Extent extent = {0, 1};
    uint64_t next = 0;
    FOR_EACH (field, structure->fields) {
        Extent member = layout_extent(layout_with_attributes(layout, field.attributes), field.type);
        uint64_t offset = layout_declared_offset(layout, &field);
        if (offset == NO_DECLARED_OFFSET) {
            offset = align_up(next, member.alignment);
            if (is_d3d(layout) && offset % STD140_ALIGNMENT + member.size > STD140_ALIGNMENT)
                offset = align_up(offset, STD140_ALIGNMENT);
        }
        if (field_index == stop)
            return (Extent){offset, extent.alignment};
        if (offsets)
            arrput(*offsets, offset);
        next = offset + member.size;
        extent.size = MAX(extent.size, next);
        extent.alignment = MAX(extent.alignment, member.alignment);
    }
    return extent;
}

uint64_t layout_field_offset(Layout layout, Type *structure, uint32_t field) {
    return place_fields(layout, structure, field, NULL).size;
}

uint64_t *layout_field_offsets(Layout layout, Type *structure) {
    uint64_t *offsets = NULL;
    place_fields(layout, structure, UINT32_MAX, &offsets);
    return offsets;
}

static uint64_t stride_of(Layout layout, Extent element) {
    return align_up(element.size, container_alignment(layout, element.alignment));
}

uint64_t layout_stride(Layout layout, Type *element) { return stride_of(layout, layout_extent(layout, element)); }

Extent layout_extent(Layout layout, Type *type) {
    switch (type->kind) {
    case TYPE_VOID: return (Extent){0, 1};
    case TYPE_BOOL: {
        bool is_byte = layout.rules == LAYOUT_C || layout.rules == LAYOUT_CUDA || is_metal(layout);
        return is_byte ? (Extent){1, 1} : (Extent){4, 4};
    }
    case TYPE_VECTOR: {
        uint32_t lane = layout_extent(layout, type->element).alignment, alignment = lane;
        if (is_std(layout) && !is_d3d(layout))
            alignment = lane * (type->count == 3 ? 4 : type->count);
        else if (layout.rules == LAYOUT_CUDA && type->count != 3)
            alignment = MIN(lane * type->count, 16);
        return (Extent){is_metal(layout) ? alignment : (uint64_t)lane * type->count, alignment};
    }
    case TYPE_MATRIX: return layout_extent(layout, layout_matrix_storage(layout, type));
    case TYPE_ARRAY: {
        Extent element = layout_extent(layout, type->element);
        if (!element.size)
            return element;
        uint64_t stride = stride_of(layout, element),
                 unused = lacks_tail_padding(layout) && type->count ? stride - element.size : 0;
        return (Extent){stride * type->count - unused, container_alignment(layout, element.alignment)};
    }
    case TYPE_STRUCT: {
        Extent extent = place_fields(layout, type, UINT32_MAX, NULL);
        if (extent.size)
            extent.alignment = container_alignment(layout, extent.alignment);
        return (Extent){lacks_tail_padding(layout) ? extent.size : align_up(extent.size, extent.alignment),
                        extent.alignment};
    }
    case TYPE_POINTER: return (Extent){POINTER_SIZE, POINTER_SIZE};
    case TYPE_BUFFER:
    case TYPE_HANDLE: {
        if (layout.rules == LAYOUT_METAL_ARGUMENTS)
            return (Extent){type_is_combined_sampler(type) ? 2 * POINTER_SIZE : POINTER_SIZE, POINTER_SIZE};
        bool has_count = type->kind == TYPE_BUFFER && type->space != SPACE_UNIFORM;
        if (layout.rules >= LAYOUT_SCALAR)
            return (Extent){0, 1};
        return (Extent){has_count ? 2 * POINTER_SIZE : POINTER_SIZE, POINTER_SIZE};
    }
    default: return (Extent){kind_bits(type->kind) / 8, kind_bits(type->kind) / 8};
    }
}
