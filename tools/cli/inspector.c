#include "tools/cli/inspector.h"

#include "ir/target/bindings.h"
#include "tools/workbench/plan_report.h"

#include <inttypes.h>
#include <stdlib.h>

void add_inspector_options(Command *command, Inspector *inspector) {
    ADD_OPTIONS(
        command,
        {"load", 0, "FILE.so", "add a plug-in; or with NAME=FILE.npy, an input for --check-each",
         .list = &inspector->plugin_paths},
        {"option", 0, "PASS.NAME[=VALUE]", "set an option in every run of a pass", .list = &inspector->pass_options},
        {"list-passes", 0, NULL, "list the passes and their options", .flag = &inspector->list_passes},
        {"print-after", 0, "PASS,...", "print the IR after these passes, or `all`", .list = &inspector->print_after},
        {"print-changed", 0, NULL, "print what each pass changes, as a diff", .flag = &inspector->print_changed},
        {"stop-after", 0, "PASS", "stop there and write the IR", .value = &inspector->stop_after},
        {"print-rewrites", 0, NULL, "print each rewrite of the optimisations, with its number",
         .flag = &inspector->print_rewrites},
        {"max-rewrites", 0, "N", "make only the first N of those", .value = &inspector->max_rewrites},
        {"time-passes", 0, "[=json]", "print the time that each pass takes", .value = &inspector->time_passes},
        {"stats", 0, "[=json]", "print the size of the IR after each pass", .value = &inspector->stats},
        {"report", 0, "[=json]", "say what reverse sweeps store, where and why", .value = &inspector->report});
    add_check_options(command, &inspector->checks);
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

static void print_changes(Inspector *inspector, const char *name, Module *module) {
    Snapshot now = snapshot_module(format("after %s", name), module);
    Text diff = inspector->previous.text ? diff_snapshots(inspector->previous, now, DIFF_DEFAULT_CONTEXT) : NULL;
    print_coloured(stderr, diff, colour_diff);
    arrfree(diff);
    arrfree(inspector->previous.text);
    inspector->previous = now;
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
    print_module(&text, module, (PrintOptions){.omit_locations = inspector->output.strip_locations});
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

static void show_stage(Inspector *inspector, const char *name, Module *module) {
    record_stage(inspector, name, module);
    print_if_asked(inspector, name, module);
    if (inspector->print_changed)
        print_changes(inspector, name, module);
}

static void before_pass(const Pass *pass, Module *module, void *data) {
    (void)module;
    Inspector *inspector = data;
    if (pass->steps)
        inspector->group = pass;
    else
        inspector->running = pass;
    begin_stage(inspector);
}

static void after_pass(const Pass *pass, Module *module, void *data) {
    Inspector *inspector = data;
    if (pass->steps) {
        inspector->group = NULL;
        record_group(inspector, pass->name, module);
        print_if_asked(inspector, pass->name, module);
    } else {
        // IR that is broken enough may crash the printer or the verifier, which is still the pass's doing.
        show_stage(inspector, pass->name, module);
        check_pass(&inspector->checks, pass, module, &inspector->driver.options);
        inspector->running = NULL;
    }
    arrput(inspector->finished, pass);
    stop_if_asked(inspector, pass->name, module);
    begin_stage(inspector); // emission, if this was the last pass
}

Module *inspector_load(Inspector *inspector, const char **paths, FrontendOptions *options) {
    inspector->previous.text = NULL;
    inspector->finished = NULL;
    begin_stage(inspector);
    Module *module = load_operands(paths, options);
    inspector->frontend = *options;
    show_stage(inspector, "parse", module);
    return module;
}

void inspector_check_input(Inspector *inspector, Module *module) {
    check_input(&inspector->checks, module);
    stop_if_asked(inspector, "parse", module);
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

static void print_rewrite(Value *inst, const char *what, uint64_t number, void *data) {
    const Inspector *inspector = data;
    fprintf(stderr, "rewrite %" PRIu64 ", %s: %s\n", number, inspector->running->name, describe_rewrite(inst, what));
}

static void set_gate(Inspector *inspector) {
    const char *limit = inspector->max_rewrites;
    inspector->gate = (RewriteGate){.limit = limit ? option_number("--max-rewrites", limit, 0, INT64_MAX) : UINT64_MAX,
                                    .watch = inspector->print_rewrites ? print_rewrite : NULL,
                                    .data = inspector};
    if (limit || inspector->print_rewrites)
        inspector->driver.options.gate = &inspector->gate;
}

void inspector_start(Inspector *inspector) {
    Driver *driver = &inspector->driver;
    inspector->plugin_paths = take_input_files(inspector->plugin_paths, &inspector->checks.inputs);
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
    read_check_options(&inspector->checks);
    set_gate(inspector);
    watch_for_crashes(inspector);
    driver->before = before_pass;
    driver->after = after_pass;
    driver->data = inspector;
}

void inspector_finish(Inspector *inspector) {
    if (inspector->stop_after)
        usage_error("--stop-after: the pass '%s' did not run", inspector->stop_after);
    FOR_EACH (name, inspector->print_after)
        if (!equal(name, "all") && !equal(name, "parse") && !has_pass_named(inspector->finished, name))
            report_warning(NO_LOC, "--print-after: the pass '%s' did not run", name);
    if (inspector->report)
        fputs((*inspector->report ? plan_report_json : plan_report_text)(inspector->planned_loops), stderr);
    const char *times = inspector->time_passes, *sizes = inspector->stats;
    if (times || sizes) {
        StatsColumns columns = {.times = times, .sizes = sizes};
        bool json = (times && *times) || (sizes && *sizes);
        fputs((json ? stats_json : stats_table)(inspector->stages, columns), stderr);
    }
}
