#include "ir/builder.h"

Value *build_exact(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands) {
    Value *inst = value_new(op, type, count, operands);
    inst->loc = op == OP_YIELD || op == OP_NEXT ? NO_LOC : b->loc; // no form of the IR keeps theirs
    inst->flags = is_terminator(inst) ? 0 : b->flags;
    inst_insert(b->block, b->before, inst);
    return inst;
}

Value *build(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands) {
    Value *simpler = fold(b, op, type, count, operands);
    return simpler ? simpler : build_exact(b, op, type, count, operands);
}

static Type *indexed_type(Type *aggregate, const Value *index) {
    if (aggregate->kind != TYPE_STRUCT)
        return type_is_aggregate(aggregate) ? aggregate->element : NULL;
    return is_constant(index) && index->bits < LEN(aggregate->fields) ? aggregate->fields[index->bits].type : NULL;
}

static Type *implied_by_own_rule(Op op, Type *first, Value *const *operands) {
    switch (op) {
    case OP_SELECT: return operands[1]->type;
    case OP_EXTRACT: return indexed_type(first, operands[1]);
    case OP_INSERT:
    case OP_OFFSET:
    case OP_WAVE_READ: return first;
    case OP_ADDRESS: {
        Type *member = first->kind == TYPE_POINTER ? indexed_type(first->element, operands[1]) : NULL;
        return member ? type_pointer(first->space, member) : NULL;
    }
    case OP_ELEMENT: return first->kind == TYPE_BUFFER ? type_pointer(first->space, first->element) : NULL;
    case OP_LOAD: return first->kind == TYPE_POINTER ? first->element : NULL;
    case OP_TEXTURE_LOAD:
    case OP_TEXTURE_SAMPLE: return first->kind == TYPE_HANDLE ? first->element : NULL;
    case OP_LENGTH:
    case OP_GROUP_SPAN: return T_U32;
    case OP_WAVE_BALLOT: return type_vector(T_U32, 4);
    case OP_STORE:
    case OP_ACCUMULATE:
    case OP_TEXTURE_STORE:
    case OP_BARRIER:
    case OP_WAVE_BARRIER:
    case OP_FENCE: return T_VOID;
    default: return NULL;
    }
}

static Type *implied_by_wide_op(Op op, Type *first) {
    switch (op) {
    case OP_VECTOR_WIDTH: return T_U32;
    case OP_SPLAT:
    case OP_STEPS: return type_can_be_wide(first) ? type_wide(first) : NULL;
    case OP_GATHER: return NULL;
    case OP_SCATTER:
    case OP_SCATTER_ADD: return T_VOID;
    default: return type_lane(first);
    }
}

Type *implied_type(Op op, uint32_t count, Value *const *operands) {
    const OpInfo *info = &op_info[op];
    if (info->operand_count != ANY_OPERAND_COUNT && count != (uint32_t)info->operand_count)
        return NULL;
    Type *first = count ? operands[0]->type : T_VOID;
    switch (info->shape) {
    case SHAPE_SAME:
    case SHAPE_IDENTITY: return first;
    case SHAPE_COMPARE:
        return first->kind == TYPE_WIDE ? type_wide(T_BOOL) : type_vector(T_BOOL, type_lane_count(first));
    case SHAPE_ATOMIC: return first->kind == TYPE_POINTER ? first->element : NULL;
    case SHAPE_ID: return type_vector(T_U32, 3);
    case SHAPE_LANE: return T_U32;
    case SHAPE_TEXT:
        if (op == OP_TARGET_CODE || op_has(op, TRAIT_TEXTURE))
            return NULL;
        return op == OP_TARGET_IS ? T_BOOL : T_VOID;
    case SHAPE_CONTROL:
    case SHAPE_TERMINATOR: return T_VOID;
    case SHAPE_WIDE: return implied_by_wide_op(op, first);
    case SHAPE_OWN: return implied_by_own_rule(op, first, operands);
    default: return NULL;
    }
}

static Value *build_implied(Builder *b, Op op, uint32_t count, Value *const *operands) {
    Type *type = implied_type(op, count, operands);
    if (!type)
        fail(b->loc, "internal error: '%s' does not apply to %s", op_info[op].name, type_name(operands[0]->type));
    return build(b, op, type, count, operands);
}

Value *build1(Builder *b, Op op, Value *x) { return build_implied(b, op, 1, &x); }
Value *build2(Builder *b, Op op, Value *x, Value *y) { return build_implied(b, op, 2, (Value *[]){x, y}); }
Value *build3(Builder *b, Op op, Value *x, Value *y, Value *z) { return build_implied(b, op, 3, (Value *[]){x, y, z}); }
Value *build_convert(Builder *b, Type *type, Value *x) { return build(b, OP_CONVERT, type, 1, &x); }

