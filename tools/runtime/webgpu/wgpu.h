// The part of wgpu-native's C interface that the webgpu device uses, so that sd builds without it. The layouts and
// numbers are those of the webgpu.h that its versions 24 to 27 implement.
#ifndef SD_TOOLS_RUNTIME_WEBGPU_WGPU_H
#define SD_TOOLS_RUNTIME_WEBGPU_WGPU_H

#include <stddef.h>
#include <stdint.h>

enum { WGPU_OLDEST_VERSION = 24, WGPU_NEWEST_VERSION = 27 };

enum { WGPU_SUCCESS = 1, WGPU_HIGH_PERFORMANCE = 2, WGPU_ALLOW_SPONTANEOUS = 3, WGPU_SOURCE_WGSL = 2 };
enum { WGPU_ADAPTER_CPU = 3 };
enum { WGPU_INSTANCE_EXTRAS = 0x30006, WGPU_BACKEND_VULKAN = 1 };
enum {
    WGPU_FEATURE_F16 = 0xA,
    WGPU_FEATURE_FILTER_F32 = 0xD,
    WGPU_FEATURE_ADAPTER_FORMATS = 0x30002, // read-write textures of several channels
    WGPU_FEATURE_SUBGROUP = 0x30021,
};
enum { WGPU_BINDING_UNIFORM = 2, WGPU_BINDING_STORAGE, WGPU_BINDING_READ_ONLY_STORAGE };
enum { WGPU_STAGE_COMPUTE = 4, WGPU_MAP_READ = 1 };
enum {
    WGPU_USAGE_MAP_READ = 0x1,
    WGPU_USAGE_COPY_SOURCE = 0x4,
    WGPU_USAGE_COPY_DESTINATION = 0x8,
    WGPU_USAGE_UNIFORM = 0x40,
    WGPU_USAGE_STORAGE = 0x80,
};

enum {
    WGPU_TEXTURE_COPY_SOURCE = 1,
    WGPU_TEXTURE_COPY_DESTINATION = 2,
    WGPU_TEXTURE_SAMPLED = 4,
    WGPU_TEXTURE_STORAGE = 8
};
// Each of these is followed by its unsigned and its signed format.
enum { WGPU_R32_FLOAT = 0xC, WGPU_RG32_FLOAT = 0x1D, WGPU_RGBA32_FLOAT = 0x23 };
enum { WGPU_SAMPLE_FLOAT = 2, WGPU_SAMPLE_UNFILTERED_FLOAT = 3, WGPU_SAMPLE_SIGNED = 5, WGPU_SAMPLE_UNSIGNED = 6 };
enum { WGPU_VIEW_1D = 1, WGPU_VIEW_2D, WGPU_VIEW_2D_ARRAY, WGPU_VIEW_3D = 6 };
enum { WGPU_WRITE_ONLY = 2, WGPU_READ_WRITE = 4, WGPU_ALL_ASPECTS = 1, WGPU_ROW_ALIGNMENT = 256 };
enum { WGPU_SAMPLER_FILTERING = 2, WGPU_CLAMP_TO_EDGE = 1, WGPU_NEAREST = 1, WGPU_LINEAR = 2 };

typedef struct WgpuOpaque *WgpuObject;

typedef struct {
    const char *data;
    size_t length;
} WgpuString;

// How most descriptors begin.
typedef struct {
    const void *next;
    WgpuString label;
} WgpuHeader;

typedef struct {
    const void *next;
    uint32_t mode;
    void *function, *data, *more_data;
} WgpuCallback;

// wgpu's own addition to an instance's descriptor.
typedef struct {
    const void *next;
    uint32_t type;
    uint64_t backends, defaults[16];
} WgpuInstanceExtras;

typedef struct {
    const WgpuInstanceExtras *next;
    uint64_t defaults[3];
} WgpuInstanceDescriptor;

typedef struct {
    const void *next;
    uint32_t feature_level, power_preference, force_fallback, backend;
    WgpuObject surface;
} WgpuAdapterOptions;

