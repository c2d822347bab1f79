// The copies of values as scalars and as wide vectors, and arithmetic on those.
#include "passes/simt/vectorize/vectorizer.h"

Value *build_steps(Builder *b, Value *first, int32_t stride) {
    return build2(b, OP_STEPS, first, constant_int(first->type, stride));
}

Value *wide_copy_of(Vectorizer *v, Value *value) {
    Variation variation = variation_of(&v->uniformity, value);
    Value *copy = copy_of(v, value);
    if (variation.spread == VARIES)
        return copy;
    return variation.stride ? build_steps(&v->b, copy, variation.stride) : build1(&v->b, OP_SPLAT, copy);
}

Value *copy_for(Vectorizer *v, const Value *holder, Value *value) {
    return varies(v, holder) ? wide_copy_of(v, value) : copy_of(v, value);
}

Type *type_of_copy(const Vectorizer *v, const Value *value) {
    return varies(v, value) ? type_wide(value->type) : value->type;
}

void set_copy(Vectorizer *v, Value *value, Value *copy) {
    if (is_local_value(copy) && !copy->name)
        copy->name = value->name;
    cloner_map(&v->copies, value, copy);
}

Value *build_blend(Builder *b, Value *mask, Value *inside, Value *outside) {
    bool is_zero_outside = inside->op == OP_GATHER && inside->operands[ACCESS_MASK] == mask;
    return is_zero_outside && is_zero(outside) ? inside : build3(b, OP_SELECT, mask, inside, outside);
}

void vectorize_lanewise(Vectorizer *v, Value *inst) {
    Value *operands[3];
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        operands[i] = wide_copy_of(v, inst->operands[i]);
        // What an inactive lane holds could send the library down its slow path.
        if (op_has(inst->op, TRAIT_TRANSCENDENTAL))
            operands[i] = build_blend(&v->b, v->mask, operands[i], constant_int(operands[i]->type, 1));
    }
    Builder b = v->b;
    b.flags = inst->flags & VALUE_PRECISE;
    set_copy(v, inst, build(&b, inst->op, type_wide(inst->type), inst->operand_count, operands));
}
