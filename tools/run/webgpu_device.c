// sd-run --device webgpu, through wgpu-native.
#include "emit/emit.h"
#include "tools/run/shader.h"
#include "tools/run/webgpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    WgpuObject object;
    void (*release)(WgpuObject);
} Owned;

typedef struct {
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    WGPU_FUNCTIONS(X)
#undef X
    Owned *owned;      // released last first
    char error[2048];  // the first that wgpu has reported
    WgpuObject answer; // of the last request
    WgpuObject adapter, device, queue, group_layout, pipeline;
    Shader shader;
} Gpu;

// ---- Objects and errors ----

static void release_down_to(Gpu *gpu, uint32_t count) {
    while (LEN(gpu->owned) > count) {
        Owned owned = arrpop(gpu->owned);
        owned.release(owned.object);
    }
}

static void close_gpu(void *gpu) { release_down_to(gpu, 0); }

static void check(const Gpu *gpu) {
    if (gpu->error[0])
        fail(NO_LOC, "WebGPU: %s", gpu->error);
}

static WgpuObject own(Gpu *gpu, WgpuObject object, void (*release)(WgpuObject)) {
    if (object)
        arrput(gpu->owned, ((Owned){object, release}));
    check(gpu);
    return object;
}

// A callback must not unwind through wgpu, so it only takes a note.
static void note_error(Gpu *gpu, WgpuString message) {
    if (!gpu->error[0])
        snprintf(gpu->error, sizeof gpu->error, "%.*s ", (int)MIN(message.length, sizeof gpu->error - 2),
                 message.data ? message.data : "");
}

static void on_error(const WgpuObject *device, uint32_t type, WgpuString message, void *gpu, void *unused) {
    (void)device, (void)type, (void)unused;
    note_error(gpu, message);
}

static void on_answer(uint32_t status, WgpuObject object, WgpuString message, void *gpu, void *unused) {
    (void)unused;
    ((Gpu *)gpu)->answer = status == WGPU_SUCCESS ? object : NULL;
    if (status != WGPU_SUCCESS)
        note_error(gpu, message);
}

static void on_mapped(uint32_t status, WgpuString message, void *gpu, void *unused) {
    on_answer(status, NULL, message, gpu, unused);
}

static WgpuCallback callback(Gpu *gpu, void *function) {
    return (WgpuCallback){NULL, WGPU_ALLOW_SPONTANEOUS, function, gpu, NULL};
}

// ---- Opening ----

