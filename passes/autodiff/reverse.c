// Reverse mode: appends to the primal a sweep that mirrors its regions, last instruction first.
//
// A scalar's adjoint is an SSA value, or nothing while it is zero. An aggregate's or a variable's is summed in place
// in a shadow variable. The sweep names the primal values that it needs with `saved`; how it gets them is the
// checkpoint planner's business.
#include "passes/autodiff/autodiff.h"

typedef struct {
    Value *primal, *adjoint;
} Entry;

typedef struct {
    Derivation *d;
    bool *active;
    Placement *placements;
    // By id:
    Value **adjoints; // of a scalar: its value so far; of anything else: its shadow
    Value **anchors;  // of a terminator: where the mirror of its region declares shadows
    uint32_t *stamps;
    bool *is_touched;  // its shadow may no longer be zero on this path
    uint32_t *touched; // the ids for which that is so, in order
    Entry *trail;      // the earlier adjoints of the scalars that have changed, so that a branch can be undone
    Builder b;
    bool is_final; // will not be differentiated again, so work may be skipped when an adjoint is zero
    bool in_guard;
} Reverse;

static bool is_active(const Reverse *r, const Value *value) { return is_local_value(value) && r->active[value->id]; }

static Value *saved(Builder *b, Value *value) {
    return is_local_value(value) && value_block(value)->owner ? build1(b, OP_SAVED, value) : value;
}

static const char *adjoint_name(const Value *value) { return value->name ? format("d_%s", value->name) : NULL; }

// ---- Adjoints ----

static void set_adjoint(Reverse *r, Value *scalar, Value *adjoint) {
    arrput(r->trail, ((Entry){scalar, r->adjoints[scalar->id]}));
    r->adjoints[scalar->id] = adjoint && !is_zero(adjoint) ? adjoint : NULL;
}

static bool has_custom_sum(const Type *type) {
    return type->kind == TYPE_STRUCT && (type->add || type->differential->add);
}

// A part of a variable, or of an aggregate value, has its adjoint in the same part of that one's shadow.
static bool shares_shadow(const Value *value) {
    return value->op == OP_ADDRESS || (value->op == OP_EXTRACT && !has_custom_sum(value->operands[0]->type));
}

static Value *shadow_of(Reverse *r, Value *value) {
    if (shares_shadow(value)) {
        Value *whole = shadow_of(r, value->operands[0]);
        return build2(&r->b, OP_ADDRESS, whole,
                      differential_index(carried_type(value->operands[0]), saved(&r->b, value->operands[1])));
    }
    if (!r->adjoints[value->id]) {
        Builder start = builder_before(r->anchors[value_block(value)->last->id]);
        start.flags = VALUE_ADJOINT;
        r->adjoints[value->id] = build_var(&start, type_differential(carried_type(value)), adjoint_name(value));
        build_store(&start, r->adjoints[value->id], build_zero_differential(&start, carried_type(value)));
    }
    if (!r->is_touched[value->id])
        arrput(r->touched, value->id);
    r->is_touched[value->id] = true;
    return r->adjoints[value->id];
}

// The first part of an adjoint need not be added to a zero, member by member, unless a loop gives it many times.
static void add_to_shadow(Reverse *r, Value *value, Value *adjoint) {
    Type *type = carried_type(value);
    bool is_first = !shares_shadow(value) && !r->is_touched[value->id] && has_plain_arithmetic(type);
    Value *shadow = shadow_of(r, value);
    for (Block *block = r->b.block; is_first && block != shadow->block; block = block_parent(block))
        is_first = block->owner->op == OP_IF;
    if (is_first)
        build_store(&r->b, shadow, adjoint);
    else
        build_accumulate(&r->b, type, shadow, adjoint);
}

static void accumulate(Reverse *r, Value *value, Value *adjoint) {
    if (!adjoint || !is_active(r, value))
        return;
    if (!type_is_scalar(value->type))
        add_to_shadow(r, value, adjoint);
    else
        set_adjoint(r, value,
                    r->adjoints[value->id] ? build2(&r->b, OP_ADD, r->adjoints[value->id], adjoint) : adjoint);
}

