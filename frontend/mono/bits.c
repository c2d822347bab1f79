// Values as bytes: reinterpretation, byte-address buffers, and pointers with a layout of their own.
#include "frontend/mono/mono.h"

// A scalar, and where it lies.
typedef struct {
    Value *value;
    uint64_t offset, size;
} Piece;

static Layout natural_layout(Mono *m) { return (Layout){LAYOUT_NATURAL, !m->c->options->row_major}; }

static Layout member_layout(Layout layout, const Type *aggregate, uint32_t index) {
    return aggregate->kind == TYPE_STRUCT ? layout_with_attributes(layout, aggregate->fields[index].attributes)
                                          : layout;
}

// From a matrix to the array of its columns, or back.
static Value *transposed(Mono *m, Value *value, Type *to) {
    Value **lanes = NULL, **turned = NULL;
    append_lanes(m, &lanes, value);
    uint32_t count = value->type->count, next = 0;
    for (uint32_t i = 0; i < LEN(lanes); i++)
        arrput(turned, lanes[i % count * to->count + i / count]);
    return from_lanes(m, to, turned, &next);
}

// Where each member lies, in turn; `end` starts at 0.
static uint64_t next_offset(Layout layout, Type *aggregate, uint32_t index, uint64_t *end) {
    Extent extent = layout_extent(member_layout(layout, aggregate, index), type_member(aggregate, index));
    if (aggregate->kind != TYPE_STRUCT)
        return index * (aggregate->kind == TYPE_VECTOR ? extent.size : layout_stride(layout, aggregate->element));
    uint64_t offset = round_up(*end, extent.alignment);
    *end = offset + extent.size;
    return offset;
}

static void require_plain(Mono *m, Type *type) {
    if (type_is_resource(type))
        mono_fail(m, "%s has no fixed bytes to reinterpret", type_name(type));
    if (type_leaf_count(type) > MAX_REINTERPRETED_SCALARS)
        mono_fail(m, "%s has more than the limit of %d scalars to reinterpret", type_name(type),
                  MAX_REINTERPRETED_SCALARS);
}

static Type *unsigned_type(uint64_t size) {
    return type_scalar(size == 1 ? TYPE_U8 : size == 2 ? TYPE_U16 : size == 4 ? TYPE_U32 : TYPE_U64);
}

static Value *cast_scalar(Mono *m, Value *value, Type *to) {
    bool by_value = to->kind == TYPE_BOOL || value->type->kind == TYPE_BOOL;
    return build(builder(m), by_value ? OP_CONVERT : OP_BITCAST, to, 1, &value);
}

static void split(Mono *m, Layout layout, Piece **pieces, Value *value, uint64_t offset) {
    Type *type = value->type;
    require_plain(m, type);
    if (type->kind == TYPE_MATRIX && layout.column_major)
        return split(m, layout, pieces, transposed(m, value, layout_matrix_storage(layout, type)), offset);
    if (!type_is_aggregate(type))
        arrput(*pieces, ((Piece){value, offset, layout_extent(layout, type).size}));
    uint64_t end = 0;
    for (uint32_t i = 0; type_is_aggregate(type) && i < type_member_count(type); i++)
        split(m, member_layout(layout, type, i), pieces, build_extract(builder(m), value, i),
              offset + next_offset(layout, type, i, &end));
}

typedef Value *ReadScalar(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size);

static Value *assemble(Mono *m, Layout layout, Type *type, uint64_t offset, ReadScalar *read, void *source) {
    require_plain(m, type);
    if (type->kind == TYPE_MATRIX && layout.column_major)
        return transposed(m, assemble(m, layout, layout_matrix_storage(layout, type), offset, read, source), type);
    if (!type_is_aggregate(type))
        return read(m, source, type, offset, layout_extent(layout, type).size);
    Value **members = NULL;
    uint64_t end = 0;
    for (uint32_t i = 0; i < type_member_count(type); i++)
        arrput(members, assemble(m, member_layout(layout, type, i), type_member(type, i),
                                 offset + next_offset(layout, type, i, &end), read, source));
    return gather(m, type, members);
}

typedef struct {
    Piece *pieces;
    uint32_t first; // those before it end before what is still to be read
} Pieces;

