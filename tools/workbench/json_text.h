// What the reports in JSON share.
#ifndef SD_TOOLS_WORKBENCH_JSON_TEXT_H
#define SD_TOOLS_WORKBENCH_JSON_TEXT_H

#include "ir/context.h"

#include <jansson.h>

// A string. Text that is not UTF-8, as a path or an old source file may be, is read as Latin-1.
json_t *json_from_text(const char *text);
// Adds "file", "line" and "column" to an object, and returns it.
json_t *json_with_location(json_t *object, Loc loc);
// Frees the value. The text ends with a newline.
Text json_to_text(json_t *value, size_t flags);

#endif
