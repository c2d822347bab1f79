// Making values: `Type(arguments)`, initialiser lists and defaults.
#include "frontend/check/check.h"

// A base struct's constructors are not inherited, and a known type's requirements are not constructors.
static bool is_inherited_constructor(Checker *c, Term *type, Member constructor) {
    if (type->kind != TERM_DECL || is_interface(type))
        return false;
    if (constructor.decl->parent->kind == DECL_INTERFACE)
        return !constructor.decl->body;
    return type_of(c, constructor.decl, constructor.owner) != type;
}

static Member *constructors_of(Checker *c, Term *type) {
    Member *constructors = NULL;
    FOR_EACH_OF (member, lookup_member(c, type, intern("__init")))
        if (!is_inherited_constructor(c, type, member) && is_accessible(c, member.decl))
            arrput(constructors, member);
    return constructors;
}

static Expr *try_constructors(Checker *c, Loc loc, Term *type, Expr **arguments) {
    Member *constructors = constructors_of(c, type);
    if (!constructors)
        return NULL;
    Cost cost = 0;
    return try_call(c, loc, overloads_expr(loc, type_expr(loc, type), constructors), arguments, &cost);
}

static Expr *try_implicitly(Checker *c, Expr *value, Term *type) {
    Cost cost = 0;
    return try_conversion(c, value, type, false, &cost);
}

static Expr *try_explicitly(Checker *c, Expr *value, Term *type) {
    Cost cost = 0;
    return try_conversion(c, value, type, true, &cost);
}

static bool declares_constructor(const Term *type) {
    return is_decl_kind(type, DECL_STRUCT) && find_direct_member(type->decl, intern("__init"));
}

// 0 if it depends on a generic parameter.
static uint64_t lane_total(const Term *type) {
    uint64_t total = 1;
    for (uint32_t i = 1; is_shaped(type) && i < type->count; i++)
        total *= type->args[i]->kind == TERM_CONSTANT ? type->args[i]->bits : 0;
    return total;
}

static Term *row_type(Checker *c, Term *shaped) {
    if (shaped->builtin != BUILTIN_MATRIX)
        return shaped->args[0];
    return builtin_type(c, BUILTIN_VECTOR, shaped->args[0], shaped->args[2], NULL);
}

// What one of `part_count` parts of a vector or a matrix is converted to.
static Term *part_type(Checker *c, Term *whole, const Expr *part, uint32_t part_count) {
    // As many scalars as there are rows each fill a row.
    bool is_one_for_each_row = whole->builtin == BUILTIN_MATRIX && whole->args[1] == term_int(c, part_count);
    if (part->kind == EXPR_LIST || (is_one_for_each_row && !is_shaped(part->type)))
        return row_type(c, whole);
    return with_lane(c, normalise(c, part->type), whole->args[0]);
}

// A vector or a matrix from scalars and vectors, in order.
static Expr *build_from_lanes(Checker *c, Loc loc, Term *type, Expr **parts, bool may_be_short) {
    Expr *build = new_expr(EXPR_BUILD, loc, type);
    uint64_t given = 0, needed = lane_total(type);
    bool is_generic = needed == 0; // then the lanes are counted for each instance
    FOR_EACH (part, parts) {
        Term *wanted = part_type(c, type, part, LEN(parts));
        Expr *lanes = part->kind == EXPR_LIST ? try_implicitly(c, part, wanted) : try_explicitly(c, part, wanted);
        if (!lanes)
            return NULL;
        arrput(build->arguments, lanes);
        given += lane_total(wanted);
        is_generic |= lane_total(wanted) == 0;
    }
    bool fits = is_generic || given == needed || (may_be_short && given < needed);
    return fits ? build : NULL;
}

// In `float4(v, x)` with a `float2`, the scalar fills the other half.
static Expr *build_from_halves(Checker *c, Loc loc, Term *type, Expr **parts) {
    Term *half = builtin_type(c, BUILTIN_VECTOR, type->args[0], term_int(c, 2), NULL);
    Expr **halves = NULL;
    FOR_EACH (part, parts) {
        arrput(halves, try_implicitly(c, part, half));
        if (!arrlast(halves))
            return NULL;
    }
    if (!is_shaped(parts[0]->type) && !is_shaped(parts[1]->type))
        return NULL;
    return build_from_lanes(c, loc, type, halves, false);
}

// ---- Lists ----

typedef struct {
    Expr **items;
    uint32_t next;
    bool flattens; // the braces of inner aggregates may be left out
    uint32_t depth;
} ListReader;

// NULL past the last, and where the members cannot be counted.
static Term *member_type(Checker *c, Term *type, uint32_t index) {
    Term *pack = tuple_members(type);
    if (pack)
        return is_fixed_pack(pack) && index < pack->count ? pack->args[index] : NULL;
    if (type->builtin == BUILTIN_ARRAY)
        return type->args[1]->kind != TERM_CONSTANT || index < type->args[1]->bits ? type->args[0] : NULL;
    if (!is_decl_kind(type, DECL_STRUCT) || type->builtin == BUILTIN_SCALAR || is_shaped(type) ||
        type->builtin == BUILTIN_OPTIONAL)
        return NULL;
    fields_of(c, type->decl);
    Decl **fields = info(type->decl)->structure.listed_fields;
    return index < LEN(fields) ? type_of(c, fields[index], type) : NULL;
}