static Value *join_pieces(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size) {
    Builder *b = builder(m);
    Pieces *all = source;
    Value *word = constant_zero(unsigned_type(size));
    while (all->first < LEN(all->pieces) && all->pieces[all->first].offset + all->pieces[all->first].size <= offset)
        all->first++;
    for (uint32_t i = all->first; i < LEN(all->pieces) && all->pieces[i].offset < offset + size; i++) {
        const Piece *piece = &all->pieces[i];
        if (piece->size == size && type->kind != TYPE_BOOL && piece->value->type->kind != TYPE_BOOL &&
            piece->value->type->kind != TYPE_POINTER && type->kind != TYPE_POINTER)
            return cast_scalar(m, piece->value, type);
        Value *bits = cast_scalar(m, piece->value, unsigned_type(piece->size));
        if (piece->offset < offset)
            bits = build2(b, OP_SHR, bits, constant_bits(bits->type, (offset - piece->offset) * 8));
        bits = build_convert(b, word->type, bits);
        if (piece->offset > offset)
            bits = build2(b, OP_SHL, bits, constant_bits(bits->type, (piece->offset - offset) * 8));
        word = build2(b, OP_OR, word, bits);
    }
    return cast_scalar(m, word, type);
}

// A float that is made of the bits of other floats has lost their derivatives, though the user has written no integer.
static Value *read_pieces(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size) {
    uint32_t flags = builder(m)->flags;
    if (type_is_float(type))
        builder(m)->flags |= VALUE_PLAIN;
    Value *value = join_pieces(m, source, type, offset, size);
    builder(m)->flags = flags;
    return value;
}

Value *reinterpret(Mono *m, Value *value, Type *to) { return reinterpret_in(m, natural_layout(m), value, to); }

Value *reinterpret_in(Mono *m, Layout layout, Value *value, Type *to) {
    Pieces pieces = {0};
    if (value->type == to)
        return value;
    split(m, layout, &pieces.pieces, value, 0);
    return assemble(m, layout, to, 0, read_pieces, &pieces);
}

// Memory: an offset in a byte-address buffer or, with no buffer, an address.
typedef struct {
    Value *buffer, *start;
} Memory;

static Value *scalar_address(Mono *m, const Memory *memory, Type *type, uint64_t offset, uint64_t size) {
    Builder *b = builder(m);
    Type *stored = type->kind == TYPE_BOOL || type->kind == TYPE_POINTER ? unsigned_type(size) : type;
    Value *at = build2(b, OP_ADD, memory->start, constant_bits(memory->start->type, offset));
    if (!memory->buffer)
        return build(b, OP_BITCAST, type_pointer(SPACE_DEVICE, stored), 1, &at);
    return build_exact(b, OP_BYTE_ELEMENT, type_pointer(memory->buffer->type->space, stored), 2,
                       (Value *[]){memory->buffer, at});
}

static Value *read_memory(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size) {
    return cast_scalar(m, build_load(builder(m), scalar_address(m, source, type, offset, size)), type);
}

static void write_memory(Mono *m, Layout layout, Memory memory, Value *value) {
    Piece *pieces = NULL;
    split(m, layout, &pieces, value, 0);
    FOR_EACH (piece, pieces) {
        Value *address = scalar_address(m, &memory, piece.value->type, piece.offset, piece.size);
        build_store(builder(m), address, cast_scalar(m, piece.value, address->type->element));
    }
}

Value *load_bytes(Mono *m, Value *buffer, Value *offset, Type *type) {
    return assemble(m, natural_layout(m), type, 0, read_memory, &(Memory){buffer, offset});
}

void store_bytes(Mono *m, Value *buffer, Value *offset, Value *value) {
    write_memory(m, natural_layout(m), (Memory){buffer, offset}, value);
}

Value *load_laid_out(Mono *m, Value *address, Layout layout, Type *type) {
    return assemble(m, layout, type, 0, read_memory, &(Memory){NULL, address});
}

void store_laid_out(Mono *m, Value *address, Layout layout, Value *value) {
    write_memory(m, layout, (Memory){NULL, address}, value);
}

Value *member_address(Mono *m, Value *address, Layout layout, Type *aggregate, Value *index) {
    Builder *b = builder(m);
    if (aggregate->kind == TYPE_STRUCT)
        return build2(b, OP_ADD, address,
                      constant_bits(T_U64, layout_field_offset(layout, aggregate, (uint32_t)index->bits)));
    Value *stride = constant_bits(T_U64, next_offset(layout, aggregate, 1, NULL));
    return build2(b, OP_ADD, address, build2(b, OP_MUL, build_convert(b, T_U64, index), stride));
}