// The finished adjoint of a value, or NULL for zero.
static Value *take_adjoint(Reverse *r, Value *value) {
    Value *adjoint = r->adjoints[value->id];
    if (!adjoint || !type_is_scalar(value->type))
        return adjoint ? build_load(&r->b, adjoint) : NULL;
    set_adjoint(r, value, NULL);
    if (is_local_value(adjoint) && !adjoint->name && (adjoint->flags & VALUE_ADJOINT))
        adjoint->name = adjoint_name(value);
    return adjoint;
}

static Value *or_zero(Reverse *r, Value *adjoint, Type *primal) {
    return adjoint ? adjoint : build_zero_differential(&r->b, primal);
}

// What was written through a pointer takes its adjoint, and what was there before has none.
static Value *take_from_memory(Reverse *r, Value *pointer) {
    Value *shadow = shadow_of(r, pointer), *adjoint = build_load(&r->b, shadow);
    build_store(&r->b, shadow, build_zero_differential(&r->b, pointer->type->element));
    return adjoint;
}

// ---- Branches ----

// The adjoints that have changed since the trail had `length` entries, which are put back as they were.
static Entry *undo_changes(Reverse *r, uint32_t length) {
    uint32_t stamp = context_next_stamp(), kept = 0;
    Entry *changes = NULL;
    for (uint32_t i = length; i < LEN(r->trail); i++) {
        Value *scalar = r->trail[i].primal;
        if (r->stamps[scalar->id] != stamp)
            arrput(changes, ((Entry){scalar, r->adjoints[scalar->id]}));
        r->stamps[scalar->id] = stamp;
    }
    while (LEN(r->trail) > length) {
        Entry entry = arrpop(r->trail);
        r->adjoints[entry.primal->id] = entry.adjoint;
    }
    FOR_EACH (change, changes)
        if (change.adjoint != r->adjoints[change.primal->id])
            changes[kept++] = change;
    arrsetlen(changes, kept);
    return changes;
}

typedef void ArmBody(Reverse *r, Value *inst, int arm, Value **seeds);

// Builds an `if` whose results are the adjoints that either arm changes.
static void build_branch(Reverse *r, Value *condition, ArmBody *fill, Value *inst, Value **seeds) {
    Builder outer = r->b;
    Value *branch = build_if(&outer, condition);
    Entry *changes[2];
    uint32_t first_touched = LEN(r->touched);
    for (int arm = 0; arm < 2; arm++) {
        uint32_t length = LEN(r->trail);
        r->b = builder_in(&outer, branch, arm);
        fill(r, inst, arm, seeds);
        changes[arm] = undo_changes(r, length);
        for (uint32_t i = first_touched; i < LEN(r->touched); i++) // the second arm does not see what the first did
            r->is_touched[r->touched[i]] = arm;
        build_yield(&r->b, 0, NULL);
    }
    r->b = outer;
    uint32_t stamp = context_next_stamp();
    for (int arm = 0; arm < 2; arm++) {
        FOR_EACH (change, changes[arm]) {
            Value *before = or_zero(r, r->adjoints[change.primal->id], change.primal->type);
            if (r->stamps[change.primal->id] != stamp) {
                FOR_REGIONS (region, branch)
                    value_add_operand(region->last, before);
                set_adjoint(r, change.primal, control_add_result(branch, before->type));
            }
            r->stamps[change.primal->id] = stamp;
            *region_yield(branch->control->regions[arm], r->adjoints[change.primal->id]->index) =
                or_zero(r, change.adjoint, before->type);
        }
        arrfree(changes[arm]);
    }
    if (!LEN(branch->control->results) &&
        block_size(branch->control->regions[0]) + block_size(branch->control->regions[1]) == 2) {
        inst_remove(branch);
        if (condition->op == OP_SAVED)
            inst_remove(condition);
    }
}

// ---- Rules ----

static void reverse_scalar(Reverse *r, Value *inst);

// For a load or an extract.
static void add_to_source(Reverse *r, Value *inst, Value *adjoint) {
    Value *source = inst->operands[0];
    if (!is_active(r, source))
        return;
    if (inst->op == OP_LOAD || shares_shadow(inst)) {
        add_to_shadow(r, inst->op == OP_LOAD ? source : inst, adjoint);
        return;
    }
    Value *zero = or_zero(r, NULL, source->type);
    accumulate(r, source, build3(&r->b, OP_INSERT, zero, differential_index(source->type, inst->operands[1]), adjoint));
}

