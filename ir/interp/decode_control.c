// Decodes regions into jumps. A loop that a reverse sweep retraces also records a row for each iteration.
#include "ir/interp/decoder.h"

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

void plan_histories(Decoder *d, Block *region) {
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
        emit(d,
             (Code){DO_RECALL, .to = to, .a = registers_of(d, note->source), .b = note->source_column, .size = size});
    else
        emit_copy(d, to, registers_of(d, value), size);
}

static void record_iteration(Decoder *d, const Note *loop) {
    emit(d, (Code){DO_NEW_ROW, .a = loop->first, .size = loop->row_size});
    FOR_EACH (entry, loop->recorded)
        emit(d, (Code){DO_RECORD, .a = loop->first, .b = entry.column, .c = registers_of(d, entry.value),
                       .size = recorded_size(d, entry.value)});
}

// ---- Control ----

// Gives a control op's results registers side by side. The parameters of a loop share them.
static void define_results(Decoder *d, Value *inst) {
    FOR_EACH (result, inst->control->results)
        define(d, result);
    FOR_EACH (param, inst->control->regions[0]->params) {
        Register to = registers_of(d, inst->control->results[param_index]);
        d->notes[param->id].first = to;
        copy_value(d, to, inst->operands[param_index]);
    }
}

// Assigns all results at once: a value that lies in the registers of an earlier one is set aside first.
static void assign_results(Decoder *d, Value *control, Value **values) {
    Value **results = control->control->results;
    Register *sources = NULL;
    FOR_EACH (result, results) {
        Register from = registers_of(d, values[result_index]);
        if (from >= registers_of(d, results[0]) && from < registers_of(d, result)) {
            from = new_registers(d, size_of(d, result->type));
            copy_value(d, from, values[result_index]);
        }
        arrput(sources, from);
    }
    FOR_EACH (from, sources)
        emit_copy(d, registers_of(d, results[from_index]), from, size_of(d, results[from_index]->type));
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

// Gives a jump that is taken unless the selector, or the union's tag, is the label.
static uint32_t jump_unless_equal(Decoder *d, Value *branch, Value *label) {
    Register is_equal = new_registers(d, 1);
    d->inst = branch;
    emit(d, (Code){DO_EVAL, OP_EQ, label->type->kind, .to = is_equal, .a = operand(d, 0), .b = registers_of(d, label),
                   .c = is_equal});
    return emit(d, (Code){DO_JUMP_UNLESS, .a = is_equal});
}

// Tests each label in turn. Then come the regions, in order, each with a jump to the end.
static void decode_switch(Decoder *d, Value *inst) {
    uint32_t region_count = inst->control->region_count, **entries = NEW_ARRAY(uint32_t *, region_count), *exits = NULL;
    uint32_t next_label = 1, otherwise = region_count - 1;
    define_results(d, inst);
    for (uint32_t i = 0; i < region_count; i++) {
        uint32_t label_count = inst->op == OP_DISPATCH ? 1 : inst->control->regions[i]->label_count;
        otherwise = label_count ? otherwise : i;
        for (; label_count; label_count--) {
            Value *label = inst->op == OP_DISPATCH ? constant_bits(T_U32, i) : inst->operands[next_label++];
            uint32_t next_test = jump_unless_equal(d, inst, label), entry = emit(d, (Code){.opcode = DO_JUMP});
            arrput(entries[i], entry);
            jump_here(d, next_test);
        }
    }
    uint32_t default_entry = emit(d, (Code){.opcode = DO_JUMP});
    arrput(entries[otherwise], default_entry);
    for (uint32_t i = 0; i < region_count; i++) {
        FOR_EACH (entry, entries[i])
            jump_here(d, entry);
        decode_region(d, inst->control->regions[i]);
        uint32_t exit = emit(d, (Code){.opcode = DO_JUMP});
        arrput(exits, exit);
    }
    FOR_EACH (exit, exits)
        jump_here(d, exit);
    arrfree(exits);
}

static void decode_next(Decoder *d, Value *next, uint32_t top) {
    Interpreter *interp = d->interp;
    Value *loop = next->block->owner;
    d->inst = loop;
    if (d->notes[loop->id].retraced)
        record_iteration(d, &d->notes[loop->id]);
    if (interp->has_wave_ops) {
        Register counter = interp->sites[d->site].counter;
        emit(d, (Code){DO_ADD_I32, .to = counter, .a = counter, .b = registers_of(d, constant_index(1))});
    }
    // The condition may be a parameter, which the assignment overwrites.
    Register again = registers_of(d, next->operands[0]);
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
        copy_value(d, registers_of(d, inst), constant_index(0));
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

// Threads meet where their counters agree. Those of a sweep must agree for the same iteration of the primal, so each
// starts lower by the number of its rows.
static void align_counter(Decoder *d, Register counter, Register last_row) {
    Register row = new_registers(d, 1);
    copy_value(d, counter, constant_index(INT32_MAX));
    emit_copy(d, row, last_row, 1);
    uint32_t top = here(d);
    emit(d, (Code){DO_ADD_I32, .to = counter, .a = counter, .b = registers_of(d, constant_int(T_I32, -1))});
    emit(d, (Code){DO_RECALL, .to = row, .a = row, .size = 1});
    emit(d, (Code){DO_REPEAT_IF, .to = top, .a = row});
}

static void decode_reverse(Decoder *d, Value *inst) {
    Interpreter *interp = d->interp;
    uint32_t outer_site = d->site;
    define_results(d, inst);
    Register row = d->notes[inst->id].first = new_registers(d, 1), counter = new_registers(d, 1);
    recall(d, inst, row, inst->control->loop);
    copy_value(d, counter, constant_index(0));
    uint32_t skip = emit(d, (Code){DO_JUMP_UNLESS, .a = row});
    if (effects_of(inst) & EFFECT_CONVERGENT)
        align_counter(d, counter, row);
    uint32_t top = here(d);
    d->site = LEN(interp->sites);
    arrput(interp->sites, ((Site){false, outer_site, top, counter}));
    decode_region(d, loop_body(inst));
    d->inst = inst;
    emit(d, (Code){DO_ADD_I32, .to = counter, .a = counter, .b = registers_of(d, constant_index(1))});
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

static void decode_break(Decoder *d, Value *inst) {
    uint32_t jump = emit(d, (Code){.opcode = DO_JUMP});
    arrput(d->notes[inst->target->id].breaks, jump);
}

bool decode_control_op(Decoder *d, Value *inst) {
    switch (inst->op) {
    case OP_IF: decode_if(d, inst); break;
    case OP_SWITCH:
    case OP_DISPATCH: decode_switch(d, inst); break;
    case OP_LOOP: decode_loop(d, inst); break;
    case OP_REVERSE: decode_reverse(d, inst); break;
    case OP_BLOCK: decode_block(d, inst); break;
    case OP_BREAK: decode_break(d, inst); break;
    case OP_YIELD: assign_results(d, inst->block->owner, inst->operands); break;
    case OP_NEXT: break; // belongs to decode_loop()
    case OP_SAVED: recall(d, inst, define(d, inst), inst->operands[0]); break;
    default: return false;
    }
    return true;
}
