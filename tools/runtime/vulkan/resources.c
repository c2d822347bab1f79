// Buffers and images in the device's own memory, each with a copy that the host can reach.
#include "tools/runtime/vulkan/vulkan.h"

static void order_all_memory(Vulkan *vk) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                               .dstAccessMask =
                                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
    vk->CmdPipelineBarrier(vk->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0,
                           NULL);
}

VkCommandBuffer vulkan_begin(Vulkan *vk) {
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    vulkan_check(vk->BeginCommandBuffer(vk->commands, &info), "record commands");
    return vk->commands;
}

void vulkan_finish(Vulkan *vk) {
    order_all_memory(vk);
    vulkan_check(vk->EndCommandBuffer(vk->commands), "record commands");
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &vk->commands};
    vulkan_check(vk->QueueSubmit(vk->queue, 1, &submit, VK_NULL_HANDLE), "submit commands");
    vulkan_check(vk->QueueWaitIdle(vk->queue), "run commands");
}

static VkDeviceMemory allocate_memory(Vulkan *vk, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted) {
    VkPhysicalDeviceMemoryProperties memory;
    vk->GetPhysicalDeviceMemoryProperties(vk->processors[0], &memory);
    uint32_t best = UINT32_MAX;
    for (uint32_t i = memory.memoryTypeCount; i-- > 0;) {
        VkMemoryPropertyFlags flags = memory.memoryTypes[i].propertyFlags;
        // Reading uncached memory is many times slower.
        bool worse = best != UINT32_MAX && (wanted & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) &&
                     (memory.memoryTypes[best].propertyFlags & ~flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
        if ((needs.memoryTypeBits >> i & 1) && (flags & wanted) == wanted && !worse)
            best = i;
    }
    if (best == UINT32_MAX)
        fail(NO_LOC, "%s has no memory of the kind that a buffer needs", vk->properties.deviceName);
    VkMemoryAllocateFlagsInfo addressable = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 vk->features12.bufferDeviceAddress ? &addressable : NULL, needs.size, best};
    VkDeviceMemory allocation;
    vulkan_check(vk->AllocateMemory(vk->device, &info, NULL, &allocation), "allocate a buffer");
    return allocation;
}

static void create_buffer(Vulkan *vk, uint64_t size, VkMemoryPropertyFlags where, VkBuffer *buffer,
                          VkDeviceMemory *memory) {
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    if (vk->features12.bufferDeviceAddress)
        usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage};
    vulkan_check(vk->CreateBuffer(vk->device, &info, NULL, buffer), "make a buffer");
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(vk->device, *buffer, &needs);
    *memory = allocate_memory(vk, needs, where);
    vulkan_check(vk->BindBufferMemory(vk->device, *buffer, *memory, 0), "make a buffer");
}

static void create_image(Vulkan *vk, VulkanResource *resource, const VulkanImageShape *shape) {
    bool is_1d = shape->view == VK_IMAGE_VIEW_TYPE_1D || shape->view == VK_IMAGE_VIEW_TYPE_1D_ARRAY;
    VkImageType type = is_1d                                  ? VK_IMAGE_TYPE_1D
                       : shape->view == VK_IMAGE_VIEW_TYPE_3D ? VK_IMAGE_TYPE_3D
                                                              : VK_IMAGE_TYPE_2D;
    uint32_t layers = type == VK_IMAGE_TYPE_3D ? 1 : shape->extent[is_1d ? 1 : 2];
    VkExtent3D extent = {shape->extent[0], is_1d ? 1 : shape->extent[1],
                         type == VK_IMAGE_TYPE_3D ? shape->extent[2] : 1};
    VkImageUsageFlags usage =
        resource->type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
    VkImageCreateInfo info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = type,
                              .format = shape->format,
                              .extent = extent,
                              .mipLevels = 1,
                              .arrayLayers = layers,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    vulkan_check(vk->CreateImage(vk->device, &info, NULL, &resource->image), "make a texture");
    VkMemoryRequirements needs;
    vk->GetImageMemoryRequirements(vk->device, resource->image, &needs);
    resource->memory = allocate_memory(vk, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    vulkan_check(vk->BindImageMemory(vk->device, resource->image, resource->memory, 0), "make a texture");

    VkImageSubresourceRange all = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layers};
    VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = resource->image,
                                  .viewType = shape->view, .format = shape->format, .subresourceRange = all};
    vulkan_check(vk->CreateImageView(vk->device, &view, NULL, &resource->view), "make a texture");
    resource->region =
        (VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, layers}, .imageExtent = extent};
    VkImageMemoryBarrier general = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = resource->image, .subresourceRange = all};
    vk->CmdPipelineBarrier(vulkan_begin(vk), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0,
                           0, NULL, 0, NULL, 1, &general);
    vulkan_finish(vk);
}

