// Decodes the ops that compute values and reach memory.
#include "ir/interp/decoder.h"

// ---- Arithmetic ----

// Opcodes for f32, f64 and i32; DO_EVAL where there is none.
static const Opcode direct_opcodes[OP_COUNT][3] = {
    [OP_ADD] = {DO_ADD_F32, DO_ADD_F64, DO_ADD_I32}, [OP_SUB] = {DO_SUB_F32, DO_SUB_F64, DO_SUB_I32},
    [OP_MUL] = {DO_MUL_F32, DO_MUL_F64, DO_MUL_I32}, [OP_DIV] = {DO_DIV_F32, DO_DIV_F64, DO_EVAL},
    [OP_LT] = {DO_LT_F32, DO_LT_F64, DO_LT_I32},     [OP_LE] = {DO_EVAL, DO_EVAL, DO_LE_I32},
    [OP_EQ] = {DO_EVAL, DO_EVAL, DO_EQ_I32},
};

static Code arithmetic(Op op, TypeKind kind, Register a, Register b, Register c) {
    if (op == OP_GT || op == OP_GE)
        return arithmetic(op == OP_GT ? OP_LT : OP_LE, kind, b, a, c);
    Code code = {DO_EVAL, op, kind, .a = a, .b = b, .c = c};
    if (op == OP_AND || op == OP_OR)
        code.opcode = op == OP_AND ? DO_AND : DO_OR;
    else if (kind == TYPE_F32 || kind == TYPE_F64 || kind == TYPE_I32)
        code.opcode = direct_opcodes[op][kind == TYPE_F32 ? 0 : kind == TYPE_F64 ? 1 : 2];
    if (code.opcode == DO_EVAL)
        code.cost = kind == TYPE_F16 || op_has(op, TRAIT_TRANSCENDENTAL) ? SLOW_EVAL_COST : EVAL_COST;
    if (op == OP_REM && kind_is_float(kind))
        code.opcode = DO_REM_FLOAT;
    return code;
}

static bool is_piecewise(const Value *inst) {
    switch (inst->op) {
    case OP_ABS:
    case OP_MIN:
    case OP_MAX:
    case OP_CLAMP:
    case OP_COPYSIGN:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_ROUND:
    case OP_REM:
    case OP_ATAN2: return true;
    case OP_CONVERT: return !type_is_float(inst->type);
    default: return op_info[inst->op].shape == SHAPE_COMPARE && inst->op != OP_NONZERO;
    }
}

static bool may_round_unevenly(const Value *inst) {
    return op_has(inst->op, TRAIT_ROUNDS) && type_is_float(inst->type) && !(inst->flags & VALUE_PRECISE);
}

static void decode_elementwise(Decoder *d, Value *inst) {
    Interpreter *interp = d->interp;
    Type *type = inst->operands[0]->type;
    TypeKind kind = slot_kind(interp, type);
    Register a = operand(d, 0), b = operand(d, 1), c = operand(d, 2), to = define(d, inst);
    if (inst->op == OP_NONZERO)
        b = registers_of(d, constant_zero(type));
    // An operand that the op lacks is read all the same, so it must exist.
    b = inst->operand_count > 1 || inst->op == OP_NONZERO ? b : a;
    c = inst->operand_count > 2 ? c : a;
    for (uint32_t lane = 0; lane < type_lane_count(type); lane++) {
        Code code = arithmetic(inst->op == OP_NONZERO ? OP_NE : inst->op, kind, a + lane, b + lane, c + lane);
        if (inst->op == OP_CONVERT)
            code = (Code){DO_CONVERT, .kind = slot_kind(interp, inst->type), .from = kind, .a = a + lane,
                          .cost = SLOW_EVAL_COST};
        else if (inst->op == OP_BITCAST && (type->kind == TYPE_POINTER || inst->type->kind == TYPE_POINTER))
            code = (Code){DO_MOVE, .a = a + lane};
        else if (inst->op == OP_BITCAST)
            code =
                (Code){DO_BITCAST, .kind = type_lane(inst->type)->kind, .from = type_lane(type)->kind, .a = a + lane};
        if (interp->options.uneven_rounding && may_round_unevenly(inst)) {
            code.opcode = DO_UNEVENLY;
            code.op = inst->op;
        }
        code.to = to + lane;
        emit(d, code);
        if (interp->options.track_decisions && kind_is_float(kind) && is_piecewise(inst))
            emit(d, (Code){DO_DECIDE, inst->op, kind, .to = to + lane, .a = a + lane, .b = b + lane, .c = c + lane});
    }
}

