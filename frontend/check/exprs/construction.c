// Making values: `Type(arguments)`, initialiser lists and defaults.
#include "frontend/check/check.h"

// A base struct's constructors are not inherited, and a known type's requirements are not constructors.
static Member *constructors_of(Checker *c, Term *type) {
    Member *constructors = NULL;
    bool is_known = type->kind == TERM_DECL && !is_interface(type);
    FOR_EACH_OF (member, lookup_member(c, type, intern("__init"))) {
        Decl *owner = member.decl->parent;
        bool is_inherited = is_known && (owner->kind == DECL_INTERFACE ? !member.decl->body
                                                                       : type_of(c, member.decl, member.owner) != type);
        if (!is_inherited && is_accessible(c, member.decl))
            arrput(constructors, member);
    }
    return constructors;
}

static Expr *try_constructors(Checker *c, Loc loc, Term *type, Expr **arguments) {
    Member *constructors = constructors_of(c, type);
    Cost cost = 0;
    return LEN(constructors)
               ? try_call(c, loc, overloads_expr(loc, type_expr(loc, type), constructors), arguments, &cost)
               : NULL;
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

// A vector or a matrix from scalars and vectors, in order.
static Expr *build_from_lanes(Checker *c, Loc loc, Term *type, Expr **parts, bool may_be_short) {
    Expr *build = new_expr(EXPR_BUILD, loc, type);
    Term *row = type->builtin == BUILTIN_MATRIX ? builtin_type(c, BUILTIN_VECTOR, type->args[0], type->args[2], NULL)
                                                : type->args[0];
    uint64_t total = 0;
    bool is_counted = lane_total(type);
    // As many scalars as there are rows each fill a row.
    bool by_rows = type->builtin == BUILTIN_MATRIX && type->args[1] == term_int(c, LEN(parts));
    FOR_EACH (part, parts) {
        Cost cost = 0;
        Term *wanted = part->kind == EXPR_LIST || (by_rows && !is_shaped(part->type))
                           ? row
                           : with_lane(c, normalise(c, part->type), type->args[0]);
        Expr *lanes = try_conversion(c, part, wanted, part->kind != EXPR_LIST, &cost);
        if (!lanes)
            return NULL;
        arrput(build->arguments, lanes);
        total += lane_total(wanted);
        is_counted &= lane_total(wanted) != 0;
    }
    return !is_counted || total == lane_total(type) || (may_be_short && total < lane_total(type)) ? build : NULL;
}

// In `float4(v, x)` with a `float2`, the scalar fills the other half.
static Expr *build_from_halves(Checker *c, Loc loc, Term *type, Expr **parts) {
    Term *half = builtin_type(c, BUILTIN_VECTOR, type->args[0], term_int(c, 2), NULL);
    Expr **halves = NULL;
    FOR_EACH (part, parts) {
        Cost cost = 0;
        arrput(halves, try_conversion(c, part, half, false, &cost));
        if (!arrlast(halves))
            return NULL;
    }
    return is_shaped(parts[0]->type) || is_shaped(parts[1]->type) ? build_from_lanes(c, loc, type, halves, false)
                                                                  : NULL;
}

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
    Decl **fields = info(type->decl)->listed_fields;
    return index < LEN(fields) ? type_of(c, fields[index], type) : NULL;
}

// Puts NULL, for its default, in the place of each field that a list does not fill.
static Expr **among_all_fields(const Decl *structure, Expr **values) {
    Expr **spread = NULL;
    uint32_t next = 0;
    FOR_EACH (field, info(structure)->named_fields)
        if (next < LEN(values))
            arrput(spread, field == info(structure)->listed_fields[next] ? values[next++] : NULL);
    return spread;
}

static Expr *read_members(Checker *c, Loc loc, Term *type, ListReader *reader);

static Expr *read_value(Checker *c, Loc loc, Term *type, ListReader *reader, bool is_base) {
    Expr *item = reader->items[reader->next];
    Cost cost = 0;
    bool is_whole =
        item->kind == EXPR_LIST || types_agree(c, item->type, type) || (is_shaped(item->type) && is_shaped(type));
    Expr *value =
        is_whole || !reader->flattens || !is_shaped(type) ? try_conversion(c, item, type, false, &cost) : NULL;
    if (value) {
        reader->next++;
        return value;
    }
    if (is_shaped(type) && reader->flattens && !is_whole) {
        Expr **parts = NULL;
        for (uint64_t total = 0; total < lane_total(type) && reader->next < LEN(reader->items);
             total += MAX(lane_total(arrlast(parts)->type), 1))
            arrput(parts, reader->items[reader->next++]);
        return LEN(parts) ? build_from_lanes(c, loc, type, parts, true) : NULL;
    }
    if (reader->flattens && !is_base && declares_constructor(type)) {
        Expr **arguments = NULL;
        arrput(arguments, reader->items[reader->next++]);
        return try_constructors(c, loc, type, arguments);
    }
    if ((!reader->flattens && !is_base) || !member_type(c, type, 0) || reader->depth > MAX_TERM_DEPTH)
        return NULL;
    reader->depth++; // the struct may hold itself, which is reported later
    value = read_members(c, loc, type, reader);
    reader->depth--;
    return value;
}

