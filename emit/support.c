#include "emit/support.h"

const char *source_name(Attribute *attributes, const char *symbol) {
    const char *name = attribute_text(attributes, ATTR_NAME);
    return name ? name : symbol;
}

GlobalSet *globals_used_by(Function *function) {
    GlobalSet *used = NULL;
    struct {
        Function *key;
        bool value;
    } *reached = NULL;
    hmput(reached, function, true);
    for (ptrdiff_t next = 0; next < hmlen(reached); next++) {
        Block *body = reached[next].key->body;
        FOR_INSTS_DEEP (inst, body) {
            if (inst->op == OP_CALL)
                hmput(reached, inst->callee, true);
            for (uint32_t i = 0; i < inst->operand_count; i++)
                if (inst->operands[i]->op == OP_GLOBAL)
                    hmput(used, inst->operands[i]->global, true);
        }
    }
    hmfree(reached);
    return used;
}

TypeLayout type_layout(TypeLayouts *layouts, Type *type) {
    if (hmgeti(layouts->known, type) < 0) {
        TypeLayout found = {layout_stride(layouts->layout, type), layout_field_offsets(layouts->layout, type),
                            type_leaf_count(type)};
        hmput(layouts->known, type, found);
    }
    return hmget(layouts->known, type);
}
