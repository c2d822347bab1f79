// The loops over the rows of staged weights. Their registers and shared memory leave a processor few waves, so each
// must hide its own waits: rows go in pairs or fours, whose chains of multiply-adds interleave, and what a row reads
// from the thread's arrays is loaded an iteration ahead.
#include "passes/simt/layers/layers.h"

enum {
    MAX_PAIR_SIZE = 2048, // instructions
    MAX_SHORT_SIZE = 200, // of a row that is too soon over to hide a load, unless four go together
    MAX_KEPT = 64,
};

static bool is_row_loop(Value *loop) {
    bool reads_weights = false;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP)
            return false;
        reads_weights |= is_staged_load(inst);
    }
    return reads_weights && !(effects_of(loop) & EFFECT_CONVERGENT) && loop_trip_count(loop).most > 1;
}

static Value *build_clamped_load(Builder *b, Value *array, Value *counter, uint32_t distance) {
    Value *index = build2(b, OP_ADD, build_convert(b, T_U32, counter), constant_u32(distance));
    index = build2(b, OP_MIN, index, constant_u32(array->type->element->count - 1));
    return build_load(b, build2(b, OP_ADDRESS, array, index));
}

static void load_ahead(FormTable *forms, Value *loop, Value *load) {
    Block *body = loop_body(loop);
    Value *pointer = load->operands[0], *array = pointer->op == OP_ADDRESS ? pointer->operands[0] : NULL;
    if (!array || array->op != OP_VAR || array->type->element->kind != TYPE_ARRAY || is_inside(body, array))
        return;
    Step step = {.index = pointer->operands[1]};
    read_index(forms, &step);
    Value *counter = step.form && !step.form->symbols[1] && step.form->factors[0] == 1 ? step.form->symbols[0] : NULL;
    if (!counter || counter->op != OP_PARAM || counter->block != body || is_written_in(body, array))
        return;
    Step following = {.index = *region_yield(body, counter->index)};
    read_index(forms, &following);
    if (following.form != step.form)
        return;
    int32_t growth = following.constant;
    Builder before = builder_before(loop), start = {body, body->first, load->loc, 0};
    Value *first = build_clamped_load(&before, array, loop->operands[counter->index], (uint32_t)step.constant);
    value_add_operand(body->last,
                      build_clamped_load(&start, array, counter, (uint32_t)step.constant + (uint32_t)growth));
    value_replace(load, loop_add_carried(loop, first));
}

// The array of a pointer to one of its scalars at a constant index, or NULL.
static Value *array_at_constant(Value *pointer) {
    if (pointer->op != OP_ADDRESS || pointer->operands[0]->op != OP_VAR || !is_constant(pointer->operands[1]))
        return NULL;
    Type *type = pointer->operands[0]->type->element;
    bool fits = type->kind == TYPE_ARRAY && type->count <= MAX_KEPT && pointer->operands[1]->bits < type->count;
    return fits && type_is_scalar(type->element) ? pointer->operands[0] : NULL;
}

static bool is_only_at_constants(Block *body, Value *array) {
    FOR_INSTS_DEEP (inst, body)
        for (uint32_t i = 0; i < inst->operand_count && inst->op != OP_ADDRESS; i++) {
            Value *pointer = inst->operands[i];
            bool is_plain = (inst->op == OP_LOAD || inst->op == OP_STORE) && array_at_constant(pointer);
            if (is_local_pointer(pointer) && pointer_root(pointer) == array && !is_plain)
                return false;
        }
    return true;
}

static void keep_array(Value *loop, Value *array) {
    Builder before = builder_before(loop), after = builder_after(loop);
    bool is_written = is_written_in(loop_body(loop), array);
    Value *kept[MAX_KEPT] = {0};
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if ((inst->op != OP_LOAD && inst->op != OP_STORE) || array_at_constant(inst->operands[0]) != array)
            continue;
        uint32_t index = (uint32_t)inst->operands[0]->operands[1]->bits;
        if (!kept[index]) {
            kept[index] = build_var(&before, array->type->element->element, array->name);
            build_store(&before, kept[index], build_load(&before, build_address(&before, array, index)));
            if (is_written)
                build_store(&after, build_address(&after, array, index), build_load(&after, kept[index]));
        }
        inst->operands[0] = kept[index];
    }
}

// Other loops index the layer's input and its adjoint at run time, so they lie in memory. This one need not leave them
// there.
static void keep_in_registers(Value *loop) {
    Block *body = loop_body(loop);
    Value *refused = NULL;
    FOR_INSTS_DEEP (inst, body) {
        Value *array = inst->op == OP_LOAD ? array_at_constant(inst->operands[0]) : NULL;
        if (!array || array == refused || is_inside(body, array))
            continue;
        if (is_only_at_constants(body, array))
            keep_array(loop, array);
        else
            refused = array;
    }
}

// Whether a branch skips nothing but a row's multiply-adds. A GPU can skip each at no cost, and load their weights
// early.
static bool only_multiplies(Value *branch) {
    FOR_REGIONS (arm, branch)
        for (Value *inst = arm->first; inst != arm->last; inst = inst->next)
            if (!is_staged_load(inst) && (!may_speculate(inst) || op_info[inst->op].cost > 1))
                return false;
    FOR_EACH (result, branch->control->results)
        if (!type_is_scalar(result->type))
            return false;
    return has_staged_loads(branch->control->regions[0]);
}

static uint32_t rows_at_once(Value *loop) {
    TripCount trips = loop_trip_count(loop);
    uint32_t size = block_size(loop_body(loop));
    if (!trips.exact || trips.most % 2 || 2 * size > MAX_PAIR_SIZE)
        return 1;
    return size < MAX_SHORT_SIZE && trips.most % 4 == 0 && trips.most > 4 ? 4 : 2;
}

static void overlap_rows(Function *kernel) {
    Value **loops = NULL;
    FOR_INSTS_DEEP (inst, kernel->body)
        if (inst->op == OP_LOOP && !(inst->flags & VALUE_KEEP_LOOP) && is_row_loop(inst))
            arrput(loops, inst);
    if (!loops)
        return;
    FOR_EACH (loop, loops)
        keep_in_registers(loop);
    promote_variables(kernel);
    optimize_memory(kernel);
    FOR_EACH (loop, loops) {
        if (!loop->block) // it was dead
            continue;
        uint32_t rows = rows_at_once(loop);
        FOR_INSTS (inst, loop_body(loop))
            if (inst->op == OP_IF && only_multiplies(inst))
                replace_with_selects(inst);
        function_resolve(kernel);
        if (rows > 1)
            unroll_loop_by(loop, rows);
        loop->flags |= VALUE_KEEP_LOOP;
    }
    fold_values(kernel);

    FormTable forms = {0};
    function_number(kernel);
    FOR_EACH (loop, loops)
        if (loop->block)
            FOR_INSTS (inst, loop_body(loop))
                if (inst->op == OP_LOAD && type_is_scalar(type_lane(inst->type)))
                    load_ahead(&forms, loop, inst);
    arrfree(loops);
    hmfree(forms.forms);
    function_resolve(kernel);
    simplify_function(kernel);
}

void pass_overlap_rows(Module *module) {
    bool has_shared_memory = false;
    FOR_EACH (global, module->globals)
        has_shared_memory |= global->address->type->space == SPACE_SHARED;
    FOR_EACH (kernel, has_shared_memory ? module->functions : NULL)
        if (kernel->flags & FUNCTION_ENTRY)
            overlap_rows(kernel);
}
