// Two lists of memory: segments, which are cut as views need, and regions, which views join.
#include "tools/libsd/tape/tape.h"

// For a piece that does not end before the view, or NULL.
static bool starts_in_time(const Piece *piece, SdView view) {
    return piece && piece->view.start < view_end(view) && piece->origin == view_origin(view);
}

// ---- Segments ----

Run find_overlapping(Pieces *list, SdView view) {
    Piece *first = first_piece_from(list, view), *end = first;
    while (starts_in_time(end, view))
        end = end->next;
    return (Run){first, end};
}

static Piece *add_segment(Pieces *list, Segment segment) {
    Segment *added = NEW_SCRATCH(Segment, 1);
    *added = segment;
    insert_piece(list, &added->piece);
    return &added->piece;
}

// Returns the second half.
static Piece *cut(SdTape *tape, Pieces *list, Segment *left, uint64_t address) {
    Segment right = *left;
    right.piece.view = view_between(left->piece.view, address, view_end(left->piece.view));
    left->piece.view.size -= right.piece.view.size;
    Piece *added = add_segment(list, right);
    if (left->watched == WATCHED_BY_FINGERPRINT)
        split_fingerprint(tape, left, (Segment *)added);
    return added;
}

Run cover_with_segments(SdTape *tape, Pieces *list, SdView view) {
    Piece *next = first_piece_from(list, view), *first = NULL;
    if (starts_in_time(next, view) && next->view.start < view.start)
        next = cut(tape, list, (Segment *)next, view.start);
    for (uint64_t at = view.start; at < view_end(view); next = next->next) {
        uint64_t gap_end = starts_in_time(next, view) ? next->view.start : view_end(view);
        if (gap_end > at)
            next = add_segment(list, (Segment){.piece.view = view_between(view, at, gap_end)});
        else if (view_end(next->view) > view_end(view))
            cut(tape, list, (Segment *)next, view_end(view));
        first = first ? first : next;
        at = view_end(next->view);
    }
    return (Run){first, next};
}

static bool can_join(const Segment *a, const Segment *b, uint32_t stamp) {
    return a->piece.view.buffer == b->piece.view.buffer && a->is_varied == b->is_varied && a->scalar == b->scalar &&
           a->is_needed == b->is_needed && a->was_saved == b->was_saved &&
           (a->saved_in == stamp) == (b->saved_in == stamp) && a->watched == b->watched && !a->is_unproven &&
           !b->is_unproven;
}

void join_segments(SdTape *tape, Run run) {
    enum { FEW = 4 }; // a stencil's footprints would otherwise be joined and cut again at every step
    int count = 0;
    for (const Piece *piece = run.begin; piece != run.end && count <= FEW; piece = piece->next)
        count++;
    for (Segment *last = (Segment *)run.begin; count > FEW && last->piece.next != run.end;) {
        Segment *next = (Segment *)last->piece.next;
        if (!can_join(last, next, tape->history.stamp)) {
            last = next;
            continue;
        }
        if (last->watched == WATCHED_BY_FINGERPRINT)
            join_fingerprints(tape, last, next);
        uint64_t size = next->piece.view.size;
        delete_piece(&tape->history.segments, &next->piece);
        last->piece.view.size += size;
    }
}

// ---- Regions ----

Region *find_region(Pieces *regions, SdView view) {
    Piece *first = view.size ? first_piece_from(regions, view) : NULL;
    return starts_in_time(first, view) ? (Region *)first : NULL;
}

static void keep_alignment(Region *region, uint32_t alignment, uint64_t aligned) {
    if (alignment > region->alignment || (alignment == region->alignment && aligned < region->aligned)) {
        region->alignment = alignment;
        region->aligned = aligned;
    }
}

bool add_region(Pieces *regions, SdView view, uint32_t alignment, uint64_t aligned) {
    if (!view.size)
        return false;
    Region *old = find_region(regions, view);
    if (old && view_contains(old->piece.view, view) && (!view.buffer || view.buffer == old->piece.view.buffer)) {
        keep_alignment(old, alignment, aligned);
        return true;
    }
    Region *added = NEW_SCRATCH(Region, 1);
    *added = (Region){.alignment = alignment, .aligned = aligned};
    for (; old; old = find_region(regions, view)) {
        SdView other = old->piece.view;
        view = view_between(view, MIN(view.start, other.start), MAX(view_end(view), view_end(other)));
        view.buffer = other.buffer ? other.buffer : view.buffer;
        keep_alignment(added, old->alignment, old->aligned);
        delete_piece(regions, &old->piece);
    }
    added->piece.view = view;
    insert_piece(regions, &added->piece);
    return false;
}
