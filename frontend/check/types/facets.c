// What a type is: its bases, its extensions and its interfaces; and so what its associated types are.
#include "frontend/check/check.h"

static bool has_owner(Facet *facets, const Term *owner) {
    FOR_EACH (facet, facets)
        if (facet.owner == owner)
            return true;
    return false;
}

// An interface's members also need to know This.
static Term *owner_for(Checker *c, Term *type, Term *supertype) {
    if (supertype->decl->kind != DECL_INTERFACE)
        return supertype;
    Term **args = NEW_SCRATCH(Term *, supertype->count + 1);
    for (uint32_t i = 0; i < supertype->count; i++)
        args[i] = supertype->args[i];
    args[supertype->count] = type;
    Term *owner =
        term_intern(c, (Term){TERM_DECL, .decl = supertype->decl, .count = supertype->count + 1, .args = args});
    scratch_free(args);
    return owner;
}

static void add_supertype(Checker *c, Term *type, Facet **facets, Term *supertype, Loc origin);

static void add_bases(Checker *c, Term *type, Facet **facets, Term *owner, Loc origin) {
    Decl *decl = owner->decl;
    check_header(c, decl);
    c->incomplete += info(decl)->progress[STEP_HEADER] != FINISHED;
    FOR_EACH (base, info(decl)->bases)
        add_supertype(c, type, facets, substitute(c, base, owner), origin.line ? origin : decl->loc);
}

static void add_supertype(Checker *c, Term *type, Facet **facets, Term *supertype, Loc origin) {
    enum { MAX_FACETS = 2000 };
    if (supertype->kind == TERM_CONJUNCTION)
        for (uint32_t i = 0; i < supertype->count; i++)
            add_supertype(c, type, facets, supertype->args[i], origin);
    if (supertype->kind != TERM_DECL)
        return;
    Term *owner = owner_for(c, type, supertype);
    if (has_owner(*facets, owner))
        return;
    if (LEN(*facets) > MAX_FACETS)
        fail(supertype->decl->loc, "'%s' has more than the limit of %d bases", term_name(type), MAX_FACETS);
    arrput(*facets, ((Facet){owner, supertype, origin}));
    add_bases(c, type, facets, owner, origin);
}

// The constraints written on associated types, which may be about this one from further up its chain.
static void add_declared_bounds(Checker *c, Term *type, Facet **facets) {
    for (Term *level = type; level->kind == TERM_ASSOCIATED; level = associated_base(level)) {
        check_header(c, level->decl);
        for (Decl *decl = level->decl; decl != level->decl->parent->parent; decl = decl->parent)
            FOR_EACH (constraint, decl->constraints)
                if (constraint.kind == CONSTRAINT_CONFORMS && constraint.bound_term &&
                    substitute(c, constraint.subject_term, level) == type)
                    add_supertype(c, type, facets, substitute(c, constraint.bound_term, level), NO_LOC);
    }
}

// A choice between two types has the interfaces of both.
static void add_common(Checker *c, Term *type, Term *choice, Facet **facets) {
    FOR_EACH_OF (facet, facets_of(c, choice->args[1]))
        if (facet.supertype && is_interface(facet.supertype) && conforms(c, choice->args[2], facet.supertype))
            add_supertype(c, type, facets, facet.supertype, NO_LOC);
}

// What is declared of a type, without any extension.
static void add_declared(Checker *c, Term *type, Term *subject, Facet **facets) {
    if (subject->kind == TERM_PARAM && subject->decl->parent->kind == DECL_INTERFACE &&
        info(subject->decl->parent)->generic.this_param == subject->decl)
        add_supertype(c, type, facets, self_term(c, subject->decl->parent), NO_LOC);
    else if (subject->kind == TERM_PARAM)
        check_generics(c, subject->decl->parent);
    else if (subject->kind == TERM_ASSOCIATED)
        add_bases(c, type, facets, subject, NO_LOC);
    else if (subject->kind == TERM_EACH || (subject->kind == TERM_QUERY && subject->bits >= QUERY_TRIM_FIRST))
        add_declared(c, type, subject->args[0], facets);
    else if (subject->kind == TERM_OPERATION && subject->op == OP_SELECT)
        add_common(c, type, subject, facets);
    else
        add_supertype(c, type, facets, subject, NO_LOC);
    if (subject->kind == TERM_ASSOCIATED)
        add_declared_bounds(c, type, facets);
    if (is_decl_kind(subject, DECL_ENUM))
        add_supertype(c, type, facets, builtin_type(c, BUILTIN_ANY_ENUM, NULL, NULL, NULL), NO_LOC);
    FOR_EACH (bound, subject->bounds)
        add_supertype(c, type, facets, bound, NO_LOC);
}

