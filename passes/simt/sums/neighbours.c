// Sums whose addresses neighbouring lanes share. Both ways here hold for any set of active lanes.
#include "passes/simt/sums/sums.h"

#include <stdlib.h>

enum { MAX_REACH = 4 }; // in lanes: further, and too many terms would fall off the ends of a tile

// Whether the lane `distance` further on is in the tile and has its bit set in `bits`.
static Value *build_bit_at(Site *s, Value *bits, int32_t distance) {
    Builder *b = &s->b;
    bits = build2(b, distance < 0 ? OP_SHL : OP_SHR, bits, constant_u32((uint32_t)abs(distance)));
    return build_is_nonzero(b, build2(b, OP_AND, build2(b, OP_SHR, bits, build_lane_in_tile(s)), constant_u32(1)));
}

// Some targets leave a read past the end of the wave undefined; what it gives is never used.
static Value *build_lane_at(Site *s, Value *distance) { return build2(&s->b, OP_ADD, build_lane(s), distance); }

// Whether the lane `distance` further on is one of `lanes`, and has the keys that it is expected to.
static Value *build_neighbour_fits(Site *s, const Key *keys, Value *lanes, int32_t distance) {
    Key *others = read_keys(s, keys, build_lane_at(s, constant_u32((uint32_t)distance)));
    Value *fits = build2(&s->b, OP_AND, build_bit_at(s, lanes, distance), build_keys_match(s, keys, others, distance));
    arrfree(others);
    return fits;
}

// ---- Equal addresses ----

// Leaves in the first lane of each run the totals of the run. `joined` has the bits of the other lanes.
static void sum_runs(Site *s, Term *terms, Value *joined) {
    Arms arms = build_arms(&s->b, build_is_nonzero(&s->b, joined));
    Site some = site_at(s, arms.then);
    Builder *b = &some.b;
    Value *above = build2(b, OP_SHR, build2(b, OP_SHR, joined, constant_u32(1)), build_lane_in_tile(&some));
    Value *followers = build1(b, OP_CLZ, build1(b, OP_BIT_REVERSE, build1(b, OP_NOT, above)));

    Value *loop = build_control(b, OP_LOOP, 0, NULL), *distance = loop_add_carried(loop, constant_u32(1));
    loop->flags |= VALUE_KEEP_LOOP;
    Site body = site_at(s, builder_in(b, loop, 0));
    b = &body.b;
    Value *source = build_lane_at(&body, distance), *takes = build2(b, OP_LE, distance, followers), **next = NULL;
    arrput(next, build2(b, OP_ADD, distance, distance));
    FOR_EACH (term, terms) {
        Value *own = loop_add_carried(loop, term.value);
        Value *both = build2(b, OP_ADD, own, build2(b, OP_WAVE_READ, own, source));
        arrput(next, build3(b, OP_SELECT, takes, both, own));
        terms[term_index].value = add_branch_result(arms.branch, arrlast(loop->control->results), term.value);
    }
    build_next(b, build1(b, OP_WAVE_OR, build2(b, OP_LE, next[0], followers)), LEN(next), next);
    arrfree(next);
}

// A loop keeps this rare path short, and its registers few.
static void add_runs_one_by_one(Site *s, const Term *terms, const Key *keys, Value *joined, Value *adds) {
    for (uint32_t first = 0; first < LEN(terms); first += TILE_LANES) {
        uint32_t count = MIN(LEN(terms) - first, TILE_LANES);
        Term *one = NULL;
        arrput(one, terms[first]);
        CountedLoop loop = begin_loop_over_terms(s, terms + first, count, &one->value);
        Site body = site_at(s, loop.body);
        sum_runs(&body, one, joined);
        Value *total = build3(&body.b, OP_SELECT, adds, one->value, constant_zero(one->value->type));
        add_to_slot(&body, terms + first, count, keys, loop.index, total);
        counted_loop_end(&loop);
        arrfree(one);
    }
}

void add_with_equal_neighbours(Site *s, Term *terms) {
    Builder *b = &s->b;
    Key *keys = find_keys(s->uniformity, terms, LEN(terms));
    Value *is_live = build_is_live(s, terms, LEN(terms));
    Value *live = build_tile_ballot(s, is_live);
    Value *joins = build2(b, OP_AND, is_live, build_neighbour_fits(s, keys, live, -1));
    Value *joined = build_tile_ballot(s, joins);
    Value *adds = build2(b, OP_AND, is_live, build1(b, OP_NOT, joins));
    if (add_transposed(s, terms, live, joined) && !s->model->has_wide_atomics) {
        add_runs_one_by_one(s, terms, keys, joined, adds);
    } else {
        sum_runs(s, terms, joined);
        add_in_teams(s, terms, LEN(terms), adds);
    }
    arrfree(keys);
}

