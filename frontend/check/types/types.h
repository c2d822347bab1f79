// What types are to each other: conformance, conversion and differentials. terms.h has the types themselves.
#ifndef SD_FRONTEND_CHECK_TYPES_TYPES_H
#define SD_FRONTEND_CHECK_TYPES_TYPES_H

#include "frontend/check/checker.h"

// ---- facets.c ----

// Checks the headers of the user's extensions, and lists each under what it extends.
void file_extensions(Checker *c);
Facet *facets_of(Checker *c, Term *type);
// Whether the first extension applies to every type that the second does.
bool extends_all_of(Checker *c, Decl *extension, Decl *other);
// Like facets_of(), without reading the core library's extensions.
Facet *near_facets_of(Checker *c, Term *type);
bool conforms(Checker *c, Term *type, Term *supertype);
bool conforms_to_builtin(Checker *c, Term *type, Builtin interface);
// The facet by which `type` is some instance of this struct or interface, or NULL.
const Facet *find_facet(Checker *c, Term *type, Decl *supertype);
// `requirement` is a TERM_DECL of an associated type or constant.
Term *resolve_associated(Checker *c, Term *requirement);
// The type or the compile-time value that a member stands for.
Term *member_term(Checker *c, Member member);
// Applies the `==` constraints in scope.
Term *normalise(Checker *c, Term *type);
bool types_agree(Checker *c, Term *a, Term *b);

// ---- conversions.c ----

typedef uint32_t Cost;
enum {
    COST_SHAPE = 1,
    COST_LIFT = 5,
    COST_LITERAL = 20,
    COST_INTERFACE = 50,
    COST_PROMOTION = 150,
    COST_SIGN = 250,
    COST_TO_FLOAT = 400,
    COST_LOSSY = 900,
    COST_TRUNCATION = 2000
};
// Returns NULL, reporting nothing, if there is no such conversion; otherwise adds to `*cost`.
Expr *try_conversion(Checker *c, Expr *from, Term *to, bool is_explicit, Cost *cost);
Expr *coerce(Checker *c, Expr *from, Term *to);

// ---- differentials.c ----

DiffKind diff_kind_of(Checker *c, Term *type);
Term *differential_of(Checker *c, Term *type);
Term *pair_of(Checker *c, Term *type);
// Whether `found`, which a lookup in the struct gave, is a `Differential` that is only required, or is its base's.
bool lacks_differential(Checker *c, Term *structure, const Decl *found);
// Declares `Differential` in a differentiable struct that has none. Returns it.
Decl *synthesise_differential(Checker *c, Decl *structure);
// The field of the differential type that holds a field's derivative, or NULL.
Decl *derivative_field(Checker *c, Term *structure, Decl *field);
// Of a struct, or an extension of one.
void check_differential_members(Checker *c, Decl *type_body);
// How a parameter appears in a derived signature.
typedef enum { ROLE_PLAIN, ROLE_PAIR, ROLE_SEED, ROLE_ABSENT } Role;
Role role_in_derivative(const Decl *param, Mode mode);
bool is_differential_method(const Decl *function); // dzero, dadd or dmul
Decl *derivative_signature(Checker *c, Decl *function, Mode mode);
// Whether each instance carries whatever derivatives its types have, as in the core library and in a
// [TreatAsDifferentiable] interface. Elsewhere a parameter has one only if its declared type is differentiable.
bool takes_derivatives_by_type(const Decl *function);

Decl *primal_of(Decl *function); // what a derived signature, of any order, comes from
// Reports an error unless the derivative with this signature exists.
void check_derivable(Checker *c, Loc loc, Decl *derived);
bool has_derivative(const Decl *function); // in some way
bool is_differentiable_in(const Decl *function, Mode mode);
// Sets `diff` on a function and its parameters.
void find_parameter_diffs(Checker *c, Decl *function);
bool has_output_of_kind(Checker *c, Decl *function, DiffKind kind); // a result, or a parameter passed by reference

#endif
