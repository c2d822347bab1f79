#include "tools/gradcheck/launches.h"

#include <stdlib.h>

#include "ir/target/target.h"
#include "tools/driver/driver.h"

enum { LEAST_ELEMENTS = 1024 };

// ---- The kernels ----

static void start_launch(Launches *all, int which, Function *kernel, const GradcheckOptions *options) {
    Launch *launch = &all->launches[which];
    launch->kernel = (Kernel){kernel, bindings_create_as_declared(kernel->module, kernel, INTERP_BINDING_RULES), NULL};
    FOR_EACH (binding, all->data.bindings) {
        Binding *twin = NULL;
        FOR_EACH (own, launch->kernel.bindings)
            if (!twin && equal(own->name, binding->name) && !own->global == !binding->global)
                twin = own;
        arrput(launch->twins, twin);
    }
    launch->device = which == REFERENCE ? &interp_device : all->options->device;
    memcpy(launch->dispatch.groups, all->options->groups, sizeof launch->dispatch.groups);
    InterpOptions *interp = &launch->dispatch.interp;
    interp->max_steps = options->max_steps;
    interp->uneven_rounding = all->options->uneven_rounding ? all->options->uneven_rounding * LAUNCH_COUNT + which : 0;
    interp->wide = !interp->uneven_rounding;
    if (which == REFERENCE) {
        interp->track_decisions = true;
        interp->on_detach = hold_detached;
        interp->observer_data = &all->holder;
    } else {
        interp->quiet = interp->poison = true;
    }
}

static Function *reference_kernel(const Launches *all) {
    Function *isolated = isolate_function(all->kernel, FUNCTION_ENTRY);
    if (all->options->uneven_rounding) {
        run_passes(NULL, isolated->module, "pin");
        prepare_module(isolated->module, NULL, &interp_device, true);
        return find_entry(isolated->module, NULL);
    }
    Function *reference = make_reference(isolated);
    reference->attributes = isolated->attributes;
    reference->param_attributes = isolated->param_attributes;
    return reference;
}

// A derivative that goes into memory under one name may come out under another, so both need shadows.
static const char *names_for_sd_grad(const Launches *all) {
    Text names = NULL;
    FOR_EACH (name, all->options->wrt)
        text_printf(&names, "%s%s", name_index ? "," : "", name);
    FOR_EACH (view, all->views)
        text_printf(&names, ",%s,%s", view.view, view.buffer);
    return names;
}

typedef struct {
    Launches *all;
    const GradcheckOptions *options;
    Mode mode;
} Derivation;

static void derive(void *data) {
    const Derivation *d = data;
    Function *own = d->all->options->backward;
    Module *module = isolate_function(own ? own : d->all->kernel, FUNCTION_ENTRY)->module;
    if (!own)
        run_passes(
            NULL, module,
            format("grad(wrt=%s alone scatters%s)", names_for_sd_grad(d->all), d->mode == MODE_FWD ? " forward" : ""));
    module_verify(module);
    prepare_module(module, NULL, d->all->options->device, d->options->optimize);
    module_verify(module);
    start_launch(d->all, d->mode, find_entry(module, NULL), d->options);
}

// ---- The data ----

static void add_own_parameters(Launches *all, Function *backward) {
    FOR_EACH_OF (binding, bindings_create_as_declared(backward->module, backward, INTERP_BINDING_RULES)) {
        const Binding *known = binding_find(all->data.bindings, binding->name);
        if (!known)
            arrput(all->data.bindings, binding);
        else if (known->element != binding->element)
            fail(backward->loc, "'%s' holds another type here than in '%s'", binding->name, all->kernel->name);
    }
}

