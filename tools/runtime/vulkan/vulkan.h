// Just enough of Vulkan to run a compute shader whose resources are all in set 0. The loader is opened at run time.
#ifndef SD_TOOLS_RUNTIME_VULKAN_VULKAN_H
#define SD_TOOLS_RUNTIME_VULKAN_VULKAN_H

#include "ir/context.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

// clang-format off
#define VULKAN_FUNCTIONS(X)                                                                                           \
    X(DestroyInstance) X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceFeatures2)       \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties)                                    \
    X(EnumerateDeviceExtensionProperties) X(CreateDevice) X(DestroyDevice) X(DeviceWaitIdle) X(GetDeviceQueue)        \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer)    \
    X(QueueSubmit) X(QueueWaitIdle) X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)                     \
    X(AllocateMemory) X(FreeMemory) X(MapMemory) X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements)      \
    X(BindBufferMemory) X(GetBufferDeviceAddress) X(CreateImage) X(DestroyImage) X(GetImageMemoryRequirements)        \
    X(BindImageMemory) X(CreateImageView) X(DestroyImageView) X(CreateSampler) X(DestroySampler)                      \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout)           \
    X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline)                     \
    X(CreateDescriptorPool) X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets)                \
    X(CmdPipelineBarrier) X(CmdCopyBuffer) X(CmdCopyBufferToImage) X(CmdCopyImageToBuffer) X(CmdBindPipeline)         \
    X(CmdBindDescriptorSets) X(CmdDispatch) X(CmdResetQueryPool) X(CmdWriteTimestamp)
// clang-format on

// Something for a descriptor to refer to: a buffer, an image or a sampler.
typedef struct {
    VkDescriptorType type;
    uint64_t size;
    char *bytes; // the host's copy, which vulkan_upload() and vulkan_download() move
    VkBuffer staging, buffer;
    VkDeviceMemory staging_memory, memory;
    VkImage image;
    VkImageView view;
    VkBufferImageCopy region;
} VulkanResource;

typedef struct {
    VkFormat format;
    VkImageViewType view;
    uint32_t extent[3]; // for an array, the layers follow the other axes
} VulkanImageShape;

typedef struct {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipeline pipeline;
} VulkanKernel;

typedef struct {
#define X(name) PFN_vk##name name;
    VULKAN_FUNCTIONS(X)
#undef X
    VkInstance instance;
    VkPhysicalDevice *processors; // an stb_ds array, the one in use first
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics;
    bool has_timestamps;
    VkDevice device;
    VkQueue queue;
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkQueryPool timestamps;
    VkSampler sampler;
    VulkanResource **resources;
    VulkanKernel **kernels;
} Vulkan;

// Opens the best processor, a discrete GPU if there is one. All that is made on it goes with the context.
Vulkan *vulkan_open(void);
const char *vulkan_processor_name(Vulkan *vk, VkPhysicalDevice processor);
void vulkan_check(VkResult result, const char *action);

// ---- vulkan_resources.c ----

VulkanResource *vulkan_new_resource(Vulkan *vk, VkDescriptorType type);
// Gives it new memory, unless it has that size already. `shape` is NULL for a buffer.
void vulkan_resize(Vulkan *vk, VulkanResource *resource, uint64_t size, const VulkanImageShape *shape);
void vulkan_release(Vulkan *vk, VulkanResource *resource);
uint64_t vulkan_address(Vulkan *vk, const VulkanResource *buffer);
void vulkan_upload(Vulkan *vk, VulkanResource *resource);
void vulkan_download(Vulkan *vk, VulkanResource *resource);
// Commands recorded between these two have finished, and their writes can be seen, when the second returns.
VkCommandBuffer vulkan_begin(Vulkan *vk);
void vulkan_finish(Vulkan *vk);

// ---- vulkan_kernels.c ----

// `slots` has, for each binding number, an stb_ds array of the resources in it. The entry point is `main`.
VulkanKernel *vulkan_new_kernel(Vulkan *vk, Text spirv, VulkanResource ***slots);
// Call again when a resource has been resized.
void vulkan_bind(Vulkan *vk, VulkanKernel *kernel, VulkanResource ***slots);
// Returns the seconds that the device took.
double vulkan_dispatch(Vulkan *vk, const VulkanKernel *kernel, const uint32_t groups[3]);

#endif
