// Runs a program through the passes, checks each as --check-each does, and shrinks the input of one that fails.
#ifndef SD_TOOLS_FUZZ_PASS_CHECK_H
#define SD_TOOLS_FUZZ_PASS_CHECK_H

#include "tools/driver/driver.h"
#include "tools/workbench/check/checker.h"

typedef enum {
    FINDING_NONE,
    FINDING_UNCHECKED, // the program itself cannot be run
    FINDING_CRASH,
    FINDING_HANG,
    FINDING_REFUSAL,
    FINDING_INVALID_IR,
    FINDING_FAULT, // see Finding.fault
} FindingKind;

typedef struct {
    FindingKind kind;
    FaultKind fault;
    uint32_t passes_before; // how many went well, housekeeping included
    char pass[128];         // its name
    char description[512];  // what it did: "crashed: Segmentation fault"
} Finding;

typedef struct {
    Driver driver;
    const Pass **passes;
    CheckOptions options;
} PassCheck;

// `text` is Slang or IR. The passes run in a process of their own.
Finding check_passes(const PassCheck *check, const char *text);

typedef struct {
    Text text; // IR on which the pass fails in the same way
    uint32_t first_lines;
    Finding finding;
    Text notes; // the guilty rewrite and the first value that differs, where they can be found
} Reduction;
Reduction reduce_finding(const PassCheck *check, const char *text, const Finding *finding);

#endif
