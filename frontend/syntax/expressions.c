// Parses expressions and types.
#include "frontend/syntax/parser.h"

static Expr *parse_unary(Parser *parser);

Expr *new_syntax_expr(ExprKind kind, Loc loc, Expr *base) {
    Expr *expr = NEW(Expr);
    expr->kind = kind;
    expr->loc = loc;
    expr->base = base;
    return expr;
}

Expr *new_name_expr(const char *name, Loc loc) { return new_operator_expr(EXPR_NAME, name, loc, NULL, NULL); }

Expr *new_operator_expr(ExprKind kind, const char *name, Loc loc, Expr *first, Expr *second) {
    Expr *expr = new_syntax_expr(kind, loc, NULL);
    expr->name = name;
    if (first)
        arrput(expr->arguments, first);
    if (second)
        arrput(expr->arguments, second);
    return expr;
}

Expr *copy_type_expr(const Expr *type) {
    if (!type)
        return NULL;
    Expr *copy = NEW(Expr);
    *copy = *type;
    copy->base = copy_type_expr(type->base);
    copy->arguments = NULL;
    FOR_EACH (argument, type->arguments) {
        Expr *copied = copy_type_expr(argument);
        arrput(copy->arguments, copied);
    }
    return copy;
}

// ---- Lists ----

static Expr **parse_bracketed(Parser *parser, Expr *(*parse_item)(Parser *)) {
    const Token *opening = advance(parser);
    bool outer = parser->in_angle_brackets;
    parser->in_angle_brackets = false;
    Expr **items = NULL;
    while (!at_token(parser, ')') && !at_token(parser, ']') && !at_token(parser, '}')) {
        Expr *item = parse_item(parser);
        arrput(items, item);
        if (!accept_token(parser, ','))
            break;
    }
    expect_closing(parser, opening);
    parser->in_angle_brackets = outer;
    return items;
}

Expr **parse_expr_list(Parser *parser) { return parse_bracketed(parser, parse_expr); }

// A modifier such as `unorm` or `row_major` is no part of a type: it goes to what is being declared.
static void skip_type_modifiers(Parser *parser) {
    while (role_of(parser->at) == ROLE_MODIFIER && !at_keyword(parser, KEYWORD_NO_DIFF) &&
           is_modifier_word(parser, parser->at))
        parser->type_modifiers |= keyword_table[advance(parser)->keyword].modifiers;
}

Expr *parse_generic_argument(Parser *parser) {
    bool outer = parser->in_angle_brackets;
    parser->in_angle_brackets = true;
    skip_type_modifiers(parser);
    Expr *argument = parse_expr(parser);
    parser->in_angle_brackets = outer;
    return argument;
}

static Expr *parse_generic_application(Parser *parser, Expr *base) {
    Expr *application = new_syntax_expr(EXPR_GENERIC, base->loc, base);
    advance(parser);
    if (parser->at->text[0] != '>') {
        do {
            Expr *argument = parse_generic_argument(parser);
            arrput(application->arguments, argument);
        } while (accept_token(parser, ','));
    }
    expect_closing_angle(parser);
    return application;
}

// ---- Names ----

static bool is_overloadable(const Token *token) {
    return (token->kind >= TOKEN_INCREMENT && token->kind <= TOKEN_COMPOUND_ASSIGN) ||
           (token->kind > ' ' && strchr("+-*/%&|^~!<>=,", token->kind));
}

const char *parse_declared_name(Parser *parser, const char *what) {
    if (!at_keyword(parser, KEYWORD_OPERATOR))
        return expect_name(parser, what);
    advance(parser);
    if (is_overloadable(parser->at))
        return format("operator%s", spelling_of(advance(parser)));
    static const char pairs[][3] = {"()", "[]", "?:"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (accept_token(parser, pairs[i][0])) {
            expect_token(parser, pairs[i][1]);
            return format("operator%s", pairs[i]);
        }
    }
    report_expected(parser, "an operator's symbol");
    return intern("operator");
}

// The cursor is on the `.` or `::`.
static Expr *parse_member(Parser *parser, Expr *base) {
    advance(parser);
    Expr *member = new_syntax_expr(EXPR_MEMBER, parser->at->loc, base);
    member->name = parse_declared_name(parser, "a member's name");
    return member;
}

