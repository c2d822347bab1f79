// Two ordered lists of memory: segments, which are cut as views need, and regions, which views join.
#include "tools/libsd/tape/tape.h"

// The index of the first item that does not end before the view. Each item begins with an SdView.
static uint32_t search(const void *list, size_t item_size, SdView view) {
    uint32_t low = 0, high = LEN(list);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (view_ends_before(*(const SdView *)((const char *)list + middle * item_size), view))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// ---- Segments ----

Run segments_overlapping(Segment *list, SdView view) {
    if (!view.size || !list)
        return (Run){0};
    uint32_t first = search(list, sizeof *list, view), end = first;
    while (end < LEN(list) && !view_ends_before(view, list[end].view))
        end++;
    return (Run){list + first, list + end};
}

static void cut(SdTape *tape, Segment **list, uint32_t index, uint64_t address) {
    Segment left = (*list)[index], right = left;
    right.view = view_between(left.view, address, view_end(left.view));
    left.view.size -= right.view.size;
    if (left.is_watched)
        split_fingerprint(tape, &left, &right);
    (*list)[index] = right;
    arrins(*list, index, left);
}

Run segments_covering(SdTape *tape, Segment **list, SdView view) {
    if (!view.size)
        return (Run){0};
    uint32_t first = search(*list, sizeof **list, view);
    if (first < LEN(*list) && !view_ends_before(view, (*list)[first].view) && (*list)[first].view.start < view.start)
        cut(tape, list, first++, view.start);
    uint32_t index = first;
    for (uint64_t at = view.start; at < view_end(view); at = view_end((*list)[index++].view)) {
        bool overlaps = index < LEN(*list) && !view_ends_before(view, (*list)[index].view);
        uint64_t next = overlaps ? (*list)[index].view.start : view_end(view);
        if (next > at) {
            Segment gap = {.view = view_between(view, at, next)};
            arrins(*list, index, gap);
        } else if (view_end((*list)[index].view) > view_end(view)) {
            cut(tape, list, index, view_end(view));
        }
    }
    return (Run){*list + first, *list + index};
}

static bool can_join(const Segment *a, const Segment *b, uint32_t stamp) {
    return view_end(a->view) == b->view.start && a->view.buffer == b->view.buffer && a->is_varied == b->is_varied &&
           a->scalar == b->scalar && a->is_needed == b->is_needed && a->was_saved == b->was_saved &&
           (a->saved_in == stamp) == (b->saved_in == stamp) && a->is_watched == b->is_watched && !a->is_unproven &&
           !b->is_unproven;
}

void join_segments(SdTape *tape, Segment **list, SdView view, uint32_t stamp) {
    enum { FEW = 4 }; // a stencil's footprints would otherwise be joined and cut again at every step
    Run run = segments_overlapping(*list, view);
    if (run.end - run.begin <= FEW)
        return;
    Segment *last = run.begin;
    for (const Segment *next = last + 1; next < run.end; next++) {
        if (!can_join(last, next, stamp) || !view_contains(view, last->view) || !view_contains(view, next->view)) {
            *++last = *next;
            continue;
        }
        if (last->is_watched)
            join_fingerprints(tape, last, next);
        last->view.size += next->view.size;
    }
    size_t kept = last + 1 - *list, dropped = run.end - (last + 1);
    arrdeln(*list, kept, dropped);
}

// ---- Regions ----

int32_t find_region(const Region *regions, SdView view) {
    uint32_t index = search(regions, sizeof *regions, view);
    bool overlaps = view.size && index < LEN(regions) && !view_ends_before(view, regions[index].view);
    return overlaps ? (int32_t)index : -1;
}

static Region join_regions(Region a, Region b) {
    Region joined = b.alignment > a.alignment ? b : a;
    joined.view = view_between(a.view, MIN(a.view.start, b.view.start), MAX(view_end(a.view), view_end(b.view)));
    if (!joined.view.buffer)
        joined.view.buffer = b.view.buffer;
    if (a.alignment == b.alignment)
        joined.aligned = MIN(a.aligned, b.aligned);
    return joined;
}

void add_region(Region **regions, SdView view, uint32_t alignment) {
    if (!view.size)
        return;
    Region added = {view, alignment, view.start};
    uint32_t first = search(*regions, sizeof **regions, view), end = first;
    while (end < LEN(*regions) && !view_ends_before(view, (*regions)[end].view))
        added = join_regions((*regions)[end++], added);
    if (end == first) {
        arrins(*regions, first, added);
        return;
    }
    (*regions)[first] = added;
    if (end > first + 1)
        arrdeln(*regions, first + 1, end - first - 1);
}
