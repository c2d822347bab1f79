// The loops over the rows of staged weights. Their registers and shared memory leave a processor few waves, so each
// must hide its own waits: rows go in pairs, whose chains of multiply-adds interleave, and what a row reads from the
// thread's arrays is loaded an iteration ahead.
#include "passes/simt/sums/sums.h"

enum { ROWS_AT_ONCE = 2, MIN_TRIPS = 8, MAX_PAIR_SIZE = 2048 };

static bool is_row_loop(Value *loop) {
    bool reads_weights = false;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        if (inst->op == OP_LOOP)
            return false;
        reads_weights |= inst->op == OP_LOAD && inst->flags & VALUE_PREFER_RECOMPUTE &&
                         inst->operands[0]->type->space == SPACE_SHARED;
    }
    return reads_weights && !(effects_of(loop) & EFFECT_CONVERGENT) && loop_trip_count(loop).most >= MIN_TRIPS;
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
    int32_t growth = 0;
    if (!counter || counter->block != body || !is_counter(counter, &growth) || is_written_in(body, array))
        return;
    Builder before = builder_before(loop), start = {body, body->first, load->loc, 0};
    Value *first = build_clamped_load(&before, array, loop->operands[counter->index], (uint32_t)step.constant);
    value_add_operand(body->last,
                      build_clamped_load(&start, array, counter, (uint32_t)step.constant + (uint32_t)growth));
    value_replace(load, loop_add_carried(loop, first));
}

static void overlap_rows(Function *kernel) {
    Value **loops = NULL;
    FOR_INSTS_DEEP (inst, kernel->body)
        if (inst->op == OP_LOOP && !(inst->flags & VALUE_KEEP_LOOP) && is_row_loop(inst))
            arrput(loops, inst);
    if (!loops)
        return;
    FOR_EACH (loop, loops) {
        TripCount trips = loop_trip_count(loop);
        if (trips.exact && trips.most % ROWS_AT_ONCE == 0 &&
            ROWS_AT_ONCE * block_size(loop_body(loop)) <= MAX_PAIR_SIZE)
            unroll_loop_by(loop, ROWS_AT_ONCE);
        loop->flags |= VALUE_KEEP_LOOP;
    }
    fold_values(kernel);

    FormTable forms = {0};
    function_number(kernel);
    FOR_EACH (loop, loops)
        if (loop->block) // unless it was dead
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
