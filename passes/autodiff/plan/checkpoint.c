// sd-checkpoint: decides how the reverse sweep gets each primal value that it needs.
//
// Loops are planned from the inside out. In one loop's body, a needed value is stored, or recomputed from its
// operands, which are then needed in turn; the cheapest choice is a minimum cut. An inner loop is a node too:
// its tapes are kept for each outer iteration, or it is run again. A loop that may outrun its tapes is replayed.
#include "passes/autodiff/plan/planner.h"

// ---- The cut ----

static bool is_in_scope(Value *value, const Value *loop) { return !is_at_hand(value) && enclosing_loop(value) == loop; }

static void add_candidate(Planner *p, Candidate **candidates, Value *value) {
    if (p->is_candidate[value->id])
        return;
    p->is_candidate[value->id] = true;
    p->candidate_indices[value->id] = LEN(*candidates);
    arrput(*candidates, make_candidate(p, value));
}

// The values that the sweep needs of a loop's body, and all there that those could be recomputed from.
static Candidate *find_candidates(Planner *p, Value *loop) {
    Candidate *candidates = NULL;
    FOR_EACH (value, scope_of(p, loop)->needed)
        add_candidate(p, &candidates, value);
    FOR_EACH (candidate, candidates)
        FOR_EACH (input, candidate.inputs)
            if (is_in_scope(input, loop))
                add_candidate(p, &candidates, input);
    return candidates;
}

// Each candidate is two nodes. On the sink's side of the cut, they mean "is recomputed" and "is at hand".
enum { RECOMPUTED, AT_HAND, NODES_PER_CANDIDATE };
static uint32_t node_of(uint32_t index, uint32_t meaning) {
    return CUT_FIRST_NODE + NODES_PER_CANDIDATE * index + meaning;
}

typedef struct {
    bool recomputing_is_free;
    uint32_t word_cost; // in place of FAR_WORD_COST
} Prices;

static bool is_index_arithmetic(Value *value) {
    return type_is_int(value->type) && (value->op == OP_ADD || value->op == OP_SUB || value->op == OP_MUL);
}

static void add_edges(Planner *p, CutGraph *graph, Value *loop, const Candidate *candidate, Prices prices) {
    uint32_t index = p->candidate_indices[candidate->value->id];
    uint32_t recomputed = node_of(index, RECOMPUTED), at_hand = node_of(index, AT_HAND);
    bool is_free = prices.recomputing_is_free && candidate->recompute_cost < UNCUTTABLE && !candidate->is_better_stored;
    cut_add_edge(graph, CUT_SOURCE, recomputed, is_free ? 0 : candidate->recompute_cost);
    int64_t store_cost = candidate->store_cost;
    uint32_t word_cost = prices.word_cost;
    if (is_index_arithmetic(candidate->value))
        word_cost = MAX(word_cost, p->planning->machine->index_word_cost);
    cut_add_edge(graph, recomputed, at_hand,
                 store_cost < UNCUTTABLE ? store_cost * word_cost / FAR_WORD_COST : store_cost);
    if (p->is_needed[candidate->value->id])
        cut_add_edge(graph, at_hand, CUT_SINK, UNCUTTABLE);
    FOR_EACH (input, candidate->inputs)
        if (is_in_scope(input, loop))
            cut_add_edge(graph, node_of(p->candidate_indices[input->id], AT_HAND), recomputed, UNCUTTABLE);
}

// An inner loop has one more node, for running it again. That costs as much as the dearest thing that it may give.
static void add_reruns(CutGraph *graph, Candidate *candidates) {
    typedef struct {
        Value *key;
        uint32_t node;
        int64_t cost;
    } Rerun;
    Rerun *reruns = NULL;
    FOR_EACH (candidate, candidates) {
        if (!candidate.rerun_cost)
            continue;
        Value *loop = value_definer(candidate.value);
        if (hmgeti(reruns, loop) < 0)
            hmputs(reruns, ((Rerun){loop, cut_add_node(graph), 0}));
        Rerun *rerun = hmgetp(reruns, loop);
        rerun->cost = MAX(rerun->cost, candidate.rerun_cost);
        cut_add_edge(graph, rerun->node, node_of(candidate_index, RECOMPUTED), UNCUTTABLE);
    }
    for (ptrdiff_t i = 0; i < hmlen(reruns); i++)
        cut_add_edge(graph, CUT_SOURCE, reruns[i].node, reruns[i].cost);
    hmfree(reruns);
}

