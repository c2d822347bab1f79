// The rules and the declarations that several dialects have in common.
#include "emit/source/source.h"
#include "ir/eval/eval.h"

#include <stdlib.h>

// clang-format off
#define OPERATORS(numbers, lanes)                       \
    {OP_ADD,   (numbers) | (lanes),         "$0 + $1"}, \
    {OP_SUB,   (numbers) | (lanes),         "$0 - $1"}, \
    {OP_MUL,   (numbers) | (lanes),         "$0 * $1"}, \
    {OP_DIV,   ((numbers) & FLOATS) | (lanes), "$0 / $1"}, \
    {OP_NEG,   (numbers) | (lanes),         "-$0"},     \
    {OP_AND,   BOOLS,                       "$0 && $1"}, \
    {OP_OR,    BOOLS,                       "$0 || $1"}, \
    {OP_XOR,   BOOLS | (lanes),             "$0 != $1"}, \
    {OP_NOT,   BOOLS | (lanes),             "!$0"},     \
    {OP_AND,   INTS | (lanes),              "$0 & $1"}, \
    {OP_OR,    INTS | (lanes),              "$0 | $1"}, \
    {OP_XOR,   INTS | (lanes),              "$0 ^ $1"}, \
    {OP_NOT,   INTS | (lanes),              "~$0"},     \
    {OP_SHL,   INTS | (lanes),              "$0 << $1"}, \
    {OP_SHR,   INTS | (lanes),              "$0 >> $1"}, \
    {OP_EQ,    (numbers) | BOOLS | POINTERS | (lanes), "$0 == $1"}, \
    {OP_NE,    (numbers) | BOOLS | POINTERS | (lanes), "$0 != $1"}, \
    {OP_LT,    (numbers) | (lanes),         "$0 < $1"}, \
    {OP_LE,    (numbers) | (lanes),         "$0 <= $1"}, \
    {OP_GT,    (numbers) | (lanes),         "$0 > $1"}, \
    {OP_GE,    (numbers) | (lanes),         "$0 >= $1"}, \
    {OP_ABS,   UNSIGNED | VECTORS,          "$0"},      \
    {OP_DIV,   UNSIGNED,                    "$1 == 0 ? 0 : $0 / $1"}, \
    {OP_REM,   UNSIGNED,                    "$1 == 0 ? 0 : $0 % $1"}, \
    {OP_DIV,   SIGNED,                      "$1 == 0 ? 0 : $1 == -1 ? ($T)(0 - ($W)$0) : $0 / $1"}, \
    {OP_REM,   SIGNED,                      "$1 == 0 || $1 == -1 ? 0 : $0 - $0 / $1 * $1"}, \
    {OP_SELECT, ALL,                        "$0 ? $1 : $2"}, \
    {OP_OFFSET, POINTERS,                   "$0 + $1"}, \
    {OP_LOAD,  ALL,                         "$*0"},     \
    {OP_STORE, ALL,                         "$*0 = $1"}

const Rule scalar_operators[] = {OPERATORS(INTS | REALS, 0), {0}};
const Rule vector_operators[] = {OPERATORS(NUMBERS, VECTORS), {0}};