Value *build_construct(Builder *b, Type *type, Value *const *members) {
    return build(b, OP_CONSTRUCT, type, type_member_count(type), members);
}

Value *build_splat(Builder *b, Type *type, Value *scalar) {
    if (type->kind == TYPE_WIDE)
        return build(b, OP_SPLAT, type, 1, &scalar);
    return type->kind == TYPE_VECTOR ? build_construct(b, type, (Value *[]){scalar, scalar, scalar, scalar}) : scalar;
}

Value *build_extract(Builder *b, Value *aggregate, uint32_t index) {
    return build2(b, OP_EXTRACT, aggregate, constant_index(index));
}

Value *build_insert(Builder *b, Value *aggregate, uint32_t index, Value *member) {
    return build3(b, OP_INSERT, aggregate, constant_index(index), member);
}

Value *build_var(Builder *b, Type *type, const char *name) {
    Value *var = build_exact(b, OP_VAR, type_pointer(SPACE_LOCAL, type), 0, NULL);
    var->name = name ? intern(name) : NULL;
    return var;
}

Value *build_address(Builder *b, Value *pointer, uint32_t index) {
    return build2(b, OP_ADDRESS, pointer, constant_index(index));
}

Value *build_load(Builder *b, Value *pointer) { return build1(b, OP_LOAD, pointer); }
void build_store(Builder *b, Value *pointer, Value *value) { build2(b, OP_STORE, pointer, value); }

Value *build_call(Builder *b, Function *callee, Value *const *arguments) {
    Value *call = build_exact(b, OP_CALL, callee->result, LEN(function_params(callee)), arguments);
    call->callee = callee;
    return call;
}

Value *build_text(Builder *b, Op op, Type *type, const char *text, uint32_t count, Value *const *operands) {
    Value *inst = build_exact(b, op, type, count, operands);
    inst->text = intern(text);
    return inst;
}

void build_return(Builder *b, Value *value) {
    build_exact(b, OP_RETURN, T_VOID, value && value->type->kind != TYPE_VOID, &value);
}

Value *build_control(Builder *b, Op op, uint32_t count, Value *const *operands) {
    return build_exact(b, op, T_VOID, count, operands);
}

Value *build_if(Builder *b, Value *condition) { return build_control(b, OP_IF, 1, &condition); }
Value *build_switch(Builder *b, Value *selector) { return build_control(b, OP_SWITCH, 1, &selector); }

// The default stays last, so it must still be empty.
Block *switch_add_case(Value *branch, uint32_t label_count, Value *const *labels) {
    Block *region = branch->control->regions[branch->control->region_count - 1];
    region->label_count = label_count;
    for (uint32_t i = 0; i < label_count; i++)
        value_add_operand(branch, labels[i]);
    control_add_region(branch);
    return region;
}

Value *build_branch_like(Builder *b, const Value *model, Value *selector) {
    Value *branch = build_control(b, model->op, model->operand_count, model->operands);
    branch->operands[0] = selector;
    for (uint32_t i = 0; i < model->control->region_count; i++) {
        if (i == branch->control->region_count)
            control_add_region(branch);
        branch->control->regions[i]->label_count = model->control->regions[i]->label_count;
    }
    return branch;
}

void build_yield(Builder *b, uint32_t count, Value *const *values) { build_exact(b, OP_YIELD, T_VOID, count, values); }

Value *loop_add_carried(Value *loop, Value *initial) {
    value_add_operand(loop, initial);
    control_add_result(loop, initial->type);
    return block_add_param(loop_body(loop), initial->type, NULL);
}

void build_next(Builder *b, Value *again, uint32_t count, Value *const *values) {
    Value *next = build_exact(b, OP_NEXT, T_VOID, 1, &again);
    for (uint32_t i = 0; i < count; i++)
        value_add_operand(next, values[i]);
}

CountedLoop counted_loop_begin(Builder *b, Value *count) {
    Value *loop = build_control(b, OP_LOOP, 0, NULL);
    return (CountedLoop){builder_in(b, loop, 0), loop, loop_add_carried(loop, constant_zero(count->type)), count};
}

void counted_loop_end(CountedLoop *loop) {
    Value *following = build2(&loop->body, OP_ADD, loop->index, constant_int(loop->index->type, 1));
    build_next(&loop->body, build2(&loop->body, OP_LT, following, loop->count), 1, &following);
}
