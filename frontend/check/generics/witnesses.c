// Which member satisfies an interface's requirement: whatever a call with the requirement's signature resolves to.
#include "frontend/check/check.h"

Decl *begin_thunk(Checker *c, Term *reference, Decl *parent) {
    Decl *model = reference->decl, *thunk = new_decl(DECL_FUNCTION, model->name, parent, NO_LOC);
    DeclInfo *state = info(thunk);
    find_parameter_diffs(c, model);
    FOR_EACH (param, info(model)->function.params) {
        Decl *copy = new_variable(DECL_PARAMETER, param->name, thunk, type_of(c, param, reference), param->modifiers);
        info(copy)->derivative.diff = info(param)->derivative.diff;
        arrput(state->function.params, copy);
        if (param == info(model)->function.this_var)
            state->function.this_var = copy;
    }
    state->type = type_of(c, model, reference);
    state->function.thrown =
        info(model)->function.thrown ? substitute(c, info(model)->function.thrown, reference) : NULL;
    state->derivative.diff = info(model)->derivative.diff;
    state->derivative.modes = info(model)->derivative.modes;
    state->function.stands_for = reference;
    state->derivative.diffs_known = true;
    state->progress[STEP_GENERICS] = state->progress[STEP_HEADER] = state->progress[STEP_BODY] = FINISHED;
    return thunk;
}

Expr **thunk_arguments(Checker *c, Decl *thunk, bool with_this, Expr ***lets) {
    Expr **arguments = NULL;
    FOR_EACH (param, info(thunk)->function.params)
        if (with_this || param != info(thunk)->function.this_var)
            arrput(arguments, variable_expr(c, NO_LOC, param));
    return splice_packs(c, arguments, lets);
}

void finish_thunk(Checker *c, Decl *thunk, Expr *result) {
    Term *type = info(thunk)->type;
    info(thunk)->function.body =
        is_void(type) ? new_stmt(STMT_EXPR, NO_LOC, result) : new_stmt(STMT_RETURN, NO_LOC, coerce(c, result, type));
}

Expr *with_generic_arguments(Checker *c, Expr *overloads, Term *reference, uint32_t count) {
    Expr *generic = overloads_expr(overloads->loc, overloads->base, overloads->members);
    Decl **chain = generic_chain(c, reference->decl);
    for (uint32_t i = reference->count - count; i < reference->count; i++) {
        Term *argument = reference->args[i];
        arrput(generic->arguments, chain[i]->kind == DECL_TYPE_PARAMETER
                                       ? type_expr(NO_LOC, argument)
                                       : term_expr(NO_LOC, argument, type_of(c, chain[i], reference)));
    }
    return generic;
}

bool has_default(const Decl *decl) {
    if (decl->body || has_annotation(decl, "__op") || has_annotation(decl, "__builtin"))
        return true;
    FOR_EACH (accessor, decl->members)
        if (accessor->body)
            return true;
    return false;
}

// A field that has an `operator()` can stand for a method.
static Expr *call_field(Checker *c, Expr *base, const Decl *method, Expr **arguments) {
    Member *members = base->type && method->kind == DECL_FUNCTION ? lookup_member(c, base->type, method->name) : NULL;
    return LEN(members) && members[0].decl->kind == DECL_VARIABLE
               ? call_expr(c, NO_LOC, members_expr(c, NO_LOC, base, members), arguments)
               : NULL;
}

static Expr *call_candidates(Checker *c, Term *requirement, Expr *base, Expr **arguments, bool defaults) {
    Decl *named = requirement->decl->kind == DECL_ACCESSOR ? requirement->decl->parent : requirement->decl;
    Member *members = NULL;
    FOR_EACH_OF (member, lookup_member(c, base->type ? base->type : base->term, named->name))
        if (member.decl->kind == named->kind &&
            (is_requirement(member.decl) ? defaults && has_default(member.decl) : !defaults))
            arrput(members, member);
    if (!LEN(members))
        return defaults ? NULL : call_field(c, base, named, arguments);
    Expr *callee = overloads_expr(NO_LOC, base, members), *call = NULL;
    Cost cost = 0;
    if (LEN(named->generics))
        call =
            try_call(c, NO_LOC, with_generic_arguments(c, callee, requirement, LEN(named->generics)), arguments, &cost);
    if (!call)
        call = try_call(c, NO_LOC, callee, arguments, &cost);
    if (call && defaults)
        call->flags |= EXPR_IS_DIRECT;
    return call;
}

