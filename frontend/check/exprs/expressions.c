// Checks an expression by its kind. Checking builds new nodes and leaves the syntax as it is.
#include "frontend/check/check.h"
#include "ir/eval/eval.h"

Expr *new_expr(ExprKind kind, Loc loc, Term *type) {
    Expr *expr = NEW(Expr);
    expr->kind = kind;
    expr->loc = loc;
    expr->type = type;
    return expr;
}

Expr *wrap_expr(ExprKind kind, Expr *base, Term *type) {
    Expr *expr = new_expr(kind, base->loc, type);
    expr->base = base;
    return expr;
}

Expr *term_expr(Loc loc, Term *value, Term *type) {
    Expr *expr = new_expr(EXPR_TERM, loc, type);
    expr->term = value;
    return expr;
}

Expr *type_expr(Loc loc, Term *type) {
    Expr *expr = new_expr(is_error(type) ? EXPR_ERROR : EXPR_TYPE, loc, is_error(type) ? type : NULL);
    expr->term = type;
    return expr;
}

Expr *int_expr(Checker *c, Loc loc, int64_t number) {
    return term_expr(loc, term_int(c, number), scalar_type(c, TYPE_I32));
}

Expr *variable_expr(Checker *c, Loc loc, Decl *variable) {
    Expr *expr = new_expr(EXPR_VARIABLE, loc, type_of(c, variable, NULL));
    expr->decl = variable;
    return expr;
}

Expr *let_expr(Expr *value, Expr **bound) {
    Expr *let = wrap_expr(EXPR_LET, value, NULL);
    *bound = wrap_expr(EXPR_BOUND, let, value->type);
    return let;
}

Expr *close_lets(Expr **lets, Expr *body) {
    while (LEN(lets) && !has_failed(body) && body->type) {
        Expr *let = arrpop(lets);
        arrput(let->arguments, body);
        let->type = body->type;
        body = let;
    }
    return body;
}

Expr *failed_expr(Checker *c, Loc loc) {
    c->scope.failed = true;
    return new_expr(EXPR_ERROR, loc, c->error);
}

Expr *error_expr(Checker *c, Loc loc, const char *pattern, ...) {
    if (!c->scope.quiet) {
        Text text = NULL;
        va_list arguments;
        va_start(arguments, pattern);
        text_vprintf(&text, pattern, arguments);
        va_end(arguments);
        check_error(c, loc, "%s", text);
    }
    return failed_expr(c, loc);
}

static Term *pseudo_type(Checker *c, Builtin builtin) { return builtin_type(c, builtin, NULL, NULL, NULL); }

static Expr *check_number(Checker *c, Expr *syntax) {
    // In the core library, which has no locations, a float keeps all its digits for generic code on doubles.
    TypeKind precision = syntax->loc.line ? syntax->scalar : TYPE_F64;
    Term *value = syntax->kind != EXPR_FLOAT ? term_int(c, (int64_t)syntax->integer)
                                             : term_constant(c, precision, scalar_from_double(precision, syntax->real));
    Expr *number =
        term_expr(syntax->loc, value, scalar_type(c, syntax->kind == EXPR_BOOL ? TYPE_BOOL : syntax->scalar));
    if (syntax->kind == EXPR_FLOAT ? syntax->scalar == TYPE_F32
                                   : syntax->kind == EXPR_INT && syntax->scalar == TYPE_I32)
        number->flags = EXPR_IS_LITERAL;
    return number;
}

