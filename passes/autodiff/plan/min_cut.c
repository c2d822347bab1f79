#include "passes/autodiff/plan/min_cut.h"

uint32_t cut_add_node(CutGraph *graph) {
    while (LEN(graph->first_edge) < CUT_FIRST_NODE) {
        arrput(graph->first_edge, 0);
        arrput(graph->edges, ((CutEdge){0}));
    }
    arrput(graph->first_edge, 0);
    return LEN(graph->first_edge) - 1;
}

static void add_half_edge(CutGraph *graph, uint32_t from, uint32_t to, int64_t capacity) {
    arrput(graph->edges, ((CutEdge){to, graph->first_edge[from], capacity}));
    graph->first_edge[from] = LEN(graph->edges) - 1;
}

void cut_add_edge(CutGraph *graph, uint32_t from, uint32_t to, int64_t capacity) {
    add_half_edge(graph, from, to, capacity);
    add_half_edge(graph, to, from, 0);
}

// Each node's distance to the sink, counted from 1, along edges with room left; 0 if there is no such way.
static void measure_distances(const CutGraph *graph, uint32_t *distances, uint32_t *queue) {
    memset(distances, 0, LEN(graph->first_edge) * sizeof *distances);
    distances[queue[0] = CUT_SINK] = 1;
    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        for (uint32_t e = graph->first_edge[queue[head]]; e; e = graph->edges[e].next) {
            uint32_t from = graph->edges[e].to;
            if (graph->edges[e ^ 1].capacity && !distances[from]) {
                distances[from] = distances[queue[head]] + 1;
                queue[tail++] = from;
            }
        }
    }
}

// Fills all the shortest paths. `untried` is each node's first edge that may still lead on.
static int64_t push_flow(CutGraph *graph, const uint32_t *distances, uint32_t *untried, uint32_t *path) {
    CutEdge *edges = graph->edges;
    int64_t total = 0;
    for (uint32_t length = 0;;) {
        uint32_t node = length ? edges[path[length - 1]].to : CUT_SOURCE, *e = &untried[node];
        if (node == CUT_SINK) {
            int64_t flow = UNCUTTABLE;
            for (uint32_t i = 0; i < length; i++)
                flow = MIN(flow, edges[path[i]].capacity);
            for (; length; length--) {
                edges[path[length - 1]].capacity -= flow;
                edges[path[length - 1] ^ 1].capacity += flow;
            }
            total = MIN(total + flow, UNCUTTABLE);
            continue;
        }
        while (*e && (!edges[*e].capacity || distances[edges[*e].to] + 1 != distances[node]))
            *e = edges[*e].next;
        if (*e) {
            path[length++] = *e;
        } else if (length) {
            uint32_t dead_end = path[--length];
            untried[edges[dead_end ^ 1].to] = edges[dead_end].next;
        } else {
            return total;
        }
    }
}

bool *cut_solve(CutGraph *graph, int64_t *cost) {
    uint32_t count = LEN(graph->first_edge);
    uint32_t *distances = NEW_SCRATCH(uint32_t, 3 * (size_t)count), *untried = distances + count,
             *nodes = untried + count;
    *cost = 0;
    for (measure_distances(graph, distances, nodes); distances[CUT_SOURCE];
         measure_distances(graph, distances, nodes)) {
        memcpy(untried, graph->first_edge, count * sizeof *untried);
        int64_t flow = push_flow(graph, distances, untried, nodes);
        *cost = MIN(*cost + flow, UNCUTTABLE);
    }
    bool *is_with_sink = NEW_SCRATCH(bool, count);
    for (uint32_t node = 0; node < count; node++)
        is_with_sink[node] = distances[node] != 0;
    scratch_free(distances);
    arrfree(graph->first_edge);
    arrfree(graph->edges);
    return is_with_sink;
}
