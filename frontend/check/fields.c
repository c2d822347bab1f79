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
    if (*backing && (!count || info(*backing)->bit_count + count > bits)) {
        *backing = NULL;
        bits = kind_bits(kind);
    }
    if (!count)
        return;
    if (!*backing) {
        *backing = new_variable(DECL_VARIABLE, format("bits_%u", LEN(info(structure)->fields)), structure, NULL, 0);
        arrput(info(structure)->fields, *backing);
    }
    info(*backing)->type = scalar_type(c, bits <= 8    ? TYPE_U8
                                          : bits == 16 ? TYPE_U16
                                          : bits == 32 ? TYPE_U32
                                                       : TYPE_U64);
    info(field)->bit_backing = *backing;
    info(field)->bit_offset = info(*backing)->bit_count;
    info(field)->bit_count = count;
    info(*backing)->bit_count += count;
}

// The synthesised constructor is as visible as the fields that must be given, and takes those that are no less so.
static void find_listed_fields(Decl *structure) {
    DeclInfo *state = info(structure);
    Visibility needed = visibility_of(structure);
    bool has_whole_field = false;
    FOR_EACH (field, state->named_fields) {
        needed = field->init ? needed : MIN(needed, visibility_of(field));
        has_whole_field |= !field->bit_width;
    }
    FOR_EACH (field, state->named_fields)
        if (visibility_of(field) >= needed && !(field->bit_width && has_whole_field))
            arrput(state->listed_fields, field);
}

Decl **fields_of(Checker *c, Decl *structure) {
    DeclInfo *state = info(structure);
    check_header(c, structure);
    if (state->progress[STEP_VALUE] != NOT_STARTED)
        return state->fields;
    state->progress[STEP_VALUE] = IN_PROGRESS;
    if (LEN(state->bases) && is_decl_kind(state->bases[0], DECL_STRUCT)) {
        state->base_field = new_variable(DECL_VARIABLE, "base", structure, state->bases[0], 0);
        arrput(state->fields, state->base_field);
        arrput(state->named_fields, state->base_field);
    }
    Decl *backing = NULL;
    FOR_EACH (member, structure->members) {
        if (member->kind != DECL_VARIABLE || !is_instance_member(member))
            continue;
        if (member->bit_width) {
            place_bit_field(c, structure, member, &backing);
        } else {
            backing = NULL;
            arrput(state->fields, member);
        }
        if (!member->bit_width || info(member)->bit_backing)
            arrput(state->named_fields, member);
    }
    FOR_EACH (field, state->fields)
        info(field)->index = field_index;
    find_listed_fields(structure);
    state->progress[STEP_VALUE] = FINISHED;
    return state->fields;
}

static bool holds_atomic_within(Checker *c, Term *type, uint32_t *budget) {
    if (type->builtin == BUILTIN_ARRAY)
        return holds_atomic_within(c, type->args[0], budget);
    if (!is_decl_kind(type, DECL_STRUCT) || is_core(type->decl))
        return is_transparent(type);
    FOR_EACH_OF (field, fields_of(c, type->decl))
        if (*budget && --*budget && holds_atomic_within(c, type_of(c, field, type), budget))
            return true;
    return false;
}

bool holds_atomic(Checker *c, Term *type) {
    uint32_t budget = 1000; // the struct may hold itself, which is reported later
    return holds_atomic_within(c, type, &budget);
}
