// Opening and closing a Vulkan device.
#include "tools/runtime/vulkan/vulkan.h"

#include <dlfcn.h>

#define INSTALL_ADVICE "install libvulkan1 and your GPU's driver, or mesa-vulkan-drivers to run on the CPU"

void vulkan_check(VkResult result, const char *action) {
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY)
        fail(NO_LOC, "Vulkan has too little memory to %s", action);
    if (result == VK_ERROR_DEVICE_LOST)
        fail(NO_LOC, "the Vulkan device was lost; the kernel may have run too long or used a bad pointer");
    if (result < 0)
        fail(NO_LOC, "Vulkan could not %s (VkResult %d)", action, result);
}

static void close_vulkan(void *data) {
    Vulkan *vk = data;
    if (vk->device) {
        vk->DeviceWaitIdle(vk->device);
        vulkan_destroy_batches(vk);
        vk->DestroySampler(vk->device, vk->sampler, NULL);
        vk->DestroyQueryPool(vk->device, vk->timestamps, NULL);
        vk->DestroyCommandPool(vk->device, vk->command_pool, NULL);
        vk->DestroyDevice(vk->device, NULL);
    }
    vk->DestroyInstance(vk->instance, NULL);
}

static void create_instance(Vulkan *vk) {
    // Never closed: drivers leave threads and exit handlers behind.
    void *loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    PFN_vkGetInstanceProcAddr find = loader ? dlsym(loader, "vkGetInstanceProcAddr") : NULL;
    if (!find)
        fail(NO_LOC, "the Vulkan loader, libvulkan.so.1, is missing: " INSTALL_ADVICE);
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "sd",
                                     .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    if (((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &vk->instance) != VK_SUCCESS)
        fail(NO_LOC, "there is no Vulkan driver: " INSTALL_ADVICE);
#define X(name) vk->name = (PFN_vk##name)find(vk->instance, "vk" #name);
    VULKAN_FUNCTIONS(X)
#undef X
    context_defer(close_vulkan, vk);
}

static void find_processors(Vulkan *vk) {
    static const VkPhysicalDeviceType preferred[] = {
        VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, VK_PHYSICAL_DEVICE_TYPE_OTHER, VK_PHYSICAL_DEVICE_TYPE_CPU};
    VkPhysicalDevice found[32];
    uint32_t count = COUNT_OF(found);
    if (vk->EnumeratePhysicalDevices(vk->instance, &count, found) < 0)
        count = 0;
    for (size_t rank = 0; rank < COUNT_OF(preferred); rank++)
        for (uint32_t i = 0; i < count; i++) {
            vk->GetPhysicalDeviceProperties(found[i], &vk->properties);
            if (vk->properties.deviceType == preferred[rank] && vk->properties.apiVersion >= VK_API_VERSION_1_2)
                arrput(vk->processors, found[i]);
        }
    if (!vk->processors)
        fail(NO_LOC, "there is no Vulkan 1.2 device: " INSTALL_ADVICE);
}

static void choose_processor(Vulkan *vk, uint32_t index) {
    if (index >= LEN(vk->processors))
        fail(NO_LOC, "there is no Vulkan device %u: they count from 0, and there are %u", index, LEN(vk->processors));
    vk->physical = vk->processors[index];
    VkPhysicalDeviceSubgroupProperties waves = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &waves};
    vk->GetPhysicalDeviceProperties2(vk->physical, &all);
    vk->properties = all.properties;
    vk->processor = (Processor){&vulkan_backend, intern(vk->properties.deviceName),
                                vk->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU,
                                .binding_alignment = vk->properties.limits.minStorageBufferOffsetAlignment,
                                .group = {vk->properties.limits.maxComputeSharedMemorySize, waves.subgroupSize}};
}

const char **vulkan_list(void) {
    Vulkan *vk = NEW(Vulkan);
    create_instance(vk);
    find_processors(vk);
    const char **names = NULL;
    for (uint32_t i = 0; i < LEN(vk->processors); i++) {
        choose_processor(vk, i);
        arrput(names, vk->processor.name);
    }
    return names;
}

