// The `cuda` device: NVRTC compiles the kernel and the driver runs it. All of a kernel's parameters go with the launch,
// which is therefore one call of the driver, and can be captured in a graph.
#include "tools/runtime/cuda/cuda.h"

#include "emit/emit.h"
#include "tools/runtime/parameter_block.h"

enum { MAX_PARAMETER_BYTES = 32764, MAX_GROUPS_ALONG_X = INT32_MAX, MAX_GROUPS_ALONG_OTHERS = 65535 };

typedef struct {
    Program program;
    const Cuda *cuda;
    Handle module, function;
    uint32_t group_size[3];
    uint64_t number;      // 0 until it has been launched, so that its own faults are never held back
    ParameterBlock block; // of the program's bindings, and then of the log
    Span *spans;          // likewise
} CudaKernel;

static void unload(void *data) {
    const CudaKernel *kernel = data;
    bool entered = cuda_enter(kernel->cuda);
    kernel->cuda->cuModuleUnload(kernel->module);
    cuda_leave(kernel->cuda, entered);
}

static void load(CudaKernel *kernel, Text code) {
    const Cuda *cuda = kernel->cuda;
    bool entered = cuda_enter(cuda);
    int mode = CAPTURE_MODE_RELAXED; // the first launch may come while a graph is being captured
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    int error = cuda->cuModuleLoadData(&kernel->module, code);
    if (!error)
        error = cuda->cuModuleGetFunction(&kernel->function, kernel->module, "sd_kernel");
    cuda->cuThreadExchangeStreamCaptureMode(&mode);
    cuda_leave(cuda, entered);
    if (kernel->module)
        context_defer(unload, kernel);
    cuda_check(cuda, error, "load the kernel");
}

static void place_parameters(CudaKernel *kernel, const Function *entry) {
    Binding **bindings = NULL, *log = kernel->program.shader.log;
    FOR_EACH (binding, kernel->program.bindings)
        arrput(bindings, binding);
    if (log)
        arrput(bindings, log);
    kernel->block = parameter_block_create(bindings, LAYOUT_CUDA);
    kernel->spans = NEW_ARRAY(Span, LEN(bindings));
    if (LEN(kernel->block.bytes) > MAX_PARAMETER_BYTES)
        fail(entry->loc, "the uniforms of this kernel take more than the %d bytes that CUDA passes; use a buffer",
             MAX_PARAMETER_BYTES);
}

static Program *compile(Processor *processor, Dispatch *dispatch) {
    CudaKernel *kernel = program_new(sizeof(CudaKernel), dispatch);
    kernel->cuda = (Cuda *)processor;
    parameters_to_uniforms(dispatch->entry);
    kernel->program.shader = shader_add_log(dispatch->module);
    place_parameters(kernel, dispatch->entry);
    entry_group_size(dispatch->entry, kernel->group_size);
    rename_entry(dispatch->entry, "sd_kernel");
    legalize(dispatch->module, TARGET_CUDA, (LegalizeOptions){.checked = true, .buffer_rules = dispatch->buffer_rules});
    Text source = NULL;
    emit_source(&source, dispatch->module, &(EmitOptions){.omit_line_directives = true, .passes_uniforms = true});
    stop_if_errors();
    Text code = cuda_compile(kernel->cuda, source);
    load(kernel, code);
    arrfree(code);
    arrfree(source);
    return &kernel->program;
}

static void launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed) {
    (void)printed;
    Cuda *cuda = (Cuda *)processor;
    CudaKernel *kernel = (CudaKernel *)program;
    if (groups[0] > MAX_GROUPS_ALONG_X || MAX(groups[1], groups[2]) > MAX_GROUPS_ALONG_OTHERS)
        fail(NO_LOC, "CUDA can launch at most %d groups along x, and %d along y and z", MAX_GROUPS_ALONG_X,
             MAX_GROUPS_ALONG_OTHERS);
    uint32_t count = LEN(program->bindings);
    memcpy(kernel->spans, spans, count * sizeof *spans);
    if (program->shader.log)
        kernel->spans[count] = program->log;
    parameter_block_fill(&kernel->block, kernel->spans);

    KernelNode node = {kernel->function, .parameters = (void *[]){kernel->block.bytes}};
    memcpy(node.groups, groups, sizeof node.groups);
    memcpy(node.group_size, kernel->group_size, sizeof node.group_size);
    bool is_held = kernel->number && cuda_can_hold(cuda, LEN(kernel->block.bytes));
    if (!is_held)
        cuda_flush(cuda);
    bool entered = cuda_enter(cuda);
    for (uint32_t i = 0; i < count; i++)
        cuda_before_use(cuda, spans[i].allocation);
    int error = is_held ? 0 : cuda_launch_now(cuda, &node, cuda_stream(cuda));
    for (uint32_t i = 0; i < count; i++)
        cuda_after_use(cuda, spans[i].allocation);
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, "launch the kernel");
    if (is_held)
        cuda_hold(cuda, &node, LEN(kernel->block.bytes), kernel->number);
    else if (!kernel->number)
        kernel->number = ++cuda->kernel_count;
}

static void flush(Processor *processor) { cuda_flush((Cuda *)processor); }

static void wait_for_gpu(Processor *processor) {
    const Cuda *cuda = (Cuda *)processor;
    cuda_refuse_in_graph(cuda);
    cuda_flush(cuda);
    bool entered = cuda_enter(cuda);
    int error = cuda->cuCtxSynchronize();
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, "run the kernel");
}

static void start_timer(Processor *processor) {
    const Cuda *cuda = (Cuda *)processor;
    bool entered = cuda_enter(cuda);
    int error = cuda->cuEventRecord(cuda->start, cuda_stream(cuda));
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, "start its timer");
}

static double stop_timer(Processor *processor) {
    const Cuda *cuda = (Cuda *)processor;
    float milliseconds = 0;
    bool entered = cuda_enter(cuda);
    int error = cuda->cuEventRecord(cuda->stop, cuda_stream(cuda));
    if (!error)
        error = cuda->cuEventSynchronize(cuda->stop);
    if (!error)
        error = cuda->cuEventElapsedTime(&milliseconds, cuda->start, cuda->stop);
    cuda_leave(cuda, entered);
    cuda_check(cuda, error, "time the kernel");
    return milliseconds * 1e-3;
}

const Backend cuda_backend = {
    .name = "cuda",
    .rules = {LAYOUT_CUDA, LAYOUT_CUDA, LAYOUT_CUDA},
    .memory = MEMORY_ADDRESSED,
    .lacks_constant_buffers = true,
    .open = cuda_open,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .write = cuda_write,
    .read = cuda_read,
    .copy = cuda_copy,
    .zero = cuda_zero,
    .wait = wait_for_gpu,
    .flush = flush,
    .compile = compile,
    .launch = launch,
    .start_timer = start_timer,
    .stop_timer = stop_timer,
};

static void run_on_gpu(Dispatch *dispatch) { run_on_backend(&cuda_backend, dispatch); }

const Device cuda_device = {"cuda", {LAYOUT_CUDA, LAYOUT_CUDA, LAYOUT_CUDA}, cuda_list, run_on_gpu};