static void decode_select(Decoder *d, Value *inst) {
    Register condition = operand(d, 0), a = operand(d, 1), b = operand(d, 2), to = define(d, inst);
    uint32_t lanes = type_lane_count(inst->operands[0]->type), size = lanes > 1 ? 1 : size_of(d, inst->type);
    for (uint32_t i = 0; i < lanes; i++)
        emit(d, (Code){DO_SELECT, .to = to + i, .a = condition + i, .b = a + i, .c = b + i, .size = size});
}

// ---- Aggregates and memory ----

static uint32_t member_offset(Decoder *d, Type *type, uint32_t index) {
    if (type->kind != TYPE_STRUCT)
        return index * size_of(d, type->element);
    uint32_t *offsets = hmget(d->interp->field_offsets, type);
    if (!offsets) {
        uint32_t offset = 0;
        FOR_EACH (field, type->fields) {
            arrput(offsets, offset);
            offset += size_of(d, field.type);
        }
        hmput(d->interp->field_offsets, type, offsets);
    }
    return offsets[index];
}

// Whether a pointer is known to address registers, so that an access is a move.
static bool storage_of(Decoder *d, Value *pointer, Register *storage) {
    *storage = is_local_value(pointer) ? d->notes[pointer->id].storage : 0;
    return is_local_value(pointer) && d->notes[pointer->id].has_storage;
}

// Whether operand 1 is a constant index into `type` and in bounds; if so, where that member starts.
static bool fixed_member(Decoder *d, Type *type, uint32_t *offset) {
    Value *index = d->inst->operands[1];
    if (!is_constant(index) || index->bits >= host_member_count(type))
        return false;
    *offset = member_offset(d, type, index->bits);
    return true;
}

static Code indexing(Decoder *d, Opcode opcode, Type *type, Register to, Register a) {
    return (Code){
        opcode, .to = to, .a = a, .b = operand(d, 1), .c = host_member_count(type), .size = size_of(d, type->element)};
}

static void decode_construct(Decoder *d, Value *inst) {
    Register to = define(d, inst);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        copy_value(d, to, inst->operands[i]);
        to += size_of(d, inst->operands[i]->type);
    }
}

static void decode_extract(Decoder *d, Value *inst) {
    Type *type = inst->operands[0]->type;
    uint32_t offset = 0;
    if (fixed_member(d, type, &offset))
        d->notes[inst->id].first = operand(d, 0) + offset;
    else
        emit(d, indexing(d, DO_EXTRACT, type, define(d, inst), operand(d, 0)));
}

static void decode_insert(Decoder *d, Value *inst) {
    Register to = define(d, inst);
    uint32_t offset = 0;
    copy_value(d, to, inst->operands[0]);
    if (fixed_member(d, inst->type, &offset))
        copy_value(d, to + offset, inst->operands[2]);
    else
        emit(d, indexing(d, DO_INSERT, inst->type, to, operand(d, 2)));
}

static void decode_var(Decoder *d, Value *inst) {
    Note *note = &d->notes[inst->id];
    uint32_t size = size_of(d, inst->type->element);
    note->storage = new_registers(d, size);
    note->has_storage = true;
    emit(d, (Code){DO_VAR, .to = define(d, inst), .a = note->storage, .size = size});
}

static void emit_with_list(Decoder *d, Opcode opcode, uint32_t cost) {
    uint32_t list = LEN(d->interp->lists);
    for (uint32_t i = 0; i < d->inst->operand_count; i++) {
        Register from = operand(d, i);
        arrput(d->interp->lists, from);
    }
    emit(d, (Code){opcode, d->inst->op, .to = define(d, d->inst), .a = list, .cost = cost});
}

static void decode_address(Decoder *d, Value *inst) {
    Value *base = inst->operands[0];
    Type *type = base->type->element;
    Note *note = &d->notes[inst->id];
    uint32_t offset = 0;
    if (base->type->space == SPACE_DEVICE) {
        emit_with_list(d, DO_MEMORY, MEMORY_OP_COST);
    } else if (fixed_member(d, type, &offset)) {
        note->has_storage = storage_of(d, base, &note->storage);
        note->storage += offset;
        emit(d, (Code){DO_MEMBER, .to = define(d, inst), .a = operand(d, 0), .b = offset});
    } else {
        emit(d, indexing(d, DO_INDEX, type, define(d, inst), operand(d, 0)));
    }
}

