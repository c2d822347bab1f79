// What the files that parse declarations share.
#ifndef SD_FRONTEND_SYNTAX_DECLARATIONS_H
#define SD_FRONTEND_SYNTAX_DECLARATIONS_H

#include "frontend/syntax/parser.h"

enum { VISIBILITY = MOD_PUBLIC | MOD_INTERNAL | MOD_PRIVATE };

// One declaration statement, which may declare several things.
typedef struct {
    Decl *parent;
    Decl ***decls;
    uint32_t scope; // of the names that only it sees
    Decl head;      // the modifiers, annotations and `__generic` parameters in front
} Declaration;

// ---- declarations.c ----

void add_child(Decl *parent, Decl ***list, Decl *child);
// A declaration that takes what was written in front of it. Its location is the cursor's.
Decl *begin_decl(const Parser *parser, const Decl *head, DeclKind kind);
Decl *begin_named_decl(Parser *parser, const Decl *head, DeclKind kind, const char *what);
// Lists a finished declaration, and trades the names inside it for its own.
void finish_decl(Parser *parser, Declaration *declaration, Decl *decl, NameKind kind);
void parse_braced_members(Parser *parser, Decl *owner);

// ---- modifiers.c ----

void parse_annotation(Parser *parser, WordKind kind, Annotation **annotations);
void parse_modifiers(Parser *parser, Decl *head);
// Gives a variable, a parameter or an alias the modifiers that stood inside its type, and the pragma in force.
void take_type_modifiers(const Parser *parser, Decl *decl);

// ---- generics.c ----

void parse_constraint(Parser *parser, Decl *owner);
// These three do nothing if there are none.
void parse_generic_parameters(Parser *parser, Decl *owner);
void parse_where_clauses(Parser *parser, Decl *owner);
void parse_bases(Parser *parser, Decl *decl);

// ---- intrinsics.c ----

void apply_intrinsics(const Decl *parent, Decl *function);

// ---- value_declarations.c ----

void parse_semantics(Parser *parser, Decl *decl);
void parse_function_tail(Parser *parser, Declaration *declaration, Decl *function); // what follows its name
void parse_function_extension(Parser *parser, Declaration *declaration);
// `*a[2] = x, b;` or a function's name and what follows it. `kind` is DECL_VARIABLE, or DECL_ALIAS after `typedef`.
void parse_declarators(Parser *parser, Declaration *declaration, Expr *specifier, DeclKind kind);
void parse_inferred_variables(Parser *parser, Declaration *declaration); // after `let` or `var`
void parse_property(Parser *parser, Declaration *declaration);
void parse_subscript(Parser *parser, Declaration *declaration);

// ---- type_declarations.c ----

bool at_type_definition(Parser *parser);
// A type, which may be defined on the spot, and then its declarators.
void parse_typed_declaration(Parser *parser, Declaration *declaration, DeclKind kind);
void parse_alias(Parser *parser, Declaration *declaration);
// An interface, an extension or an associated type.
void parse_conforming(Parser *parser, Declaration *declaration, DeclKind kind);
void parse_type_parameter(Parser *parser, Declaration *declaration);
void parse_constant_buffer(Parser *parser, Declaration *declaration);

#endif
