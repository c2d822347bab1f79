// Picks the loops worth unrolling: the tiny ones, and those whose counters are all that keeps an array in memory.
#include "passes/rewrite.h"

enum {
    TINY_SIZE = 48,            // instructions, for all copies of a body
    MAX_REGISTER_LEAVES = 128, // a larger array would not fit in registers anyway
    MAX_INDEX_STEPS = 32,      // instructions looked at for one index
    MAX_NEEDS_PER_VALUE = 4,
    TRIANGLE_BONUS = 4, // budgets: as loops, such nests have counts that vary and tapes that are half empty
    MAX_EARLY_EXIT_TRIPS = 16,
    // What a loop this short keeps for each iteration fits in registers, so it may take more code; unless it has an
    // inner loop, each copy of which would need tapes of its own.
    SHORT_LOOP_TRIPS = 12,
    SHORT_LOOP_BUDGET = 4096,
    LONG_ROW = 48,          // weights
    GROWTH_IN_BUDGETS = 16, // what a function may grow by, beyond its own size
};

// An array, or its value, that is indexed by a loop's counter.
typedef struct {
    Value *array, *loop;
} Need;

typedef struct {
    uint32_t budget;
    uint64_t growth_left;
    Need *needs;
    // By id:
    bool *chosen;
    bool *triangular;     // a loop whose count is exact once the loops around it are unrolled
    bool *gives_bounds;   // such a loop around it
    bool *indexes_deeper; // a loop whose counter indexes an array in an inner region
    bool *hopeless;       // an array that stays in memory whatever is unrolled
} Chooser;

// Whether unrolling makes `value` a constant. Notes the loops that this takes.
static bool note_needs(Chooser *c, Value *array, Value *value, uint32_t *steps) {
    if (is_constant(value))
        return true;
    if (++*steps > MAX_INDEX_STEPS)
        return false;
    if (value->op == OP_PARAM) {
        Value *loop = value->block->owner;
        Induction induction;
        if (!loop || !loop_induction(loop, value->index, &induction))
            return false;
        arrput(c->needs, ((Need){array, loop}));
        return note_needs(c, array, loop->operands[value->index], steps) && note_needs(c, array, induction.step, steps);
    }
    Shape shape = op_info[value->op].shape;
    if (op_info[value->op].effects ||
        (shape != SHAPE_SAME && shape != SHAPE_CAST && shape != SHAPE_COMPARE && value->op != OP_SELECT))
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!note_needs(c, array, value->operands[i], steps))
            return false;
    return true;
}

// A loop whose bound is an outer counter is best unrolled with that outer loop or not at all.
static void note_outer_loops(Chooser *c, Need need) {
    uint32_t steps = 0, own_count = LEN(c->needs), count = own_count;
    bool is_known = note_needs(c, need.array, loop_body(need.loop)->last->operands[0], &steps);
    for (uint32_t i = own_count; is_known && i < LEN(c->needs); i++) {
        if (c->needs[i].loop != need.loop) {
            c->gives_bounds[c->needs[i].loop->id] = true;
            c->needs[count++] = c->needs[i];
        }
    }
    arrsetlen(c->needs, count);
    c->triangular[need.loop->id] = count > own_count;
}

static void note_access(Chooser *c, Value *inst) {
    if (inst->op == OP_CALL) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (is_local_pointer(inst->operands[i]))
                c->hopeless[pointer_root(inst->operands[i])->id] = true;
        return;
    }
    bool is_address = inst->op == OP_ADDRESS && is_local_pointer(inst);
    if (!(is_address || inst->op == OP_EXTRACT || inst->op == OP_INSERT) || is_constant(inst->operands[1]))
        return;
    Value *indexed = inst->operands[0], *array = is_address ? pointer_root(indexed) : inst;
    uint32_t steps = 0, first_need = LEN(c->needs);
    if (type_leaf_count(is_address ? indexed->type->element : indexed->type) > MAX_REGISTER_LEAVES ||
        !note_needs(c, array, inst->operands[1], &steps))
        c->hopeless[array->id] = true;
    for (uint32_t i = first_need; i < LEN(c->needs); i++)
        c->indexes_deeper[c->needs[i].loop->id] |= inst->block != loop_body(c->needs[i].loop);
}

static uint64_t size_once_unrolled(Chooser *c, Block *region, bool take_tiny);

static bool keeps_inner_loop(const Chooser *c, Value *loop) {
    FOR_INSTS_DEEP (inst, loop_body(loop))
        if (inst->op == OP_LOOP && !c->chosen[inst->id])
            return true;
    return false;
}

