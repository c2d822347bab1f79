// From nested regions to flat code on registers.
#include "ir/derivative.h"
#include "ir/interp/machine.h"

// In steps, so that the limit on those is one on time too.
enum { LEAVES_PER_STEP = 8, EVAL_COST = 2, SLOW_EVAL_COST = 6, MEMORY_OP_COST = 16, WAIT_COST = 12, PRINT_COST = 256 };

// Something that a loop keeps for each iteration: a value, or the history of an inner loop.
typedef struct {
    Value *value;
    uint32_t column;
} Recorded;

typedef struct {
    Register first;   // of a `loop`: the head of its history; of a `reverse`: the row that it is at
    Register storage; // of a pointer that is known to address these registers
    bool has_storage;
    // Of a `loop`:
    bool retraced;
    uint32_t row_size;
    Recorded *recorded;
    Value *open_reverse; // while planning inside a `reverse` of it
    // Of a recorded value: where it was last put.
    Value *recorder;
    uint32_t column;
    // Of a `saved` or a `reverse`: the `reverse` whose row has what it reads, if any.
    Value *source;
    uint32_t source_column;
    uint32_t *breaks; // of a `block`: jumps to its end
} Note;

typedef struct {
    uint32_t position;
    Function *callee;
} PendingCall;

typedef struct {
    Interpreter *interp;
    Function **pending;
    PendingCall *calls;
    // Of the function at hand:
    Routine *routine;
    Note *notes;
    Value **retraced;
    Register history_mark;
    uint32_t site;
    Value *inst;
} Decoder;

static void decode_region(Decoder *d, Block *region);

// ---- Registers ----

static uint32_t size_of(Decoder *d, Type *type) { return slot_count(d->interp, type, d->inst ? d->inst->loc : NO_LOC); }

static Register new_registers(Decoder *d, uint32_t count) {
    reserve_slots(d->interp, count, d->inst ? d->inst->loc : NO_LOC);
    Register first = d->interp->register_count;
    d->interp->register_count += count;
    return first;
}

static Register define(Decoder *d, Value *value) {
    return d->notes[value->id].first = new_registers(d, size_of(d, value->type));
}

static uint32_t member_offset(Decoder *d, Type *type, uint32_t index) {
    if (type->kind != TYPE_STRUCT)
        return index * size_of(d, type->element);
    uint32_t offset = 0;
    for (uint32_t i = 0; i < index; i++)
        offset += size_of(d, type->fields[i].type);
    return offset;
}

static void preset_constant(Decoder *d, Register to, Value *constant) {
    if (constant->bits && type_is_scalar(constant->type))
        arrput(d->interp->presets, ((Preset){to, slot_from_bits(d->interp, constant->type->kind, constant->bits)}));
    for (uint32_t i = 0; i < constant->operand_count; i++) {
        preset_constant(d, to, constant->operands[i]);
        to += size_of(d, constant->operands[i]->type);
    }
}

static void preset_address(Interpreter *interp, Register to, Value *address) {
    uint32_t place = hmget(interp->globals, address->global->name);
    if (address->type->space == SPACE_PRIVATE) {
        arrput(interp->private_addresses, ((Preset){to, place}));
    } else {
        Slot *memory = address->type->space == SPACE_SHARED ? interp->shared : interp->uniforms;
        arrput(interp->presets, ((Preset){to, pointer_to(memory + place)}));
    }
}

static Register use(Decoder *d, Value *value) {
    if (is_local_value(value))
        return d->notes[value->id].first;
    ptrdiff_t known = hmgeti(d->interp->constants, value);
    if (known >= 0)
        return d->interp->constants[known].value;
    Register to = new_registers(d, size_of(d, value->type));
    hmput(d->interp->constants, value, to);
    if (is_constant(value))
        preset_constant(d, to, value);
    else
        preset_address(d->interp, to, value);
    return to;
}

static Register operand(Decoder *d, uint32_t index) {
    return index < d->inst->operand_count ? use(d, d->inst->operands[index]) : 0;
}