typedef struct {
    void *next;
    WgpuString vendor, architecture, device, description;
    uint32_t backend, type, vendor_id, device_id;
} WgpuAdapterInfo;

// Only ever handed from the adapter to the device.
typedef struct {
    void *next;
    uint64_t values[32];
} WgpuLimits;

typedef struct {
    WgpuHeader header;
    size_t feature_count;
    const uint32_t *features;
    const WgpuLimits *limits;
    WgpuHeader queue;
    WgpuCallback on_lost;
    struct {
        const void *next;
        void *function, *data, *more_data;
    } on_error;
} WgpuDeviceDescriptor;

typedef struct {
    const void *next;
    uint32_t type;
    WgpuString code;
} WgpuSource;

typedef struct {
    const void *next;
    uint32_t binding;
    uint64_t visibility;
    struct {
        const void *next;
        uint32_t type, has_dynamic_offset;
        uint64_t least_size;
    } buffer;
    struct {
        const void *next;
        uint32_t type;
    } sampler;
    struct {
        const void *next;
        uint32_t sample_type, view, is_multisampled;
    } texture;
    struct {
        const void *next;
        uint32_t access, format, view;
    } storage_texture;
} WgpuLayoutEntry;

// Of a bind group layout's entries, or of a pipeline layout's bind group layouts.
typedef struct {
    WgpuHeader header;
    size_t count;
    const void *items;
} WgpuListDescriptor;

typedef struct {
    WgpuHeader header;
    WgpuObject layout;
    const void *next;
    WgpuObject module;
    WgpuString entry_point;
    size_t constant_count;
    const void *constants;
} WgpuPipelineDescriptor;

typedef struct {
    WgpuHeader header;
    uint64_t usage, size;
    uint32_t mapped;
} WgpuBufferDescriptor;

typedef struct {
    WgpuHeader header;
    uint64_t usage;
    uint32_t dimensions, extent[3], format, level_count, sample_count;
    size_t view_format_count;
    const uint32_t *view_formats;
} WgpuTextureDescriptor;

typedef struct {
    WgpuHeader header;
    uint32_t format, view, first_level, level_count, first_layer, layer_count, aspect;
    uint64_t usage;
} WgpuViewDescriptor;

typedef struct {
    WgpuHeader header;
    uint32_t address_modes[3], magnify, minify, between_levels;
    float least_level, greatest_level;
    uint32_t compare;
    uint16_t anisotropy;
} WgpuSamplerDescriptor;

// The two ends of a copy of texels.
typedef struct {
    WgpuObject texture;
    uint32_t level, origin[3], aspect;
} WgpuTexturePlace;
typedef struct {
    uint64_t offset;
    uint32_t row_bytes, layer_rows;
    WgpuObject buffer; // unused for the host's memory
} WgpuRows;

typedef struct {
    const void *next;
    uint32_t binding;
    WgpuObject buffer;
    uint64_t offset, size;
    WgpuObject sampler, texture_view;
} WgpuGroupEntry;

typedef struct {
    WgpuHeader header;
    WgpuObject layout;
    size_t count;
    const WgpuGroupEntry *entries;
} WgpuGroupDescriptor;

