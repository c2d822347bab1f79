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

// The global that a pointer or a handle leads into, or NULL if that is not plain.
static Global *global_behind(Value *value) {
    while (value->op == OP_ADDRESS || value->op == OP_ELEMENT || value->op == OP_BYTE_ELEMENT ||
           ((value->op == OP_LOAD || value->op == OP_EXTRACT) &&
            (type_contains(value->type, TYPE_BUFFER) || value->type->kind == TYPE_HANDLE)) ||
           value->op == OP_SAVED)
        value = value->operands[0];
    return value->op == OP_GLOBAL ? value->global : NULL;
}

// A device pointer may point into a buffer, and a texture counts as one.
static uint32_t space_bit(const Value *accessed) {
    Space space = accessed->type->space;
    return 1U << (accessed->type->kind == TYPE_HANDLE || space == SPACE_DEVICE ? SPACE_STORAGE : space);
}

static bool is_access(const Value *inst) {
    return inst->op == OP_LOAD || inst->op == OP_STORE || op_info[inst->op].shape == SHAPE_ATOMIC ||
           (op_has(inst->op, TRAIT_TEXTURE) && op_has(inst->op, TRAIT_ACCESSES));
}

// Calls `visit` for what is not a call and has this effect, in `inst` or in what it calls, until that returns false.
static bool all_with_effect(Value *inst, Effects effect, bool (*visit)(Memory *memory, Value *inst), Memory *memory) {
    Value **pending = NULL;
    struct {
        Function *key;
        bool value;
    } *seen = NULL;
    bool holds = true;
    arrput(pending, inst);
    while (holds && LEN(pending)) {
        inst = arrpop(pending);
        if (inst->op != OP_CALL || is_request(inst->callee)) {
            holds = visit(memory, inst);
        } else if (hmgeti(seen, inst->callee) < 0) {
            hmput(seen, inst->callee, true);
            FOR_INSTS_DEEP (inner, inst->callee->body)
                if (!is_control(inner) && (effects_of(inner) & effect))
                    arrput(pending, inner);
        }
    }
    arrfree(pending);
    hmfree(seen);
    return holds;
}

static bool note_write(Memory *memory, Value *inst) {
    if (inst->op == OP_PRINT || inst->op == OP_TRAP)
        return true;
    // After a barrier, other threads' writes show.
    uint32_t spaces = is_access(inst) ? space_bit(inst->operands[0]) : UINT32_MAX;
    Global *global = is_access(inst) ? global_behind(inst->operands[0]) : NULL;
    memory->written_spaces |= spaces;
    memory->unknown_spaces |= global ? 0 : spaces;
    FOR_EACH (known, memory->written)
        global = known == global ? NULL : global;
    if (global)
        arrput(memory->written, global);
    return true;
}

static bool reads_unwritten(Memory *memory, Value *inst) {
    if (!is_access(inst))
        return false;
    Global *global = global_behind(inst->operands[0]);
    FOR_EACH (written, memory->written)
        if (written == global)
            return false;
    return !((global ? memory->unknown_spaces : memory->written_spaces) & space_bit(inst->operands[0]));
}

Memory find_memory(Function *function) {
    Memory memory = {.size = function_number(function)};
    memory.writes = NEW_SCRATCH(Value **, memory.size);
    memory.marks = NEW_SCRATCH(uint32_t, memory.size);
    FOR_INSTS_DEEP (inst, function->body) {
        Effects effects = is_control(inst) ? 0 : effects_of(inst);
        if (effects & EFFECT_WRITES_OUTSIDE)
            all_with_effect(inst, EFFECT_WRITES_OUTSIDE, note_write, &memory);
        for (uint32_t i = 0; (effects & EFFECT_WRITES_LOCAL) && i < inst->operand_count; i++)
            if (is_local_pointer(inst->operands[i]))
                arrput(memory.writes[pointer_root(inst->operands[i])->id], inst);
    }
    return memory;
}

void free_memory(Memory *memory) {
    for (uint32_t id = 0; id < memory->size; id++)
        arrfree(memory->writes[id]);
    arrfree(memory->written);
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
    return !(effects & EFFECT_READS_OUTSIDE) || all_with_effect(inst, EFFECT_READS_OUTSIDE, reads_unwritten, memory);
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
    if (goal == SLICE_FOR_RESULT)
        need(&s, body->params[result->index]);
    else
        need_stored(&s, body);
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
