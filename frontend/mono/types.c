// Checked types to IR types.
#include "frontend/mono/mono.h"
#include "ir/forms/syntax.h"

void mono_fail(Mono *m, const char *pattern, ...) {
    Text message = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&message, pattern, arguments);
    va_end(arguments);
    stop_if_errors();
    fail(m->f.b.loc.line ? m->f.b.loc : m->c->last_loc, "%s", message);
}

void stop_if_only_checking(Mono *m) {
    stop_if_errors();
    if (m->unlinked)
        longjmp(*m->unlinked, 1);
}

Term *concrete(Mono *m, Term *term) {
    if (!term->is_open)
        return term;
    term = substitute(m->c, term, m->f.reference);
    return m->f.is_expanding ? select_pack_member(m->c, term, m->f.pack_index) : term;
}

void require_linked(Mono *m, const Term *term) {
    if (term->kind == TERM_PARAM && term->decl->kind == DECL_VARIABLE) {
        stop_if_only_checking(m);
        mono_fail(m, "the constant '%s' has no value; export one from another module", term->decl->name);
    }
    for (uint32_t i = 0; term->is_open && i < term->count; i++)
        require_linked(m, term->args[i]);
}

static uint32_t lower_count(Mono *m, Term *count, uint32_t least, uint32_t most, Term *type) {
    if (count->kind != TERM_CONSTANT || count->bits < least || count->bits > most)
        mono_fail(m, "the size in '%s' must be from %u to the limit of %u", term_name(type), least, most);
    return (uint32_t)count->bits;
}

static Type *empty_struct(Mono *m) { return lower_type(m, tuple_type(m->c, NULL, 0)); }

Type *lower_member(Mono *m, Term *type) { return is_void(type) ? empty_struct(m) : lower_type(m, type); }

bool holds_atomics(Mono *m, Term *type) {
    bool has_elements = type->builtin == BUILTIN_ARRAY ||
                        (is_decl_kind(type, DECL_STRUCT) && type->count && has_annotation(type->decl, "__buffer"));
    return has_elements ? holds_atomics(m, type->args[0]) : is_transparent(type);
}

static Function *user_method(Mono *m, Term *type, const char *name) {
    Member *members = lookup_member(m->c, type, intern(name));
    if (!LEN(members) || is_core(members[0].decl))
        return NULL;
    Decl *requirement = find_direct_member(builtin_decl(m->c, BUILTIN_DIFFERENTIABLE), intern(name));
    return instance_of(m, term_decl(m->c, requirement, &type), 0, 0)->function;
}

static void map_field(Type *lowered, uint32_t from, uint32_t to) {
    Field *field = &lowered->fields[from];
    if (type_differential(field->type) == lowered->differential->fields[to].type)
        field->differential = (int32_t)to;
}

static void add_differential(Mono *m, Term *type, Type *lowered) {
    Checker *c = m->c;
    DiffKind kind = diff_kind_of(c, type);
    if (!kind)
        return;
    Term *differential = differential_of(c, type);
    lowered->differential = lower_member(m, differential);
    lowered->diff_kind = kind;
    for (uint32_t i = 0; tuple_members(type) && i < LEN(lowered->fields); i++)
        map_field(lowered, i, i);
    if (tuple_members(type))
        return;
    FOR_EACH_OF (field, fields_of(c, type->decl)) {
        Decl *target = derivative_field(c, type, field);
        if (target && lowered->differential->kind == TYPE_STRUCT &&
            info(target)->index < LEN(lowered->differential->fields))
            map_field(lowered, field_index, info(target)->index);
    }
}

// The methods come last, since their signatures must know that the Differential has a derivative of its own.
static void add_differentials(Mono *m) {
    uint32_t mapped = 0;
    FOR_EACH (type, m->undifferentiated) {
        for (; mapped < LEN(m->undifferentiated); mapped++)
            add_differential(m, m->undifferentiated[mapped], m->undifferentiated[mapped]->lowered);
        if (type->lowered->diff_kind != DIFF_VALUE || tuple_members(type) || is_core(type->decl))
            continue;
        type->lowered->zero = user_method(m, type, "dzero");
        type->lowered->add = user_method(m, type, "dadd");
    }
    arrfree(m->undifferentiated);
}

