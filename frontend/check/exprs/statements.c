// Checks statements, in place.
#include "frontend/check/check.h"

Stmt *new_stmt(StmtKind kind, Loc loc, Expr *expr) {
    Stmt *stmt = NEW(Stmt);
    *stmt = (Stmt){.kind = kind, .loc = loc, .expr = expr};
    return stmt;
}

static void check_scoped(Checker *c, Stmt *stmt) {
    uint32_t outer = begin_block(c);
    if (stmt)
        check_statement(c, stmt);
    end_block(c, outer);
}

static void check_inside(Checker *c, Stmt *construct, Stmt *body) {
    arrput(c->scope.enclosing, construct);
    check_scoped(c, body);
    (void)arrpop(c->scope.enclosing);
}

static bool uses_local_value(const Expr *expr) {
    if (!expr)
        return false;
    const Decl *variable = expr->kind == EXPR_VARIABLE ? expr->decl : NULL;
    if (variable && is_callable(variable->parent) && !(variable->modifiers & (MOD_STATIC | MOD_GROUPSHARED)))
        return true;
    FOR_EACH (argument, expr->arguments)
        if (uses_local_value(argument))
            return true;
    bool is_reference = expr->kind == EXPR_TERM || expr->kind == EXPR_BOUND;
    return !is_reference && uses_local_value(expr->base);
}

static void check_local(Checker *c, Decl *decl) {
    Decl *function = c->scope.container;
    adopt(decl, function, info(function)->unit);
    if (decl->kind == DECL_USING) {
        check_using(c, decl, function);
    } else if (decl->kind == DECL_VARIABLE) {
        check_variable(c, decl);
        check_placement(c, decl);
        if ((decl->modifiers & MOD_CONST) && uses_local_value(info(decl)->init)) // it differs from call to call
            decl->modifiers &= ~(uint32_t)MOD_STATIC;
        if (!decl->init && (decl->modifiers & MOD_CONST) && !is_error(info(decl)->type))
            check_error(c, decl->loc, "the constant '%s' needs a value", decl->name);
        declare_local(c, decl);
        constant_of_decl(c, decl); // now, so that a long chain of them is not followed all at once
    } else if (decl->kind == DECL_NAMESPACE || decl->kind == DECL_EXTENSION || decl->kind == DECL_IMPORT ||
               decl->kind == DECL_CBUFFER) {
        check_error(c, decl->loc, "this cannot be declared inside a function");
    } else {
        declare_local(c, decl);
        validate(c, decl); // now, while the locals that it may name are in scope
    }
}

// `if (let x = e) body` is `{ let tested = e; if (tested.hasValue) { let x = tested.value; body } }`.
static void expand_if_let(Checker *c, Stmt *stmt) {
    Decl *binding = stmt->decls[0];
    Expr *optional = check_value(c, binding->init);
    if (is_decl_kind(optional->type, DECL_STRUCT) && is_core(optional->type->decl) &&
        equal(optional->type->decl->name, "Conditional"))
        optional = call_expr(c, optional->loc, member_expr(c, optional->loc, optional, intern("get")), NULL);
    if (optional->type->builtin != BUILTIN_OPTIONAL && !has_failed(optional) &&
        !LEN(lookup_member(c, optional->type, intern("hasValue"))))
        optional =
            error_expr(c, optional->loc, "'if (let ...)' takes an Optional, not '%s'", term_name(optional->type));
    Decl *tested = new_variable(DECL_VARIABLE, "tested", c->scope.container, optional->type, MOD_CONST);
    info(tested)->init = optional;
    stmt->init = new_stmt(STMT_DECLS, stmt->loc, NULL);
    arrput(stmt->init->decls, tested);
    stmt->expr = member_expr(c, stmt->loc, variable_expr(c, stmt->loc, tested), intern("hasValue"));
    binding->init = member_expr(c, stmt->loc, variable_expr(c, stmt->loc, tested), intern("value"));
    Stmt *body = new_stmt(STMT_BLOCK, stmt->loc, NULL), *declaration = new_stmt(STMT_DECLS, stmt->loc, NULL);
    declaration->decls = stmt->decls;
    arrput(body->statements, declaration);
    arrput(body->statements, stmt->body);
    stmt->body = body;
}

static void check_loop(Checker *c, Stmt *loop) {
    uint32_t outer = begin_block(c);
    if (loop->init)
        check_statement(c, loop->init);
    const Annotation *bound = find_annotation(loop->annotations, "MaxIters");
    if (bound && LEN(bound->arguments))
        loop->term = require_integer(c, check_value(c, bound->arguments[0]), "the bound in [MaxIters]");
    if (loop->expr && loop->kind == STMT_LOOP)
        loop->expr = check_condition(c, loop->expr);
    if (loop->step)
        loop->step = check_value(c, loop->step);
    check_inside(c, loop, loop->body);
    if (loop->kind == STMT_DO_WHILE)
        loop->expr = check_condition(c, loop->expr);
    end_block(c, outer);
}

