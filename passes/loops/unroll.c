// Replaces a loop by copies of its body. Where the loop may end early, each copy lies in an `if` within the last.
#include "passes/rewrite.h"

enum {
    DEFAULT_BUDGET = 512,
    // In instructions, for all the copies in a function.
    MAX_UNFORCED_SIZE = 1 << 17,
    MAX_TOTAL_SIZE = 1 << 20,
    MAX_NESTED_COPIES = 16,
};

// ---- Copying ----

typedef struct {
    Value *loop;
    LoopFacts facts;
    // Of the last copy: whether to go on, then the carried values.
    Value **state;
    // For each carried value, the constant that it is if the loop goes on, or NULL.
    Value **known;
} Copier;

static uint32_t state_size(const Copier *c) { return c->loop->operand_count + 1; }

// Appends a copy of a loop's body, given the operands of the `next` before it, and updates those.
static Cloner copy_body(Builder *b, Block *body, Value **state) {
    Cloner cloner = cloner_new();
    FOR_EACH (param, body->params)
        cloner_map(&cloner, param, state[param->index + 1]);
    clone_contents(&cloner, b, body);
    for (uint32_t i = 0; i < body->last->operand_count; i++)
        state[i] = cloner_lookup(&cloner, body->last->operands[i]);
    return cloner;
}

static void copy_iteration(Copier *c, Builder *b) {
    Block *body = loop_body(c->loop);
    for (uint32_t i = 0; i < c->loop->operand_count; i++)
        if (c->known[i])
            c->state[i + 1] = c->known[i];
    Cloner cloner = copy_body(b, body, c->state);
    FOR_EACH (param, body->params) {
        uint32_t i = param->index;
        Value *next = cloner_lookup(&cloner, continuing_value(&c->facts, *region_yield(body, i)));
        Induction induction;
        if (!is_constant(next) && c->known[i] && find_induction(&c->facts, i, &induction) &&
            is_constant(induction.step))
            next = build_step(b, c->known[i], induction);
        c->known[i] = is_constant(next) ? next : NULL;
    }
}

// Appends up to `count` iterations, each of which runs only if the one before says so.
static void copy_while_going(Copier *c, Builder *b, uint32_t count) {
    for (; count && c->state[0] == constant_bool(true); count--)
        copy_iteration(c, b);
    if (!count || c->state[0] == constant_bool(false))
        return;
    Value *branch = build_if(b, c->state[0]);
    Builder going = builder_in(b, branch, 0), stopped = builder_in(b, branch, 1);
    c->state[0] = constant_bool(false);
    build_yield(&stopped, state_size(c), c->state);
    c->state[0] = constant_bool(true);
    copy_while_going(c, &going, count);
    build_yield(&going, state_size(c), c->state);
    for (uint32_t i = 0; i < state_size(c); i++) {
        c->state[i] = control_add_result(branch, c->state[i]->type);
        c->state[i]->name = i ? c->loop->control->results[i - 1]->name : NULL;
    }
}

static Copier begin_copies(Value *loop) {
    Copier c = {.loop = loop};
    find_loop_facts(loop, &c.facts);
    c.state = NEW_SCRATCH(Value *, state_size(&c));
    c.known = NEW_SCRATCH(Value *, state_size(&c));
    c.state[0] = constant_bool(true);
    return c;
}

static void end_copies(Copier *c) {
    scratch_free(c->state);
    scratch_free(c->known);
}

static void unroll(Value *loop, TripCount trips, uint32_t depth) {
    Copier c = begin_copies(loop);
    for (uint32_t i = 0; i < loop->operand_count; i++) {
        c.state[i + 1] = loop->operands[i];
        c.known[i] = is_constant(loop->operands[i]) ? loop->operands[i] : NULL;
    }
    Builder b = builder_before(loop);
    uint32_t run = trips.exact || depth >= COMFORTABLE_DEPTH ? 1 : MAX_NESTED_COPIES;
    for (uint32_t done = 0; done < trips.most; done += run) {
        if (trips.exact)
            c.state[0] = constant_bool(true);
        copy_while_going(&c, &b, MIN(run, trips.most - done));
    }
    FOR_EACH (result, loop->control->results)
        value_replace(result, c.state[result->index + 1]);
    inst_remove(loop);
    end_copies(&c);
}