// X(result, name after "wgpu", parameters)
// clang-format off
#define WGPU_FUNCTIONS(X)                                                                                   \
    X(uint32_t, GetVersion, void)                                                                           \
    X(WgpuObject, CreateInstance, const WgpuInstanceDescriptor *)                                            \
    X(uint64_t, InstanceRequestAdapter, WgpuObject, const WgpuAdapterOptions *, WgpuCallback)               \
    X(uint32_t, AdapterGetInfo, WgpuObject, WgpuAdapterInfo *)                                              \
    X(void, AdapterInfoFreeMembers, WgpuAdapterInfo)                                                        \
    X(uint32_t, AdapterGetLimits, WgpuObject, WgpuLimits *)                                                 \
    X(uint32_t, AdapterHasFeature, WgpuObject, uint32_t)                                                    \
    X(uint64_t, AdapterRequestDevice, WgpuObject, const WgpuDeviceDescriptor *, WgpuCallback)               \
    X(WgpuObject, DeviceGetQueue, WgpuObject)                                                               \
    X(uint32_t, DevicePoll, WgpuObject, uint32_t, const void *)                                             \
    X(WgpuObject, DeviceCreateShaderModule, WgpuObject, const WgpuHeader *)                                 \
    X(WgpuObject, DeviceCreateBindGroupLayout, WgpuObject, const WgpuListDescriptor *)                      \
    X(WgpuObject, DeviceCreatePipelineLayout, WgpuObject, const WgpuListDescriptor *)                       \
    X(WgpuObject, DeviceCreateComputePipeline, WgpuObject, const WgpuPipelineDescriptor *)                  \
    X(WgpuObject, DeviceCreateBuffer, WgpuObject, const WgpuBufferDescriptor *)                             \
    X(WgpuObject, DeviceCreateTexture, WgpuObject, const WgpuTextureDescriptor *)                           \
    X(WgpuObject, TextureCreateView, WgpuObject, const WgpuViewDescriptor *)                                \
    X(WgpuObject, DeviceCreateSampler, WgpuObject, const WgpuSamplerDescriptor *)                           \
    X(void, QueueWriteTexture, WgpuObject, const WgpuTexturePlace *, const void *, size_t,                  \
      const WgpuRows *, const uint32_t *)                                                                   \
    X(void, CommandEncoderCopyTextureToBuffer, WgpuObject, const WgpuTexturePlace *, const WgpuRows *,      \
      const uint32_t *)                                                                                     \
    X(WgpuObject, DeviceCreateBindGroup, WgpuObject, const WgpuGroupDescriptor *)                           \
    X(WgpuObject, DeviceCreateCommandEncoder, WgpuObject, const void *)                                     \
    X(WgpuObject, CommandEncoderBeginComputePass, WgpuObject, const void *)                                 \
    X(void, CommandEncoderCopyBufferToBuffer, WgpuObject, WgpuObject, uint64_t, WgpuObject, uint64_t, uint64_t) \
    X(void, CommandEncoderClearBuffer, WgpuObject, WgpuObject, uint64_t, uint64_t)                          \
    X(void, QueueWriteBuffer, WgpuObject, WgpuObject, uint64_t, const void *, size_t)                       \
    X(WgpuObject, CommandEncoderFinish, WgpuObject, const void *)                                           \
    X(void, ComputePassEncoderSetPipeline, WgpuObject, WgpuObject)                                          \
    X(void, ComputePassEncoderSetBindGroup, WgpuObject, uint32_t, WgpuObject, size_t, const uint32_t *)     \
    X(void, ComputePassEncoderDispatchWorkgroups, WgpuObject, uint32_t, uint32_t, uint32_t)                 \
    X(void, ComputePassEncoderEnd, WgpuObject)                                                              \
    X(void, QueueSubmit, WgpuObject, size_t, const WgpuObject *)                                            \
    X(uint64_t, BufferMapAsync, WgpuObject, uint64_t, size_t, size_t, WgpuCallback)                         \
    X(const void *, BufferGetConstMappedRange, WgpuObject, size_t, size_t)                                  \
    X(void, BufferUnmap, WgpuObject)                                                                        \
    X(void, InstanceRelease, WgpuObject) X(void, AdapterRelease, WgpuObject) X(void, DeviceRelease, WgpuObject) \
    X(void, QueueRelease, WgpuObject) X(void, ShaderModuleRelease, WgpuObject)                              \
    X(void, BindGroupLayoutRelease, WgpuObject) X(void, PipelineLayoutRelease, WgpuObject)                  \
    X(void, ComputePipelineRelease, WgpuObject) X(void, BufferRelease, WgpuObject)                          \
    X(void, TextureRelease, WgpuObject) X(void, TextureViewRelease, WgpuObject)                             \
    X(void, SamplerRelease, WgpuObject)                                                                     \
    X(void, BindGroupRelease, WgpuObject) X(void, CommandEncoderRelease, WgpuObject)                        \
    X(void, ComputePassEncoderRelease, WgpuObject) X(void, CommandBufferRelease, WgpuObject)
// clang-format on

#endif
