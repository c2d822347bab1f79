// Runs builds of one benchmark kernel on Vulkan over the same data. Prints, as JSON, each one's median time and the
// distance of its outputs from the first one's. test/bench/vulkan.py drives it.
#include "tools/cli/cli.h"
#include "tools/run/vulkan.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum { GROUP_SIZE = 64 };

typedef struct {
    VulkanResource *resource;
    bool is_output;
    float *expected; // what the first kernel left in it
} Buffer;

static void release_json(void *json) { json_decref(json); }

static json_t *load_json(const char *path) {
    json_error_t error;
    json_t *json = json_load_file(path, 0, &error);
    if (!json)
        fail(NO_LOC, "%s: %s", path, error.text);
    context_defer(release_json, json);
    return json;
}

static double number_at(json_t *object, const char *key) { return json_number_value(json_object_get(object, key)); }

static Buffer make_buffer(Vulkan *vk, json_t *description, uint32_t threads, unsigned short seed[3]) {
    size_t count = (size_t)(number_at(description, "fixed") + number_at(description, "per_thread") * threads);
    const char *writer = json_string_value(json_object_get(description, "output"));
    Buffer buffer = {vulkan_new_resource(vk, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER), writer && equal(writer, "backward"),
                     NULL};
    vulkan_resize(vk, buffer.resource, MAX(count, 1) * sizeof(float), NULL);
    json_t *range = json_object_get(description, "range");
    double low = json_number_value(json_array_get(range, 0)), high = json_number_value(json_array_get(range, 1));
    float *values = (float *)buffer.resource->bytes;
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(low + (high - low) * erand48(seed));
    vulkan_upload(vk, buffer.resource);
    return buffer;
}

// The relative L2 error; infinite if either side is not finite or the expected one is all zero.
static double compare(Vulkan *vk, Buffer *buffer) {
    vulkan_download(vk, buffer->resource);
    const float *values = (const float *)buffer->resource->bytes;
    if (!buffer->expected)
        buffer->expected = memcpy(scratch_resize(NULL, buffer->resource->size), values, buffer->resource->size);
    double difference = 0, scale = 0;
    for (size_t i = 0; i < buffer->resource->size / sizeof(float); i++) {
        double expected = buffer->expected[i];
        difference += (values[i] - expected) * (values[i] - expected);
        scale += expected * expected;
    }
    return isfinite(difference) && scale > 0 ? sqrt(difference / scale) : INFINITY;
}

static double check_outputs(Vulkan *vk, VulkanKernel *kernel, Buffer *buffers, const uint32_t groups[3]) {
    FOR_EACH (buffer, buffers)
        if (buffer.is_output) {
            memset(buffer.resource->bytes, 0xff, buffer.resource->size); // NaNs
            vulkan_upload(vk, buffer.resource);
        }
    vulkan_dispatch(vk, kernel, groups);
    double worst = 0;
    FOR_EACH (buffer, buffers)
        if (buffer.is_output)
            worst = fmax(worst, compare(vk, &buffers[buffer_index]));
    return worst;
}

static int by_size(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int run(int argc, char **argv) {
    const char *rounds_text = "21";
    Command command = {"WORKLOAD.json KERNEL.spv...",
                       "Checks and times builds of a workload's backward kernel on Vulkan.", .least_operands = 2,
                       .most_operands = UINT32_MAX};
    ADD_OPTIONS(&command, {"rounds", 0, "N", "time each kernel this often (21)", .value = &rounds_text});
    const char **paths = parse_command_line(&command, argc, argv);
    uint32_t rounds = (uint32_t)option_number("--rounds", rounds_text, 1, 1000), count = LEN(paths) - 1;

    json_t *workload = load_json(paths[0]), *name;
    Vulkan *vk = vulkan_open();
    bool on_cpu = vk->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    uint32_t threads = (uint32_t)number_at(json_object_get(workload, "threads"), on_cpu ? "cpu" : "gpu");
    uint32_t groups[3] = {threads / GROUP_SIZE, 1, 1};
    unsigned short seed[3] = {0, 0, (unsigned short)number_at(workload, "seed")};
    Buffer *buffers = NULL;
    VulkanResource ***slots = NULL;
    size_t binding;
    json_array_foreach(json_object_get(workload, "layout"), binding, name) {
        Buffer buffer = make_buffer(vk, json_object_get(json_object_get(workload, "buffers"), json_string_value(name)),
                                    threads, seed);
        arrput(buffers, buffer);
        arrput(slots, NULL);
        arrput(slots[binding], buffer.resource);
    }

    VulkanKernel **kernels = NEW_ARRAY(VulkanKernel *, count);
    double *errors = NEW_ARRAY(double, count), *seconds = NEW_ARRAY(double, (size_t)count *rounds);
    for (uint32_t k = 0; k < count; k++) {
        Text spirv = NULL;
        if (!read_file(paths[k + 1], &spirv))
            fail(NO_LOC, "cannot read %s", paths[k + 1]);
        kernels[k] = vulkan_new_kernel(vk, spirv, slots);
        vulkan_bind(vk, kernels[k], slots);
        errors[k] = check_outputs(vk, kernels[k], buffers, groups);
    }
    for (uint32_t round = 0; round < rounds; round++) // in turn, so that a drifting clock treats all alike
        for (uint32_t k = 0; k < count; k++)
            seconds[(size_t)k * rounds + round] = vulkan_dispatch(vk, kernels[k], groups);

    json_t *results = json_array();
    for (uint32_t k = 0; k < count; k++) {
        double *times = seconds + (size_t)k * rounds;
        qsort(times, rounds, sizeof *times, by_size);
        json_array_append_new(results,
                              json_pack("{s:f, s:f}", "ms", times[rounds / 2] * 1e3, "error", fmin(errors[k], 1e9)));
    }
    json_t *report = json_pack("{s:s, s:o}", "device", vk->properties.deviceName, "kernels", results);
    json_dumpf(report, stdout, 0);
    json_decref(report);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run); }
