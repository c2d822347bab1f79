// Buffers, views of them and of the caller's memory, and moving bytes among those.
#include "tools/libsd/internal.h"

#include <stdlib.h>

// ---- Allocations ----

// Vulkan and WebGPU take long to allocate, the host takes long to touch new pages, and loops ask for the same sizes
// again and again. Work runs in order, so a spare can be handed out while its last use is under way. CUDA has a pool.
enum { MOST_SPARES = 256, MOST_SPARE_BYTES = 256 << 20 };

static Allocation *take_spare(SdDevice *device, uint32_t index) {
    Allocation *spare = device->spares[index];
    arrdel(device->spares, index);
    device->spare_bytes -= spare->size;
    return spare;
}

Allocation *device_allocate(SdDevice *device, uint64_t size) {
    for (uint32_t i = LEN(device->spares); i--;)
        if (device->spares[i]->size == size)
            return take_spare(device, i);
    if (size > INT64_MAX / 2)
        fail(NO_LOC, "out of memory: cannot allocate %llu bytes", (unsigned long long)size);
    return backend_of(device)->allocate(device->processor, size, false);
}

void device_release(SdDevice *device, Allocation *allocation) {
    if (backend_of(device)->memory == MEMORY_ADDRESSED || allocation->size > MOST_SPARE_BYTES) {
        backend_of(device)->release(device->processor, allocation);
        return;
    }
    arrput(device->spares, allocation);
    device->spare_bytes += allocation->size;
    while (LEN(device->spares) > MOST_SPARES || device->spare_bytes > MOST_SPARE_BYTES)
        backend_of(device)->release(device->processor, take_spare(device, 0));
}

void device_release_spares(SdDevice *device) {
    while (LEN(device->spares))
        backend_of(device)->release(device->processor, take_spare(device, 0));
}

// ---- Buffers ----

static void allocate_buffer(void *data) {
    SdBuffer *buffer = data;
    buffer->allocation = device_allocate(buffer->device, buffer->size);
}

SdBuffer *sd_buffer_create(SdDevice *device, uint64_t size) {
    forget_messages();
    SdBuffer *buffer = malloc(sizeof *buffer);
    if (!buffer) {
        refuse("out of memory");
        return NULL;
    }
    *buffer = (SdBuffer){
        .users = 1, .device = device, .size = size, .has_address = backend_of(device)->memory != MEMORY_IN_BUFFERS};
    if (!run_on_device(device, allocate_buffer, buffer)) {
        free(buffer);
        return NULL;
    }
    sd_device_retain(device);
    return buffer;
}

void sd_buffer_retain(SdBuffer *buffer) { buffer->users++; }

static void release_buffer(void *data) {
    SdBuffer *buffer = data;
    device_release(buffer->device, buffer->allocation);
}

void sd_buffer_release(SdBuffer *buffer) {
    if (!buffer || --buffer->users)
        return;
    clean_up_on_device(buffer->device, release_buffer, buffer);
    sd_device_release(buffer->device);
    free(buffer);
}

SdDevice *sd_buffer_device(const SdBuffer *buffer) { return buffer->device; }

// ---- Views ----

SdView sd_buffer_view(SdBuffer *buffer) {
    SdPlace place = uses_host_memory(buffer->device) ? SD_ON_HOST : SD_ON_DEVICE;
    return (SdView){place, buffer, buffer->allocation->start, buffer->size};
}

SdView sd_host_view(const void *data, size_t size) { return (SdView){SD_ON_HOST, NULL, (uintptr_t)data, size}; }
SdView sd_cuda_view(uint64_t device_pointer, size_t size) { return (SdView){SD_ON_DEVICE, NULL, device_pointer, size}; }

SdView sd_subview(SdView view, uint64_t offset, uint64_t size) {
    if (offset > view.size || size > view.size - offset)
        return (SdView){0};
    return (SdView){view.place, view.buffer, view.start + offset, size};
}

bool sd_views_overlap(SdView a, SdView b) { return views_overlap(a, b); }

const char *view_problem(const SdDevice *device, SdView view) {
    if (view.place == SD_NOWHERE)
        return "is no memory";
    if (view.place == SD_ON_HOST)
        return view.start || !view.size ? NULL : "is a null pointer";
    if (view.buffer ? view.buffer->device != device : backend_of(device)->memory != MEMORY_ADDRESSED)
        return "is on another device";
    return NULL;
}

// ---- Moving bytes ----

typedef struct {
    SdDevice *device;
    SdView to, from;
} Move;

static void zero_on_device(void *data) {
    const Move *move = data;
    backend_of(move->device)->zero(move->device->processor, span_of_view(move->to));
}

bool zero_view(SdDevice *device, SdView view) {
    if (!view.size)
        return true;
    if (view.place == SD_ON_DEVICE)
        return run_on_device(device, zero_on_device, &(Move){device, .to = view});
    memset(host_address(view), 0, view.size);
    return true;
}

bool sd_zero(SdDevice *device, SdView view) {
    forget_messages();
    if (view_problem(device, view))
        return refuse("the view to clear %s", view_problem(device, view));
    announce_change(view, launch_recorder);
    return launch_recorder ? launch_recorder->copy(launch_recorder, device, view, (SdView){0})
                           : zero_view(device, view);
}

static void copy_on_device(void *data) {
    const Move *move = data;
    const Backend *backend = backend_of(move->device);
    Processor *processor = move->device->processor;
    Span to = span_of_view(move->to), from = span_of_view(move->from);
    if (move->from.place == SD_ON_HOST) {
        backend->write(processor, to, host_address(move->from));
    } else if (move->to.place == SD_ON_HOST) {
        backend->read(processor, host_address(move->to), from);
        processor_report_traps(processor);
    } else if (!views_overlap(move->to, move->from)) {
        backend->copy(processor, to, from);
    } else {
        Allocation *between = device_allocate(move->device, from.size);
        backend->copy(processor, span_of(between), from);
        backend->copy(processor, to, span_of(between));
        device_release(move->device, between);
    }
}

bool copy_view(SdDevice *device, SdView to, SdView from) {
    if (!to.size)
        return true;
    if (to.place == SD_ON_DEVICE || from.place == SD_ON_DEVICE)
        return run_on_device(device, copy_on_device, &(Move){device, to, from});
    memmove(host_address(to), host_address(from), to.size);
    return true;
}

bool sd_copy(SdDevice *device, SdView to, SdView from) {
    forget_messages();
    if (view_problem(device, to))
        return refuse("the view to copy to %s", view_problem(device, to));
    if (view_problem(device, from))
        return refuse("the view to copy from %s", view_problem(device, from));
    if (to.size != from.size)
        return refuse("cannot copy %llu bytes to a view of %llu", (unsigned long long)from.size,
                      (unsigned long long)to.size);
    announce_change(to, launch_recorder);
    return launch_recorder ? launch_recorder->copy(launch_recorder, device, to, from) : copy_view(device, to, from);
}
