// Describes a kernel's parameters in the terms of sd.h.
#include "tools/libsd/internal.h"

#include "ir/target/bindings.h"

_Static_assert((int)SD_BOOL == (int)TYPE_BOOL && (int)SD_FLOAT64 == (int)TYPE_F64, "scalars are numbered alike");

enum { MOST_FIELDS = 1 << 16, WORD = 4 };

static const char *const scalar_names[] = {
    [TYPE_BOOL] = "bool",    [TYPE_I8] = "int8_t",  [TYPE_I16] = "int16_t",  [TYPE_I32] = "int",
    [TYPE_I64] = "int64_t",  [TYPE_U8] = "uint8_t", [TYPE_U16] = "uint16_t", [TYPE_U32] = "uint",
    [TYPE_U64] = "uint64_t", [TYPE_F16] = "half",   [TYPE_F32] = "float",    [TYPE_F64] = "double"};

// ---- Names of types ----

static const char *slang_name(Type *type) {
    const char *prefix = type->space == SPACE_STORAGE ? "RW" : "";
    switch (type->kind) {
    case TYPE_VOID: return "void";
    case TYPE_VECTOR: return format("%s%u", slang_name(type->element), type->count);
    case TYPE_MATRIX:
        return format("%s%ux%u", slang_name(type_lane(type->element)), type->count, type_lane_count(type->element));
    case TYPE_ARRAY: return format("Array<%s, %u>", slang_name(type->element), type->count);
    case TYPE_STRUCT:
        return has_attribute(type->attributes, ATTR_NAME) ? attribute_text(type->attributes, ATTR_NAME) : type->name;
    case TYPE_POINTER: return format("%s*", slang_name(type->element));
    case TYPE_BUFFER:
        if (type->element->kind == TYPE_VOID)
            return format("%sByteAddressBuffer", prefix);
        return format("%sStructuredBuffer<%s>", prefix, slang_name(type->element));
    case TYPE_HANDLE: return format("%s<%s>", type->name, slang_name(type->element));
    default: return scalar_names[type->kind];
    }
}

// Only its name says what a tensor view holds: `TensorView<float>` or `TensorView<int2>`. Void for anything else.
static Type *tensor_element(Type *view) {
    const char *argument = strchr(slang_name(view), '<') + 1;
    for (TypeKind kind = TYPE_BOOL; kind <= TYPE_F64; kind++)
        for (uint32_t lanes = 1; lanes <= 4; lanes++) {
            Type *element = type_vector(type_scalar(kind), lanes);
            if (equal(argument, format("%s>", slang_name(element))))
                return element;
        }
    return T_VOID;
}

// ---- Elements ----

static Type *innermost_type(Type *type) {
    while (type->kind == TYPE_ARRAY || type->kind == TYPE_MATRIX || type->kind == TYPE_VECTOR)
        type = type->element;
    return type;
}

static void add_fields(SdField **fields, const char *name, Type *type, Layout layout, uint64_t offset) {
    Type *inner = innermost_type(type);
    if (LEN(*fields) > MOST_FIELDS)
        fail(NO_LOC, "the elements of a buffer have more than %d members, such as '%s'", MOST_FIELDS, name);
    if (inner->kind != TYPE_STRUCT) {
        SdScalar scalar = type_is_scalar(inner) ? (SdScalar)inner->kind : SD_UINT64; // an address
        arrput(*fields, ((SdField){name, scalar, type_leaf_count(type), offset}));
    } else if (type->kind == TYPE_ARRAY) {
        uint64_t stride = layout_stride(layout, type->element);
        for (uint32_t i = 0; i < type->count; i++)
            add_fields(fields, format("%s[%u]", name, i), type->element, layout, offset + i * stride);
    } else {
        uint64_t *offsets = layout_field_offsets(layout, type);
        FOR_EACH (field, type->fields)
            add_fields(fields, format("%s%s%s", name, *name ? "." : "", field.name), field.type,
                       layout_with_attributes(layout, field.attributes), offset + offsets[field_index]);
        arrfree(offsets);
    }
}

