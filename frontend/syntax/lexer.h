// Tokens, and the lexer that makes them. It reports nothing: text that is skipped by `#if` may be malformed.
#ifndef SD_FRONTEND_SYNTAX_LEXER_H
#define SD_FRONTEND_SYNTAX_LEXER_H

#include "frontend/ast.h"

// A punctuator of one character has that character as its kind.
typedef enum {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_CHARACTER,
    TOKEN_UNTERMINATED, // a string, a character or a comment
    TOKEN_STRAY,        // a byte that starts no token
    TOKEN_SCOPE,
    TOKEN_ARROW,
    TOKEN_FAT_ARROW,
    TOKEN_ELLIPSIS,
    TOKEN_PASTE,
    TOKEN_INCREMENT,
    TOKEN_DECREMENT,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_COMPOUND_ASSIGN,
} TokenKind;

typedef enum {
    NOT_A_KEYWORD,
#define KEYWORD(id, spelling, role, modifiers) KEYWORD_##id,
#include "frontend/syntax/keywords.def"
#undef KEYWORD
} Keyword;

typedef enum {
    ROLE_PLAIN,
    ROLE_RESERVED,
    ROLE_DECLARES,   // starts a declaration
    ROLE_MODIFIER,   // sets bits in Decl.modifiers, or none if it means nothing to a compute program
    ROLE_ANNOTATION, // a modifier that is kept by name, with any arguments
    ROLE_PREFIX,     // `__generic<...>`
} KeywordRole;

typedef struct {
    char spelling[27];
    uint8_t role;
    uint32_t modifiers;
} KeywordInfo;
extern const KeywordInfo keyword_table[]; // by Keyword

typedef struct {
    const char *text; // interned for a name; otherwise a span of the source
    Loc loc;
    uint32_t length;
    uint8_t kind, keyword;
    bool starts_line : 1, after_space : 1;
    bool beyond_ascii : 1;  // a name with such characters
    bool never_expands : 1; // a macro's name met within its own expansion
} Token;

static inline bool is_word(const Token *token, const char *word) {
    return token->kind == TOKEN_NAME && equal(token->text, word);
}

typedef struct {
    const char *cursor, *end; // *end is a NUL
    const char *line_start;
    uint32_t line;
    uint16_t file;
    bool located, at_line_start;
} Lexer;

// `start` gives the file and the first line; with NO_LOC, no token has a location.
Lexer lexer_open(const char *text, size_t size, Loc start);
void lexer_next(Lexer *lexer, Token *token);
// All the tokens of a text that needs no preprocessing, and then TOKEN_END.
Token *lex_all(const char *text, Loc start);

// literals.c. Each reports what is wrong with its token.
void read_number_literal(const Token *token, Expr *literal);
void read_character_literal(const Token *token, Expr *literal);
void check_escapes(const Token *token);
// Takes any escape, as a path after `#line` may hold single backslashes.
void append_string_literal(const Token *token, Text *contents);

#endif