static Expr *parse_name(Parser *parser, const char *what) {
    if (at_token(parser, TOKEN_SCOPE))
        return parse_member(parser, NULL);
    Loc loc = parser->at->loc;
    return new_name_expr(parse_declared_name(parser, what), loc);
}

static Expr *parse_brackets_after(Parser *parser, ExprKind kind, Expr *base) {
    Expr *expr = new_syntax_expr(kind, parser->at->loc, base);
    expr->arguments = parse_expr_list(parser);
    return expr;
}

// ---- Types ----

// The kind of expression that a word such as `each` or `no_diff` starts here, or EXPR_NAME if it is only a name.
static ExprKind prefix_word_kind(Parser *parser) {
    const Token *word = parser->at;
    ExprKind kind = word->keyword == KEYWORD_NO_DIFF  ? EXPR_NO_DIFF
                    : word->keyword == KEYWORD_TRY    ? EXPR_TRY
                    : word->keyword == KEYWORD_EACH   ? EXPR_EACH
                    : word->keyword == KEYWORD_EXPAND ? EXPR_EXPAND
                                                      : EXPR_NAME;
    if (kind == EXPR_NAME || !starts_expr(word + 1))
        return EXPR_NAME;
    return word[1].kind == TOKEN_NAME || kind_of_name(parser, word) == NAME_UNKNOWN ? kind : EXPR_NAME;
}

static Expr *parse_function_type(Parser *parser) {
    Expr *type = new_syntax_expr(EXPR_FUNCTION_TYPE, advance(parser)->loc, NULL);
    type->arguments = parse_bracketed(parser, parse_type_expr);
    if (!accept_token(parser, TOKEN_ARROW))
        report_expected(parser, "'->'");
    type->base = parse_type_expr(parser);
    return type;
}

static bool at_function_type(const Parser *parser) {
    return at_keyword(parser, KEYWORD_FUNCTYPE) && parser->at[1].kind == '(';
}

static Expr *parse_type_head(Parser *parser, Expr *(*parse_operand)(Parser *)) {
    skip_type_modifiers(parser);
    if (at_function_type(parser))
        return parse_function_type(parser);
    if (at_token(parser, '('))
        return parse_unary(parser);
    ExprKind prefix = prefix_word_kind(parser);
    if (prefix == EXPR_NAME)
        return parse_name(parser, "a type");
    Loc loc = advance(parser)->loc;
    return new_syntax_expr(prefix, loc, parse_operand(parser));
}

// Built-in operators on packs, such as `__first(T)`, give types.
static bool at_type_operator_arguments(const Parser *parser, const Expr *type) {
    return at_token(parser, '(') && type->kind == EXPR_NAME && strncmp(type->name, "__", 2) == 0;
}

static Expr *parse_type(Parser *parser, bool takes_pointers) {
    enter_nesting(parser);
    uint32_t outer = begin_chain(parser);
    Expr *type = parse_type_head(parser, takes_pointers ? parse_type_expr : parse_type_specifier);
    for (;; lengthen_chain(parser)) {
        if (at_token(parser, '<')) {
            type = parse_generic_application(parser, type);
        } else if (at_token(parser, '.') || at_token(parser, TOKEN_SCOPE)) {
            type = parse_member(parser, type);
        } else if (at_token(parser, '[')) {
            type = parse_brackets_after(parser, EXPR_INDEX, type);
        } else if (at_type_operator_arguments(parser, type)) {
            type = parse_brackets_after(parser, EXPR_CALL, type);
        } else if (at_token(parser, '*') && (takes_pointers || parser->at[1].kind == '[')) {
            type = new_syntax_expr(EXPR_POINTER_TYPE, advance(parser)->loc, type);
        } else if (at_token(parser, '&')) {
            Loc loc = advance(parser)->loc;
            type = new_operator_expr(EXPR_BINARY, intern("&"), loc, type, parse_type(parser, false));
        } else {
            break;
        }
    }
    end_chain(parser, outer);
    leave_nesting(parser);
    return type;
}

