// Source text to syntax trees: the lexer, the preprocessor, the parser and the index of the core library.
#ifndef SD_FRONTEND_SYNTAX_H
#define SD_FRONTEND_SYNTAX_H

#include "frontend/ast.h"
#include "frontend/frontend.h"

typedef struct {
    Decl *module;             // DECL_MODULE
    const char *implementing; // the name in `implementing X;`, or NULL
    bool is_2026;             // or a later version of the language
    const char **test_inputs; // what follows "TEST_INPUT:" on each comment line that has it, trimmed
} ParsedFile;

// Preprocesses and parses one file. Reports syntax errors, recovers where it can, and returns what it read.
ParsedFile parse_file(const FrontendOptions *options, SourceInput input);
// Parses a type or an expression given on the command line.
Expr *parse_expression_text(const char *origin, const char *text);
// Looks for `name` beside the file of `from`, then on the include paths. Returns an interned path or NULL.
const char *find_source_file(const FrontendOptions *options, Loc from, const char *name);

// Parses the core library's top-level declarations of this name, which have no locations; NULL if there are none.
// An extension is listed as "extension X", where X is the first word of what it extends or, if that is one of its
// own generic parameters, the first word of that parameter's constraint.
Decl **parse_core_declarations(const char *name);
// For suggestions: the `index`th name in the core library, or NULL past the last.
const char *core_declaration_name(uint32_t index);

#endif