static Expr *check_name(Checker *c, Expr *syntax) {
    const char *name = syntax->name;
    if (name == c->this_name)
        return this_expr(c, syntax->loc);
    Term *shorthand = name_entry(c, name)->globals || name_entry(c, name)->local ? NULL : shorthand_type(c, name);
    if (shorthand)
        return type_expr(syntax->loc, shorthand);
    Member *members =
        (syntax == c->scope.type_name || name == c->scope.declared_name ? lookup_type_name : lookup_name)(c, name);
    if (LEN(members)) {
        Expr *found = members_expr(c, syntax->loc, NULL, members);
        if (found->members != members)
            arrfree(members);
        return found;
    }
    shorthand = shorthand_type(c, name);
    if (shorthand)
        return type_expr(syntax->loc, shorthand);
    if (equal(name, "This")) {
        Decl *body = enclosing_type_body(c->scope.container);
        while (body && info(body)->structure.is_lambda)
            body = enclosing_type_body(body->parent);
        if (body)
            return type_expr(syntax->loc, this_type(c, body));
    }
    Decl *function = c->scope.function;
    if (function && equal(name, "__return_val")) {
        if (!info(function)->function.result_var)
            info(function)->function.result_var = new_variable(DECL_VARIABLE, name, function, info(function)->type, 0);
        return variable_expr(c, syntax->loc, info(function)->function.result_var);
    }
    Expr *error = error_expr(c, syntax->loc, "'%s' is not declared", name);
    suggest_name(c, NULL, name);
    return error;
}

static Expr *check_member(Checker *c, Expr *syntax) {
    Expr *base = syntax->base ? check_any(c, syntax->base) : NULL;
    if (base && base->kind != EXPR_NAMESPACE)
        return member_expr(c, syntax->loc, base, syntax->name);
    Member *members = lookup_in_namespace(c, base ? base->name : intern(""), syntax->name);
    if (!LEN(members))
        return error_expr(c, syntax->loc, "'%s' is not declared in namespace '%s'", syntax->name,
                          base ? base->name + 1 : "::");
    return members_expr(c, syntax->loc, NULL, members);
}

// A size of 0 may name a type, as a pattern or a tag. The monomorphiser refuses values of it.
static bool check_shape(Checker *c, Loc loc, const Term *type) {
    for (uint32_t i = 1; i < type->count; i++) {
        bool counts_rows = i + 1 < type->count;
        uint32_t most = counts_rows ? MAX_MATRIX_ROWS : MAX_SHAPE_SIZE;
        if (type->args[i]->kind != TERM_CONSTANT || type->args[i]->bits <= most)
            continue;
        check_error(c, loc, "%s has 1 to %u %s, not %s", counts_rows ? "a matrix" : "a vector or a row", most,
                    counts_rows ? "rows" : "elements", term_name(type->args[i]));
        return false;
    }
    return true;
}

// Applies a generic type, alias or variable to its arguments, or to none if all have defaults.
static Expr *apply_generic(Checker *c, Expr *generic) {
    const char *problem = NULL;
    Decl *first = generic->members[0].decl;
    if (!(generic->flags & EXPR_HAS_GENERIC_ARGUMENTS) && LEN(first->generics) &&
        (first->generics[0]->modifiers & MOD_EACH))
        return error_expr(c, generic->loc, "'%s' is generic; give its arguments, or write '%s<>'", first->name,
                          first->name);
    FOR_EACH (member, generic->members) {
        Inference inference = begin_inference(c, member.decl, member.owner);
        Term *reference = give_generic_arguments(&inference, generic->arguments) ? finish_inference(&inference) : NULL;
        problem = inference_problem(&inference);
        if (!reference)
            continue;
        if (is_error(reference))
            return failed_expr(c, generic->loc);
        if (member.decl->kind == DECL_VARIABLE) {
            Expr *variable = new_expr(EXPR_VARIABLE, generic->loc, type_of(c, member.decl, reference));
            variable->decl = member.decl;
            variable->term = reference;
            return variable;
        }
        if (is_shaped(reference) && !check_shape(c, generic->loc, reference))
            return failed_expr(c, generic->loc);
        return type_expr(generic->loc,
                         member.decl->kind == DECL_ALIAS ? type_of(c, member.decl, reference) : reference);
    }
    return error_expr(c, generic->loc, "cannot specialise '%s': %s", generic->members[0].decl->name, problem);
}

