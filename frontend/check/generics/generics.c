// The generic parameters of a declaration, and their constraints.
#include "frontend/check/check.h"

static void append_generic(Decl *decl, Decl *param) {
    info(param)->index = LEN(info(decl)->generic.chain);
    arrput(info(decl)->generic.chain, param);
}

Decl **generic_chain(Checker *c, Decl *decl) {
    DeclInfo *state = info(decl);
    if (state->generic.has_chain)
        return state->generic.chain;
    state->generic.has_chain = true;
    Decl *parent = decl->parent;
    if (parent) {
        if (parent->kind == DECL_EXTENSION)
            check_header(c, parent); // which may add a parameter
        Decl **outer = generic_chain(c, parent);
        if (info(parent)->generic.this_param)
            outer = info(info(parent)->generic.this_param)->generic.chain;
        if (!LEN(decl->generics) && !LEN(decl->params) && !is_type_body(decl))
            return state->generic.chain = outer;
        FOR_EACH (param, outer)
            arrput(state->generic.chain, param);
    }
    // A parameter such as `int a[]` makes its function generic over the size.
    FOR_EACH (param, decl->params) {
        if (!is_unsized_syntax(param->type_expr))
            continue;
        Decl *size =
            new_variable(DECL_VALUE_PARAMETER, format("%s.size", param->name), decl, scalar_type(c, TYPE_I32), 0);
        arrput(decl->generics, size);
        Expr *name = new_expr(EXPR_NAME, param->loc, NULL);
        name->name = size->name;
        arrput(param->type_expr->arguments, name);
    }
    FOR_EACH (param, decl->generics)
        append_generic(decl, param);
    if (decl->kind == DECL_INTERFACE) {
        Decl *self = state->generic.this_param = new_decl(DECL_TYPE_PARAMETER, "This", decl, decl->loc);
        FOR_EACH (param, state->generic.chain)
            arrput(info(self)->generic.chain, param);
        append_generic(self, self);
    }
    return state->generic.chain;
}

static void add_bound(Term *subject, Term *bound) {
    arrput(subject->bounds, bound);
    subject->facets_known = false;
}

static bool is_rooted_in(Term *subject, const Decl *decl) {
    while (subject->kind == TERM_ASSOCIATED)
        subject = associated_base(subject);
    return subject->kind == TERM_PARAM && subject->decl->parent == decl;
}

static Term *check_type_or_constant(Checker *c, Expr *syntax) {
    Expr *checked = check_any(c, syntax);
    return checked->type ? require_integer(c, checked, "a generic argument") : require_type(c, checked);
}

static void check_constraint(Checker *c, Decl *decl, Constraint *constraint) {
    if (constraint->kind == CONSTRAINT_HOLDS) {
        constraint->subject_term = require_integer(c, check_value(c, constraint->subject), "a constraint");
        return;
    }
    bool is_equality = constraint->kind == CONSTRAINT_EQUALS;
    Term *subject = (is_equality ? check_type_or_constant : check_type)(c, constraint->subject);
    Term *bound = (is_equality ? check_type_or_constant : check_type)(c, constraint->bound);
    if (is_error(subject) || is_error(bound))
        return;
    // A bound holds wherever its subject is seen, so only what declares the subject can give one.
    if (constraint->kind == CONSTRAINT_CONFORMS && subject->kind == TERM_PARAM && subject->decl->parent != decl &&
        is_callable(decl) && !constraint->optional) {
        check_error(c, constraint->subject->loc, "'%s' is not a parameter of '%s', so it cannot be constrained here",
                    term_name(subject), decl->name);
        check_note(c, NO_LOC, "put '%s' in an extension that has the constraint", decl->name);
        return;
    }
    if (!subject->is_open && constraint->kind <= CONSTRAINT_EQUALS && !(is_equality && subject == bound)) {
        check_error(c, constraint->subject->loc,
                    "'%s' cannot be constrained: it is not a generic parameter, nor a type found through one",
                    term_name(subject));
        return;
    }
    if (is_equality && is_interface(bound)) {
        check_error(c, constraint->bound->loc, "'%s' is an interface, which no type can be equal to", term_name(bound));
        check_note(c, NO_LOC, "write 'where %s : %s'", term_name(subject), term_name(bound));
        return;
    }
    if (constraint->kind == CONSTRAINT_CONFORMS && !is_interface(bound)) {
        check_error(c, constraint->bound->loc, "'%s' is not an interface, so it cannot be a constraint",
                    term_name(bound));
        check_note(c, NO_LOC, "to require this very type, write 'where %s == %s'", term_name(subject),
                   term_name(bound));
        return;
    }
    constraint->subject_term = subject;
    constraint->bound_term = bound;
    if (constraint->kind == CONSTRAINT_CONFORMS)
        add_bound(subject->kind == TERM_EACH ? subject->args[0] : subject, bound);
    if (!is_equality || subject == bound)
        return;
    c->has_equalities = true;
    if (subject->kind == TERM_ASSOCIATED && is_rooted_in(subject, decl) && !term_mentions(bound, subject))
        subject->equal_to = bound;
}

// Such a constraint may name members, so it waits for them.
static bool is_about_members(const Decl *decl, const Constraint *constraint) {
    const Expr *root = constraint->subject;
    while (root && root->base)
        root = root->base;
    FOR_EACH (param, decl->kind == DECL_INTERFACE ? decl->generics : NULL)
        if (root && param->name == root->name)
            return false;
    return decl->kind == DECL_ASSOCIATED_TYPE || (decl->kind == DECL_INTERFACE && root && root->kind == EXPR_NAME);
}

void check_generics(Checker *c, Decl *decl) {
    generic_chain(c, decl);
    if (!begin_step(decl, STEP_GENERICS)) {
        c->incomplete += info(decl)->progress[STEP_GENERICS] == IN_PROGRESS;
        return;
    }
    if (decl->parent && decl->parent->kind != DECL_MODULE)
        check_generics(c, decl->parent);
    Scope saved = enter_scope(c, decl);
    FOR_EACH (param, decl->generics)
        if (param->kind == DECL_VALUE_PARAMETER)
            check_header(c, param);
    for (uint32_t i = 0; i < LEN(decl->constraints); i++)
        if (!is_about_members(decl, &decl->constraints[i]))
            check_constraint(c, decl, &decl->constraints[i]);
    c->default_depth++;
    FOR_EACH (param, decl->generics) {
        if (param->init && param->kind == DECL_TYPE_PARAMETER)
            info(param)->value = check_type(c, param->init);
        else if (param->init)
            info(param)->value =
                require_integer(c, coerce(c, check_value(c, param->init), info(param)->type), "a generic argument");
    }
    c->default_depth--;
    leave_scope(c, saved);
    info(decl)->progress[STEP_GENERICS] = FINISHED;
}

void check_member_constraints(Checker *c, Decl *decl) {
    for (uint32_t i = 0; i < LEN(decl->constraints); i++)
        if (is_about_members(decl, &decl->constraints[i]))
            check_constraint(c, decl, &decl->constraints[i]);
}

Term *add_conforming_parameter(Checker *c, Decl *extension, Term *interface) {
    Decl *self = new_decl(DECL_TYPE_PARAMETER, "This", extension, extension->loc);
    arrput(extension->generics, self);
    append_generic(extension, self);
    Constraint constraint = {CONSTRAINT_CONFORMS, .subject_term = term_param(c, self), .bound_term = interface};
    arrput(extension->constraints, constraint);
    add_bound(constraint.subject_term, interface);
    return constraint.subject_term;
}
