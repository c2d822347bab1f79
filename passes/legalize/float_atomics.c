// Atomic arithmetic on floats as a loop round `atomic_compare_exchange`, where the target has no instruction.
#include "passes/legalize/steps.h"

static bool is_native(const Legalizer *l, const Value *atomic) {
    switch (l->target) {
    case TARGET_SPIRV: return !l->options.portable_atomics || atomic->type->kind == TYPE_F16;
    case TARGET_HLSL:
    case TARGET_WGSL: return false;
    case TARGET_C: return true;
    default: return atomic->op == OP_ATOMIC_ADD;
    }
}

Value *build_exchange_loop(Builder *b, Value *atomic, Value *pointer) {
    Type *stored = pointer->type->element, *bits = unsigned_like(stored);
    Value *first_guess = build1(b, OP_ATOMIC_LOAD, pointer);
    Value *loop = build_control(b, OP_LOOP, 0, NULL);
    Value *expected = loop_add_carried(loop, first_guess);
    Builder body = builder_in(b, loop, 0);
    Op op = atomic->op == OP_ATOMIC_ADD ? OP_ADD : atomic->op == OP_ATOMIC_MIN ? OP_MIN : OP_MAX;
    Value *wanted = build2(&body, op, build_bitcast(&body, atomic->type, expected), atomic->operands[1]);
    Value *found = build3(&body, OP_ATOMIC_COMPARE_EXCHANGE, pointer, expected, build_bitcast(&body, stored, wanted));
    // By bits, so that the loop ends on a NaN too.
    Value *found_bits = build_bitcast(&body, bits, found);
    build_next(&body, build2(&body, OP_NE, found_bits, build_bitcast(&body, bits, expected)), 1, &found);
    return build_bitcast(b, atomic->type, loop->control->results[0]);
}

static Value *expand(void *data, Builder *b, Value *inst) {
    bool computes = inst->op == OP_ATOMIC_ADD || inst->op == OP_ATOMIC_MIN || inst->op == OP_ATOMIC_MAX;
    if (!computes || !type_is_float(inst->type) || is_native(data, inst))
        return NULL;
    return build_exchange_loop(b, inst, inst->operands[0]);
}

void expand_float_atomics(Legalizer *l) { rewrite_module(l->module, expand, l); }