// Puts NULL, for its default, in the place of each field that a list does not fill.
static Expr **among_all_fields(const Decl *structure, Expr **values) {
    Expr **spread = NULL;
    uint32_t next = 0;
    FOR_EACH (field, info(structure)->structure.named_fields)
        if (next < LEN(values))
            arrput(spread, field == info(structure)->structure.listed_fields[next] ? values[next++] : NULL);
    return spread;
}

static Expr *read_members(Checker *c, Loc loc, Term *type, ListReader *reader);

static bool has_items(const ListReader *reader) { return reader->next < LEN(reader->items); }

// A vector or a matrix without braces takes as many items as have its lanes.
static Expr *read_lanes(Checker *c, Loc loc, Term *type, ListReader *reader) {
    Expr **parts = NULL;
    for (uint64_t lanes = 0; lanes < lane_total(type) && has_items(reader);) {
        Expr *part = reader->items[reader->next++];
        arrput(parts, part);
        lanes += MAX(lane_total(part->type), 1);
    }
    return parts ? build_from_lanes(c, loc, type, parts, true) : NULL;
}

static Expr *read_by_constructor(Checker *c, Loc loc, Term *type, ListReader *reader) {
    Expr **arguments = NULL;
    arrput(arguments, reader->items[reader->next++]);
    return try_constructors(c, loc, type, arguments);
}

static Expr *read_without_braces(Checker *c, Loc loc, Term *type, ListReader *reader) {
    // The struct may hold itself, which is reported later.
    if (!member_type(c, type, 0) || reader->depth > MAX_TERM_DEPTH)
        return NULL;
    reader->depth++;
    Expr *value = read_members(c, loc, type, reader);
    reader->depth--;
    return value;
}

static Expr *read_value(Checker *c, Loc loc, Term *type, ListReader *reader, bool is_base) {
    Expr *item = reader->items[reader->next];
    bool is_whole =
        item->kind == EXPR_LIST || types_agree(c, item->type, type) || (is_shaped(item->type) && is_shaped(type));
    if (reader->flattens && is_shaped(type) && !is_whole)
        return read_lanes(c, loc, type, reader);
    Expr *converted = try_implicitly(c, item, type);
    if (converted) {
        reader->next++;
        return converted;
    }
    if (reader->flattens && !is_base && declares_constructor(type))
        return read_by_constructor(c, loc, type, reader);
    return reader->flattens || is_base ? read_without_braces(c, loc, type, reader) : NULL;
}

static Expr *read_members(Checker *c, Loc loc, Term *type, ListReader *reader) {
    Expr *build = new_expr(EXPR_BUILD, loc, type);
    bool is_struct = is_decl_kind(type, DECL_STRUCT);
    for (uint32_t index = 0; has_items(reader); index++) {
        Term *member = member_type(c, type, index);
        if (!member)
            break;
        bool is_base = index == 0 && is_struct && info(type->decl)->structure.base_field;
        bool is_empty_base = is_base && !member_type(c, member, 0);
        Expr *value = is_empty_base ? new_expr(EXPR_BUILD, loc, member) : read_value(c, loc, member, reader, is_base);
        if (!value)
            return NULL;
        arrput(build->arguments, value);
    }
    if (is_struct && LEN(info(type->decl)->structure.listed_fields) < LEN(info(type->decl)->structure.named_fields))
        build->arguments = among_all_fields(type->decl, build->arguments);
    return build;
}

static Expr *build_from_members(Checker *c, Loc loc, Term *type, Expr **items, bool flattens) {
    ListReader reader = {items, .flattens = flattens};
    Expr *build = read_members(c, loc, type, &reader);
    return reader.next == LEN(items) ? build : NULL;
}

static Expr *explain_members(Checker *c, Loc loc, Term *type, Expr **items) {
    FOR_EACH (item, items) {
        Term *member = member_type(c, type, item_index);
        if (!member)
            return error_expr(c, item_index ? item->loc : loc, "too many values for '%s'", term_name(type));
        if (has_failed(coerce(c, item, member)))
            return failed_expr(c, loc);
    }
    return error_expr(c, loc, "these values cannot make a '%s'", term_name(type));
}

// Whether `{ item }` may mean the item itself, and not a first member.
static bool may_be_whole(Checker *c, Term *type, const Expr *item) {
    bool has_members = is_decl_kind(type, DECL_STRUCT) && !is_numeric(c, type) && type->builtin != BUILTIN_OPTIONAL;
    return !has_members || types_agree(c, item->type, type);
}

