#include "tools/cli/inspector.h"

#include "tools/runtime/device.h"
#include "tools/workbench/plan_report.h"
#include "tools/workbench/results.h"

#include <stdlib.h>

void add_inspector_options(Command *command, Inspector *inspector) {
    ADD_OPTIONS(
        command, {"load", 0, "FILE.so", "add a plug-in's pass or checkpoint policy", .list = &inspector->plugin_paths},
        {"option", 0, "PASS.NAME[=VALUE]", "set an option in every run of a pass", .list = &inspector->pass_options},
        {"list-passes", 0, NULL, "list the passes and their options", .flag = &inspector->list_passes},
        {"print-after", 0, "PASS,...", "print the IR after these passes, or `all`", .list = &inspector->print_after},
        {"print-changed", 0, NULL, "print what each pass changes, as a diff", .flag = &inspector->print_changed},
        {"stop-after", 0, "PASS", "stop there and write the IR", .value = &inspector->stop_after},
        {"verify-each", 0, NULL, "verify the IR after each pass", .flag = &inspector->verify_each},
        {"check-each", 0, NULL, "name the first pass that changes the program's results",
         .flag = &inspector->check_each},
        {"time-passes", 0, "[=json]", "print the time that each pass takes", .value = &inspector->time_passes},
        {"stats", 0, "[=json]", "print the size of the IR after each pass", .value = &inspector->stats},
        {"report", 0, "[=json]", "say what reverse sweeps store, where and why", .value = &inspector->report});
}

// ---- Around each stage ----

static void begin_stage(Inspector *inspector) {
    if (inspector->time_passes)
        inspector->stage_start = seconds_now();
}

static void record_stage(Inspector *inspector, const char *name, Module *module) {
    if (!inspector->time_passes && !inspector->stats)
        return;
    StageStats stage = stage_stats(name, 1e3 * (seconds_now() - inspector->stage_start), module);
    stage.group = inspector->group ? inspector->group->name : NULL;
    arrput(inspector->stages, stage);
}

static void record_group(Inspector *inspector, const char *name, Module *module) {
    if (!inspector->time_passes && !inspector->stats)
        return;
    double milliseconds = 0;
    for (uint32_t i = LEN(inspector->stages); i-- > 0 && inspector->stages[i].group;)
        milliseconds += inspector->stages[i].milliseconds;
    arrput(inspector->stages, stage_stats(name, milliseconds, module));
}

static void verify(void *module) {
    module_forget_effects(module);
    module_verify(module);
}

static void verify_stage(const char *name, Module *module) {
    if (!context_run(context_current(), verify, module))
        fail(NO_LOC, "the pass '%s' left invalid IR", name);
}

static void print_changes(Inspector *inspector, const char *name, Module *module) {
    Snapshot now = snapshot_module(format("after %s", name), module);
    Text diff = inspector->previous.text ? diff_snapshots(inspector->previous, now, DIFF_DEFAULT_CONTEXT) : NULL;
    print_coloured(stderr, diff, colour_diff);
    arrfree(diff);
    arrfree(inspector->previous.text);
    inspector->previous = now;
}

static void compare_results(const Inspector *inspector, const char *name, Results results) {
    const char *difference = results.ran ? results_difference(inspector->expected_results, results.text)
                                         : format("it no longer runs:\n%s", results.text);
    if (difference)
        fail(NO_LOC, "the pass '%s' changed the program's results: %s", name, difference);
}

static bool depends_on_target(Module *module) {
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body)
            if (inst->op == OP_TARGET_IS)
                return true;
    return false;
}

// TEST_INPUT describes the parameters as they were before, so the check starts from there.
static void check_legalization(Inspector *inspector) {
    Module *module = inspector->unlegalized;
    inspector->unlegalized = NULL;
    Results results = program_results(module, &inspector->driver.options);
    if (!results.ran)
        report_warning(NO_LOC, "--check-each cannot run the legalised program:\n%s", results.text);
    else if (depends_on_target(module) && results_difference(inspector->expected_results, results.text))
        report_warning(NO_LOC, "the results change in legalisation, as `__target_switch` may intend");
    else
        compare_results(inspector, "legalize", results);
}

static void check_results(Inspector *inspector, const char *name, Module *module) {
    if (inspector->unlegalized)
        check_legalization(inspector);
    if (module_target(module) != TARGET_COUNT)
        return;
    Results results = program_results(module, NULL);
    if (inspector->expected_results)
        compare_results(inspector, name, results);
    else if (!results.ran)
        fail(NO_LOC, "--check-each cannot run the input:\n%s", results.text);
    else if (!*results.text)
        fail(NO_LOC, "--check-each has nothing to compare: the program prints nothing and has no `out` buffer");
    else
        inspector->expected_results = results.text;
}