static void check_case(Checker *c, Stmt *label, Term *selector) {
    Cost cost = 0;
    Expr *value = check_value(c, label->expr);
    bool is_explicit = scalar_kind_of(c, value->type) && !is_decl_kind(selector, DECL_ENUM);
    Expr *converted = try_conversion(c, value, selector, is_explicit, &cost);
    label->term = require_integer(c, converted ? converted : coerce(c, value, selector), "a case");
}

static void check_switch(Checker *c, Stmt *stmt) {
    Term *selector = c->error;
    if (stmt->kind == STMT_SWITCH) {
        stmt->expr = check_value(c, stmt->expr);
        selector = stmt->expr->type;
        TypeKind kind = scalar_kind_of(c, selector);
        if ((!kind || kind_is_float(kind)) && selector->kind == TERM_DECL)
            selector = error_expr(c, stmt->expr->loc, "a switch takes an integer, a bool or an enum, not '%s'",
                                  term_name(selector))
                           ->type;
    }
    struct {
        Term *key; // NULL for the default
        bool value;
    } *seen = NULL;
    uint32_t outer = begin_block(c);
    arrput(c->scope.enclosing, stmt);
    FOR_EACH (inner, stmt->statements) {
        if (inner->kind != STMT_CASE) {
            check_statement(c, inner);
            continue;
        }
        if (stmt->kind == STMT_TARGET_SWITCH) { // each target's code has its own names
            end_block(c, c->scope.block_start);
            continue;
        }
        if (inner->expr)
            check_case(c, inner, selector);
        if (hmgeti(seen, inner->term) >= 0 && inner->term != c->error)
            check_error(c, inner->loc, "the switch already has %s",
                        inner->term ? format("a case for %s", term_name(inner->term)) : "a default");
        hmput(seen, inner->term, true);
    }
    (void)arrpop(c->scope.enclosing);
    end_block(c, outer);
    hmfree(seen);
}

static void check_jump(Checker *c, Stmt *jump) {
    const char *word = jump->kind == STMT_BREAK ? "break" : "continue";
    for (uint32_t i = LEN(c->scope.enclosing); i--;) {
        Stmt *target = c->scope.enclosing[i];
        bool is_loop = target->kind == STMT_LOOP || target->kind == STMT_DO_WHILE;
        bool is_switch = target->kind == STMT_SWITCH || target->kind == STMT_TARGET_SWITCH;
        if (target->kind == STMT_DEFER)
            return check_error(c, jump->loc, "'%s' cannot leave a 'defer'", word);
        if (jump->label ? target->label == jump->label : is_loop || (is_switch && jump->kind == STMT_BREAK)) {
            jump->target = target;
            *(jump->kind == STMT_BREAK ? &target->is_left : &target->is_continued) = true;
            return;
        }
    }
    if (jump->label)
        check_error(c, jump->loc, "no enclosing statement has the label '%s'", jump->label);
    else
        check_error(c, jump->loc, "'%s' belongs inside a loop%s", word, jump->kind == STMT_BREAK ? " or a switch" : "");
}

static void check_return(Checker *c, Stmt *stmt) {
    Decl *function = c->scope.function;
    DeclInfo *state = info(function);
    FOR_EACH (construct, c->scope.enclosing)
        if (construct->kind == STMT_DEFER)
            check_error(c, stmt->loc, "'return' cannot leave a 'defer'");
    if (stmt->expr)
        stmt->expr = check_value(c, stmt->expr);
    if (stmt->expr && info(function->parent)->structure.is_lambda && state->function.gives_value &&
        !has_failed(stmt->expr) && !types_agree(c, stmt->expr->type, state->type))
        stmt->expr = error_expr(c, stmt->loc, "the lambda returns '%s' before, and '%s' here", term_name(state->type),
                                term_name(stmt->expr->type));
    state->function.gives_value |= stmt->expr != NULL;
    if (!state->type) // a lambda's first return
        state->type = stmt->expr ? stmt->expr->type : scalar_type(c, TYPE_VOID);
    bool gives_nothing = is_void(state->type) || function->kind == DECL_CONSTRUCTOR || state->function.result_var;
    if (!stmt->expr && !gives_nothing && !is_error(state->type))
        check_error(c, stmt->loc, "'%s' must return a value of type '%s'", function->name, term_name(state->type));
    else if (stmt->expr && is_void(state->type) && !is_void(stmt->expr->type) && !has_failed(stmt->expr))
        check_error(c, stmt->expr->loc, "'%s' returns void, but this is '%s'", function->name,
                    term_name(stmt->expr->type));
    else if (stmt->expr)
        stmt->expr = coerce(c, stmt->expr, state->type);
}

Stmt *find_handler(Checker *c, Loc loc, Term *thrown) {
    for (uint32_t i = LEN(c->scope.enclosing); i--;) {
        Stmt *construct = c->scope.enclosing[i];
        if (construct->kind == STMT_DEFER)
            check_error(c, loc, "an error cannot leave a 'defer'");
        if (construct->kind == STMT_CATCH &&
            (!LEN(construct->decls) || types_agree(c, info(construct->decls[0])->type, thrown)))
            return construct;
    }
    Term *declared = c->scope.function ? info(c->scope.function)->function.thrown : NULL;
    if (!declared || !types_agree(c, declared, thrown)) {
        check_error(c, loc, "nothing catches this '%s'", term_name(thrown));
        check_note(c, NO_LOC, "catch it, or declare the function 'throws %s'", term_name(thrown));
    }
    return NULL;
}

