// Makes storage types: pads structs, transposes matrices and replaces scalars until the native layout is the wanted
// one.
#include "passes/legalize/storage/storage.h"

#include <stdlib.h>

static Stored *store(StorageTypes *types, Type *type, Memory memory);

static Layout wanted_layout(Memory memory) { return (Layout){memory.wanted, memory.column_major}; }
static Extent native_extent(Memory memory, Type *type) { return layout_extent((Layout){memory.native, false}, type); }
static uint64_t native_stride(Memory memory, Type *type) { return layout_stride((Layout){memory.native, false}, type); }

Memory memory_under(const Legalizer *l, LayoutRules wanted, Attribute *attributes) {
    Layout layout = layout_with_attributes((Layout){wanted, false}, l->module->attributes);
    layout = layout_with_attributes(layout, attributes);
    bool is_native = (wanted == LAYOUT_D3D_CONSTANT && l->target == TARGET_HLSL) || wanted == LAYOUT_METAL_ARGUMENTS;
    LayoutRules native = is_native ? wanted : target_info[l->target].native_rules;
    return (Memory){.wanted = wanted, .native = native, .column_major = layout.column_major};
}

Memory buffer_memory(const Legalizer *l, Type *buffer, Attribute *attributes) {
    bool is_dictated = l->options.buffer_rules && buffer->space != SPACE_UNIFORM;
    LayoutRules rules = is_dictated ? *l->options.buffer_rules : contents_rules(l->target, buffer, attributes);
    Memory memory = memory_under(l, rules, attributes);
    memory.is_boxed = buffer->space != SPACE_UNIFORM;
    if (lacks(l, HAS_RESOURCE_VALUES)) {
        TypeKind kind = buffer->element->kind;
        memory.in_struct =
            buffer->space == SPACE_UNIFORM ? kind != TYPE_STRUCT : kind == TYPE_ARRAY || kind == TYPE_MATRIX;
        memory.is_boxed |= memory.in_struct;
    }
    return memory;
}

// A struct on its way to being a storage type.
typedef struct {
    StorageTypes *types;
    Memory memory;
    Type *type; // not yet in the module
    uint64_t size;
    bool padded;
} Packer;

static void pad_to(Packer *packer, uint64_t offset) {
    while (packer->size < offset) {
        uint64_t room = offset - packer->size;
        TypeKind kind = room >= 4 && packer->size % 4 == 0   ? TYPE_U32
                        : room >= 2 && packer->size % 2 == 0 ? TYPE_F16
                                                             : TYPE_U8;
        type_add_field(packer->type, format("_pad%u", LEN(packer->type->fields)), type_scalar(kind));
        packer->size += kind_bits(kind) / 8;
        packer->padded = true;
    }
}

// Direct3D's rules are never asked to imitate others, so only a declared offset needs padding there.
static bool pad_for_direct3d(Packer *packer, Extent extent, uint64_t offset) {
    enum { REGISTER_SIZE = 16 };
    bool straddles = offset % REGISTER_SIZE && offset % REGISTER_SIZE + extent.size > REGISTER_SIZE;
    if (offset < packer->size || offset % extent.alignment || straddles)
        return false;
    bool starts_next_register = offset - packer->size < REGISTER_SIZE && offset % REGISTER_SIZE == 0 &&
                                packer->size % REGISTER_SIZE + extent.size > REGISTER_SIZE;
    if (!starts_next_register && offset - packer->size >= extent.alignment)
        pad_to(packer, offset);
    return true;
}

// Returns whether the field lands at `offset`.
static bool pack_field(Packer *packer, const char *name, Type *type, uint64_t offset) {
    Extent extent = native_extent(packer->memory, type);
    bool fits = offset >= packer->size && offset % extent.alignment == 0;
    if (packer->memory.native == LAYOUT_D3D_CONSTANT)
        fits = pad_for_direct3d(packer, extent, offset);
    else if (fits && offset - packer->size >= extent.alignment)
        pad_to(packer, offset);
    type_add_field(packer->type, name, type);
    packer->size = offset + extent.size;
    return fits;
}

typedef struct {
    uint64_t offset;
    uint32_t field;
} FieldPlace;

static int compare_places(const void *left, const void *right) {
    const FieldPlace *a = left, *b = right;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->field < b->field ? -1 : 1;
}

