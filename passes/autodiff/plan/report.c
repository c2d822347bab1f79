// Records what the planner decides, and why, for `sd-checkpoint --report` and sd-view.
#include "passes/autodiff/plan/planner.h"

static Loc place_of(const Planner *p, Value *value) {
    if (value_definer(value)->loc.line)
        return value_definer(value)->loc;
    for (Block *block = value_block(value); block->owner; block = block_parent(block))
        if (block->owner->loc.line)
            return block->owner->loc;
    return p->function->loc;
}

static PlannedLoop *record_of(Planner *p, Value *loop) {
    Scope *scope = scope_of(p, loop);
    if (!scope->record) {
        scope->record = NEW(PlannedLoop);
        *scope->record = (PlannedLoop){p->function->name, .loc = place_of(p, loop)};
    }
    return scope->record;
}

static const char *description_of(Value *value) {
    if (value->op == OP_LOOP)
        return "an inner loop";
    if (value->name)
        return format("'%s'", value->name);
    return format("the result of '%s'", op_info[value_definer(value)->op].name);
}

static void add_value(Planner *p, PlannedValues **groups, Value *value, const char *why) {
    PlannedValues own = {description_of(value), why, place_of(p, value), 1, stored_bytes(p, value)};
    FOR_EACH (group, *groups) {
        bool is_same_line = group.loc.line == own.loc.line && group.loc.file == own.loc.file;
        if (is_same_line && group.why == why && equal(group.what, own.what)) {
            (*groups)[group_index].count++;
            (*groups)[group_index].bytes += own.bytes;
            return;
        }
    }
    arrput(*groups, own);
}

static const char *reason_to_store(const Candidate *candidate) {
    Value *value = candidate->value;
    if (value->op == OP_LOOP)
        return "its trip count and tapes are kept for each outer iteration";
    if (value->op == OP_PARAM)
        return "it is carried from one iteration to the next";
    if (value_definer(value)->flags & VALUE_PREFER_STORE)
        return "[PreferCheckpoint] asks for it";
    if (candidate->recompute_cost < UNCUTTABLE)
        return "that is cheaper than recomputing it";
    if (value->op == OP_LOAD)
        return "the memory that it is read from changes";
    return "working it out again would repeat a side effect";
}

void report_stored(Planner *p, Value *loop, const Candidate *candidate) {
    add_value(p, &record_of(p, loop)->stored, candidate->value, reason_to_store(candidate));
    if (candidate->value->op == OP_LOOP)
        record_of(p, candidate->value)->is_on_outer_tape = true;
}

static const char *reason_to_recompute(Value *value) {
    if (value->op == OP_PARAM)
        return "it follows from the number of the iteration";
    if (value_definer(value)->op == OP_LOOP)
        return "running the inner loop again is cheaper";
    if (value_definer(value)->flags & VALUE_PREFER_RECOMPUTE)
        return "it is in a block of iterations, or [PreferRecompute] asks for it";
    return "that is cheaper than storing it";
}

void report_recomputed(Planner *p, Value *loop, const Candidate *candidate) {
    Value *value = candidate->value;
    if (p->is_needed[value->id] && value->type->kind != TYPE_POINTER)
        add_value(p, &record_of(p, loop)->recomputed, value, reason_to_recompute(value));
}

void report_not_done(Planner *p, Value *loop, const char *note) {
    if (p->planning->report)
        arrput(record_of(p, loop)->notes, note);
}

// Blocks are made before differentiation, so here the question is only asked again.
static void report_blocks(Planner *p, Value *loop) {
    bool stores_state = false;
    FOR_EACH (param, loop_body(loop)->params)
        stores_state |= (param->flags & VALUE_STORED) != 0;
    FOR_INSTS (inst, loop_body(loop))
        if (inst->flags & VALUE_PREFER_RECOMPUTE)
            return;
    Blocks blocks = choose_blocks(loop, p->planning);
    if (stores_state && blocks.iterations == 1)
        report_not_done(p, loop, format("its iterations are not grouped into blocks: %s", blocks.reason));
}

void report_loop(Planner *p, Value *loop) {
    PlannedLoop *record = record_of(p, loop);
    record->bytes = scope_of(p, loop)->tape_bytes;
    record->capacity = loop->control->capacity;
    record->is_replayed = loop->flags & VALUE_REPLAY;
    report_blocks(p, loop);
    arrput(*p->planning->report, record);
}
