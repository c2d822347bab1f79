// Ops on each lane by itself. Both modes multiply by the slopes of partials.c.
#include "passes/autodiff/rules/rules.h"

#include <math.h>

// Where an op takes an infinite operand to a finite result, its slope is zero and the tangent may be infinite too.
static Value *saturated_term(const Site *site, uint32_t operand, Value *tangent) {
    Builder *b = site->b;
    Value *usual = apply_partial(site, operand, tangent);
    Value *slope = apply_partial(site, operand, constant_float(tangent->type, 1));
    if (!usual || !slope)
        return usual;
    Value *is_finite = build2(b, OP_LT, build1(b, OP_ABS, tangent), constant_float(tangent->type, INFINITY));
    return build3(b, OP_SELECT, is_finite, usual, build2(b, OP_MULZ, slope, tangent));
}

static Value *lanewise_forward(const Forward *f, Builder *b, Value *inst) {
    // A product's slope is one of its factors. Other slopes can be infinite where the value is not.
    Site site = {b, inst, NULL, inst->op != OP_MUL && inst->op != OP_FMA};
    Value *sum = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i], *tangent = tangent_of(f, operand);
        if (!tangent)
            continue;
        bool may_saturate = f->infinities[operand->id].may_be_infinite && absorbs_infinity(inst, i);
        Value *term = may_saturate ? saturated_term(&site, i, tangent) : apply_partial(&site, i, tangent);
        if (term)
            sum = sum ? build2(b, OP_ADD, sum, term) : term;
    }
    return sum;
}

static void lanewise_reverse(Reverse *r, Value *inst, Value *adjoint) {
    Infinities infinities = r->infinities[inst->id];
    Site site = {&r->b, inst, saved, r->seed_may_be_zero || (infinities.may_be_infinite && infinities.may_be_absorbed)};
    for (uint32_t i = 0; i < inst->operand_count; i++)
        if (is_active(r, inst->operands[i]))
            add_adjoint(r, inst->operands[i], apply_partial(&site, i, adjoint));
}

const Rule lanewise_rule = {lanewise_forward, lanewise_reverse};

static Value *convert_forward(const Forward *f, Builder *b, Value *inst) {
    return build_convert(b, inst->type, tangent_or_zero(f, b, inst->operands[0]));
}

static void convert_reverse(Reverse *r, Value *inst, Value *adjoint) {
    if (is_active(r, inst->operands[0]))
        add_adjoint(r, inst->operands[0], build_convert(&r->b, inst->operands[0]->type, adjoint));
}

const Rule convert_rule = {convert_forward, convert_reverse};
