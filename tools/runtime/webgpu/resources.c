// Buffers, textures and samplers on a WebGPU device.
#include "ir/target/bindings.h"
#include "tools/runtime/webgpu/webgpu.h"

static bool is_sampler(const Binding *binding) { return !handle_shape(binding->type).dimensions; }

static uint32_t texel_format(const Binding *texture) {
    static const uint32_t float_formats[] = {0, WGPU_R32_FLOAT, WGPU_RG32_FLOAT, 0, WGPU_RGBA32_FLOAT};
    TypeKind kind = type_lane(texture->element)->kind;
    return float_formats[type_lane_count(texture->element)] + (kind == TYPE_U32 ? 1 : kind == TYPE_I32 ? 2 : 0);
}

static uint32_t view_kind(const Binding *texture) {
    static const uint32_t views[] = {0, WGPU_VIEW_1D, WGPU_VIEW_2D, WGPU_VIEW_3D};
    HandleShape shape = handle_shape(texture->type);
    return shape.array ? WGPU_VIEW_2D_ARRAY : views[shape.dimensions];
}

static uint32_t sample_type(Gpu *gpu, const Binding *texture) {
    TypeKind kind = type_lane(texture->element)->kind;
    if (kind != TYPE_F32)
        return kind == TYPE_I32 ? WGPU_SAMPLE_SIGNED : WGPU_SAMPLE_UNSIGNED;
    return gpu->AdapterHasFeature(gpu->adapter, WGPU_FEATURE_FILTER_F32) ? WGPU_SAMPLE_FLOAT
                                                                         : WGPU_SAMPLE_UNFILTERED_FLOAT;
}

WgpuLayoutEntry webgpu_layout_entry(Gpu *gpu, uint32_t number, const Binding *binding) {
    WgpuLayoutEntry entry = {.binding = number, .visibility = WGPU_STAGE_COMPUTE};
    if (binding->kind != BINDING_TEXTURE) {
        Space space = binding->type->space;
        entry.buffer.type = space == SPACE_UNIFORM   ? WGPU_BINDING_UNIFORM
                            : space == SPACE_STORAGE ? WGPU_BINDING_STORAGE
                                                     : WGPU_BINDING_READ_ONLY_STORAGE;
        return entry;
    }
    if (is_sampler(binding)) {
        entry.sampler.type = WGPU_SAMPLER_FILTERING;
        return entry;
    }
    shader_check_texture(binding, "webgpu");
    if (binding_is_writable(binding)) {
        entry.storage_texture.access = binding->type->name[0] == 'W' ? WGPU_WRITE_ONLY : WGPU_READ_WRITE;
        entry.storage_texture.format = texel_format(binding);
        entry.storage_texture.view = view_kind(binding);
    } else {
        entry.texture.sample_type = sample_type(gpu, binding);
        entry.texture.view = view_kind(binding);
    }
    return entry;
}

// ---- Making them ----

// WebGPU moves only whole words.
enum { WORD = 4 };
static uint64_t round_up(uint64_t size, uint64_t unit) { return (size + unit - 1) / unit * unit; }
static bool is_whole_words(Span span) { return span.start % WORD == 0 && span.size % WORD == 0; }
static GpuMemory *memory_of(Span span) { return (GpuMemory *)span.allocation; }

WgpuObject webgpu_new_buffer(Gpu *gpu, uint64_t size) {
    WgpuBufferDescriptor descriptor = {.usage = WGPU_USAGE_STORAGE | WGPU_USAGE_UNIFORM | WGPU_USAGE_COPY_SOURCE |
                                                WGPU_USAGE_COPY_DESTINATION,
                                       .size = round_up(MAX(size, 1), WORD)};
    return gpu->DeviceCreateBuffer(gpu->device, &descriptor);
}

static Allocation *hand_over(Gpu *gpu, GpuMemory memory) {
    gpu->temporary_count = 0;
    return memcpy(NEW_SCRATCH(GpuMemory, 1), &memory, sizeof memory);
}

