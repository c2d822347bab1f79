// Running a module's kernel on any device, with its inputs from TEST_INPUT lines, text or NumPy files.
#ifndef SD_TOOLS_RUN_RUN_H
#define SD_TOOLS_RUN_RUN_H

#include "passes/legalize/legalize.h"
#include "tools/driver/driver.h"
#include "tools/runtime/device.h"

// A kernel with its data. The data lies as it does for the interpreter, whatever the device, so that the same
// words mean the same everywhere.
typedef struct {
    Function *entry;
    Binding **bindings;
    Binding **printed; // those that TEST_INPUT marks `out`
} Kernel;

// The kernel called `name` or, for NULL, `computeMain` or the only one. Fails if there is none.
Function *find_entry(Module *module, const char *name);
// Takes the data from the module's TEST_INPUT lines.
Kernel kernel_create(Module *module, const char *entry);
// Fails, naming the bindings that there are, if there is none.
Binding *kernel_binding(const Kernel *kernel, const char *name);
// Tells the passes that no two parameters will share memory, which can spare a reverse sweep its tapes.
void promise_no_overlap(Function *entry);
// One that plans gradients for the device's kind of processor.
Driver driver_for(const Device *device);
// Runs the passes that `device` needs: for the interpreter only those that resolve derivative requests.
// `optimize` asks for sdc's whole pipeline. Drops the other kernels.
void prepare_module(Module *module, const char *entry, const Device *device, bool optimize);
// `dispatch` gives the groups and the options, and gets the rest. The kernel's module must be prepared.
void kernel_run(Kernel *kernel, const Device *device, Dispatch *dispatch);

// ---- legalized.c ----

// As kernel_run() on the interpreter, but with the kernel legalised for the target.
void kernel_run_legalized(Kernel *kernel, Dispatch *dispatch, Target target, LegalizeOptions options);

// ---- random_inputs.c ----

// Fills the buffers and textures that are empty with random numbers, and the uniforms too unless TEST_INPUT lines
// give inputs. Floats are from 0.1 to 1 and integers below 4; if `is_varied`, floats are from -1 to 1 and integers
// below 16. Returns whether there was anything to fill.
bool fill_at_random(Kernel *kernel, uint64_t seed, bool is_varied);

// ---- test_input.c ----

void apply_test_input(Kernel *kernel, const char *lines);

// ---- values.c ----

// A `type:` line and a scalar a line; with `hex`, and for structs and bytes, a word a line.
void print_binding(Text *out, const Binding *binding, bool hex);
// From numbers that commas or spaces separate, one for each scalar. A buffer takes the size that they fill.
void set_binding_from_text(Binding *binding, const char *text);
// Takes "NAME=NUMBERS", where NAME may go on to a member of a uniform or a constant buffer.
void assign_from_text(const Kernel *kernel, const char *assignment);
// Reads a number or a truth value as a scalar of `kind`. Returns false if the text is neither.
bool parse_scalar(const char *text, TypeKind kind, uint64_t *bits);
// The words of a list that commas, spaces and brackets separate.
const char **split_numbers(const char *text);
// The scalars of one element, without its resources.
Leaf *binding_scalars(const Binding *binding);
// Sizes a buffer for this many scalars. Fails unless they fill whole elements, or exactly one value.
void binding_fit(Binding *binding, uint64_t scalar_count, const char *source);
// As in the source: "1.5", "(1, 2, 3)", "{x = 1, y = (2, 3)}". With `wide`, floats are f64 in their slots.
void print_slots(Text *out, Type *type, const Slot *slots, bool wide);

// ---- npy.c ----

// `path` is for messages. Numbers are converted to the binding's scalars, which they fill in order.
void read_npy(Binding *binding, const char *path, const char *bytes, size_t size);
void write_npy(Text *out, const Binding *binding);

// ---- trace.c ----

typedef struct {
    bool show_values, stop_at_nan;
    bool many_threads; // say which thread a value is of
    bool colour;
    void (*write)(const char *line);
} Trace;
// An observer for InterpOptions, whose data is a Trace.
void trace_value(const Observation *observation, void *data);

#endif
