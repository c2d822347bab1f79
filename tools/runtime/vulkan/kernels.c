// Compute pipelines, and running them.
#include "ir/target/bindings.h"
#include "tools/runtime/vulkan/vulkan.h"

#include <spirv/unified1/spirv.h>

typedef struct {
    Program program;
    Vulkan *vk;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    Descriptor *descriptors;
    // For each descriptor; a launch fills in the last two.
    VkWriteDescriptorSet *writes;
    VkDescriptorBufferInfo *buffers;
    VkDescriptorImageInfo *images;
    uint64_t constant_bytes; // that a launch stages
} VulkanKernel;

// What the device would need for a capability, or NULL if it has that.
static const char *missing_feature(const Vulkan *vk, SpvCapability capability) {
    const VkPhysicalDeviceFeatures *core = &vk->features.features;
#define NEEDS(features, name) ((features)->name ? NULL : #name)
    switch (capability) {
    case SpvCapabilityFloat64: return NEEDS(core, shaderFloat64);
    case SpvCapabilityInt64: return NEEDS(core, shaderInt64);
    case SpvCapabilityInt16: return NEEDS(core, shaderInt16);
    case SpvCapabilityInt8: return NEEDS(&vk->features12, shaderInt8);
    case SpvCapabilityFloat16: return NEEDS(&vk->features12, shaderFloat16);
    case SpvCapabilityInt64Atomics: return NEEDS(&vk->features12, shaderBufferInt64Atomics);
    case SpvCapabilityStorageBuffer8BitAccess: return NEEDS(&vk->features12, storageBuffer8BitAccess);
    case SpvCapabilityStorageBuffer16BitAccess: return NEEDS(&vk->features11, storageBuffer16BitAccess);
    case SpvCapabilityPhysicalStorageBufferAddresses: return NEEDS(&vk->features12, bufferDeviceAddress);
    case SpvCapabilityRuntimeDescriptorArray: return NEEDS(&vk->features12, runtimeDescriptorArray);
    case SpvCapabilityShaderNonUniform: return NEEDS(&vk->features12, shaderStorageBufferArrayNonUniformIndexing);
    case SpvCapabilityAtomicFloat16AddEXT:
    case SpvCapabilityAtomicFloat16MinMaxEXT: return "atomics on half";
    default: return NULL;
    }
#undef NEEDS
}

static void check_capabilities(const Vulkan *vk, Text spirv) {
    enum { HEADER_WORDS = 5 };
    const uint32_t *words = (const uint32_t *)spirv;
    for (uint32_t at = HEADER_WORDS; at + 1 < LEN(spirv) / 4 && (words[at] & SpvOpCodeMask) == SpvOpCapability;
         at += 2) {
        const char *feature = missing_feature(vk, words[at + 1]);
        if (feature)
            fail(NO_LOC, "the kernel needs %s, which %s does not offer", feature, vk->properties.deviceName);
    }
}

static VkDescriptorType descriptor_type(const Binding *binding) {
    if (binding->kind == BINDING_CONSTANTS)
        return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    if (binding->kind != BINDING_TEXTURE)
        return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    HandleShape shape = handle_shape(binding->type);
    if (shape.sampler)
        return shape.dimensions ? VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER : VK_DESCRIPTOR_TYPE_SAMPLER;
    return shape.writable ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
}

static void describe_writes(const Vulkan *vk, VulkanKernel *kernel) {
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    uint32_t count = LEN(kernel->descriptors), buffers = 0;
    kernel->writes = NEW_ARRAY(VkWriteDescriptorSet, count);
    kernel->buffers = NEW_ARRAY(VkDescriptorBufferInfo, count);
    kernel->images = NEW_ARRAY(VkDescriptorImageInfo, count);
    FOR_EACH (descriptor, kernel->descriptors) {
        VkDescriptorType type = descriptor_type(descriptor.binding);
        kernel->writes[descriptor_index] = (VkWriteDescriptorSet){VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                                                  .dstBinding = descriptor.slot,
                                                                  .dstArrayElement = descriptor.element,
                                                                  .descriptorCount = 1,
                                                                  .descriptorType = type,
                                                                  .pImageInfo = &kernel->images[descriptor_index],
                                                                  .pBufferInfo = &kernel->buffers[descriptor_index]};
        buffers += type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
        if (type != VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER)
            continue;
        uint64_t size = kernel->buffers[descriptor_index].range = shader_buffer_size(descriptor.binding);
        if (size > limits->maxUniformBufferRange)
            fail(NO_LOC, "%s cannot bind a constant buffer of more than %u bytes", vk->properties.deviceName,
                 limits->maxUniformBufferRange);
        kernel->constant_bytes += size + STAGING_ALIGNMENT;
    }
    if (buffers > limits->maxPerStageDescriptorStorageBuffers)
        fail(NO_LOC, "the kernel uses %u buffers, and %s can bind only %u", buffers, vk->properties.deviceName,
             limits->maxPerStageDescriptorStorageBuffers);
    if (count > BATCH_DESCRIPTORS)
        fail(NO_LOC, "the kernel uses %u resources, and the vulkan device binds at most %d", count, BATCH_DESCRIPTORS);
}

static uint32_t pushed_bytes(const Shader *shader) { return shader->pushes_loose ? LEN(shader->loose->bytes) : 0; }

