// The libFuzzer harness for every reader; SD_FUZZ names the one. Whatever is accepted goes on through the passes, the
// interpreter and an emitter. A refusal is fine. A crash, a hang, invalid IR or a lossy round trip is a finding.
#include "ir/forms/formats.h"
#include "tools/driver/driver.h"
#include "tools/run/run.h"

#include <stdio.h>
#include <stdlib.h>

enum { INTERPRETER_STEPS = 20000, MOST_INSTRUCTIONS_TO_GO_ON = 20000 };

typedef struct {
    const uint8_t *bytes;
    size_t size;
} Input;

static void require(void (*check)(void *module), Module *module, const char *stage) {
    if (context_run(context_current(), check, module))
        return;
    const char *messages = context_take_diagnostics(context_current());
    if (strstr(messages, "limit") || strstr(messages, "not UTF-8"))
        fail(NO_LOC, "the input is past a limit, or JSON cannot hold its names");
    fprintf(stderr, "after %s: %s", stage, messages);
    abort();
}

static void check_round_trips(void *module) {
    Text text = NULL;
    module_write(&text, module, FORMAT_TEXT);
    for (Format form = FORMAT_TEXT; form <= FORMAT_JSON; form++) {
        Text stored = NULL, again = NULL;
        module_write(&stored, module, form);
        module_write(&again, module_read("<stored>", stored, arrlenu(stored)), FORMAT_TEXT);
        if (!equal(text, again))
            fail(NO_LOC, "form %d does not round-trip", form);
    }
}

static void verify(void *module) {
    module_forget_effects(module);
    module_verify(module);
}

static void after_pass(const Pass *pass, Module *module, void *unused) {
    (void)unused;
    require(verify, module, pass->name);
    uint32_t size = 0;
    FOR_EACH (function, module->functions)
        size += block_size(function->body);
    if (size > MOST_INSTRUCTIONS_TO_GO_ON)
        fail(NO_LOC, "too large to be worth the fuzzer's time");
}

static void interpret(void *module) {
    Kernel kernel = kernel_create(module, NULL);
    Dispatch dispatch = {.groups = {1, 1, 1}, .interp = {.max_steps = INTERPRETER_STEPS, .quiet = true}};
    kernel_run(&kernel, &interp_device, &dispatch);
}

static void compile(Module *module, Target target) {
    require(check_round_trips, module, "reading");
    Driver driver = {.options.target = target, .after = after_pass};
    run_standard_pipeline(&driver, module);
    context_run(context_current(), interpret, module);
    context_take_diagnostics(context_current());
    Text code = NULL;
    emit_reflection(&code, module, target);
    arrfree(code);
    emit_module(&driver, &code, module, &(EmitOptions){0});
}

static void read_array(const char *bytes, size_t size) {
    Type *elements[] = {T_F32, T_U64, type_vector(T_I32, 3), T_BOOL};
    Binding **bindings = NULL;
    bindings_add(&bindings, "array", type_buffer(SPACE_STORAGE, elements[size % COUNT_OF(elements)]),
                 (Layout){LAYOUT_STD430, false}, INTERP_BINDING_RULES);
    read_npy(bindings[0], "<fuzz>", bytes, size);
    Text again = NULL;
    write_npy(&again, bindings[0]);
}

static void consume(void *data) {
    const Input *input = data;
    const char *reader = getenv("SD_FUZZ"), *bytes = memcpy(allocate(input->size + 1), input->bytes, input->size);
    Target target = input->size % TARGET_COUNT;
    if (!reader || equal(reader, "slang")) {
        FrontendOptions options = {0};
        arrput(options.inputs, ((SourceInput){"fuzz.slang", bytes, input->size}));
        compile(compile_slang(&options), target);
    } else if (equal(reader, "npy")) {
        read_array(bytes, input->size);
    } else { // the three forms differ in their seeds
        compile(module_read("fuzz.sdir", bytes, input->size), target);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Context *context = context_create();
    context_run(context, consume, &(Input){bytes, size});
    context_destroy(context);
    return 0;
}
