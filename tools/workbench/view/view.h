// sd-view's page: the source, the IR after each pass and the emitted code, side by side in one HTML file.
#ifndef SD_TOOLS_WORKBENCH_VIEW_VIEW_H
#define SD_TOOLS_WORKBENCH_VIEW_VIEW_H

#include "ir/target/target.h"
#include "passes/autodiff/checkpoint.h"
#include "tools/workbench/diff/diff.h"
#include "tools/workbench/profile.h"

// One column of the page.
typedef struct {
    const char *name;
    const char *group; // the pass that it is a step of, or NULL
    bool is_code;      // rather than IR
    Text text;         // NULL if the pass changed nothing
    Loc *origins;      // by line, from 0; it may end early
    Text diff;         // from the column before, with no context
    uint32_t instructions;
} ViewStage;

typedef struct {
    const char *kernel;
    const char *failure; // why it has no lines
    ProfileLine *lines;
} ViewProfile;

typedef struct {
    const char *title;
    const char *failure; // what stopped the compilation, or NULL
    ViewStage *stages;
    ViewProfile *profiles;
    PlannedLoop **plan;
    Snapshot latest;
} View;

// ---- stages.c ----

void view_add_ir(View *view, const char *name, const char *group, Module *module);
// Source code with #line directives, or SPIR-V assembly with OpLine. They give the origins, and are left out.
void view_add_code(View *view, Target target, const char *code);

// ---- page.c ----

Text view_page(const View *view);

#endif
