// What the users of a declaration need to know of it: bases, types and signatures.
#include "frontend/check/check.h"

Term *self_term(Checker *c, Decl *decl) {
    if (!info(decl)->self) {
        Term **args = NULL;
        FOR_EACH_OF (param, generic_chain(c, decl))
            arrput(args, term_param(c, param));
        info(decl)->self = term_decl(c, decl, args);
        arrfree(args);
    }
    return info(decl)->self;
}

Term *this_type(Checker *c, Decl *type_body) {
    if (type_body->kind == DECL_EXTENSION)
        return type_of(c, type_body, NULL);
    Term *self = self_term(c, type_body);
    return type_body->kind == DECL_INTERFACE ? term_param(c, info(type_body)->generic.this_param) : self;
}

Term *type_of(Checker *c, Decl *decl, Term *reference) {
    check_header(c, decl);
    if (info(decl)->type)
        return substitute(c, info(decl)->type, reference);
    check_error(c, decl->loc, "the definition of '%s' depends on itself", qualified_name(decl));
    return info(decl)->type = c->error;
}

static bool inherits_from(Decl *decl, const Decl *ancestor, uint32_t stamp) {
    if (info(decl)->stamp == stamp)
        return false;
    info(decl)->stamp = stamp;
    FOR_EACH (base, info(decl)->bases)
        if (base->kind == TERM_DECL && inherits_from(base->decl, ancestor, stamp))
            return true;
    return decl == ancestor;
}

static bool is_sealed(const Term *base, const Decl *heir) {
    if (base->kind != TERM_DECL || heir->kind == DECL_ASSOCIATED_TYPE || info(base->decl)->unit == info(heir)->unit)
        return false;
    return is_core(base->decl) ? strncmp(base->decl->name, "__Builtin", strlen("__Builtin")) == 0
                               : has_annotation(base->decl, "sealed");
}

static void check_bases(Checker *c, Decl *decl) {
    FOR_EACH (syntax, decl->bases) {
        Term *base = check_type(c, syntax);
        bool is_struct_base =
            decl->kind == DECL_STRUCT && is_decl_kind(base, DECL_STRUCT) && !base->builtin && !syntax_index;
        if (base->kind == TERM_DECL && !is_core(base->decl) && decl->kind != DECL_ASSOCIATED_TYPE)
            check_header(c, base->decl);
        if (decl->kind == DECL_ENUM && base->builtin == BUILTIN_SCALAR && !kind_is_float(base->scalar) &&
            !is_void(base) && !syntax_index)
            info(decl)->type = base;
        else if (!is_interface(base) && !is_struct_base && !is_error(base))
            check_error(c, syntax->loc, "'%s' cannot be a base of '%s'", term_name(base), qualified_name(decl));
        else if (is_sealed(base, decl))
            check_error(c, syntax->loc, "'%s' is sealed: only its own module can build on it", term_name(base));
        else if (base->kind == TERM_DECL && inherits_from(base->decl, decl, context_next_stamp()))
            check_error(c, syntax->loc, "'%s' inherits from itself", qualified_name(decl));
        else
            arrput(info(decl)->bases, base);
    }
}

static void check_extension_target(Checker *c, Decl *extension) {
    Term *target = check_type(c, extension->type_expr);
    if (is_interface(target))
        target = add_conforming_parameter(c, extension, target);
    info(extension)->type = target;
    FOR_EACH (member, extension->members) { // `extern` names a field again, to give it attributes
        bool restates = member->kind == DECL_VARIABLE && (member->modifiers & MOD_EXTERN) && target->kind == TERM_DECL;
        Decl *field = restates ? find_direct_member(target->decl, member->name) : NULL;
        FOR_EACH_OF (annotation, field ? member->annotations : NULL)
            arrput(field->annotations, annotation);
    }
    if (!is_core(extension) && !is_error(target))
        arrput(*(target->kind == TERM_DECL ? &info(target->decl)->structure.extensions : &c->blanket_extensions),
               extension);
}

static bool is_sizable(const Decl *decl) {
    return decl->kind == DECL_VARIABLE && !decl->init &&
           ((decl->modifiers & (MOD_GROUPSHARED | MOD_STATIC)) || is_callable(decl->parent));
}

