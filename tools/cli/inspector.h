// The options that watch a run of passes, and plug-ins: shared by sdc and the filters.
#ifndef SD_TOOLS_CLI_INSPECTOR_H
#define SD_TOOLS_CLI_INSPECTOR_H

#include "tools/cli/cli.h"
#include "tools/workbench/diff.h"
#include "tools/workbench/stats.h"

typedef struct {
    Driver driver;
    IrOutput output; // where --stop-after writes

    const char **plugin_paths, **pass_options, **print_after;
    const char *stop_after, *time_passes, *stats, *report;
    bool list_passes, print_changed, verify_each, check_each;

    const Pass *group; // `opt`, while its steps run
    PlannedLoop **planned_loops;
    Snapshot previous;
    const char *expected_results;
    Module *unlegalized; // for --check-each, while legalisation runs
    double stage_start;
    StageStats *stages;
} Inspector;

void add_inspector_options(Command *command, Inspector *inspector);
// Acts on the options: loads the plug-ins, checks the names of passes, and hooks the driver.
void inspector_start(Inspector *inspector);
// Loads the input as the stage "parse".
Module *inspector_load(Inspector *inspector, const char **paths, FrontendOptions *options);
// Runs emit_module() as the stage "emit".
Text inspector_emit(Inspector *inspector, Module *module, const EmitOptions *options);
// Prints the reports on standard error.
void inspector_finish(Inspector *inspector);

#endif
