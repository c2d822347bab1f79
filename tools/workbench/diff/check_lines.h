// Lines for FileCheck that match a module's functions, whatever the names and numbers of their values.
#ifndef SD_TOOLS_WORKBENCH_DIFF_CHECK_LINES_H
#define SD_TOOLS_WORKBENCH_DIFF_CHECK_LINES_H

#include "ir/context.h"

typedef struct {
    const char *comment; // what starts each line, such as "//"
    const char *prefix;  // such as "CHECK"
} CheckStyle;

// `ir` is text without locations.
Text check_lines_for(const char *ir, CheckStyle style);
// The test without its lines for this prefix, and with `lines` at its end, where they move no source line.
Text with_check_lines(const char *test, const char *lines, CheckStyle style);

#endif
