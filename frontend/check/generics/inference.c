// Works out a generic's arguments, and checks them against its constraints.
#include "frontend/check/check.h"

Inference begin_inference(Checker *c, Decl *decl, Term *owner) {
    check_generics(c, decl);
    Decl **chain = generic_chain(c, decl);
    Inference inference = {c, decl, NEW_ARRAY(Term *, LEN(chain)), LEN(chain) - LEN(decl->generics), .joins = false};
    for (uint32_t i = 0; i < inference.first_free; i++)
        inference.args[i] = owner && i < owner->count ? owner->args[i] : term_param(c, chain[i]);
    return inference;
}

static Decl **chain_of(const Inference *inference) { return info(inference->decl)->generic.chain; }

static Term *apply(const Inference *inference, Term *term) {
    return substitute_args(inference->c, term, inference->decl, inference->args);
}

static bool refuse(Inference *inference, const char *problem) {
    inference->problem = problem;
    return false;
}

static Term *generic_argument(Inference *inference, Decl *param, Expr *argument) {
    Checker *c = inference->c;
    if (param->kind == DECL_TYPE_PARAMETER) {
        inference->problem = argument->kind == EXPR_TYPE ? NULL : format("'%s' takes a type", param->name);
        return inference->problem ? NULL : argument->term;
    }
    Cost cost = 0;
    Term *type = apply(inference, type_of(c, param, NULL));
    Expr *value = !argument->type ? NULL
                  : is_pack(argument->type) || type->is_open
                      ? argument
                      : try_conversion(c, argument, type,
                                       scalar_kind_of(c, argument->type) && !is_decl_kind(type, DECL_ENUM), &cost);
    Term *constant = value ? constant_term(c, value) : NULL;
    if (!constant)
        inference->problem =
            format("'%s' takes a value of type '%s' that is known at compile time", param->name, term_name(type));
    return constant;
}

static uint32_t count_packs(Decl **params, uint32_t first) {
    uint32_t packs = 0;
    for (uint32_t i = first; i < LEN(params); i++)
        packs += (params[i]->modifiers & MOD_EACH) != 0;
    return packs;
}

static bool is_value_zero(Checker *c, Expr *checked) {
    Term *value = checked->kind == EXPR_TERM || checked->kind == EXPR_VARIABLE ? constant_term(c, checked) : NULL;
    return value && value->kind == TERM_CONSTANT && value->bits == 0;
}

bool give_generic_arguments(Inference *inference, Expr **checked) {
    Decl **chain = chain_of(inference);
    uint32_t next = 0;
    for (uint32_t i = inference->first_free; i < LEN(chain) && next < LEN(checked); i++) {
        // Packs share equally what the plain parameters leave.
        uint32_t packs = count_packs(chain, i), plain = LEN(chain) - i - packs, left = LEN(checked) - next;
        uint32_t count = chain[i]->modifiers & MOD_EACH ? (left - MIN(plain, left)) / packs : 1;
        if ((chain[i]->modifiers & MOD_EACH) && (left - MIN(plain, left)) % packs)
            return refuse(inference, "its packs must be given equally many arguments each");
        Term **given = NEW_ARRAY(Term *, count);
        for (uint32_t k = 0; k < count; k++)
            if (!(given[k] = generic_argument(inference, chain[i], checked[next++])))
                return false;
        inference->args[i] = chain[i]->modifiers & MOD_EACH ? term_pack(inference->c, given, count) : given[0];
        inference->given = i + 1;
    }
    // Slang's textures also take a count of samples and a format, for each of which 0 is the default.
    bool is_texture = LEN(chain) && is_core(chain[0]) && has_annotation(chain[0]->parent, "__handle");
    while (is_texture && next < MIN(LEN(checked), 3) && is_value_zero(inference->c, checked[next]))
        next++;
    return next == LEN(checked) || refuse(inference, format("it takes %u generic arguments, not %u",
                                                            LEN(chain) - inference->first_free, LEN(checked)));
}

