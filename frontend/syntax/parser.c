// The parser's entry points, errors, recovery and limits.
#include "frontend/syntax/parser.h"
#include "frontend/syntax/preprocessor.h"

#include <ctype.h>

// ---- Errors ----

void syntax_error(Parser *parser, Loc loc, const char *pattern, ...) {
    if (parser->failed_at)
        return;
    parser->has_errors = true;
    Text message = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    text_vprintf(&message, pattern, arguments);
    va_end(arguments);
    report_error(loc, "%s", message);
    parser->failed_at = parser->at;
    parser->at = parser->end;
}

static const char *describe_token(const Parser *parser, const Token *token) {
    enum { MAX_QUOTED = 60 };
    if (token->kind == TOKEN_END)
        return parser->end_name;
    return token->kind == TOKEN_STRING ? "a string"
                                       : format("'%.*s'", (int)MIN(token->length, MAX_QUOTED), token->text);
}

// Whether an error at the cursor is best told as a fault of the grammar, not of the token itself.
static bool at_sound_token(const Parser *parser) {
    return !parser->failed_at && !at_token(parser, TOKEN_UNTERMINATED) && !at_token(parser, TOKEN_STRAY);
}

void report_expected(Parser *parser, const char *what) {
    const Token *token = parser->at;
    if (token->kind == TOKEN_STRAY)
        syntax_error(parser, token->loc, "stray byte 0x%02x in the source", (uint8_t)token->text[0]);
    else if (token->kind == TOKEN_UNTERMINATED && token->text[0] == '/')
        fail(token->loc, "this comment has no closing '*/'");
    else if (token->kind == TOKEN_UNTERMINATED)
        syntax_error(parser, token->loc, "this literal has no closing quote");
    else
        syntax_error(parser, token->loc, "expected %s, found %s", what, describe_token(parser, token));
}

void expect_token(Parser *parser, char kind) {
    if (!accept_token(parser, kind))
        report_expected(parser, format("'%c'", kind));
}

void expect_closing(Parser *parser, const Token *opening) {
    char closing = (char)(opening->kind == '(' ? ')' : opening->kind == '[' ? ']' : '}');
    if (accept_token(parser, closing))
        return;
    bool explain = at_sound_token(parser) && opening->loc.line != parser->at->loc.line;
    report_expected(parser, format("'%c'", closing));
    if (explain)
        report_note(opening->loc, "to match this '%c'", opening->kind);
}

void expect_semicolon(Parser *parser) {
    if (accept_token(parser, ';'))
        return;
    Token *found = parser->at;
    bool forgotten = at_sound_token(parser) && (found->starts_line || found->kind == '}');
    report_expected(parser, "';'");
    if (!forgotten)
        return;
    Loc end = found[-1].loc;
    end.column = (uint16_t)MIN(end.column + found[-1].length, UINT16_MAX);
    report_note(end, "add ';' here");
    if (found->kind != TOKEN_END) { // read on as if it were there
        parser->at = found;
        parser->failed_at = NULL;
    }
}

const char *expect_name(Parser *parser, const char *what) {
    if (is_plain_name(parser->at))
        return advance(parser)->text;
    report_expected(parser, what);
    return intern("");
}

void expect_closing_angle(Parser *parser) {
    Token *token = parser->at;
    if (token->length < 2 || token->text[0] != '>') {
        expect_token(parser, '>');
        return;
    }
    token->text++;
    token->length--;
    token->loc.column++;
    token->kind = token->length == 2 ? TOKEN_GREATER_EQUAL : (uint8_t)token->text[0];
}

// Finds the end of what began at `start`: a `;`, the `}` of its own braces, or that of the enclosing ones.
static Token *skip_failed_item(Token *start, const Token *failed_at) {
    uint32_t braces = 0, header_parentheses = 0; // the `;`s in the header of a `for` end nothing
    for (Token *at = start;; at++) {
        if (at->kind == TOKEN_END || (at->kind == '}' && braces == 0))
            return at;
        if (at->kind == '(' && (header_parentheses || (at > start && at[-1].keyword == KEYWORD_FOR)))
            header_parentheses++;
        else if (header_parentheses && (at->kind == ')' || at->kind == '{'))
            header_parentheses = at->kind == ')' ? header_parentheses - 1 : 0;
        braces += (uint32_t)((at->kind == '{') - (at->kind == '}'));
        if (at < failed_at || braces > 0 || header_parentheses > 0)
            continue;
        if (at->kind == TOKEN_UNTERMINATED)
            return at + 1;
        bool goes_on = at[1].keyword == KEYWORD_ELSE || at[1].keyword == KEYWORD_CATCH ||
                       (at->kind == '}' && (at[1].kind == ')' || at[1].kind == ',' || at[1].kind == ';'));
        if ((at->kind == ';' || at->kind == '}') && !goes_on)
            return at + 1;
    }
}

