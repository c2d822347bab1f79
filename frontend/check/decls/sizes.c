// Sizes that a host may set through specialisation constants: those of a thread group, and of an array that is a
// variable. Everything but SPIR-V's declarations sees the size that the constants' defaults give.
#include "frontend/check/check.h"

// Like constant_term(), with each specialisation constant as a parameter. NULL unless SPIR-V can work it out too.
static Term *formula_of(Checker *c, Expr *expr) {
    Term *known = constant_term(c, expr);
    TypeKind kind = scalar_kind_of(c, expr->type);
    if (known || (kind != TYPE_I32 && kind != TYPE_U32))
        return known && known->kind == TERM_CONSTANT ? known : NULL;
    if (expr->kind == EXPR_CONVERT)
        return formula_of(c, expr->base);
    if (expr->kind == EXPR_VARIABLE && expr->decl->kind == DECL_VARIABLE && (expr->decl->modifiers & MOD_CONST)) {
        check_body(c, expr->decl);
        if (is_specialisation_constant(expr->decl))
            return term_param(c, expr->decl);
        return info(expr->decl)->init ? formula_of(c, info(expr->decl)->init) : NULL;
    }
    if (expr->kind != EXPR_OPERATION || !is_size_operation(expr->op))
        return NULL;
    Term *operands[] = {formula_of(c, expr->arguments[0]), formula_of(c, expr->arguments[1])};
    return operands[0] && operands[1] ? term_operation(c, expr->op, kind, kind, operands, 2) : NULL;
}

static Term *with_default(Checker *c, Term *term, void *data) {
    (void)data;
    if (term->kind != TERM_PARAM)
        return NULL;
    DeclInfo *constant = info(term->decl);
    constant->gives_size = true;
    Term *value = constant->init ? constant_term(c, constant->init) : term_int(c, 0);
    return value ? value : c->error;
}

Term *require_size(Checker *c, Expr *checked, const char *what, Term **formula) {
    *formula = has_failed(checked) || constant_term(c, checked) ? NULL : formula_of(c, checked);
    if (!*formula)
        return require_integer(c, checked, what);
    Term *size = rewrite_term(c, *formula, with_default, NULL);
    if (size->kind == TERM_CONSTANT && (int64_t)size->bits > 0)
        return size;
    return error_expr(c, checked->loc, "%s must be at least 1 with the constants' default values", what)->type;
}

// A module may give 0 as the default of a size that it expects another to export.
static bool awaits_linking(Checker *c, Expr *count) {
    Decl *constant = count->kind == EXPR_VARIABLE ? linked_definition(c, count->decl) : NULL;
    return constant && (constant->modifiers & MOD_EXTERN);
}

GroupSize read_group_size(Checker *c, Term *entry) {
    enum { MAX_GROUP_SIZE = 1 << 16 };
    const Annotation *annotation = find_annotation(entry->decl->annotations, "numthreads");
    GroupSize size = {.counts = {1, 1, 1}};
    if (!annotation)
        return size;
    Scope saved = enter_scope(c, entry->decl);
    for (uint32_t i = 0; i < MIN(LEN(annotation->arguments), 3); i++) {
        Expr *given = check_value(c, annotation->arguments[i]);
        Term *count = substitute(c, require_size(c, given, "a count in [numthreads]", &size.formulas[i]), entry);
        size.expressions[i] = given;
        if (count == term_int(c, 0) && awaits_linking(c, given)) {
            size.unlinked = given;
            continue;
        }
        if (count->kind == TERM_CONSTANT && (count->bits < 1 || count->bits > MAX_GROUP_SIZE))
            check_error(c, annotation->loc, "a count in [numthreads] must be from 1 to %d, not %s", MAX_GROUP_SIZE,
                        term_name(count));
        size.counts[i] = (uint32_t)count->bits;
    }
    leave_scope(c, saved);
    return size;
}
