// One IR instruction at a time, but for control and memory.
#include "emit/spirv/writer.h"

#include <spirv/unified1/NonSemanticDebugPrintf.h>

// The SPIR-V for an op, by what its operands' lanes are.
typedef struct {
    uint32_t on_floats, on_signed, on_unsigned, on_bools;
} Spelling;

enum { EXTENDED = 1 << 16 }; // marks an instruction of GLSL.std.450
#define GLSL(name) (EXTENDED | GLSLstd450##name)
#define WAVE(name) SpvOpGroupNonUniform##name

static const Spelling spellings[OP_COUNT] = {
    [OP_ADD] = {SpvOpFAdd, SpvOpIAdd, SpvOpIAdd, 0},
    [OP_SUB] = {SpvOpFSub, SpvOpISub, SpvOpISub, 0},
    [OP_MUL] = {SpvOpFMul, SpvOpIMul, SpvOpIMul, 0},
    [OP_DIV] = {SpvOpFDiv, SpvOpSDiv, SpvOpUDiv, 0},
    [OP_REM] = {SpvOpFRem, 0, SpvOpUMod, 0},
    [OP_NEG] = {SpvOpFNegate, SpvOpSNegate, SpvOpSNegate, 0},
    [OP_ABS] = {GLSL(FAbs), GLSL(SAbs), SpvOpCopyObject, 0},
    [OP_MIN] = {GLSL(NMin), GLSL(SMin), GLSL(UMin), 0},
    [OP_MAX] = {GLSL(NMax), GLSL(SMax), GLSL(UMax), 0},
    [OP_FMA] = {.on_floats = GLSL(Fma)},
    [OP_FLOOR] = {.on_floats = GLSL(Floor)},
    [OP_CEIL] = {.on_floats = GLSL(Ceil)},
    [OP_TRUNC] = {.on_floats = GLSL(Trunc)},
    [OP_ROUND] = {.on_floats = GLSL(RoundEven)},
    [OP_SQRT] = {.on_floats = GLSL(Sqrt)},
    [OP_RSQRT] = {.on_floats = GLSL(InverseSqrt)},
    [OP_EXP] = {.on_floats = GLSL(Exp)},
    [OP_EXP2] = {.on_floats = GLSL(Exp2)},
    [OP_LOG] = {.on_floats = GLSL(Log)},
    [OP_LOG2] = {.on_floats = GLSL(Log2)},
    [OP_POW] = {.on_floats = GLSL(Pow)},
    [OP_SIN] = {.on_floats = GLSL(Sin)},
    [OP_COS] = {.on_floats = GLSL(Cos)},
    [OP_TAN] = {.on_floats = GLSL(Tan)},
    [OP_ASIN] = {.on_floats = GLSL(Asin)},
    [OP_ACOS] = {.on_floats = GLSL(Acos)},
    [OP_ATAN] = {.on_floats = GLSL(Atan)},
    [OP_ATAN2] = {.on_floats = GLSL(Atan2)},
    [OP_SINH] = {.on_floats = GLSL(Sinh)},
    [OP_COSH] = {.on_floats = GLSL(Cosh)},
    [OP_TANH] = {.on_floats = GLSL(Tanh)},
    [OP_ASINH] = {.on_floats = GLSL(Asinh)},
    [OP_ACOSH] = {.on_floats = GLSL(Acosh)},
    [OP_ATANH] = {.on_floats = GLSL(Atanh)},
    [OP_AND] = {0, SpvOpBitwiseAnd, SpvOpBitwiseAnd, SpvOpLogicalAnd},
    [OP_OR] = {0, SpvOpBitwiseOr, SpvOpBitwiseOr, SpvOpLogicalOr},
    [OP_XOR] = {0, SpvOpBitwiseXor, SpvOpBitwiseXor, SpvOpLogicalNotEqual},
    [OP_NOT] = {0, SpvOpNot, SpvOpNot, SpvOpLogicalNot},
    [OP_SHL] = {0, SpvOpShiftLeftLogical, SpvOpShiftLeftLogical, 0},
    [OP_SHR] = {0, SpvOpShiftRightArithmetic, SpvOpShiftRightLogical, 0},
    [OP_POPCOUNT] = {0, SpvOpBitCount, SpvOpBitCount, 0},
    [OP_CLZ] = {0, GLSL(FindUMsb), GLSL(FindUMsb), 0},
    [OP_BIT_REVERSE] = {0, SpvOpBitReverse, SpvOpBitReverse, 0},
    [OP_EQ] = {SpvOpFOrdEqual, SpvOpIEqual, SpvOpIEqual, SpvOpLogicalEqual},
    [OP_NE] = {SpvOpFUnordNotEqual, SpvOpINotEqual, SpvOpINotEqual, SpvOpLogicalNotEqual},
    [OP_LT] = {SpvOpFOrdLessThan, SpvOpSLessThan, SpvOpULessThan, 0},
    [OP_LE] = {SpvOpFOrdLessThanEqual, SpvOpSLessThanEqual, SpvOpULessThanEqual, 0},
    [OP_GT] = {SpvOpFOrdGreaterThan, SpvOpSGreaterThan, SpvOpUGreaterThan, 0},
    [OP_GE] = {SpvOpFOrdGreaterThanEqual, SpvOpSGreaterThanEqual, SpvOpUGreaterThanEqual, 0},
    [OP_IS_NAN] = {.on_floats = SpvOpIsNan},
    [OP_WAVE_SUM] = {WAVE(FAdd), WAVE(IAdd), WAVE(IAdd), 0},
    [OP_WAVE_PRODUCT] = {WAVE(FMul), WAVE(IMul), WAVE(IMul), 0},
    [OP_WAVE_MIN] = {WAVE(FMin), WAVE(SMin), WAVE(UMin), 0},
    [OP_WAVE_MAX] = {WAVE(FMax), WAVE(SMax), WAVE(UMax), 0},
    [OP_WAVE_AND] = {0, WAVE(BitwiseAnd), WAVE(BitwiseAnd), WAVE(LogicalAnd)},
    [OP_WAVE_OR] = {0, WAVE(BitwiseOr), WAVE(BitwiseOr), WAVE(LogicalOr)},
    [OP_WAVE_XOR] = {0, WAVE(BitwiseXor), WAVE(BitwiseXor), WAVE(LogicalXor)},
};

