// Interned constants. An aggregate of zeros has no members, so each constant has one spelling.
#include "ir/eval/eval.h"
#include "ir/support/intern_set.h"

#include <math.h>

static bool same_constant(const void *object, const void *key) {
    const Value *a = object, *b = key;
    return a->type == b->type && a->bits == b->bits && a->operand_count == b->operand_count &&
           (!a->operand_count || memcmp(a->operands, b->operands, a->operand_count * sizeof(Value *)) == 0);
}

typedef struct {
    InternSet set;
    Value *spare;
    uint32_t spare_count, count;
} Constants;

// Scalars lie together, since every walk of a function reads those that it uses.
static Value *new_scalar(Constants *all, Type *type) {
    if (!all->spare_count) {
        all->spare_count = MAX(all->count / 4, 8);
        all->spare = NEW_ARRAY(Value, all->spare_count);
    }
    all->spare_count--;
    all->count++;
    *all->spare = (Value){.op = OP_CONSTANT, .type = type};
    return all->spare++;
}

static Value *intern_constant(Type *type, uint64_t bits, uint32_t count, Value *const *members) {
    Constants **all = (Constants **)context_slot(SLOT_CONSTANTS);
    if (!*all)
        *all = NEW(Constants);
    Value key;
    key.type = type;
    key.bits = bits;
    key.operand_count = count;
    key.operands = (Value **)members;
    uint64_t hash = hash_mix(hash_mix(0, type->id), bits);
    for (uint32_t i = 0; i < count; i++)
        hash = hash_mix(hash, (uintptr_t)members[i]);
    void **slot = intern_set_slot(&(*all)->set, hash, &key, same_constant);
    if (!*slot) {
        Value *constant = count ? value_new(OP_CONSTANT, type, count, members) : new_scalar(*all, type);
        constant->bits = bits;
        *slot = constant;
    }
    return *slot;
}

Value *constant_bits(Type *scalar, uint64_t bits) {
    return intern_constant(scalar, scalar_normalise(scalar->kind, bits), 0, NULL);
}

Value *constant_zero(Type *type) { return intern_constant(type, 0, 0, NULL); }
Value *constant_bool(bool truth) { return intern_constant(T_BOOL, truth, 0, NULL); }
Value *constant_index(uint32_t index) { return constant_bits(T_I32, index); }

Value *constant_aggregate(Type *type, Value *const *members) {
    uint32_t count = type_member_count(type);
    for (uint32_t i = 0; i < count; i++)
        if (!is_zero(members[i]))
            return intern_constant(type, 0, count, members);
    return constant_zero(type);
}

Value *constant_member(Value *aggregate, uint32_t index) {
    return aggregate->operand_count ? aggregate->operands[index] : constant_zero(type_member(aggregate->type, index));
}

Value *constant_splat(Type *type, Value *scalar) {
    Type *lane = type_lane(type);
    if (scalar->type != lane)
        scalar = constant_bits(lane, eval_convert(lane->kind, scalar->type->kind, scalar->bits));
    if (type->kind == TYPE_WIDE) // has the bits of its lanes, which are all the same
        return intern_constant(type, scalar->bits, 0, NULL);
    return type == lane ? scalar : constant_aggregate(type, (Value *[]){scalar, scalar, scalar, scalar});
}

Value *constant_int(Type *type, int64_t number) {
    Type *lane = type_lane(type);
    return constant_splat(type, constant_bits(lane, eval_convert(lane->kind, TYPE_I64, (uint64_t)number)));
}

Value *constant_float(Type *type, double number) {
    Type *lane = type_lane(type);
    return constant_splat(type, constant_bits(lane, scalar_from_double(lane->kind, number)));
}

bool constant_equals(Value *value, double number) {
    if (!is_constant(value))
        return false;
    if (type_is_scalar(value->type) || value->type->kind == TYPE_WIDE)
        return scalar_to_double(type_lane(value->type)->kind, value->bits) == number;
    for (uint32_t i = 0; i < value->operand_count; i++)
        if (!constant_equals(value->operands[i], number))
            return false;
    return value->operand_count || number == 0;
}

Value *wave_identity(Op op, Type *scalar) {
    if (op == OP_WAVE_AND)
        return constant_int(scalar, -1);
    if (op != OP_WAVE_MIN && op != OP_WAVE_MAX)
        return constant_int(scalar, op == OP_WAVE_PRODUCT);
    double farthest = op == OP_WAVE_MIN ? INFINITY : -INFINITY;
    return constant_bits(scalar, eval_convert(scalar->kind, TYPE_F64, scalar_from_double(TYPE_F64, farthest)));
}
