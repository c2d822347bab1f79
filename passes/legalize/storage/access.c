// Gives the memory that a host sees its storage types, and converts each value on its way in or out.
#include "passes/legalize/storage/storage.h"

// An array with more scalars than this is copied by a loop.
enum { MOST_UNROLLED_LEAVES = 64 };

// What a pointer to a logical type has become.
typedef struct {
    Value *pointer; // NULL if nothing is stored there
    Stored *stored;
    Value *row; // if set, the place is this row of the transposed matrix that `stored` describes
    bool atomic;
} StoredPointer;

typedef struct {
    Legalizer *l;
    StorageTypes types;
    struct {
        void *key; // a Global, or the Value of a buffer that was loaded from an argument buffer
        Memory value;
    } * memories;
    bool by_leaf; // host memory is accessed only as scalars and vectors
    // `stored` is NULL for a pointer that is left alone.
    StoredPointer *places;        // by id
    StoredPointer *global_places; // by the index of a global's address
    bool changed;
} Storage;

// ---- How each memory holds its values ----

static Memory device_memory(const Storage *s) {
    Memory memory = memory_under(s->l, target_info[s->l->target].native_rules, NULL);
    if (s->l->target == TARGET_SPIRV) {
        memory.wanted = spirv_pointer_rules(s->l->module);
        memory.native = LAYOUT_SCALAR;
    }
    return memory;
}

static Memory global_memory(Storage *s, Global *global) {
    if (hmgeti(s->memories, global) >= 0)
        return hmget(s->memories, global);
    if (global->address->type->space != SPACE_UNIFORM)
        return (Memory){.wanted = LAYOUT_NATURAL, .native = LAYOUT_NATURAL};
    Type *type = innermost(global_type(global));
    if (type->kind == TYPE_BUFFER)
        return buffer_memory(s->l, type, global->attributes);
    return memory_under(s->l, target_info[s->l->target].constant_rules, global->attributes);
}

// Whether the target has this atomic op on floats only as one on their bits.
static bool needs_bits(const Legalizer *l, const Value *atomic) {
    if (!type_is_float(atomic->type) || l->target == TARGET_C || l->target == TARGET_CUDA ||
        l->target == TARGET_METAL || l->target == TARGET_TORCH)
        return false;
    return l->target != TARGET_SPIRV || atomic->op == OP_ATOMIC_COMPARE_EXCHANGE ||
           (l->options.portable_atomics && atomic->type->kind != TYPE_F16);
}

static Value *note_atomic(void *data, Builder *b, Value *inst) {
    (void)b;
    Storage *s = data;
    if (!is_atomic(inst) || !(s->l->target == TARGET_WGSL || needs_bits(s->l, inst)))
        return NULL;
    if (inst->type->kind == TYPE_F16)
        fail_unsupported(s->l, inst->loc, "this atomic operation on half");
    Global *global = pointer_global(inst->operands[0]);
    if (global && pointer_root(inst->operands[0])->op != OP_BYTE_ELEMENT) {
        Memory memory = global_memory(s, global);
        memory.as_bits |= needs_bits(s->l, inst);
        memory.atomic = s->l->target == TARGET_WGSL;
        hmput(s->memories, global, memory);
    }
    return NULL;
}

// ---- Places ----

static StoredPointer place_at(Builder *b, Value *pointer, Stored *stored, bool atomic) {
    if (stored->boxed)
        return (StoredPointer){build_address(b, pointer, 0), stored->boxed, NULL, atomic};
    return (StoredPointer){pointer, stored, NULL, atomic};
}

static StoredPointer stored_member(Builder *b, StoredPointer place, Value *index) {
    bool is_struct = place.stored->logical->kind == TYPE_STRUCT;
    Stored *member = place.stored->members[is_struct ? index->bits : 0];
    if (!member->type)
        return (StoredPointer){NULL, member, NULL, false};
    if (is_struct)
        index = constant_index(place.stored->fields[index->bits]);
    return place_at(b, build2(b, OP_ADDRESS, place.pointer, index), member, place.atomic);
}

static StoredPointer transposed_entry(Builder *b, StoredPointer matrix, Value *row, Value *column) {
    StoredPointer stored_column = stored_member(b, matrix, column);
    return matrix.stored->logical->count == 1 ? stored_column : stored_member(b, stored_column, row);
}

