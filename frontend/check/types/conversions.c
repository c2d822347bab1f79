// Conversions between types, and what each costs when overloads compete.
#include "frontend/check/check.h"
#include "ir/eval/eval.h"

enum { NO_CONVERSION = UINT32_MAX };

static Cost literal_cost(const Expr *literal, TypeKind to) {
    if (kind_is_float(literal->type->scalar))
        return to == TYPE_F64 ? COST_PROMOTION : to == TYPE_F16 ? COST_SIGN : COST_LOSSY;
    if (!kind_is_int(to) || scalar_normalise(to, literal->term->bits) != literal->term->bits)
        return NO_CONVERSION;
    // Among types that hold it, the one most like `int`.
    return COST_LITERAL +
           (to == TYPE_U32        ? 0
            : kind_bits(to) == 64 ? 2
                                  : 4) +
           (kind_is_signed(to) || to == TYPE_U32 ? 0 : 1);
}

static Cost scalar_cost(TypeKind from, TypeKind to) {
    uint32_t from_bits = kind_bits(from), to_bits = kind_bits(to);
    if (from == TYPE_BOOL)
        return to == TYPE_I32 ? COST_PROMOTION - 30 : kind_is_int(to) ? COST_SIGN : COST_TO_FLOAT + (to != TYPE_F32);
    if (kind_is_int(from) && kind_is_float(to))
        return COST_TO_FLOAT + (to == TYPE_F32 ? 0 : to == TYPE_F64 ? 1 : 100);
    if (kind_is_float(from) != kind_is_float(to) || to_bits < from_bits)
        return COST_LOSSY + (to == TYPE_I32 || to == TYPE_F32 ? 0 : 1) +
               (kind_is_float(from) != kind_is_float(to) ? 2 : 0);
    Cost distance = to_bits / from_bits;
    if (kind_is_signed(from) == kind_is_signed(to))
        return COST_PROMOTION + distance;
    return distance + (kind_is_signed(from) ? COST_SIGN : to_bits > from_bits ? COST_SIGN - 50 : COST_SIGN + 50);
}

static Cost lane_cost(Checker *c, const Expr *value, Term *from, Term *to, bool is_explicit) {
    if (types_agree(c, from, to))
        return 0;
    if (is_void(from) || is_void(to))
        return NO_CONVERSION;
    if (from->builtin == BUILTIN_SCALAR && to->builtin == BUILTIN_SCALAR) {
        Cost as_literal = value->flags & EXPR_IS_LITERAL ? literal_cost(value, to->scalar) : NO_CONVERSION;
        return MIN(as_literal, scalar_cost(from->scalar, to->scalar));
    }
    if (!is_numeric(c, from) || !is_numeric(c, to))
        return NO_CONVERSION;
    return is_explicit || from->builtin == BUILTIN_SCALAR
               ? COST_LOSSY - (value->flags & EXPR_IS_LITERAL ? COST_TO_FLOAT : 0)
               : NO_CONVERSION;
}

static uint64_t known_size(const Term *count) { return count->kind == TERM_CONSTANT ? count->bits : 0; }
static uint64_t lane_total(const Term *type) {
    return known_size(type->args[1]) * (type->count > 2 ? known_size(type->args[2]) : 1);
}

static Cost shape_cost(Checker *c, Term *from, Term *to, bool is_explicit) {
    if (!is_shaped(from))
        return !is_shaped(to) ? 0 : to->builtin == BUILTIN_VECTOR ? COST_SHAPE : 10 * COST_SHAPE;
    if (lane_total(from) == 1 && (to->builtin != from->builtin || lane_total(to) != 1))
        return 2 * COST_SHAPE;
    if (!is_shaped(to))
        return is_explicit && from->builtin == BUILTIN_VECTOR ? COST_TRUNCATION : NO_CONVERSION;
    if (from->builtin != to->builtin)
        return lane_total(from) == lane_total(to) && lane_total(to) && is_explicit ? COST_TRUNCATION : NO_CONVERSION;
    if (types_agree(c, with_lane(c, from, to->args[0]), to))
        return 0;
    for (uint32_t i = 1; i < to->count && from->builtin == BUILTIN_VECTOR; i++)
        if (known_size(from->args[i]) && known_size(from->args[i]) < known_size(to->args[i]))
            return NO_CONVERSION;
    return is_explicit ? COST_TRUNCATION : NO_CONVERSION;
}

static Expr *numeric_conversion(Checker *c, Expr *from, Term *source, Term *to, bool is_explicit, Cost *cost) {
    Cost lanes = lane_cost(c, from, lane_type(source), lane_type(to), is_explicit),
         shape = shape_cost(c, source, to, is_explicit);
    if (lanes == NO_CONVERSION || shape == NO_CONVERSION)
        return NULL;
    *cost += lanes + shape;
    if (from->flags & EXPR_IS_LITERAL) // from all its digits, rather than from the float
        from = term_expr(from->loc, from->term, lane_type(to));
    if (from->type == to)
        return from;
    Expr *converted = wrap_expr(EXPR_CONVERT, from, to);
    TypeKind a = lane_type(source)->scalar, b = lane_type(to)->scalar;
    if (!shape && !is_explicit && kind_is_int(a) && kind_is_int(b) && kind_bits(a) == kind_bits(b))
        converted->flags = EXPR_IS_REVERSIBLE;
    return converted;
}

