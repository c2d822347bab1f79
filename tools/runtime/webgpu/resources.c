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

// ---- To the device ----

static WgpuObject new_buffer(Gpu *gpu, uint64_t usage, uint64_t size, bool mapped) {
    WgpuBufferDescriptor descriptor = {.usage = usage, .size = size, .mapped = mapped};
    return webgpu_own(gpu, gpu->DeviceCreateBuffer(gpu->device, &descriptor), gpu->BufferRelease);
}

static WgpuObject upload_buffer(Gpu *gpu, const Binding *binding, WgpuGroupEntry *entry) {
    entry->size = shader_buffer_size(binding);
    entry->buffer =
        new_buffer(gpu, WGPU_USAGE_STORAGE | WGPU_USAGE_UNIFORM | WGPU_USAGE_COPY_SOURCE, entry->size, true);
    if (LEN(binding->bytes))
        memcpy(gpu->BufferGetMappedRange(entry->buffer, 0, entry->size), binding->bytes, LEN(binding->bytes));
    gpu->BufferUnmap(entry->buffer);
    return entry->buffer;
}

// An empty texture gets one texel of zero.
static WgpuObject upload_texture(Gpu *gpu, const Binding *binding, WgpuGroupEntry *entry) {
    const uint32_t *extent = binding->extent;
    WgpuTextureDescriptor descriptor = {
        .usage = WGPU_TEXTURE_COPY_SOURCE | WGPU_TEXTURE_COPY_DESTINATION |
                 (binding_is_writable(binding) ? WGPU_TEXTURE_STORAGE : WGPU_TEXTURE_SAMPLED),
        .dimensions = handle_shape(binding->type).dimensions,
        .extent = {MAX(extent[0], 1), MAX(extent[1], 1), MAX(extent[2], 1)},
        .format = texel_format(binding),
        .level_count = 1,
        .sample_count = 1,
    };
    WgpuObject texture = webgpu_own(gpu, gpu->DeviceCreateTexture(gpu->device, &descriptor), gpu->TextureRelease);
    WgpuRows rows = {.row_bytes = extent[0] * binding_stride(binding), .layer_rows = extent[1]};
    if (binding_count(binding))
        gpu->QueueWriteTexture(gpu->queue, &(WgpuTexturePlace){texture, .aspect = WGPU_ALL_ASPECTS}, binding->bytes,
                               LEN(binding->bytes), &rows, extent);
    WgpuViewDescriptor view = {.format = descriptor.format,
                               .view = view_kind(binding),
                               .level_count = 1,
                               .layer_count = handle_shape(binding->type).array ? descriptor.extent[2] : 1,
                               .aspect = WGPU_ALL_ASPECTS};
    entry->texture_view = webgpu_own(gpu, gpu->TextureCreateView(texture, &view), gpu->TextureViewRelease);
    return texture;
}

WgpuObject webgpu_upload(Gpu *gpu, const Binding *binding, WgpuGroupEntry *entry) {
    static const WgpuSamplerDescriptor linear = {
        .address_modes = {WGPU_CLAMP_TO_EDGE, WGPU_CLAMP_TO_EDGE, WGPU_CLAMP_TO_EDGE},
        .magnify = WGPU_LINEAR,
        .minify = WGPU_LINEAR,
        .between_levels = WGPU_NEAREST,
        .anisotropy = 1};
    if (binding->kind != BINDING_TEXTURE)
        return upload_buffer(gpu, binding, entry);
    if (!is_sampler(binding))
        return upload_texture(gpu, binding, entry);
    return entry->sampler = webgpu_own(gpu, gpu->DeviceCreateSampler(gpu->device, &linear), gpu->SamplerRelease);
}

// ---- Back from it ----

void webgpu_download(Gpu *gpu, WgpuObject uploaded, Binding *binding) {
    // A buffer is one row. A texture's rows come back padded.
    bool is_texture = binding->kind == BINDING_TEXTURE;
    const uint32_t *extent = binding->extent;
    uint64_t row_count = is_texture ? (uint64_t)extent[1] * extent[2] : 1;
    uint64_t used = is_texture ? extent[0] * binding_stride(binding) : LEN(binding->bytes);
    uint64_t padded = is_texture ? (used + WGPU_ROW_ALIGNMENT - 1) / WGPU_ROW_ALIGNMENT * WGPU_ROW_ALIGNMENT
                                 : shader_buffer_size(binding);
    if (!used)
        return;
    WgpuObject copy = new_buffer(gpu, WGPU_USAGE_MAP_READ | WGPU_USAGE_COPY_DESTINATION, row_count * padded, false);
    WgpuObject encoder = webgpu_begin(gpu);
    if (is_texture)
        gpu->CommandEncoderCopyTextureToBuffer(encoder, &(WgpuTexturePlace){uploaded, .aspect = WGPU_ALL_ASPECTS},
                                               &(WgpuRows){0, padded, extent[1], copy}, extent);
    else
        gpu->CommandEncoderCopyBufferToBuffer(encoder, uploaded, 0, copy, 0, padded);
    webgpu_finish(gpu, encoder);
    const char *bytes = webgpu_map(gpu, copy, row_count * padded);
    for (uint64_t row = 0; row < row_count; row++)
        memcpy(binding->bytes + row * used, bytes + row * padded, used);
    gpu->BufferUnmap(copy);
}
