// Values as bytes: reinterpretation, and byte-address buffers.
#include "frontend/mono/mono.h"

enum { MAX_REINTERPRETED_SCALARS = 1 << 16 };

// A scalar, and where it lies.
typedef struct {
    Value *value;
    uint64_t offset, size;
} Piece;

static Layout natural_layout(Mono *m) { return (Layout){LAYOUT_NATURAL, !m->c->options->row_major}; }

static uint64_t member_offset(Layout layout, Type *type, uint32_t index) {
    return type->kind == TYPE_STRUCT ? layout_field_offset(layout, type, index)
                                     : index * layout_stride(layout, type->element);
}

static void require_plain(Mono *m, Type *type) {
    if (type_is_resource(type) || attribute_get(type->attributes, "interface"))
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

static void split(Mono *m, Piece **pieces, Value *value, uint64_t offset) {
    Type *type = value->type;
    require_plain(m, type);
    if (!type_is_aggregate(type))
        arrput(*pieces, ((Piece){value, offset, layout_extent(natural_layout(m), type).size}));
    for (uint32_t i = 0; type_is_aggregate(type) && i < type_member_count(type); i++)
        split(m, pieces, build_extract(builder(m), value, i), offset + member_offset(natural_layout(m), type, i));
}

typedef Value *ReadScalar(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size);

static Value *assemble(Mono *m, Type *type, uint64_t offset, ReadScalar *read, void *source) {
    require_plain(m, type);
    if (!type_is_aggregate(type))
        return read(m, source, type, offset, layout_extent(natural_layout(m), type).size);
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(type); i++)
        arrput(members,
               assemble(m, type_member(type, i), offset + member_offset(natural_layout(m), type, i), read, source));
    return gather(m, type, members);
}

typedef struct {
    Piece *pieces;
    uint32_t first; // those before it end before what is still to be read
} Pieces;

static Value *read_pieces(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size) {
    Builder *b = builder(m);
    Pieces *all = source;
    Value *word = constant_zero(unsigned_type(size));
    while (all->first < LEN(all->pieces) && all->pieces[all->first].offset + all->pieces[all->first].size <= offset)
        all->first++;
    for (Piece *piece = all->pieces + all->first;
         piece < all->pieces + LEN(all->pieces) && piece->offset < offset + size; piece++) {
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

Value *reinterpret(Mono *m, Value *value, Type *to) {
    Pieces pieces = {0};
    if (value->type == to)
        return value;
    split(m, &pieces.pieces, value, 0);
    return assemble(m, to, 0, read_pieces, &pieces);
}

static Value *scalar_address(Mono *m, Value *const *start, Type *type, uint64_t offset) {
    Builder *b = builder(m);
    Type *stored = type->kind == TYPE_BOOL ? T_U32 : type->kind == TYPE_POINTER ? T_U64 : type;
    Value *operands[] = {start[0], build2(b, OP_ADD, start[1], constant_bits(T_U32, offset))};
    return build_exact(b, OP_BYTE_ELEMENT, type_pointer(start[0]->type->space, stored), 2, operands);
}

static Value *read_buffer(Mono *m, void *source, Type *type, uint64_t offset, uint64_t size) {
    (void)size;
    return cast_scalar(m, build_load(builder(m), scalar_address(m, source, type, offset)), type);
}

Value *load_bytes(Mono *m, Value *buffer, Value *offset, Type *type) {
    return assemble(m, type, 0, read_buffer, (Value *[]){buffer, offset});
}

void store_bytes(Mono *m, Value *buffer, Value *offset, Value *value) {
    Piece *pieces = NULL;
    split(m, &pieces, value, 0);
    FOR_EACH (piece, pieces) {
        Value *address = scalar_address(m, (Value *[]){buffer, offset}, piece.value->type, piece.offset);
        build_store(builder(m), address, cast_scalar(m, piece.value, address->type->element));
    }
}
