// Checks every declaration of the user's, used or not, and the rules that no use would find.
#include "frontend/check/check.h"

void validate_modifiers(Checker *c, Decl *decl) {
    uint32_t modifiers = decl->modifiers;
    bool is_variable = decl->kind == DECL_VARIABLE, is_data = is_variable || decl->kind == DECL_PARAMETER;
    if ((modifiers & (MOD_OUT | MOD_REF)) && decl->kind != DECL_PARAMETER && decl->parent->kind != DECL_MODULE)
        check_error(c, decl->loc, "'out', 'inout' and '__ref' are for parameters");
    if ((modifiers & (MOD_GROUPSHARED | MOD_UNIFORM)) && !is_data)
        check_error(c, decl->loc, "'groupshared' and 'uniform' are for variables");
    if ((modifiers & MOD_CONST) && (modifiers & MOD_OUT))
        check_error(c, decl->loc, "'%s' cannot be both 'const' and an output", decl->name);
    if (__builtin_popcount(modifiers & (MOD_PUBLIC | MOD_INTERNAL | MOD_PRIVATE)) > 1)
        check_error(c, decl->loc, "'%s' can have only one of 'public', 'internal' and 'private'", decl->name);
    const Annotation *member = find_annotation(decl->annotations, "DerivativeMember");
    if (member && !(is_variable && is_instance_member(decl)))
        check_error(c, member->loc, "[DerivativeMember] is for a field of a struct");
    const Annotation *treated = find_annotation(decl->annotations, "TreatAsDifferentiable");
    if (treated && is_requirement(decl) && !decl->body)
        check_error(c, treated->loc,
                    "[TreatAsDifferentiable] is for an implementation; mark a requirement [Differentiable]");
    if (is_variable && !decl->init && !is_shader_parameter(decl) && is_callable(decl->parent) &&
        info(decl)->type->builtin == BUILTIN_ARRAY && info(decl)->type->args[1] == term_int(c, UNSIZED))
        check_error(c, decl->loc, "the local array '%s' needs a size", decl->name);
}

static bool same_parameters(Checker *c, Decl *a, Decl *b) {
    check_header(c, a);
    check_header(c, b);
    if (LEN(a->params) != LEN(b->params) || LEN(a->generics) || LEN(b->generics) || LEN(a->constraints) ||
        LEN(b->constraints) || has_annotation(a, "__prefix") != has_annotation(b, "__prefix"))
        return false;
    FOR_EACH (param, a->params)
        if (info(param)->type != info(b->params[param_index])->type ||
            is_by_reference(param) != is_by_reference(b->params[param_index]))
            return false;
    return true;
}

// The declarations before `decl` in its scope with its name.
static Decl **earlier_namesakes(Checker *c, Decl *decl) {
    bool is_global = decl->parent->kind == DECL_MODULE || decl->parent->kind == DECL_NAMESPACE;
    Decl **namesakes = NULL;
    FOR_EACH_OF (other, is_global ? name_entry(c, decl->name)->globals : direct_members(decl->parent, decl->name)) {
        if (other == decl)
            break;
        if (other->name == decl->name && info(other)->unit == info(decl)->unit &&
            info(other->parent)->path == info(decl->parent)->path)
            arrput(namesakes, other);
    }
    return namesakes;
}

static void check_redeclaration(Checker *c, Decl *decl) {
    if (!decl->name || decl->kind == DECL_NAMESPACE || decl->kind == DECL_SUBSCRIPT || decl->kind == DECL_CBUFFER ||
        equal(decl->name, "struct"))
        return;
    FOR_EACH_OF (other, earlier_namesakes(c, decl)) {
        bool overloads = is_callable(decl) && is_callable(other);
        if (overloads
                ? !decl->body || !other->body || !same_parameters(c, decl, other)
                : ((decl->modifiers | other->modifiers) & MOD_EXTERN) || LEN(decl->generics) != LEN(other->generics))
            continue;
        check_error(c, decl->loc, "'%s' is already %s", decl->name,
                    overloads ? "defined with these parameters" : "declared");
        check_note(c, other->loc, "the earlier one is here");
        return;
    }
}

void read_group_size(Checker *c, Term *entry, uint32_t size[3]) {
    enum { MAX_GROUP_SIZE = 1 << 16 };
    const Annotation *annotation = find_annotation(entry->decl->annotations, "numthreads");
    size[0] = size[1] = size[2] = 1;
    if (!annotation)
        return;
    Scope saved = enter_scope(c, entry->decl);
    for (uint32_t i = 0; i < MIN(LEN(annotation->arguments), 3); i++) {
        Term *count = substitute(
            c, require_integer(c, check_value(c, annotation->arguments[i]), "a count in [numthreads]"), entry);
        if (count->kind == TERM_CONSTANT && (count->bits < 1 || count->bits > MAX_GROUP_SIZE))
            check_error(c, annotation->loc, "a count in [numthreads] must be from 1 to %d, not %s", MAX_GROUP_SIZE,
                        term_name(count));
        size[i] = (uint32_t)count->bits;
    }
    if (LEN(annotation->arguments) < 1 || LEN(annotation->arguments) > 3)
        check_error(c, annotation->loc, "[numthreads] takes one to three counts");
    leave_scope(c, saved);
}

