#include "passes/autodiff/plan/retrace.h"
#include "ir/target/layout.h"

uint64_t bytes_of(Type *type) { return layout_extent((Layout){LAYOUT_NATURAL, false}, type).size; }

Value *enclosing_loop(Value *value) {
    Value *owner = value_block(value)->owner;
    while (owner && owner->op != OP_LOOP)
        owner = owner->block->owner;
    return owner;
}

// ---- Memory ----

static void note_write(Memory *memory, Access **writes, Access write) {
    Op op = write.inst->op;
    // After a barrier, other threads' writes show. Those of a kernel's threads are its own.
    bool is_about_order = op == OP_BARRIER || op == OP_FENCE;
    if (op == OP_PRINT || op == OP_TRAP || (is_about_order && (memory->function->flags & FUNCTION_ENTRY)))
        return;
    FOR_EACH (known, *writes)
        if (known.origin.path == write.origin.path && known.spaces == write.spaces && known.field == write.field)
            return;
    arrput(*writes, write);
}

static void note_outside_writes(Memory *memory, Value *inst) {
    Access *writes = find_accesses_outside(memory->function, inst, EFFECT_WRITES_OUTSIDE);
    FOR_EACH (write, writes)
        note_write(memory, inst->flags & VALUE_ADJOINT ? &memory->sweep_writes : &memory->primal_writes, write);
    arrfree(writes);
}

// Any two writable parameters may be one buffer. But no one keeps a gradient where its primal is still to be read.
static bool is_written(const Memory *memory, const Access *read) {
    Overlap tolerated = memory->assumes_no_overlap ? OVERLAP_IF_BOUND_SO : OVERLAP_NEVER;
    FOR_EACH (write, memory->primal_writes)
        if (overlap_of(read, &write) > tolerated)
            return true;
    FOR_EACH (write, memory->sweep_writes)
        if (overlap_of(read, &write) == OVERLAP_POSSIBLE)
            return true;
    return !op_has(read->inst->op, TRAIT_ACCESSES);
}

static bool reads_what_is_written(const Memory *memory, Value *inst) {
    Access *reads = find_accesses_outside(memory->function, inst, EFFECT_READS_OUTSIDE);
    bool does = false;
    FOR_EACH (read, reads)
        does |= is_written(memory, &read);
    arrfree(reads);
    return does;
}

Memory find_memory(Function *function) {
    Memory memory = {.function = function, .size = function_number(function)};
    memory.writes = NEW_SCRATCH(Value **, memory.size);
    memory.marks = NEW_SCRATCH(uint32_t, memory.size);
    FOR_INSTS_DEEP (inst, function->body) {
        Effects effects = is_control(inst) ? 0 : effects_of(inst);
        if (effects & EFFECT_WRITES_OUTSIDE)
            note_outside_writes(&memory, inst);
        for (uint32_t i = 0; (effects & EFFECT_WRITES_LOCAL) && i < inst->operand_count; i++)
            if (is_local_pointer(inst->operands[i]))
                arrput(memory.writes[pointer_root(inst->operands[i])->id], inst);
    }
    return memory;
}

void free_memory(Memory *memory) {
    for (uint32_t id = 0; id < memory->size; id++)
        arrfree(memory->writes[id]);
    arrfree(memory->primal_writes);
    arrfree(memory->sweep_writes);
    scratch_free(memory->writes);
    scratch_free(memory->marks);
}

bool outlasts(const Memory *memory, Value *root, Value *inst) {
    for (Value *loop; (loop = enclosing_loop(inst));)
        inst = loop;
    return !LEN(memory->writes[root->id]) || arrlast(memory->writes[root->id])->id < inst->id;
}

// Local memory aside.
static bool can_run_again(Memory *memory, Value *inst) {
    Effects effects = effects_of(inst);
    if (effects & (EFFECT_WRITES_OUTSIDE | EFFECT_CONVERGENT))
        return false;
    return !(effects & EFFECT_READS_OUTSIDE) || !reads_what_is_written(memory, inst);
}

bool can_recompute(Memory *memory, Value *inst) {
    Effects effects = effects_of(inst);
    if (effects & EFFECT_WRITES_LOCAL)
        return false;
    for (uint32_t i = 0; (effects & EFFECT_READS_LOCAL) && i < inst->operand_count; i++)
        if (is_local_pointer(inst->operands[i]) && !outlasts(memory, pointer_root(inst->operands[i]), inst))
            return false;
    return can_run_again(memory, inst);
}

// ---- Where floats come from ----

bool is_decision(const Value *inst) {
    if (!inst->operand_count || !type_is_float(inst->operands[0]->type))
        return false;
    return op_has(inst->op, TRAIT_JUMPS) || (op_info[inst->op].shape == SHAPE_CAST && !type_is_float(inst->type));
}

