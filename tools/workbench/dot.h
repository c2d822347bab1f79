// Draws a module for Graphviz.
#ifndef SD_TOOLS_WORKBENCH_DOT_H
#define SD_TOOLS_WORKBENCH_DOT_H

#include "ir/ir.h"

// A box for each of the functions, holding its data flow; calls among them are dashed arrows.
Text draw_data_flow(Function **functions);
// A node for each, with its calls, custom rules and derivative requests.
Text draw_call_graph(Function **functions);

#endif
