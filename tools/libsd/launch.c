// Checks a launch's arguments, puts them where the compiled kernel looks for them, and launches it.
#include "tools/libsd/internal.h"

_Thread_local Recorder *launch_recorder;

typedef unsigned long long Count; // for printf

// ---- Checking ----

static bool is_given(const SdArgument *argument) { return argument->view.place != SD_NOWHERE; }
static bool is_used(const SdKernel *kernel, uint32_t index) { return kernel->host_parameters[index].used; }

static bool check_tensor(const SdParameter *parameter, const SdArgument *argument) {
    if (argument->rank > SD_MAX_RANK)
        return refuse("'%s' has %u axes, and a tensor view takes %d", parameter->name, argument->rank, SD_MAX_RANK);
    uint64_t last = 0;
    for (uint32_t axis = 0; axis < argument->rank; axis++) {
        if (!argument->shape[axis])
            return true;
        uint64_t reach = (uint64_t)(argument->shape[axis] - 1) * argument->strides[axis];
        if (reach > UINT32_MAX)
            return refuse("'%s' spans more than 4 GiB along axis %u, which a tensor view cannot", parameter->name,
                          axis);
        last += reach;
    }
    if (last >= argument->view.size)
        return refuse("the shape and strides of '%s' lead outside its %llu bytes", parameter->name,
                      (Count)argument->view.size);
    return true;
}

static bool check_texture(const SdParameter *parameter, const SdArgument *argument) {
    if (argument->rank != parameter->axes)
        return refuse("'%s' is a %s, whose shape has %u axes, not %u", parameter->name, parameter->type,
                      parameter->axes, argument->rank);
    double size = (double)parameter->size;
    for (uint32_t axis = 0; axis < argument->rank; axis++)
        size *= argument->shape[axis];
    if (size != (double)argument->view.size)
        return refuse("the shape of '%s' needs %.0f bytes, not %llu", parameter->name, size,
                      (Count)argument->view.size);
    return true;
}

static bool check_argument(const SdKernel *kernel, uint32_t index, const SdArgument *argument) {
    const SdParameter *parameter = &kernel->parameters[index];
    SdView view = argument->view;
    const char *problem = view_problem(kernel->module->device, view);
    if (problem)
        return refuse("'%s' %s", parameter->name, problem);
    if (parameter->kind == SD_VALUE)
        return view.size == parameter->size || refuse("'%s' is a %s, which takes %llu bytes, not %llu", parameter->name,
                                                      parameter->type, (Count)parameter->size, (Count)view.size);
    bool is_copied = view.place == SD_ON_HOST && !uses_host_memory(kernel->module->device);
    uint32_t alignment = is_copied ? 1 : kernel->demands[index].alignment;
    if (view.size && view.start & (alignment - 1))
        return refuse("'%s' must start at a multiple of %u bytes", parameter->name, alignment);
    if (parameter->kind == SD_TENSOR)
        return check_tensor(parameter, argument);
    if (parameter->kind == SD_POINTER || !parameter->size)
        return true;
    if (view.size % parameter->size)
        return refuse("%llu bytes do not fit '%s', a %s whose elements take %llu", (Count)view.size, parameter->name,
                      parameter->type, (Count)parameter->size);
    if (view.size > UINT32_MAX && view.size / parameter->size > UINT32_MAX)
        return refuse("'%s' has more than %u elements, which a kernel cannot index", parameter->name, UINT32_MAX);
    return parameter->kind != SD_TEXTURE || check_texture(parameter, argument);
}

bool check_launch_arguments(const SdKernel *kernel, const SdArgument *arguments) {
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const SdParameter *parameter = &kernel->parameters[i];
        if (!is_given(&arguments[i]) && parameter->required)
            return refuse("'%s' needs an argument for '%s', a %s", kernel->name, parameter->name, parameter->type);
        if (is_given(&arguments[i]) && !check_argument(kernel, i, &arguments[i]))
            return false;
    }
    return true;
}

static bool is_overwritten_by_another(const SdKernel *kernel, const SdArgument *arguments, uint32_t index) {
    for (uint32_t other = 0; other < kernel->parameter_count; other++)
        if (kernel->parameters[other].written && other != index &&
            views_overlap(arguments[index].view, arguments[other].view))
            return true;
    return false;
}

bool value_stays_on_device(const SdKernel *kernel, const SdArgument *arguments, uint32_t index) {
    SdView view = arguments[index].view;
    if (view.place != SD_ON_DEVICE || !kernel->demands[index].can_stay_on_device || index >= MOST_VALUES_ON_DEVICE)
        return false;
    bool has_addresses = backend_of(kernel->module->device)->memory == MEMORY_ADDRESSED;
    uint64_t alignment = has_addresses ? kernel->demands[index].alignment : kernel->parameters[index].size;
    return view.start % alignment == 0 && !is_overwritten_by_another(kernel, arguments, index);
}