Allocation *webgpu_allocate(Processor *processor, uint64_t size, bool shared) {
    (void)shared;
    Gpu *gpu = (Gpu *)processor;
    WgpuObject buffer = webgpu_use(gpu, webgpu_new_buffer(gpu, size), gpu->BufferRelease);
    return hand_over(gpu, (GpuMemory){{.size = size}, .buffer = buffer});
}

// An empty texture gets one texel.
Allocation *webgpu_allocate_texture(Processor *processor, const Binding *texture) {
    Gpu *gpu = (Gpu *)processor;
    shader_check_texture(texture, "webgpu");
    const uint32_t *given = texture->extent;
    GpuMemory memory = {.extent = {MAX(given[0], 1), MAX(given[1], 1), MAX(given[2], 1)}};
    const uint32_t *extent = memory.extent;
    memory.allocation.size = binding_stride(texture) * extent[0] * extent[1] * extent[2];
    WgpuTextureDescriptor descriptor = {
        .usage = WGPU_TEXTURE_COPY_SOURCE | WGPU_TEXTURE_COPY_DESTINATION |
                 (binding_is_writable(texture) ? WGPU_TEXTURE_STORAGE : WGPU_TEXTURE_SAMPLED),
        .dimensions = handle_shape(texture->type).dimensions,
        .extent = {extent[0], extent[1], extent[2]},
        .format = texel_format(texture),
        .level_count = 1,
        .sample_count = 1,
    };
    memory.texture = webgpu_use(gpu, gpu->DeviceCreateTexture(gpu->device, &descriptor), gpu->TextureRelease);
    WgpuViewDescriptor view = {.format = descriptor.format,
                               .view = view_kind(texture),
                               .level_count = 1,
                               .layer_count = handle_shape(texture->type).array ? extent[2] : 1,
                               .aspect = WGPU_ALL_ASPECTS};
    memory.view = webgpu_use(gpu, gpu->TextureCreateView(memory.texture, &view), gpu->TextureViewRelease);
    return hand_over(gpu, memory);
}

void webgpu_release(Processor *processor, Allocation *allocation) {
    Gpu *gpu = (Gpu *)processor;
    GpuMemory *memory = (GpuMemory *)allocation;
    if (memory->buffer) {
        gpu->BufferRelease(memory->buffer);
    } else {
        gpu->TextureViewRelease(memory->view);
        gpu->TextureRelease(memory->texture);
    }
    scratch_free(memory);
}

// ---- Moving bytes ----

static Span enclosing_words(Span span) {
    uint64_t start = span.start / WORD * WORD;
    return (Span){span.allocation, start, round_up(span.start + span.size, WORD) - start};
}

static uint64_t texture_rows(const GpuMemory *memory) { return (uint64_t)memory->extent[1] * memory->extent[2]; }

void webgpu_read(Processor *processor, void *to, Span from) {
    // A buffer is one row. A texture's rows come back padded.
    Gpu *gpu = (Gpu *)processor;
    const GpuMemory *memory = memory_of(from);
    Span words = enclosing_words(from);
    uint64_t rows = memory->texture ? texture_rows(memory) : 1, used = from.size / rows;
    uint64_t padded = memory->texture ? round_up(used, WGPU_ROW_ALIGNMENT) : words.size;
    WgpuBufferDescriptor descriptor = {.usage = WGPU_USAGE_MAP_READ | WGPU_USAGE_COPY_DESTINATION,
                                       .size = rows * padded};
    WgpuObject copy = webgpu_use(gpu, gpu->DeviceCreateBuffer(gpu->device, &descriptor), gpu->BufferRelease);
    WgpuObject encoder = webgpu_begin(gpu);
    if (memory->texture)
        gpu->CommandEncoderCopyTextureToBuffer(encoder,
                                               &(WgpuTexturePlace){memory->texture, .aspect = WGPU_ALL_ASPECTS},
                                               &(WgpuRows){0, padded, memory->extent[1], copy}, memory->extent);
    else
        gpu->CommandEncoderCopyBufferToBuffer(encoder, memory->buffer, words.start, copy, 0, padded);
    webgpu_submit(gpu, encoder);
    const char *bytes = webgpu_map(gpu, copy, rows * padded) + (from.start - words.start);
    for (uint64_t row = 0; row < rows; row++)
        memcpy((char *)to + row * used, bytes + row * padded, used);
    gpu->BufferUnmap(copy);
    webgpu_drop_temporaries(gpu);
}

