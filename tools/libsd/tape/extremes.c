// Finds the extremes of an offset by branch and bound. Intervals alone cannot tell that the threads with the greatest
// offsets are those that fail the guard. So it halves the ranges of the variables, and drops each part that fails the
// guard or cannot beat what it has found. Every thread lies in some part, so stopping early only loosens the result.
#include "tools/libsd/tape/terms.h"

enum { MOST_HALVINGS = 512 };
static const int64_t NO_THREAD = -(1LL << 40);

// A range for each of the first variables, and how far the offset may go within those.
typedef struct {
    Interval ranges[MOST_VARIABLES];
    int64_t furthest; // negated if the search is for the least
} Box;

typedef struct {
    const Term *terms;
    Offset offset;
    const TermId *varying;
    Interval *of_terms;
    int64_t effort;
    uint32_t variable_count, halvings;
    bool seeks_least;
    int64_t furthest; // in the boxes that are done with
} Search;

TermId *varying_terms_of(const Term *terms, Offset offset) {
    bool *is_used = NEW_SCRATCH(bool, LEN(terms));
    is_used[offset.value] = is_used[offset.guard] = true;
    for (uint32_t i = LEN(terms); i--;)
        if (is_used[i] && !terms[i].is_uniform)
            mark_operands(&terms[i], is_used);
    TermId *varying = NULL;
    for (uint32_t i = UNKNOWN + 1; i < LEN(terms); i++)
        if (is_used[i] && !terms[i].is_uniform)
            arrput(varying, (TermId)i);
    scratch_free(is_used);
    return varying;
}

// Also narrows the box to the values that its variables can take.
static void measure_box(Search *search, Box *box) {
    Interval *of_terms = search->of_terms;
    uint32_t count = 0;
    search->effort -= LEN(search->varying);
    box->furthest = NO_THREAD;
    FOR_EACH (id, search->varying) {
        const Term *term = &search->terms[id];
        if (term->op != OP_VARIABLE) {
            of_terms[id] = interval_of(term, of_terms);
            continue;
        }
        Interval range = {exactly(of_terms[term->left], term->is_signed).low,
                          exactly(of_terms[term->right], term->is_signed).high};
        if (count < MOST_VARIABLES) {
            Interval *given = &box->ranges[count++];
            *given = range = (Interval){MAX(range.low, given->low), MIN(range.high, given->high)};
        }
        if (range.low > range.high)
            return;
        of_terms[id] = wrapped(range);
    }
    search->variable_count = count;
    Interval offset = exactly(of_terms[search->offset.value], true);
    if (!is_false(of_terms[search->offset.guard]))
        box->furthest = search->seeks_least ? -offset.low : offset.high;
}

// Halves the variable that leaves the least to search, or of equals the narrowest. Returns false if each has one value.
static bool halve(Search *search, const Box *box, Box best[2]) {
    int64_t least_left = INT64_MAX, least_width = 0;
    for (uint32_t i = 0; i < search->variable_count; i++) {
        int64_t width = box->ranges[i].high - box->ranges[i].low, left = 0;
        if (!width)
            continue;
        Box halves[2] = {*box, *box};
        halves[0].ranges[i].high = box->ranges[i].low + width / 2;
        halves[1].ranges[i].low = halves[0].ranges[i].high + 1;
        for (int half = 0; half < 2; half++) {
            measure_box(search, &halves[half]);
            left += MAX(halves[half].furthest, search->furthest);
        }
        if (left < least_left || (left == least_left && width < least_width)) {
            least_left = left;
            least_width = width;
            memcpy(best, halves, sizeof halves);
        }
    }
    return least_width != 0;
}

static void search_box(Search *search, const Box *box) {
    if (box->furthest <= search->furthest)
        return;
    Box halves[2];
    if (search->effort <= 0 || search->halvings == MOST_HALVINGS || !halve(search, box, halves)) {
        search->furthest = box->furthest;
        return;
    }
    search->halvings++;
    int first = halves[1].furthest > halves[0].furthest;
    search_box(search, &halves[first]);
    search_box(search, &halves[!first]);
}

Interval find_extremes(const Term *terms, Offset offset, const TermId *varying, Interval *of_terms, int64_t *effort) {
    Search search = {terms, offset, varying, of_terms, .effort = *effort, .furthest = NO_THREAD};
    Box whole;
    for (int i = 0; i < MOST_VARIABLES; i++)
        whole.ranges[i] = (Interval){INT32_MIN, UINT32_MAX};
    measure_box(&search, &whole);
    if (whole.furthest == NO_THREAD)
        return (Interval){1, 0};
    int64_t least = exactly(of_terms[offset.value], true).low;
    search_box(&search, &whole);
    int64_t greatest = search.furthest;
    search.seeks_least = true;
    search.halvings = 0;
    search.furthest = NO_THREAD;
    whole.furthest = -least;
    search_box(&search, &whole);
    *effort = MAX(search.effort, 0);
    return (Interval){-search.furthest, greatest};
}
