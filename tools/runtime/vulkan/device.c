// sd-run --device vulkan
#include "emit/emit.h"
#include "ir/target/bindings.h"
#include "tools/runtime/shader.h"
#include "tools/runtime/vulkan/vulkan.h"

typedef struct {
    Binding *binding;
    VulkanResource *resource;
} Transfer;

typedef struct {
    Vulkan *vk;
    Shader shader;
    VulkanKernel *kernel;
    VulkanResource ***slots;
    Transfer *transfers; // what pointers address comes first, since the others hold its addresses
} Program;

static VkDescriptorType descriptor_type(const Binding *binding) {
    if (binding->kind != BINDING_TEXTURE)
        return binding->kind == BINDING_CONSTANTS ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                  : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    HandleShape shape = handle_shape(binding->type);
    if (shape.sampler)
        return shape.dimensions ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER : VK_DESCRIPTOR_TYPE_SAMPLER;
    return shape.writable ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
}

static VulkanImageShape image_shape(const Binding *binding) {
    static const VkFormat unsigned_formats[] = {0, VK_FORMAT_R32_UINT, VK_FORMAT_R32G32_UINT, 0,
                                                VK_FORMAT_R32G32B32A32_UINT};
    shader_check_texture(binding, "vulkan");
    HandleShape shape = handle_shape(binding->type);
    TypeKind kind = type_lane(binding->element)->kind;
    VkFormat texel = unsigned_formats[type_lane_count(binding->element)];
    // Each unsigned format is followed by its signed and its float one, and the arrayed views lie four after the
    // others.
    return (VulkanImageShape){texel + (kind == TYPE_I32   ? 1
                                       : kind == TYPE_F32 ? 2
                                                          : 0),
                              shape.dimensions - 1 + (shape.array ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : 0),
                              {MAX(binding->extent[0], 1), MAX(binding->extent[1], 1), MAX(binding->extent[2], 1)}};
}

static VulkanResource *add_transfer(Program *program, Binding *binding) {
    VulkanResource *resource = vulkan_new_resource(program->vk, descriptor_type(binding));
    if (resource->type != VK_DESCRIPTOR_TYPE_SAMPLER)
        arrput(program->transfers, ((Transfer){binding, resource}));
    return resource;
}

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

static Program *compile(Dispatch *dispatch, Target target, Translator *translate) {
    Program *program = NEW(Program);
    Vulkan *vk = program->vk = vulkan_open();
    check_group_size(vk, dispatch->entry);
    shader_adapt_to_processor(dispatch->entry, vk->properties.deviceName);
    LegalizeOptions options = {.checked = true, .portable_atomics = !has_needed_atomics(vk, dispatch->module)};
    program->shader = shader_prepare(dispatch, target, options);
    Text spirv = NULL;
    translate(&spirv, dispatch->module, &program->shader);

    FOR_EACH (binding, dispatch->bindings)
        if (binding->kind == BINDING_POINTER)
            add_transfer(program, binding);
    FOR_EACH (slot, program->shader.slots) {
        VulkanResource **resources = NULL;
        FOR_EACH (binding, slot) {
            VulkanResource *resource = add_transfer(program, binding);
            arrput(resources, resource);
        }
        arrput(program->slots, resources);
    }
    program->kernel = vulkan_new_kernel(vk, spirv, program->slots);
    arrfree(spirv);
    return program;
}

static void upload(Program *program) {
    FOR_EACH (transfer, program->transfers) {
        Binding *binding = transfer.binding;
        VulkanImageShape shape = binding->kind == BINDING_TEXTURE ? image_shape(binding) : (VulkanImageShape){0};
        uint64_t texels = (uint64_t)shape.extent[0] * shape.extent[1] * shape.extent[2];
        uint64_t size = MAX(shader_buffer_size(binding), texels * binding_stride(binding));
        vulkan_resize(program->vk, transfer.resource, size, texels ? &shape : NULL);
        if (binding->kind == BINDING_POINTER)
            shader_set_address(&program->shader, binding, vulkan_address(program->vk, transfer.resource));
    }
    shader_gather_inputs(&program->shader);
    FOR_EACH (transfer, program->transfers) {
        uint32_t size = LEN(transfer.binding->bytes);
        if (size)
            memcpy(transfer.resource->bytes, transfer.binding->bytes, size);
        memset(transfer.resource->bytes + size, 0, transfer.resource->size - size);
        vulkan_upload(program->vk, transfer.resource);
    }
}

void run_on_vulkan(Dispatch *dispatch, Target target, Translator *translate) {
    if (!dispatch->compiled)
        dispatch->compiled = compile(dispatch, target, translate);
    Program *program = dispatch->compiled;
    upload(program);
    vulkan_bind(program->vk, program->kernel, program->slots);
    vulkan_dispatch(program->vk, program->kernel, dispatch->groups);
    FOR_EACH (transfer, program->transfers)
        if (binding_is_writable(transfer.binding) && LEN(transfer.binding->bytes)) {
            vulkan_download(program->vk, transfer.resource);
            memcpy(transfer.binding->bytes, transfer.resource->bytes, LEN(transfer.binding->bytes));
        }
    shader_read_log(&program->shader, dispatch);
    for (uint32_t i = 0; i < dispatch->timed_runs; i++) {
        double seconds = vulkan_dispatch(program->vk, program->kernel, dispatch->groups);
        arrput(dispatch->seconds, seconds);
    }
}

static void write_spirv(Text *spirv, Module *module, const Shader *shader) {
    (void)shader;
    emit_spirv(spirv, module, &(EmitOptions){0});
}
static void run(Dispatch *dispatch) { run_on_vulkan(dispatch, TARGET_SPIRV, write_spirv); }

static const char **list(void) {
    Vulkan *vk = vulkan_open();
    const char **names = NULL;
    FOR_EACH (processor, vk->processors)
        arrput(names, vulkan_processor_name(vk, processor));
    return names;
}

const Device vulkan_device = {"vulkan", SHADER_BINDING_RULES, list, run};
