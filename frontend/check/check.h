// The checker: resolves names, types and overloads. A generic is checked once, against its constraints.
// Declarations are checked on demand, so that only what a program uses of the core library costs anything.
#ifndef SD_FRONTEND_CHECK_CHECK_H
#define SD_FRONTEND_CHECK_CHECK_H

#include "frontend/check/types/terms.h"
#include "frontend/syntax.h"
#include "ir/support/intern_set.h"

// A module: the files that see each other's declarations.
typedef struct Unit {
    const char **paths;
    Decl **files;
    struct Unit **visible;  // itself, what it imports, and what those export
    struct Unit **exported; // what importing it makes visible
    Decl *importing;        // while it is being loaded: the import that is being followed
    bool is_input;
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

typedef struct DeclInfo {
    Unit *unit; // NULL in the core library
    uint8_t progress[STEP_COUNT];
    Builtin builtin;
    TypeKind scalar;
    const char *path;  // of a namespace, a module, or a function or type with `using` in it
    const char **used; // the paths of its `using namespace`
    Decl *previous_case;
    const char *implemented; // of a file: the name after `implementing`
    Decl *loaded;            // of an import or an `__include`: the file
    bool has_chain;
    Decl **chain;     // its own generic parameters, after all those around it
    uint32_t index;   // of a generic parameter in its chain
    Decl *this_param; // the This of an interface; last in the chain of its members
    Term *self;       // the declaration applied to its own parameters
    Term *type;       // of a variable; a function's result; what an alias or extension names; an enum's tag
    Term **bases;
    uint32_t stamp; // of the last search that met it
    Term *value;    // of a constant or an enum case; a generic parameter's default
    Expr *init;     // checked
    // Functions:
    Decl **params; // `this` first, unless it is static or a constructor
    Decl *this_var;
    Decl *result_var; // `__return_val`
    Term *thrown;
    Stmt *body;                    // checked
    Decl *derivatives[MODE_COUNT]; // the signatures of fwd_diff and bwd_diff of it
    Term *stands_for;              // of a thunk: the function whose signature it has
    Decl *implementation;          // and the one that it calls, if any
    Decl *derived_from;
    Decl **variants; // of a core function: what fwd_diff and bwd_diff of it choose among
    Mode mode;
    Rule *rules;
    struct OverloadIndex *overload_index; // of the first global of its name
    uint8_t modes;                        // a bit for each Mode in which its body may be differentiated
    bool is_treated_as_differentiable;
    bool is_synthesised;
    bool has_errors;
    bool diffs_known;
    bool returns_place; // a call can be assigned to
    bool gives_value;   // some statement of its body does
    // Variables:
    DiffKind diff; // of a parameter or, in a function, of its result
    bool is_assigned;
    bool gives_size;    // of a specialisation constant
    Term *size_formula; // of an array whose size comes from such constants
    bool is_hoisted;    // declared before the switch that it is in
    Decl *shadowed;     // the local of the same name that it hides
    Decl *cbuffer;      // the global that a member of a `cbuffer` block is in
    Decl *bit_backing;  // the field that holds a bit field
    uint32_t bit_offset, bit_count;
    Decl *captured; // the variable that a lambda's field copies
    // Structs:
    Decl **fields;        // what it stores; a base struct is first
    Decl **named_fields;  // the same with bit fields rather than what holds them
    Decl **listed_fields; // those of them that a list or the synthesised constructor fills
    struct MemberIndex *member_index;
    Decl **extensions; // the user's
    Decl *base_field;
    bool is_lambda;
    bool has_conversions;       // an `__implicit_conversion` constructor
    bool is_finite;             // known not to hold itself
    bool is_unsized;            // ends in an array with no size
    const char *extensions_key; // under which the core library lists its extensions
    struct Place *place;        // belongs to the monomorphiser
} DeclInfo;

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
    return LEN(info(function)->params) && info(function)->params[0] == info(function)->this_var;
}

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

bool is_visible(Checker *c, const Decl *decl); // its module is imported here
bool is_accessible(Checker *c, Decl *decl);
typedef enum { VISIBILITY_PRIVATE, VISIBILITY_INTERNAL, VISIBILITY_PUBLIC } Visibility;
Visibility visibility_of(const Decl *decl);
// Adds a "did you mean" note, from the members of `type` or, if that is NULL, from what is in scope.
void suggest_name(Checker *c, Term *type, const char *name);

// ---- overload_index.c ----

enum { FEW_OVERLOADS = 8 };
// False only if the function surely does not take arguments of these types.
bool may_take(Checker *c, Decl *function, Term **types);
// Of what declared_in() gave, all that may, in order, and perhaps more. The caller frees the list.
Decl **overloads_for(Checker *c, Decl **overloads, Term **types);
Term **types_of(Expr **arguments);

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

// ---- fields.c ----

// Also sets the struct's `named_fields` and `listed_fields`.
Decl **fields_of(Checker *c, Decl *structure);
bool holds_atomic(Checker *c, Term *type); // at any depth
bool holds_resource(Checker *c, Term *type);
bool is_unsized(Checker *c, Term *type);
void check_fields(Checker *c, Decl *structure);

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

// ---- conversions.c, construction.c ----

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
// `Type(arguments)`.
Expr *construct(Checker *c, Loc loc, Term *type, Expr **arguments);
Expr *initialise_from_list(Checker *c, Expr *list, Term *type);
// The call of a struct's constructor that takes nothing, or NULL.
Expr *default_initialiser(Checker *c, Loc loc, Term *type);

// ---- calls.c, inference.c ----

Expr *call_expr(Checker *c, Loc loc, Expr *callee, Expr **arguments);
Expr *try_call(Checker *c, Loc loc, Expr *callee, Expr **arguments, Cost *cost); // NULL, silently, if nothing fits
Expr *overloads_expr(Loc loc, Expr *base, Member *members);
const char *argument_types(Expr **arguments);
const char *describe_signature(Checker *c, Decl *function, Term *reference);
Decl *find_accessor(Decl *storage, const char *name);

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

// ---- statements.c ----

Stmt *check_statement(Checker *c, Stmt *stmt);
Stmt *new_stmt(StmtKind kind, Loc loc, Expr *expr);
bool may_run_past(const Stmt *stmt);                   // its end
Stmt *find_handler(Checker *c, Loc loc, Term *thrown); // the catch for it, or NULL if the function throws it on

// ---- witnesses.c, differentials.c, rules.c ----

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
void attach_own_rules(Decl *function);
// Attaches a function with [ForwardDerivativeOf] or its kin to the function that it names.
void attach_as_rule(Checker *c, Decl *function);
void check_rules(Checker *c, Decl *function);
// A function with the derived signature of `function` that calls its rule, or NULL if it has none that fits.
Decl *find_custom_rule(Checker *c, Term *function, RuleKind kind);
// Does nothing the second time, or if the body is never differentiated.

#endif
