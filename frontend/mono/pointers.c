// Pointers as the source has them. Most are the IR's device or shared pointers, but a value of a pointer type may also
// be:
//
// - a struct that holds one, if an extension makes the type differentiable, since only structs have differentials;
// - a buffer and an index, for the address of an element;
// - an IR pointer into any other memory, for the address of a variable or a field.
//
// The last two are known only where they are made, and in the functions that are compiled again to take them.
#include "frontend/mono/mono.h"

enum { BUFFER_FIELD, INDEX_FIELD };

static bool is_element_pointer(const Value *pointer) { return LEN(pointer->type->fields) == 2; }

bool is_differentiable_pointer(Mono *m, Term *type) {
    return type->builtin == BUILTIN_POINTER && diff_kind_of(m->c, type) == DIFF_POINTER;
}

Value *pointer_address(Mono *m, Value *pointer) {
    if (pointer->type->kind != TYPE_STRUCT)
        return pointer;
    Value *first = build_extract(builder(m), pointer, 0);
    if (!is_element_pointer(pointer))
        return first;
    return build2(builder(m), OP_ELEMENT, first, build_extract(builder(m), pointer, INDEX_FIELD));
}

Value *raw_pointer(Mono *m, Value *pointer) {
    Value *address = pointer_address(m, pointer);
    if (address->type->space != SPACE_DEVICE && address->type->space != SPACE_SHARED)
        fail_escaping_address(m);
    return address;
}

void fail_escaping_address(Mono *m) {
    mono_fail(m,
              "the address of a variable or of a buffer's element can only be named, followed, moved along its array, "
              "and passed to a function without a custom derivative");
}

Value *as_pointer(Mono *m, Value *address, Term *type) {
    return is_differentiable_pointer(m, type) ? gather(m, lower_type(m, type), &address) : address;
}

bool is_special_pointer(Mono *m, Term *type, Value *value) {
    return type->builtin == BUILTIN_POINTER && value->type != lower_type(m, type);
}

static Value *element_pointer(Mono *m, Value *buffer, Value *index) {
    Type *type = hmget(m->element_pointers, buffer->type);
    if (!type) {
        type = module_add_struct(m->module, "ElementPointer");
        type_add_field(type, "buffer", buffer->type);
        type_add_field(type, "index", T_I32);
        hmput(m->element_pointers, buffer->type, type);
    }
    return gather(m, type, (Value *[]){buffer, build_convert(builder(m), T_I32, index)});
}

Value *address_of_place(Mono *m, Lvalue *place, Term *type) {
    if (place->kind == PLACE_LAID_OUT)
        return as_pointer(m, build(builder(m), OP_BITCAST, lower_stored(m, type), 1, &place->value), type);
    if (place->kind != PLACE_POINTER)
        mono_fail(m, "this lies nowhere, so it has no address");
    Value *address = place->value;
    if (address->op == OP_ELEMENT)
        return element_pointer(m, address->operands[0], address->operands[1]);
    return address->type == lower_stored(m, type) ? as_pointer(m, address, type) : address;
}

static Value *moved_index(Mono *m, Value *index, Value *count) {
    return build2(builder(m), OP_ADD, index, build_convert(builder(m), index->type, count));
}

// Its differential moves with it, by the rule of the core library's function.
static Value *move_differentiable(Mono *m, Value *pointer, Value *count, Term *type) {
    Term *move = term_decl(m->c, core_declarations(m->c, intern("__movedPointer"))[0], &type);
    Lvalue **arguments = NULL;
    arrput(arguments, value_place(type, pointer));
    arrput(arguments,
           value_place(scalar_type(m->c, TYPE_I64), build_convert(builder(m), type_scalar(TYPE_I64), count)));
    return emit_call(m, move, arguments, NULL);
}

Value *move_pointer(Mono *m, Value *pointer, Value *count, Term *type) {
    Builder *b = builder(m);
    if (is_zero(count))
        return pointer;
    if (is_element_pointer(pointer))
        return element_pointer(m, build_extract(b, pointer, BUFFER_FIELD),
                               moved_index(m, build_extract(b, pointer, INDEX_FIELD), count));
    if (is_special_pointer(m, type, pointer)) {
        if (pointer->op != OP_ADDRESS || pointer->operands[0]->type->element->kind == TYPE_STRUCT)
            mono_fail(m, "the address of a variable moves only along an array, in the function that takes the address");
        return build2(b, OP_ADDRESS, pointer->operands[0], moved_index(m, pointer->operands[1], count));
    }
    if (m->f.is_differentiable && is_differentiable_pointer(m, type))
        return move_differentiable(m, pointer, count, type);
    Value *address = pointer_address(m, pointer);
    if (!has_own_layout(type))
        return as_pointer(m, build2(b, OP_OFFSET, address, count), type);
    Value *number = member_address(m, build(b, OP_BITCAST, T_U64, 1, &address), layout_named(type->args[3]),
                                   type_array(address->type->element, 0), count);
    return as_pointer(m, build(b, OP_BITCAST, address->type, 1, &number), type);
}

Value *convert_pointer(Mono *m, Value *value, Term *from, Term *to) {
    Builder *b = builder(m);
    bool keeps_pointee = from->builtin == to->builtin && from->args[0] == to->args[0];
    if (keeps_pointee && is_special_pointer(m, from, value))
        return value;
    if (from->builtin == BUILTIN_POINTER)
        value = raw_pointer(m, value);
    Type *lowered = lower_stored(m, to);
    if (lowered->kind == TYPE_BOOL)
        return build2(b, OP_NE, value, constant_zero(value->type));
    if (is_zero(value))
        return constant_zero(lower_type(m, to));
    if (value->type == lowered)
        return as_pointer(m, value, to);
    if (value->type->kind != TYPE_POINTER)
        value = build_convert(b, T_U64, value);
    if (lowered->kind == TYPE_POINTER)
        return as_pointer(m, build(b, OP_BITCAST, lowered, 1, &value), to);
    return build_convert(b, lowered, build(b, OP_BITCAST, T_U64, 1, &value));
}