// A device binds whole words from a round offset. Memory of the host is copied to one, but with all that it overlaps.
static bool can_bind_directly(const SdKernel *kernel, const SdArgument *arguments, uint32_t index) {
    SdView view = arguments[index].view;
    if (!view.size || view.size % sizeof(uint32_t))
        return false;
    if (view.place == SD_ON_DEVICE)
        return span_of_view(view).start % kernel->module->device->processor->binding_alignment == 0;
    for (uint32_t other = 0; other < kernel->parameter_count; other++)
        if (views_overlap(view, arguments[other].view) && arguments[other].view.start < view.start)
            return false;
    return true;
}

static Circumstances find_circumstances(const SdKernel *kernel, const SdArgument *arguments) {
    Circumstances found = {0};
    bool binds_buffers = backend_of(kernel->module->device)->memory == MEMORY_IN_BUFFERS;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const SdParameter *parameter = &kernel->parameters[i];
        if (parameter->kind != SD_VALUE)
            found.overlaps |=
                (parameter->read || parameter->written) && is_overwritten_by_another(kernel, arguments, i);
        else if (value_stays_on_device(kernel, arguments, i))
            found.values_on_device |= 1ULL << i;
        bool is_bound = parameter->kind != SD_VALUE || is_read_from_device(found, i);
        if (binds_buffers && is_bound && is_used(kernel, i))
            found.has_offsets |= !can_bind_directly(kernel, arguments, i);
    }
    return found;
}

// ---- The host's memory on a GPU ----

// A copy of the host's memory. Arguments that overlap share one, so that they overlap on the device too.
typedef struct {
    SdView original;
    Allocation *copy;
} Staged;

typedef struct {
    SdKernel *kernel;
    SdDevice *device;
    Variant *variant;
    const uint32_t *groups;
    const SdArgument *arguments;
    Staged *staged;
} Launch;

static bool needs_copy(const Launch *launch, uint32_t index) {
    SdView view = launch->arguments[index].view;
    return view.place == SD_ON_HOST && view.size && launch->kernel->parameters[index].kind != SD_VALUE &&
           is_used(launch->kernel, index);
}

static void stage_host_memory(Launch *launch) {
    for (uint32_t index = 0; index < launch->kernel->parameter_count; index++) {
        if (!needs_copy(launch, index))
            continue;
        SdView joined = launch->arguments[index].view;
        for (uint32_t i = LEN(launch->staged); i--;) {
            SdView other = launch->staged[i].original;
            if (!views_overlap(joined, other))
                continue;
            uint64_t end = MAX(joined.start + joined.size, other.start + other.size);
            joined.start = MIN(joined.start, other.start);
            joined.size = end - joined.start;
            arrdelswap(launch->staged, i);
        }
        arrput(launch->staged, ((Staged){joined, NULL}));
    }
    FOR_EACH (staged, launch->staged) {
        Allocation *copy = launch->staged[staged_index].copy = device_allocate(launch->device, staged.original.size);
        backend_of(launch->device)->write(launch->device->processor, span_of(copy), host_address(staged.original));
    }
}

static Span span_on_device(const Launch *launch, uint32_t index) {
    SdView view = launch->arguments[index].view;
    if (!view.size || !is_used(launch->kernel, index))
        return (Span){0};
    FOR_EACH (staged, launch->staged) {
        if (!views_overlap(view, staged.original))
            continue;
        uint64_t offset = view.start - staged.original.start;
        if (offset % launch->kernel->demands[index].alignment)
            fail(NO_LOC, "'%s' must start a multiple of %u bytes after the argument that it overlaps",
                 launch->kernel->parameters[index].name, launch->kernel->demands[index].alignment);
        return (Span){staged.copy, staged.copy->start + offset, view.size};
    }
    return span_of_view(view);
}

static void read_back(const Launch *launch) {
    Processor *processor = launch->device->processor;
    for (uint32_t i = 0; i < launch->kernel->parameter_count; i++)
        if (needs_copy(launch, i) && launch->kernel->parameters[i].written)
            processor->backend->read(processor, host_address(launch->arguments[i].view), span_on_device(launch, i));
    processor_report_traps(processor);
}

static void release_staged(void *data) {
    Launch *launch = data;
    FOR_EACH (staged, launch->staged)
        if (staged.copy)
            device_release(launch->device, staged.copy);
    arrfree(launch->staged);
}

// ---- Placing arguments ----

static void place_value(const Launch *launch, uint32_t index) {
    const Scalars *scalars = &launch->variant->sites[index].scalars;
    SdView view = launch->arguments[index].view;
    if (!is_used(launch->kernel, index))
        return; // fetching it from the device would wait for nothing
    if (view.place == SD_ON_HOST) {
        scalars_write(scalars, host_address(view));
    } else if (view.place == SD_ON_DEVICE) {
        void *value = scratch_zeroed(view.size);
        backend_of(launch->device)->read(launch->device->processor, value, span_of_view(view));
        scalars_write(scalars, value);
        scratch_free(value);
    } else if (launch->kernel->host_parameters[index].has_default) {
        scalars_write(scalars, &launch->variant->defaults[index]);
    }
}