// Declared offsets need not follow the order of the fields.
static FieldPlace *fields_by_offset(Layout layout, Type *structure) {
    uint64_t *offsets = layout_field_offsets(layout, structure);
    FieldPlace *places = NULL;
    FOR_EACH (offset, offsets)
        arrput(places, ((FieldPlace){offset, offset_index}));
    if (places)
        qsort(places, LEN(places), sizeof *places, compare_places);
    arrfree(offsets);
    return places;
}

static bool declares_offset(const Field *field) {
    return has_attribute(field->attributes, ATTR_OFFSET) || has_attribute(field->attributes, ATTR_PACK_OFFSET);
}

static Type *finish_struct(Packer *packer, const char *name) {
    static const char *const suffixes[] = {[LAYOUT_STD430] = "std430", [LAYOUT_STD140] = "std140"};
    const char *suffix = packer->memory.wanted < COUNT_OF(suffixes) ? suffixes[packer->memory.wanted] : NULL;
    Type *type = module_add_struct(packer->types->l->module, format("%s_%s", name, suffix ? suffix : "stored"));
    type->fields = packer->type->fields;
    if (packer->memory.atomic)
        set_attribute_flag(&type->attributes, ATTR_ATOMIC);
    return type;
}

static void store_struct(StorageTypes *types, Stored *stored, Memory memory) {
    Type *logical = stored->logical;
    Packer packer = {types, memory, type_new_struct(logical->name), 0, false};
    stored->fields = NEW_ARRAY(uint32_t, LEN(logical->fields));
    bool same = !memory.atomic;
    FOR_EACH (field, logical->fields) {
        Memory inner = memory;
        inner.column_major = layout_with_attributes(wanted_layout(memory), field.attributes).column_major;
        Stored *member = store(types, field.type, inner);
        arrput(stored->members, member);
        // The target's compiler would not know what the attributes do to the struct's size.
        same &= member->type == field.type && !(inner.column_major && type_contains(field.type, TYPE_MATRIX));
        same &= !declares_offset(&field) || !lacks(types->l, HAS_RESOURCE_VALUES);
        if (types->l->target == TARGET_SPIRV && declares_offset(&field) &&
            layout_declared_offset(wanted_layout(memory), &field) == NO_DECLARED_OFFSET)
            fail_unsupported(types->l, NO_LOC, format("the offset of '%s' under this buffer's layout", field.name));
    }
    FieldPlace *places = fields_by_offset(wanted_layout(memory), logical);
    FOR_EACH (place, places) {
        Stored *member = stored->members[place.field];
        if (!member->type)
            continue;
        stored->fits &=
            member->fits & pack_field(&packer, logical->fields[place.field].name, member->type, place.offset);
        stored->fields[place.field] = LEN(packer.type->fields) - 1;
    }
    arrfree(places);
    if (!packer.type->fields) {
        stored->type = NULL;
        return;
    }
    uint64_t size = layout_extent(wanted_layout(memory), logical).size;
    if (stored->fits && native_extent(memory, packer.type).size < size)
        pad_to(&packer, size);
    stored->type = same && !packer.padded ? logical : finish_struct(&packer, logical->name);
}

static void store_elements(StorageTypes *types, Stored *stored, Type *array, Memory memory) {
    memory.is_boxed = true;
    Stored *element = store(types, array->element, memory);
    arrput(stored->members, element);
    stored->fits = element->fits;
    if (element->type != array->element || stored->transposed)
        stored->type = element->type ? type_array(element->type, array->count) : NULL;
}

static void store_vector(StorageTypes *types, Stored *stored, Memory memory) {
    Type *logical = stored->logical;
    Stored *lane = store(types, logical->element, memory);
    arrput(stored->members, lane);
    bool as_array = memory.scalars || (memory.atomic && kind_bits(lane->type->kind) == 32);
    stored->type = as_array ? type_array(lane->type, logical->count) : type_vector(lane->type, logical->count);
}

// An argument buffer hands its orientation down to the buffers in it, and its rules to the constant ones.
static void store_argument(StorageTypes *types, Stored *stored, Memory memory) {
    Type *resource = stored->logical;
    if (resource->kind != TYPE_BUFFER)
        return;
    stored->contents = buffer_memory(types->l, resource, NULL);
    stored->contents.column_major = memory.column_major;
    if (type_is_constant_buffer(resource))
        stored->contents.wanted = stored->contents.native = LAYOUT_METAL_ARGUMENTS;
    stored->type = stored_buffer(types, resource, stored->contents);
}

