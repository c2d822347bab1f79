// Terms: types and compile-time values, interned so that equal terms are the same pointer.
//
// A TERM_DECL names a declaration with an argument for each generic parameter around it, outermost first. It serves
// as a type (a struct, an enum, an interface), as a reference to a function or a variable, and as the substitution
// for everything inside that declaration.
#ifndef SD_FRONTEND_CHECK_TYPES_TERMS_H
#define SD_FRONTEND_CHECK_TYPES_TERMS_H

#include "frontend/ast.h"

typedef struct Checker Checker;

typedef enum {
    TERM_ERROR,
    TERM_DECL,
    TERM_PARAM,       // decl: a generic parameter, or an interface's This
    TERM_ASSOCIATED,  // as TERM_DECL, of a required type or constant that is not known yet; the last argument is This
    TERM_CONJUNCTION, // of interfaces
    TERM_PACK,
    TERM_EXPAND, // the pack of args[0] for each member of args[1]
    TERM_EACH,
    TERM_CONSTANT,  // bits of `scalar`; all integers are TYPE_I64, so that 3u and 3 name the same type
    TERM_OPERATION, // op on args, which are `scalar`s; a conversion gives the kind in `bits`
    TERM_QUERY,     // the Query in `bits`, of args
} TermKind;

typedef enum {
    QUERY_COUNT,
    QUERY_SIZE,
    QUERY_ALIGNMENT,
    QUERY_TRIM_FIRST,
    QUERY_TRIM_LAST,
    QUERY_FIRST,
    QUERY_LAST
} Query;

// X(enumerator, name): the core library's types that the compiler knows.
// clang-format off
#define BUILTIN_TYPE_LIST(X) \
    X(VECTOR, "vector") X(MATRIX, "matrix") X(ARRAY, "Array") \
    X(POINTER, "Ptr") X(TUPLE, "Tuple") X(OPTIONAL, "Optional") \
    X(PAIR, "DifferentialPair") X(POINTER_PAIR, "DifferentialPtrPair") X(CONSTANT_BUFFER, "ConstantBuffer") \
    X(PARAMETER_BLOCK, "ParameterBlock") X(STRING, "String") X(NONE, "__None") \
    X(NULL, "__Null") X(LIST, "__List") X(DIFFERENTIABLE, "IDifferentiable") \
    X(DIFFERENTIABLE_POINTER, "IDifferentiablePtrType") X(ANY_SCALAR, "__BuiltinType") X(ANY_INTEGER, "__BuiltinIntegerType") \
    X(ANY_REAL, "__BuiltinRealType") X(ANY_ENUM, "__EnumType") X(ANY_ARITHMETIC, "__BuiltinArithmeticType") \
    X(ANY_LOGICAL, "__BuiltinLogicalType") X(FUNCTION, "IFunc") X(DESCRIPTOR, "DescriptorHandle")
// clang-format on

#define X(id, name) BUILTIN_##id,
typedef enum { BUILTIN_NOT, BUILTIN_SCALAR, BUILTIN_TYPE_LIST(X) BUILTIN_COUNT } Builtin;
#undef X

enum { ADDRESS_SPACE_GROUP_SHARED = 1 }; // as the core library's AddressSpace has it
enum { UNSIZED = -1, MAX_TERM_DEPTH = 200, MAX_TERM_SIZE = 1 << 15, MAX_SHAPE_SIZE = 4 };
enum { MAX_MATRIX_ROWS = 1024 }; // a matrix with more than MAX_SHAPE_SIZE is an array of its rows

// One source of a type's members: the type itself, a base, an extension or an interface.
typedef struct {
    Term *owner;     // the declaration with its arguments; for an interface, This is added
    Term *supertype; // what the type is by this facet; NULL for an extension
    Loc origin;      // where the conformance was declared
} Facet;

typedef enum { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES } Answer;

struct Term {
    TermKind kind;
    Builtin builtin;
    TypeKind scalar;
    Op op;
    Decl *decl;
    uint64_t bits;
    uint32_t count;
    Term **args;
    // What follows is not part of its identity.
    uint32_t depth, size; // as a tree
    bool is_open;         // mentions a generic parameter
    bool facets_known, near_facets_known, facets_in_progress;
    Facet *facets;
    Term **bounds; // the interfaces that constraints give it
    Term *equal_to;
    Decl *witness; // of a requirement: the function that satisfies it
    Type *lowered; // the rest belongs to the monomorphiser
    Type *stored;  // where a host can see it, if that differs
    struct Instance *instances;
    struct Union *as_union;
    bool is_being_lowered;
    Answer has_defaults : 2, holds_interface : 2;
};

