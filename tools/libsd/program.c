// Each call works in a context of its own on a copy of the program, which rests as binary IR in between. So memory
// does not grow from call to call, and a call that fails changes nothing.
#include "tools/libsd/internal.h"

#include "ir/forms/formats.h"
#include "tools/driver/driver.h"

#include <stdlib.h>

bool try_to_keep(Kept *kept, const char *bytes, size_t size) {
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

bool run_for_program(Context *context, SdProgram *program, void (*body)(void *data), void *data) {
    bool succeeded = context && context_run(context, body, data);
    const char *messages = context ? context_take_diagnostics(context) : "error: out of memory\n";
    try_to_keep(&program->diagnostics, messages, strlen(messages));
    return succeeded;
}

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
    bool succeeded = run_for_program(context, call.program, body, &call);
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