static Expr *converted(Expr *from, Term *to, Cost price, Cost *cost) {
    *cost += price;
    return wrap_expr(EXPR_CONVERT, from, to);
}

static Expr *to_optional(Checker *c, Expr *from, Term *to, Cost *cost) {
    Expr *optional = new_expr(EXPR_BUILD, from->loc, to), *value = NULL, *has_value = NULL, **lets = NULL;
    *cost += COST_PROMOTION;
    if (from->type->builtin == BUILTIN_NONE)
        return optional;
    if (from->type->builtin == BUILTIN_OPTIONAL) {
        Expr *bound, *let = let_expr(from, &bound);
        value = try_conversion(c, member_expr(c, from->loc, bound, intern("value")), to->args[0], false, cost);
        has_value = member_expr(c, from->loc, bound, intern("hasValue"));
        if (value)
            arrput(lets, let);
    }
    if (!value) {
        value = try_conversion(c, from, to->args[0], false, cost);
        has_value = term_expr(from->loc, term_int(c, 1), scalar_type(c, TYPE_BOOL));
    }
    arrput(optional->arguments, value);
    arrput(optional->arguments, has_value);
    return value ? close_lets(lets, optional) : NULL;
}

static Expr *enum_conversion(Checker *c, Expr *from, Term *source, Term *to, bool is_explicit, Cost *cost) {
    if (is_decl_kind(source, DECL_ENUM) && is_numeric(c, to)) {
        bool is_open =
            is_unscoped_enum(source->decl) || is_scalar_kind(to, TYPE_BOOL) || to == type_of(c, source->decl, NULL);
        if (!is_explicit && !is_open)
            return NULL;
        Expr *tag = converted(from, type_of(c, source->decl, NULL), COST_PROMOTION, cost);
        return try_conversion(c, tag, to, true, cost);
    }
    bool from_number = scalar_kind_of(c, source) || (is_numeric(c, source) && !is_shaped(source));
    bool from_any_enum = source->kind != TERM_DECL && conforms_to_builtin(c, source, BUILTIN_ANY_ENUM);
    bool to_enum =
        is_decl_kind(to, DECL_ENUM) || (to->kind != TERM_DECL && conforms_to_builtin(c, to, BUILTIN_ANY_ENUM));
    return (is_explicit && from_number && to_enum) ||
                   (from_any_enum && (is_explicit ? is_numeric(c, to) : is_scalar_kind(to, TYPE_BOOL)))
               ? converted(from, to, COST_LOSSY, cost)
               : NULL;
}

static Expr *pointer_conversion(Checker *c, Expr *from, Term *source, Term *to, bool is_explicit, Cost *cost) {
    bool to_pointer = to->builtin == BUILTIN_POINTER, from_pointer = source->builtin == BUILTIN_POINTER;
    if (to_pointer && source->builtin == BUILTIN_NULL)
        return new_expr(EXPR_BUILD, from->loc, to);
    bool same_pointee = to_pointer && from_pointer &&
                        (types_agree(c, source->args[0], to->args[0]) || is_void(to->args[0])) &&
                        is_read_only_pointer(source) <= is_read_only_pointer(to);
    Term *other = to_pointer ? source : to;
    bool with_number = kind_is_int(scalar_kind_of(c, other)) || is_scalar_kind(other, TYPE_BOOL);
    return same_pointee || (is_explicit && (with_number || to_pointer == from_pointer))
               ? converted(from, to, COST_INTERFACE, cost)
               : NULL;
}

static bool is_constrained_to_convert(Checker *c, const Term *from, const Term *to, bool is_explicit) {
    for (Decl *decl = c->scope.container; decl; decl = decl->parent)
        FOR_EACH (constraint, decl->constraints)
            if (constraint.subject_term == from && constraint.bound_term == to &&
                (constraint.kind == CONSTRAINT_CONVERTS_IMPLICITLY ||
                 (constraint.kind == CONSTRAINT_CONVERTS && is_explicit)))
                return true;
    return false;
}

