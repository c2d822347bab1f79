// A module's host interface as JSON, with slangc's field names.
#include "emit/emit.h"
#include "emit/support.h"
#include "ir/target/bindings.h"

#include <ctype.h>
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
    const bool *used; // NULL if that is not to be said
} Variable;

static json_t *describe_type(Target target, Type *type, Attribute *attributes, Layout layout);
static json_t *describe_shape(Target target, Type *type, Attribute *attributes, Layout layout);
static json_t *describe_sizes(Target target, Type *type, Attribute *attributes, Layout layout);

static void set(json_t *object, const char *key, json_t *value) { json_object_set_new(object, key, value); }
static void set_text(json_t *object, const char *key, const char *text) { set(object, key, json_string(text)); }
static void set_number(json_t *object, const char *key, uint64_t number) {
    set(object, key, json_integer((json_int_t)number));
}

static void set_user_attributes(json_t *object, Attribute *attributes) {
    const char *list = attribute_text(attributes, ATTR_USER_ATTRIBUTES);
    if (list)
        set(object, "userAttribs", json_loads(list, 0, NULL));
}

static json_t *of_kind(const char *kind) { return json_pack("{s:s}", "kind", kind); }

static const char *const table_names[BIND_KIND_COUNT] = {
    "descriptorTableSlot", "constantBuffer",          "shaderResource",     "unorderedAccess",
    "samplerState",        "subElementRegisterSpace", "pushConstantBuffer", "specializationConstant",
};

// Whether a resource that lies in this memory is bytes like any other value, and has no slot.
static bool holds_resources(Target target, Layout layout) {
    return target_has(target, HAS_RESOURCE_VALUES) || layout.rules == LAYOUT_METAL_ARGUMENTS;
}

static Slots slots_of(Target target, Type *type, Attribute *attributes, Layout layout) {
    return holds_resources(target, layout) ? (Slots){{0}} : type_slots(target, type, attributes);
}