Expr *parse_type_expr(Parser *parser) { return parse_type(parser, true); }
Expr *parse_type_specifier(Parser *parser) { return parse_type(parser, false); }

// ---- Operands ----

Expr *parse_string_literal(Parser *parser) {
    Expr *literal = new_syntax_expr(EXPR_STRING, parser->at->loc, NULL);
    if (!at_token(parser, TOKEN_STRING))
        report_expected(parser, "a string");
    Text contents = NULL;
    while (at_token(parser, TOKEN_STRING)) {
        check_escapes(parser->at);
        append_string_literal(advance(parser), &contents);
    }
    literal->name = intern(contents ? contents : "");
    arrfree(contents);
    return literal;
}

// `$x` and `&x` become `$N`. `$$T` becomes `$$N`, the type of a zero that is operand N.
static void parse_assembly_operand(Parser *parser, Expr *assembly, Text *text) {
    const Token *sigil = advance(parser);
    bool is_type = sigil->kind == '$' && accept_token(parser, '$');
    text_printf(text, "%s$%u", is_type ? "$" : "", LEN(assembly->arguments));
    Expr *operand = is_type                 ? parse_type_expr(parser)
                    : at_token(parser, '(') ? parse_unary(parser)
                                            : parse_name(parser, "a name");
    if (is_type) {
        Expr *zero = new_operator_expr(EXPR_CAST, NULL, sigil->loc, new_syntax_expr(EXPR_LIST, sigil->loc, NULL), NULL);
        zero->base = operand;
        operand = zero;
    }
    uint32_t outer = begin_chain(parser);
    for (; !is_type && at_token(parser, '.'); lengthen_chain(parser))
        operand = parse_member(parser, operand);
    end_chain(parser, outer);
    if (sigil->kind == '&')
        operand = new_operator_expr(EXPR_UNARY, intern("&"), sigil->loc, operand, NULL);
    arrput(assembly->arguments, operand);
}

static Expr *parse_spirv_assembly(Parser *parser) {
    Expr *assembly = new_syntax_expr(EXPR_TARGET_CODE, advance(parser)->loc, NULL);
    const Token *opening = advance(parser);
    Text text = NULL;
    while (before_token(parser, '}')) {
        if (text && parser->at->after_space)
            text_append(&text, " ");
        if (at_token(parser, '$') || at_token(parser, '&'))
            parse_assembly_operand(parser, assembly, &text);
        else
            text_append(&text, spelling_of(advance(parser)));
    }
    expect_closing(parser, opening);
    assembly->name = intern(text ? text : "");
    return assembly;
}

static Expr *parse_lambda(Parser *parser) {
    Expr *lambda = new_syntax_expr(EXPR_LAMBDA, parser->at->loc, NULL);
    Decl *function = lambda->decl = new_syntax_decl(DECL_FUNCTION, lambda->loc, intern("operator()"));
    uint32_t scope = open_name_scope(parser);
    parse_parameters(parser, function);
    Loc arrow = advance(parser)->loc;
    if (at_token(parser, '{')) {
        function->body = parse_block(parser);
    } else {
        Stmt *result = new_syntax_stmt(STMT_RETURN, arrow);
        result->expr = parse_expr(parser);
        function->body = new_syntax_stmt(STMT_BLOCK, arrow);
        arrput(function->body->statements, result);
    }
    close_name_scope(parser, scope);
    return lambda;
}

static Expr *parse_parenthesised(Parser *parser) {
    Loc loc = parser->at->loc;
    if (!parser->has_tuples && parser->at[1].kind == ')') {
        advance(parser);
        report_expected(parser, "an expression");
    }
    Expr **items = parse_bracketed(parser, parser->has_tuples ? parse_expr : parse_comma_expr);
    Expr *expr = LEN(items) == 1 ? items[0] : new_syntax_expr(EXPR_TUPLE, loc, NULL);
    if (LEN(items) == 1)
        arrfree(items);
    else
        expr->arguments = items;
    return expr;
}

