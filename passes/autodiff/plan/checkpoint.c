// sd-checkpoint: decides how the reverse sweep gets each primal value that it needs.
//
// Loops are planned from the inside out. In one loop's body, a needed value is stored, or recomputed from its
// operands, which are then needed in turn; the cheapest choice is a minimum cut. An inner loop is a node too:
// its tapes are kept for each outer iteration, or it is run again. A loop that may outrun its tapes is replayed.
#include "passes/autodiff/plan/planner.h"

enum {
    GUESSED_TRIPS = 32,
    MAX_CHAIN = 1000,     // of values that are recomputed one from another
    MAX_BRANCH_CHAIN = 8, // of branches within each other that are copied for a result
    COST_SCALE = 16,      // so that a tie goes to the plan with fewer instructions
};

// ---- The choices ----

void add_slice_inputs(Value *loop, const Slice *slice, Value ***inputs) {
    FOR_EACH (input, slice->inputs)
        arrput(*inputs, input);
    FOR_EACH (variable, slice->variables)
        arrput(*inputs, find_snapshot(loop, variable));
}

void note_runs_twice(Planner *p, const Slice *slice) {
    FOR_EACH (member, slice->members)
        p->runs_twice[member->id] = true;
}

static void note_recomputed(Planner *p, Value *value) {
    p->runs_twice[value->id] = true;
    if (value->op == OP_LOOP || value->op == OP_RESULT)
        value->flags |= VALUE_RERUN;
    Value *loop = value_definer(value);
    if (loop->op != OP_LOOP)
        return;
    Slice slice = slice_loop(&p->memory, loop, value == loop ? SLICE_FOR_TAPES : SLICE_FOR_RESULT, value);
    note_runs_twice(p, &slice);
    free_slice(&slice);
}

static void offer_rerun(Planner *p, Candidate *candidate, Value *loop, SliceGoal goal) {
    Slice slice = slice_loop(&p->memory, loop, goal, candidate->value);
    uint64_t cost = 0;
    FOR_EACH (member, slice.members)
        cost += op_info[member->op].shape == SHAPE_LEAF ? 0 : p->planning->policy.recompute_cost(member);
    if (!slice.obstacle) {
        candidate->recompute_cost = (int64_t)MIN(cost * scope_of(p, loop)->trips, UINT32_MAX);
        add_slice_inputs(loop, &slice, &candidate->inputs);
    }
    free_slice(&slice);
}

static void offer_recomputation(Planner *p, Candidate *candidate) {
    Value *value = candidate->value, *owner = value->op == OP_RESULT ? value->owner : value_block(value)->owner;
    Induction induction;
    if (value->op == OP_PARAM && loop_induction(owner, value->index, &induction)) {
        candidate->recompute_cost = 0;
        arrput(candidate->inputs, owner->operands[value->index]);
        arrput(candidate->inputs, induction.step);
    } else if (value->op == OP_RESULT && is_branch(owner)) {
        candidate->recompute_cost = 2;
        arrput(candidate->inputs, owner->operands[0]);
        FOR_REGIONS (region, owner)
            arrput(candidate->inputs, *region_yield(region, value->index));
    } else if ((value->op == OP_RESULT || value->op == OP_LOOP) && enclosing_loop(value)) {
        offer_rerun(p, candidate, value_definer(value), value->op == OP_LOOP ? SLICE_FOR_TAPES : SLICE_FOR_RESULT);
    } else if (op_info[value->op].shape != SHAPE_LEAF && value->op != OP_LOOP && can_recompute(&p->memory, value)) {
        candidate->recompute_cost = p->planning->policy.recompute_cost(value);
        for (uint32_t i = 0; i < value->operand_count; i++)
            arrput(candidate->inputs, value->operands[i]);
    }
}

static uint64_t iterations_around(Planner *p, Value *value) {
    uint64_t iterations = 1;
    for (Value *loop = enclosing_loop(value); loop; loop = enclosing_loop(loop))
        iterations = MIN(iterations * MAX(scope_of(p, loop)->trips, 2), UINT32_MAX);
    return iterations;
}

