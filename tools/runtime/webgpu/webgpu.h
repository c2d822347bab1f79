// What the parts of the webgpu device share.
#ifndef SD_TOOLS_RUNTIME_WEBGPU_WEBGPU_H
#define SD_TOOLS_RUNTIME_WEBGPU_WEBGPU_H

#include "tools/runtime/backend.h"
#include "tools/runtime/webgpu/wgpu.h"

typedef struct {
    WgpuObject object;
    void (*release)(WgpuObject);
} Owned;

enum { MAX_TEMPORARIES = 8 };

typedef struct {
    Processor processor;
#define X(result, name, ...) result (*name)(__VA_ARGS__);
    WGPU_FUNCTIONS(X)
#undef X
    Owned temporaries[MAX_TEMPORARIES];
    uint32_t temporary_count;
    uint32_t submissions; // since the last wait
    char error[2048];     // the first that wgpu has reported
    WgpuObject answer;    // of the last request
    WgpuObject adapter, device, queue, sampler;
    WgpuObject placeholders[2]; // bound where a kernel is given no memory: read-only, and read-write
} Gpu;

// A buffer or a texture.
typedef struct {
    Allocation allocation;
    WgpuObject buffer, texture, view;
    uint32_t extent[3];
} GpuMemory;

enum { PLACEHOLDER_BYTES = 1 << 16 };

// ---- webgpu.c ----

Processor *webgpu_open(uint32_t index);
const char **webgpu_list(void);
// These two take a new object, and fail if wgpu has reported an error. The first keeps it as long as the current
// context, the second until webgpu_drop_temporaries().
WgpuObject webgpu_keep(Gpu *gpu, WgpuObject object, void (*release)(WgpuObject));
WgpuObject webgpu_use(Gpu *gpu, WgpuObject object, void (*release)(WgpuObject));
void webgpu_drop_temporaries(Gpu *gpu);
void webgpu_check(Gpu *gpu);
WgpuObject webgpu_begin(Gpu *gpu); // gives an encoder
void webgpu_submit(Gpu *gpu, WgpuObject encoder);
void webgpu_wait(Processor *processor);
// Waits until the host can read the buffer.
const char *webgpu_map(Gpu *gpu, WgpuObject buffer, uint64_t size);

// ---- resources.c ----

WgpuLayoutEntry webgpu_layout_entry(Gpu *gpu, uint32_t number, const Binding *binding);
// For kernels and copies.
WgpuObject webgpu_new_buffer(Gpu *gpu, uint64_t size);
Allocation *webgpu_allocate(Processor *processor, uint64_t size, bool shared);
Allocation *webgpu_allocate_texture(Processor *processor, const Binding *texture);
void webgpu_release(Processor *processor, Allocation *allocation);
void webgpu_write(Processor *processor, Span to, const void *from);
void webgpu_read(Processor *processor, void *to, Span from);
void webgpu_copy(Processor *processor, Span to, Span from);
void webgpu_zero(Processor *processor, Span span);

#endif