// A matrix's layout belongs to its variable, not its type. A generic parameter for it is given the value "any".
static void drop_matrix_layout(Checker *c, Expr *generic) {
    enum { LAYOUT_ARGUMENT = 3 };
    if (info(generic->members[0].decl)->builtin != BUILTIN_MATRIX || LEN(generic->arguments) != LAYOUT_ARGUMENT + 1)
        return;
    Expr *given = arrpop(generic->arguments);
    Term *layout = require_integer(c, require_value(c, given), "a matrix's layout");
    if (layout->kind == TERM_PARAM && !info(layout->decl)->value)
        info(layout->decl)->value = term_int(c, 0);
    if (layout->kind != TERM_CONSTANT || !layout->bits)
        return;
    check_error(c, given->loc, "a matrix type cannot fix its layout");
    check_note(c, NO_LOC, "write 'row_major' or 'column_major' on the variable");
}

static Expr *check_generic(Checker *c, Expr *syntax) {
    Expr *base = check_any(c, syntax->base);
    if (has_failed(base))
        return base;
    // Inside a generic struct its bare name is a type already.
    if (base->kind == EXPR_TYPE && base->members)
        base = overloads_expr(base->loc, NULL, base->members);
    if (base->kind != EXPR_OVERLOADS || (base->flags & EXPR_HAS_GENERIC_ARGUMENTS))
        return error_expr(c, syntax->loc, "this is not generic, so it takes no arguments in '<>'");
    Expr *generic = overloads_expr(base->loc, base->base, base->members);
    generic->flags = EXPR_HAS_GENERIC_ARGUMENTS;
    FOR_EACH (argument, syntax->arguments) {
        Expr *checked = check_any(c, argument);
        if (checked->kind == EXPR_OVERLOADS)
            checked = type_expr(checked->loc, require_type(c, checked));
        if (has_failed(checked))
            return checked;
        arrput(generic->arguments, checked);
    }
    drop_matrix_layout(c, generic);
    return is_callable(base->members[0].decl) ? generic : apply_generic(c, generic);
}

Expr **splice_packs(Checker *c, Expr **arguments, Expr ***lets) {
    Expr **spliced = NULL;
    FOR_EACH (argument, arguments) {
        if (!argument->type || !is_fixed_pack(argument->type)) {
            arrput(spliced, argument);
            continue;
        }
        Expr *pack, *let = let_expr(argument, &pack);
        arrput(*lets, let);
        for (uint32_t i = 0; i < pack->type->count; i++)
            arrput(spliced, element_expr(c, pack, int_expr(c, pack->loc, i)));
    }
    return spliced;
}

Expr **check_arguments(Checker *c, Expr **syntax, Expr ***lets) {
    Expr **arguments = NULL;
    bool has_pack = false;
    FOR_EACH (argument, syntax) {
        Expr *checked = check_any(c, argument);
        if (checked->kind == EXPR_OVERLOADS && is_callable(checked->members[0].decl))
            checked = function_as_lambda(c, checked);
        checked = require_value(c, checked);
        has_pack |= checked->type->kind == TERM_PACK;
        arrput(arguments, checked);
    }
    return has_pack ? splice_packs(c, arguments, lets) : arguments;
}

static Expr *check_call(Checker *c, Expr *syntax) {
    Expr *special = check_special_form(c, syntax);
    if (special)
        return special;
    bool is_tried = syntax == c->scope.tried;
    Expr **lets = NULL, **arguments = NULL;
    bool has_many_overloads =
        syntax->base->kind == EXPR_NAME && LEN(name_entry(c, syntax->base->name)->globals) > FEW_OVERLOADS;
    if (has_many_overloads) {
        arguments = check_arguments(c, syntax->arguments, &lets);
        c->scope.call_types = types_of(arguments);
    }
    Expr *callee = check_any(c, syntax->base);
    arrfree(c->scope.call_types);
    Expr *call = call_expr(c, syntax->loc, callee,
                           has_many_overloads ? arguments : check_arguments(c, syntax->arguments, &lets));
    if (callee->kind == EXPR_OVERLOADS && syntax->base->kind == EXPR_NAME)
        arrfree(callee->members);
    if (call->kind == EXPR_INVOKE && info(call->term->decl)->function.thrown && !is_tried)
        return error_expr(c, syntax->loc, "'%s' may throw, so the call needs 'try' before it", call->term->decl->name);
    return close_lets(lets, call);
}

