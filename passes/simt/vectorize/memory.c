// Loads, stores and atomics whose address or value differs among lanes. A pointer that differs has no copy: each access
// takes the path of indices that leads to it.
#include "passes/simt/vectorize/vectorizer.h"

// ---- Variables ----

void vectorize_variable(Vectorizer *v, Value *variable) {
    Type *held = variable->type->element;
    if (varies(v, variable))
        held = type_array(type_wide(held->element), held->count);
    cloner_map(&v->copies, variable, build_var(&v->b, held, variable->name));
    v->declared_under[variable->id] = v->mask;
}

static bool is_in_wide_variable(const Vectorizer *v, const Value *pointer) {
    return pointer->op == OP_ADDRESS && pointer->operands[0]->op == OP_VAR && varies(v, pointer->operands[0]);
}

// All lanes have the same index, so the access is to one wide element.
static void access_wide_element(Vectorizer *v, Value *access) {
    Value *variable = access->operands[0]->operands[0], *index = access->operands[0]->operands[1];
    Value *element = build2(&v->b, OP_ADDRESS, copy_of(v, variable), copy_of(v, index));
    if (access->op == OP_LOAD) {
        set_copy(v, access, build_load(&v->b, element));
        return;
    }
    Value *value = wide_copy_of(v, access->operands[1]);
    bool other_lanes_have_it = v->declared_under[variable->id] != v->mask;
    if (other_lanes_have_it)
        value = build_blend(&v->b, v->mask, value, build_load(&v->b, element));
    build_store(&v->b, element, value);
}

// ---- Paths ----

static void add_index(Vectorizer *v, Value *access, Value *index) {
    Builder outer = v->b;
    v->b = builder_before(access);
    value_add_operand(access, same_in_lanes(v, index) ? copy_of(v, index) : wide_copy_of(v, index));
    v->b = outer;
}

static bool takes_offset(const Value *root) { return first_step_from(root->type) == OP_OFFSET; }

// Gives the access its root and its indices. The path starts where the lanes part, or else as late as it can.
static void add_path(Vectorizer *v, Value *access, Value *pointer, bool is_last_step) {
    bool is_step = is_pointer_step(pointer) && (!same_in_lanes(v, pointer) || (is_last_step && !takes_offset(pointer)));
    if (!is_step) {
        access->operands[ACCESS_ROOT] = copy_of(v, pointer);
        if (pointer->type->kind == TYPE_POINTER && takes_offset(pointer))
            value_add_operand(access, constant_index(0));
        return;
    }
    add_path(v, access, pointer->operands[0], false);
    if (pointer->op == OP_OFFSET) // the first step, which stands in for the offset of 0
        access->operand_count--;
    add_index(v, access, pointer->operands[1]);
}

// `value` is NULL for a `gather`.
static Value *build_access(Vectorizer *v, Op op, Value *pointer, Value *value) {
    Type *type = value ? T_VOID : type_wide(pointer->type->element);
    Value *access = build_exact(&v->b, op, type, value ? 3 : 2, (Value *[]){pointer, v->mask, value});
    add_path(v, access, pointer, true);
    if (is_in_wide_variable(v, pointer)) {
        Builder before = builder_before(access);
        value_add_operand(access, build_steps(&before, constant_index(0), 1));
    }
    return access;
}

void vectorize_table_read(Vectorizer *v, Value *extract) {
    Value *operands[] = {extract->operands[0], v->mask, wide_copy_of(v, extract->operands[1])};
    set_copy(v, extract, build_exact(&v->b, OP_GATHER, type_wide(extract->type), COUNT_OF(operands), operands));
}

// ---- Atomics ----

static Value *copy_in_lane(Vectorizer *v, Value *value, Value *lane) {
    if (same_in_lanes(v, value))
        return copy_of(v, value);
    if (!is_pointer_step(value))
        return build2(&v->b, OP_GET_LANE, wide_copy_of(v, value), lane);
    Value *operands[2];
    for (uint32_t i = 0; i < 2; i++)
        operands[i] = copy_in_lane(v, value->operands[i], lane);
    return build_exact(&v->b, value->op, value->type, 2, operands);
}

static void run_lane_by_lane(Vectorizer *v, Value *atomic) {
    Builder outer = v->b;
    Type *wide = type_wide(atomic->type);
    CountedLoop lanes = counted_loop_begin(&outer, build_exact(&outer, OP_VECTOR_WIDTH, T_U32, 0, NULL));
    lanes.index->name = intern("lane");
    Value *so_far = loop_add_carried(lanes.loop, constant_zero(wide));
    Value *branch = build_if(&lanes.body, build2(&lanes.body, OP_GET_LANE, v->mask, lanes.index));

    v->b = builder_in(&outer, branch, 0);
    Value *operands[3];
    for (uint32_t i = 0; i < atomic->operand_count; i++)
        operands[i] = copy_in_lane(v, atomic->operands[i], lanes.index);
    Value *old = build1(&v->b, OP_SPLAT, build_exact(&v->b, atomic->op, atomic->type, atomic->operand_count, operands));
    Value *numbers = build_steps(&v->b, constant_zero(T_U32), 1);
    Value *is_this_lane = build2(&v->b, OP_EQ, numbers, build1(&v->b, OP_SPLAT, lanes.index));
    build_yield(&v->b, 1, (Value *[]){build_blend(&v->b, is_this_lane, old, so_far)});
    v->b = builder_in(&outer, branch, 1);
    build_yield(&v->b, 1, &so_far);

    counted_loop_end(&lanes);
    value_add_operand(lanes.body.block->last, control_add_result(branch, wide));
    v->b = outer;
    set_copy(v, atomic, arrlast(lanes.loop->control->results));
}

static void vectorize_atomic(Vectorizer *v, Value *atomic) {
    if (atomic->op != OP_ATOMIC_ADD || atomic->type != T_F32 || v->uses[atomic->id]) {
        run_lane_by_lane(v, atomic);
        return;
    }
    Value *pointer = atomic->operands[0], *terms = wide_copy_of(v, atomic->operands[1]);
    if (!same_in_lanes(v, pointer)) {
        build_access(v, OP_SCATTER_ADD, pointer, terms);
        return;
    }
    // How gradients of shared parameters are gathered: one update serves all lanes.
    Value *sum = build1(&v->b, OP_SUM_LANES, build_blend(&v->b, v->mask, terms, constant_zero(terms->type)));
    build2(&v->b, OP_ATOMIC_ADD, copy_of(v, pointer), sum);
}

void vectorize_access(Vectorizer *v, Value *access) {
    Value *pointer = access->operands[0];
    if (op_info[access->op].shape == SHAPE_ATOMIC)
        vectorize_atomic(v, access);
    else if (is_in_wide_variable(v, pointer) && same_in_lanes(v, pointer->operands[1]))
        access_wide_element(v, access);
    else if (access->op == OP_LOAD)
        set_copy(v, access, build_access(v, OP_GATHER, pointer, NULL));
    else
        build_access(v, OP_SCATTER, pointer, wide_copy_of(v, access->operands[1]));
}
