// Just enough of IR text's spelling to colour it and to compare it.
#ifndef SD_TOOLS_WORKBENCH_IR_TEXT_H
#define SD_TOOLS_WORKBENCH_IR_TEXT_H

#include "ir/context.h"

// Of the name, word, number, string or location at `text`; 1 for any other character, and 0 at the end.
size_t ir_token_length(const char *text);

#endif
