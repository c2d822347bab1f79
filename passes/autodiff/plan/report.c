// The lines of `sd-checkpoint --report`.
#include "passes/autodiff/plan/planner.h"

static void report_at(Planner *p, Value *value) {
    Loc loc = value_definer(value)->loc.line ? value_definer(value)->loc
              : value_block(value)->owner    ? value_block(value)->owner->loc
                                             : p->function->loc;
    text_printf(p->report, "%s:%u:%u: ", source_path(loc.file), loc.line, (unsigned)loc.column);
}

void report_stored(Planner *p, const Candidate *candidate) {
    Value *value = candidate->value;
    const char *why = value->op == OP_LOOP    ? "its trip count and tapes are kept for each outer iteration"
                      : value->op == OP_PARAM ? "it is carried from one iteration to the next"
                      : value_definer(value)->flags & VALUE_PREFER_STORE ? "[PreferCheckpoint] asks for it"
                      : candidate->recompute_cost < UNCUTTABLE           ? "that is cheaper than recomputing it"
                      : value->op == OP_LOAD                             ? "the memory that it is read from changes"
                                             : "working it out again would repeat a side effect";
    report_at(p, value);
    text_printf(p->report, "stores %s, %llu bytes an iteration: %s\n",
                value->name            ? format("'%s'", value->name)
                : value->op == OP_LOOP ? "an inner loop"
                                       : format("the result of '%s'", op_info[value_definer(value)->op].name),
                (unsigned long long)stored_bytes(p, value), why);
}

void report_loop(Planner *p, Value *loop) {
    uint64_t bytes = scope_of(p, loop)->tape_bytes, capacity = loop->control->capacity;
    report_at(p, loop);
    if (!bytes)
        text_printf(p->report, "loop in '%s': nothing is stored\n", p->function->name);
    else
        text_printf(p->report, "loop in '%s': %llu bytes x %llu iterations = %llu bytes%s\n", p->function->name,
                    (unsigned long long)bytes, (unsigned long long)capacity, (unsigned long long)bytes * capacity,
                    loop->flags & VALUE_REPLAY ? "; more iterations are replayed from checkpoints" : "");
}
