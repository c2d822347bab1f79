// Interface values as a host lays them out, in buffers and for createDynamicObject: two words that sd leaves zero,
// the id of the conformance and a zero, then the value's bytes.
#include "frontend/mono/mono.h"
#include <stdlib.h>

enum { ID_FIELD = 1, HEADER_FIELDS = 2 };

static void add_conformance(Mono *m, const char *text, Loc loc) {
    Checker *c = m->c;
    const char *colon = text, *equals = strrchr(text, '=');
    while ((colon = strchr(colon, ':')) && colon[1] == ':')
        colon += 2;
    if (!colon || (equals && equals < colon))
        fail(loc, "a conformance is written 'Type:Interface=ID', not '%s'", text);
    Scope saved = enter_scope(c, NULL);
    Conformance conformance = {
        check_type(c, parse_expression_text("conformance", intern_span(text, (size_t)(colon - text)))),
        check_type(c, parse_expression_text("conformance",
                                            equals ? intern_span(colon + 1, (size_t)(equals - colon - 1)) : colon + 1)),
        equals ? (uint32_t)strtoul(equals + 1, NULL, 0) : LEN(m->conformances)};
    if (!conforms(c, conformance.type, conformance.interface))
        fail(loc, "'%s' does not conform to '%s'", term_name(conformance.type), term_name(conformance.interface));
    leave_scope(c, saved);
    stop_if_errors();
    arrput(m->conformances, conformance);
}

void read_conformances(Mono *m) {
    if (m->has_read_conformances)
        return;
    m->has_read_conformances = true;
    static const char keyword[] = "type_conformance";
    Loc loc = {1, 1, source_register(m->c->options->inputs[0].path, NULL, 0)};
    FOR_EACH (text, m->c->options->conformances)
        add_conformance(m, text, loc);
    FOR_EACH_OF (line, m->c->options->skips_test_types ? NULL : m->c->test_inputs)
        if (strncmp(line, keyword, strlen(keyword)) == 0)
            add_conformance(m, line + strlen(keyword), loc);
}

// With no conformance given, the plain structs that conform are numbered in the order of their declarations.
static void list_conformances(Mono *m, Decl *container, Term *interface, Conformance **found) {
    FOR_EACH (decl, container->members) {
        if (decl->kind == DECL_STRUCT && !LEN(decl->generics) && conforms(m->c, self_term(m->c, decl), interface)) {
            Conformance conformance = {self_term(m->c, decl), interface, LEN(*found)};
            arrput(*found, conformance);
        }
        if (decl->kind == DECL_NAMESPACE)
            list_conformances(m, decl, interface, found);
    }
}

static Conformance *conformances_to(Mono *m, Term *interface) {
    Union *u = union_of(m, interface);
    read_conformances(m);
    for (int exactly = 1; exactly >= 0 && !u->conformances; exactly--)
        FOR_EACH (conformance, m->conformances)
            if (exactly ? conformance.interface == interface : conforms(m->c, conformance.type, interface))
                arrput(u->conformances, conformance);
    FOR_EACH_OF (unit, u->conformances ? NULL : m->c->units)
        FOR_EACH (file, unit->files)
            list_conformances(m, file, interface, &u->conformances);
    return u->conformances;
}

static void return_object(Mono *m, Value *data, Term *type, Term *interface) {
    Value *stored = reinterpret(m, kept_as(m, DROPPED, data), lower_stored(m, type));
    build_return(builder(m), convert(m, repack(m, stored, lower_type(m, type)), type, interface));
}

static void write_creation(Mono *m, Deferred *self) {
    Builder *b = builder(m);
    Value *id = function_params(self->function)[0], *data = function_params(self->function)[1];
    Conformance *conformances = conformances_to(m, self->to);
    if (!conformances)
        mono_fail(m, "no type is known to conform to '%s'; name one with -conformance Type:%s=ID", term_name(self->to),
                  term_name(self->to));
    FOR_EACH (conformance, conformances) {
        Value *branch = build_if(b, build2(b, OP_EQ, id, constant_bits(T_U32, conformance.id)));
        Builder outer = enter_region(m, branch, 0);
        return_object(m, data, conformance.type, self->to);
        end_then(m, branch, outer);
    }
    // As in slangc, an unknown id gives the last type.
    return_object(m, data, arrlast(conformances).type, self->to);
}