void visit_float_inputs(const Memory *memory, Value *value, void (*visit)(void *data, Value *input), void *data) {
    Value *owner = value->op == OP_RESULT ? value->owner : value->op == OP_PARAM ? value->block->owner : NULL;
    if (owner && owner->op == OP_LOOP)
        visit(data, owner->operands[value->index]);
    if (owner)
        FOR_REGIONS (region, owner)
            visit(data, *region_yield(region, value->index));
    for (uint32_t i = 0; i < value->operand_count; i++) {
        Value *operand = value->operands[i];
        if (is_local_pointer(operand))
            FOR_EACH (write, memory->writes[pointer_root(operand)->id])
                visit(data, write);
        else if (!type_is_int(operand->type) && !type_is_bool(operand->type))
            visit(data, operand);
    }
}

// ---- Slices ----

typedef struct {
    Memory *memory;
    Value *loop;
    uint32_t last_id;
    Slice slice;
} Slicer;

static bool is_inside(const Slicer *s, const Value *value) {
    return value->id > s->loop->id && value->id <= s->last_id;
}

static void need(Slicer *s, Value *value) {
    if (!is_local_value(value) || s->memory->marks[value->id] == s->slice.stamp)
        return;
    s->memory->marks[value->id] = s->slice.stamp;
    // An address is worked out again, since it may have to lead into a copy.
    if (is_inside(s, value) || is_local_pointer(value))
        arrput(s->slice.members, value);
    else
        arrput(s->slice.inputs, value);
}

static void need_variable(Slicer *s, Value *root) {
    FOR_EACH (write, s->memory->writes[root->id])
        if (is_inside(s, write))
            need(s, write);
    if (!is_inside(s, root) && !outlasts(s->memory, root, s->loop))
        arrput(s->slice.variables, root);
}

static void follow(Slicer *s, Value *value) {
    Value *owner = value_block(value)->owner;
    if (is_local_pointer(value) && value->op != OP_ADDRESS) {
        need_variable(s, value);
    } else if (value->op == OP_PARAM) {
        need(s, owner->operands[value->index]);
        need(s, *region_yield(value->block, value->index));
    } else if (value->op == OP_RESULT) {
        need(s, value->owner);
        FOR_REGIONS (region, value->owner)
            need(s, *region_yield(region, value->index));
        if (value->owner->op == OP_LOOP)
            need(s, loop_body(value->owner)->params[value->index]);
    } else if (value->op == OP_LOOP) {
        need(s, loop_body(value)->last->operands[0]);
    } else {
        for (uint32_t i = 0; i < value->operand_count; i++)
            need(s, value->operands[i]);
        if (!is_control(value) && !s->slice.obstacle && !can_run_again(s->memory, value))
            s->slice.obstacle = value;
    }
    if (is_inside(s, value) && owner != s->loop)
        need(s, owner);
}

// What running a loop puts on tapes: not what an inner loop tapes when it is run again by itself.
static void need_stored(Slicer *s, Block *region) {
    FOR_EACH (param, region->params)
        if (param->flags & VALUE_STORED)
            need(s, param);
    FOR_INSTS (inst, region) {
        if (inst->flags & VALUE_STORED)
            need(s, inst);
        if (!is_control(inst))
            continue;
        FOR_EACH (result, inst->control->results)
            if (result->flags & VALUE_STORED)
                need(s, result);
        FOR_REGIONS (inner, inst)
            if (!(inst->flags & VALUE_RERUN))
                need_stored(s, inner);
    }
}

Slice slice_loop(Memory *memory, Value *loop, SliceGoal goal, Value *result) {
    Block *body = loop_body(loop);
    Slicer s = {memory, loop, body->last->id, {.stamp = context_next_stamp()}};
    if (goal != SLICE_FOR_REFILL)
        need(&s, body->last->operands[0]);
    if (goal != SLICE_FOR_RESULTS)
        need_stored(&s, body);
    FOR_EACH (own, goal == SLICE_FOR_REFILL ? NULL : loop->control->results)
        if (own == result || (own->flags & VALUE_RERUN))
            need(&s, body->params[own_index]);
    FOR_EACH (member, s.slice.members)
        follow(&s, member);
    return s.slice;
}

void free_slice(Slice *slice) {
    arrfree(slice->inputs);
    arrfree(slice->variables);
    arrfree(slice->members);
}

Value *find_snapshot(Value *loop, Value *variable) {
    for (Value *inst = loop->previous; inst && inst->op == OP_LOAD; inst = inst->previous)
        if (inst->operands[0] == variable)
            return inst;
    return NULL;
}