static uint32_t spelling_of(const Value *inst) {
    const Spelling *spelling = &spellings[inst->op];
    TypeKind kind = type_lane(inst->operands[0]->type)->kind;
    if (kind == TYPE_BOOL)
        return spelling->on_bools;
    return kind_is_float(kind)    ? spelling->on_floats
           : kind_is_signed(kind) ? spelling->on_signed
                                  : spelling->on_unsigned;
}

Id spv_value_id(Writer *w, Value *value) {
    if (is_constant(value))
        return spv_constant_id(w, value);
    if (value->type->kind == TYPE_POINTER && value->type->space != SPACE_DEVICE)
        return spv_pointer_id(w, value);
    return w->values[value->id];
}

// Writes an instruction whose operands are `leading`, then those of `inst`.
static Id apply(Writer *w, SpvOp op, Value *inst, uint32_t leading_count, const Id *leading) {
    Id few[8], type = type_id(w, inst->type);
    uint32_t count = leading_count + inst->operand_count;
    Id *operands = count <= COUNT_OF(few) ? few : NEW_SCRATCH(Id, count);
    for (uint32_t i = 0; i < count; i++)
        operands[i] = i < leading_count ? leading[i] : spv_value_id(w, inst->operands[i - leading_count]);
    Id id = spv_compute(w, op, type, count, operands);
    if (is_precise(inst))
        spv_put(w, SECTION_DECORATIONS, SpvOpDecorate, WORDS(id, SpvDecorationNoContraction));
    if (operands != few)
        scratch_free(operands);
    return id;
}

// Vulkan leaves OpSRem undefined for negative operands.
static Id write_signed_remainder(Writer *w, Value *inst) {
    Id type = type_id(w, inst->type), quotient = apply(w, SpvOpSDiv, inst, 0, NULL);
    Id multiple = spv_compute(w, SpvOpIMul, type, WORDS(quotient, spv_value_id(w, inst->operands[1])));
    return spv_compute(w, SpvOpISub, type, WORDS(spv_value_id(w, inst->operands[0]), multiple));
}

static Id write_elementwise(Writer *w, Value *inst) {
    uint32_t spelling = spelling_of(inst);
    if (!spelling && inst->op == OP_REM)
        return write_signed_remainder(w, inst);
    if (!spelling)
        fail(w->loc, "'%s' is not legal in SPIR-V; run sd-legalize", op_info[inst->op].name);
    if (!(spelling & EXTENDED))
        return apply(w, spelling, inst, 0, NULL);
    Id id = apply(w, SpvOpExtInst, inst, WORDS(spv_import_id(w, &w->glsl, "GLSL.std.450"), spelling - EXTENDED));
    if (inst->op != OP_CLZ)
        return id;
    Id highest = spv_constant_id(w, constant_int(inst->type, 31));
    return spv_compute(w, SpvOpISub, type_id(w, inst->type), WORDS(highest, id));
}

