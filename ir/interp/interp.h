// Runs IR of any stage, reverse sweeps included. Only a call to an unresolved derivative request is refused.
//
// Memory starts as zero. An access out of bounds reads 0, writes nothing, and is reported as a warning.
#ifndef SD_IR_INTERP_INTERP_H
#define SD_IR_INTERP_INTERP_H

#include "ir/interp/bindings.h"

enum { INTERP_WAVE_SIZE = 32, INTERP_MAX_GROUP_THREADS = 1024, INTERP_DEFAULT_MAX_STEPS = 1000000000 };
#define INTERP_BINDING_RULES ((BindingRules){LAYOUT_STD430, LAYOUT_STD140, LAYOUT_NATURAL})

// A value is an array of its leaves, in the order of layout_leaves(); a scalar leaf is as in ir/eval/eval.h.
typedef uint64_t Slot;

// A value that a thread has just computed or, for `store`, the value that it has just written.
typedef struct {
    Value *value;
    Type *type;
    const Slot *slots;
    uint32_t thread[3]; // position in the dispatch
} Observation;

// An access out of bounds.
typedef struct {
    Value *inst;
    bool is_read;
    int32_t index;
    uint32_t size; // 0 if it is not known
} Overrun;

// All zero is the default.
typedef struct {
    uint64_t max_steps;   // for one thread group or one call; 0 for the default. A step is about one addition
    bool wide;            // compute every float as an f64, and hold it so in slots
    bool poison;          // variables of all kinds start as NaNs and large integers, to expose reads before writes
    bool quiet;           // no warnings
    bool track_decisions; // see interp_decisions()
    bool count;           // see interp_counts()
    // Unless 0, the seed of uneven rounding: each copy of an inexact float op that is not `precise` rounds up or down,
    // as if a compiler had treated each in its own way. Every chain of calls to a function makes a copy of it.
    // The seeds 2n and 2n + 1 round every copy in opposite ways.
    uint64_t uneven_rounding;
    void (*observe)(const Observation *observation, void *data);
    void (*on_detach)(Type *type, Slot *slots, void *data); // may change what a `detach` gives
    void (*on_print)(const char *pattern, uint32_t count, const TypeKind *kinds, const Slot *values, void *data);
    void (*on_overrun)(const Overrun *overrun, void *data);
    void *observer_data; // for all of these
} InterpOptions;

typedef struct Interpreter Interpreter;

// The module must not change while the interpreter is in use.
Interpreter *interp_create(Module *module, InterpOptions options);
void interp_destroy(Interpreter *interp);
// Reads the bindings' bytes; again to start afresh. They come from bindings_create(), under any rules, for this
// module or a copy of it.
void interp_bind(Interpreter *interp, Binding **bindings);
// Runs a kernel, then writes the new contents of the writable bindings to their bytes.
void interp_dispatch(Interpreter *interp, Function *entry, const uint32_t groups[3]);
// Calls a function as the only thread of a group. For a local pointer parameter, the argument is what it
// addresses, and is updated. `result` may be NULL.
void interp_call(Interpreter *interp, Function *function, Slot *const *arguments, Slot *result);
// The value of a binding that has no parent: how to pass resources to interp_call().
Slot *interp_binding_value(Interpreter *interp, const Binding *binding);
// Returns what `print` has written so far, and forgets it.
Text interp_take_output(Interpreter *interp);
// What `print` writes for these operands: for devices that hand their operands back to the host.
void format_print(Text *out, const char *pattern, uint32_t count, const TypeKind *kinds, const Slot *values);
// A hash of the outcome of each comparison, `min`, `abs`, rounding and the like on floats in the last call or dispatch.
// Where it is the same for nearby arguments, the function is smooth between them.
uint64_t interp_decisions(const Interpreter *interp);
// The most steps that a group has taken.
uint64_t interp_steps(const Interpreter *interp);

typedef struct {
    Value *inst;
    uint64_t runs;
} InstructionCount;
// How often each instruction of the functions that a run could reach has run, as an stb_ds array.
const InstructionCount *interp_counts(const Interpreter *interp);

#endif
