// What looks like a call but takes types, functions or operands of any shape; and the type tests.
#include "frontend/check/check.h"

// The type that a type or a value stands for.
static Term *subject_type(Checker *c, Expr *checked) {
    return checked->type ? checked->type : require_type(c, checked);
}

static Expr *check_query(Checker *c, Expr *call, int query) {
    Expr *subject = check_any(c, call->arguments[0]);
    bool is_value_pack = subject->kind == EXPR_TERM && is_pack(subject->term);
    Term *type = is_value_pack ? subject->term : subject_type(c, subject);
    if (is_error(type))
        return failed_expr(c, call->loc);
    bool measures = query == QUERY_SIZE || query == QUERY_ALIGNMENT;
    bool is_counted = query == QUERY_COUNT && (type->builtin == BUILTIN_ARRAY || type->builtin == BUILTIN_VECTOR);
    if (!measures && !is_counted && !tuple_members(type))
        return error_expr(c, call->loc, "'%s' takes a pack or a tuple, not '%s'", call->base->name, term_name(type));
    if (query >= QUERY_FIRST && is_fixed_pack(tuple_members(type)) && !tuple_members(type)->count)
        return error_expr(c, call->loc, "'%s' takes a pack that is not empty", call->base->name);
    if (measures && is_resource(type))
        return error_expr(c, call->arguments[0]->loc, "'%s' has no size", term_name(type));
    Term *answer = term_query(c, query, type, LEN(call->arguments) > 1 ? check_type(c, call->arguments[1]) : NULL);
    if (measures || query == QUERY_COUNT)
        return term_expr(call->loc, answer, scalar_type(c, TYPE_I32));
    if (is_value_pack || !subject->type)
        return is_value_pack ? term_expr(call->loc, answer, subject->type) : type_expr(call->loc, answer);
    Expr *part = wrap_expr(EXPR_PACK_PART, subject, answer);
    part->integer = (uint64_t)query;
    return part;
}

static Expr *check_nonempty(Checker *c, Expr *call, int unused) {
    (void)unused;
    return binary_expr(c, call->loc, intern("!="), check_query(c, call, QUERY_COUNT), int_expr(c, call->loc, 0));
}

// `__packBranch(pack, IfEmpty, Otherwise)`
static Expr *check_pack_branch(Checker *c, Expr *call, int unused) {
    Expr *condition = check_nonempty(c, call, unused);
    Term *args[] = {require_integer(c, condition, "a pack's size"), check_type(c, call->arguments[2]),
                    check_type(c, call->arguments[1])};
    return type_expr(call->loc, term_operation(c, OP_SELECT, TYPE_I32, TYPE_I32, args, 3));
}

static Expr *check_derivative(Checker *c, Expr *call, int mode) {
    return derivative_expr(c, call->loc, check_any(c, call->arguments[0]), mode);
}

static Expr *check_select(Checker *c, Expr *call, int unused) {
    (void)unused;
    Expr *condition = check_value(c, call->arguments[0]), *if_true = check_value(c, call->arguments[1]);
    return select_expr(c, call->loc, condition, if_true, check_value(c, call->arguments[2]), false);
}

static Expr *check_address(Checker *c, Expr *call, int unused) {
    (void)unused;
    return address_expr(c, call->loc, check_value(c, call->arguments[0]));
}

// `__dispatch_kernel(kernel, grid, block)` is the kernel, to be called with the sizes attached.
static Expr *check_dispatch(Checker *c, Expr *call, int unused) {
    (void)unused;
    Expr *kernel = check_any(c, call->arguments[0]);
    if (kernel->kind != EXPR_OVERLOADS)
        return has_failed(kernel) ? kernel : error_expr(c, call->loc, "__dispatch_kernel takes a kernel");
    Expr *launch = new_expr(EXPR_TARGET_CODE, call->loc, scalar_type(c, TYPE_VOID));
    launch->name = intern("dispatch");
    for (uint32_t i = 1; i < 3; i++)
        arrput(launch->arguments, coerce(c, check_value(c, call->arguments[i]), shorthand_type(c, "uint3")));
    kernel->launch = launch;
    return kernel;
}