static Expr *check_try(Checker *c, Expr *syntax) {
    c->scope.tried = syntax->base;
    Expr *call = check_value(c, syntax->base);
    if (has_failed(call))
        return call;
    if (call->kind != EXPR_INVOKE || !info(call->term->decl)->function.thrown)
        return error_expr(c, syntax->loc, "'try' goes before a call of a function that throws");
    call->handler = find_handler(c, syntax->loc, substitute(c, info(call->term->decl)->function.thrown, call->term));
    return call;
}

static Expr *check_array_type(Checker *c, Expr *syntax, Term *element) {
    Term *size = term_int(c, UNSIZED);
    if (LEN(syntax->arguments)) {
        Decl *variable = c->scope.sizable_variable;
        Expr *given = check_value(c, syntax->arguments[0]);
        if (variable && variable->type_expr == syntax)
            size = require_size(c, given, "an array's size", &info(variable)->size_formula);
        else
            size = require_integer(c, given, "an array's size");
        if (size->kind == TERM_CONSTANT && size->bits > MAX_ARRAY_COUNT)
            return error_expr(c, syntax->arguments[0]->loc, "an array's size must be from 0 to the limit of %d, not %s",
                              MAX_ARRAY_COUNT, term_name(size));
    }
    if (is_void(element) || LEN(syntax->arguments) > 1)
        return error_expr(c, syntax->loc, "an array type has one size, and elements that are not void");
    return type_expr(syntax->loc, builtin_type(c, BUILTIN_ARRAY, element, size, NULL));
}

static Expr *check_index(Checker *c, Expr *syntax) {
    Expr *base = check_any(c, syntax->base), **lets = NULL;
    if (!base->type)
        return check_array_type(c, syntax, require_type(c, base));
    Expr **indices = check_arguments(c, syntax->arguments, &lets);
    return close_lets(lets, index_expr(c, syntax->loc, base, indices));
}

static Expr *check_tuple(Checker *c, Expr *syntax) {
    Expr *tuple = new_expr(EXPR_BUILD, syntax->loc, NULL), **lets = NULL;
    Term **types = NULL;
    tuple->arguments = check_arguments(c, syntax->arguments, &lets);
    FOR_EACH (member, tuple->arguments)
        arrput(types, member->type);
    tuple->type = tuple_type(c, types, LEN(types));
    return close_lets(lets, tuple);
}

static void mark_undifferentiated(Expr *expr) {
    while (expr->kind == EXPR_CONVERT || expr->kind == EXPR_FIELD || expr->kind == EXPR_SWIZZLE ||
           expr->kind == EXPR_ELEMENT)
        expr = expr->base;
    expr->flags |= EXPR_IS_UNDIFFERENTIATED;
}

static Expr *check_no_diff(Checker *c, Expr *syntax) {
    Expr *base = check_any(c, syntax->base);
    if (!base->type || has_failed(base))
        return base;
    Decl *function = c->scope.function;
    if (function && !is_core(function)) {
        if (base->kind == EXPR_VARIABLE && !is_shader_parameter(base->decl) && base->decl->parent == function) {
            check_error(c, syntax->loc, "'no_diff' goes before a call or a subscript");
            check_note(c, NO_LOC, "to drop a value's derivative, write 'detach(%s)'", base->decl->name);
        }
    }
    mark_undifferentiated(base);
    return wrap_expr(EXPR_NO_DIFF, base, base->type);
}

