// Parses statements.
#include "frontend/syntax/parser.h"

static Stmt *parse_statement(Parser *parser);

Stmt *new_syntax_stmt(StmtKind kind, Loc loc) {
    Stmt *stmt = NEW(Stmt);
    stmt->kind = kind;
    stmt->loc = loc;
    return stmt;
}

static Expr *new_int_literal(uint32_t value, Loc loc) {
    Expr *literal = new_syntax_expr(EXPR_INT, loc, NULL);
    literal->integer = value;
    literal->scalar = TYPE_I32;
    return literal;
}

// Starts a statement at its keyword.
static Stmt *begin_statement(Parser *parser, StmtKind kind) { return new_syntax_stmt(kind, advance(parser)->loc); }

static void parse_braced_statements(Parser *parser, Stmt *owner) {
    const Token *opening = parser->at;
    expect_token(parser, '{');
    uint32_t scope = open_name_scope(parser);
    bool outer = parser->in_angle_brackets;
    parser->in_angle_brackets = false;
    while (before_token(parser, '}')) {
        Token *start = parser->at;
        Stmt *stmt = parse_statement(parser);
        if (!recover_from_error(parser, start))
            arrput(owner->statements, stmt);
    }
    parser->in_angle_brackets = outer;
    close_name_scope(parser, scope);
    expect_closing(parser, opening);
}

Stmt *parse_block(Parser *parser) {
    Stmt *block = new_syntax_stmt(STMT_BLOCK, parser->at->loc);
    parse_braced_statements(parser, block);
    return block;
}

// The braces of a body do not count as a level of their own.
static Stmt *parse_body(Parser *parser) {
    return at_token(parser, '{') ? parse_block(parser) : parse_statement(parser);
}

static Expr *parse_condition(Parser *parser) {
    const Token *opening = parser->at;
    expect_token(parser, '(');
    Expr *condition = parse_comma_expr(parser);
    expect_closing(parser, opening);
    return condition;
}

static Stmt *parse_simple_statement(Parser *parser, Annotation *annotations) {
    Stmt *stmt = new_syntax_stmt(STMT_EXPR, parser->at->loc);
    if (at_local_declaration(parser)) {
        stmt->kind = STMT_DECLS;
        parse_declaration(parser, NULL, annotations, &stmt->decls);
    } else {
        stmt->expr = parse_comma_expr(parser);
        expect_semicolon(parser);
    }
    return stmt;
}

static Decl *parse_local_name(Parser *parser) {
    Loc loc = parser->at->loc;
    Decl *variable = new_syntax_decl(DECL_VARIABLE, loc, expect_name(parser, "a variable's name"));
    note_name(parser, variable->name, NAME_VALUE);
    return variable;
}

static Stmt *parse_if_without_else(Parser *parser) {
    Stmt *stmt = begin_statement(parser, STMT_IF);
    uint32_t scope = open_name_scope(parser);
    if (at_token(parser, '(') && parser->at[1].keyword == KEYWORD_LET && parser->at[2].kind == TOKEN_NAME) {
        const Token *opening = parser->at;
        parser->at += 2;
        Decl *variable = parse_local_name(parser);
        variable->modifiers = MOD_CONST;
        expect_token(parser, '=');
        variable->init = parse_expr(parser);
        arrput(stmt->decls, variable);
        expect_closing(parser, opening);
    } else {
        stmt->expr = parse_condition(parser);
    }
    stmt->body = parse_body(parser);
    close_name_scope(parser, scope);
    return stmt;
}

static bool at_else_if(const Parser *parser) {
    const Token *at = parser->at;
    return at->keyword == KEYWORD_ELSE && at[1].keyword == KEYWORD_IF && at[2].kind == '(' &&
           at[3].keyword != KEYWORD_LET;
}

// A long run of `else if` becomes a list, since everything after the parser recurses on nesting.
static Stmt *parse_if(Parser *parser) {
    enum { LONG_CHAIN = 32 };
    Stmt *first = parse_if_without_else(parser), **arms = NULL;
    uint32_t depth = parser->depth;
    arrput(arms, first);
    while (!first->decls && at_else_if(parser)) {
        advance(parser);
        if (LEN(arms) < LONG_CHAIN)
            enter_nesting(parser);
        Stmt *arm = parse_if_without_else(parser);
        arrput(arms, arm);
    }
    Stmt *otherwise = accept_keyword(parser, KEYWORD_ELSE) ? parse_body(parser) : NULL;
    parser->depth = depth;
    if (LEN(arms) >= LONG_CHAIN) {
        Stmt *chain = new_syntax_stmt(STMT_CHAIN, first->loc);
        chain->statements = arms;
        chain->otherwise = otherwise;
        return chain;
    }
    FOR_EACH (arm, arms)
        arm->otherwise = arm_index + 1 < LEN(arms) ? arms[arm_index + 1] : otherwise;
    arrfree(arms);
    return first;
}

