// A thread waits for memory at the first use of a load. Where a row of branches each load something and use it, as the
// neighbours of a stencil do, the waits add up. So the loads go first, each under a branch of its own that a GPU turns
// into a predicate, and wait together. A stencil that is a short loop is unrolled first.
#include "passes/simt/sums/sums.h"

enum {
    MAX_SCALARS = 48,        // of one row: each takes a register until it is used
    MAX_POINTS = 27,         // of a stencil
    MAX_STENCIL_SIZE = 4096, // instructions, once unrolled
    MAX_MOVED = 32,          // instructions that move up with one load
};

static bool is_far_load(const Value *inst) {
    if (inst->op != OP_LOAD || !type_is_scalar(type_lane(inst->type)))
        return false;
    Space space = inst->operands[0]->type->space;
    return space == SPACE_READONLY || space == SPACE_STORAGE || space == SPACE_DEVICE;
}

// Whether a value is known at `first`, or can be by moving what computes it.
static bool can_move_up(Value *value, const Value *first, int *budget) {
    value = value_resolve(value);
    if (value_definer(value)->id < first->id)
        return true;
    if (--*budget < 0 || !can_repeat(value))
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!can_move_up(value->operands[i], first, budget))
            return false;
    return true;
}

// What has moved gets the id 0, as new values have: it is known in all that the walk has yet to visit.
static void move_up(Value *value, Value *first) {
    value = value_resolve(value);
    if (value_definer(value)->id < first->id)
        return;
    for (uint32_t i = 0; i < value->operand_count; i++)
        move_up(value->operands[i], first);
    inst_move(value, first->block, first);
    value->id = 0;
}

static void add_load(Value ***loads, uint32_t *scalars, Value *load, const Value *first) {
    int budget = MAX_MOVED;
    if (!is_far_load(load) || *scalars + type_lane_count(load->type) > MAX_SCALARS ||
        !can_move_up(load->operands[0], first, &budget))
        return;
    if (load->block == first->block || can_move_up(load->block->owner->operands[0], first, &budget)) {
        arrput(*loads, load);
        *scalars += type_lane_count(load->type);
    }
}

static void load_before(Value *load, Value *first) {
    move_up(load->operands[0], first);
    if (load->block == first->block) {
        inst_move(load, first->block, first);
        return;
    }
    Value *condition = load->block->owner->operands[0], *zero = constant_zero(load->type);
    move_up(condition, first);
    Builder b = {first->block, first, load->loc, 0};
    Arms arms = build_arms(&b, condition);
    bool is_then = load->block->next_region;
    Value *copy = build_load(is_then ? &arms.then : &arms.otherwise, load->operands[0]);
    copy->flags = load->flags;
    value_replace(load,
                  is_then ? add_branch_result(arms.branch, copy, zero) : add_branch_result(arms.branch, zero, copy));
}

static bool ends_row(Value *inst) {
    FOR_REGIONS (region, inst)
        FOR_INSTS_DEEP (inner, region)
            if (inner->op == OP_LOOP)
                return true;
    return inst->op == OP_LOOP || effects_of(inst) & (EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT);
}

// Takes the row that starts at the branch `first`, and returns the instruction after it.
static Value *load_row_early(Value *first, bool *changed) {
    Value **loads = NULL, *inst = first;
    uint32_t scalars = 0, branches = 0;
    // Looking into all that a branch holds takes long in a deep nest, so it waits until the first has a load.
    for (; inst && (inst == first || !ends_row(inst)); inst = inst->next) {
        uint32_t before = LEN(loads);
        FOR_REGIONS (arm, inst)
            if (inst->op == OP_IF && arm->first->next != arm->last) // an arm with only a load does not wait
                FOR_INSTS (inner, arm)
                    add_load(&loads, &scalars, inner, first);
        branches += LEN(loads) > before;
        add_load(&loads, &scalars, inst, first);
        if (!loads || (inst == first && ends_row(first)))
            break;
    }
    FOR_EACH (load, branches > 1 ? loads : NULL)
        load_before(load, first);
    *changed |= branches > 1;
    arrfree(loads);
    return inst == first ? first->next : inst;
}

static void load_early_in(Block *region, bool *changed) {
    for (Value *inst = region->first; inst;)
        inst = inst->op == OP_IF ? load_row_early(inst, changed) : inst->next;
    FOR_INSTS (inst, region)
        FOR_REGIONS (inner, inst)
            if (inst->id) // not one of the new branches
                load_early_in(inner, changed);
}

