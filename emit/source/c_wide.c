// How C spells wide vectors: as the vector types of GCC and clang, with the helpers of c_wide.inc.
#include "emit/source/source.h"
#include "ir/wide.h"

#define EMBED(symbol, path)                                                                   \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden"))) // NOLINT(bugprone-macro-parentheses)
EMBED(c_wide_prelude, "emit/source/c_wide.inc");
EMBED(c_runs_prelude, "emit/source/c_runs.inc");
EMBED(c_sums_prelude, "emit/source/c_sums.inc");

void use_wide_prelude(Emitter *e, WidePrelude last) {
    const char *const preludes[] = {c_wide_prelude, c_runs_prelude, c_sums_prelude};
    for (; e->wide_preludes <= last; e->wide_preludes++) {
        if (e->wide_preludes == PRELUDE_SUMS)
            use_snippet(e, "sd_add_atomically");
        text_append(&e->prelude, JOIN("\n", preludes[e->wide_preludes]));
    }
}

// ---- Types and constants ----

// As in `sd_splat_f32`. A `bool` in a lane is a word: 0 or -1.
static const char *helper_suffix(Type *lane) { return type_name(lane == T_BOOL ? T_I32 : lane); }

const char *wide_type_text(Type *type) {
    return type->element == T_BOOL ? "sd_mask" : JOIN("sd_", helper_suffix(type->element), "s");
}

static const char *splat_text(Emitter *e, Type *lane, const char *scalar) {
    if (lane == T_BOOL)
        return FILL(e, "sd_splat_i32(-(int32_t)$0)", scalar);
    return JOIN("sd_splat_", helper_suffix(lane), "(", scalar, ")");
}

const char *wide_constant_text(Emitter *e, Value *constant) {
    Type *lane = constant->type->element;
    if (lane == T_BOOL && constant->bits)
        return "SD_ALL";
    return splat_text(e, lane, constant_text(e, constant_bits(lane, constant->bits)));
}

// ---- Elementwise ops ----

// $0 to $2 are the operands, $3 their type, $4 the unsigned one of that width, $5 the suffix of its helpers, and $6 the
// result's type. A BODY uses an operand twice, and so becomes a function. A PRECISE rule also serves an instruction
// with that flag, as it rounds just as the scalar one does.
// clang-format off
static const Rule wide_rules[] = {
    {OP_ADD, SIGNED,            "($3)(($4)$0 + ($4)$1)"},
    {OP_SUB, SIGNED,            "($3)(($4)$0 - ($4)$1)"},
    {OP_MUL, SIGNED,            "($3)(($4)$0 * ($4)$1)"},
    {OP_NEG, SIGNED,            "($3)-($4)$0"},
    {OP_SHL, SIGNED,            "($3)(($4)$0 << ($4)$1)"},
    {OP_ADD, NUMBERS | PRECISE, "$0 + $1"},
    {OP_SUB, NUMBERS | PRECISE, "$0 - $1"},
    {OP_MUL, NUMBERS | PRECISE, "$0 * $1"},
    {OP_DIV, NUMBERS | PRECISE, "$0 / $1"},
    {OP_REM, INTS,              "$0 % $1"},
    {OP_NEG, NUMBERS,           "-$0"},
    {OP_FMA, F32,               "$0 * $1 + $2"},
    {OP_MULZ, F32,              "sd_mulz_lanes($0, $1)"},
    {OP_MULZ, F64 | BODY,       "sd_select_$5(SD_MASK($0 == 0), sd_splat_$5(0), $0 * $1)"},
    {OP_AND, SCALARS,           "$0 & $1"},
    {OP_OR,  SCALARS,           "$0 | $1"},
    {OP_XOR, SCALARS,           "$0 ^ $1"},
    {OP_NOT, SCALARS,           "~$0"},
    {OP_SHL, INTS,              "$0 << $1"},
    {OP_SHR, INTS,              "$0 >> $1"},
    {OP_EQ,  SCALARS,           "SD_MASK($0 == $1)"},
    {OP_NE,  SCALARS,           "SD_MASK($0 != $1)"},
    {OP_LT,  NUMBERS,           "SD_MASK($0 < $1)"},
    {OP_LE,  NUMBERS,           "SD_MASK($0 <= $1)"},
    {OP_GT,  NUMBERS,           "SD_MASK($0 > $1)"},
    {OP_GE,  NUMBERS,           "SD_MASK($0 >= $1)"},
    {OP_MIN, FLOATS | BODY,     "sd_select_$5(SD_MASK(($0 < $1) | ($1 != $1)), $0, $1)"},
    {OP_MAX, FLOATS | BODY,     "sd_select_$5(SD_MASK(($0 > $1) | ($1 != $1)), $0, $1)"},
    {OP_MIN, INTS | BODY,       "sd_select_$5(SD_MASK($0 < $1), $0, $1)"},
    {OP_MAX, INTS | BODY,       "sd_select_$5(SD_MASK($0 > $1), $0, $1)"},
    {OP_ABS, SIGNED | BODY,     "sd_select_$5(SD_MASK($0 < 0), ($3)-($4)$0, $0)"},
    {OP_ABS, F32,               "sd_abs_lanes($0)"},
    {OP_IS_NAN,   FLOATS | BODY, "SD_MASK($0 != $0)"},
    {OP_COPYSIGN, F32,           "sd_copysign_lanes($0, $1)"},
    {OP_FLOOR,    F32,           "sd_floor_lanes($0)"},
    {OP_CEIL,     F32,           "sd_ceil_lanes($0)"},
    {OP_TRUNC,    F32,           "sd_trunc_lanes($0)"},
    {OP_ROUND,    F32,           "sd_round_lanes($0)"},
    {OP_SQRT,     F32 | PRECISE, "sd_sqrt_lanes($0)"},
    {OP_RSQRT,    F32 | PRECISE, "1.0f / sd_sqrt_lanes($0)"},
    {OP_EXP,      F32,           "sd_exp_or_zero($0)"},
    {OP_SELECT,   SCALARS,       "sd_select_$5($0, $1, $2)"},
    {OP_CONVERT, SCALARS | TO(BOOLS),          "SD_MASK($0 != 0)"},
    {OP_CONVERT, BOOLS | TO(NUMBERS) | PRECISE, "__builtin_convertvector($0 & 1, $6)"},
    {OP_CONVERT, F32 | TO(I32),                "sd_to_i32_lanes($0)"},
    {OP_CONVERT, F32 | TO(U32),                "sd_to_u32_lanes($0)"},
    {OP_CONVERT, INTS | TO(NUMBERS) | PRECISE,  "__builtin_convertvector($0, $6)"},
    {OP_CONVERT, FLOATS | TO(FLOATS) | PRECISE, "__builtin_convertvector($0, $6)"},
    {OP_BITCAST, NUMBERS | TO(NUMBERS),        "($6)$0"},
};
// clang-format on

