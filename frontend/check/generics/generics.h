// Generic parameters, their inference, and the functions that satisfy requirements.
#ifndef SD_FRONTEND_CHECK_GENERICS_GENERICS_H
#define SD_FRONTEND_CHECK_GENERICS_GENERICS_H

#include "frontend/check/checker.h"

// ---- generics.c ----

// Whether the caller is to do the step now.
static inline bool begin_step(Decl *decl, Step step) {
    if (info(decl)->progress[step] != NOT_STARTED)
        return false;
    info(decl)->progress[step] = IN_PROGRESS;
    return true;
}

static inline bool is_unsized_syntax(const Expr *type) {
    return type && type->kind == EXPR_INDEX && !LEN(type->arguments);
}
Decl **generic_chain(Checker *c, Decl *decl);
void check_generics(Checker *c, Decl *decl);
// The constraints of an interface or an associated type that name members, once its header is known.
void check_member_constraints(Checker *c, Decl *decl);
// `extension IFoo` extends every type that conforms, so it gets a parameter for that type.
Term *add_conforming_parameter(Checker *c, Decl *extension, Term *interface);

// ---- inference.c ----

// The arguments of a generic being worked out. NULL is not known yet.
typedef struct {
    Checker *c;
    Decl *decl;
    Term **args;
    uint32_t first_free; // those before it are given
    uint32_t given;      // and so are those before this
    bool joins;          // two different types for one parameter give their common type
    Term *lone_lane;     // a size that is 1 unless something else tells it: a scalar was given for a vector
    const char *problem;
    Constraint failed;
} Inference;

Inference begin_inference(Checker *c, Decl *decl, Term *owner);
bool give_generic_arguments(Inference *inference, Expr **checked);
bool unify(Inference *inference, Term *pattern, Term *actual);
void infer_from_argument(Inference *inference, Term *pattern, Expr *argument);
// Applies defaults and checks the constraints. Returns the reference, or NULL.
Term *finish_inference(Inference *inference);
const char *inference_problem(const Inference *inference);

// ---- witnesses.c ----

// A function with the signature of `reference`, whose body the caller sets with finish_thunk().
Decl *begin_thunk(Checker *c, Term *reference, Decl *parent);
Expr **thunk_arguments(Checker *c, Decl *thunk, bool with_this, Expr ***lets);
// The overloads with the last `count` arguments of `reference` as their explicit generic arguments.
Expr *with_generic_arguments(Checker *c, Expr *overloads, Term *reference, uint32_t count);
void finish_thunk(Checker *c, Decl *thunk, Expr *result);
// The function that satisfies a requirement for its This, or NULL.
Decl *find_witness(Checker *c, Term *requirement);
Term *required_this(Term *requirement);
bool same_direction(const Decl *a, const Decl *b); // of parameters
bool has_default(const Decl *decl);                // of a requirement
// Whether the requirement is differentiable and what satisfies it is not.
bool drops_derivative(Checker *c, Decl *witness);
void check_conformance(Checker *c, Term *type, const Facet *facet);

#endif
