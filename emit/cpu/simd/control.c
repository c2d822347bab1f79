// Branches and loops under masks, and the function as a whole.
#include "emit/cpu/simd/simd.h"

static void write_inst(Writer *w, Value *inst);
static void write_contents(Writer *w, Block *region);

static const char *narrow_mask(Writer *w, const char *condition) {
    return new_vector(w, T_BOOL, "active", w->mask ? JOIN(w->mask, " & ", condition) : condition);
}

static void write_region(Writer *w, Value *inst, Block *region, const char *header, const char *mask) {
    open_scope(w->e, header);
    write_contents(w, region);
    FOR_EACH (result, inst->control->results) {
        const char *name = w->texts[result->id], *value = form_for(w, result, *region_yield(region, result_index));
        write_formatted(w->e, "%s = %s;", name, blend_text(result->type, mask, value, name));
    }
    close_scope(w->e);
}

// A region that only yields needs no code: its values are what the results start as.
static void write_if(Writer *w, Value *inst) {
    Block *const *regions = inst->control->regions;
    Block *empty = regions[1]->first == regions[1]->last   ? regions[1]
                   : regions[0]->first == regions[0]->last ? regions[0]
                                                           : NULL;
    FOR_EACH (result, inst->control->results)
        define_value(w, result, empty ? form_for(w, result, *region_yield(empty, result_index)) : NULL);
    Value *condition = inst->operands[0];
    const char *outer = w->mask, *text = scalar_form(w, condition);
    for (int i = 0; i < 2; i++) {
        if (regions[i] == empty)
            continue;
        if (same_in_lanes(w, condition)) {
            write_region(w, inst, regions[i], i && !empty ? "else" : JOIN(i ? "if (!" : "if (", text, ")"), NULL);
            continue;
        }
        w->mask = narrow_mask(w, JOIN(i ? "~" : "", text));
        write_region(w, inst, regions[i], JOIN("if (sd_any(", w->mask, "))"), i || empty ? w->mask : NULL);
        w->mask = outer;
    }
}

static void write_thread_loop(Writer *w, Value *loop) {
    Block *body = loop_body(loop);
    const char *first = w->texts[body->params[0]->id] = claim_local_name(w->e, "thread");
    Value *again = body->last->operands[0];
    const char *count = scalar_form(w, again->operands[1]);
    open_scope(w->e, format("for (uint32_t %s = 0; %s < %s; %s += SD_LANES)", first, first, count, first));
    if (w->code->threads % MAX_LANES)
        w->mask = narrow_mask(w, format("SD_MASK(sd_steps(%s, 1) < %s)", first, count));
    for (Value *inst = again->next; inst != body->last; inst = inst->next)
        write_inst(w, inst);
    w->mask = NULL;
    close_scope(w->e);
}

// Gives the parameters their next values, all at once; under `mask`, in the varying ones' active lanes alone.
static void write_carried(Writer *w, Block *body, const char *mask) {
    const char **values = NEW_ARRAY(const char *, LEN(body->params));
    FOR_EACH (param, body->params) {
        Value *next = *region_yield(body, param_index);
        const char *text = form_for(w, param, next);
        if (mask && varies(w, param))
            text = blend_text(param->type, mask, text, w->texts[param->id]);
        values[param_index] = next->op == OP_PARAM || is_pointer_step(next) ? new_variable_like(w, param, text) : text;
    }
    FOR_EACH (param, body->params)
        write_formatted(w->e, "%s = %s;", w->texts[param->id], values[param_index]);
}

// Each lane joins in when the common counter reaches its own start. Lanes that it never reaches get another round.
static void write_staggered_loop(Writer *w, Value *loop, uint32_t index) {
    Block *body = loop_body(loop);
    Value *counter = body->params[index], *result = loop->control->results[index];
    const char *outer = w->mask, *start = JOIN("(sd_i32s)", vector_form(w, loop->operands[index]));
    const char *name = w->texts[counter->id], *waiting = new_vector(w, T_BOOL, "waiting", active_mask(w));
    define_value(w, result, NULL);
    open_scope(w->e, "do");
    write_formatted(w->e, "%s = sd_extreme(%s, %d, %s);", name, start, counter_step(loop, index) > 0 ? -1 : 0, waiting);
    w->mask = new_vector(w, T_BOOL, "active", "{0}");
    open_scope(w->e, "for (;;)");
    write_formatted(w->e, "%s |= %s & SD_MASK(%s == (int32_t)%s);", w->mask, waiting, start, name);
    write_contents(w, body);
    write_carried(w, body, w->mask);
    write_formatted(w->e, "if (!%s) break;", scalar_form(w, body->last->operands[0]));
    close_scope(w->e);
    write_formatted(w->e, "%s = %s;", w->texts[result->id],
                    blend_text(result->type, w->mask, vector_form(w, counter), w->texts[result->id]));
    write_formatted(w->e, "%s &= ~%s;", waiting, w->mask);
    close_scope(w->e);
    write_formatted(w->e, "while (sd_any(%s));", waiting);
    w->mask = outer;
}

