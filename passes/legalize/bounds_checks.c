// Keeps a faulty program inside its own memory, and from stopping the host.
#include "ir/analysis/ranges.h"
#include "passes/legalize/steps.h"

static Value *clamp_index(void *data, Builder *b, Value *inst) {
    (void)data;
    if (inst->op != OP_ADDRESS && inst->op != OP_EXTRACT && inst->op != OP_INSERT)
        return NULL;
    Type *type = inst->op == OP_ADDRESS ? inst->operands[0]->type->element : inst->operands[0]->type;
    if (type->kind == TYPE_STRUCT || !type->count)
        return NULL;
    Value *index = inst->operands[1];
    Range range = known_range(index);
    if (range.low < 0 || range.high >= type->count)
        inst->operands[1] = build2(b, OP_MIN, build_convert(b, T_U32, index), constant_int(T_U32, type->count - 1));
    return NULL;
}

static Value *in_bounds(Builder *b, Value *element) {
    Value *index = build_convert(b, T_U32, element->operands[1]);
    Value *length = build1(b, OP_LENGTH, element->operands[0]);
    Value *starts_inside = build2(b, OP_LT, index, length);
    if (element->op == OP_ELEMENT)
        return starts_inside;
    Value *size = constant_int(T_U32, (int64_t)layout_stride((Layout){LAYOUT_NATURAL, false}, element->type->element));
    return build2(b, OP_AND, starts_inside, build2(b, OP_LE, size, build2(b, OP_SUB, length, index)));
}

Value *guard_access(Builder *b, Value *access, Value *condition) {
    Value *branch = build_if(b, condition);
    Builder then = builder_in(b, branch, 0);
    Value *copy = build_exact(&then, access->op, access->type, access->operand_count, access->operands);
    copy->flags = access->flags;
    if (access->type != T_VOID)
        return finish_if(b, branch, copy, constant_zero(access->type));
    inst_remove(access);
    return finish_if(b, branch, NULL, NULL);
}

// Processors trap on a divisor of 0, and on the most negative number over -1.
static Value *guard_division(Builder *b, Value *inst) {
    Type *type = inst->type;
    Value *x = inst->operands[0], *y = inst->operands[1], *zero = constant_zero(type);
    Value *by_zero = build2(b, OP_EQ, y, zero), *unsafe = by_zero;
    if (kind_is_signed(type_lane(type)->kind)) {
        Value *by_minus_one = build2(b, OP_EQ, y, constant_int(type, -1));
        unsafe = build2(b, OP_OR, by_zero, by_minus_one);
        x = build3(b, OP_SELECT, by_minus_one, build1(b, OP_NEG, x), x);
    }
    if (is_zero(unsafe))
        return NULL;
    Value *result = build2(b, inst->op, x, build3(b, OP_SELECT, unsafe, constant_int(type, 1), y));
    return build3(b, OP_SELECT, by_zero, zero, result);
}

typedef struct {
    const Legalizer *l;
    uint32_t *uses; // by id, if the device checks bounds
} Guarder;

// Whether the device itself would keep the access from other memory, and give what a guard gives.
static bool is_checked_by_device(const Guarder *g, const Value *access, const Value *element) {
    if (!g->uses || element->op != OP_ELEMENT || type_has_narrow_scalars(element->type->element))
        return false;
    // What an atomic gives there is not defined, and a loop of exchanges might never end.
    bool only_adds = access->op == OP_ATOMIC_ADD && !g->uses[access->id] && !g->l->options.portable_atomics;
    return access->op == OP_LOAD || access->op == OP_STORE || only_adds;
}

// A device counts in bytes, in which a large index would wrap round.
static void limit_index(Value *element) {
    Builder b = builder_before(element);
    Value *index = element->operands[1];
    if (index->op != OP_MIN || index->operands[1]->op != OP_LENGTH ||
        index->operands[1]->operands[0] != element->operands[0])
        element->operands[1] =
            build2(&b, OP_MIN, build_convert(&b, T_U32, index), build1(&b, OP_LENGTH, element->operands[0]));
}

static Value *guard(void *data, Builder *b, Value *inst) {
    if ((inst->op == OP_DIV || inst->op == OP_REM) && type_is_int(inst->type))
        return guard_division(b, inst);
    if (is_access(inst) || (inst->op == OP_ACCUMULATE && inst->operands[1]->type == T_F32)) {
        Value *root = pointer_root(inst->operands[0]);
        if (!is_buffer_element(root) || root->type->space == SPACE_UNIFORM)
            return NULL;
        if (!is_checked_by_device(data, inst, root))
            return guard_access(b, inst, in_bounds(b, root));
        limit_index(root);
    }
    return NULL;
}

void insert_bounds_checks(Legalizer *l) {
    rewrite_module(l->module, clamp_index, NULL);
    FOR_EACH (function, l->module->functions) {
        Guarder guarder = {l, l->options.device_checks_bounds ? count_uses(function, function_number(function)) : NULL};
        rewrite_function(function, guard, &guarder);
        scratch_free(guarder.uses);
    }
}