static Expr *parse_word(Parser *parser) {
    const Token *word = parser->at;
    if (word->keyword == KEYWORD_TRUE || word->keyword == KEYWORD_FALSE) {
        Expr *literal = new_syntax_expr(EXPR_BOOL, advance(parser)->loc, NULL);
        literal->integer = word->keyword == KEYWORD_TRUE;
        literal->scalar = TYPE_BOOL;
        return literal;
    }
    if (word->keyword == KEYWORD_NULLPTR ||
        (word->keyword == KEYWORD_NONE && kind_of_name(parser, word) == NAME_UNKNOWN))
        return new_syntax_expr(word->keyword == KEYWORD_NONE ? EXPR_NONE : EXPR_NULL, advance(parser)->loc, NULL);
    if (word->keyword == KEYWORD_SPIRV_ASM && word[1].kind == '{')
        return parse_spirv_assembly(parser);
    return at_function_type(parser) ? parse_function_type(parser) : parse_name(parser, "an expression");
}

static Expr *parse_primary(Parser *parser) {
    switch (parser->at->kind) {
    case TOKEN_NUMBER:
    case TOKEN_CHARACTER: {
        const Token *token = advance(parser);
        Expr *literal = new_syntax_expr(EXPR_INT, token->loc, NULL);
        (token->kind == TOKEN_NUMBER ? read_number_literal : read_character_literal)(token, literal);
        return literal;
    }
    case TOKEN_STRING: return parse_string_literal(parser);
    case '(': return at_lambda(parser) ? parse_lambda(parser) : parse_parenthesised(parser);
    case '{': return parse_brackets_after(parser, EXPR_LIST, NULL);
    default: return parse_word(parser);
    }
}

// In `sizeof(T*)` and `Array<T*, 2>`, nothing follows the stars that could be multiplied by.
static bool at_pointer_suffix(const Parser *parser) {
    const Token *at = parser->at;
    while (at->kind == '*' && at < parser->at + MAX_SYNTAX_NESTING)
        at++;
    return at > parser->at && (at->kind == ')' || at->kind == ',' || at->kind == '[' || at->text[0] == '>');
}

static Expr *parse_postfix(Parser *parser) {
    uint32_t outer = begin_chain(parser);
    Expr *expr = parse_primary(parser);
    for (;; lengthen_chain(parser)) {
        const Token *token = parser->at;
        if (token->kind == '(' || token->kind == '[')
            expr = parse_brackets_after(parser, token->kind == '(' ? EXPR_CALL : EXPR_INDEX, expr);
        else if (token->kind == '.' || token->kind == TOKEN_SCOPE)
            expr = parse_member(parser, expr);
        else if (token->kind == TOKEN_ARROW)
            expr = parse_member(parser, new_operator_expr(EXPR_UNARY, intern("*"), token->loc, expr, NULL));
        else if (token->kind == TOKEN_INCREMENT || token->kind == TOKEN_DECREMENT)
            expr = new_operator_expr(EXPR_POSTFIX, spelling_of(advance(parser)), token->loc, expr, NULL);
        else if (token->kind == '<' && at_generic_arguments(parser, expr))
            expr = parse_generic_application(parser, expr);
        else if (token->kind == '*' && at_pointer_suffix(parser))
            expr = new_syntax_expr(EXPR_POINTER_TYPE, advance(parser)->loc, expr);
        else
            break;
    }
    end_chain(parser, outer);
    return expr;
}

// The least int and int64_t have no positive literal to negate.
static bool fold_least_integer(Expr *literal) {
    if (literal->kind != EXPR_INT)
        return false;
    if (literal->scalar == TYPE_I64 && !literal->has_suffix && literal->integer == 1ULL << 31)
        literal->scalar = TYPE_I32;
    else if (literal->scalar == TYPE_U64 && !literal->has_suffix && literal->integer == 1ULL << 63)
        literal->scalar = TYPE_I64;
    else
        return false;
    literal->integer = -literal->integer;
    return true;
}

