#include "ir/ops.h"

// The words of the table's columns.
enum {
    MANY = ANY_OPERAND_COUNT,

    PURE = 0,
    MEMORY = 0, // decided by the pointer
    NESTED = 0, // decided by the regions or the callee
    READS = EFFECT_READS_OUTSIDE,
    WRITES = EFFECT_WRITES_OUTSIDE,
    UPDATES = READS | WRITES,
    CONVERGENT = EFFECT_CONVERGENT,
    SYNCHRONISES = UPDATES | CONVERGENT,

    ROUNDS = TRAIT_ROUNDS,
    TRANSCENDENTAL = TRAIT_TRANSCENDENTAL,
    JUMPS = TRAIT_JUMPS,
    FLAT = TRAIT_FLAT,
    COMMUTES = TRAIT_COMMUTES,
    CHOOSES = TRAIT_CHOOSES,
    ADDRESSES = TRAIT_ADDRESSES,
    ACCESSES = TRAIT_ACCESSES,
    COMBINES = TRAIT_COMBINES,
    TEXTURE = TRAIT_TEXTURE,
};

const OpInfo op_info[OP_COUNT] = {
#define OP(id, name, count, shape, elements, effects, cost, traits, description) \
    {name, count, SHAPE_##shape, ELEMENTS_##elements, effects, cost, traits, description},
#include "ir/ops.def"
};

Op op_named(const char *name) {
    Op op = 0;
    while (op < OP_COUNT && (op_info[op].name[0] != name[0] || !equal(op_info[op].name, name)))
        op++;
    return op;
}
