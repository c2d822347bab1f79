#include "ir/types.h"
#include "ir/forms/syntax.h"
#include "ir/support/intern_set.h"

typedef struct {
    Type scalars[TYPE_F64 + 1];
    InternSet derived;
    Type **structs;
    uint32_t count;
} Types;

static Types *types(void) {
    void **slot = context_slot(SLOT_TYPES);
    if (!*slot) {
        Types *table = *slot = NEW(Types);
        for (TypeKind kind = TYPE_VOID; kind <= TYPE_F64; kind++)
            table->scalars[kind] = (Type){.kind = kind, .id = table->count++};
    }
    return *slot;
}

static bool same_type(const void *object, const void *key) {
    const Type *a = object, *b = key;
    return a->kind == b->kind && a->space == b->space && a->count == b->count && a->element == b->element &&
           a->name == b->name;
}

static Type *derive(Type key) {
    Types *table = types();
    uint64_t hash = hash_mix(hash_mix(key.kind << 8 | key.space, key.count), key.element->id);
    void **slot = intern_set_slot(&table->derived, hash, &key, same_type);
    if (!*slot) {
        key.id = table->count++;
        *slot = memcpy(NEW(Type), &key, sizeof key);
    }
    return *slot;
}

Type *type_scalar(TypeKind kind) { return &types()->scalars[kind]; }
Type *type_wide(Type *scalar) { return derive((Type){.kind = TYPE_WIDE, .count = WIDE_LANES, .element = scalar}); }
Type *type_vector(Type *scalar, uint32_t count) {
    return count == 1 ? scalar : derive((Type){.kind = TYPE_VECTOR, .count = count, .element = scalar});
}
Type *type_matrix(Type *row, uint32_t rows) {
    return derive((Type){.kind = TYPE_MATRIX, .count = rows, .element = row});
}
Type *type_array(Type *element, uint32_t count) {
    return derive((Type){.kind = TYPE_ARRAY, .count = count, .element = element});
}
Type *type_pointer(Space space, Type *pointee) {
    return derive((Type){.kind = TYPE_POINTER, .space = space, .element = pointee});
}
Type *type_buffer(Space space, Type *element) {
    return derive((Type){.kind = TYPE_BUFFER, .space = space, .element = element});
}
Type *type_handle(const char *name, Type *element) {
    return derive((Type){.kind = TYPE_HANDLE, .name = intern(name), .element = element});
}

Type *type_new_struct(const char *name) {
    Type *type = NEW(Type);
    *type = (Type){.kind = TYPE_STRUCT, .id = types()->count++, .name = intern(name)};
    arrput(types()->structs, type);
    return type;
}

bool any_struct_has_functions(void) {
    FOR_EACH_OF (type, types()->structs)
        if (type->zero || type->add)
            return true;
    return false;
}

uint32_t type_add_field(Type *structure, const char *name, Type *type) {
    arrput(structure->fields, ((Field){.name = intern(name), .type = type, .differential = -1}));
    return LEN(structure->fields) - 1;
}

uint32_t type_id_limit(void) { return types()->count; }

uint32_t kind_bits(TypeKind kind) {
    static const uint8_t bits[TYPE_F64 + 1] = {0, 1, 8, 16, 32, 64, 8, 16, 32, 64, 16, 32, 64};
    return kind <= TYPE_F64 ? bits[kind] : 64;
}

uint32_t type_leaf_count(const Type *type) {
    uint64_t count = 0;
    if (type->kind == TYPE_STRUCT) {
        for (uint32_t i = 0; i < LEN(type->fields) && count < UINT32_MAX; i++)
            count += type_leaf_count(type->fields[i].type);
    } else {
        count =
            type_is_aggregate(type) ? (uint64_t)type->count * type_leaf_count(type->element) : type_lane_count(type);
    }
    return (uint32_t)MIN(count, UINT32_MAX);
}

bool type_contains(const Type *type, TypeKind kind) {
    if (type->kind == kind)
        return true;
    FOR_EACH (field, type->fields)
        if (type_contains(field.type, kind))
            return true;
    return type_is_aggregate(type) && type->kind != TYPE_STRUCT && type_contains(type->element, kind);
}

void type_allow_differential(Type *type) {
    if (type->kind == TYPE_ARRAY)
        return type_allow_differential(type->element);
    if (!type_is_reference(type) || type->diff_kind)
        return;
    bool is_read_only = type->kind == TYPE_BUFFER && type->space == SPACE_READONLY;
    type->diff_kind = DIFF_POINTER;
    type->differential = is_read_only ? type_buffer(SPACE_STORAGE, type->element) : type;
    type_allow_differential(type->differential);
}

DiffKind type_diff_kind(Type *type) {
    if (type->kind == TYPE_STRUCT || type_is_reference(type))
        return type->diff_kind;
    if (type_is_aggregate(type))
        return type_diff_kind(type->element);
    return kind_is_float(type->kind) ? DIFF_VALUE : DIFF_NONE;
}

Type *type_differential(Type *type) {
    if (type->kind == TYPE_STRUCT || type_is_reference(type))
        return type->differential;
    if (type->kind != TYPE_ARRAY)
        return type_diff_kind(type) ? type : NULL;
    Type *element = type_differential(type->element);
    return element ? type_array(element, type->count) : NULL;
}

bool type_has_custom_differential(Type *type) {
    if (type->kind == TYPE_ARRAY)
        return type_has_custom_differential(type->element);
    if (type->kind != TYPE_STRUCT || !type->diff_kind)
        return false;
    if (type->diff_kind == DIFF_POINTER || type->zero || type->add)
        return true;
    uint32_t mapped = 0, carried = 0;
    FOR_EACH (field, type->fields)
        mapped += field.differential >= 0;
    FOR_EACH (field, type->differential->fields)
        carried += type_diff_kind(field.type) != DIFF_NONE && (type->differential != type || field.differential >= 0);
    return type->differential->kind != TYPE_STRUCT || carried > mapped;
}

const char *space_name(Space space) {
    static const char names[SPACE_COUNT][9] = {"local",    "private", "shared", "uniform",
                                               "readonly", "storage", "device"};
    return names[space];
}

const char *type_name(Type *type) {
    static const char scalars[TYPE_F64 + 1][5] = {"void", "bool", "i8",  "i16", "i32", "i64", "u8",
                                                  "u16",  "u32",  "u64", "f16", "f32", "f64"};
    switch (type->kind) {
    case TYPE_VECTOR: return format("%sx%u", type_name(type->element), type->count);
    case TYPE_WIDE: return format("%sxN", type_name(type->element));
    case TYPE_MATRIX: return format("matrix<%u, %s>", type->count, type_name(type->element));
    case TYPE_ARRAY: return format("array<%u, %s>", type->count, type_name(type->element));
    case TYPE_STRUCT: return format("$%s", quoted_if_needed(type->name));
    case TYPE_POINTER: return format("ptr<%s, %s>", space_name(type->space), type_name(type->element));
    case TYPE_BUFFER: return format("buffer<%s, %s>", space_name(type->space), type_name(type->element));
    case TYPE_HANDLE: return format("handle<%s, %s>", quoted(type->name), type_name(type->element));
    default: return scalars[type->kind];
    }
}

bool type_has_narrow_scalars(const Type *type) {
    static const TypeKind narrow[] = {TYPE_I8, TYPE_U8, TYPE_I16, TYPE_U16, TYPE_F16};
    for (size_t i = 0; i < COUNT_OF(narrow); i++)
        if (type_contains(type, narrow[i]))
            return true;
    return false;
}