Value *create_object(Mono *m, Term *interface, Value *id, Value *data, Term *data_type) {
    if (!is_interface(interface))
        mono_fail(m, "createDynamicObject makes an interface value, and '%s' is not one", term_name(interface));
    Deferred creation = {write_creation, .from = data_type, .to = interface};
    data = repack(m, data, lower_stored(m, data_type));
    Function *function = deferred_function(m, creation, "create", lower_type(m, interface), T_U32, data->type);
    return build_call(builder(m), function, (Value *[]){id, data});
}

// ---- In memory ----

static Term **member_types(Checker *c, Term *type) {
    Term **members = NULL, *pack = tuple_members(type);
    for (uint32_t i = 0; pack && i < pack->count; i++)
        arrput(members, pack->args[i]);
    if (type->builtin == BUILTIN_ARRAY)
        arrput(members, type->args[0]);
    FOR_EACH_OF (field, is_decl_kind(type, DECL_STRUCT) ? fields_of(c, type->decl) : NULL)
        arrput(members, type_of(c, field, type));
    return members;
}

// Without lowering what pointers refer to, which may be the interface whose size is being found.
static Extent natural_extent(Mono *m, Term *type) {
    if (type->builtin == BUILTIN_POINTER)
        return (Extent){sizeof(uint64_t), sizeof(uint64_t)};
    bool is_array = type->builtin == BUILTIN_ARRAY;
    if (!is_array && !(is_decl_kind(type, DECL_STRUCT) && !is_core(type->decl) && !type->lowered) &&
        !type->is_being_lowered)
        return layout_extent((Layout){LAYOUT_NATURAL, false}, lower_stored(m, type));
    if (++m->global_depth > MAX_REGION_DEPTH)
        mono_fail(m, "'%s' holds itself", term_name(type));
    Extent whole = {0, 1};
    FOR_EACH_OF (member, member_types(m->c, type)) {
        Extent part = natural_extent(m, member);
        uint64_t more = is_array ? MAX(type->args[1]->bits, 1) - 1 : 0;
        whole.size = round_up(whole.size, part.alignment) + more * round_up(part.size, part.alignment) + part.size;
        whole.alignment = MAX(whole.alignment, part.alignment);
    }
    m->global_depth--;
    return whole;
}

static Type *lower_record(Mono *m, Term *interface) {
    if (!is_interface(interface))
        mono_fail(m, "'%s' is known only through an interface value, so it has no bytes", term_name(interface));
    const Annotation *bound = interface->decl ? find_annotation(interface->decl->annotations, "anyValueSize") : NULL;
    uint64_t size = 0;
    if (bound) {
        Scope saved = enter_scope(m->c, interface->decl->parent);
        size = require_integer(m->c, check_value(m->c, bound->arguments[0]), "the size in [anyValueSize]")->bits;
        leave_scope(m->c, saved);
    }
    FOR_EACH_OF (conformance, bound ? NULL : conformances_to(m, interface)) {
        uint64_t needed = natural_extent(m, conformance.type).size;
        size = MAX(size, needed);
    }
    if (size > MAX_REINTERPRETED_SCALARS)
        mono_fail(m, "'%s' has more than the limit of %d bytes", term_name(interface), MAX_REINTERPRETED_SCALARS);
    Type *record = module_add_struct(m->module, format("%s.stored", term_name(interface)));
    type_add_field(record, "type", type_vector(T_U32, 2));
    type_add_field(record, "id", type_vector(T_U32, 2));
    for (uint32_t i = 0; i * sizeof(uint32_t) < size; i++)
        type_add_field(record, format("word%u", i), T_U32);
    return record;
}

bool holds_interface(Mono *m, Term *type) {
    if (type->holds_interface || type->builtin == BUILTIN_SCALAR || is_shaped(type))
        return type->holds_interface == ANSWER_YES;
    type->holds_interface = is_dynamic(type) || is_differentiable_pointer(m, type) ? ANSWER_YES : ANSWER_NO;
    Term **members = member_types(m->c, type);
    FOR_EACH (member, members)
        if (holds_interface(m, member))
            type->holds_interface = ANSWER_YES;
    arrfree(members);
    return type->holds_interface == ANSWER_YES;
}

