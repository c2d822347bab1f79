// Functions, and regions as structured control flow.
#include "emit/spirv/writer.h"

static void write_contents(Writer *w, Block *region);

static void begin_block(Writer *w, Id label) {
    spv_put(w, SECTION_CODE, SpvOpLabel, WORDS(label));
    w->label = label;
}

static void define(Writer *w, Value *value, Id id) {
    // An op that changes nothing in SPIR-V hands on an older id, which has its name already.
    if (id && id + 1 == w->next_id)
        spv_give_name(w, id, value->name);
    w->values[value->id] = id;
}

static void write_if(Writer *w, Value *inst) {
    Block **regions = inst->control->regions;
    Value **results = inst->control->results;
    Id condition = spv_value_id(w, inst->operands[0]), merge = new_id(w), starts[2], ends[2];
    for (int side = 0; side < 2; side++) {
        // An empty side goes straight to the merge; only one may, or a phi could not tell them apart.
        bool empty = regions[side]->first == regions[side]->last && (side == 0 || starts[0] != merge);
        starts[side] = empty ? merge : new_id(w);
        ends[side] = w->label;
    }
    spv_put(w, SECTION_CODE, SpvOpSelectionMerge, WORDS(merge, SpvSelectionControlMaskNone));
    spv_put(w, SECTION_CODE, SpvOpBranchConditional, WORDS(condition, starts[0], starts[1]));
    for (int side = 0; side < 2; side++) {
        if (starts[side] == merge)
            continue;
        begin_block(w, starts[side]);
        write_contents(w, regions[side]);
        spv_put(w, SECTION_CODE, SpvOpBranch, WORDS(merge));
        ends[side] = w->label;
    }
    begin_block(w, merge);
    FOR_EACH (result, results) {
        Id type = type_id(w, result->type), first = spv_value_id(w, *region_yield(regions[0], result_index));
        Id second = spv_value_id(w, *region_yield(regions[1], result_index));
        define(w, result, spv_compute(w, SpvOpPhi, type, WORDS(first, ends[0], second, ends[1])));
    }
}

static void write_switch(Writer *w, Value *inst) {
    uint32_t region_count = inst->control->region_count;
    Id merge = new_id(w), *blocks = NEW_ARRAY(Id, region_count), *words = NULL;
    Value **label = inst->operands + 1;
    arrput(words, spv_value_id(w, inst->operands[0]));
    arrput(words, 0); // the default
    for (uint32_t i = 0; i < region_count; i++) {
        blocks[i] = new_id(w);
        if (!inst->control->regions[i]->label_count)
            words[1] = blocks[i];
        for (uint32_t k = 0; k < inst->control->regions[i]->label_count; k++) {
            arrput(words, (uint32_t)(*label++)->bits);
            arrput(words, blocks[i]);
        }
    }
    spv_put(w, SECTION_CODE, SpvOpSelectionMerge, WORDS(merge, SpvSelectionControlMaskNone));
    spv_put(w, SECTION_CODE, SpvOpSwitch, LEN(words), words);
    for (uint32_t i = 0; i < region_count; i++) {
        begin_block(w, blocks[i]);
        write_contents(w, inst->control->regions[i]);
        spv_put(w, SECTION_CODE, SpvOpBranch, WORDS(merge));
        blocks[i] = w->label; // where it ends
    }
    begin_block(w, merge);
    FOR_EACH (result, inst->control->results) {
        arrfree(words);
        for (uint32_t i = 0; i < region_count; i++) {
            Id value = spv_value_id(w, *region_yield(inst->control->regions[i], result_index));
            arrput(words, value);
            arrput(words, blocks[i]);
        }
        define(w, result, spv_compute(w, SpvOpPhi, type_id(w, result->type), LEN(words), words));
    }
    arrfree(words);
}

bool spv_differs_in_group(Writer *w, Value *value) {
    if (!w->uniformity.values)
        w->uniformity = find_uniformity(w->function, (WaveModel){0});
    return !is_same_in(&w->uniformity, value, SAME_IN_GROUP);
}

static SpvLoopControlMask loop_control(const Value *loop) {
    if (loop->flags & VALUE_KEEP_LOOP)
        return SpvLoopControlDontUnrollMask;
    return loop->flags & (VALUE_UNROLL | VALUE_FORCE_UNROLL) ? SpvLoopControlUnrollMask : SpvLoopControlMaskNone;
}