// ---- Stencils ----

static int32_t stride_of(const Site *s, const Step *step) {
    return step->form ? variation_of(s->uniformity, step->index).stride : 0;
}

// How many lanes further on `to` has the address that `from` has in this one; 0 if there is no such lane nearby.
static int32_t lane_distance(const Site *s, const Term *from, const Term *to) {
    int64_t distance = 0;
    for (uint32_t i = 0; i < from->depth && !distance && same_family(from, to); i++)
        if (stride_of(s, &from->steps[i]))
            distance = ((int64_t)from->steps[i].constant - to->steps[i].constant) / stride_of(s, &from->steps[i]);
    for (uint32_t i = 0; i < from->depth && distance; i++)
        if ((int64_t)from->steps[i].constant - to->steps[i].constant != distance * stride_of(s, &from->steps[i]))
            return 0;
    return llabs(distance) <= MAX_REACH ? (int32_t)distance : 0;
}

// The term that is to gather `terms[index]`: the middle one of those in reach that no other has taken.
static uint32_t find_centre(const Site *s, const Term *terms, const bool *is_taken, uint32_t index) {
    uint32_t row[MAX_REACH + 1] = {index}, count = 1;
    for (uint32_t i = index + 1; i < LEN(terms) && count < COUNT_OF(row); i++)
        if (!is_taken[i] && lane_distance(s, &terms[index], &terms[i]))
            row[count++] = i;
    return row[count / 2];
}

typedef struct {
    Value *gives, *takes;
    Term *terms; // that a lane adds itself if it cannot give them
} Link;

static Link build_link(Site *s, const Term *terms, int32_t distance) {
    Key *keys = find_keys(s->uniformity, terms, LEN(terms));
    FOR_EACH (key, keys)
        FOR_EACH (term, terms)
            for (const Step *step = term.steps; step < term.steps + term.depth; step++)
                if (step->index == key.value)
                    keys[key_index].stride = stride_of(s, step);
    Value *gives = build_neighbour_fits(s, keys, build_tile_ballot(s, constant_bool(true)), distance);
    arrfree(keys);
    return (Link){gives, build_bit_at(s, build_tile_ballot(s, gives), -distance), NULL};
}

// A lane hands each term to the neighbour that has the same address for the centre of its row. Only the lanes at the
// ends are left with terms to scatter.
void add_along_stencil(Site *s, Term *terms) {
    Builder *b = &s->b;
    Link links[2 * MAX_REACH + 1] = {0};
    bool *is_taken = NEW_SCRATCH(bool, LEN(terms));
    Term *centres = NULL;
    for (uint32_t first = 0; first < LEN(terms); first++) {
        if (is_taken[first])
            continue;
        uint32_t centre = find_centre(s, terms, is_taken, first);
        is_taken[centre] = true;
        for (uint32_t i = first; i < LEN(terms); i++) {
            int32_t distance = is_taken[i] ? 0 : lane_distance(s, &terms[i], &terms[centre]);
            if (!distance)
                continue;
            Link *link = &links[distance + MAX_REACH];
            if (!link->gives)
                *link = build_link(s, terms, distance);
            Value *own = terms[centre].value, *giver = build_lane_at(s, constant_u32((uint32_t)-distance));
            Value *both = build2(b, OP_ADD, own, build2(b, OP_WAVE_READ, terms[i].value, giver));
            terms[centre].value = build3(b, OP_SELECT, link->takes, both, own);
            arrput(link->terms, terms[i]);
            is_taken[i] = true;
        }
        arrput(centres, terms[centre]);
    }
    sort_terms(b, centres);
    add_in_teams(s, centres, LEN(centres), NULL);
    for (Link *link = links; link < links + COUNT_OF(links); link++) {
        sort_terms(b, link->terms);
        if (link->terms)
            add_directly(s, link->terms, LEN(link->terms), build1(b, OP_NOT, link->gives));
        arrfree(link->terms);
    }
    arrfree(centres);
    scratch_free(is_taken);
}
