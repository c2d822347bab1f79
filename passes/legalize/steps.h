// The steps of legalisation, one a file, and what they share. legalize.c gives their order.
#ifndef SD_PASSES_LEGALIZE_STEPS_H
#define SD_PASSES_LEGALIZE_STEPS_H

#include "ir/target/bindings.h"
#include "passes/legalize/legalize.h"
#include "passes/passes.h"

// Where a resource lies in one of Metal's argument buffers: a step from its parent, which is a struct, an array or a
// constant buffer.
typedef struct ArgumentPath {
    const struct ArgumentPath *parent; // NULL for the argument buffer itself
    Global *buffer;                    // that
    Type *type;
    uint32_t field; // of a parent that is a struct
    bool in_array;  // at any depth, so that its global is a flat array
} ArgumentPath;

typedef enum { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES } Answer;

typedef struct {
    Module *module;
    Target target;
    LegalizeOptions options;
    // What the first step has met, so that a later one need not walk the module to find nothing.
    bool has_op[OP_COUNT], has_atomics, has_precise, calls_entry;
    Answer *resource_answers; // for carries_resource(), by type id
    // The globals that stand for the resources in argument buffers, until load_from_argument_buffers().
    struct {
        Global *key;
        const ArgumentPath *value;
    } * arguments;
} Legalizer;

void lower_sums(Legalizer *l);
void resolve_target_switches(Legalizer *l);
void split_combined_samplers(Legalizer *l);
void inline_illegal_signatures(Legalizer *l);
void find_needed_constants(Legalizer *l);
void refuse_unsupported(Legalizer *l);
void place_ray_queries(Legalizer *l);
void drop_views(Legalizer *l);
void give_atomic_textures_formats(Legalizer *l);
void bind_parameters(Legalizer *l);
void select_resources_by_number(Legalizer *l);
void resolve_shared_pointers(Legalizer *l);
void insert_bounds_checks(Legalizer *l);
void expand_float_atomics(Legalizer *l);
void access_bytes_as_words(Legalizer *l);
void load_from_argument_buffers(Legalizer *l);
void apply_storage_types(Legalizer *l);
void resolve_group_size(Legalizer *l);
void check_overlaps(Legalizer *l, Global **declared);
void check_demands(Legalizer *l);
void prove_barriers_uniform(Legalizer *l);
void narrow_barriers(Legalizer *l);
void order_coherent_accesses(Legalizer *l);
void expand_double_basics(Legalizer *l);
void flag_precise_callees(Legalizer *l);
void expand_ops(Legalizer *l);
void hide_precise_values(Legalizer *l);
void lower_aggregate_ops(Legalizer *l);
void pass_private_globals_down(Legalizer *l);
void fill_empty_structs(Legalizer *l);
void check_capabilities(Legalizer *l);

// ---- support.c ----

static inline bool lacks(const Legalizer *l, Capability capability) { return !target_has(l->target, capability); }
// type_has_resource(), remembered, for asking about each value.
bool carries_resource(Legalizer *l, Type *type);
_Noreturn void fail_unsupported(const Legalizer *l, Loc loc, const char *feature);

// Calls `rewrite` on each instruction in program order, with its operands resolved and a builder before it. What it
// builds is not visited. It may remove or move the instruction, or return a value to take its place.
typedef Value *Rewrite(void *data, Builder *b, Value *inst);
void rewrite_function(Function *function, Rewrite *rewrite, void *data);
void rewrite_module(Module *module, Rewrite *rewrite, void *data);

// Gives each type what `special` returns for it or, if that is NULL, a type of the same shape over mapped members.
typedef struct TypeMap TypeMap;
struct TypeMap {
    Module *module;
    Type *(*special)(TypeMap *map, Type *type);
    void *data;
    Type **mapped; // by id
};
Type *map_type(TypeMap *map, Type *type);
// Maps the type of every value in the functions, but for the instructions that `keep`, unless NULL, picks.
void map_function_types(TypeMap *map, bool (*keep)(Value *inst));

// For steps that turn resources or pointers into `u32`: the number that a value will be once finish_numbering() has
// mapped the types.
Value *build_number(Builder *b, Value *value);
void finish_numbering(TypeMap *map, bool (*keep)(Value *inst));

static inline bool is_atomic(const Value *inst) { return op_info[inst->op].shape == SHAPE_ATOMIC; }
// Whether the first operand is a pointer that the instruction reads or writes through.
static inline bool is_access(const Value *inst) {
    return inst->op == OP_LOAD || inst->op == OP_STORE || is_atomic(inst);
}
static inline bool is_buffer_element(const Value *value) {
    return value->op == OP_ELEMENT || value->op == OP_BYTE_ELEMENT;
}
static inline Type *global_type(const Global *global) { return global->address->type->element; }
static inline Type *innermost(Type *type) { return type->kind == TYPE_ARRAY ? innermost(type->element) : type; }
static inline void set_global_type(Global *global, Type *type) {
    global->address->type = type_pointer(global->address->type->space, type);
}
// The uniform that a resource is loaded straight from, or NULL.
Global *resource_global(Value *resource);
// The global that a pointer is in, through a buffer too, or NULL.
Global *pointer_global(Value *pointer);
// `type` with other lanes.
static inline Type *with_lanes(Type *type, Type *lane) { return type_vector(lane, type_lane_count(type)); }
// The unsigned integers as wide as the lanes of `type`.
Type *unsigned_like(Type *type);
Value *build_bitcast(Builder *b, Type *type, Value *x);
// Closes both regions of an `if`. Returns its result, or NULL if the two values are.
Value *finish_if(Builder *b, Value *branch, Value *when_true, Value *when_false);

// ---- bounds_checks.c ----

// For a Rewrite: makes an access only if the condition holds, and gives zero otherwise.
Value *guard_access(Builder *b, Value *access, Value *condition);

// ---- float_atomics.c ----

// Does an atomic add, min or max by compare-exchange on `pointer`, whose scalar has the same width.
Value *build_exchange_loop(Builder *b, Value *atomic, Value *pointer);

// ---- double_math.c ----

// Helper functions for the transcendental ops on `f64`, made on first use.
typedef struct {
    Module *module;
    Function *functions[OP_COUNT];
    Value *(*define)(Builder *b, Op op, Value *x, Value *y); // for other ops than those; or NULL
} DoubleMath;
bool is_transcendental(Op op);
// `pow` takes a base >= 0. `y` is NULL for an op with one operand.
Value *build_double_math(DoubleMath *math, Builder *b, Op op, Value *x, Value *y);

#endif
