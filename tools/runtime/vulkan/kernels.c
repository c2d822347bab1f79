// Compute pipelines, and running them.
#include "tools/runtime/device.h"
#include "tools/runtime/vulkan/vulkan.h"

#include <spirv/unified1/spirv.h>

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

static void create_layouts(Vulkan *vk, VulkanKernel *kernel, VulkanResource ***slots) {
    uint32_t count = LEN(slots), buffers = 0;
    VkDescriptorSetLayoutBinding *bindings = NEW_ARRAY(VkDescriptorSetLayoutBinding, count + 1);
    VkDescriptorPoolSize *sizes = NEW_ARRAY(VkDescriptorPoolSize, count + 1);
    FOR_EACH (slot, slots) {
        bindings[slot_index] =
            (VkDescriptorSetLayoutBinding){slot_index, slot[0]->type, LEN(slot), VK_SHADER_STAGE_COMPUTE_BIT, NULL};
        sizes[slot_index] = (VkDescriptorPoolSize){slot[0]->type, LEN(slot)};
        buffers += slot[0]->type == VK_DESCRIPTOR_TYPE_STORAGE_BUFFER ? LEN(slot) : 0;
    }
    if (buffers > vk->properties.limits.maxPerStageDescriptorStorageBuffers)
        fail(NO_LOC, "the kernel uses %u buffers, and %s can bind only %u", buffers, vk->properties.deviceName,
             vk->properties.limits.maxPerStageDescriptorStorageBuffers);
    sizes[count] = (VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1}; // a pool may not be empty

    VkDescriptorSetLayoutCreateInfo set_layout = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                  .bindingCount = count, .pBindings = bindings};
    vulkan_check(vk->CreateDescriptorSetLayout(vk->device, &set_layout, NULL, &kernel->set_layout),
                 "lay out the descriptors");
    VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1,
                                         .pSetLayouts = &kernel->set_layout};
    vulkan_check(vk->CreatePipelineLayout(vk->device, &layout, NULL, &kernel->layout), "lay out the pipeline");
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1,
                                       .poolSizeCount = count + 1, .pPoolSizes = sizes};
    vulkan_check(vk->CreateDescriptorPool(vk->device, &pool, NULL, &kernel->pool), "make a descriptor pool");
    VkDescriptorSetAllocateInfo set = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, NULL, kernel->pool, 1,
                                       &kernel->set_layout};
    vulkan_check(vk->AllocateDescriptorSets(vk->device, &set, &kernel->set), "make the descriptors");
}

VulkanKernel *vulkan_new_kernel(Vulkan *vk, Text spirv, VulkanResource ***slots) {
    check_capabilities(vk, spirv);
    VulkanKernel *kernel = NEW(VulkanKernel);
    arrput(vk->kernels, kernel);
    create_layouts(vk, kernel, slots);

    VkShaderModuleCreateInfo code = {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = LEN(spirv),
                                     .pCode = (const uint32_t *)spirv};
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .layout = kernel->layout,
                                        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main"}};
    vulkan_check(vk->CreateShaderModule(vk->device, &code, NULL, &info.stage.module), "load the kernel");
    VkResult result = vk->CreateComputePipelines(vk->device, VK_NULL_HANDLE, 1, &info, NULL, &kernel->pipeline);
    vk->DestroyShaderModule(vk->device, info.stage.module, NULL);
    vulkan_check(result, "compile the kernel");
    return kernel;
}

void vulkan_bind(Vulkan *vk, VulkanKernel *kernel, VulkanResource ***slots) {
    FOR_EACH (slot, slots)
        FOR_EACH (resource, slot) {
            VkDescriptorBufferInfo buffer = {resource->buffer, 0, resource->size};
            VkDescriptorImageInfo image = {vk->sampler, resource->view, VK_IMAGE_LAYOUT_GENERAL};
            VkWriteDescriptorSet write = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                          .dstSet = kernel->set,
                                          .dstBinding = slot_index,
                                          .dstArrayElement = resource_index,
                                          .descriptorCount = 1,
                                          .descriptorType = resource->type,
                                          .pImageInfo = &image,
                                          .pBufferInfo = &buffer};
            vk->UpdateDescriptorSets(vk->device, 1, &write, 0, NULL);
        }
}

double vulkan_dispatch(Vulkan *vk, const VulkanKernel *kernel, const uint32_t groups[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (groups[axis] > vk->properties.limits.maxComputeWorkGroupCount[axis])
            fail(NO_LOC, "%s can dispatch at most %u groups along %c", vk->properties.deviceName,
                 vk->properties.limits.maxComputeWorkGroupCount[axis], 'x' + axis);
    VkCommandBuffer commands = vulkan_begin(vk);
    vk->CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->pipeline);
    vk->CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, kernel->layout, 0, 1, &kernel->set, 0, NULL);
    if (vk->has_timestamps) {
        vk->CmdResetQueryPool(commands, vk->timestamps, 0, 2);
        vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->timestamps, 0);
    }
    vk->CmdDispatch(commands, groups[0], groups[1], groups[2]);
    if (vk->has_timestamps)
        vk->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, vk->timestamps, 1);
    double start = seconds_now();
    vulkan_finish(vk);
    if (!vk->has_timestamps)
        return seconds_now() - start;
    uint64_t ticks[2];
    vulkan_check(vk->GetQueryPoolResults(vk->device, vk->timestamps, 0, 2, sizeof ticks, ticks, sizeof ticks[0],
                                         VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                 "read the timestamps");
    return (double)(ticks[1] - ticks[0]) * vk->properties.limits.timestampPeriod * 1e-9;
}
