#include "tools/cli/cli.h"
#include "tools/workbench/dot.h"

static int draw(int argc, char **argv) {
    Command command = {"[FILE]",
                       "Draws data flow and calls for Graphviz, with primal, tangent, adjoint and taped values.",
                       .most_operands = 1};
    const char *output = NULL, **names = NULL;
    bool calls_only = false;
    add_output_option(&command, &output);
    ADD_OPTIONS(&command, {"func", 'f', "NAME", "draw this function rather than all", .list = &names},
                {"calls", 0, NULL, "draw only which function calls which", .flag = &calls_only});
    const char **paths = parse_command_line(&command, argc, argv);

    Module *module = load_operands(paths, &(FrontendOptions){0});
    Function **functions = names ? NULL : module->functions;
    FOR_EACH (name, names) {
        Function *function = module_find_function(module, intern(name));
        if (!function)
            fail(NO_LOC, "the module has no function named '%s'", name);
        arrput(functions, function);
    }
    Text graph = calls_only ? draw_call_graph(functions) : draw_data_flow(functions);
    write_output(output, graph);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, draw); }
