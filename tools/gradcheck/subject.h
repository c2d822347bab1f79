// What the checks of functions and of kernels share: the modules that they run, and their inputs.
#ifndef SD_TOOLS_GRADCHECK_SUBJECT_H
#define SD_TOOLS_GRADCHECK_SUBJECT_H

#include "tools/driver/random.h"
#include "tools/gradcheck/gradcheck.h"

enum { ATTEMPTS_PER_SAMPLE = 8 };

// ---- subject.c ----

// The same function in a copy of its module, where it is the only root: a kernel or an export, as `role` says.
Function *isolate_function(Function *function, uint32_t role);
// Gives each mode's derivative in a copy of the module, or NULL and the reason. Skips a mode that has a reason.
void make_derivatives(Function *function, bool optimize, Function *derivatives[MODE_COUNT],
                      const char *unavailable[MODE_COUNT]);
// The errors that a program would get if it asked for an isolated function's derivative; NULL if there are none.
const char *find_lost_derivatives(Function *function, Mode mode);
// By how much tolerances must widen, since the compiler folds constants in their own precision.
double precision_factor(Module *module);

// ---- reference.c ----

// Changes an isolated function's module. Gives a function whose true derivative is what autodiff should give, if
// each `detach` in it is held still.
Function *make_reference(Function *function);

// What each `detach` gave at the unmoved input.
typedef struct {
    Slot *values;
    uint32_t next;
    bool is_holding;
} Holder;
// For InterpOptions.on_detach, whose data is a Holder.
void hold_detached(Type *type, Slot *slots, void *data);
void holder_begin_run(Holder *holder, bool is_moved);

// ---- inputs.c ----

// Fills a binding at random. A buffer gets `elements` or, for 0, a few thousand scalars.
void draw_binding(Binding *binding, Random *random, bool positive, uint64_t elements);
// Fills a buffer of integers with its own indices, shuffled: a scatter through them has no races.
void draw_indices(Binding *binding, Random *random);
// If the binding is the data of a `TensorView`, makes that a row of all its scalars.
void describe_tensor(const Kernel *kernel, const Binding *binding);
// Whether it is a byte-address buffer, which is taken to hold floats, or the data of a `TensorView`.
bool holds_raw_bytes(const Binding *binding);
// The leaves of one element, and the elements' stride. Raw bytes have one scalar to an element.
Leaf *numbers_in(const Binding *binding, uint64_t *stride);

#endif
