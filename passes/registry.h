// The passes by name, their options, and what a plug-in defines.
#ifndef SD_PASSES_REGISTRY_H
#define SD_PASSES_REGISTRY_H

#include "passes/autodiff/checkpoint.h"
#include "passes/legalize/legalize.h"
#include "passes/options.h"
#include "passes/passes.h"

typedef struct Pass Pass;

// What steers the passes. All zero is the default.
struct PassOptions {
    Target target; // legalize
    LegalizeOptions legalize;
    const CheckpointPolicy *policy; // a plug-in's
    PlannedLoop ***checkpoint_report;
    PassArgument *arguments; // what the user gave to the options of any pass; see set_pass_option()
    RewriteGate *gate;       // for the rewrites of optimisations and plug-ins
    const Pass *running;     // whose options pass_option() reads
};

struct Pass {
    const char *name, *summary;
    // The Features that it can take. The driver first removes the others, but for derivative requests, which
    // it reports.
    uint32_t takes;
    // One of these three:
    void (*run)(Module *module);
    void (*run_on_function)(Function *function); // on each that has a body
    void (*run_with_options)(Module *module, const PassOptions *options);
    // Of a plug-in's pass: the stage of sdc's pipeline that it follows; NULL for the last before legalisation.
    const char *after;
    const PassOption *options; // see PASS_OPTIONS
    const char *steps;         // of a pass that only runs others: their list
    bool has_tool;             // there is a filter named sd-NAME
    bool is_optimization;      // it may run before or after autodiff, and any of its rewrites may be left out

    // The driver fills these in.
    bool is_plugin;
    PassArgument *arguments; // those in brackets after its name in a list of passes
};

enum {
    TAKES_CORE = FEATURE_REQUESTS,
    TAKES_ANYTHING = FEATURE_HIGH_IR | FEATURE_REQUESTS | FEATURE_UNPLANNED | FEATURE_PLANNED,
};

extern const Pass builtin_passes[]; // ends with one that has no name
// Looks among the plug-ins, an stb_ds array, and then among the built-in passes. NULL if there is none.
const Pass *pass_named(const Pass **plugins, const char *name);
// Runs one pass on a module that has only the features that it takes. `options` may be NULL.
void apply_pass(const Pass *pass, Module *module, const PassOptions *options);

// For reading the options of a built-in pass that need not be the one that is running.
PassOptions options_of_pass(const PassOptions *options, const char *name);

// ---- Lists of passes (pipeline.c) ----

// What sdc runs between the front end and legalisation, and what `opt` stands for.
extern const char standard_stages[], preparation_steps[], optimization_steps[], sum_steps[];
// What runs between legalisation for C and its emitter, with and without vectors.
extern const char c_stages[], scalar_c_stages[];
// Reads a list such as "inline,unroll(budget=64 rounds=2),dce" onto an stb_ds array. Returns NULL, or what is wrong.
const char *parse_passes(const Pass **plugins, const char *list, const Pass ***passes);
bool has_pass_named(const Pass **passes, const char *name);
// A pass as it is written in such a list.
const char *pass_text(const Pass *pass);
// The passes that one with `steps` runs, once its options `steps` and `skip` are heeded.
const Pass **pass_steps(const Pass *pass, const Pass **plugins, const PassOptions *options);

// ---- Plug-ins ----

// A plug-in is a shared object that defines either or both of these.
extern const Pass sd_plugin_pass;
extern const CheckpointPolicy sd_plugin_policy;
// Tells the tools which version's structs a plug-in was compiled with.
__attribute__((weak)) const char sd_plugin_version[] = SD_VERSION;

#endif
