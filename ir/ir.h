// The IR: typed SSA in nested regions. docs/reference/ir.md describes it; ir/ops.def lists the ops.
//
// There are no use lists. A definition comes before its uses in program order, so a pass calls value_replace()
// and then resolve_operands() on each instruction that it visits later, or function_resolve() at the end.
#ifndef SD_IR_IR_H
#define SD_IR_IR_H

#include "ir/ops.h"
#include "ir/types.h"

typedef struct Value Value;
typedef struct Block Block;
typedef struct Module Module;

// ---- Values ----

// X(enumerator, name in text)
#define VALUE_FLAG_LIST(X)                                                                                       \
    X(DIFF, "diff")                 /* function parameter: has a derivative in derived signatures */             \
    X(OUT, "out")                   /* pointer parameter: the callee does not read the old contents */           \
    X(NO_DIFF, "no_diff")           /* call: no derivative flows through it, and no rule runs for it */          \
    X(PLAIN, "plain")               /* call: likewise, since it was inlined from a plain function */             \
    X(PRECISE, "precise")           /* rounded as written: never fused, reordered or approximated */             \
    X(PREFIX, "prefix")             /* wave reduction: exclusive scan */                                         \
    X(WHOLE_WAVE, "whole_wave")     /* `wave_read`: all lanes of the wave are active */                          \
    X(ORDERED, "ordered")           /* `accumulate`: the thread's own later accesses see its term */             \
    X(COMMON, "common")             /* `accumulate`: the lanes of a wave probably share its address */           \
    X(MERGED, "merged")             /* `accumulate`: it is to become one atomic, as it stands */                 \
    X(UNROLL, "unroll")             /* loop: unroll if the trip count is known */                                \
    X(FORCE_UNROLL, "force_unroll") /* loop: likewise, whatever the size */                                      \
    X(KEEP_LOOP, "keep_loop")       /* loop: never unroll */                                                     \
    X(PREFER_RECOMPUTE, "prefer_recompute")                                                                      \
    X(PREFER_STORE, "prefer_store")                                                                              \
    X(STORED, "stored")   /* checkpoint plan: the value goes on a tape */                                        \
    X(REPLAY, "replay")   /* checkpoint plan: the loop runs again to refill a tape that is too short */          \
    X(RERUN, "rerun")     /* checkpoint plan: the loop, or what gives the result, runs in the sweep */           \
    X(TANGENT, "tangent") /* these three say which pass made the value; they have no other meaning */            \
    X(ADJOINT, "adjoint")                                                                                        \
    X(TAPE, "tape")                                                                                              \
    X(THREADS, "threads")         /* loop: its iterations are threads, which may run in any order or together */ \
    X(KEPT, "kept")               /* `out` parameter: a reverse derivative fills it too, before its sweep */     \
    X(APPROXIMATE, "approximate") /* `div`, `sqrt`: unless it is `precise`, it may be off by two ulps */         \
    X(SHARED, "shared")           /* `barrier`: it need order only shared memory */

#define FUNCTION_FLAG_LIST(X)                                                                                    \
    X(ENTRY, "entry")            /* a kernel; its parameters are uniforms */                                     \
    X(EXPORT, "export")          /* kept, with its signature, although nothing calls it */                       \
    X(FWD, "fwd_differentiable") /* its body may be differentiated in this mode */                               \
    X(BWD, "bwd_differentiable")                                                                                 \
    X(DIFF_RESULT, "diff_result")                                                                                \
    X(NO_DERIVATIVE, "no_derivative") /* differentiating a call to it is an error rather than zero */            \
    X(INLINE, "inline")                                                                                          \
    X(NO_INLINE, "no_inline")                                                                                    \
    X(PREFER_RECOMPUTE, "prefer_recompute") /* inlining hands these two on to the instructions */                \
    X(PREFER_STORE, "prefer_store")                                                                              \
    X(PREPARED, "prepared")   /* a flattened copy of a function, which one reverse request has for its primal */ \
    X(UNPLANNED, "unplanned") /* has a reverse sweep and no checkpoint plan */                                   \
    X(PLANNED, "planned")     /* has a plan and no tapes */

