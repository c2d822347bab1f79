// The `webgpu` device, through wgpu-native.
#include "emit/emit.h"
#include "ir/target/bindings.h"
#include "tools/runtime/webgpu/webgpu.h"

typedef struct {
    Program program;
    WgpuObject group_layout, pipeline;
    Descriptor *descriptors;
    WgpuGroupEntry *entries; // for each of those; a constant buffer's is complete
} GpuKernel;

// ---- Compiling ----

static void create_layout(Gpu *gpu, GpuKernel *kernel) {
    uint32_t count = LEN(kernel->descriptors);
    WgpuLayoutEntry *layouts = NEW_ARRAY(WgpuLayoutEntry, count);
    kernel->entries = NEW_ARRAY(WgpuGroupEntry, count);
    FOR_EACH (descriptor, kernel->descriptors) {
        WgpuGroupEntry *entry = &kernel->entries[descriptor_index];
        layouts[descriptor_index] = webgpu_layout_entry(gpu, descriptor.slot, descriptor.binding);
        entry->binding = descriptor.slot;
        if (descriptor.binding->kind == BINDING_CONSTANTS) {
            entry->size = shader_buffer_size(descriptor.binding);
            entry->buffer = webgpu_keep(gpu, webgpu_new_buffer(gpu, entry->size), gpu->BufferRelease);
        }
    }
    WgpuListDescriptor list = {.count = count, .items = layouts};
    kernel->group_layout =
        webgpu_keep(gpu, gpu->DeviceCreateBindGroupLayout(gpu->device, &list), gpu->BindGroupLayoutRelease);
}

static Program *compile(Processor *processor, Dispatch *dispatch) {
    Gpu *gpu = (Gpu *)processor;
    GpuKernel *kernel = program_new(sizeof(GpuKernel), dispatch);
    shader_adapt_to_processor(dispatch->entry, processor->name);
    kernel->program.shader = shader_prepare(dispatch, TARGET_WGSL,
                                            (LegalizeOptions){.checked = true, .buffer_rules = dispatch->buffer_rules});
    kernel->descriptors = program_descriptors(&kernel->program);
    Text code = NULL;
    emit_source(&code, dispatch->module, &(EmitOptions){.omit_line_directives = true});
    stop_if_errors();
    // wgpu has subgroups, but does not know the directive for them yet.
    const char *directive = "enable subgroups;";
    char *found = strstr(code, directive);
    if (found)
        memset(found, ' ', strlen(directive));

    create_layout(gpu, kernel);
    WgpuSource source = {NULL, WGPU_SOURCE_WGSL, {code, LEN(code)}};
    WgpuPipelineDescriptor pipeline = {.entry_point = {NULL, SIZE_MAX}}; // the only one
    pipeline.module = webgpu_keep(gpu, gpu->DeviceCreateShaderModule(gpu->device, &(WgpuHeader){.next = &source}),
                                  gpu->ShaderModuleRelease);
    WgpuListDescriptor layout = {.count = 1, .items = &kernel->group_layout};
    pipeline.layout =
        webgpu_keep(gpu, gpu->DeviceCreatePipelineLayout(gpu->device, &layout), gpu->PipelineLayoutRelease);
    kernel->pipeline =
        webgpu_keep(gpu, gpu->DeviceCreateComputePipeline(gpu->device, &pipeline), gpu->ComputePipelineRelease);
    arrfree(code);
    return &kernel->program;
}

// ---- Running ----

static void fill_entry(Gpu *gpu, const GpuKernel *kernel, uint32_t index, const Span *spans) {
    const Binding *binding = kernel->descriptors[index].binding;
    const Span *span = descriptor_span(&kernel->program, &kernel->descriptors[index], spans);
    const GpuMemory *memory = span ? (GpuMemory *)span->allocation : NULL;
    WgpuGroupEntry *entry = &kernel->entries[index];
    if (!span) {
        gpu->QueueWriteBuffer(gpu->queue, entry->buffer, 0, binding->bytes, LEN(binding->bytes));
    } else if (binding->kind == BINDING_TEXTURE) {
        entry->texture_view = memory ? memory->view : NULL;
        entry->sampler = memory ? NULL : gpu->sampler;
    } else if (memory && span->size) {
        entry->buffer = memory->buffer;
        entry->offset = span->start;
        entry->size = (span->size + 3) / 4 * 4;
    } else {
        entry->buffer = gpu->placeholders[binding_is_writable(binding)];
        entry->offset = 0;
        entry->size = PLACEHOLDER_BYTES;
    }
}

static void launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed) {
    (void)printed;
    Gpu *gpu = (Gpu *)processor;
    const GpuKernel *kernel = (GpuKernel *)program;
    shader_gather_inputs(&program->shader);
    for (uint32_t i = 0; i < LEN(kernel->descriptors); i++)
        fill_entry(gpu, kernel, i, spans);
    WgpuGroupDescriptor descriptor = {
        .layout = kernel->group_layout, .count = LEN(kernel->descriptors), .entries = kernel->entries};
    WgpuObject group = webgpu_use(gpu, gpu->DeviceCreateBindGroup(gpu->device, &descriptor), gpu->BindGroupRelease);
    WgpuObject encoder = webgpu_begin(gpu);
    WgpuObject pass =
        webgpu_use(gpu, gpu->CommandEncoderBeginComputePass(encoder, NULL), gpu->ComputePassEncoderRelease);
    gpu->ComputePassEncoderSetPipeline(pass, kernel->pipeline);
    gpu->ComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
    gpu->ComputePassEncoderDispatchWorkgroups(pass, groups[0], groups[1], groups[2]);
    gpu->ComputePassEncoderEnd(pass);
    webgpu_submit(gpu, encoder);
    webgpu_drop_temporaries(gpu);
}

const Backend webgpu_backend = {
    .name = "webgpu",
    .rules = SHADER_BINDING_RULES,
    .memory = MEMORY_IN_BUFFERS,
    .target = TARGET_WGSL,
    .has_textures = true,
    .needs_writable_buffers = true,
    .open = webgpu_open,
    .allocate = webgpu_allocate,
    .allocate_texture = webgpu_allocate_texture,
    .release = webgpu_release,
    .write = webgpu_write,
    .read = webgpu_read,
    .copy = webgpu_copy,
    .zero = webgpu_zero,
    .wait = webgpu_wait,
    .compile = compile,
    .launch = launch,
};

static void run(Dispatch *dispatch) { run_on_backend(&webgpu_backend, dispatch); }

const Device webgpu_device = {"webgpu", SHADER_BINDING_RULES, webgpu_list, run};