static Expr *check_each(Checker *c, Expr *syntax) {
    Expr *base = check_any(c, syntax->base);
    if (has_failed(base))
        return base;
    Term *whole = base->type ? base->type : require_type(c, base), *pack = tuple_members(whole);
    Term *value_pack = base->kind == EXPR_TERM && is_pack(base->term) ? base->term : NULL;
    if (!pack && !value_pack)
        return error_expr(c, syntax->loc, "'each' takes a pack or a tuple, not '%s'", term_name(whole));
    if (!c->scope.expansion)
        return error_expr(c, syntax->loc, "'each' belongs inside 'expand'");
    c->scope.expansion->term = value_pack ? value_pack : pack;
    if (value_pack)
        return term_expr(syntax->loc, term_each(c, value_pack), base->type);
    return base->type ? wrap_expr(EXPR_EACH, base, term_each(c, pack)) : type_expr(syntax->loc, term_each(c, pack));
}

// The node's term is a pack that it runs over.
static Expr *check_expand(Checker *c, Expr *syntax) {
    Expr *expansion = new_expr(EXPR_EXPAND, syntax->loc, NULL), *outer = c->scope.expansion;
    c->scope.expansion = expansion;
    Expr *pattern = expansion->base = check_any(c, syntax->base);
    c->scope.expansion = outer;
    if (has_failed(pattern))
        return pattern;
    if (!expansion->term)
        return error_expr(c, syntax->loc, "'expand' needs an 'each' inside it");
    Term *type = term_repeat(c, pattern->type ? pattern->type : require_type(c, pattern), expansion->term);
    expansion->type = type;
    return pattern->type ? expansion : type_expr(syntax->loc, type);
}

static Expr *check_function_type(Checker *c, Expr *syntax) {
    Term **params = NULL;
    FOR_EACH (param, syntax->arguments)
        arrput(params, check_type(c, param));
    Term *result = check_type(c, syntax->base);
    return type_expr(syntax->loc, builtin_type(c, BUILTIN_FUNCTION, result, term_pack(c, params, LEN(params)), NULL));
}

static Expr *check_gathered(Checker *c, Expr *syntax, Term *type) {
    Expr *expr = new_expr(syntax->kind, syntax->loc, type);
    expr->name = syntax->name;
    FOR_EACH (argument, syntax->arguments) {
        Expr *checked = check_value(c, argument);
        if (has_failed(checked))
            return checked;
        arrput(expr->arguments, checked);
    }
    return expr;
}

static Expr *check_cast(Checker *c, Expr *syntax) {
    Expr *base = check_any(c, syntax->base), **arguments = NULL;
    arrput(arguments, check_value(c, syntax->arguments[0]));
    if (base->kind == EXPR_OVERLOADS && is_callable(base->members[0].decl)) // `(f)(x)`
        return call_expr(c, syntax->loc, base, arguments);
    Term *type = require_type(c, base);
    bool is_zero_literal = (arguments[0]->flags & EXPR_IS_LITERAL) && arguments[0]->term == term_int(c, 0);
    if (is_zero_literal && is_decl_kind(type, DECL_STRUCT) && (!type->builtin || type->builtin == BUILTIN_ARRAY))
        return new_expr(EXPR_BUILD, syntax->loc, type);
    return arguments[0]->kind == EXPR_LIST ? coerce(c, arguments[0], type) : construct(c, syntax->loc, type, arguments);
}