// The position of a parameter that is still to be worked out, or -1.
static int free_index(const Inference *inference, const Term *term) {
    Decl **chain = chain_of(inference);
    uint32_t index = term->kind == TERM_PARAM ? info(term->decl)->index : UINT32_MAX;
    return index >= MAX(inference->first_free, inference->given) && index < LEN(chain) && chain[index] == term->decl
               ? (int)index
               : -1;
}

static bool bind(Inference *inference, int index, Term *actual) {
    Checker *c = inference->c;
    Term **slot = &inference->args[index];
    if (!*slot || *slot == actual) {
        *slot = actual;
        return true;
    }
    if (!inference->joins)
        return types_agree(c, *slot, actual);
    Term *joined = actual->kind == TERM_CONSTANT || chain_of(inference)[index]->kind == DECL_VALUE_PARAMETER
                       ? NULL
                       : common_type(c, *slot, actual);
    if (joined || (is_interface(actual) && conforms(c, *slot, actual)))
        *slot = joined ? joined : actual;
    return true;
}

static bool unify_expansion(Inference *inference, Term *expansion, Term *actual) {
    Checker *c = inference->c;
    int index = free_index(inference, expansion->args[1]);
    if (index < 0)
        return true;
    // Each member is matched on its own, with `each P` standing for what it gives.
    uint32_t count = actual->kind == TERM_PACK ? actual->count : 1;
    Term **members = NEW_ARRAY(Term *, count);
    for (uint32_t i = 0; i < count; i++) {
        Term *member = actual->kind == TERM_PACK ? actual->args[i] : actual;
        inference->args[index] = NULL;
        if (!unify(inference, expansion->args[0], is_pack(member) ? term_each(c, member) : member) ||
            !inference->args[index])
            return false;
        members[i] = is_pack(member) ? term_repeat(c, inference->args[index], member) : inference->args[index];
    }
    inference->args[index] = term_pack(c, members, count);
    return true;
}

static bool unify_packs(Inference *inference, Term *pattern, Term *actual) {
    uint32_t packs = 0, next = 0;
    for (uint32_t i = 0; i < pattern->count; i++)
        packs += is_pack(pattern->args[i]);
    uint32_t plain = pattern->count - packs;
    if (actual->kind != TERM_PACK || actual->count < plain ||
        (packs ? (actual->count - plain) % packs : actual->count - plain))
        return false;
    for (uint32_t i = 0; i < pattern->count; i++) {
        uint32_t count = is_pack(pattern->args[i]) ? (actual->count - plain) / packs : 1;
        if (!unify(inference, pattern->args[i],
                   is_pack(pattern->args[i]) ? term_pack(inference->c, actual->args + next, count)
                                             : actual->args[next]))
            return false;
        next += count;
    }
    return true;
}

bool unify(Inference *inference, Term *pattern, Term *actual) {
    if (!pattern->is_open)
        return pattern == actual;
    int index = free_index(inference, pattern->kind == TERM_EACH ? pattern->args[0] : pattern);
    if (index >= 0)
        return bind(inference, index, actual);
    switch (pattern->kind) {
    case TERM_EXPAND: return is_pack(actual) && unify_expansion(inference, pattern, actual);
    case TERM_PACK: return unify_packs(inference, pattern, actual);
    case TERM_PARAM: return types_agree(inference->c, apply(inference, pattern), actual);
    case TERM_DECL: break;
    default: return true; // it says nothing of the parameters, and is compared later
    }
    if (actual->kind != TERM_DECL || actual->decl != pattern->decl)
        return false;
    bool all = true;
    for (uint32_t i = 0; i < pattern->count; i++)
        all &= unify(inference, pattern->args[i], actual->args[i]);
    return all;
}

static void unify_loosely(Inference *inference, Term *pattern, Term *actual) {
    Checker *c = inference->c;
    if (pattern->kind == TERM_DECL && pattern->decl != actual->decl) {
        if (is_constant_buffer(actual) || actual->builtin == BUILTIN_DESCRIPTOR)
            return unify_loosely(inference, pattern, actual->args[0]);
        if (pattern->builtin == BUILTIN_VECTOR && is_numeric(c, actual) && !is_shaped(actual))
            inference->lone_lane = pattern->args[1];
        if (is_shaped(pattern) ? !is_shaped(actual) : pattern->builtin == BUILTIN_OPTIONAL)
            return unify_loosely(inference, pattern->args[0], actual);
        const Facet *facet = is_shaped(pattern) || is_pack(actual) ? NULL : find_facet(c, actual, pattern->decl);
        actual = facet ? facet->supertype : actual;
    }
    unify(inference, pattern, actual);
}

