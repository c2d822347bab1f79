// The `vulkan` device.
#include "emit/emit.h"
#include "tools/runtime/vulkan/vulkan.h"

// The one float atomic that most devices have is the sum of `f32`.
static bool has_needed_atomics(const Vulkan *vk, Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (op_info[inst->op].shape == SHAPE_ATOMIC && type_is_float(inst->type) &&
                (inst->op != OP_ATOMIC_ADD || inst->type != T_F32))
                return false;
    return vk->float_atomics.shaderBufferFloat32AtomicAdd && vk->float_atomics.shaderSharedFloat32AtomicAdd;
}

static void check_group_size(const Vulkan *vk, Function *entry) {
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    uint32_t size[3];
    entry_group_size(entry, size);
    bool fits = true;
    for (int axis = 0; axis < 3; axis++)
        fits &= size[axis] <= limits->maxComputeWorkGroupSize[axis];
    if (!fits || (uint64_t)size[0] * size[1] * size[2] > limits->maxComputeWorkGroupInvocations)
        fail(entry->loc, "%s cannot run groups of %u x %u x %u threads", vk->properties.deviceName, size[0], size[1],
             size[2]);
}

// Vulkan counts the variables as if they were the fields of one struct in a buffer.
static void check_shared_memory(const Vulkan *vk, const Function *entry) {
    uint64_t size = 0;
    FOR_EACH (global, entry->module->globals) {
        if (global->address->type->space != SPACE_SHARED)
            continue;
        Extent extent = layout_extent((Layout){LAYOUT_STD430, false}, global->address->type->element);
        size = (size + extent.alignment - 1) / extent.alignment * extent.alignment + extent.size;
    }
    if (size > vk->properties.limits.maxComputeSharedMemorySize)
        fail(entry->loc, "the kernel has %llu bytes of groupshared memory, and %s offers %u", (unsigned long long)size,
             vk->properties.deviceName, vk->properties.limits.maxComputeSharedMemorySize);
}

static Program *compile(Processor *processor, Dispatch *dispatch) {
    Vulkan *vk = (Vulkan *)processor;
    check_group_size(vk, dispatch->entry);
    shader_adapt_to_processor(dispatch->entry, vk->properties.deviceName);
    LegalizeOptions options = {.checked = true,
                               .device_checks_bounds = vk->robustness.robustBufferAccess2 && !vk->translate,
                               .portable_atomics = !has_needed_atomics(vk, dispatch->module),
                               .group = processor->group,
                               .buffer_rules = dispatch->buffer_rules};
    Shader shader = shader_prepare(dispatch, vk->target, options);
    check_shared_memory(vk, dispatch->entry);
    Text spirv = NULL;
    if (vk->translate) {
        vk->translate(&spirv, dispatch->module, &shader);
    } else {
        vulkan_adapt_to_nvidia(vk, dispatch->module);
        emit_spirv(&spirv, dispatch->module, &(EmitOptions){0});
    }
    stop_if_errors();
    Program *program = vulkan_load_kernel(vk, dispatch, shader, spirv);
    arrfree(spirv);
    return program;
}

static void start_timer(Processor *processor) {
    Vulkan *vk = (Vulkan *)processor;
    if (!vk->has_timestamps)
        return;
    vulkan_wait(processor);
    VkCommandBuffer commands = vulkan_begin(vk, 0, 0)->commands;
    vk->CmdResetQueryPool(commands, vk->timestamps, 0, 2);
    vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->timestamps, 0);
    vk->is_timing = true;
}

static double stop_timer(Processor *processor) {
    Vulkan *vk = (Vulkan *)processor;
    if (!vk->has_timestamps)
        return -1;
    vk->CmdWriteTimestamp(vulkan_begin(vk, 0, 0)->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->timestamps, 1);
    vk->is_timing = false;
    vulkan_wait(processor);
    uint64_t ticks[2];
    vulkan_check(vk->GetQueryPoolResults(vk->device, vk->timestamps, 0, 2, sizeof ticks, ticks, sizeof ticks[0],
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                 "read the timestamps");
    return (double)(ticks[1] - ticks[0]) * vk->properties.limits.timestampPeriod * 1e-9;
}

const Backend vulkan_backend = {
    .name = "vulkan",
    .rules = SHADER_BINDING_RULES,
    .memory = MEMORY_IN_BUFFERS,
    .target = TARGET_SPIRV,
    .has_textures = true,
    .open = vulkan_open,
    .allocate = vulkan_allocate,
    .allocate_texture = vulkan_allocate_texture,
    .release = vulkan_release,
    .write = vulkan_write,
    .read = vulkan_read,
    .copy = vulkan_copy,
    .zero = vulkan_zero,
    .wait = vulkan_wait,
    .compile = compile,
    .launch = vulkan_launch,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};

void run_on_vulkan(Dispatch *dispatch, Target target, Translator *translate) {
    if (!dispatch->compiled) {
        Vulkan *vk = (Vulkan *)vulkan_open(0);
        vk->target = target;
        vk->translate = translate;
        compile_on_processor(&vk->processor, dispatch);
    }
    run_on_backend(&vulkan_backend, dispatch);
}

static void run(Dispatch *dispatch) { run_on_backend(&vulkan_backend, dispatch); }

const Device vulkan_device = {"vulkan", SHADER_BINDING_RULES, vulkan_list, run};
