// What each stage of a compilation took, and what it left.
#ifndef SD_TOOLS_WORKBENCH_STATS_H
#define SD_TOOLS_WORKBENCH_STATS_H

#include "ir/ir.h"

typedef struct {
    const char *name;
    const char *group; // of a step: the pass that it is part of, whose own row follows those of its steps
    double milliseconds;
    uint32_t functions, instructions;
    uint64_t variable_bytes; // tapes included
    uint32_t ops[OP_COUNT];
} StageStats;
StageStats stage_stats(const char *name, double milliseconds, Module *module);

typedef struct {
    bool times, sizes;
} StatsColumns;
Text stats_table(const StageStats *stages, StatsColumns columns);
Text stats_json(const StageStats *stages, StatsColumns columns);

#endif
