// The monomorphiser: writes high IR for the instances of checked functions that the entry points reach.
#ifndef SD_FRONTEND_MONO_MONO_H
#define SD_FRONTEND_MONO_MONO_H

#include "frontend/check/check.h"
#include "ir/derivative.h"
#include "ir/target/layout.h"

#include <setjmp.h>

// Where a value is, so that it can be read and written.
typedef enum {
    PLACE_VALUE,     // value: nowhere, so it can only be read
    PLACE_POINTER,   // value: its address
    PLACE_LAID_OUT,  // value: its address as a number, in device memory that has another layout than the IR's
    PLACE_PART,      // member `value` of parent, which has no address
    PLACE_SWIZZLE,   // of parent, by expr
    PLACE_ACCESSOR,  // the property or subscript `reference`, with arguments
    PLACE_CONVERTED, // parent, seen as another type
    PLACE_BITS,      // the bit field `field`, in parent
    PLACE_PACK,      // the places in arguments
} PlaceKind;

// What becomes of a derivative: it is kept, or Slang's rules drop it, or the user has detached it.
typedef enum { KEPT, DROPPED, DETACHED } Keeping;

typedef struct Lvalue {
    PlaceKind kind;
    Term *type;
    Value *value;
    struct Lvalue *parent, **arguments;
    Expr *expr;
    Decl *field;
    Term *reference;
    Layout layout;
    Keeping reads, writes;
    bool is_precise;
} Lvalue;

typedef enum {
    INSTANCE_DIRECT = 1 << 0, // an interface's own body for a requirement
    INSTANCE_ENTRY = 1 << 1,
    INSTANCE_RULE = 1 << 2, // of a thunk: adapts it to the IR's signature for a custom derivative
} InstanceFlag;

enum { SPACE_BITS = 3, MAX_SPECIALISED_PARAMS = 64 / SPACE_BITS };

typedef struct Instance {
    Term *reference;
    uint64_t spaces; // SPACE_BITS for each parameter: where what it is passed by reference lies
    uint32_t flags;
    Term *known;      // NULL, or for each parameter: the type in its interface value, its String or address, or void
    Loc origin;       // where the user's code first needed it
    Function *primal; // of a rule
    Function *function;
    Global *global; // of a variable
    Function *requests[MODE_COUNT];
    struct Instance *next; // of the same reference
} Instance;

// The IR type of an interface value: a tag, then a field for each type that the program puts in it.
// An associated type of one has the same tags.
typedef struct Union {
    Term *type;
    Type *lowered;
    struct Union *root, **followers;
    Term **arms;
    struct {
        Term *key;
        uint32_t value;
    } * tags;
    uint32_t mapped; // fields whose differentials have been looked for
    struct Conformance *conformances;
} Union;

typedef struct Mono Mono;

// A function that depends on all the arms of a union, and so is written last.
typedef struct Deferred {
    void (*write)(struct Mono *m, struct Deferred *self);
    Function *function;
    Instance *instance;
    Term *from, *to, *detail;
    Loc loc;
} Deferred;

typedef struct {
    void (*write)(struct Mono *m, struct Deferred *self);
    Term *from, *to, *detail;
} DeferredKey;

// Where a break, a continue or a throw goes.
typedef struct {
    Stmt *stmt;
    Value *left, *continued; // blocks
    uint32_t defer_count;
} Exit;

typedef struct {
    Instance *instance;
    Term *reference; // the substitution in force
    Builder b;
    bool is_differentiable;
    bool is_expanding;
    uint32_t pack_index;
    uint32_t depth; // of regions
    Exit *exits;
    Stmt **defers;
    Value *error_out; // of a function that throws: its Optional error
} Frame;

typedef struct Conformance {
    Term *type, *interface;
    uint32_t id;
} Conformance;

typedef struct {
    uint32_t key;
    const char *value;
} KnownString;

