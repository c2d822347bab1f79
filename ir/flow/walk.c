// Runs one function on marks.
#include "ir/eval/eval.h"
#include "ir/flow/frame.h"

const Marks *marks_of(Frame *f, Value *value) {
    if (value->op == OP_GLOBAL)
        return global_marks(f->flow, value->global);
    return is_constant(value) ? NULL : f->values[value->id];
}

static Value *known_within(const Frame *f, Value *value, int depth) {
    if (value->op == OP_PARAM && !value->block->owner && value->index < MAX_KNOWN_ARGUMENTS) {
        uint8_t known = f->use.known_arguments[value->index];
        return known == UNKNOWN_ARGUMENT ? value : constant_int(value->type, known - 1);
    }
    bool is_simple = value->op == OP_NOT || value->op == OP_CONVERT || op_info[value->op].shape == SHAPE_COMPARE;
    if (!depth || !is_simple || !type_is_scalar(value->type))
        return value;
    Value *x = known_within(f, value->operands[0], depth - 1);
    Value *y = value->operand_count > 1 ? known_within(f, value->operands[1], depth - 1) : x;
    if (!is_constant(x) || !is_constant(y))
        return value;
    if (value->op == OP_CONVERT)
        return constant_bits(value->type, eval_convert(value->type->kind, x->type->kind, x->bits));
    return constant_bits(value->type, eval_op(value->op, x->type->kind, x->bits, y->bits, 0));
}

Value *as_known(const Frame *f, Value *value) {
    enum { MAX_DEPTH = 3 };
    return known_within(f, value, MAX_DEPTH);
}

uint8_t describe_known(const Frame *f, Value *argument) {
    if (!type_is_scalar(argument->type) || type_is_float(argument->type))
        return UNKNOWN_ARGUMENT;
    Value *known = as_known(f, argument);
    return is_constant(known) && known->bits < TRACKED_ELEMENTS ? (uint8_t)(known->bits + 1) : UNKNOWN_ARGUMENT;
}

// ---- Values ----

static const Marks *join_operands(Frame *f, Value *inst, uint32_t first) {
    const Marks *joined = NULL;
    for (uint32_t i = first; i < inst->operand_count; i++)
        joined = marks_join(f->trees, joined, marks_of(f, inst->operands[i]));
    return joined;
}

static const Marks *summarise_operands(Frame *f, Value *inst) {
    const Marks *summary = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++)
        summary =
            marks_join(f->trees, summary, marks_summary(f->trees, marks_of(f, inst->operands[i]), DERIVATIVE_MARKS));
    return marks_spread(f->trees, inst->type, summary, true);
}

static bool may_be_address(const Type *type) { return type->kind == TYPE_POINTER || type->kind == TYPE_U64; }

// The steps by which `reinterpret` makes a float from floats of another size, or an interface value becomes words.
static const Marks *walk_plain_bits(Frame *f, Value *inst) {
    const Marks *bits = marks_summary(f->trees, join_operands(f, inst, 0), DERIVATIVE_MARKS);
    if (!has_mark(bits, MARK_LIVE) || is_ruled(f->use.setting))
        return bits;
    return marks_change(f->trees, bits, MARK_LIVE, MARK_LOST, drop_by_op(f->flow, f->use.function, inst));
}

static const Marks *walk_lanewise(Frame *f, Value *inst) {
    if (inst->flags & VALUE_PLAIN)
        return walk_plain_bits(f, inst);
    bool keeps_floats = type_is_float(inst->type) && type_is_float(inst->operands[0]->type);
    bool keeps_address = may_be_address(inst->type) && may_be_address(inst->operands[0]->type);
    if (op_has(inst->op, TRAIT_FLAT) || (!keeps_floats && !keeps_address))
        return NULL;
    return inst->op == OP_COPYSIGN ? marks_of(f, inst->operands[0]) : join_operands(f, inst, 0);
}

static const Marks *walk_construct(Frame *f, Value *inst) {
    const Marks **members = NEW_SCRATCH(const Marks *, tracked_members(inst->type) + 1);
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *index = constant_index(i);
        uint32_t place = step_into(inst->type, index).first;
        const Marks *member = put_in_member(f, inst, inst->type, index, marks_of(f, inst->operands[i]));
        members[place] = marks_join(f->trees, members[place], member);
    }
    const Marks *whole = marks_of_members(f->trees, tracked_members(inst->type), members);
    scratch_free((void *)members);
    return whole;
}

