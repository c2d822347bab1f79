// Values as text: buffers printed, and numbers read from the command line.
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "ir/eval/eval.h"
#include "tools/run/run.h"

enum { MAX_MEMBERS_SHOWN = 16 };

// ---- Printing ----

// The one scalar type that an element is made of; NULL for a struct or for bytes.
static Type *scalar_of(Type *type) {
    while (type_is_aggregate(type) && type->kind != TYPE_STRUCT)
        type = type->element;
    return type_is_scalar(type) ? type : NULL;
}

static const char *c_type_name(TypeKind kind) {
    if (kind_is_int(kind))
        return format("%sint%u_t", kind_is_signed(kind) ? "" : "u", kind_bits(kind));
    return kind == TYPE_BOOL ? "bool" : kind == TYPE_F16 ? "half" : kind == TYPE_F32 ? "float" : "double";
}

void print_binding(Text *out, const Binding *binding, bool hex) {
    Type *scalar = hex ? NULL : scalar_of(binding->element);
    if (scalar)
        text_printf(out, "type: %s\n", c_type_name(scalar->kind));
    bool words = !scalar || scalar->kind == TYPE_BOOL;
    scalar = words ? T_U32 : scalar;
    uint32_t size = kind_bits(scalar->kind) / 8;
    for (uint64_t offset = 0; offset + size <= LEN(binding->bytes); offset += size) {
        uint64_t bits = leaf_read(binding->layout, scalar, binding->bytes + offset);
        if (words)
            text_printf(out, "%" PRIX64 "\n", bits);
        else if (kind_is_int(scalar->kind))
            text_printf(out, kind_is_signed(scalar->kind) ? "%" PRId64 "\n" : "%" PRIu64 "\n", bits);
        else if (isnan(scalar_to_double(scalar->kind, bits))) // whose sign varies with the device
            text_append(out, "nan\n");
        else
            text_printf(out, "%f\n", scalar_to_double(scalar->kind, bits));
    }
}

static void print_scalar(Text *out, TypeKind kind, Slot slot) {
    if (kind == TYPE_BOOL)
        text_append(out, slot ? "true" : "false");
    else if (kind_is_int(kind))
        text_printf(out, kind_is_signed(kind) ? "%" PRId64 : "%" PRIu64, slot);
    else if (isfinite(scalar_to_double(kind, slot)))
        text_append(out, float_to_text(kind, slot));
    else
        text_append(out, isnan(scalar_to_double(kind, slot)) ? "nan"
                         : scalar_to_double(kind, slot) > 0  ? "inf"
                                                             : "-inf");
}

void print_slots(Text *out, Type *type, const Slot *slots, bool wide) {
    if (type_is_scalar(type)) {
        print_scalar(out, wide && kind_is_float(type->kind) ? TYPE_F64 : type->kind, *slots);
        return;
    }
    if (!type_is_aggregate(type)) {
        text_append(out, type->kind == TYPE_POINTER ? "<pointer>" : "<resource>");
        return;
    }
    text_append(out, type->kind == TYPE_VECTOR ? "(" : "{");
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        text_append(out, i ? ", " : "");
        if (i == MAX_MEMBERS_SHOWN) {
            text_append(out, "...");
            break;
        }
        if (type->kind == TYPE_STRUCT)
            text_printf(out, "%s = ", type->fields[i].name);
        print_slots(out, type_member(type, i), slots, wide);
        slots += host_leaf_count(type_member(type, i));
    }
    text_append(out, type->kind == TYPE_VECTOR ? ")" : "}");
}

// ---- Reading ----

bool parse_scalar(const char *text, TypeKind kind, uint64_t *bits) {
    if (equal(text, "true") || equal(text, "false")) {
        *bits = eval_convert(kind, TYPE_BOOL, equal(text, "true"));
        return true;
    }
    char *end = NULL;
    if (kind_is_float(kind)) {
        *bits = scalar_from_double(kind, strtod(text, &end));
    } else {
        errno = 0;
        *bits = strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
        // Hexadecimal and negative numbers may give the bits of either sign, but none may be lost.
        int64_t excess = kind_bits(kind) == 64 ? 0 : (int64_t)*bits >> kind_bits(kind);
        if (errno || (excess != 0 && excess != -1))
            return false;
        *bits = scalar_normalise(kind, *bits);
    }
    return end != text && strlen(end) <= 1 && strspn(end, kind_is_float(kind) ? "fh" : "uU") == strlen(end);
}