struct Mono {
    Checker *c;
    Module *module;
    Frame f;
    Instance **pending;
    Deferred *deferred;
    struct {
        DeferredKey key;
        Function *value;
    } * deferred_functions;
    struct {
        Type *key;
        Union *value;
    } * unions;
    struct {
        Type *key;
        uint32_t value;
    } * part_counts; // of each struct: its fields and theirs
    struct {
        Type *key, *value;
    } * element_pointers;    // by the type of the buffer
    Type **special_pointers; // an Instance's `known` has positions in this list
    uint32_t arm_count;      // of all unions
    Conformance *conformances;
    bool has_read_conformances;
    bool is_all_precise, has_precise_values;
    Instance **statics; // the variables that an entry point initialises
    Function **declared_differentiable;
    KnownString *strings;    // a String is its hash
    Term **undifferentiated; // structs that wait for their differentials
    Union **unfilled;
    jmp_buf *unlinked; // where stop_if_only_checking() goes
    uint32_t type_depth, global_depth;
};

static inline Builder *builder(Mono *m) { return &m->f.b; }
static inline bool has_ended(const Mono *m) { return m->f.b.block->last && is_terminator(m->f.b.block->last); }
static inline Type *rows_type(Type *row, uint32_t count) {
    return (count > MAX_SHAPE_SIZE ? type_array : type_matrix)(row, count);
}
static inline uint64_t round_up(uint64_t size, uint32_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}
static inline bool has_rows(const Type *type) { return type->kind == TYPE_MATRIX || type->kind == TYPE_ARRAY; }
// For what a module may leave to another: if the source is only being checked, ends that without an error.
void stop_if_only_checking(Mono *m);
_Noreturn void mono_fail(Mono *m, const char *pattern, ...) PRINTF_LIKE(2, 3);

// ---- types.c ----

Term *concrete(Mono *m, Term *term);
void require_linked(Mono *m, const Term *term); // fails if it needs an `extern` constant that has no value
Type *lower_type(Mono *m, Term *type);          // of a concrete type
Type *lower_address(Mono *m, Term *type);       // of a pointer type, as an IR pointer
Type *lower_member(Mono *m, Term *type);        // likewise, but void is an empty struct
Layout layout_named(const Term *name);          // by one of the core library's IBufferDataLayout types, or NULL
uint64_t measure_type(void *mono, Query query, Term *type, Term *rules);
void add_fields(Mono *m, Term *type, Type *lowered, Type *(*lower)(Mono *m, Term *type));
bool holds_atomics(Mono *m, Term *type);

// ---- declarations.c ----

// Fails if the declaration, which a kernel has reached, has an attribute or a qualifier that is refused.
void refuse_unsupported_words(const Mono *m, const Decl *decl);
void describe_user_attributes(Mono *m, Attribute **attributes, Decl *decl);
// That a buffer is a parameter block, or has a layout of its own.
void describe_buffer(Attribute **attributes, const Term *type);
// These say what the IR's type does not. The second and the third include the first.
void describe_variable(Mono *m, Attribute **attributes, Decl *decl, Term *type);
void describe_field(Mono *m, Attribute **attributes, Decl *field, Term *type);
// For a global or a kernel's parameter that the host binds. As in slangc, only a global takes `register`.
void describe_parameter(Mono *m, Attribute **attributes, Decl *decl, Term *type);
void check_packed_fields(const Decl *structure, Type *lowered);

// ---- instances.c, globals.c, entries.c ----

Instance *instance_of(Mono *m, Term *reference, uint64_t spaces, uint32_t flags);
Instance *specialised_instance(Mono *m, Term *reference, uint64_t spaces, uint32_t flags, Term *known);
Instance *find_instance(Term *reference, uint64_t spaces, uint32_t flags, bool *is_new);
Frame enter_function(Mono *m, Function *function, Instance *instance); // returns the frame to restore
Lvalue **parameter_places(Mono *m, Instance *instance);
void emit_return(Mono *m, Value *result);
void emit_pending(Mono *m);
void fail_undefined(Mono *m, const Decl *function, Loc use);
Lvalue *global_place(Mono *m, Term *reference);
void emit_static_local(Mono *m, Decl *variable);
void declare_parameters(Mono *m);
void initialise_statics(Mono *m);
void add_roots(Mono *m);
Value *system_value(Mono *m, const Decl *param, Term *type); // NULL if it is a uniform
bool is_system_semantic(const char *semantic);
bool is_system_value(Mono *m, const Decl *param, Term *type);
// Adds lines to the entry point's `system_values`, since reflection lists these parameters too.
void record_system_value(Mono *m, Function *entry, uint32_t position, const char *path, const Decl *param, Term *type);
Function *entry_point(Mono *m, Term *reference);