void add_fields(Mono *m, Term *type, Type *lowered, Type *(*lower)(Mono *m, Term *type)) {
    Term *pack = tuple_members(type);
    for (uint32_t i = 0; pack && i < pack->count; i++)
        type_add_field(lowered, format("_%u", i), lower(m, pack->args[i]));
    FOR_EACH_OF (field, pack ? NULL : fields_of(m->c, type->decl)) {
        Term *member = type_of(m->c, field, type);
        type_add_field(lowered, field->name, lower(m, member));
        describe_field(m, &arrlast(lowered->fields).attributes, field, member);
        if (field->modifiers & MOD_NO_DIFF)
            set_attribute_flag(&arrlast(lowered->fields).attributes, ATTR_NO_DIFF);
    }
}

static Type *innermost_element(Type *type) {
    return type->kind == TYPE_ARRAY ? innermost_element(type->element) : type;
}

static Type *lower_struct(Mono *m, Term *type) {
    enum { MAX_STRUCT_PARTS = 1 << 20 };
    const char *name = term_name(type);
    if ((type->decl->modifiers & MOD_EXTERN) && type->decl->bases && !type->decl->members) {
        stop_if_only_checking(m);
        fail(type->decl->loc, "the type '%s' has no definition; export one from another module", name);
    }
    refuse_unsupported_words(m, type->decl);
    Type *lowered = type->lowered = module_add_struct(m->module, name);
    describe_user_attributes(m, &lowered->attributes, type->decl);
    if (lowered->name != name || !equal(quoted_if_needed(name), name))
        set_attribute_text(&lowered->attributes, ATTR_NAME, name);
    const Annotation *exported = find_annotation(type->decl->annotations, "PyExport");
    if (exported)
        set_attribute_text(&lowered->attributes, ATTR_PY_EXPORT,
                           LEN(exported->arguments) && exported->arguments[0]->name ? exported->arguments[0]->name
                                                                                    : name);
    type->is_being_lowered = true;
    add_fields(m, type, lowered, lower_member);
    type->is_being_lowered = false;
    check_packed_fields(type->decl, lowered);
    uint64_t parts = 0;
    FOR_EACH (field, lowered->fields)
        parts += 1 + hmget(m->part_counts, innermost_element(field.type));
    if (parts > MAX_STRUCT_PARTS)
        mono_fail(m, "'%s' has more than the limit of %d fields, counting those of its members", name,
                  MAX_STRUCT_PARTS);
    hmput(m->part_counts, lowered, (uint32_t)parts);
    // Only now, since a differential may hold this type and this type's fields may be on the way to it.
    arrput(m->undifferentiated, type);
    return lowered;
}

static Type *lower_nominal(Mono *m, Term *type) {
    Decl *decl = type->decl;
    const Annotation *buffer = is_core(decl) ? find_annotation(decl->annotations, "__buffer") : NULL;
    if (decl->kind == DECL_ENUM)
        return lower_type(m, type_of(m->c, decl, NULL));
    if (buffer)
        return type_buffer(equal(buffer->arguments[0]->name, "storage") ? SPACE_STORAGE : SPACE_READONLY,
                           type->count ? lower_stored(m, type->args[0]) : T_VOID);
    if (is_core(decl) && has_annotation(decl, "__handle"))
        return type_handle(decl->name,
                           type->count && type->args[0]->kind == TERM_DECL ? lower_type(m, type->args[0]) : T_VOID);
    if (is_transparent(type))
        return lower_type(m, type_of(m->c, fields_of(m->c, decl)[0], type));
    return lower_struct(m, type);
}

static Type *lower_lanes(Mono *m, Term *type, Term *count) {
    Type *lane = lower_type(m, type->args[0]);
    if (!type_is_scalar(lane))
        mono_fail(m, "the elements of '%s' must be scalars", term_name(type));
    return type_vector(lane, lower_count(m, count, 1, MAX_SHAPE_SIZE, type));
}

Type *lower_address(Mono *m, Term *type) {
    Term *pointee = type->args[0];
    if (type->args[2] == term_int(m->c, ADDRESS_SPACE_GROUP_SHARED))
        return type_pointer(SPACE_SHARED, pointee->lowered ? pointee->lowered : lower_member(m, pointee));
    if (pointee->is_being_lowered && !holds_interface(m, pointee))
        return type_pointer(SPACE_DEVICE, pointee->lowered);
    return type_pointer(SPACE_DEVICE, is_void(pointee) ? type_scalar(TYPE_U8) : lower_stored(m, pointee));
}

static Type *lower_pointer(Mono *m, Term *type) {
    if (!is_differentiable_pointer(m, type))
        return lower_address(m, type);
    Type *holder = type->lowered = module_add_struct(m->module, term_name(type));
    type_add_field(holder, "address", lower_address(m, type));
    arrput(m->undifferentiated, type);
    return holder;
}

