// The built-in conversions, once both types are known.
#include "frontend/mono/mono.h"

static bool is_lanes(const Term *type, const Type *lowered) { return is_shaped(type) || type_is_scalar(lowered); }

Value *convert_lanes(Mono *m, Value *value, Type *to) {
    Builder *b = builder(m);
    Type *from = value->type;
    if (has_rows(to) && from->kind != TYPE_VECTOR) {
        Value **rows = NEW_ARRAY(Value *, to->count);
        for (uint32_t i = 0; i < to->count; i++) {
            Value *row = !has_rows(from)   ? value
                         : i < from->count ? build_extract(b, value, i)
                                           : constant_zero(to->element);
            rows[i] = convert_lanes(m, row, to->element);
        }
        return build_construct(b, to, rows);
    }
    if (type_is_scalar(from))
        return build_splat(b, to, build_convert(b, type_lane(to), value));
    if (from->kind == TYPE_VECTOR && to->kind == TYPE_VECTOR && from->count == to->count)
        return build_convert(b, to, value);
    Value **lanes = NULL;
    uint32_t next = 0;
    append_lanes(m, &lanes, value);
    return LEN(lanes) == 1 ? convert_lanes(m, lanes[0], to) : from_lanes(m, to, lanes, &next);
}

// A type with interface values among its arguments, such as IFoo[2], to the same with one of their arms.
static Value *convert_members(Mono *m, Value *value, Term *from, Term *to) {
    Type *lowered = lower_type(m, to);
    Term *from_pack = tuple_members(from), *to_pack = tuple_members(to);
    Value **members = NULL;
    for (uint32_t i = 0; i < type_member_count(lowered); i++) {
        Decl *field = from_pack || from->builtin == BUILTIN_ARRAY ? NULL : fields_of(m->c, from->decl)[i];
        arrput(members, convert(m, build_extract(builder(m), value, i),
                                from_pack ? from_pack->args[i]
                                : field   ? type_of(m->c, field, from)
                                          : from->args[0],
                                to_pack ? to_pack->args[i]
                                : field ? type_of(m->c, field, to)
                                        : to->args[0]));
    }
    return gather(m, lowered, members);
}

// What generic code asked for can be checked now.
static Value *convert_by_checker(Mono *m, Value *value, Term *from, Term *to) {
    Checker *c = m->c;
    Expr *bound, *let = let_expr(new_expr(EXPR_BUILD, m->f.b.loc, from), &bound), **arguments = NULL;
    let->value = value;
    arrput(arguments, bound);
    bool saved = begin_attempt(c);
    Expr *converted = construct(c, m->f.b.loc, to, arguments);
    if (!end_attempt(c, saved) || (converted->kind == EXPR_CONVERT && converted->base == bound))
        mono_fail(m, "cannot convert '%s' to '%s'", term_name(from), term_name(to));
    return emit(m, converted);
}

Value *convert(Mono *m, Value *value, Term *from, Term *to) {
    if (from == to || is_void(to))
        return from == to ? value : NULL;
    if (is_dynamic(from) || is_dynamic(to))
        return convert_dynamic(m, value, from, to);
    Type *lowered = lower_type(m, to);
    if (is_lanes(from, value->type) && is_lanes(to, lowered))
        return convert_lanes(m, value, lowered);
    bool from_pointer = from->builtin == BUILTIN_POINTER, to_pointer = to->builtin == BUILTIN_POINTER;
    if ((from_pointer || to_pointer) && (from_pointer || type_is_scalar(value->type)) &&
        (to_pointer || type_is_scalar(lowered)))
        return convert_pointer(m, value, from, to);
    if (value->type == lowered)
        return value;
    bool is_alike = from->decl == to->decl && type_is_aggregate(lowered) &&
                    type_member_count(lowered) == type_member_count(value->type);
    return (is_alike ? convert_members : convert_by_checker)(m, value, from, to);
}
