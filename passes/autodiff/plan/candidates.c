// What it would cost to store a value, and to recompute it; and from which inputs.
#include "passes/autodiff/plan/planner.h"

enum {
    MAX_CHAIN = 1000,     // of values that are recomputed one from another
    MAX_BRANCH_CHAIN = 8, // of branches within each other that are copied for a result
    BRANCH_COST = 2,
    // Costs are scaled so that a tie can go to the plan that recomputes fewer instructions.
    COST_SCALE = 16,
    TIE_BREAK = 1,
    RELUCTANCE = 1 << 12, // multiplies the cost of storing what should be recomputed
};

// ---- Recomputing ----

void add_slice_inputs(Value *loop, const Slice *slice, Value ***inputs) {
    FOR_EACH (input, slice->inputs)
        arrput(*inputs, input);
    FOR_EACH (variable, slice->variables)
        arrput(*inputs, find_snapshot(loop, variable));
}

static void offer_rerun(Planner *p, Candidate *candidate) {
    Value *loop = value_definer(candidate->value);
    Slice slice = slice_to_rerun(p, candidate->value);
    uint64_t iteration_cost = 0;
    FOR_EACH (member, slice.members)
        if (op_info[member->op].shape != SHAPE_LEAF)
            iteration_cost += p->planning->policy.recompute_cost(member);
    if (!slice.obstacle) {
        candidate->recompute_cost = 0;
        candidate->rerun_cost = (int64_t)MIN(iteration_cost * scope_of(p, loop)->trips, UINT32_MAX) * COST_SCALE;
        add_slice_inputs(loop, &slice, &candidate->inputs);
    }
    free_slice(&slice);
}

// A counter follows from the number of the iteration.
static void offer_counter(Candidate *candidate) {
    Value *param = candidate->value, *loop = param->block->owner;
    Induction induction;
    if (!loop_induction(loop, param->index, &induction))
        return;
    candidate->recompute_cost = 0;
    arrput(candidate->inputs, loop->operands[param->index]);
    arrput(candidate->inputs, induction.step);
}

static void offer_branch(Candidate *candidate) {
    Value *result = candidate->value, *branch = result->owner;
    candidate->recompute_cost = BRANCH_COST;
    arrput(candidate->inputs, branch->operands[0]);
    FOR_REGIONS (region, branch)
        arrput(candidate->inputs, *region_yield(region, result->index));
}

static void offer_instruction(Planner *p, Candidate *candidate) {
    Value *inst = candidate->value;
    if (!can_recompute(&p->memory, inst))
        return;
    candidate->recompute_cost = p->planning->policy.recompute_cost(inst);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        arrput(candidate->inputs, inst->operands[i]);
}

static void offer_recomputation(Planner *p, Candidate *candidate) {
    Value *value = candidate->value, *definer = value_definer(value);
    if (value->op == OP_PARAM)
        offer_counter(candidate);
    else if (is_branch(definer))
        offer_branch(candidate);
    else if (definer->op != OP_LOOP)
        offer_instruction(p, candidate);
    else if (enclosing_loop(value)) // an outermost loop runs only once anyway
        offer_rerun(p, candidate);
}

// ---- Storing ----

static uint64_t iterations_around(Planner *p, Value *value) {
    uint64_t iterations = 1;
    for (Value *loop = enclosing_loop(value); loop; loop = enclosing_loop(loop))
        iterations = MIN(iterations * MAX(scope_of(p, loop)->trips, 2), UINT32_MAX);
    return iterations;
}

static uint64_t tape_cost(Planner *p, Value *value, uint64_t iterations) {
    if (value->op == OP_LOOP) // as one number for each word on its own tapes
        return tape_cost(p, constant_index(0), iterations) * (stored_bytes(p, value) / sizeof(int32_t));
    double cost = p->planning->policy.store_cost(value, iterations) * p->planning->store_scale;
    return (uint64_t)MIN(MAX(cost, 0), UINT32_MAX);
}

static bool can_store(const Type *type) {
    return type->kind != TYPE_POINTER || type->space == SPACE_DEVICE || type->space == SPACE_SHARED;
}

static bool is_reference(const Type *type) {
    return type_contains(type, TYPE_BUFFER) || type_contains(type, TYPE_HANDLE) || type->kind == TYPE_POINTER;
}

static int64_t store_cost(Planner *p, Value *value) {
    static const uint64_t MOST = UINT64_C(1) << 36;
    if (!can_store(value->type))
        return UNCUTTABLE;
    uint64_t iterations = iterations_around(p, value), cost = tape_cost(p, value, iterations);
    bool is_too_large = value->op == OP_LOOP && stored_bytes(p, value) * iterations > MAX_TAPE_BYTES;
    if ((value_definer(value)->flags & VALUE_PREFER_RECOMPUTE) || is_reference(value->type) || is_too_large)
        cost = (cost + TIE_BREAK) * RELUCTANCE;
    return (int64_t)MIN(cost, MOST) * COST_SCALE;
}

// Storing these bounds how deep recalling recurses, and how many branches each level of a sweep copies.
static bool ends_chain(const Planner *p, Value *value) {
    uint32_t depth = 0;
    if (value->op == OP_RESULT)
        for (Value *owner = value->owner; owner && is_branch(owner); owner = owner->block->owner)
            depth++;
    bool ends_values = p->chain_lengths[value->id] % MAX_CHAIN == MAX_CHAIN - 1;
    return ends_values || (depth && depth % MAX_BRANCH_CHAIN == 0);
}

static bool is_better_stored(const Planner *p, Value *value) {
    if (value->op == OP_PARAM || is_reference(value->type))
        return false;
    return (value_definer(value)->flags & VALUE_PREFER_STORE) || ends_chain(p, value);
}

Candidate make_candidate(Planner *p, Value *value) {
    Candidate candidate = {value, .store_cost = store_cost(p, value), .recompute_cost = UNCUTTABLE};
    offer_recomputation(p, &candidate);
    if (candidate.recompute_cost == UNCUTTABLE)
        return candidate;
    candidate.is_better_stored = is_better_stored(p, value);
    int64_t cost = candidate.is_better_stored ? candidate.store_cost : candidate.recompute_cost * COST_SCALE;
    candidate.recompute_cost = cost + TIE_BREAK;
    return candidate;
}
