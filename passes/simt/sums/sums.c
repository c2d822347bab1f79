// The model of each target, and what all the passes on sums ask.
#include "passes/simt/sums/sums.h"

static bool uses_waves(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (op_info[inst->op].effects == EFFECT_CONVERGENT)
                return true;
    return false;
}

static SumModel target_model(Module *module, Target target) {
    enum { KIB = 1024 };
    switch (target) {
    case TARGET_CUDA: return (SumModel){48 * KIB, .has_waves = true, .wave_is_tile = true, .has_wide_atomics = true};
    case TARGET_SPIRV:
    case TARGET_METAL:
        return (SumModel){16 * KIB, .has_waves = true}; // the least that a device may have
    // Wave ops would raise the shader model that the host must ask for.
    case TARGET_HLSL: return (SumModel){32 * KIB, .has_waves = uses_waves(module)};
    // They are optional in WGSL, and refused where its own analysis finds that lanes may have parted.
    case TARGET_WGSL: return (SumModel){.shared_bytes = 16 * KIB};
    default: return (SumModel){0};
    }
}

SumModel sum_model(Module *module, const PassOptions *options) {
    SumModel model = target_model(module, options->target);
    model.is_processor = options->target == TARGET_C;
    GroupLimits known = options->legalize.group;
    if (model.shared_bytes && known.shared_bytes)
        model.shared_bytes = known.shared_bytes;
    model.wave_is_tile |= known.wave_size == TILE_LANES;
    return model;
}

static bool has_open_sum(Function *function) {
    FOR_INSTS_DEEP (inst, function->body)
        if (is_open_sum(inst))
            return true;
    return false;
}

void transform_sums(Module *module, const PassOptions *options, SumStep *step) {
    SumModel model = {0};
    bool has_model = false;
    FOR_EACH (function, module->functions) {
        if (!has_open_sum(function))
            continue;
        if (!has_model)
            model = sum_model(module, options);
        has_model = true;
        if (!step(function, &model))
            continue;
        module_forget_effects(module);
        simplify_function(function);
    }
}

bool ends_sums(Value *inst) {
    if (inst->op == OP_CALL)
        return function_effects(inst->callee) & EFFECT_CONVERGENT;
    return inst->op == OP_BARRIER || inst->op == OP_TARGET_CODE;
}

bool holds_end_of_sums(Block *region) {
    FOR_INSTS_DEEP (inst, region)
        if (ends_sums(inst))
            return true;
    return false;
}

static bool picks_one_lane(const Uniformity *uniformity, Value *condition) {
    if (condition->op != OP_EQ)
        return false;
    Spread left = variation_of(uniformity, condition->operands[0]).spread;
    Spread right = variation_of(uniformity, condition->operands[1]).spread;
    return MAX(left, right) == STEPS_IN_WAVE && MIN(left, right) <= SAME_IN_WAVE;
}

bool is_for_one_lane(const Uniformity *uniformity, const Block *region) {
    for (; region->owner; region = block_parent(region)) {
        Value *owner = region->owner;
        if (owner->op == OP_IF && region == owner->control->regions[0] &&
            picks_one_lane(uniformity, owner->operands[0]))
            return true;
    }
    return false;
}