static Stmt *parse_for(Parser *parser) {
    Stmt *loop = begin_statement(parser, STMT_LOOP);
    uint32_t scope = open_name_scope(parser);
    const Token *opening = parser->at;
    expect_token(parser, '(');
    if (!accept_token(parser, ';'))
        loop->init = parse_simple_statement(parser, NULL);
    if (!at_token(parser, ';'))
        loop->expr = parse_comma_expr(parser);
    expect_token(parser, ';');
    if (!at_token(parser, ')'))
        loop->step = parse_comma_expr(parser);
    expect_closing(parser, opening);
    loop->body = parse_body(parser);
    close_name_scope(parser, scope);
    return loop;
}

// `$for (i in Range(first, end))` is a loop that is always unrolled.
static Stmt *parse_compile_time_for(Parser *parser) {
    advance(parser);
    Stmt *loop = begin_statement(parser, STMT_LOOP);
    Loc loc = loop->loc;
    uint32_t scope = open_name_scope(parser);
    expect_token(parser, '(');
    Decl *counter = parse_local_name(parser);
    if (!accept_keyword(parser, KEYWORD_IN))
        report_expected(parser, "'in'");
    Expr *range = parse_expr(parser);
    expect_token(parser, ')');
    uint32_t bounds = LEN(range->arguments);
    if (range->kind == EXPR_CALL && range->base->name == intern("Range") && (bounds == 1 || bounds == 2)) {
        counter->type_expr = new_name_expr(intern("int"), loc);
        counter->init = bounds == 2 ? range->arguments[0] : new_int_literal(0, loc);
        loop->expr = new_operator_expr(EXPR_BINARY, intern("<"), loc, new_name_expr(counter->name, loc),
                                       arrlast(range->arguments));
    } else {
        syntax_error(parser, range->loc, "expected 'Range(end)' or 'Range(first, end)'");
    }
    loop->init = new_syntax_stmt(STMT_DECLS, loc);
    arrput(loop->init->decls, counter);
    loop->step = new_operator_expr(EXPR_UNARY, intern("++"), loc, new_name_expr(counter->name, loc), NULL);
    arrput(loop->annotations,
           ((Annotation){intern("ForceUnroll"), NULL, loc, find_word(WORD_ATTRIBUTE, "ForceUnroll")}));
    loop->body = parse_body(parser);
    close_name_scope(parser, scope);
    return loop;
}

static Stmt *parse_catch(Parser *parser, Stmt *body) {
    Stmt *stmt = begin_statement(parser, STMT_CATCH);
    uint32_t scope = open_name_scope(parser);
    stmt->body = body;
    if (at_token(parser, '(')) {
        Decl handler = {0};
        parse_parameters(parser, &handler);
        if (LEN(handler.params) > 1)
            syntax_error(parser, handler.params[1]->loc, "'catch' takes one error");
        stmt->decls = handler.params;
        FOR_EACH (error, stmt->decls) {
            error->kind = DECL_VARIABLE;
            error->parent = NULL;
        }
    }
    stmt->otherwise = parse_body(parser);
    close_name_scope(parser, scope);
    return stmt;
}

static Stmt *parse_do(Parser *parser) {
    Loc loc = advance(parser)->loc;
    uint32_t outer = begin_chain(parser);
    Stmt *body = parse_body(parser), *stmt = body;
    for (; at_keyword(parser, KEYWORD_CATCH); lengthen_chain(parser))
        stmt = parse_catch(parser, stmt);
    end_chain(parser, outer);
    if (stmt != body)
        return stmt;
    stmt = new_syntax_stmt(STMT_DO_WHILE, loc);
    stmt->body = body;
    if (!accept_keyword(parser, KEYWORD_WHILE))
        report_expected(parser, "'while' or 'catch'");
    stmt->expr = parse_condition(parser);
    expect_semicolon(parser);
    return stmt;
}

static Stmt *parse_case(Parser *parser) {
    bool is_default = at_keyword(parser, KEYWORD_DEFAULT);
    Stmt *stmt = begin_statement(parser, STMT_CASE);
    if (!is_default)
        stmt->expr = parse_expr(parser);
    expect_token(parser, ':');
    return stmt;
}

// All code is for the compute stage, so `__stage_switch` is a `switch` on 0, which only `case compute` has.
static Stmt *parse_stage_switch(Parser *parser) {
    Stmt *stmt = begin_statement(parser, STMT_SWITCH);
    stmt->expr = new_int_literal(0, stmt->loc);
    parse_braced_statements(parser, stmt);
    FOR_EACH (label, stmt->statements) {
        if (label->kind == STMT_CASE && label->expr)
            label->expr = new_int_literal(label->expr->name == intern("compute") ? 0 : label_index + 1, label->loc);
    }
    return stmt;
}

static Stmt *parse_jump(Parser *parser, StmtKind kind) {
    Stmt *stmt = begin_statement(parser, kind);
    if (kind == STMT_BREAK && is_plain_name(parser->at) && parser->at[1].kind == ';')
        stmt->label = advance(parser)->text;
    if (kind == STMT_THROW || (kind == STMT_RETURN && !at_token(parser, ';') && !at_token(parser, '}')))
        stmt->expr = parse_comma_expr(parser);
    expect_semicolon(parser);
    return stmt;
}