static Term *apply_extension(Checker *c, Decl *extension, Term *type, Facet *facets) {
    check_header(c, extension);
    Term *target = info(extension)->type;
    if (!target || is_error(target)) {
        c->incomplete++;
        return NULL;
    }
    if (target->kind == TERM_DECL) {
        Term *match = NULL;
        FOR_EACH (facet, facets)
            if (facet.supertype && facet.supertype->decl == target->decl)
                match = facet.supertype;
        type = match;
    }
    if (!type)
        return NULL;
    Inference inference = begin_inference(c, extension, NULL);
    return unify(&inference, target, type) ? finish_inference(&inference) : NULL;
}

bool extends_all_of(Checker *c, Decl *extension, Decl *other) {
    Term *type = info(other)->type;
    return apply_extension(c, extension, type, facets_of(c, type)) != NULL;
}

static void add_extensions(Checker *c, Term *type, Facet **facets, Decl **extensions) {
    FOR_EACH (extension, extensions) {
        bool applied = false;
        FOR_EACH (facet, *facets)
            applied |= facet.owner->decl == extension;
        Term *owner = applied ? NULL : apply_extension(c, extension, type, *facets);
        if (!owner || is_error(owner))
            continue;
        arrput(*facets, ((Facet){owner, NULL, extension->loc}));
        add_bases(c, type, facets, owner, extension->loc);
    }
}

void file_extensions(Checker *c) {
    // An extension's header may need what a later one gives, but not each the next without end.
    enum { MAX_FILING_DEPTH = 8 };
    c->incomplete += c->filing_depth;
    if (c->default_depth && c->filed_extensions < LEN(c->extensions)) { // a header may need those very defaults
        c->incomplete++;
        return;
    }
    while (c->filed_extensions < LEN(c->extensions) && c->filing_depth < MAX_FILING_DEPTH) {
        Decl *extension = c->extensions[c->filed_extensions++];
        c->filing_depth++;
        check_header(c, extension);
        c->filing_depth--;
    }
}

// An extension may apply only thanks to a conformance that another gives, so this goes on until nothing is added.
static void collect(Checker *c, Term *type, bool with_core) {
    file_extensions(c);
    type->facets = NULL;
    type->facets_in_progress = true;
    add_declared(c, type, type, &type->facets);
    uint32_t searched = 0, before;
    do {
        before = LEN(type->facets);
        for (; with_core && searched < LEN(type->facets); searched++) {
            Decl *decl = type->facets[searched].owner->decl;
            if (!is_core(decl) || decl->kind == DECL_EXTENSION)
                continue;
            if (!info(decl)->structure.extensions_key)
                info(decl)->structure.extensions_key = format("extension %s", decl->name);
            add_extensions(c, type, &type->facets, core_declarations(c, info(decl)->structure.extensions_key));
        }
        for (uint32_t i = 0; i < LEN(type->facets); i++)
            add_extensions(c, type, &type->facets, info(type->facets[i].owner->decl)->structure.extensions);
        add_extensions(c, type, &type->facets, c->blanket_extensions);
    } while (before != LEN(type->facets));
    type->facets_in_progress = false;
}

Facet *facets_of(Checker *c, Term *type) {
    type = normalise(c, type);
    if (type->facets_in_progress || type->facets_known)
        return type->facets;
    uint32_t incomplete = c->incomplete;
    collect(c, type, true);
    type->facets_known = incomplete == c->incomplete;
    return type->facets;
}

