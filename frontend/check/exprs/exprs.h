// Expressions and statements.
#ifndef SD_FRONTEND_CHECK_EXPRS_EXPRS_H
#define SD_FRONTEND_CHECK_EXPRS_EXPRS_H

#include "frontend/check/types/types.h"

// ---- construction.c ----

// `Type(arguments)`.
Expr *construct(Checker *c, Loc loc, Term *type, Expr **arguments);
Expr *initialise_from_list(Checker *c, Expr *list, Term *type);
// The call of a struct's constructor that takes nothing, or NULL.
Expr *default_initialiser(Checker *c, Loc loc, Term *type);

// ---- calls.c ----

Expr *call_expr(Checker *c, Loc loc, Expr *callee, Expr **arguments);
Expr *try_call(Checker *c, Loc loc, Expr *callee, Expr **arguments, Cost *cost); // NULL, silently, if nothing fits
Expr *overloads_expr(Loc loc, Expr *base, Member *members);
const char *argument_types(Expr **arguments);
const char *describe_signature(Checker *c, Decl *function, Term *reference);
Decl *find_accessor(Decl *storage, const char *name);

// ---- overload_index.c ----

enum { FEW_OVERLOADS = 8 };
// False only if the function surely does not take arguments of these types.
bool may_take(Checker *c, Decl *function, Term **types);
// Of what declared_in() gave, all that may, in order, and perhaps more. The caller frees the list.
Decl **overloads_for(Checker *c, Decl **overloads, Term **types);
Term **types_of(Expr **arguments);

// ---- sizes.c ----

static inline bool is_size_operation(Op op) {
    return op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_REM || op == OP_SHL ||
           op == OP_SHR || op == OP_AND || op == OP_OR;
}
// Like require_integer(), but the size may come from specialisation constants. `*formula` then says how.
Term *require_size(Checker *c, Expr *checked, const char *what, Term **formula);

typedef struct {
    uint32_t counts[3];
    Term *formulas[3];    // NULL for a count that is fixed
    Expr *expressions[3]; // NULL for one that is left out
    Expr *unlinked;       // an `extern` constant that still has its default of 0, and counts as 1
} GroupSize;
GroupSize read_group_size(Checker *c, Term *entry);

// ---- constants.c ----

// The compile-time value of a checked expression, or NULL.
Term *constant_term(Checker *c, Expr *expr);
Term *constant_of_decl(Checker *c, Decl *decl); // likewise
// Reports an error, and gives the error term, unless it is a compile-time integer.
Term *require_integer(Checker *c, Expr *checked, const char *what);
TypeKind scalar_kind_of(Checker *c, Term *type); // of a scalar or an enum's tag; otherwise TYPE_VOID
// The definition that an `extern` declaration is linked to, or the declaration itself.
Decl *linked_definition(Checker *c, Decl *decl);
bool is_specialisation_constant(const Decl *decl);
bool is_shader_parameter(const Decl *decl);

// ---- expressions.c, members.c, operators.c, special_forms.c, lambdas.c ----

Expr *new_expr(ExprKind kind, Loc loc, Term *type);
Expr *wrap_expr(ExprKind kind, Expr *base, Term *type);
Expr *term_expr(Loc loc, Term *value, Term *type);
Expr *type_expr(Loc loc, Term *type);
Expr *int_expr(Checker *c, Loc loc, int64_t number);
Expr *variable_expr(Checker *c, Loc loc, Decl *variable);
Expr *let_expr(Expr *value, Expr **bound); // the caller adds the body as its argument
Expr *error_expr(Checker *c, Loc loc, const char *pattern, ...) PRINTF_LIKE(3, 4);
Expr *failed_expr(Checker *c, Loc loc); // after an error elsewhere
static inline bool has_failed(const Expr *expr) {
    return expr->kind == EXPR_ERROR || (expr->type && is_error(expr->type));
}
// May give a type, a namespace or overloads, which have no `type`.
Expr *check_any(Checker *c, Expr *syntax);
Expr *check_value(Checker *c, Expr *syntax);
Expr *require_value(Checker *c, Expr *checked);
Term *check_type(Checker *c, Expr *syntax);
Term *require_type(Checker *c, Expr *checked);
Expr *check_condition(Checker *c, Expr *syntax);
// Checks each, and splices in the members of packs. `*let`, if set, must wrap what uses them: see close_lets().
Expr **check_arguments(Checker *c, Expr **syntax, Expr ***lets);
Expr **splice_packs(Checker *c, Expr **arguments, Expr ***lets);
Expr *close_lets(Expr **lets, Expr *body);
// Reports why, if it cannot be assigned to.
bool require_lvalue(Checker *c, Expr *expr, const char *use);
Expr *members_expr(Checker *c, Loc loc, Expr *base, Member *members);
Expr *member_expr(Checker *c, Loc loc, Expr *base, const char *name);
Expr *field_expr(Checker *c, Loc loc, Expr *base, Decl *field);
Expr *element_expr(Checker *c, Expr *base, Expr *index);
Expr *index_expr(Checker *c, Loc loc, Expr *base, Expr **indices);
Expr *this_expr(Checker *c, Loc loc);
Expr *implicit_this(Checker *c, Loc loc); // NULL if there is none
Expr *dereference(Expr *base);
Expr *open_descriptor(Checker *c, Expr *handle); // the resource that a DescriptorHandle stands for
Expr *address_expr(Checker *c, Loc loc, Expr *operand);
Expr *as_base_struct(Checker *c, Expr *object, Decl *structure); // NULL if it is not one
Expr *choice_expr(Loc loc, Expr *condition, Expr *if_true, Expr *if_false);
// `?:` evaluates only what it chooses, unless it chooses by lane.
Expr *select_expr(Checker *c, Loc loc, Expr *condition, Expr *a, Expr *b, bool is_lazy);
Expr *check_operator(Checker *c, Expr *syntax);
Expr *binary_expr(Checker *c, Loc loc, const char *name, Expr *left, Expr *right);
Expr *store_expr(Checker *c, Loc loc, Expr *target, Expr *value);
Expr *check_conditional(Checker *c, Expr *syntax);
bool is_numeric(Checker *c, Term *type);         // a scalar, a vector or a matrix, perhaps of a generic scalar
Term *common_type(Checker *c, Term *a, Term *b); // NULL if there is none
// sizeof, fwd_diff and other calls that are not of functions; NULL if `call` is not one.
Expr *check_special_form(Checker *c, Expr *call);
Expr *check_type_test(Checker *c, Expr *syntax);
Expr *check_lambda(Checker *c, Expr *syntax);
Expr *function_as_lambda(Checker *c, Expr *overloads);
Expr *captured_expr(Checker *c, Loc loc, Decl *variable);

// ---- derivative_calls.c ----

Expr *derivative_expr(Checker *c, Loc loc, Expr *function, Mode mode);

// ---- statements.c ----

Stmt *check_statement(Checker *c, Stmt *stmt);
Stmt *new_stmt(StmtKind kind, Loc loc, Expr *expr);
bool may_run_past(const Stmt *stmt);                   // its end
Stmt *find_handler(Checker *c, Loc loc, Term *thrown); // the catch for it, or NULL if the function throws it on

#endif
