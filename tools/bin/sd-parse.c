#include "tools/cli/cli.h"

static int parse(int argc, char **argv) {
    Command command = {"[FILE]...", "Checks Slang source and writes it as high IR.", .most_operands = UINT32_MAX,
                       .single_dash = true};
    FrontendOptions options = {0};
    IrOutput output = {0};
    add_ir_output_options(&command, &output);
    add_frontend_options(&command, &options);
    add_host_options(&command, &options.host);
    ADD_OPTIONS(&command, {"entry", 'e', "NAME", "compile this kernel rather than all", .list = &options.entries},
                {"export-differentiable", 0, NULL, "also keep each differentiable function",
                 .flag = &options.export_differentiable},
                {"skip-other-stages", 0, NULL, "leave out entry points that are not kernels",
                 .flag = &options.skips_other_stages},
                {"skip-test-types", 0, NULL, "ignore type_conformance in TEST_INPUT comments, as sdc does",
                 .flag = &options.skips_test_types});
    const char **paths = parse_command_line(&command, argc, argv);
    write_ir(&output, load_operands(paths, &options));
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, parse); }
