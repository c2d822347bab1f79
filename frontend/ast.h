// The syntax tree. Types are written as expressions. Lists are stb_ds arrays, and names are interned.
// The parser sets the fields above each "Set by the checker" line.
#ifndef SD_FRONTEND_AST_H
#define SD_FRONTEND_AST_H

#include "frontend/vocabulary.h"
#include "ir/ir.h"

typedef struct Expr Expr;
typedef struct Stmt Stmt;
typedef struct Decl Decl;
typedef struct Term Term; // a checked type or compile-time value: frontend/check/types/terms.h

typedef enum {
    MOD_STATIC = 1 << 0,
    MOD_CONST = 1 << 1, // also `let` and `constexpr`
    MOD_IN = 1 << 2,    // `inout` is both
    MOD_OUT = 1 << 3,
    MOD_REF = 1 << 4, // `__ref`
    MOD_CONSTREF = 1 << 5,
    MOD_UNIFORM = 1 << 6,
    MOD_GROUPSHARED = 1 << 7,
    MOD_NO_DIFF = 1 << 8, // on a function: its result
    MOD_PUBLIC = 1 << 9,
    MOD_INTERNAL = 1 << 10,
    MOD_PRIVATE = 1 << 11,
    MOD_EXTERN = 1 << 12,
    MOD_EXPORT = 1 << 13,
    MOD_EXTERN_CPP = 1 << 14,
    MOD_EXPORTED = 1 << 15, // `__exported import`
    MOD_OVERRIDE = 1 << 16,
    MOD_ROW_MAJOR = 1 << 17,
    MOD_COLUMN_MAJOR = 1 << 18,
    MOD_EACH = 1 << 19,       // a generic parameter that is a pack
    MOD_ENUM_CLASS = 1 << 20, // `enum class`
    MOD_CONSTEXPR = 1 << 21,  // beside MOD_CONST
    MOD_GLOBAL = 1 << 22,     // `__global`
    MOD_PRECISE = 1 << 23,
    MOD_COHERENT = 1 << 24, // also `globallycoherent`
    MOD_VOLATILE = 1 << 25,
    MOD_UNORM = 1 << 26,
    MOD_SNORM = 1 << 27,
    MOD_PRAGMA_ROW_MAJOR = 1 << 28, // the `#pragma pack_matrix` that is in force
    MOD_PRAGMA_COLUMN_MAJOR = 1 << 29,

    MOD_MATRIX_ORDER = MOD_ROW_MAJOR | MOD_COLUMN_MAJOR,
    // These may also stand inside a variable's type, or in an alias that it names.
    MOD_OF_TYPES = MOD_MATRIX_ORDER | MOD_PRECISE | MOD_COHERENT | MOD_VOLATILE | MOD_UNORM | MOD_SNORM,
} Modifier;

// `[Name(arguments)]`. `[[vk::binding(0)]]` has the name "vk::binding". Modifiers with arguments are annotations
// too: `register(t0, space1)`, `__implicit_conversion(400)`, and `__op(name)` in the core library. Each part of a
// `layout(...)` is one, so `layout(set = 1)` has the name "layout(set)" and one argument.
typedef struct {
    const char *name;
    Expr **arguments;
    Loc loc;
    const Word *word; // its row in the vocabulary; NULL if it has none, or was not written by the user
} Annotation;

typedef enum {
    EXPR_INT,           // integer, scalar: the kind that its suffix and size give it; also a character
    EXPR_FLOAT,         // real, scalar
    EXPR_BOOL,          // integer
    EXPR_STRING,        // name: the contents, unescaped, adjacent literals joined
    EXPR_NONE,          // `none`
    EXPR_NULL,          // `nullptr`
    EXPR_NAME,          // name; also `this` and `This`, and `operator+` as "operator+"
    EXPR_MEMBER,        // base.name or base::name; base is NULL for `::name`. `p->x` is `(*p).x`
    EXPR_GENERIC,       // base<arguments>
    EXPR_CALL,          // base(arguments); also `sizeof(x)`, `countof(x)`, `fwd_diff(f)` and the like
    EXPR_INDEX,         // base[arguments]; also array types, with no arguments if unsized
    EXPR_UNARY,         // name arguments[0]: "-" "+" "!" "~" "*" "&" "++" "--"
    EXPR_POSTFIX,       // arguments[0] name: "++" "--"
    EXPR_BINARY,        // arguments[0] name arguments[1]; also "," and `IA & IB`
    EXPR_ASSIGN,        // arguments[0] name= arguments[1]; name is NULL for "=", "+" for "+="
    EXPR_CONDITIONAL,   // arguments[0] ? arguments[1] : arguments[2]
    EXPR_CAST,          // (base)arguments[0]
    EXPR_LIST,          // { arguments }
    EXPR_TUPLE,         // (arguments) with other than one, from language version 2026 on
    EXPR_IS,            // base is arguments[0]
    EXPR_AS,            // base as arguments[0]
    EXPR_NO_DIFF,       // no_diff base, before an expression or a type
    EXPR_TRY,           // try base
    EXPR_EACH,          // each base
    EXPR_EXPAND,        // expand base
    EXPR_LAMBDA,        // decl: a function named "operator()" with no result type; `=> x` has the body `{ return x; }`
    EXPR_POINTER_TYPE,  // base*
    EXPR_FUNCTION_TYPE, // functype (arguments) -> base
    EXPR_DECL_TYPE,     // decl: a struct or enum declared where a variable's type stands; the parser lists it too
    EXPR_TARGET_CODE,   // name: `spirv_asm { ... }` as text with $0.. for arguments
// Made by the checker; each is described there.
#define CHECKED_EXPR(id) EXPR_##id,
#include "frontend/checked_exprs.def"
#undef CHECKED_EXPR
} ExprKind;