static bool is_listed(const char **names, const char *name) {
    FOR_EACH (listed, names)
        if (equal(listed, name) || equal(listed, "all"))
            return true;
    return false;
}

static void print_if_asked(const Inspector *inspector, const char *name, Module *module) {
    if (!is_listed(inspector->print_after, name))
        return;
    Text text = NULL;
    print_module(&text, module, (PrintOptions){0});
    fprintf(stderr, "; IR after %s\n", name);
    print_coloured(stderr, text, colour_ir);
    arrfree(text);
}

static void stop_if_asked(Inspector *inspector, const char *name, Module *module) {
    if (!inspector->stop_after || !equal(inspector->stop_after, name))
        return;
    inspector->stop_after = NULL;
    if (inspector->group)
        record_group(inspector, inspector->group->name, module);
    inspector_finish(inspector);
    write_ir(&inspector->output, module);
    tool_exit(EXIT_SUCCESS);
}

static void end_stage(Inspector *inspector, const char *name, Module *module, bool is_plugin) {
    record_stage(inspector, name, module);
    print_if_asked(inspector, name, module);
    if (inspector->print_changed)
        print_changes(inspector, name, module);
    if (inspector->verify_each || inspector->check_each || is_plugin)
        verify_stage(name, module);
    if (inspector->check_each)
        check_results(inspector, name, module);
    stop_if_asked(inspector, name, module);
}

static void before_pass(const Pass *pass, Module *module, void *data) {
    Inspector *inspector = data;
    if (pass->steps)
        inspector->group = pass;
    if (inspector->check_each && pass == find_pass(NULL, "legalize") && module_target(module) == TARGET_COUNT)
        inspector->unlegalized = module_copy(module);
    begin_stage(inspector);
}

static void after_pass(const Pass *pass, Module *module, void *data) {
    Inspector *inspector = data;
    if (pass->steps) {
        inspector->group = NULL;
        record_group(inspector, pass->name, module);
        print_if_asked(inspector, pass->name, module);
        stop_if_asked(inspector, pass->name, module);
    } else {
        end_stage(inspector, pass->name, module, pass->is_plugin);
    }
    begin_stage(inspector); // emission, if this was the last pass
}

Module *inspector_load(Inspector *inspector, const char **paths, FrontendOptions *options) {
    inspector->previous.text = NULL;
    inspector->expected_results = NULL;
    begin_stage(inspector);
    Module *module = load_operands(paths, options);
    end_stage(inspector, "parse", module, false);
    return module;
}

Text inspector_emit(Inspector *inspector, Module *module, const EmitOptions *options) {
    Text code = NULL;
    begin_stage(inspector);
    emit_module(&inspector->driver, &code, module, options);
    record_stage(inspector, "emit", module);
    return code;
}

// ---- Starting and finishing ----

static void check_stage_name(const Driver *driver, const char *name) {
    if (!equal(name, "parse"))
        option_pass(driver, name);
}

static void check_report_format(const char *option, const char *form) {
    if (form && *form && !equal(form, "json"))
        usage_error("%s takes '=json' or nothing, not '%s'", option, form);
}

void inspector_start(Inspector *inspector) {
    Driver *driver = &inspector->driver;
    load_plugins(driver, inspector->plugin_paths);
    if (inspector->list_passes) {
        list_passes(driver);
        tool_exit(EXIT_SUCCESS);
    }
    set_pass_options(driver, inspector->pass_options);
    inspector->print_after = split_lists(inspector->print_after);
    FOR_EACH (name, inspector->print_after)
        if (!equal(name, "all"))
            check_stage_name(driver, name);
    if (inspector->stop_after)
        check_stage_name(driver, inspector->stop_after);
    check_report_format("--time-passes", inspector->time_passes);
    check_report_format("--stats", inspector->stats);
    check_report_format("--report", inspector->report);
    if (inspector->report)
        driver->options.checkpoint_report = &inspector->planned_loops;
    driver->before = before_pass;
    driver->after = after_pass;
    driver->data = inspector;
}

void inspector_finish(Inspector *inspector) {
    if (inspector->stop_after)
        usage_error("--stop-after: the pass '%s' did not run", inspector->stop_after);
    if (inspector->report)
        fputs((*inspector->report ? plan_report_json : plan_report_text)(inspector->planned_loops), stderr);
    const char *times = inspector->time_passes, *sizes = inspector->stats;
    if (times || sizes) {
        StatsColumns columns = {.times = times, .sizes = sizes};
        bool json = (times && *times) || (sizes && *sizes);
        fputs((json ? stats_json : stats_table)(inspector->stages, columns), stderr);
    }
}