static Stmt *parse_intrinsic_asm(Parser *parser) {
    Stmt *stmt = begin_statement(parser, STMT_TARGET_CODE);
    stmt->expr = parse_string_literal(parser);
    stmt->expr->kind = EXPR_TARGET_CODE;
    while (accept_token(parser, ',')) {
        Expr *argument = parse_expr(parser);
        arrput(stmt->expr->arguments, argument);
    }
    expect_semicolon(parser);
    return stmt;
}

static Stmt *parse_labelled(Parser *parser) {
    const char *label = parser->at->text;
    parser->at += 2;
    Stmt *stmt = parse_statement(parser);
    if (stmt->kind != STMT_BREAK)
        stmt->label = label;
    return stmt;
}

// The keyword that starts the statement at the cursor: a variable may have the name of one that is not reserved.
static Keyword statement_keyword(Parser *parser) {
    const Token *word = parser->at;
    bool is_name = word->keyword && role_of(word) != ROLE_RESERVED && kind_of_name(parser, word) != NAME_UNKNOWN;
    return is_name && token_after(word)->kind != ':' ? NOT_A_KEYWORD : (Keyword)word->keyword;
}

// Returns NULL if no keyword starts the statement.
static Stmt *parse_keyword_statement(Parser *parser) {
    Stmt *stmt = NULL;
    switch (statement_keyword(parser)) {
    case KEYWORD_IF: return parse_if(parser);
    case KEYWORD_FOR: return parse_for(parser);
    case KEYWORD_DO: return parse_do(parser);
    case KEYWORD_CASE:
    case KEYWORD_DEFAULT: return parse_case(parser);
    case KEYWORD_BREAK: return parse_jump(parser, STMT_BREAK);
    case KEYWORD_CONTINUE: return parse_jump(parser, STMT_CONTINUE);
    case KEYWORD_RETURN: return parse_jump(parser, STMT_RETURN);
    case KEYWORD_THROW: return parse_jump(parser, STMT_THROW);
    case KEYWORD_STAGE_SWITCH: return parse_stage_switch(parser);
    case KEYWORD_INTRINSIC_ASM: return parse_intrinsic_asm(parser);
    case KEYWORD_WHILE:
        stmt = begin_statement(parser, STMT_LOOP);
        stmt->expr = parse_condition(parser);
        stmt->body = parse_body(parser);
        return stmt;
    case KEYWORD_DEFER:
        stmt = begin_statement(parser, STMT_DEFER);
        stmt->body = parse_body(parser);
        return stmt;
    case KEYWORD_SWITCH:
        stmt = begin_statement(parser, STMT_SWITCH);
        stmt->expr = parse_condition(parser);
        parse_braced_statements(parser, stmt);
        return stmt;
    case KEYWORD_TARGET_SWITCH:
        stmt = begin_statement(parser, STMT_TARGET_SWITCH);
        parse_braced_statements(parser, stmt);
        return stmt;
    case KEYWORD_REQUIRE_CAPABILITY: // a target's limits are found from what the code uses
        stmt = begin_statement(parser, STMT_BLOCK);
        parse_condition(parser);
        expect_semicolon(parser);
        return stmt;
    case KEYWORD_DISCARD: // an error only if a kernel reaches it
        stmt = begin_statement(parser, STMT_EXPR);
        stmt->expr = new_syntax_expr(EXPR_CALL, stmt->loc, new_name_expr(intern("__discard"), stmt->loc));
        expect_semicolon(parser);
        return stmt;
    case KEYWORD_ELSE: syntax_error(parser, parser->at->loc, "this 'else' has no 'if'"); return NULL;
    default: return NULL;
    }
}

static Stmt *parse_unannotated(Parser *parser, Annotation *annotations) {
    Stmt *stmt = parse_keyword_statement(parser);
    if (stmt)
        return stmt;
    if (at_token(parser, '{'))
        return parse_block(parser);
    if (at_token(parser, ';'))
        return begin_statement(parser, STMT_BLOCK);
    if (at_token(parser, '$') && parser->at[1].keyword == KEYWORD_FOR)
        return parse_compile_time_for(parser);
    if (is_plain_name(parser->at) && parser->at[1].kind == ':')
        return parse_labelled(parser);
    return parse_simple_statement(parser, annotations);
}

static Stmt *parse_statement(Parser *parser) {
    enter_nesting(parser);
    Annotation *annotations = NULL;
    parse_attributes(parser, &annotations);
    Stmt *stmt = parse_unannotated(parser, annotations);
    for (uint32_t i = 0; stmt->kind != STMT_DECLS && i < LEN(annotations); i++)
        arrput(stmt->annotations, annotations[i]);
    leave_nesting(parser);
    return stmt;
}
