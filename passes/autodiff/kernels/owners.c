// Finds the stores whose address is their thread's own. Any other may be one of many that write the same value to one
// place, and then only one of them may get its adjoint.
//
// The proof supposes that two threads store to the same address, and works out what else they must agree on. If that is
// all of their position, they are one thread.
#include "ir/analysis/accesses.h"
#include "ir/target/target.h"
#include "passes/autodiff/kernels/kernels.h"

enum { MAX_DEPTH = 12, ALL_AXES = 7 };

typedef struct {
    Value *store;
    const uint32_t *group_size;
    uint32_t thread_axes, group_axes; // a bit for each on which the two threads agree
} Proof;

// ---- Integers ----

static Value *without_conversions(Value *value) {
    while (value->op == OP_CONVERT && type_is_int(value->operands[0]->type) && kind_bits(value->type->kind) >= 32)
        value = value->operands[0];
    return value;
}

// The axis of a `thread_id` or a `group_id` that the value is, or -1.
static int axis_of(const Value *value, Op id) {
    bool is_lane = value->op == OP_EXTRACT && value->operands[0]->op == id && is_constant(value->operands[1]);
    return is_lane ? (int)value->operands[1]->bits : -1;
}

static bool follows_from_operands(const Value *value) {
    if (value->op == OP_LOAD)
        return is_immutable(value->operands[0]);
    return value->operand_count && !op_info[value->op].effects && !is_control(value) && value->op != OP_CALL;
}

// Whether it is the same in all threads, and in all iterations.
static bool is_fixed(const Value *value, int depth) {
    if (is_constant(value) || value->op == OP_GLOBAL || value->op == OP_GROUP_COUNT || value->op == OP_GROUP_SIZE)
        return true;
    if (value->op == OP_PARAM)
        return !value->block->owner;
    if (!depth || !follows_from_operands(value))
        return false;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!is_fixed(value->operands[i], depth - 1))
            return false;
    return true;
}

static bool is_same_expression(Value *a, Value *b, int depth) {
    a = without_conversions(a), b = without_conversions(b);
    if (is_constant(a) && is_constant(b) && type_is_scalar(a->type))
        return a->bits == b->bits;
    if (a == b || !depth || a->op != b->op || a->operand_count != b->operand_count || !follows_from_operands(a))
        return a == b;
    for (uint32_t i = 0; i < a->operand_count; i++)
        if (!is_same_expression(a->operands[i], b->operands[i], depth - 1))
            return false;
    return true;
}

