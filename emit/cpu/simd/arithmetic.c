// Elementwise ops on vectors of lanes.
#include "emit/cpu/simd/simd.h"

// $0 to $2 are the operands, $3 their vector type, $4 the unsigned one of that width, $5 the suffix of its helpers,
// and $6 the result's vector type.
static const Rule vector_rules[] = {
    {OP_ADD, SIGNED, "($3)(($4)$0 + ($4)$1)"},
    {OP_SUB, SIGNED, "($3)(($4)$0 - ($4)$1)"},
    {OP_MUL, SIGNED, "($3)(($4)$0 * ($4)$1)"},
    {OP_NEG, SIGNED, "($3)-($4)$0"},
    {OP_SHL, SIGNED, "($3)(($4)$0 << ($4)$1)"},
    {OP_ADD, NUMBERS, "$0 + $1"},
    {OP_SUB, NUMBERS, "$0 - $1"},
    {OP_MUL, NUMBERS, "$0 * $1"},
    {OP_DIV, NUMBERS, "$0 / $1"},
    {OP_REM, INTS, "$0 % $1"},
    {OP_NEG, NUMBERS, "-$0"},
    {OP_FMA, F32, "$0 * $1 + $2"},
    {OP_AND, SCALARS, "$0 & $1"},
    {OP_OR, SCALARS, "$0 | $1"},
    {OP_XOR, SCALARS, "$0 ^ $1"},
    {OP_NOT, SCALARS, "~$0"},
    {OP_SHL, INTS, "$0 << $1"},
    {OP_SHR, INTS, "$0 >> $1"},
    {OP_EQ, SCALARS, "$0 == $1"},
    {OP_NE, SCALARS, "$0 != $1"},
    {OP_LT, NUMBERS, "$0 < $1"},
    {OP_LE, NUMBERS, "$0 <= $1"},
    {OP_GT, NUMBERS, "$0 > $1"},
    {OP_GE, NUMBERS, "$0 >= $1"},
    {OP_IS_NAN, FLOATS, "$0 != $0"},
    {OP_MIN, FLOATS, "sd_select_$5(SD_MASK(($0 < $1) | ($1 != $1)), $0, $1)"},
    {OP_MAX, FLOATS, "sd_select_$5(SD_MASK(($0 > $1) | ($1 != $1)), $0, $1)"},
    {OP_MIN, INTS, "sd_select_$5(SD_MASK($0 < $1), $0, $1)"},
    {OP_MAX, INTS, "sd_select_$5(SD_MASK($0 > $1), $0, $1)"},
    {OP_ABS, SIGNED, "sd_select_$5(SD_MASK($0 < 0), ($3)-($4)$0, $0)"},
    {OP_ABS, F32, "sd_abs_lanes($0)"},
    {OP_COPYSIGN, F32, "sd_copysign_lanes($0, $1)"},
    {OP_FLOOR, F32, "sd_floor_lanes($0)"},
    {OP_CEIL, F32, "sd_ceil_lanes($0)"},
    {OP_TRUNC, F32, "sd_trunc_lanes($0)"},
    {OP_ROUND, F32, "sd_round_lanes($0)"},
    {OP_SQRT, F32, "sd_sqrt_lanes($0)"},
    {OP_RSQRT, F32, "1.0f / sd_sqrt_lanes($0)"},
    {OP_EXP, F32, "sd_exp_or_zero($0)"},
    {OP_SELECT, SCALARS, "sd_select_$5($0, $1, $2)"},
    {OP_CONVERT, SCALARS | TO(BOOLS), "$0 != 0"},
    {OP_CONVERT, BOOLS | TO(NUMBERS), "__builtin_convertvector($0 & 1, $6)"},
    {OP_CONVERT, F32 | TO(I32), "sd_to_i32_lanes($0)"},
    {OP_CONVERT, F32 | TO(U32), "sd_to_u32_lanes($0)"},
    {OP_CONVERT, INTS | TO(NUMBERS), "__builtin_convertvector($0, $6)"},
    {OP_CONVERT, FLOATS | TO(FLOATS), "__builtin_convertvector($0, $6)"},
    {OP_BITCAST, NUMBERS | TO(NUMBERS), "($6)$0"},
};

static bool is_library_call(Value *inst) { return op_has(inst->op, TRAIT_TRANSCENDENTAL) && inst->type == T_F32; }

// NULL if the op has to go lane by lane.
static const char *vector_pattern(Value *inst, Type *type) {
    Value *last = inst->operands[inst->operand_count - 1];
    bool divides = (inst->op == OP_DIV || inst->op == OP_REM) && type_is_int(type);
    if (divides && (!is_constant(last) || !last->bits || last->bits == UINT64_MAX))
        return NULL; // an inactive lane might trap
    if (inst->op == OP_FMA && is_precise(inst))
        return NULL; // only fmaf() is sure to fuse
    for (const Rule *rule = vector_rules; rule < vector_rules + COUNT_OF(vector_rules); rule++)
        if (rule->op == inst->op && rule_fits(rule, type, inst->type))
            return rule->code;
    if (is_library_call(inst))
        return JOIN("sd_", op_info[inst->op].name, inst->operand_count == 1 ? "_lanes($0)" : "_lanes($0, $1)");
    return NULL;
}

// Keeps the C compiler from fusing what makes `lanes` with what uses them.
static const char *pinned_lanes(Value *inst, const char *lanes) {
    bool needs_pin = is_precise(inst) && inst->op != OP_CONVERT;
    return needs_pin ? JOIN("sd_pin_", helper_suffix(inst->type), "s(", lanes, ")") : lanes;
}

void write_vector_arithmetic(Writer *w, Value *inst) {
    Type *type = inst->operands[inst->operand_count - 1]->type;
    const char *pattern = vector_pattern(inst, type), *arguments[7] = {"", "", ""};
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        arguments[i] = pattern ? pinned_lanes(inst, vector_form(w, inst->operands[i])) : lane_of(w, inst->operands[i]);
        // What an inactive lane holds could send the library down its slow path.
        if (is_library_call(inst))
            arguments[i] = blend_text(type, w->mask, arguments[i], "sd_splat_f32(1.0f)");
    }
    if (!pattern) {
        write_by_lane(w, inst, arguments);
        return;
    }
    arguments[3] = lanes_type(type);
    arguments[4] = JOIN("sd_u", helper_suffix(type) + 1, "s");
    arguments[5] = helper_suffix(type);
    arguments[6] = lanes_type(inst->type);
    const char *text = pinned_lanes(inst, fill_all(w->e, pattern, arguments, COUNT_OF(arguments)));
    bool compares = op_info[inst->op].shape == SHAPE_COMPARE || (inst->op == OP_CONVERT && inst->type == T_BOOL);
    define_value(w, inst, compares ? JOIN("SD_MASK(", text, ")") : text);
}