// Writes part of one word, and keeps the rest.
static void patch_word(Gpu *gpu, Span part, const void *from) {
    char word[WORD];
    Span whole = enclosing_words(part);
    webgpu_read(&gpu->processor, word, whole);
    memcpy(word + (part.start - whole.start), from, part.size);
    gpu->QueueWriteBuffer(gpu->queue, memory_of(part)->buffer, whole.start, word, WORD);
}

// The whole words of a span, once the bytes on either side of them have been written; with no `from`, as zeros.
static Span write_edges(Gpu *gpu, Span span, const char *from) {
    static const char zeros[WORD];
    uint64_t head = MIN(-span.start % WORD, span.size), words = (span.size - head) / WORD * WORD;
    if (head)
        patch_word(gpu, (Span){span.allocation, span.start, head}, from ? from : zeros);
    if (head + words < span.size)
        patch_word(gpu, (Span){span.allocation, span.start + head + words, span.size - head - words},
                   from ? from + head + words : zeros);
    return (Span){span.allocation, span.start + head, words};
}

void webgpu_write(Processor *processor, Span to, const void *from) {
    Gpu *gpu = (Gpu *)processor;
    const GpuMemory *memory = memory_of(to);
    if (memory->texture) {
        WgpuRows rows = {.row_bytes = to.allocation->size / texture_rows(memory), .layer_rows = memory->extent[1]};
        gpu->QueueWriteTexture(gpu->queue, &(WgpuTexturePlace){memory->texture, .aspect = WGPU_ALL_ASPECTS}, from,
                               to.size, &rows, memory->extent);
    } else {
        Span words = write_edges(gpu, to, from);
        if (words.size)
            gpu->QueueWriteBuffer(gpu->queue, memory->buffer, words.start,
                                  (const char *)from + (words.start - to.start), words.size);
    }
    webgpu_submit(gpu, webgpu_begin(gpu)); // or the bytes would pile up in the queue
    webgpu_drop_temporaries(gpu);
}

void webgpu_copy(Processor *processor, Span to, Span from) {
    Gpu *gpu = (Gpu *)processor;
    if (!is_whole_words(to) || !is_whole_words(from)) {
        char *bytes = scratch_resize(NULL, from.size);
        webgpu_read(processor, bytes, from);
        webgpu_write(processor, to, bytes);
        scratch_free(bytes);
        return;
    }
    WgpuObject encoder = webgpu_begin(gpu), source = memory_of(from)->buffer;
    if (to.allocation == from.allocation) { // which WebGPU does not take
        WgpuObject between = webgpu_use(gpu, webgpu_new_buffer(gpu, from.size), gpu->BufferRelease);
        gpu->CommandEncoderCopyBufferToBuffer(encoder, source, from.start, between, 0, from.size);
        source = between;
        from.start = 0;
    }
    gpu->CommandEncoderCopyBufferToBuffer(encoder, source, from.start, memory_of(to)->buffer, to.start, to.size);
    webgpu_submit(gpu, encoder);
    webgpu_drop_temporaries(gpu);
}

void webgpu_zero(Processor *processor, Span span) {
    Gpu *gpu = (Gpu *)processor;
    if (memory_of(span)->texture) // it is only cleared when it is new, and WebGPU has done that
        return;
    Span words = write_edges(gpu, span, NULL);
    if (!words.size)
        return;
    WgpuObject encoder = webgpu_begin(gpu);
    gpu->CommandEncoderClearBuffer(encoder, memory_of(span)->buffer, words.start, words.size);
    webgpu_submit(gpu, encoder);
    webgpu_drop_temporaries(gpu);
}