static void create_layouts(Vulkan *vk, VulkanKernel *kernel) {
    Binding ***slots = kernel->program.shader.slots;
    VkDescriptorSetLayoutBinding *bindings = NEW_ARRAY(VkDescriptorSetLayoutBinding, LEN(slots));
    FOR_EACH (slot, slots)
        bindings[slot_index] = (VkDescriptorSetLayoutBinding){slot_index, descriptor_type(slot[0]), LEN(slot),
                                                              VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set_layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                  .bindingCount = LEN(slots), .pBindings = bindings};
    vulkan_check(vk->CreateDescriptorSetLayout(vk->device, &set_layout, NULL, &kernel->set_layout),
                 "lay out the descriptors");
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                         .pSetLayouts = &kernel->set_layout};
    VkPushConstantRange pushed = {VK_SHADER_STAGE_COMPUTE_BIT, 0, pushed_bytes(&kernel->program.shader)};
    layout.pushConstantRangeCount = pushed.size > 0;
    layout.pPushConstantRanges = &pushed;
    vulkan_check(vk->CreatePipelineLayout(vk->device, &layout, NULL, &kernel->layout), "lay out the pipeline");
}

static void destroy_kernel(void *data) {
    const VulkanKernel *kernel = data;
    const Vulkan *vk = kernel->vk;
    vk->DestroyPipeline(vk->device, kernel->pipeline, NULL);
    vk->DestroyPipelineLayout(vk->device, kernel->layout, NULL);
    vk->DestroyDescriptorSetLayout(vk->device, kernel->set_layout, NULL);
}

Program *vulkan_load_kernel(Vulkan *vk, const Dispatch *dispatch, Shader shader, Text spirv) {
    check_capabilities(vk, spirv);
    VulkanKernel *kernel = program_new(sizeof(VulkanKernel), dispatch);
    kernel->vk = vk;
    kernel->program.shader = shader;
    kernel->descriptors = program_descriptors(&kernel->program);
    describe_writes(vk, kernel);
    context_defer(destroy_kernel, kernel);
    create_layouts(vk, kernel);

    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = LEN(spirv),
                                     .pCode = (const uint32_t *)spirv};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = kernel->layout,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    vulkan_check(vk->CreateShaderModule(vk->device, &code, NULL, &info.stage.module), "load the kernel");
    VkResult result = vk->CreateComputePipelines(vk->device, VK_NULL_HANDLE, 1, &info, NULL, &kernel->pipeline);
    vk->DestroyShaderModule(vk->device, info.stage.module, NULL);
    if (result == VK_ERROR_UNKNOWN)
        fail(NO_LOC,
             "%s could not compile the kernel, and gives no reason; NVIDIA's driver does so when a thread's arrays and "
             "tapes take more than 16 KiB",
             vk->properties.deviceName);
    vulkan_check(result, "compile the kernel");
    return &kernel->program;
}

// ---- Launching ----

static void check_limits(const Vulkan *vk, const Program *program, const uint32_t groups[3], const Span *spans) {
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    for (int axis = 0; axis < 3; axis++)
        if (groups[axis] > limits->maxComputeWorkGroupCount[axis])
            fail(NO_LOC, "%s can dispatch at most %u groups along %c", vk->properties.deviceName,
                 limits->maxComputeWorkGroupCount[axis], 'x' + axis);
    FOR_EACH (binding, program->bindings)
        if (binding->kind == BINDING_BUFFER && spans[binding_index].size > limits->maxStorageBufferRange)
            fail(NO_LOC, "%s cannot bind a buffer of more than %u bytes, as '%s' is", vk->properties.deviceName,
                 limits->maxStorageBufferRange, binding->name);
}

static void fill_descriptor(Vulkan *vk, VulkanKernel *kernel, uint32_t index, const Span *spans) {
    const Binding *binding = kernel->descriptors[index].binding;
    const Span *given = descriptor_span(&kernel->program, &kernel->descriptors[index], spans);
    Span span;
    if (given) {
        span = given->allocation && given->size ? *given : span_of(vk->placeholder);
    } else {
        span = vulkan_stage(vk, kernel->buffers[index].range);
        memcpy(span.allocation->mapped + span.start, binding->bytes, LEN(binding->bytes));
    }
    const VulkanMemory *memory = (VulkanMemory *)span.allocation;
    kernel->buffers[index] = (VkDescriptorBufferInfo){memory->buffer, span.start, span.size};
    kernel->images[index] = (VkDescriptorImageInfo){vk->sampler, memory->view, VK_IMAGE_LAYOUT_GENERAL};
}

void vulkan_launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed) {
    (void)printed;
    Vulkan *vk = (Vulkan *)processor;
    VulkanKernel *kernel = (VulkanKernel *)program;
    check_limits(vk, program, groups, spans);
    FOR_EACH (binding, program->bindings) {
        const VulkanMemory *memory = (VulkanMemory *)spans[binding_index].allocation;
        if (binding->kind == BINDING_POINTER)
            shader_set_address(&program->shader, binding, memory ? memory->address + spans[binding_index].start : 0);
    }
    shader_gather_inputs(&program->shader);

    uint32_t count = LEN(kernel->descriptors);
    Batch *batch = vulkan_begin(vk, kernel->constant_bytes, count);
    VkDescriptorSet set;
    VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, batch->descriptors, 1,
                                        &kernel->set_layout};
    vulkan_check(vk->AllocateDescriptorSets(vk->device, &info, &set), "make the descriptors");
    for (uint32_t i = 0; i < count; i++) {
        fill_descriptor(vk, kernel, i, spans);
        kernel->writes[i].dstSet = set;
    }
    vk->UpdateDescriptorSets(vk->device, count, kernel->writes, 0, NULL);
    vk->CmdBindPipeline(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
    vk->CmdBindDescriptorSets(batch->commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0, 1, &set, 0, NULL);
    if (program->shader.pushes_loose)
        vk->CmdPushConstants(batch->commands, kernel->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             pushed_bytes(&program->shader), program->shader.loose->bytes);
    vk->CmdDispatch(batch->commands, groups[0], groups[1], groups[2]);
    vulkan_end(vk);
}
