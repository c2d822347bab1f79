// Lowers interface calls: a `dispatch` becomes a `switch` on its union's tag, and a union becomes a plain struct.
#include "passes/rewrite.h"

// The last type takes any other tag.
static void lower_dispatch(Value *inst) {
    Builder b = builder_before(inst);
    inst->op = OP_SWITCH;
    inst->operands[0] = build_extract(&b, inst->operands[0], 0);
    for (uint32_t tag = 0; tag + 1 < inst->control->region_count; tag++) {
        value_add_operand(inst, constant_bits(T_U32, tag));
        inst->control->regions[tag]->label_count = 1;
    }
}

void pass_dispatch(Module *module) {
    if (!(module_features(module) & FEATURE_DISPATCH)) // then a union is only ever made and read, as a struct is
        return;
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_DISPATCH)
                lower_dispatch(inst);
    Type **structs = module_structs(module);
    FOR_EACH (type, structs)
        set_attribute_text(&type->attributes, ATTR_UNION, NULL);
    arrfree(structs);
}
