// A stencil tests each neighbour against the borders of its grid, and those tests outweigh its arithmetic. Nearly all
// waves lie inside the grid. They get a copy of the code in which every such test has passed.
#include "passes/simt/sums/sums.h"

enum {
    MIN_GUARDED = 8,        // branches, to pay for a second copy
    MAX_COPIED_SIZE = 4096, // instructions
    MAX_TEST_SIZE = 24,
};

typedef struct {
    Value *key;
    bool value; // what it gives inside the grid
} Test;

// Instructions that follow one another in a region.
typedef struct {
    const Uniformity *uniformity;
    Value *first, *end; // `end` is not one of them
    Test *tests;        // comparisons
    Test *decided;      // what those decide
    int steps_left;     // for one condition
} Stretch;

static bool is_in_stretch(const Stretch *s, const Value *value) {
    return value->id >= s->first->id && value->id < s->end->id;
}

static bool can_move_out(const Stretch *s, Value *value, int *budget) {
    if (!is_in_stretch(s, value))
        return true;
    if (--*budget < 0 || !can_repeat(value))
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!can_move_out(s, value->operands[i], budget))
            return false;
    return true;
}

static bool note_comparison(Stretch *s, Value *condition, bool truth) {
    bool compares = op_info[condition->op].shape == SHAPE_COMPARE && type_is_int(condition->operands[0]->type);
    if (!compares || condition->op == (truth ? OP_EQ : OP_NE)) // few threads have any one position
        return false;
    if (!variation_of(s->uniformity, condition).follows_thread || !can_move_out(s, condition, &(int){MAX_TEST_SIZE}))
        return false;
    hmput(s->tests, condition, truth);
    return true;
}

// Notes the tests that lead a condition to come out as `truth`. Returns whether they decide it.
static bool note_tests(Stretch *s, Value *condition, bool truth) {
    if (hmgeti(s->tests, condition) >= 0)
        return hmget(s->tests, condition) == truth;
    if (hmgeti(s->decided, condition) >= 0)
        return hmget(s->decided, condition) == truth;
    if (s->steps_left-- <= 0)
        return false;
    bool is_decided = false;
    if (condition->op == OP_NOT) {
        is_decided = note_tests(s, condition->operands[0], !truth);
    } else if (condition->op == (truth ? OP_AND : OP_OR)) {
        is_decided = note_tests(s, condition->operands[0], truth);
        is_decided &= note_tests(s, condition->operands[1], truth);
    } else {
        return note_comparison(s, condition, truth);
    }
    if (is_decided)
        hmput(s->decided, condition, truth);
    return is_decided;
}

// The arm that does more is taken to be the one for the inside of the grid.
static bool note_guard(Stretch *s, Value *inst) {
    if (inst->op != OP_IF)
        return false;
    Block **arms = inst->control->regions;
    s->steps_left = MAX_TEST_SIZE;
    return note_tests(s, inst->operands[0], block_size(arms[0]) >= block_size(arms[1]));
}

static bool holds_barrier(Value *inst) {
    FOR_REGIONS (region, inst)
        if (holds_end_of_sums(region))
            return true;
    return ends_sums(inst);
}

// From a guarded branch up to the next barrier, the end of the region or the limit.
static bool find_stretch(Stretch *s) {
    s->end = s->first;
    while (!is_terminator(s->end) && s->end->next->id - s->first->id <= MAX_COPIED_SIZE && !holds_barrier(s->end))
        s->end = s->end->next;
    uint32_t guarded = 0;
    for (Value *inst = s->first; inst != s->end; inst = inst_next_deep(inst, s->first->block))
        guarded += note_guard(s, inst);
    return guarded >= MIN_GUARDED;
}

// Calls `visit` on each operand by which later code uses a value of the stretch, until it returns false.
static bool visit_later_uses(const Stretch *s, bool (*visit)(const Stretch *s, Value **use, void *data), void *data) {
    for (Value *inst = s->end; inst; inst = inst_next_deep(inst, s->end->block))
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (is_in_stretch(s, inst->operands[i]) && !visit(s, &inst->operands[i], data))
                return false;
    return true;
}

static bool can_hand_on(const Stretch *s, Value **use, void *data) {
    (void)data;
    return !holds_handle((*use)->type) || can_move_out(s, *use, &(int){MAX_TEST_SIZE});
}

typedef struct {
    Arms arms;
    Cloner inside;
} Copies;

static bool hand_on(const Stretch *s, Value **use, void *data) {
    (void)s;
    Copies *copies = data;
    Builder after = builder_after(copies->arms.branch);
    // What can be worked out again stays plain to see, as the form of an address must.
    if (can_rebuild_outside(copies->arms.otherwise.block, *use))
        *use = rebuild_outside(&after, copies->arms.otherwise.block, *use);
    else
        *use = add_branch_result(copies->arms.branch, cloner_lookup(&copies->inside, *use), *use);
    return true;
}

static void copy_stretch(const Stretch *s) {
    Builder b = builder_before(s->first);
    Copies copies = {build_arms(&b, constant_bool(true)), cloner_new()};
    Builder *border = &copies.arms.otherwise;
    while (copies.arms.branch->next != s->end)
        inst_move(copies.arms.branch->next, border->block, border->before);

    b = builder_before(copies.arms.branch);
    Value *is_inside_grid = constant_bool(true);
    for (ptrdiff_t i = 0; i < hmlen(s->tests); i++) {
        Value *test = rebuild_outside(&b, border->block, s->tests[i].key);
        if (test != s->tests[i].key)
            value_replace(s->tests[i].key, test);
        cloner_map(&copies.inside, test, constant_bool(s->tests[i].value));
        is_inside_grid = build2(&b, OP_AND, is_inside_grid, s->tests[i].value ? test : build1(&b, OP_NOT, test));
    }
    for (ptrdiff_t i = 0; i < hmlen(s->decided); i++)
        cloner_map(&copies.inside, s->decided[i].key, constant_bool(s->decided[i].value));
    copies.arms.branch->operands[0] = build1(&b, OP_WAVE_AND, is_inside_grid);
    clone_contents(&copies.inside, &copies.arms.then, border->block);
    visit_later_uses(s, hand_on, &copies);
}

static bool copy_in_region(const Uniformity *uniformity, Block *region) {
    bool changed = false;
    FOR_INSTS (inst, region) {
        Stretch s = {uniformity, inst, .end = inst->next};
        bool is_copied =
            !is_terminator(inst) && note_guard(&s, inst) && find_stretch(&s) && visit_later_uses(&s, can_hand_on, NULL);
        if (is_copied)
            copy_stretch(&s);
        hmfree(s.tests);
        hmfree(s.decided);
        if (is_copied)
            return true;
        FOR_REGIONS (inner, inst)
            changed |= copy_in_region(uniformity, inner);
    }
    return changed;
}

static bool copy_interior(Function *function, const SumModel *model) {
    if (!model->has_waves)
        return false;
    Uniformity uniformity = find_uniformity(function, (WaveModel){.wave_size = TILE_LANES});
    bool changed = copy_in_region(&uniformity, function->body);
    free_uniformity(&uniformity);
    if (changed)
        function_resolve(function);
    return changed;
}

void pass_copy_interior(Module *module, const PassOptions *options) { transform_sums(module, options, copy_interior); }