const char **split_numbers(const char *text) {
    static const char separators[] = ", \t()[]{}";
    const char **words = NULL;
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        arrput(words, intern_span(text, length));
        text += length;
    }
    return words;
}

Leaf *binding_scalars(const Binding *binding) {
    bool is_bytes = binding->element->kind == TYPE_VOID;
    Leaf *leaves = layout_leaves(binding->layout, is_bytes ? type_scalar(TYPE_U8) : binding->element), *scalars = NULL;
    FOR_EACH (leaf, leaves)
        if (type_is_scalar(leaf.type))
            arrput(scalars, leaf);
    arrfree(leaves);
    return scalars;
}

void binding_fit(Binding *binding, uint64_t scalar_count, const char *source) {
    Leaf *scalars = binding_scalars(binding);
    uint32_t each = LEN(scalars);
    arrfree(scalars);
    bool single = binding->kind == BINDING_VALUE || binding->kind == BINDING_CONSTANTS;
    if (single || !each ? scalar_count != each : scalar_count % each)
        fail(NO_LOC, "%s has %" PRIu64 " numbers, but '%s' takes %s%u", source, scalar_count, binding->name,
             single ? "" : "a multiple of ", each);
    if (single || !each)
        return;
    binding_resize(binding, scalar_count / each * binding_stride(binding));
    binding->extent[0] = scalar_count / each;
    binding->extent[1] = binding->extent[2] = 1;
}

static void write_number(Binding *binding, Leaf leaf, const char *word) {
    uint64_t bits = 0;
    if (!parse_scalar(word, leaf.type->kind, &bits))
        fail(NO_LOC, "'%s' is not a value of type %s, for '%s'", word, c_type_name(leaf.type->kind), binding->name);
    leaf_write(binding->layout, leaf.type, binding->bytes + leaf.offset, bits);
}

void set_binding_from_text(Binding *binding, const char *text) {
    const char **words = split_numbers(text);
    binding_fit(binding, LEN(words), format("'%s'", text));
    Leaf *scalars = binding_scalars(binding);
    uint64_t stride = binding_stride(binding);
    FOR_EACH (word, words) {
        Leaf leaf = scalars[word_index % LEN(scalars)];
        leaf.offset += word_index / LEN(scalars) * stride;
        write_number(binding, leaf, word);
    }
    arrfree(scalars);
}

static bool is_within(const char *path, const char *member) {
    size_t length = strlen(member);
    return strncmp(path, member, length) == 0 && (!path[length] || path[length] == '.' || path[length] == '[');
}

// The scalars of a value or a constant buffer that `name` covers. Those of a `cbuffer` need not name it.
static Leaf *scalars_named(const Binding *binding, const char *name) {
    bool open = binding->global && has_attribute(binding->global->attributes, ATTR_CBUFFER);
    if ((binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS) ||
        !(open || is_within(name, binding->name)))
        return NULL;
    Leaf *found = NULL, *leaves = layout_leaves(binding->layout, binding->element);
    FOR_EACH (leaf, leaves) {
        const char *path = leaf_path(binding->element, leaf_index);
        if (type_is_scalar(leaf.type) &&
            (is_within(format("%s%s", binding->name, path), name) || (open && *path && is_within(path + 1, name))))
            arrput(found, leaf);
    }
    return found;
}

void assign_from_text(const Kernel *kernel, const char *assignment) {
    const char *text = strchr(assignment, '=') + 1, *name = intern_span(assignment, text - 1 - assignment);
    FOR_EACH (binding, kernel->bindings) {
        Leaf *scalars = scalars_named(binding, name);
        if (!scalars)
            continue;
        const char **words = split_numbers(text);
        if (LEN(words) != LEN(scalars))
            fail(NO_LOC, "'%s' has %u numbers, but '%s' takes %u", text, LEN(words), name, LEN(scalars));
        FOR_EACH (word, words)
            write_number(binding, scalars[word_index], word);
        return;
    }
    set_binding_from_text(kernel_binding(kernel, name), text);
}
