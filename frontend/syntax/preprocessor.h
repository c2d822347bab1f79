// The preprocessor: directives.c reads files and obeys their directives, and macros.c expands what it yields.
#ifndef SD_FRONTEND_SYNTAX_PREPROCESSOR_H
#define SD_FRONTEND_SYNTAX_PREPROCESSOR_H

#include "frontend/syntax.h"
#include "frontend/syntax/lexer.h"

enum {
    MAX_INCLUDE_DEPTH = 200,
    MAX_INCLUDES = 10000,
    MAX_MACRO_PARAMETERS = 256,
    MAX_MACRO_NESTING = 200,       // of calls in the arguments of calls
    MAX_EXPANDED_TOKENS = 1 << 24, // that macros and included files make, for one file
};

// A `#pragma pack_matrix`.
typedef struct MatrixPragma {
    uint32_t position; // of the first token after it
    uint32_t modifier;
} MatrixPragma;

typedef struct {
    Token *tokens; // ends with TOKEN_END
    bool has_tuples;
    MatrixPragma *matrix_pragmas;
} Preprocessed;

// `input.text` is not NULL.
Preprocessed preprocess(const FrontendOptions *options, SourceInput input);
// Reads the file unless its text is given, refuses UTF-16, and drops a byte-order mark.
SourceInput load_source(const FrontendOptions *options, SourceInput input, Loc wanted_at);
void warn_of_lookalikes(const Token *name);

// ---- Within the preprocessor ----

typedef struct Macro Macro;

// What `#pragma push_macro` has put aside.
typedef struct {
    const char *name;
    Macro *macro; // NULL if the name had no definition
} PushedMacro;

// Tokens that are read before any more of the file.
typedef struct {
    Token *tokens;
    uint32_t next;
    Macro *macro;   // whose expansion this is
    bool is_sealed; // its end reads as TOKEN_END
} Expansion;

typedef struct {
    Lexer lexer;
    Token ahead;
    uint16_t file;            // where it really is, whatever `#line` says
    uint32_t outer_condition; // how many conditions were open when it began
    uint32_t line_shift;      // what `#line` has added to its line numbers
} OpenFile;

typedef struct {
    Loc loc;
    bool is_active, was_taken, has_else;
} Condition;

typedef struct {
    const FrontendOptions *options;
    OpenFile *files;
    Condition *conditions;
    struct {
        const char *key;
        bool value;
    } * included_once;
    uint32_t include_count;
    bool has_tuples;
    Token *output;
    MatrixPragma *matrix_pragmas;
    Loc reading; // the last token taken from a file

    struct {
        const char *key;
        Macro *value;
    } * macros;
    PushedMacro *pushed_macros;
    bool starts_macro[256]; // spares most names the look-up
    Expansion *expansions;
    bool in_condition; // where the operand of `defined` is not expanded, even if a macro wrote it
    uint32_t argument_depth;
    uint64_t expanded_tokens;
} Preprocessor;

// A directive's tokens after its name. `words[count]` is TOKEN_END.
typedef struct {
    Token name;
    Token *words;
    uint32_t count;
} Directive;

static inline bool is_skipping(const Preprocessor *preprocessor) {
    return LEN(preprocessor->conditions) && !arrlast(preprocessor->conditions).is_active;
}

// conditions.c: returns false if the directive is not of the `#if` family.
bool obey_conditional(Preprocessor *preprocessor, const Directive *directive);

// directives.c
// The name that follows the word `after`; NULL, with an error, if it is no name.
const char *macro_operand(const Token *operand, const char *after);
// The next token outside directives and skipped text.
Token next_file_token(Preprocessor *preprocessor);
// Whether that token, if no directive comes first, is `(`.
bool file_continues_with_parenthesis(Preprocessor *preprocessor);

// macros.c
void define_builtin_macros(Preprocessor *preprocessor);
// `line` is what follows `#define`, and ends with TOKEN_END.
void define_macro(Preprocessor *preprocessor, const Token *line);
void undefine_macro(Preprocessor *preprocessor, const char *name);
void push_macro(Preprocessor *preprocessor, const char *name);
// Does nothing if no definition of the name has been pushed.
void pop_macro(Preprocessor *preprocessor, const char *name);
Macro *find_macro(Preprocessor *preprocessor, const char *name);
Token next_expanded_token(Preprocessor *preprocessor);
// Expands `count` tokens on their own.
Token *expand_tokens(Preprocessor *preprocessor, const Token *tokens, uint32_t count);
void count_expanded_tokens(Preprocessor *preprocessor, uint64_t count);
// Tokens as text, with a space wherever there was any.
const char *spell_tokens(const Token *tokens, uint32_t count);

#endif
