// The recursive-descent parser's state and its cursor over the tokens.
//
// It never backtracks: lookahead.c settles each ambiguity by scanning tokens. An error parks the cursor on
// TOKEN_END, so every rule returns at once, and the innermost list of statements or declarations then resumes.
#ifndef SD_FRONTEND_SYNTAX_PARSER_H
#define SD_FRONTEND_SYNTAX_PARSER_H

#include "frontend/syntax/lexer.h"

// These bound the recursion of everything that walks the tree.
enum {
    MAX_SYNTAX_NESTING = 1000, // brackets, statements and declarations within each other
    MAX_SYNTAX_HEIGHT = 2500,  // the same, and each link of a chain such as `a + b + c` or `a.b.c`
};

// What the declarations seen so far say about a name.
typedef enum { NAME_UNKNOWN, NAME_VALUE, NAME_FUNCTION, NAME_TYPE } NameKind;

typedef struct {
    const char *key;
    NameKind value;
} KnownName;

typedef struct {
    Token *at;
    Token *first, *end; // *end is TOKEN_END
    Token *failed_at;   // not NULL while an error is unwinding
    const char *end_name;
    bool has_errors, has_tuples;
    bool in_angle_brackets;  // so `>` is not an operator
    uint32_t type_modifiers; // met inside the current declaration's type
    struct MatrixPragma *matrix_pragmas;
    uint32_t depth;
    uint32_t height; // the greatest depth that the current chain reaches
    KnownName *names;
    KnownName *hidden_names; // what to restore as scopes close
    const char *implementing;
} Parser;

// ---- parser.c ----

void syntax_error(Parser *parser, Loc loc, const char *pattern, ...) PRINTF_LIKE(3, 4);
// "expected WHAT, found ..."
void report_expected(Parser *parser, const char *what);
void expect_token(Parser *parser, char kind);
// Like expect_token(), and points at the bracket that it would match.
void expect_closing(Parser *parser, const Token *opening);
void expect_semicolon(Parser *parser);
const char *expect_name(Parser *parser, const char *what);
// Takes a `>`, even from the front of `>>` or `>=`.
void expect_closing_angle(Parser *parser);
// If the statement or declaration that began at `start` failed, moves past it and returns true.
bool recover_from_error(Parser *parser, Token *start);

void enter_nesting(Parser *parser);
static inline void leave_nesting(Parser *parser) { parser->depth--; }
// A loop that wraps a tree in new parents calls lengthen_chain() for each, between the other two.
uint32_t begin_chain(Parser *parser);
void lengthen_chain(Parser *parser);
static inline void end_chain(Parser *parser, uint32_t outer) { parser->height = MAX(parser->height, outer); }

Expr *parse_whole_expr(Token *tokens, const char *end_name);
Decl *parse_core_text(const char *text);

static inline bool at_token(const Parser *parser, int kind) { return parser->at->kind == kind; }
static inline bool at_keyword(const Parser *parser, Keyword keyword) { return parser->at->keyword == keyword; }
static inline KeywordRole role_of(const Token *token) { return (KeywordRole)keyword_table[token->keyword].role; }
static inline bool is_plain_name(const Token *token) {
    return token->kind == TOKEN_NAME && role_of(token) != ROLE_RESERVED;
}
static inline const Token *token_after(const Token *token) { return token + (token->kind != TOKEN_END); }
static inline const char *spelling_of(const Token *token) { return intern_span(token->text, token->length); }

static inline Token *advance(Parser *parser) {
    Token *token = parser->at;
    parser->at += token->kind != TOKEN_END;
    return token;
}
static inline bool accept_token(Parser *parser, int kind) { return at_token(parser, kind) && advance(parser); }
static inline bool accept_keyword(Parser *parser, Keyword keyword) {
    return at_keyword(parser, keyword) && advance(parser);
}
static inline bool accept_word(Parser *parser, const char *word) {
    return is_word(parser->at, word) && advance(parser);
}
// Whether a list goes on: neither its closing token nor the end has come.
static inline bool before_token(const Parser *parser, int kind) {
    return !at_token(parser, kind) && !at_token(parser, TOKEN_END);
}

// ---- lookahead.c ----

void note_type_names(Parser *parser);
void note_name(Parser *parser, const char *name, NameKind kind);
NameKind kind_of_name(Parser *parser, const Token *token);
static inline uint32_t open_name_scope(const Parser *parser) { return LEN(parser->hidden_names); }
void close_name_scope(Parser *parser, uint32_t scope);

bool starts_expr(const Token *token);
// Whether `token` is a word such as `const` or `sample` that is used as a modifier, not as a name.
bool is_modifier_word(Parser *parser, const Token *token);
// Whether `token` is a word such as `let` or `module` that starts a declaration.
bool is_declaring_word(Parser *parser, const Token *token);
// Each of these looks at the cursor.
bool at_generic_arguments(Parser *parser, const Expr *base);
bool at_cast(Parser *parser);
bool at_lambda(Parser *parser);
bool at_local_declaration(Parser *parser);

// ---- expressions.c ----

Expr *new_syntax_expr(ExprKind kind, Loc loc, Expr *base);
Expr *new_name_expr(const char *name, Loc loc);
Expr *new_operator_expr(ExprKind kind, const char *name, Loc loc, Expr *first, Expr *second);
Expr *copy_type_expr(const Expr *type);
Expr *parse_comma_expr(Parser *parser);
Expr *parse_expr(Parser *parser);
// A type or a value that `>` ends.
Expr *parse_generic_argument(Parser *parser);
Expr *parse_type_expr(Parser *parser);
// A type without the `*`s that belong to each declarator.
Expr *parse_type_specifier(Parser *parser);
// From an opening bracket to its closing one.
Expr **parse_expr_list(Parser *parser);
// A name, or `operator` and its symbol.
const char *parse_declared_name(Parser *parser, const char *what);
Expr *parse_string_literal(Parser *parser);

// ---- statements.c ----

Stmt *new_syntax_stmt(StmtKind kind, Loc loc);
Stmt *parse_block(Parser *parser);

// ---- Declarations (see declarations.h) ----

Decl *new_syntax_decl(DeclKind kind, Loc loc, const char *name);
void parse_attributes(Parser *parser, Annotation **annotations);
// Appends what one declaration declares. `parent` is NULL in a function.
void parse_declaration(Parser *parser, Decl *parent, Annotation *annotations, Decl ***decls);
// Up to a `}` or the end.
void parse_members(Parser *parser, Decl *parent);
void parse_parameters(Parser *parser, Decl *function);

#endif
