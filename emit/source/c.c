// C that is also valid C++.
#include "emit/source/source.h"
#include "ir/wide.h"

// clang-format off
static const Snippet snippets[] = {
    {"<stdio.h>", "#include <stdio.h>\n"},
    {"<stdlib.h>", "#include <stdlib.h>\n"},
    {"SD_MAKE", "#ifdef __cplusplus\n#define SD_MAKE(type) type\n#else\n#define SD_MAKE(type) (type)\n#endif\n"},
    {"SD_ZERO", "#ifdef __cplusplus\n#define SD_ZERO(type) type()\n#else\n#define SD_ZERO(type) (type){0}\n#endif\n"},
    {"SD_EXTERN_C", "#ifdef __cplusplus\n#define SD_EXTERN_C extern \"C\"\n#else\n#define SD_EXTERN_C\n#endif\n"},
    {"SD_PRINT", "${<stdio.h>}#ifndef SD_PRINT\n#define SD_PRINT printf\n#endif\n"},
    {"SD_TRAP", "${<stdio.h>}${<stdlib.h>}#ifndef SD_TRAP\n"
                "#define SD_TRAP(message) (fprintf(stderr, \"%s\\n\", message), abort())\n#endif\n"},
    {"sd_check_size",
     "// Lanes index with signed 32 bits, which would wrap in a larger buffer.\n"
     "#if SD_LANES > 1\nstatic __attribute__((noinline, noreturn, cold)) void sd_too_large(void) {\n"
     "    ${SD_TRAP}(\"a buffer of 2^31 scalars or more needs -DSD_LANES=1\");\n    __builtin_trap();\n}\n"
     "#define sd_check_size(buffer, scalars) ((buffer).count > INT32_MAX / (scalars) ? sd_too_large() : (void)0)\n#endif\n"},
    {"SD_ALONE",
     "#if !defined(SD_ALONE) && __has_include(<sys/single_threaded.h>)\n#include <sys/single_threaded.h>\n"
     "#define SD_ALONE __libc_single_threaded\n#elif !defined(SD_ALONE)\n#define SD_ALONE 0\n#endif\n"},
    {"sd_add_atomically",
     "static inline void sd_add_atomically(float* total, float term) {\n"
     "    if (${SD_ALONE}) {\n        *total += term;\n        return;\n    }\n"
     "    float old, desired;\n    __atomic_load(total, &old, __ATOMIC_RELAXED);\n    do\n        desired = old + term;\n"
     "    while (!__atomic_compare_exchange(total, &old, &desired, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));\n}\n"},
    {"half", "typedef struct {\n    uint16_t bits;\n} half;\n"},
    {"sd_from_half",
     "static inline float sd_from_half(${half} a) {\n"
     "    int exponent = a.bits >> 10 & 31, fraction = a.bits & 1023;\n"
     "    float size = exponent == 31 ? (fraction ? NAN : INFINITY)\n"
     "                 : exponent     ? ldexpf((float)(1024 + fraction), exponent - 25)\n"
     "                                : ldexpf((float)fraction, -24);\n"
     "    return a.bits >> 15 ? -size : size;\n}\n"},
    {"sd_to_half",
     "static inline ${half} sd_to_half(double a) {\n"
     "    double size = fabs(a);\n"
     "    int bits = size != size ? 0x7e00 : 0x7c00;\n"
     "    if (size < 65520.0) {\n"
     "        int exponent = size < 1.0 / 16384 ? -14 : ilogb(size);\n"
     "        bits = (exponent + 14) * 1024 + (int)rint(ldexp(size, 10 - exponent));\n"
     "    }\n"
     "    half result = {(uint16_t)(signbit(a) ? bits | 0x8000 : bits)};\n"
     "    return result;\n}\n"},
    {0},
};

#define ATOMIC_LOOP(op)                                                                          \
    "$T old, desired;\n__atomic_load($0, &old, __ATOMIC_RELAXED);\ndo\n    desired = $(" op " old b);\n" \
    "while (!__atomic_compare_exchange($0, &old, &desired, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED));\nreturn old;"