static Expr *by_implicit_constructor(Checker *c, Expr *from, Term *to, Cost *cost) {
    if (!is_decl_kind(to, DECL_STRUCT) || c->in_implicit_constructor ||
        !(info(to->decl)->structure.has_conversions || info(to->decl)->structure.extensions ||
          to->builtin == BUILTIN_OPTIONAL || is_resource(to) || is_constant_buffer(to)))
        return NULL;
    Member *implicit = NULL;
    FOR_EACH_OF (member, lookup_member(c, to, intern("__init")))
        if (has_annotation(member.decl, "__implicit_conversion"))
            arrput(implicit, member);
    if (!LEN(implicit))
        return NULL;
    Expr **arguments = NULL;
    arrput(arguments, from);
    c->in_implicit_constructor = true;
    Expr *call = try_call(c, from->loc, overloads_expr(from->loc, NULL, implicit), arguments, cost);
    c->in_implicit_constructor = false;
    *cost += COST_TO_FLOAT;
    return call;
}

static Expr *builtin_conversion(Checker *c, Expr *from, Term *source, Term *to, bool is_explicit, Cost *cost) {
    if (is_numeric(c, source) && is_numeric(c, to))
        return numeric_conversion(c, from, source, to, is_explicit, cost);
    if (is_shaped(to) && types_agree(c, source, to->args[0])) // a generic element, in every lane
        return converted(from, to, COST_SHAPE, cost);
    if (is_void(to) && is_explicit)
        return converted(from, to, 0, cost);
    if (is_interface(to))
        return conforms(c, source, to) ? converted(from, to, COST_INTERFACE + (is_dynamic(source) ? 0 : 1), cost)
                                       : NULL;
    if (source->builtin == BUILTIN_DESCRIPTOR && is_explicit && is_numeric(c, to))
        return try_conversion(c, member_expr(c, from->loc, from, intern(is_shaped(to) ? "__bits" : "__word")), to, true,
                              cost);
    if (is_constant_buffer(source) && !is_constant_buffer(to)) {
        *cost += COST_LIFT;
        return try_conversion(c, dereference(from), to, is_explicit, cost);
    }
    if (source->builtin == BUILTIN_POINTER || to->builtin == BUILTIN_POINTER)
        return pointer_conversion(c, from, source, to, is_explicit, cost);
    if (source->builtin == BUILTIN_ARRAY && to->builtin == BUILTIN_ARRAY && to->args[1] == term_int(c, UNSIZED))
        return types_agree(c, source->args[0], to->args[0]) ? from : NULL;
    if (is_decl_kind(to, DECL_STRUCT) && !to->builtin && to->decl != source->decl && source->kind != TERM_PACK) {
        Expr *base = as_base_struct(c, from, to->decl);
        *cost += base ? COST_INTERFACE : 0;
        return base && types_agree(c, base->type, to) ? base : NULL;
    }
    return enum_conversion(c, from, source, to, is_explicit, cost);
}

// A list is tried in several ways, and so are the lists in it. Remembering them keeps that from multiplying.
static Expr *try_list(Checker *c, Expr *list, Term *to) {
    PairKey key = {list, to};
    if (hmgeti(c->converted_lists, key) >= 0)
        return hmget(c->converted_lists, key);
    hmput(c->converted_lists, key, NULL);
    bool saved = begin_attempt(c);
    Expr *value = initialise_from_list(c, list, to);
    value = end_attempt(c, saved) ? value : NULL;
    hmput(c->converted_lists, key, value);
    return value;
}

Expr *try_conversion(Checker *c, Expr *from, Term *to, bool is_explicit, Cost *cost) {
    if (from->type == to || has_failed(from) || is_error(to))
        return from;
    if (types_agree(c, from->type, to)) {
        Expr *same = wrap_expr(EXPR_CONVERT, from, to);
        same->flags = EXPR_IS_REVERSIBLE;
        return same;
    }
    Term *source = normalise(c, from->type);
    to = normalise(c, to);
    if (source->builtin == BUILTIN_LIST) {
        *cost += to->builtin == BUILTIN_SCALAR ? COST_PROMOTION : COST_INTERFACE;
        return try_list(c, from, to);
    }
    Cost before = *cost;
    Expr *result = builtin_conversion(c, from, source, to, is_explicit, cost);
    if (result)
        return result;
    *cost = before;
    if ((source->is_open || to->is_open) && is_constrained_to_convert(c, source, to, is_explicit))
        return converted(from, to, COST_TO_FLOAT, cost);
    result = by_implicit_constructor(c, from, to, cost);
    if (result || to->builtin != BUILTIN_OPTIONAL)
        return result;
    *cost = before;
    return to_optional(c, from, to, cost);
}

Expr *coerce(Checker *c, Expr *from, Term *to) {
    if (from->kind == EXPR_LIST && !is_error(to))
        return initialise_from_list(c, from, to);
    if (from->kind == EXPR_TARGET_CODE)
        from->type = to;
    Cost cost = 0;
    Expr *result = try_conversion(c, from, to, false, &cost);
    if (result)
        return result;
    Expr *error = error_expr(c, from->loc, "expected '%s', but this is '%s'", term_name(to), term_name(from->type));
    if (try_conversion(c, from, to, true, &cost))
        check_note(c, NO_LOC, "convert it explicitly: %s(...)", term_name(to));
    return error;
}