// Whether a pointer is known to address registers, so that an access is a move.
static bool storage_of(Decoder *d, Value *pointer, Register *storage) {
    *storage = is_local_value(pointer) ? d->notes[pointer->id].storage : 0;
    return is_local_value(pointer) && d->notes[pointer->id].has_storage;
}

// ---- Code ----

static uint32_t here(const Decoder *d) { return LEN(d->interp->code); }

static uint32_t emit(Decoder *d, Code code) {
    code.inst = code.inst ? code.inst : d->inst;
    code.site = d->site;
    code.cost = MAX(code.cost, 1) + code.size / LEAVES_PER_STEP;
    arrput(d->interp->code, code);
    return here(d) - 1;
}

static void jump_here(Decoder *d, uint32_t jump) { d->interp->code[jump].to = here(d); }

static void emit_copy(Decoder *d, Register to, Register from, uint32_t size) {
    if (size && to != from)
        emit(d, (Code){size == 1 ? DO_MOVE : DO_COPY, .to = to, .a = from, .size = size});
}

static void copy_value(Decoder *d, Register to, Value *value) {
    emit_copy(d, to, use(d, value), size_of(d, value->type));
}

static void observe(Decoder *d, Value *value, Value *holder) {
    if (d->interp->options.observe && holder->type->kind != TYPE_VOID && holder->type->kind != TYPE_POINTER)
        emit(d, (Code){DO_OBSERVE, .a = use(d, holder), .inst = value});
}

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
        code.cost = kind == TYPE_F16 || (op >= OP_EXP && op <= OP_ATANH) ? SLOW_EVAL_COST : EVAL_COST;
    if (op == OP_REM && kind_is_float(kind))
        code.cost = MEMORY_OP_COST;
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