// clang-format off
#define X(id, name) VALUE_BIT_##id,
enum { VALUE_FLAG_LIST(X) VALUE_FLAG_COUNT };
#undef X
#define X(id, name) VALUE_##id = 1 << VALUE_BIT_##id,
enum { VALUE_FLAG_LIST(X) };
#undef X
#define X(id, name) FUNCTION_BIT_##id,
enum { FUNCTION_FLAG_LIST(X) FUNCTION_FLAG_COUNT };
#undef X
#define X(id, name) FUNCTION_##id = 1 << FUNCTION_BIT_##id,
enum { FUNCTION_FLAG_LIST(X) };
#undef X
// clang-format on
extern const char *const value_flag_names[VALUE_FLAG_COUNT];
extern const char *const function_flag_names[FUNCTION_FLAG_COUNT];

// A variable that outlives calls. Private and shared ones have unspecified contents at first.
typedef struct {
    const char *name;
    Value *address; // a pointer in SPACE_PRIVATE, SPACE_SHARED or SPACE_UNIFORM
    Attribute *attributes;
    Loc loc;
} Global;

// The parts of an op with regions.
typedef struct {
    Block **regions; // ends with NULL. The second is the else of an `if`
    uint32_t region_count;
    Value **results;
    Value *loop;        // `reverse`: the loop that it retraces
    uint32_t max_iters; // `loop`: the user's [MaxIters], or 0. It may be wrong
    uint32_t capacity;  // `loop`, checkpoint plan: iterations that its tapes hold
} Control;

struct Value {
    Op op : 16;
    uint32_t flags;
    uint32_t id; // set by function_number(); 0 for constants and globals
    uint32_t operand_count;
    uint32_t copy_stamp;
    uint32_t index;   // of a parameter or a result among its siblings
    Type *type;       // void for a control op, whose results are values of their own
    Value **operands; // of a constant: its members
    Block *block;     // of an instruction or a parameter
    Value *previous, *next;
    Value *replacement;
    const char *name; // the user's, or NULL
    Loc loc;
    union {
        uint64_t bits;    // scalar constant; see ir/eval/eval.h
        Global *global;   // OP_GLOBAL
        Value *owner;     // OP_RESULT
        Value *target;    // OP_BREAK: the block
        Function *callee; // OP_CALL
        Control *control; // SHAPE_CONTROL
        const char *text; // SHAPE_TEXT
    };
    Value *copy; // belongs to ir/clone.c, as does copy_stamp
};

// A region: parameters, then instructions, of which the last is a terminator.
struct Block {
    Value *first, *last;
    Value *owner;       // NULL for a function's body
    Block *next_region; // of the same owner
    // In a `switch`: its labels are this many of the operands, after the selector and the earlier regions' labels.
    uint32_t label_count;
    Value **params;
};

typedef enum { MODE_FWD, MODE_BWD, MODE_COUNT } Mode;

struct Function {
    const char *name; // unique in the module
    Module *module;
    Type *result;
    Block *body; // has the parameters; in a request, nothing else
    uint32_t flags;
    Function *primal; // of a derivative request: what sd-fwd or sd-bwd is to differentiate
    Mode mode;
    Function *rules[MODE_COUNT]; // custom derivatives, with the signatures of ir/derivative.h
    Function *substitute;        // stands in for it under differentiation
    Attribute *attributes;
    Attribute **param_attributes; // empty, or one list for each parameter
    Loc loc;
    uint32_t id; // set by module_number()
    Effects effects;
    bool effects_known;
};

struct Module {
    Function **functions;
    Global **globals; // uniforms are in declaration order
    Attribute *attributes;
    struct UsedName *used_names, *used_struct_names;
    bool is_lowered; // module_features() has found no high IR; whatever adds some must clear this
};

// Instructions lie in memory much as they do in the program. A walk over a function that is larger than the cache
// asks for what lies ahead, since it would otherwise wait for each link in turn.
static inline bool prefetch_ahead(const Value *inst, int direction) {
    enum { DISTANCE = 8192, CACHE_LINE = 64 };
    uintptr_t ahead = (uintptr_t)inst + (uintptr_t)(direction * (intptr_t)DISTANCE);
    __builtin_prefetch((const void *)ahead);
    __builtin_prefetch((const void *)(ahead + CACHE_LINE));
    return true;
}

