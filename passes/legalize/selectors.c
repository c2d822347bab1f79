// A resource that is chosen at run time, stored or passed becomes a number, and each use of it a chain of `if` over
// the globals that it could be.
#include "passes/legalize/steps.h"

// A selector is a candidate's number, then its index if the candidate is an array.
enum { INDEX_BITS = 20, MAX_CANDIDATES = 1 << (32 - INDEX_BITS) };

typedef struct {
    Legalizer *l;
    Global **candidates;
} Selectors;

static bool takes_resources(const Value *inst) {
    switch (inst->op) {
    case OP_ELEMENT:
    case OP_BYTE_ELEMENT:
    case OP_LENGTH:
    case OP_TARGET_CODE: return true;
    default: return op_has(inst->op, TRAIT_TEXTURE);
    }
}

static bool is_indirect(Value *value) { return type_is_resource(value->type) && !resource_global(value); }

static bool needs_selectors(Legalizer *l, Function *function) {
    FOR_INSTS_DEEP (inst, function->body) {
        Type *type = inst->op == OP_VAR ? inst->type->element : inst->type;
        if (carries_resource(l, type) && !resource_global(inst))
            return true;
        for (uint32_t i = 0; i < inst->operand_count; i++) {
            Value *operand = inst->operands[i];
            if (carries_resource(l, operand->type) && !(takes_resources(inst) && resource_global(operand)))
                return true;
        }
    }
    return false;
}

// ---- From resources to numbers ----

static uint32_t candidate_number(Selectors *s, Global *global) {
    FOR_EACH (candidate, s->candidates)
        if (candidate == global)
            return candidate_index;
    if (LEN(s->candidates) == MAX_CANDIDATES)
        fail(global->loc, "more than %d resources are chosen among at run time", MAX_CANDIDATES);
    arrput(s->candidates, global);
    return LEN(s->candidates) - 1;
}

static Value *number_resources(void *data, Builder *b, Value *inst) {
    for (uint32_t i = 0; i < inst->operand_count && !takes_resources(inst); i++) {
        Global *global = resource_global(inst->operands[i]);
        if (!global)
            continue;
        Value *pointer = inst->operands[i]->operands[0];
        Value *selector = constant_int(T_U32, (int64_t)candidate_number(data, global) << INDEX_BITS);
        if (pointer->op == OP_ADDRESS)
            selector = build2(b, OP_OR, selector, build_convert(b, T_U32, pointer->operands[1]));
        inst->operands[i] = selector;
    }
    return NULL;
}

// ---- From numbers to resources ----

// The indirect resource that an operand is, or points into.
static Value *indirect_resource(Value *operand) {
    if (operand->type->kind == TYPE_POINTER && is_buffer_element(pointer_root(operand)))
        operand = pointer_root(operand)->operands[0];
    return is_indirect(operand) ? operand : NULL;
}

static Value *copy_with(Builder *b, Value *value, Value *old, Value *resource) {
    if (value == old)
        return resource;
    if (indirect_resource(value) != old)
        return value;
    Value *operands[] = {copy_with(b, value->operands[0], old, resource), value->operands[1]};
    return build_exact(b, value->op, value->type, 2, operands);
}

static Value *chosen_operand(Value *use) {
    Value *chosen = NULL;
    for (uint32_t i = 0; i < use->operand_count && !chosen; i++)
        chosen = indirect_resource(use->operands[i]);
    return chosen;
}

// Builds a copy of `use` for each candidate. Returns its value, or NULL if it has none.
static Value *dispatch(Selectors *s, Builder *b, Value *use) {
    Value *chosen = chosen_operand(use);
    Value *selector = build_number(b, chosen);
    Value *number = build2(b, OP_SHR, selector, constant_int(T_U32, INDEX_BITS));
    Value *result = use->type->kind == TYPE_VOID ? NULL : constant_zero(use->type);
    FOR_EACH (candidate, s->candidates) {
        Type *type = global_type(candidate);
        if ((type->kind == TYPE_ARRAY ? type->element : type) != chosen->type)
            continue;
        Value *branch = build_if(b, build2(b, OP_EQ, number, constant_int(T_U32, candidate_index)));
        Builder then = builder_in(b, branch, 0);
        Value *pointer = candidate->address;
        if (type->kind == TYPE_ARRAY)
            pointer = build2(&then, OP_ADDRESS, pointer,
                             build2(&then, OP_AND, selector, constant_int(T_U32, (1 << INDEX_BITS) - 1)));
        Value *resource = build_load(&then, pointer);
        Value *copy = value_new(use->op, use->type, use->operand_count, use->operands);
        copy->text = use->text;
        copy->loc = use->loc;
        for (uint32_t i = 0; i < use->operand_count; i++)
            copy->operands[i] = copy_with(&then, use->operands[i], chosen, resource);
        if (chosen_operand(copy))
            copy = dispatch(s, &then, copy);
        else
            inst_insert(then.block, NULL, copy);
        result = finish_if(b, branch, result ? copy : NULL, result);
    }
    return result;
}

static Value *dispatch_use(void *data, Builder *b, Value *inst) {
    bool is_use = is_access(inst) ? pointer_root(inst->operands[0])->type->space >= SPACE_UNIFORM
                                  : takes_resources(inst) && !is_buffer_element(inst);
    if (!is_use || !chosen_operand(inst))
        return NULL;
    Value *result = dispatch(data, b, inst);
    if (!result)
        inst_remove(inst);
    return result;
}

static Type *resource_to_number(TypeMap *map, Type *type) {
    (void)map;
    if (type->kind == TYPE_POINTER && type->space >= SPACE_UNIFORM)
        return type;
    return type_is_resource(type) ? T_U32 : NULL;
}

static bool is_direct(Value *inst) { return resource_global(inst) != NULL; }

static bool has_resource_variable(Module *module) {
    FOR_EACH (global, module->globals)
        if (global->address->type->space != SPACE_UNIFORM && type_has_resource(global_type(global)))
            return true;
    return false;
}

void select_resources_by_number(Legalizer *l) {
    Module *module = l->module;
    bool needed = has_resource_variable(module);
    FOR_EACH (function, module->functions) {
        if (!needs_selectors(l, function))
            continue;
        promote_variables(function);
        simplify_function(function);
        needed |= needs_selectors(l, function);
    }
    FOR_EACH (function, module->functions)
        FOR_EACH (param, function_params(function))
            needed |= carries_resource(l, param->type->kind == TYPE_POINTER ? param->type->element : param->type);
    if (!needed)
        return;

    Selectors selectors = {l, NULL};
    rewrite_module(module, number_resources, &selectors);
    rewrite_module(module, dispatch_use, &selectors);
    TypeMap map = {.module = module, .special = resource_to_number};
    FOR_EACH (global, module->globals)
        global->address->type = map_type(&map, global->address->type);
    finish_numbering(&map, is_direct);
}
