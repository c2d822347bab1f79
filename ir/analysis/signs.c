#include "ir/analysis/signs.h"

#include "ir/eval/eval.h"

static Sign search(const Value *value, int *steps_left);

static Sign sign_of_operand(const Value *inst, uint32_t operand, int *steps_left) {
    return search(inst->operands[operand], steps_left);
}

static Sign sign_of_sum(Sign a, Sign b) { return a == b ? a : SIGN_UNKNOWN; }

static Sign sign_of_binary(const Value *inst, int *steps_left) {
    Sign first = sign_of_operand(inst, 0, steps_left), second = sign_of_operand(inst, 1, steps_left);
    switch (inst->op) {
    case OP_ADD: return sign_of_sum(first, second);
    case OP_SUB: return sign_of_sum(first, -second);
    case OP_MAX: return first == SIGN_POSITIVE || second == SIGN_POSITIVE ? SIGN_POSITIVE : SIGN_UNKNOWN;
    case OP_MIN: return first == SIGN_NEGATIVE || second == SIGN_NEGATIVE ? SIGN_NEGATIVE : SIGN_UNKNOWN;
    default: return first * second;
    }
}

static Sign search(const Value *value, int *steps_left) {
    if (--*steps_left < 0 || !type_is_scalar(value->type) || !type_is_float(value->type))
        return SIGN_UNKNOWN;
    switch (value->op) {
    case OP_CONSTANT: return scalar_to_double(value->type->kind, value->bits) < 0 ? SIGN_NEGATIVE : SIGN_POSITIVE;
    case OP_ABS:
    case OP_SQRT:
    case OP_RSQRT:
    case OP_EXP:
    case OP_EXP2: return SIGN_POSITIVE;
    case OP_NEG: return -sign_of_operand(value, 0, steps_left);
    case OP_MUL: return value->operands[0] == value->operands[1] ? SIGN_POSITIVE : sign_of_binary(value, steps_left);
    case OP_DIV:
    case OP_ADD:
    case OP_SUB:
    case OP_MAX:
    case OP_MIN: return sign_of_binary(value, steps_left);
    default: return SIGN_UNKNOWN;
    }
}

Sign known_sign(const Value *value) {
    enum { MAX_STEPS = 48 };
    int steps_left = MAX_STEPS;
    return search(value, &steps_left);
}