static void decode_elementwise(Decoder *d, Value *inst) {
    Interpreter *interp = d->interp;
    Type *type = inst->operands[0]->type;
    TypeKind kind = slot_kind(interp, type);
    Register a = operand(d, 0), b = operand(d, 1), c = operand(d, 2), to = define(d, inst);
    if (inst->op == OP_NONZERO)
        b = use(d, constant_zero(type));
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

// ---- Histories ----

static uint32_t recorded_size(Decoder *d, Value *value) { return value->op == OP_LOOP ? 1 : size_of(d, value->type); }

// Decides where `reader` finds `value`: in the rows of the innermost loop around it that is being retraced.
// If there is no such loop, the value's own registers still hold it.
static void plan_recall(Decoder *d, Value *reader, Value *value) {
    Block *block = is_local_value(value) ? value_block(value) : NULL;
    while (block && !(block->owner && d->notes[block->owner->id].open_reverse))
        block = block_parent(block);
    if (!block)
        return;
    Note *loop = &d->notes[block->owner->id], *note = &d->notes[value->id];
    if (note->recorder != block->owner) {
        note->recorder = block->owner;
        note->column = loop->row_size;
        loop->row_size += recorded_size(d, value);
        reserve_slots(d->interp, recorded_size(d, value), reader->loc);
        arrput(loop->recorded, ((Recorded){value, note->column}));
    }
    d->notes[reader->id].source = loop->open_reverse;
    d->notes[reader->id].source_column = note->column;
}

static void plan_histories(Decoder *d, Block *region) {
    FOR_INSTS (inst, region) {
        if (inst->op == OP_SAVED)
            plan_recall(d, inst, inst->operands[0]);
        if (inst->op != OP_REVERSE) {
            FOR_REGIONS (inner, inst)
                plan_histories(d, inner);
            continue;
        }
        Note *loop = &d->notes[inst->control->loop->id];
        if (!loop->retraced) {
            loop->retraced = true;
            loop->row_size = 1;
            loop->first = new_registers(d, 1);
            arrput(d->retraced, inst->control->loop);
        }
        plan_recall(d, inst, inst->control->loop);
        Value *outer = loop->open_reverse;
        loop->open_reverse = inst;
        plan_histories(d, loop_body(inst));
        loop->open_reverse = outer;
    }
}

static void recall(Decoder *d, Value *reader, Register to, Value *value) {
    const Note *note = &d->notes[reader->id];
    uint32_t size = recorded_size(d, value);
    if (note->source)
        emit(d, (Code){DO_RECALL, .to = to, .a = use(d, note->source), .b = note->source_column, .size = size});
    else
        emit_copy(d, to, use(d, value), size);
}

static void record_iteration(Decoder *d, const Note *loop) {
    emit(d, (Code){DO_NEW_ROW, .a = loop->first, .size = loop->row_size});
    FOR_EACH (entry, loop->recorded)
        emit(d, (Code){DO_RECORD, .a = loop->first, .b = entry.column, .c = use(d, entry.value),
                       .size = recorded_size(d, entry.value)});
}

// ---- Control ----

// Gives a control op's results registers side by side. The parameters of a loop share them.
static void define_results(Decoder *d, Value *inst) {
    FOR_EACH (result, inst->control->results)
        define(d, result);
    FOR_EACH (param, inst->control->regions[0]->params) {
        Register to = use(d, inst->control->results[param_index]);
        d->notes[param->id].first = to;
        copy_value(d, to, inst->operands[param_index]);
    }
}

// Assigns all results at once: a value that lies in the registers of an earlier one is set aside first.
static void assign_results(Decoder *d, Value *control, Value **values) {
    Value **results = control->control->results;
    Register *sources = NULL;
    FOR_EACH (result, results) {
        Register from = use(d, values[result_index]);
        if (from >= use(d, results[0]) && from < use(d, result)) {
            from = new_registers(d, size_of(d, result->type));
            copy_value(d, from, values[result_index]);
        }
        arrput(sources, from);
    }
    FOR_EACH (from, sources)
        emit_copy(d, use(d, results[from_index]), from, size_of(d, results[from_index]->type));
    arrfree(sources);
}

static void decode_if(Decoder *d, Value *inst) {
    define_results(d, inst);
    uint32_t skip_then = emit(d, (Code){DO_JUMP_UNLESS, .a = operand(d, 0)});
    decode_region(d, inst->control->regions[0]);
    uint32_t skip_else = emit(d, (Code){.opcode = DO_JUMP});
    jump_here(d, skip_then);
    decode_region(d, inst->control->regions[1]);
    jump_here(d, skip_else);
}

static void decode_next(Decoder *d, Value *next, uint32_t top) {
    Interpreter *interp = d->interp;
    Value *loop = next->block->owner;
    d->inst = loop;
    if (d->notes[loop->id].retraced)
        record_iteration(d, &d->notes[loop->id]);
    if (interp->has_wave_ops) {
        Register counter = interp->sites[d->site].counter;
        emit(d, (Code){DO_ADD_I32, .to = counter, .a = counter, .b = use(d, constant_index(1))});
    }
    // The condition may be a parameter, which the assignment overwrites.
    Register again = use(d, next->operands[0]);
    if (op_info[next->operands[0]->op].shape != SHAPE_COMPARE) {
        again = new_registers(d, 1);
        copy_value(d, again, next->operands[0]);
    }
    assign_results(d, loop, next->operands + 1);
    emit(d, (Code){DO_REPEAT_IF, .to = top, .a = again});
}

static void decode_loop(Decoder *d, Value *inst) {
    Interpreter *interp = d->interp;
    uint32_t outer_site = d->site;
    define_results(d, inst);
    if (d->notes[inst->id].retraced)
        copy_value(d, use(d, inst), constant_index(0));
    if (interp->has_wave_ops) {
        Register counter = new_registers(d, 1);
        copy_value(d, counter, constant_index(0));
        d->site = LEN(interp->sites);
        arrput(interp->sites, ((Site){false, outer_site, here(d), counter}));
    }
    uint32_t top = here(d);
    decode_region(d, loop_body(inst));
    if (loop_body(inst)->last->op == OP_NEXT)
        decode_next(d, loop_body(inst)->last, top);
    d->site = outer_site;
}

static void decode_reverse(Decoder *d, Value *inst) {
    Interpreter *interp = d->interp;
    uint32_t outer_site = d->site;
    define_results(d, inst);
    Register row = d->notes[inst->id].first = new_registers(d, 1), counter = new_registers(d, 1);
    recall(d, inst, row, inst->control->loop);
    copy_value(d, counter, constant_index(0));
    uint32_t skip = emit(d, (Code){DO_JUMP_UNLESS, .a = row}), top = here(d);
    d->site = LEN(interp->sites);
    arrput(interp->sites, ((Site){false, outer_site, top, counter}));
    decode_region(d, loop_body(inst));
    d->inst = inst;
    emit(d, (Code){DO_ADD_I32, .to = counter, .a = counter, .b = use(d, constant_index(1))});
    emit(d, (Code){DO_RECALL, .to = row, .a = row, .size = 1});
    emit(d, (Code){DO_REPEAT_IF, .to = top, .a = row});
    jump_here(d, skip);
    d->site = outer_site;
}

static void decode_block(Decoder *d, Value *inst) {
    define_results(d, inst);
    decode_region(d, inst->control->regions[0]);
    FOR_EACH (jump, d->notes[inst->id].breaks)
        jump_here(d, jump);
    arrfree(d->notes[inst->id].breaks);
}

static Routine *declare_routine(Decoder *d, Function *function) {
    Routine *routine = &d->interp->routines[function->id];
    if (routine->declared)
        return routine;
    routine->declared = true;
    FOR_EACH (param, function_params(function)) {
        Register to = new_registers(d, size_of(d, param->type));
        arrput(routine->params, to);
    }
    routine->result = new_registers(d, size_of(d, function->result));
    routine->return_position = new_registers(d, 1);
    arrput(d->pending, function);
    return routine;
}

static void decode_call(Decoder *d, Value *inst) {
    const Routine *callee = declare_routine(d, inst->callee);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        copy_value(d, callee->params[i], inst->operands[i]);
    uint32_t position = emit(d, (Code){DO_CALL, .a = callee->return_position});
    arrput(d->calls, ((PendingCall){position, inst->callee}));
    emit_copy(d, define(d, inst), callee->result, size_of(d, inst->type));
}

static void decode_return(Decoder *d, Value *inst) {
    if (inst->operand_count)
        copy_value(d, d->routine->result, inst->operands[0]);
    if (d->retraced)
        emit(d, (Code){DO_FORGET, .a = d->history_mark});
    emit(d, (Code){DO_RETURN, .a = d->routine->return_position});
}

static void decode_detach(Decoder *d, Value *inst) {
    if (!d->interp->options.on_detach) {
        d->notes[inst->id].first = operand(d, 0);
        return;
    }
    copy_value(d, define(d, inst), inst->operands[0]);
    emit(d, (Code){DO_DETACH, .to = use(d, inst), .size = size_of(d, inst->type)});
}

static void decode_by_shape(Decoder *d, Value *inst) {
    Shape shape = op_info[inst->op].shape;
    if (op_info[inst->op].effects & EFFECT_CONVERGENT) {
        emit(d, (Code){DO_WAIT, inst->op, slot_kind(d->interp, inst->type), .to = define(d, inst), .a = operand(d, 0),
                       .b = operand(d, 1), .size = size_of(d, inst->type), .cost = WAIT_COST});
    } else if (shape == SHAPE_SAME || shape == SHAPE_COMPARE || shape == SHAPE_CAST) {
        decode_elementwise(d, inst);
    } else if (shape == SHAPE_ID || shape == SHAPE_LANE) {
        emit(d, (Code){DO_THREAD_INFO, inst->op, .to = define(d, inst), .cost = EVAL_COST});
    } else {
        emit_with_list(d, DO_MEMORY, inst->op == OP_TEXTURE_SAMPLE ? PRINT_COST : MEMORY_OP_COST);
        if (shape == SHAPE_ATOMIC)
            emit(d, (Code){DO_WAIT, inst->op, .cost = WAIT_COST});
    }
}

static void decode_inst(Decoder *d, Value *inst) {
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
    case OP_TRAP:
    case OP_TARGET_CODE:
        define(d, inst);
        emit(d, (Code){DO_TRAP, .op = inst->op});
        break;
    case OP_TARGET_IS: d->notes[inst->id].first = use(d, constant_bool(false)); break;
    case OP_CALL: decode_call(d, inst); break;
    case OP_IF: decode_if(d, inst); break;
    case OP_LOOP: decode_loop(d, inst); break;
    case OP_REVERSE: decode_reverse(d, inst); break;
    case OP_BLOCK: decode_block(d, inst); break;
    case OP_YIELD: assign_results(d, inst->block->owner, inst->operands); break;
    case OP_RETURN: decode_return(d, inst); break;
    case OP_BREAK: {
        uint32_t jump = emit(d, (Code){.opcode = DO_JUMP});
        arrput(d->notes[inst->target->id].breaks, jump);
        break;
    }
    case OP_SAVED: recall(d, inst, define(d, inst), inst->operands[0]); break;
    case OP_DETACH: decode_detach(d, inst); break;
    case OP_GRADIENT: d->notes[inst->id].first = operand(d, 0); break;
    case OP_NEXT:  // belongs to decode_loop()
    case OP_FENCE: // threads take turns
        break;
    default: decode_by_shape(d, inst);
    }
}