static bool takes_bytes(Target target, Type *type, Attribute *attributes, Layout layout) {
    return holds_resources(target, layout) ||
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

static void append_slots(json_t *bindings, SlotCursor start, Slots count, const bool *used) {
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++) {
        if (!count.of[kind])
            continue;
        json_t *binding = of_kind(table_names[kind]);
        if (start.space.of[kind])
            set_number(binding, "space", start.space.of[kind]);
        set_number(binding, "index", start.index.of[kind]);
        if (count.of[kind] > 1)
            set_number(binding, "count", count.of[kind]);
        if (used && kind != BIND_PUSH_CONSTANT)
            set_number(binding, "used", *used);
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
    append_slots(bindings, variable.start, slots_of(target, variable.type, variable.attributes, layout), variable.used);
    if (takes_bytes(target, variable.type, variable.attributes, layout))
        json_array_append_new(bindings, describe_bytes(layout, variable.type, variable.offset));
    set_bindings(object, bindings);
    const char *texel_format = attribute_text(variable.attributes, ATTR_FORMAT);
    if (texel_format && !is_normalisation(texel_format))
        set_text(object, "format", texel_format);
    if (with_type)
        set_user_attributes(object, variable.attributes);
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
    return source_name(type->attributes, type->name);
}

// The fields start at `start`.
static json_t *describe_struct(Target target, Type *type, Layout layout, SlotCursor start) {
    json_t *object = of_kind("struct"), *fields = json_array();
    set_text(object, "name", slang_name(type));
    uint64_t *offsets = layout_field_offsets(layout, type);
    FOR_EACH (field, type->fields) {
        Variable variable = {field.name, field.type, field.attributes, layout, start, offsets[field_index], NULL};
        json_array_append_new(fields, describe_variable(target, variable, true));
        slots_add(&start.index, slots_of(target, field.type, field.attributes, layout));
    }
    arrfree(offsets);
    set(object, "fields", fields);
    set_user_attributes(object, type->attributes);
    return object;
}

// Metal numbers the members of an argument buffer: one for each scalar, vector or resource, at any depth.
static uint64_t count_arguments(Type *type, Layout layout) {
    if (type->kind == TYPE_MATRIX)
        return layout_matrix_storage(layout, type)->count;
    if (type->kind == TYPE_ARRAY)
        return type->count * count_arguments(type->element, layout);
    if (type_is_combined_sampler(type))
        return 2;
    uint64_t count = type->kind != TYPE_STRUCT;
    FOR_EACH (field, type->fields)
        count += count_arguments(field.type, layout_with_attributes(layout, field.attributes));
    return count;
}

static json_t *describe_arguments(Type *type, Layout layout) {
    json_t *binding = of_kind("metalArgumentBufferElement");
    set_number(binding, "index", 0);
    if (count_arguments(type, layout) > 1)
        set_number(binding, "count", count_arguments(type, layout));
    return binding;
}

// The buffer itself lies under `outer`.
static json_t *describe_constant_buffer(Target target, Type *type, Attribute *attributes, Layout outer) {
    json_t *object = of_kind(has_attribute(attributes, ATTR_PARAMETER_BLOCK) ? "parameterBlock" : "constantBuffer");
    json_t *container = json_object(), *bindings = json_array();
    Variable contents = {.type = type->element, .layout = outer};
    if (holds_resources(target, outer)) {
        json_array_append_new(bindings, describe_bytes(outer, type, 0));
    } else {
        contents.layout.rules = contents_rules(target, type, attributes);
        Slots *own = &contents.start.index;
        own->of[bind_kind(target, type, attributes)] =
            type_has_data(type->element) || is_argument_buffer(target, type, attributes);
        own->of[BIND_SET] = has_own_set(target, type, attributes);
        append_slots(bindings, (SlotCursor){0}, *own, NULL);
    }
    set_bindings(container, bindings);
    // Here, unlike in "elementVarLayout", the fields' slots count from the buffer's own.
    json_t *element = type->element->kind == TYPE_STRUCT
                          ? describe_struct(target, type->element, contents.layout, contents.start)
                          : describe_shape(target, type->element, NULL, contents.layout);
    set(element, "sizes", describe_sizes(target, type->element, NULL, contents.layout));
    json_t *variable = describe_variable(target, contents, true);
    if (is_argument_buffer(target, type, attributes))
        set(variable, "binding", describe_arguments(type->element, contents.layout));
    set(object, "elementType", element);
    set(object, "containerVarLayout", container);
    set(object, "elementVarLayout", variable);
    return object;
}

static json_t *describe_resource(Target target, Type *type, Layout layout) {
    HandleShape shape = type->kind == TYPE_HANDLE ? handle_shape(type) : (HandleShape){0};
    if (type_is_sampler(type))
        return of_kind("samplerState");
    json_t *object = of_kind("resource");
    const char *base = type->element == T_VOID ? "byteAddressBuffer" : "structuredBuffer";
    if (type->kind == TYPE_HANDLE)
        base = shape.cube           ? "textureCube"
               : shape.texel_buffer ? "textureBuffer"
                                    : format("texture%uD", shape.dimensions);
    if (type->kind == TYPE_HANDLE && !shape.dimensions)
        base = type_is_acceleration_structure(type) ? "accelerationStructure" : "unknown";
    set_text(object, "baseShape", base);
    if (shape.multisampled)
        set(object, "multisample", json_true());
    if (shape.array)
        set(object, "array", json_true());
    if (shape.sampler)
        set(object, "combined", json_true());
    if (shape.writable || (type->kind == TYPE_BUFFER && type->space == SPACE_STORAGE))
        set_text(object, "access", shape.write_only ? "write" : "readWrite");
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
        if (takes_bytes(target, type, NULL, layout))
            set_number(object, "uniformStride", layout_stride(layout, type->element));
        return object;
    case TYPE_STRUCT: return describe_struct(target, type, layout, (SlotCursor){0});
    case TYPE_POINTER:
        object = of_kind("pointer");
        set_text(object, "valueType", slang_name(type->element));
        return object;
    case TYPE_BUFFER:
        if (type->space == SPACE_UNIFORM)
            return describe_constant_buffer(target, type, attributes, layout);
        layout.rules = contents_rules(target, type, attributes);
        return describe_resource(target, type, layout);
    case TYPE_HANDLE: return describe_resource(target, type, layout);
    default: return describe_scalar(type);
    }
}

static json_t *describe_sizes(Target target, Type *type, Attribute *attributes, Layout layout) {
    json_t *sizes = json_array();
    Slots slots = slots_of(target, type, attributes, layout);
    for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++)
        if (slots.of[kind])
            json_array_append_new(
                sizes, json_pack("{s:s, s:I}", "kind", table_names[kind], "value", (json_int_t)slots.of[kind]));
    if (takes_bytes(target, type, attributes, layout)) {
        Extent extent = layout_extent(layout, type);
        json_array_append_new(sizes, json_pack("{s:s, s:I, s:i}", "kind", "uniform", "value", (json_int_t)extent.size,
                                               "alignment", (int)extent.alignment));
    }
    return sizes;
}

static json_t *describe_type(Target target, Type *type, Attribute *attributes, Layout layout) {
    json_t *object = describe_shape(target, type, attributes, layout);
    set(object, "sizes", describe_sizes(target, type, attributes, layout));
    return object;
}

// ---- System values ----

