// Checks every declaration of the user's, used or not, and the rules that no use would find.
#include "frontend/check/check.h"

static bool same_constraints(Checker *c, Decl *a, Decl *b) {
    FOR_EACH (constraint, a->constraints) {
        Constraint other = b->constraints[constraint_index];
        if (!constraint.bound_term || !other.bound_term || constraint.kind != other.kind ||
            substitute_args(c, other.subject_term, b, self_term(c, a)->args) != constraint.subject_term ||
            substitute_args(c, other.bound_term, b, self_term(c, a)->args) != constraint.bound_term)
            return false;
    }
    return true;
}

// The type of `b` or of a parameter of it, with the generic parameters of `a` for its own.
static Term *type_as_in(Checker *c, Decl *part, Decl *b, Decl *a) {
    return substitute_args(c, info(part)->type, b, self_term(c, a)->args);
}

static bool same_parameters(Checker *c, Decl *a, Decl *b) {
    if (LEN(a->params) != LEN(b->params))
        return false;
    check_header(c, a);
    check_header(c, b);
    if (LEN(a->params) && !LEN(b->generics) && info(a->params[0])->type != info(b->params[0])->type)
        return false;
    if (LEN(a->generics) != LEN(b->generics) || LEN(a->constraints) != LEN(b->constraints) ||
        has_annotation(a, "__prefix") != has_annotation(b, "__prefix"))
        return false;
    FOR_EACH (param, a->generics)
        if (param->kind != b->generics[param_index]->kind || param->modifiers != b->generics[param_index]->modifiers ||
            info(param)->type != info(b->generics[param_index])->type)
            return false;
    FOR_EACH (param, a->params)
        if (info(param)->type != type_as_in(c, b->params[param_index], b, a) ||
            is_by_reference(param) != is_by_reference(b->params[param_index]))
            return false;
    return same_constraints(c, a, b);
}

// The globals with its name that may have its parameters. The caller frees the list.
static Decl **similar_globals(Checker *c, Decl *decl) {
    Decl **all = declared_in(c, info(decl->parent)->file.path, decl->name);
    Term **types = NULL;
    if (LEN(all) > FEW_OVERLOADS) {
        check_header(c, decl);
        FOR_EACH (param, decl->params)
            arrput(types, info(param)->type);
    }
    Decl **similar = overloads_for(c, all, types);
    arrfree(types);
    return similar;
}

// The declarations before `decl` in its scope with its name.
static Decl **earlier_namesakes(Checker *c, Decl *decl) {
    bool is_global = decl->parent->kind == DECL_MODULE || decl->parent->kind == DECL_NAMESPACE;
    Decl **all = is_global ? similar_globals(c, decl) : direct_members(decl->parent, decl->name), **namesakes = NULL;
    FOR_EACH (other, all) {
        if (other == decl)
            break;
        if (info(other)->unit == info(decl)->unit)
            arrput(namesakes, other);
    }
    arrfree(all);
    return namesakes;
}

// What is wrong with having both, or NULL.
static const char *conflict_between(Checker *c, Decl *decl, Decl *other) {
    if (!is_callable(decl) || !is_callable(other)) {
        bool is_linked = (decl->modifiers | other->modifiers) & MOD_EXTERN;
        bool reopens = decl->kind == DECL_NAMESPACE && other->kind == DECL_NAMESPACE;
        return is_linked || reopens || LEN(decl->generics) != LEN(other->generics) ? NULL : "declared";
    }
    if (!same_parameters(c, decl, other) || has_annotation(decl, "__specialized_for_target") ||
        has_annotation(other, "__specialized_for_target"))
        return NULL;
    if (decl->body && other->body)
        return "defined with these parameters";
    return types_agree(c, info(decl)->type, type_as_in(c, other, other, decl))
               ? NULL
               : "declared with these parameters and another result";
}

static void check_redeclaration(Checker *c, Decl *decl) {
    if (!decl->name || decl->kind == DECL_NAMESPACE || decl->kind == DECL_SUBSCRIPT || decl->kind == DECL_CBUFFER ||
        is_callable(decl->parent) || equal(decl->name, "struct"))
        return;
    Decl **namesakes = earlier_namesakes(c, decl);
    FOR_EACH (other, namesakes) {
        const char *conflict = conflict_between(c, decl, other);
        if (!conflict)
            continue;
        check_error(c, decl->loc, "'%s' is already %s", decl->name, conflict);
        check_note(c, other->loc, "the earlier one is here");
        break;
    }
    arrfree(namesakes);
}

