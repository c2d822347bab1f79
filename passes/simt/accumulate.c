// Lowers `accumulate` to an atomic sum for each lane.
#include "passes/passes.h"

static void lower_accumulation(Value *inst) {
    Builder b = builder_before(inst);
    Value *pointer = inst->operands[0], *terms = inst->operands[1];
    if (type_is_scalar(terms->type))
        build2(&b, OP_ATOMIC_ADD, pointer, terms);
    else
        for (uint32_t lane = 0; lane < terms->type->count; lane++) {
            Value *address = build_address(&b, pointer, lane);
            build2(&b, OP_ATOMIC_ADD, address, build_extract(&b, terms, lane));
        }
    inst_remove(inst);
}

void pass_accumulate(Module *module) {
    FOR_EACH (function, module->functions) {
        Value **found = NULL;
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_ACCUMULATE)
                arrput(found, inst);
        FOR_EACH (inst, found)
            lower_accumulation(inst);
        arrfree(found);
    }
}