static void apply_rule(Reverse *r, Value *inst, Value *seed) {
    Value **operands = inst->operands, *zero = constant_zero(inst->type);
    Site site = {&r->b, inst, saved, r->in_guard && !r->is_final};
    r->b.loc = inst->loc;
    if (inst->op == OP_LOAD || inst->op == OP_EXTRACT)
        return add_to_source(r, inst, seed);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        if (!is_active(r, operands[i]))
            continue;
        if (inst->op == OP_SELECT)
            accumulate(r, operands[i],
                       build3(&r->b, OP_SELECT, saved(&r->b, operands[0]), i == 1 ? seed : zero, i == 1 ? zero : seed));
        else
            accumulate(r, operands[i],
                       inst->op == OP_CONVERT ? build_convert(&r->b, operands[0]->type, seed)
                                              : apply_partial(&site, i, seed));
    }
}

static void reverse_guarded(Reverse *r, Value *root, int arm, Value **seed) {
    if (arm)
        return;
    bool was_in_guard = r->in_guard;
    r->in_guard = true;
    if (*seed)
        apply_rule(r, root, *seed);
    FOR_EACH (inst, r->placements[root->id].guard->adopted)
        reverse_scalar(r, inst);
    r->in_guard = was_in_guard;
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
    if (guard && guard->is_risky && r->is_final)
        build_branch(r, build1(&r->b, OP_NONZERO, seed), reverse_guarded, inst, &guarded_seed);
    else if (guard)
        reverse_guarded(r, inst, 0, &guarded_seed);
    FOR_EACH (adopted, guard ? guard->adopted : NULL) // what was skipped was zero
        set_adjoint(r, adopted, NULL);
}

static void reverse_aggregate(Reverse *r, Value *inst, Value *adjoint) {
    Builder *b = &r->b;
    Value **operands = inst->operands;
    if (inst->op == OP_SELECT) {
        Value *condition = saved(b, operands[0]), *zero = or_zero(r, NULL, inst->type);
        accumulate(r, operands[1], build3(b, OP_SELECT, condition, adjoint, zero));
        accumulate(r, operands[2], build3(b, OP_SELECT, condition, zero, adjoint));
    } else if (inst->op == OP_INSERT) {
        Value *index = differential_index(inst->type, saved(b, operands[1]));
        if (index)
            accumulate(r, operands[2], build2(b, OP_EXTRACT, adjoint, index));
        accumulate(r, operands[0],
                   index ? build3(b, OP_INSERT, adjoint, index, or_zero(r, NULL, operands[2]->type)) : adjoint);
    } else if (inst->op == OP_CONSTRUCT) {
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value *index = is_active(r, operands[i]) ? differential_index(inst->type, constant_index(i)) : NULL;
            if (index)
                accumulate(r, operands[i], build2(b, OP_EXTRACT, adjoint, index));
        }
    } else {
        fail_no_derivative(inst);
    }
}

// ---- Calls ----

static Value *variable_holding(Reverse *r, Type *type, Value *value) {
    Value *variable = build_var(&r->b, type, NULL);
    if (value)
        build_store(&r->b, variable, value);
    return variable;
}

// Whether a test holds for any float in a small value, or NULL if that is too much to ask.
static Value *holds_for_any(Builder *b, Op test, Value *value) {
    enum { MAX_TESTED = 32 };
    Value *any = type_leaf_count(value->type) <= MAX_TESTED ? constant_bool(false) : NULL;
    if (kind_is_float(value->type->kind))
        return test == OP_NE ? build2(b, OP_NE, value, constant_zero(value->type)) : build1(b, test, value);
    for (uint32_t i = 0; any && type_is_aggregate(value->type) && i < type_member_count(value->type); i++)
        any = build2(b, OP_OR, any, holds_for_any(b, test, build_extract(b, value, i)));
    return any;
}