static StoredPointer place_member(Builder *b, StoredPointer place, Value *index) {
    if (place.row)
        return transposed_entry(b, place, place.row, index);
    if (!place.stored->transposed)
        return stored_member(b, place, index);
    if (type_is_scalar(place.stored->logical->element))
        return transposed_entry(b, place, index, constant_index(0));
    place.row = index;
    return place;
}

static Type *place_type(StoredPointer place) {
    return place.row ? place.stored->logical->element : place.stored->logical;
}

// Whether one load or store does it, rather than one for each member.
static bool moves_whole(const Storage *s, StoredPointer place) {
    Type *type = place.stored->type;
    if (place.row || !type_is_aggregate(type) || type->kind == TYPE_VECTOR)
        return !place.row;
    return type == place.stored->logical && !place.atomic && !s->by_leaf;
}

static Value *reinterpret(Builder *b, Type *type, Value *value) {
    return type_is_bool(type) || type_is_bool(value->type) ? build_convert(b, type, value)
                                                           : build_bitcast(b, type, value);
}

static bool is_atomic_place(StoredPointer place) {
    return place.atomic && (place.stored->type->kind == TYPE_I32 || place.stored->type->kind == TYPE_U32);
}

static bool wants_loop(Type *type) { return type->kind == TYPE_ARRAY && type_leaf_count(type) > MOST_UNROLLED_LEAVES; }

static Value *load_place(Storage *s, Builder *b, StoredPointer place) {
    Type *type = place_type(place);
    if (!place.pointer)
        return constant_zero(type);
    if (moves_whole(s, place)) {
        Value *value = build1(b, is_atomic_place(place) ? OP_ATOMIC_LOAD : OP_LOAD, place.pointer);
        if (type->kind == TYPE_BUFFER && lacks(s->l, HAS_RESOURCE_VALUES)) {
            hmput(s->memories, value, place.stored->contents);
            return value;
        }
        return value->type == type ? value : reinterpret(b, type, value);
    }
    if (wants_loop(type)) {
        Value *copy = build_var(b, type, NULL);
        CountedLoop loop = counted_loop_begin(b, constant_index(type->count));
        Value *element = load_place(s, &loop.body, place_member(&loop.body, place, loop.index));
        build_store(&loop.body, build2(&loop.body, OP_ADDRESS, copy, loop.index), element);
        counted_loop_end(&loop);
        return build_load(b, copy);
    }
    Value **members = NEW_ARRAY(Value *, type_member_count(type));
    for (uint32_t i = 0; i < type_member_count(type); i++)
        members[i] = load_place(s, b, place_member(b, place, constant_index(i)));
    return build_construct(b, type, members);
}

static void store_place(Storage *s, Builder *b, StoredPointer place, Value *value) {
    Type *type = value->type;
    if (!place.pointer)
        return;
    if (moves_whole(s, place)) {
        if (type != place.stored->type)
            value = reinterpret(b, place.stored->type, value);
        if (is_atomic_place(place))
            build2(b, OP_ATOMIC_EXCHANGE, place.pointer, value);
        else
            build_store(b, place.pointer, value);
    } else if (wants_loop(type)) {
        CountedLoop loop = counted_loop_begin(b, constant_index(type->count));
        Value *element = build2(&loop.body, OP_EXTRACT, value, loop.index);
        store_place(s, &loop.body, place_member(&loop.body, place, loop.index), element);
        counted_loop_end(&loop);
    } else {
        for (uint32_t i = 0; i < type_member_count(type); i++)
            store_place(s, b, place_member(b, place, constant_index(i)), build_extract(b, value, i));
    }
}

static Value *atomic_through(Builder *b, Value *inst, Value *pointer) {
    Type *stored = pointer->type->element;
    if (stored != inst->type && op_has(inst->op, TRAIT_COMBINES))
        return build_exchange_loop(b, inst, pointer);
    Value *operands[3] = {pointer};
    for (uint32_t i = 1; i < inst->operand_count; i++)
        operands[i] = build_bitcast(b, stored, inst->operands[i]);
    return build_bitcast(b, inst->type, build(b, inst->op, stored, inst->operand_count, operands));
}

// ---- Instructions ----

// Whether accesses to this memory have to be rewritten.
static bool needs_place(const Storage *s, const Stored *stored, Memory memory) {
    return stored->type != stored->logical || memory.atomic || memory.wanted == LAYOUT_METAL_ARGUMENTS ||
           (s->by_leaf && stored->type->kind > TYPE_VECTOR);
}