#define FOR_INSTS(inst, block)                                                                                      \
    for (Value *inst = (block)->first, *inst##_after; inst && (inst##_after = inst->next, prefetch_ahead(inst, 1)); \
         inst = inst##_after) /* `inst` may be removed meanwhile */
#define FOR_INSTS_REVERSED(inst, block)               \
    for (Value *inst = (block)->last, *inst##_before; \
         inst && (inst##_before = inst->previous, prefetch_ahead(inst, -1)); inst = inst##_before)
// Every instruction at every depth, in program order; a control op comes before its regions. Do not remove `inst`.
#define FOR_INSTS_DEEP(inst, block)                                     \
    for (Value *inst = (block)->first; inst && prefetch_ahead(inst, 1); \
         inst = inst->next && !is_control(inst) ? inst->next : inst_next_deep(inst, block))
#define FOR_REGIONS(region, inst) \
    for (Block *region = is_control(inst) ? (inst)->control->regions[0] : NULL; region; region = region->next_region)

static inline bool is_control(const Value *value) { return op_info[value->op].shape == SHAPE_CONTROL; }
// It runs one of its regions, which its first operand picks.
static inline bool is_branch(const Value *value) {
    return value->op == OP_IF || value->op == OP_SWITCH || value->op == OP_DISPATCH;
}
static inline bool is_terminator(const Value *value) { return op_info[value->op].shape == SHAPE_TERMINATOR; }
static inline bool is_constant(const Value *value) { return value->op == OP_CONSTANT; }
// Constants and globals belong to no function.
static inline bool is_local_value(const Value *value) { return value->op != OP_CONSTANT && value->op != OP_GLOBAL; }
static inline bool is_local_pointer(const Value *value) { return type_is_local_pointer(value->type); }
static inline bool stops_derivative(const Value *inst) { return inst->op == OP_DETACH || inst->op == OP_DROP; }
static inline bool is_request(const Function *function) { return function->primal != NULL; }
// The instruction that defines a value: a result's control op, otherwise the value itself.
static inline Value *value_definer(Value *value) { return value->op == OP_RESULT ? value->owner : value; }
// The region that a value is defined in; NULL for constants and globals.
static inline Block *value_block(Value *value) { return value_definer(value)->block; }
static inline Block *block_parent(const Block *block) { return block->owner ? block->owner->block : NULL; }
static inline Block *loop_body(const Value *loop) { return loop->control->regions[0]; }
static inline Value *value_resolve(Value *value) {
    while (value->replacement)
        value = value->replacement;
    return value;
}
static inline void resolve_operands(Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++)
        inst->operands[i] = value_resolve(inst->operands[i]);
}

// Creates an instruction that is in no block yet. Most code uses a Builder instead.
Value *value_new(Op op, Type *type, uint32_t operand_count, Value *const *operands);
void value_add_operand(Value *inst, Value *operand);
// Redirects the uses of `old`, and removes it if it is an instruction.
void value_replace(Value *old, Value *replacement);
void inst_insert(Block *block, Value *before, Value *inst); // at the end if `before` is NULL
void inst_remove(Value *inst);
void inst_move(Value *inst, Block *block, Value *before);
Value *inst_next_deep(Value *inst, const Block *root);
// The instruction of `block` that is or holds `inst`.
Value *ancestor_in(Block *block, Value *inst);
// The greatest id in an instruction and its regions.
uint32_t last_id_within(Value *inst);
Value *block_add_param(Block *block, Type *type, const char *name);
Block *control_add_region(Value *inst);
Value *control_add_result(Value *control, Type *type);
// The region that an `if` or a `switch` runs when its first operand is this constant.
Block *taken_region(const Value *branch, const Value *selector);
// What a region's terminator hands to result or parameter `index` of its owner.
Value **region_yield(Block *region, uint32_t index);
bool block_contains(const Block *outer, const Block *inner); // true if they are the same
// Strips `address` and `offset`: gives the variable, parameter, global or buffer element that a pointer is in.
Value *pointer_root(Value *pointer);

// ---- Constants ----

Value *constant_bits(Type *scalar, uint64_t bits);
// These three take a scalar or a vector type, whatever its lanes are, and convert the number.
Value *constant_int(Type *type, int64_t number);
Value *constant_float(Type *type, double number);
Value *constant_splat(Type *type, Value *scalar);
Value *constant_bool(bool truth);
Value *constant_index(uint32_t index); // i32
Value *constant_zero(Type *type);      // of any type; null for a pointer or a resource
Value *constant_aggregate(Type *type, Value *const *members);
Value *constant_member(Value *aggregate, uint32_t index);
static inline bool is_zero(const Value *value) { return is_constant(value) && !value->bits && !value->operand_count; }
// Whether `value` is a constant with this number in every lane.
bool constant_equals(Value *value, double number);
// What a wave reduction or scan starts from.
Value *wave_identity(Op op, Type *scalar);

// ---- Functions and modules ----

Module *module_new(void);
// The names given to these three get a suffix such as ".1" if they are taken.
Function *module_add_function(Module *module, const char *name, Type *result);
Global *module_add_global(Module *module, const char *name, Space space, Type *type);
Type *module_add_struct(Module *module, const char *name);
// Frees the names of what has been removed, so that a module names new things as its copy on disk would.
void module_forget_names(Module *module);
Function *module_find_function(Module *module, const char *name); // NULL if there is none
// The structs that the module uses, members before what holds them.
Type **module_structs(Module *module);
// Sets each function's id to its index.
void module_number(Module *module);
// The functions, callees before callers. Fails on recursion.
Function **module_call_order(Module *module);
// A scratch table by id: the function that is `scalar_form_of` each entry point, or NULL. Numbers the module.
Function **module_scalar_forms(Module *module);
// Removes the functions and the private and shared globals that no entry point or export reaches.
void module_remove_unused(Module *module);

// Numbers parameters, instructions and results from 1 in program order. Returns the size for a table by id.
uint32_t function_number(Function *function);
// A scratch table by id: how often each value is an operand. Takes what function_number() returned.
uint32_t *count_uses(Function *function, uint32_t id_count);
void function_resolve(Function *function);
uint32_t block_size(const Block *block); // instructions at every depth
static inline Value **function_params(const Function *function) { return function->body->params; }
const char *function_source_name(const Function *function); // for messages
Attribute *function_param_attributes(const Function *function, uint32_t index);

// What a module may hold beyond core IR. A pass says which of these it can take.
typedef enum {
    FEATURE_EARLY_EXITS = 1 << 0,
    FEATURE_FWD_REQUESTS = 1 << 1,
    FEATURE_BWD_REQUESTS = 1 << 2,
    FEATURE_UNPLANNED = 1 << 3,
    FEATURE_PLANNED = 1 << 4,
    FEATURE_DISPATCH = 1 << 5,
    FEATURE_HIGH_IR = FEATURE_EARLY_EXITS | FEATURE_DISPATCH,
    FEATURE_REQUESTS = FEATURE_FWD_REQUESTS | FEATURE_BWD_REQUESTS,
} Feature;
uint32_t module_features(Module *module);

// ---- Effects ----

Effects effects_of(Value *inst); // of its regions and its callee too
// Cached. The local effects are those through its pointer parameters.
Effects function_effects(Function *function);
void module_forget_effects(Module *module);
// Whether an instruction without regions may also run where the program did not ask for it.
bool may_speculate(Value *inst);
// Whether an instruction without regions gives the same value wherever its operands are the same, and does nothing
// else.
bool depends_only_on_operands(Value *inst);

// ---- Checking ----

enum { MAX_REGION_DEPTH = 512 };
// Deeper regions are printed no further in, or text would grow with the square of the depth.
enum { MAX_INDENTATION = 32 };
// Fails, at the instruction's location, if the module is not valid.
void module_verify(Module *module);

#endif
