// Declarations: modules, lookup, headers, fields and custom derivatives.
#ifndef SD_FRONTEND_CHECK_DECLS_DECLS_H
#define SD_FRONTEND_CHECK_DECLS_DECLS_H

#include "frontend/check/checker.h"

// ---- modules.c, lookup.c ----

void load_inputs(Checker *c);
// The global variables in the order in which slangc binds those that are parameters.
Decl **variables_in_binding_order(Checker *c);
NameEntry *name_entry(Checker *c, const char *name);
Decl **declared_in(Checker *c, const char *path, const char *name); // in any module
Decl **core_declarations(Checker *c, const char *name);
void declare_global(Checker *c, Decl *decl);
void declare_local(Checker *c, Decl *decl);
uint32_t begin_block(Checker *c);
void end_block(Checker *c, uint32_t outer_start);
void check_using(Checker *c, Decl *directive, Decl *container);
Member *lookup_name(Checker *c, const char *name);
// Looks past variables, properties and functions, as for the first word of `Ray Ray;`.
Member *lookup_type_name(Checker *c, const char *name);
Member *lookup_in_namespace(Checker *c, const char *path, const char *name);
Member *lookup_member(Checker *c, Term *type, const char *name);
Decl *find_direct_member(Decl *container, const char *name);
Decl **direct_members(Decl *container, const char *name); // all of this name; the caller frees the list
bool is_unscoped_enum(const Decl *decl);

// ---- visibility.c, suggestions.c ----

// Whether the module being checked imports `glsl`.
bool sees_glsl(Checker *c);
bool is_visible(Checker *c, const Decl *decl); // its module is imported here
bool is_accessible(Checker *c, Decl *decl);
typedef enum { VISIBILITY_PRIVATE, VISIBILITY_INTERNAL, VISIBILITY_PUBLIC } Visibility;
Visibility visibility_of(const Decl *decl);
// Adds a "did you mean" note, from the members of `type` or, if that is NULL, from what is in scope.
void suggest_name(Checker *c, Term *type, const char *name);

// ---- headers.c, validate.c ----

// Bases, a variable's type, a signature: all that users of a declaration need.
void check_header(Checker *c, Decl *decl);
void check_body(Checker *c, Decl *decl);
Term *self_term(Checker *c, Decl *decl);
Term *this_type(Checker *c, Decl *type_body);
Term *type_of(Checker *c, Decl *decl, Term *reference);
void check_variable(Checker *c, Decl *variable);
void find_modes(Decl *function); // from its attributes, with its own rules
// Everything about a declaration of the user's, whether or not anything uses it.
void validate(Checker *c, Decl *decl);
void check_program(Checker *c);

// ---- placement.c, attributes.c ----

// Whether a declaration may stand where it does, with its modifiers and attributes.
void check_placement(Checker *c, Decl *decl);
void check_attributes(Checker *c, Decl *decl);
void check_statement_attributes(Checker *c, Stmt *stmt);

// ---- fields.c ----

// Also sets the struct's `named_fields` and `listed_fields`.
Decl **fields_of(Checker *c, Decl *structure);
bool holds_atomic(Checker *c, Term *type); // at any depth
bool holds_resource(Checker *c, Term *type);
bool is_unsized(Checker *c, Term *type);
void check_fields(Checker *c, Decl *structure);

// ---- rules.c ----

void attach_own_rules(Decl *function);
// Attaches a function with [ForwardDerivativeOf] or its kin to the function that it names.
void attach_as_rule(Checker *c, Decl *function);
void check_rules(Checker *c, Decl *function);
// A function with the derived signature of `function` that calls its rule, or NULL if it has none that fits.
Decl *find_custom_rule(Checker *c, Term *function, RuleKind kind);

#endif