// Drops the NaNs that a rule gives for a result that was not used. Other gradients stay, with their own derivatives.
static Value *unless_unused(Reverse *r, Value *is_used, Value *gradient, Type *primal) {
    Value *is_nan = is_used ? holds_for_any(&r->b, OP_IS_NAN, gradient) : NULL;
    if (!is_used || (!is_nan && !r->is_final))
        return gradient;
    Value *is_kept = is_nan ? build2(&r->b, OP_OR, is_used, build1(&r->b, OP_NOT, is_nan)) : is_used;
    return build3(&r->b, OP_SELECT, is_kept, gradient, or_zero(r, NULL, primal));
}

static Value *primal_argument(Reverse *r, Value *call, Value *param) {
    Value *argument = call->operands[param->index];
    if (!is_local_pointer(param))
        return saved(&r->b, argument);
    Builder before = builder_before(call);
    return variable_holding(r, param->type->element,
                            param->flags & VALUE_OUT ? NULL : saved(&r->b, build_load(&before, argument)));
}

static Value *derivative_argument(Reverse *r, Value *argument) {
    Type *type = carried_type(argument);
    if (type_diff_kind(type) == DIFF_POINTER) {
        Value *differential = is_local_pointer(argument) ? NULL : hmget(r->d->pointer_differentials, argument);
        differential = differential ? saved(&r->b, differential) : or_zero(r, NULL, type);
        return is_local_pointer(argument) ? variable_holding(r, differential->type, differential) : differential;
    }
    if (!is_local_pointer(argument))
        return variable_holding(r, type_differential(type), NULL);
    Value *seed = or_zero(r, is_active(r, argument) ? take_from_memory(r, argument) : NULL, type);
    return variable_holding(r, seed->type, build1(&r->b, OP_GRADIENT, seed));
}

static void reverse_call(Reverse *r, Value *call) {
    Builder *b = &r->b;
    Function *callee = call->callee, *derivative = is_active(r, call) ? derivative_of_call(r->d, call, MODE_BWD) : NULL;
    Value **arguments = NULL, *is_used = NULL;
    Entry *gradients = NULL;
    bool has_other_outputs = false;
    FOR_EACH (param, function_params(callee)) {
        Value *argument = call->operands[param_index];
        bool is_passed = derivative && (param->flags & VALUE_DIFF);
        if (!is_passed && is_local_pointer(param) && is_active(r, argument) &&
            (function_effects(callee) & EFFECT_WRITES_LOCAL))
            take_from_memory(r, argument);
        if (derivative)
            arrput(arguments, primal_argument(r, call, param));
        if (!is_passed)
            continue;
        arrput(arguments, derivative_argument(r, argument));
        has_other_outputs |= is_local_pointer(param);
        if (is_active(r, argument) && !(param->flags & VALUE_OUT))
            arrput(gradients, ((Entry){argument, arrlast(arguments)}));
    }
    if (!derivative)
        return;
    if (LEN(arguments) < LEN(function_params(derivative))) {
        Value *seed = or_zero(r, take_adjoint(r, call), call->type);
        arrput(arguments, build1(b, OP_GRADIENT, seed));
        if (!has_other_outputs && !r->placements[call->id].is_sure &&
            !(function_effects(derivative) & EFFECT_READS_OUTSIDE))
            is_used = holds_for_any(b, OP_NE, seed);
    }
    build_call(b, derivative, arguments);
    FOR_EACH (gradient, gradients) {
        Value *adjoint = build_load(b, gradient.adjoint);
        if (is_local_pointer(gradient.primal))
            build_store(b, shadow_of(r, gradient.primal), adjoint);
        else
            accumulate(r, gradient.primal, unless_unused(r, is_used, adjoint, gradient.primal->type));
    }
    arrfree(arguments);
    arrfree(gradients);
}

// ---- Regions ----

static void reverse_inst(Reverse *r, Value *inst);

// `seeds` are the adjoints of what the region hands on. Ends before the caller takes its parameters' adjoints.
static void reverse_region(Reverse *r, Block *region, Value **seeds) {
    Value *anchor = r->anchors[region->last->id] = build_exact(&r->b, OP_FENCE, T_VOID, 0, NULL);
    FOR_EACH (seed, seeds)
        accumulate(r, *region_yield(region, seed_index), seed);
    FOR_INSTS_REVERSED (inst, region)
        if (inst->id && !r->placements[inst->id].is_adopted)
            reverse_inst(r, inst);
    FOR_EACH (inst, r->placements[region->last->id].region->adopted)
        reverse_scalar(r, inst);
    inst_remove(anchor);
}