static Expr *parse_prefixed(Parser *parser) {
    const Token *token = parser->at;
    if (token->kind == TOKEN_NAME) {
        ExprKind kind = prefix_word_kind(parser);
        if (kind == EXPR_NAME)
            return parse_postfix(parser);
        advance(parser);
        return new_syntax_expr(kind, token->loc, kind == EXPR_EXPAND ? parse_expr(parser) : parse_unary(parser));
    }
    if (token->kind == '(' && at_cast(parser)) {
        advance(parser);
        Expr *cast = new_syntax_expr(EXPR_CAST, token->loc, parse_type_expr(parser));
        expect_closing(parser, token);
        Expr *operand = parse_unary(parser);
        arrput(cast->arguments, operand);
        return cast;
    }
    if (token->kind < TOKEN_INCREMENT || token->kind == '(' || !starts_expr(token))
        return parse_postfix(parser);
    advance(parser);
    Expr *operand = parse_unary(parser);
    if (token->kind == '-' && fold_least_integer(operand))
        return operand;
    return new_operator_expr(EXPR_UNARY, spelling_of(token), token->loc, operand, NULL);
}

static Expr *parse_unary(Parser *parser) {
    enter_nesting(parser);
    Expr *expr = parse_prefixed(parser);
    leave_nesting(parser);
    return expr;
}

// ---- Operators ----

enum { PRECEDENCE_COMPARISON = 7 };

// 0 if the cursor is not on a binary operator.
static int binary_precedence(const Parser *parser) {
    // clang-format off
    static const uint8_t precedences[128] = {
        [TOKEN_OR] = 1, [TOKEN_AND] = 2, ['|'] = 3, ['^'] = 4, ['&'] = 5, [TOKEN_EQUAL] = 6, [TOKEN_NOT_EQUAL] = 6,
        ['<'] = 7, ['>'] = 7, [TOKEN_LESS_EQUAL] = 7, [TOKEN_GREATER_EQUAL] = 7,
        [TOKEN_SHIFT_LEFT] = 8, [TOKEN_SHIFT_RIGHT] = 8, ['+'] = 9, ['-'] = 9, ['*'] = 10, ['/'] = 10, ['%'] = 10,
    };
    // clang-format on
    if (at_keyword(parser, KEYWORD_IS) || at_keyword(parser, KEYWORD_AS))
        return PRECEDENCE_COMPARISON;
    return parser->in_angle_brackets && parser->at->text[0] == '>' ? 0 : precedences[parser->at->kind];
}

static Expr *parse_binary(Parser *parser, int least_precedence) {
    uint32_t outer = begin_chain(parser);
    Expr *left = parse_unary(parser);
    for (int precedence; (precedence = binary_precedence(parser)) >= least_precedence; lengthen_chain(parser)) {
        const Token *op = advance(parser);
        if (op->kind == TOKEN_NAME) {
            left = new_syntax_expr(op->keyword == KEYWORD_IS ? EXPR_IS : EXPR_AS, op->loc, left);
            Expr *type = parse_type_expr(parser);
            arrput(left->arguments, type);
        } else {
            left = new_operator_expr(EXPR_BINARY, spelling_of(op), op->loc, left, parse_binary(parser, precedence + 1));
        }
    }
    end_chain(parser, outer);
    return left;
}

Expr *parse_expr(Parser *parser) {
    Expr *left = parse_binary(parser, 1);
    const Token *op = parser->at;
    bool assigns = (op->kind == '=' || op->kind == TOKEN_COMPOUND_ASSIGN) && !parser->in_angle_brackets;
    if (op->kind != '?' && !assigns)
        return left;
    advance(parser);
    enter_nesting(parser);
    Expr *expr;
    if (assigns) {
        const char *name = op->kind == '=' ? NULL : intern_span(op->text, op->length - 1);
        expr = new_operator_expr(EXPR_ASSIGN, name, op->loc, left, parse_expr(parser));
    } else {
        expr = new_operator_expr(EXPR_CONDITIONAL, NULL, op->loc, left, parse_comma_expr(parser));
        expect_token(parser, ':');
        Expr *otherwise = parse_expr(parser);
        arrput(expr->arguments, otherwise);
    }
    leave_nesting(parser);
    return expr;
}

Expr *parse_comma_expr(Parser *parser) {
    uint32_t outer = begin_chain(parser);
    Expr *left = parse_expr(parser);
    for (; at_token(parser, ','); lengthen_chain(parser)) {
        Loc loc = advance(parser)->loc;
        left = new_operator_expr(EXPR_BINARY, intern(","), loc, left, parse_expr(parser));
    }
    end_chain(parser, outer);
    return left;
}