static void decode_access(Decoder *d, Value *inst) {
    Value *pointer = inst->operands[0];
    uint32_t size = size_of(d, pointer->type->element);
    Register storage = 0;
    bool direct = storage_of(d, pointer, &storage);
    // Arithmetic can make any such pointer, so each access checks where it leads.
    if (pointer->type->space == SPACE_DEVICE || pointer->type->space == SPACE_SHARED)
        emit_with_list(d, DO_MEMORY, MEMORY_OP_COST * MAX(size, 1));
    else if (inst->op == OP_LOAD && direct)
        emit_copy(d, define(d, inst), storage, size);
    else if (inst->op == OP_LOAD)
        emit(d, (Code){DO_LOAD, .to = define(d, inst), .a = operand(d, 0), .size = size});
    else if (direct)
        copy_value(d, storage, inst->operands[1]);
    else
        emit(d, (Code){DO_STORE, .a = operand(d, 0), .b = operand(d, 1), .size = size});
    if (inst->op == OP_STORE)
        observe(d, inst, inst->operands[1]);
}

// ---- The rest ----

static void decode_detach(Decoder *d, Value *inst) {
    if (!d->interp->options.on_detach) {
        d->notes[inst->id].first = operand(d, 0);
        return;
    }
    copy_value(d, define(d, inst), inst->operands[0]);
    emit(d, (Code){DO_DETACH, .to = registers_of(d, inst), .size = size_of(d, inst->type)});
}

static void decode_by_shape(Decoder *d, Value *inst) {
    Shape shape = op_info[inst->op].shape;
    if (op_info[inst->op].effects & EFFECT_CONVERGENT) {
        emit(d, (Code){DO_WAIT, inst->op, slot_kind(d->interp, inst->type), .to = define(d, inst), .a = operand(d, 0),
                       .b = operand(d, 1), .size = size_of(d, inst->type), .cost = WAIT_COST});
    } else if (shape == SHAPE_SAME || shape == SHAPE_COMPARE || shape == SHAPE_CAST) {
        decode_elementwise(d, inst);
    } else if (shape == SHAPE_WIDE) {
        decode_wide_op(d, inst);
    } else if (inst->op == OP_ACCUMULATE && inst->operands[1]->type != inst->operands[0]->type->element) {
        decode_run_of_sums(d, inst);
    } else if (shape == SHAPE_ID || shape == SHAPE_LANE) {
        emit(d, (Code){DO_THREAD_INFO, inst->op, .to = define(d, inst), .cost = EVAL_COST});
    } else {
        emit_with_list(d, DO_MEMORY, inst->op == OP_TEXTURE_SAMPLE ? SAMPLE_COST : MEMORY_OP_COST);
        if (shape == SHAPE_ATOMIC)
            emit(d, (Code){DO_WAIT, inst->op, .cost = WAIT_COST});
    }
}

void decode_data_op(Decoder *d, Value *inst) {
    switch (inst->op) {
    case OP_SELECT: decode_select(d, inst); break;
    case OP_CONSTRUCT: decode_construct(d, inst); break;
    case OP_EXTRACT: decode_extract(d, inst); break;
    case OP_INSERT: decode_insert(d, inst); break;
    case OP_VAR: decode_var(d, inst); break;
    case OP_ADDRESS: decode_address(d, inst); break;
    case OP_ELEMENT:
        emit(d, (Code){DO_ELEMENT, .to = define(d, inst), .a = operand(d, 0), .b = operand(d, 1),
                       .c = size_of(d, inst->type->element)});
        break;
    case OP_LOAD:
    case OP_STORE: decode_access(d, inst); break;
    case OP_PRINT: emit_with_list(d, DO_PRINT, PRINT_COST + strlen(inst->text) * EVAL_COST); break;
    case OP_RAY_QUERY: d->notes[inst->id].first = registers_of(d, constant_zero(inst->type)); break;
    case OP_TRAP:
    case OP_UNSUPPORTED:
    case OP_TARGET_CODE:
        define(d, inst);
        emit(d, (Code){DO_TRAP, .op = inst->op});
        break;
    case OP_TARGET_IS: d->notes[inst->id].first = registers_of(d, constant_bool(false)); break;
    case OP_GROUP_SPAN: d->notes[inst->id].first = registers_of(d, constant_int(T_U32, 1)); break;
    case OP_DETACH: decode_detach(d, inst); break;
    case OP_DROP:
    case OP_GRADIENT: d->notes[inst->id].first = operand(d, 0); break;
    case OP_FENCE: break; // threads take turns
    default: decode_by_shape(d, inst);
    }
}
