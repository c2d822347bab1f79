// From functions of nested regions to flat code on registers.
#include "ir/derivative.h"
#include "ir/interp/decoder.h"

// ---- Constants and globals ----

static void preset_constant(Decoder *d, Register to, Value *constant) {
    TypeKind kind = type_lane(constant->type)->kind;
    for (uint32_t lane = 0; constant->bits && lane < type_lane_count(constant->type); lane++)
        arrput(d->interp->presets, ((Preset){to + lane, slot_from_bits(d->interp, kind, constant->bits)}));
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

Register registers_of(Decoder *d, Value *value) {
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

// ---- Functions ----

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

static void count_runs(Decoder *d, Value *inst) {
    uint32_t position = emit(d, (Code){DO_COUNT, .a = LEN(d->interp->counts)});
    d->interp->code[position].cost = 0;
    arrput(d->interp->counts, ((InstructionCount){inst, 0}));
}

void decode_region(Decoder *d, Block *region) {
    FOR_EACH (param, region->params)
        observe(d, param, param);
    FOR_INSTS (inst, region) {
        d->inst = inst;
        if (d->interp->options.count)
            count_runs(d, inst);
        if (inst->op == OP_CALL)
            decode_call(d, inst);
        else if (inst->op == OP_RETURN)
            decode_return(d, inst);
        else if (!decode_control_op(d, inst))
            decode_data_op(d, inst);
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
    d->notes = NEW_SCRATCH(Note, count + SPARE_NOTES);
    d->first_spare_note = count;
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
        copy_value(d, registers_of(d, loop), constant_index(0));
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