static void decode_region(Decoder *d, Block *region) {
    FOR_EACH (param, region->params)
        observe(d, param, param);
    FOR_INSTS (inst, region) {
        d->inst = inst;
        decode_inst(d, inst);
        observe(d, inst, inst);
        for (uint32_t i = 0; is_control(inst) && i < LEN(inst->control->results); i++)
            observe(d, inst->control->results[i], inst->control->results[i]);
    }
}

static void decode_function(Decoder *d, Function *function) {
    if (is_request(function))
        fail(function->loc, "cannot run '%s', a derivative that has no body yet: run sd-%s first", function->name,
             mode_name(function->mode));
    d->routine = &d->interp->routines[function->id];
    d->routine->start = here(d);
    d->inst = function->body->first;
    uint32_t count = function_number(function);
    d->notes = NEW_SCRATCH(Note, count);
    d->site = LEN(d->interp->sites);
    arrput(d->interp->sites, ((Site){.is_function = true, .counter = d->routine->return_position}));
    FOR_EACH (param, function_params(function))
        d->notes[param->id].first = d->routine->params[param_index];

    plan_histories(d, function->body);
    if (d->retraced) {
        d->history_mark = new_registers(d, 1);
        emit(d, (Code){DO_MARK, .to = d->history_mark});
    }
    // A loop that does not run in this call must not keep the rows of the last.
    FOR_EACH (loop, d->retraced)
        copy_value(d, use(d, loop), constant_index(0));
    decode_region(d, function->body);

    FOR_EACH (loop, d->retraced)
        arrfree(d->notes[loop->id].recorded);
    arrfree(d->retraced);
    scratch_free(d->notes);
}

const Routine *decode_routine(Interpreter *interp, Function *function) {
    if (interp->routines[function->id].declared)
        return &interp->routines[function->id];
    free_idle_threads(interp);
    Decoder d = {.interp = interp};
    const Routine *routine = declare_routine(&d, function);
    while (LEN(d.pending))
        decode_function(&d, arrpop(d.pending));
    FOR_EACH (call, d.calls)
        interp->code[call.position].to = interp->routines[call.callee->id].start;
    arrfree(d.pending);
    arrfree(d.calls);
    return routine;
}