// A device pointer keeps its type, since it may go anywhere; only accesses through it change.
static StoredPointer device_place(Storage *s, Builder *b, Value *pointer) {
    if (pointer->op == OP_ADDRESS) {
        StoredPointer outer = device_place(s, b, pointer->operands[0]);
        return outer.stored ? place_member(b, outer, pointer->operands[1]) : outer;
    }
    s->types.loc = b->loc;
    Stored *stored = storage_type(&s->types, pointer->type->element, device_memory(s));
    if (!needs_place(s, stored, (Memory){0}))
        return (StoredPointer){0};
    return (StoredPointer){stored->type ? build_bitcast(b, type_pointer(SPACE_DEVICE, stored->type), pointer) : NULL,
                           stored, NULL, false};
}

static StoredPointer place_of(Storage *s, Value *pointer) {
    if (pointer->op == OP_GLOBAL)
        return s->global_places[pointer->index];
    return pointer->id ? s->places[pointer->id] : (StoredPointer){0};
}

// Device pointers and bytes have no storage type of their own, so each access views them as the scalar that it needs.
// Gives NULL for any other pointer.
static Value *view_as(Builder *b, Value *pointer, Type *scalar) {
    Type *type = type_pointer(pointer->type->space, scalar);
    if (type->space == SPACE_DEVICE)
        return build_bitcast(b, type, pointer);
    return pointer->op == OP_BYTE_ELEMENT ? build(b, OP_BYTE_ELEMENT, type, 2, pointer->operands) : NULL;
}

static Value *rewrite_access(Storage *s, Builder *b, Value *inst) {
    Value *pointer = inst->operands[0];
    StoredPointer place = pointer->type->space == SPACE_DEVICE ? device_place(s, b, pointer) : place_of(s, pointer);
    if (is_atomic(inst) && needs_bits(s->l, inst) && (pointer->type->space == SPACE_DEVICE || !place.stored)) {
        place.pointer = view_as(b, place.stored ? place.pointer : pointer, unsigned_like(inst->type));
    } else if (pointer->op == OP_BYTE_ELEMENT && pointer->type->element == T_BOOL) {
        place.pointer = view_as(b, pointer, T_U32);
        place.stored = storage_type(&s->types, T_BOOL, (Memory){.wanted = LAYOUT_NATURAL, .native = LAYOUT_NATURAL});
    }
    if (!place.stored && !place.pointer) {
        if (inst->op == OP_LOAD)
            inst->type = pointer->type->element;
        return NULL;
    }
    s->changed = true;
    if (inst->op != OP_STORE)
        return inst->op == OP_LOAD ? load_place(s, b, place) : atomic_through(b, inst, place.pointer);
    store_place(s, b, place, inst->operands[1]);
    inst_remove(inst);
    return NULL;
}

static void rewrite_element(Storage *s, Builder *b, Value *element) {
    Value *buffer = element->operands[0];
    Global *global = resource_global(buffer);
    Memory memory = global                             ? global_memory(s, global)
                    : hmgeti(s->memories, buffer) >= 0 ? hmget(s->memories, buffer)
                                                       : buffer_memory(s->l, buffer->type, NULL);
    s->types.loc = element->loc;
    Stored *stored = storage_type(&s->types, element->type->element, memory);
    if (stored->type && !needs_place(s, stored, memory))
        return;
    Value *pointer = stored->type ? build2(b, OP_ELEMENT, buffer, element->operands[1]) : NULL;
    s->places[element->id] = place_at(b, pointer, stored, memory.atomic);
    s->changed = true;
}

static Value *rewrite(void *data, Builder *b, Value *inst) {
    Storage *s = data;
    if (is_access(inst))
        return rewrite_access(s, b, inst);
    Value *cast = inst->op == OP_BITCAST && !(inst->flags & VALUE_PRECISE) ? inst->operands[0] : NULL;
    if (cast && cast->op == OP_BITCAST && cast->operands[0]->type == inst->type && kind_is_int(inst->type->kind))
        return cast->operands[0]; // the bits that an atomic on a float has given
    if (inst->op == OP_ELEMENT) {
        rewrite_element(s, b, inst);
    } else if (inst->op == OP_ADDRESS) {
        StoredPointer outer = place_of(s, inst->operands[0]);
        if (outer.stored)
            s->places[inst->id] = place_member(b, outer, inst->operands[1]);
        else if (inst->type->space == SPACE_UNIFORM) // into an array of resources, which may have a new type
            inst->type = implied_type(OP_ADDRESS, 2, inst->operands);
    } else {
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value *operand = inst->operands[i];
            StoredPointer place = operand->type->kind == TYPE_POINTER ? place_of(s, operand) : (StoredPointer){0};
            if (place.stored && (place.row || place.stored->type != place.stored->logical))
                fail_unsupported(s->l, inst->loc,
                                 format("passing on the address of a %s in a buffer", type_name(place_type(place))));
            if (place.stored)
                inst->operands[i] = place.pointer;
        }
    }
    return NULL;
}

