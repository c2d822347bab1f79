// Decides `target_is` and drops the arms for other targets, with all that only they reach. Being the first walk, it
// also notes which ops the module has. CUDA's own code asks at run time whether a warp is whole and agrees, before it
// uses the tensor cores. That is decided too where it can be, as the unused loops would crowd the instruction cache.
#include "ir/analysis/uniformity.h"
#include "passes/legalize/steps.h"

enum { WARP_SIZE = 32 };

typedef struct {
    Legalizer *l;
    bool decided;
} Resolver;

static Value *resolve(void *data, Builder *b, Value *inst) {
    (void)b;
    Resolver *resolver = data;
    Legalizer *l = resolver->l;
    l->has_op[inst->op] = true;
    l->has_op[OP_RAY_QUERY] |= inst->op == OP_TARGET_CODE && type_is_acceleration_structure(inst->type);
    l->has_atomics |= is_atomic(inst);
    l->has_precise |= (inst->flags & VALUE_PRECISE) != 0;
    l->calls_entry |= inst->op == OP_CALL && inst->callee->flags & FUNCTION_ENTRY;
    if (stops_derivative(inst))
        return inst->operands[0];
    if (inst->op == OP_TRAP && lacks(l, HAS_TRAP))
        inst_remove(inst);
    if (inst->op != OP_TARGET_IS)
        return NULL;
    resolver->decided = true;
    return constant_bool(equal(inst->text, target_info[l->target].switch_name) ||
                         equal(inst->text, target_info[l->target].name));
}

// The core library's `__cudaAddress` is the one piece of target code that is known to depend only on its operand.
static bool is_same_in_warp(const Uniformity *uniformity, const Value *value) {
    bool is_address = value->op == OP_TARGET_CODE && equal(value->text, "(uint64_t)$0.data");
    return is_same_in(uniformity, is_address ? value->operands[0] : value, SAME_IN_WAVE);
}

static Value *answer_of_warp(const Uniformity *uniformity, bool has_whole_warps, Value *inst) {
    if (inst->op != OP_WAVE_FIRST && inst->op != OP_WAVE_AND && inst->op != OP_WAVE_BALLOT)
        return NULL;
    Value *asked = inst->operands[0], *none = constant_int(T_U32, 0);
    if (inst->op != OP_WAVE_BALLOT)
        return !(inst->flags & VALUE_PREFIX) && is_same_in_warp(uniformity, asked) ? asked : NULL;
    if (!has_whole_warps || asked != constant_bool(true) || region_spread(uniformity, inst->block) > SAME_IN_WAVE)
        return NULL;
    return constant_aggregate(inst->type, (Value *[]){constant_int(T_U32, UINT32_MAX), none, none, none});
}

// Returns whether it decided anything, which may show more.
static bool decide_warp_tests(Function *kernel) {
    uint32_t size[3];
    entry_started_threads(kernel, size);
    uint32_t threads = size[0] * size[1] * size[2];
    Uniformity uniformity = find_uniformity(kernel, (WaveModel){.wave_size = WARP_SIZE});
    Value **decided = NULL;
    FOR_INSTS_DEEP (inst, kernel->body) {
        Value *answer = answer_of_warp(&uniformity, threads && threads % WARP_SIZE == 0, inst);
        if (answer) {
            arrput(decided, inst);
            arrput(decided, answer);
        }
    }
    free_uniformity(&uniformity);
    bool any = LEN(decided);
    for (uint32_t i = 0; i < LEN(decided); i += 2)
        value_replace(decided[i], decided[i + 1]);
    arrfree(decided);
    if (any) {
        function_resolve(kernel);
        simplify_function(kernel);
    }
    return any;
}

void resolve_target_switches(Legalizer *l) {
    FOR_EACH (function, l->target == TARGET_TORCH || l->target == TARGET_C ? NULL : l->module->functions)
        if (has_attribute(function->attributes, ATTR_TORCH_ENTRY)) // host code, which no device has
            function->flags &= ~(uint32_t)(FUNCTION_ENTRY | FUNCTION_EXPORT);
    module_remove_unused(l->module);
    bool any = false;
    FOR_EACH (function, l->module->functions) {
        Resolver resolver = {l, false};
        rewrite_function(function, resolve, &resolver);
        if (resolver.decided)
            simplify_function(function);
        bool may_ask = l->target == TARGET_CUDA && resolver.decided && l->has_op[OP_TARGET_CODE] && !l->calls_entry;
        while (may_ask && function->flags & FUNCTION_ENTRY && decide_warp_tests(function)) {
        }
        any |= resolver.decided;
    }
    module_forget_effects(l->module);
    if (any)
        module_remove_unused(l->module);
}
