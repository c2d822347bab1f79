// A module keeps a program's IR. Each kernel works on a copy of it, in a context of its own: the passes run when the
// kernel is first asked for, and the device's compiler when it is first launched.
#include "tools/libsd/internal.h"

#include "ir/forms/formats.h"
#include "passes/host/host.h"
#include "tools/driver/driver.h"
#include "tools/run/run.h"

#include <stdlib.h>

// Of a kernel that leaves it to the host, as a [CudaKernel] does.
#define DEFAULT_GROUP_SIZE "64 1 1"

static Module *read_ir(const SdModule *module) { return module_read("<module>", module->ir.data, module->ir.size); }

// ---- Kernels ----

static BindingRules binding_rules(const SdModule *module) {
    BindingRules rules = backend_of(module->device)->rules;
    rules.buffers = module->is_for_binding ? LAYOUT_STD430 : LAYOUT_C;
    return rules;
}

Function *prepared_entry(const SdKernel *kernel, bool overlaps, bool optimises) {
    Module *ir = read_ir(kernel->module);
    if (overlaps)
        run_passes(NULL, ir, "aliasing");
    else
        promise_no_overlap(find_entry(ir, kernel->name));
    prepare_module(ir, kernel->name, backend_of(kernel->module->device) == &cpu_backend ? &cpu_device : NULL,
                   optimises);
    Function *entry = find_entry(ir, kernel->name);
    if (!has_attribute(entry->attributes, ATTR_NUMTHREADS) && !kernel->module->is_for_binding)
        set_attribute_text(&entry->attributes, ATTR_NUMTHREADS, DEFAULT_GROUP_SIZE);
    return entry;
}

static void describe_kernel(void *data) {
    SdKernel *kernel = data;
    Function *entry = kernel->spare_entry = prepared_entry(kernel, false, true);
    entry_group_size(entry, kernel->group_size);
    kernel->host_parameters = find_host_parameters(entry, !kernel->module->is_for_binding);
    describe_parameters(kernel, entry, binding_rules(kernel->module));
}

// Every device takes a texture as a buffer: an array then needs no copy, and all devices filter alike.
static void adapt_to_backend(Module *ir, const SdModule *module, Circumstances circumstances) {
    const Backend *backend = backend_of(module->device);
    run_passes(NULL, ir, "resource-arrays,textures");
    if (backend != &interp_backend && !module->is_for_binding)
        run_passes(NULL, ir, "tensor-bounds");
    if (circumstances.overlaps || backend->needs_writable_buffers)
        run_passes(NULL, ir, "aliasing");
    if (backend->lacks_constant_buffers)
        run_passes(NULL, ir, "constant-buffers");
    if (circumstances.has_offsets) {
        // A view hides how its indices are related, which the passes on sums must see.
        pass_sums(ir, &(PassOptions){.target = backend->target, .legalize.group = module->device->processor->group});
        run_passes(NULL, ir, "views");
    }
}

static void move_to_buffer(Function *entry, uint32_t root) {
    FOR_EACH (global, entry->module->globals)
        if (global->address->type->space == SPACE_UNIFORM && root-- == 0) {
            move_global_to_buffer(entry->module, global);
            return;
        }
    move_parameter_to_buffer(entry, root);
}

typedef struct {
    SdKernel *kernel;
    Circumstances circumstances;
} Compilation;

static void compile_variant(void *data) {
    SdKernel *kernel = ((Compilation *)data)->kernel;
    Circumstances circumstances = ((Compilation *)data)->circumstances;
    Processor *processor = kernel->module->device->processor;
    Function *entry = kernel->spare_entry;
    if (entry && !circumstances.overlaps)
        kernel->spare_entry = NULL;
    else
        entry = prepared_entry(kernel, circumstances.overlaps, true);
    FOR_EACH (parameter, kernel->host_parameters)
        if (is_read_from_device(circumstances, parameter_index))
            move_to_buffer(entry, parameter.root);
    adapt_to_backend(entry->module, kernel->module, circumstances);

    BindingRules rules = binding_rules(kernel->module);
    Binding **bindings = bindings_create(entry->module, entry, rules);
    Variant *variant = NEW(Variant);
    *variant =
        (Variant){kernel->variants, circumstances, .sites = NEW_ARRAY(Site, kernel->parameter_count),
                  .defaults = NEW_ARRAY(uint64_t, kernel->parameter_count), .spans = NEW_ARRAY(Span, LEN(bindings))};
    FOR_EACH (parameter, kernel->host_parameters) {
        if (is_read_from_device(circumstances, parameter_index))
            parameter.type = type_buffer(SPACE_READONLY, parameter.type);
        Site site = variant->sites[parameter_index] = find_site(bindings, &parameter);
        if (parameter.has_default)
            scalars_read(&site.scalars, &variant->defaults[parameter_index]);
    }
    Dispatch dispatch = {entry->module, entry, .bindings = bindings, .runs_often = true,
                         .buffer_rules = &rules.buffers};
    variant->program = processor->backend->compile(processor, &dispatch);
    stop_if_errors();
    kernel->variants = variant;
}