static void check_catch(Checker *c, Stmt *stmt) {
    FOR_EACH (error, stmt->decls) {
        adopt(error, c->scope.container, info(c->scope.container)->unit);
        check_variable(c, error);
    }
    check_inside(c, stmt, stmt->body);
    uint32_t outer = begin_block(c);
    FOR_EACH (error, stmt->decls)
        declare_local(c, error);
    check_scoped(c, stmt->otherwise);
    end_block(c, outer);
}

static void check_block(Checker *c, Stmt *block) {
    uint32_t outer = begin_block(c);
    if (block->label)
        arrput(c->scope.enclosing, block);
    FOR_EACH (inner, block->statements)
        check_statement(c, inner);
    if (block->label)
        (void)arrpop(c->scope.enclosing);
    end_block(c, outer);
}

static bool constant_is_true(const Expr *condition) {
    return condition->kind == EXPR_TERM && condition->term->kind == TERM_CONSTANT && condition->term->bits;
}

static bool switch_may_run_past(const Stmt *stmt) {
    bool has_default = stmt->kind == STMT_TARGET_SWITCH, goes_on = true;
    FOR_EACH (inner, stmt->statements) {
        has_default |= inner->kind == STMT_CASE && !inner->expr;
        goes_on = inner->kind == STMT_CASE || (goes_on && may_run_past(inner));
    }
    return goes_on || (!has_default && !is_decl_kind(stmt->expr->type, DECL_ENUM));
}

bool may_run_past(const Stmt *stmt) {
    if (!stmt || stmt->is_left)
        return true;
    switch (stmt->kind) {
    case STMT_BLOCK:
        FOR_EACH (inner, stmt->statements)
            if (!may_run_past(inner))
                return false;
        return true;
    case STMT_CHAIN:
        FOR_EACH (arm, stmt->statements)
            if (may_run_past(arm->body))
                return true;
        return may_run_past(stmt->otherwise);
    case STMT_IF:
    case STMT_CATCH: return may_run_past(stmt->body) || may_run_past(stmt->otherwise);
    case STMT_LOOP: return stmt->expr && !constant_is_true(stmt->expr);
    case STMT_DO_WHILE: return !constant_is_true(stmt->expr) && (stmt->is_continued || may_run_past(stmt->body));
    case STMT_SWITCH:
    case STMT_TARGET_SWITCH: return switch_may_run_past(stmt);
    case STMT_DECLS:
    case STMT_EXPR:
    case STMT_DEFER: return true;
    default: return false;
    }
}

Stmt *check_statement(Checker *c, Stmt *stmt) {
    check_statement_attributes(c, stmt);
    switch (stmt->kind) {
    case STMT_BLOCK: check_block(c, stmt); break;
    case STMT_DECLS:
        FOR_EACH (decl, stmt->decls)
            check_local(c, decl);
        break;
    case STMT_EXPR:
        stmt->expr = check_value(c, stmt->expr);
        if (stmt->expr->kind == EXPR_INVOKE && has_annotation(stmt->expr->term->decl, "NoDiscard") &&
            !is_void(stmt->expr->type))
            check_error(c, stmt->expr->loc, "the result of '%s' must be used", stmt->expr->term->decl->name);
        if (stmt->expr->kind == EXPR_TARGET_CODE)
            stmt->expr->type = scalar_type(c, TYPE_VOID);
        break;
    case STMT_TARGET_CODE:
        stmt->expr = check_value(c, stmt->expr);
        info(c->scope.function)->function.gives_value = true;
        break;
    case STMT_IF:
        if (LEN(stmt->decls))
            expand_if_let(c, stmt);
        else
            stmt->expr = check_condition(c, stmt->expr);
        check_scoped(c, stmt->body);
        check_scoped(c, stmt->otherwise);
        break;
    case STMT_CHAIN:
        FOR_EACH (arm, stmt->statements)
            check_statement(c, arm);
        check_scoped(c, stmt->otherwise);
        break;
    case STMT_LOOP:
    case STMT_DO_WHILE: check_loop(c, stmt); break;
    case STMT_SWITCH:
    case STMT_TARGET_SWITCH: check_switch(c, stmt); break;
    case STMT_CASE: check_error(c, stmt->loc, "a 'case' or 'default' belongs directly inside a switch"); break;
    case STMT_BREAK:
    case STMT_CONTINUE: check_jump(c, stmt); break;
    case STMT_RETURN: check_return(c, stmt); break;
    case STMT_DEFER: check_inside(c, stmt, stmt->body); break;
    case STMT_THROW:
        stmt->expr = check_value(c, stmt->expr);
        stmt->target = find_handler(c, stmt->loc, stmt->expr->type);
        break;
    case STMT_CATCH: check_catch(c, stmt); break;
    }
    return stmt;
}
