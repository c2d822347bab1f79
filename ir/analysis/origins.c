#include "ir/analysis/origins.h"

bool holds_resources(const Type *type) {
    return type_contains(type, TYPE_BUFFER) || type_contains(type, TYPE_HANDLE) || type_contains(type, TYPE_POINTER);
}

static Origin origin_of_member(Function *function, Value *member) {
    Value *whole = member->operands[0];
    Origin origin = origin_of(function, whole);
    Type *type = member->op == OP_ADDRESS ? whole->type->element : whole->type;
    bool is_parameter_data = member->op == OP_EXTRACT || whole->type->space == SPACE_UNIFORM;
    if (origin.parameter && is_parameter_data && type->kind == TYPE_STRUCT && holds_resources(type))
        origin.path = format("%s.%s", origin.path, type->fields[member->operands[1]->bits].name);
    return origin;
}

Origin origin_of(Function *function, Value *value) {
    value = value_resolve(value);
    if (value->op == OP_GLOBAL)
        return (Origin){value, value->global->name, value->global->attributes};
    if (value->op == OP_PARAM && value->block == function->body && (function->flags & FUNCTION_ENTRY))
        return (Origin){value, value->name ? value->name : intern(""),
                        function_param_attributes(function, value->index)};
    if (value->op == OP_ADDRESS || value->op == OP_EXTRACT)
        return origin_of_member(function, value);
    bool is_cast = value->op == OP_BITCAST && value->operands[0]->type->kind == TYPE_POINTER;
    bool is_uniform = value->op == OP_LOAD && value->operands[0]->type->space == SPACE_UNIFORM;
    if (op_has(value->op, TRAIT_ADDRESSES) || is_cast || is_uniform || op_info[value->op].shape == SHAPE_IDENTITY)
        return origin_of(function, value->operands[0]);
    return (Origin){0};
}

static uint32_t field_of_element(const Value *pointer) {
    for (; pointer->op == OP_ADDRESS; pointer = pointer->operands[0]) {
        const Value *whole = pointer->operands[0];
        if (whole->op == OP_ELEMENT && whole->type->element->kind == TYPE_STRUCT)
            return (uint32_t)pointer->operands[1]->bits + 1;
    }
    return 0;
}

Access describe_access(Function *function, Value *inst) {
    if (!op_has(inst->op, TRAIT_ACCESSES))
        return (Access){inst, {0}, UINT32_MAX, .field = 0};
    Type *accessed = inst->operands[0]->type;
    bool is_buffer = accessed->kind == TYPE_HANDLE || accessed->space == SPACE_DEVICE;
    return (Access){inst, origin_of(function, inst->operands[0]), 1U << (is_buffer ? SPACE_STORAGE : accessed->space),
                    field_of_element(inst->operands[0])};
}

Access *find_accesses_outside(Function *function, Value *inst, Effects effects) {
    Access *accesses = NULL;
    Function **callees = NULL;
    struct {
        Function *key;
        bool value;
    } *seen = NULL;
    if (inst->op == OP_CALL && !is_request(inst->callee))
        arrput(callees, inst->callee);
    else if (effects_of(inst) & effects)
        arrput(accesses, describe_access(function, inst));
    FOR_EACH (callee, callees) {
        FOR_INSTS_DEEP (inner, callee->body) {
            if (is_control(inner) || !(effects_of(inner) & effects))
                continue;
            if (inner->op != OP_CALL || is_request(inner->callee)) {
                arrput(accesses, describe_access(callee, inner));
            } else if (hmgeti(seen, inner->callee) < 0) {
                hmput(seen, inner->callee, true);
                arrput(callees, inner->callee);
            }
        }
    }
    arrfree(callees);
    hmfree(seen);
    return accesses;
}

Overlap overlap_of(const Access *a, const Access *b) {
    if (!(a->spaces & b->spaces))
        return OVERLAP_NEVER;
    Origin first = a->origin, second = b->origin;
    if (!first.parameter || !second.parameter)
        return OVERLAP_POSSIBLE;
    if (first.parameter == second.parameter && first.path == second.path)
        return a->field && b->field && a->field != b->field ? OVERLAP_NEVER : OVERLAP_POSSIBLE;
    if (a->spaces & (1U << SPACE_SHARED | 1U << SPACE_PRIVATE))
        return OVERLAP_NEVER;
    if (!has_attribute(first.attributes, ATTR_OVERLAP_GROUP) || !has_attribute(second.attributes, ATTR_OVERLAP_GROUP))
        return OVERLAP_IF_BOUND_SO;
    if (attribute_number(first.attributes, ATTR_OVERLAP_GROUP, 0) !=
        attribute_number(second.attributes, ATTR_OVERLAP_GROUP, 0))
        return OVERLAP_NEVER;
    return first.parameter == second.parameter ? OVERLAP_IF_BOUND_SO : OVERLAP_POSSIBLE;
}