Variant *kernel_variant(SdKernel *kernel, Circumstances circumstances) {
    for (Variant *variant = kernel->variants; variant; variant = variant->next)
        if (variant->circumstances.overlaps == circumstances.overlaps &&
            variant->circumstances.has_offsets == circumstances.has_offsets &&
            variant->circumstances.values_on_device == circumstances.values_on_device)
            return variant;
    // WebGPU reports its errors to the device, whichever call they come from.
    SdDevice *device = kernel->module->device;
    bool takes_turn = backend_of(device) == &webgpu_backend;
    if (takes_turn)
        pthread_mutex_lock(&device->lock);
    kernel->failed_to_compile = !run_reporting(kernel->context, compile_variant, &(Compilation){kernel, circumstances});
    if (takes_turn)
        pthread_mutex_unlock(&device->lock);
    return kernel->failed_to_compile ? NULL : kernel->variants;
}

static void retire_kernel(void *data) {
    const SdKernel *kernel = data;
    for (const Variant *variant = kernel->variants; variant; variant = variant->next)
        program_retire(kernel->module->device->processor, variant->program);
}

static void destroy_kernel(SdKernel *kernel) {
    if (!kernel)
        return;
    clean_up_on_device(kernel->module->device, retire_kernel, kernel);
    context_destroy(kernel->context);
    free(kernel);
}

static SdKernel *create_kernel(SdModule *module, const char *name) {
    SdKernel *kernel = malloc(sizeof *kernel);
    if (!kernel) {
        refuse("out of memory");
        return NULL;
    }
    *kernel = (SdKernel){module, name, PTHREAD_MUTEX_INITIALIZER, .context = context_create()};
    if (run_reporting(kernel->context, describe_kernel, kernel))
        return kernel;
    destroy_kernel(kernel);
    return NULL;
}

SdKernel *sd_module_kernel(SdModule *module, const char *name) {
    forget_messages();
    uint32_t index = 0;
    while (index < module->kernel_count && !equal(module->names[index], name))
        index++;
    if (index == module->kernel_count) {
        refuse("there is no kernel '%s'", name);
        return NULL;
    }
    pthread_mutex_lock(&module->lock);
    if (!module->kernels[index])
        module->kernels[index] = create_kernel(module, module->names[index]);
    SdKernel *kernel = module->kernels[index];
    pthread_mutex_unlock(&module->lock);
    return kernel;
}

const SdParameter *sd_kernel_parameters(const SdKernel *kernel, uint32_t *count) {
    *count = kernel->parameter_count;
    return kernel->parameters;
}

const uint32_t *sd_kernel_group_size(const SdKernel *kernel) { return kernel->group_size; }

// ---- Modules ----

const char *kernel_name(const Function *entry) {
    const char *in_source = attribute_text(entry->attributes, ATTR_NAME);
    return in_source ? in_source : entry->name;
}

static void list_kernels(void *data) {
    SdModule *module = data;
    Module *ir = read_ir(module);
    module->names = calloc(LEN(ir->functions) + 1, sizeof *module->names);
    module->kernels = calloc(LEN(ir->functions) + 1, sizeof *module->kernels);
    if (!module->names || !module->kernels)
        fail(NO_LOC, "out of memory");
    FOR_EACH (function, ir->functions) {
        if (!(function->flags & FUNCTION_ENTRY))
            continue;
        char *name = strdup(kernel_name(function));
        if (!name)
            fail(NO_LOC, "out of memory");
        module->names[module->kernel_count++] = name;
    }
}

SdModule *module_from_ir(SdDevice *device, const char *ir, size_t size) {
    SdModule *module = malloc(sizeof *module);
    if (!module) {
        refuse("out of memory");
        return NULL;
    }
    *module = (SdModule){.users = 1, .device = device, .lock = PTHREAD_MUTEX_INITIALIZER};
    sd_device_retain(device);
    Context *context = try_to_keep(&module->ir, ir, size) ? context_create() : NULL;
    bool listed = run_reporting(context, list_kernels, module);
    context_destroy(context);
    if (listed)
        return module;
    sd_module_release(module);
    return NULL;
}

SdModule *sd_module_create(const SdProgram *program, SdDevice *device) {
    forget_messages();
    if (program->ir.data)
        return module_from_ir(device, program->ir.data, program->ir.size);
    refuse("the program is empty: call sd_load() first");
    return NULL;
}

void sd_module_retain(SdModule *module) { module->users++; }

void sd_module_release(SdModule *module) {
    if (!module || --module->users)
        return;
    for (uint32_t i = 0; i < module->kernel_count; i++) {
        destroy_kernel(module->kernels[i]);
        free(module->names[i]);
    }
    sd_device_release(module->device);
    free(module->kernels);
    free(module->names);
    free(module->ir.data);
    free(module);
}

const char *sd_module_kernel_name(const SdModule *module, uint32_t index) {
    return index < module->kernel_count ? module->names[index] : NULL;
}