static View read_view(const Launches *all, const char *text) {
    const char *buffer = strchr(text, '=') + 1;
    char *end = (char *)buffer + strcspn(buffer, "+");
    const Binding *part = kernel_binding(&all->data, intern_span(text, strcspn(text, "=")));
    const Binding *whole = kernel_binding(&all->data, intern_span(buffer, end - buffer));
    View view = {part->name, whole->name, *end ? strtoull(end + 1, &end, 10) : 0};
    if (*end || view.first > UINT32_MAX)
        fail(NO_LOC, "'%s' must have the form VIEW=BUFFER or VIEW=BUFFER+N", text);
    if (part == whole || part->kind != BINDING_BUFFER || whole->kind != BINDING_BUFFER || part->parent ||
        whole->parent || part->element != whole->element)
        fail(NO_LOC, "'%s' must name two buffers with the same type of element", text);
    FOR_EACH (other, all->views)
        if (other.view == view.view || other.view == view.buffer || other.buffer == view.view)
            fail(NO_LOC, "'%s' is already a part of an overlap; name the whole buffer after each '='", text);
    return view;
}

static uint64_t elements_for_threads(const Launches *all) {
    uint32_t size[3];
    entry_group_size(all->kernel, size);
    double threads = 1;
    for (int axis = 0; axis < 3; axis++)
        threads *= (double)size[axis] * all->options->groups[axis];
    return (uint64_t)MIN(MAX(threads, LEAST_ELEMENTS), UINT32_MAX);
}

Launches *launches_create(Function *kernel, const KernelOptions *launch, const GradcheckOptions *options,
                          Gradcheck *check) {
    Launches *all = NEW(Launches);
    all->options = launch;
    all->kernel = kernel;
    all->elements = options->elements ? options->elements : elements_for_threads(all);
    all->data = (Kernel){kernel, bindings_create_as_declared(kernel->module, kernel, INTERP_BINDING_RULES), NULL};
    if (launch->backward) {
        add_own_parameters(all, launch->backward);
        check->unavailable[MODE_FWD] = "--backward gives only a reverse kernel";
    }
    FOR_EACH (text, launch->overlaps) {
        View view = read_view(all, text);
        arrput(all->views, view);
    }
    FOR_EACH (pair, launch->gradients)
        kernel_binding(&all->data, strchr(pair, '=') + 1);
    start_launch(all, REFERENCE, reference_kernel(all), options);
    for (Mode mode = 0; mode < MODE_COUNT; mode++) {
        if (check->unavailable[mode] || context_run(context_current(), derive, &(Derivation){all, options, mode}))
            continue;
        const char *messages = context_take_diagnostics(context_current());
        check->unavailable[mode] = first_error(messages);
        if (mode == MODE_BWD)
            check->messages = messages;
    }
    return all;
}

void launches_destroy(Launches *all) {
    for (int which = 0; which < LAUNCH_COUNT; which++)
        if (all->launches[which].device == &interp_device && all->launches[which].dispatch.compiled)
            interp_destroy(all->launches[which].dispatch.compiled);
    arrfree(all->holder.values);
}

// Most integer uniforms are counts and widths. If those were less than the threads, some would idle or race.
static void set_counts(const Launches *all, Binding *binding) {
    uint32_t size[3];
    entry_group_size(all->kernel, size);
    if (binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS)
        return;
    FOR_EACH_OF (leaf, binding_scalars(binding))
        if (kind_is_int(leaf.type->kind))
            leaf_write(binding->layout, leaf.type, binding->bytes + leaf.offset,
                       (uint64_t)size[0] * all->options->groups[0]);
}

void draw_kernel_inputs(Launches *all, uint64_t seed) {
    Random random = {seed};
    FOR_EACH (binding, all->data.bindings) {
        draw_binding(binding, &random, seed % 2, all->elements);
        draw_indices(binding, &random);
        set_counts(all, binding);
    }
    FOR_EACH (binding, all->data.bindings)
        describe_tensor(&all->data, binding);
    const char *lines = attribute_text(all->kernel->module->attributes, ATTR_TEST_INPUT);
    if (lines)
        apply_test_input(&all->data, lines);
    if (all->options->give_inputs)
        all->options->give_inputs(&all->data, all->options->data);
}

// ---- Running ----

static void clear_binding(Binding *binding) {
    size_t size = (LEN(binding->bytes) / 2 + 1) * sizeof(double);
    if (binding->bytes)
        memset(binding->bytes, 0, LEN(binding->bytes));
    binding->borrowed = NULL;
    binding->unrounded = memset(scratch_resize(binding->unrounded, size), 0, size);
}

