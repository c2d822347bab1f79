// What targets do only in memory or only by scalar: indexing at run time, `select`, and passing part of a variable.
#include "passes/legalize/steps.h"

typedef struct {
    Legalizer *l;
    struct {
        Value *key;
        Value *value;
    } * copies; // for an array that is indexed at run time, a variable that holds it
} Aggregates;

static Value *variable_holding(Aggregates *a, Builder *b, Value *array) {
    Value *variable = hmget(a->copies, array);
    if (variable)
        return variable;
    Value *definer = value_definer(array);
    Builder at =
        array->op == OP_PARAM ? (Builder){array->block, array->block->first, b->loc, 0} : builder_after(definer);
    variable = build_var(&at, array->type, array->name);
    build_store(&at, variable, array);
    hmput(a->copies, array, variable);
    return variable;
}

static Value *is_lane(Builder *b, Value *index, uint32_t lane) {
    return build2(b, OP_EQ, index, constant_int(index->type, lane));
}

static Value *extract_at_run_time(Aggregates *a, Builder *b, Value *inst) {
    Value *aggregate = inst->operands[0], *index = inst->operands[1];
    if (aggregate->type->kind == TYPE_VECTOR) {
        Value *result = build_extract(b, aggregate, 0);
        for (uint32_t lane = 1; lane < aggregate->type->count; lane++) {
            Value *chosen = is_lane(b, index, lane);
            result = build3(b, OP_SELECT, chosen, build_extract(b, aggregate, lane), result);
        }
        return result;
    }
    if (!is_constant(aggregate))
        return build_load(b, build2(b, OP_ADDRESS, variable_holding(a, b, aggregate), index));
    if (aggregate->type->kind == TYPE_MATRIX) {
        Value *rows[4];
        for (uint32_t row = 0; row < aggregate->type->count; row++)
            rows[row] = constant_member(aggregate, row);
        inst->operands[0] = constant_aggregate(type_array(inst->type, aggregate->type->count), rows);
    }
    return is_zero(aggregate) ? constant_zero(inst->type) : NULL;
}

static Value *insert_at_run_time(Builder *b, Value *inst) {
    Value *aggregate = inst->operands[0], *index = inst->operands[1], *member = inst->operands[2];
    if (inst->type->kind == TYPE_VECTOR) {
        Value *lanes[4];
        for (uint32_t lane = 0; lane < inst->type->count; lane++) {
            Value *chosen = is_lane(b, index, lane);
            lanes[lane] = build3(b, OP_SELECT, chosen, member, build_extract(b, aggregate, lane));
        }
        return build_construct(b, inst->type, lanes);
    }
    Value *copy = build_var(b, inst->type, NULL);
    build_store(b, copy, aggregate);
    build_store(b, build2(b, OP_ADDRESS, copy, index), member);
    return build_load(b, copy);
}

static Value *lower_select(Builder *b, Value *inst) {
    Value *condition = inst->operands[0];
    if (inst->type->kind == TYPE_VECTOR && condition->type == T_BOOL)
        inst->operands[0] = build_splat(b, with_lanes(inst->type, T_BOOL), condition);
    if (inst->type->kind <= TYPE_VECTOR || inst->type->kind == TYPE_POINTER)
        return NULL;
    return finish_if(b, build_if(b, condition), inst->operands[1], inst->operands[2]);
}

// Local pointers never alias, so a copy that is written back is as good as the original.
static void pass_whole_variables(Value *call) {
    for (uint32_t i = 0; i < call->operand_count; i++) {
        Value *pointer = call->operands[i];
        if (pointer->op != OP_ADDRESS || pointer->type->space != SPACE_LOCAL)
            continue;
        Builder before = builder_before(call), after = builder_after(call);
        Value *copy = call->operands[i] = build_var(&before, pointer->type->element, NULL);
        build_store(&before, copy, build_load(&before, pointer));
        build_store(&after, pointer, build_load(&after, copy));
    }
}

// A copy of such an array holds none of its elements.
static void require_size(Legalizer *l, const Value *access) {
    Type *type = access->operands[0]->type;
    if (type->kind != TYPE_ARRAY || type->count || carries_resource(l, type))
        return;
    report_error(access->loc, "this indexes a copy of an array that has no size");
    report_note(NO_LOC, "index it where it lies, or pass a pointer to it");
    stop_if_errors();
}

static Value *lower(void *data, Builder *b, Value *inst) {
    Aggregates *a = data;
    switch (inst->op) {
    case OP_EXTRACT:
    case OP_INSERT:
        require_size(a->l, inst);
        if (!is_constant(inst->operands[1]))
            return inst->op == OP_EXTRACT ? extract_at_run_time(a, b, inst) : insert_at_run_time(b, inst);
        // Unrolling leaves these behind checks that never pass, and compilers refuse them.
        if (inst->operands[1]->bits >= type_member_count(inst->operands[0]->type))
            inst->operands[1] = constant_index(0);
        return NULL;
    case OP_ADDRESS: {
        uint32_t count = type_member_count(inst->operands[0]->type->element);
        if (is_constant(inst->operands[1]) && count && inst->operands[1]->bits >= count &&
            inst->type->space != SPACE_DEVICE)
            inst->operands[1] = constant_index(count - 1);
        return NULL;
    }
    case OP_SELECT: return lower_select(b, inst);
    case OP_CALL:
        if (lacks(a->l, HAS_RESOURCE_VALUES))
            pass_whole_variables(inst);
        return NULL;
    default: return NULL;
    }
}

void lower_aggregate_ops(Legalizer *l) {
    Aggregates aggregates = {l, NULL};
    rewrite_module(l->module, lower, &aggregates);
    hmfree(aggregates.copies);
}
