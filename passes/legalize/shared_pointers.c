// Where a pointer into shared memory is not a value: one that is stored, moved, compared or chosen becomes a number,
// and each access through it a chain of `if` over the places that it could address.
#include "passes/legalize/steps.h"

// The number is a target's position from 1, so that null is 0, then the index if the target is an array's elements.
enum { INDEX_BITS = 20, MAX_TARGETS = (1 << (32 - INDEX_BITS)) - 1 };

typedef struct {
    Value *path; // `address` ops with constant indices, from a global
    bool is_indexed;
} Pointee;

typedef struct {
    Legalizer *l;
    Pointee *targets;
} Numbering;

static bool is_shared_pointer(const Type *type) { return type->kind == TYPE_POINTER && type->space == SPACE_SHARED; }

static Value *path_start(Value *pointer) {
    return pointer->op == OP_ADDRESS ? path_start(pointer->operands[0]) : pointer;
}
static bool is_direct(Value *value) { return is_shared_pointer(value->type) && path_start(value)->op == OP_GLOBAL; }

static bool is_fixed(const Value *path) {
    return path->op == OP_GLOBAL || (is_constant(path->operands[1]) && is_fixed(path->operands[0]));
}

static bool same_path(const Value *a, const Value *b) {
    if (a->op == OP_GLOBAL || b->op == OP_GLOBAL)
        return a == b;
    return a->operands[1]->bits == b->operands[1]->bits && same_path(a->operands[0], b->operands[0]);
}

// Builds `path` again, from `start` if that is not NULL.
static Value *copy_path(Builder *b, Value *path, Value *start) {
    if (path->op != OP_ADDRESS)
        return start ? start : path;
    return build2(b, OP_ADDRESS, copy_path(b, path->operands[0], start), path->operands[1]);
}

static bool is_element(const Value *pointer) {
    return pointer->op == OP_ADDRESS && pointer->operands[0]->type->element->kind != TYPE_STRUCT;
}

// ---- From pointers to numbers ----

static Value *number_of(Numbering *n, Builder *b, Value *pointer) {
    Pointee pointee = {is_element(pointer) ? pointer->operands[0] : pointer, is_element(pointer)};
    if (!is_direct(pointer) || !is_fixed(pointee.path))
        fail_unsupported(n->l, b->loc, "keeping a pointer into a groupshared element that is chosen at run time");
    uint32_t position = 0;
    while (position < LEN(n->targets) && (n->targets[position].is_indexed != pointee.is_indexed ||
                                          !same_path(n->targets[position].path, pointee.path)))
        position++;
    if (position == MAX_TARGETS)
        fail(b->loc, "pointers that are kept may address at most %d groupshared variables", MAX_TARGETS);
    if (position == LEN(n->targets))
        arrput(n->targets, pointee);
    Value *number = constant_int(T_U32, (int64_t)(position + 1) << INDEX_BITS);
    return pointee.is_indexed ? build2(b, OP_ADD, number, build_convert(b, T_U32, pointer->operands[1])) : number;
}

static Value *number_pointers(void *data, Builder *b, Value *inst) {
    if (inst->op == OP_OFFSET && is_direct(inst->operands[0]) && is_element(inst->operands[0])) {
        Value *pointer = inst->operands[0], *index = pointer->operands[1];
        index = build2(b, OP_ADD, index, build_convert(b, index->type, inst->operands[1]));
        return build2(b, OP_ADDRESS, pointer->operands[0], index);
    }
    for (uint32_t i = inst->op == OP_ADDRESS || is_access(inst); i < inst->operand_count; i++) {
        Value *operand = inst->operands[i];
        bool is_path = operand->op == OP_GLOBAL || operand->op == OP_ADDRESS;
        if (is_path && is_shared_pointer(operand->type) && inst->op != OP_TARGET_CODE)
            inst->operands[i] = number_of(data, b, operand);
    }
    return NULL;
}

// ---- From numbers to pointers ----

static Value *dispatch_access(const Numbering *n, Builder *b, Value *access) {
    Value *start = path_start(access->operands[0]), *number = build_number(b, start);
    Value *position = build2(b, OP_SHR, number, constant_int(T_U32, INDEX_BITS));
    Value *index = build2(b, OP_AND, number, constant_int(T_U32, (1 << INDEX_BITS) - 1));
    Value *result = access->op == OP_STORE ? NULL : constant_zero(access->type);
    FOR_EACH (target, n->targets) {
        Type *type = target.path->type->element;
        if ((target.is_indexed ? type->element : type) != start->type->element)
            continue;
        Value *branch = build_if(b, build2(b, OP_EQ, position, constant_int(T_U32, target_index + 1)));
        Builder then = builder_in(b, branch, 0);
        Value *pointer = copy_path(&then, target.path, NULL);
        if (target.is_indexed)
            pointer = build2(&then, OP_ADDRESS, pointer, index);
        pointer = copy_path(&then, access->operands[0], pointer);
        Value *copy = build_exact(&then, access->op, access->type, access->operand_count, access->operands);
        copy->operands[0] = pointer;
        result = finish_if(b, branch, result ? copy : NULL, result);
    }
    if (!result)
        inst_remove(access);
    return result;
}

static Value *dispatch(void *data, Builder *b, Value *inst) {
    bool follows = is_access(inst) && is_shared_pointer(inst->operands[0]->type) && !is_direct(inst->operands[0]);
    return follows ? dispatch_access(data, b, inst) : NULL;
}

static Value *offset_as_sum(void *data, Builder *b, Value *inst) {
    (void)data;
    if (inst->op != OP_OFFSET || inst->type != T_U32)
        return NULL;
    return build2(b, OP_ADD, inst->operands[0], build_convert(b, T_U32, inst->operands[1]));
}

static Type *pointer_to_number(TypeMap *map, Type *type) {
    (void)map;
    return is_shared_pointer(type) ? T_U32 : NULL;
}

void resolve_shared_pointers(Legalizer *l) {
    bool any = false;
    FOR_EACH (global, l->module->globals)
        any |= is_shared_pointer(global->address->type);
    if (!any)
        return;
    Numbering numbering = {l, NULL};
    rewrite_module(l->module, number_pointers, &numbering);
    if (!numbering.targets)
        return;
    rewrite_module(l->module, dispatch, &numbering);
    TypeMap map = {.module = l->module, .special = pointer_to_number};
    FOR_EACH (global, l->module->globals)
        set_global_type(global, map_type(&map, global_type(global)));
    finish_numbering(&map, is_direct);
    rewrite_module(l->module, offset_as_sum, NULL);
}
