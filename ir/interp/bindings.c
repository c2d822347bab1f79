#include "ir/interp/bindings.h"

#include <ctype.h>
#include <stdlib.h>

#include "ir/eval/eval.h"

enum { MAX_BINDING_BYTES = 1 << 30, MAX_ELEMENT_LEAVES = 1 << 24 };

// ---- Leaves ----

uint32_t host_member_count(const Type *type) {
    return type->kind == TYPE_ARRAY && !type->count ? HOST_ARRAY_COUNT : type_member_count(type);
}

uint64_t host_leaf_count(const Type *type) {
    if (type->kind != TYPE_STRUCT && type->kind != TYPE_ARRAY)
        return type_leaf_count(type);
    if (type->kind == TYPE_ARRAY)
        return MIN(host_member_count(type) * host_leaf_count(type->element), UINT32_MAX);
    uint64_t count = 0;
    for (uint32_t i = 0; i < LEN(type->fields) && count < UINT32_MAX; i++)
        count += host_leaf_count(type->fields[i].type);
    return MIN(count, UINT32_MAX);
}

void layout_matrix_strides(Layout layout, Type *matrix, uint64_t *row_stride, uint64_t *column_stride) {
    Type *storage = layout_matrix_storage(layout, matrix);
    uint64_t major = layout_stride(layout, storage->element);
    uint64_t minor = layout_extent(layout, type_lane(matrix->element)).size;
    *row_stride = layout.column_major ? minor : major;
    *column_stride = layout.column_major ? major : minor;
}

static void add_leaves(Leaf **leaves, Layout layout, Type *type, Attribute *attributes, uint64_t offset) {
    if (type->kind == TYPE_STRUCT) {
        uint64_t *offsets = layout_field_offsets(layout, type);
        FOR_EACH (field, type->fields)
            add_leaves(leaves, layout_with_attributes(layout, field.attributes), field.type, field.attributes,
                       offset + offsets[field_index]);
        arrfree(offsets);
    } else if (type->kind == TYPE_MATRIX) {
        uint64_t row_stride = 0, column_stride = 0;
        layout_matrix_strides(layout, type, &row_stride, &column_stride);
        for (uint32_t row = 0; row < type->count; row++)
            for (uint32_t column = 0; column < type_lane_count(type->element); column++)
                arrput(*leaves, ((Leaf){type_lane(type->element),
                                        .offset = offset + row * row_stride + column * column_stride}));
    } else if (type_is_aggregate(type)) {
        uint64_t stride = type->kind == TYPE_VECTOR ? layout_extent(layout, type->element).size
                                                    : layout_stride(layout, type->element);
        for (uint32_t i = 0; i < host_member_count(type); i++)
            add_leaves(leaves, layout, type->element, attributes, offset + i * stride);
    } else if (type->kind != TYPE_VOID) {
        arrput(*leaves, ((Leaf){type, offset, attributes, layout.column_major}));
    }
}

Leaf *layout_leaves(Layout layout, Type *type) {
    if (host_leaf_count(type) > MAX_ELEMENT_LEAVES)
        fail(NO_LOC, "a value of type %s holds more than %d scalars, too many to pass to a kernel", type_name(type),
             MAX_ELEMENT_LEAVES);
    Leaf *leaves = NULL;
    add_leaves(&leaves, layout, type, NULL, 0);
    return leaves;
}

const char *leaf_path(Type *type, uint32_t leaf) {
    const char *path = "";
    while (type_is_aggregate(type)) {
        uint32_t index = 0;
        if (type->kind == TYPE_STRUCT) {
            for (; leaf >= host_leaf_count(type->fields[index].type); index++)
                leaf -= host_leaf_count(type->fields[index].type);
            path = format("%s.%s", path, type->fields[index].name);
        } else {
            index = leaf / host_leaf_count(type->element);
            leaf %= host_leaf_count(type->element);
            path = format("%s[%u]", path, index);
        }
        type = type_member(type, index);
    }
    return path;
}

