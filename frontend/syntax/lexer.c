// Splits source text into tokens. The NUL after the text stops every scan, so few loops test for the end.
#include "frontend/syntax/lexer.h"

const KeywordInfo keyword_table[] = {
    {"", ROLE_PLAIN, 0},
#define KEYWORD(id, spelling, role, modifiers) {spelling, ROLE_##role, modifiers},
#include "frontend/syntax/keywords.def"
#undef KEYWORD
};

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

// clang-format off
static const bool name_bytes[256] = {
    ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['_'] = true, [0x80 ... 0xff] = true,
};
// clang-format on
static inline bool is_name_byte(char c) { return name_bytes[(uint8_t)c]; }

static Keyword find_keyword(const char *name, uint32_t length) {
    if (length < 2 || name[0] < '_')
        return NOT_A_KEYWORD;
    uint32_t low = 1, high = COUNT_OF(keyword_table);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        const char *spelling = keyword_table[middle].spelling;
        int order = name[0] != spelling[0] ? name[0] - spelling[0] : strcmp(name, spelling);
        if (order == 0)
            return (Keyword)middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NOT_A_KEYWORD;
}

// The length of the line ending at `at`, or 0.
static inline int line_ending(const char *at) { return at[0] == '\n' ? 1 : at[0] != '\r' ? 0 : at[1] == '\n' ? 2 : 1; }

// Steps over a line ending.
static inline const char *begin_line(Lexer *lexer, const char *at) {
    lexer->line++;
    return lexer->line_start = at + line_ending(at);
}

static inline bool continues_line(const char *at) { return at[0] == '\\' && line_ending(at + 1); }

static const char *skip_line_comment(Lexer *lexer, const char *at) {
    for (;;) {
        at += strcspn(at, "\r\n");
        if (at == lexer->end || (*at && at[-1] != '\\'))
            return at;
        at = *at ? begin_line(lexer, at) : at + 1;
    }
}

// Returns what follows the next `closer`, or NULL if there is none.
static const char *skip_past(Lexer *lexer, const char *at, const char *closer) {
    size_t length = strlen(closer);
    while (at < lexer->end) {
        if (*at == closer[0] && strncmp(at, closer, length) == 0)
            return at + length;
        at = line_ending(at) ? begin_line(lexer, at) : at + 1;
    }
    return NULL;
}

// Stops at a comment that never ends.
static inline const char *skip_space(Lexer *lexer, const char *at) {
    for (;;) {
        while (*at == ' ')
            at++;
        if (is_name_byte(*at))
            return at;
        if (*at == '\t' || *at == '\f' || *at == '\v') {
            at++;
        } else if (line_ending(at)) {
            at = begin_line(lexer, at);
            lexer->at_line_start = true;
        } else if (continues_line(at)) {
            at = begin_line(lexer, at + 1);
        } else if (at[0] == '/' && at[1] == '/') {
            at = skip_line_comment(lexer, at);
        } else if (at[0] == '/' && at[1] == '*') {
            Lexer after = *lexer;
            const char *rest = skip_past(&after, at + 2, "*/");
            if (!rest)
                return at;
            *lexer = after;
            at = rest;
        } else {
            return at;
        }
    }
}

static inline const char *skip_name(Token *token, const char *at) {
    uint8_t bits = 0;
    while (is_name_byte(*at))
        bits |= (uint8_t)*at++;
    token->beyond_ascii |= bits >= 0x80;
    return at;
}

static const char *lex_name(Lexer *lexer, Token *token, const char *start) {
    const char *at = skip_name(token, start);
    size_t length = (size_t)(at - start);
    Text joined = NULL;
    while (continues_line(at) && is_name_byte(at[1 + line_ending(at + 1)])) {
        if (!joined)
            text_append_span(&joined, start, length);
        const char *part = begin_line(lexer, at + 1);
        at = skip_name(token, part);
        text_append_span(&joined, part, (size_t)(at - part));
        length += (size_t)(at - part);
    }
    token->kind = TOKEN_NAME;
    token->text = intern_span(joined ? joined : start, length);
    token->length = (uint32_t)length;
    token->keyword = (uint8_t)find_keyword(token->text, token->length);
    return at;
}

// Takes in any suffix; literals.c decides whether the whole is a number.
static const char *skip_number(const char *at) {
    bool hex = at[0] == '0' && (at[1] | 0x20) == 'x', has_point = false;
    for (;; at++) {
        if (*at == '.' && !has_point && at[1] != 'x' && at[1] != 'r') // `1.xxx` is a swizzle
            has_point = true;
        else if (*at == '#' && strncmp(at, "#INF", 4) == 0)
            continue;
        else if (*at == '+' || *at == '-' ? (at[-1] | 0x20) != (hex ? 'p' : 'e') : !is_name_byte(*at))
            return at;
    }
}

