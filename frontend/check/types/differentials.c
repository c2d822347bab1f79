// Differential types, and the signatures of fwd_diff and bwd_diff.
#include "frontend/check/check.h"

DiffKind diff_kind_of(Checker *c, Term *type) {
    type = normalise(c, type);
    Term *pack = tuple_members(type);
    if (type->builtin == BUILTIN_SCALAR)
        return kind_is_float(type->scalar) ? DIFF_VALUE : DIFF_NONE;
    if (is_shaped(type) || type->builtin == BUILTIN_ARRAY)
        return diff_kind_of(c, type->args[0]);
    if (type->builtin == BUILTIN_POINTER) { // only an extension can make it differentiable
        bool is_extended = LEN(c->extensions) && conforms_to_builtin(c, type, BUILTIN_DIFFERENTIABLE_POINTER);
        return is_extended ? DIFF_POINTER : DIFF_NONE;
    }
    if (is_error(type) || (pack && pack->kind == TERM_PACK && !pack->count))
        return DIFF_NONE;
    if (conforms_to_builtin(c, type, BUILTIN_DIFFERENTIABLE))
        return DIFF_VALUE;
    return conforms_to_builtin(c, type, BUILTIN_DIFFERENTIABLE_POINTER) ? DIFF_POINTER : DIFF_NONE;
}

static Term *map_pack(Checker *c, Term *pack, Term *(*map)(Checker *c, Term *type)) {
    return term_repeat(c, map(c, term_each(c, pack)), pack);
}

Term *differential_of(Checker *c, Term *type) {
    if (type->kind == TERM_PACK) {
        Term **members = NEW_ARRAY(Term *, type->count);
        for (uint32_t i = 0; i < type->count; i++)
            members[i] = differential_of(c, type->args[i]);
        return term_pack(c, members, type->count);
    }
    if (is_pack(type))
        return map_pack(c, type, differential_of);
    if (lane_type(type)->builtin == BUILTIN_SCALAR)
        return type;
    bool is_pointer = diff_kind_of(c, type) == DIFF_POINTER;
    Decl *interface = builtin_decl(c, is_pointer ? BUILTIN_DIFFERENTIABLE_POINTER : BUILTIN_DIFFERENTIABLE);
    return normalise(c,
                     resolve_associated(c, term_decl(c, find_direct_member(interface, intern("Differential")), &type)));
}

Term *pair_of(Checker *c, Term *type) {
    if (is_pack(type))
        return map_pack(c, type, pair_of);
    return builtin_type(c, diff_kind_of(c, type) == DIFF_POINTER ? BUILTIN_POINTER_PAIR : BUILTIN_PAIR, type, NULL,
                        NULL);
}

static bool is_differentiable_field(Checker *c, Decl *field, Term *structure, DiffKind kind) {
    Term *type = type_of(c, field, structure);
    return !(field->modifiers & MOD_NO_DIFF) && diff_kind_of(c, type) == kind;
}

bool lacks_differential(Checker *c, Term *structure, const Decl *found) {
    if (found->kind == DECL_ASSOCIATED_TYPE)
        return info(found->parent)->builtin == BUILTIN_DIFFERENTIABLE;
    return found->parent->kind == DECL_STRUCT && found->parent != structure->decl &&
           equal(found->name, "Differential") && conforms_to_builtin(c, structure, BUILTIN_DIFFERENTIABLE);
}

Decl *synthesise_differential(Checker *c, Decl *structure) {
    Decl *differential = new_decl(DECL_ALIAS, "Differential", structure, structure->loc), **fields = NULL;
    Term *self = self_term(c, structure);
    info(differential)->type = self;
    info(differential)->progress[STEP_HEADER] = FINISHED;
    arrput(structure->members, differential);
    bool is_own = true;
    FOR_EACH_OF (field, fields_of(c, structure)) {
        bool is_kept = is_differentiable_field(c, field, NULL, DIFF_VALUE);
        is_own &= is_kept && differential_of(c, info(field)->type) == info(field)->type;
        if (is_kept)
            arrput(fields, field);
    }
    if (is_own)
        return differential;
    differential = arrlast(structure->members) = new_decl(DECL_STRUCT, "Differential", structure, structure->loc);
    FOR_EACH (field, fields)
        arrput(differential->members,
               new_variable(DECL_VARIABLE, field->name, differential, differential_of(c, info(field)->type), 0));
    arrput(info(differential)->bases, builtin_type(c, BUILTIN_DIFFERENTIABLE, NULL, NULL, NULL));
    Decl *own = new_decl(DECL_ALIAS, "Differential", differential, structure->loc);
    info(own)->type = self_term(c, differential);
    info(own)->progress[STEP_HEADER] = FINISHED;
    arrput(differential->members, own);
    return differential;
}