Facet *near_facets_of(Checker *c, Term *type) {
    if (type->facets_in_progress || type->facets_known || type->near_facets_known)
        return type->facets;
    uint32_t incomplete = c->incomplete;
    collect(c, type, false);
    type->near_facets_known = incomplete == c->incomplete;
    return type->facets;
}

// The core library's extensions of resources are long, and give none of the interfaces that the compiler asks about.
static Facet *facets_for_query(Checker *c, Term *type, const Decl *supertype) {
    return is_resource(type) && supertype && info(supertype)->builtin ? near_facets_of(c, type) : facets_of(c, type);
}

const Facet *find_facet(Checker *c, Term *type, Decl *supertype) {
    Facet *facets = facets_for_query(c, type, supertype);
    for (uint32_t i = 0; i < LEN(facets); i++)
        if (facets[i].owner->decl == supertype)
            return &facets[i];
    return NULL;
}

static bool all_conform(Checker *c, Term *pack, Term *supertype) {
    if (pack->kind != TERM_PACK)
        return conforms(c, term_each(c, pack), supertype);
    for (uint32_t i = 0; i < pack->count; i++)
        if (!conforms(c, pack->args[i], supertype))
            return false;
    return true;
}

bool conforms(Checker *c, Term *type, Term *supertype) {
    if (type == supertype || is_error(type) || is_error(supertype))
        return true;
    if (is_pack(type))
        return all_conform(c, type, supertype);
    if (supertype->kind == TERM_CONJUNCTION) {
        for (uint32_t i = 0; i < supertype->count; i++)
            if (!conforms(c, type, supertype->args[i]))
                return false;
        return true;
    }
    if (type->builtin == BUILTIN_SCALAR && supertype->builtin == BUILTIN_DIFFERENTIABLE && kind_is_float(type->scalar))
        return true;
    Facet *facets = facets_for_query(c, type, supertype->decl);
    FOR_EACH (facet, facets)
        if (facet.supertype && facet.supertype->decl == supertype->decl && types_agree(c, facet.supertype, supertype))
            return true;
    return false;
}

bool conforms_to_builtin(Checker *c, Term *type, Builtin interface) {
    return conforms(c, type, builtin_type(c, interface, NULL, NULL, NULL));
}

static bool is_own_differential(Checker *c, Term *type) {
    if (type->kind == TERM_ASSOCIATED && info(type->decl->parent)->builtin == BUILTIN_DIFFERENTIABLE)
        return true;
    if (type->builtin == BUILTIN_SCALAR)
        return kind_is_float(type->scalar);
    return type->kind != TERM_DECL && conforms_to_builtin(c, type, BUILTIN_ANY_REAL);
}

// What a `__constraint` in one of the interfaces of its base says that an associated type is, or NULL.
static Term *required_equal(Checker *c, Term *associated) {
    FOR_EACH_OF (facet, c->has_equalities ? facets_of(c, associated_base(associated)) : NULL) {
        Decl *self = info(facet.owner->decl)->generic.this_param;
        FOR_EACH_OF (constraint, self ? facet.owner->decl->constraints : NULL)
            if (constraint.kind == CONSTRAINT_EQUALS && constraint.bound_term &&
                constraint.subject_term->decl == associated->decl &&
                associated_base(constraint.subject_term)->decl == self && !constraint.bound_term->is_open)
                return constraint.bound_term;
    }
    return NULL;
}

static Term *declared_equal(Checker *c, Term *associated) {
    for (Term *level = associated; level->kind == TERM_ASSOCIATED; level = associated_base(level)) {
        FOR_EACH (constraint, level->decl->constraints) {
            Term *subject = constraint.subject_term;
            if (constraint.kind != CONSTRAINT_EQUALS || !constraint.bound_term || subject->decl != associated->decl)
                continue;
            if (substitute(c, associated_base(subject), level) == associated_base(associated))
                return substitute(c, constraint.bound_term, level);
        }
    }
    Term *equal_to = associated->equal_to ? associated->equal_to : required_equal(c, associated);
    return equal_to ? equal_to : associated;
}