// `no_diff` on the type, and a modifier of an alias that it names, becomes the declaration's.
static Term *check_declared_type(Checker *c, Decl *decl) {
    for (c->scope.type_name = decl->type_expr; c->scope.type_name->base && c->scope.type_name->kind != EXPR_MEMBER;)
        c->scope.type_name = c->scope.type_name->base;
    c->scope.declared_name = decl->name;
    c->scope.sizable_variable = is_sizable(decl) ? decl : NULL;
    c->scope.alias_modifiers = 0;
    Expr *type = check_any(c, decl->type_expr);
    c->scope.declared_name = NULL;
    uint32_t overridden = decl->modifiers & MOD_MATRIX_ORDER ? MOD_MATRIX_ORDER : 0;
    decl->modifiers |= c->scope.alias_modifiers & ~overridden;
    if (info(decl)->size_formula && !(decl->modifiers & MOD_GROUPSHARED)) // only a global can have such a size
        decl->modifiers |= MOD_STATIC;
    if (decl->type_expr->kind == EXPR_NO_DIFF || (type->flags & EXPR_IS_UNDIFFERENTIATED))
        decl->modifiers |= MOD_NO_DIFF;
    return require_type(c, type);
}

static Term *size_from_initialiser(Checker *c, Term *type, Expr *init) {
    if (type->builtin != BUILTIN_ARRAY || type->args[1] != term_int(c, UNSIZED))
        return type;
    if (init->kind != EXPR_LIST)
        return init->type->builtin == BUILTIN_ARRAY
                   ? builtin_type(c, BUILTIN_ARRAY, type->args[0], init->type->args[1], NULL)
                   : type;
    Cost cost = 0;
    Expr *elements = try_conversion(c, init, type, false, &cost); // several items may make one element
    while (elements && elements->kind == EXPR_LET)
        elements = elements->arguments[0];
    Expr **counted = (elements && elements->kind == EXPR_BUILD ? elements : init)->arguments;
    Term *size = LEN(counted) == 1 && is_pack(counted[0]->type) ? term_query(c, QUERY_COUNT, counted[0]->type, NULL)
                                                                : term_int(c, LEN(counted));
    return builtin_type(c, BUILTIN_ARRAY, type->args[0], size, NULL);
}

// The type of a variable or a parameter, which may come from its initialiser.
static void check_variable_type(Checker *c, Decl *variable) {
    DeclInfo *state = info(variable);
    Term *type = variable->type_expr ? check_declared_type(c, variable) : NULL;
    if (variable->init && (!type || is_unsized_syntax(variable->type_expr))) {
        Expr *init = check_value(c, variable->init);
        type = type ? size_from_initialiser(c, type, init) : init->type;
        if (type->builtin == BUILTIN_LIST)
            type =
                error_expr(c, variable->loc, "the type of '%s' cannot be inferred from a list", variable->name)->type;
        state->init = coerce(c, init, type);
        state->progress[STEP_BODY] = FINISHED;
    }
    if (!type)
        type = error_expr(c, variable->loc, "'%s' needs a type or an initial value", variable->name)->type;
    if (is_void(type) && variable->kind != DECL_PARAMETER && variable->type_expr)
        type = error_expr(c, variable->loc, "variable '%s' cannot have type void", variable->name)->type;
    if (variable->kind == DECL_VALUE_PARAMETER && !is_error(type) && type->kind == TERM_DECL &&
        (scalar_kind_of(c, type) == TYPE_VOID || kind_is_float(scalar_kind_of(c, type))))
        type = error_expr(c, variable->loc, "a generic value parameter must be an integer, a bool or an enum, not '%s'",
                          term_name(type))
                   ->type;
    state->type = type;
}

static void check_initialiser(Checker *c, Decl *variable) {
    if (variable->init && !info(variable)->init)
        info(variable)->init = coerce(c, check_value(c, variable->init), info(variable)->type);
}

void check_variable(Checker *c, Decl *variable) {
    info(variable)->progress[STEP_HEADER] = IN_PROGRESS;
    check_variable_type(c, variable);
    check_initialiser(c, variable);
    info(variable)->progress[STEP_HEADER] = info(variable)->progress[STEP_BODY] = FINISHED;
}

