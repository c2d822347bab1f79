// Buffers and images, and moving bytes to, from and between them.
#include "ir/target/bindings.h"
#include "tools/runtime/vulkan/vulkan.h"

enum { WORD = 4, BUFFER_GRANULE = 16 };

static VkResult allocate_memory(Vulkan *vk, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted,
                                VkDeviceMemory *allocation) {
    VkPhysicalDeviceMemoryProperties memory;
    vk->GetPhysicalDeviceMemoryProperties(vk->physical, &memory);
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
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkMemoryAllocateFlagsInfo addressable = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                             .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 vk->features12.bufferDeviceAddress ? &addressable : NULL, needs.size, best};
    if (needs.size > memory.memoryHeaps[memory.memoryTypes[best].heapIndex].size)
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    return vk->AllocateMemory(vk->device, &info, NULL, allocation);
}

void vulkan_destroy(Vulkan *vk, Allocation *allocation) {
    const VulkanMemory *memory = (VulkanMemory *)allocation;
    if (!memory)
        return;
    vk->DestroyImageView(vk->device, memory->view, NULL);
    vk->DestroyImage(vk->device, memory->image, NULL);
    vk->DestroyBuffer(vk->device, memory->buffer, NULL);
    vk->FreeMemory(vk->device, memory->memory, NULL);
}

static void check_creation(Vulkan *vk, VulkanMemory *memory, VkResult result, const char *action) {
    if (result >= 0)
        return;
    vulkan_destroy(vk, &memory->allocation);
    scratch_free(memory);
    vulkan_check(result, action);
}

// ---- Buffers ----

Allocation *vulkan_allocate(Processor *processor, uint64_t size, bool shared) {
    Vulkan *vk = (Vulkan *)processor;
    VulkanMemory *memory = NEW_SCRATCH(VulkanMemory, 1);
    memory->allocation.size = size;
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = (size / BUFFER_GRANULE + 1) * BUFFER_GRANULE,
                               .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    if (vk->features12.bufferDeviceAddress)
        info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    check_creation(vk, memory, vk->CreateBuffer(vk->device, &info, NULL, &memory->buffer), "make a buffer");
    VkMemoryRequirements needs;
    vk->GetBufferMemoryRequirements(vk->device, memory->buffer, &needs);
    VkMemoryPropertyFlags where = shared ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                                         : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    check_creation(vk, memory, allocate_memory(vk, needs, where, &memory->memory), "allocate a buffer");
    check_creation(vk, memory, vk->BindBufferMemory(vk->device, memory->buffer, memory->memory, 0), "make a buffer");
    if (shared)
        check_creation(
            vk, memory,
            vk->MapMemory(vk->device, memory->memory, 0, VK_WHOLE_SIZE, 0, (void **)&memory->allocation.mapped),
            "map a buffer");
    VkBufferDeviceAddressInfo address = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = memory->buffer};
    if (vk->features12.bufferDeviceAddress)
        memory->address = vk->GetBufferDeviceAddress(vk->device, &address);
    return &memory->allocation;
}

// ---- Images ----

static VkFormat texel_format(Type *texel) {
    static const VkFormat unsigned_formats[] = {0, VK_FORMAT_R32_UINT, VK_FORMAT_R32G32_UINT, 0,
                                                VK_FORMAT_R32G32B32A32_UINT};
    // Each unsigned format is followed by its signed and its float one.
    VkFormat format = unsigned_formats[type_lane_count(texel)];
    if (type_is_float(texel))
        return format + 2;
    return kind_is_signed(type_lane(texel)->kind) ? format + 1 : format;
}

