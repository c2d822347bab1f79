// Runs builds of one benchmark kernel on Vulkan over the same data. Prints, as JSON, each one's median time and the
// distance of its outputs from those of the first that the driver accepts. test/bench/vulkan.py drives it.
#include "tools/cli/cli.h"
#include "tools/runtime/vulkan/vulkan.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum { GROUP_SIZE = 64 };

typedef struct {
    Span span;
    float *values; // the host's copy
    bool is_output;
    float *expected; // what the first kernel left in it
} Buffer;

typedef struct {
    Vulkan *vk;
    const char *path;
    Binding **bindings;
    Span *spans;
    Program *kernel; // NULL if there is a refusal
    const char *refusal;
    double error, *seconds;
} Build;

static void load_kernel(void *data) {
    Build *build = data;
    Text spirv = NULL;
    if (!read_file(build->path, &spirv))
        fail(NO_LOC, "cannot read %s", build->path);
    Shader shader = {0};
    FOR_EACH (binding, build->bindings) {
        arrput(shader.slots, NULL);
        arrput(arrlast(shader.slots), binding);
    }
    build->kernel = vulkan_load_kernel(build->vk, &(Dispatch){.bindings = build->bindings}, shader, spirv);
}

static double time_kernel(Vulkan *vk, Program *kernel, const uint32_t groups[3], const Span *spans) {
    double start = seconds_now();
    vulkan_backend.start_timer(&vk->processor);
    vulkan_launch(&vk->processor, kernel, groups, spans, NULL);
    double seconds = vulkan_backend.stop_timer(&vk->processor);
    vulkan_wait(&vk->processor);
    return seconds >= 0 ? seconds : seconds_now() - start;
}

static void release_buffers(void *data) {
    const Build *any = data;
    FOR_EACH (span, any->spans)
        vulkan_destroy(any->vk, span.allocation);
}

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
    Buffer buffer = {span_of(vulkan_allocate(&vk->processor, MAX(count, 1) * sizeof(float), false)),
                     NEW_ARRAY(float, count + 1), writer && equal(writer, "backward"), NULL};
    json_t *range = json_object_get(description, "range");
    double low = json_number_value(json_array_get(range, 0)), high = json_number_value(json_array_get(range, 1));
    for (size_t i = 0; i < count; i++)
        buffer.values[i] = (float)(low + (high - low) * erand48(seed));
    vulkan_write(&vk->processor, buffer.span, buffer.values);
    return buffer;
}

// The relative L2 error; infinite if either side is not finite or the expected one is all zero.
static double compare(Vulkan *vk, Buffer *buffer) {
    vulkan_read(&vk->processor, buffer->values, buffer->span);
    const float *values = buffer->values;
    if (!buffer->expected)
        buffer->expected = memcpy(scratch_resize(NULL, buffer->span.size), values, buffer->span.size);
    double difference = 0, scale = 0;
    for (size_t i = 0; i < buffer->span.size / sizeof(float); i++) {
        double expected = buffer->expected[i];
        difference += (values[i] - expected) * (values[i] - expected);
        scale += expected * expected;
    }
    return isfinite(difference) && scale > 0 ? sqrt(difference / scale) : INFINITY;
}

static double check_outputs(const Build *build, Buffer *buffers, const uint32_t groups[3]) {
    Vulkan *vk = build->vk;
    FOR_EACH (buffer, buffers)
        if (buffer.is_output) {
            memset(buffer.values, 0xff, buffer.span.size); // NaNs
            vulkan_write(&vk->processor, buffer.span, buffer.values);
        }
    time_kernel(vk, build->kernel, groups, build->spans);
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
    Vulkan *vk = (Vulkan *)vulkan_open(0);
    bool on_cpu = vk->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
    uint32_t threads = (uint32_t)number_at(json_object_get(workload, "threads"), on_cpu ? "cpu" : "gpu");
    uint32_t groups[3] = {threads / GROUP_SIZE, 1, 1};
    unsigned short seed[3] = {0, 0, (unsigned short)number_at(workload, "seed")};
    Buffer *buffers = NULL;
    Binding **bindings = NULL;
    Span *spans = NULL;
    size_t binding;
    json_array_foreach(json_object_get(workload, "layout"), binding, name) {
        Buffer buffer = make_buffer(vk, json_object_get(json_object_get(workload, "buffers"), json_string_value(name)),
                                    threads, seed);
        arrput(buffers, buffer);
        arrput(spans, buffer.span);
        arrput(bindings, NEW(Binding));
        *arrlast(bindings) = (Binding){BINDING_BUFFER, .name = json_string_value(name)};
    }

    Build *builds = NEW_ARRAY(Build, count);
    for (uint32_t k = 0; k < count; k++) {
        builds[k] = (Build){vk, paths[k + 1], bindings, spans, .seconds = NEW_ARRAY(double, rounds)};
        if (context_run(context_current(), load_kernel, &builds[k]))
            builds[k].error = check_outputs(&builds[k], buffers, groups);
        else
            builds[k].refusal = context_take_diagnostics(context_current());
    }
    for (uint32_t round = 0; round < rounds; round++) // in turn, so that a drifting clock treats all alike
        for (uint32_t k = 0; k < count; k++)
            if (builds[k].kernel)
                builds[k].seconds[round] = time_kernel(vk, builds[k].kernel, groups, spans);
    context_defer(release_buffers, builds);

    json_t *results = json_array();
    for (Build *build = builds; build < builds + count; build++) {
        qsort(build->seconds, rounds, sizeof(double), by_size);
        json_array_append_new(results, build->refusal ? json_pack("{s:s}", "refusal", build->refusal)
                                                      : json_pack("{s:f, s:f}", "ms", build->seconds[rounds / 2] * 1e3,
                                                                  "error", fmin(build->error, 1e9)));
    }
    json_t *report = json_pack("{s:s, s:o}", "device", vk->properties.deviceName, "kernels", results);
    json_dumpf(report, stdout, 0);
    json_decref(report);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, run); }
