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
static Value *build_access(Vectorizer *v, Op op, Type *type, Value *pointer, Value *value) {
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

// ---- Loads and stores ----

static Type *run_type(Type *scalar, uint32_t length) {
    return length == 1 ? type_wide(scalar) : type_array(type_wide(scalar), length);
}

static Value *build_run(Vectorizer *v, Value **parts, uint32_t length) {
    return length == 1 ? parts[0] : build_construct(&v->b, run_type(T_F32, length), parts);
}

// The first load of a run makes all of them.
static void load_run(Vectorizer *v, Value *load) {
    if (v->is_in_run[load->id])
        return;
    Run run = find_run(v, load);
    Value *loaded = build_access(v, OP_GATHER, run_type(load->type, run.length), load->operands[0], NULL);
    for (uint32_t i = 0; i < run.length; i++) {
        if (!run.accesses[i])
            continue;
        set_copy(v, run.accesses[i], run.length == 1 ? loaded : build_extract(&v->b, loaded, i));
        v->is_in_run[run.accesses[i]->id] = true;
    }
}

// The last store of a run makes all of them.
static void store_run(Vectorizer *v, Value *store) {
    if (!v->is_in_run[store->id]) {
        Run *found = NEW(Run);
        *found = find_run(v, store);
        for (uint32_t i = 0; i < found->length; i++)
            v->is_in_run[found->accesses[i]->id] = true;
        v->ending_runs[found->accesses[found->length - 1]->id] = found;
    }
    Run *run = v->ending_runs[store->id];
    if (!run)
        return;
    Value *parts[MAX_RUN];
    for (uint32_t i = 0; i < run->length; i++)
        parts[i] = wide_copy_of(v, run->accesses[i]->operands[1]);
    build_access(v, OP_SCATTER, T_VOID, run->accesses[0]->operands[0], build_run(v, parts, run->length));
}

// ---- Sums and atomics ----

// For an `accumulate`, or an atomic sum whose result is unused.
static void add_in_lanes(Vectorizer *v, Value *sum) {
    Value *terms = sum->operands[1], *parts[MAX_RUN];
    uint32_t length = type_lane_count(terms->type);
    for (uint32_t i = 0; i < length; i++)
        if (length == 1 || terms->op == OP_CONSTRUCT)
            parts[i] = wide_copy_of(v, length == 1 ? terms : terms->operands[i]);
        else
            parts[i] = build1(&v->b, OP_SPLAT, build_extract(&v->b, copy_of(v, terms), i));
    Value *access = build_access(v, OP_SCATTER_ADD, T_VOID, sum->operands[0], build_run(v, parts, length));
    access->flags |= sum->op == OP_ACCUMULATE ? sum->flags & VALUE_ORDERED : VALUE_ORDERED;
}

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

void vectorize_access(Vectorizer *v, Value *access) {
    Value *pointer = access->operands[0];
    bool only_adds = access->op == OP_ATOMIC_ADD && access->type == T_F32 && !v->uses[access->id];
    if (only_adds || access->op == OP_ACCUMULATE)
        add_in_lanes(v, access);
    else if (op_info[access->op].shape == SHAPE_ATOMIC)
        run_lane_by_lane(v, access);
    else if (is_in_wide_variable(v, pointer) && same_in_lanes(v, pointer->operands[1]))
        access_wide_element(v, access);
    else if (access->op == OP_LOAD)
        load_run(v, access);
    else
        store_run(v, access);
}