Id spv_convert_id(Writer *w, Type *to, Type *from, Id value) {
    TypeKind wanted = type_lane(to)->kind, given = type_lane(from)->kind;
    if (wanted == given)
        return value;
    Id type = type_id(w, to);
    if (wanted == TYPE_BOOL) {
        Id zero = spv_constant_id(w, constant_zero(from));
        return spv_compute(w, kind_is_float(given) ? SpvOpFUnordNotEqual : SpvOpINotEqual, type, WORDS(value, zero));
    }
    if (given == TYPE_BOOL) {
        Id one = spv_constant_id(w, constant_int(to, 1));
        return spv_compute(w, SpvOpSelect, type, WORDS(value, one, spv_constant_id(w, constant_zero(to))));
    }
    SpvOp op = SpvOpSConvert;
    if (kind_is_float(given)) {
        op = kind_is_float(wanted) ? SpvOpFConvert : kind_is_signed(wanted) ? SpvOpConvertFToS : SpvOpConvertFToU;
    } else if (kind_is_float(wanted)) {
        op = kind_is_signed(given) ? SpvOpConvertSToF : SpvOpConvertUToF;
    } else if (kind_bits(wanted) == kind_bits(given)) {
        op = SpvOpBitcast;
    } else if (!kind_is_signed(given) && kind_is_signed(wanted)) { // OpUConvert gives only unsigned types
        Type *wide = type_vector(type_scalar(wanted - TYPE_I8 + TYPE_U8), type_lane_count(to));
        return spv_convert_id(w, to, wide, spv_convert_id(w, wide, from, value));
    } else if (!kind_is_signed(given)) {
        op = SpvOpUConvert;
    }
    return spv_compute(w, op, type, WORDS(value));
}

static Id write_member_op(Writer *w, Value *inst) {
    if (!is_constant(inst->operands[1]))
        return spv_write_table_lookup(w, inst);
    Id type = type_id(w, inst->type), aggregate = spv_value_id(w, inst->operands[0]);
    uint32_t index = (uint32_t)inst->operands[1]->bits;
    if (inst->op == OP_EXTRACT)
        return spv_compute(w, SpvOpCompositeExtract, type, WORDS(aggregate, index));
    return spv_compute(w, SpvOpCompositeInsert, type, WORDS(spv_value_id(w, inst->operands[2]), aggregate, index));
}

static Id write_built_in(Writer *w, Value *inst, SpvBuiltIn built_in) {
    if (op_info[inst->op].shape == SHAPE_LANE)
        spv_need_capability(w, SpvCapabilityGroupNonUniform);
    Id variable = spv_built_in_variable(w, built_in, inst->type);
    return spv_compute(w, SpvOpLoad, type_id(w, inst->type), WORDS(variable));
}

static Id write_wave_op(Writer *w, Value *inst) {
    Id scope = spv_word_id(w, SpvScopeSubgroup);
    spv_need_capability(w, SpvCapabilityGroupNonUniform);
    if (inst->op == OP_WAVE_READ) {
        spv_need_capability(w, SpvCapabilityGroupNonUniformShuffle);
        return apply(w, WAVE(Shuffle), inst, WORDS(scope));
    }
    if (inst->op == OP_WAVE_FIRST || inst->op == OP_WAVE_BALLOT) {
        spv_need_capability(w, SpvCapabilityGroupNonUniformBallot);
        return apply(w, inst->op == OP_WAVE_FIRST ? WAVE(BroadcastFirst) : WAVE(Ballot), inst, WORDS(scope));
    }
    // A driver may do a vote in one instruction, and a reduction in dozens.
    if (inst->type == T_BOOL && inst->op != OP_WAVE_XOR && !(inst->flags & VALUE_PREFIX)) {
        spv_need_capability(w, SpvCapabilityGroupNonUniformVote);
        return apply(w, inst->op == OP_WAVE_OR ? WAVE(Any) : WAVE(All), inst, WORDS(scope));
    }
    spv_need_capability(w, SpvCapabilityGroupNonUniformArithmetic);
    SpvGroupOperation operation = inst->flags & VALUE_PREFIX ? SpvGroupOperationExclusiveScan : SpvGroupOperationReduce;
    return apply(w, spelling_of(inst), inst, WORDS(scope, operation));
}

