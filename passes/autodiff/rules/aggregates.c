// Ops that put values together, take them apart, or choose among them.
#include "passes/autodiff/rules/rules.h"

static Value *construct_forward(const Forward *f, Builder *b, Value *inst) {
    Type *differential = type_differential(inst->type);
    Value *zero = build_zero_differential(b, inst->type);
    Value **members = NEW_SCRATCH(Value *, type_member_count(differential));
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *index = differential_index(inst->type, constant_index(i));
        if (index)
            members[index->bits] = tangent_or_zero(f, b, inst->operands[i]);
    }
    for (uint32_t i = 0; i < type_member_count(differential); i++)
        if (!members[i])
            members[i] = build_extract(b, zero, i);
    Value *tangent = build_construct(b, differential, members);
    scratch_free(members);
    return tangent;
}

static void construct_reverse(Reverse *r, Value *inst, Value *adjoint) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *index = differential_index(inst->type, constant_index(i));
        if (index && is_active(r, inst->operands[i]))
            add_adjoint(r, inst->operands[i], build2(&r->b, OP_EXTRACT, adjoint, index));
    }
}

const Rule construct_rule = {construct_forward, construct_reverse};

static Value *extract_forward(const Forward *f, Builder *b, Value *inst) {
    Value *whole = inst->operands[0];
    return build2(b, OP_EXTRACT, tangent_or_zero(f, b, whole), differential_index(whole->type, inst->operands[1]));
}

static void extract_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Value *whole = inst->operands[0];
    if (!is_active(r, whole))
        return;
    if (shares_shadow(inst))
        return add_to_shadow(r, inst, adjoint);
    Value *zero = adjoint_or_zero(r, NULL, whole->type);
    add_adjoint(r, whole, build3(&r->b, OP_INSERT, zero, differential_index(whole->type, inst->operands[1]), adjoint));
}

const Rule extract_rule = {extract_forward, extract_reverse};

static Value *insert_forward(const Forward *f, Builder *b, Value *inst) {
    Value *whole = tangent_or_zero(f, b, inst->operands[0]), *index = differential_index(inst->type, inst->operands[1]);
    return index ? build3(b, OP_INSERT, whole, index, tangent_or_zero(f, b, inst->operands[2])) : whole;
}

static void insert_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Value *member = inst->operands[2], *index = differential_index(inst->type, saved(&r->b, inst->operands[1]));
    if (index) {
        add_adjoint(r, member, build2(&r->b, OP_EXTRACT, adjoint, index));
        adjoint = build3(&r->b, OP_INSERT, adjoint, index, adjoint_or_zero(r, NULL, member->type));
    }
    add_adjoint(r, inst->operands[0], adjoint);
}

const Rule insert_rule = {insert_forward, insert_reverse};

static Value *select_forward(const Forward *f, Builder *b, Value *inst) {
    Value *if_true = tangent_or_zero(f, b, inst->operands[1]);
    return build3(b, OP_SELECT, inst->operands[0], if_true, tangent_or_zero(f, b, inst->operands[2]));
}

static void select_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Value *condition = saved(&r->b, inst->operands[0]), *zero = adjoint_or_zero(r, NULL, inst->type);
    if (is_active(r, inst->operands[1]))
        add_adjoint(r, inst->operands[1], build3(&r->b, OP_SELECT, condition, adjoint, zero));
    if (is_active(r, inst->operands[2]))
        add_adjoint(r, inst->operands[2], build3(&r->b, OP_SELECT, condition, zero, adjoint));
}

const Rule select_rule = {select_forward, select_reverse};
