// The overloads that `fwd_diff(f)` and `bwd_diff(f)` stand for.
//
// The core library writes a function once, for any number and for each lane. A derived signature needs to know what
// is differentiable, so such a function gets variants for floats, their vectors and their matrices, which call it.
#include "frontend/check/check.h"

static Expr *name_syntax(const char *name) {
    Expr *syntax = new_expr(EXPR_NAME, NO_LOC, NULL);
    syntax->name = intern(name);
    return syntax;
}

// Returns whether there was a constraint to narrow.
static bool narrow_to_floats(Decl *function) {
    bool narrowed = false;
    FOR_EACH (constraint, function->constraints) {
        const char *bound = constraint.bound ? constraint.bound->name : NULL;
        if (bound && (strstr(bound, "ArithmeticType") || equal(bound, "__BuiltinType"))) {
            constraint.bound->name = intern("__BuiltinFloatingPointType");
            narrowed = true;
        }
    }
    return narrowed;
}

static const char dimension_names[][4] = {"__R", "__C"};

static Expr *shaped_syntax(Expr *lane, uint32_t dimensions) {
    if (!dimensions || !lane || (lane->name && equal(lane->name, "void")))
        return lane;
    Expr *shaped = new_expr(EXPR_GENERIC, NO_LOC, NULL);
    shaped->base = name_syntax(dimensions == 1 ? "vector" : "matrix");
    arrput(shaped->arguments, lane);
    for (uint32_t i = 0; i < dimensions; i++)
        arrput(shaped->arguments, name_syntax(dimension_names[i]));
    return shaped;
}

// `variant` is a fresh copy of the function's syntax.
static void make_variant(Checker *c, Decl *variant, uint32_t dimensions) {
    Expr *call = new_expr(EXPR_CALL, NO_LOC, NULL);
    call->base = name_syntax(variant->name);
    FOR_EACH (param, variant->params) {
        param->type_expr = shaped_syntax(param->type_expr, dimensions);
        arrput(call->arguments, name_syntax(param->name));
    }
    for (uint32_t i = 0; i < dimensions; i++) {
        Decl *size = new_decl(DECL_VALUE_PARAMETER, dimension_names[i], NULL, NO_LOC);
        size->type_expr = name_syntax("int");
        arrput(variant->generics, size);
    }
    variant->type_expr = shaped_syntax(variant->type_expr, dimensions);
    variant->annotations = NULL;
    variant->body = new_stmt(STMT_RETURN, NO_LOC, call);
    adopt(variant, c->core_module, NULL);
}

static Decl **variants_of(Checker *c, Decl *function) {
    if (info(function)->derivative.variants)
        return info(function)->derivative.variants;
    uint32_t position = 0;
    Decl **namesakes = function->parent == c->core_module ? core_declarations(c, function->name) : NULL;
    while (position < LEN(namesakes) && namesakes[position] != function)
        position++;
    uint32_t shapes = position == LEN(namesakes) ? 0 : has_annotation(function, "__elementwise") ? 3 : 1;
    arrput(info(function)->derivative.variants, function);
    for (uint32_t dimensions = 0; dimensions < shapes; dimensions++) {
        Decl *variant = parse_core_declarations(function->name)[position];
        if (!narrow_to_floats(variant) && !dimensions)
            continue;
        make_variant(c, variant, dimensions);
        arrsetlen(info(function)->derivative.variants, dimensions + 1);
        info(function)->derivative.variants[dimensions] = variant;
    }
    return info(function)->derivative.variants;
}

Expr *derivative_expr(Checker *c, Loc loc, Expr *function, Mode mode) {
    if (function->kind == EXPR_TYPE)
        function = overloads_expr(loc, function, lookup_member(c, function->term, intern("__init")));
    else if (function->type && !has_failed(function) && LEN(lookup_member(c, function->type, intern("operator()"))))
        function = member_expr(c, loc, function, intern("operator()"));
    if (has_failed(function))
        return function;
    if (function->kind != EXPR_OVERLOADS || !LEN(function->members) || !is_callable(function->members[0].decl))
        return error_expr(c, loc, "%s_diff takes a function", mode == MODE_FWD ? "fwd" : "bwd");
    Expr *derivative = memcpy(NEW(Expr), function, sizeof(Expr));
    derivative->members = NULL;
    FOR_EACH (member, function->members) {
        FOR_EACH_OF (variant, variants_of(c, member.decl)) {
            member.decl = derivative_signature(c, variant, mode);
            arrput(derivative->members, member);
        }
    }
    return derivative;
}
