// The text of one instruction, given that of its operands.
#include "emit/source/source.h"
#include "ir/eval/eval.h"

const char *const lane_names[4] = {"x", "y", "z", "w"};

const char *global_address(Emitter *e, Global *global) {
    return JOIN("&", e->dialect->global_place ? e->dialect->global_place(e, global) : global_text(e, global));
}

const char *construct_text(Emitter *e, Type *type, const char *const *members) {
    if (type->kind == TYPE_VECTOR)
        return FILL(e, e->dialect->vector, type_text(e, type), comma_list(members, type->count));
    const char *initializer = initializer_text(e, type, members);
    return e->dialect->braces ? FILL(e, e->dialect->braces, type_text(e, type), initializer) : initializer;
}

static const char *member_name(Emitter *e, Type *type, uint32_t index) {
    return type->kind == TYPE_STRUCT ? field_text(e, type, index) : lane_names[index];
}

const char *member_text(Emitter *e, Type *type, const char *aggregate, const char *index, uint32_t constant_index) {
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_MATRIX)
        return FILL(e, e->dialect->subscript, aggregate, index ? index : decimal(constant_index));
    if (index)
        return FILL(e, e->dialect->lane_subscript, aggregate, index, type_text(e, type->element));
    const char *name = member_name(e, type, constant_index);
    if (e->dialect->has_arrow && aggregate[0] == '*')
        return FILL(e, "$0->$1", aggregate + 1, name);
    return FILL(e, "$0.$1", aggregate, name);
}

// Member `operands[1]` of an aggregate.
static const char *indexed(Emitter *e, Value *inst, Type *type, const char *aggregate, const char *index_text) {
    Value *index = inst->operands[1];
    if (!is_constant(index))
        return member_text(e, type, aggregate, index_text, 0);
    // No language takes a constant index past the end; one can stand in code that never runs.
    uint32_t last = type_member_count(type) - 1;
    return member_text(e, type, aggregate, NULL, (uint32_t)MIN(index->bits, last));
}

static const char *call_text(Emitter *e, Value *call, const char *const *operands) {
    const char **arguments = NULL;
    uint32_t needs = e->needs[call->callee->id];
    if (needs & NEEDS_CONTEXT)
        arrput(arguments, "context");
    for (uint32_t i = 0; i < call->operand_count; i++)
        arrput(arguments, operands[i] + (operands[i][0] == '&' && !e->dialect->has_addresses));
    for (uint32_t i = 0; i < BUILTIN_COUNT; i++)
        if (needs >> i & 1)
            arrput(arguments, op_info[builtin_ops[i]].name);
    const char *text = JOIN(function_text(e, call->callee), "(", comma_list(arguments, LEN(arguments)), ")");
    arrfree(arguments);
    return text;
}

// Division by a constant needs no guard, but for 0 and -1.
static const char *plain_division(Emitter *e, Value *inst, const char *const *operands) {
    Value *divisor = inst->operands[1];
    if (!kind_is_int(inst->type->kind) || kind_bits(inst->type->kind) < 32 || !is_constant(divisor) ||
        divisor->bits == 0 || divisor->bits == UINT64_MAX)
        return NULL;
    return FILL(e, inst->op == OP_DIV ? "$0 / $1" : "$0 % $1", operands[0], operands[1]);
}

const char *instruction_text(Emitter *e, Value *inst, const char *const *operands) {
    const char *text = e->dialect->special ? e->dialect->special(e, inst, operands) : NULL;
    if (!text && (inst->op == OP_DIV || inst->op == OP_REM))
        text = plain_division(e, inst, operands);
    if (text)
        return text;
    Value *first = inst->operand_count ? inst->operands[0] : NULL;
    switch (inst->op) {
    case OP_CONSTRUCT: return construct_text(e, inst->type, operands);
    case OP_EXTRACT:
        return indexed(e, inst, first->type, is_constant(first) ? table_text(e, first) : operands[0], operands[1]);
    case OP_ADDRESS: return JOIN("&", indexed(e, inst, first->type->element, place_of(operands[0]), operands[1]));
    case OP_ELEMENT:
        if (first->type->space == SPACE_UNIFORM && e->dialect->has_arrow) // a constant buffer is a pointer
            return operands[0];
        if (first->type->space == SPACE_UNIFORM)
            return JOIN("&", operands[0]);
        return JOIN("&", FILL(e, e->dialect->element, operands[0], operands[1]));
    case OP_CALL: return call_text(e, inst, operands);
    case OP_TARGET_CODE: return expand_code(e, inst->text, inst, operands);
    default: break;
    }
    if (is_builtin_op(inst->op) && !LEN(e->rules[inst->op]))
        return op_info[inst->op].name;
    return rule_text(e, inst, operands);
}
