// NVIDIA's compiler keeps a thread's array in registers unless it is long, even if it is indexed at run time. Each such
// access then compares the index with that of every element. So those arrays are made to look long.
#include "ir/builder.h"
#include "tools/runtime/vulkan/vulkan.h"

enum {
    NVIDIA = 0x10de,
    MOST_COMPARED = 8, // elements, for which that costs no more than memory does
    LONG_ARRAY = 128,  // scalars
};

static void lengthen(Value *variable) {
    Type *type = variable->type->element;
    Builder b = builder_before(variable);
    uint32_t copies = (LONG_ARRAY - 1) / (uint32_t)type_leaf_count(type) + 1;
    value_replace(variable, build_address(&b, build_var(&b, type_array(type, copies), variable->name), 0));
}

static void lengthen_indexed_arrays(Function *function) {
    uint32_t size = function_number(function);
    bool *is_indexed = NEW_SCRATCH(bool, size), *is_passed = NEW_SCRATCH(bool, size);
    Value **variables = NULL;
    FOR_INSTS_DEEP (inst, function->body) {
        if (inst->op == OP_VAR && type_leaf_count(inst->type->element) < LONG_ARRAY)
            arrput(variables, inst);
        if (inst->op == OP_ADDRESS && !is_constant(inst->operands[1]))
            is_indexed[pointer_root(inst)->id] |= inst->operands[0]->type->element->count > MOST_COMPARED;
        // SPIR-V passes only whole variables.
        for (uint32_t i = 0; (inst->op == OP_CALL || inst->op == OP_TARGET_CODE) && i < inst->operand_count; i++)
            is_passed[inst->operands[i]->id] = true;
    }
    FOR_EACH (variable, variables)
        if (is_indexed[variable->id] && !is_passed[variable->id])
            lengthen(variable);
    function_resolve(function);
    arrfree(variables);
    scratch_free(is_passed);
    scratch_free(is_indexed);
}

void vulkan_adapt_to_nvidia(const Vulkan *vk, Module *module) {
    FOR_EACH (function, vk->properties.vendorID == NVIDIA ? module->functions : NULL)
        lengthen_indexed_arrays(function);
}