static const char *const helper_parameters[] = {"a", "b", "c"};

static Type *operand_type(const Value *inst) { return inst->operands[inst->operand_count - 1]->type; }

// A rule with no code if the op has to go lane by lane.
static Rule find_wide_rule(Value *inst) {
    Value *last = inst->operands[inst->operand_count - 1];
    bool divides = (inst->op == OP_DIV || inst->op == OP_REM) && type_is_int(inst->type);
    if (divides && (!is_constant(last) || !last->bits || last->bits == UINT64_MAX))
        return (Rule){0}; // a lane might trap
    for (const Rule *rule = wide_rules; rule < wide_rules + COUNT_OF(wide_rules); rule++)
        if (rule->op == inst->op && rule_fits(rule, last->type, inst->type))
            return *rule;
    if (!op_has(inst->op, TRAIT_TRANSCENDENTAL) || inst->type->element != T_F32)
        return (Rule){0};
    const char *arguments = inst->operand_count == 1 ? "($0)" : "($0, $1)";
    return (Rule){inst->op, F32, JOIN("sd_", op_info[inst->op].name, "_lanes", arguments)};
}

// For an op whose usual rule may round otherwise than the scalar one.
static Rule find_precise_rule(const Value *inst) {
    if (inst->type->element == T_F32 && inst->op == OP_FMA)
        return (Rule){OP_FMA, F32, "sd_fused_lanes($0, $1, $2)"};
    if (inst->op == OP_MULZ)
        return (Rule){OP_MULZ, FLOATS | BODY, "sd_pin_$5s(sd_select_$5(SD_MASK($0 == 0), sd_splat_$5(0), $0 * $1))"};
    if (inst->type->element == T_F32 && inst->op == OP_EXP)
        return (Rule){OP_EXP, F32, "${sd_precise_exp_lanes}($0)"};
    return (Rule){0};
}