Term *resolve_associated(Checker *c, Term *requirement) {
    if (is_error(requirement))
        return requirement;
    Term *base = associated_base(requirement);
    Decl *decl = requirement->decl;
    if (info(decl->parent)->builtin == BUILTIN_DIFFERENTIABLE && is_own_differential(c, base))
        return base;
    if (info(decl->parent)->builtin == BUILTIN_DIFFERENTIABLE_POINTER && is_dynamic(base) && base->decl == decl)
        return base;
    if (is_decl_kind(base, DECL_ENUM) && info(decl->parent)->builtin == BUILTIN_ANY_ENUM)
        return type_of(c, base->decl, base);
    if (base->kind == TERM_DECL && !is_interface(base)) {
        Member *members = lookup_member(c, base, decl->name);
        if (LEN(members) && !is_requirement(members[0].decl))
            return member_term(c, members[0]);
        Term *fallback = decl->kind == DECL_VARIABLE && decl->init ? constant_of_decl(c, decl) : NULL;
        if (fallback)
            return substitute(c, fallback, requirement);
    }
    if (base->is_open && base->kind != TERM_DECL && LEN(c->blanket_extensions) && !base->facets_in_progress) {
        Member *members = lookup_member(c, base, decl->name);
        if (LEN(members) && members[0].decl->parent->kind == DECL_EXTENSION && !is_core(members[0].decl))
            return member_term(c, members[0]);
    }
    Term key = {TERM_ASSOCIATED, .decl = decl, .count = requirement->count, .args = requirement->args};
    Term *associated = term_intern(c, key);
    return declared_equal(c, associated);
}

Term *member_term(Checker *c, Member member) {
    Decl *decl = member.decl;
    if (decl->kind == DECL_TYPE_PARAMETER || decl->kind == DECL_VALUE_PARAMETER)
        return term_param(c, decl);
    Term *reference = term_member(c, decl, member.owner);
    if (decl->kind == DECL_ASSOCIATED_TYPE || (decl->kind == DECL_VARIABLE && is_requirement(decl)))
        return is_requirement(decl) ? resolve_associated(c, reference) : c->error; // misplaced
    if (decl->kind == DECL_ALIAS)
        return type_of(c, decl, reference);
    if (decl->kind != DECL_VARIABLE && decl->kind != DECL_ENUM_CASE)
        return reference;
    // A requirement may also be met by a constant that is not a number; the monomorphiser reads that as a variable.
    Term *value = constant_of_decl(c, decl);
    return value ? substitute(c, value, reference) : reference;
}

// `where T == int`, of a pack, holds for each member.
static Term *equal_in_scope(Checker *c, Term *term, void *data) {
    (void)data;
    Term *subject = term->kind == TERM_EACH ? term->args[0] : term;
    for (Decl *decl = c->scope.container; decl; decl = decl->parent)
        FOR_EACH (constraint, decl->constraints)
            if (constraint.kind == CONSTRAINT_EQUALS && constraint.bound_term && !constraint.optional &&
                (constraint.subject_term == term || constraint.subject_term == subject) &&
                is_pack(term) == is_pack(constraint.bound_term))
                return constraint.bound_term;
    return NULL;
}

Term *normalise(Checker *c, Term *type) {
    return c->has_equalities ? rewrite_term(c, type, equal_in_scope, NULL) : type;
}

// Sizes that are computed from generic parameters cannot all be compared here; the monomorphiser compares them.
static bool agree(const Term *a, const Term *b) {
    if (a == b || is_error(a) || is_error(b))
        return true;
    if (a->kind == TERM_OPERATION || b->kind == TERM_OPERATION)
        return a->is_open && b->is_open;
    if (a->kind != b->kind || a->decl != b->decl || a->count != b->count || !a->count || a->bits != b->bits)
        return false;
    for (uint32_t i = 0; i < a->count; i++)
        if (!agree(a->args[i], b->args[i]))
            return false;
    return true;
}

bool types_agree(Checker *c, Term *a, Term *b) {
    return a == b ||
           ((a->is_open || b->is_open || is_error(a) || is_error(b)) && agree(normalise(c, a), normalise(c, b)));
}