// Storing these bounds how deep recalling recurses, and how many branches each level of a sweep copies.
static bool ends_chain(const Planner *p, Value *value) {
    uint32_t depth = 0;
    if (value->op == OP_RESULT && is_branch(value->owner))
        for (Value *owner = value->owner; owner && is_branch(owner); owner = owner->block->owner)
            depth++;
    return p->chain_lengths[value->id] % MAX_CHAIN == MAX_CHAIN - 1 || (depth && depth % MAX_BRANCH_CHAIN == 0);
}

static uint64_t store_cost(const Planner *p, Value *value, uint64_t iterations) {
    double cost = p->planning->policy.store_cost(value, iterations) * p->planning->store_scale;
    return (uint64_t)MIN(MAX(cost, 0), UINT32_MAX);
}

static Candidate make_candidate(Planner *p, Value *value) {
    enum { PREFERENCE = 1 << 12 };
    Candidate candidate = {value, NULL, UNCUTTABLE, UNCUTTABLE};
    offer_recomputation(p, &candidate);
    uint64_t iterations = iterations_around(p, value);
    // A loop is costed as one number for each word on its tapes.
    Value *costed = value->op == OP_LOOP ? constant_index(0) : value;
    uint64_t cost = store_cost(p, costed, iterations) * (value->op == OP_LOOP ? stored_bytes(p, value) / 4 : 1);
    uint32_t flags = value_definer(value)->flags;
    bool is_handle = type_contains(value->type, TYPE_BUFFER) || type_contains(value->type, TYPE_HANDLE) ||
                     value->type->kind == TYPE_POINTER;
    bool is_too_large = value->op == OP_LOOP && stored_bytes(p, value) * iterations > MAX_TAPE_BYTES;
    if ((flags & VALUE_PREFER_RECOMPUTE) || is_handle || is_too_large)
        cost = (cost + 1) * PREFERENCE;
    if (value->type->kind != TYPE_POINTER || value->type->space == SPACE_DEVICE || value->type->space == SPACE_SHARED)
        candidate.store_cost = (int64_t)MIN(cost, UINT64_C(1) << 36) * COST_SCALE;
    if (candidate.recompute_cost == UNCUTTABLE)
        return candidate;
    candidate.recompute_cost = candidate.recompute_cost * COST_SCALE + 1;
    if (((flags & VALUE_PREFER_STORE) || ends_chain(p, value)) && !is_handle && value->op != OP_PARAM)
        candidate.recompute_cost = candidate.store_cost + 1;
    return candidate;
}

static bool is_in_scope(Value *value, const Value *loop) { return !is_at_hand(value) && enclosing_loop(value) == loop; }

static Candidate *find_candidates(Planner *p, Value *loop) {
    Candidate *candidates = NULL;
    Value **values = NULL;
    FOR_EACH (value, scope_of(p, loop)->needed) {
        arrput(values, value);
        p->nodes[value->id] = LEN(values);
    }
    FOR_EACH (value, values) {
        arrput(candidates, make_candidate(p, value));
        FOR_EACH (input, arrlast(candidates).inputs) {
            if (!is_in_scope(input, loop) || p->nodes[input->id])
                continue;
            arrput(values, input);
            p->nodes[input->id] = LEN(values);
        }
    }
    arrfree(values);
    return candidates;
}

// Each candidate is two nodes; on the sink's side they mean "is recomputed" and "is at hand".
static uint32_t recomputed_node(uint32_t index) { return CUT_FIRST_NODE + 2 * index; }
static uint32_t at_hand_node(uint32_t index) { return recomputed_node(index) + 1; }

