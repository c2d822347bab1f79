// Forward mode: puts each active value's tangent beside it. A variable's tangent lives in a shadow variable.
#include "passes/autodiff/rules/rules.h"

// What a call writes without a derivative no longer has one.
static void clear_written_shadows(const Forward *f, Builder *b, Value *call, bool is_differentiated) {
    FOR_EACH (param, function_params(call->callee)) {
        Value *shadow = is_local_pointer(param) ? tangent_of(f, call->operands[param_index]) : NULL;
        if (shadow && !(is_differentiated && (param->flags & VALUE_DIFF)) &&
            (function_effects(call->callee) & EFFECT_WRITES_LOCAL))
            build_store(b, shadow, build_zero_differential(b, param->type->element));
    }
}

static Value *tangent_argument(const Forward *f, Builder *b, Value *argument) {
    if (!is_local_pointer(argument))
        return tangent_or_zero(f, b, argument);
    Value *shadow = tangent_of(f, argument);
    if (!shadow) {
        shadow = build_var(b, type_differential(argument->type->element), NULL);
        build_store(b, shadow, build_zero_differential(b, argument->type->element));
    }
    return shadow;
}

static void differentiate_call(Forward *f, Value *call) {
    Builder b = builder_before(call);
    b.flags = VALUE_TANGENT;
    Function *callee = call->callee;
    bool only_pointers = f->d->mode == MODE_BWD;
    bool is_differentiated = has_tangent(f, call) && (!only_pointers || gives_pointer_differential(callee));
    clear_written_shadows(f, &b, call, is_differentiated);
    FOR_EACH (param, only_pointers && !is_differentiated ? function_params(callee) : NULL)
        if ((param->flags & VALUE_DIFF) && tangent_of(f, call->operands[param_index]))
            hmput(f->d->pointer_differentials, call->operands[param_index], tangent_of(f, call->operands[param_index]));
    if (!is_differentiated)
        return;
    Function *derivative = derivative_of_call(f->d, call, MODE_FWD);
    Value **arguments = NULL, *result_tangent = NULL;
    FOR_EACH (param, function_params(callee)) {
        arrput(arguments, call->operands[param_index]);
        if (param->flags & VALUE_DIFF)
            arrput(arguments, tangent_argument(f, &b, call->operands[param_index]));
    }
    if (callee->flags & FUNCTION_DIFF_RESULT)
        arrput(arguments, result_tangent = build_var(&b, type_differential(callee->result), NULL));
    // In place, since what uses the call's result is still to be visited.
    call->callee = derivative;
    call->flags |= only_pointers ? VALUE_NO_DIFF : VALUE_TANGENT;
    call->operand_count = 0;
    FOR_EACH (argument, arguments)
        value_add_operand(call, argument);
    b.before = call->next;
    f->tangents[call->id] = result_tangent ? build_load(&b, result_tangent) : NULL;
    arrfree(arguments);
}

static void differentiate_block(Forward *f, Block *block);

static void differentiate_control(Forward *f, Value *inst) {
    Builder b = builder_before(inst);
    b.flags = VALUE_TANGENT;
    Control *control = inst->control;
    uint32_t *extended = NULL;
    for (uint32_t i = 0, count = LEN(control->results); i < count; i++) {
        Value *result = control->results[i], *param = inst->op == OP_LOOP ? loop_body(inst)->params[i] : NULL;
        if (!has_tangent(f, result) && !(param && has_tangent(f, param)))
            continue;
        arrput(extended, i);
        if (param) {
            f->tangents[param->id] = loop_add_carried(inst, tangent_or_zero(f, &b, inst->operands[i]));
            f->tangents[param->id]->name = derivative_name(param);
        } else {
            control_add_result(inst, type_differential(result->type));
        }
        f->tangents[result->id] = arrlast(control->results);
        f->tangents[result->id]->name = derivative_name(result);
    }
    FOR_REGIONS (region, inst) {
        differentiate_block(f, region);
        Builder end = {region, region->last, inst->loc, VALUE_TANGENT};
        FOR_EACH (index, extended)
            value_add_operand(region->last, tangent_or_zero(f, &end, *region_yield(region, index)));
    }
    arrfree(extended);
}

static void differentiate_block(Forward *f, Block *block) {
    FOR_INSTS (inst, block) {
        Builder b = {block, inst->next, inst->loc, VALUE_TANGENT};
        if (is_control(inst)) {
            differentiate_control(f, inst);
        } else if (inst->op == OP_CALL) {
            differentiate_call(f, inst);
        } else if (has_tangent(f, inst)) {
            Value *tangent = f->tangents[inst->id] = rule_for(f->d, inst)->forward(f, &b, inst);
            if (tangent && tangent->block == block && !tangent->id && !tangent->name)
                tangent->name = derivative_name(inst);
        }
    }
}

static void run_forward(Derivation *d, uint32_t kinds) {
    Forward f = {d, .active = find_active(d, kinds)};
    f.size = d->function->body->last->id + 1;
    f.infinities = find_infinities(d->function, f.size);
    f.tangents = NEW_SCRATCH(Value *, f.size);
    FOR_EACH (pair, d->params)
        f.tangents[pair.primal->id] = pair.derivative;
    differentiate_block(&f, d->function->body);
    if (d->mode == MODE_FWD && d->result_derivative) {
        Builder b = builder_before(d->function->body->last);
        build_store(&b, d->result_derivative, tangent_or_zero(&f, &b, b.before->operands[0]));
    }
    scratch_free(f.active);
    scratch_free(f.infinities);
    scratch_free(f.tangents);
}

void differentiate_forward(Derivation *d) { run_forward(d, 1 << DIFF_VALUE | 1 << DIFF_POINTER); }

void propagate_pointer_differentials(Derivation *d) {
    bool has_any = false;
    FOR_INSTS_DEEP (inst, d->function->body)
        for (uint32_t i = 0; inst->op == OP_CALL && i < inst->operand_count; i++)
            has_any |= type_diff_kind(carried_type(inst->operands[i])) == DIFF_POINTER;
    if (has_any)
        run_forward(d, 1 << DIFF_POINTER);
}