static void validate_kernel(Checker *c, Decl *function) {
    uint32_t size[3], seen = 0;
    read_group_size(c, self_term(c, function), size);
    FOR_EACH (annotation, function->annotations)
        if (equal(annotation.name, "numthreads") && seen++)
            check_error(c, annotation.loc, "'%s' already has [numthreads]", function->name);
    if (!has_annotation(function, "CudaKernel"))
        return;
    if (!is_void(info(function)->type))
        check_error(c, function->loc, "a [CudaKernel] must return void");
    find_parameter_diffs(c, function);
    FOR_EACH (param, info(function)->params) {
        if (!has_derivative(function) || info(param)->diff != DIFF_VALUE)
            continue;
        check_error(c, param->loc, "a differentiable kernel cannot return the derivative of '%s'", param->name);
        check_note(c, NO_LOC, "mark it no_diff, or pass a DiffTensorView");
    }
}

// Then its body is never differentiated.
static bool has_rules_for_its_modes(const Decl *function) {
    uint32_t covered = 0;
    FOR_EACH (rule, info(function)->rules)
        covered |= rule.kind == RULE_SUBSTITUTE ? UINT32_MAX : 1U << rule.kind;
    return !(info(function)->modes & ~covered);
}

static void validate_function(Checker *c, Decl *function) {
    FOR_EACH (param, function->params) {
        check_body(c, param);
        validate_modifiers(c, param);
    }
    check_rules(c, function);
    if (LEN(function->annotations))
        validate_kernel(c, function);
    check_body(c, function);
    if (info(function)->modes && info(function)->body && !info(function)->has_errors &&
        !is_differential_method(function) && !has_rules_for_its_modes(function))
        check_lost_derivatives(c, function);
}

static bool holds(Checker *c, Term *type, const Decl *structure, uint32_t depth) {
    enum { MAX_NESTING = 250 };
    if (type->builtin == BUILTIN_ARRAY || type->builtin == BUILTIN_OPTIONAL)
        return holds(c, type->args[0], structure, depth);
    if (!is_decl_kind(type, DECL_STRUCT) || is_core(type->decl) || info(type->decl)->is_finite)
        return false;
    if (depth > MAX_NESTING || (depth && type->decl == structure))
        return true;
    FOR_EACH_OF (field, fields_of(c, type->decl))
        if (holds(c, type_of(c, field, NULL), structure, depth + 1))
            return true;
    info(type->decl)->is_finite = true;
    return false;
}

static bool is_mentioned(Checker *c, Decl *extension, Decl *param) {
    Term *term = term_param(c, param);
    bool mentioned = term_mentions(info(extension)->type, term) || is_error(info(extension)->type);
    FOR_EACH (constraint, extension->constraints)
        mentioned |=
            constraint.bound_term && (term_mentions(constraint.bound_term, term) ||
                                      (constraint.kind == CONSTRAINT_EQUALS && constraint.subject_term == term));
    return mentioned;
}

static void validate_type(Checker *c, Decl *decl) {
    Term *type = this_type(c, decl);
    if (decl->kind == DECL_STRUCT && holds(c, type, decl, 0))
        fail(decl->loc, "'%s' holds itself, or structs nest deeper than the limit of 250", decl->name);
    if (decl->kind == DECL_ENUM && !decl->name && (decl->modifiers & MOD_ENUM_CLASS))
        check_error(c, decl->loc, "an 'enum class' needs a name");
    if (decl->kind == DECL_EXTENSION)
        FOR_EACH (param, decl->generics)
            if (!is_mentioned(c, decl, param))
                check_error(c, param->loc, "nothing in the extended type says what '%s' is", param->name);
    if (decl->kind == DECL_EXTENSION && is_interface(type))
        return;
    uint32_t errors = error_count();
    if (decl->kind == DECL_STRUCT && LEN(info(decl)->bases))
        check_differential_members(c, decl);
    if (decl->kind == DECL_INTERFACE || !LEN(info(decl)->bases) || errors != error_count())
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
        validate_modifiers(c, decl);
        check_redeclaration(c, decl);
    }
    if (is_type_body(decl))
        validate_type(c, decl);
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
    // What is said on a function's declaration holds for its definition.
    if (decl->kind == DECL_FUNCTION && decl->body && !is_type_body(decl->parent))
        FOR_EACH_OF (other, earlier_namesakes(c, decl))
            if (other->kind == DECL_FUNCTION && !other->body && LEN(other->params) == LEN(decl->params))
                FOR_EACH (annotation, other->annotations)
                    arrput(decl->annotations, annotation);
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
    visit_program(c, apply_rule);
    FOR_EACH (unit, c->units)
        FOR_EACH (file, unit->files)
            validate(c, file);
    stop_if_errors();
}
