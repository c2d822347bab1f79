// What is known of a loop before it runs. The code should have been simplified.
#ifndef SD_IR_ANALYSIS_LOOPS_H
#define SD_IR_ANALYSIS_LOOPS_H

#include "ir/builder.h"

// Whether integer parameter `index` of a loop grows, whenever the loop goes on, by a step defined outside it.
// `down` says that the step is subtracted.
typedef struct {
    Value *step;
    bool down;
} Induction;
bool loop_induction(Value *loop, uint32_t index, Induction *induction);

typedef struct {
    uint32_t most; // iterations that it provably never exceeds, or 0 if unknown. [MaxIters] proves nothing
    bool exact;
} TripCount;
TripCount loop_trip_count(Value *loop);

bool is_outside_loop(Value *loop, Value *value);
// For a comparison of integers: the same with its operands exchanged, and its opposite.
Op mirrored_comparison(Op op);
Op negated_comparison(Op op);

// ---- What holds whenever a loop goes round again ----

enum { MAX_LOOP_FACTS = 64 };
typedef struct {
    Value *condition;
    bool truth;
    bool implied; // by the facts after it
} LoopFact;

typedef struct {
    Value *loop;
    LoopFact facts[MAX_LOOP_FACTS];
    uint32_t count;
} LoopFacts;

void find_loop_facts(Value *loop, LoopFacts *facts);
// Looks through the choices that the facts decide. The answer may be defined in an arm of an `if`.
Value *continuing_value(const LoopFacts *facts, Value *value);
bool find_induction(const LoopFacts *facts, uint32_t index, Induction *induction);
enum { MAX_SEARCH_DEPTH = 6 }; // through the operands of a step, a bound or a condition
// For ranges.c, since trip counts and ranges are found from one another. The search has gone `depth` deep.
TripCount count_trips(const LoopFacts *facts, uint32_t depth);
// The value of an induction parameter one iteration after `value`.
static inline Value *build_step(Builder *b, Value *value, Induction induction) {
    return build2(b, induction.down ? OP_SUB : OP_ADD, value, induction.step);
}

#endif
