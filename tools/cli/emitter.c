// What the emitters share: sd-emit-NAME writes code for the target NAME.
#include "tools/cli/cli.h"
#include "tools/driver/spirv_tools.h"

#include <unistd.h>

typedef struct {
    Driver driver;
    EmitOptions emit;
    const char *output, *reflection, *spirv_version;
    bool validate, disassemble;
} Request;

static void add_target_options(Command *command, Request *request, Target target) {
    EmitOptions *emit = &request->emit;
    if (target == TARGET_SPIRV)
        ADD_OPTIONS(command, {"disassemble", 'S', NULL, "write assembly text", .flag = &request->disassemble},
                    {"validate", 0, NULL, "check the code with SPIRV-Tools", .flag = &request->validate},
                    {"debug-lines", 'g', NULL, "record source lines", .flag = &emit->debug_lines},
                    {"keep-entry-names", 0, NULL, "do not name a lone kernel `main`", .flag = &emit->keep_entry_names},
                    {"spirv-version", 0, "1.N", "1.3 to 1.6 rather than 1.5", .value = &request->spirv_version});
    else
        ADD_OPTIONS(command, {"no-line-directives", 0, NULL, "write no #line", .flag = &emit->omit_line_directives});
    if (target == TARGET_C)
        ADD_OPTIONS(command, {"scalar", 0, NULL, "do not run threads across SIMD lanes", .flag = &emit->scalar});
}

static Target own_target;

static int emit(int argc, char **argv) {
    Target target = own_target;
    Command command = {"[FILE]", format("Writes IR as code for %s.", target_info[target].title), .most_operands = 1};
    Request request = {.driver.options.target = target};
    add_output_option(&command, &request.output);
    add_target_options(&command, &request, target);
    add_legalize_options(&command, &request.driver.options.legalize);
    ADD_OPTIONS(&command,
                {"reflection-json", 0, "FILE", "also describe the host interface", .value = &request.reflection});
    const char **paths = parse_command_line(&command, argc, argv);
    if (request.spirv_version && !(request.emit.spirv_version = spirv_version_named(request.spirv_version)))
        usage_error("--spirv-version takes 1.3 to 1.6, not '%s'", request.spirv_version);
    bool to_standard_output = is_standard_output(request.output);
    if (target == TARGET_SPIRV && !request.disassemble && to_standard_output && isatty(STDOUT_FILENO))
        usage_error("SPIR-V is binary: redirect it, or use -S to read it");

    Module *module = load_operands(paths, &(FrontendOptions){0});
    Text code = NULL, reflection = NULL;
    if (request.reflection && module_target(module) != TARGET_COUNT)
        fail(NO_LOC, "--reflection-json needs the module as it was before sd-legalize");
    if (request.reflection)
        emit_reflection(&reflection, module, target);
    emit_module(&request.driver, &code, module, &request.emit);
    if (request.validate)
        spirv_validate(code);
    if (request.disassemble)
        code = spirv_disassemble(code, to_standard_output && wants_colour(stdout));
    Output *outputs = NULL;
    add_output(&outputs, request.output, code);
    if (request.reflection)
        add_output(&outputs, request.reflection, reflection);
    write_outputs(outputs);
    return 0;
}

int emitter_main(int argc, char **argv, Target target) {
    own_target = target;
    return tool_main(argc, argv, emit);
}