// ---- Globals ----

// Where resources are values, a buffer's type must change wherever it appears.
static Type *map_buffer(TypeMap *map, Type *type) {
    if (type->kind != TYPE_BUFFER)
        return NULL;
    Storage *s = map->data;
    Type *logical = type_buffer(type->space, map_type(map, type->element));
    return stored_buffer(&s->types, logical, buffer_memory(s->l, type, NULL));
}

static bool has_own_orientation(Storage *s, Global *global) {
    Type *type = innermost(global_type(global));
    return type->kind == TYPE_BUFFER &&
           global_memory(s, global).column_major != buffer_memory(s->l, type, NULL).column_major &&
           type_contains(type->element, TYPE_MATRIX);
}

static Value *check_own_orientation(void *data, Builder *b, Value *inst) {
    (void)b;
    for (uint32_t i = 0; i < inst->operand_count && inst->op != OP_ELEMENT && inst->op != OP_LENGTH; i++) {
        Global *global = resource_global(inst->operands[i]);
        if (global && has_own_orientation(data, global))
            fail_unsupported(((Storage *)data)->l, inst->loc,
                             "passing on a buffer of matrices with a layout of its own");
    }
    return NULL;
}

// Returns the place of a global that holds values itself, rather than a buffer.
static StoredPointer retype_global(Storage *s, TypeMap *map, Global *global) {
    Type *type = global_type(global);
    bool is_uniform = global->address->type->space == SPACE_UNIFORM;
    Memory memory = global_memory(s, global);
    s->types.loc = global->loc;
    if (memory.atomic)
        set_attribute_flag(&global->attributes, ATTR_ATOMIC);
    if (is_uniform && innermost(type)->kind == TYPE_BUFFER) {
        hmput(s->memories, global, memory);
        if (map && !has_own_orientation(s, global))
            set_global_type(global, map_type(map, type));
        else
            set_global_type(global, stored_buffer(&s->types, type, memory));
        return (StoredPointer){0};
    }
    type = map ? map_type(map, type) : type;
    set_global_type(global, type);
    if (is_uniform ? !map : !memory.as_bits && !memory.atomic)
        return (StoredPointer){0};
    Stored *stored = storage_type(&s->types, type, memory);
    if (!stored->type || (stored->type == type && !memory.atomic))
        return (StoredPointer){0};
    set_global_type(global, stored->type);
    return (StoredPointer){global->address, stored, NULL, memory.atomic};
}

void apply_storage_types(Legalizer *l) {
    Module *module = l->module;
    Storage s = {.l = l, .types = {.l = l}, .by_leaf = l->target == TARGET_SPIRV};
    TypeMap buffers = {.module = module, .special = map_buffer, .data = &s};
    TypeMap *map = lacks(l, HAS_RESOURCE_VALUES) ? NULL : &buffers;
    s.global_places = NEW_SCRATCH(StoredPointer, LEN(module->globals));
    bool any_own_orientation = false;
    FOR_EACH (global, module->globals)
        any_own_orientation |= map && has_own_orientation(&s, global);
    if (any_own_orientation)
        rewrite_module(module, check_own_orientation, &s);
    if (!map && l->has_atomics)
        rewrite_module(module, note_atomic, &s);

    FOR_EACH (global, module->globals) {
        global->address->index = global_index;
        s.global_places[global_index] = retype_global(&s, map, global);
    }
    if (map)
        map_function_types(map, NULL);
    FOR_EACH (function, module->functions) {
        s.places = NEW_SCRATCH(StoredPointer, function_number(function));
        s.changed = false;
        rewrite_function(function, rewrite, &s);
        scratch_free(s.places);
        if (s.changed)
            remove_dead_code(function);
    }
    FOR_EACH (global, module->globals)
        global->address->index = 0;
    scratch_free(s.global_places);
    hmfree(s.memories);
    hmfree(s.types.known);
}
