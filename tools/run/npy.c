// NumPy's .npy files: a magic string, a version, the length of a Python dictionary, the dictionary, then the numbers.
#include <inttypes.h>
#include <stdlib.h>

#include "ir/eval/eval.h"
#include "tools/run/run.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1, HEADER_ALIGNMENT = 64, MAX_AXES = 32 };

typedef struct {
    TypeKind kind;
    bool big_endian, fortran_order;
    uint64_t *shape, count;
    const char *numbers;
} Array;

static uint32_t kind_bytes(TypeKind kind) { return (kind_bits(kind) + 7) / 8; }

static const char *dtype_of(TypeKind kind) {
    const char *letter = kind == TYPE_BOOL ? "b" : kind_is_float(kind) ? "f" : kind_is_signed(kind) ? "i" : "u";
    return format("%s%u", letter, kind_bytes(kind));
}

// ---- Reading ----

static const char *header_entry(const char *path, const char *header, const char *key) {
    const char *entry = strstr(header, key);
    if (!entry)
        fail(NO_LOC, "%s: the .npy header has no '%s'", path, key);
    entry += strlen(key);
    return entry + strspn(entry, "'\": ");
}

static void read_dtype(Array *array, const char *path, const char *header) {
    const char *descr = header_entry(path, header, "descr");
    array->big_endian = *descr == '>';
    descr += strspn(descr, "<>|=");
    descr = intern_span(descr, strcspn(descr, "'\","));
    for (array->kind = TYPE_BOOL; array->kind <= TYPE_F64; array->kind++)
        if (equal(descr, dtype_of(array->kind)))
            return;
    fail(NO_LOC, "%s: the array must hold booleans, integers, or floats of 16, 32 or 64 bits", path);
}

static void read_shape(Array *array, const char *path, const char *header) {
    const char *cursor = header_entry(path, header, "shape");
    array->count = 1;
    for (cursor += *cursor == '('; *(cursor += strspn(cursor, ", L")) != ')';) {
        char *end = NULL;
        uint64_t extent = strtoull(cursor, &end, 10);
        if (end == cursor || extent > UINT32_MAX || LEN(array->shape) == MAX_AXES ||
            __builtin_mul_overflow(array->count, extent, &array->count))
            fail(NO_LOC, "%s: the .npy header has no valid shape", path);
        arrput(array->shape, extent);
        cursor = end;
    }
}

static Array read_array(const char *path, const char *bytes, size_t size) {
    if (size < MAGIC_SIZE + 6 || memcmp(bytes, magic, MAGIC_SIZE) != 0)
        fail(NO_LOC, "%s is not a NumPy .npy file", path);
    uint8_t version = bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        fail(NO_LOC, "%s has .npy version %u; versions 1 to 3 can be read", path, version);
    size_t length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size, length = 0;
    memcpy(&length, bytes + MAGIC_SIZE + 2, length_size);
    if (length > size - start)
        fail(NO_LOC, "%s ends within its header", path);
    Text header = NULL;
    text_append(&header, " ");
    text_append_span(&header, bytes + start, length);
    Array array = {.numbers = bytes + start + length};
    read_dtype(&array, path, header);
    read_shape(&array, path, header);
    array.fortran_order = *header_entry(path, header, "fortran_order") == 'T';
    if (array.count > (size - start - length) / kind_bytes(array.kind))
        fail(NO_LOC, "%s ends before its %" PRIu64 " numbers do", path, array.count);
    return array;
}

// Number `index` in C order.
static uint64_t array_number(const Array *array, uint64_t index) {
    if (array->fortran_order) {
        uint64_t transposed = 0;
        for (uint32_t axis = LEN(array->shape); axis--; index /= array->shape[axis])
            transposed = transposed * array->shape[axis] + index % array->shape[axis];
        index = transposed;
    }
    uint64_t bits = 0, size = kind_bytes(array->kind);
    memcpy(&bits, array->numbers + index * size, size);
    if (array->big_endian)
        bits = __builtin_bswap64(bits) >> (64 - 8 * size);
    return array->kind == TYPE_BOOL ? bits != 0 : scalar_normalise(array->kind, bits);
}

