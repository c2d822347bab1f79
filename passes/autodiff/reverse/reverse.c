// Reverse mode: appends to the primal a sweep that mirrors its regions, last instruction first. The sweep names the
// primal values that it needs with `saved`; how it gets them is the checkpoint planner's business.
#include "passes/autodiff/rules/rules.h"

// ---- Rules ----

static void reverse_scalar(Reverse *r, Value *inst);

static void apply_rule(Reverse *r, Value *inst, Value *adjoint) {
    r->b.loc = inst->loc;
    rule_for(r->d, inst)->reverse(r, inst, adjoint);
}

static void reverse_zone(Reverse *r, Value *root, Value *seed, bool seed_may_be_zero) {
    bool outer_may_be_zero = r->seed_may_be_zero;
    r->seed_may_be_zero = seed_may_be_zero;
    if (seed)
        apply_rule(r, root, seed);
    FOR_EACH (inst, r->placements[root->id].guard->adopted)
        reverse_scalar(r, inst);
    r->seed_may_be_zero = outer_may_be_zero;
}

static void reverse_tested_zone(Reverse *r, Value *root, uint32_t arm, Value **seed) {
    if (arm == 0)
        reverse_zone(r, root, *seed, false);
}

// A few products are cheaper as `mulz`, and the values that they need are then recomputed once for all such zones.
static bool is_worth_a_branch(const Zone *guard) {
    enum { MAX_MULTIPLIED = 3 };
    uint32_t count = 0;
    FOR_EACH (inst, guard->adopted)
        count += has_partials(inst->op);
    return count > MAX_MULTIPLIED;
}

static void reverse_scalar(Reverse *r, Value *inst) {
    Value *seed = take_adjoint(r, inst);
    Zone *guard = r->placements[inst->id].guard;
    if (!seed)
        return;
    r->b.loc = inst->loc;
    bool is_harmless = true; // a zero seed stays zero in the root's own rule
    for (uint32_t i = 0; guard && i < inst->operand_count; i++)
        is_harmless &= !is_active(r, inst->operands[i]) || !has_unbounded_partial(inst, i);
    if (is_harmless)
        apply_rule(r, inst, seed);
    Value *guarded_seed = is_harmless ? NULL : seed;
    if (guard && guard->is_risky && r->is_final && is_worth_a_branch(guard))
        fill_adjoint_branch(r, build_if(&r->b, build1(&r->b, OP_NONZERO, seed)), reverse_tested_zone, inst,
                            &guarded_seed);
    else if (guard)
        reverse_zone(r, inst, guarded_seed, true);
    FOR_EACH (adopted, guard ? guard->adopted : NULL) // what was skipped was zero
        set_adjoint(r, adopted, NULL);
}

// ---- Regions ----

static void reverse_inst(Reverse *r, Value *inst);

// `seeds` are the adjoints of what the region hands on. Ends before the caller takes its parameters' adjoints.
static void reverse_region(Reverse *r, Block *region, Value **seeds) {
    Value *anchor = r->anchors[region->last->id] = build_exact(&r->b, OP_FENCE, T_VOID, 0, NULL);
    FOR_EACH (seed, seeds)
        add_adjoint(r, *region_yield(region, seed_index), seed);
    FOR_INSTS_REVERSED (inst, region)
        if (inst->id && !r->placements[inst->id].is_adopted)
            reverse_inst(r, inst);
    FOR_EACH (inst, r->placements[region->last->id].region->adopted)
        reverse_scalar(r, inst);
    inst_remove(anchor);
}

static void reverse_arm(Reverse *r, Value *branch, uint32_t arm, Value **seeds) {
    reverse_region(r, branch->control->regions[arm], seeds);
}

static Value **take_result_adjoints(Reverse *r, Value *control) {
    Value **seeds = NULL;
    FOR_EACH (result, control->control->results)
        arrput(seeds, is_active(r, result) ? take_adjoint(r, result) : NULL);
    return seeds;
}

// The scalars from before a loop that it has active uses of.
static Value **active_inputs(Reverse *r, Value *loop) {
    uint32_t stamp = context_next_stamp();
    Value **inputs = NULL;
    FOR_INSTS_DEEP (inst, loop_body(loop)) {
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value *operand = inst->operands[i];
            if (!is_active(r, operand) || operand->id > loop->id || !type_is_scalar(operand->type) ||
                r->stamps[operand->id] == stamp)
                continue;
            r->stamps[operand->id] = stamp;
            arrput(inputs, operand);
        }
    }
    return inputs;
}

static void reverse_loop(Reverse *r, Value *loop) {
    Block *body = loop_body(loop);
    Value **seeds = take_result_adjoints(r, loop), **inputs = active_inputs(r, loop), **carried = NULL, **handed = NULL;
    FOR_EACH (param, body->params) {
        if (is_active(r, param) || seeds[param_index]) {
            seeds[param_index] = adjoint_or_zero(r, seeds[param_index], param->type);
            arrput(carried, param);
        }
    }
    Builder outer = r->b;
    Value *sweep = build_control(&outer, OP_REVERSE, 0, NULL);
    sweep->control->loop = loop;
    FOR_EACH (param, carried)
        seeds[param->index] = loop_add_carried(sweep, seeds[param->index]);
    FOR_EACH (input, inputs)
        set_adjoint(r, input, loop_add_carried(sweep, adjoint_or_zero(r, r->adjoints[input->id], input->type)));
    r->b = builder_in(&outer, sweep, 0);
    reverse_region(r, body, seeds);
    FOR_EACH (param, carried)
        arrput(handed, adjoint_or_zero(r, take_adjoint(r, param), param->type));
    FOR_EACH (input, inputs)
        arrput(handed, adjoint_or_zero(r, r->adjoints[input->id], input->type));
    build_yield(&r->b, LEN(handed), handed);
    r->b = outer;
    Value **results = sweep->control->results;
    FOR_EACH (input, inputs) {
        uint32_t i = LEN(carried) + input_index;
        // One that the loop only tests keeps its adjoint, which may be spent already.
        set_adjoint(r, input, handed[i] == loop_body(sweep)->params[i] ? sweep->operands[i] : results[i]);
    }
    FOR_EACH (param, carried)
        add_adjoint(r, loop->operands[param->index], results[param_index]);
    if (!LEN(results) && block_size(loop_body(sweep)) == 1)
        inst_remove(sweep);
    arrfree(seeds);
    arrfree(inputs);
    arrfree(carried);
    arrfree(handed);
}