static void place_shape(const Site *site, SdParameterKind kind, const SdArgument *argument) {
    uint32_t words[TENSOR_WORDS] = {0}, rank = argument->rank;
    if (kind == SD_TEXTURE) {
        for (uint32_t axis = 0; axis < 3; axis++)
            words[axis] = axis < rank ? argument->shape[rank - 1 - axis] : 1;
    } else {
        memcpy(words, argument->strides, rank * sizeof *words);
        memcpy(words + TENSOR_MAX_RANK, argument->shape, rank * sizeof *words);
        words[TENSOR_WORDS - 1] = rank;
    }
    scalars_write(&site->scalars, words);
}

// Moves the start of the span back to where the device can bind it, a whole number of elements earlier.
static Span widen_to_binding(const Launch *launch, uint32_t index, Span span) {
    const SdParameter *parameter = &launch->kernel->parameters[index];
    uint64_t alignment = launch->device->processor->binding_alignment, stride = MAX(parameter->size, 1);
    uint64_t before = span.start % alignment;
    for (uint64_t tries = 0; before % stride && tries < stride; tries++)
        before += alignment;
    if (before % stride || before > span.start)
        fail(NO_LOC, "on %s, '%s' must start a whole number of its %llu-byte elements into its buffer",
             sd_device_name(launch->device), parameter->name, (Count)stride);
    uint32_t range[] = {before / stride, span.size / stride};
    scalars_write(&launch->variant->sites[index].range, range);
    return (Span){span.allocation, span.start - before, span.size ? span.size + before : 0};
}

static void place_resource(const Launch *launch, uint32_t index) {
    const Site *site = &launch->variant->sites[index];
    Span span = span_on_device(launch, index);
    if (site->scalars.binding)
        place_shape(site, launch->kernel->parameters[index].kind, &launch->arguments[index]);
    launch->variant->spans[site->resource] = site->range.binding ? widen_to_binding(launch, index, span) : span;
}

static void place_and_launch(void *data) {
    Launch *launch = data;
    if (!uses_host_memory(launch->device))
        stage_host_memory(launch);
    for (uint32_t i = 0; i < launch->kernel->parameter_count; i++) {
        if (launch->variant->sites[i].resource < 0)
            place_value(launch, i);
        else
            place_resource(launch, i);
    }
    Text printed = NULL;
    program_launch(launch->device->processor, launch->variant->program, launch->groups, launch->variant->spans,
                   &printed);
    if (printed) {
        add_printed(printed);
        arrfree(printed);
    }
    if (launch->staged)
        read_back(launch);
}

// ---- Launching ----

bool launch_groups(SdKernel *kernel, const uint32_t groups[3], const SdArgument *arguments) {
    if (!groups[0] || !groups[1] || !groups[2])
        return true;
    Launch launch = {kernel, kernel->module->device, .groups = groups, .arguments = arguments};
    Circumstances circumstances = find_circumstances(kernel, arguments);
    bool succeeded = false;
    pthread_mutex_lock(&kernel->lock);
    launch.variant = kernel_variant(kernel, circumstances);
    if (launch.variant && uses_host_memory(launch.device))
        succeeded = run_reporting(kernel->context, place_and_launch, &launch);
    else if (launch.variant)
        succeeded = run_on_device(launch.device, place_and_launch, &launch);
    pthread_mutex_unlock(&kernel->lock);
    if (launch.staged)
        clean_up_on_device(launch.device, release_staged, &launch);
    return succeeded;
}

static void announce_writes(const SdKernel *kernel, const SdArgument *arguments) {
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        SdBuffer *buffer = arguments[i].view.buffer;
        if (buffer && kernel->parameters[i].kind == SD_POINTER) // the kernel may store it for another
            make_public(buffer);
        else if (kernel->parameters[i].written)
            announce_change(arguments[i].view, launch_recorder);
    }
}

bool sd_launch(SdKernel *kernel, const uint32_t threads[3], const SdArgument *arguments) {
    forget_messages();
    forget_printed();
    uint32_t groups[3];
    for (int axis = 0; axis < 3; axis++)
        groups[axis] = threads[axis] / kernel->group_size[axis] + (threads[axis] % kernel->group_size[axis] != 0);
    if (!check_launch_arguments(kernel, arguments))
        return false;
    announce_writes(kernel, arguments);
    if (launch_recorder)
        return launch_recorder->launch(launch_recorder, kernel, groups, arguments);
    return launch_groups(kernel, groups, arguments);
}