static void describe_struct(SdParameter *parameter, Type *type, Layout layout) {
    SdField *fields = NULL;
    add_fields(&fields, "", type, layout, 0);
    parameter->fields = fields;
    parameter->field_count = LEN(fields);
    uint32_t count = 0;
    FOR_EACH (field, fields) {
        if (field.scalar != fields[0].scalar)
            return;
        count += field.count;
    }
    if (!count || count * layout_stride(layout, type_scalar((TypeKind)fields[0].scalar)) != parameter->size)
        return;
    parameter->scalar = fields[0].scalar;
    parameter->shape[parameter->rank++] = count;
}

static void describe_element(SdParameter *parameter, Type *type, Layout layout) {
    if (type->kind == TYPE_VOID) {
        parameter->size = parameter->kind != SD_TENSOR;
        return;
    }
    parameter->size = layout_stride(layout, type);
    if (!type_is_scalar(innermost_type(type))) {
        describe_struct(parameter, type, layout);
        return;
    }
    for (; !type_is_scalar(type); type = type->element) {
        if (type->kind == TYPE_MATRIX)
            type = layout_matrix_storage(layout, type);
        if (parameter->rank < SD_MAX_RANK)
            parameter->shape[parameter->rank++] = type->count;
        else
            parameter->shape[SD_MAX_RANK - 1] *= type->count;
    }
    parameter->scalar = (SdScalar)type->kind;
}

// Where a device's own type lies as the host's does, the device loads it with its own alignment.
static uint32_t needed_alignment(Type *element, uint64_t stride, LayoutRules native) {
    if (element->kind == TYPE_VOID)
        return 1;
    uint32_t alignment = layout_extent((Layout){native == LAYOUT_CUDA ? native : LAYOUT_C, false}, element).alignment;
    while (stride % alignment)
        alignment /= 2;
    return alignment;
}

static SdParameterKind kind_of(const HostParameter *host) {
    if (host->is_tensor)
        return SD_TENSOR;
    switch (host->type->kind) {
    case TYPE_BUFFER: return SD_BUFFER;
    case TYPE_POINTER: return SD_POINTER;
    case TYPE_HANDLE: return SD_TEXTURE;
    default: return SD_VALUE;
    }
}

static void describe_resource(SdParameter *parameter, Demands *demands, const HostParameter *host, Layout layout,
                              LayoutRules native) {
    Type *element = host->is_tensor ? tensor_element(host->type) : host->type->element;
    describe_element(parameter, element, layout);
    demands->alignment = needed_alignment(element, parameter->size, native);
    if (parameter->kind == SD_BUFFER) {
        demands->is_read_only = host->type->space == SPACE_READONLY;
        demands->alignment = element->kind == TYPE_VOID ? WORD : demands->alignment;
    } else if (parameter->kind == SD_TEXTURE) {
        HandleShape shape = handle_shape(host->type);
        demands->is_read_only = !shape.writable;
        parameter->axes = MIN(shape.dimensions + shape.array, 3);
    }
}

// A whole uniform that lies alike in a buffer.
static bool can_stay_on_device(const HostParameter *host, Binding **bindings) {
    return host->used && !host->has_default && !host->path && !type_contains(host->type, TYPE_MATRIX) &&
           !type_contains(host->type, TYPE_BOOL) && find_site(bindings, host).scalars.binding->kind == BINDING_VALUE;
}

void describe_parameters(SdKernel *kernel, Function *entry, BindingRules rules) {
    kernel->parameter_count = LEN(kernel->host_parameters);
    kernel->parameters = NEW_ARRAY(SdParameter, kernel->parameter_count);
    kernel->demands = NEW_ARRAY(Demands, kernel->parameter_count);
    Binding **bindings = bindings_create(entry->module, entry, rules);
    FOR_EACH (host, kernel->host_parameters) {
        SdParameter *parameter = &kernel->parameters[host_index];
        *parameter = (SdParameter){host.name,         slang_name(host.type),
                                   kind_of(&host),    .required = host.used && !host.has_default,
                                   .read = host.read, .written = host.written};
        if (parameter->kind == SD_VALUE) {
            describe_element(parameter, host.type, (Layout){LAYOUT_C, false});
            kernel->demands[host_index] = (Demands){needed_alignment(host.type, parameter->size, rules.pointers),
                                                    .can_stay_on_device = can_stay_on_device(&host, bindings)};
            continue;
        }
        Layout layout = bindings[find_site(bindings, &host).resource]->layout;
        if (parameter->kind == SD_TEXTURE)
            layout.rules = rules.buffers;
        describe_resource(parameter, &kernel->demands[host_index], &host, layout, rules.pointers);
    }
}
