// Decodes the ops on wide vectors into code for each lane. The interpreter's vectors have all the lanes that they may.
#include "ir/interp/decoder.h"
#include "ir/wide.h"

static void emit_op(Decoder *d, Op op, TypeKind kind, Register to, Register a, Register b) {
    emit(d, (Code){DO_EVAL, op, kind, .to = to, .a = a, .b = b, .c = a, .cost = EVAL_COST});
}

// Combines the two halves until one lane is left.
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

// `part` picks one wide vector of a run.
static Value *lane_of(Decoder *d, Value *access, Value *value, uint32_t part, uint32_t lane) {
    if (!type_involves_wide(value->type))
        return value;
    Value *scalar = stand_in(d, access, OP_PARAM, is_wide(value) ? value->type->element : T_F32, NULL, NULL);
    d->notes[scalar->id].first = registers_of(d, value) + part * WIDE_LANES + lane;
    return scalar;
}

static Value *decode_stand_in(Decoder *d, Value *access, Op op, Type *type, Value *first, Value *second) {
    d->inst = stand_in(d, access, op, type, first, second);
    decode_data_op(d, d->inst);
    return d->inst;
}

// Gives the index of the float that is `part` further on than the last step of a path leads.
static Value *index_in_run(Decoder *d, Value *access, PathStep step, Value *index, uint32_t part) {
    Value *distance = constant_int(index->type, step.op == OP_BYTE_ELEMENT ? part * sizeof(float) : part);
    if (!is_constant(index))
        return decode_stand_in(d, access, OP_ADD, index->type, index, distance);
    return constant_bits(index->type, index->bits + distance->bits);
}

static Value *decode_path(Decoder *d, Value *access, uint32_t part, uint32_t lane) {
    Value *pointer = access->operands[ACCESS_ROOT];
    PathStep step = {0};
    for (uint32_t i = path_start(access); i < access->operand_count; i++) {
        step = path_step(access, i, step.to);
        Value *index = lane_of(d, access, step.index, 0, lane);
        if (part && i + 1 == access->operand_count)
            index = index_in_run(d, access, step, index, part);
        Type *type = step.op == OP_EXTRACT ? step.to : type_pointer(pointer->type->space, step.to);
        pointer = decode_stand_in(d, access, step.op, type, pointer, index);
    }
    return pointer;
}

static void decode_scalar_access(Decoder *d, Value *access, uint32_t part, uint32_t lane) {
    Value *reached = decode_path(d, access, part, lane);
    if (access->op != OP_GATHER) {
        Value *value = lane_of(d, access, access->operands[ACCESS_VALUE], part, lane);
        decode_stand_in(d, access, access->op == OP_SCATTER ? OP_STORE : OP_ACCUMULATE, T_VOID, reached, value);
        return;
    }
    if (reached->op != OP_EXTRACT)
        reached = decode_stand_in(d, access, OP_LOAD, accessed_scalar(access), reached, NULL);
    copy_value(d, registers_of(d, access) + part * WIDE_LANES + lane, reached);
}

static void decode_access(Decoder *d, Value *access) {
    Register mask = operand(d, ACCESS_MASK), to = define(d, access);
    if (access->op == OP_GATHER)
        copy_value(d, to, constant_zero(access->type));
    for (uint32_t lane = 0; lane < WIDE_LANES; lane++) {
        uint32_t skip = emit(d, (Code){DO_JUMP_UNLESS, .a = mask + lane});
        for (uint32_t part = 0; part < accessed_count(access); part++)
            decode_scalar_access(d, access, part, lane);
        jump_here(d, skip);
    }
    d->inst = access;
}

// Each scalar has an address of its own, since a run may lie partly outside its buffer.
void decode_run_of_sums(Decoder *d, Value *sum) {
    Value *first = sum->operands[0], *terms = sum->operands[1];
    bool is_step = first->op == OP_ELEMENT || first->op == OP_BYTE_ELEMENT || first->op == OP_ADDRESS;
    Value *base = is_step ? first->operands[0] : first;
    PathStep step = {.op = is_step ? first->op : OP_OFFSET, .index = is_step ? first->operands[1] : constant_index(0)};
    for (uint32_t part = 0; part < terms->type->count; part++) {
        Value *index = index_in_run(d, sum, step, step.index, part);
        Value *pointer = decode_stand_in(d, sum, step.op, first->type, base, index);
        Value *term = decode_stand_in(d, sum, OP_EXTRACT, terms->type->element, terms, constant_index(part));
        decode_stand_in(d, sum, OP_ACCUMULATE, T_VOID, pointer, term);
    }
    d->inst = sum;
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
    case OP_MAX_LANE: decode_reduction(d, inst, OP_MAX); break;
    default: decode_access(d, inst);
    }
}
