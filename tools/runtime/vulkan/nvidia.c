// NVIDIA's compiler unrolls a loop that indexes an array although it is asked not to, and the rare paths of a dense
// layer then outgrow the instruction cache. It cannot unroll a loop whose count it does not know.
#include "ir/builder.h"
#include "tools/runtime/vulkan/vulkan.h"

enum { NVIDIA = 0x10de };

static void hide_count(Value *loop) {
    Value *next = loop_body(loop)->last;
    Builder before = builder_before(loop), end = builder_before(next);
    Value *groups = build_exact(&before, OP_GROUP_COUNT, type_vector(T_U32, 3), 0, NULL);
    Value *never = build2(&before, OP_EQ, build_extract(&before, groups, 0), constant_zero(T_U32));
    next->operands[0] = build2(&end, OP_OR, next->operands[0], never);
}

void vulkan_adapt_to_nvidia(const Vulkan *vk, Module *module) {
    FOR_EACH (function, vk->properties.vendorID == NVIDIA ? module->functions : NULL)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_LOOP && inst->flags & VALUE_KEEP_LOOP)
                hide_count(inst);
}