static void write_loop(Writer *w, Value *loop) {
    Block *body = loop_body(loop);
    Value **results = loop->control->results, *again = body->last->operands[0];
    uint32_t staggered = w->variations->staggered[loop->id];
    FOR_EACH (param, body->params) {
        define_value(w, param, param_index + 1 == staggered ? NULL : form_for(w, param, loop->operands[param_index]));
        w->texts[results[param_index]->id] = w->texts[param->id];
    }
    if (staggered) {
        write_staggered_loop(w, loop, staggered - 1);
        return;
    }
    // Lanes leave at different times, each with the scalar parameters as they were then.
    Value **kept = NULL;
    FOR_EACH (result, results)
        if (varies(w, result) && !varies(w, body->params[result_index]) && w->uses[result->id]) {
            define_value(w, result, NULL);
            arrput(kept, result);
        }
    const char *outer = w->mask;
    bool diverges = !same_in_lanes(w, again);
    if (diverges)
        w->mask = new_vector(w, T_BOOL, "active", active_mask(w));
    open_scope(w->e, "for (;;)");
    write_contents(w, body);
    const char *condition =
        again->op == OP_PARAM ? new_variable_like(w, again, scalar_form(w, again)) : scalar_form(w, again);
    write_carried(w, body, diverges ? w->mask : NULL);
    FOR_EACH (result, kept) {
        const char *name = w->texts[result->id];
        write_formatted(w->e, "%s = %s;", name,
                        blend_text(result->type, w->mask, vector_form(w, body->params[result->index]), name));
    }
    if (diverges)
        write_formatted(w->e, "%s &= %s;", w->mask, condition);
    write_formatted(w->e, "if (!%s) break;", diverges ? JOIN("sd_any(", w->mask, ")") : condition);
    close_scope(w->e);
    w->mask = outer;
}

static void write_scalar(Writer *w, Value *inst) {
    const char *operands[3];
    for (uint32_t i = 0; i < inst->operand_count; i++)
        operands[i] = scalar_form(w, inst->operands[i]);
    const char *text = instruction_text(w->e, inst, operands);
    if (inst->type == T_VOID)
        write_formatted(w->e, "%s;", text);
    else
        define_value(w, inst, text);
}

static void write_inst(Writer *w, Value *inst) {
    if ((inst->op == OP_ELEMENT || inst->op == OP_BYTE_ELEMENT) && !same_in_lanes(w, inst->operands[1]))
        check_buffer_size(w, inst->operands[0]);
    if (is_pointer_step(inst)) {
        w->texts[inst->id] = pointer_step_text(w, inst);
        return;
    }
    write_location(w->e, inst->loc);
    if (inst->op == OP_IF)
        write_if(w, inst);
    else if (inst->op == OP_LOOP)
        (w->is_thread_loop[inst->id] ? write_thread_loop : write_loop)(w, inst);
    else if (inst->op == OP_VAR)
        write_vector_variable(w, inst);
    else if (!varies(w, inst) || !inst->operand_count)
        write_scalar(w, inst);
    else if (inst->op == OP_LOAD)
        write_vector_load(w, inst);
    else if (inst->op == OP_STORE)
        write_vector_store(w, inst);
    else if (op_info[inst->op].shape == SHAPE_ATOMIC)
        write_vector_atomic(w, inst);
    else
        write_vector_arithmetic(w, inst);
}

static void write_contents(Writer *w, Block *region) {
    for (Value *inst = region->first; inst != region->last; inst = inst->next)
        write_inst(w, inst);
}

void write_vector_function(Emitter *e, const GroupCode *code, const Variations *variations, const char *name) {
    Function *function = code->function;
    uint32_t count = function_number(function);
    Writer w = {.e = e,
                .code = code,
                .variations = variations,
                .layouts.layout.rules = LAYOUT_C,
                .texts = NEW_SCRATCH(const char *, count),
                .uses = count_uses(function, count),
                .declared_under = NEW_SCRATCH(const char *, count),
                .is_thread_loop = NEW_SCRATCH(bool, count)};
    FOR_EACH (loop, code->thread_loops)
        w.is_thread_loop[loop->id] = true;
    begin_local_names(e);
    claim_local_name(e, intern("lane"));
    const char **parameters = NULL;
    arrput(parameters, e->dialect->context);
    FOR_EACH (param, function_params(function)) {
        w.texts[param->id] = claim_local_name(e, param->name);
        arrput(parameters, declaration(e, param->type, w.texts[param->id]));
    }
    write_location(e, function->loc);
    open_scope(e, JOIN("static void ", name, "(", comma_list(parameters, LEN(parameters)), ")"));
    write_contents(&w, function->body);
    close_scope(e);
    scratch_free(w.texts);
    scratch_free(w.uses);
    scratch_free(w.declared_under);
    scratch_free(w.is_thread_loop);
}
