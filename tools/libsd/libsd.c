// Each call works in a context of its own on a copy of the program, which rests as binary IR in between. So memory
// does not grow from call to call, and a call that fails changes nothing.
#include "tools/libsd/sd.h"

#include "ir/forms/formats.h"
#include "tools/driver/driver.h"
#include "tools/run/run.h"

#include <stdlib.h>

// From malloc, and followed by a NUL.
typedef struct {
    char *data;
    size_t size;
} Kept;

struct SdProgram {
    Kept ir, diagnostics, output, reflection;
};

typedef struct {
    Binding *binding;
    void *data;
    size_t size;
} HostMemory;

// A kernel keeps its context, which holds the device's compiled code.
struct SdKernel {
    SdProgram *program;
    Context *context;
    const Device *device;
    Kernel kernel;
    Dispatch dispatch;
    HostMemory *memories;
};

static bool try_to_keep(Kept *kept, const char *bytes, size_t size) {
    char *copy = calloc(1, size + 1);
    if (!copy)
        return false;
    free(kept->data);
    *kept = (Kept){size ? memcpy(copy, bytes, size) : copy, size};
    return true;
}

static SdBytes keep(Kept *kept, Text text) {
    stop_if_errors();
    if (!try_to_keep(kept, text, arrlenu(text)))
        fail(NO_LOC, "out of memory");
    return (SdBytes){kept->data, kept->size};
}

static bool run_in(Context *context, SdProgram *program, void (*body)(void *data), void *data) {
    bool succeeded = context && context_run(context, body, data);
    const char *messages = context ? context_take_diagnostics(context) : "error: out of memory\n";
    try_to_keep(&program->diagnostics, messages, strlen(messages));
    return succeeded;
}

// ---- Programs ----

// The arguments of any call on a program.
typedef struct {
    SdProgram *program;
    const SdSource *source;
    const char *name;
    SdForm form;
    SdBytes *output, *reflection;
} Call;

static bool run_call(void (*body)(void *call), Call call) {
    Context *context = context_create();
    bool succeeded = run_in(context, call.program, body, &call);
    context_destroy(context);
    return succeeded;
}

static Module *open_module(const SdProgram *program) {
    if (!program->ir.data)
        fail(NO_LOC, "the program is empty: call sd_load() first");
    return module_read("<program>", program->ir.data, program->ir.size);
}

static SdBytes keep_module(Kept *kept, Module *module, Format form) {
    Text bytes = NULL;
    module_write(&bytes, module, form);
    return keep(kept, bytes);
}

const char *sd_version(void) { return SD_VERSION; }

SdProgram *sd_create(void) { return calloc(1, sizeof(SdProgram)); }

void sd_destroy(SdProgram *program) {
    if (!program)
        return;
    free(program->ir.data);
    free(program->diagnostics.data);
    free(program->output.data);
    free(program->reflection.data);
    free(program);
}

const char *sd_diagnostics(const SdProgram *program) {
    return program->diagnostics.data ? program->diagnostics.data : "";
}

static const char **as_array(const char *const *list) {
    const char **array = NULL;
    for (; list && *list; list++)
        arrput(array, *list);
    return array;
}

static void load(void *data) {
    const Call *call = data;
    const SdSource *source = call->source;
    if (!source->path && !source->text)
        fail(NO_LOC, "a source needs a path or a text");
    SourceInput input = {source->path ? source->path : "<source>", NULL, 0};
    if (source->text) {
        input.size = source->size ? source->size : strlen(source->text);
        input.text = memcpy(allocate(input.size + 1), source->text, input.size);
    }
    FrontendOptions options = {.defines = as_array(source->defines),
                               .include_paths = as_array(source->include_paths),
                               .conformances = as_array(source->conformances),
                               .entries = as_array(source->entries),
                               .row_major = source->row_major,
                               .skips_other_stages = true};
    arrput(options.inputs, input);
    keep_module(&call->program->ir, load_module(&options), FORMAT_BINARY);
}

bool sd_load(SdProgram *program, const SdSource *source) { return run_call(load, (Call){program, .source = source}); }

static void transform(void *data) {
    const Call *call = data;
    Module *module = open_module(call->program);
    run_passes(NULL, module, call->name);
    keep_module(&call->program->ir, module, FORMAT_BINARY);
}

bool sd_transform(SdProgram *program, const char *passes) {
    return run_call(transform, (Call){program, .name = passes});
}

static void write_ir(void *data) {
    const Call *call = data;
    Format form = call->form == SD_IR_BINARY ? FORMAT_BINARY : call->form == SD_IR_JSON ? FORMAT_JSON : FORMAT_TEXT;
    *call->output = keep_module(&call->program->output, open_module(call->program), form);
}

