// A lambda is a struct that holds copies of what it uses, with an `operator()`.
#include "frontend/check/check.h"

static Decl *innermost_lambda(Checker *c, const Decl *variable) {
    bool is_stack_variable = is_callable(variable->parent) || variable->parent->kind == DECL_SUBSCRIPT;
    if (!is_stack_variable || (variable->modifiers & (MOD_STATIC | MOD_GROUPSHARED)))
        return NULL;
    for (Decl *decl = c->scope.container; decl && decl != variable->parent; decl = decl->parent)
        if (info(decl)->structure.is_lambda)
            return decl;
    return NULL;
}

Expr *captured_expr(Checker *c, Loc loc, Decl *variable) {
    Decl *lambda = innermost_lambda(c, variable);
    Decl *function = c->scope.function;
    if (!lambda || constant_of_decl(c, variable)) {
        bool is_foreign = function && is_callable(variable->parent) && variable->parent != function &&
                          !(variable->modifiers & (MOD_STATIC | MOD_GROUPSHARED)) && !constant_of_decl(c, variable);
        return is_foreign ? error_expr(c, loc, "'%s' belongs to the enclosing function; pass it as an argument",
                                       variable->name)
                          : variable_expr(c, loc, variable);
    }
    Decl *field = NULL;
    FOR_EACH (known, info(lambda)->structure.fields)
        if (info(known)->variable.captured == variable)
            field = known;
    if (!field) {
        field = new_variable(DECL_VARIABLE, variable->name, lambda, type_of(c, variable, NULL), 0);
        info(field)->variable.captured = variable;
        info(field)->index = LEN(info(lambda)->structure.fields);
        arrput(info(lambda)->structure.fields, field);
        arrput(info(lambda)->structure.named_fields, field);
    }
    return field_expr(c, loc, variable_expr(c, loc, info(lambda->members[0])->function.this_var), field);
}

static Expr *make_lambda(Checker *c, Loc loc, Decl *function) {
    Decl *lambda = new_decl(DECL_STRUCT, format("lambda%u", c->lambda_count++), c->scope.container, loc);
    info(lambda)->structure.is_lambda = true;
    info(lambda)->progress[STEP_VALUE] = FINISHED;
    arrput(lambda->members, function);
    function->parent = lambda;
    // It may be differentiated wherever the function around it may.
    info(function)->derivative.modes = c->scope.function ? info(c->scope.function)->derivative.modes : 0;
    check_body(c, function);
    if (info(function)->has_errors)
        return failed_expr(c, loc);
    if (!info(function)->type)
        info(function)->type = scalar_type(c, TYPE_VOID);
    Term **params = NULL, *type = self_term(c, lambda);
    FOR_EACH (param, function->params)
        arrput(params, info(param)->type);
    arrput(info(lambda)->bases,
           builtin_type(c, BUILTIN_FUNCTION, info(function)->type, term_pack(c, params, LEN(params)), NULL));
    type->facets_known = false;
    Expr *value = new_expr(EXPR_BUILD, loc, type);
    FOR_EACH (field, info(lambda)->structure.fields)
        arrput(value->arguments, captured_expr(c, loc, info(field)->variable.captured));
    return value;
}

Expr *check_lambda(Checker *c, Expr *syntax) {
    adopt(syntax->decl, NULL, info(c->scope.container)->unit);
    return make_lambda(c, syntax->loc, syntax->decl);
}

Expr *function_as_lambda(Checker *c, Expr *overloads) {
    Member member = overloads->members[0];
    Inference inference = begin_inference(c, member.decl, member.owner);
    Term *reference = give_generic_arguments(&inference, overloads->arguments) ? finish_inference(&inference) : NULL;
    check_header(c, member.decl);
    if (!reference || LEN(overloads->members) > 1 || has_this(member.decl))
        return error_expr(
            c, overloads->loc,
            "to be passed, '%s' must be one static function with all its generic arguments; wrap it in a lambda",
            member.decl->name);
    Decl *function = new_decl(DECL_FUNCTION, "operator()", c->scope.container, overloads->loc);
    Expr *call = new_expr(EXPR_INVOKE, overloads->loc, type_of(c, member.decl, reference));
    call->term = reference;
    FOR_EACH (param, info(member.decl)->function.params) {
        arrput(function->params,
               new_variable(DECL_PARAMETER, param->name, function, type_of(c, param, reference), param->modifiers));
        arrput(call->arguments, variable_expr(c, overloads->loc, arrlast(function->params)));
    }
    function->body = new_stmt(STMT_RETURN, overloads->loc, call);
    return make_lambda(c, overloads->loc, function);
}
