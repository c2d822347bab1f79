// What the parts of the webgpu device share.
#ifndef SD_TOOLS_RUNTIME_WEBGPU_WEBGPU_H
#define SD_TOOLS_RUNTIME_WEBGPU_WEBGPU_H

#include "tools/runtime/shader.h"
#include "tools/runtime/webgpu/wgpu.h"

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

// ---- webgpu.c ----

// It is closed with the context.
Gpu *webgpu_open_adapter(void);
const char *webgpu_adapter_name(Gpu *gpu);
void webgpu_open_device(Gpu *gpu);
// Takes a new object, and fails if wgpu has reported an error.
WgpuObject webgpu_own(Gpu *gpu, WgpuObject object, void (*release)(WgpuObject));
void webgpu_release_down_to(Gpu *gpu, uint32_t count);
WgpuObject webgpu_begin(Gpu *gpu); // gives an encoder
// Returns the seconds from submission to completion.
double webgpu_finish(Gpu *gpu, WgpuObject encoder);
// Waits until the host can read the buffer.
const char *webgpu_map(Gpu *gpu, WgpuObject buffer, uint64_t size);

// ---- webgpu_resources.c ----

WgpuLayoutEntry webgpu_layout_entry(Gpu *gpu, uint32_t number, const Binding *binding);
// Makes a buffer, a texture or a sampler with the binding's contents, returns it, and puts it in `entry`.
WgpuObject webgpu_upload(Gpu *gpu, const Binding *binding, WgpuGroupEntry *entry);
void webgpu_download(Gpu *gpu, WgpuObject uploaded, Binding *binding);

#endif
