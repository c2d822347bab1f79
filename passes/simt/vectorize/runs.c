// Finds the loads, or the stores, of floats that lie side by side. A lane moves such a run at once, in a fraction of
// the time that a `gather` or a `scatter` of each float takes.
#include "passes/simt/vectorize/vectorizer.h"

enum { MOST_LOOKED_AT = 32 }; // instructions after the first access

// An index as a value plus a constant.
typedef struct {
    Value *symbol; // NULL if it is only the constant
    int32_t constant;
} Index;

static Index index_of(Value *step) {
    Value *index = step->operands[1];
    if (is_constant(index))
        return (Index){NULL, (int32_t)index->bits};
    if (index->op == OP_ADD && is_constant(index->operands[1]))
        return (Index){index->operands[0], (int32_t)index->operands[1]->bits};
    return (Index){index, 0};
}

// Splitting gives each access steps of its own.
static bool same_pointer(const Value *a, const Value *b) {
    bool are_steps = is_pointer_step(a) && a->op == b->op;
    return a == b || (are_steps && a->operands[1] == b->operands[1] && same_pointer(a->operands[0], b->operands[0]));
}

static bool may_be_in_run(const Vectorizer *v, Value *access) {
    Value *pointer = access->operands[0];
    if (pointer->type->element != T_F32 || is_local_pointer(pointer) || !varies(v, pointer))
        return false;
    bool lanes_are_neighbours =
        same_in_lanes(v, pointer->operands[0]) && variation_of(&v->uniformity, pointer->operands[1]).stride == 1;
    return pointer->op != OP_BYTE_ELEMENT && !lanes_are_neighbours && !v->is_in_run[access->id];
}

// How many floats after `first` the other access is, or 0 if that is not known.
static int64_t distance_between(Value *first, Value *other) {
    Value *a = first->operands[0], *b = other->operands[0];
    if (a->op != b->op || !same_pointer(a->operands[0], b->operands[0]) || index_of(a).symbol != index_of(b).symbol)
        return 0;
    return (int64_t)index_of(b).constant - index_of(a).constant;
}

static bool ends_search(const Value *first, Value *inst) {
    if (is_control(inst) || is_terminator(inst))
        return true;
    return effects_of(inst) &
           (first->op == OP_LOAD ? EFFECT_WRITES_OUTSIDE : EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE);
}

Run find_run(const Vectorizer *v, Value *first) {
    Run run = {.accesses = {first}, .length = 1};
    Value *inst = first->next;
    for (uint32_t seen = 0; may_be_in_run(v, first) && seen < MOST_LOOKED_AT; seen++, inst = inst->next) {
        int64_t distance = inst->op == first->op && may_be_in_run(v, inst) ? distance_between(first, inst) : 0;
        // A load may skip a float, but not from one field of a struct to another: what is between may be no float.
        bool may_skip = first->op == OP_LOAD && first->operands[0]->operands[0]->type->element->kind != TYPE_STRUCT;
        if (distance < MAX_RUN && (distance == run.length || (may_skip && distance > run.length))) {
            run.accesses[distance] = inst;
            run.length = (uint32_t)distance + 1;
        } else if (ends_search(first, inst)) {
            break;
        }
    }
    return run;
}