static uint32_t this_modifiers(const Decl *function) {
    bool is_setter = function->kind == DECL_ACCESSOR && equal(function->name, "set");
    const Decl *owner = enclosing_type_body(function->parent);
    uint32_t modifiers = has_annotation(function, "NoDiffThis") ? MOD_NO_DIFF : 0;
    if (has_annotation(function, "__ref") || (function->kind == DECL_ACCESSOR && equal(function->name, "ref")))
        return modifiers | MOD_REF;
    // Writing through a resource does not change the handle.
    if (has_annotation(function, "mutating") ||
        (is_setter && !has_annotation(function, "nonmutating") && !has_annotation(owner, "__buffer") &&
         !has_annotation(owner, "__handle")))
        return modifiers | MOD_IN | MOD_OUT;
    return modifiers | MOD_CONST;
}

static uint8_t declared_modes(const Decl *decl) {
    enum { FWD = 1 << MODE_FWD, BOTH = FWD | 1 << MODE_BWD };
    if (has_annotation(decl, "Differentiable") || has_annotation(decl, "BackwardDifferentiable"))
        return BOTH;
    return has_annotation(decl, "ForwardDifferentiable") ? FWD : 0;
}

void find_modes(Decl *function) {
    DeclInfo *state = info(function);
    state->derivative.modes |= declared_modes(function);
    if (function->kind == DECL_ACCESSOR)
        state->derivative.modes |= declared_modes(function->parent);
    Decl *owner = enclosing_type_body(function->parent);
    bool by_interface = owner && owner->kind == DECL_INTERFACE && has_annotation(owner, "TreatAsDifferentiable");
    state->derivative.is_treated_as_differentiable |= has_annotation(function, "TreatAsDifferentiable");
    if (by_interface || is_differential_method(function))
        state->derivative.modes = 1 << MODE_FWD | 1 << MODE_BWD;
    attach_own_rules(function);
    if (is_core(function) && !LEN(state->derivative.rules) && !state->is_synthesised &&
        !has_annotation(function, "__no_derivative") &&
        (!is_requirement(function) || function->body || has_annotation(function, "__op") ||
         has_annotation(function, "__builtin")))
        state->derivative.modes = 1 << MODE_FWD | 1 << MODE_BWD;
}

// `set(value)` looks like a parameter with a type and no name.
static const char *untyped_parameter_name(const Decl *param) {
    if (!param->type_expr)
        return info(param)->type ? NULL : param->name;
    return !param->name && param->type_expr->kind == EXPR_NAME ? param->type_expr->name : NULL;
}

static bool is_reference_syntax(const Expr *type) {
    return type && type->kind == EXPR_GENERIC && type->base->kind == EXPR_NAME && equal(type->base->name, "Ref");
}

// An atomic cannot be copied, so what holds one is read where it lies.
static void pass_atomics_in_place(Checker *c, Decl *function) {
    FOR_EACH (param, info(function)->function.params) {
        Term *type = info(param)->type;
        bool is_marked = (param->modifiers & MOD_CONSTREF) ||
                         (param == info(function)->function.this_var && has_annotation(function, "constref"));
        if (!is_by_reference(param) && (is_marked ? holds_atomic(c, type) : is_transparent(type)))
            param->modifiers |= MOD_REF | MOD_CONSTREF;
        if (param->modifiers & MOD_GROUPSHARED)
            param->modifiers |= MOD_REF;
    }
}

