// Where values lie in memory that a host can see.
#ifndef SD_IR_TARGET_LAYOUT_H
#define SD_IR_TARGET_LAYOUT_H

#include "ir/types.h"

typedef enum {
    LAYOUT_NATURAL, // as sizeof reports: all aligned to its scalars, with no padding at its end; `bool` takes 4 bytes
    LAYOUT_C,       // the same with that padding and a 1-byte `bool`: the CPU target
    LAYOUT_CUDA,    // as LAYOUT_C, but vectors of 2 and 4 are aligned to their size, up to 16
    LAYOUT_SCALAR,  // as LAYOUT_NATURAL, but resources take no room: Vulkan's scalar layout
    LAYOUT_STD430,
    LAYOUT_STD140,
    LAYOUT_D3D_CONSTANT,    // HLSL's constant buffers: nothing straddles 16 bytes, and arrays and structs start there
    LAYOUT_METAL,           // std430 with a 1-byte `bool`, and vectors of 3 as large as those of 4
    LAYOUT_METAL_ARGUMENTS, // the same in an argument buffer, where each resource takes 8 bytes
} LayoutRules;

typedef struct {
    LayoutRules rules;
    bool column_major; // matrices lie as arrays of columns
} Layout;

typedef struct {
    uint64_t size;
    uint32_t alignment;
} Extent;

// Resources take no room from LAYOUT_SCALAR to LAYOUT_METAL; before, a buffer is a pointer and a count, a handle 8
// bytes.
Extent layout_extent(Layout layout, Type *type);
// From one element of an array or buffer to the next.
uint64_t layout_stride(Layout layout, Type *element);
uint64_t layout_field_offset(Layout layout, Type *structure, uint32_t field);
// Those of all fields, as an stb_ds array, in the time that the last one takes.
uint64_t *layout_field_offsets(Layout layout, Type *structure);
// Where the source has put a field, if these rules let it.
#define NO_DECLARED_OFFSET UINT64_MAX
uint64_t layout_declared_offset(Layout layout, const Field *field);
// Applies the `data_layout` attribute of a buffer.
LayoutRules layout_declared_rules(LayoutRules otherwise, Attribute *attributes);
// Applies the `matrix_layout` attribute ("row" or "column") of a module, global or field.
Layout layout_with_attributes(Layout layout, Attribute *attributes);
// The array of rows or of columns that a matrix is stored as.
Type *layout_matrix_storage(Layout layout, Type *matrix);

#endif
