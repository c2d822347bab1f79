// The bodies that `__target_intrinsic` and `__intrinsic_op` stand for.
#include "frontend/syntax/declarations.h"

static void add_target_case(Stmt *choice, Expr *target, Stmt *body) {
    Stmt *label = new_syntax_stmt(STMT_CASE, body->loc);
    label->expr = target;
    arrput(choice->statements, label);
    arrput(choice->statements, body);
}

// Each `__target_intrinsic(target, "text")` becomes a case of a `__target_switch`, and any body its default.
static void apply_target_intrinsics(Decl *function) {
    Stmt *choice = NULL;
    FOR_EACH (annotation, function->annotations) {
        Expr **given = annotation.arguments;
        if (!equal(annotation.name, "__target_intrinsic") || LEN(given) != 2 || given[0]->kind != EXPR_NAME ||
            given[1]->kind != EXPR_STRING)
            continue;
        Stmt *code = new_syntax_stmt(STMT_TARGET_CODE, annotation.loc);
        code->expr = new_syntax_expr(EXPR_TARGET_CODE, annotation.loc, NULL);
        code->expr->name = given[1]->name;
        choice = choice ? choice : new_syntax_stmt(STMT_TARGET_SWITCH, annotation.loc);
        add_target_case(choice, given[0], code);
    }
    if (!choice)
        return;
    if (function->body)
        add_target_case(choice, NULL, function->body);
    function->body = new_syntax_stmt(STMT_BLOCK, choice->loc);
    arrput(function->body->statements, choice);
}

static bool has_object(const Decl *parent, const Decl *function) {
    bool is_member = parent && parent->kind != DECL_MODULE && parent->kind != DECL_NAMESPACE;
    return is_member && function->kind == DECL_FUNCTION && !(function->modifiers & MOD_STATIC);
}

static const char *operation_name(const Annotation *annotation, const Decl *function) {
    if (!LEN(annotation->arguments))
        return function->name;
    const Expr *given = annotation->arguments[0];
    return given->kind == EXPR_INT ? format("%llu", (unsigned long long)given->integer) : given->name;
}

// `__intrinsic_op(add) R f(a, b);` has the body `return __intrinsic_op_add<R>(a, b);`, from the core library.
static void apply_intrinsic_op(const Decl *parent, Decl *function, const Annotation *annotation) {
    Loc loc = annotation->loc;
    const char *name = operation_name(annotation, function);
    Expr *callee =
        new_syntax_expr(EXPR_GENERIC, loc, new_name_expr(format("__intrinsic_op_%s", name ? name : ""), loc));
    const char *implied_result = function->kind == DECL_CONSTRUCTOR ? "This" : "void";
    arrput(callee->arguments,
           function->type_expr ? copy_type_expr(function->type_expr) : new_name_expr(intern(implied_result), loc));
    Stmt *result = new_syntax_stmt(STMT_RETURN, loc);
    result->expr = new_syntax_expr(EXPR_CALL, loc, callee);
    if (has_object(parent, function))
        arrput(result->expr->arguments, new_name_expr(intern("this"), loc));
    FOR_EACH (param, function->params) {
        if (!param->name)
            param->name = format("__operand%u", param_index);
        arrput(result->expr->arguments, new_name_expr(param->name, loc));
    }
    function->body = new_syntax_stmt(STMT_BLOCK, loc);
    arrput(function->body->statements, result);
}

void apply_intrinsics(const Decl *parent, Decl *function) {
    FOR_EACH (annotation, function->annotations)
        if (equal(annotation.name, "__intrinsic_op"))
            apply_intrinsic_op(parent, function, &annotation);
    apply_target_intrinsics(function);
}