// Hosts and devices alike are little-endian.
uint64_t leaf_read(Layout layout, Type *type, const char *bytes) {
    uint64_t bits = 0;
    memcpy(&bits, bytes, layout_extent(layout, type).size);
    if (type->kind == TYPE_BOOL)
        return bits != 0;
    return type_is_scalar(type) ? scalar_normalise(type->kind, bits) : bits;
}

void leaf_write(Layout layout, Type *type, char *bytes, uint64_t bits) {
    memcpy(bytes, &bits, layout_extent(layout, type).size);
}

double binding_read_float(const Binding *binding, Type *type, uint64_t offset) {
    uint64_t bits = leaf_read(binding->layout, type, binding_memory(binding) + offset);
    // The bytes may since have been written as another type.
    if (binding->unrounded && scalar_from_double(type->kind, binding->unrounded[offset / 2]) == bits)
        return binding->unrounded[offset / 2];
    return scalar_to_double(type->kind, bits);
}

void binding_write_float(Binding *binding, Type *type, uint64_t offset, double number) {
    leaf_write(binding->layout, type, binding_memory(binding) + offset, scalar_from_double(type->kind, number));
    if (binding->unrounded)
        binding->unrounded[offset / 2] = number;
}

// ---- Bindings ----

// How to choose the layout of each binding.
typedef struct {
    BindingRules rules;
    bool heeds_declared;
} Choice;

static bool needs_binding(const Type *type) {
    return type_is_resource(type) || (type->kind == TYPE_POINTER && type->space == SPACE_DEVICE);
}

static Binding describe(const char *name, Type *type, Attribute *attributes, bool column_major, Choice choice) {
    Binding binding = {
        .name = name, .type = type, .element = type->element, .layout = {choice.rules.constants, column_major}};
    if (!needs_binding(type)) {
        binding.kind = BINDING_VALUE;
        binding.element = type;
    } else if (type->kind == TYPE_POINTER) {
        binding.kind = BINDING_POINTER;
        binding.layout.rules = choice.rules.pointers;
    } else if (type->kind == TYPE_HANDLE) {
        binding.kind = BINDING_TEXTURE;
        binding.layout.rules = LAYOUT_NATURAL;
    } else if (type->space == SPACE_UNIFORM) {
        binding.kind = BINDING_CONSTANTS;
    } else {
        binding.kind = BINDING_BUFFER;
        binding.layout.rules = choice.rules.buffers;
    }
    if (choice.heeds_declared && type->kind == TYPE_BUFFER)
        binding.layout.rules = layout_declared_rules(binding.layout.rules, attributes);
    return binding;
}

// An array that the host sizes takes no room in an element's extent, so its leaves may lie beyond that. 0 if there is
// none.
static uint64_t end_of_host_arrays(const Binding *binding) {
    uint64_t end = 0;
    Leaf *leaves = host_leaf_count(binding->element) == type_leaf_count(binding->element)
                       ? NULL
                       : layout_leaves(binding->layout, binding->element);
    FOR_EACH (leaf, leaves)
        end = MAX(end, leaf.offset + layout_extent(binding->layout, leaf.type).size);
    arrfree(leaves);
    return end;
}

static Type *innermost_type(Type *type) { return type->kind == TYPE_ARRAY ? innermost_type(type->element) : type; }

// `attributes` are those of the variable or the field.
static void add_with_children(Binding ***bindings, Binding description, Attribute *attributes, Choice choice) {
    Binding *binding = NEW(Binding);
    *binding = description;
    arrput(*bindings, binding);
    if (binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS)
        return;
    Leaf *leaves = layout_leaves(binding->layout, binding->element);
    binding_resize(binding, MAX(layout_extent(binding->layout, binding->element).size, end_of_host_arrays(binding)));
    FOR_EACH (leaf, leaves) {
        if (!needs_binding(leaf.type))
            continue;
        if (binding->kind == BINDING_VALUE && innermost_type(binding->type) == leaf.type)
            leaf.attributes = attributes;
        const char *name = format("%s%s", binding->name, leaf_path(binding->element, leaf_index));
        Binding child = describe(name, leaf.type, leaf.attributes, leaf.column_major, choice);
        child.global = binding->global;
        child.param = binding->param;
        child.parent = binding;
        child.offset = leaf.offset;

        add_with_children(bindings, child, leaf.attributes, choice);
    }
    arrfree(leaves);
}

