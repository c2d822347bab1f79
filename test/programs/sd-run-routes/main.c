#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test/programs/sd-run-routes/routes.h"
#include "tools/bin/sd-run.c" // NOLINT(bugprone-suspicious-include): the same program, with the list below

const Device *const devices[] = {&interp_device, &hlsl_device, &metal_device, NULL};

const Device *device_named(const char *name) {
    const Device *const *device = devices;
    while (*device && !equal((*device)->name, name))
        device++;
    return *device;
}

static void remove_file(void *path) { unlink(path); }

const char *compile_to_file(const char *command, Text source) {
    Text path = NULL;
    text_printf(&path, "%s/sd-route-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    int file = mkstemp(path);
    if (file < 0)
        fail(NO_LOC, "cannot make %s", path);
    close(file);
    context_defer(remove_file, path);
    setenv("OUT", path, true);
    FILE *compiler = popen(command, "w"); // NOLINT(cert-env33-c): the command is fixed text
    if (!compiler || fwrite(source, 1, LEN(source), compiler) != LEN(source) || pclose(compiler))
        fail(NO_LOC, "this failed: %s", command);
    return path;
}

void fill_in_lengths(Module *module, const Shader *shader) {
    FOR_EACH (function, module->functions) {
        Value **lengths = NULL;
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_LENGTH)
                arrput(lengths, inst);
        FOR_EACH (length, lengths) {
            Global *buffer = pointer_root(length->operands[0]->operands[0])->global;
            Binding *binding = shader->slots[strtoul(attribute_text(buffer->attributes, ATTR_BINDING), NULL, 10)][0];
            value_replace(length, constant_bits(T_U32, binding_count(binding)));
        }
        function_resolve(function);
    }
}