// ---- places.c, values.c, calls.c, conversions.c, builtins.c, bits.c, statements.c ----

Lvalue *value_place(Term *type, Value *value);
Lvalue *pointer_place(Term *type, Value *pointer);
Lvalue *temporary_place(Mono *m, Term *type, Value *value, const char *name);
Lvalue *emit_place(Mono *m, Expr *expr);
Lvalue *member_place(Mono *m, Lvalue *aggregate, Value *index, Term *type);
Lvalue *field_place(Mono *m, Lvalue *object, Decl *field);
Value *load_place(Mono *m, Lvalue *place);
void store_place(Mono *m, Lvalue *place, Value *value);
// What a declaration's `no_diff` means. In the core library, the user has not asked for it.
Keeping declared_keeping(const Decl *decl);
Value *kept_as(Mono *m, Keeping keeping, Value *value);
bool has_own_layout(const Term *type); // a pointer to a PLACE_LAID_OUT

Value *emit(Mono *m, Expr *expr);                     // NULL for void
Value *emit_in(Mono *m, Term *reference, Expr *expr); // under another declaration's generic arguments
Value *emit_operation(Mono *m, Op op, uint32_t count, Value **operands);
bool has_defaults(Mono *m, Term *type);
// `runs_constructor` is false for the `this` of one.
Value *default_value(Mono *m, Term *type, bool runs_constructor);
Value *gather(Mono *m, Type *type, Value **members);
// The scalars of a vector or a matrix, in order; and the other way.
void append_lanes(Mono *m, Value ***lanes, Value *value);
Value *from_lanes(Mono *m, Type *type, Value **lanes, uint32_t *next);

Lvalue *argument_value(Mono *m, Expr *argument, Decl *param, Term *reference); // the default if `argument` is NULL
Lvalue **argument_places(Mono *m, Expr *call, Term *reference);
Value *emit_invoke(Mono *m, Expr *call);
// `site`, which may be NULL, gives the call's flags and what surrounds it.
Value *emit_call(Mono *m, Term *reference, Lvalue **arguments, const Expr *site);
Lvalue *emit_reference(Mono *m, Term *reference, Lvalue **arguments);
bool is_intrinsic(const Decl *function);
Value *emit_intrinsic(Mono *m, Term *reference, Lvalue **arguments, Type *result);

Value *convert(Mono *m, Value *value, Term *from, Term *to);
Value *convert_lanes(Mono *m, Value *value, Type *to);
enum { MAX_REINTERPRETED_SCALARS = 1 << 16 };
Value *reinterpret(Mono *m, Value *value, Type *to); // with matrices in the default order
Value *reinterpret_in(Mono *m, Layout layout, Value *value, Type *to);
Value *load_bytes(Mono *m, Value *buffer, Value *offset, Type *type);
void store_bytes(Mono *m, Value *buffer, Value *offset, Value *value);
Value *member_address(Mono *m, Value *address, Layout layout, Type *aggregate, Value *index);
Value *load_laid_out(Mono *m, Value *address, Layout layout, Type *type);
void store_laid_out(Mono *m, Value *address, Layout layout, Value *value);

void emit_statement(Mono *m, Stmt *stmt);
void emit_throw(Mono *m, Stmt *handler, Value *error);
// Appends to a region of a control op until leave_region().
Builder enter_region(Mono *m, Value *control, uint32_t region);
void leave_region(Mono *m, Builder outer, Value *yielded);
void end_then(Mono *m, Value *branch, Builder outer); // leaves the first region of an `if` that has no else
// Opens a `block` if anything will break out of it.
typedef struct {
    Value *block;
    Builder outer;
} Escape;
Escape begin_escape(Mono *m, bool is_needed);
void end_escape(Mono *m, Escape escape);
// Runs the deferred statements after the first `defer_count`, and forgets them.
void end_scope(Mono *m, uint32_t defer_count);

// ---- switches.c ----

void emit_switch(Mono *m, Stmt *stmt);

// ---- precise.c ----

// Says that a value is `precise` or, of a variable's address, that all stored there is. `value` may be NULL.
void mark_precise(Mono *m, Value *value);
Value *emit_precise_if(Mono *m, bool is_precise, Expr *expr);
void spread_precise_flags(Module *module);

// ---- pointers.c ----

