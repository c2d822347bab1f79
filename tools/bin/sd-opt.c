// sd-opt, and the filters that are links to it: sd-NAME runs the pass NAME, and sd-cat runs none.
#include "tools/cli/inspector.h"

static const Pass **chosen_passes(const Driver *driver, const char **names) {
    const Pass **passes = NULL;
    FOR_EACH (name, names)
        arrput(passes, option_pass(driver, name));
    if (names)
        return passes;
    arrput(passes, find_pass(driver, "opt"));
    FOR_EACH (plugin, driver->plugins)
        if (plugin != passes[0])
            arrput(passes, plugin);
    return passes;
}

static int filter(int argc, char **argv) {
    const char *dash = strrchr(tool_name(), '-'), *name = dash ? dash + 1 : "opt";
    const Pass *own = equal(name, "opt") ? NULL : find_pass(NULL, name);
    bool is_cat = equal(name, "cat"), is_opt = !own && !is_cat;
    Command command = {"[FILE]",
                       own      ? format("%s.", own->summary)
                       : is_cat ? "Verifies IR, and converts it among text, binary and JSON."
                                : "Cleans IR up, or runs any passes by name.",
                       .most_operands = 1, .single_dash = true};
    Inspector inspector = {0};
    PassOptions *options = &inspector.driver.options;
    const char **names = NULL, *target = NULL;
    add_ir_output_options(&command, &inspector.output);
    if (is_opt)
        ADD_OPTIONS(&command,
                    {"passes", 'p', "PASS,...", "run these, rather than `opt` and the plug-ins", .list = &names});
    if (is_opt || equal(name, "legalize")) {
        ADD_OPTIONS(&command,
                    {"target", 't', "TARGET", "legalise for spirv, c, cuda, hlsl, metal or wgsl", .value = &target});
        add_legalize_options(&command, &options->legalize);
    }
    if (!is_cat)
        add_inspector_options(&command, &inspector);
    const char **paths = parse_command_line(&command, argc, argv);
    inspector_start(&inspector);

    if (own)
        arrput(names, name);
    const Pass **passes = is_cat ? NULL : chosen_passes(&inspector.driver, split_lists(names));
    FOR_EACH (pass, passes)
        if (equal(pass->name, "legalize") && !target)
            usage_error("legalisation needs --target");
    if (target)
        options->target = option_target(target);

    Module *module = inspector_load(&inspector, paths, &(FrontendOptions){0});
    FOR_EACH (pass, passes)
        run_pass(&inspector.driver, module, pass);
    inspector_finish(&inspector);
    write_ir(&inspector.output, module);
    return 0;
}

int main(int argc, char **argv) { return tool_main(argc, argv, filter); }
