// What has no vector form. Such a kernel runs as scalar code.
#include "emit/cpu/simd/simd.h"

enum { MAX_VECTOR_STACK_BYTES = 1 << 22 }; // half of a usual stack

static bool fits_lanes(const Variations *variations, Value *value) {
    Type *type = value->op == OP_VAR || is_pointer_step(value) ? NULL : value->type;
    return !type || type == T_VOID || is_uniform(variations, value) || (type_is_scalar(type) && type->kind != TYPE_F16);
}

static bool can_write(const Variations *variations, Value *inst) {
    // Output would come in another order; and what the user's own code does is anyone's guess.
    if (inst->op == OP_PRINT || inst->op == OP_TARGET_CODE || inst->op == OP_CONSTRUCT || !fits_lanes(variations, inst))
        return false;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        if (operand->type->kind == TYPE_POINTER && !is_uniform(variations, operand) &&
            (i > 0 || !(accesses_memory(inst) || is_pointer_step(inst))))
            return false;
    }
    if (inst->op == OP_STORE && !is_uniform(variations, inst)) {
        Type *type = inst->operands[1]->type;
        return type_is_scalar(type) && type->kind != TYPE_F16;
    }
    if (is_pointer_step(inst) && !is_uniform(variations, inst->operands[1])) // offsets count leaves in 32 bits
        return takes_a_word(inst->operands[1]->type) &&
               (inst->op != OP_BYTE_ELEMENT || kind_bits(inst->type->element->kind) <= 32);
    if (is_control(inst))
        FOR_EACH (result, inst->control->results)
            if (!fits_lanes(variations, result))
                return false;
    return true;
}

bool can_vectorize(const GroupCode *code, const Variations *variations) {
    uint64_t stack_bytes = 0;
    FOR_INSTS_DEEP (inst, code->function->body) {
        if (inst->op == OP_VAR && lane_variation(variations, inst).varying)
            stack_bytes += MAX_LANES * layout_extent((Layout){LAYOUT_NATURAL, false}, inst->type->element).size;
        if (!can_write(variations, inst) || stack_bytes > MAX_VECTOR_STACK_BYTES)
            return false;
    }
    return true;
}