VulkanResource *vulkan_new_resource(Vulkan *vk, VkDescriptorType type) {
    VulkanResource *resource = NEW(VulkanResource);
    resource->type = type;
    arrput(vk->resources, resource);
    return resource;
}

void vulkan_release(Vulkan *vk, VulkanResource *resource) {
    vk->DestroyImageView(vk->device, resource->view, NULL);
    vk->DestroyImage(vk->device, resource->image, NULL);
    vk->DestroyBuffer(vk->device, resource->buffer, NULL);
    vk->DestroyBuffer(vk->device, resource->staging, NULL);
    vk->FreeMemory(vk->device, resource->memory, NULL);
    vk->FreeMemory(vk->device, resource->staging_memory, NULL);
    *resource = (VulkanResource){.type = resource->type};
}

void vulkan_resize(Vulkan *vk, VulkanResource *resource, uint64_t size, const VulkanImageShape *shape) {
    if (resource->size == size && !shape)
        return;
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    uint32_t most = resource->type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER ? limits->maxUniformBufferRange
                                                                        : limits->maxStorageBufferRange;
    if (size > most)
        fail(NO_LOC, "%s cannot bind a buffer of more than %u bytes", vk->properties.deviceName, most);
    vulkan_release(vk, resource);
    create_buffer(vk, size, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                  &resource->staging, &resource->staging_memory);
    vulkan_check(vk->MapMemory(vk->device, resource->staging_memory, 0, size, 0, (void **)&resource->bytes),
                 "map a buffer");
    if (shape)
        create_image(vk, resource, shape);
    else
        create_buffer(vk, size, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &resource->buffer, &resource->memory);
    resource->size = size;
}

uint64_t vulkan_address(Vulkan *vk, const VulkanResource *buffer) {
    VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer->buffer};
    return vk->features12.bufferDeviceAddress ? vk->GetBufferDeviceAddress(vk->device, &info) : 0;
}

void vulkan_upload(Vulkan *vk, VulkanResource *resource) {
    VkCommandBuffer commands = vulkan_begin(vk);
    if (resource->image)
        vk->CmdCopyBufferToImage(commands, resource->staging, resource->image, VK_IMAGE_LAYOUT_GENERAL, 1,
                                 &resource->region);
    else
        vk->CmdCopyBuffer(commands, resource->staging, resource->buffer, 1, &(VkBufferCopy){.size = resource->size});
    vulkan_finish(vk);
}

void vulkan_download(Vulkan *vk, VulkanResource *resource) {
    VkCommandBuffer commands = vulkan_begin(vk);
    if (resource->image)
        vk->CmdCopyImageToBuffer(commands, resource->image, VK_IMAGE_LAYOUT_GENERAL, resource->staging, 1,
                                 &resource->region);
    else
        vk->CmdCopyBuffer(commands, resource->buffer, resource->staging, 1, &(VkBufferCopy){.size = resource->size});
    vulkan_finish(vk);
}