// Signed overflow is undefined, and small integers grow to `int`: both work in an unsigned type instead.
const Rule c_family_rules[] = {
    {OP_ADD, SIGNED | SMALL_INTS | BODY, "return ($T)(($W)$0 + ($W)$1);"},
    {OP_SUB, SIGNED | SMALL_INTS | BODY, "return ($T)(($W)$0 - ($W)$1);"},
    {OP_MUL, SIGNED | SMALL_INTS | BODY, "return ($T)(($W)$0 * ($W)$1);"},
    {OP_NEG, SIGNED | SMALL_INTS | BODY, "return ($T)(0 - ($W)$0);"},
    {OP_ABS, SIGNED,                     "$0 < 0 ? ($T)(0 - ($W)$0) : $0"},
    {OP_SHL, SIGNED | SMALL_INTS,        "($T)(($W)$0 << $1)"},
    {OP_SHR, SMALL_INTS,                 "($T)($0 >> $1)"},
    {OP_AND, SMALL_INTS,                 "($T)($0 & $1)"},
    {OP_OR,  SMALL_INTS,                 "($T)($0 | $1)"},
    {OP_XOR, SMALL_INTS,                 "($T)($0 ^ $1)"},
    {OP_NOT, SMALL_INTS,                 "($T)~$0"},
    {OP_MIN, INTS,                       "$0 < $1 ? $0 : $1"},
    {OP_MAX, INTS,                       "$0 > $1 ? $0 : $1"},
    {OP_CONVERT, INTS | REALS | TO(BOOLS), "$0 != 0"},
    {OP_CONVERT, REALS | TO(SIGNED) | BODY,
     "const $T most = ($T)(~(uint64_t)0 >> (65 - 8 * sizeof($T))), least = -most - 1;\n"
     "return $0 != $0 ? 0 : $0 >= ($T0)most ? most : $0 <= ($T0)least ? least : ($T)$0;"},
    {OP_CONVERT, REALS | TO(UNSIGNED), "$0 >= ($T0)($T)-1 ? ($T)-1 : $0 > 0 ? ($T)$0 : 0"},
    {OP_CONVERT, BOOLS | INTS | REALS | TO(INTS | REALS), "($T)$0"},
    {OP_BITCAST, INTS | POINTERS | TO(INTS | POINTERS), "($T)$0"},
    {0},
};

const Rule libm_rules[] = {
    {OP_REM,   REALS, "fmod$F($0, $1)"},  {OP_ABS,   REALS, "fabs$F($0)"},   {OP_FMA,   REALS, "fma$F($0, $1, $2)"},
    {OP_FLOOR, REALS, "floor$F($0)"},     {OP_CEIL,  REALS, "ceil$F($0)"},   {OP_TRUNC, REALS, "trunc$F($0)"},
    {OP_ROUND, REALS, "rint$F($0)"},      {OP_SQRT,  REALS, "sqrt$F($0)"},   {OP_POW,   REALS, "pow$F($0, $1)"},
    {OP_EXP,   REALS, "exp$F($0)"},       {OP_EXP2,  REALS, "exp2$F($0)"},   {OP_LOG,   REALS, "log$F($0)"},
    {OP_LOG2,  REALS, "log2$F($0)"},      {OP_SIN,   REALS, "sin$F($0)"},    {OP_COS,   REALS, "cos$F($0)"},
    {OP_TAN,   REALS, "tan$F($0)"},       {OP_ASIN,  REALS, "asin$F($0)"},   {OP_ACOS,  REALS, "acos$F($0)"},
    {OP_ATAN,  REALS, "atan$F($0)"},      {OP_SINH,  REALS, "sinh$F($0)"},   {OP_COSH,  REALS, "cosh$F($0)"},
    {OP_TANH,  REALS, "tanh$F($0)"},      {OP_ASINH, REALS, "asinh$F($0)"},  {OP_ACOSH, REALS, "acosh$F($0)"},
    {OP_ATANH, REALS, "atanh$F($0)"},     {OP_ATAN2, REALS, "atan2$F($0, $1)"},
    {OP_COPYSIGN, REALS, "copysign$F($0, $1)"},
    {OP_IS_NAN,   REALS, "$0 != $0"},
    {OP_BITCAST,  SCALARS | BODY, "$T result;\nmemcpy(&result, &$0, sizeof result);\nreturn result;"},
    {OP_BYTE_ELEMENT, ALL, "($T)($0.data + $1)"},
    {OP_LENGTH,   ALL,   "($T)$0.count"},
    {0},
};