Type *lower_stored(Mono *m, Term *type) {
    if (!holds_interface(m, type))
        return lower_member(m, type);
    if (type->stored)
        return type->stored;
    if (++m->global_depth > MAX_REGION_DEPTH)
        mono_fail(m, "'%s' holds itself", term_name(type));
    if (is_dynamic(type)) {
        type->stored = lower_record(m, type);
    } else if (type->builtin == BUILTIN_POINTER) {
        type->stored = lower_address(m, type);
    } else if (type->builtin == BUILTIN_ARRAY) {
        Type *lowered = lower_type(m, type);
        type->stored =
            lowered->kind == TYPE_ARRAY ? type_array(lower_stored(m, type->args[0]), lowered->count) : lowered;
    } else {
        type->stored = module_add_struct(m->module, format("%s.stored", term_name(type)));
        add_fields(m, type, type->stored, lower_stored);
    }
    m->global_depth--;
    return type->stored;
}

static Type *payload_type(const Type *record) { return type_array(T_U32, MAX(LEN(record->fields) - HEADER_FIELDS, 1)); }

static void pack_arm(Mono *m, Deferred *self, uint32_t index) {
    Builder *b = builder(m);
    Term *arm = self->from->as_union->arms[index];
    Type *record = self->function->result;
    FOR_EACH_OF (conformance, conformances_to(m, self->from)) {
        if (conformance.type != arm)
            continue;
        if (measure_type(m, QUERY_SIZE, arm, NULL) > (LEN(record->fields) - HEADER_FIELDS) * sizeof(uint32_t))
            fail(arm->decl->loc, "'%s' does not fit the [anyValueSize] of '%s'", term_name(arm), term_name(self->from));
        Value *value = repack(m, build_extract(b, function_params(self->function)[0], index + 1), lower_stored(m, arm));
        b->flags |= VALUE_PLAIN; // the user has written no integer, so a derivative is lost here and not just ended
        Value *words = reinterpret(m, value, payload_type(record)), **members = NULL;
        b->flags &= ~(uint32_t)VALUE_PLAIN;
        arrput(members, constant_zero(record->fields[0].type));
        arrput(members, build_insert(b, members[0], 0, constant_bits(T_U32, conformance.id)));
        for (uint32_t i = HEADER_FIELDS; i < LEN(record->fields); i++)
            arrput(members, build_extract(b, words, i - HEADER_FIELDS));
        return build_return(b, gather(m, record, members));
    }
    build_text(b, OP_TRAP, T_VOID, format("'%s' has no conformance id to be stored under", term_name(arm)), 0, NULL);
}

static void write_packing(Mono *m, Deferred *self) {
    dispatch_on(m, function_params(self->function)[0], pack_arm, self);
}

static Value *unpack(Mono *m, Value *record, Term *interface) {
    Builder *b = builder(m);
    Type *payload = payload_type(record->type);
    Value **words = NULL;
    for (uint32_t i = HEADER_FIELDS; i < LEN(record->type->fields); i++)
        arrput(words, build_extract(b, record, i));
    Term *data_type =
        builtin_type(m->c, BUILTIN_ARRAY, scalar_type(m->c, TYPE_U32), term_int(m->c, payload->count), NULL);
    return create_object(m, interface, build_extract(b, build_extract(b, record, ID_FIELD), 0),
                         words ? gather(m, payload, words) : constant_zero(payload), data_type);
}

Value *repack(Mono *m, Value *value, Type *to) {
    if (value->type == to)
        return value;
    Union *packed = hmget(m->unions, value->type), *unpacked = hmget(m->unions, to);
    if (unpacked)
        return unpack(m, value, unpacked->type);
    if (packed) {
        Deferred packing = {write_packing, .from = packed->type, .to = packed->type};
        return build_call(builder(m), deferred_function(m, packing, "pack", to, value->type, NULL), &value);
    }
    if (to->kind == TYPE_POINTER && value->type->kind == TYPE_STRUCT) // a differentiable pointer, or the other way
        return raw_pointer(m, value);
    if (to->kind == TYPE_STRUCT && value->type->kind == TYPE_POINTER)
        return gather(m, to, &value);
    if (to->kind != value->type->kind || !type_is_aggregate(to) ||
        type_member_count(to) != type_member_count(value->type) || type_member_count(to) > MAX_REINTERPRETED_SCALARS)
        mono_fail(m, "cannot store %s as %s", type_name(value->type), type_name(to));
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(to); i++)
        arrput(members, repack(m, build_extract(builder(m), value, i), type_member(to, i)));
    return gather(m, to, members);
}
