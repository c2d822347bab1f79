// The interpreter as a device of libsd, which works on the caller's memory in place.
#include "tools/runtime/backend.h"

typedef struct {
    Program program;
    Function *entry;
    Interpreter *interp;
} Interpreted;

static Processor *open_interpreter(uint32_t index) {
    if (index)
        fail(NO_LOC, "there is only one interpreter");
    Processor *processor = NEW(Processor);
    *processor = (Processor){&interp_backend, .name = "built-in interpreter"};
    return processor;
}

static Program *compile(Processor *processor, Dispatch *dispatch) {
    (void)processor;
    Interpreted *kernel = program_new(sizeof(Interpreted), dispatch);
    kernel->entry = dispatch->entry;
    return &kernel->program;
}

static void launch(Processor *processor, Program *program, const uint32_t groups[3], const Span *spans, Text *printed) {
    (void)processor;
    static char nothing;
    Interpreted *kernel = (Interpreted *)program;
    FOR_EACH (binding, program->bindings) {
        if (binding->kind != BINDING_BUFFER && binding->kind != BINDING_POINTER)
            continue;
        Span span = spans[binding_index];
        binding->borrowed = span.size ? (char *)(uintptr_t)span.start : &nothing;
        binding->borrowed_size = span.size;
    }
    // A run that fails leaves threads behind, so the next one gets a new interpreter.
    Interpreter *interp = kernel->interp ? kernel->interp : interp_create(kernel->entry->module, (InterpOptions){0});
    kernel->interp = NULL;
    interp_bind(interp, program->bindings);
    interp_dispatch(interp, kernel->entry, groups);
    kernel->interp = interp;
    Text output = interp_take_output(interp);
    if (output)
        text_append_span(printed, output, LEN(output));
    arrfree(output);
}

const Backend interp_backend = {
    .name = "interp",
    .rules = {LAYOUT_STD430, LAYOUT_STD140, LAYOUT_NATURAL},
    HOST_MEMORY_FUNCTIONS,
    .open = open_interpreter,
    .compile = compile,
    .launch = launch,
};