bool sd_write_ir(SdProgram *program, SdForm form, SdBytes *ir) {
    return run_call(write_ir, (Call){program, .form = form, .output = ir});
}

static void emit(void *data) {
    const Call *call = data;
    Driver driver = {.options.target = target_named(call->name)};
    if (driver.options.target == TARGET_COUNT)
        fail(NO_LOC, "unknown target '%s'", call->name);
    Module *module = open_module(call->program);
    run_standard_pipeline(&driver, module);
    Text code = NULL, reflection = NULL;
    if (call->reflection)
        emit_reflection(&reflection, module, driver.options.target);
    emit_module(&driver, &code, module, &(EmitOptions){0});
    *call->output = keep(&call->program->output, code);
    if (call->reflection)
        *call->reflection = keep(&call->program->reflection, reflection);
}

bool sd_emit(SdProgram *program, const char *target, SdBytes *code, SdBytes *reflection) {
    return run_call(emit, (Call){program, .name = target, .output = code, .reflection = reflection});
}

// ---- Kernels ----

// The arguments of any call on a kernel.
typedef struct {
    SdKernel *self;
    const char *name, *device;
    HostMemory memory;
} KernelCall;

static bool run_kernel_call(void (*body)(void *call), KernelCall call) {
    return run_in(call.self->context, call.self->program, body, &call);
}

static void prepare(void *data) {
    const KernelCall *call = data;
    SdKernel *self = call->self;
    self->device = device_named(call->device);
    if (!self->device)
        fail(NO_LOC, "unknown device '%s'", call->device);
    self->device->list(); // fails if it is missing
    Module *module = open_module(self->program);
    prepare_module(module, call->name, self->device, true);
    self->kernel = kernel_create(module, call->name);
}

SdKernel *sd_kernel_create(SdProgram *program, const char *entry, const char *device) {
    SdKernel *kernel = calloc(1, sizeof(SdKernel));
    if (!kernel)
        return NULL;
    *kernel = (SdKernel){.program = program, .context = context_create()};
    if (run_kernel_call(prepare, (KernelCall){kernel, .name = entry, .device = device}))
        return kernel;
    sd_kernel_destroy(kernel);
    return NULL;
}

void sd_kernel_destroy(SdKernel *kernel) {
    if (kernel)
        context_destroy(kernel->context);
    free(kernel);
}

static bool is_sized_by_host(const Binding *binding) {
    return binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS;
}

static void bind(void *data) {
    KernelCall *call = data;
    HostMemory memory = call->memory;
    Binding *binding = memory.binding = kernel_binding(&call->self->kernel, call->name);
    if (binding->kind == BINDING_TEXTURE)
        fail(NO_LOC, "'%s' is a texture, which libsd cannot bind", call->name);
    // A uniform's trailing padding may be left out.
    size_t unit = is_sized_by_host(binding) ? binding_stride(binding) : arrlenu(binding->bytes);
    if (is_sized_by_host(binding) ? unit && memory.size % unit : memory.size > unit)
        fail(NO_LOC, "%zu bytes do not fit '%s', where a %s takes %zu", memory.size, call->name,
             type_name(binding->element), unit);
    FOR_EACH (earlier, call->self->memories)
        if (earlier.binding == binding) {
            call->self->memories[earlier_index] = memory;
            return;
        }
    arrput(call->self->memories, memory);
}

bool sd_kernel_bind(SdKernel *kernel, const char *name, void *data, size_t size) {
    return run_kernel_call(bind, (KernelCall){kernel, .name = name, .memory = {NULL, data, size}});
}

static void dispatch(void *data) {
    SdKernel *self = ((KernelCall *)data)->self;
    FOR_EACH (memory, self->memories) {
        if (is_sized_by_host(memory.binding))
            binding_resize(memory.binding, memory.size);
        if (memory.size)
            memcpy(memory.binding->bytes, memory.data, memory.size);
    }
    arrfree(self->dispatch.printed);
    kernel_run(&self->kernel, self->device, &self->dispatch);
    FOR_EACH (memory, self->memories)
        if (binding_is_writable(memory.binding) && memory.size)
            memcpy(memory.data, memory.binding->bytes, memory.size);
}

bool sd_kernel_run(SdKernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
    memcpy(kernel->dispatch.groups, (uint32_t[]){x, y, z}, sizeof(kernel->dispatch.groups));
    return run_kernel_call(dispatch, (KernelCall){.self = kernel});
}

const char *sd_kernel_printed(const SdKernel *kernel) {
    return kernel->dispatch.printed ? kernel->dispatch.printed : "";
}