void infer_from_argument(Inference *inference, Term *pattern, Expr *argument) {
    Checker *c = inference->c;
    Term *actual = normalise(c, argument->type);
    inference->joins = true;
    if (!pattern->is_open || actual->builtin == BUILTIN_NONE || actual->builtin == BUILTIN_NULL)
        return;
    if (actual->builtin != BUILTIN_LIST) {
        unify_loosely(inference, pattern, actual);
    } else if (pattern->builtin == BUILTIN_ARRAY || pattern->builtin == BUILTIN_VECTOR) {
        int size = free_index(inference, pattern->args[1]);
        if (size >= 0 && !inference->args[size])
            inference->args[size] = term_int(c, LEN(argument->arguments));
        FOR_EACH (item, argument->arguments)
            infer_from_argument(inference, pattern->args[0], item);
    }
}

// A type may conform to one generic interface in several ways. The first that agrees with what is known counts.
static void infer_from_conformance(Inference *inference, Term *type, Term *interface) {
    Checker *c = inference->c;
    const Facet *first = find_facet(c, type, interface->decl);
    if (!first)
        return;
    Term *fallback = first->supertype; // for the message, if none agrees
    size_t size = LEN(chain_of(inference)) * sizeof(Term *);
    Inference trial = *inference;
    trial.joins = false;
    trial.args = allocate(size);
    FOR_EACH_OF (facet, facets_of(c, type)) {
        if (facet.owner->decl != interface->decl)
            continue;
        memcpy(trial.args, inference->args, size);
        if (unify(&trial, interface, facet.supertype)) {
            memcpy(inference->args, trial.args, size);
            return;
        }
    }
    trial.args = inference->args;
    unify(&trial, interface, fallback);
}

static uint32_t unknown_count(const Inference *inference) {
    uint32_t count = 0;
    for (uint32_t i = inference->first_free; i < LEN(chain_of(inference)); i++)
        count += !inference->args[i];
    return count;
}

// `B : IBar<T>` and `T == U` can tell what no argument does, and an integer can stand for a float.
static void infer_from_constraints(Inference *inference, Decl *decl) {
    Checker *c = inference->c;
    FOR_EACH (constraint, decl->constraints) {
        Term *subject = constraint.subject_term, *bound = constraint.bound_term;
        int index = bound ? free_index(inference, subject) : -1;
        if (!bound || constraint.kind > CONSTRAINT_EQUALS)
            continue;
        Term *actual = index >= 0 ? inference->args[index] : apply(inference, subject);
        if (constraint.kind == CONSTRAINT_EQUALS) {
            int other = free_index(inference, bound);
            if (is_pack(subject) != is_pack(bound))
                continue;
            if (!actual && (other < 0 || inference->args[other]))
                inference->args[index] = apply(inference, bound);
            else if (actual && other >= 0 && !inference->args[other])
                inference->args[other] = actual;
            continue;
        }
        if (!actual || is_pack(actual) || bound->kind != TERM_DECL)
            continue;
        if (bound->is_open)
            infer_from_conformance(inference, actual, bound);
        TypeKind kind = index >= 0 && inference->joins ? scalar_kind_of(c, lane_type(actual)) : TYPE_VOID;
        if (!kind || !is_core(bound->decl) || constraint.optional || conforms(c, actual, apply(inference, bound)))
            continue;
        Term *as_int = with_lane(c, actual, scalar_type(c, TYPE_I32)),
             *as_float = with_lane(c, actual, scalar_type(c, TYPE_F32));
        if (!kind_is_float(kind))
            inference->args[index] = conforms(c, as_int, bound)     ? as_int
                                     : conforms(c, as_float, bound) ? as_float
                                                                    : actual;
    }
}

