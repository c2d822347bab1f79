// The compile-time values of checked expressions.
#include "frontend/check/check.h"

TypeKind scalar_kind_of(Checker *c, Term *type) {
    if (is_decl_kind(type, DECL_ENUM))
        type = type_of(c, type->decl, NULL);
    return type->builtin == BUILTIN_SCALAR ? type->scalar : TYPE_VOID;
}

static Term *operation_term(Checker *c, Op op, Expr *const *operands, uint32_t count, Term *type) {
    TypeKind from = scalar_kind_of(c, operands[count - 1]->type), to = scalar_kind_of(c, type);
    Term *args[3];
    for (uint32_t i = 0; i < count; i++)
        if (!from || !to || !(args[i] = constant_term(c, operands[i])))
            return NULL;
    // A generic size must stay the same term whichever integer type it is given in.
    if (op == OP_CONVERT && args[0]->kind != TERM_CONSTANT && !kind_is_float(from) && kind_is_int(to) &&
        kind_bits(to) >= 32)
        return args[0];
    return term_operation(c, op, from, to, args, count);
}

static Term *intrinsic_term(Checker *c, Expr *call) {
    const Annotation *intrinsic = find_annotation(call->term->decl->annotations, "__op");
    Op op = intrinsic ? op_named(intrinsic->arguments[0]->name) : OP_COUNT;
    if (op == OP_COUNT || op_info[op].shape != SHAPE_SAME || op_info[op].effects ||
        (int)LEN(call->arguments) != op_info[op].operand_count)
        return NULL;
    return operation_term(c, op, call->arguments, LEN(call->arguments), call->type);
}

// The expression that gives a member of a constant array, vector or struct.
static Term *member_of_constant(Checker *c, Expr *aggregate, Term *index) {
    Term *reference = NULL;
    if (aggregate->kind == EXPR_VARIABLE && (aggregate->decl->modifiers & MOD_CONST) &&
        aggregate->decl->kind == DECL_VARIABLE) {
        reference = aggregate->term;
        check_body(c, aggregate->decl);
        aggregate = info(aggregate->decl)->init;
    }
    if (!aggregate || aggregate->kind != EXPR_BUILD || !index || index->kind != TERM_CONSTANT ||
        index->bits >= LEN(aggregate->arguments))
        return NULL;
    FOR_EACH_OF (member, is_shaped(aggregate->type) ? aggregate->arguments : NULL)
        if (is_shaped(member->type))
            return NULL;
    if (!aggregate->arguments[index->bits])
        return NULL;
    Term *value = constant_term(c, aggregate->arguments[index->bits]);
    return value ? substitute(c, value, reference) : NULL;
}

Term *constant_term(Checker *c, Expr *expr) {
    guard_stack(c);
    switch (expr->kind) {
    case EXPR_ERROR: return c->error;
    case EXPR_TERM:
        if (expr->term->kind == TERM_CONSTANT && scalar_kind_of(c, expr->type))
            return term_constant(c, scalar_kind_of(c, expr->type),
                                 term_bits(expr->term, scalar_kind_of(c, expr->type)));
        return expr->term->kind == TERM_DECL ? NULL : expr->term;
    case EXPR_VARIABLE: {
        Term *value = constant_of_decl(c, expr->decl);
        return value ? substitute(c, value, expr->term) : NULL;
    }
    case EXPR_OPERATION: return operation_term(c, expr->op, expr->arguments, LEN(expr->arguments), expr->type);
    case EXPR_CONDITIONAL: return operation_term(c, OP_SELECT, expr->arguments, 3, expr->type);
    case EXPR_CONVERT: return operation_term(c, OP_CONVERT, &expr->base, 1, expr->type);
    case EXPR_INVOKE: return intrinsic_term(c, expr);
    case EXPR_ELEMENT: return member_of_constant(c, expr->base, constant_term(c, expr->arguments[0]));
    case EXPR_FIELD: { // bit fields make a list's places differ from the struct's
        Decl **named = info(expr->decl->parent)->structure.named_fields;
        uint32_t index = info(expr->decl)->index;
        return index < LEN(named) && named[index] == expr->decl && !expr->decl->bit_width
                   ? member_of_constant(c, expr->base, term_int(c, index))
                   : NULL;
    }
    case EXPR_EACH: {
        Term *pack = constant_term(c, expr->base);
        return pack ? term_each(c, pack) : NULL;
    }
    case EXPR_EXPAND: {
        Term *pattern = constant_term(c, expr->base);
        return pattern ? term_repeat(c, pattern, expr->term) : NULL;
    }
    default: return NULL;
    }
}

static bool divides_by_zero(const Term *term) {
    for (uint32_t i = 0; i < term->count; i++)
        if (term->args[i]->kind != TERM_CONSTANT)
            return divides_by_zero(term->args[i]);
    return term->kind == TERM_OPERATION; // any other would have been evaluated
}

