// The checker's state, and what all its parts use.
#ifndef SD_FRONTEND_CHECK_CHECKER_H
#define SD_FRONTEND_CHECK_CHECKER_H

#include "frontend/check/decl_info.h"
#include "ir/support/intern_set.h"

// What a lookup finds.
typedef struct Member {
    Decl *decl;
    Term *owner;       // gives the arguments of the generics around it; NULL if there are none
    uint32_t rank;     // nearer is lower
    bool infers_owner; // a constructor of a generic struct that was named without arguments
} Member;

enum {
    EXPR_IS_LITERAL = 1 << 1,          // a number with no suffix, which adapts to its context
    EXPR_IS_LIFTED = 1 << 2,           // a call of a scalar function on each lane
    EXPR_IS_DIRECT = 1 << 3,           // a call of an interface's own body for a requirement
    EXPR_GIVES_OLD = 1 << 4,           // a postfix ++ or --
    EXPR_IS_UNDIFFERENTIATED = 1 << 5, // a call under no_diff, or an alias of a no_diff type
    EXPR_HAS_GENERIC_ARGUMENTS = 1 << 6,
    EXPR_IS_REVERSIBLE = 1 << 7, // a conversion that can be assigned through
    EXPR_READS_TARGET = 1 << 8,  // a compound assignment, and its operation
    EXPR_IS_SCRATCH = 1 << 9,    // a value that may be passed for output, and is then dropped
};

// Where the checker stands. Checking another declaration on demand saves and restores it.
typedef struct {
    Decl *container;
    Decl *function;
    Decl *initialised_field; // whose initialiser, which may use the fields before it, is being checked
    Stmt **enclosing;        // loops, switches, defers and catches, innermost last
    Decl **locals;
    uint32_t block_start; // the first of `locals` in the innermost block
    uint32_t quiet;       // while not 0, errors only set `failed`
    bool failed;
    Expr *tried;               // the call under the nearest `try`
    Expr *expansion;           // the nearest `expand`
    Expr *type_name;           // the name that a declaration's type begins with
    Decl *sizable_variable;    // whose type is being checked, if a specialisation constant may give its size
    const char *declared_name; // and that declaration's own, while its type is checked
    uint32_t alias_modifiers;  // of the aliases that this type has named so far
    Term **call_types;         // of the arguments, while the name of a function is looked up
} Scope;

typedef struct {
    const Checker *checker;
    Decl **globals;   // of every module and namespace
    Decl **top_level; // those of them that are in no namespace
    Decl *local;      // innermost
    Decl **core;
    bool core_loaded;
    const char **used; // under the path of a namespace: the paths of the `using`s in it
} NameEntry;

typedef struct {
    const void *first, *second;
} PairKey;

struct Checker {
    const FrontendOptions *options;
    Scope scope;
    Loc last_loc;        // the latest place in the user's code, for faults that are met in the core library
    uint32_t depth;      // of checks on demand
    uint32_t incomplete; // counts answers given while something that they depend on was in progress
    InternSet terms;
    struct {
        PairKey key; // a namespace's path and a name
        Decl **value;
    } * in_namespaces;
    struct {
        PairKey key; // an initialiser list and a type
        Expr *value; // NULL if it cannot be one
    } * converted_lists;
    uintptr_t stack_top;
    Unit **units, **inputs;
    Unit *glsl;                // stands for the module `glsl` among the units that one sees; NULL until one imports it
    Decl **extensions;         // the user's
    uint32_t filed_extensions; // so many of them have been filed under what they extend, or are being
    uint32_t filing_depth;
    uint32_t default_depth;    // of checks of generic parameters' defaults
    Decl **blanket_extensions; // of a generic parameter
    Decl **variables;          // the global ones, in the order of their declarations
    const char **test_inputs;
    Decl *core_module;
    Decl *builtin_decls[BUILTIN_COUNT];
    Term *scalar_types[TYPE_F64 + 1];
    Term *error;
    const char *this_name;
    uint32_t lambda_count;
    bool has_user_operators;
    bool in_implicit_constructor; // conversions do not chain
    bool has_equalities;          // some constraint is an `==`
    // Sizes need IR types, which the monomorphiser makes.
    uint64_t (*measure)(void *data, Query query, Term *type, Term *layout);
    void *measure_data;
};

// ---- scope.c ----

Checker *checker_new(const FrontendOptions *options);
void check_error(Checker *c, Loc loc, const char *pattern, ...) PRINTF_LIKE(3, 4);
void check_note(Checker *c, Loc loc, const char *pattern, ...) PRINTF_LIKE(3, 4);
void guard_stack(Checker *c);
Scope enter_scope(Checker *c, Decl *container);
void leave_scope(Checker *c, Scope saved);
// Between these, errors are not reported; the second says whether there were none.
bool begin_attempt(Checker *c);
bool end_attempt(Checker *c, bool saved);
// Gives a declaration and everything in it their DeclInfo.
void adopt(Decl *decl, Decl *parent, Unit *unit);
Decl *new_decl(DeclKind kind, const char *name, Decl *parent, Loc loc);
Decl *new_variable(DeclKind kind, const char *name, Decl *parent, Term *type, uint32_t modifiers);
const Annotation *find_annotation(Annotation *annotations, const char *name); // ignores case
static inline bool has_annotation(const Decl *decl, const char *name) {
    return LEN(decl->annotations) && find_annotation(decl->annotations, name);
}
// A struct that lowers to its one field: Atomic<T>.
static inline bool is_transparent(const Term *type) {
    return is_decl_kind(type, DECL_STRUCT) && is_core(type->decl) && has_annotation(type->decl, "__transparent");
}
static inline bool is_resource(const Term *type) {
    return is_decl_kind(type, DECL_STRUCT) && is_core(type->decl) &&
           (has_annotation(type->decl, "__buffer") || has_annotation(type->decl, "__handle"));
}
// The core library's structs start as zeros, but for a RayQuery, which needs its constructor.
static inline bool is_plain_core_type(const Term *type) {
    return is_core(type->decl) && !has_annotation(type->decl, "__NonCopyableType");
}
Decl *enclosing_type_body(Decl *decl); // NULL if there is none
bool is_requirement(const Decl *decl);
bool is_instance_member(const Decl *decl);
const char *qualified_name(const Decl *decl);

#endif