bool is_differentiable_pointer(Mono *m, Term *type);
// Whether this is the address of a variable or of a buffer's element, which has another IR type than `type` has.
bool is_special_pointer(Mono *m, Term *type, Value *value);
Value *pointer_address(Mono *m, Value *pointer); // an IR pointer into any memory
Value *raw_pointer(Mono *m, Value *pointer);     // fails unless it is a device or shared pointer
Value *as_pointer(Mono *m, Value *address, Term *type);
Value *address_of_place(Mono *m, Lvalue *place, Term *type);
Value *move_pointer(Mono *m, Value *pointer, Value *count, Term *type);
Value *convert_pointer(Mono *m, Value *value, Term *from, Term *to); // one of the two is a pointer
_Noreturn void fail_escaping_address(Mono *m);

// ---- sizes.c ----

void describe_array_size(Mono *m, Global *global, const Decl *variable);
void describe_group_size(Mono *m, Function *entry, Term *reference);
Value *declared_group_size(Mono *m, Term *reference);
Value *sizing_constant(Mono *m, Global *constant); // the value of one that gives a size

// ---- resources.c ----

Value *heap_element(Mono *m, Term *resource, Term *binding, Value *index);
Value *retype_resource(Mono *m, Value *untyped, Term *resource);
void emit_unsupported(Mono *m, const char *feature);
bool is_texel(const Lvalue *place); // of a texture: it has no address, but atomics work on it
Value *emit_atomic(Mono *m, Op op, Lvalue **arguments);

// ---- strings.c ----

Value *emit_string(Mono *m, const char *text);
const char *string_of(Mono *m, Value *string); // which must be a constant
void emit_print(Mono *m, const char *pattern, Value *arguments, Term *types);

// ---- dynamic.c ----

Type *lower_union(Mono *m, Term *type);
Union *union_of(Mono *m, Term *type);
void fill_unions(Mono *m);
Term *root_interface(Term *type); // what an associated type was found through
// What a dynamic type is when the interface value that it comes from holds `arm`.
Term *type_for_arm(Checker *c, Term *type, Term *arm);
Value *inject(Mono *m, Union *u, uint32_t index, Value *value);
int known_tag(const Value *value); // of what inject() made, whose third operand is the contents; otherwise -1
typedef void EmitArm(Mono *m, Deferred *self, uint32_t index);
// Branches on a union of `self->from`, or on the tag of one.
void dispatch_on(Mono *m, Value *selector, EmitArm *emit_arm, Deferred *self);
// `second`, the type of another parameter, may be NULL.
Function *deferred_function(Mono *m, Deferred wanted, const char *verb, Type *result, Type *param, Type *second);
void write_deferred(Mono *m);
// The value of an interface's constant for the type that `object` has.
Value *select_by_tag(Mono *m, Value *object, Term *constant, Term *type);
Value *convert_dynamic(Mono *m, Value *value, Term *from, Term *to);
Value *emit_has_type(Mono *m, Value *value, Term *type, Term *wanted);

// ---- dispatch.c ----

// Whether a call must choose its callee by an interface value's type; and whether that comes as an extra tag.
bool needs_dispatch(Mono *m, Term *reference);
bool needs_tag(Mono *m, Term *reference);
// Such a call goes by the type in one value, so it fails if another for the same parameter might hold a second type.
void require_one_type(Mono *m, Term *reference, const Expr *call, Lvalue **arguments);
// Makes such a call if the type is known already. Returns whether it did.
bool dispatch_at_once(Mono *m, Term *reference, Lvalue **arguments, const Expr *site, Value **result);
void defer_dispatch(Mono *m, Instance *instance);

// ---- objects.c ----

void read_conformances(Mono *m);
Value *create_object(Mono *m, Term *interface, Value *id, Value *data, Term *data_type);
// Or a differentiable pointer: what has another type in memory. Does not count what pointers refer to.
bool holds_interface(Mono *m, Term *type);
// The type in memory that a host can see; and a value from that to its usual type, or back.
Type *lower_stored(Mono *m, Term *type);
Value *repack(Mono *m, Value *value, Type *to);

// ---- derivatives.c ----

void attach_rules(Mono *m, Instance *instance);
Function *request_for(Instance *instance, Mode mode);
void emit_derivative_call(Mono *m, Instance *instance);
void emit_rule_adaptor(Mono *m, Instance *instance);
Value *zero_differential(Mono *m, Term *type);

#endif