static const char *expand_wide_rule(Emitter *e, Rule rule, Value *inst, const char *const *operands) {
    const char *suffix = helper_suffix(operand_type(inst)->element), *arguments[7] = {0};
    for (uint32_t i = 0; i < inst->operand_count; i++)
        arguments[i] = operands[i];
    arguments[3] = type_text(e, operand_type(inst));
    arguments[4] = JOIN("sd_u", suffix + 1, "s");
    arguments[5] = suffix;
    arguments[6] = type_text(e, inst->type);
    return fill_all(e, rule.code, arguments, COUNT_OF(arguments));
}

static const char *lane_of(Emitter *e, const Type *type, const char *vector, const char *lane) {
    return FILL(e, type->element == T_BOOL ? "$0[$1] != 0" : "$0[$1]", vector, lane);
}

static const char *lane_by_lane_body(Emitter *e, Value *inst) {
    const char *lanes[COUNT_OF(helper_parameters)];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        lanes[i] = lane_of(e, inst->operands[i]->type, helper_parameters[i], "lane");
    const char *scalar = FILL(e, type_is_bool(inst->type) ? "-(int32_t)$0" : "$0", one_lane_text(e, inst, lanes));
    return JOIN(type_text(e, inst->type), " result = {0};\n    SD_FOR_LANES result[lane] = ", scalar,
                ";\n    return result;");
}

static const char *helper_call(Emitter *e, Rule rule, Value *inst, const char *const *operands) {
    const char *name =
        JOIN(is_precise(inst) ? "sd_precise_" : "sd_", op_info[inst->op].name, "_", type_word(e, operand_type(inst)));
    if (op_info[inst->op].shape == SHAPE_CAST)
        name = JOIN(name, "_to_", type_word(e, inst->type));
    if (first_definition(e, name)) {
        const char *body = rule.code ? JOIN("return ", expand_wide_rule(e, rule, inst, helper_parameters), ";")
                                     : lane_by_lane_body(e, inst);
        const char *parameters[COUNT_OF(helper_parameters)];
        for (uint32_t i = 0; i < inst->operand_count; i++)
            parameters[i] = declaration(e, inst->operands[i]->type, helper_parameters[i]);
        const char *signature = signature_text(e, inst->type, name, comma_list(parameters, inst->operand_count));
        text_append(&e->helpers, JOIN("\n#if SD_LANES > 1\n", rule.code ? "SD_INLINE " : "static inline ", signature,
                                      " {\n    ", body, "\n}\n#endif\n"));
    }
    return JOIN(name, "(", comma_list(operands, inst->operand_count), ")");
}

// Keeps the C compiler from fusing what makes a vector with what uses it.
static const char *pinned(Type *type, const char *vector) {
    return type_is_float(type) ? JOIN("sd_pin_", helper_suffix(type->element), "s(", vector, ")") : vector;
}

static const char *elementwise_text(Emitter *e, Value *inst, const char *const *operands) {
    Rule rule = find_wide_rule(inst);
    if (is_precise(inst) && !(rule.kinds & PRECISE))
        rule = find_precise_rule(inst);
    if (!rule.code || rule.kinds & BODY)
        return helper_call(e, rule, inst, operands);
    if (!is_precise(inst))
        return expand_wide_rule(e, rule, inst, operands);
    const char *pinned_operands[COUNT_OF(helper_parameters)];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        pinned_operands[i] = pinned(inst->operands[i]->type, operands[i]);
    return pinned(inst->type, expand_wide_rule(e, rule, inst, pinned_operands));
}

// ---- Instructions ----

static const char *own_op_text(Emitter *e, Value *inst, const char *const *operands) {
    switch (inst->op) {
    case OP_VECTOR_WIDTH: return "SD_LANES";
    case OP_SPLAT: return splat_text(e, inst->type->element, operands[0]);
    case OP_STEPS: return FILL(e, "($0)sd_steps($1, $2)", type_text(e, inst->type), operands[0], operands[1]);
    case OP_GET_LANE: return lane_of(e, inst->operands[0]->type, operands[0], operands[1]);
    case OP_ANY_LANE: return JOIN("sd_any(", operands[0], ")");
    case OP_MAX_LANE: return JOIN("sd_max_lane(", operands[0], ")");
    default: return wide_access_text(e, inst, operands);
    }
}

const char *wide_text(Emitter *e, Value *inst, const char *const *operands) {
    if (op_info[inst->op].shape == SHAPE_WIDE)
        return own_op_text(e, inst, operands);
    bool is_elementwise = is_wide(inst) && inst->operand_count && is_wide(inst->operands[0]);
    return is_elementwise ? elementwise_text(e, inst, operands) : NULL;
}
