// Loads plug-ins, and reads what the command line says about passes.
#include "tools/cli/cli.h"

#include <dlfcn.h>

static void add_pass(Driver *driver, const char *path, const Pass *pass) {
    if (!pass->name || !(pass->run || pass->run_on_function || pass->run_with_options))
        fail(NO_LOC, "the pass in '%s' needs a name and a function to run", path);
    if (has_pass_named(driver->plugins, pass->name))
        fail(NO_LOC, "'%s' is the second plug-in with a pass named '%s'", path, pass->name);
    Pass *own = memcpy(NEW(Pass), pass, sizeof(Pass));
    own->is_plugin = true;
    own->has_tool = false;
    own->steps = NULL;
    arrput(driver->plugins, own);
}

static void add_policy(Driver *driver, const char *path, const CheckpointPolicy *policy) {
    if (driver->options.policy)
        fail(NO_LOC, "'%s' is the second plug-in with a checkpoint policy, and only one can decide", path);
    driver->options.policy = policy;
}

static void load_plugin(Driver *driver, const char *path) {
    void *library = dlopen(strchr(path, '/') ? path : format("./%s", path), RTLD_NOW);
    if (!library)
        fail(NO_LOC, "cannot load the plug-in: %s", dlerror());
    const Pass *pass = dlsym(library, "sd_plugin_pass");
    const CheckpointPolicy *policy = dlsym(library, "sd_plugin_policy");
    const char *version = dlsym(library, "sd_plugin_version");
    if (!pass && !policy)
        fail(NO_LOC, "'%s' defines neither sd_plugin_pass nor sd_plugin_policy", path);
    if (!version || !equal(version, SD_VERSION))
        fail(NO_LOC, "'%s' was compiled for another version of sd: compile it again for " SD_VERSION, path);
    if (pass)
        add_pass(driver, path, pass);
    if (policy)
        add_policy(driver, path, policy);
}

void load_plugins(Driver *driver, const char **paths) {
    FOR_EACH (path, paths)
        load_plugin(driver, path);
}

// Its options are given and read as those of a pass named "policy".
static const Pass *policy_as_pass(const CheckpointPolicy *policy) {
    Pass *pass = NEW(Pass);
    *pass = (Pass){"policy", "The checkpoint policy of a plug-in", .options = policy->options};
    return pass;
}

static void list_pass(const Pass *pass) {
    printf("%-18s %s\n", pass->name, pass->summary ? pass->summary : "");
    for (const PassOption *option = pass->options; option && option->name; option++) {
        const char *synopsis = option->argument ? format("%s=%s", option->name, option->argument) : option->name;
        printf("    %-18s %s\n", synopsis, option->help ? option->help : "");
    }
}

void list_passes(const Driver *driver) {
    for (const Pass *pass = builtin_passes; pass->name; pass++)
        if (!has_pass_named(driver->plugins, pass->name))
            list_pass(pass);
    FOR_EACH (plugin, driver->plugins)
        list_pass(plugin);
    if (driver->options.policy)
        list_pass(policy_as_pass(driver->options.policy));
}

void set_pass_options(Driver *driver, const char **assignments) {
    FOR_EACH (assignment, assignments) {
        size_t dot = strcspn(assignment, ".="), equals = strcspn(assignment, "=");
        if (dot == equals)
            usage_error("--option takes PASS.NAME or PASS.NAME=VALUE, not '%s'", assignment);
        const char *name = intern_span(assignment + dot + 1, equals - dot - 1);
        const char *value = assignment[equals] ? assignment + equals + 1 : "";
        set_pass_option(&driver->options, intern_span(assignment, dot), name, value);
    }
    const CheckpointPolicy *policy = driver->options.policy;
    FOR_EACH (argument, driver->options.arguments) {
        bool is_for_policy = policy && equal(argument.pass, "policy");
        const Pass *pass = is_for_policy ? policy_as_pass(policy) : option_pass(driver, argument.pass);
        const char *fault = pass_argument_fault(pass->options, argument);
        if (fault)
            usage_error("%s", fault);
    }
    if (policy && policy->configure)
        policy->configure(&(PassOptions){.arguments = driver->options.arguments, .running = policy_as_pass(policy)});
}

const Pass **option_passes(const Driver *driver, const char **lists) {
    const Pass **passes = NULL;
    FOR_EACH (list, lists) {
        const char *fault = parse_passes(driver->plugins, list, &passes);
        if (fault)
            usage_error("%s; --list-passes shows the passes and their options", fault);
    }
    return passes;
}