static void copy_binding(Binding *to, const Binding *from) {
    memcpy(to->extent, from->extent, sizeof to->extent);
    if (from->bytes)
        memcpy(to->bytes, from->bytes, LEN(from->bytes));
    if (from->unrounded)
        memcpy(to->unrounded, from->unrounded, LEN(from->bytes) / 2 * sizeof(double));
}

// NULL if there is none.
static Binding *shadow_of(const Launch *launch, const char *name) {
    FOR_EACH (binding, launch->kernel.bindings) {
        Attribute *attributes =
            binding->global ? NULL : function_param_attributes(launch->kernel.entry, binding->param);
        const char *path = attribute_text(attributes, ATTR_SHADOW_OF);
        if (path && equal(path, name))
            return binding;
    }
    return NULL;
}

static void lend_memory(Binding *buffer, Binding *view, uint64_t first) {
    if (!buffer || !view)
        return;
    uint64_t offset = MIN(first * binding_stride(buffer), LEN(buffer->bytes));
    buffer->borrowed = buffer->bytes;
    buffer->borrowed_size = LEN(buffer->bytes);
    view->borrowed = buffer->bytes + offset;
    view->borrowed_size = buffer->borrowed_size - offset;
    scratch_free(view->unrounded);
    view->unrounded = buffer->unrounded + offset / 2;
}

static bool is_view(const Launches *all, const Binding *binding) { return view_named(all, binding->name); }

void reset_launch(Launches *all, int which) {
    Launch *launch = &all->launches[which];
    FOR_EACH (twin, launch->twins) {
        const Binding *source = all->data.bindings[twin_index];
        if (twin && LEN(twin->bytes) < LEN(source->bytes))
            binding_resize(twin, LEN(source->bytes));
    }
    FOR_EACH (binding, launch->kernel.bindings) {
        if (binding->borrowed && binding->borrowed != binding->bytes) // so `unrounded` is another's too
            binding->unrounded = NULL;
        clear_binding(binding);
    }
    FOR_EACH (twin, launch->twins) {
        const Binding *source = all->data.bindings[twin_index];
        if (!twin || holds_gradients(all, source))
            continue;
        copy_binding(twin, source);
        Binding *shadow = shadow_of(launch, source->name);
        if (shadow && shadow->kind == BINDING_VALUE) // a tensor, whose shadow has its shape
            copy_binding(shadow, source);
    }
    FOR_EACH (view, all->views) {
        Binding **own = launch->kernel.bindings;
        lend_memory(binding_find(own, view.buffer), binding_find(own, view.view), view.first);
        lend_memory(shadow_of(launch, view.buffer), shadow_of(launch, view.view), view.first);
    }
}

void continue_from_reference(Launches *all, int which) {
    FOR_EACH (twin, all->launches[which].twins) {
        const Binding *result = all->launches[REFERENCE].twins[twin_index];
        const Binding *source = all->data.bindings[twin_index];
        if (twin && result && !holds_gradients(all, source) && !is_view(all, source))
            copy_binding(twin, result);
    }
}

void run_launch(Launches *all, int which) {
    Launch *launch = &all->launches[which];
    kernel_run(&launch->kernel, launch->device, &launch->dispatch);
    arrfree(launch->dispatch.printed);
}

static const char *first_difference(const Binding *before, const Binding *after) {
    uint64_t stride = 0;
    Leaf *leaves = numbers_in(before, &stride);
    for (uint64_t start = 0; start + stride <= LEN(before->bytes); start += stride)
        FOR_EACH (leaf, leaves)
            if (leaf_read(before->layout, leaf.type, before->bytes + start + leaf.offset) !=
                leaf_read(after->layout, leaf.type, after->bytes + start + leaf.offset))
                return scalar_name(before, start / stride, leaf_index);
    return NULL;
}

const char *first_change(const Launches *all, int which) {
    FOR_EACH (twin, all->launches[which].twins) {
        const Binding *source = all->data.bindings[twin_index];
        if (!twin || !binding_is_writable(twin) || !LEN(source->bytes) || holds_gradients(all, source) ||
            memcmp(twin->bytes, source->bytes, LEN(source->bytes)) == 0)
            continue;
        const char *name = first_difference(source, twin);
        if (name)
            return name;
    }
    return NULL;
}