static Expr *storage_witness(Checker *c, Term *requirement, Expr *base, Expr **arguments, bool defaults) {
    Decl *accessor = requirement->decl, *storage = accessor->parent;
    Expr *value = equal(accessor->name, "set") ? arrpop(arguments) : NULL, *target;
    if (storage->kind == DECL_SUBSCRIPT) {
        target = call_candidates(c, requirement, base, arguments, defaults);
        if (!target && !defaults)
            target = index_expr(c, NO_LOC, base, arguments);
    } else if (defaults) {
        target = new_expr(EXPR_STORAGE, NO_LOC, type_of(c, storage, requirement));
        target->term = term_member(c, storage, requirement);
        target->flags = EXPR_IS_DIRECT;
        arrput(target->arguments, base);
    } else {
        target = require_value(c, member_expr(c, NO_LOC, base, storage->name));
    }
    if (value)
        arrput(arguments, value); // for the next attempt
    if (!target || (target->kind == EXPR_STORAGE && is_requirement(target->term->decl) &&
                    !(defaults && find_accessor(target->term->decl, accessor->name) &&
                      find_accessor(target->term->decl, accessor->name)->body)))
        return NULL;
    return value ? store_expr(c, NO_LOC, target, value) : target;
}

static Decl *try_witness(Checker *c, Term *requirement, Term *type, Decl *context, bool defaults) {
    Decl *decl = requirement->decl, *thunk = begin_thunk(c, requirement, context);
    Scope saved = enter_scope(c, thunk);
    c->scope.function = thunk;
    begin_attempt(c);
    Expr **lets = NULL, **arguments = thunk_arguments(c, thunk, false, &lets), *result;
    Expr *base = has_this(thunk) ? variable_expr(c, NO_LOC, info(thunk)->function.this_var) : type_expr(NO_LOC, type);
    if (decl->kind == DECL_CONSTRUCTOR && !defaults)
        result = construct(c, NO_LOC, type, arguments);
    else
        result = (decl->kind == DECL_ACCESSOR ? storage_witness : call_candidates)(c, requirement, base, arguments,
                                                                                   defaults);
    if (result && result->kind == EXPR_INVOKE) {
        Decl *callee = info(thunk)->function.implementation = result->term->decl;
        if (info(callee)->function.thrown)
            find_handler(c, NO_LOC, substitute(c, info(callee)->function.thrown, result->term));
        if (is_requirement(callee))
            result->flags |= EXPR_IS_DIRECT;
    } else if (result && result->kind == EXPR_STORAGE) {
        info(thunk)->function.implementation = find_accessor(result->term->decl, "get");
    }
    if (result)
        finish_thunk(c, thunk, close_lets(lets, result));
    bool found = end_attempt(c, false) && result;
    leave_scope(c, saved);
    return found ? thunk : NULL;
}

Term *required_this(Term *requirement) {
    return requirement->args[info(info(enclosing_type_body(requirement->decl))->generic.this_param)->index];
}

static Decl *witness_in(Checker *c, Term *requirement, Decl *context) {
    Decl *thunk = try_witness(c, requirement, required_this(requirement), context, false);
    return thunk ? thunk : try_witness(c, requirement, required_this(requirement), context, true);
}

Decl *find_witness(Checker *c, Term *requirement) {
    if (!requirement->witness)
        requirement->witness = witness_in(c, requirement, c->core_module);
    return requirement->witness;
}

