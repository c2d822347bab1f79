// Just enough of Vulkan to run a compute shader whose resources are all in set 0. The loader is opened at run time.
#ifndef SD_TOOLS_RUNTIME_VULKAN_VULKAN_H
#define SD_TOOLS_RUNTIME_VULKAN_VULKAN_H

#include "tools/runtime/backend.h"

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

// clang-format off
#define VULKAN_FUNCTIONS(X)                                                                                           \
    X(DestroyInstance) X(EnumeratePhysicalDevices) X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceFeatures2)       \
    X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties) X(GetPhysicalDeviceProperties2)    \
    X(EnumerateDeviceExtensionProperties) X(CreateDevice) X(DestroyDevice) X(DeviceWaitIdle) X(GetDeviceQueue)        \
    X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(BeginCommandBuffer) X(EndCommandBuffer)    \
    X(QueueSubmit) X(CreateFence) X(DestroyFence) X(GetFenceStatus) X(WaitForFences) X(ResetFences)                   \
    X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults) X(ResetDescriptorPool) X(CmdFillBuffer)             \
    X(AllocateMemory) X(FreeMemory) X(MapMemory) X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements)      \
    X(BindBufferMemory) X(GetBufferDeviceAddress) X(CreateImage) X(DestroyImage) X(GetImageMemoryRequirements)        \
    X(BindImageMemory) X(CreateImageView) X(DestroyImageView) X(CreateSampler) X(DestroySampler)                      \
    X(CreateShaderModule) X(DestroyShaderModule) X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout)           \
    X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline)                     \
    X(CreateDescriptorPool) X(DestroyDescriptorPool) X(AllocateDescriptorSets) X(UpdateDescriptorSets)                \
    X(CmdPipelineBarrier) X(CmdCopyBuffer) X(CmdCopyBufferToImage) X(CmdCopyImageToBuffer) X(CmdBindPipeline)         \
    X(CmdBindDescriptorSets) X(CmdDispatch) X(CmdResetQueryPool) X(CmdWriteTimestamp) X(CmdClearColorImage)      \
    X(CmdPushConstants)
// clang-format on

// A buffer or an image.
typedef struct {
    Allocation allocation;
    VkDeviceMemory memory;
    VkBuffer buffer;
    uint64_t address;
    VkImage image;
    VkImageView view;
    VkBufferImageCopy region;
} VulkanMemory;

// Commands that are submitted together, and what must last until they have run.
typedef struct {
    VkCommandBuffer commands;
    VkFence done;
    VkDescriptorPool descriptors;
    Allocation *staging; // for constants and small transfers
    Allocation **released;
    uint64_t staged_bytes;
    uint32_t command_count, descriptor_count;
    bool is_recording, is_submitted;
} Batch;

enum { BATCH_COUNT = 3, BATCH_DESCRIPTORS = 4096, STAGING_ALIGNMENT = 256 };

typedef struct {
    Processor processor;
#define X(name) PFN_vk##name name;
    VULKAN_FUNCTIONS(X)
#undef X
    VkInstance instance;
    VkPhysicalDevice *processors; // an stb_ds array, the best first
    VkPhysicalDevice physical;    // the one in use
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceVulkan11Features features11;
    VkPhysicalDeviceVulkan12Features features12;
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics;
    VkPhysicalDeviceRobustness2FeaturesEXT robustness;
    bool has_timestamps;
    VkDevice device;
    VkQueue queue;
    VkCommandPool command_pool;
    VkQueryPool timestamps;
    VkSampler sampler;
    Batch batches[BATCH_COUNT];
    uint32_t current;        // the batch that takes the next command
    uint32_t least_commands; // of a batch that is submitted early
    bool is_timing;          // so that what is timed goes in one batch
    Allocation *placeholder; // bound where a kernel is given no memory
    // How kernels become SPIR-V; zero for sd's own way.
    Target target;
    Translator *translate;
} Vulkan;

// ---- vulkan.c ----

// Processor 0 is the best, a discrete GPU if there is one.
Processor *vulkan_open(uint32_t index);
const char **vulkan_list(void);
void vulkan_check(VkResult result, const char *action);

// ---- queue.c ----

void vulkan_create_batches(Vulkan *vk);
void vulkan_destroy_batches(Vulkan *vk);
// Each command goes between these two, and sees what all earlier ones wrote. The batch has room for what is asked.
Batch *vulkan_begin(Vulkan *vk, uint64_t staged_bytes, uint32_t descriptors);
void vulkan_end(Vulkan *vk);
// Memory that both sides can reach, and that lasts until the command has run and another begins or a wait ends.
Span vulkan_stage(Vulkan *vk, uint64_t size);
void vulkan_finish(Vulkan *vk);
// vulkan_finish(), and then frees what has been released.
void vulkan_wait(Processor *processor);
void vulkan_release(Processor *processor, Allocation *allocation);

// ---- resources.c ----

Allocation *vulkan_allocate(Processor *processor, uint64_t size, bool shared);
Allocation *vulkan_allocate_texture(Processor *processor, const Binding *texture);
void vulkan_destroy(Vulkan *vk, Allocation *allocation);
void vulkan_write(Processor *processor, Span to, const void *from);
void vulkan_read(Processor *processor, void *to, Span from);
void vulkan_copy(Processor *processor, Span to, Span from);
void vulkan_zero(Processor *processor, Span span);

// ---- nvidia.c ----

// Takes a module that has been legalised.
void vulkan_adapt_to_nvidia(const Vulkan *vk, Module *module);

// ---- kernels.c ----

// Makes a program of SPIR-V whose entry point is `main`, and whose descriptors are the slots of the shader.
Program *vulkan_load_kernel(Vulkan *vk, const Dispatch *dispatch, Shader shader, Text spirv);
void vulkan_launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed);

#endif
