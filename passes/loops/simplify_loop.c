// Simplifies what a loop carries, and removes a loop that runs once.
#include "passes/rewrite.h"

static void replace_with_body(Value *loop) {
    Block *body = loop_body(loop);
    FOR_EACH (param, body->params) {
        value_replace(param, loop->operands[param->index]);
        value_replace(loop->control->results[param->index], *region_yield(body, param->index));
    }
    move_contents_before(body, loop);
    inst_remove(loop);
}

// A counter's last value needs no loop if the trip count is known.
static void compute_final_counters(const LoopFacts *facts, uint32_t trips) {
    Value *loop = facts->loop;
    Builder b = builder_before(loop);
    FOR_EACH (result, loop->control->results) {
        Value *next = *region_yield(loop_body(loop), result->index);
        Induction induction;
        bool always_steps = (next->op == OP_ADD || next->op == OP_SUB) &&
                            (next->operands[0]->op == OP_PARAM || next->operands[1]->op == OP_PARAM);
        if (result->replacement || !always_steps || !find_induction(facts, result->index, &induction))
            continue;
        if (!is_constant(induction.step) || !is_constant(loop->operands[result->index]))
            continue;
        induction.step = build2(&b, OP_MUL, induction.step, constant_int(result->type, trips));
        value_replace(result, build_step(&b, loop->operands[result->index], induction));
    }
}

// What could stand for carried value `index` if only further iterations read it, or NULL if nothing simpler could.
// It is built at `b`, if that is not NULL.
static Value *simpler_next_value(const LoopFacts *facts, uint32_t index, Builder *b) {
    Block *body = loop_body(facts->loop);
    Value *next = *region_yield(body, index);
    Value *continuing = continuing_value(facts, next);
    if (continuing == next)
        return NULL;
    Block *home = value_block(continuing);
    if (!home || block_contains(home, body))
        return continuing;
    Induction induction;
    if (!find_induction(facts, index, &induction))
        return NULL;
    return b ? build_step(b, body->params[index], induction) : continuing;
}

// Lets counters that run in step be one.
static void merge_counters(Simplifier *simplifier, const LoopFacts *facts) {
    enum { MAX_COUNTERS = 8 };
    struct {
        Value *param;
        Induction induction;
    } counters[MAX_COUNTERS];
    Value **initial = facts->loop->operands;
    uint32_t count = 0;
    FOR_EACH (param, loop_body(facts->loop)->params) {
        Induction own;
        if (count == MAX_COUNTERS || param->replacement || !find_induction(facts, param->index, &own))
            continue;
        for (uint32_t i = 0; i < count && !param->replacement; i++) {
            if (initial[counters[i].param->index] == initial[param->index] && counters[i].induction.step == own.step &&
                counters[i].induction.down == own.down) {
                value_replace(param, counters[i].param);
                simplifier->again = true;
            }
        }
        counters[count].param = param;
        counters[count].induction = own;
        count += !param->replacement;
    }
}

void simplify_loop(Simplifier *simplifier, Value *loop) {
    Block *body = loop_body(loop);
    TripCount trips = loop_trip_count(loop);
    if (trips.most == 1) {
        replace_with_body(loop);
        simplifier->again = true;
        return;
    }
    LoopFacts facts;
    find_loop_facts(loop, &facts);
    bool has_simpler_next = false;
    FOR_EACH (param, body->params) {
        Value *initial = loop->operands[param->index], *next = *region_yield(body, param->index);
        Value *continuing = continuing_value(&facts, next);
        if (continuing == param || continuing == initial) {
            value_replace(param, initial);
            simplifier->again |= next == continuing || !is_zero(initial);
        }
        if (value_block(value_resolve(next)) != body)
            value_replace(loop->control->results[param->index], next);
        has_simpler_next |= simpler_next_value(&facts, param->index, NULL) != NULL;
    }
    if (trips.exact)
        compute_final_counters(&facts, trips.most);
    merge_counters(simplifier, &facts);
    if (has_simpler_next)
        arrput(simplifier->exit_loops, loop);
}

void simplify_loop_exits(Simplifier *simplifier) {
    if (!simplifier->exit_loops)
        return;
    bool *used = NEW_SCRATCH(bool, function_number(simplifier->function));
    FOR_INSTS_DEEP (inst, simplifier->function->body) {
        resolve_operands(inst);
        for (uint32_t i = 0; i < inst->operand_count; i++)
            used[inst->operands[i]->id] = true;
    }
    FOR_EACH (loop, simplifier->exit_loops) {
        LoopFacts facts;
        find_loop_facts(loop, &facts);
        Builder b = builder_before(loop_body(loop)->last);
        FOR_EACH (result, loop->control->results) {
            Value *simpler = used[result->id] ? NULL : simpler_next_value(&facts, result->index, &b);
            if (simpler) {
                *region_yield(loop_body(loop), result->index) = simpler;
                simplifier->again = true;
            }
        }
    }
    scratch_free(used);
    arrfree(simplifier->exit_loops);
}
