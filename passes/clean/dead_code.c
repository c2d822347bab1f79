// Removes what no effect and no returned value depends on: instructions, results, carried values, and variables
// that are written but never read. A loop without effects is taken to end, unless it may wait for another thread.
#include "passes/rewrite.h"

// An instruction that matters only if a variable that it writes does.
typedef struct {
    Value *inst;
    uint32_t next; // the variable's next writer, counted from 1
} Writer;

typedef struct {
    bool *live;             // by id
    uint32_t *first_writer; // by the id of a variable, counted from 1
    Writer *writers;
    Value **pending; // a stack of live values whose needs cannot wait for the walk
    uint32_t pending_count;
    Effects kept_effects;
    uint32_t position; // the id that the backward walk has come to
} Liveness;

static void mark(Liveness *l, Value *value) {
    if (l->live[value->id])
        return;
    l->live[value->id] = true;
    // A variable lies far before its writers, which would all have been passed by then.
    if (value->id >= l->position || value->op == OP_VAR)
        l->pending[l->pending_count++] = value;
}

static void note_local_writes(Liveness *l, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        if (!is_local_pointer(inst->operands[i]))
            continue;
        Value *root = pointer_root(inst->operands[i]);
        if (root->op == OP_VAR) {
            arrput(l->writers, ((Writer){inst, l->first_writer[root->id]}));
            l->first_writer[root->id] = LEN(l->writers);
        } else {
            mark(l, inst);
        }
    }
}

static void mark_effects(Liveness *l, Block *region) {
    FOR_INSTS (inst, region) {
        resolve_operands(inst);
        if (is_control(inst)) {
            FOR_REGIONS (inner, inst)
                mark_effects(l, inner);
        } else if (inst->op == OP_LOAD || inst->op == OP_STORE || inst->op == OP_CALL || op_info[inst->op].effects) {
            Effects effects = effects_of(inst);
            if (effects & l->kept_effects)
                mark(l, inst);
            else if (effects & EFFECT_WRITES_LOCAL)
                note_local_writes(l, inst);
        }
    }
}

static void mark_needs(Liveness *l, Value *value) {
    Value *owner = value->op == OP_RESULT ? value->owner : value->block->owner;
    if (owner)
        mark(l, owner);
    switch (value->op) {
    case OP_RESULT:
        FOR_REGIONS (region, owner)
            mark(l, *region_yield(region, value->index));
        break;
    case OP_PARAM:
        if (owner) {
            mark(l, owner->operands[value->index]);
            mark(l, *region_yield(value->block, value->index));
        }
        break;
    case OP_LOOP: mark(l, loop_body(value)->last->operands[0]); break;
    case OP_VAR:
        for (uint32_t i = l->first_writer[value->id]; i; i = l->writers[i - 1].next)
            mark(l, l->writers[i - 1].inst);
        break;
    default:
        for (uint32_t i = 0; i < value->operand_count; i++)
            mark(l, value->operands[i]);
    }
}

static void visit(Liveness *l, Value *value) {
    l->position = value->id;
    if (l->live[value->id])
        mark_needs(l, value);
    while (l->pending_count)
        mark_needs(l, l->pending[--l->pending_count]);
}

// Goes down the ids, so that most values are reached after their uses, and in the order of memory.
static void spread(Liveness *l, Block *region) {
    FOR_INSTS_REVERSED (inst, region) {
        for (uint32_t i = is_control(inst) ? LEN(inst->control->results) : 0; i--;)
            visit(l, inst->control->results[i]);
        for (uint32_t i = is_control(inst) ? inst->control->region_count : 0; i--;)
            spread(l, inst->control->regions[i]);
        visit(l, inst);
    }
    for (uint32_t i = LEN(region->params); i--;)
        visit(l, region->params[i]);
}

static void remove_dead_results(const Liveness *l, Value *control) {
    Value **results = control->control->results;
    Value **params = control->control->regions[0]->params;
    uint32_t count = LEN(results), kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        bool is_read_inside = control->op == OP_LOOP && l->live[params[i]->id];
        if (!is_read_inside && !l->live[results[i]->id])
            continue;
        FOR_REGIONS (region, control)
            *region_yield(region, kept) = *region_yield(region, i);
        if (control->op == OP_LOOP) {
            control->operands[kept] = is_read_inside ? control->operands[i] : constant_zero(params[i]->type);
            params[kept] = params[i];
            params[kept]->index = kept;
            params[kept]->replacement = NULL;
        }
        results[kept] = results[i];
        results[kept]->index = kept;
        results[kept++]->replacement = NULL;
    }
    if (kept == count)
        return;
    arrsetlen(control->control->results, kept);
    FOR_REGIONS (region, control)
        region->last->operand_count -= count - kept;
    if (control->op == OP_LOOP) {
        arrsetlen(loop_body(control)->params, kept);
        control->operand_count = kept;
    }
}

static void sweep(const Liveness *l, Block *region) {
    FOR_INSTS (inst, region) {
        if (!l->live[inst->id]) {
            if (inst != region->last)
                inst_remove(inst);
        } else if (is_control(inst)) {
            remove_dead_results(l, inst);
            FOR_REGIONS (inner, inst)
                sweep(l, inner);
        }
    }
}

// Asks from the last to the first, so that what is kept never needs what has gone.
static void keep_refused_removals(Liveness *l, Block *region) {
    FOR_INSTS_REVERSED (inst, region) {
        FOR_REGIONS (inner, inst)
            keep_refused_removals(l, inner);
        if (!l->live[inst->id] && inst != region->last && !may_rewrite(inst, "remove")) {
            l->position = 0;
            mark(l, inst);
            while (l->pending_count)
                mark_needs(l, l->pending[--l->pending_count]);
        }
    }
}

void remove_dead_code(Function *function) {
    uint32_t size = function_number(function);
    Liveness l = {.live = NEW_SCRATCH(bool, size),
                  .first_writer = NEW_SCRATCH(uint32_t, size),
                  .pending = scratch_resize(NULL, size * sizeof(Value *)),
                  .kept_effects = EFFECT_WRITES_OUTSIDE | EFFECT_CUSTOM_RULE,
                  .position = size};
    if (has_attribute(function->module->attributes, ATTR_COHERENT))
        l.kept_effects |= EFFECT_READS_OUTSIDE;
    l.live[0] = true; // constants and globals
    mark_effects(&l, function->body);
    mark(&l, function->body->last);
    spread(&l, function->body);
    if (rewrites_are_gated())
        keep_refused_removals(&l, function->body);
    sweep(&l, function->body);
    scratch_free(l.live);
    scratch_free(l.first_writer);
    scratch_free(l.pending);
    arrfree(l.writers);
}