// Packed, since a large program has millions. The checker sets `op` and `flags` too.
struct Expr {
    ExprKind kind : 8;
    TypeKind scalar : 8;
    Op op : 8;
    bool has_suffix; // of a number
    uint32_t flags;
    Loc loc; // of the operator, the member's name, or the opening bracket of a call or an index
    Expr *base;
    Expr **arguments;
    const char *name;
    Decl *decl;
    union {
        uint64_t integer;
        double real;
    };
    // Set by the checker:
    Term *type;
    Term *term;
    Stmt *handler; // of a call that may throw: its catch, or NULL to throw it on
    union {
        struct {
            struct Member *members;
            Expr *launch; // of a kernel: what __dispatch_kernel does before the call
        };
        struct { // of EXPR_LET and EXPR_STORE; these belong to the monomorphiser
            struct Value *value;
            struct Lvalue *place;
        };
    };
};

typedef enum {
    STMT_BLOCK,    // statements; also the empty statement
    STMT_DECLS,    // decls, in the enclosing scope
    STMT_EXPR,     // expr
    STMT_IF,       // expr, body, otherwise; `if (let x = e)` has decls[0], with its initialiser, and no expr
    STMT_CHAIN,    // a long run of `else if`: statements, each a STMT_IF with no else; otherwise
    STMT_LOOP,     // init, expr, step, body, any but the last NULL: `for` and `while`
    STMT_DO_WHILE, // body, expr
    STMT_SWITCH,   // expr, statements: the contents of its braces
    STMT_CASE,     // expr, NULL for `default`: the label alone, wherever it stands
    STMT_BREAK,    // label or NULL
    STMT_CONTINUE,
    STMT_RETURN,        // expr or NULL
    STMT_DEFER,         // body
    STMT_THROW,         // expr
    STMT_CATCH,         // do body catch (decls[0], if any) otherwise; further catches wrap it as their body
    STMT_TARGET_SWITCH, // statements; each STMT_CASE has an EXPR_NAME or NULL
    STMT_TARGET_CODE,   // `__intrinsic_asm "text";`: expr is an EXPR_TARGET_CODE with any further arguments
} StmtKind;

struct Stmt {
    StmtKind kind;
    Loc loc;
    const char *label; // `label: for (...)`, or what a `break` names
    Annotation *annotations;
    Expr *expr, *step;
    Stmt *init, *body, *otherwise;
    Stmt **statements;
    Decl **decls;
    // Set by the checker:
    Stmt *target; // what a break or continue leaves
    bool is_left, is_continued;
    Term *term; // a loop's [MaxIters]; a case's value
};

typedef enum {
    DECL_MODULE,          // members; name: that of `module X;`, or NULL
    DECL_IMPORT,          // name: a path such as "a/b", or the quoted text
    DECL_INCLUDE,         // `__include`, likewise
    DECL_NAMESPACE,       // members; `namespace A.B` nests
    DECL_USING,           // type_expr
    DECL_STRUCT,          // generics, bases, members; also `class`. Anonymous ones have the name "struct"
    DECL_INTERFACE,       // generics, bases, members
    DECL_ENUM,            // bases, members; name is NULL if anonymous
    DECL_ENUM_CASE,       // init
    DECL_EXTENSION,       // generics, type_expr, bases, members
    DECL_ALIAS,           // generics, type_expr: `typedef` and `typealias`; also `struct A : I = B;`
    DECL_ASSOCIATED_TYPE, // bases
    DECL_VARIABLE,        // type_expr (NULL to infer; array brackets folded in), init, semantic, bit_width
    DECL_PARAMETER,       // the same; name may be NULL
    DECL_CBUFFER,         // `cbuffer Name { members }`
    DECL_FUNCTION,        // generics, params, type_expr (NULL for void), throws, body; operators are "operator+"
    DECL_CONSTRUCTOR,     // `__init`, which is its name: generics, params, body
    DECL_PROPERTY,        // type_expr, members: accessors
    DECL_SUBSCRIPT,       // `__subscript`, which is its name: generics, params, type_expr, members: accessors
    DECL_ACCESSOR,        // name: "get", "set" or "ref"; params if written; body
    DECL_TYPE_PARAMETER,  // init: the default. `T : I` becomes a constraint of the generic declaration
    DECL_VALUE_PARAMETER, // type_expr (NULL if missing), init
} DeclKind;

typedef enum {
    CONSTRAINT_CONFORMS, // subject : bound; `T : IA, IB` in a where clause gives two
    CONSTRAINT_EQUALS,   // subject == bound
    CONSTRAINT_CONVERTS, // bound(subject)
    CONSTRAINT_CONVERTS_IMPLICITLY,
    CONSTRAINT_HOLDS, // subject is any other predicate, such as nonempty(T)
} ConstraintKind;

typedef struct {
    ConstraintKind kind;
    Loc loc;
    bool optional;
    Expr *subject, *bound;
    // Set by the checker:
    Term *subject_term, *bound_term;
} Constraint;

struct Decl {
    DeclKind kind;
    Loc loc; // of its name
    const char *name;
    uint32_t modifiers;
    Annotation *annotations;
    Decl *parent;    // what lists it as a member, parameter or generic parameter; NULL for a local
    Decl **generics; // from `<...>` or `__generic<...>`
    Constraint *constraints;
    Expr **bases;
    Decl **members;
    Decl **params;
    Expr *type_expr, *init, *throws, *bit_width;
    const char *semantic;
    Stmt *body;
    // Set by the checker:
    struct DeclInfo *info;
};

#endif