static const char *derivative_field_name(const Decl *field) {
    const Annotation *member = find_annotation(field->annotations, "DerivativeMember");
    return member && LEN(member->arguments) == 1 && member->arguments[0]->name ? member->arguments[0]->name
                                                                               : field->name;
}

Decl *derivative_field(Checker *c, Term *structure, Decl *field) {
    DiffKind kind = diff_kind_of(c, structure);
    Term *differential =
        kind && is_differentiable_field(c, field, structure, kind) ? differential_of(c, structure) : NULL;
    if (differential && is_decl_kind(differential, DECL_STRUCT))
        FOR_EACH_OF (candidate, fields_of(c, differential->decl))
            if (candidate->name == derivative_field_name(field))
                return candidate;
    return NULL;
}

static void check_derivative_member(Checker *c, Term *self, Decl *field, const Annotation *member) {
    Expr *name = member->arguments[0];
    Term *type = type_of(c, field, self);
    if (!diff_kind_of(c, self) || (!diff_kind_of(c, type) && !type->is_open)) {
        check_error(c, member->loc, "'%s' has no derivative for [DerivativeMember] to place", field->name);
        check_note(c, NO_LOC, "it and its struct must both be differentiable");
        return;
    }
    Term *differential = differential_of(c, self);
    if ((name->kind != EXPR_MEMBER && name->kind != EXPR_NAME) ||
        (name->kind == EXPR_MEMBER && !types_agree(c, check_type(c, name->base), differential)))
        check_error(c, member->loc, "[DerivativeMember] must name a field of '%s'", term_name(differential));
}

static void check_derivative_field(Checker *c, Term *self, Decl *field, Loc loc) {
    Decl *target = derivative_field(c, self, field);
    Term *differential = differential_of(c, self), *wanted = differential_of(c, type_of(c, field, self));
    if (!target) {
        check_error(c, loc, "'%s' has no field '%s' to hold the derivative of '%s'", term_name(differential),
                    derivative_field_name(field), field->name);
        check_note(c, NO_LOC, "name its field with [DerivativeMember(Differential.NAME)], or mark '%s' no_diff",
                   field->name);
    } else if (!types_agree(c, type_of(c, target, differential), wanted) && !wanted->is_open) {
        check_error(c, loc, "the derivative of '%s' is '%s', but the field for it is '%s'", field->name,
                    term_name(wanted), term_name(type_of(c, target, differential)));
    }
}

// A `dzero` or `dadd` of another type would be passed over for the default.
static void check_differential_methods(Checker *c, Decl *type_body, Term *differential) {
    FOR_EACH (method, type_body->members) {
        if (!is_differential_method(method) || LEN(method->generics))
            continue;
        Term *result = type_of(c, method, NULL);
        if (!types_agree(c, result, differential) && !result->is_open)
            check_error(c, method->loc, "'%s' returns '%s', but it must return the differential type '%s'",
                        qualified_name(method), term_name(result), term_name(differential));
    }
}

static bool declares_differentiable(Checker *c, Decl *type_body) {
    FOR_EACH (base, info(type_body)->bases)
        if (conforms_to_builtin(c, base, BUILTIN_DIFFERENTIABLE))
            return true;
    return false;
}