Expr *check_any(Checker *c, Expr *syntax) {
    if (syntax->loc.line)
        c->last_loc = syntax->loc;
    switch (syntax->kind) {
    case EXPR_INT:
    case EXPR_FLOAT:
    case EXPR_BOOL: return check_number(c, syntax);
    case EXPR_STRING: return check_gathered(c, syntax, pseudo_type(c, BUILTIN_STRING));
    case EXPR_LIST: return check_gathered(c, syntax, pseudo_type(c, BUILTIN_LIST));
    case EXPR_TARGET_CODE: {
        Term *result = c->scope.function ? info(c->scope.function)->type : NULL;
        return check_gathered(c, syntax, result ? result : scalar_type(c, TYPE_VOID));
    }
    case EXPR_NONE: return new_expr(EXPR_BUILD, syntax->loc, pseudo_type(c, BUILTIN_NONE));
    case EXPR_NULL: return new_expr(EXPR_BUILD, syntax->loc, pseudo_type(c, BUILTIN_NULL));
    case EXPR_NAME: return check_name(c, syntax);
    case EXPR_MEMBER: return check_member(c, syntax);
    case EXPR_GENERIC: return check_generic(c, syntax);
    case EXPR_CALL: return check_call(c, syntax);
    case EXPR_INDEX: return check_index(c, syntax);
    case EXPR_UNARY:
    case EXPR_POSTFIX:
    case EXPR_BINARY:
    case EXPR_ASSIGN: return check_operator(c, syntax);
    case EXPR_CONDITIONAL: return check_conditional(c, syntax);
    case EXPR_CAST: return check_cast(c, syntax);
    case EXPR_TUPLE: return check_tuple(c, syntax);
    case EXPR_IS:
    case EXPR_AS: return check_type_test(c, syntax);
    case EXPR_NO_DIFF: return check_no_diff(c, syntax);
    case EXPR_TRY: return check_try(c, syntax);
    case EXPR_EACH: return check_each(c, syntax);
    case EXPR_EXPAND: return check_expand(c, syntax);
    case EXPR_LAMBDA: return check_lambda(c, syntax);
    case EXPR_POINTER_TYPE:
        return type_expr(syntax->loc, builtin_type(c, BUILTIN_POINTER, check_type(c, syntax->base), NULL, NULL));
    case EXPR_FUNCTION_TYPE: return check_function_type(c, syntax);
    case EXPR_DECL_TYPE: return type_expr(syntax->loc, self_term(c, syntax->decl));
    default: return syntax; // checked already
    }
}

Expr *require_value(Checker *c, Expr *checked) {
    if (checked->type)
        return checked;
    if (checked->kind == EXPR_TYPE)
        return error_expr(c, checked->loc, "expected a value, but '%s' is a type", term_name(checked->term));
    if (checked->kind == EXPR_NAMESPACE)
        return error_expr(c, checked->loc, "expected a value, but '%s' is a namespace", checked->name + 1);
    Decl *decl = checked->members[0].decl;
    return error_expr(c, checked->loc, "expected a value, but '%s' is %s", decl->name,
                      is_callable(decl) ? "a function; call it with '()'" : "generic; give its arguments in '<>'");
}

Expr *check_value(Checker *c, Expr *syntax) { return require_value(c, check_any(c, syntax)); }

Term *require_type(Checker *c, Expr *checked) {
    if (checked->kind == EXPR_OVERLOADS && !is_callable(checked->members[0].decl))
        checked = apply_generic(c, checked);
    if (checked->kind == EXPR_TYPE)
        return checked->term;
    if (has_failed(checked))
        return failed_expr(c, checked->loc)->type;
    return error_expr(c, checked->loc, "expected a type, but this is %s",
                      checked->type                     ? "a value"
                      : checked->kind == EXPR_NAMESPACE ? "a namespace"
                                                        : "a function")
        ->type;
}

Term *check_type(Checker *c, Expr *syntax) { return require_type(c, check_any(c, syntax)); }

Expr *check_condition(Checker *c, Expr *syntax) {
    Expr *value = check_value(c, syntax);
    Cost cost = 0;
    Term *truth = scalar_type(c, TYPE_BOOL);
    Expr *converted = scalar_kind_of(c, value->type) || value->type->builtin == BUILTIN_POINTER
                          ? try_conversion(c, value, truth, true, &cost)
                          : NULL;
    return converted ? converted : coerce(c, value, truth);
}
