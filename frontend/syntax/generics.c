// Parses generic parameters, constraints and bases.
#include "frontend/syntax/declarations.h"

static void add_constraint(Decl *owner, ConstraintKind kind, Expr *subject, Expr *bound, bool optional) {
    Loc loc = bound ? bound->loc : subject->loc;
    arrput(owner->constraints,
           ((Constraint){.kind = kind, .loc = loc, .optional = optional, .subject = subject, .bound = bound}));
}

static Decl *parse_generic_parameter(Parser *parser, Decl *owner) {
    bool is_value = accept_keyword(parser, KEYWORD_LET);
    bool is_pack = at_keyword(parser, KEYWORD_EACH) && parser->at[1].kind == TOKEN_NAME && advance(parser);
    accept_keyword(parser, KEYWORD_TYPENAME);
    const Token *next = token_after(parser->at);
    bool type_first = next->kind == TOKEN_NAME || next->kind == '.' || next->kind == TOKEN_SCOPE; // `int N`
    Expr *type = type_first ? parse_type_expr(parser) : NULL;
    Decl head = {.modifiers = is_pack ? MOD_EACH : 0};
    is_value |= type_first;
    Decl *parameter =
        begin_named_decl(parser, &head, is_value ? DECL_VALUE_PARAMETER : DECL_TYPE_PARAMETER, "a generic parameter");
    note_name(parser, parameter->name, is_value ? NAME_VALUE : NAME_TYPE);
    if (accept_token(parser, ':'))
        type = parse_type_expr(parser);
    if (is_value)
        parameter->type_expr = type;
    else if (type)
        add_constraint(owner, CONSTRAINT_CONFORMS, new_name_expr(parameter->name, parameter->loc), type, false);
    if (accept_token(parser, '='))
        parameter->init = parse_generic_argument(parser);
    return parameter;
}

void parse_generic_parameters(Parser *parser, Decl *owner) {
    if (!accept_token(parser, '<'))
        return;
    do {
        if (at_token(parser, '>'))
            break;
        add_child(owner, &owner->generics, parse_generic_parameter(parser, owner));
    } while (accept_token(parser, ','));
    expect_closing_angle(parser);
}

// The cursor is on the `(` of `To(From)`, `nonempty(T)` or `countof(T) == N`.
static void parse_applied_constraint(Parser *parser, Decl *owner, Expr *head, bool optional) {
    Expr *call = head;
    if (head->kind != EXPR_CALL) {
        call = new_syntax_expr(EXPR_CALL, parser->at->loc, head);
        call->arguments = parse_expr_list(parser);
    }
    const char *name = call->base->kind == EXPR_NAME ? call->base->name : "";
    bool is_predicate = equal(name, "nonempty") || equal(name, "countof") || strncmp(name, "__", 2) == 0;
    if (at_token(parser, TOKEN_EQUAL)) {
        Loc loc = advance(parser)->loc;
        call = new_operator_expr(EXPR_BINARY, intern("=="), loc, call, parse_expr(parser));
        is_predicate = true;
    }
    if (is_predicate || LEN(call->arguments) != 1) {
        add_constraint(owner, CONSTRAINT_HOLDS, call, NULL, optional);
        return;
    }
    ConstraintKind kind = accept_word(parser, "implicit") ? CONSTRAINT_CONVERTS_IMPLICITLY : CONSTRAINT_CONVERTS;
    add_constraint(owner, kind, call->arguments[0], call->base, optional);
}

void parse_constraint(Parser *parser, Decl *owner) {
    bool optional = token_after(parser->at)->kind == TOKEN_NAME && accept_word(parser, "optional");
    Expr *subject = parse_type_expr(parser);
    if (accept_token(parser, ':')) {
        do
            add_constraint(owner, CONSTRAINT_CONFORMS, copy_type_expr(subject), parse_type_expr(parser), optional);
        while (accept_token(parser, ','));
    } else if (accept_token(parser, TOKEN_EQUAL)) {
        add_constraint(owner, CONSTRAINT_EQUALS, subject, parse_generic_argument(parser), optional);
    } else if (at_token(parser, '(') || subject->kind == EXPR_CALL) {
        parse_applied_constraint(parser, owner, subject, optional);
    } else {
        report_expected(parser, "':' or '==' in the constraint");
    }
}

void parse_where_clauses(Parser *parser, Decl *owner) {
    while (accept_keyword(parser, KEYWORD_WHERE))
        parse_constraint(parser, owner);
}

void parse_bases(Parser *parser, Decl *decl) {
    parse_where_clauses(parser, decl);
    if (accept_token(parser, ':')) {
        do {
            Expr *base = parse_type_expr(parser);
            arrput(decl->bases, base);
        } while (accept_token(parser, ','));
    }
    parse_where_clauses(parser, decl);
}
