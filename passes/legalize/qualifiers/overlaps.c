// Reports the used parameters that the source has put in one slot.
#include "passes/legalize/steps.h"

#include <stdlib.h>

typedef struct {
    Global *global;
    char table; // the letter of a register, or 0 for a binding, or '#' for a specialisation constant
    uint64_t space, first, count;
    uint32_t position; // among the globals
} Claim;

// Returns whether it has a slot.
static bool read_claim(Target target, Claim *claim) {
    Attribute *attributes = claim->global->attributes;
    Type *type = global_type(claim->global);
    const char *slot = attribute_text(attributes, ATTR_REGISTER);
    claim->count = 1;
    if (type_is_scalar(type)) {
        claim->table = '#';
        claim->first = attribute_number(attributes, ATTR_CONSTANT_ID, 0);
        return has_attribute(attributes, ATTR_CONSTANT_ID);
    }
    if ((target == TARGET_HLSL || target == TARGET_METAL) && type->kind == TYPE_ARRAY)
        claim->count = type->count ? type->count : UINT32_MAX;
    if (target == TARGET_METAL)
        claim->table = (char)('a' + bind_kind(target, type->kind == TYPE_ARRAY ? type->element : type, attributes));
    else if (slot)
        claim->table = slot[0];
    claim->space = attribute_number(attributes, slot ? ATTR_SPACE : ATTR_SET, 0);
    claim->first = slot ? strtoull(slot + 1, NULL, 10) : attribute_number(attributes, ATTR_BINDING, 0);
    return slot || has_attribute(attributes, ATTR_BINDING);
}

static int compare_claims(const void *left, const void *right) {
    const Claim *a = left, *b = right;
    if (a->table != b->table)
        return a->table - b->table;
    if (a->space != b->space)
        return a->space < b->space ? -1 : 1;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

// Vulkan lets a texture and a sampler read one combined descriptor.
static bool are_combined(const Legalizer *l, Type *a, Type *b) {
    return l->target == TARGET_SPIRV && a->kind == TYPE_HANDLE && b->kind == TYPE_HANDLE &&
           type_is_sampler(a) != type_is_sampler(b);
}

static void report_overlap(const Legalizer *l, const Claim *earlier, const Claim *later) {
    if (are_combined(l, global_type(earlier->global), global_type(later->global)))
        return;
    const char *problem = format("'%s' has the same %s as '%s'", later->global->name,
                                 later->table == '#' ? "constant id" : "slot", earlier->global->name);
    if (l->target == TARGET_WGSL)
        fail(later->global->loc, "%s, which WGSL does not allow", problem);
    report_warning(later->global->loc, "%s", problem);
}

static bool uses_global(Function **order, Function *kernel, const Global *global) {
    bool *uses = NEW_ARRAY(bool, LEN(kernel->module->functions));
    FOR_EACH (function, order)
        FOR_INSTS_DEEP (inst, function->body) {
            uses[function->id] |= inst->op == OP_CALL && uses[inst->callee->id];
            for (uint32_t i = 0; i < inst->operand_count; i++)
                uses[function->id] |= inst->operands[i] == global->address;
        }
    return uses[kernel->id];
}

// Kernels may give one slot different uses.
static bool meet_in_a_kernel(Module *module, const Global *a, const Global *b) {
    Function **order = module_call_order(module);
    bool meet = false;
    FOR_EACH (kernel, order)
        meet |= kernel->flags & FUNCTION_ENTRY && uses_global(order, kernel, a) && uses_global(order, kernel, b);
    arrfree(order);
    return meet;
}

static bool is_kept(const Module *module, const Global *global) {
    FOR_EACH (kept, module->globals)
        if (kept == global)
            return true;
    return false;
}

// The id of a constant must be its own in the whole module.
static bool clash(const Legalizer *l, const Claim *a, const Claim *b) {
    return is_kept(l->module, a->global) && is_kept(l->module, b->global) &&
           (a->table == '#' || meet_in_a_kernel(l->module, a->global, b->global));
}

static bool overlaps(const Claim *earlier, const Claim *later) {
    return later->table == earlier->table && later->space == earlier->space &&
           later->first < earlier->first + earlier->count;
}

void check_overlaps(Legalizer *l, Global **declared) {
    Claim *claims = NULL;
    FOR_EACH (global, declared) {
        Claim claim = {.global = global, .position = global_index};
        if (read_claim(l->target, &claim))
            arrput(claims, claim);
    }
    if (claims)
        qsort(claims, LEN(claims), sizeof *claims, compare_claims);
    FOR_EACH (claim, claims)
        for (uint32_t i = claim_index + 1; i < LEN(claims) && overlaps(&claim, &claims[i]); i++)
            if (clash(l, &claim, &claims[i])) {
                report_overlap(l, &claim, &claims[i]);
                break;
            }
    arrfree(claims);
}