static const struct {
    char name[20];
    uint8_t least, most;
    int detail;
    Expr *(*check)(Checker *c, Expr *call, int detail);
} special_forms[] = {
    {"fwd_diff", 1, 1, MODE_FWD, check_derivative},     {"__fwd_diff", 1, 1, MODE_FWD, check_derivative},
    {"bwd_diff", 1, 1, MODE_BWD, check_derivative},     {"__bwd_diff", 1, 1, MODE_BWD, check_derivative},
    {"sizeof", 1, 2, QUERY_SIZE, check_query},          {"alignof", 1, 2, QUERY_ALIGNMENT, check_query},
    {"countof", 1, 1, QUERY_COUNT, check_query},        {"__trimFirst", 1, 1, QUERY_TRIM_FIRST, check_query},
    {"__trimLast", 1, 1, QUERY_TRIM_LAST, check_query}, {"__first", 1, 1, QUERY_FIRST, check_query},
    {"__last", 1, 1, QUERY_LAST, check_query},          {"nonempty", 1, 1, 0, check_nonempty},
    {"__packBranch", 3, 3, 0, check_pack_branch},       {"select", 3, 3, 0, check_select},
    {"__getAddress", 1, 1, 0, check_address},           {"__dispatch_kernel", 3, 3, 0, check_dispatch},
};

Expr *check_special_form(Checker *c, Expr *call) {
    if (call->base->kind != EXPR_NAME)
        return NULL;
    const char *name = call->base->name;
    for (size_t i = 0; i < COUNT_OF(special_forms); i++) {
        if (*name != *special_forms[i].name || !equal(name, special_forms[i].name) || LEN(lookup_name(c, name)))
            continue;
        if (LEN(call->arguments) < special_forms[i].least || LEN(call->arguments) > special_forms[i].most)
            return error_expr(c, call->loc, "'%s' takes %u arguments", name, special_forms[i].least);
        return special_forms[i].check(c, call, special_forms[i].detail);
    }
    return NULL;
}

static bool is_optionally_constrained(Checker *c, const Term *type, const Term *interface) {
    for (Decl *decl = c->scope.container; decl; decl = decl->parent)
        FOR_EACH (constraint, decl->constraints)
            if (constraint.optional && constraint.subject_term == type && constraint.bound_term == interface)
                return true;
    return false;
}

Expr *check_type_test(Checker *c, Expr *syntax) {
    Expr *subject = check_any(c, syntax->base), **lets = NULL;
    Term *wanted = check_type(c, syntax->arguments[0]), *actual = subject_type(c, subject);
    if (is_error(wanted) || is_error(actual))
        return failed_expr(c, syntax->loc);
    if (is_interface(wanted) && !is_optionally_constrained(c, actual, wanted) && !conforms(c, actual, wanted) &&
        (actual->is_open || is_dynamic(actual)))
        return error_expr(c, syntax->arguments[0]->loc,
                          "'is' and 'as' test for a concrete type, and '%s' is an interface", term_name(wanted));
    bool is_related =
        actual->is_open || wanted->is_open || is_dynamic(actual) || is_interface(wanted) || conforms(c, actual, wanted);
    if (!is_related)
        return error_expr(c, syntax->loc, "this test can never succeed: '%s' is not '%s'", term_name(actual),
                          term_name(wanted));
    if (syntax->kind == EXPR_AS)
        arrput(lets, let_expr(require_value(c, subject), &subject));
    Expr *test =
        wrap_expr(EXPR_HAS_TYPE, subject->type ? subject : type_expr(syntax->loc, actual), scalar_type(c, TYPE_BOOL));
    test->term = wanted;
    if (syntax->kind == EXPR_IS)
        return test;
    Term *optional = builtin_type(c, BUILTIN_OPTIONAL, wanted, NULL, NULL);
    Expr *some = coerce(c, wrap_expr(EXPR_CONVERT, subject, wanted), optional);
    return close_lets(lets, choice_expr(syntax->loc, test, some, new_expr(EXPR_BUILD, syntax->loc, optional)));
}
