// Forward mode: puts each active value's tangent beside it. A variable's tangent lives in a shadow variable.
#include "passes/autodiff/autodiff.h"

typedef struct {
    Derivation *d;
    uint32_t kinds, size;
    bool *active;
    Value **tangents; // by id; NULL is zero. Of a pointer: the pointer into the shadow
} Forward;

static bool is_active(const Forward *f, const Value *value) {
    return value->id && value->id < f->size && f->active[value->id];
}
static Value *tangent_of(const Forward *f, const Value *value) {
    return is_active(f, value) ? f->tangents[value->id] : NULL;
}

static Value *tangent_or_zero(const Forward *f, Builder *b, Value *value) {
    Value *tangent = tangent_of(f, value);
    return tangent ? tangent : build_zero_differential(b, value->type);
}

static const char *tangent_name(const Value *value) { return value->name ? format("d_%s", value->name) : NULL; }

static Value *elementwise_tangent(const Forward *f, Builder *b, Value *inst) {
    if (inst->op == OP_CONVERT)
        return build_convert(b, inst->type, tangent_or_zero(f, b, inst->operands[0]));
    // A product's slope is one of its factors. Other slopes can be infinite where the value is not.
    Site site = {b, inst, NULL, inst->op != OP_MUL && inst->op != OP_FMA};
    Value *sum = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *tangent = tangent_of(f, inst->operands[i]), *term = tangent ? apply_partial(&site, i, tangent) : NULL;
        if (term)
            sum = sum ? build2(b, OP_ADD, sum, term) : term;
    }
    return sum;
}

static Value *constructed_tangent(const Forward *f, Builder *b, Value *inst) {
    Type *differential = type_differential(inst->type);
    Value *zero = build_zero_differential(b, inst->type),
          **members = NEW_SCRATCH(Value *, type_member_count(differential));
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *index = differential_index(inst->type, constant_index(i));
        if (index)
            members[index->bits] = tangent_or_zero(f, b, inst->operands[i]);
    }
    for (uint32_t i = 0; i < type_member_count(differential); i++)
        if (!members[i])
            members[i] = build_extract(b, zero, i);
    Value *tangent = build_construct(b, differential, members);
    scratch_free(members);
    return tangent;
}

// The same op on tangents, for one that is linear in its first operand.
static Value *linear_tangent(const Forward *f, Builder *b, Value *inst) {
    Value *operands[] = {tangent_or_zero(f, b, inst->operands[0]), inst->operands[inst->operand_count - 1]};
    Value *tangent = build_exact(b, inst->op, inst->type, inst->operand_count, operands);
    tangent->flags |= inst->flags & VALUE_PREFIX;
    return tangent;
}

static Value *value_tangent(const Forward *f, Builder *b, Value *inst) {
    Value **operands = inst->operands;
    switch (inst->op) {
    case OP_VAR: {
        Value *shadow = build_var(b, type_differential(inst->type->element), tangent_name(inst));
        if (!type_contains(inst->type->element, TYPE_ARRAY) || type_has_custom_differential(inst->type->element))
            build_store(b, shadow, build_zero_differential(b, inst->type->element));
        return shadow;
    }
    case OP_ADDRESS:
        return build2(b, OP_ADDRESS, tangent_of(f, operands[0]),
                      differential_index(operands[0]->type->element, operands[1]));
    case OP_LOAD: return tangent_of(f, operands[0]) ? build_load(b, tangent_of(f, operands[0])) : NULL;
    case OP_CONSTRUCT: return constructed_tangent(f, b, inst);
    case OP_EXTRACT:
        return build2(b, OP_EXTRACT, tangent_or_zero(f, b, operands[0]),
                      differential_index(operands[0]->type, operands[1]));
    case OP_INSERT: {
        Value *whole = tangent_or_zero(f, b, operands[0]), *index = differential_index(inst->type, operands[1]);
        return index ? build3(b, OP_INSERT, whole, index, tangent_or_zero(f, b, operands[2])) : whole;
    }
    case OP_SELECT: {
        Value *if_true = tangent_or_zero(f, b, operands[1]);
        return build3(b, OP_SELECT, operands[0], if_true, tangent_or_zero(f, b, operands[2]));
    }
    case OP_WAVE_SUM:
    case OP_WAVE_FIRST:
    case OP_WAVE_READ: return linear_tangent(f, b, inst);
    default:
        if (!has_partials(inst->op))
            fail_no_derivative(inst);
        return elementwise_tangent(f, b, inst);
    }
}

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
    bool is_differentiated = is_active(f, call) && (!only_pointers || gives_pointer_differential(callee));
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
        if (!is_active(f, result) && !(param && is_active(f, param)))
            continue;
        arrput(extended, i);
        if (param) {
            f->tangents[param->id] = loop_add_carried(inst, tangent_or_zero(f, &b, inst->operands[i]));
            f->tangents[param->id]->name = tangent_name(param);
        } else {
            control_add_result(inst, type_differential(result->type));
        }
        f->tangents[result->id] = arrlast(control->results);
        f->tangents[result->id]->name = tangent_name(result);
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
        } else if (inst->op == OP_STORE && is_local_pointer(inst->operands[0]) && tangent_of(f, inst->operands[0])) {
            build_store(&b, tangent_of(f, inst->operands[0]), tangent_or_zero(f, &b, inst->operands[1]));
        } else if (is_active(f, inst)) {
            Value *tangent = f->tangents[inst->id] = value_tangent(f, &b, inst);
            if (tangent && tangent->block == block && !tangent->id && !tangent->name)
                tangent->name = tangent_name(inst);
        }
    }
}

static void run_forward(Derivation *d, uint32_t kinds) {
    Forward f = {d, kinds, .active = find_active(d, kinds)};
    f.size = d->function->body->last->id + 1;
    f.tangents = NEW_SCRATCH(Value *, f.size);
    FOR_EACH (pair, d->params)
        f.tangents[pair.primal->id] = pair.derivative;
    differentiate_block(&f, d->function->body);
    if (d->mode == MODE_FWD && d->result_derivative) {
        Builder b = builder_before(d->function->body->last);
        build_store(&b, d->result_derivative, tangent_or_zero(&f, &b, b.before->operands[0]));
    }
    scratch_free(f.active);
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