static uint64_t count_constant_reads(Block *region) {
    uint64_t reads = 0;
    FOR_INSTS (inst, region) {
        if (inst->op == OP_CALL || (inst->op == OP_LOAD && type_is_float(inst->type)))
            reads += (effects_of(inst) & EFFECT_READS_CONSTANT) != 0;
        FOR_REGIONS (inner, inst) {
            uint64_t inner_reads = count_constant_reads(inner);
            reads += inner_reads * (inner_reads && inst->op == OP_LOOP ? loop_trip_count(inst).most : 1);
        }
    }
    return MIN(reads, UINT32_MAX);
}

// The few outputs of a network's last layer may as well stay in memory, and its rows in a loop, where the passes on
// sums look for them.
static bool reads_long_rows(const Chooser *c, Value *loop) {
    return !c->indexes_deeper[loop->id] && count_constant_reads(loop_body(loop)) >= LONG_ROW;
}

// Drops a loop from the choice if it is too long.
static uint64_t settle_loop(Chooser *c, Value *loop, bool take_tiny) {
    uint64_t size = size_once_unrolled(c, loop_body(loop), take_tiny);
    bool is_asked = asks_to_be_unrolled(loop);
    bool is_needed = c->chosen[loop->id];
    c->chosen[loop->id] = false;
    if (loop->flags & VALUE_KEEP_LOOP || !(is_asked || is_needed || (take_tiny && size <= TINY_SIZE)))
        return size;
    TripCount trips = loop_trip_count(loop);
    uint64_t unrolled = MIN(size * (c->triangular[loop->id] ? trips.most / 2 + 1 : trips.most), UINT32_MAX);
    uint64_t budget = (uint64_t)c->budget * (c->gives_bounds[loop->id] ? TRIANGLE_BONUS : 1);
    if (trips.most <= SHORT_LOOP_TRIPS && !keeps_inner_loop(c, loop))
        budget = MAX(budget, SHORT_LOOP_BUDGET);
    bool is_worth =
        is_needed ? trips.exact || trips.most <= MAX_EARLY_EXIT_TRIPS : trips.exact && unrolled <= TINY_SIZE;
    if (!trips.most || !(is_asked || (is_worth && unrolled <= MIN(budget, c->growth_left))))
        return size;
    if (!is_asked && trips.most > 1 && reads_long_rows(c, loop))
        return size;
    if (!is_asked)
        c->growth_left -= unrolled - size;
    c->chosen[loop->id] = true;
    return unrolled;
}

static uint64_t size_once_unrolled(Chooser *c, Block *region, bool take_tiny) {
    uint64_t size = 0;
    FOR_INSTS (inst, region) {
        size++;
        if (inst->op == OP_LOOP)
            size += settle_loop(c, inst, take_tiny);
        else
            FOR_REGIONS (arm, inst)
                size += size_once_unrolled(c, arm, take_tiny);
    }
    return MIN(size, UINT32_MAX);
}

static void choose_for_hopeful_arrays(Chooser *c, Function *function, uint32_t size, bool take_tiny) {
    memset(c->chosen, 0, size);
    FOR_EACH (need, c->needs)
        c->chosen[need.loop->id] |= !c->hopeless[need.array->id];
    c->growth_left = (uint64_t)c->budget * GROWTH_IN_BUDGETS + size;
    size_once_unrolled(c, function->body, take_tiny);
}

static bool has_loops(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_LOOP)
            return true;
    return false;
}

bool mark_loops_worth_unrolling(Function *function, uint32_t budget) {
    if (!has_loops(function))
        return false;
    uint32_t size = function_number(function);
    Chooser c = {.budget = budget,
                 .chosen = NEW_SCRATCH(bool, size),
                 .triangular = NEW_SCRATCH(bool, size),
                 .gives_bounds = NEW_SCRATCH(bool, size),
                 .indexes_deeper = NEW_SCRATCH(bool, size),
                 .hopeless = NEW_SCRATCH(bool, size)};
    FOR_EACH (param, function_params(function))
        c.hopeless[param->id] = true;
    FOR_INSTS_DEEP (inst, function->body)
        note_access(&c, inst);
    for (uint32_t i = 0; i < LEN(c.needs) && LEN(c.needs) < MAX_NEEDS_PER_VALUE * size; i++)
        note_outer_loops(&c, c.needs[i]);
    if (c.needs) {
        // An array gains nothing unless all of its loops can be unrolled, so try first and then choose again.
        choose_for_hopeful_arrays(&c, function, size, false);
        FOR_EACH (need, c.needs)
            c.hopeless[need.array->id] |= !c.chosen[need.loop->id];
    }
    choose_for_hopeful_arrays(&c, function, size, true);
    bool any = false;
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op != OP_LOOP)
            continue;
        if (c.chosen[inst->id] && !asks_to_be_unrolled(inst))
            inst->flags |= VALUE_UNROLL;
        any |= asks_to_be_unrolled(inst);
    }
    arrfree(c.needs);
    scratch_free(c.triangular);
    scratch_free(c.gives_bounds);
    scratch_free(c.indexes_deeper);
    scratch_free(c.hopeless);
    scratch_free(c.chosen);
    return any;
}
