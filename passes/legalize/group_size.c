// Replaces `group_size` by `numthreads`, on the targets that fix it at compile time.
#include "passes/legalize/steps.h"

typedef struct {
    Module *module;
    Value *size;      // NULL if the function being rewritten may run with several
    Global *variable; // holds it then
} GroupSize;

static Value *size_of(Function *entry) {
    uint32_t size[3];
    entry_group_size(entry, size);
    Value *lanes[] = {constant_int(T_U32, size[0]), constant_int(T_U32, size[1]), constant_int(T_U32, size[2])};
    return constant_aggregate(type_vector(T_U32, 3), lanes);
}

static Value *resolve(void *data, Builder *b, Value *inst) {
    GroupSize *group = data;
    if (inst->op == OP_EXTRACT && is_constant(inst->operands[0]))
        return fold(b, inst->op, inst->type, inst->operand_count, inst->operands);
    if (inst->op != OP_GROUP_SIZE)
        return NULL;
    if (group->size)
        return group->size;
    if (!group->variable)
        group->variable = module_add_global(group->module, "groupSize", SPACE_PRIVATE, inst->type);
    return build_load(b, group->variable->address);
}

void resolve_group_size(Legalizer *l) {
    Function **entries = NULL;
    FOR_EACH (function, l->module->functions)
        if (function->flags & FUNCTION_ENTRY)
            arrput(entries, function);
    FOR_EACH (entry, entries)
        if (l->target == TARGET_SPIRV && has_attribute(entry->attributes, ATTR_SPECIALISED_SIZE))
            fail_unsupported(l, entry->loc,
                             "asking for the size of a group that the host may change; read its constants");
    Value *common = entries ? size_of(entries[0]) : constant_int(type_vector(T_U32, 3), 1);
    FOR_EACH (entry, entries)
        if (size_of(entry) != common)
            common = NULL;

    GroupSize group = {l->module, NULL, NULL};
    FOR_EACH (function, l->module->functions) {
        group.size = function->flags & FUNCTION_ENTRY ? size_of(function) : common;
        rewrite_function(function, resolve, &group);
    }
    for (uint32_t i = 0; group.variable && i < LEN(entries); i++) {
        Builder b = {entries[i]->body, entries[i]->body->first, entries[i]->loc, 0};
        build_store(&b, group.variable->address, size_of(entries[i]));
    }
    arrfree(entries);
}