// ---- Loads after stores to their neighbours ----

static bool are_in_one_array(const Value *a, const Value *b) {
    return a->op == b->op && (a->op == OP_ELEMENT || a->op == OP_ADDRESS) && a->operands[0] == b->operands[0];
}

static bool differ_by_constant(FormTable *forms, Value *a, Value *b) {
    Step first = {.index = a}, second = {.index = b};
    read_index(forms, &first);
    read_index(forms, &second);
    return first.form == second.form && first.constant != second.constant;
}

static bool is_far_store(const Value *inst) { return inst->op == OP_STORE && !is_local_pointer(inst->operands[0]); }

// The last load that the store could pass, if it touches none of the places between; with `forms`, that is made sure.
static Value *last_load_to_pass(FormTable *forms, Value *store) {
    Value *place = store->operands[0], *last_load = NULL;
    int budget = MAX_MOVED;
    for (Value *inst = store->next; budget-- && !is_control(inst) && !is_terminator(inst); inst = inst->next) {
        bool is_near = (is_far_load(inst) || is_far_store(inst)) && are_in_one_array(place, inst->operands[0]);
        if (is_near && (!forms || differ_by_constant(forms, place->operands[1], inst->operands[0]->operands[1])))
            last_load = inst->op == OP_LOAD ? inst : last_load;
        else if (effects_of(inst) & (EFFECT_READS_OUTSIDE | EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT))
            break;
    }
    return last_load;
}

// A load that follows a store to its cache line waits for that store to be done. So where a thread reads and writes
// the parts of a record in turn, each store sinks below the loads of the other parts.
static void sink_stores(FormTable *forms, Block *region) {
    FOR_INSTS_REVERSED (inst, region) {
        Value *load = is_far_store(inst) && last_load_to_pass(NULL, inst) ? last_load_to_pass(forms, inst) : NULL;
        if (load)
            inst_move(inst, region, load->next);
        FOR_REGIONS (inner, inst)
            sink_stores(forms, inner);
    }
}

// ---- Stencils that are written as loops ----

static bool is_guarded_neighbour(const Uniformity *uniformity, Value *loop, Value *inst) {
    if (inst->block->owner == loop || !is_far_load(inst))
        return false;
    Value *element = pointer_root(inst->operands[0]);
    return element->op == OP_ELEMENT && is_inside(loop_body(loop), element->operands[1]) &&
           variation_of(uniformity, element->operands[1]).follows_thread;
}

// An innermost loop of a few trips, which goes on for all threads alike and loads under a branch.
static bool may_be_stencil(Value *loop) {
    bool has_guarded_load = false;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP)
            return false;
        has_guarded_load |= inst->block->owner != loop && is_far_load(inst);
    }
    TripCount trips = has_guarded_load && !(loop->flags & VALUE_KEEP_LOOP) ? loop_trip_count(loop) : (TripCount){0};
    return trips.exact && trips.most <= MAX_POINTS && trips.most * block_size(loop_body(loop)) <= MAX_STENCIL_SIZE;
}

static bool unroll_stencils(Function *function) {
    Uniformity uniformity = {0};
    bool any = false;
    FOR_INSTS_DEEP (loop, function->body) {
        if (loop->op != OP_LOOP || !may_be_stencil(loop))
            continue;
        if (!uniformity.values)
            uniformity = find_uniformity(function, (WaveModel){0});
        FOR_INSTS_DEEP (inst, loop_body(loop))
            if (is_guarded_neighbour(&uniformity, loop, inst)) {
                loop->flags |= VALUE_FORCE_UNROLL;
                any = true;
            }
    }
    free_uniformity(&uniformity);
    if (!any || !unroll_loops(function, 0))
        return false;
    tidy_function(function);
    return true;
}

void pass_load_early(Module *module, const PassOptions *options) {
    FOR_EACH (function, options->target == TARGET_C ? NULL : module->functions) {
        bool changed = false;
        for (int axis = 0; axis < 3 && unroll_stencils(function); axis++)
            continue;
        function_number(function);
        FormTable forms = {0};
        sink_stores(&forms, function->body);
        hmfree(forms.forms);
        load_early_in(function->body, &changed);
        if (changed)
            function_resolve(function);
    }
}
