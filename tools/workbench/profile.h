// What a run on the interpreter cost, by source line. The counts are exact, so they are the same on every machine.
#ifndef SD_TOOLS_WORKBENCH_PROFILE_H
#define SD_TOOLS_WORKBENCH_PROFILE_H

#include "ir/interp/interp.h"

// X(enumerator, key in JSON, heading)
#define PROFILE_COLUMNS(X)                           \
    X(OPERATIONS, "operations", "operations")        \
    X(COST, "cost", "cost")                          \
    X(TAPE_WRITTEN, "tape_bytes_written", "to tape") \
    X(TAPE_READ, "tape_bytes_read", "from tape")     \
    X(REPLAYED, "replayed_steps", "replayed")        \
    X(ACCUMULATIONS, "accumulations", "accumulated") \
    X(MEMORY, "memory_bytes", "memory")

#define X(id, key, heading) PROFILE_##id,
typedef enum { PROFILE_COLUMNS(X) PROFILE_COLUMN_COUNT } ProfileColumn;
#undef X

typedef struct {
    Loc loc; // with no column; line 0 for code that has no location
    uint64_t counts[PROFILE_COLUMN_COUNT];
} ProfileLine;

// The lines that cost anything, in the order of the source, as an stb_ds array.
ProfileLine *profile_lines(const InstructionCount *counts);
Text profile_table(const ProfileLine *lines);
Text profile_json(const ProfileLine *lines);

#endif