// Only a rule can say where the differential of a new or a moved pointer points.
static const Marks *with_pointer_moved(Frame *f, Value *inst, const Marks *whole) {
    if (!is_opaque_pointer(inst->type) || is_ruled(f->use.setting))
        return whole;
    return marks_join(f->trees, whole,
                      marks_leaf(f->trees, MARK_LOST, NULL, drop_in_pointer(f->flow, inst, inst->type)));
}

static const Marks *walk_insert(Frame *f, Value *inst) {
    Step step = step_into(inst->type, as_known(f, inst->operands[1]));
    const Marks *member = put_in_member(f, inst, inst->type, inst->operands[1], marks_of(f, inst->operands[2]));
    return marks_after_write(f->trees, marks_of(f, inst->operands[0]), &step, 1, member, true);
}

static const Marks *walk_drop(Frame *f, Value *inst) {
    const Marks *operand = marks_of(f, inst->operands[0]);
    if (!has_mark(operand, MARK_LIVE) || is_ruled(f->use.setting))
        return operand;
    return marks_change(f->trees, operand, MARK_LIVE, MARK_LOST, drop_by_op(f->flow, f->use.function, inst));
}

// An atomic, `accumulate`, or an op on a texture.
static const Marks *walk_access(Frame *f, Value *inst) {
    Value *place = inst->operands[0], *last = inst->operands[inst->operand_count - 1];
    const Marks *read = inst->type == T_VOID ? NULL : read_memory(f, inst, place, inst->type);
    if (!(op_info[inst->op].effects & EFFECT_WRITES_OUTSIDE))
        read = marks_join(f->trees, read, summarise_operands(f, inst));
    else if (last != place)
        write_memory(f, inst, place, marks_of(f, last), false);
    if ((inst->op == OP_TEXTURE_SAMPLE || inst->op == OP_TEXTURE_FILTER) && has_mark(read, MARK_LIVE))
        hmput(f->flow->varied_samples, inst, true);
    return read;
}

static const Marks *walk_target_code(Frame *f, Value *inst) {
    const Marks *given = NULL;
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        const Marks *marks = marks_of(f, operand);
        if (is_local_pointer(operand))
            marks = read_memory(f, inst, operand, operand->type->element);
        marks = marks_join(f->trees, marks, read_all_behind(f, inst, marks));
        given = marks_join(f->trees, given, marks_summary(f->trees, marks, DERIVATIVE_MARKS));
    }
    if (has_mark(given, MARK_LIVE) && !is_ruled(f->use.setting))
        given = marks_change(f->trees, given, MARK_LIVE, MARK_LOST, drop_by_op(f->flow, f->use.function, inst));
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        if (operand->type->kind == TYPE_POINTER)
            write_memory(f, inst, operand, marks_spread(f->trees, operand->type->element, given, true), false);
    }
    return marks_spread(f->trees, inst->type, given, true);
}

static const Marks *walk_value(Frame *f, Value *inst) {
    Value **operands = inst->operands;
    switch (inst->op) {
    case OP_VAR: write_memory(f, inst, inst, NULL, true); return NULL;
    case OP_LOAD: return read_memory(f, inst, operands[0], inst->type);
    case OP_STORE: write_memory(f, inst, operands[0], marks_of(f, operands[1]), true); return NULL;
    case OP_CALL: return walk_call(f, inst);
    case OP_DETACH: return marks_change(f->trees, marks_of(f, operands[0]), DERIVATIVE_MARKS, 0, NULL);
    case OP_DROP: return walk_drop(f, inst);
    case OP_SELECT: {
        Value *condition = as_known(f, operands[0]);
        return is_constant(condition) && condition->type == T_BOOL ? marks_of(f, operands[condition->bits ? 1 : 2])
                                                                   : join_operands(f, inst, 1);
    }
    case OP_CONSTRUCT: return with_pointer_moved(f, inst, walk_construct(f, inst));
    case OP_INSERT: return with_pointer_moved(f, inst, walk_insert(f, inst));
    case OP_EXTRACT: {
        Step step = step_into(operands[0]->type, as_known(f, operands[1]));
        return marks_at(f->trees, marks_of(f, operands[0]), &step, 1);
    }
    case OP_TARGET_CODE: return walk_target_code(f, inst);
    default: break;
    }
    Shape shape = op_info[inst->op].shape;
    if (shape == SHAPE_IDENTITY || inst->op == OP_OFFSET)
        return marks_of(f, operands[0]);
    if (op_has(inst->op, TRAIT_ADDRESSES)) // a place within a differentiable pointer has no differential
        return marks_change(f->trees, marks_of(f, operands[0]), DERIVATIVE_MARKS, 0, NULL);
    if (op_has(inst->op, TRAIT_ACCESSES))
        return walk_access(f, inst);
    if (shape == SHAPE_SAME || shape == SHAPE_CAST)
        return walk_lanewise(f, inst);
    return summarise_operands(f, inst);
}

