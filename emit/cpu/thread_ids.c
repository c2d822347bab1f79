// A thread's position, worked out from the parameters of a flat kernel.
#include "emit/cpu/cpu.h"

static Value *flat_param(const GroupCode *code, uint32_t index) { return function_params(code->function)[index]; }

static Value *build_by_constant(Builder *b, Op op, Value *x, uint32_t number) {
    if (number == 1 && (op == OP_DIV || op == OP_REM))
        return op == OP_DIV ? x : constant_zero(T_U32);
    return build2(b, op, x, constant_int(T_U32, number));
}

static Value *thread_in_group(const GroupCode *code, Builder *b) {
    Value *thread = flat_param(code, FLAT_THREAD);
    return code->spans_groups ? build_by_constant(b, OP_REM, thread, code->threads) : thread;
}

Value *build_lane_index(const GroupCode *code, Builder *b) {
    return build_by_constant(b, OP_REM, thread_in_group(code, b), WAVE_SIZE);
}

Value *build_id_along(const GroupCode *code, Builder *b, Op op, uint32_t axis) {
    const uint32_t *size = code->size;
    if (op == OP_GROUP_SIZE)
        return constant_int(T_U32, size[axis]);
    if (op == OP_GROUP_COUNT)
        return flat_param(code, FLAT_GROUP_COUNT + axis);
    if (op == OP_GROUP_ID) {
        Value *first = flat_param(code, FLAT_GROUP_ID + axis);
        if (axis > 0 || !code->spans_groups)
            return first;
        return build2(b, OP_ADD, first, build_by_constant(b, OP_DIV, flat_param(code, FLAT_THREAD), code->threads));
    }
    // The outermost axis needs no remainder, which would hide that its lanes are neighbours.
    uint32_t below = (axis > 0 ? size[0] : 1) * (axis > 1 ? size[1] : 1);
    Value *row = build_by_constant(b, OP_DIV, thread_in_group(code, b), below);
    return size[axis] > 1 && below * size[axis] == code->threads ? row : build_by_constant(b, OP_REM, row, size[axis]);
}
