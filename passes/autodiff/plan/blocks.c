// A loop whose tape would take longer to move than its arithmetic takes is checkpointed in blocks of iterations. It
// stores its state once a block, and the sweep recomputes the block in registers.
#include "passes/autodiff/plan/planner.h"

enum {
    MAX_BLOCK_ITERATIONS = 8,
    MAX_REQUESTED_ITERATIONS = 64,
    MAX_REQUESTED_BLOCK_SIZE = 1 << 17,
    // A gradient does the work of its primal about this often: in the primal, in recomputing it, and in the adjoint.
    PASSES_WITHOUT_BLOCKS = 3,
};

static const char *obstacle_to_blocks(Value *loop) {
    if (loop->flags & VALUE_KEEP_LOOP)
        return "it asks not to be unrolled";
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP)
            return "it has an inner loop";
        if (inst->flags & VALUE_PREFER_STORE)
            return "[PreferCheckpoint] asks for values in it to be stored";
        if (!is_control(inst) && (effects_of(inst) & ~(Effects)EFFECT_READS_CONSTANT))
            return "it uses memory that changes, or has a side effect";
    }
    return NULL;
}

// ---- What one iteration takes ----

typedef struct {
    uint32_t work;
    uint32_t held_words;   // that slopes are made of
    uint32_t stored_words; // the carried values that those come from in the same iteration
    uint32_t state_words;  // and in any later one
} Iteration;

typedef struct {
    Value *loop;
    bool *is_reached; // by id, counted from the loop's
    Value **reached;
} Search;

static void reach_float(Search *s, Value *value) {
    bool is_in_loop = value->id > s->loop->id && type_is_float(value->type);
    if (is_in_loop && !s->is_reached[value->id - s->loop->id]) {
        s->is_reached[value->id - s->loop->id] = true;
        arrput(s->reached, value);
    }
}

// Extends the search to all that the values found so far come from, and counts the loop's parameters among them.
static uint32_t count_sources(Search *s, bool through_iterations) {
    uint32_t params = 0;
    FOR_EACH (value, s->reached) {
        params += value->op == OP_PARAM;
        if (value->op == OP_PARAM && through_iterations)
            reach_float(s, *region_yield(value->block, value->index));
        if (value->op == OP_RESULT)
            FOR_REGIONS (arm, value->owner)
                reach_float(s, *region_yield(arm, value->index));
        for (uint32_t i = 0; i < value->operand_count; i++)
            reach_float(s, value->operands[i]);
    }
    return params;
}

static bool is_linear(const Value *inst) {
    return !has_partials(inst->op) || !type_is_float(inst->type) || inst->op == OP_ADD || inst->op == OP_SUB ||
           inst->op == OP_NEG ||
           (inst->op == OP_MUL && !(has_unbounded_partial(inst, 0) && has_unbounded_partial(inst, 1)));
}

static Iteration measure_iteration(Value *loop, const Planning *planning) {
    Search s = {loop, NEW_SCRATCH(bool, last_id_within(loop) - loop->id + 1), NULL};
    Iteration iteration = {0};
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        iteration.work += is_control(inst) || is_terminator(inst) ? 0 : planning->policy.recompute_cost(inst);
        for (uint32_t i = 0; !is_linear(inst) && i < inst->operand_count; i++)
            reach_float(&s, inst->operands[i]);
    }
    iteration.held_words = LEN(s.reached);
    iteration.stored_words = count_sources(&s, false);
    iteration.state_words = count_sources(&s, true);
    arrfree(s.reached);
    scratch_free(s.is_reached);
    return iteration;
}

// ---- The choice ----

// For one iteration. Arithmetic and memory traffic overlap, so the slower of them counts.
static double time_in_blocks(const Machine *machine, Iteration iteration, TripCount trips, uint32_t count) {
    static const double PRICE_OF_EXITS = 1.3; // from within a block, where the trip count is not known
    double passes = PASSES_WITHOUT_BLOCKS + (count - 1.0) / count;
    double words = count == 1 ? iteration.stored_words : (double)iteration.state_words / count;
    if (count > 1 && !trips.exact)
        passes *= PRICE_OF_EXITS;
    double time = MAX(iteration.work * passes, words * machine->streamed_word_cost);
    if (count == 1 || !trips.exact)
        return time;
    double share_left_over = (double)(trips.most % count) / trips.most;
    return time + share_left_over * time_in_blocks(machine, iteration, trips, 1);
}

static bool is_test_of_counter(const Value *condition) {
    if (condition->op == OP_AND)
        return is_test_of_counter(condition->operands[0]) && is_test_of_counter(condition->operands[1]);
    return op_info[condition->op].shape == SHAPE_COMPARE && type_is_int(condition->operands[0]->type);
}

static Blocks default_blocks(Value *loop, TripCount trips, const Planning *planning) {
    if (!trips.exact && !is_test_of_counter(loop_body(loop)->last->operands[0]))
        return (Blocks){1, "its data decide when it ends, which may be soon"};
    const Machine *machine = planning->machine;
    Iteration iteration = measure_iteration(loop, planning);
    uint64_t expected = expected_trips(loop, trips);
    if (expected * iteration.stored_words * sizeof(float) <= machine->cached_bytes)
        return (Blocks){1, "its tape is small enough to stay in cache"};
    uint32_t most = MIN(MAX_BLOCK_ITERATIONS, machine->block_size / block_size(loop_body(loop)));
    most = MIN(most, machine->registers / MAX(iteration.held_words, 1));
    if (most < 2)
        return (Blocks){1, "two of its iterations would not fit in registers, or in the instruction cache"};
    uint32_t best = 1;
    for (uint32_t count = 2; count <= most && count < expected; count++)
        if (time_in_blocks(machine, iteration, trips, count) < time_in_blocks(machine, iteration, trips, best))
            best = count;
    return (Blocks){best, "its arithmetic hides the traffic of its tape"};
}

Blocks choose_blocks(Value *loop, const Planning *planning) {
    const char *obstacle = obstacle_to_blocks(loop);
    if (obstacle)
        return (Blocks){1, obstacle};
    TripCount trips = loop_trip_count(loop);
    Blocks blocks = default_blocks(loop, trips, planning);
    uint32_t wanted = planning->block_size;
    if (!wanted && planning->policy.block_size)
        wanted = planning->policy.block_size(loop, trips.most, blocks.iterations);
    else if (!wanted)
        return blocks;
    wanted = MIN(MIN(wanted, MAX_REQUESTED_ITERATIONS), MAX_REQUESTED_BLOCK_SIZE / block_size(loop_body(loop)));
    return (Blocks){MAX(trips.most ? MIN(wanted, trips.most) : wanted, 1), "the policy says so"};
}

// Iterations that do not fill a block stay in a loop of their own, after the blocks.
static void block_loop(Value *loop, uint32_t iterations) {
    TripCount trips = loop_trip_count(loop);
    if (trips.exact && trips.most % iterations)
        loop = split_off_iterations(loop, trips.most - trips.most % iterations);
    unroll_loop_by(loop, iterations);
    FOR_INSTS_DEEP (inst, loop_body(loop))
        if (!is_terminator(inst))
            inst->flags |= VALUE_PREFER_RECOMPUTE;
}

// Only loops with no inner loop are changed, so the numbers of the others stay good.
void block_long_loops(Function *function, const Planning *planning) {
    function_number(function);
    FOR_INSTS_DEEP (inst, function->body) {
        uint32_t iterations = inst->op == OP_LOOP ? choose_blocks(inst, planning).iterations : 1;
        if (iterations > 1)
            block_loop(inst, iterations);
    }
    function_resolve(function);
}