static void load_library(Gpu *gpu) {
    const char *advice = "install wgpu-native 27 (conda-forge has it), and activate that environment or put "
                         "libwgpu_native.so on LD_LIBRARY_PATH";
    const char *environment = getenv("CONDA_PREFIX");
    void *library = dlopen("libwgpu_native.so", RTLD_NOW | RTLD_LOCAL);
    if (!library && environment)
        library = dlopen(format("%s/lib/libwgpu_native.so", environment), RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail(NO_LOC, "WebGPU is missing: %s", advice);
    bool complete = true;
#define X(result, name, ...) complete &= (gpu->name = dlsym(library, "wgpu" #name)) != NULL;
    WGPU_FUNCTIONS(X)
#undef X
    uint32_t version = complete ? gpu->GetVersion() >> 24 : 1; // 0 in a build that was not told its version
    if (version && (version < WGPU_OLDEST_VERSION || version > WGPU_NEWEST_VERSION))
        fail(NO_LOC, "this version of wgpu-native has another interface than sd knows: %s", advice);
}

static Gpu *open_adapter(void) {
    Gpu *gpu = NEW(Gpu);
    load_library(gpu);
    context_defer(close_gpu, gpu);
    WgpuInstanceExtras extras = {.type = WGPU_INSTANCE_EXTRAS, .backends = WGPU_BACKEND_VULKAN}; // not OpenGL
    WgpuObject instance =
        own(gpu, gpu->CreateInstance(&(WgpuInstanceDescriptor){.next = &extras}), gpu->InstanceRelease);
    // wgpu-native answers before it returns.
    gpu->InstanceRequestAdapter(instance, &(WgpuAdapterOptions){.power_preference = WGPU_HIGH_PERFORMANCE},
                                callback(gpu, on_answer));
    if (!gpu->answer)
        fail(NO_LOC,
             "WebGPU finds no adapter: install your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the CPU");
    gpu->adapter = own(gpu, gpu->answer, gpu->AdapterRelease);
    return gpu;
}

static const char *adapter_name(Gpu *gpu) {
    WgpuAdapterInfo info = {0};
    gpu->AdapterGetInfo(gpu->adapter, &info);
    const char *name = info.device.data ? intern_span(info.device.data, info.device.length) : "an unnamed adapter";
    gpu->AdapterInfoFreeMembers(info);
    return name;
}

static void open_device(Gpu *gpu) {
    static const uint32_t useful[] = {WGPU_FEATURE_F16, WGPU_FEATURE_SUBGROUP};
    uint32_t features[COUNT_OF(useful)];
    WgpuLimits limits = {0};
    gpu->AdapterGetLimits(gpu->adapter, &limits);
    WgpuDeviceDescriptor descriptor = {
        .features = features, .limits = &limits, .on_error = {NULL, on_error, gpu, NULL}};
    for (size_t i = 0; i < COUNT_OF(useful); i++)
        if (gpu->AdapterHasFeature(gpu->adapter, useful[i]))
            features[descriptor.feature_count++] = useful[i];
    gpu->AdapterRequestDevice(gpu->adapter, &descriptor, callback(gpu, on_answer));
    gpu->device = own(gpu, gpu->answer, gpu->DeviceRelease);
    gpu->queue = own(gpu, gpu->DeviceGetQueue(gpu->device), gpu->QueueRelease);
}

// ---- Compiling ----

static WgpuObject create_group_layout(Gpu *gpu) {
    WgpuLayoutEntry *entries = NEW_ARRAY(WgpuLayoutEntry, LEN(gpu->shader.slots) + 1);
    FOR_EACH (slot, gpu->shader.slots) {
        if (slot[0]->kind == BINDING_TEXTURE)
            fail(NO_LOC, "the webgpu device cannot bind textures or samplers, such as '%s'", slot[0]->name);
        Space space = slot[0]->type->space;
        entries[slot_index] = (WgpuLayoutEntry){.binding = slot_index, .visibility = WGPU_STAGE_COMPUTE};
        entries[slot_index].buffer.type = space == SPACE_UNIFORM   ? WGPU_BINDING_UNIFORM
                                          : space == SPACE_STORAGE ? WGPU_BINDING_STORAGE
                                                                   : WGPU_BINDING_READ_ONLY_STORAGE;
    }
    WgpuListDescriptor descriptor = {.count = LEN(gpu->shader.slots), .items = entries};
    return own(gpu, gpu->DeviceCreateBindGroupLayout(gpu->device, &descriptor), gpu->BindGroupLayoutRelease);
}

static Gpu *compile(Dispatch *dispatch) {
    Gpu *gpu = open_adapter();
    open_device(gpu);
    shader_adapt_to_processor(dispatch->entry, adapter_name(gpu));
    gpu->shader = shader_prepare(dispatch, TARGET_WGSL, (LegalizeOptions){.checked = true});
    Text code = NULL;
    emit_source(&code, dispatch->module, &(EmitOptions){.omit_line_directives = true});
    // wgpu has subgroups, but does not know the directive for them yet.
    const char *directive = "enable subgroups;";
    char *found = strstr(code, directive);
    if (found)
        memset(found, ' ', strlen(directive));

    gpu->group_layout = create_group_layout(gpu);
    WgpuSource source = {NULL, WGPU_SOURCE_WGSL, {code, LEN(code)}};
    WgpuPipelineDescriptor pipeline = {.entry_point = {NULL, SIZE_MAX}}; // the only one
    pipeline.module =
        own(gpu, gpu->DeviceCreateShaderModule(gpu->device, &(WgpuHeader){.next = &source}), gpu->ShaderModuleRelease);
    WgpuListDescriptor layout = {.count = 1, .items = &gpu->group_layout};
    pipeline.layout = own(gpu, gpu->DeviceCreatePipelineLayout(gpu->device, &layout), gpu->PipelineLayoutRelease);
    gpu->pipeline = own(gpu, gpu->DeviceCreateComputePipeline(gpu->device, &pipeline), gpu->ComputePipelineRelease);
    arrfree(code);
    return gpu;
}

// ---- Running ----

static WgpuObject new_buffer(Gpu *gpu, uint64_t usage, uint64_t size, bool mapped) {
    WgpuBufferDescriptor descriptor = {.usage = usage, .size = size, .mapped = mapped};
    return own(gpu, gpu->DeviceCreateBuffer(gpu->device, &descriptor), gpu->BufferRelease);
}

static WgpuGroupEntry upload(Gpu *gpu, uint32_t number, const Binding *binding) {
    uint64_t size = shader_buffer_size(binding);
    WgpuObject buffer = new_buffer(gpu, WGPU_USAGE_STORAGE | WGPU_USAGE_UNIFORM | WGPU_USAGE_COPY_SOURCE, size, true);
    if (LEN(binding->bytes))
        memcpy(gpu->BufferGetMappedRange(buffer, 0, size), binding->bytes, LEN(binding->bytes));
    gpu->BufferUnmap(buffer);
    return (WgpuGroupEntry){.binding = number, .buffer = buffer, .size = size};
}

static WgpuObject begin_commands(Gpu *gpu) {
    return own(gpu, gpu->DeviceCreateCommandEncoder(gpu->device, NULL), gpu->CommandEncoderRelease);
}

// Returns the seconds from submission to completion.
static double finish_commands(Gpu *gpu, WgpuObject encoder) {
    WgpuObject commands = own(gpu, gpu->CommandEncoderFinish(encoder, NULL), gpu->CommandBufferRelease);
    double start = seconds_now();
    gpu->QueueSubmit(gpu->queue, 1, &commands);
    gpu->DevicePoll(gpu->device, true, NULL);
    check(gpu);
    return seconds_now() - start;
}

static double launch(Gpu *gpu, WgpuObject group, const uint32_t groups[3]) {
    WgpuObject encoder = begin_commands(gpu);
    WgpuObject pass = own(gpu, gpu->CommandEncoderBeginComputePass(encoder, NULL), gpu->ComputePassEncoderRelease);
    gpu->ComputePassEncoderSetPipeline(pass, gpu->pipeline);
    gpu->ComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
    gpu->ComputePassEncoderDispatchWorkgroups(pass, groups[0], groups[1], groups[2]);
    gpu->ComputePassEncoderEnd(pass);
    return finish_commands(gpu, encoder);
}

static void download(Gpu *gpu, const WgpuGroupEntry *entry, Binding *binding) {
    WgpuObject copy = new_buffer(gpu, WGPU_USAGE_MAP_READ | WGPU_USAGE_COPY_DESTINATION, entry->size, false);
    WgpuObject encoder = begin_commands(gpu);
    gpu->CommandEncoderCopyBufferToBuffer(encoder, entry->buffer, 0, copy, 0, entry->size);
    finish_commands(gpu, encoder);
    gpu->BufferMapAsync(copy, WGPU_MAP_READ, 0, entry->size, callback(gpu, on_mapped));
    gpu->DevicePoll(gpu->device, true, NULL);
    check(gpu);
    memcpy(binding->bytes, gpu->BufferGetConstMappedRange(copy, 0, entry->size), LEN(binding->bytes));
    gpu->BufferUnmap(copy);
}

static void run(Dispatch *dispatch) {
    if (!dispatch->compiled)
        dispatch->compiled = compile(dispatch);
    Gpu *gpu = dispatch->compiled;
    uint32_t lasting = LEN(gpu->owned);
    gpu->error[0] = 0;
    shader_gather_inputs(&gpu->shader);
    WgpuGroupEntry *entries = NEW_SCRATCH(WgpuGroupEntry, LEN(gpu->shader.slots) + 1);
    FOR_EACH (slot, gpu->shader.slots)
        entries[slot_index] = upload(gpu, slot_index, slot[0]);
    WgpuGroupDescriptor descriptor = {.layout = gpu->group_layout, .count = LEN(gpu->shader.slots), .entries = entries};
    WgpuObject group = own(gpu, gpu->DeviceCreateBindGroup(gpu->device, &descriptor), gpu->BindGroupRelease);

    launch(gpu, group, dispatch->groups);
    FOR_EACH (slot, gpu->shader.slots)
        if (binding_is_writable(slot[0]) && LEN(slot[0]->bytes))
            download(gpu, &entries[slot_index], slot[0]);
    for (uint32_t i = 0; i < dispatch->timed_runs; i++) {
        double seconds = launch(gpu, group, dispatch->groups);
        arrput(dispatch->seconds, seconds);
    }
    scratch_free(entries);
    release_down_to(gpu, lasting);
    shader_read_log(&gpu->shader, dispatch);
}

static const char **list(void) {
    const char **names = NULL, *name = adapter_name(open_adapter());
    arrput(names, name);
    return names;
}

const Device webgpu_device = {"webgpu", SHADER_BINDING_RULES, list, run};
