// What the two modes share. A request is resolved in three steps: its primal is copied into it and flattened
// (prepare.c); the values that carry derivatives are found (activity.c); and the body is transformed in place
// (forward/ or reverse/), each op by its rule (rules/). kernels/ takes a whole kernel through the same steps.
#ifndef SD_PASSES_AUTODIFF_AUTODIFF_H
#define SD_PASSES_AUTODIFF_AUTODIFF_H

#include "ir/derivative.h"
#include "passes/autodiff/checkpoint.h"
#include "passes/rewrite.h"

// What keeps code from running a second time in the derivative of a call.
enum { WORLD_EFFECTS = EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT };

typedef struct {
    Function *derivatives[MODE_COUNT]; // those that calls of it have needed
    uint64_t size;                     // with all calls inlined
    uint32_t copy_count;               // the bodies that would get one if it were inlined
    bool stays_a_call;
    bool is_pinned;
    bool is_differentiated_again; // of a request
    bool is_being_resolved;
    bool has_doubtful_seeds; // of a request: a seed may be zero because its output lies on a path not taken
} FunctionFacts;

// One run of sd-fwd or sd-bwd.
typedef struct {
    Module *module;
    const Planning *planning;
    FunctionFacts **facts; // by function id
    Function **pending;
    uint32_t depth;
} Autodiff;

// A parameter of a request that has a derivative, and the one that passes it.
typedef struct {
    Value *primal, *derivative;
} ParamPair;

typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_SUM } AccessKind;

// What the gradient of a kernel knows of an instruction that uses memory outside the function.
typedef struct {
    AccessKind kind;
    Value *shadow;         // the address of its derivative. NULL for a write that has none, but must be undone
    Value *overwritten;    // of a write that the sweep undoes: what was there before
    bool is_ordered;       // the thread may read back what it adds to the shadow
    bool is_exclusive;     // of a read: no other thread uses the address meanwhile
    bool may_be_contended; // other threads may write the same value to the same address
    uint8_t unused_axes;   // a bit for each axis of the launch along which groups only repeat the write
} ShadowedAccess;

// A request, or a kernel, while it is differentiated.
typedef struct {
    Autodiff *autodiff;
    Function *function, *primal;
    Mode mode;
    ParamPair *params;
    Value *result_derivative; // the parameter for the seed, or for where the result's tangent goes
    struct {
        Value *key, *value;
    } * pointer_differentials; // in reverse mode: of the DIFF_POINTER arguments of calls
    bool is_kernel;
    bool varies_bytes; // of a kernel: it is differentiated by a buffer of bytes, or by what a pointer leads to
    bool keeps_sums;   // the reverse kernel makes the atomic sums of its primal, and their seeds are one
    struct {
        Value *key;
        ShadowedAccess value;
    } * shadowed;
} Derivation;

// NULL unless the instruction has a shadow outside the function.
static inline const ShadowedAccess *shadowed_access(Derivation *d, Value *inst) {
    return d->shadowed && hmgeti(d->shadowed, inst) >= 0 ? &hmgetp(d->shadowed, inst)->value : NULL;
}

static inline const char *derivative_name(const Value *value) {
    return value->name ? format("d_%s", value->name) : NULL;
}

// A primal value as the sweep sees it.
static inline Value *saved(Builder *b, Value *value) {
    return is_local_value(value) && value_block(value)->owner ? build1(b, OP_SAVED, value) : value;
}

// ---- requests.c ----

// `kernel`, unless NULL, is about to be differentiated in `mode`, as the requests' primals are.
Autodiff begin_autodiff(Module *module, const Planning *planning, Function *kernel, Mode mode);
// Resolves the requests that are pending.
void end_autodiff(Autodiff *autodiff);
FunctionFacts *function_facts(Autodiff *autodiff, Function *function);
// Gives a request a body that can be differentiated again.
void resolve_completely(Autodiff *autodiff, Function *request);
// What to call, with the derived signature, for the derivative of a call.
Function *derivative_of_call(Derivation *d, Value *call, Mode mode);

// ---- prepare.c ----

