// What a struct stores, and which of its fields a list of values fills.
#include "frontend/check/check.h"

// Neighbouring bit fields share the smallest unsigned field that is as wide as the widest of their types.
static void place_bit_field(Checker *c, Decl *structure, Decl *field, Decl **backing) {
    Scope saved = enter_scope(c, structure);
    Term *width = require_integer(c, check_value(c, field->bit_width), "a bit field's width");
    TypeKind kind = scalar_kind_of(c, type_of(c, field, NULL));
    uint32_t bits = kind_bits(kind);
    if (!is_error(width) && (width->kind != TERM_CONSTANT || !kind_is_int(kind) || width->bits > bits))
        check_error(c, field->loc, "a bit field needs an integer type and a constant width that fits it");
    leave_scope(c, saved);
    uint32_t count = (uint32_t)MIN(width->bits, bits);
    if (*backing)
        bits = MAX(bits, kind_bits(info(*backing)->type->scalar));
    if (*backing && (!count || info(*backing)->variable.bit_count + count > bits)) {
        *backing = NULL;
        bits = kind_bits(kind);
    }
    if (!count)
        return;
    if (!*backing) {
        *backing =
            new_variable(DECL_VARIABLE, format("bits_%u", LEN(info(structure)->structure.fields)), structure, NULL, 0);
        arrput(info(structure)->structure.fields, *backing);
    }
    info(*backing)->type = scalar_type(c, bits <= 8    ? TYPE_U8
                                          : bits == 16 ? TYPE_U16
                                          : bits == 32 ? TYPE_U32
                                                       : TYPE_U64);
    info(field)->variable.bit_backing = *backing;
    info(field)->variable.bit_offset = info(*backing)->variable.bit_count;
    info(field)->variable.bit_count = count;
    info(*backing)->variable.bit_count += count;
}

// The synthesised constructor is as visible as the fields that must be given, and takes those that are no less so.
static void find_listed_fields(Decl *structure) {
    DeclInfo *state = info(structure);
    Visibility needed = visibility_of(structure);
    bool has_whole_field = false;
    FOR_EACH (field, state->structure.named_fields) {
        needed = field->init ? needed : MIN(needed, visibility_of(field));
        has_whole_field |= !field->bit_width;
    }
    FOR_EACH (field, state->structure.named_fields)
        if (visibility_of(field) >= needed && !(field->bit_width && has_whole_field))
            arrput(state->structure.listed_fields, field);
}

Decl **fields_of(Checker *c, Decl *structure) {
    DeclInfo *state = info(structure);
    check_header(c, structure);
    if (state->progress[STEP_VALUE] != NOT_STARTED)
        return state->structure.fields;
    state->progress[STEP_VALUE] = IN_PROGRESS;
    if (LEN(state->bases) && is_decl_kind(state->bases[0], DECL_STRUCT)) {
        state->structure.base_field = new_variable(DECL_VARIABLE, "base", structure, state->bases[0], 0);
        arrput(state->structure.fields, state->structure.base_field);
        arrput(state->structure.named_fields, state->structure.base_field);
    }
    Decl *backing = NULL;
    FOR_EACH (member, structure->members) {
        if (member->kind != DECL_VARIABLE || !is_instance_member(member))
            continue;
        if (member->bit_width) {
            place_bit_field(c, structure, member, &backing);
        } else {
            backing = NULL;
            arrput(state->structure.fields, member);
        }
        if (!member->bit_width || info(member)->variable.bit_backing)
            arrput(state->structure.named_fields, member);
    }
    FOR_EACH (field, state->structure.fields)
        info(field)->index = field_index;
    find_listed_fields(structure);
    state->progress[STEP_VALUE] = FINISHED;
    return state->structure.fields;
}

static bool holds(Checker *c, Term *type, bool (*is_wanted)(const Term *type), uint32_t *budget) {
    if (type->builtin == BUILTIN_ARRAY)
        return holds(c, type->args[0], is_wanted, budget);
    if (!is_decl_kind(type, DECL_STRUCT) || is_core(type->decl))
        return is_wanted(type);
    FOR_EACH_OF (field, fields_of(c, type->decl))
        if (*budget && --*budget && holds(c, type_of(c, field, type), is_wanted, budget))
            return true;
    return false;
}

// The struct may hold itself, which is reported later.
enum { FIELDS_SEARCHED = 150 };

bool holds_atomic(Checker *c, Term *type) { return holds(c, type, is_transparent, &(uint32_t){FIELDS_SEARCHED}); }
bool holds_resource(Checker *c, Term *type) { return holds(c, type, is_resource, &(uint32_t){FIELDS_SEARCHED}); }

static bool holds_itself(Checker *c, Term *type, const Decl *structure, uint32_t depth) {
    enum { MAX_NESTING = 250 };
    if (type->builtin == BUILTIN_ARRAY || type->builtin == BUILTIN_OPTIONAL)
        return holds_itself(c, type->args[0], structure, depth);
    if (!is_decl_kind(type, DECL_STRUCT) || is_core(type->decl) || info(type->decl)->structure.is_finite)
        return false;
    if (depth && type->decl == structure)
        return true;
    if (depth > MAX_NESTING)
        fail(type->decl->loc, "'%s' holds itself, or structs nest deeper than the limit of %d", type->decl->name,
             MAX_NESTING);
    FOR_EACH_OF (field, fields_of(c, type->decl)) {
        if (holds_itself(c, type_of(c, field, NULL), structure, depth + 1))
            return true;
        info(type->decl)->structure.is_unsized = is_unsized(c, info(field)->type);
    }
    info(type->decl)->structure.is_finite = true;
    return false;
}

bool is_unsized(Checker *c, Term *type) {
    if (type->builtin == BUILTIN_ARRAY)
        return type->args[1] == term_int(c, UNSIZED);
    if (!is_decl_kind(type, DECL_STRUCT) || is_core(type->decl))
        return false;
    if (holds_itself(c, type, type->decl, 0))
        fail(type->decl->loc, "'%s' holds itself", type->decl->name);
    return info(type->decl)->structure.is_unsized;
}

void check_fields(Checker *c, Decl *structure) {
    is_unsized(c, self_term(c, structure));
    Decl **fields = fields_of(c, structure);
    for (uint32_t i = 0; i + 1 < LEN(fields); i++) {
        Term *type = info(fields[i])->type;
        if (is_unsized(c, type) && !(type->builtin == BUILTIN_ARRAY && is_resource(type->args[0])))
            check_error(c, fields[i]->loc, "'%s' has no fixed size, so it must be the last field", fields[i]->name);
    }
}