static void reverse_arm(Reverse *r, Value *branch, int arm, Value **seeds) {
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
            seeds[param_index] = or_zero(r, seeds[param_index], param->type);
            arrput(carried, param);
        }
    }
    Builder outer = r->b;
    Value *sweep = build_control(&outer, OP_REVERSE, 0, NULL);
    sweep->control->loop = loop;
    FOR_EACH (param, carried)
        seeds[param->index] = loop_add_carried(sweep, seeds[param->index]);
    FOR_EACH (input, inputs)
        set_adjoint(r, input, loop_add_carried(sweep, or_zero(r, r->adjoints[input->id], input->type)));
    r->b = builder_in(&outer, sweep, 0);
    reverse_region(r, body, seeds);
    FOR_EACH (param, carried)
        arrput(handed, or_zero(r, take_adjoint(r, param), param->type));
    FOR_EACH (input, inputs)
        arrput(handed, or_zero(r, r->adjoints[input->id], input->type));
    build_yield(&r->b, LEN(handed), handed);
    r->b = outer;
    Value **results = sweep->control->results;
    FOR_EACH (input, inputs) {
        uint32_t i = LEN(carried) + input_index;
        // One that the loop only tests keeps its adjoint, which may be spent already.
        set_adjoint(r, input, handed[i] == loop_body(sweep)->params[i] ? sweep->operands[i] : results[i]);
    }
    FOR_EACH (param, carried)
        accumulate(r, loop->operands[param->index], results[param_index]);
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
            bool writes = inst->op == OP_STORE || inst->op == OP_CALL;
            for (uint32_t i = 0; writes && i < inst->operand_count; i++)
                if (is_local_pointer(inst->operands[i]) && is_active(r, inst->operands[i]))
                    return true;
            if (is_active(r, inst) && inst->op != OP_ADDRESS)
                return true;
        }
    }
    return false;
}

static void reverse_inst(Reverse *r, Value *inst) {
    Value **operands = inst->operands;
    r->b.loc = inst->loc;
    if (is_control(inst) && !has_active_part(r, inst))
        return;
    if (inst->op == OP_IF) {
        Value **seeds = take_result_adjoints(r, inst);
        build_branch(r, saved(&r->b, operands[0]), reverse_arm, inst, seeds);
        arrfree(seeds);
    } else if (inst->op == OP_LOOP) {
        reverse_loop(r, inst);
    } else if (inst->op == OP_CALL) {
        reverse_call(r, inst);
    } else if (inst->op == OP_STORE && is_active(r, operands[0])) {
        accumulate(r, operands[1], take_from_memory(r, operands[0]));
    } else if (inst->op == OP_RETURN && r->d->result_derivative) {
        accumulate(r, operands[0], r->d->result_derivative);
    } else if (!is_active(r, inst) || is_local_pointer(inst)) {
        return;
    } else if (has_scalar_rule(inst)) {
        reverse_scalar(r, inst);
    } else {
        Value *adjoint = take_adjoint(r, inst);
        if (adjoint && (inst->op == OP_LOAD || inst->op == OP_EXTRACT))
            add_to_source(r, inst, adjoint);
        else if (adjoint)
            reverse_aggregate(r, inst, adjoint);
    }
}

// Nothing reads what the primal finally writes for output.
static void remove_final_stores(Value *final) {
    for (Value *inst = final->previous, *previous;
         inst && !is_control(inst) && !(effects_of(inst) & EFFECT_READS_LOCAL); inst = previous) {
        previous = inst->previous;
        if (inst->op == OP_STORE && is_local_pointer(inst->operands[0]) && inst->operands[0]->op == OP_PARAM)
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
                        build1(&r->b, OP_GRADIENT, or_zero(r, take_adjoint(r, pair.primal), type)));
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
    void *tables[] = {r.active, r.placements, r.adjoints, r.anchors, r.stamps, r.is_touched};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        scratch_free(tables[i]);
}
