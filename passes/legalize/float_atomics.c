// Atomic arithmetic on floats as a loop round `atomic_compare_exchange`, where the target has no instruction.
#include "passes/legalize/steps.h"

static bool is_native(const Legalizer *l, const Value *atomic) {
    switch (l->target) {
    case TARGET_SPIRV:
        return !l->options.portable_atomics ||
               (atomic->type->kind == TYPE_F16 && atomic->operands[0]->op != OP_BYTE_ELEMENT);
    case TARGET_HLSL:
    case TARGET_WGSL: return false;
    case TARGET_C: return true;
    case TARGET_METAL: return atomic->op == OP_ATOMIC_ADD && atomic->operands[0]->type->space != SPACE_SHARED;
    default: return atomic->op == OP_ATOMIC_ADD;
    }
}

// The operand of an atomic in what memory holds: all of it, or the bits from `shift` up.
static Value *unpack(Builder *b, Type *type, Value *held, Value *shift) {
    if (shift)
        held = build_convert(b, unsigned_like(type), build2(b, OP_SHR, held, shift));
    return build_bitcast(b, type, held);
}

static Value *repack(Builder *b, Value *held, Value *value, Value *shift) {
    if (!shift)
        return build_bitcast(b, held->type, value);
    Value *others = build2(b, OP_AND, held, build1(b, OP_NOT, build2(b, OP_SHL, constant_int(T_U32, 0xffff), shift)));
    Value *bits = build_convert(b, T_U32, build_bitcast(b, unsigned_like(value->type), value));
    return build2(b, OP_OR, others, build2(b, OP_SHL, bits, shift));
}

static Value *exchange_loop(Builder *b, Value *atomic, Value *pointer, Value *shift) {
    Value *first_guess = build1(b, OP_ATOMIC_LOAD, pointer);
    // The loop carries and compares bits: so it ends on a NaN too, and DXC accepts it in groupshared memory.
    Type *held = first_guess->type, *bits = unsigned_like(held);
    Value *first_bits = build_bitcast(b, bits, first_guess);
    Value *loop = build_control(b, OP_LOOP, 0, NULL);
    Value *expected_bits = loop_add_carried(loop, first_bits);
    Builder body = builder_in(b, loop, 0);
    Value *expected = build_bitcast(&body, held, expected_bits);
    Op op = atomic->op == OP_ATOMIC_ADD ? OP_ADD : atomic->op == OP_ATOMIC_MIN ? OP_MIN : OP_MAX;
    Value *wanted = build2(&body, op, unpack(&body, atomic->type, expected, shift), atomic->operands[1]);
    Value *found = build3(&body, OP_ATOMIC_COMPARE_EXCHANGE, pointer, expected, repack(&body, expected, wanted, shift));
    Value *found_bits = build_bitcast(&body, bits, found);
    build_next(&body, build2(&body, OP_NE, found_bits, expected_bits), 1, &found_bits);
    return unpack(b, atomic->type, build_bitcast(b, held, loop->control->results[0]), shift);
}

Value *build_exchange_loop(Builder *b, Value *atomic, Value *pointer) {
    return exchange_loop(b, atomic, pointer, NULL);
}

static Value *expand(void *data, Builder *b, Value *inst) {
    bool computes = inst->op == OP_ATOMIC_ADD || inst->op == OP_ATOMIC_MIN || inst->op == OP_ATOMIC_MAX;
    if (!computes || !type_is_float(inst->type) || is_native(data, inst))
        return NULL;
    Value *pointer = inst->operands[0];
    if (inst->type->kind != TYPE_F16 || pointer->op != OP_BYTE_ELEMENT)
        return exchange_loop(b, inst, pointer, NULL);
    // A half in a byte buffer is exchanged with the other half of its word.
    Value *offset = build_convert(b, T_U32, pointer->operands[1]);
    Value *operands[] = {pointer->operands[0], build2(b, OP_AND, offset, constant_int(T_U32, ~3))};
    Value *word = build(b, OP_BYTE_ELEMENT, type_pointer(SPACE_STORAGE, T_U32), 2, operands);
    Value *shift = build2(b, OP_SHL, build2(b, OP_AND, offset, constant_int(T_U32, 2)), constant_int(T_U32, 3));
    return exchange_loop(b, inst, word, shift);
}

void expand_float_atomics(Legalizer *l) { rewrite_module(l->module, expand, l); }