// The readings of a list in which it does not give the members one by one.
static Expr *try_list_as_whole(Checker *c, Loc loc, Term *type, Expr **items) {
    Expr *value = NULL;
    if (!is_numeric(c, type) && type->builtin != BUILTIN_ARRAY)
        value = try_constructors(c, loc, type, items);
    if (value)
        return value;
    if (!LEN(items))
        return new_expr(EXPR_BUILD, loc, type);
    return LEN(items) == 1 && may_be_whole(c, type, items[0]) ? try_implicitly(c, items[0], type) : NULL;
}

static Expr *try_list_as_members(Checker *c, Loc loc, Term *type, Expr **items) {
    Expr *value = is_shaped(type) ? build_from_lanes(c, loc, type, items, true) : NULL;
    // A scalar fills a whole vector that is a struct's field, but one lane of an array's element.
    bool flattens_first = type->builtin == BUILTIN_ARRAY;
    if (!value)
        value = build_from_members(c, loc, type, items, flattens_first);
    return value ? value : build_from_members(c, loc, type, items, !flattens_first);
}

Expr *initialise_from_list(Checker *c, Expr *list, Term *type) {
    type = normalise(c, type);
    Expr **lets = NULL, **items = splice_packs(c, list->arguments, &lets);
    Expr *value = try_list_as_whole(c, list->loc, type, items);
    if (!value && type->builtin == BUILTIN_OPTIONAL)
        return coerce(c, initialise_from_list(c, list, type->args[0]), type);
    if (!value)
        value = try_list_as_members(c, list->loc, type, items);
    return value ? close_lets(lets, value) : explain_members(c, list->loc, type, items);
}

// ---- `Type(arguments)` ----

static bool is_number_or_enum(Checker *c, Term *type) { return is_numeric(c, type) || is_decl_kind(type, DECL_ENUM); }

// The result is no longer a literal; and a cast that changes nothing can be passed for output.
static Expr *try_cast_to_number(Checker *c, Term *type, Expr *argument) {
    Expr *converted = try_explicitly(c, argument, type);
    if (!converted || (converted->kind == EXPR_CONVERT && !converted->flags))
        return converted;
    Expr *cast = wrap_expr(EXPR_CONVERT, converted, type);
    cast->flags = argument->type == type ? EXPR_IS_REVERSIBLE : 0;
    return cast;
}

// The readings that come before the type's constructors.
static Expr *try_builtin_forms(Checker *c, Loc loc, Term *type, Expr **arguments) {
    if (LEN(arguments) == 1 && is_number_or_enum(c, type))
        return try_cast_to_number(c, type, arguments[0]);
    if (LEN(arguments) == 1 && arguments[0]->type == type)
        return try_explicitly(c, arguments[0], type);
    if (!is_shaped(type) || LEN(arguments) < 2)
        return NULL;
    Expr *value = build_from_lanes(c, loc, type, arguments, false);
    bool has_halves = type->builtin == BUILTIN_VECTOR && lane_total(type) == 4 && LEN(arguments) == 2;
    return !value && has_halves ? build_from_halves(c, loc, type, arguments) : value;
}

// Then the arguments cannot stand for its members.
static bool is_made_by_constructors(Checker *c, Term *type) {
    bool is_generic = type->kind != TERM_DECL && !is_number_or_enum(c, type);
    return is_generic || declares_constructor(type);
}

// The readings that come after them.
static Expr *try_implied_forms(Checker *c, Loc loc, Term *type, Expr **arguments) {
    Expr *value = NULL;
    if (LEN(arguments) == 1 && !is_number_or_enum(c, type) &&
        (arguments[0]->kind != EXPR_LIST || type->builtin == BUILTIN_OPTIONAL))
        value = try_explicitly(c, arguments[0], type);
    if (value || is_interface(type))
        return value;
    if (!LEN(arguments) && type->kind != TERM_DECL)
        return new_expr(EXPR_BUILD, loc, type);
    return is_made_by_constructors(c, type) ? NULL : build_from_members(c, loc, type, arguments, false);
}

static Expr *explain_construction(Checker *c, Loc loc, Term *type, Expr **arguments) {
    Member *constructors = constructors_of(c, type);
    if (constructors && is_made_by_constructors(c, type))
        return call_expr(c, loc, overloads_expr(loc, type_expr(loc, type), constructors), arguments);
    if (member_type(c, type, 0))
        return explain_members(c, loc, type, arguments);
    return error_expr(c, loc, "'%s' cannot be made from (%s)", term_name(type), argument_types(arguments));
}

Expr *construct(Checker *c, Loc loc, Term *type, Expr **arguments) {
    type = normalise(c, type);
    FOR_EACH (argument, arguments)
        if (has_failed(argument))
            return argument;
    if (is_error(type))
        return failed_expr(c, loc);
    Expr *value = try_builtin_forms(c, loc, type, arguments);
    if (!value)
        value = try_constructors(c, loc, type, arguments);
    if (!value)
        value = try_implied_forms(c, loc, type, arguments);
    return value ? value : explain_construction(c, loc, type, arguments);
}

Expr *default_initialiser(Checker *c, Loc loc, Term *type) {
    if (!declares_constructor(type) || is_plain_core_type(type))
        return NULL;
    return try_constructors(c, loc, type, NULL);
}