static void check_distinct(Checker *c, Decl **params) {
    FOR_EACH (param, params)
        for (uint32_t i = 0; i < param_index && param->name; i++)
            if (params[i]->name == param->name)
                return check_error(c, param->loc, "there is already a parameter '%s'", param->name);
}

static bool is_before(Loc a, Loc b) { return a.line != b.line ? a.line < b.line : a.column < b.column; }

static void check_generic_constraint(Checker *c, Decl *decl, const Constraint *constraint) {
    Decl *subject = constraint->subject_term->kind == TERM_PARAM ? constraint->subject_term->decl : NULL;
    if (!subject || subject->parent != decl || constraint->kind != CONSTRAINT_CONFORMS)
        return;
    FOR_EACH (param, decl->generics)
        if (is_before(constraint->bound->loc, param->loc) &&
            term_mentions(constraint->bound_term, term_param(c, param))) {
            check_error(c, constraint->bound->loc, "this constraint names '%s', which is declared after it",
                        param->name);
            check_note(c, NO_LOC, "declare '%s' first, or use a 'where' clause", param->name);
        }
    Term *fallback = info(subject)->value;
    if (fallback && !is_callable(decl) && !fallback->is_open && !constraint->bound_term->is_open &&
        !constraint->optional && !conforms(c, fallback, constraint->bound_term))
        check_error(c, subject->init->loc, "the default '%s' does not conform to '%s'", term_name(fallback),
                    term_name(constraint->bound_term));
}

static void check_generic_parameters(Checker *c, Decl *decl) {
    FOR_EACH (param, decl->generics)
        if (param_index && (decl->generics[param_index - 1]->modifiers & MOD_EACH) && !(param->modifiers & MOD_EACH) &&
            !info(param)->is_synthesised)
            check_error(c, param->loc, "'%s' must come before the packs", param->name);
    FOR_EACH (constraint, decl->constraints)
        if (constraint.bound_term && constraint.bound)
            check_generic_constraint(c, decl, &constraint);
}

static void validate_kernel(Checker *c, Decl *function) {
    if (!has_annotation(function, "CudaKernel"))
        return;
    if (!is_void(info(function)->type))
        check_error(c, function->loc, "a [CudaKernel] must return void");
    find_parameter_diffs(c, function);
    FOR_EACH (param, info(function)->function.params) {
        if (!has_derivative(function) || info(param)->derivative.diff != DIFF_VALUE)
            continue;
        check_error(c, param->loc, "a differentiable kernel cannot return the derivative of '%s'", param->name);
        check_note(c, NO_LOC, "mark it no_diff, or pass a DiffTensorView");
    }
}

static void validate_function(Checker *c, Decl *function) {
    FOR_EACH (param, function->params) {
        check_body(c, param);
        check_placement(c, param);
        if (param_index && function->params[param_index - 1]->init && !param->init && !is_pack(info(param)->type))
            check_error(c, param->loc, "this parameter needs a default value, as the one before it has");
    }
    check_rules(c, function);
    FOR_EACH_OF (param, info(function)->derivative.modes ? function->params : NULL)
        if ((param->modifiers & (MOD_CONSTREF | MOD_NO_DIFF)) == MOD_CONSTREF &&
            diff_kind_of(c, info(param)->type) == DIFF_VALUE)
            check_error(c, param->loc, "the differentiable parameter '%s' cannot be '__constref'; mark it no_diff",
                        param->name);
    if (LEN(function->annotations))
        validate_kernel(c, function);
    check_body(c, function);
    if (info(function)->function.gives_value && !info(function)->has_errors && !is_void(info(function)->type) &&
        function->kind != DECL_CONSTRUCTOR && may_run_past(info(function)->function.body))
        report_warning(function->loc, "'%s' may end without returning a value; it then gives zeros", function->name);
}

static bool is_mentioned(Checker *c, Decl *extension, Decl *param) {
    Term *term = term_param(c, param);
    bool mentioned = term_mentions(info(extension)->type, term) || (info(param)->value && !param->init) ||
                     is_error(info(extension)->type);
    FOR_EACH (constraint, extension->constraints)
        mentioned |=
            constraint.bound_term && (term_mentions(constraint.bound_term, term) ||
                                      (constraint.kind == CONSTRAINT_EQUALS && constraint.subject_term == term));
    return mentioned;
}