void bindings_add(Binding ***bindings, const char *name, Type *type, Layout layout, BindingRules rules) {
    Choice choice = {rules, false};
    add_with_children(bindings, describe(name, type, NULL, layout.column_major, choice), NULL, choice);
}

// A specialisation constant starts at its default.
static void apply_default(Binding *binding) {
    const char *bits = attribute_text(binding->global->attributes, ATTR_DEFAULT);
    if (bits && binding->kind == BINDING_VALUE && type_is_scalar(binding->type))
        leaf_write(binding->layout, binding->type, binding->bytes, strtoull(bits, NULL, 10));
}

static Binding **create(Module *module, Function *entry, Choice choice) {
    Binding **bindings = NULL;
    Layout layout = layout_with_attributes((Layout){0}, module->attributes);
    FOR_EACH (global, module->globals) {
        Type *pointer = global->address->type;
        if (pointer->space != SPACE_UNIFORM)
            continue;
        bool column_major = layout_with_attributes(layout, global->attributes).column_major;
        Binding binding = describe(global->name, pointer->element, global->attributes, column_major, choice);
        binding.global = global;
        uint32_t first = LEN(bindings);
        add_with_children(&bindings, binding, global->attributes, choice);
        apply_default(bindings[first]);
    }
    for (uint32_t i = 0; entry && i < LEN(function_params(entry)); i++) {
        Value *param = function_params(entry)[i];
        Attribute *attributes = function_param_attributes(entry, i);
        bool column_major = layout_with_attributes(layout, attributes).column_major;
        Binding binding =
            describe(param->name ? param->name : format("%u", i), param->type, attributes, column_major, choice);
        binding.param = i;
        add_with_children(&bindings, binding, attributes, choice);
    }
    return bindings;
}

Binding **bindings_create(Module *module, Function *entry, BindingRules rules) {
    return create(module, entry, (Choice){rules, false});
}

Binding **bindings_create_as_declared(Module *module, Function *entry, BindingRules rules) {
    return create(module, entry, (Choice){rules, true});
}

static bool equal_but_for_punctuation(const char *a, const char *b) {
    for (;; a++, b++) {
        while (ispunct((unsigned char)*a))
            a++;
        while (ispunct((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a == *b;
    }
}

Binding *binding_find(Binding **bindings, const char *name) {
    FOR_EACH (binding, bindings)
        if (equal(binding->name, name))
            return binding;
    FOR_EACH (binding, bindings)
        if (equal_but_for_punctuation(binding->name, name))
            return binding;
    return NULL;
}

bool binding_is_writable(const Binding *binding) {
    switch (binding->kind) {
    case BINDING_BUFFER: return binding->type->space == SPACE_STORAGE;
    case BINDING_POINTER: return true;
    case BINDING_TEXTURE: return strncmp(binding->type->name, "RW", 2) == 0 || binding->type->name[0] == 'W';
    default: return false;
    }
}

uint64_t binding_stride(const Binding *binding) {
    return binding->element->kind == TYPE_VOID ? 1 : layout_stride(binding->layout, binding->element);
}

uint64_t binding_count(const Binding *binding) {
    if (binding->kind == BINDING_VALUE || binding->kind == BINDING_CONSTANTS)
        return 1;
    uint64_t stride = binding_stride(binding);
    return stride ? binding_size(binding) / stride : 0;
}

void binding_resize(Binding *binding, uint64_t size) {
    if (size > MAX_BINDING_BYTES)
        fail(NO_LOC, "'%s' would take %llu bytes; the limit is %d", binding->name, (unsigned long long)size,
             MAX_BINDING_BYTES);
    uint64_t kept = MIN(LEN(binding->bytes), size);
    uint64_t room = size + 1 + end_of_host_arrays(binding); // for the leaves of the last element
    arrsetcap(binding->bytes, room);
    arrsetlen(binding->bytes, size);
    memset(binding->bytes + kept, 0, room - kept);
}
