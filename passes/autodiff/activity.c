// A value is active if a derivative can flow into it (it is varied) and from it to an output or a rule (it is useful).
#include "passes/autodiff/autodiff.h"

enum { VARIED = 1, USEFUL = 2 };

typedef struct {
    Derivation *d;
    uint8_t *marks;
    uint32_t kinds;
    uint8_t mark;   // what this walk spreads
    uint32_t at;    // the id of the instruction being visited
    bool is_behind; // something that the walk has passed was marked
} Activity;

Value *differential_index(Type *aggregate, Value *index) {
    if (aggregate->kind != TYPE_STRUCT)
        return index;
    int32_t field = aggregate->fields[index->bits].differential;
    return field < 0 ? NULL : constant_index((uint32_t)field);
}

void fail_no_derivative(const Value *inst) {
    report_error(inst->loc, "a derivative is needed of '%s', which has none in this mode", op_info[inst->op].name);
    report_note(NO_LOC, "give the function that uses it a custom derivative, or 'detach' its argument");
    stop_if_errors();
    __builtin_unreachable();
}

static bool keeps_derivative(Type *aggregate, const Value *index) {
    return aggregate->kind != TYPE_STRUCT || aggregate->fields[index->bits].differential >= 0;
}

// What holds a value's marks: for a pointer, its variable. NULL if it cannot have a derivative.
static Value *holder(const Activity *a, Value *value) {
    if (!is_local_value(value) || !(a->kinds >> type_diff_kind(carried_type(value)) & 1))
        return NULL;
    for (; value->op == OP_ADDRESS && is_local_pointer(value); value = value->operands[0])
        if (!keeps_derivative(value->operands[0]->type->element, value->operands[1]))
            return NULL;
    return value;
}

static bool has_mark(const Activity *a, Value *value) {
    value = holder(a, value);
    return value && (a->marks[value->id] & a->mark);
}

static void set_mark(Activity *a, Value *value) {
    value = holder(a, value);
    if (!value || (a->marks[value->id] & a->mark))
        return;
    a->marks[value->id] |= a->mark;
    a->is_behind |= is_local_pointer(value) || value->op == OP_PARAM || (a->mark == USEFUL && value->id > a->at);
}

// A derivative goes from `source` to `sink`: forward for varied, backward for useful.
static void connect(Activity *a, Value *source, Value *sink) {
    if (has_mark(a, a->mark == VARIED ? source : sink))
        set_mark(a, a->mark == VARIED ? sink : source);
}

static void visit_call(Activity *a, Value *call) {
    if (!call_is_differentiable(call))
        return;
    Function *callee = call->callee;
    bool has_result = callee->flags & FUNCTION_DIFF_RESULT;
    bool is_reached = (effects_of(call) & EFFECT_CUSTOM_RULE) || (a->mark == USEFUL && has_result && has_mark(a, call));
    FOR_EACH (param, function_params(callee)) {
        bool is_source = a->mark == VARIED ? !(param->flags & VALUE_OUT) : is_local_pointer(param);
        is_reached |= (param->flags & VALUE_DIFF) && is_source && has_mark(a, call->operands[param_index]);
    }
    if (!is_reached)
        return;
    a->marks[call->id] |= a->mark << 2;
    if (a->mark == VARIED && has_result)
        set_mark(a, call);
    FOR_EACH (param, function_params(callee))
        if ((param->flags & VALUE_DIFF) && (a->mark == USEFUL || is_local_pointer(param)))
            set_mark(a, call->operands[param_index]);
}

static void visit_terminator(Activity *a, Value *terminator) {
    Value *owner = terminator->block->owner;
    FOR_EACH (result, owner ? owner->control->results : NULL) {
        Value *handed = *region_yield(terminator->block, result_index);
        connect(a, handed, result);
        if (owner->op == OP_LOOP)
            connect(a, handed, terminator->block->params[result_index]);
    }
}

// Memory with a shadow is both a source and an output.
static void visit_shadowed(Activity *a, Value *inst, const ShadowedAccess *access) {
    if (a->mark == VARIED && access->kind == ACCESS_READ)
        set_mark(a, inst);
    if (a->mark == USEFUL && access->kind != ACCESS_READ && access->shadow)
        set_mark(a, inst->operands[inst->operand_count - 1]);
}