// The type of a system value, from its name in IR text.
static json_t *describe_integers(Target target, const char *name) {
    for (TypeKind kind = TYPE_I8; kind <= TYPE_U64; kind++)
        for (uint32_t lanes = 1; lanes <= 3; lanes++) {
            Type *type = type_vector(type_scalar(kind), lanes);
            if (equal(type_name(type), name))
                return describe_shape(target, type, NULL, (Layout){0});
        }
    return of_kind("none");
}

static const char *next_word(const char **text, const char *separators) {
    size_t length = strcspn(*text, separators);
    const char *word = intern_span(*text, length);
    *text += length + ((*text)[length] != '\0');
    return word;
}

static const char *in_capitals(const char *text) {
    char *capitals = allocate(strlen(text) + 1);
    for (size_t i = 0; text[i]; i++)
        capitals[i] = (char)toupper((unsigned char)text[i]);
    return capitals;
}

// These are no parameters in the IR; docs/reference/ir.md describes the attribute that remembers them.
static void insert_system_values(Target target, json_t *parameters, const char *lines) {
    json_t *lists = json_pack("{s:O}", "", parameters); // of the fields of each struct, by path
    while (lines && *lines) {
        size_t position = strtoul(next_word(&lines, " "), NULL, 10);
        const char *path = next_word(&lines, " "), *semantic = next_word(&lines, " "), *name = next_word(&lines, "\n");
        const char *dot = strrchr(path, '.');
        json_t *variable = json_object(),
               *list = json_object_get(lists, intern_span(path, dot ? (size_t)(dot - path) : 0));
        bool is_struct = equal(semantic, "-");
        json_t *type = is_struct ? of_kind("struct") : describe_integers(target, name);
        set_text(variable, "name", dot ? dot + 1 : path);
        if (is_struct) {
            set_text(type, "name", name);
            set(type, "fields", json_array());
            json_object_set(lists, path, json_object_get(type, "fields"));
        } else {
            set_text(variable, "semanticName", in_capitals(semantic));
        }
        set(type, "sizes", json_array());
        set(variable, "type", type);
        json_array_insert_new(list, MIN(position, json_array_size(list)), variable);
    }
    json_decref(lists);
}

// ---- The module ----

// Describes each parameter's type or, for a `user`, whether that entry point uses it.
static json_t *describe_parameters(Target target, const ParameterGroup *group, Function *user) {
    json_t *list = json_array();
    GlobalSet *reached = user ? globals_used_by(user) : NULL;
    FOR_EACH (parameter, group->parameters) {
        if (is_view(parameter.attributes))
            continue;
        bool used = hmget(reached, parameter.global);
        Variable variable = {parameter.name,     parameter.type,  parameter.attributes,
                             group->layout,      parameter.start, 0,
                             user ? &used : NULL};
        if (parameter.field >= 0)
            variable.offset = group->offsets[parameter.field];
        for (BindKind kind = 0; kind < BIND_KIND_COUNT; kind++) // as slangc counts them
            variable.start.index.of[kind] -= group->base.of[kind];
        json_array_append_new(list, describe_variable(target, variable, !user));
    }
    hmfree(reached);
    return list;
}

static json_t *describe_entry(Target target, const ParameterGroup *group, const ParameterGroup *globals) {
    Function *entry = group->entry;
    uint32_t size[3];
    entry_group_size(entry, size);
    json_t *object = json_object(), *parameters = describe_parameters(target, group, NULL);
    insert_system_values(target, parameters, attribute_text(entry->attributes, ATTR_SYSTEM_VALUES));
    set_text(object, "name", source_name(entry->attributes, entry->name));
    set_text(object, "stage", "compute");
    set(object, "parameters", parameters);
    set(object, "threadGroupSize",
        json_pack("[I, I, I]", (json_int_t)size[0], (json_int_t)size[1], (json_int_t)size[2]));
    if (has_attribute(entry->attributes, ATTR_WAVE_SIZE))
        set_number(object, "waveSize", attribute_number(entry->attributes, ATTR_WAVE_SIZE, 0));
    set(object, "bindings", describe_parameters(target, globals, entry));
    set_user_attributes(object, entry->attributes);
    return object;
}

static int append(const char *bytes, size_t size, void *out) {
    text_append_span(out, bytes, size);
    return 0;
}

void emit_reflection(Text *out, Module *module, Target target) {
    ParameterGroup *groups = assign_bindings(module, target);
    json_t *root = json_object(), *entries = json_array();
    set(root, "parameters", describe_parameters(target, &groups[0], NULL));
    for (uint32_t i = 1; i < LEN(groups); i++)
        json_array_append_new(entries, describe_entry(target, &groups[i], &groups[0]));
    set(root, "entryPoints", entries);
    json_dump_callback(root, append, out, JSON_INDENT(4));
    json_decref(root);
    text_append(out, "\n");
}