static void validate_type(Checker *c, Decl *decl) {
    Term *type = this_type(c, decl);
    if (decl->kind == DECL_STRUCT)
        check_fields(c, decl);
    if (decl->kind == DECL_ENUM && !decl->name && (decl->modifiers & MOD_ENUM_CLASS))
        check_error(c, decl->loc, "an 'enum class' needs a name");
    if (decl->kind == DECL_EXTENSION && type->kind == TERM_PARAM && !LEN(decl->constraints))
        check_error(c, decl->type_expr->loc, "an extension of every type needs a constraint on '%s'", term_name(type));
    if (decl->kind == DECL_EXTENSION)
        FOR_EACH (param, decl->generics)
            if (!is_mentioned(c, decl, param))
                check_error(c, param->loc, "nothing in the extended type says what '%s' is", param->name);
    uint32_t errors = error_count();
    if (is_decl_kind(type, DECL_STRUCT))
        check_differential_members(c, decl);
    bool is_only_declared = (decl->modifiers & MOD_EXTERN) && !LEN(decl->members);
    if (decl->kind == DECL_INTERFACE || is_only_declared || !LEN(info(decl)->bases) || errors != error_count())
        return;
    FOR_EACH_OF (facet, facets_of(c, type))
        if (facet.supertype && is_interface(facet.supertype) && !memcmp(&facet.origin, &decl->loc, sizeof(Loc)))
            check_conformance(c, type, &facet);
}

void validate(Checker *c, Decl *decl) {
    if (decl->kind == DECL_IMPORT || decl->kind == DECL_INCLUDE || decl->kind == DECL_USING)
        return;
    check_header(c, decl);
    Scope saved = enter_scope(c, decl);
    if (decl->parent) {
        check_placement(c, decl);
        check_redeclaration(c, decl);
        check_distinct(c, decl->generics);
        check_distinct(c, decl->params);
        check_generic_parameters(c, decl);
    }
    if (is_type_body(decl))
        validate_type(c, decl);
    if (decl->kind == DECL_ALIAS)
        FOR_EACH (base, info(decl)->bases) // of `struct A : I = B`
            if (!conforms(c, info(decl)->type, base))
                check_error(c, decl->type_expr->loc, "'%s' does not conform to '%s'", term_name(info(decl)->type),
                            term_name(base));
    if (is_callable(decl))
        validate_function(c, decl);
    if (decl->kind == DECL_VARIABLE)
        check_body(c, decl);
    if (decl->kind == DECL_VARIABLE || decl->kind == DECL_ENUM_CASE)
        constant_of_decl(c, decl);
    if (decl->kind == DECL_CBUFFER)
        validate(c, info(decl)->type->args[0]->decl);
    FOR_EACH (member, decl->members)
        if (!info(member)->is_synthesised)
            validate(c, member);
    leave_scope(c, saved);
}

static void visit_all(Checker *c, Decl *decl, void (*visit)(Checker *c, Decl *decl)) {
    visit(c, decl);
    FOR_EACH (member, decl->members)
        visit_all(c, member, visit);
}

static void apply_directive(Checker *c, Decl *decl) {
    if (decl->kind == DECL_USING) {
        Scope saved = enter_scope(c, decl->parent);
        check_using(c, decl, decl->parent);
        leave_scope(c, saved);
    }
}

// What is said on a function's declaration holds for its definition.
static void join_declaration(Checker *c, Decl *declared) {
    if (declared->kind != DECL_FUNCTION || declared->body || is_type_body(declared->parent))
        return;
    FOR_EACH_OF (defined, similar_globals(c, declared)) {
        if (defined->kind != DECL_FUNCTION || !defined->body || info(defined)->unit != info(declared)->unit ||
            !same_parameters(c, declared, defined))
            continue;
        FOR_EACH (annotation, declared->annotations)
            if (!has_annotation(defined, annotation.name))
                arrput(defined->annotations, annotation);
        FOR_EACH (param, defined->params)
            param->init = param->init ? param->init : declared->params[param_index]->init;
        defined->modifiers |= declared->modifiers & MOD_PUBLIC;
        arrfree(info(defined)->derivative.rules);
        find_modes(defined);
    }
}

static void apply_rule(Checker *c, Decl *decl) {
    if (is_callable(decl) && LEN(decl->annotations))
        attach_as_rule(c, decl);
}

static void visit_program(Checker *c, void (*visit)(Checker *c, Decl *decl)) {
    FOR_EACH (unit, c->units)
        FOR_EACH (file, unit->files)
            visit_all(c, file, visit);
}

void check_program(Checker *c) {
    // Each of these changes what later lookups find.
    visit_program(c, apply_directive);
    file_extensions(c);
    visit_program(c, join_declaration);
    visit_program(c, apply_rule);
    FOR_EACH (unit, c->units)
        FOR_EACH (file, unit->files)
            validate(c, file);
    stop_if_errors();
}