static bool converts(Checker *c, Term *from, Term *to, bool is_explicit) {
    Expr **value = NULL;
    Cost cost = 0;
    arrput(value, new_expr(EXPR_BUILD, NO_LOC, from));
    bool saved = begin_attempt(c);
    bool possible = is_explicit ? !has_failed(construct(c, NO_LOC, to, value))
                                : try_conversion(c, value[0], to, false, &cost) != NULL;
    end_attempt(c, saved);
    return possible;
}

static bool all_equal(Checker *c, Term *subject, Term *bound) {
    if (!is_pack(subject) || is_pack(bound))
        return types_agree(c, subject, bound);
    if (subject->kind != TERM_PACK)
        return types_agree(c, term_each(c, subject), bound);
    for (uint32_t i = 0; i < subject->count; i++)
        if (!all_equal(c, subject->args[i], bound))
            return false;
    return true;
}

static bool check_constraints(Inference *inference, Decl *decl) {
    Checker *c = inference->c;
    FOR_EACH (constraint, decl->constraints) {
        if (!constraint.subject_term || constraint.optional)
            continue;
        Term *subject = constraint.subject_term;
        Decl *self = info(decl)->generic.this_param;
        if (self && term_mentions(subject, term_param(c, self))) // it binds each type that conforms
            continue;
        subject = apply(inference, subject->kind == TERM_EACH ? subject->args[0] : subject);
        if (constraint.kind == CONSTRAINT_HOLDS) {
            if (subject == term_int(c, 0))
                return refuse(inference, "a 'where' condition does not hold");
            continue;
        }
        Term *bound = apply(inference, constraint.bound_term);
        uint32_t incomplete = c->incomplete;
        bool holds = constraint.kind == CONSTRAINT_CONFORMS ? conforms(c, subject, bound)
                     : constraint.kind == CONSTRAINT_EQUALS
                         ? all_equal(c, subject, bound)
                         : converts(c, subject, bound, constraint.kind == CONSTRAINT_CONVERTS);
        // A type that is still being declared gets the benefit of the doubt, but not for applying an extension.
        if (holds || (incomplete != c->incomplete && decl->kind != DECL_EXTENSION && !is_callable(decl)))
            continue;
        inference->failed = (Constraint){constraint.kind, .subject_term = subject, .bound_term = bound};
        return false;
    }
    return true;
}

const char *inference_problem(const Inference *inference) {
    static const char verbs[][24] = {"does not conform to", "is not", "does not convert to", "does not convert to"};
    const Constraint *failed = &inference->failed;
    if (!failed->subject_term)
        return inference->problem;
    return format("'%s' %s '%s'", term_name(failed->subject_term), verbs[failed->kind], term_name(failed->bound_term));
}

Term *finish_inference(Inference *inference) {
    Checker *c = inference->c;
    Decl *decl = inference->decl, **chain = chain_of(inference);
    Decl *declaring = info(decl)->derivative.derived_from ? primal_of(decl) : decl;
    Decl *outer = inference->first_free < LEN(chain) - LEN(decl->generics) ? decl->parent : NULL;
    int lone_lane = inference->lone_lane ? free_index(inference, inference->lone_lane) : -1;
    if (lone_lane >= 0 && !inference->args[lone_lane] && !info(chain[lone_lane])->value)
        inference->args[lone_lane] = term_int(c, 1);
    // What one constraint tells may be the subject of an earlier one.
    for (uint32_t unknown = unknown_count(inference), before = UINT32_MAX; unknown < before;) {
        before = unknown;
        infer_from_constraints(inference, declaring);
        if (outer)
            infer_from_constraints(inference, outer);
        unknown = unknown_count(inference);
        if (!unknown)
            break;
    }
    for (uint32_t i = inference->first_free; i < LEN(chain); i++) {
        if (!inference->args[i] && info(chain[i])->value)
            inference->args[i] = apply(inference, info(chain[i])->value);
        if (!inference->args[i] && (chain[i]->modifiers & MOD_EACH))
            inference->args[i] = term_pack(c, NULL, 0);
        if (!inference->args[i]) {
            inference->problem = format("nothing says what '%s' is", chain[i]->name);
            return NULL;
        }
    }
    return check_constraints(inference, declaring) && (!outer || check_constraints(inference, outer))
               ? term_decl(c, decl, inference->args)
               : NULL;
}
