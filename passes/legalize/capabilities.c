// Refuses what is left that the target cannot do, naming both.
#include "passes/legalize/steps.h"

typedef struct {
    Legalizer *l;
    bool *checked; // by type id
    Loc loc;
} Checker;

static void require(const Checker *checker, Capability capability, const char *feature) {
    if (lacks(checker->l, capability))
        fail_unsupported(checker->l, checker->loc, feature);
}

static void check_type(Checker *checker, Type *type) {
    if (checker->checked[type->id])
        return;
    checker->checked[type->id] = true;
    switch (type->kind) {
    case TYPE_I8:
    case TYPE_U8: require(checker, HAS_INT8, "8-bit integers"); break;
    case TYPE_I16:
    case TYPE_U16: require(checker, HAS_INT16, "16-bit integers"); break;
    case TYPE_I64:
    case TYPE_U64: require(checker, HAS_INT64, "64-bit integers"); break;
    case TYPE_F64: require(checker, HAS_DOUBLE, "double"); break;
    case TYPE_ARRAY:
        if (type_is_resource(type->element))
            require(checker, HAS_RESOURCE_ARRAYS, "arrays of resources");
        break;
    case TYPE_POINTER:
        if (type->space == SPACE_DEVICE)
            require(checker, HAS_DEVICE_POINTERS, "pointers to device memory");
        break;
    default: break;
    }
    if (type->element)
        check_type(checker, type->element);
    FOR_EACH (field, type->fields)
        check_type(checker, field.type);
}

// Its first instruction is `OpName ...` or `id = OpName ...`, which no expression of another target is.
static bool is_spirv_assembly(const char *code) {
    size_t head = strcspn(code, "=(;");
    const char *op = code[head] == '=' ? code + head + 1 : code;
    op += strspn(op, " \n");
    return strncmp(op, "Op", 2) == 0 && op[2] >= 'A' && op[2] <= 'Z' && op[strcspn(op, " ;(")] != '(';
}

static bool has_varying_offset(const Value *inst) {
    return inst->op == OP_TEXTURE_FILTER && !is_constant(inst->operands[3]);
}

static void check_inst(Checker *checker, Value *inst) {
    if (op_has(inst->op, TRAIT_TEXTURE))
        require(checker, HAS_TEXTURES, "textures");
    switch (inst->op) {
    case OP_TEXTURE_FILTER:
        if (has_varying_offset(inst))
            fail_unsupported(checker->l, checker->loc, "sampling at an offset that is not a constant");
        break;
    case OP_GROUP_COUNT: require(checker, HAS_GROUP_COUNT, "reading the number of thread groups"); break;
    case OP_LENGTH:
        if (!checker->l->options.checked) // the host that asks for the checks knows the lengths
            require(checker, HAS_BUFFER_LENGTH, "reading the length of a buffer");
        break;
    case OP_TARGET_CODE: // an empty one stands for a missing default
        if (!inst->text[0])
            fail(checker->loc, "this __target_switch has no case for the target '%s'",
                 target_info[checker->l->target].name);
        if (checker->l->target != TARGET_SPIRV && is_spirv_assembly(inst->text))
            fail_unsupported(checker->l, checker->loc, "spirv_asm; put it under 'case spirv:' of a __target_switch");
        break;
    case OP_WAVE_BARRIER:
        if (checker->l->target != TARGET_CUDA && checker->l->target != TARGET_SPIRV)
            fail_unsupported(checker->l, checker->loc, "wave_barrier, which the pass 'sums' made for another target");
        break;
    case OP_PRINT: require(checker, HAS_PRINT, "printf"); break;
    default: break;
    }
    if (is_atomic(inst) && inst->operands[0]->type->space <= SPACE_PRIVATE && lacks(checker->l, HAS_RESOURCE_VALUES))
        fail_unsupported(checker->l, checker->loc, "atomic operations on a thread's own variables");
    check_type(checker, inst->type);
    for (uint32_t i = 0; i < inst->operand_count; i++)
        check_type(checker, inst->operands[i]->type);
}

// An offset may be made of the counters of the loops around it, and of its function's parameters.
static void ask_for_copies(Function *function, Value *inst) {
    function->flags |= FUNCTION_INLINE;
    for (Block *block = inst->block; block->owner; block = block_parent(block))
        if (block->owner->op == OP_LOOP)
            block->owner->flags |= VALUE_UNROLL;
}

// Some refusals fall away once constants are known. The clean-up finds those, so it runs here even under -O0.
void find_needed_constants(Legalizer *l) {
    enum { MOST_ROUNDS = 3 };
    for (uint32_t round = 0; round < MOST_ROUNDS; round++) {
        bool is_needed = false;
        FOR_EACH (function, l->module->functions)
            FOR_INSTS_DEEP (inst, function->body) {
                if (has_varying_offset(inst))
                    ask_for_copies(function, inst);
                is_needed |= has_varying_offset(inst) || (inst->op == OP_UNSUPPORTED && round == 0);
            }
        if (!is_needed)
            return;
        pass_optimize(l->module);
    }
}

void refuse_unsupported(Legalizer *l) {
    FOR_EACH (function, l->module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_UNSUPPORTED)
                fail_unsupported(l, inst->loc.line ? inst->loc : function->loc, inst->text);
}

void check_capabilities(Legalizer *l) {
    Checker checker = {l, NEW_SCRATCH(bool, type_id_limit()), NO_LOC};
    FOR_EACH (function, l->module->functions) {
        FOR_INSTS_DEEP (inst, function->body) {
            checker.loc = inst->loc.line ? inst->loc : function->loc;
            check_inst(&checker, inst);
        }
        checker.loc = function->loc;
        FOR_EACH (param, function_params(function))
            check_type(&checker, param->type);
    }
    scratch_free(checker.checked);
}