typedef struct {
    bool *is_on_sink_side; // by node
    int64_t cost;
} Cut;

static Cut find_cut(Planner *p, Value *loop, Candidate *candidates, Prices prices) {
    CutGraph graph = {0};
    for (uint32_t i = 0; i < NODES_PER_CANDIDATE * LEN(candidates); i++)
        cut_add_node(&graph);
    FOR_EACH (candidate, candidates)
        add_edges(p, &graph, loop, &candidate, prices);
    if (!prices.recomputing_is_free)
        add_reruns(&graph, candidates);
    Cut cut = {0};
    cut.is_on_sink_side = cut_solve(&graph, &cut.cost);
    return cut;
}

static bool is_stored_by(const Cut *cut, uint32_t index) {
    return cut->is_on_sink_side[node_of(index, AT_HAND)] && !cut->is_on_sink_side[node_of(index, RECOMPUTED)];
}

static bool fits_cache(Planner *p, Value *loop, Candidate *candidates, const Cut *cut) {
    uint64_t bytes = 0;
    FOR_EACH (candidate, candidates)
        if (is_stored_by(cut, candidate_index))
            bytes += stored_bytes(p, candidate.value);
    return p->planned_bytes + bytes * scope_of(p, loop)->trips <= p->planning->machine->cached_bytes;
}

// Storing is cheap in a cache, but only if the tapes that this leads to still fit there.
static Cut cut_for_machine(Planner *p, Value *loop, Candidate *candidates) {
    const Machine *machine = p->planning->machine;
    Cut cut = find_cut(p, loop, candidates, (Prices){.word_cost = machine->cached_word_cost});
    if (fits_cache(p, loop, candidates, &cut))
        return cut;
    scratch_free(cut.is_on_sink_side);
    return find_cut(p, loop, candidates, (Prices){.word_cost = machine->far_word_cost});
}

// If the sweep can recompute all it needs of a loop that nothing else needs, the primal loop goes, and nothing is lost.
static Cut cheapest_cut(Planner *p, Value *loop, Candidate *candidates) {
    if (loop && !scope_of(p, loop)->is_live) {
        Cut without_tapes = find_cut(p, loop, candidates, (Prices){true, FAR_WORD_COST});
        if (without_tapes.cost == 0)
            return without_tapes;
        scratch_free(without_tapes.is_on_sink_side);
    }
    if (loop && p->planning->policy.store_cost == default_checkpoint_policy.store_cost)
        return cut_for_machine(p, loop, candidates);
    return find_cut(p, loop, candidates, (Prices){false, FAR_WORD_COST});
}

// ---- Plans ----

void note_runs_twice(Planner *p, const Slice *slice) {
    FOR_EACH (member, slice->members)
        p->runs_twice[member->id] = true;
}

static void plan_to_recompute(Planner *p, Value *loop, const Candidate *candidate) {
    Value *value = candidate->value;
    p->runs_twice[value->id] = true;
    if (value->op == OP_LOOP || value->op == OP_RESULT)
        value->flags |= VALUE_RERUN;
    if (value_definer(value)->op == OP_LOOP) {
        Slice slice = slice_to_rerun(p, value);
        note_runs_twice(p, &slice);
        free_slice(&slice);
    }
    FOR_EACH (input, candidate->inputs)
        if (!is_in_scope(input, loop))
            need_value(p, input);
    if (p->planning->report && loop)
        report_recomputed(p, loop, candidate);
}

