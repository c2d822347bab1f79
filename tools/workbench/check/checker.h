// Finds the pass that changes what a program computes, by interpreting its kernels after each one.
#ifndef SD_TOOLS_WORKBENCH_CHECK_CHECKER_H
#define SD_TOOLS_WORKBENCH_CHECK_CHECKER_H

#include "tools/workbench/check/results.h"

typedef struct {
    Dispatch dispatch; // the groups, and the limit on steps
    uint64_t seed;     // for the inputs that are not given
    double tolerance;  // relative
    // Unless NULL, gives one of the module's `kernels` the user's inputs.
    void (*give_inputs)(Kernel *kernel, Function **kernels, void *data);
    void *data;
} CheckOptions;
#define DEFAULT_CHECK_OPTIONS \
    ((CheckOptions){{.groups = {1, 1, 1}, .interp.max_steps = 200000000}, .seed = 1, .tolerance = 1e-4})

// One kernel on one set of inputs.
typedef struct {
    const char *kernel;
    bool is_varied; // see fill_at_random()
} Trial;

// A module at one point of the pipeline.
typedef struct {
    Text bytes;
    const PassOptions *legalization;
    bool is_unpoisoned;
    Function **kernels; // each in a module of its own, with its derivatives made; only while it is judged
    Results *results;   // by trial
} Version;

typedef struct {
    CheckOptions options;
    Trial *trials;
    Version accepted;
} Checker;

typedef enum { FAULT_NONE, FAULT_VALUE, FAULT_OVERRUN, FAULT_STOPS } FaultKind;
typedef struct {
    FaultKind kind;
    const char *description;
    Trial trial;
} Fault;

// Fails if no kernel can be run, or none has an output. Warns of each kernel that it leaves out.
Checker *checker_start(Module *module, CheckOptions options);
// Compares a valid module with the one accepted last. If there is no fault, it is accepted in turn.
Fault checker_advance(Checker *checker, Module *module);
// Only compares. Unless `legalization` is NULL, the module is run legalised as that says.
Fault checker_compare(Checker *checker, Module *module, const PassOptions *legalization);
// A copy of the module accepted last.
Module *checker_module(const Checker *checker);
// The trial's kernel with its inputs, in a copy of the module.
Kernel checker_kernel(const Checker *checker, Module *module, Trial trial);

// ---- blame.c ----

// For the arguments of may_rewrite().
const char *describe_rewrite(Value *inst, const char *what);
// These two run `pass` again on the module accepted last, and return lines to print, or NULL.
// Bisects the pass's rewrites, and shows what the first guilty one does.
Text find_guilty_rewrite(Checker *checker, const Pass *pass, const PassOptions *options);
// The first instruction that gives another value after the pass.
Text find_first_changed_value(Checker *checker, const Pass *pass, const PassOptions *options, Trial trial);

#endif
