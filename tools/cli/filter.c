// The filters: sd-NAME runs the pass NAME, and sd-opt also runs any others.
#include "tools/cli/inspector.h"

typedef struct {
    Inspector inspector;
    const Pass *own;
    const char ***own_values; // for each option of `own`, the values given
    const char **lists, *target;
    bool print_passes;
} Filter;

static const char *own_name;

static void add_own_options(Command *command, Filter *filter) {
    const PassOption *options = filter->own->options;
    uint32_t count = 0;
    while (options && options[count].name)
        count++;
    arrsetlen(filter->own_values, count);
    for (uint32_t i = 0; i < count; i++) {
        const char *argument = options[i].argument ? options[i].argument : "[=yes|no]";
        filter->own_values[i] = NULL;
        ADD_OPTIONS(command, {options[i].name, 0, argument, options[i].help, .list = &filter->own_values[i]});
    }
}

static void add_filter_options(Command *command, Filter *filter) {
    bool is_opt = equal(own_name, "opt");
    add_ir_output_options(command, &filter->inspector.output);
    if (is_opt)
        ADD_OPTIONS(
            command,
            {"passes", 'p', "PASS,...", "run these, rather than `opt` and the plug-ins", .list = &filter->lists},
            {"print-passes", 0, NULL, "print the passes that would run, as a list for -p",
             .flag = &filter->print_passes});
    add_own_options(command, filter);
    if (is_opt || equal(own_name, "legalize")) {
        ADD_OPTIONS(command, {"target", 't', "TARGET", "legalise for spirv, c, cuda, hlsl, metal or wgsl",
                              .value = &filter->target});
        add_legalize_options(command, &filter->inspector.driver.options.legalize);
    }
    add_inspector_options(command, &filter->inspector);
}

static const Pass **chosen_passes(const Filter *filter) {
    const Driver *driver = &filter->inspector.driver;
    if (filter->lists)
        return option_passes(driver, filter->lists);
    const Pass **passes = NULL;
    arrput(passes, find_pass(driver, own_name));
    if (!equal(own_name, "opt"))
        return passes;
    FOR_EACH (plugin, driver->plugins)
        if (!has_pass_named(expand_passes(driver, passes), plugin->name))
            arrput(passes, plugin);
    return passes;
}

static void print_passes(const Pass **passes) {
    FOR_EACH (pass, passes)
        printf("%s%s", pass_index ? "," : "", pass_text(pass));
    putchar('\n');
}

static int run_filter(int argc, char **argv) {
    Filter filter = {.own = find_pass(NULL, own_name)};
    Inspector *inspector = &filter.inspector;
    Driver *driver = &inspector->driver;
    const char *summary = equal(own_name, "opt") ? "Cleans IR up, or runs any passes by name" : filter.own->summary;
    Command command = {"[FILE]", format("%s.", summary), .most_operands = 1, .single_dash = true};
    add_filter_options(&command, &filter);
    const char **paths = parse_command_line(&command, argc, argv);
    FOR_EACH (values, filter.own_values)
        FOR_EACH (value, values)
            set_pass_option(&driver->options, own_name, filter.own->options[values_index].name, value);
    inspector_start(inspector);

    const Pass **passes = chosen_passes(&filter);
    if (filter.print_passes) {
        print_passes(expand_passes(driver, passes));
        return 0;
    }
    if (filter.target)
        driver->options.target = option_target(filter.target);
    else if (has_pass_named(expand_passes(driver, passes), "legalize"))
        usage_error("legalisation needs --target");

    Module *module = inspector_load(inspector, paths, &(FrontendOptions){0});
    inspector_check_input(inspector, module);
    // A plug-in that is given the front end's output is to see what it would see in sdc.
    if (filter.lists && passes && passes[0]->is_plugin && has_attribute(module->attributes, ATTR_PARSED))
        run_pass_list(driver, module, passes_before(driver, passes[0]->name));
    run_pass_list(driver, module, passes);
    inspector_finish(inspector);
    write_ir(&inspector->output, module);
    return 0;
}

int filter_main(int argc, char **argv, const char *pass_name) {
    own_name = pass_name;
    return tool_main(argc, argv, run_filter);
}