static void visit(Activity *a, Value *inst) {
    Value **operands = inst->operands;
    a->at = inst->id;
    const ShadowedAccess *access = shadowed_access(a->d, inst);
    if (access)
        return visit_shadowed(a, inst, access);
    if (op_has(inst->op, TRAIT_FLAT))
        return;
    switch (inst->op) {
    case OP_DETACH:
    case OP_DROP:
    case OP_BITCAST:
    case OP_ADDRESS:
    case OP_IF:
    case OP_SWITCH: break;
    case OP_STORE: connect(a, operands[1], operands[0]); break;
    case OP_CALL: visit_call(a, inst); break;
    case OP_LOOP:
        FOR_EACH (param, loop_body(inst)->params)
            connect(a, operands[param_index], param);
        break;
    case OP_EXTRACT:
        if (keeps_derivative(operands[0]->type, operands[1]))
            connect(a, operands[0], inst);
        break;
    case OP_INSERT:
        connect(a, operands[0], inst);
        if (keeps_derivative(inst->type, operands[1]))
            connect(a, operands[2], inst);
        break;
    default:
        if (is_terminator(inst))
            visit_terminator(a, inst);
        else if (op_info[inst->op].shape != SHAPE_ATOMIC)
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (inst->op != OP_CONSTRUCT || inst->type->kind != TYPE_STRUCT ||
                    inst->type->fields[i].differential >= 0)
                    connect(a, operands[i], inst);
    }
}

static void spread(Activity *a, Value **insts, uint8_t mark) {
    a->mark = mark;
    do {
        a->is_behind = false;
        for (uint32_t i = 0; i < LEN(insts); i++)
            visit(a, insts[mark == VARIED ? i : LEN(insts) - 1 - i]);
    } while (a->is_behind);
}

// An instruction without a result is active if it changes a shadow, or orders the changes of many threads.
static void find_active_effects(Derivation *d, uint32_t kinds, Value **insts, bool *active) {
    bool shares_derivatives = false;
    FOR_EACH (inst, insts) {
        const ShadowedAccess *access = kinds >> DIFF_VALUE & 1 ? shadowed_access(d, inst) : NULL;
        if (access && access->kind != ACCESS_READ)
            active[inst->id] = true;
        if (inst->op == OP_STORE && is_local_pointer(inst->operands[0]))
            active[inst->id] = active[inst->operands[0]->id];
        if (active[inst->id])
            shares_derivatives |= access || (inst->op == OP_CALL && (effects_of(inst) & EFFECT_CUSTOM_RULE));
    }
    FOR_EACH (inst, insts)
        if (inst->op == OP_BARRIER || inst->op == OP_FENCE)
            active[inst->id] = shares_derivatives && !(inst->flags & VALUE_ADJOINT);
}

bool *find_active(Derivation *d, uint32_t kinds) {
    Function *function = d->function;
    uint32_t size = function_number(function);
    Activity a = {d, NEW_SCRATCH(uint8_t, size), kinds, .mark = VARIED};
    Value **insts = NULL, *final = function->body->last;
    FOR_INSTS_DEEP (inst, function->body)
        arrput(insts, inst);
    FOR_EACH (pair, d->params)
        set_mark(&a, pair.primal);
    spread(&a, insts, VARIED);
    a.mark = USEFUL;
    FOR_EACH (pair, d->params)
        if (is_local_pointer(pair.primal))
            set_mark(&a, pair.primal);
    if (d->result_derivative && final->operand_count)
        set_mark(&a, final->operands[0]);
    spread(&a, insts, USEFUL);

    bool *active = NEW_SCRATCH(bool, size);
    for (uint32_t id = 0; id < size; id++)
        active[id] = (a.marks[id] & (VARIED | USEFUL)) == (VARIED | USEFUL) || a.marks[id] >> 2 == (VARIED | USEFUL);
    FOR_EACH (param, function_params(function)) // a pointer that comes without a derivative has nowhere to keep one
        active[param->id] &= !is_local_pointer(param);
    FOR_EACH (pair, d->params)
        active[pair.primal->id] |= is_local_pointer(pair.primal) && holder(&a, pair.primal);
    FOR_EACH (inst, insts) {
        Value *root = inst->op == OP_ADDRESS && is_local_pointer(inst) ? holder(&a, inst) : NULL;
        if (inst->op == OP_ADDRESS)
            active[inst->id] = root && active[root->id];
        if (inst->op == OP_NONZERO && is_local_value(inst->operands[0]) && (a.marks[inst->operands[0]->id] & VARIED))
            fail(inst->loc, "this code is a first derivative made for no further one; request both derivatives before "
                            "running sd-bwd");
    }
    find_active_effects(d, kinds, insts, active);
    arrfree(insts);
    scratch_free(a.marks);
    return active;
}