static void plan_to_store(Planner *p, Value *loop, const Candidate *candidate) {
    candidate->value->flags |= VALUE_STORED;
    scope_of(p, loop)->tape_bytes += stored_bytes(p, candidate->value);
    if (p->planning->report && loop)
        report_stored(p, loop, candidate);
}

static void choose(Planner *p, Value *loop) {
    if (!LEN(scope_of(p, loop)->needed))
        return;
    Candidate *candidates = find_candidates(p, loop);
    Cut cut = cheapest_cut(p, loop, candidates);
    if (cut.cost >= UNCUTTABLE)
        fail(loop ? loop->loc : p->function->loc,
             "the reverse sweep needs an address that can be neither stored nor worked out again");
    FOR_EACH (candidate, candidates) {
        if (is_stored_by(&cut, candidate_index))
            plan_to_store(p, loop, &candidate);
        else if (cut.is_on_sink_side[node_of(candidate_index, AT_HAND)])
            plan_to_recompute(p, loop, &candidate);
        arrfree(candidate.inputs);
    }
    arrfree(candidates);
    scratch_free(cut.is_on_sink_side);
}

static void plan_region(Planner *p, Block *region);

uint64_t expected_trips(const Value *loop, TripCount trips) {
    enum { GUESSED_TRIPS = 32 };
    uint32_t hint = loop->control->max_iters;
    if (trips.most && (trips.exact || !hint || trips.most < hint))
        return trips.most;
    return hint ? hint : GUESSED_TRIPS;
}

static void plan_loop(Planner *p, Value *loop) {
    Scope *scope = scope_of(p, loop);
    TripCount trips = loop_trip_count(loop);
    scope->trips = expected_trips(loop, trips);
    plan_region(p, loop_body(loop));
    if (!scope->is_retraced)
        return;
    choose(p, loop);
    if (scope->tape_bytes)
        size_tapes(p, loop, trips);
    p->planned_bytes += scope->tape_bytes * loop->control->capacity;
    if (scope->tape_bytes || !trips.exact)
        need_value(p, loop);
    if (p->planning->report)
        report_loop(p, loop);
}

static void plan_region(Planner *p, Block *region) {
    FOR_INSTS (inst, region) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            p->chain_lengths[inst->id] = MAX(p->chain_lengths[inst->id], p->chain_lengths[inst->operands[i]->id] + 1);
        if (inst->op == OP_LOOP)
            plan_loop(p, inst);
        else
            FOR_REGIONS (inner, inst)
                plan_region(p, inner);
    }
}

void plan_function(Function *function, const Planning *planning) {
    load_filled_arrays_whole(function);
    load_read_arrays_whole(function);
    add_snapshots(function);
    Planner p = {function, planning, find_memory(function), .scopes = NULL};
    p.scopes = NEW_SCRATCH(Scope *, p.memory.size);
    p.is_needed = NEW_SCRATCH(bool, p.memory.size);
    p.runs_twice = NEW_SCRATCH(bool, p.memory.size);
    p.chain_lengths = NEW_SCRATCH(uint32_t, p.memory.size);
    p.is_candidate = NEW_SCRATCH(bool, p.memory.size);
    p.candidate_indices = NEW_SCRATCH(uint32_t, p.memory.size);
    find_needed_values(&p);
    plan_region(&p, function->body);
    choose(&p, NULL);
    pin_decisions(function, p.runs_twice);
    allow_approximations(function);
    function->flags = (function->flags & ~(uint32_t)FUNCTION_UNPLANNED) | FUNCTION_PLANNED;
    free_memory(&p.memory);
    void *tables[] = {p.scopes, p.is_needed, p.runs_twice, p.chain_lengths, p.is_candidate, p.candidate_indices};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        scratch_free(tables[i]);
}

void pass_checkpoint(Module *module, const PassOptions *options) {
    if (!(module_features(module) & FEATURE_UNPLANNED))
        return;
    Planning planning = planning_for(options);
    FOR_EACH (function, module->functions)
        if (function->flags & FUNCTION_UNPLANNED)
            plan_function(function, &planning);
}