static const Rule rules[] = {
    {OP_MIN,   REALS, "$0 < $1 || $1 != $1 ? $0 : $1"}, // fmin() would be a call
    {OP_MAX,   REALS, "$0 > $1 || $1 != $1 ? $0 : $1"},
    {OP_EXP,   F32 | PRECISE, "${sd_precise_exp}($0)"}, // libm and libmvec round differently
    {OP_MULZ,  REALS, "$0 == 0 ? 0 : $0 * $1"},
    {OP_RSQRT, REALS, "1 / sqrt$F($0)"},
    {OP_POPCOUNT, INTS, "($T)__builtin_popcountll(($U)$0)"},
    {OP_CLZ,      INTS, "($T)($0 ? __builtin_clzll(($U)$0) - (64 - $B) : $B)"},
    {OP_BIT_REVERSE, INTS | BODY,
     "$W result = 0;\nfor (int i = 0; i < $B; i++)\n    result = result << 1 | (($W)$0 >> i & 1);\nreturn ($T)result;"},
    {OP_CONVERT, F16 | TO(F32),               "${sd_from_half}($0)"},
    {OP_CONVERT, (SCALARS & ~F16) | TO(F16),  "${sd_to_half}((double)$0)"},

    {OP_ATOMIC_LOAD,     NUMBERS | BODY, "$T old;\n__atomic_load($0, &old, __ATOMIC_SEQ_CST);\nreturn old;"},
    {OP_ATOMIC_EXCHANGE, NUMBERS | BODY, "$T old;\n__atomic_exchange($0, &$1, &old, __ATOMIC_SEQ_CST);\nreturn old;"},
    {OP_ATOMIC_COMPARE_EXCHANGE, NUMBERS | BODY,
     "__atomic_compare_exchange($0, &$1, &$2, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);\nreturn $1;"},
    {OP_ATOMIC_ADD, INTS,           "__atomic_fetch_add($0, $1, __ATOMIC_SEQ_CST)"},
    {OP_ATOMIC_AND, INTS,           "__atomic_fetch_and($0, $1, __ATOMIC_SEQ_CST)"},
    {OP_ATOMIC_OR,  INTS,           "__atomic_fetch_or($0, $1, __ATOMIC_SEQ_CST)"},
    {OP_ATOMIC_XOR, INTS,           "__atomic_fetch_xor($0, $1, __ATOMIC_SEQ_CST)"},
    {OP_ATOMIC_ADD, FLOATS | BODY,  ATOMIC_LOOP("add")},
    {OP_ATOMIC_MIN, NUMBERS | BODY, ATOMIC_LOOP("min")},
    {OP_ATOMIC_MAX, NUMBERS | BODY, ATOMIC_LOOP("max")},
    {OP_FENCE,      ALL,            "__atomic_thread_fence(__ATOMIC_SEQ_CST)"},

    {OP_THREAD_ID,   ALL | CONTEXT, "context->thread_id"},
    {OP_GROUP_ID,    ALL | CONTEXT, "context->group_id"},
    {OP_GROUP_SIZE,  ALL | CONTEXT, "context->group_size"},
    {OP_GROUP_COUNT, ALL | CONTEXT, "context->group_count"},
    {OP_GROUP_SPAN,  ALL | CONTEXT, "context->group_span"},
    {0},
};
// clang-format on

static const char *spell(Emitter *e, Type *type) {
    if (type->kind == TYPE_HANDLE)
        unsupported(e, NO_LOC, type->name);
    if (type_is_run(type))
        return JOIN("sd_run", decimal(type->count));
    if (type->kind == TYPE_WIDE)
        return wide_type_text(type);
    if (!type_is_aggregate(type) || type->count == 0)
        return c_reference_type(e, type);
    bool is_vector = type->kind == TYPE_VECTOR;
    const char *name = JOIN(is_vector ? "" : "sd_", type_word(e, type));
    const char *fields =
        is_vector ? lane_fields(e, type) : JOIN(type_text(e, type->element), " at[", decimal(type->count), "]");
    const char *definition = JOIN("typedef struct { ", fields, "; } ", name, ";\n");
    text_append(&e->types, type_involves_wide(type) ? JOIN("\n#if SD_LANES > 1\n", definition, "#endif\n")
                                                    : JOIN("\n", definition));
    return name;
}

static const char *global_place(Emitter *e, Global *global) {
    bool is_shared = global->address->type->space == SPACE_SHARED;
    return JOIN(is_shared ? "context->shared->" : "context->params->", global_text(e, global));
}

// Bytes and raw addresses may be read as one type after being written as another.
static bool may_be_punned(Value *pointer) {
    return pointer->op == OP_BYTE_ELEMENT ||
           (pointer->type->space == SPACE_DEVICE && type_is_scalar(pointer->type->element));
}

static const char *punned_place(Emitter *e, Value *pointer, const char *text) {
    Type *scalar = pointer->type->element;
    const char *name = JOIN("sd_any_", type_word(e, scalar));
    if (first_definition(e, name))
        text_append(&e->types, JOIN("\ntypedef ", type_text(e, scalar), " __attribute__((may_alias)) ", name, ";\n"));
    return FILL(e, "*($0*)$1", name, text);
}