// ---- Control ----

// Returns whether `into` has grown.
static bool merge_state(Frame *f, State *into, State other) {
    State before = *into;
    if (!other.is_reached)
        return false;
    into->variables = marks_join(f->trees, into->variables, other.variables);
    into->memory = marks_join(f->trees, into->memory, other.memory);
    into->is_reached = true;
    return into->variables != before.variables || into->memory != before.memory;
}

static bool merge_value(Frame *f, Value *into, Value *other) {
    const Marks *before = f->values[into->id];
    f->values[into->id] = marks_join(f->trees, before, marks_of(f, other));
    return f->values[into->id] != before;
}

static void walk_region(Frame *f, Block *region);

// For a branch or a `block`, whose `break`s have gone to `merged`.
static void walk_alternatives(Frame *f, Value *inst) {
    State before = f->state, *after = &f->merged[inst->id];
    *after = (State){0};
    Value *selector = inst->op == OP_IF || inst->op == OP_SWITCH ? as_known(f, inst->operands[0]) : NULL;
    FOR_REGIONS (region, inst) {
        if (selector && is_constant(selector) && region != taken_region(inst, selector))
            continue;
        f->state = before;
        walk_region(f, region);
        merge_state(f, after, f->state);
        FOR_EACH (result, f->state.is_reached ? inst->control->results : NULL)
            merge_value(f, result, *region_yield(region, result_index));
    }
    f->state = *after;
}

static void walk_iteration(Frame *f, Value *loop) {
    Block *body = loop_body(loop);
    State *start = &f->merged[loop->id];
    merge_state(f, start, f->state);
    FOR_EACH (param, body->params)
        merge_value(f, param, loop->operands[param_index]);
    f->state = *start;
    walk_region(f, body);
    f->has_changed |= merge_state(f, start, f->state);
    FOR_EACH (param, f->state.is_reached ? body->params : NULL) {
        f->has_changed |= merge_value(f, param, *region_yield(body, param_index));
        merge_value(f, loop->control->results[param_index], *region_yield(body, param_index));
    }
}

// Only the outermost loop goes round, so that the work does not multiply with each level.
static void walk_loop(Frame *f, Value *loop) {
    bool is_outermost = f->loop_depth++ == 0;
    do {
        f->has_changed &= !is_outermost;
        walk_iteration(f, loop);
    } while (is_outermost && f->has_changed);
    f->loop_depth--;
}

static void walk_exit(Frame *f, Value *exit) {
    merge_state(f, exit->op == OP_BREAK ? &f->merged[exit->target->id] : &f->returned, f->state);
    if (exit->operand_count)
        f->result = marks_join(f->trees, f->result, marks_of(f, exit->operands[0]));
    f->state.is_reached = false;
}

static void walk_region(Frame *f, Block *region) {
    for (Value *inst = region->first; inst && f->state.is_reached; inst = inst->next) {
        if (inst->op == OP_LOOP || inst->op == OP_REVERSE)
            walk_loop(f, inst);
        else if (is_control(inst))
            walk_alternatives(f, inst);
        else if (inst->op == OP_BREAK || inst->op == OP_RETURN)
            walk_exit(f, inst);
        else if (!is_terminator(inst))
            f->values[inst->id] = walk_value(f, inst);
    }
}

Outcome walk_function(Flow *flow, Use use) {
    Function *function = use.function;
    Frame f = {flow, &flow->trees, use, .state = {NULL, use.memory, true}, .size = function_number(function)};
    f.values = NEW_SCRATCH(const Marks *, f.size);
    f.merged = NEW_SCRATCH(State, f.size);
    FOR_EACH (param, function_params(function)) {
        const Marks *given = marks_member(use.arguments, param_index);
        if (is_local_pointer(param))
            write_memory(&f, param, param, given, true);
        else
            f.values[param->id] = given;
    }
    walk_region(&f, function->body);
    f.state = f.returned;
    Outcome outcome = {f.result, NULL, f.returned.is_reached ? f.returned.memory : use.memory};
    FOR_EACH (param, function_params(function))
        if (is_local_pointer(param))
            outcome.arguments = marks_with_member(f.trees, outcome.arguments, param_index,
                                                  read_memory(&f, param, param, param->type->element));
    scratch_free((void *)f.values);
    scratch_free(f.merged);
    return outcome;
}