#define MATH(op, name) {op, FLOATS | VECTORS, name "($0)"}
const Rule shader_math_rules[] = {
    MATH(OP_FLOOR, "floor"), MATH(OP_CEIL, "ceil"),   MATH(OP_TRUNC, "trunc"), MATH(OP_ROUND, "round"),
    MATH(OP_SQRT, "sqrt"),   MATH(OP_RSQRT, "rsqrt"), MATH(OP_EXP, "exp"),     MATH(OP_EXP2, "exp2"),
    MATH(OP_LOG, "log"),     MATH(OP_LOG2, "log2"),   MATH(OP_SIN, "sin"),     MATH(OP_COS, "cos"),
    MATH(OP_TAN, "tan"),     MATH(OP_ASIN, "asin"),   MATH(OP_ACOS, "acos"),   MATH(OP_ATAN, "atan"),
    MATH(OP_SINH, "sinh"),   MATH(OP_COSH, "cosh"),   MATH(OP_TANH, "tanh"),   MATH(OP_ASINH, "asinh"),
    MATH(OP_ACOSH, "acosh"), MATH(OP_ATANH, "atanh"), MATH(OP_IS_NAN, "isnan"),
    {OP_ABS,   FLOATS | SIGNED | VECTORS, "abs($0)"},
    {OP_MIN,   NUMBERS | VECTORS, "min($0, $1)"},
    {OP_MAX,   NUMBERS | VECTORS, "max($0, $1)"},
    {OP_POW,   FLOATS | VECTORS,  "pow($0, $1)"},
    {OP_ATAN2, FLOATS | VECTORS,  "atan2($0, $1)"},
    {OP_FMA,   FLOATS | VECTORS,  "fma($0, $1, $2)"},
    {0},
};
// clang-format on

const char *c_reference_type(Emitter *e, Type *type) {
    bool is_constant = type->space == SPACE_UNIFORM || type->space == SPACE_READONLY;
    Type *element = type->kind == TYPE_BUFFER && type->element == T_VOID ? type_scalar(TYPE_U8) : type->element;
    const char *pointer = JOIN(type_text(e, element), is_constant ? " const*" : "*");
    if (type->kind == TYPE_POINTER || type->space == SPACE_UNIFORM)
        return pointer;
    const char *name = JOIN("sd_", type_word(e, type));
    const char *fields = JOIN("    ", pointer, type->kind == TYPE_ARRAY ? " at;\n" : " data;\n", "    size_t count;\n");
    if (type->kind == TYPE_ARRAY && e->target == TARGET_CUDA)
        fields =
            JOIN(fields, "    __device__ ", type_text(e, element), " operator[](size_t i) const { return at[i]; }\n");
    text_append(&e->types, FILL(e, e->dialect->structure, name, fields));
    return name;
}

const char *lane_fields(Emitter *e, Type *vector) {
    return JOIN(type_text(e, vector->element), " ", comma_list(lane_names, vector->count));
}

const char *aligned_vector_type(Emitter *e, Type *vector) {
    const char *name = JOIN("sd_", type_word(e, vector));
    const char *alignment = decimal(layout_extent((Layout){LAYOUT_CUDA, false}, vector).alignment);
    text_append(&e->types, JOIN("\nstruct alignas(", alignment, ") ", name, " { ", lane_fields(e, vector), "; };\n"));
    return name;
}

const char *group_size_list(Function *entry) {
    uint32_t size[3];
    entry_group_size(entry, size);
    return JOIN(decimal(size[0]), ", ", decimal(size[1]), ", ", decimal(size[2]));
}

const char *binding_text(Global *global, AttributeKey attribute) {
    const char *value = attribute_text(global->attributes, attribute);
    return decimal(value ? strtoull(value + strspn(value, "btus"), NULL, 10) : 0);
}

const char *default_value_text(Emitter *e, Global *specialization_constant) {
    Type *type = specialization_constant->address->type->element;
    uint64_t bits = strtoull(binding_text(specialization_constant, ATTR_DEFAULT), NULL, 10);
    return constant_text(e, constant_bits(type, scalar_normalise(type->kind, bits)));
}

const char **builtin_parameters(Emitter *e, Function *entry, const char *const patterns[BUILTIN_COUNT]) {
    const char **parameters = NULL;
    for (uint32_t i = 0; i < BUILTIN_COUNT; i++) {
        const char *name = op_info[builtin_ops[i]].name;
        if (!(e->needs[entry->id] >> i & 1))
            continue;
        if (!patterns[i])
            unsupported(e, entry->loc, JOIN("'", name, "'"));
        arrput(parameters, FILL(e, patterns[i], name));
    }
    return parameters;
}
