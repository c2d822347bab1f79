// Splits arithmetic on vectors into scalars, and likewise the small aggregates that `if`, `loop` and `select` pass.
// Each split value is put together again for its users, and folding lets them see through that.
#include "passes/rewrite.h"

enum { MAX_SPLIT_LEAVES = 32, MAX_ELEMENTWISE_OPERANDS = 3 };

static bool should_split(Type *type) {
    return type_is_aggregate(type) && type_member_count(type) <= MAX_SPLIT_LEAVES &&
           type_leaf_count(type) <= MAX_SPLIT_LEAVES && may_split(type);
}

static void append_leaves(Builder *b, Value *value, Value ***leaves) {
    if (!should_split(value->type))
        arrput(*leaves, value);
    else
        for (uint32_t i = 0; i < type_member_count(value->type); i++)
            append_leaves(b, build_extract(b, value, i), leaves);
}

// Builds a value whose leaves are new results of `control`, or else new parameters of `body`.
static Value *assemble(Builder *b, Type *type, const char *name, Value *control, Block *body) {
    if (!should_split(type)) {
        Value *leaf = control ? control_add_result(control, type) : block_add_param(body, type, NULL);
        leaf->name = name;
        return leaf;
    }
    Value **members = NEW_SCRATCH(Value *, type_member_count(type));
    for (uint32_t i = 0; i < type_member_count(type); i++)
        members[i] = assemble(b, type_member(type, i), name, control, body);
    Value *whole = build_construct(b, type, members);
    scratch_free(members);
    return whole;
}

static void split_operands(Value *inst) {
    Builder b = builder_before(inst);
    Value **leaves = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        append_leaves(&b, inst->operands[i], &leaves);
    inst->operand_count = 0;
    FOR_EACH (leaf, leaves)
        value_add_operand(inst, leaf);
    arrfree(leaves);
}

// Replaces a list of results or parameters, which `assemble` fills anew.
static void split_list(Builder *b, Value ***list, Value *control, Block *body) {
    Value **old = *list;
    *list = NULL;
    FOR_EACH (value, old)
        value_replace(value, assemble(b, value->type, value->name, control, body));
    arrfree(old);
}

static void scalarize_region(Block *region);

static void scalarize_control(Value *control) {
    bool splits = false;
    FOR_EACH (result, control->control->results)
        splits |= should_split(result->type);
    splits = splits && may_rewrite(control, "split the results of");
    if (splits && control->op == OP_LOOP) {
        Block *body = loop_body(control);
        Builder top = builder_before(body->first);
        split_operands(control);
        split_list(&top, &body->params, NULL, body);
    }
    FOR_REGIONS (region, control) {
        scalarize_region(region);
        if (splits)
            split_operands(region->last);
    }
    Builder after = builder_after(control);
    if (splits)
        split_list(&after, &control->control->results, control, NULL);
}

static Value *build_by_member(Builder *b, Op op, Type *type, uint32_t count, Value *const *operands, const char *name) {
    if (!should_split(type))
        return build(b, op, type, count, operands);
    Value **members = NEW_SCRATCH(Value *, type_member_count(type));
    for (uint32_t i = 0; i < type_member_count(type); i++) {
        Value *parts[MAX_ELEMENTWISE_OPERANDS];
        for (uint32_t k = 0; k < count; k++)
            parts[k] = type_is_aggregate(operands[k]->type) ? build_extract(b, operands[k], i) : operands[k];
        members[i] = build_by_member(b, op, type_member(type, i), count, parts, name);
        if (members[i]->op == op && !members[i]->name)
            members[i]->name = name;
    }
    Value *whole = build_construct(b, type, members);
    scratch_free(members);
    return whole;
}

static bool works_by_member(const Value *inst) {
    Shape shape = op_info[inst->op].shape;
    if (shape == SHAPE_SAME || shape == SHAPE_COMPARE || shape == SHAPE_CAST || stops_derivative(inst))
        return inst->type->kind == TYPE_VECTOR && !op_info[inst->op].effects;
    return inst->op == OP_SELECT && should_split(inst->type);
}

static void scalarize_region(Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        Builder b = {region, inst, inst->loc, inst->flags};
        Value *simpler = NULL;
        if (is_control(inst))
            scalarize_control(inst);
        else if (works_by_member(inst) && may_rewrite(inst, "split"))
            simpler = build_by_member(&b, inst->op, inst->type, inst->operand_count, inst->operands, inst->name);
        else if (inst->op == OP_EXTRACT || inst->op == OP_INSERT)
            simpler = fold(&b, inst->op, inst->type, inst->operand_count, inst->operands);
        if (simpler)
            replace_keeping_name(inst, simpler);
    }
}

void scalarize_function(Function *function) { scalarize_region(function->body); }