bool recover_from_error(Parser *parser, Token *start) {
    if (!parser->failed_at)
        return false;
    parser->at = skip_failed_item(start, parser->failed_at);
    if (parser->at != parser->end) // otherwise each open brace would be an error too
        parser->failed_at = NULL;
    return true;
}

// ---- Limits ----

void enter_nesting(Parser *parser) {
    if (++parser->depth > MAX_SYNTAX_NESTING)
        fail(parser->at->loc, "this code is nested deeper than the limit of %d levels", MAX_SYNTAX_NESTING);
    parser->height = MAX(parser->height, parser->depth);
}

uint32_t begin_chain(Parser *parser) {
    uint32_t outer = parser->height;
    parser->height = parser->depth;
    return outer;
}

void lengthen_chain(Parser *parser) {
    if (++parser->height > MAX_SYNTAX_HEIGHT)
        fail(parser->at[-1].loc, "this expression chains more than the limit of %d operations; split it with variables",
             MAX_SYNTAX_HEIGHT);
}

// ---- Entry points ----

static Parser open_parser(Token *tokens, const char *end_name) {
    return (Parser){.at = tokens, .first = tokens, .end = &arrlast(tokens), .end_name = end_name};
}

static void close_parser(Parser *parser) {
    hmfree(parser->names);
    arrfree(parser->hidden_names);
}

Expr *parse_whole_expr(Token *tokens, const char *end_name) {
    Parser parser = open_parser(tokens, end_name);
    Expr *expr = parse_expr(&parser);
    if (!at_token(&parser, TOKEN_END))
        report_expected(&parser, end_name);
    close_parser(&parser);
    return expr;
}

Expr *parse_expression_text(const char *origin, const char *text) {
    text = intern(text);
    Loc start = {1, 1, source_register(origin, text, strlen(text))};
    return parse_whole_expr(lex_all(text, start), "the end of the text");
}

static ParsedFile parse_module(Preprocessed source) {
    Parser parser = open_parser(source.tokens, "the end of the file");
    parser.has_tuples = source.has_tuples;
    parser.matrix_pragmas = source.matrix_pragmas;
    note_type_names(&parser);
    Decl *module = new_syntax_decl(DECL_MODULE, source.tokens->loc, NULL);
    for (parse_members(&parser, module); at_token(&parser, '}'); parse_members(&parser, module)) {
        if (!parser.has_errors) // or recovery left it over
            report_error(parser.at->loc, "this '}' closes nothing");
        parser.has_errors = true;
        advance(&parser);
    }
    close_parser(&parser);
    arrfree(source.tokens);
    return (ParsedFile){.module = module, .implementing = parser.implementing, .is_2026 = source.has_tuples};
}

Decl *parse_core_text(const char *text) { return parse_module((Preprocessed){.tokens = lex_all(text, NO_LOC)}).module; }

static const char **find_test_inputs(const char *text) {
    static const char marker[] = "TEST_INPUT:";
    const char **inputs = NULL;
    for (const char *at = text; (at = strstr(at, marker));) {
        const char *before = at;
        while (before > text && isblank((uint8_t)before[-1]))
            before--;
        at += strlen(marker);
        if (before - text < 2 || before[-1] != '/' || before[-2] != '/')
            continue;
        const char *start = at + strspn(at, " \t"), *end = at = start + strcspn(start, "\r\n");
        while (end > start && isblank((uint8_t)end[-1]))
            end--;
        arrput(inputs, intern_span(start, (size_t)(end - start)));
    }
    return inputs;
}

ParsedFile parse_file(const FrontendOptions *options, SourceInput input) {
    uint32_t errors = error_count();
    input = load_source(options, input, NO_LOC);
    Preprocessed source = preprocess(options, input);
    if (error_count() > errors) // what the preprocessor dropped would only cause more errors
        return (ParsedFile){.module = new_syntax_decl(DECL_MODULE, NO_LOC, NULL)};
    ParsedFile file = parse_module(source);
    file.test_inputs = find_test_inputs(input.text);
    return file;
}