static bool has_extension(Vulkan *vk, const char *name) {
    uint32_t count = 0;
    vk->EnumerateDeviceExtensionProperties(vk->physical, NULL, &count, NULL);
    VkExtensionProperties *extensions = NEW_SCRATCH(VkExtensionProperties, count + 1);
    vk->EnumerateDeviceExtensionProperties(vk->physical, NULL, &count, extensions);
    bool found = false;
    for (uint32_t i = 0; i < count; i++)
        found |= equal(extensions[i].extensionName, name);
    scratch_free(extensions);
    return found;
}

// If the device has it, its features join those that are asked about.
static void ask_for_extension(Vulkan *vk, const char ***extensions, const char *name, void *features) {
    if (!has_extension(vk, name))
        return;
    arrput(*extensions, name);
    ((VkBaseOutStructure *)features)->pNext = vk->features12.pNext;
    vk->features12.pNext = features;
}

static uint32_t find_compute_queue(Vulkan *vk) {
    VkQueueFamilyProperties families[32];
    uint32_t count = COUNT_OF(families);
    vk->GetPhysicalDeviceQueueFamilyProperties(vk->physical, &count, families);
    for (uint32_t family = 0; family < count; family++)
        if (families[family].queueFlags & VK_QUEUE_COMPUTE_BIT) {
            vk->has_timestamps = families[family].timestampValidBits != 0;
            return family;
        }
    fail(NO_LOC, "%s cannot run compute shaders", vk->properties.deviceName);
}

// With every feature that it has, but for those that only cost time.
static void create_device(Vulkan *vk, uint32_t family) {
    const char **extensions = NULL;
    vk->float_atomics.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT;
    vk->robustness.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT;
    vk->features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
    ask_for_extension(vk, &extensions, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, &vk->float_atomics);
    ask_for_extension(vk, &extensions, VK_EXT_ROBUSTNESS_2_EXTENSION_NAME, &vk->robustness);
    vk->features11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES;
    vk->features11.pNext = &vk->features12;
    vk->features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    vk->features.pNext = &vk->features11;
    vk->GetPhysicalDeviceFeatures2(vk->physical, &vk->features);
    vk->features.features.robustBufferAccess = vk->robustness.robustBufferAccess2;
    vk->robustness.robustImageAccess2 = VK_FALSE;
    vk->features12.bufferDeviceAddressCaptureReplay = VK_FALSE;
    vk->features12.vulkanMemoryModel = vk->features12.vulkanMemoryModelDeviceScope = VK_FALSE;
    vk->features12.vulkanMemoryModelAvailabilityVisibilityChains = VK_FALSE;

    float priority = 1;
    VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family,
                                     .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               &vk->features,
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = LEN(extensions),
                               .ppEnabledExtensionNames = extensions};
    vulkan_check(vk->CreateDevice(vk->physical, &info, NULL, &vk->device), "open the device");
    vk->GetDeviceQueue(vk->device, family, 0, &vk->queue);
}

Processor *vulkan_open(uint32_t index) {
    Vulkan *vk = NEW(Vulkan);
    create_instance(vk);
    find_processors(vk);
    choose_processor(vk, index);
    uint32_t family = find_compute_queue(vk);
    create_device(vk, family);

    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = family};
    vulkan_check(vk->CreateCommandPool(vk->device, &pool, NULL, &vk->command_pool), "make a command pool");
    vulkan_create_batches(vk);
    VkQueryPoolCreateInfo queries = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2};
    vulkan_check(vk->CreateQueryPool(vk->device, &queries, NULL, &vk->timestamps), "make timestamps");
    VkSamplerAddressMode edge = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    VkSamplerCreateInfo sampler = {VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                   .magFilter = VK_FILTER_LINEAR,
                                   .minFilter = VK_FILTER_LINEAR,
                                   .addressModeU = edge,
                                   .addressModeV = edge,
                                   .addressModeW = edge};
    vulkan_check(vk->CreateSampler(vk->device, &sampler, NULL, &vk->sampler), "make a sampler");
    return &vk->processor;
}
