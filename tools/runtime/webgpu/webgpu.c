// Opening a WebGPU device, and giving it commands.
#include "tools/runtime/webgpu/webgpu.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

// ---- Objects and errors ----

void webgpu_drop_temporaries(Gpu *gpu) {
    while (gpu->temporary_count) {
        Owned owned = gpu->temporaries[--gpu->temporary_count];
        owned.release(owned.object);
    }
}

void webgpu_check(Gpu *gpu) {
    if (!gpu->error[0])
        return;
    const char *message = intern(gpu->error);
    webgpu_drop_temporaries(gpu);
    gpu->error[0] = 0;
    fail(NO_LOC, "WebGPU: %s", message);
}

static void release_owned(void *owned) { ((Owned *)owned)->release(((Owned *)owned)->object); }

WgpuObject webgpu_keep(Gpu *gpu, WgpuObject object, void (*release)(WgpuObject)) {
    if (object) {
        Owned *owned = NEW(Owned);
        *owned = (Owned){object, release};
        context_defer(release_owned, owned);
    }
    webgpu_check(gpu);
    return object;
}

WgpuObject webgpu_use(Gpu *gpu, WgpuObject object, void (*release)(WgpuObject)) {
    if (object)
        gpu->temporaries[gpu->temporary_count++] = (Owned){object, release};
    webgpu_check(gpu);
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
    WgpuInstanceExtras extras = {.type = WGPU_INSTANCE_EXTRAS, .backends = WGPU_BACKEND_VULKAN}; // not OpenGL
    WgpuObject instance =
        webgpu_keep(gpu, gpu->CreateInstance(&(WgpuInstanceDescriptor){.next = &extras}), gpu->InstanceRelease);
    // wgpu-native answers before it returns.
    gpu->InstanceRequestAdapter(instance, &(WgpuAdapterOptions){.power_preference = WGPU_HIGH_PERFORMANCE},
                                callback(gpu, on_answer));
    if (!gpu->answer)
        fail(NO_LOC,
             "WebGPU finds no adapter: install your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the CPU");
    gpu->adapter = webgpu_keep(gpu, gpu->answer, gpu->AdapterRelease);
    WgpuAdapterInfo info = {0};
    gpu->AdapterGetInfo(gpu->adapter, &info);
    const char *name = info.device.data ? intern_span(info.device.data, info.device.length) : "an unnamed adapter";
    gpu->processor = (Processor){&webgpu_backend, name, info.type != WGPU_ADAPTER_CPU, .binding_alignment = 256};
    gpu->AdapterInfoFreeMembers(info);
    return gpu;
}

const char **webgpu_list(void) {
    const char **names = NULL, *name = open_adapter()->processor.name;
    arrput(names, name);
    return names;
}

static void open_device(Gpu *gpu) {
    static const uint32_t useful[] = {WGPU_FEATURE_F16, WGPU_FEATURE_FILTER_F32, WGPU_FEATURE_ADAPTER_FORMATS,
                                      WGPU_FEATURE_SUBGROUP};
    uint32_t features[COUNT_OF(useful)];
    WgpuLimits limits = {0};
    gpu->AdapterGetLimits(gpu->adapter, &limits);
    WgpuDeviceDescriptor descriptor = {
        .features = features, .limits = &limits, .on_error = {NULL, on_error, gpu, NULL}};
    for (size_t i = 0; i < COUNT_OF(useful); i++)
        if (gpu->AdapterHasFeature(gpu->adapter, useful[i]))
            features[descriptor.feature_count++] = useful[i];
    gpu->AdapterRequestDevice(gpu->adapter, &descriptor, callback(gpu, on_answer));
    gpu->device = webgpu_keep(gpu, gpu->answer, gpu->DeviceRelease);
    gpu->queue = webgpu_keep(gpu, gpu->DeviceGetQueue(gpu->device), gpu->QueueRelease);
}

Processor *webgpu_open(uint32_t index) {
    static const WgpuSamplerDescriptor linear = {
        .address_modes = {WGPU_CLAMP_TO_EDGE, WGPU_CLAMP_TO_EDGE, WGPU_CLAMP_TO_EDGE},
        .magnify = WGPU_LINEAR,
        .minify = WGPU_LINEAR,
        .between_levels = WGPU_NEAREST,
        .anisotropy = 1};
    if (index)
        fail(NO_LOC, "the webgpu device uses only the best adapter");
    Gpu *gpu = open_adapter();
    open_device(gpu);
    gpu->sampler = webgpu_keep(gpu, gpu->DeviceCreateSampler(gpu->device, &linear), gpu->SamplerRelease);
    for (size_t i = 0; i < COUNT_OF(gpu->placeholders); i++)
        gpu->placeholders[i] = webgpu_keep(gpu, webgpu_new_buffer(gpu, PLACEHOLDER_BYTES), gpu->BufferRelease);
    return &gpu->processor;
}

// ---- Commands ----

WgpuObject webgpu_begin(Gpu *gpu) {
    return webgpu_use(gpu, gpu->DeviceCreateCommandEncoder(gpu->device, NULL), gpu->CommandEncoderRelease);
}

void webgpu_submit(Gpu *gpu, WgpuObject encoder) {
    enum { MOST_SUBMISSIONS = 256 }; // each holds memory until it has run
    WgpuObject commands = webgpu_use(gpu, gpu->CommandEncoderFinish(encoder, NULL), gpu->CommandBufferRelease);
    gpu->QueueSubmit(gpu->queue, 1, &commands);
    if (++gpu->submissions == MOST_SUBMISSIONS)
        webgpu_wait(&gpu->processor);
    webgpu_check(gpu);
}

void webgpu_wait(Processor *processor) {
    Gpu *gpu = (Gpu *)processor;
    gpu->submissions = 0;
    gpu->DevicePoll(gpu->device, true, NULL);
    webgpu_check(gpu);
}

const char *webgpu_map(Gpu *gpu, WgpuObject buffer, uint64_t size) {
    gpu->BufferMapAsync(buffer, WGPU_MAP_READ, 0, size, callback(gpu, on_mapped));
    webgpu_wait(&gpu->processor);
    return gpu->BufferGetConstMappedRange(buffer, 0, size);
}
