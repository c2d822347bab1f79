// Where the reverse sweep sums each adjoint. A scalar's is an SSA value, or nothing while it is zero. An aggregate's or
// a variable's is summed in place in a shadow variable.
#include "passes/autodiff/reverse/reverse.h"

void set_adjoint(Reverse *r, Value *scalar, Value *adjoint) {
    arrput(r->trail, ((Entry){scalar, r->adjoints[scalar->id]}));
    r->adjoints[scalar->id] = adjoint && !is_zero(adjoint) ? adjoint : NULL;
}

static bool has_custom_sum(const Type *type) {
    return type->kind == TYPE_STRUCT && (type->add || type->differential->add);
}

bool shares_shadow(const Value *value) {
    return value->op == OP_ADDRESS || (value->op == OP_EXTRACT && !has_custom_sum(value->operands[0]->type));
}

Value *shadow_of(Reverse *r, Value *value) {
    if (shares_shadow(value)) {
        Value *whole = shadow_of(r, value->operands[0]);
        return build2(&r->b, OP_ADDRESS, whole,
                      differential_index(carried_type(value->operands[0]), saved(&r->b, value->operands[1])));
    }
    if (!r->adjoints[value->id]) {
        Builder start = builder_before(r->anchors[value_block(value)->last->id]);
        start.flags = VALUE_ADJOINT;
        r->adjoints[value->id] = build_var(&start, type_differential(carried_type(value)), derivative_name(value));
        build_store(&start, r->adjoints[value->id], build_zero_differential(&start, carried_type(value)));
    }
    if (!r->is_touched[value->id])
        arrput(r->touched, value->id);
    r->is_touched[value->id] = true;
    return r->adjoints[value->id];
}

void add_to_shadow(Reverse *r, Value *value, Value *part) {
    Type *type = carried_type(value);
    bool is_first = !shares_shadow(value) && !r->is_touched[value->id] && has_plain_arithmetic(type);
    Value *sum = shadow_of(r, value);
    for (Block *block = r->b.block; is_first && block != sum->block; block = block_parent(block))
        is_first = is_branch(block->owner);
    if (is_first)
        build_store(&r->b, sum, part);
    else
        build_accumulate(&r->b, type, sum, part);
}

void add_adjoint(Reverse *r, Value *value, Value *adjoint) {
    if (!adjoint || !is_active(r, value))
        return;
    if (!type_is_scalar(value->type))
        add_to_shadow(r, value, adjoint);
    else
        set_adjoint(r, value,
                    r->adjoints[value->id] ? build2(&r->b, OP_ADD, r->adjoints[value->id], adjoint) : adjoint);
}

Value *take_adjoint(Reverse *r, Value *value) {
    Value *adjoint = r->adjoints[value->id];
    if (!adjoint || !type_is_scalar(value->type))
        return adjoint ? build_load(&r->b, adjoint) : NULL;
    set_adjoint(r, value, NULL);
    if (is_local_value(adjoint) && !adjoint->name && (adjoint->flags & VALUE_ADJOINT))
        adjoint->name = derivative_name(value);
    return adjoint;
}

Value *adjoint_or_zero(Reverse *r, Value *adjoint, Type *primal) {
    return adjoint ? adjoint : build_zero_differential(&r->b, primal);
}

Value *take_from_memory(Reverse *r, Value *pointer) {
    Value *shadow = shadow_of(r, pointer), *adjoint = build_load(&r->b, shadow);
    build_store(&r->b, shadow, build_zero_differential(&r->b, pointer->type->element));
    return adjoint;
}

// ---- Branches ----

// The adjoints that have changed since the trail had `length` entries, which are put back as they were.
static Entry *undo_changes(Reverse *r, uint32_t length) {
    uint32_t stamp = context_next_stamp(), kept = 0;
    Entry *changes = NULL;
    for (uint32_t i = length; i < LEN(r->trail); i++) {
        Value *scalar = r->trail[i].primal;
        if (r->stamps[scalar->id] != stamp)
            arrput(changes, ((Entry){scalar, r->adjoints[scalar->id]}));
        r->stamps[scalar->id] = stamp;
    }
    while (LEN(r->trail) > length) {
        Entry entry = arrpop(r->trail);
        r->adjoints[entry.primal->id] = entry.adjoint;
    }
    FOR_EACH (change, changes)
        if (change.adjoint != r->adjoints[change.primal->id])
            changes[kept++] = change;
    arrsetlen(changes, kept);
    return changes;
}

// Each arm starts from the adjoints before the branch. Returns those that the arm changes.
static Entry *fill_arm(Reverse *r, Builder arm_start, ArmBody *fill, Value *inst, uint32_t arm, Value **seeds) {
    uint32_t trail_length = LEN(r->trail), first_touched = LEN(r->touched);
    r->b = arm_start;
    fill(r, inst, arm, seeds);
    build_yield(&r->b, 0, NULL);
    for (uint32_t i = first_touched; i < LEN(r->touched); i++)
        r->is_touched[r->touched[i]] = false;
    return undo_changes(r, trail_length);
}

// Makes the adjoint a result of the branch, if it is not one yet, and has the arm give its own value for it.
static void hand_on_change(Reverse *r, Value *branch, Block *arm, Entry change, uint32_t stamp) {
    Value *primal = change.primal;
    if (r->stamps[primal->id] != stamp) {
        Value *before = adjoint_or_zero(r, r->adjoints[primal->id], primal->type);
        FOR_REGIONS (region, branch)
            value_add_operand(region->last, before);
        set_adjoint(r, primal, control_add_result(branch, before->type));
        r->stamps[primal->id] = stamp;
    }
    *region_yield(arm, r->adjoints[primal->id]->index) = adjoint_or_zero(r, change.adjoint, primal->type);
}

static bool does_nothing(const Value *branch) {
    FOR_REGIONS (region, branch)
        if (region->first != region->last || region->last->operand_count)
            return false;
    return true;
}

void fill_adjoint_branch(Reverse *r, Value *branch, ArmBody *fill, Value *inst, Value **seeds) {
    Builder outer = r->b;
    uint32_t first_touched = LEN(r->touched), arm_count = branch->control->region_count;
    Entry **changes = NEW_SCRATCH(Entry *, arm_count);
    for (uint32_t arm = 0; arm < arm_count; arm++)
        changes[arm] = fill_arm(r, builder_in(&outer, branch, arm), fill, inst, arm, seeds);
    for (uint32_t i = first_touched; i < LEN(r->touched); i++)
        r->is_touched[r->touched[i]] = true;
    r->b = outer;
    uint32_t stamp = context_next_stamp();
    for (uint32_t arm = 0; arm < arm_count; arm++) {
        FOR_EACH (change, changes[arm])
            hand_on_change(r, branch, branch->control->regions[arm], change, stamp);
        arrfree(changes[arm]);
    }
    scratch_free(changes);
    if (!does_nothing(branch))
        return;
    inst_remove(branch);
    if (branch->operands[0]->op == OP_SAVED)
        inst_remove(branch->operands[0]);
}
