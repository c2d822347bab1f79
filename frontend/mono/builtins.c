// The core library's functions without bodies: `__op(name)` is an IR op, and [__builtin(name)] is written here.
#include "frontend/mono/mono.h"

// As IComparable has it: vectors and matrices are equal if all their lanes are, and ordered by the first.
static Value *compare_whole(Mono *m, Op op, Value *truths) {
    Value **lanes = NULL, *all = constant_bool(true);
    append_lanes(m, &lanes, truths);
    FOR_EACH (lane, lanes)
        all = op == OP_EQ || !lane_index ? build2(builder(m), OP_AND, all, lane) : all;
    return all;
}

static Value *emit_op(Mono *m, const Annotation *annotation, Term *reference, Lvalue **arguments, Type *result) {
    Op op = op_named(annotation->arguments[0]->name);
    Expr *detail = LEN(annotation->arguments) > 1 ? annotation->arguments[1] : NULL;
    if (op_info[op].shape == SHAPE_ATOMIC)
        return emit_atomic(m, op, arguments);
    Value **operands = NULL;
    FOR_EACH (place, arguments) {
        Value *operand = op == OP_ACCUMULATE && !place_index ? place->value : load_place(m, place);
        arrput(operands, kept_as(m, declared_keeping(info(reference->decl)->function.params[place_index]), operand));
    }
    Shape shape = op_info[op].shape;
    if ((shape == SHAPE_SAME || shape == SHAPE_COMPARE) && !op_info[op].effects) {
        if (op == OP_SHL || op == OP_SHR)
            operands[1] = convert_lanes(m, operands[1], operands[0]->type);
        Value *value = emit_operation(m, op, LEN(operands), operands);
        return value->type == result    ? value
               : shape == SHAPE_COMPARE ? compare_whole(m, op, value)
                                        : convert_lanes(m, value, result);
    }
    Value *value = shape == SHAPE_TEXT ? build_text(builder(m), op, result, detail->name, LEN(operands), operands)
                                       : build(builder(m), op, result, LEN(operands), operands);
    if (detail && shape != SHAPE_TEXT)
        value->flags |= VALUE_PREFIX;
    return result->kind == TYPE_VOID ? NULL : value;
}

typedef struct {
    Mono *m;
    Term *reference, *result;
    Lvalue **places;
    Value **values;
} BuiltinCall;

static Value *stored_argument(BuiltinCall *call, uint32_t index) {
    return repack(call->m, call->values[index], lower_stored(call->m, call->places[index]->type));
}

static Value *with_same_bytes(BuiltinCall *call, bool column_major) {
    Mono *m = call->m;
    Value *stored = reinterpret_in(m, (Layout){LAYOUT_NATURAL, column_major}, stored_argument(call, 0),
                                   lower_stored(m, call->result));
    // Floats that stay floats keep their derivatives, where slangc gives zeros.
    Keeping keeping = m->c->options->allow_lost_derivatives ? DROPPED : KEPT;
    return kept_as(m, keeping, repack(m, stored, lower_member(m, call->result)));
}

static Value *builtin_reinterpret(BuiltinCall *call) { return with_same_bytes(call, !call->m->c->options->row_major); }

static Value *builtin_bit_cast(BuiltinCall *call) {
    uint64_t from = measure_type(call->m, QUERY_SIZE, call->places[0]->type, NULL),
             to = measure_type(call->m, QUERY_SIZE, call->result, NULL);
    if (from != to)
        mono_fail(call->m, "bit_cast needs types of one size, but '%s' and '%s' differ; 'reinterpret' pads or cuts",
                  term_name(call->places[0]->type), term_name(call->result));
    return with_same_bytes(call, false); // by rows, whatever the default
}

static Value *builtin_convert(BuiltinCall *call) {
    return convert(call->m, call->values[0], call->places[0]->type, call->result);
}
static Value *builtin_detach(BuiltinCall *call) { return kept_as(call->m, DETACHED, call->values[0]); }
static Value *builtin_load_bytes(BuiltinCall *call) {
    Value *stored = load_bytes(call->m, call->values[0], call->values[1], lower_stored(call->m, call->result));
    return repack(call->m, stored, lower_member(call->m, call->result));
}

static Value *builtin_store_bytes(BuiltinCall *call) {
    store_bytes(call->m, call->values[0], call->values[1], stored_argument(call, 2));
    return NULL;
}

static Value *builtin_create_object(BuiltinCall *call) {
    return create_object(call->m, call->result, call->values[0], call->values[1], call->places[1]->type);
}

static Value *builtin_gather(BuiltinCall *call) {
    Value **members = NULL;
    FOR_EACH (pack, call->values)
        for (uint32_t i = 0; i < type_member_count(pack->type); i++)
            arrput(members, build_extract(builder(call->m), pack, i));
    return gather(call->m, lower_type(call->m, call->result), members);
}

static Value *builtin_pair(BuiltinCall *call) {
    if (LEN(call->values) == 1)
        arrput(call->values, zero_differential(call->m, call->result->args[0]));
    return gather(call->m, lower_type(call->m, call->result), call->values);
}

static Value *builtin_dzero(BuiltinCall *call) { return zero_differential(call->m, required_this(call->reference)); }

static Value *builtin_dadd(BuiltinCall *call) {
    Type *primal = lower_type(call->m, required_this(call->reference));
    return type_diff_kind(primal) ? build_differential_sum(builder(call->m), primal, call->values[0], call->values[1])
                                  : call->values[0];
}

