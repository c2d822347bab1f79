// sd-run --trace and --stop-at-nan.
#include <math.h>

#include "ir/eval/eval.h"
#include "tools/run/run.h"

static const Slot *find_nan(Type *type, const Slot *slots, bool *found) {
    if (!type_is_aggregate(type)) {
        *found |= kind_is_float(type->kind) && isnan(scalar_to_double(type->kind, *slots));
        return slots + 1;
    }
    for (uint32_t i = 0; i < host_member_count(type); i++)
        slots = find_nan(type_member(type, i), slots, found);
    return slots;
}

// What the user would call the place that a pointer addresses, or NULL.
static const char *place_name(Value *pointer) {
    if (pointer->op == OP_GLOBAL)
        return pointer->global->name;
    if (pointer->op == OP_LOAD)
        return place_name(pointer->operands[0]);
    if (pointer->op != OP_ADDRESS && pointer->op != OP_ELEMENT && pointer->op != OP_BYTE_ELEMENT)
        return pointer->name;
    const char *base = place_name(pointer->operands[0]);
    Type *type = pointer->operands[0]->type->element;
    Value *index = pointer->operands[1];
    if (!base)
        return NULL;
    if (pointer->op == OP_ADDRESS && type->kind == TYPE_STRUCT)
        return format("%s.%s", base, type->fields[index->bits].name);
    if (pointer->operands[0]->type->space == SPACE_UNIFORM && pointer->op == OP_ELEMENT)
        return base;
    if (is_constant(index))
        return format("%s[%d]", base, (int)index->bits);
    return format("%s[%s]", base,
                  index->op == OP_LOAD && place_name(index) ? place_name(index)
                  : index->name                             ? index->name
                                                            : "_");
}

static Loc value_loc(Value *value) {
    Value *place = value_definer(value);
    if (place->op == OP_PARAM && !place->loc.line)
        place = place->block->owner ? place->block->owner : place->block->first;
    return place->loc;
}

static const char *role_of(const Value *value) {
    if (value->flags & VALUE_TAPE)
        return "taped ";
    return value->flags & VALUE_ADJOINT ? "adjoint " : value->flags & VALUE_TANGENT ? "tangent " : "";
}

static const char *label_of(Value *value) {
    const char *name = value->op == OP_STORE ? place_name(value->operands[0]) : value->name;
    if (name)
        return name;
    if (value->op == OP_CALL)
        return format("%s()", value->callee->name);
    return format("(%s)", op_info[value_definer(value)->op].name);
}

// Leaves out what only moves a value about, unless the user named it.
static bool is_worth_showing(const Observation *observation) {
    const Value *value = observation->value;
    if (type_is_resource(observation->type))
        return false;
    Shape shape = op_info[value->op].shape;
    return value->name || value->op == OP_STORE || value->op == OP_CALL || value->op == OP_SELECT ||
           shape == SHAPE_SAME || shape == SHAPE_COMPARE || shape == SHAPE_ATOMIC;
}

void trace_value(const Observation *observation, void *data) {
    const Trace *trace = data;
    Value *value = observation->value;
    bool stop = false;
    if (trace->stop_at_nan)
        find_nan(observation->type, observation->slots, &stop);
    if (!stop && !(trace->show_values && is_worth_showing(observation)))
        return;

    Loc loc = value_loc(value);
    const uint32_t *thread = observation->thread;
    Text text = NULL, line = NULL;
    if (trace->many_threads)
        text_printf(&text, "thread %u,%u,%u: ", thread[0], thread[1], thread[2]);
    text_printf(&text, "%s%s = ", role_of(value), label_of(value));
    print_slots(&text, observation->type, observation->slots, false);
    if (stop)
        fail(loc, "the first NaN: %s", text);
    if (loc.line)
        text_printf(&line, trace->colour ? "\033[2m%s:%u:\033[0m " : "%s:%u: ", source_path(loc.file), loc.line);
    text_printf(&line, "%s\n", text);
    trace->write(line);
    arrfree(text);
    arrfree(line);
}