// An empty texture gets one texel. The layers of an array follow its other axes.
static VkImageCreateInfo describe_image(const Vulkan *vk, const Binding *texture) {
    HandleShape shape = handle_shape(texture->type);
    const VkPhysicalDeviceLimits *limits = &vk->properties.limits;
    uint32_t most[] = {limits->maxImageDimension1D, limits->maxImageDimension2D, limits->maxImageDimension3D};
    uint32_t extent[3] = {1, 1, 1}, layers = shape.array ? MAX(texture->extent[shape.dimensions], 1) : 1;
    for (uint32_t axis = 0; axis < shape.dimensions; axis++) {
        extent[axis] = MAX(texture->extent[axis], 1);
        if (extent[axis] > most[shape.dimensions - 1])
            fail(NO_LOC, "'%s' has %u texels along %c, and %s takes at most %u", texture->name, extent[axis],
                 'x' + axis, vk->properties.deviceName, most[shape.dimensions - 1]);
    }
    if (layers > limits->maxImageArrayLayers)
        fail(NO_LOC, "'%s' has %u layers, and %s takes at most %u", texture->name, layers, vk->properties.deviceName,
             limits->maxImageArrayLayers);
    VkImageUsageFlags usage = shape.writable ? VK_IMAGE_USAGE_STORAGE_BIT : VK_IMAGE_USAGE_SAMPLED_BIT;
    return (VkImageCreateInfo){VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_1D + shape.dimensions - 1,
                               .format = texel_format(texture->element),
                               .extent = {extent[0], extent[1], extent[2]},
                               .mipLevels = 1,
                               .arrayLayers = layers,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = usage | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

static VkImageSubresourceRange whole_image(const VulkanMemory *memory) {
    return (VkImageSubresourceRange){VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, memory->region.imageSubresource.layerCount};
}

Allocation *vulkan_allocate_texture(Processor *processor, const Binding *texture) {
    Vulkan *vk = (Vulkan *)processor;
    shader_check_texture(texture, "vulkan");
    VkImageCreateInfo info = describe_image(vk, texture);
    VulkanMemory *memory = NEW_SCRATCH(VulkanMemory, 1);
    VkExtent3D extent = info.extent;
    memory->allocation.size = binding_stride(texture) * extent.width * extent.height * extent.depth * info.arrayLayers;
    memory->region = (VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, info.arrayLayers},
                                         .imageExtent = extent};
    check_creation(vk, memory, vk->CreateImage(vk->device, &info, NULL, &memory->image), "make a texture");
    VkMemoryRequirements needs;
    vk->GetImageMemoryRequirements(vk->device, memory->image, &needs);
    check_creation(vk, memory, allocate_memory(vk, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &memory->memory),
                   "allocate a texture");
    check_creation(vk, memory, vk->BindImageMemory(vk->device, memory->image, memory->memory, 0), "make a texture");

    VkImageViewType first_view =
        handle_shape(texture->type).array ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
    VkImageViewCreateInfo view = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = memory->image,
                                  .viewType = first_view + info.imageType, .format = info.format,
                                  .subresourceRange = whole_image(memory)};
    check_creation(vk, memory, vk->CreateImageView(vk->device, &view, NULL, &memory->view), "make a texture");
    VkImageMemoryBarrier general = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                    .image = memory->image, .subresourceRange = whole_image(memory)};
    vk->CmdPipelineBarrier(vulkan_begin(vk, 0, 0)->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &general);
    vulkan_end(vk);
    return &memory->allocation;
}

// ---- Moving bytes ----

static void record_copy(Vulkan *vk, VkCommandBuffer commands, Span to, Span from) {
    const VulkanMemory *target = (VulkanMemory *)to.allocation, *source = (VulkanMemory *)from.allocation;
    VkBufferImageCopy region = target->image ? target->region : source->region;
    region.bufferOffset = target->image ? from.start : to.start;
    if (target->image)
        vk->CmdCopyBufferToImage(commands, source->buffer, target->image, VK_IMAGE_LAYOUT_GENERAL, 1, &region);
    else if (source->image)
        vk->CmdCopyImageToBuffer(commands, source->image, VK_IMAGE_LAYOUT_GENERAL, target->buffer, 1, &region);
    else
        vk->CmdCopyBuffer(commands, source->buffer, target->buffer, 1, &(VkBufferCopy){from.start, to.start, to.size});
}

static uint64_t moved_bytes(Span span) {
    return ((VulkanMemory *)span.allocation)->image ? MAX(span.allocation->size, span.size) : span.size;
}

void vulkan_write(Processor *processor, Span to, const void *from) {
    Vulkan *vk = (Vulkan *)processor;
    Batch *batch = vulkan_begin(vk, moved_bytes(to), 0);
    Span staged = vulkan_stage(vk, moved_bytes(to));
    memcpy(staged.allocation->mapped + staged.start, from, to.size);
    memset(staged.allocation->mapped + staged.start + to.size, 0, staged.size - to.size);
    record_copy(vk, batch->commands, to, staged);
    vulkan_end(vk);
}

void vulkan_read(Processor *processor, void *to, Span from) {
    Vulkan *vk = (Vulkan *)processor;
    Batch *batch = vulkan_begin(vk, moved_bytes(from), 0);
    Span staged = vulkan_stage(vk, moved_bytes(from));
    record_copy(vk, batch->commands, staged, from);
    vulkan_end(vk);
    vulkan_finish(vk);
    memcpy(to, staged.allocation->mapped + staged.start, from.size);
    vulkan_wait(processor);
}

void vulkan_copy(Processor *processor, Span to, Span from) {
    Vulkan *vk = (Vulkan *)processor;
    record_copy(vk, vulkan_begin(vk, 0, 0)->commands, to, from);
    vulkan_end(vk);
}

void vulkan_zero(Processor *processor, Span span) {
    Vulkan *vk = (Vulkan *)processor;
    const VulkanMemory *memory = (VulkanMemory *)span.allocation;
    if (memory->image) {
        VkImageSubresourceRange all = whole_image(memory);
        vk->CmdClearColorImage(vulkan_begin(vk, 0, 0)->commands, memory->image, VK_IMAGE_LAYOUT_GENERAL,
                               &(VkClearColorValue){{0}}, 1, &all);
        vulkan_end(vk);
        return;
    }
    // Vulkan fills only whole words.
    static const char zeros[WORD];
    uint64_t head = MIN(-span.start % WORD, span.size), words = (span.size - head) / WORD * WORD;
    if (head)
        vulkan_write(processor, (Span){span.allocation, span.start, head}, zeros);
    if (head + words < span.size)
        vulkan_write(processor, (Span){span.allocation, span.start + head + words, span.size - head - words}, zeros);
    if (words) {
        vk->CmdFillBuffer(vulkan_begin(vk, 0, 0)->commands, memory->buffer, span.start + head, words, 0);
        vulkan_end(vk);
    }
}