static Id write_barrier(Writer *w, Value *inst) {
    uint32_t ordered = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask;
    if (inst->op != OP_WAVE_BARRIER && !(inst->flags & VALUE_SHARED))
        ordered |= SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsImageMemoryMask;
    Id semantics = spv_word_id(w, ordered);
    if (inst->op == OP_FENCE) {
        spv_put(w, SECTION_CODE, SpvOpMemoryBarrier, WORDS(spv_word_id(w, SpvScopeDevice), semantics));
        return 0;
    }
    Id scope = spv_word_id(w, inst->op == OP_BARRIER ? SpvScopeWorkgroup : SpvScopeSubgroup);
    spv_put(w, SECTION_CODE, SpvOpControlBarrier, WORDS(scope, scope, semantics));
    return 0;
}

static Id write_print(Writer *w, Value *inst) {
    spv_need_extension(w, "SPV_KHR_non_semantic_info");
    Id set = spv_import_id(w, &w->debug_printf, "NonSemantic.DebugPrintf");
    return apply(w, SpvOpExtInst, inst, WORDS(set, NonSemanticDebugPrintfDebugPrintf, spv_string_id(w, inst->text)));
}

static Id write_call(Writer *w, Value *inst) {
    arrput(w->functions[w->function->id].callees, inst->callee);
    return apply(w, SpvOpFunctionCall, inst, WORDS(w->functions[inst->callee->id].id));
}

Id spv_write_instruction(Writer *w, Value *inst) {
    if (op_info[inst->op].effects & EFFECT_CONVERGENT && inst->operand_count && inst->op != OP_TARGET_CODE)
        return write_wave_op(w, inst);
    switch (inst->op) {
    case OP_CONVERT: return spv_convert_id(w, inst->type, inst->operands[0]->type, spv_value_id(w, inst->operands[0]));
    case OP_BITCAST: {
        Id type = type_id(w, inst->type);
        return type == type_id(w, inst->operands[0]->type) ? spv_value_id(w, inst->operands[0])
                                                           : apply(w, SpvOpBitcast, inst, 0, NULL);
    }
    case OP_SELECT: return apply(w, SpvOpSelect, inst, 0, NULL);
    case OP_CONSTRUCT: return apply(w, SpvOpCompositeConstruct, inst, 0, NULL);
    case OP_EXTRACT:
    case OP_INSERT: return write_member_op(w, inst);
    case OP_ADDRESS:
    case OP_OFFSET: return inst->type->space == SPACE_DEVICE ? spv_write_device_address(w, inst) : 0;
    case OP_ELEMENT:
    case OP_BYTE_ELEMENT: return 0;
    case OP_LENGTH: return spv_write_length(w, inst);
    case OP_LOAD: return spv_write_load(w, inst);
    case OP_STORE: return spv_write_store(w, inst);
    case OP_TEXTURE_LOAD:
    case OP_TEXTURE_STORE:
    case OP_TEXTURE_SAMPLE:
    case OP_TEXTURE_FILTER:
    case OP_TEXTURE_ATOMIC:
    case OP_TEXTURE_SIZE: return spv_write_texture_op(w, inst);
    case OP_THREAD_ID: return write_built_in(w, inst, SpvBuiltInLocalInvocationId);
    case OP_GROUP_ID: return write_built_in(w, inst, SpvBuiltInWorkgroupId);
    case OP_GROUP_COUNT: return write_built_in(w, inst, SpvBuiltInNumWorkgroups);
    case OP_LANE_INDEX: return write_built_in(w, inst, SpvBuiltInSubgroupLocalInvocationId);
    case OP_LANE_COUNT: return write_built_in(w, inst, SpvBuiltInSubgroupSize);
    case OP_WAVE_BARRIER:
    case OP_BARRIER:
    case OP_FENCE: return write_barrier(w, inst);
    case OP_PRINT: return write_print(w, inst);
    case OP_TARGET_CODE: return spv_write_assembly(w, inst);
    case OP_CALL: return write_call(w, inst);
    default: break;
    }
    if (op_info[inst->op].shape == SHAPE_ATOMIC)
        return spv_write_atomic(w, inst);
    if (!inst->operand_count)
        fail(w->loc, "'%s' is not legal in SPIR-V; run sd-legalize", op_info[inst->op].name);
    return write_elementwise(w, inst);
}
