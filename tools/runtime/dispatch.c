// Runs a kernel whose data is in the bytes of its bindings, as sd-run's is, on a backend.
#include "ir/target/bindings.h"
#include "passes/host/host.h"
#include "tools/runtime/backend.h"
#include "tools/runtime/parameters.h"

// One parameter, among the dispatch's bindings and among those of the kernel as it is compiled.
typedef struct {
    Site given, compiled;
} Route;

typedef struct {
    Processor *processor;
    Program *program;
    Route *routes;     // none if both have the same bindings
    Binding **sources; // for each of the program's bindings, the one whose bytes fill its memory; or NULL
    Span *spans;
} Runner;

static bool holds_memory(const Binding *binding) {
    return binding->kind != BINDING_VALUE && binding->kind != BINDING_CONSTANTS && !type_is_sampler(binding->type);
}

static bool lacks_any(const Backend *backend, Binding **bindings) {
    FOR_EACH (binding, bindings)
        if ((binding->kind == BINDING_TEXTURE && !backend->has_textures) ||
            (binding->kind == BINDING_CONSTANTS && backend->lacks_constant_buffers))
            return true;
    return false;
}

// Rewrites the kernel without what the backend lacks, and returns its new bindings.
static Binding **reroute(Runner *runner, const Backend *backend, Dispatch *dispatch) {
    HostParameter *parameters = find_host_parameters(dispatch->entry, false);
    pass_size_resource_arrays(dispatch->module);
    if (!backend->has_textures)
        pass_textures_to_buffers(dispatch->module);
    if (backend->lacks_constant_buffers)
        pass_inline_constant_buffers(dispatch->module);
    Binding **bindings = bindings_create(dispatch->module, dispatch->entry, backend->rules);
    runner->sources = NEW_ARRAY(Binding *, LEN(bindings));
    FOR_EACH (parameter, parameters) {
        Route route = {find_site(dispatch->bindings, &parameter), find_site(bindings, &parameter)};
        if (route.given.resource >= 0)
            runner->sources[route.compiled.resource] = dispatch->bindings[route.given.resource];
        arrput(runner->routes, route);
    }
    return bindings;
}

static void release_memory(Runner *runner) {
    FOR_EACH (binding, runner->program->bindings) {
        (void)binding;
        if (runner->spans[binding_index].allocation)
            runner->processor->backend->release(runner->processor, runner->spans[binding_index].allocation);
        runner->spans[binding_index] = (Span){0};
    }
}

static void retire(void *data) {
    Runner *runner = data;
    release_memory(runner);
    program_retire(runner->processor, runner->program);
}

// A context runs its clean-ups when it is no longer the current one.
static void close_runner(void *data) { context_run(((Runner *)data)->program->context, retire, data); }

void compile_on_processor(Processor *processor, Dispatch *dispatch) {
    const Backend *backend = processor->backend;
    Runner *runner = NEW(Runner);
    runner->processor = processor;
    Dispatch compiled = *dispatch;
    if (lacks_any(backend, dispatch->bindings)) {
        compiled.bindings = reroute(runner, backend, dispatch);
    } else {
        runner->sources = NEW_ARRAY(Binding *, LEN(dispatch->bindings));
        FOR_EACH (binding, dispatch->bindings)
            runner->sources[binding_index] = holds_memory(binding) ? binding : NULL;
    }
    runner->spans = NEW_ARRAY(Span, LEN(compiled.bindings));
    runner->program = backend->compile(runner->processor, &compiled);
    context_defer(close_runner, runner);
    dispatch->compiled = runner;
}

static void copy_values(const Route *route, Binding **given) {
    if (route->given.resource >= 0) {
        scalars_write(&route->compiled.scalars, given[route->given.resource]->extent);
        return;
    }
    char *value = scratch_zeroed((size_t)LEN(route->given.scalars.offsets) * route->given.scalars.size);
    scalars_read(&route->given.scalars, value);
    scalars_write(&route->compiled.scalars, value);
    scratch_free(value);
}

static void upload(Runner *runner, uint32_t index) {
    Processor *processor = runner->processor;
    const Backend *backend = processor->backend;
    const Binding *source = runner->sources[index];
    bool is_image = source->kind == BINDING_TEXTURE && backend->has_textures;
    uint64_t size = LEN(source->bytes);
    Allocation *allocation = is_image ? backend->allocate_texture(processor, source)
                                      : backend->allocate(processor, shader_buffer_size(source), false);
    runner->spans[index] = (Span){allocation, allocation->start, size};
    if (size < allocation->size)
        backend->zero(processor, span_of(allocation));
    if (size)
        backend->write(processor, runner->spans[index], source->bytes);
    if (backend->memory == MEMORY_IN_BUFFERS) // which cannot bind nothing
        runner->spans[index].size = allocation->size;
}

static double time_launch(Runner *runner, const uint32_t groups[3]) {
    Processor *processor = runner->processor;
    const Backend *backend = processor->backend;
    Text dropped = NULL;
    double start = seconds_now();
    if (backend->start_timer)
        backend->start_timer(processor);
    backend->launch(processor, runner->program, groups, runner->spans, &dropped);
    double seconds = backend->stop_timer ? backend->stop_timer(processor) : -1;
    backend->wait(processor);
    arrfree(dropped);
    return seconds >= 0 ? seconds : seconds_now() - start;
}

void run_on_backend(const Backend *backend, Dispatch *dispatch) {
    if (!dispatch->compiled)
        compile_on_processor(backend->open(0), dispatch);
    Runner *runner = dispatch->compiled;
    uint32_t count = LEN(runner->program->bindings);
    release_memory(runner);
    FOR_EACH (route, runner->routes)
        copy_values(&route, dispatch->bindings);
    for (uint32_t i = 0; i < count; i++)
        if (runner->sources[i])
            upload(runner, i);

    dispatch->printed = NULL;
    program_launch(runner->processor, runner->program, dispatch->groups, runner->spans, &dispatch->printed);
    processor_wait(runner->processor);
    for (uint32_t i = 0; i < count; i++) {
        Binding *source = runner->sources[i];
        if (source && binding_is_writable(source) && LEN(source->bytes))
            backend->read(runner->processor, source->bytes,
                          (Span){runner->spans[i].allocation, runner->spans[i].start, LEN(source->bytes)});
    }
    for (uint32_t i = 0; i < dispatch->timed_runs; i++) {
        double seconds = time_launch(runner, dispatch->groups);
        arrput(dispatch->seconds, seconds);
    }
}