Term *require_integer(Checker *c, Expr *checked, const char *what) {
    Term *value = has_failed(checked) ? c->error : constant_term(c, checked);
    if (value && value->kind == TERM_OPERATION && !value->is_open && divides_by_zero(value))
        return error_expr(c, checked->loc, "%s divides by zero", what)->type;
    if (value && (is_error(value) || !kind_is_float(scalar_kind_of(c, checked->type))))
        return value;
    return error_expr(c, checked->loc, "%s must be an integer that is known at compile time", what)->type;
}

static Term *enum_case_value(Checker *c, Decl *decl) {
    Term *tag = type_of(c, decl->parent, NULL);
    if (decl->init) {
        Expr *value = check_value(c, decl->init);
        Cost cost = 0;
        Expr *converted = try_conversion(c, value, tag, true, &cost);
        return require_integer(c, converted ? converted : coerce(c, value, tag), "an enum case");
    }
    // From the earliest that is not known yet, so that each finds the one before it known.
    Decl **waiting = NULL;
    for (Decl *earlier = info(decl)->previous_case; earlier; earlier = info(earlier)->previous_case) {
        arrput(waiting, earlier);
        if (earlier->init || info(earlier)->progress[STEP_VALUE] != NOT_STARTED)
            break;
    }
    Term *previous = NULL;
    while (LEN(waiting))
        previous = constant_of_decl(c, arrpop(waiting));
    arrfree(waiting);
    bool is_flags = has_annotation(decl->parent, "Flags");
    if (!previous || (is_flags && previous == term_int(c, 0)))
        return term_int(c, is_flags);
    TypeKind kind = tag->scalar == TYPE_BOOL ? TYPE_I32 : tag->scalar;
    return term_operation(c, is_flags ? OP_SHL : OP_ADD, kind, kind, (Term *[]){previous, term_int(c, 1)}, 2);
}

Decl *linked_definition(Checker *c, Decl *decl) {
    if (decl->modifiers & MOD_EXTERN)
        FOR_EACH_OF (other, name_entry(c, decl->name)->globals)
            if ((other->modifiers & MOD_EXPORT) && (other->kind == decl->kind || other->kind == DECL_ALIAS))
                return other;
    return decl;
}

// An `extern static const` that no module defines is like a generic parameter of the whole program.
static bool is_unlinked_integer(Checker *c, Decl *decl) {
    enum { UNLINKED = MOD_EXTERN | MOD_STATIC | MOD_CONST };
    if (decl->kind != DECL_VARIABLE || (decl->modifiers & UNLINKED) != UNLINKED)
        return false;
    TypeKind kind = scalar_kind_of(c, type_of(c, decl, NULL));
    return kind && !kind_is_float(kind);
}

Term *constant_of_decl(Checker *c, Decl *decl) {
    decl = linked_definition(c, decl);
    DeclInfo *state = info(decl);
    bool is_constant_variable = decl->kind == DECL_VARIABLE && (decl->modifiers & MOD_CONST) && decl->init &&
                                !is_instance_member(decl) && !is_shader_parameter(decl);
    if (decl->kind != DECL_ENUM_CASE && !is_constant_variable)
        return is_unlinked_integer(c, decl) ? term_param(c, decl) : NULL;
    if (state->progress[STEP_VALUE] == IN_PROGRESS)
        return state->value = error_expr(c, decl->loc, "the value of '%s' depends on itself", decl->name)->type;
    if (state->progress[STEP_VALUE] == FINISHED)
        return state->value;
    state->progress[STEP_VALUE] = IN_PROGRESS;
    Scope saved = enter_scope(c, decl->parent);
    if (decl->kind == DECL_ENUM_CASE) {
        state->value = enum_case_value(c, decl);
    } else if (scalar_kind_of(c, type_of(c, decl, NULL))) {
        check_body(c, decl);
        state->value = state->init ? constant_term(c, state->init)
                                   : error_expr(c, decl->loc, "the value of '%s' depends on itself", decl->name)->type;
    }
    leave_scope(c, saved);
    state->progress[STEP_VALUE] = FINISHED;
    return state->value;
}

bool is_specialisation_constant(const Decl *decl) {
    return has_annotation(decl, "vk::constant_id") || has_annotation(decl, "SpecializationConstant") ||
           has_annotation(decl, "vk::specialization_constant") || has_annotation(decl, "layout(constant_id)");
}

bool is_shader_parameter(const Decl *decl) {
    bool is_global = decl->parent->kind == DECL_MODULE || decl->parent->kind == DECL_NAMESPACE;
    if (!is_global || (decl->modifiers & (MOD_STATIC | MOD_GROUPSHARED)))
        return false;
    return !(decl->modifiers & MOD_CONST) || !decl->init || is_specialisation_constant(decl);
}