static bool has_active_part(const Reverse *r, Value *control) {
    FOR_EACH (result, control->control->results)
        if (is_active(r, result))
            return true;
    FOR_REGIONS (region, control) {
        FOR_INSTS_DEEP (inst, region) {
            for (uint32_t i = 0; inst->op == OP_CALL && i < inst->operand_count; i++)
                if (is_local_pointer(inst->operands[i]) && is_active(r, inst->operands[i]))
                    return true;
            if (is_active(r, inst) && inst->op != OP_ADDRESS)
                return true;
        }
    }
    return false;
}

static bool is_effect(Reverse *r, Value *inst) {
    const ShadowedAccess *access = shadowed_access(r->d, inst);
    return inst->type == T_VOID || (access && access->kind != ACCESS_READ);
}

static void reverse_inst(Reverse *r, Value *inst) {
    Value **operands = inst->operands;
    r->b.loc = inst->loc;
    if (is_control(inst) && !has_active_part(r, inst))
        return;
    if (is_branch(inst)) {
        Value **seeds = take_result_adjoints(r, inst);
        fill_adjoint_branch(r, build_branch_like(&r->b, inst, saved(&r->b, operands[0])), reverse_arm, inst, seeds);
        arrfree(seeds);
    } else if (inst->op == OP_LOOP) {
        reverse_loop(r, inst);
    } else if (inst->op == OP_CALL) {
        reverse_call(r, inst);
    } else if (inst->op == OP_RETURN && r->d->result_derivative) {
        add_adjoint(r, operands[0], r->d->result_derivative);
    } else if (!is_active(r, inst) || is_local_pointer(inst)) {
        return;
    } else if (is_effect(r, inst)) {
        apply_rule(r, inst, NULL);
    } else if (has_scalar_rule(inst)) {
        reverse_scalar(r, inst);
    } else {
        Value *adjoint = take_adjoint(r, inst);
        if (adjoint)
            apply_rule(r, inst, adjoint);
    }
}

// Nothing reads what the primal finally writes for output, unless it is kept.
static void remove_final_stores(Value *final) {
    for (Value *inst = final->previous, *previous;
         inst && !is_control(inst) && !(effects_of(inst) & EFFECT_READS_LOCAL); inst = previous) {
        previous = inst->previous;
        Value *target = inst->op == OP_STORE ? inst->operands[0] : NULL;
        if (target && is_local_pointer(target) && target->op == OP_PARAM && !(target->flags & VALUE_KEPT))
            inst_remove(inst);
    }
}

static void begin_gradients(Reverse *r) {
    FOR_EACH (pair, r->d->params) {
        Type *type = carried_type(pair.primal);
        if (type_diff_kind(type) != DIFF_VALUE || type_is_scalar(pair.primal->type))
            continue;
        r->adjoints[pair.primal->id] = pair.derivative;
        r->is_touched[pair.primal->id] = true;
        if (!is_local_pointer(pair.primal))
            build_store(&r->b, pair.derivative, build_zero_differential(&r->b, type));
    }
}

static void finish_gradients(Reverse *r) {
    r->b.loc = r->d->function->loc;
    FOR_EACH (pair, r->d->params) {
        Type *type = carried_type(pair.primal);
        if (type_diff_kind(type) == DIFF_VALUE)
            build_store(&r->b, pair.derivative,
                        build1(&r->b, OP_GRADIENT, adjoint_or_zero(r, take_adjoint(r, pair.primal), type)));
    }
    build_return(&r->b, NULL);
}

void differentiate_reverse(Derivation *d) {
    Function *function = d->function;
    propagate_pointer_differentials(d);
    Reverse r = {d, find_active(d, 1 << DIFF_VALUE),
                 .is_final = !function_facts(d->autodiff, function)->is_differentiated_again};
    Value *final = function->body->last;
    uint32_t size = final->id + 1;
    r.placements = find_zones(d, r.active, size);
    r.infinities = find_infinities(function, size);
    r.adjoints = NEW_SCRATCH(Value *, size);
    r.anchors = NEW_SCRATCH(Value *, size);
    r.stamps = NEW_SCRATCH(uint32_t, size);
    r.is_touched = NEW_SCRATCH(bool, size);
    Block sweep = {0};
    r.b = (Builder){&sweep, NULL, function->loc, VALUE_ADJOINT};
    begin_gradients(&r);
    reverse_region(&r, function->body, NULL);
    finish_gradients(&r);
    remove_final_stores(final);
    inst_remove(final);
    FOR_INSTS (inst, &sweep)
        inst_move(inst, function->body, NULL);
    if (r.is_final)
        inline_primal_calls(d);
    function_resolve(function);
    function->flags |= FUNCTION_UNPLANNED;
    arrfree(r.trail);
    arrfree(r.touched);
    void *tables[] = {r.active, r.placements, r.infinities, r.adjoints, r.anchors, r.stamps, r.is_touched};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        scratch_free(tables[i]);
}
