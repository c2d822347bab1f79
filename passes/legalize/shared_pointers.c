// Where a pointer into shared memory is not a value: turns `offset` into an index, and refuses the rest.
#include "passes/legalize/steps.h"

static bool is_shared_pointer(const Value *value) {
    return value->type->kind == TYPE_POINTER && value->type->space == SPACE_SHARED;
}

static Value *resolve(void *data, Builder *b, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count; i++) {
        Value *pointer = inst->operands[i];
        if (!is_shared_pointer(pointer))
            continue;
        if (inst->op == OP_OFFSET && pointer->op == OP_ADDRESS &&
            pointer->operands[0]->type->element->kind == TYPE_ARRAY) {
            Value *index = pointer->operands[1];
            index = build2(b, OP_ADD, index, build_convert(b, index->type, inst->operands[1]));
            return build2(b, OP_ADDRESS, pointer->operands[0], index);
        }
        if (inst->op == OP_OFFSET && is_zero(inst->operands[1]))
            return pointer;
        bool follows = inst->op == OP_TARGET_CODE || (i == 0 && (inst->op == OP_ADDRESS || is_access(inst)));
        if (!follows || pointer_root(pointer)->op != OP_GLOBAL)
            fail_unsupported(data, inst->loc, "storing, comparing or choosing pointers to groupshared memory");
    }
    return NULL;
}

void resolve_shared_pointers(Legalizer *l) {
    bool any = false;
    FOR_EACH (global, l->module->globals)
        any |= is_shared_pointer(global->address);
    if (any)
        rewrite_module(l->module, resolve, l);
}