static Type *lower_uncached(Mono *m, Term *type) {
    if (is_dynamic(type))
        return lower_union(m, type);
    if (is_fixed_pack(type))
        return lower_type(m, tuple_type(m->c, &type, 1));
    require_linked(m, type);
    if (type->kind != TERM_DECL || type->is_open)
        mono_fail(m, "'%s' is not known here", term_name(type));
    switch (type->builtin) {
    case BUILTIN_SCALAR: return type_scalar(type->scalar);
    case BUILTIN_VECTOR: return lower_lanes(m, type, type->args[1]);
    case BUILTIN_MATRIX:
        return rows_type(lower_lanes(m, type, type->args[2]), lower_count(m, type->args[1], 1, MAX_MATRIX_ROWS, type));
    case BUILTIN_ARRAY: {
        bool is_unsized = type->args[1] == term_int(m->c, UNSIZED);
        uint32_t count = is_unsized ? 0 : lower_count(m, type->args[1], 0, MAX_ARRAY_COUNT, type);
        Type *array = count || is_unsized ? type_array(lower_member(m, type->args[0]), count) : empty_struct(m);
        if (type_leaf_count(array) > MAX_ARRAY_COUNT)
            mono_fail(m, "'%s' holds more than the limit of %d scalars", term_name(type), MAX_ARRAY_COUNT);
        return array;
    }
    case BUILTIN_POINTER: return lower_pointer(m, type);
    case BUILTIN_CONSTANT_BUFFER:
    case BUILTIN_PARAMETER_BLOCK: return type_buffer(SPACE_UNIFORM, lower_stored(m, type->args[0]));
    case BUILTIN_STRING: return T_U32;
    default: return lower_nominal(m, type);
    }
}

static void add_reference_differential(Mono *m, Term *type) {
    type_allow_differential(type->lowered);
    if (lower_type(m, differential_of(m->c, type)) != type->lowered->differential)
        mono_fail(m,
                  "the Differential of '%s' must be the same type, or the writable form of a read-only buffer; "
                  "otherwise wrap it in a struct",
                  term_name(type));
}

Type *lower_type(Mono *m, Term *type) {
    if (type->is_being_lowered)
        mono_fail(m, "'%s' holds itself", term_name(type));
    if (type->lowered)
        return type->lowered;
    if (++m->type_depth > MAX_TYPE_DEPTH)
        mono_fail(m, "types nest deeper than the limit of %d", MAX_TYPE_DEPTH);
    type->lowered = lower_uncached(m, type);
    if (type_is_reference(type->lowered) && !is_transparent(type) && diff_kind_of(m->c, type) == DIFF_POINTER)
        add_reference_differential(m, type);
    // Members come before what holds them, so each finds the differentials of its fields known.
    if (m->type_depth == 1)
        add_differentials(m);
    if (!--m->type_depth)
        fill_unions(m);
    return type->lowered;
}

// Where the last scalar ends.
static uint64_t unpadded_size(Layout layout, Type *type) {
    uint32_t count = type_member_count(type);
    if (!count || (type->kind != TYPE_STRUCT && type->kind != TYPE_ARRAY) || layout.rules == LAYOUT_C ||
        layout.rules == LAYOUT_STD140)
        return layout_extent(layout, type).size;
    uint64_t offset = type->kind == TYPE_STRUCT ? layout_field_offset(layout, type, count - 1)
                                                : (count - 1) * layout_stride(layout, type->element);
    return offset + unpadded_size(layout, type_member(type, count - 1));
}

Layout layout_named(const Term *name) {
    static const struct {
        char name[20];
        LayoutRules rules;
    } named[] = {{"Std430DataLayout", LAYOUT_STD430}, {"Std140DataLayout", LAYOUT_STD140}, {"CDataLayout", LAYOUT_C}};
    for (size_t i = 0; name && name->decl && i < COUNT_OF(named); i++)
        if (equal(name->decl->name, named[i].name))
            return (Layout){named[i].rules, false};
    return (Layout){LAYOUT_NATURAL, false};
}

uint64_t measure_type(void *mono, Query query, Term *type, Term *rules) {
    Mono *m = mono;
    Layout layout = {layout_named(rules).rules, !m->c->options->row_major};
    Type *lowered = type->builtin == BUILTIN_NULL ? T_U64 : lower_stored(m, type);
    return query == QUERY_SIZE ? unpadded_size(layout, lowered) : layout_extent(layout, lowered).alignment;
}