void check_differential_members(Checker *c, Decl *type_body) {
    Term *self = this_type(c, type_body);
    uint32_t errors = error_count();
    // An extension may give the struct's fields their attributes, in its own terms.
    bool is_own_affair = type_body == self->decl && !LEN(info(type_body)->structure.extensions);
    FOR_EACH_OF (field, is_own_affair ? type_body->members : NULL) {
        const Annotation *member = find_annotation(field->annotations, "DerivativeMember");
        if (member && LEN(member->arguments) == 1 && field->kind == DECL_VARIABLE && is_instance_member(field))
            check_derivative_member(c, self, field, member);
    }
    if (errors != error_count() || is_core(self->decl) || !declares_differentiable(c, type_body))
        return;
    if (conforms_to_builtin(c, self, BUILTIN_DIFFERENTIABLE_POINTER))
        return check_error(c, type_body->loc, "'%s' cannot be both IDifferentiable and IDifferentiablePtrType",
                           term_name(self));
    Term *differential = differential_of(c, self);
    if (is_error(differential))
        return;
    if (diff_kind_of(c, differential) && !types_agree(c, differential_of(c, differential), differential))
        check_error(c, type_body->loc, "the differential type '%s' must be its own differential type",
                    term_name(differential));
    FOR_EACH_OF (field, fields_of(c, self->decl)) {
        const Annotation *member = find_annotation(field->annotations, "DerivativeMember");
        if (is_differentiable_field(c, field, self, DIFF_VALUE))
            check_derivative_field(c, self, field, member ? member->loc : field->loc);
    }
    check_differential_methods(c, type_body, differential);
}

// ---- Signatures ----

bool takes_derivatives_by_type(const Decl *function) {
    const Term *model = info(function)->function.stands_for;
    if (model)
        return is_requirement(model->decl) && takes_derivatives_by_type(model->decl);
    if (is_requirement(function) && has_annotation(enclosing_type_body(function->parent), "TreatAsDifferentiable"))
        return true;
    return is_core(function) && !info(function)->is_synthesised;
}

static DiffKind diff_in_signature(Checker *c, const Decl *function, Term *type) {
    // The core library writes some functions once for integers and floats; only the floats are differentiated.
    Term *lane = lane_type(type);
    bool may_be_float = is_core(function) && lane->kind == TERM_PARAM &&
                        conforms_to_builtin(c, lane, BUILTIN_ANY_ARITHMETIC) &&
                        !conforms_to_builtin(c, lane, BUILTIN_ANY_INTEGER);
    return may_be_float ? DIFF_VALUE : diff_kind_of(c, type);
}

void find_parameter_diffs(Checker *c, Decl *function) {
    check_header(c, function);
    DeclInfo *state = info(function);
    if (state->derivative.diffs_known)
        return;
    state->derivative.diffs_known = true;
    Scope saved = enter_scope(c, function);
    FOR_EACH (param, state->function.params)
        info(param)->derivative.diff =
            param->modifiers & MOD_NO_DIFF ? DIFF_NONE : diff_in_signature(c, function, info(param)->type);
    state->derivative.diff =
        function->modifiers & MOD_NO_DIFF || !state->type ? DIFF_NONE : diff_in_signature(c, function, state->type);
    leave_scope(c, saved);
}

bool has_output_of_kind(Checker *c, Decl *function, DiffKind kind) {
    find_parameter_diffs(c, function);
    FOR_EACH (param, info(function)->function.params)
        if (is_by_reference(param) && info(param)->derivative.diff == kind)
            return true;
    return info(function)->derivative.diff == kind;
}

Role role_in_derivative(const Decl *param, Mode mode) {
    bool is_only_out = (param->modifiers & (MOD_IN | MOD_OUT)) == MOD_OUT;
    if (mode == MODE_BWD && is_only_out)
        return info(param)->derivative.diff == DIFF_VALUE ? ROLE_SEED : ROLE_ABSENT;
    return info(param)->derivative.diff ? ROLE_PAIR : ROLE_PLAIN;
}

