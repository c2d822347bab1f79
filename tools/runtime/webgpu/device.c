// sd-run --device webgpu, through wgpu-native.
#include "emit/emit.h"
#include "tools/runtime/webgpu/webgpu.h"

// ---- Compiling ----

static WgpuObject create_group_layout(Gpu *gpu) {
    WgpuLayoutEntry *entries = NEW_ARRAY(WgpuLayoutEntry, LEN(gpu->shader.slots) + 1);
    FOR_EACH (slot, gpu->shader.slots)
        entries[slot_index] = webgpu_layout_entry(gpu, slot_index, slot[0]);
    WgpuListDescriptor descriptor = {.count = LEN(gpu->shader.slots), .items = entries};
    return webgpu_own(gpu, gpu->DeviceCreateBindGroupLayout(gpu->device, &descriptor), gpu->BindGroupLayoutRelease);
}

static Gpu *compile(Dispatch *dispatch) {
    Gpu *gpu = webgpu_open_adapter();
    webgpu_open_device(gpu);
    shader_adapt_to_processor(dispatch->entry, webgpu_adapter_name(gpu));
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
    pipeline.module = webgpu_own(gpu, gpu->DeviceCreateShaderModule(gpu->device, &(WgpuHeader){.next = &source}),
                                 gpu->ShaderModuleRelease);
    WgpuListDescriptor layout = {.count = 1, .items = &gpu->group_layout};
    pipeline.layout =
        webgpu_own(gpu, gpu->DeviceCreatePipelineLayout(gpu->device, &layout), gpu->PipelineLayoutRelease);
    gpu->pipeline =
        webgpu_own(gpu, gpu->DeviceCreateComputePipeline(gpu->device, &pipeline), gpu->ComputePipelineRelease);
    arrfree(code);
    return gpu;
}

// ---- Running ----

static double launch(Gpu *gpu, WgpuObject group, const uint32_t groups[3]) {
    WgpuObject encoder = webgpu_begin(gpu);
    WgpuObject pass =
        webgpu_own(gpu, gpu->CommandEncoderBeginComputePass(encoder, NULL), gpu->ComputePassEncoderRelease);
    gpu->ComputePassEncoderSetPipeline(pass, gpu->pipeline);
    gpu->ComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
    gpu->ComputePassEncoderDispatchWorkgroups(pass, groups[0], groups[1], groups[2]);
    gpu->ComputePassEncoderEnd(pass);
    return webgpu_finish(gpu, encoder);
}

static void run(Dispatch *dispatch) {
    if (!dispatch->compiled)
        dispatch->compiled = compile(dispatch);
    Gpu *gpu = dispatch->compiled;
    uint32_t lasting = LEN(gpu->owned);
    gpu->error[0] = 0;
    shader_gather_inputs(&gpu->shader);
    WgpuGroupEntry *entries = NEW_SCRATCH(WgpuGroupEntry, LEN(gpu->shader.slots) + 1);
    WgpuObject *contents = NEW_SCRATCH(WgpuObject, LEN(gpu->shader.slots) + 1);
    FOR_EACH (slot, gpu->shader.slots) {
        entries[slot_index].binding = slot_index;
        contents[slot_index] = webgpu_upload(gpu, slot[0], &entries[slot_index]);
    }
    WgpuGroupDescriptor descriptor = {.layout = gpu->group_layout, .count = LEN(gpu->shader.slots), .entries = entries};
    WgpuObject group = webgpu_own(gpu, gpu->DeviceCreateBindGroup(gpu->device, &descriptor), gpu->BindGroupRelease);

    launch(gpu, group, dispatch->groups);
    FOR_EACH (slot, gpu->shader.slots)
        if (binding_is_writable(slot[0]) && LEN(slot[0]->bytes))
            webgpu_download(gpu, contents[slot_index], slot[0]);
    for (uint32_t i = 0; i < dispatch->timed_runs; i++) {
        double seconds = launch(gpu, group, dispatch->groups);
        arrput(dispatch->seconds, seconds);
    }
    scratch_free(entries);
    scratch_free(contents);
    webgpu_release_down_to(gpu, lasting);
    shader_read_log(&gpu->shader, dispatch);
}

static const char **list(void) {
    const char **names = NULL, *name = webgpu_adapter_name(webgpu_open_adapter());
    arrput(names, name);
    return names;
}

const Device webgpu_device = {"webgpu", SHADER_BINDING_RULES, list, run};