// Legalisation leaves those that add a float, or a vector of them to floats that lie side by side.
static const char *accumulate_text(Emitter *e, Value *sum, const char *const *operands) {
    Type *types[] = {sum->operands[0]->type, sum->operands[1]->type};
    if (types[0]->element != T_F32)
        unsupported(e, sum->loc, JOIN("'accumulate' on ", type_name(types[0]->element)));
    const char *name = JOIN("sd_accumulate_", type_word(e, types[1]));
    if (first_definition(e, name)) {
        Text body = NULL;
        for (uint32_t i = 0; i < type_lane_count(types[1]); i++) {
            const char *term = types[1] == T_F32 ? "b" : member_text(e, types[1], "b", NULL, i);
            text_append(&body, FILL(e, "if ($0 != 0)\n    ${sd_add_atomically}(a + $1, $0);\n", term, decimal(i)));
        }
        define_helper(e, name, T_VOID, types, COUNT_OF(types), keep_text(body));
    }
    return JOIN(name, "(", comma_list(operands, COUNT_OF(types)), ")");
}

static const char *special(Emitter *e, Value *inst, const char *const *operands) {
    const char *wide = wide_text(e, inst, operands);
    if (wide)
        return wide;
    bool is_punned = (inst->op == OP_LOAD || inst->op == OP_STORE) && may_be_punned(inst->operands[0]) &&
                     inst->operands[0]->type->element->kind != TYPE_F16;
    if (is_punned) {
        const char *place = punned_place(e, inst->operands[0], operands[0]);
        return inst->op == OP_LOAD ? place : JOIN(place, " = ", operands[1]);
    }
    switch (inst->op) {
    case OP_ACCUMULATE: return accumulate_text(e, inst, operands);
    case OP_FENCE:
        return e->has_sum_table ? JOIN("sd_flush_sums(context->sums), ", rule_text(e, inst, operands)) : NULL;
    case OP_PRINT: return JOIN(use_snippet(e, "SD_PRINT"), "(", print_arguments(e, inst, operands), ")");
    case OP_TRAP: return JOIN(use_snippet(e, "SD_TRAP"), "(", string_literal(inst->text), ")");
    default: return NULL;
    }
}

static void write_globals(Emitter *e) {
    const char *params = define_global_struct(e, SPACE_UNIFORM, "GlobalParams");
    const char *shared = define_global_struct(e, SPACE_SHARED, "SdShared");
    const char *fields =
        JOIN("    ", type_text(e, type_vector(T_U32, 3)),
             " thread_id, group_id, group_size, group_count;\n    uint32_t group_span;\n    struct SdSums* sums;\n",
             "    const ", params ? params : "void", "* params;\n", shared ? "    SdShared* shared;\n" : "");
    text_append(&e->types, FILL(e, e->dialect->structure, "SdContext", fields));
}

const char *c_entry_params_struct(Emitter *e, Function *entry) {
    Text fields = NULL;
    FOR_EACH (param, function_params(entry))
        text_append(&fields, FILL(e, e->dialect->field, declaration(e, param->type, JOIN("p", decimal(param->index)))));
    if (!fields)
        return NULL;
    const char *name = JOIN("sd_params_", function_text(e, entry));
    text_append(&e->types, FILL(e, e->dialect->structure, name, keep_text(fields)));
    return name;
}

const Dialect c_dialect = {
    .preamble =
        "#include <math.h>\n#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <string.h>\n",
    .reserved = C_FAMILY_WORDS
    " restrict typeof abort fprintf memcpy ldexp ldexpf ilogb signbit ComputeVaryingInput ComputeThreadVaryingInput",
    .scalars = {"void", "bool", "int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t",
                "uint64_t", "${half}", "float", "double"},
    .literals = {C_INTEGER_LITERALS, [TYPE_F16] = "${SD_MAKE}(half){$1}", "$0f", "$0"},
    .rules = {rules, c_family_rules, libm_rules, scalar_operators},
    .snippets = {snippets, c_precise_snippets},
    C_LIKE_SYNTAX,
    .structure = "\ntypedef struct $0 {\n$1} $0;\n",
    .forward = "\ntypedef struct $0 $0;\n",
    .helper_prefix = "static inline ",
    .function_prefix = "static inline ",
    .export_prefix = "${SD_EXTERN_C} ",
    .table = "static const $0 $1 = $2;\n",
    .zero = "${SD_ZERO}($0)",
    .vector = "${SD_MAKE}($0){$1}",
    .braces = "${SD_MAKE}($0)$1",
    .array_initializer = "{{$0}}",
    .subscript = "$0.at[$1]",
    .lane_subscript = "(($2*)&$0)[$1]",
    .element = "$0.data[$1]",
    .half_initializer = "{$0}",
    .has_addresses = true,
    .has_arrow = true,
    .has_headers = true,
    .context_spaces = 1 << SPACE_UNIFORM | 1 << SPACE_SHARED,
    .context = "SdContext* context",
    .spell = spell,
    .global_place = global_place,
    .special = special,
    .pin_body = c_pin_body,
    .write_globals = write_globals,
};
