// Gathers commands in batches. A batch is submitted when the device would otherwise stand idle, or when it is full.
// Submitting takes longer than a small kernel runs, so the batches grow while the host does not wait for them.
#include "tools/runtime/vulkan/vulkan.h"

enum { BATCH_COMMANDS = 128, MOST_HELD_BACK = 32, STAGING_BYTES = 1 << 20, PLACEHOLDER_BYTES = 1 << 16 };
// What sd's commands do.
enum {
    STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    READS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
    WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
};

static void create_batch(Vulkan *vk, Batch *batch) {
    static const VkDescriptorPoolSize sizes[] = {
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, BATCH_DESCRIPTORS},
        {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, BATCH_DESCRIPTORS},
        {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, BATCH_DESCRIPTORS},
        {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, BATCH_DESCRIPTORS},
        {VK_DESCRIPTOR_TYPE_SAMPLER, BATCH_DESCRIPTORS},
        {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, BATCH_DESCRIPTORS},
    };
    VkCommandBufferAllocateInfo commands = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = vk->command_pool, .commandBufferCount = 1};
    vulkan_check(vk->AllocateCommandBuffers(vk->device, &commands, &batch->commands), "make a command buffer");
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    vulkan_check(vk->CreateFence(vk->device, &fence, NULL, &batch->done), "make a fence");
    VkDescriptorPoolCreateInfo pool = {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = BATCH_COMMANDS,
                                       .poolSizeCount = COUNT_OF(sizes), .pPoolSizes = sizes};
    vulkan_check(vk->CreateDescriptorPool(vk->device, &pool, NULL, &batch->descriptors), "make a descriptor pool");
    batch->staging = vulkan_allocate(&vk->processor, STAGING_BYTES, true);
}

void vulkan_create_batches(Vulkan *vk) {
    for (uint32_t i = 0; i < BATCH_COUNT; i++)
        create_batch(vk, &vk->batches[i]);
    vk->placeholder = vulkan_allocate(&vk->processor, PLACEHOLDER_BYTES, false);
}

void vulkan_destroy_batches(Vulkan *vk) {
    for (Batch *batch = vk->batches; batch < vk->batches + BATCH_COUNT; batch++) {
        FOR_EACH (allocation, batch->released)
            vulkan_destroy(vk, allocation);
        vulkan_destroy(vk, batch->staging);
        vk->DestroyDescriptorPool(vk->device, batch->descriptors, NULL);
        vk->DestroyFence(vk->device, batch->done, NULL);
    }
    vulkan_destroy(vk, vk->placeholder);
}

static Batch *current_batch(Vulkan *vk) { return &vk->batches[vk->current]; }
static Batch *previous_batch(Vulkan *vk) { return &vk->batches[(vk->current + BATCH_COUNT - 1) % BATCH_COUNT]; }

// A GPU takes several times as long to show its writes to the host as to the next kernel, so a batch does that once.
static void record_barrier(Vulkan *vk, const Batch *batch, VkPipelineStageFlags stages, VkAccessFlags accesses) {
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = WRITES, .dstAccessMask = accesses};
    vk->CmdPipelineBarrier(batch->commands, STAGES, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void submit(Vulkan *vk) {
    Batch *batch = current_batch(vk);
    if (!batch->is_recording)
        return;
    batch->is_recording = false;
    vk->current = (vk->current + 1) % BATCH_COUNT;
    record_barrier(vk, batch, VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    vulkan_check(vk->EndCommandBuffer(batch->commands), "record commands");
    VkSubmitInfo info = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &batch->commands};
    vulkan_check(vk->QueueSubmit(vk->queue, 1, &info, batch->done), "submit commands");
    batch->is_submitted = true;
}

static void wait_for_batch(Vulkan *vk, Batch *batch) {
    if (!batch->is_submitted)
        return;
    vulkan_check(vk->WaitForFences(vk->device, 1, &batch->done, VK_TRUE, UINT64_MAX), "run commands");
    vulkan_check(vk->ResetFences(vk->device, 1, &batch->done), "run commands");
    batch->is_submitted = false;
}

static void free_released(Vulkan *vk, Batch *batch) {
    while (LEN(batch->released)) {
        Allocation *allocation = arrpop(batch->released);
        vulkan_destroy(vk, allocation);
        scratch_free(allocation);
    }
}

static void start_recording(Vulkan *vk, Batch *batch) {
    wait_for_batch(vk, batch);
    free_released(vk, batch);
    vulkan_check(vk->ResetDescriptorPool(vk->device, batch->descriptors, 0), "free descriptors");
    VkCommandBufferBeginInfo info = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    vulkan_check(vk->BeginCommandBuffer(batch->commands, &info), "record commands");
    batch->staged_bytes = batch->command_count = batch->descriptor_count = 0;
    batch->is_recording = true;
}

Batch *vulkan_begin(Vulkan *vk, uint64_t staged_bytes, uint32_t descriptors) {
    Batch *batch = current_batch(vk);
    if (batch->command_count == BATCH_COMMANDS || batch->staged_bytes + staged_bytes > STAGING_BYTES ||
        batch->descriptor_count + descriptors > BATCH_DESCRIPTORS)
        submit(vk);
    batch = current_batch(vk);
    if (!batch->is_recording)
        start_recording(vk, batch);
    batch->command_count++;
    batch->descriptor_count += descriptors;
    return batch;
}

Span vulkan_stage(Vulkan *vk, uint64_t size) {
    Batch *batch = current_batch(vk);
    if (batch->staged_bytes + size > STAGING_BYTES) {
        Allocation *own = vulkan_allocate(&vk->processor, size, true);
        arrput(batch->released, own);
        return span_of(own);
    }
    Span span = {batch->staging, batch->staged_bytes, size};
    batch->staged_bytes += (size + STAGING_ALIGNMENT - 1) / STAGING_ALIGNMENT * STAGING_ALIGNMENT;
    return span;
}

void vulkan_end(Vulkan *vk) {
    record_barrier(vk, current_batch(vk), STAGES, READS | WRITES);
    if (vk->is_timing || current_batch(vk)->command_count < vk->least_commands)
        return;
    const Batch *previous = previous_batch(vk);
    bool is_idle = !previous->is_submitted || vk->GetFenceStatus(vk->device, previous->done) == VK_SUCCESS;
    if (!is_idle)
        return;
    submit(vk);
    vk->least_commands = MIN(2 * vk->least_commands + 1, MOST_HELD_BACK);
}

void vulkan_finish(Vulkan *vk) {
    vk->least_commands = 0;
    submit(vk);
    for (uint32_t i = 0; i < BATCH_COUNT; i++)
        wait_for_batch(vk, &vk->batches[i]);
}

void vulkan_wait(Processor *processor) {
    Vulkan *vk = (Vulkan *)processor;
    vulkan_finish(vk);
    for (uint32_t i = 0; i < BATCH_COUNT; i++)
        free_released(vk, &vk->batches[i]);
}

// It goes once the latest batch has run, or at once if all have.
void vulkan_release(Processor *processor, Allocation *allocation) {
    Vulkan *vk = (Vulkan *)processor;
    Batch *latest = current_batch(vk)->is_recording ? current_batch(vk) : previous_batch(vk);
    arrput(latest->released, allocation);
    if (!latest->is_recording && (!latest->is_submitted || vk->GetFenceStatus(vk->device, latest->done) == VK_SUCCESS))
        free_released(vk, latest);
}
