// sdc's command line, which is slangc's, and the same request as a pipe of filters.
#ifndef SD_TOOLS_CLI_SDC_OPTIONS_H
#define SD_TOOLS_CLI_SDC_OPTIONS_H

#include "tools/cli/inspector.h"

// One file of code. There are several where -o is given for each -entry or each -target.
typedef struct {
    const char **entries;
    Target target;      // TARGET_COUNT to check the source only
    bool assembly;      // SPIR-V as text
    const char *output; // NULL for standard output
} Job;

typedef struct {
    const char **paths;
    FrontendOptions frontend;
    Inspector inspector;
    EmitOptions emit;
    Job *jobs;
    const char *reflection, *depfile;
    bool optimize, print_pipeline, warnings_are_errors;
} SdcOptions;

void parse_sdc_options(SdcOptions *options, int argc, char **argv);

// ---- shell_pipeline.c ----

// The commands that write the same bytes as sdc.
Text shell_pipeline(const SdcOptions *options, const Job *job);
// The last of them.
Text emitter_command(const SdcOptions *options, const Job *job);

#endif