static Decl *derived_parameter(Checker *c, Decl *derived, Decl *param, Mode mode) {
    Role role = role_in_derivative(param, mode);
    Term *type = info(param)->type;
    uint32_t modifiers = param->modifiers & ~(uint32_t)(mode == MODE_BWD ? MOD_IN | MOD_OUT | MOD_REF | MOD_CONST : 0);
    if (role == ROLE_PLAIN && !is_by_reference(param))
        return param;
    if (mode == MODE_BWD && role == ROLE_PAIR && info(param)->derivative.diff == DIFF_VALUE)
        modifiers = (modifiers & ~(uint32_t)MOD_CONSTREF) | MOD_IN | MOD_OUT;
    type = role == ROLE_PAIR ? pair_of(c, type) : role == ROLE_SEED ? differential_of(c, type) : type;
    return role == ROLE_ABSENT ? NULL : new_variable(DECL_PARAMETER, param->name, derived, type, modifiers);
}

Decl *derivative_signature(Checker *c, Decl *function, Mode mode) {
    find_parameter_diffs(c, function);
    DeclInfo *primal = info(function);
    if (primal->derivative.derivatives[mode])
        return primal->derivative.derivatives[mode];
    Decl *derived = new_decl(DECL_FUNCTION, format("%s_diff(%s)", mode == MODE_FWD ? "fwd" : "bwd", function->name),
                             function->parent, function->loc);
    derived->generics = function->generics;
    derived->constraints = function->constraints;
    DeclInfo *state = info(derived);
    *state = (DeclInfo){primal->unit,
                        {FINISHED, FINISHED, FINISHED},
                        .generic.has_chain = true,
                        .generic.chain = primal->generic.chain,
                        .derivative.derived_from = function,
                        .derivative.mode = mode,
                        .derivative.modes = 1 << MODE_FWD | 1 << MODE_BWD,
                        .is_synthesised = true};
    Scope saved = enter_scope(c, function);
    FOR_EACH (param, primal->function.params) {
        Decl *counterpart = derived_parameter(c, derived, param, mode);
        if (counterpart)
            arrput(state->function.params, counterpart);
        if (param == primal->function.this_var)
            state->function.this_var = counterpart;
    }
    state->type = mode == MODE_BWD          ? scalar_type(c, TYPE_VOID)
                  : primal->derivative.diff ? pair_of(c, primal->type)
                                            : primal->type;
    if (mode == MODE_BWD && primal->derivative.diff == DIFF_VALUE)
        arrput(state->function.params,
               new_variable(DECL_PARAMETER, "seed", derived, differential_of(c, primal->type), 0));
    leave_scope(c, saved);
    return primal->derivative.derivatives[mode] = derived;
}

Decl *primal_of(Decl *function) {
    while (info(function)->derivative.derived_from)
        function = info(function)->derivative.derived_from;
    return function;
}

bool has_derivative(const Decl *function) {
    return info(function)->derivative.modes || LEN(info(function)->derivative.rules) ||
           info(function)->derivative.is_treated_as_differentiable;
}

bool is_differentiable_in(const Decl *function, Mode mode) {
    FOR_EACH (rule, info(function)->derivative.rules)
        if (rule.kind == (RuleKind)mode || rule.kind == RULE_SUBSTITUTE)
            return true;
    return (info(function)->derivative.modes >> mode & 1) || info(function)->derivative.is_treated_as_differentiable;
}

void check_derivable(Checker *c, Loc loc, Decl *derived) {
    Decl *function = info(derived)->derivative.derived_from;
    bool is_forward = info(derived)->derivative.mode == MODE_FWD;
    if (info(function)->function.thrown)
        check_error(c, loc, "'%s' may throw, so it cannot be differentiated", qualified_name(function));
    if (is_differentiable_in(function, info(derived)->derivative.mode))
        return;
    check_error(c, loc, "'%s' is not differentiable in %s mode", qualified_name(function),
                is_forward ? "forward" : "reverse");
    check_note(c, function->loc, "mark it [Differentiable], or give it a [%sDerivative]",
               is_forward ? "Forward" : "Backward");
}

bool is_differential_method(const Decl *function) {
    return (function->modifiers & MOD_STATIC) && is_type_body(function->parent) &&
           (equal(function->name, "dzero") || equal(function->name, "dadd") || equal(function->name, "dmul"));
}