static const char *lex_quoted(Lexer *lexer, Token *token, const char *at) {
    char quote = *at++;
    while (*at != quote) {
        if (at == lexer->end || line_ending(at)) {
            token->kind = TOKEN_UNTERMINATED;
            return at;
        }
        if (continues_line(at))
            at = begin_line(lexer, at + 1);
        else
            at += *at == '\\' && at + 1 < lexer->end ? 2 : 1;
    }
    token->kind = quote == '"' ? TOKEN_STRING : TOKEN_CHARACTER;
    return at + 1;
}

// R"delimiter(contents)delimiter"
static const char *lex_raw_string(Lexer *lexer, Token *token, const char *at) {
    enum { MAX_DELIMITER = 16 };
    const char *delimiter = at + 2;
    size_t length = strcspn(delimiter, "(\"\r\n");
    if (delimiter[length] != '(' || length > MAX_DELIMITER) {
        token->kind = TOKEN_UNTERMINATED;
        return delimiter + length;
    }
    const char *rest = skip_past(lexer, delimiter + length + 1, format(")%.*s\"", (int)length, delimiter));
    token->kind = rest ? TOKEN_STRING : TOKEN_UNTERMINATED;
    return rest ? rest : lexer->end;
}

#define PAIR(first, second) ((first) << 8 | (second))

static TokenKind two_character_kind(const char *at) {
    switch (PAIR((uint8_t)at[0], (uint8_t)at[1])) {
    // clang-format off
    case PAIR(':', ':'): return TOKEN_SCOPE;
    case PAIR('-', '>'): return TOKEN_ARROW;
    case PAIR('=', '>'): return TOKEN_FAT_ARROW;
    case PAIR('#', '#'): return TOKEN_PASTE;
    case PAIR('+', '+'): return TOKEN_INCREMENT;
    case PAIR('-', '-'): return TOKEN_DECREMENT;
    case PAIR('<', '<'): return TOKEN_SHIFT_LEFT;
    case PAIR('>', '>'): return TOKEN_SHIFT_RIGHT;
    case PAIR('<', '='): return TOKEN_LESS_EQUAL;
    case PAIR('>', '='): return TOKEN_GREATER_EQUAL;
    case PAIR('=', '='): return TOKEN_EQUAL;
    case PAIR('!', '='): return TOKEN_NOT_EQUAL;
    case PAIR('&', '&'): return TOKEN_AND;
    case PAIR('|', '|'): return TOKEN_OR;
    // clang-format on
    default: return at[1] == '=' && strchr("+-*/%&|^", at[0]) ? TOKEN_COMPOUND_ASSIGN : TOKEN_END;
    }
}

static const char *lex_punctuator(Token *token, const char *at) {
    token->kind = (uint8_t)two_character_kind(at);
    if ((token->kind == TOKEN_SHIFT_LEFT || token->kind == TOKEN_SHIFT_RIGHT) && at[2] == '=') {
        token->kind = TOKEN_COMPOUND_ASSIGN;
        return at + 3;
    }
    if (token->kind != TOKEN_END)
        return at + 2;
    if (at[0] == '.' && at[1] == '.' && at[2] == '.') {
        token->kind = TOKEN_ELLIPSIS;
        return at + 3;
    }
    token->kind = (uint8_t)*at;
    return at + 1;
}

Lexer lexer_open(const char *text, size_t size, Loc start) {
    return (Lexer){text, text + size, text, start.line, start.file, start.line != 0, true};
}

void lexer_next(Lexer *lexer, Token *token) {
    const char *at = skip_space(lexer, lexer->cursor);
    *token = (Token){.text = at, .starts_line = lexer->at_line_start, .after_space = at != lexer->cursor};
    lexer->at_line_start = false;
    if (lexer->located)
        token->loc = (Loc){lexer->line, (uint16_t)MIN(at - lexer->line_start + 1, UINT16_MAX), lexer->file};

    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        token->kind = TOKEN_NUMBER;
        at = skip_number(at);
    } else if (at[0] == 'R' && at[1] == '"') {
        at = lex_raw_string(lexer, token, at);
    } else if (is_name_byte(*at)) {
        lexer->cursor = lex_name(lexer, token, at);
        return;
    } else if (*at == '"' || *at == '\'') {
        at = lex_quoted(lexer, token, at);
    } else if (at[0] == '/' && at[1] == '*') {
        token->kind = TOKEN_UNTERMINATED;
        at = lexer->end;
    } else if (*at > ' ' && *at <= '~') {
        at = lex_punctuator(token, at);
    } else if (at == lexer->end) {
        token->starts_line = true; // it ends a directive
    } else {
        token->kind = TOKEN_STRAY;
        at++;
    }
    token->length = (uint32_t)(at - token->text);
    lexer->cursor = at;
}

Token *lex_all(const char *text, Loc start) {
    size_t size = strlen(text);
    Lexer lexer = lexer_open(text, size, start);
    Token *tokens = NULL;
    arrsetcap(tokens, size / 2 + 2);
    do {
        Token *token = arraddnptr(tokens, 1);
        lexer_next(&lexer, token);
    } while (arrlast(tokens).kind != TOKEN_END);
    return tokens;
}