Term *term_intern(Checker *c, Term key);
Term *term_decl(Checker *c, Decl *decl, Term *const *args);
// A declaration inside `owner`'s, with no generic parameters of its own.
Term *term_member(Checker *c, Decl *decl, Term *owner);
Term *term_param(Checker *c, Decl *param);
Term *term_pack(Checker *c, Term *const *members, uint32_t count);
// The pack of `pattern` for each member of `pack`, which its TERM_EACH parts, if any, run over in step.
Term *term_repeat(Checker *c, Term *pattern, Term *pack);
Term *term_each(Checker *c, Term *pack);
Term *term_int(Checker *c, int64_t number);
Term *term_constant(Checker *c, TypeKind kind, uint64_t bits);
// These two evaluate once their arguments allow it.
Term *term_operation(Checker *c, Op op, TypeKind operands, TypeKind result, Term *const *args, uint32_t count);
Term *term_query(Checker *c, Query query, Term *subject, Term *layout);
// A constant's bits as a scalar of this kind.
uint64_t term_bits(const Term *constant, TypeKind kind);

// Replaces the generic parameters of `reference`'s declaration by its arguments. A NULL argument stays as it is.
Term *substitute(Checker *c, Term *term, Term *reference);
Term *substitute_args(Checker *c, Term *term, Decl *owner, Term *const *args);
// Rebuilds an open term; `replace` gives what a part becomes, or NULL to go into it.
Term *rewrite_term(Checker *c, Term *term, Term *(*replace)(Checker *c, Term *term, void *data), void *data);
// Replaces each TERM_EACH of a known pack by its member at `index`.
Term *select_pack_member(Checker *c, Term *term, uint32_t index);
bool is_pack(const Term *term);
// A pack whose length is known.
bool is_fixed_pack(const Term *term);
bool term_mentions(const Term *term, const Term *part);
const char *term_name(Term *term); // as Slang source spells it

// ---- The built-in types ----

Decl *builtin_decl(Checker *c, Builtin builtin);
void recognise_builtin(Decl *core_decl);
// Missing arguments take their defaults.
Term *builtin_type(Checker *c, Builtin builtin, Term *first, Term *second, Term *third);
Term *scalar_type(Checker *c, TypeKind kind);
// Such as `float3x3` or `uint16_t`; NULL for any other name.
Term *shorthand_type(Checker *c, const char *name);
Term *tuple_type(Checker *c, Term *const *members, uint32_t count);

static inline bool is_error(const Term *term) { return term->kind == TERM_ERROR; }
static inline bool is_scalar_kind(const Term *type, TypeKind kind) {
    return type->builtin == BUILTIN_SCALAR && type->scalar == kind;
}
static inline bool is_void(const Term *type) { return is_scalar_kind(type, TYPE_VOID); }
static inline bool is_decl_kind(const Term *term, DeclKind kind) {
    return term->kind == TERM_DECL && term->decl->kind == kind;
}
static inline bool is_interface(const Term *type) {
    return is_decl_kind(type, DECL_INTERFACE) || type->kind == TERM_CONJUNCTION;
}
static inline bool is_shaped(const Term *type) {
    return type->builtin == BUILTIN_VECTOR || type->builtin == BUILTIN_MATRIX;
}
static inline bool is_constant_buffer(const Term *type) {
    return type->builtin == BUILTIN_CONSTANT_BUFFER || type->builtin == BUILTIN_PARAMETER_BLOCK;
}
static inline bool is_read_only_pointer(const Term *type) {
    return type->builtin == BUILTIN_POINTER && type->args[1]->kind == TERM_CONSTANT && type->args[1]->bits;
}
static inline Term *lane_type(Term *type) { return is_shaped(type) ? type->args[0] : type; }
static inline Term *associated_base(const Term *associated) { return associated->args[associated->count - 1]; }
// `lane` in the vector or matrix shape of `shape`.
Term *with_lane(Checker *c, Term *shape, Term *lane);
// The members of a tuple or a pack, as a pack; NULL for other types.
Term *tuple_members(Term *type);
// An interface value, or an associated type of one: which type it has is known only at run time.
bool is_dynamic(const Term *type);

#endif