void measure_functions(Autodiff *autodiff);
// Copies the primal into the request, and inlines, unrolls and scalarises it.
void prepare_body(Derivation *d);
// Its first steps. `own_params` stand for the primal's in the function that gets the copy.
void flatten_primal(Derivation *d, Value **own_params);
void flatten_calls(Derivation *d);
// Once a rule has been called for them, calls that have one are ordinary code to the checkpoint planner.
void inline_primal_calls(Derivation *d);

// ---- primals.c ----

// What sd-prepare does after flattening, for a body that it has not seen.
void shape_body(Derivation *d);

// ---- outline.c ----

void outline_deep_loops(Derivation *d);

// ---- activity.c ----

// By id: whether a value has a derivative, of one of `kinds` (a bit for each DiffKind), that matters.
// For a local pointer: whether what it addresses has. For a call or a store: whether it is to be differentiated.
bool *find_active(Derivation *d, uint32_t kinds);
// The member of the differential that goes with a member, or NULL if none does.
Value *differential_index(Type *aggregate, Value *index);
_Noreturn void fail_no_derivative(const Value *inst);

// ---- partials.c ----

// One elementwise instruction, as its derivative rule sees it.
typedef struct {
    Builder *b;
    Value *inst;
    Value *(*primal)(Builder *b, Value *value); // makes a primal value usable at `b`; NULL if it is already
    bool seed_may_be_zero;                      // and must then give zero, whatever it multiplies
} Site;

bool has_partials(Op op);
// Whether a rule scales its seed by something that might not be finite.
bool has_unbounded_partial(const Value *inst, uint32_t operand);
// The partial derivative by an operand, times `seed`: a tangent of that operand, or the adjoint of the result.
// NULL is zero.
Value *apply_partial(const Site *site, uint32_t operand, Value *seed);

// ---- infinities.c ----

typedef struct {
    bool may_be_infinite; // although the function's arguments are finite
    bool may_be_absorbed; // an op that uses it would give a finite result even so
} Infinities;

// By id.
Infinities *find_infinities(Function *function, uint32_t size);
bool absorbs_infinity(const Value *inst, uint32_t operand);

// ---- forward.c, reverse.c ----

void differentiate_forward(Derivation *d);
// The part of forward mode that reverse mode needs too.
void propagate_pointer_differentials(Derivation *d);
void differentiate_reverse(Derivation *d);

// ---- zones.c ----

// Whether an instruction's adjoint is a number that it only hands on to its operands.
static inline bool has_scalar_rule(const Value *inst) {
    return type_is_scalar(inst->type) &&
           (has_partials(inst->op) || inst->op == OP_SELECT || inst->op == OP_EXTRACT || inst->op == OP_LOAD);
}

// A part of the reverse sweep that runs under one condition: a region's, or that `root`'s adjoint is not zero.
typedef struct Zone {
    struct Zone *parent, *first_arm;
    uint32_t arm_count; // of its branch; 0 if it is not an arm
    Value *root;        // NULL for a region's zone
    Value **adopted;    // instructions from before it whose adjoints all come from within it, last first
    uint32_t depth;
    bool is_loop;
    bool is_risky; // has a rule that could turn a zero into a NaN
} Zone;

typedef struct {
    Zone *zone;   // where its adjoint is complete
    Zone *guard;  // the zone that it is the root of, if its adjoint may be zero there
    bool is_sure; // it reaches an output whenever `zone` runs
    bool is_adopted;
    Zone *region; // of a terminator: its region's zone
} Placement;

// By id.
Placement *find_zones(Derivation *d, const bool *active, uint32_t size);

// ---- pins.c, checkpoint.c, tape.c ----

// From the policy in use and the options of `bwd` and `checkpoint`.
Planning planning_for(const PassOptions *options);
void block_long_loops(Function *function, const Planning *planning);
// Marks `precise` the floats that a decision comes from, where both run twice. `runs_twice` is by id, or NULL for all.
void pin_decisions(Function *function, const bool *runs_twice);
void plan_function(Function *function, const Planning *planning);
void tape_function(Function *function);

#endif
