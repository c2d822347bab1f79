// Makes and keeps the kernels that a tape derives from one: a derivative for each way in which it is bound.
//
// The results live in the kernel's context, under its lock. Each derived kernel has a module to itself.
#include "tools/libsd/tape/tape.h"

#include "ir/analysis/origins.h"
#include "ir/forms/formats.h"
#include "ir/target/bindings.h"
#include "tools/driver/driver.h"
#include "tools/run/run.h"

// ---- Derived kernels ----

static void release_module(void *module) { sd_module_release(module); }

// Gives the one entry point of `ir` a module, which is the caller's to release.
static SdKernel *load_derived(SdDevice *device, Module *ir, SdModule **module) {
    Text bytes = NULL;
    stop_if_errors();
    module_write(&bytes, ir, FORMAT_BINARY);
    *module = module_from_ir(device, bytes, LEN(bytes));
    require(*module);
    SdKernel *kernel = sd_module_kernel(*module, sd_module_kernel_name(*module, 0));
    require(kernel);
    return kernel;
}

typedef struct {
    SdKernel *kernel;
    const Binds *binds;
    DerivativeKind kind;
    uint32_t max_iters;
    Derivative *derivative;
    SdModule *module;
    SdKernel *derived;
    bool carries;
} Deriving;

// Runs `body` in a context that lasts no longer. Returns its errors, or NULL.
static const char *derive(Deriving *job, void (*body)(void *job)) {
    Context *context = context_create();
    if (!context)
        fail(NO_LOC, "out of memory");
    bool succeeded = context_run(context, body, job);
    const char *errors = succeeded ? NULL : context_take_diagnostics(context);
    if (errors)
        errors = intern_span(errors, strlen(errors) - 1);
    context_destroy(context);
    forget_messages(); // the warnings of the kernel itself, over again
    if (job->module)
        context_defer(release_module, job->module);
    return errors;
}

static void pin(void *data) {
    Deriving *job = data;
    Function *entry = fresh_entry(job->kernel);
    run_passes(NULL, entry->module, "pin");
    if (job->carries)
        add_carried_copies(entry);
    job->derived = load_derived(job->kernel->module->device, entry->module, &job->module);
}

static void make_pinned(void *data) {
    Deriving *job = data;
    Study *study = job->kernel->study;
    const char *errors = study->pinned[job->carries] ? NULL : derive(job, pin);
    if (errors)
        fail(NO_LOC, "cannot prepare %s() for a tape:\n%s", job->kernel->name, errors);
    if (!study->pinned[job->carries])
        study->pinned[job->carries] = job->derived;
}

SdKernel *pinned_kernel(SdKernel *kernel, bool carries) {
    if (!kernel->study->pinned[carries])
        require(run_for_kernel(kernel, make_pinned, &(Deriving){.kernel = kernel, .carries = carries}));
    return kernel->study->pinned[carries];
}

// ---- Parameters, as sd-grad names them ----

typedef struct {
    const char *name;
    Type *type;
    Attribute **attributes;
} Root;

// In the order of HostParameter.root.
static Root *find_roots(Function *entry) {
    Root *roots = NULL;
    FOR_EACH (global, entry->module->globals)
        if (global->address->type->space == SPACE_UNIFORM)
            arrput(roots, ((Root){global->name, global->address->type->element, &global->attributes}));
    while (LEN(entry->param_attributes) < LEN(function_params(entry)))
        arrput(entry->param_attributes, NULL);
    FOR_EACH (param, function_params(entry))
        arrput(roots, ((Root){param->name, param->type, &entry->param_attributes[param_index]}));
    return roots;
}

// The part of a root that has one shadow, and holds a parameter.
typedef struct {
    const char *path;
    uint32_t *indices; // into the arrays of resources on the way there
    uint64_t offset;   // of a value within it
    bool is_transposed;
} Part;

static Part part_holding(const Root *roots, const HostParameter *parameter) {
    Part part = {.path = roots[parameter->root].name};
    Type *type = roots[parameter->root].type;
    Layout layout = {LAYOUT_C, false};
    FOR_EACH (step, parameter->path) {
        while (type_is_constant_buffer(type))
            type = type->element;
        if (holds_resources(type) && type->kind == TYPE_ARRAY) {
            arrput(part.indices, step);
        } else if (holds_resources(type)) {
            part.path = format("%s.%s", part.path, type->fields[step].name);
        } else if (type->kind == TYPE_ARRAY) {
            part.offset += step * layout_stride(layout, type->element);
        } else {
            part.offset += layout_field_offset(layout, type, step);
            layout = layout_with_attributes(layout, type->fields[step].attributes);
        }
        type = type_member(type, step);
    }
    part.is_transposed = layout.column_major && type_contains(type, TYPE_MATRIX);
    return part;
}

static bool is_data(const HostParameter *parameter) { return !holds_resources(parameter->type); }

// ---- Derivatives ----

static void tell_of_overlaps(const Deriving *job, Function *entry) {
    const SdKernel *kernel = job->kernel;
    Root *roots = find_roots(entry);
    uint32_t *groups = NEW_ARRAY(uint32_t, LEN(roots));
    for (uint32_t i = 0; i < LEN(roots); i++)
        groups[i] = i;
    bool overwrites_read_only = false;
    FOR_EACH (parameter, kernel->study->parameters) {
        uint32_t first = job->binds[parameter_index].overlap_group;
        uint32_t lost = groups[parameter.root], kept = groups[kernel->host_parameters[first].root];
        for (uint32_t i = 0; lost != kept && i < LEN(roots); i++)
            groups[i] = groups[i] == lost ? kept : groups[i];
        for (uint32_t i = 0; parameter.written && i < kernel->parameter_count; i++)
            overwrites_read_only |= job->binds[i].overlap_group == first && kernel->demands[i].is_read_only;
    }
    FOR_EACH (root, roots)
        if (holds_resources(root.type))
            set_attribute_number(root.attributes, ATTR_OVERLAP_GROUP, groups[root_index]);
    if (overwrites_read_only)
        run_passes(NULL, entry->module, "aliasing");
}

