#include "ir/target/layout.h"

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

Type *layout_matrix_storage(Layout layout, Type *matrix) {
    if (!layout.column_major)
        return type_array(matrix->element, matrix->count);
    return type_array(type_vector(type_lane(matrix->element), matrix->count), type_lane_count(matrix->element));
}

// Lays out the fields before `stop`; the size is where that one, or the end of the last, lies. `offsets` may be NULL.
static Extent place_fields(Layout layout, Type *structure, uint32_t stop, uint64_t **offsets) {
    Extent extent = {0, 1};
    FOR_EACH (field, structure->fields) {
        Extent member = layout_extent(layout_with_attributes(layout, field.attributes), field.type);
        extent.size = align_up(extent.size, member.alignment);
        if (is_d3d(layout) && extent.size % STD140_ALIGNMENT + member.size > STD140_ALIGNMENT)
            extent.size = align_up(extent.size, STD140_ALIGNMENT);
        if (field_index == stop)
            break;
        if (offsets)
            arrput(*offsets, extent.size);
        extent.size += member.size;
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
            return (Extent){POINTER_SIZE, POINTER_SIZE};
        bool has_count = type->kind == TYPE_BUFFER && type->space != SPACE_UNIFORM;
        if (layout.rules >= LAYOUT_SCALAR)
            return (Extent){0, 1};
        return (Extent){has_count ? 2 * POINTER_SIZE : POINTER_SIZE, POINTER_SIZE};
    }
    default: return (Extent){kind_bits(type->kind) / 8, kind_bits(type->kind) / 8};
    }
}
