// Joins the layers: loads modules, and runs passes with the housekeeping that they need.
#ifndef SD_TOOLS_DRIVER_DRIVER_H
#define SD_TOOLS_DRIVER_DRIVER_H

#include "emit/emit.h"
#include "frontend/frontend.h"
#include "passes/registry.h"
#include "tools/driver/support.h"

// Reads the inputs, which are Slang files or one module in any form of IR. The path "-" is standard input.
// Fills in their texts, so that they can be loaded again.
Module *load_module(const FrontendOptions *options);
// Whether this is the function's symbol, or what the source calls it.
bool has_source_name(const Function *function, const char *name);
void strip_function_locations(Function *function);
void strip_locations(Module *module);
// A copy in the current context, with nothing in common with the original.
Module *module_copy(Module *module);

// How to run passes. The functions below take NULL for the defaults.
typedef struct {
    PassOptions options;
    const Pass **plugins; // stb_ds array: passes beside the built-in ones, which they hide if they share a name
    // Unless NULL, called around every pass, housekeeping included, and around `opt` as well as its steps.
    void (*before)(const Pass *pass, Module *module, void *data);
    void (*after)(const Pass *pass, Module *module, void *data);
    void *data;
} Driver;

const Pass *find_pass(const Driver *driver, const char *name); // NULL if there is none
// Runs the passes that remove the features outside `takes`. Derivative requests are not among those.
void housekeep(const Driver *driver, Module *module, uint32_t takes);
void run_pass(const Driver *driver, Module *module, const Pass *pass);
void run_pass_list(const Driver *driver, Module *module, const Pass **passes);
// The list is text for parse_passes().
void run_passes(const Driver *driver, Module *module, const char *list);
// The same passes, with `opt` replaced by its steps.
const Pass **expand_passes(const Driver *driver, const Pass **passes);

// What sdc runs on the front end's output before it legalises, as an stb_ds array. Takes IR of any stage too.
const Pass **standard_pipeline(const Driver *driver, bool optimize);
void run_standard_pipeline(const Driver *driver, Module *module);
// What sdc runs before the first pass of this name, with `opt` as its steps; nothing if it runs no such pass.
const Pass **passes_before(const Driver *driver, const char *name);
// Legalises the module for the driver's target, unless that has been done, and appends its code.
void emit_module(const Driver *driver, Text *out, Module *module, const EmitOptions *options);

#endif
