// Decodes the ops on wide vectors into code for each lane. The interpreter's vectors have all the lanes that they may.
#include "ir/interp/decoder.h"
#include "ir/wide.h"

static void emit_op(Decoder *d, Op op, TypeKind kind, Register to, Register a, Register b) {
    emit(d, (Code){DO_EVAL, op, kind, .to = to, .a = a, .b = b, .c = a, .cost = EVAL_COST});
}

// Combines the two halves until one lane is left, as the C target does.
static void decode_reduction(Decoder *d, Value *inst, Op op) {
    Register lanes = operand(d, 0);
    for (uint32_t width = WIDE_LANES / 2; width; width /= 2) {
        Register to = width == 1 ? define(d, inst) : new_registers(d, width);
        for (uint32_t lane = 0; lane < width; lane++)
            emit_op(d, op, slot_kind(d->interp, inst->type), to + lane, lanes + lane, lanes + width + lane);
        lanes = to;
    }
}

// ---- `gather` and `scatter`, as the scalar instructions that each lane would run ----

// Its note lasts until as many more stand-ins have been made as there are spare ones.
static Value *stand_in(Decoder *d, Value *access, Op op, Type *type, Value *first, Value *second) {
    Value *value = value_new(op, type, (first != NULL) + (second != NULL), (Value *[]){first, second});
    value->loc = access->loc;
    value->block = access->block;
    value->id = d->first_spare_note + d->stand_ins++ % SPARE_NOTES;
    d->notes[value->id] = (Note){0};
    return value;
}

static Value *lane_of(Decoder *d, Value *access, Value *value, uint32_t lane) {
    if (!is_wide(value))
        return value;
    Value *scalar = stand_in(d, access, OP_PARAM, value->type->element, NULL, NULL);
    d->notes[scalar->id].first = registers_of(d, value) + lane;
    return scalar;
}

static Value *decode_stand_in(Decoder *d, Value *access, Op op, Type *type, Value *first, Value *second) {
    d->inst = stand_in(d, access, op, type, first, second);
    decode_data_op(d, d->inst);
    return d->inst;
}

static Value *decode_path(Decoder *d, Value *access, uint32_t lane) {
    Value *pointer = access->operands[ACCESS_ROOT];
    PathStep step = {0};
    for (uint32_t i = path_start(access); i < access->operand_count; i++) {
        step = path_step(access, i, step.to);
        Type *type = step.op == OP_EXTRACT ? step.to : type_pointer(pointer->type->space, step.to);
        pointer = decode_stand_in(d, access, step.op, type, pointer, lane_of(d, access, step.index, lane));
    }
    return pointer;
}

static void decode_access(Decoder *d, Value *access) {
    Register mask = operand(d, ACCESS_MASK), to = define(d, access);
    if (access->op == OP_GATHER)
        copy_value(d, to, constant_zero(access->type));
    for (uint32_t lane = 0; lane < WIDE_LANES; lane++) {
        uint32_t skip = emit(d, (Code){DO_JUMP_UNLESS, .a = mask + lane});
        Value *reached = decode_path(d, access, lane);
        if (access->op == OP_GATHER) {
            if (reached->op != OP_EXTRACT)
                reached = decode_stand_in(d, access, OP_LOAD, access->type->element, reached, NULL);
            copy_value(d, to + lane, reached);
        } else {
            Op op = access->op == OP_SCATTER ? OP_STORE : OP_ACCUMULATE;
            decode_stand_in(d, access, op, T_VOID, reached, lane_of(d, access, access->operands[ACCESS_VALUE], lane));
        }
        jump_here(d, skip);
    }
    d->inst = access;
}

void decode_wide_op(Decoder *d, Value *inst) {
    Register first = operand(d, 0), second = operand(d, 1);
    switch (inst->op) {
    case OP_VECTOR_WIDTH: copy_value(d, define(d, inst), constant_int(T_U32, WIDE_LANES)); break;
    case OP_SPLAT:
    case OP_STEPS: {
        Register to = define(d, inst);
        for (uint32_t lane = 0; lane < WIDE_LANES; lane++)
            if (lane == 0 || inst->op == OP_SPLAT)
                emit_copy(d, to + lane, first, 1);
            else
                emit_op(d, OP_ADD, inst->type->element->kind, to + lane, to + lane - 1, second);
        break;
    }
    case OP_GET_LANE:
        emit(d, (Code){DO_EXTRACT, .to = define(d, inst), .a = first, .b = second, .c = WIDE_LANES, .size = 1});
        break;
    case OP_ANY_LANE: decode_reduction(d, inst, OP_OR); break;
    case OP_SUM_LANES: decode_reduction(d, inst, OP_ADD); break;
    case OP_MAX_LANE: decode_reduction(d, inst, OP_MAX); break;
    default: decode_access(d, inst);
    }
}