static Expr *read_members(Checker *c, Loc loc, Term *type, ListReader *reader) {
    Expr *build = new_expr(EXPR_BUILD, loc, type);
    for (Term *member; reader->next < LEN(reader->items) && (member = member_type(c, type, LEN(build->arguments)));) {
        bool is_base = !LEN(build->arguments) && is_decl_kind(type, DECL_STRUCT) && info(type->decl)->base_field;
        Expr *value = is_base && !member_type(c, member, 0) ? new_expr(EXPR_BUILD, loc, member)
                                                            : read_value(c, loc, member, reader, is_base);
        if (!value)
            return NULL;
        arrput(build->arguments, value);
    }
    if (is_decl_kind(type, DECL_STRUCT) && LEN(info(type->decl)->listed_fields) < LEN(info(type->decl)->named_fields))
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

Expr *initialise_from_list(Checker *c, Expr *list, Term *type) {
    Expr **items = list->arguments, **lets = NULL, *value = NULL;
    Loc loc = list->loc;
    Cost cost = 0;
    type = normalise(c, type);
    items = splice_packs(c, items, &lets);
    if (!is_numeric(c, type) && type->builtin != BUILTIN_ARRAY)
        value = try_constructors(c, loc, type, items);
    if (!value && !LEN(items))
        value = new_expr(EXPR_BUILD, loc, type);
    if (!value && LEN(items) == 1 &&
        (is_numeric(c, type) || types_agree(c, items[0]->type, type) || type->kind != TERM_DECL ||
         type->builtin == BUILTIN_OPTIONAL || !is_decl_kind(type, DECL_STRUCT)))
        value = try_conversion(c, items[0], type, false, &cost);
    if (!value && type->builtin == BUILTIN_OPTIONAL)
        return coerce(c, initialise_from_list(c, list, type->args[0]), type);
    if (!value && is_shaped(type))
        value = build_from_lanes(c, loc, type, items, true);
    // A scalar fills a whole vector that is a struct's field, but one lane of an array's element.
    bool flattens = type->builtin == BUILTIN_ARRAY;
    if (!value)
        value = build_from_members(c, loc, type, items, flattens);
    if (!value)
        value = build_from_members(c, loc, type, items, !flattens);
    return value ? close_lets(lets, value) : explain_members(c, loc, type, items);
}

Expr *construct(Checker *c, Loc loc, Term *type, Expr **arguments) {
    type = normalise(c, type);
    FOR_EACH (argument, arguments)
        if (has_failed(argument))
            return argument;
    if (is_error(type))
        return failed_expr(c, loc);
    Cost cost = 0;
    bool is_single = LEN(arguments) == 1, is_builtin = is_numeric(c, type) || is_decl_kind(type, DECL_ENUM);
    Expr *value = NULL;
    if (is_single && (is_builtin || arguments[0]->type == type))
        value = try_conversion(c, arguments[0], type, true, &cost);
    if (value && is_builtin) { // no longer a literal; and a cast that changes nothing can be passed for output
        Expr *cast = value->kind == EXPR_CONVERT && !value->flags ? value : wrap_expr(EXPR_CONVERT, value, type);
        cast->flags = arguments[0]->type == type && cast != value ? EXPR_IS_REVERSIBLE : 0;
        return cast;
    }
    if (is_shaped(type) && LEN(arguments) > 1)
        value = build_from_lanes(c, loc, type, arguments, false);
    if (!value && type->builtin == BUILTIN_VECTOR && lane_total(type) == 4 && LEN(arguments) == 2)
        value = build_from_halves(c, loc, type, arguments);
    if (!value)
        value = try_constructors(c, loc, type, arguments);
    if (!value && is_single && !is_builtin && (arguments[0]->kind != EXPR_LIST || type->builtin == BUILTIN_OPTIONAL))
        value = try_conversion(c, arguments[0], type, true, &cost);
    if (!value && !LEN(arguments) && type->kind != TERM_DECL && !is_interface(type))
        value = new_expr(EXPR_BUILD, loc, type);
    bool has_own = declares_constructor(type) || (type->kind != TERM_DECL && !is_builtin);
    if (!value && !has_own && !is_interface(type))
        value = build_from_members(c, loc, type, arguments, false);
    if (value)
        return value;
    Member *constructors = constructors_of(c, type);
    if (has_own && LEN(constructors))
        return call_expr(c, loc, overloads_expr(loc, type_expr(loc, type), constructors), arguments);
    if (member_type(c, type, 0))
        return explain_members(c, loc, type, arguments);
    return error_expr(c, loc, "'%s' cannot be made from (%s)", term_name(type), argument_types(arguments));
}

Expr *default_initialiser(Checker *c, Loc loc, Term *type) {
    return is_decl_kind(type, DECL_STRUCT) && declares_constructor(type) && !is_plain_core_type(type)
               ? try_constructors(c, loc, type, NULL)
               : NULL;
}