static Function *run_grad(const Deriving *job, Function *entry, const Part *parts) {
    Module *ir = entry->module;
    Text pass = NULL;
    static const char *const options[] = {[FORWARD] = " forward", [BACKWARD] = "", [BACKWARD_WITH_SUMS] = " with-sums"};
    text_printf(&pass, "grad(alone max-iters=%u%s", job->max_iters, options[job->kind]);
    for (uint32_t i = 0; i < job->kernel->parameter_count; i++)
        if (job->binds[i].is_varied)
            text_printf(&pass, " wrt=%s", parts[i].path);
    text_append(&pass, ")");
    run_passes(NULL, ir, pass);
    return find_entry(ir, NULL);
}

static bool may_overflow(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_TRAP && strstr(inst->text, OVERFLOW_WORDS))
                return true;
    return false;
}

static int32_t find_shadow(const SdKernel *derived, const Root *roots, Part part) {
    FOR_EACH (candidate, derived->host_parameters) {
        const char *path = attribute_text(*roots[candidate.root].attributes, ATTR_SHADOW_OF);
        if (path && equal(path, part.path) && LEN(candidate.path) == LEN(part.indices) &&
            (!part.indices || memcmp(candidate.path, part.indices, LEN(part.indices) * sizeof *part.indices) == 0))
            return (int32_t)candidate_index;
    }
    return -1;
}

static void differentiate(void *data) {
    Deriving *job = data;
    const SdKernel *kernel = job->kernel;
    Function *entry = fresh_entry(kernel);
    Root *roots = find_roots(entry);
    Part *parts = NEW_ARRAY(Part, kernel->parameter_count);
    FOR_EACH (parameter, kernel->host_parameters)
        parts[parameter_index] = part_holding(roots, &parameter);
    tell_of_overlaps(job, entry);
    entry = run_grad(job, entry, parts);

    roots = find_roots(entry);
    FOR_EACH (root, roots) // a host gives a value's matrices by rows, whatever they declare
        FOR_EACH (parameter, has_attribute(*root.attributes, ATTR_SHADOW_OF) ? kernel->host_parameters : NULL)
            if (is_data(&parameter) &&
                equal(attribute_text(*root.attributes, ATTR_SHADOW_OF), parts[parameter_index].path))
                set_attribute_text(root.attributes, ATTR_MATRIX_LAYOUT, "row");
    SdKernel *derived = load_derived(kernel->module->device, entry->module, &job->module);

    Derivative *derivative = job->derivative;
    FOR_EACH (parameter, kernel->host_parameters) {
        uint32_t i = parameter_index;
        int32_t shadow = takes_floats(kernel->study, i) ? find_shadow(derived, roots, parts[i]) : -1;
        derivative->roles[i] = (Role){shadow, parts[i].offset, derived->parameters[i].read,
                                      .is_rewritten = derived->parameters[i].written};
        if (job->binds[i].is_varied && is_data(&parameter) && parts[i].is_transposed)
            fail(NO_LOC, "'%s' is a `column_major` member of a uniform; pass it in a buffer", parameter.name);
    }
    derivative->may_overflow = may_overflow(derived->spare_entry->module);
    derivative->kernel = derived;
}

static void make_derivative(void *data) {
    Deriving *job = data;
    uint32_t count = job->kernel->parameter_count;
    Derivative *derivative = job->derivative = NEW(Derivative);
    derivative->primal = job->kernel;
    derivative->binds = memcpy(NEW_ARRAY(Binds, count), job->binds, count * sizeof(Binds));
    derivative->roles = NEW_ARRAY(Role, count);
    derivative->kind = job->kind;
    derivative->max_iters = job->max_iters;
    derivative->failure = derive(job, differentiate);
}

static Derivative *known_derivative(const SdKernel *kernel, const Binds *binds, DerivativeKind kind) {
    Derivative *known = kernel->study->derivatives;
    while (known && (known->kind != kind || memcmp(known->binds, binds, kernel->parameter_count * sizeof *binds) != 0))
        known = known->next;
    return known;
}

static void add_derivative(void *data) {
    Deriving *job = data;
    job->derivative = known_derivative(job->kernel, job->binds, job->kind); // by another thread
    if (job->derivative)
        return;
    make_derivative(job);
    job->derivative->next = job->kernel->study->derivatives;
    job->kernel->study->derivatives = job->derivative;
}

const Derivative *find_derivative(SdKernel *kernel, const Binds *binds, DerivativeKind kind) {
    Deriving job = {kernel, binds, kind, .derivative = known_derivative(kernel, binds, kind)};
    if (!job.derivative)
        require(run_for_kernel(kernel, add_derivative, &job));
    return job.derivative;
}

const Derivative *largest_derivative(const Derivative *derivative) {
    while (derivative->larger)
        derivative = derivative->larger;
    return derivative;
}

bool enlarge_derivative(const Derivative *derivative, uint32_t max_iters) {
    if (derivative->max_iters >= max_iters)
        return false;
    Deriving job = {derivative->primal, derivative->binds, BACKWARD, .max_iters = max_iters};
    require(run_for_kernel(job.kernel, make_derivative, &job));
    if (job.derivative->failure)
        fail(NO_LOC, "cannot give the loops of %s() room for %u iterations:\n%s", job.kernel->name, max_iters,
             job.derivative->failure);
    ((Derivative *)derivative)->larger = job.derivative;
    return true;
}
