// Opening devices, and taking turns on them.
#include "tools/libsd/internal.h"

#include <stdlib.h>
#include <unistd.h>

static const Backend *const backends[] = {&interp_backend, &cpu_backend, &vulkan_backend, &cuda_backend,
                                          &webgpu_backend};

bool run_on_device(SdDevice *device, void (*body)(void *data), void *data) {
    pthread_mutex_lock(&device->lock);
    bool succeeded = run_reporting(device->context, body, data);
    pthread_mutex_unlock(&device->lock);
    return succeeded;
}

void clean_up_on_device(SdDevice *device, void (*body)(void *data), void *data) {
    pthread_mutex_lock(&device->lock);
    context_run(device->context, body, data);
    context_take_diagnostics(device->context);
    pthread_mutex_unlock(&device->lock);
}

typedef struct {
    SdDevice *device;
    const char *name;
} Opening;

static void open_named(void *data) {
    const Opening *opening = data;
    const char *name = opening->name, *colon = strchr(name, ':');
    char *end = NULL;
    unsigned long number = colon ? strtoul(colon + 1, &end, 10) : 0;
    bool is_well_formed = !colon || (end > colon + 1 && !*end && number <= INT32_MAX);
    for (size_t i = 0; i < COUNT_OF(backends) && is_well_formed; i++)
        if (equal(backends[i]->name, intern_span(name, strcspn(name, ":")))) {
            opening->device->number = (uint32_t)number;
            opening->device->processor = backends[i]->open((uint32_t)number);
            return;
        }
    fail(NO_LOC, "unknown device '%s'; there are interp, cpu, vulkan, cuda and webgpu", name);
}

static SdDevice *open_best(void) {
    SdDevice *device = sd_device_open("cuda");
    // Asking Vulkan takes a tenth of a second, which a machine with no GPU can be spared.
    if (!device && (access("/dev/dri", F_OK) == 0 || access("/dev/nvidiactl", F_OK) == 0))
        device = sd_device_open("vulkan");
    if (device && device->processor->is_gpu)
        return device;
    sd_device_release(device);
    device = sd_device_open("cpu");
    return device ? device : sd_device_open("interp");
}

SdDevice *sd_device_open(const char *name) {
    if (!name)
        return open_best();
    forget_messages();
    SdDevice *device = malloc(sizeof *device);
    if (!device) {
        refuse("out of memory");
        return NULL;
    }
    *device = (SdDevice){.users = 1,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .tape_lock = PTHREAD_MUTEX_INITIALIZER,
                         .context = context_create()};
    if (run_on_device(device, open_named, &(Opening){device, name}))
        return device;
    context_destroy(device->context);
    free(device);
    return NULL;
}

void sd_device_retain(SdDevice *device) { device->users++; }

void adopt_utilities(SdDevice *device, SdModule *module) {
    if (atomic_compare_exchange_strong(&device->utilities, &(SdModule *){NULL}, module))
        device->users--;
    else
        sd_module_release(module);
}

static void release_spares(void *device) { device_release_spares(device); }

void sd_device_release(SdDevice *device) {
    if (!device || --device->users)
        return;
    SdModule *utilities = atomic_exchange(&device->utilities, NULL);
    if (utilities) {
        device->users = 1;
        sd_module_release(utilities); // which comes back here
        return;
    }
    clean_up_on_device(device, release_spares, device);
    context_destroy(device->context);
    free(device);
}

const char *sd_device_name(const SdDevice *device) { return backend_of(device)->name; }
uint32_t sd_device_number(const SdDevice *device) { return device->number; }
const char *sd_device_description(const SdDevice *device) { return device->processor->name; }

static void wait_for(void *processor) { processor_wait(processor); }

bool wait_for_device(SdDevice *device) { return run_on_device(device, wait_for, device->processor); }

static void flush(void *data) {
    Processor *processor = data;
    processor->backend->flush(processor);
}

bool flush_device(SdDevice *device) {
    return !backend_of(device)->flush || run_on_device(device, flush, device->processor);
}

bool sd_device_wait(SdDevice *device) {
    forget_messages();
    return wait_for_device(device);
}

void sd_device_use_stream(SdDevice *device, void *stream) {
    if (backend_of(device) == &cuda_backend)
        cuda_use_stream(device->processor, stream);
}