static void check_signature(Checker *c, Decl *function) {
    DeclInfo *state = info(function);
    Decl *owner = enclosing_type_body(function->parent),
         *storage = function->kind == DECL_ACCESSOR ? function->parent : NULL;
    if (function->kind == DECL_CONSTRUCTOR && !owner) {
        state->type = error_expr(c, function->loc, "'__init' belongs in a struct, an interface or an extension")->type;
        return;
    }
    if (function->kind == DECL_CONSTRUCTOR) {
        state->type = this_type(c, owner);
        state->function.this_var = new_variable(DECL_VARIABLE, "this", function, state->type, 0);
    } else if (is_instance_member(function)) {
        state->function.this_var =
            new_variable(DECL_PARAMETER, "this", function, this_type(c, owner), this_modifiers(function));
        arrput(state->function.params, state->function.this_var);
    }
    if (storage) {
        Term *stored = type_of(c, storage, NULL);
        bool is_setter = equal(function->name, "set");
        uint32_t no_diff = storage->modifiers & MOD_NO_DIFF;
        FOR_EACH (param, storage->params)
            arrput(state->function.params, param);
        if (is_setter && !LEN(function->params))
            arrput(function->params, new_variable(DECL_PARAMETER, "newValue", function, stored, no_diff));
        const char *untyped = is_setter ? untyped_parameter_name(function->params[0]) : NULL;
        if (untyped)
            function->params[0] = new_variable(DECL_PARAMETER, untyped, function, stored, no_diff);
        function->modifiers |= no_diff;
        state->type = is_setter ? scalar_type(c, TYPE_VOID) : stored;
    }
    FOR_EACH (param, function->params) {
        if (is_void(type_of(c, param, NULL)) && !param->name)
            continue; // f(void)
        arrput(state->function.params, param);
    }
    if (function->kind == DECL_FUNCTION && !info(function->parent)->structure.is_lambda)
        state->type = function->type_expr ? check_declared_type(c, function) : scalar_type(c, TYPE_VOID);
    if (function->throws)
        state->function.thrown = check_type(c, function->throws);
    state->function.returns_place = is_core(function) ? has_annotation(function, "__returnsRef")
                                                      : is_reference_syntax(function->type_expr) &&
                                                            !name_entry(c, function->type_expr->base->name)->globals;
    if (!is_core(function))
        pass_atomics_in_place(c, function);
    find_modes(function);
}

static void check_storage_header(Checker *c, Decl *storage) {
    if (is_instance_member(storage)) {
        Term *self = this_type(c, storage->parent);
        info(storage)->function.this_var = new_variable(DECL_PARAMETER, "this", storage, self, MOD_CONST);
        arrput(info(storage)->function.params, info(storage)->function.this_var);
    }
    FOR_EACH (param, storage->params) {
        check_header(c, param);
        arrput(info(storage)->function.params, param);
    }
    info(storage)->type = storage->type_expr ? check_declared_type(c, storage)
                                             : error_expr(c, storage->loc, "'%s' needs a type", storage->name)->type;
}

void check_header(Checker *c, Decl *decl) {
    if (!begin_step(decl, STEP_HEADER))
        return;
    bool is_leaf =
        decl->kind == DECL_PARAMETER || decl->kind == DECL_VALUE_PARAMETER || decl->kind == DECL_TYPE_PARAMETER;
    if (!is_leaf)
        check_generics(c, decl);
    Scope saved = enter_scope(c, decl->kind == DECL_VARIABLE || is_leaf ? decl->parent : decl);
    c->scope.initialised_field = decl->kind == DECL_VARIABLE && is_instance_member(decl) ? decl : NULL;
    switch (decl->kind) {
    case DECL_ENUM: info(decl)->type = scalar_type(c, TYPE_I32); break;
    case DECL_ENUM_CASE: info(decl)->type = self_term(c, decl->parent); break;
    case DECL_EXTENSION: check_extension_target(c, decl); break;
    case DECL_ALIAS: info(decl)->type = check_declared_type(c, decl); break;
    case DECL_VARIABLE:
    case DECL_PARAMETER:
    case DECL_VALUE_PARAMETER: check_variable_type(c, decl); break;
    case DECL_FUNCTION:
    case DECL_CONSTRUCTOR:
    case DECL_ACCESSOR: check_signature(c, decl); break;
    case DECL_PROPERTY:
    case DECL_SUBSCRIPT: check_storage_header(c, decl); break;
    default: break;
    }
    check_bases(c, decl);
    info(decl)->progress[STEP_HEADER] = FINISHED;
    check_member_constraints(c, decl);
    leave_scope(c, saved);
}

void check_body(Checker *c, Decl *decl) {
    check_header(c, decl);
    if (!begin_step(decl, STEP_BODY))
        return;
    Scope saved = enter_scope(c, is_callable(decl) ? decl : decl->parent);
    if (is_callable(decl)) {
        c->scope.function = decl;
        info(decl)->function.body = decl->body ? check_statement(c, decl->body) : NULL;
        info(decl)->has_errors = c->scope.failed;
    } else {
        c->scope.initialised_field = is_instance_member(decl) ? decl : NULL;
        check_initialiser(c, decl);
    }
    leave_scope(c, saved);
    info(decl)->progress[STEP_BODY] = FINISHED;
}
