// The options that watch a run of passes, and plug-ins: shared by sdc and the filters.
#ifndef SD_TOOLS_CLI_INSPECTOR_H
#define SD_TOOLS_CLI_INSPECTOR_H

#include "tools/cli/kernel_inputs.h"
#include "tools/workbench/check/checker.h"
#include "tools/workbench/diff/diff.h"
#include "tools/workbench/stats.h"

typedef struct {
    bool verify_each, check_each;
    KernelInputs inputs;
    const char *seed, *tolerance;
    CheckOptions options;
    Checker *checker; // NULL unless results are being compared
    Target target;    // that the module checked last is legal for, or TARGET_COUNT
} Checks;

typedef struct {
    Driver driver;
    IrOutput output; // where --stop-after writes

    const char **plugin_paths, **pass_options, **print_after;
    const char *stop_after, *time_passes, *stats, *report, *max_rewrites;
    bool list_passes, print_changed, print_rewrites;
    Checks checks;

    FrontendOptions frontend; // with the texts that were read
    const Pass **finished;
    const Pass *running; // NULL between passes
    const Pass *group;   // `opt`, while its steps run
    RewriteGate gate;
    PlannedLoop **planned_loops;
    Snapshot previous;
    double stage_start;
    StageStats *stages;
} Inspector;

void add_inspector_options(Command *command, Inspector *inspector);
// Acts on the options: loads the plug-ins, checks the names of passes, and hooks the driver.
void inspector_start(Inspector *inspector);
// Loads the input as the stage "parse".
Module *inspector_load(Inspector *inspector, const char **paths, FrontendOptions *options);
// Ends that stage. It prints the warnings so far.
void inspector_check_input(Inspector *inspector, Module *module);
// Runs emit_module() as the stage "emit".
Text inspector_emit(Inspector *inspector, Module *module, const EmitOptions *options);
// Prints the reports on standard error.
void inspector_finish(Inspector *inspector);

// ---- check_each.c ----

void add_check_options(Command *command, Checks *checks);
void read_check_options(Checks *checks);
void check_input(Checks *checks, Module *module);
// Ends the tool if the pass is at fault. A plug-in's output is verified whatever the options.
void check_pass(Checks *checks, const Pass *pass, Module *module, const PassOptions *options);

// ---- crash.c ----

void watch_for_crashes(const Inspector *inspector);

#endif