bool drops_derivative(Checker *c, Decl *witness) {
    Decl *implementation = info(witness)->function.implementation,
         *requirement = info(witness)->function.stands_for->decl;
    if (!implementation || !info(requirement)->derivative.modes ||
        has_annotation(enclosing_type_body(requirement), "TreatAsDifferentiable"))
        return false;
    check_header(c, implementation);
    return info(requirement)->derivative.modes >> MODE_BWD & 1 ? !is_differentiable_in(implementation, MODE_BWD)
                                                               : !has_derivative(implementation);
}

// ---- Checking a declared conformance ----

// The place of the type's one member with the requirement's name, which was surely meant for it; or else `otherwise`.
static Loc place_of_attempt(Checker *c, Term *type, const Decl *requirement, Loc otherwise) {
    const Decl *named = requirement->kind == DECL_ACCESSOR ? requirement->parent : requirement, *attempt = NULL;
    uint32_t count = 0;
    FOR_EACH_OF (member, named->kind == DECL_VARIABLE || named->kind == DECL_FUNCTION || named->kind == DECL_PROPERTY
                             ? lookup_member(c, type, named->name)
                             : NULL) {
        if (is_requirement(member.decl) || !member.decl->loc.line)
            continue;
        attempt = member.decl;
        count++;
    }
    return count == 1 ? attempt->loc : otherwise;
}

static void report_missing(Checker *c, Term *type, const Facet *facet, Decl *requirement, const char *what) {
    check_error(c, place_of_attempt(c, type, requirement, facet->origin), "'%s' does not conform to '%s': it needs %s",
                term_name(type), term_name(facet->supertype), what);
    if (requirement->loc.line)
        check_note(c, requirement->loc, "the requirement is here");
}

bool same_direction(const Decl *a, const Decl *b) {
    return is_by_reference(a) == is_by_reference(b) &&
           (!is_by_reference(a) || !((a->modifiers ^ b->modifiers) & MOD_IN));
}

// Blames a method that takes what the requirement does, if it passes or returns something else.
static bool report_near_miss(Checker *c, Term *requirement, Member member) {
    Decl *required = requirement->decl, *method = member.decl;
    if (method->kind != DECL_FUNCTION || is_core(method) || is_requirement(method) || LEN(method->generics) ||
        LEN(method->params) != LEN(required->params))
        return false;
    Decl *turned = NULL;
    FOR_EACH (param, method->params) {
        if (!types_agree(c, type_of(c, param, member.owner), type_of(c, required->params[param_index], requirement)))
            return false;
        turned = same_direction(param, required->params[param_index]) ? turned : param;
    }
    Term *result = type_of(c, method, member.owner), *wanted = type_of(c, required, requirement);
    Cost cost = 0;
    if (turned)
        check_error(c, turned->loc, "'%s' is not passed as in '%s'", turned->name,
                    describe_signature(c, required, requirement));
    else if (wanted->kind != TERM_ASSOCIATED &&
             !try_conversion(c, new_expr(EXPR_BUILD, NO_LOC, result), wanted, false, &cost))
        check_error(c, method->loc, "'%s' returns '%s', but '%s' must return '%s'", qualified_name(method),
                    term_name(result), qualified_name(required), term_name(wanted));
    else
        return false;
    return true;
}

static void check_function_requirement(Checker *c, Term *type, const Facet *facet, Decl *requirement) {
    check_header(c, requirement);
    Term *reference = term_member(c, requirement, facet->owner);
    Decl *witness = witness_in(c, reference, c->scope.container);
    Decl *implementation = witness ? info(witness)->function.implementation : NULL;
    FOR_EACH_OF (member, requirement->kind == DECL_FUNCTION ? lookup_member(c, type, requirement->name) : NULL)
        if ((!witness || member.decl == implementation) && report_near_miss(c, reference, member))
            return;
    if (!witness) {
        report_missing(c, type, facet, requirement, format("'%s'", describe_signature(c, requirement, facet->owner)));
    } else if (drops_derivative(c, witness) && !is_core(requirement)) {
        check_error(c, implementation->loc, "'%s' must be differentiable, as it is in '%s'",
                    qualified_name(implementation), term_name(facet->supertype));
        check_note(c, NO_LOC, "mark it [Differentiable], or [TreatAsDifferentiable] for a derivative of zero");
    } else if (implementation && requirement->body && !is_core(requirement) && !is_requirement(implementation) &&
               !(implementation->modifiers & MOD_OVERRIDE) && implementation->kind == DECL_FUNCTION) {
        check_error(c, implementation->loc, "'%s' replaces a default of '%s', so it needs 'override'",
                    implementation->name, term_name(facet->supertype));
    }
}