static Value *without_fixed_terms(Value *value) {
    for (;;) {
        value = without_conversions(value);
        if ((value->op == OP_ADD || value->op == OP_SUB) && is_fixed(value->operands[1], MAX_DEPTH))
            value = value->operands[0];
        else if (value->op == OP_ADD && is_fixed(value->operands[0], MAX_DEPTH))
            value = value->operands[1];
        else
            return value;
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

// A number that always divides the value.
static uint64_t divisor_of(Value *value, int depth) {
    value = without_conversions(value);
    if (is_constant(value))
        return value->bits <= INT32_MAX ? value->bits : 1;
    if (!depth || (value->op != OP_ADD && value->op != OP_MUL))
        return 1;
    uint64_t left = divisor_of(value->operands[0], depth - 1), right = divisor_of(value->operands[1], depth - 1);
    if (value->op == OP_ADD)
        return common_divisor(left, right);
    return left * right <= INT32_MAX ? left * right : left;
}

static bool counts_from_zero(Value *value) {
    Value *loop = value->op == OP_PARAM ? value->block->owner : NULL;
    Induction induction;
    return loop && is_zero(loop->operands[value->index]) && loop_induction(loop, value->index, &induction) &&
           !induction.down && is_constant(induction.step) && induction.step->bits == 1;
}

static const uint64_t UNBOUNDED = INT32_MAX, MAY_BE_NEGATIVE = UINT64_MAX;

static uint64_t greatest_value(const Proof *p, Value *value, int depth) {
    value = without_conversions(value);
    if (is_constant(value))
        return value->bits <= UNBOUNDED ? value->bits : MAY_BE_NEGATIVE;
    if (axis_of(value, OP_THREAD_ID) >= 0)
        return p->group_size[axis_of(value, OP_THREAD_ID)] - 1;
    if (axis_of(value, OP_GROUP_ID) >= 0)
        return UNBOUNDED;
    if (counts_from_zero(value))
        return MIN(loop_trip_count(value->block->owner).most - 1U, UNBOUNDED);
    if (!depth || (value->op != OP_ADD && value->op != OP_MUL))
        return MAY_BE_NEGATIVE;
    uint64_t left = greatest_value(p, value->operands[0], depth - 1);
    uint64_t right = greatest_value(p, value->operands[1], depth - 1);
    if (left == MAY_BE_NEGATIVE || right == MAY_BE_NEGATIVE)
        return MAY_BE_NEGATIVE;
    return MIN(value->op == OP_ADD ? left + right : left * right, UNBOUNDED);
}

// ---- Tests around the store ----

static bool says_less(Value *condition, bool truth, Value *x, Value *limit) {
    Value **operands = condition->operands;
    if (condition->op == OP_NOT)
        return says_less(operands[0], !truth, x, limit);
    if (condition->op == (truth ? OP_AND : OP_OR))
        return says_less(operands[0], truth, x, limit) || says_less(operands[1], truth, x, limit);
    bool is_mirrored = condition->op == (truth ? OP_GT : OP_LE);
    if (!is_mirrored && condition->op != (truth ? OP_LT : OP_GE))
        return false;
    return is_same_expression(operands[is_mirrored], x, MAX_DEPTH) &&
           is_same_expression(operands[!is_mirrored], limit, MAX_DEPTH);
}

static bool is_tested_less(const Proof *p, Value *x, Value *limit) {
    for (Block *block = p->store->block; block->owner; block = block_parent(block)) {
        Value *branch = block->owner;
        if (branch->op == OP_IF && says_less(branch->operands[0], block == branch->control->regions[0], x, limit))
            return true;
    }
    x = without_conversions(x);
    if (!counts_from_zero(x))
        return false;
    Value *again = x->block->last->operands[0], *following = *region_yield(x->block, x->index);
    return says_less(again, true, following, limit) && is_tested_less(p, constant_zero(x->type), limit);
}

// ---- The proof ----

static void agree_on(Proof *p, Value *value, int depth);

// In `row + column`, where the column is less than a step from one row to the next, the sum gives both.
static void agree_on_digits(Proof *p, Value *row, Value *column, int depth) {
    row = without_fixed_terms(row);
    Value *bare_column = without_fixed_terms(column);
    if (greatest_value(p, bare_column, MAX_DEPTH) < divisor_of(row, MAX_DEPTH)) {
        agree_on(p, row, depth);
        return agree_on(p, bare_column, depth);
    }
    if (row->op != OP_MUL || greatest_value(p, column, MAX_DEPTH) == MAY_BE_NEGATIVE)
        return;
    for (uint32_t i = 0; i < 2; i++) {
        Value *width = row->operands[i];
        if (is_fixed(width, MAX_DEPTH) && is_tested_less(p, column, width)) {
            agree_on(p, row->operands[1 - i], depth);
            agree_on(p, column, depth);
        }
    }
}

static void agree_on(Proof *p, Value *value, int depth) {
    value = without_fixed_terms(value);
    if (axis_of(value, OP_THREAD_ID) >= 0)
        p->thread_axes |= 1U << axis_of(value, OP_THREAD_ID);
    if (axis_of(value, OP_GROUP_ID) >= 0)
        p->group_axes |= 1U << axis_of(value, OP_GROUP_ID);
    for (uint32_t i = 0; i < 2 && depth; i++) {
        if (value->op == OP_ADD)
            agree_on_digits(p, value->operands[i], value->operands[1 - i], depth - 1);
        if (value->op == OP_MUL && is_constant(value->operands[i]))
            agree_on(p, value->operands[1 - i], depth - 1);
    }
}

static bool is_step(const Value *pointer) { return op_has(pointer->op, TRAIT_ADDRESSES); }

static bool is_own_address(Value *store, Value *place, const uint32_t *group_size, uint32_t used_group_axes) {
    Proof p = {store, group_size, .group_axes = place->type->space == SPACE_SHARED ? ALL_AXES : ~used_group_axes};
    for (uint32_t axis = 0; axis < 3; axis++)
        p.thread_axes |= (uint32_t)(group_size[axis] == 1) << axis;
    for (; is_step(place); place = place->operands[0]) {
        if (place->op == OP_OFFSET && !is_fixed(place->operands[0], MAX_DEPTH))
            return false;
        agree_on(&p, place->operands[1], MAX_DEPTH);
    }
    return is_fixed(place, MAX_DEPTH) && (p.thread_axes & p.group_axes & ALL_AXES) == ALL_AXES;
}

// ---- Two stores ----

static Value *without_constant_term(Value *index, uint64_t *term) {
    index = without_conversions(index);
    bool has_one = index->op == OP_ADD && is_constant(index->operands[1]);
    *term = has_one ? index->operands[1]->bits : 0;
    return has_one ? index->operands[0] : index;
}

// Whether one thread's `a` can meet only the same thread's `b`, if each is its thread's own.
static bool have_same_owner(Value *a, Value *b) {
    if (!is_step(a) || !is_step(b))
        return is_same_expression(a, b, MAX_DEPTH);
    if (is_constant(a->operands[1]) && is_constant(b->operands[1]))
        return have_same_owner(a->operands[0], b->operands[0]);
    uint64_t a_term = 0, b_term = 0;
    Value *a_rest = without_constant_term(a->operands[1], &a_term);
    Value *b_rest = without_constant_term(b->operands[1], &b_term);
    uint64_t stride = MAX(divisor_of(without_fixed_terms(a_rest), MAX_DEPTH), 1);
    return is_same_expression(a_rest, b_rest, MAX_DEPTH) && a_term / stride == b_term / stride &&
           have_same_owner(a->operands[0], b->operands[0]);
}

static uint32_t find_used_group_axes(Function *kernel) {
    uint32_t axes = 0;
    FOR_INSTS_DEEP (inst, kernel->body) {
        for (uint32_t i = 0; i < inst->operand_count; i++)
            if (inst->operands[i]->op == OP_GROUP_ID)
                axes |= axis_of(inst, OP_GROUP_ID) < 0 ? ALL_AXES : 1U << axis_of(inst, OP_GROUP_ID);
    }
    return axes;
}

typedef struct {
    ShadowedAccess *shadowed;
    Access access;
    bool is_own;
} Write;

// ---- Updates in place ----

static bool lies_within(Value *place, Value *whole) {
    while (!is_same_expression(place, whole, MAX_DEPTH)) {
        if (place->op != OP_ADDRESS)
            return false;
        place = place->operands[0];
    }
    return true;
}

// Whether the store follows whenever the load has run, with no barrier between them.
static bool is_followed_by(Value *load, Value *store) {
    Value *inst = load;
    while (inst && inst->block != store->block)
        inst = inst->block->owner;
    while (inst && inst != store && !(effects_of(inst) & EFFECT_CONVERGENT))
        inst = inst->next;
    return inst == store;
}

// A thread that reads a place and then writes it has the place to itself, or else threads would race.
static void find_exclusive_reads(KernelGradient *g, Write *writes) {
    for (ptrdiff_t i = 0; i < hmlen(g->d->shadowed); i++) {
        Value *load = g->d->shadowed[i].key;
        ShadowedAccess *read = &g->d->shadowed[i].value;
        FOR_EACH (write, load->op == OP_LOAD ? writes : NULL) {
            if (write.access.inst->op != OP_STORE || write.shadowed->may_be_contended ||
                !lies_within(read->shadow, write.shadowed->shadow) || !is_followed_by(load, write.access.inst))
                continue;
            read->is_exclusive = true;
            write.shadowed->unused_axes = 0;
        }
    }
}

void find_contended_writes(KernelGradient *g) {
    uint32_t size[3], used_axes = find_used_group_axes(g->kernel);
    entry_group_size(g->kernel, size);
    Write *writes = NULL;
    for (ptrdiff_t i = 0; i < hmlen(g->d->shadowed); i++) {
        Value *store = g->d->shadowed[i].key;
        ShadowedAccess *shadowed = &g->d->shadowed[i].value;
        if (shadowed->kind == ACCESS_WRITE)
            arrput(writes, ((Write){shadowed, describe_access(g->kernel, store),
                                    is_own_address(store, shadowed->shadow, size, used_axes)}));
    }
    FOR_EACH (write, writes) {
        Value *place = write.shadowed->shadow;
        write.shadowed->unused_axes = place->type->space == SPACE_SHARED ? 0 : ALL_AXES & ~used_axes;
        FOR_EACH (other, writes)
            if (overlap_of(&write.access, &other.access) == OVERLAP_POSSIBLE)
                write.shadowed->may_be_contended |= !other.is_own || !have_same_owner(place, other.shadowed->shadow);
    }
    find_exclusive_reads(g, writes);
    arrfree(writes);
}
