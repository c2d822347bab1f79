// Kernels that keep their arguments between runs. Each has a device and a module to itself, and holds what the caller
// has not bound as sd-run would: from TEST_INPUT lines, or else zero.
#include "tools/libsd/internal.h"

#include "ir/forms/formats.h"
#include "tools/run/run.h"

typedef struct Binder {
    SdProgram *program;
    Context *context;
    Kernel data;
    SdView *bound; // for each of the data's bindings
    // For each parameter:
    Site *sites;
    SdArgument *arguments;
    Text printed;
} Binder;

// The arguments of any call.
typedef struct {
    Binder *binder;
    SdKernel *kernel;
    const char *name;
    SdView memory;
} Call;

static bool run_call(void (*body)(void *call), Call call) {
    return run_for_program(call.binder->context, call.binder->program, body, &call);
}

// Hands the messages of the calls that did the work on to the program.
static bool conclude(SdProgram *program, bool succeeded) {
    try_to_keep(&program->diagnostics, sd_messages(), strlen(sd_messages()));
    return succeeded;
}

static void create_binder(void *data) {
    Call *call = data;
    Binder *binder = NEW(Binder);
    *binder = *call->binder;
    const Kept *ir = &binder->program->ir;
    if (!ir->data)
        fail(NO_LOC, "the program is empty: call sd_load() first");
    Module *module = module_read("<program>", ir->data, ir->size);
    binder->data.entry = find_entry(module, call->name);
    binder->data.bindings = bindings_create(module, binder->data.entry, INTERP_BINDING_RULES);
    if (has_attribute(module->attributes, ATTR_TEST_INPUT))
        apply_test_input(&binder->data, attribute_text(module->attributes, ATTR_TEST_INPUT));
    binder->bound = NEW_ARRAY(SdView, LEN(binder->data.bindings));
    call->binder = binder;
}

static void find_sites(void *data) {
    const Call *call = data;
    Binder *binder = call->binder;
    binder->sites = NEW_ARRAY(Site, call->kernel->parameter_count);
    binder->arguments = NEW_ARRAY(SdArgument, call->kernel->parameter_count);
    FOR_EACH (parameter, call->kernel->host_parameters) {
        binder->sites[parameter_index] = find_site(binder->data.bindings, &parameter);
        uint64_t size = call->kernel->parameters[parameter_index].size;
        if (binder->sites[parameter_index].resource < 0)
            binder->arguments[parameter_index].view = sd_host_view(allocate(size), size);
    }
}

static SdKernel *open_kernel(const Binder *binder, const char *device_name) {
    SdDevice *device = sd_device_open(device_name);
    SdModule *module = device ? sd_module_create(binder->program, device) : NULL;
    sd_device_release(device);
    if (!module)
        return NULL;
    module->is_for_binding = true;
    SdKernel *kernel = sd_module_kernel(module, kernel_name(binder->data.entry));
    if (!kernel)
        sd_module_release(module);
    return kernel;
}

SdKernel *sd_kernel_create(SdProgram *program, const char *entry, const char *device) {
    Context *context = context_create();
    Call call = {&(Binder){program, .context = context}, .name = entry};
    if (run_for_program(context, program, create_binder, &call)) {
        call.kernel = open_kernel(call.binder, device);
        conclude(program, call.kernel);
    }
    if (call.kernel && run_reporting(context, find_sites, &call)) {
        call.kernel->binder = call.binder;
        return call.kernel;
    }
    if (call.kernel) {
        conclude(program, false);
        sd_module_release(call.kernel->module);
    }
    context_destroy(context);
    return NULL;
}

void sd_kernel_destroy(SdKernel *kernel) {
    if (!kernel || !kernel->binder)
        return;
    context_destroy(kernel->binder->context);
    sd_module_release(kernel->module);
}

static bool is_sized_by_host(const Binding *binding) {
    return binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS;
}

static void bind(void *data) {
    const Call *call = data;
    size_t size = call->memory.size;
    Binding *binding = kernel_binding(&call->binder->data, call->name);
    if (binding->kind == BINDING_TEXTURE)
        fail(NO_LOC, "'%s' is a texture, which needs a shape: use sd_launch()", call->name);
    // A uniform's trailing padding may be left out.
    size_t unit = is_sized_by_host(binding) ? binding_stride(binding) : arrlenu(binding->bytes);
    if (is_sized_by_host(binding) ? unit && size % unit : size > unit)
        fail(NO_LOC, "%zu bytes do not fit '%s', where a %s takes %zu", size, call->name, type_name(binding->element),
             unit);
    FOR_EACH (other, call->binder->data.bindings)
        if (other == binding)
            call->binder->bound[other_index] = call->memory;
}

static bool has_binder(const SdKernel *kernel) {
    forget_messages();
    return kernel->binder || refuse("a module's kernel takes its arguments from sd_launch()");
}

bool sd_kernel_bind(SdKernel *kernel, const char *name, void *data, size_t size) {
    return has_binder(kernel) && run_call(bind, (Call){kernel->binder, kernel, name, sd_host_view(data, size)});
}

static void gather_argument(Binder *binder, uint32_t index, const SdParameter *parameter) {
    const Site *site = &binder->sites[index];
    SdArgument *argument = &binder->arguments[index];
    if (site->resource < 0) {
        scalars_read(&site->scalars, host_address(argument->view));
        return;
    }
    const Binding *binding = binder->data.bindings[site->resource];
    argument->view = binder->bound[site->resource];
    if (argument->view.place == SD_NOWHERE) {
        uint64_t spare = parameter->kind == SD_BUFFER ? LEN(binding->bytes) % MAX(parameter->size, 1) : 0;
        argument->view = sd_host_view(binding->bytes, LEN(binding->bytes) - spare);
    }
    argument->rank = parameter->axes;
    for (uint32_t axis = 0; axis < parameter->axes; axis++)
        argument->shape[axis] = binding->extent[parameter->axes - 1 - axis];
}

static void keep_printed(void *data) {
    Binder *binder = data;
    arrfree(binder->printed);
    if (*sd_printed())
        text_append(&binder->printed, sd_printed());
}

bool sd_kernel_run(SdKernel *kernel, uint32_t x, uint32_t y, uint32_t z) {
    if (!has_binder(kernel))
        return false;
    Binder *binder = kernel->binder;
    FOR_EACH (binding, binder->data.bindings) {
        SdView memory = binder->bound[binding_index];
        if (!is_sized_by_host(binding) && memory.size)
            memcpy(binding->bytes, host_address(memory), memory.size);
    }
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        gather_argument(binder, i, &kernel->parameters[i]);
    forget_printed();
    bool succeeded = check_launch_arguments(kernel, binder->arguments) &&
                     launch_groups(kernel, (uint32_t[]){x, y, z}, binder->arguments);
    succeeded = succeeded && wait_for_device(kernel->module->device);
    return conclude(binder->program, run_reporting(binder->context, keep_printed, binder) && succeeded);
}

const char *sd_kernel_printed(const SdKernel *kernel) {
    return kernel->binder && kernel->binder->printed ? kernel->binder->printed : "";
}
