// What the checker learns of each declaration, in one part for each job.
#ifndef SD_FRONTEND_CHECK_DECL_INFO_H
#define SD_FRONTEND_CHECK_DECL_INFO_H

#include "frontend/check/types/terms.h"
#include "frontend/syntax.h"

// A module: the files that see each other's declarations.
typedef struct Unit {
    const char **paths;
    Decl **files;
    struct Unit **visible;  // itself, what it imports, and what those export
    struct Unit **exported; // what importing it makes visible
    Decl *importing;        // while it is being loaded: the import that is being followed
    bool is_input;
    bool unscoped_enums;   // by the option
    bool is_public;        // `public module`: so is all in it, unless it says otherwise
    bool members_inherit;  // from language version 2026 on, a public struct's members are public
    bool hides_by_default; // has a `module` line or states a visibility, so only what is public can be imported
} Unit;

typedef enum { RULE_FWD = MODE_FWD, RULE_BWD = MODE_BWD, RULE_SUBSTITUTE, RULE_KIND_COUNT } RuleKind;

// A custom derivative or a primal substitute.
typedef struct {
    RuleKind kind;
    Loc loc;
    Expr *name;     // from [ForwardDerivative(name)] and its kin
    Decl *function; // or the function that has [ForwardDerivativeOf] or its kin
    Term *instance; // and the generic arguments that it gives there
    Decl *near_miss;
} Rule;

typedef enum { STEP_GENERICS, STEP_HEADER, STEP_BODY, STEP_VALUE, STEP_COUNT } Step;
typedef enum { NOT_STARTED, IN_PROGRESS, FINISHED } Progress;

// Of a module, a namespace or an import; and of a function or a type with `using` in it.
typedef struct {
    const char *path;
    const char **used;       // the paths of its `using namespace`
    const char *implemented; // of a file: the name after `implementing`
    Decl *loaded;            // of an import or an `__include`: the file
} FileInfo;

typedef struct {
    bool has_chain;
    Decl **chain;     // its own generic parameters, after all those around it
    Decl *this_param; // the This of an interface; last in the chain of its members
} GenericInfo;

typedef struct {
    Decl **params; // `this` first, unless it is static or a constructor
    Decl *this_var;
    Decl *result_var; // `__return_val`
    Term *thrown;
    Stmt *body;                           // checked
    Term *stands_for;                     // of a thunk: the function whose signature it has
    Decl *implementation;                 // and the one that it calls, if any
    struct OverloadIndex *overload_index; // of the first global of its name
    bool returns_place;                   // a call can be assigned to
    bool gives_value;                     // some statement of its body does
} FunctionInfo;

typedef struct {
    Decl *derivatives[MODE_COUNT]; // the signatures of fwd_diff and bwd_diff of it
    Decl *derived_from;            // of such a signature: the primal, and
    Mode mode;                     // which of the two it is
    Decl **variants;               // of a core function: what fwd_diff and bwd_diff of it choose among
    Rule *rules;
    uint8_t modes; // a bit for each Mode in which its body may be differentiated
    bool is_treated_as_differentiable;
    bool diffs_known;
    DiffKind diff; // of a parameter or, in a function, of its result
} DerivativeInfo;

typedef struct {
    bool is_assigned;
    bool is_hoisted;   // declared before the switch that it is in
    Decl *shadowed;    // the local of the same name that it hides
    Decl *cbuffer;     // the global that a member of a `cbuffer` block is in
    Decl *bit_backing; // the field that holds a bit field
    uint32_t bit_offset, bit_count;
    Decl *captured;       // the variable that a lambda's field copies
    struct Lvalue *place; // belongs to the monomorphiser
} VariableInfo;

typedef struct {
    Decl **fields;        // what it stores; a base struct is first
    Decl **named_fields;  // the same with bit fields rather than what holds them
    Decl **listed_fields; // those of them that a list or the synthesised constructor fills
    Decl *base_field;
    struct MemberIndex *member_index;
    Decl **extensions;          // the user's
    const char *extensions_key; // under which the core library lists its extensions
    bool is_lambda;
    bool has_conversions; // an `__implicit_conversion` constructor
    bool is_finite;       // known not to hold itself
    bool is_unsized;      // ends in an array with no size
} StructInfo;

// The parts that do not apply to a declaration's kind stay zero.
typedef struct DeclInfo {
    Unit *unit; // NULL in the core library
    uint8_t progress[STEP_COUNT];
    bool is_synthesised, has_errors;
    Builtin builtin;
    TypeKind scalar;
    uint32_t index; // of a generic parameter in its chain, or of a field in its struct
    uint32_t stamp; // of the last search that met it
    Term *self;     // the declaration applied to its own parameters
    Term *type;     // of a variable; a function's result; what an alias or extension names; an enum's tag
    Term **bases;
    Term *value; // of a constant or an enum case; a generic parameter's default
    Expr *init;  // checked
    Decl *previous_case;
    bool was_reported;  // of a uniform that has an initial value
    bool gives_size;    // of a specialisation constant
    Term *size_formula; // of an array whose size comes from such constants
    FileInfo file;
    GenericInfo generic;
    FunctionInfo function;
    DerivativeInfo derivative;
    VariableInfo variable;
    StructInfo structure;
} DeclInfo;

static inline DeclInfo *info(const Decl *decl) { return decl->info; }
static inline bool is_core(const Decl *decl) { return !decl->info->unit; }
static inline bool is_callable(const Decl *decl) {
    return decl->kind == DECL_FUNCTION || decl->kind == DECL_CONSTRUCTOR || decl->kind == DECL_ACCESSOR;
}
static inline bool is_type_body(const Decl *decl) {
    return decl->kind == DECL_STRUCT || decl->kind == DECL_INTERFACE || decl->kind == DECL_ENUM ||
           decl->kind == DECL_EXTENSION;
}
static inline bool is_by_reference(const Decl *param) { return param->modifiers & (MOD_OUT | MOD_REF); }
static inline bool has_this(const Decl *function) {
    return LEN(info(function)->function.params) &&
           info(function)->function.params[0] == info(function)->function.this_var;
}

#endif