static bool *cut(Planner *p, Value *loop, Candidate *candidates, bool recomputing_is_free, int64_t *cost) {
    CutGraph graph = {0};
    for (uint32_t i = 0; i < 2 * LEN(candidates); i++)
        cut_add_node(&graph);
    FOR_EACH (candidate, candidates) {
        uint32_t i = candidate_index;
        bool is_free = recomputing_is_free && candidate.recompute_cost < UNCUTTABLE &&
                       candidate.recompute_cost != candidate.store_cost + 1;
        cut_add_edge(&graph, CUT_SOURCE, recomputed_node(i), is_free ? 0 : candidate.recompute_cost);
        cut_add_edge(&graph, recomputed_node(i), at_hand_node(i), candidate.store_cost);
        if (p->is_needed[candidate.value->id])
            cut_add_edge(&graph, at_hand_node(i), CUT_SINK, UNCUTTABLE);
        FOR_EACH (input, candidate.inputs)
            if (is_in_scope(input, loop))
                cut_add_edge(&graph, at_hand_node(p->nodes[input->id] - 1), recomputed_node(i), UNCUTTABLE);
    }
    return cut_solve(&graph, cost);
}

// ---- Plans ----

static void choose(Planner *p, Value *loop) {
    Scope *scope = scope_of(p, loop);
    if (!LEN(scope->needed))
        return;
    Candidate *candidates = find_candidates(p, loop);
    int64_t cost = 1;
    bool *chosen = loop && !scope->is_live ? cut(p, loop, candidates, true, &cost) : NULL;
    if (cost) {
        scratch_free(chosen);
        chosen = cut(p, loop, candidates, false, &cost);
    }
    if (cost >= UNCUTTABLE)
        fail(loop ? loop->loc : p->function->loc,
             "the reverse sweep needs an address that can be neither stored nor worked out again");
    FOR_EACH (candidate, candidates) {
        Value *value = candidate.value;
        if (chosen[recomputed_node(candidate_index)] && chosen[at_hand_node(candidate_index)]) {
            note_recomputed(p, value);
            FOR_EACH (input, candidate.inputs)
                if (!is_in_scope(input, loop))
                    need_value(p, input);
            if (p->planning->report && loop)
                report_recomputed(p, loop, &candidate);
        } else if (chosen[at_hand_node(candidate_index)]) {
            value->flags |= VALUE_STORED;
            scope->tape_bytes += stored_bytes(p, value);
            if (p->planning->report && loop)
                report_stored(p, loop, &candidate);
        }
        arrfree(candidate.inputs);
    }
    arrfree(candidates);
    scratch_free(chosen);
}

static void plan_region(Planner *p, Block *region);

static void plan_loop(Planner *p, Value *loop) {
    Scope *scope = scope_of(p, loop);
    TripCount trips = loop_trip_count(loop);
    uint32_t hint = loop->control->max_iters;
    scope->trips = trips.most && (trips.exact || !hint || trips.most < hint) ? trips.most : hint ? hint : GUESSED_TRIPS;
    plan_region(p, loop_body(loop));
    if (!scope->is_retraced)
        return;
    choose(p, loop);
    if (scope->tape_bytes)
        size_tapes(p, loop, trips);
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
    add_snapshots(function);
    Planner p = {function, planning, find_memory(function), .scopes = NULL};
    p.scopes = NEW_SCRATCH(Scope *, p.memory.size);
    p.is_needed = NEW_SCRATCH(bool, p.memory.size);
    p.runs_twice = NEW_SCRATCH(bool, p.memory.size);
    p.chain_lengths = NEW_SCRATCH(uint32_t, p.memory.size);
    p.nodes = NEW_SCRATCH(uint32_t, p.memory.size);
    find_needed_values(&p);
    plan_region(&p, function->body);
    choose(&p, NULL);
    pin_decisions(function, p.runs_twice);
    function->flags = (function->flags & ~(uint32_t)FUNCTION_UNPLANNED) | FUNCTION_PLANNED;
    free_memory(&p.memory);
    void *tables[] = {p.scopes, p.is_needed, p.runs_twice, p.chain_lengths, p.nodes};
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
