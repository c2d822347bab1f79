// Types. All but structs are interned, so equal types are the same pointer.
#ifndef SD_IR_TYPES_H
#define SD_IR_TYPES_H

#include "ir/attributes.h"

typedef struct Type Type;
typedef struct Function Function;

typedef enum {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_I8,
    TYPE_I16,
    TYPE_I32,
    TYPE_I64,
    TYPE_U8,
    TYPE_U16,
    TYPE_U32,
    TYPE_U64,
    TYPE_F16,
    TYPE_F32,
    TYPE_F64,
    TYPE_VECTOR,  // 2 to 4 scalars
    TYPE_MATRIX,  // 1 to 4 rows, each a vector or a scalar: an array in all but its layout in buffers
    TYPE_ARRAY,   // count 0: sized by the host, for arrays of resources only
    TYPE_STRUCT,  // may be empty
    TYPE_POINTER, // to `element` in `space`
    TYPE_BUFFER,  // a handle to elements in `space`; of void for a byte-address buffer
    TYPE_HANDLE,  // any other resource, under its Slang name: Texture2D of `element`, SamplerState of void
    TYPE_WIDE, // a scalar for each thread that a processor runs at once; not an aggregate, as the target picks how many
} TypeKind;

typedef enum {
    SPACE_LOCAL,    // a function's variables
    SPACE_PRIVATE,  // a thread's globals
    SPACE_SHARED,   // a thread group's globals
    SPACE_UNIFORM,  // shader parameters, constant buffers and parameter blocks; never written
    SPACE_READONLY, // read-only buffers; never written
    SPACE_STORAGE,  // read-write buffers
    SPACE_DEVICE,   // raw addresses
    SPACE_COUNT
} Space;

typedef enum {
    DIFF_NONE,
    DIFF_VALUE,   // has tangents and adjoints
    DIFF_POINTER, // its differential says where derivatives live, and flows forward in both modes
} DiffKind;

typedef struct {
    const char *name;
    Type *type;
    int32_t differential; // the field of the differential type that holds its derivative, or -1
    Attribute *attributes;
} Field;

struct Type {
    TypeKind kind;
    Space space;
    uint32_t count; // of a vector, matrix or array
    uint32_t id;    // dense in the context, for side tables; never a source of order in output
    Type *element;
    const char *name; // of a struct or a handle
    // Structs only:
    Field *fields;
    Attribute *attributes;
    DiffKind diff_kind; // these two also for a reference; see type_allow_differential()
    Type *differential;
    Function *zero, *add; // the user's `dzero() -> D` and `dadd(D, D) -> D`; NULL to go field by field
};

enum {
    MAX_ARRAY_COUNT = 1 << 24,
    WIDE_LANES = 16, // the most that a wide vector has, and its `count`
};

Type *type_scalar(TypeKind kind);                // void too
Type *type_vector(Type *scalar, uint32_t count); // the scalar itself for a count of 1
Type *type_wide(Type *scalar);
Type *type_matrix(Type *row, uint32_t rows);
Type *type_array(Type *element, uint32_t count);
Type *type_pointer(Space space, Type *pointee);
Type *type_buffer(Space space, Type *element);
Type *type_handle(const char *name, Type *element);
Type *type_new_struct(const char *name); // passes use module_add_struct(), which keeps names unique
uint32_t type_add_field(Type *structure, const char *name, Type *type);
uint32_t type_id_limit(void);
// Whether any struct of the context has a `zero` or an `add`: if not, nothing need search a module for them.
bool any_struct_has_functions(void);

#define T_VOID type_scalar(TYPE_VOID)
#define T_BOOL type_scalar(TYPE_BOOL)
#define T_I32 type_scalar(TYPE_I32)
#define T_U32 type_scalar(TYPE_U32)
#define T_U64 type_scalar(TYPE_U64)
#define T_F32 type_scalar(TYPE_F32)

static inline bool type_is_scalar(const Type *type) { return type->kind >= TYPE_BOOL && type->kind <= TYPE_F64; }
static inline bool type_is_aggregate(const Type *type) {
    return type->kind >= TYPE_VECTOR && type->kind <= TYPE_STRUCT;
}
static inline bool type_is_resource(const Type *type) { return type->kind == TYPE_BUFFER || type->kind == TYPE_HANDLE; }
static inline bool type_can_be_wide(const Type *type) { return type_is_scalar(type) && type->kind != TYPE_F16; }
static inline bool type_has_lanes(const Type *type) { return type->kind == TYPE_VECTOR || type->kind == TYPE_WIDE; }
// A struct whose first field is a tag: tag i says that field i + 1 has a value. The pass `dispatch` makes it plain.
static inline bool type_is_union(const Type *type) {
    return type->kind == TYPE_STRUCT && has_attribute(type->attributes, ATTR_UNION);
}
static inline bool type_is_reference(const Type *type) {
    return type_is_resource(type) || (type->kind == TYPE_POINTER && type->space == SPACE_DEVICE);
}
static inline bool type_is_local_pointer(const Type *type) {
    return type->kind == TYPE_POINTER && type->space == SPACE_LOCAL;
}
// The type of one lane: a vector's element, any other type itself.
static inline Type *type_lane(Type *type) { return type_has_lanes(type) ? type->element : type; }
static inline uint32_t type_lane_count(const Type *type) { return type_has_lanes(type) ? type->count : 1; }
static inline bool kind_is_float(TypeKind kind) { return kind >= TYPE_F16 && kind <= TYPE_F64; }
static inline bool kind_is_int(TypeKind kind) { return kind >= TYPE_I8 && kind <= TYPE_U64; }
static inline bool kind_is_signed(TypeKind kind) { return kind >= TYPE_I8 && kind <= TYPE_I64; }
// These three look at the lane, so they hold for vectors too.
static inline bool type_is_float(Type *type) { return kind_is_float(type_lane(type)->kind); }
static inline bool type_is_int(Type *type) { return kind_is_int(type_lane(type)->kind); }
static inline bool type_is_bool(Type *type) { return type_lane(type)->kind == TYPE_BOOL; }
uint32_t kind_bits(TypeKind kind); // 1 for bool

static inline uint32_t type_member_count(const Type *type) {
    return type->kind == TYPE_STRUCT ? LEN(type->fields) : type->count;
}
static inline Type *type_member(const Type *type, uint32_t index) {
    return type->kind == TYPE_STRUCT ? type->fields[index].type : type->element;
}
// How many scalars, pointers and handles a value holds, saturating at UINT32_MAX.
uint32_t type_leaf_count(const Type *type);
// Whether the type, or a member at any depth, has this kind. Does not look through pointers or buffers.
bool type_contains(const Type *type, TypeKind kind);
bool type_has_narrow_scalars(const Type *type); // of less than 32 bits

// Makes a resource or a device pointer, or an array of them, a DIFF_POINTER type whose differential is the same but
// writable. Stored IR says so by giving a parameter or a field of the type a derivative.
void type_allow_differential(Type *type);
DiffKind type_diff_kind(Type *type);
Type *type_differential(Type *type); // NULL for DIFF_NONE
// Whether the differential says more than its members do, so that a pass must not split values of this type
// before they are differentiated.
bool type_has_custom_differential(Type *type);

const char *type_name(Type *type); // as in IR text
const char *space_name(Space space);

#endif