static Value *scale(Mono *m, Value *value, Value *factor) {
    Type *type = value->type;
    if (type_is_float(type))
        return build2(builder(m), OP_MUL, convert_lanes(m, factor, type), value);
    Value **members = NULL;
    for (uint32_t i = 0; type_is_aggregate(type) && i < type_member_count(type); i++)
        arrput(members, scale(m, build_extract(builder(m), value, i), factor));
    return members ? gather(m, type, members) : value;
}

static Value *builtin_dmul(BuiltinCall *call) { return scale(call->m, call->values[1], call->values[0]); }

static Value *builtin_print(BuiltinCall *call) {
    emit_print(call->m, string_of(call->m, call->values[0]), call->values[1], call->places[1]->type);
    return NULL;
}

static Value *builtin_static_assert(BuiltinCall *call) {
    if (is_zero(call->values[0]))
        mono_fail(call->m, "%s", string_of(call->m, call->values[1]));
    return NULL;
}

static Value *builtin_move_pointer(BuiltinCall *call) {
    if (call->result->builtin != BUILTIN_POINTER)
        mono_fail(call->m, "the differential of a pointer that moves must be a pointer, not '%s'",
                  term_name(call->result));
    Frame *frame = &call->m->f;
    bool is_differentiable = frame->is_differentiable;
    frame->is_differentiable = false;
    Value *moved = move_pointer(call->m, call->values[0], call->values[1], call->result);
    frame->is_differentiable = is_differentiable;
    return moved;
}

static Value *builtin_has_capability(BuiltinCall *call) {
    const char *wanted = find_annotation(call->reference->decl->annotations, "__builtin")->arguments[1]->name;
    FOR_EACH (given, call->m->c->options->host.profiles)
        FOR_EACH_OF (name, split_text(given, '+'))
            if (equal(name, wanted))
                return constant_bool(true);
    return constant_bool(false);
}

static Value *builtin_unsupported(BuiltinCall *call) {
    emit_unsupported(call->m, string_of(call->m, call->values[0]));
    return NULL;
}

static Value *builtin_heap_element(BuiltinCall *call) {
    return heap_element(call->m, call->result, call->reference->args[1], call->values[0]);
}

static Value *builtin_retype_resource(BuiltinCall *call) {
    return retype_resource(call->m, call->values[0], call->result);
}

static Value *builtin_hash_string(BuiltinCall *call) { return build_convert(builder(call->m), T_I32, call->values[0]); }

static Value *builtin_require_prelude(BuiltinCall *call) {
    Attribute **attributes = &call->m->module->attributes;
    const char *known = attribute_text(*attributes, ATTR_PRELUDE), *text = string_of(call->m, call->values[0]);
    if (!known || !strstr(known, text))
        set_attribute_text(attributes, ATTR_PRELUDE, format("%s%s\n", known ? known : "", text));
    return NULL;
}

static Value *builtin_same_type(BuiltinCall *call) {
    return constant_bool(call->reference->args[0] == call->reference->args[1]);
}

static Value *builtin_is_vector(BuiltinCall *call) {
    return constant_bool(call->reference->args[0]->builtin == BUILTIN_VECTOR);
}

// Whether the IR's name for the type's scalars begins as one of the annotation's further arguments does.
static Value *builtin_lane_kind(BuiltinCall *call) {
    Term *lane = lane_type(call->reference->args[0]);
    Expr **prefixes = find_annotation(call->reference->decl->annotations, "__builtin")->arguments;
    FOR_EACH (prefix, prefixes)
        if (prefix_index && lane->builtin == BUILTIN_SCALAR &&
            strncmp(type_name(type_scalar(lane->scalar)), prefix->name, strlen(prefix->name)) == 0)
            return constant_bool(true);
    return constant_bool(false);
}

static const struct {
    char name[16];
    Value *(*emit)(BuiltinCall *call); // NULL if there is nothing to do
} builtins[] = {
    {"reinterpret", builtin_reinterpret},
    {"bit_cast", builtin_bit_cast},
    {"convert", builtin_convert},
    {"detach", builtin_detach},
    {"load_bytes", builtin_load_bytes},
    {"store_bytes", builtin_store_bytes},
    {"create_object", builtin_create_object},
    {"gather", builtin_gather},
    {"pair", builtin_pair},
    {"dzero", builtin_dzero},
    {"dadd", builtin_dadd},
    {"dmul", builtin_dmul},
    {"print", builtin_print},
    {"static_assert", builtin_static_assert},
    {"move_pointer", builtin_move_pointer},
    {"has_capability", builtin_has_capability},
    {"unsupported", builtin_unsupported},
    {"heap_element", builtin_heap_element},
    {"retype_resource", builtin_retype_resource},
    {"hash_string", builtin_hash_string},
    {"require_prelude", builtin_require_prelude},
    {"same_type", builtin_same_type},
    {"is_vector", builtin_is_vector},
    {"lane_kind", builtin_lane_kind},
    {"nothing", NULL},
};

Value *emit_intrinsic(Mono *m, Term *reference, Lvalue **arguments, Type *result) {
    const Annotation *op = find_annotation(reference->decl->annotations, "__op");
    if (op)
        return emit_op(m, op, reference, arguments, result);
    const char *name = find_annotation(reference->decl->annotations, "__builtin")->arguments[0]->name;
    BuiltinCall call = {m, reference, type_of(m->c, reference->decl, reference), arguments, NULL};
    FOR_EACH (place, arguments) {
        Value *value = load_place(m, place);
        arrput(call.values, value ? value : constant_zero(lower_member(m, place->type)));
    }
    size_t i = 0;
    while (!equal(builtins[i].name, name))
        i++;
    return builtins[i].emit ? builtins[i].emit(&call) : NULL;
}