// An image is rows of texels, and a texel of several lanes is one more axis.
static void set_texture_extent(Binding *binding, const Array *array, const char *path) {
    uint32_t axes = LEN(array->shape), lanes = type_lane_count(binding->element);
    if (lanes > 1 && (!axes || array->shape[--axes] != lanes))
        fail(NO_LOC, "%s: the last axis must have the %u lanes of a texel of '%s'", path, lanes, binding->name);
    if (axes > COUNT_OF(binding->extent))
        fail(NO_LOC, "%s has too many axes for the texture '%s'", path, binding->name);
    for (uint32_t axis = 0; axis < axes; axis++)
        binding->extent[axis] = array->shape[axes - 1 - axis];
}

void read_npy(Binding *binding, const char *path, const char *bytes, size_t size) {
    Array array = read_array(path, bytes, size);
    bool raw = binding->element->kind == TYPE_VOID;
    uint64_t raw_size = kind_bytes(array.kind);
    binding_fit(binding, raw ? array.count * raw_size : array.count, path);
    if (binding->kind == BINDING_TEXTURE)
        set_texture_extent(binding, &array, path);
    Leaf *scalars = binding_scalars(binding);
    uint64_t stride = binding_stride(binding);
    for (uint64_t i = 0; i < array.count; i++) {
        uint64_t bits = array_number(&array, i);
        Leaf leaf = scalars[i % LEN(scalars)];
        if (raw)
            memcpy(binding->bytes + i * raw_size, &bits, raw_size);
        else
            leaf_write(binding->layout, leaf.type, binding->bytes + i / LEN(scalars) * stride + leaf.offset,
                       leaf.type->kind == array.kind ? bits : eval_convert(leaf.type->kind, array.kind, bits));
    }
    arrfree(scalars);
}

// ---- Writing ----

static void write_shape(Text *header, const Binding *binding, uint32_t scalar_count) {
    if (binding->kind == BINDING_TEXTURE) {
        for (uint32_t axis = COUNT_OF(binding->extent); axis--;)
            if (binding->extent[axis] > 1 || !axis || (axis == 1 && binding->extent[2] > 1))
                text_printf(header, "%u, ", binding->extent[axis]);
    } else if (binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS) {
        text_printf(header, "%" PRIu64 ", ", binding_count(binding));
    }
    if (type_contains(binding->element, TYPE_STRUCT)) {
        text_printf(header, "%u, ", scalar_count);
        return;
    }
    for (Type *type = binding->element; type_is_aggregate(type); type = type->element)
        text_printf(header, "%u, ", type->count);
}

void write_npy(Text *out, const Binding *binding) {
    Leaf *scalars = binding_scalars(binding);
    if (!scalars)
        fail(NO_LOC, "'%s' holds no numbers to save", binding->name);
    TypeKind kind = scalars[0].type->kind;
    FOR_EACH (leaf, scalars)
        kind = leaf.type->kind == kind ? kind : TYPE_F64;

    Text header = NULL;
    text_printf(&header, "{'descr': '%s%s', 'fortran_order': False, 'shape': (", kind_bytes(kind) > 1 ? "<" : "|",
                dtype_of(kind));
    write_shape(&header, binding, LEN(scalars));
    text_append(&header, "), }");
    int padding = HEADER_ALIGNMENT - 1 - (int)((MAGIC_SIZE + 4 + LEN(header)) % HEADER_ALIGNMENT);
    text_printf(&header, "%*s\n", padding, "");
    uint16_t length = LEN(header);
    text_append(out, magic);
    text_append_span(out, (uint8_t[]){1, 0}, 2);
    text_append_span(out, &length, sizeof length);
    text_append(out, header);

    uint64_t stride = binding_stride(binding), count = binding_count(binding);
    for (uint64_t i = 0; i < count; i++) {
        FOR_EACH (leaf, scalars) {
            uint64_t bits = leaf_read(binding->layout, leaf.type, binding->bytes + i * stride + leaf.offset);
            bits = leaf.type->kind == kind ? bits : eval_convert(kind, leaf.type->kind, bits);
            text_append_span(out, &bits, kind_bytes(kind));
        }
    }
    arrfree(header);
    arrfree(scalars);
}