// Ends a loop after `limit` iterations, in a way that loop_trip_count() can read.
static void bound_loop(Value *loop, uint32_t limit, bool is_exact) {
    Value *final = loop_body(loop)->last;
    Builder b = builder_before(final);
    Value *done = build2(&b, OP_ADD, loop_add_carried(loop, constant_index(0)), constant_index(1));
    value_add_operand(final, done);
    Value *is_below = build2(&b, OP_LT, done, constant_index(limit));
    final->operands[0] = is_exact ? is_below : build2(&b, OP_AND, final->operands[0], is_below);
}

Value *split_off_iterations(Value *loop, uint32_t count) {
    uint32_t trips = loop_trip_count(loop).most;
    Builder b = builder_before(loop);
    Cloner cloner = cloner_new();
    Value *first = clone_inst(&cloner, &b, loop);
    memcpy(loop->operands, first->control->results, loop->operand_count * sizeof(Value *));
    bound_loop(first, count, true);
    bound_loop(loop, trips - count, true);
    return first;
}

void unroll_loop_by(Value *loop, uint32_t factor) {
    TripCount trips = loop_trip_count(loop);
    bool divides = trips.exact && trips.most % factor == 0;
    Copier c = begin_copies(loop);
    Block *body = NEW(Block);
    body->owner = loop;
    FOR_EACH (param, loop_body(loop)->params)
        c.state[param_index + 1] = block_add_param(body, param->type, param->name);
    Builder b = builder_at_end(body, loop->loc);
    for (uint32_t i = 0; i < (divides ? factor : 1); i++) {
        c.state[0] = constant_bool(true);
        copy_while_going(&c, &b, divides ? 1 : factor);
    }
    build_next(&b, c.state[0], loop->operand_count, c.state + 1);
    loop->control->regions[0] = body;
    loop->control->max_iters = (loop->control->max_iters + factor - 1) / factor;
    if (trips.most && !divides)
        bound_loop(loop, (trips.most + factor - 1) / factor, false);
    end_copies(&c);
}

// ---- The walk ----

// `*total` counts the instructions that unrolling has made.
static bool should_unroll(Value *loop, TripCount trips, uint64_t *total) {
    uint64_t size = (uint64_t)block_size(loop_body(loop)) * trips.most;
    bool is_forced = loop->flags & VALUE_FORCE_UNROLL, fits = *total + size <= MAX_TOTAL_SIZE;
    if (is_forced && trips.exact && !fits)
        fail(loop->loc, "unrolling this loop %u times passes the limit of %d unrolled instructions in a function",
             trips.most, MAX_TOTAL_SIZE);
    if (!trips.most || !fits || (!is_forced && *total + size > MAX_UNFORCED_SIZE))
        return false;
    *total += size;
    return true;
}

// Outer loops go first, since their counters may be the bounds of inner ones.
static void unroll_in_region(Block *region, uint32_t depth, uint64_t *total) {
    for (Value *inst = region->first; inst;) {
        resolve_operands(inst);
        if (inst->op == OP_LOOP && asks_to_be_unrolled(inst)) {
            FOR_INSTS_DEEP (inner, loop_body(inst))
                resolve_operands(inner);
            TripCount trips = loop_trip_count(inst);
            if (should_unroll(inst, trips, total) && may_rewrite(inst, "unroll")) {
                Value *previous = inst->previous;
                unroll(inst, trips, depth);
                inst = instruction_after(region, previous);
                continue;
            }
        }
        FOR_REGIONS (inner, inst)
            unroll_in_region(inner, depth + 1, total);
        inst = inst->next;
    }
}

bool unroll_loops(Function *function, uint32_t budget) {
    uint64_t total = 0;
    if (mark_loops_worth_unrolling(function, budget))
        unroll_in_region(function->body, 0, &total);
    return total != 0;
}

void pass_unroll_loops(Module *module, const PassOptions *options) {
    uint32_t budget = pass_number(options, "budget", DEFAULT_BUDGET), rounds = pass_number(options, "rounds", 1);
    bool is_simplified = pass_flag(options, "simplified");
    FOR_EACH (function, module->functions) {
        if (!is_transformable(function))
            continue;
        if (!is_simplified) {
            promote_variables(function);
            simplify_function(function);
        }
        // An array that unrolling has turned into values may hold the bounds of other loops.
        for (uint32_t round = 0; round < rounds && unroll_loops(function, budget); round++)
            tidy_function(function);
    }
}