// A loop that threads may leave at different times is tested at its top, so that its results are the header's phis.
// Mesa's lavapipe, up to 22.3 at least, lets the threads that go on overwrite any other value of those that have left.
static void write_loop(Writer *w, Value *loop) {
    enum { PHI_WORDS = 7, CARRIED_WORD = 5 };
    Block *body = loop_body(loop);
    Value *again = body->last->operands[0];
    bool tests_first = body->params && spv_differs_in_group(w, again);
    Id before = w->label, header = new_id(w), start = new_id(w), latch = new_id(w), merge = new_id(w);
    spv_put(w, SECTION_CODE, SpvOpBranch, WORDS(header));
    begin_block(w, header);
    uint32_t phis = LEN(w->sections[SECTION_CODE]);
    FOR_EACH (param, body->params) {
        Id type = type_id(w, param->type), initial = spv_value_id(w, loop->operands[param_index]);
        define(w, param, spv_compute(w, SpvOpPhi, type, WORDS(initial, before, 0, latch)));
    }
    Id goes_on = 0;
    if (tests_first) {
        Id type = type_id(w, T_BOOL);
        goes_on = spv_compute(w, SpvOpPhi, type, WORDS(spv_constant_id(w, constant_bool(true)), before, 0, latch));
    }
    spv_put(w, SECTION_CODE, SpvOpLoopMerge, WORDS(merge, latch, loop_control(loop)));
    if (tests_first)
        spv_put(w, SECTION_CODE, SpvOpBranchConditional, WORDS(goes_on, start, merge));
    else
        spv_put(w, SECTION_CODE, SpvOpBranch, WORDS(start));

    begin_block(w, start);
    write_contents(w, body);
    if (tests_first)
        spv_put(w, SECTION_CODE, SpvOpBranch, WORDS(latch));
    else
        spv_put(w, SECTION_CODE, SpvOpBranchConditional, WORDS(spv_value_id(w, again), latch, merge));
    begin_block(w, latch);
    spv_put(w, SECTION_CODE, SpvOpBranch, WORDS(header));

    uint32_t *carried = w->sections[SECTION_CODE] + phis + CARRIED_WORD;
    FOR_EACH (result, loop->control->results) {
        *carried = spv_value_id(w, *region_yield(body, result_index));
        w->values[result->id] = tests_first ? w->values[body->params[result_index]->id] : *carried;
        carried += PHI_WORDS;
    }
    if (tests_first)
        *carried = spv_value_id(w, again);
    begin_block(w, merge);
}

static void note_location(Writer *w, Loc loc) {
    if (!loc.line)
        return;
    if (w->options->debug_lines)
        spv_put(w, SECTION_CODE, SpvOpLine, WORDS(spv_string_id(w, source_path(loc.file)), loc.line, loc.column));
    w->loc = loc;
}

// All but the terminator.
static void write_contents(Writer *w, Block *region) {
    for (Value *inst = region->first; inst != region->last; inst = inst->next) {
        note_location(w, inst->loc);
        if (inst->op == OP_IF)
            write_if(w, inst);
        else if (inst->op == OP_SWITCH)
            write_switch(w, inst);
        else if (inst->op == OP_LOOP)
            write_loop(w, inst);
        else if (inst->op != OP_VAR)
            define(w, inst, spv_write_instruction(w, inst));
    }
}

static Id signature_id(Writer *w, Function *function) {
    Words types = NULL;
    Id result = type_id(w, function->result);
    arrput(types, result);
    FOR_EACH (param, function_params(function)) {
        Id type = type_id(w, param->type);
        arrput(types, type);
    }
    Id id = spv_declare(w, SpvOpTypeFunction, 0, LEN(types), types);
    arrfree(types);
    return id;
}

void spv_write_function(Writer *w, Function *function) {
    w->function = function;
    w->loc = function->loc;
    uint32_t id_count = function_number(function);
    w->values = NEW_SCRATCH(Id, id_count);
    Id id = w->functions[function->id].id, signature = signature_id(w, function);
    SpvFunctionControlMask control =
        function->flags & FUNCTION_NO_INLINE ? SpvFunctionControlDontInlineMask : SpvFunctionControlMaskNone;
    spv_put(w, SECTION_CODE, SpvOpFunction, WORDS(type_id(w, function->result), id, control, signature));
    spv_give_name(w, id, function->name);
    FOR_EACH (param, function_params(function))
        define(w, param, spv_compute(w, SpvOpFunctionParameter, type_id(w, param->type), 0, NULL));

    begin_block(w, new_id(w));
    FOR_INSTS_DEEP (inst, function->body)
        if (inst->op == OP_VAR)
            define(w, inst, spv_compute(w, SpvOpVariable, type_id(w, inst->type), WORDS(SpvStorageClassFunction)));
    write_contents(w, function->body);
    Value *exit = function->body->last;
    if (exit->operand_count)
        spv_put(w, SECTION_CODE, SpvOpReturnValue, WORDS(spv_value_id(w, exit->operands[0])));
    else
        spv_put(w, SECTION_CODE, SpvOpReturn, 0, NULL);
    spv_put(w, SECTION_CODE, SpvOpFunctionEnd, 0, NULL);
    scratch_free(w->values);
    free_uniformity(&w->uniformity);
}
