// A longest common subsequence. Its table is quadratic, so long functions are first cut where they look most alike.
#include "tools/workbench/diff/alignment.h"

#include <stdlib.h>

enum { MAX_TABLE_CELLS = 1 << 20 };
enum { UNLIKE = 0, SAME_SHAPE = 2, SAME_HISTORY = 3 };

static void pair_lines(Fingerprint *a, uint32_t i, Fingerprint *b, uint32_t j) {
    a[i].partner = j;
    b[j].partner = i;
}

static uint32_t likeness(const Fingerprint *a, const Fingerprint *b) {
    return a->shape != b->shape ? UNLIKE : a->history == b->history ? SAME_HISTORY : SAME_SHAPE;
}

// The common subsequence with the most likeness.
static void align_exactly(Fingerprint *a, Range in_a, Fingerprint *b, Range in_b) {
    size_t rows = in_a.end - in_a.start, columns = in_b.end - in_b.start;
    uint32_t(*best)[columns + 1] = scratch_zeroed(sizeof(*best) * (rows + 1));
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;) {
            uint32_t paired = best[i + 1][j + 1] + likeness(&a[in_a.start + i], &b[in_b.start + j]);
            best[i][j] = MAX(paired, MAX(best[i + 1][j], best[i][j + 1]));
        }
    for (uint32_t i = 0, j = 0; i < rows && j < columns;) {
        uint32_t gain = likeness(&a[in_a.start + i], &b[in_b.start + j]);
        if (gain && best[i][j] == best[i + 1][j + 1] + gain)
            pair_lines(a, in_a.start + i++, b, in_b.start + j++);
        else if (best[i][j] == best[i + 1][j])
            i++;
        else
            j++;
    }
    scratch_free(best);
}

// Where the lines from `a[middle]` on are most like those of `b`, as near to the middle of the range as may be.
static uint32_t find_split(const Fingerprint *a, Range after_middle, const Fingerprint *b, Range in_b) {
    enum { WINDOW = 32 };
    uint32_t centre = (in_b.start + in_b.end) / 2, split = centre, best = 0;
    for (uint32_t j = in_b.start; j < in_b.end; j++) {
        uint32_t score = 0;
        for (uint32_t k = 0; k < WINDOW && after_middle.start + k < after_middle.end && j + k < in_b.end; k++)
            score += likeness(&a[after_middle.start + k], &b[j + k]);
        if (score > best || (score == best && abs((int)(j - centre)) < abs((int)(split - centre)))) {
            best = score;
            split = j;
        }
    }
    return split;
}

static void align(Fingerprint *a, Range in_a, Fingerprint *b, Range in_b) {
    while (in_a.start < in_a.end && in_b.start < in_b.end && likeness(&a[in_a.start], &b[in_b.start]) == SAME_HISTORY)
        pair_lines(a, in_a.start++, b, in_b.start++);
    uint64_t rows = in_a.end - in_a.start, columns = in_b.end - in_b.start;
    if (rows < 2 || rows * columns <= MAX_TABLE_CELLS) {
        align_exactly(a, in_a, b, in_b);
        return;
    }
    Range upper = {(in_a.start + in_a.end) / 2, in_a.end};
    uint32_t split = find_split(a, upper, b, in_b);
    align(a, (Range){in_a.start, upper.start}, b, (Range){in_b.start, split});
    align(a, upper, b, (Range){split, in_b.end});
}

void align_lines(Fingerprint *a, Fingerprint *b) { align(a, (Range){0, LEN(a)}, b, (Range){0, LEN(b)}); }
