// Runs of floats on a target with no wide atomics. A GPU takes as long for the lanes of one atomic that fall in one
// piece of memory as for a single lane. So a few lanes form a team and transpose their runs: each atomic then adds the
// whole run of one member, a float in each lane.
#include "passes/simt/sums/sums.h"

enum { MAX_TEAM = 4 };

// The members of a team are evenly spaced in the tile, so that one atomic adds the runs of lanes that are side by side.
typedef struct {
    uint32_t size;
    Value *is_whole; // or else each member adds its own runs
    Value *rank;
} Team;

static uint32_t spacing_of(const Team *team) { return TILE_LANES / team->size; }

static Team build_team(Site *s, uint32_t size) {
    Builder *b = &s->b;
    Team team = {.size = size};
    uint32_t spacing = spacing_of(&team), members = 0;
    for (uint32_t rank = 0; rank < size; rank++)
        members |= 1U << rank * spacing;
    Value *first = build2(b, OP_AND, build_lane(s), constant_u32(spacing - 1));
    Value *active = build2(b, OP_SHR, build_tile_ballot(s, constant_bool(true)), first);
    team.is_whole = build2(b, OP_EQ, build2(b, OP_AND, active, constant_u32(members)), constant_u32(members));
    team.rank = build2(b, OP_DIV, build_lane_in_tile(s), constant_u32(spacing));
    return team;
}

// The lane whose rank differs from this one's in `bits`, or this lane if the team is not whole.
static Value *build_partner(Site *s, const Team *team, Value *bits) {
    Value *distance = build2(&s->b, OP_MUL, bits, constant_u32(spacing_of(team)));
    return build2(&s->b, OP_XOR, build_lane(s), build3(&s->b, OP_SELECT, team->is_whole, distance, constant_u32(0)));
}

// Exchanges `values[i]` of member j with `values[j]` of member i.
static void transpose_in_team(Site *s, const Team *team, Value **values) {
    for (uint32_t bit = 1; bit < team->size; bit *= 2) {
        Value *is_upper = build_is_nonzero(&s->b, build2(&s->b, OP_AND, team->rank, constant_u32(bit)));
        Value *partner = build_partner(s, team, constant_u32(bit));
        for (uint32_t i = 0; i < team->size; i++)
            if (!(i & bit))
                build_swap(s, &values[i], &values[i + bit], is_upper, partner);
    }
}

typedef struct {
    const Term *first;
    Value *values[MAX_TEAM];
} Run;

static void add_runs_of_member(Site *s, const Team *team, const Run *runs, const Key *keys, Value *adders,
                               uint32_t member) {
    Builder *b = &s->b;
    Value *source = build_partner(s, team, build2(b, OP_XOR, team->rank, constant_u32(member)));
    Value *position = build3(b, OP_SELECT, team->is_whole, team->rank, constant_u32(member));
    Key *source_keys = read_keys(s, keys, source);
    Value *adds = build_is_nonzero(b, build2(b, OP_AND, build2(b, OP_SHR, adders, source), constant_u32(1)));
    Builder then = build_arms(b, adds).then;
    FOR_EACH (run, runs) {
        const Term *term = run.first;
        Value *pointer = term->root;
        for (uint32_t level = 0; level < term->depth; level++) {
            Value *index = build_index(&then, &term->steps[level], source_keys);
            if (level == term->depth - 1)
                index = build2(&then, OP_ADD, index, build_convert(&then, index->type, position));
            pointer = build_step_into(&then, &term->steps[level], pointer, index);
        }
        add_term(&then, term, pointer, run.values[member]);
    }
    arrfree(source_keys);
}

static bool can_spread(const Site *s, const Term *term) {
    const Step *last = &term->steps[term->depth - 1];
    return term->depth && term->value->type == T_F32 && last->type->space != SPACE_SHARED && !last->is_field &&
           last->op != OP_BYTE_ELEMENT && is_same_in(s->uniformity, term->root, SAME_IN_GROUP);
}

// The power of two that holds the longest run, up to a limit; 1 if there is no run.
static uint32_t choose_team_size(const Site *s, const Term *terms, uint32_t count) {
    uint32_t size = 1;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t length = can_spread(s, &terms[i]) ? run_length(terms + i, MIN(count - i, MAX_TEAM)) : 1;
        while (size < length)
            size *= 2;
    }
    return size;
}

void add_in_teams(Site *s, const Term *terms, uint32_t count, Value *adds) {
    uint32_t size = s->model->has_wide_atomics ? 1 : choose_team_size(s, terms, count);
    if (size == 1)
        return add_directly(s, terms, count, adds);

    Team team = build_team(s, size);
    Run *runs = NULL;
    Term *spread = NULL, *others = NULL;
    for (uint32_t i = 0, length = 1; i < count; i += length) {
        length = can_spread(s, &terms[i]) ? run_length(terms + i, MIN(count - i, size)) : 1;
        if (length == 1) {
            arrput(others, terms[i]);
            continue;
        }
        Run run = {.first = &terms[i]};
        for (uint32_t k = 0; k < size; k++)
            run.values[k] = k < length ? terms[i + k].value : constant_zero(T_F32);
        transpose_in_team(s, &team, run.values);
        arrput(runs, run);
        arrput(spread, terms[i]);
    }
    Key *keys = find_keys(s->uniformity, spread, LEN(spread));
    Value *adders = adds ? build_tile_ballot(s, adds) : constant_u32(UINT32_MAX);
    for (uint32_t member = 0; member < size; member++)
        add_runs_of_member(s, &team, runs, keys, adders, member);
    if (others)
        add_directly(s, others, LEN(others), adds);
    arrfree(keys);
    arrfree(runs);
    arrfree(spread);
    arrfree(others);
}
