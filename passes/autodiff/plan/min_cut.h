// A minimum cut of a small directed graph, by Dinic's maximum flow.
#ifndef SD_PASSES_AUTODIFF_PLAN_MIN_CUT_H
#define SD_PASSES_AUTODIFF_PLAN_MIN_CUT_H

#include "ir/context.h"

enum { CUT_SOURCE, CUT_SINK, CUT_FIRST_NODE };
#define UNCUTTABLE (INT64_C(1) << 50)

typedef struct {
    uint32_t to, next; // an edge's twin is at its index ^ 1
    int64_t capacity;
} CutEdge;

typedef struct {
    uint32_t *first_edge; // by node; 0 ends a list
    CutEdge *edges;
} CutGraph;

uint32_t cut_add_node(CutGraph *graph);
void cut_add_edge(CutGraph *graph, uint32_t from, uint32_t to, int64_t capacity);
// Frees the graph. Returns, by node, whether it is on the sink's side of the cut that has the fewest nodes there.
bool *cut_solve(CutGraph *graph, int64_t *cost);

#endif
