// Where a host puts each shader parameter: the same slots and offsets as slangc gives it.
#ifndef SD_IR_TARGET_BINDINGS_H
#define SD_IR_TARGET_BINDINGS_H

#include "ir/target/target.h"

// The tables that a target numbers its resources in.
typedef enum {
    BIND_DESCRIPTOR,       // SPIR-V and WGSL: the bindings of a set
    BIND_CONSTANT_BUFFER,  // HLSL's `b` registers; all buffers in Metal
    BIND_SHADER_RESOURCE,  // `t` registers; textures in Metal
    BIND_UNORDERED_ACCESS, // `u` registers
    BIND_SAMPLER,          // `s` registers; samplers in Metal
    BIND_SET,              // whole sets, one for each parameter block
    BIND_PUSH_CONSTANT,
    BIND_SPECIALIZATION,
    BIND_KIND_COUNT
} BindKind;

typedef struct {
    uint32_t of[BIND_KIND_COUNT];
} Slots;

// Where something starts in each table.
typedef struct {
    Slots index, space;
} SlotCursor;

typedef struct {
    const char *name;
    Type *type;
    Attribute *attributes;
    Global *global; // NULL for an entry point's parameter
    SlotCursor start;
    Slots count;
    int32_t field; // of its group's `data`, or -1 if it has nothing there
} Parameter;

// The globals, or one entry point's parameters.
typedef struct {
    Function *entry; // NULL for the globals
    Parameter *parameters;
    Type *data;              // a struct of the parameters that have bytes of their own; NULL if none has
    Layout layout;           // of `data`
    const char *data_layout; // the first that a parameter in it declares, which holds for all; or NULL
    uint64_t *offsets;       // of its fields
    // Without HAS_RESOURCE_VALUES, the constant buffer that holds `data`:
    BindKind kind;
    uint32_t index, space;
    bool is_declared; // by an option
    // An entry point's parameters that declare no slots take one run of each table, which starts here. Otherwise 0.
    Slots base;
} ParameterGroup;

// Whether the group's `data` takes a slot.
static inline bool group_has_buffer(const ParameterGroup *group) {
    return group->data && group->kind != BIND_PUSH_CONSTANT;
}

// The globals, then each entry point, as an stb_ds array. Takes the module before it is legalised.
ParameterGroup *assign_bindings(Module *module, Target target);

// Whether a value has any bytes once its resources are taken out.
bool type_has_data(Type *type);
bool type_has_resource(Type *type);
static inline bool type_is_constant_buffer(const Type *type) {
    return type->kind == TYPE_BUFFER && type->space == SPACE_UNIFORM;
}

// In what follows, `attributes` are those of the global, field or parameter that has the type.

// Whether this is no parameter of the host's, but a view of the descriptor heap or of another parameter.
static inline bool is_view(Attribute *attributes) {
    return has_attribute(attributes, ATTR_HEAP) || has_attribute(attributes, ATTR_ALIAS_OF);
}
// The table of a resource or a specialisation constant.
BindKind bind_kind(Target target, Type *type, Attribute *attributes);
// Whether this is a parameter block that numbers its contents from 0 in a set of its own.
bool has_own_set(Target target, Type *type, Attribute *attributes);
// Whether this is a parameter block that holds its resources as bytes, and so takes a single slot.
bool is_argument_buffer(Target target, Type *type, Attribute *attributes);
// What a value takes of each table.
Slots type_slots(Target target, Type *type, Attribute *attributes);
void slots_add(Slots *sum, Slots more);
// The rules for what a device pointer addresses in SPIR-V.
static inline LayoutRules spirv_pointer_rules(const Module *module) {
    return layout_declared_rules(LAYOUT_SCALAR, module->attributes);
}
// The rules for the contents of a buffer.
LayoutRules contents_rules(Target target, Type *buffer, Attribute *attributes);

// What the name of a texture's or a sampler's type says.
typedef struct {
    uint32_t dimensions; // 1 to 3; 0 for a sampler or a handle that is not a texture
    bool sampler;        // with `dimensions`, a combined texture and sampler
    bool writable, write_only, array, cube, texel_buffer, multisampled;
} HandleShape;
HandleShape handle_shape(const Type *handle);
bool type_is_sampler(const Type *type); // and no texture
static inline bool type_is_acceleration_structure(const Type *type) {
    return type->kind == TYPE_HANDLE && equal(type->name, "RaytracingAccelerationStructure");
}
// Such as Sampler2D: a texture that has its own sampler.
bool type_is_combined_sampler(const Type *type);
// Whether those two are bound apart.
static inline bool target_splits_samplers(Target target) {
    return target == TARGET_HLSL || target == TARGET_METAL || target == TARGET_WGSL;
}
// SPIR-V's number for a name that `[format]` takes, such as "rgba8"; otherwise -1.
int texel_format_number(const char *name);
// The name that `[format]` takes for DXC's spelling, such as "rgba8snorm". Any other spelling is returned as it is.
const char *texel_format_named(const char *spelling);
// Whether the `format` of a texture says only that its channels are normalised.
static inline bool is_normalisation(const char *texel_format) {
    return texel_format && (equal(texel_format, "unorm") || equal(texel_format, "snorm"));
}

#endif
