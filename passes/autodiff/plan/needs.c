// What the checkpoint planner starts from: the primal values that the sweep asks for.
#include "passes/autodiff/plan/planner.h"

void need_value(Planner *p, Value *value) {
    if (is_at_hand(value) || p->is_needed[value->id])
        return;
    p->is_needed[value->id] = true;
    arrput(scope_of(p, enclosing_loop(value))->needed, value);
}

void add_snapshots(Function *function) {
    Memory memory = find_memory(function);
    Value **loads = NULL;
    FOR_INSTS_DEEP (loop, function->body) {
        if (loop->op != OP_LOOP)
            continue;
        uint32_t stamp = context_next_stamp();
        FOR_INSTS_DEEP (inst, loop_body(loop)) {
            for (uint32_t i = 0; inst->op != OP_ADDRESS && i < inst->operand_count; i++) {
                Value *root = is_local_pointer(inst->operands[i]) ? pointer_root(inst->operands[i]) : NULL;
                if (!root || root->id > loop->id || memory.marks[root->id] == stamp || outlasts(&memory, root, loop))
                    continue;
                memory.marks[root->id] = stamp;
                Builder b = {loop->block, loop, loop->loc, VALUE_TAPE};
                arrput(loads, build_load(&b, root));
                arrlast(loads)->name = root->name;
            }
        }
    }
    arrfree(loads);
    free_memory(&memory);
}

static void mark_live(bool *live, Value ***pending, Value *value) {
    if (is_local_value(value) && !live[value->id]) {
        live[value->id] = true;
        arrput(*pending, value);
    }
}

static void spread_liveness(Planner *p, bool *live, Value ***pending, Value *value) {
    FOR_EACH (write, p->memory.writes[value->id])
        mark_live(live, pending, write);
    if (value->op == OP_RESULT || (value->op == OP_PARAM && value->block->owner)) {
        Value *owner = value->op == OP_RESULT ? value->owner : value->block->owner;
        FOR_REGIONS (region, owner)
            mark_live(live, pending, *region_yield(region, value->index));
        mark_live(live, pending, owner->operands[is_branch(owner) ? 0 : value->index]);
    }
    for (uint32_t i = 0; i < value->operand_count; i++)
        mark_live(live, pending, value->operands[i]);
    bool shows_outside = value->op == OP_RESULT ||
                         (value->op != OP_PARAM && (effects_of(value) & (EFFECT_WRITES_LOCAL | EFFECT_WRITES_OUTSIDE)));
    Value *loop = value->op == OP_RESULT && value->owner->op == OP_LOOP ? value->owner
                  : value->op == OP_RESULT                              ? NULL
                                                                        : enclosing_loop(value);
    if (shows_outside && loop)
        scope_of(p, loop)->is_live = true;
}

void find_needed_values(Planner *p) {
    bool *live = NEW_SCRATCH(bool, p->memory.size);
    Value **pending = NULL;
    FOR_INSTS_DEEP (inst, p->function->body) {
        if (inst->op == OP_SAVED)
            need_value(p, inst->operands[0]);
        if (inst->op == OP_REVERSE)
            scope_of(p, inst->control->loop)->is_retraced = true;
        if (!is_control(inst) && ((inst->flags & VALUE_ADJOINT) || (effects_of(inst) & EFFECT_WRITES_OUTSIDE)))
            mark_live(live, &pending, inst);
    }
    while (LEN(pending)) {
        Value *value = arrpop(pending);
        spread_liveness(p, live, &pending, value);
    }
    arrfree(pending);
    scratch_free(live);
}
