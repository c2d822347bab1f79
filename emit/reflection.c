// A module's host interface as JSON, with slangc's field names.
#include "emit/emit.h"
#include "ir/target_bindings.h"

#include <jansson.h>
#include <stdlib.h>

// A variable: a parameter, a field or the contents of a constant buffer.
typedef struct {
    const char *name;
    Type *type;
    Attribute *attributes;
    Layout layout;
    SlotCursor start;
    uint64_t offset;
} Variable;

static json_t *describe_type(Target target, Type *type, Attribute *attributes, Layout layout);
static json_t *describe_shape(Target target, Type *type, Attribute *attributes, Layout layout);

static void set(json_t *object, const char *key, json_t *value) { json_object_set_new(object, key, value); }
static void set_text(json_t *object, const char *key, const char *text) { set(object, key, json_string(text)); }
static void set_number(json_t *object, const char *key, uint64_t number) {
    set(object, key, json_integer((json_int_t)number));
}

static json_t *of_kind(const char *kind) { return json_pack("{s:s}", "kind", kind); }

static const char *const table_names[BIND_KIND_COUNT] = {
    "descriptorTableSlot", "constantBuffer",          "shaderResource",     "unorderedAccess",
    "samplerState",        "subElementRegisterSpace", "pushConstantBuffer", "specializationConstant",
};

static bool takes_bytes(Target target, Type *type, Attribute *attributes) {
    return target_has(target, HAS_RESOURCE_VALUES) ||
           (type_has_data(type) && !type_slots(target, type, attributes).of[BIND_SPECIALIZATION]);
}

// ---- Variables ----

static void set_bindings(json_t *object, json_t *bindings) {
    if (json_array_size(bindings) == 1)
        json_object_set(object, "binding", json_array_get(bindings, 0));
    else if (json_array_size(bindings))
        json_object_set(object, "bindings", bindings);
    json_decref(bindings);
}

static void append_slots(json_t *bindings, SlotCursor start, Slots count) {
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++) {
        if (!count.of[kind])
            continue;
        json_t *binding = of_kind(table_names[kind]);
        if (start.space.of[kind])
            set_number(binding, "space", start.space.of[kind]);
        set_number(binding, "index", start.index.of[kind]);
        if (count.of[kind] > 1)
            set_number(binding, "count", count.of[kind]);
        json_array_append_new(bindings, binding);
    }
}

static json_t *describe_bytes(Layout layout, Type *type, uint64_t offset) {
    json_t *binding = of_kind("uniform");
    set_number(binding, "offset", offset);
    set_number(binding, "size", layout_extent(layout, type).size);
    uint64_t stride = type->kind == TYPE_VECTOR ? layout_extent(layout, type->element).size : 0;
    set_number(binding, "elementStride", type->kind == TYPE_ARRAY ? layout_stride(layout, type->element) : stride);
    return binding;
}

static json_t *describe_variable(Target target, Variable variable, bool with_type) {
    json_t *object = json_object(), *bindings = json_array();
    Layout layout = layout_with_attributes(variable.layout, variable.attributes);
    if (variable.name)
        set_text(object, "name", variable.name);
    append_slots(bindings, variable.start, type_slots(target, variable.type, variable.attributes));
    if (takes_bytes(target, variable.type, variable.attributes))
        json_array_append_new(bindings, describe_bytes(layout, variable.type, variable.offset));
    set_bindings(object, bindings);
    if (with_type)
        set(object, "type", describe_type(target, variable.type, variable.attributes, layout));
    return object;
}

// ---- Types ----

static json_t *describe_scalar(Type *type) {
    TypeKind kind = type->kind;
    const char *family = kind_is_float(kind) ? "float" : kind_is_signed(kind) ? "int" : "uint";
    json_t *object = of_kind("scalar");
    set_text(object, "scalarType", kind <= TYPE_BOOL ? type_name(type) : format("%s%u", family, kind_bits(kind)));
    return object;
}

