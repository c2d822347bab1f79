// A checkpoint plan, for people and for programs.
#ifndef SD_TOOLS_WORKBENCH_PLAN_REPORT_H
#define SD_TOOLS_WORKBENCH_PLAN_REPORT_H

#include "passes/autodiff/checkpoint.h"

// A sentence about a place in the source.
typedef struct {
    Loc loc;
    const char *text;
    uint64_t tape_bytes; // that it accounts for, over all iterations
} PlanRemark;
PlanRemark *plan_remarks(PlannedLoop **loops);

Text plan_report_text(PlannedLoop **loops);
Text plan_report_json(PlannedLoop **loops);

#endif