static Type *stored_scalar(Type *type, Memory memory) {
    if (type->kind == TYPE_BOOL && layout_extent(wanted_layout(memory), type).size == 4)
        return T_U32;
    if (type->kind == TYPE_BOOL && native_extent(memory, type).size == 4)
        return type_scalar(TYPE_U8);
    return memory.as_bits && (type->kind == TYPE_F32 || type->kind == TYPE_F64) ? unsigned_like(type) : type;
}

// Wraps a value in a struct if it must be one, or needs padding to reach its stride.
static Stored *box(StorageTypes *types, Type *type, Memory memory) {
    Memory inner = memory;
    inner.is_boxed = inner.in_struct = false;
    Stored *value = store(types, type, inner);
    if (!value->type)
        return value;
    uint64_t stride = layout_stride(wanted_layout(memory), type);
    if (native_stride(memory, value->type) == stride && (!memory.in_struct || value->type->kind == TYPE_STRUCT))
        return value;
    Packer packer = {types, memory, type_new_struct(intern("Element")), 0, false};
    pack_field(&packer, "value", value->type, 0);
    if (native_stride(memory, packer.type) < stride)
        pad_to(&packer, stride);
    Stored *stored = NEW(Stored);
    *stored = (Stored){.logical = type, .type = finish_struct(&packer, "Element"), .boxed = value};
    stored->fits = value->fits && native_stride(memory, stored->type) == stride;
    return stored;
}

static Stored *store_new(StorageTypes *types, Type *type, Memory memory) {
    if (memory.is_boxed)
        return box(types, type, memory);
    Stored *stored = NEW(Stored);
    *stored = (Stored){.logical = type, .type = type, .fits = true};
    switch (type->kind) {
    case TYPE_VECTOR: store_vector(types, stored, memory); break;
    case TYPE_MATRIX:
        stored->transposed = memory.column_major;
        store_elements(types, stored, layout_matrix_storage(wanted_layout(memory), type), memory);
        break;
    case TYPE_ARRAY: store_elements(types, stored, type, memory); break;
    case TYPE_STRUCT: store_struct(types, stored, memory); break;
    case TYPE_BUFFER:
    case TYPE_HANDLE:
        if (memory.wanted == LAYOUT_METAL_ARGUMENTS)
            store_argument(types, stored, memory);
        else if (lacks(types->l, HAS_RESOURCE_VALUES))
            stored->type = NULL;
        break;
    default: stored->type = stored_scalar(type, memory); break;
    }
    return stored;
}

static Stored *store(StorageTypes *types, Type *type, Memory memory) {
    StoredKey key = {type, memory};
    Stored *stored = hmget(types->known, key);
    if (stored)
        return stored;
    bool orientation_is_idle = memory.column_major && !type_contains(type, TYPE_MATRIX) &&
                               !(memory.wanted == LAYOUT_METAL_ARGUMENTS && type_contains(type, TYPE_BUFFER));
    memory.column_major &= !orientation_is_idle; // so that both orientations share one type
    stored = orientation_is_idle ? store(types, type, memory) : store_new(types, type, memory);
    hmput(types->known, key, stored);
    return stored;
}

static const char *offset_hint(const Type *type) {
    FOR_EACH (field, type->fields)
        if (declares_offset(&field))
            return "; do its fields overlap, or lie at offsets that they cannot have?";
    return "";
}

Stored *storage_type(StorageTypes *types, Type *type, Memory memory) {
    Stored *stored = store(types, type, memory);
    if (!stored->fits) {
        memory.scalars = true;
        // The vector becomes an array, which cannot be the element of a shader's buffer.
        memory.in_struct |= memory.is_boxed && type->kind == TYPE_VECTOR && types->l->target == TARGET_HLSL;
        stored = store(types, type, memory);
    }
    if (!stored->fits)
        fail_unsupported(types->l, types->loc,
                         format("the layout of %s in a buffer%s", type_name(type), offset_hint(type)));
    return stored;
}

Type *stored_buffer(StorageTypes *types, Type *type, Memory memory) {
    if (type->kind == TYPE_ARRAY)
        return type_array(stored_buffer(types, type->element, memory), type->count);
    if (type->element->kind == TYPE_VOID)
        return type;
    // C's rules would leave room for them.
    if ((type->space != SPACE_UNIFORM || memory.wanted == LAYOUT_C) && lacks(types->l, HAS_RESOURCE_VALUES) &&
        type_has_resource(type->element))
        fail_unsupported(types->l, NO_LOC, format("resources in the elements of a buffer, as in %s", type_name(type)));
    Stored *stored = storage_type(types, type->element, memory);
    return type_buffer(type->space, stored->type ? stored->type : T_U32);
}