static const char *slang_name(Type *type) {
    static const char *const scalars[] = {"void",     "bool", "int8_t",   "int16_t", "int",   "int64_t", "uint8_t",
                                          "uint16_t", "uint", "uint64_t", "half",    "float", "double"};
    if (type->kind == TYPE_VECTOR)
        return format("%s%u", scalars[type->element->kind], type->count);
    if (type->kind != TYPE_STRUCT)
        return type->kind <= TYPE_F64 ? scalars[type->kind] : type_name(type);
    const char *name = attribute_get(type->attributes, "name");
    return name ? name : type->name;
}

// The fields start at `start`.
static json_t *describe_struct(Target target, Type *type, Layout layout, SlotCursor start) {
    json_t *object = of_kind("struct"), *fields = json_array();
    set_text(object, "name", slang_name(type));
    FOR_EACH (field, type->fields) {
        Variable variable = {field.name, field.type, field.attributes,
                             layout,     start,      layout_field_offset(layout, type, field_index)};
        json_array_append_new(fields, describe_variable(target, variable, true));
        slots_add(&start.index, type_slots(target, field.type, field.attributes));
    }
    set(object, "fields", fields);
    return object;
}

static json_t *describe_constant_buffer(Target target, Type *type, Attribute *attributes, Layout layout) {
    json_t *object = of_kind(attribute_get(attributes, "parameter_block") ? "parameterBlock" : "constantBuffer");
    json_t *container = json_object(), *bindings = json_array();
    Variable contents = {.type = type->element, .layout = layout};
    if (target_has(target, HAS_RESOURCE_VALUES)) {
        json_array_append_new(bindings, describe_bytes(layout, type, 0));
    } else {
        Slots *own = &contents.start.index;
        own->of[bind_kind(target, type, attributes)] = type_has_data(type->element);
        own->of[BIND_SET] = has_own_set(target, type, attributes);
        append_slots(bindings, (SlotCursor){0}, *own);
    }
    set_bindings(container, bindings);
    // Here, unlike in "elementVarLayout", the fields' slots count from the buffer's own.
    json_t *element = describe_type(target, type->element, NULL, layout);
    if (type->element->kind == TYPE_STRUCT)
        json_object_update_new(element, describe_struct(target, type->element, layout, contents.start));
    set(object, "elementType", element);
    set(object, "containerVarLayout", container);
    set(object, "elementVarLayout", describe_variable(target, contents, true));
    return object;
}

static json_t *describe_resource(Target target, Type *type, Layout layout) {
    HandleShape shape = type->kind == TYPE_HANDLE ? handle_shape(type) : (HandleShape){0};
    if (shape.sampler && !shape.dimensions)
        return of_kind("samplerState");
    json_t *object = of_kind("resource");
    const char *base = type->element == T_VOID ? "byteAddressBuffer" : "structuredBuffer";
    if (type->kind == TYPE_HANDLE)
        base = shape.cube           ? "textureCube"
               : shape.texel_buffer ? "textureBuffer"
                                    : format("texture%uD", shape.dimensions);
    set_text(object, "baseShape", type->kind == TYPE_HANDLE && !shape.dimensions ? "unknown" : base);
    if (shape.array)
        set(object, "array", json_true());
    if (shape.sampler)
        set(object, "combined", json_true());
    if (shape.writable || (type->kind == TYPE_BUFFER && type->space == SPACE_STORAGE))
        set_text(object, "access", shape.writable && type->name[0] == 'W' ? "write" : "readWrite");
    if (type->element != T_VOID)
        set(object, "resultType",
            (type->kind == TYPE_BUFFER ? describe_type : describe_shape)(target, type->element, NULL, layout));
    return object;
}