// Whether the type's member of that name is of the right sort: a type, or a constant of the right type.
static bool is_right_sort(Checker *c, Term *type, Term *requirement) {
    Member *members = lookup_member(c, type, requirement->decl->name);
    Decl *given = LEN(members) && !is_requirement(members[0].decl) ? members[0].decl : NULL;
    if (!given || requirement->decl->kind == DECL_ASSOCIATED_TYPE)
        return !given || given->kind == DECL_ALIAS || is_type_body(given);
    if (given->kind != DECL_ENUM_CASE &&
        (given->kind != DECL_VARIABLE || (~given->modifiers & (MOD_STATIC | MOD_CONST))))
        return false;
    Term *actual = type_of(c, given, members[0].owner), *wanted = type_of(c, requirement->decl, requirement);
    return types_agree(c, actual, wanted) ||
           (kind_is_int(scalar_kind_of(c, actual)) && kind_is_int(scalar_kind_of(c, wanted)));
}

static void check_associated_constraints(Checker *c, Term *type, const Facet *facet, Term *requirement) {
    FOR_EACH (constraint, requirement->decl->constraints) {
        if (!constraint.bound_term || constraint.kind > CONSTRAINT_EQUALS || constraint.optional)
            continue;
        Term *subject = substitute(c, constraint.subject_term, requirement),
             *bound = substitute(c, constraint.bound_term, requirement);
        bool is_equality = constraint.kind == CONSTRAINT_EQUALS;
        if (!(is_equality ? types_agree : conforms)(c, subject, bound))
            report_missing(c, type, facet, requirement->decl,
                           format("'%s', which is '%s', to %s '%s'", term_name(constraint.subject_term),
                                  term_name(subject), is_equality ? "be" : "conform to", term_name(bound)));
    }
}

static void check_type_requirement(Checker *c, Term *type, const Facet *facet, Decl *requirement) {
    Term *reference = term_member(c, requirement, facet->owner), *actual = resolve_associated(c, reference);
    bool is_missing = actual->kind == TERM_ASSOCIATED && actual->decl == requirement && associated_base(actual) == type;
    if (type->kind == TERM_DECL && (is_missing || !is_right_sort(c, type, reference))) {
        const char *sort = requirement->kind == DECL_VARIABLE
                               ? format("static const %s", term_name(type_of(c, requirement, reference)))
                               : "typealias";
        report_missing(c, type, facet, requirement, format("'%s %s'", sort, requirement->name));
        return;
    }
    check_header(c, requirement);
    check_associated_constraints(c, type, facet, reference);
    FOR_EACH (bound, info(requirement)->bases)
        if (!conforms(c, actual, substitute(c, bound, reference)))
            report_missing(c, type, facet, requirement,
                           format("'%s', which is '%s', to conform to '%s'", requirement->name, term_name(actual),
                                  term_name(bound)));
}

void check_conformance(Checker *c, Term *type, const Facet *facet) {
    check_associated_constraints(c, type, facet, facet->owner);
    FOR_EACH (requirement, facet->owner->decl->members) {
        if (requirement->kind == DECL_ASSOCIATED_TYPE || requirement->kind == DECL_VARIABLE)
            check_type_requirement(c, type, facet, requirement);
        if (is_core(requirement) && has_default(requirement))
            continue;
        if (is_callable(requirement))
            check_function_requirement(c, type, facet, requirement);
        if (requirement->kind == DECL_PROPERTY || requirement->kind == DECL_SUBSCRIPT)
            FOR_EACH (accessor, requirement->members)
                if (!equal(accessor->name, "ref"))
                    check_function_requirement(c, type, facet, accessor);
    }
}
