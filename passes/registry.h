// The passes by name, and what a plug-in defines.
#ifndef SD_PASSES_REGISTRY_H
#define SD_PASSES_REGISTRY_H

#include "passes/autodiff/checkpoint.h"
#include "passes/legalize/legalize.h"
#include "passes/passes.h"

// What the passes that can be steered read. All zero is the default.
typedef struct {
    Target target; // legalize
    LegalizeOptions legalize;
    const CheckpointPolicy *policy; // checkpoint
    Text *checkpoint_report;
} PassOptions;

typedef struct {
    const char *name, *summary;
    // The Features that it can take. The driver first removes the others, but for derivative requests, which
    // it reports.
    uint32_t takes;
    // One of these three:
    void (*run)(Module *module);
    void (*run_on_function)(Function *function); // on each that has a body
    void (*run_with_options)(Module *module, const PassOptions *options);
    // Of a plug-in's pass: the pass of sdc's pipeline that it follows; NULL for the last before legalisation.
    const char *after;
} Pass;

enum { TAKES_ANYTHING = FEATURE_EARLY_EXITS | FEATURE_REQUESTS | FEATURE_UNPLANNED | FEATURE_PLANNED };

extern const Pass builtin_passes[]; // ends with one that has no name

// A plug-in is a shared object that defines either or both of these.
extern const Pass sd_plugin_pass;
extern const CheckpointPolicy sd_plugin_policy;

#endif
