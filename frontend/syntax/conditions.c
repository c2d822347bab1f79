// `#if` and its family.
#include "frontend/syntax/parser.h"
#include "frontend/syntax/preprocessor.h"

static int64_t evaluate_condition(const Expr *expr);

static int64_t evaluate_binary(const Expr *expr) {
    const char *op = expr->name;
    int64_t a = evaluate_condition(expr->arguments[0]);
    if (equal(op, "&&") || equal(op, "||"))
        return (a != 0) == (op[0] == '|') ? a != 0 : evaluate_condition(expr->arguments[1]) != 0;
    int64_t b = evaluate_condition(expr->arguments[1]);
    if ((op[0] == '/' || op[0] == '%') && b == 0) {
        report_error(expr->loc, "division by zero in a preprocessor condition");
        return 0;
    }
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (op[0]) {
    // clang-format off
    case '+': return (int64_t)(x + y);
    case '-': return (int64_t)(x - y);
    case '*': return (int64_t)(x * y);
    case '/': return b == -1 ? (int64_t)-x : a / b;
    case '%': return b == -1 ? 0 : a % b;
    case '&': return a & b;
    case '|': return a | b;
    case '^': return a ^ b;
    case '=': return a == b;
    case '!': return a != b;
    case '<': return op[1] == '<' ? (int64_t)(x << (y & 63)) : op[1] ? a <= b : a < b;
    case '>': return op[1] == '>' ? a >> (y & 63) : op[1] ? a >= b : a > b;
    default: return b;
        // clang-format on
    }
}

static int64_t evaluate_condition(const Expr *expr) {
    if (expr->kind == EXPR_INT || expr->kind == EXPR_BOOL)
        return (int64_t)expr->integer;
    if (expr->kind == EXPR_BINARY)
        return evaluate_binary(expr);
    if (expr->kind == EXPR_CONDITIONAL)
        return evaluate_condition(expr->arguments[evaluate_condition(expr->arguments[0]) ? 1 : 2]);
    if (expr->kind == EXPR_UNARY && !expr->name[1] && strchr("+-!~", expr->name[0])) {
        uint64_t x = (uint64_t)evaluate_condition(expr->arguments[0]);
        return (int64_t)(expr->name[0] == '-' ? -x : expr->name[0] == '!' ? !x : expr->name[0] == '~' ? ~x : x);
    }
    report_error(expr->loc, "a preprocessor condition must be an integer expression");
    return 0;
}

static Token truth_token(bool truth, Loc loc) {
    return (Token){.kind = TOKEN_NUMBER, .text = truth ? "1" : "0", .length = 1, .loc = loc};
}

static bool is_defined(Preprocessor *preprocessor, const Token *operand, const char *after) {
    const char *name = macro_operand(operand, after);
    return name && find_macro(preprocessor, name);
}

static Token *resolve_defined(Preprocessor *preprocessor, const Token *tokens) {
    uint32_t errors = error_count();
    Token *resolved = NULL;
    for (const Token *at = tokens; at->kind != TOKEN_END && error_count() == errors; at++) {
        bool parenthesised = at[1].kind == '(' && at[2].kind == TOKEN_NAME && at[3].kind == ')';
        if (parenthesised && is_word(at, "__has_feature")) { // sd has none of those that can be asked about
            arrput(resolved, truth_token(false, at->loc));
            at += 3;
            continue;
        }
        if (!is_word(at, "defined")) {
            arrput(resolved, *at);
            continue;
        }
        arrput(resolved, truth_token(is_defined(preprocessor, at + 1 + parenthesised, "defined"), at->loc));
        at += parenthesised ? 3 : 1;
    }
    return resolved;
}

static bool condition_holds(Preprocessor *preprocessor, const Directive *directive) {
    const char *name = directive->name.text;
    if (strstr(name, "def"))
        return is_defined(preprocessor, directive->words, name) != (strstr(name, "ndef") != NULL);
    uint32_t errors = error_count();
    preprocessor->in_condition = true;
    Token *expanded = expand_tokens(preprocessor, directive->words, directive->count);
    preprocessor->in_condition = false;
    arrput(expanded, directive->words[directive->count]);
    Token *tokens = resolve_defined(preprocessor, expanded);
    if (error_count() > errors)
        return false;
    for (uint32_t i = 0; i < LEN(tokens); i++)
        if (tokens[i].kind == TOKEN_NAME)
            tokens[i] = truth_token(tokens[i].keyword == KEYWORD_TRUE, tokens[i].loc);
    arrput(tokens, directive->words[directive->count]);
    Expr *condition = parse_whole_expr(tokens, "the end of the line");
    arrfree(expanded);
    arrfree(tokens);
    return error_count() == errors && evaluate_condition(condition) != 0;
}

bool obey_conditional(Preprocessor *preprocessor, const Directive *directive) {
    const char *name = directive->name.text;
    if (equal(name, "if") || equal(name, "ifdef") || equal(name, "ifndef")) {
        bool skipping = is_skipping(preprocessor), holds = !skipping && condition_holds(preprocessor, directive);
        arrput(preprocessor->conditions, ((Condition){directive->name.loc, holds, holds || skipping, false}));
        return true;
    }
    bool is_else = equal(name, "else"), is_end = equal(name, "endif");
    if (!is_else && !is_end && !equal(name, "elif") && !equal(name, "elifdef") && !equal(name, "elifndef"))
        return false;
    if (LEN(preprocessor->conditions) == arrlast(preprocessor->files).outer_condition) {
        report_error(directive->name.loc, "'#%s' has no '#if'", name);
    } else if (is_end) {
        (void)arrpop(preprocessor->conditions);
    } else {
        Condition *open = &arrlast(preprocessor->conditions);
        if (open->has_else)
            report_error(directive->name.loc, "'#%s' comes after '#else'", name);
        open->has_else = is_else;
        open->is_active = !open->was_taken && (is_else || condition_holds(preprocessor, directive));
        open->was_taken |= open->is_active;
    }
    return true;
}
