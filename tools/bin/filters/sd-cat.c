#include "tools/cli/cli.h"

static int cat(int argc, char **argv) {
    Command command = {"[FILE]", "Verifies IR, and converts it among text, binary and JSON.", .most_operands = 1,
                       .single_dash = true};
    IrOutput output = {0};
    add_ir_output_options(&command, &output);
    const char **paths = parse_command_line(&command, argc, argv);
    write_ir(&output, load_operands(paths, &(FrontendOptions){0}));
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, cat); }
