// What is known of each op: the columns of ir/ops.def.
#ifndef SD_IR_OPS_H
#define SD_IR_OPS_H

#include "ir/context.h"

typedef enum {
#define OP(id, ...) OP_##id,
#include "ir/ops.def"
    OP_COUNT
} Op;

// The lanewise ops that take floats, and those that take integers or `bool`, with the numbers that they have in Op.
// A `switch` on one of these has no default, so that the build fails when a new op lacks its case.
// clang-format off
#define ON_FLOATS_ANY(member) member
#define ON_FLOATS_NUMBER(member) member
#define ON_FLOATS_FLOAT(member) member
#define ON_FLOATS_INT(member)
#define ON_FLOATS_BITS(member)
#define ON_INTEGERS_ANY(member) member
#define ON_INTEGERS_NUMBER(member) member
#define ON_INTEGERS_FLOAT(member)
#define ON_INTEGERS_INT(member) member
#define ON_INTEGERS_BITS(member) member
#define ENUMERATOR(family, id) family##_##id = OP_##id,
typedef enum {
#define OP(...)
#define LANEWISE(id, name, count, shape, elements, ...) ON_FLOATS_##elements(ENUMERATOR(FLOAT_OP, id))
#include "ir/ops.def"
} FloatOp;
typedef enum {
#define OP(...)
#define LANEWISE(id, name, count, shape, elements, ...) ON_INTEGERS_##elements(ENUMERATOR(INTEGER_OP, id))
#include "ir/ops.def"
} IntegerOp;
// clang-format on

typedef enum {
    SHAPE_LEAF,     // not an instruction
    SHAPE_SAME,     // operands and result share a scalar or vector type
    SHAPE_COMPARE,  // operands share a type; the result has a bool for each lane
    SHAPE_CAST,     // the result has the operand's lane count
    SHAPE_IDENTITY, // the result has the operand's type, whatever that is
    SHAPE_ATOMIC,   // a pointer to a scalar, then scalars
    SHAPE_ID,       // gives u32x3
    SHAPE_LANE,     // gives u32
    SHAPE_TEXT,     // has Value.text
    SHAPE_CONTROL,  // has Value.control
    SHAPE_TERMINATOR,
    SHAPE_WIDE, // makes or takes wide vectors; see ir/wide.h
    SHAPE_OWN,  // has its own rule in the verifier
} Shape;

typedef enum { ELEMENTS_ANY, ELEMENTS_NUMBER, ELEMENTS_FLOAT, ELEMENTS_INT, ELEMENTS_BITS } Elements;

typedef enum {
    EFFECT_READS_CONSTANT = 1 << 0, // memory that never changes: as good as pure, but not to be speculated
    EFFECT_READS_LOCAL = 1 << 1,
    EFFECT_WRITES_LOCAL = 1 << 2,
    EFFECT_READS_OUTSIDE = 1 << 3, // mutable memory that outlives the function
    EFFECT_WRITES_OUTSIDE = 1 << 4,
    EFFECT_CONVERGENT = 1 << 5,  // depends on which threads run it together
    EFFECT_CUSTOM_RULE = 1 << 6, // a call that autodiff must still see: do not remove, merge or move it
    EFFECT_EXITS = 1 << 7,       // high IR: may leave by `break` or an early `return`
} Effect;
typedef uint32_t Effects;

typedef enum {
    TRAIT_ROUNDS = 1 << 0,         // on floats its result is inexact, so a target may fuse or approximate it
    TRAIT_TRANSCENDENTAL = 1 << 1, // a function of the target's library
    TRAIT_JUMPS = 1 << 2,          // the least change in a float operand can change its result by a step
    TRAIT_FLAT = 1 << 3,           // its derivative is zero wherever it has one
    TRAIT_COMMUTES = 1 << 4,
    TRAIT_CHOOSES = 1 << 5,   // its result is one of its operands, or a part of one
    TRAIT_ADDRESSES = 1 << 6, // it gives a pointer into what its first operand refers to
    TRAIT_ACCESSES = 1 << 7,  // it reads or writes what its first operand refers to
    TRAIT_COMBINES = 1 << 8,  // an atomic that does arithmetic, so it must know the type of the bits
    TRAIT_TEXTURE = 1 << 9,   // its first operand is a texture
} Trait;

enum { ANY_OPERAND_COUNT = -1 };
typedef struct {
    const char *name;
    int operand_count;
    Shape shape;
    Elements elements;
    Effects effects; // what holds whatever the operands are; see effects_of()
    uint32_t cost;   // in additions on a GPU
    uint32_t traits;
    const char *description;
} OpInfo;
extern const OpInfo op_info[OP_COUNT];
Op op_named(const char *name); // OP_COUNT if there is none
static inline bool op_has(Op op, Trait trait) { return op_info[op].traits & trait; }

#endif