static json_t *describe_shape(Target target, Type *type, Attribute *attributes, Layout layout) {
    json_t *object;
    switch (type->kind) {
    case TYPE_VECTOR:
        return json_pack("{s:s, s:i, s:o}", "kind", "vector", "elementCount", (int)type->count, "elementType",
                         describe_scalar(type->element));
    case TYPE_MATRIX:
        return json_pack("{s:s, s:i, s:i, s:o}", "kind", "matrix", "rowCount", (int)type->count, "columnCount",
                         (int)type_lane_count(type->element), "elementType", describe_scalar(type_lane(type->element)));
    case TYPE_ARRAY:
        object = json_pack("{s:s, s:i, s:o}", "kind", "array", "elementCount", (int)type->count, "elementType",
                           describe_type(target, type->element, attributes, layout));
        if (takes_bytes(target, type, NULL))
            set_number(object, "uniformStride", layout_stride(layout, type->element));
        return object;
    case TYPE_STRUCT: return describe_struct(target, type, layout, (SlotCursor){0});
    case TYPE_POINTER:
        object = of_kind("pointer");
        set_text(object, "valueType", slang_name(type->element));
        return object;
    case TYPE_BUFFER:
        layout.rules = contents_rules(target, type, attributes);
        if (type->space == SPACE_UNIFORM)
            return describe_constant_buffer(target, type, attributes, layout);
        return describe_resource(target, type, layout);
    case TYPE_HANDLE: return describe_resource(target, type, layout);
    default: return describe_scalar(type);
    }
}

static json_t *describe_type(Target target, Type *type, Attribute *attributes, Layout layout) {
    json_t *object = describe_shape(target, type, attributes, layout), *sizes = json_array();
    Slots slots = type_slots(target, type, attributes);
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++)
        if (slots.of[kind])
            json_array_append_new(
                sizes, json_pack("{s:s, s:I}", "kind", table_names[kind], "value", (json_int_t)slots.of[kind]));
    if (takes_bytes(target, type, attributes)) {
        Extent extent = layout_extent(layout, type);
        json_array_append_new(sizes, json_pack("{s:s, s:I, s:i}", "kind", "uniform", "value", (json_int_t)extent.size,
                                               "alignment", (int)extent.alignment));
    }
    set(object, "sizes", sizes);
    return object;
}

// ---- The module ----

// An entry point's slots are given from where its first parameter's are.
static json_t *describe_parameters(Target target, const ParameterGroup *group, bool with_types) {
    json_t *list = json_array();
    SlotCursor relative = {0};
    FOR_EACH (parameter, group->parameters) {
        Variable variable = {parameter.name, parameter.type, parameter.attributes, group->layout, parameter.start, 0};
        if (parameter.field >= 0)
            variable.offset = layout_field_offset(group->layout, group->data, (uint32_t)parameter.field);
        if (group->entry && !attribute_get(parameter.attributes, "binding") &&
            !attribute_get(parameter.attributes, "register")) {
            variable.start = relative;
            variable.start.index.of[group->kind] += group->data && group->kind != BIND_PUSH_CONSTANT;
            slots_add(&relative.index, parameter.count);
        }
        json_array_append_new(list, describe_variable(target, variable, with_types));
    }
    return list;
}

static json_t *describe_entry(Target target, const ParameterGroup *group, const ParameterGroup *globals) {
    const char *name = attribute_get(group->entry->attributes, "name");
    uint32_t size[3];
    entry_group_size(group->entry, size);
    json_t *object = json_object();
    set_text(object, "name", name ? name : group->entry->name);
    set_text(object, "stage", "compute");
    set(object, "parameters", describe_parameters(target, group, true));
    set(object, "threadGroupSize",
        json_pack("[I, I, I]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]));
    set(object, "bindings", describe_parameters(target, globals, false));
    return object;
}

static int append(const char *bytes, size_t size, void *out) {
    text_append_span(out, bytes, size);
    return 0;
}

void emit_reflection(Text *out, Module *module, Target target) {
    ParameterGroup *groups = assign_bindings(module, target);
    json_t *root = json_object(), *entries = json_array();
    set(root, "parameters", describe_parameters(target, &groups[0], true));
    for (uint32_t i = 1; i < LEN(groups); i++)
        json_array_append_new(entries, describe_entry(target, &groups[i], &groups[0]));
    set(root, "entryPoints", entries);
    json_dump_callback(root, append, out, JSON_INDENT(4));
    json_decref(root);
    text_append(out, "\n");
}
